//! The estimator for games in which one side alone, the **controller**, decides the next state.
//!
//! The entries of a state that share the controller's action are a pool. Samples are still counted by entry, so nothing
//! is lost if the controller turns out to be wrong.

use serde::{Deserialize, Serialize};

use super::estimator::{EntryAt, Estimator, pools};
use crate::experience::Counts;
use crate::game::{BySide, Side};
use crate::{Environment, Place, Result};

/// The odds against one test finding a contradiction when the controller is right.
const ODDS_AGAINST_FALSE_ALARM: f64 = 1e6;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ByController {
    /// `None` once the samples have contradicted it. Entries are then estimated one by one.
    controller: Option<Side>,
    /// The state in which they did.
    contradicted_in: Option<u32>,
    /// Whether some entry has paid two different rewards.
    rewards_vary: bool,
}

impl ByController {
    pub fn new(controller: Side) -> Self {
        ByController { controller: Some(controller), ..Self::default() }
    }

    /// The state whose samples show most clearly that the other side's action matters too, if any do beyond chance.
    ///
    /// Each entry is compared with the rest of its pool, successor by successor. By chance alone, the log-likelihood
    /// ratio of one such comparison passes `x` with a probability of about `exp(-x)`.
    fn test(&self, counts: &Counts) -> Option<u32> {
        let (mut comparisons, mut strongest, mut state) = (0.0, 0.0, None);
        for first in pools(self, counts) {
            let whole = self.successors(counts, first);
            let members = self.pool(counts, first).map(|member| &counts.tallies[member.entry]);
            for own in members.filter(|own| (1..whole.visits).contains(&own.visits)) {
                let mut own_times = own.times_by_state().peekable();
                for (next_state, all_times) in whole.times_by_state() {
                    let times = own_times.next_if(|&(own, _)| own == next_state).map_or(0.0, |(_, times)| times);
                    let frequency = all_times / whole.visits as f64;
                    let ratio = divergence(times, own.visits as f64, frequency)
                        + divergence(all_times - times, (whole.visits - own.visits) as f64, frequency);
                    comparisons += 1.0;
                    if ratio > strongest {
                        strongest = ratio;
                        state = Some(counts.states.state(first.state_index));
                    }
                }
            }
        }
        state.filter(|_| strongest > libm::log(comparisons * ODDS_AGAINST_FALSE_ALARM))
    }
}

impl Estimator for ByController {
    #[inline]
    fn pool(&self, counts: &Counts, EntryAt { state_index, entry }: EntryAt) -> impl Iterator<Item = EntryAt> {
        let shape = counts.states.shape(state_index);
        let (agent, adversary) = shape.locate(entry);
        let entries = match self.controller {
            Some(controller) => shape.pool(controller, BySide { agent, adversary }[controller]),
            None => (entry..entry + 1).step_by(1),
        };
        entries.map(move |entry| EntryAt { state_index, entry })
    }

    #[inline]
    fn shares_samples(&self) -> bool {
        self.controller.is_some()
    }

    fn do_rewards_vary(&self) -> bool {
        self.rewards_vary || self.controller.is_none()
    }

    /// Without them, an entry that leads elsewhere than its pool, or whose first reward misled, could go unnoticed.
    fn spot_checks(&self, evidence: u64) -> u64 {
        1 + u64::from(evidence.ilog(16))
    }

    fn rebuilt(&self, counts: &Counts) -> Self {
        let contradicted_in = self.contradicted_state(counts);
        ByController {
            controller: self.controller.filter(|_| contradicted_in.is_none()),
            contradicted_in,
            rewards_vary: counts.tallies.iter().any(|tally| tally.reward_scatter > 0.0),
        }
    }

    fn accepts(&self, saved: &Self, counts: &Counts) -> bool {
        saved.controller == self.controller.filter(|_| saved.contradicted_in.is_none())
            && saved.contradicted_in.is_none_or(|state| counts.states.opened(state).is_some())
    }

    fn contradicted_state(&self, counts: &Counts) -> Option<u32> {
        self.contradicted_in.or_else(|| self.test(counts))
    }

    fn check_game(&self, game: &dyn Environment, seat: Side) -> Result<()> {
        let Some(controller) = self.controller else { return Ok(()) };
        let in_game = if seat == Side::Agent { controller } else { controller.opponent() };
        let Some(state) = game.state_not_controlled_by(in_game) else { return Ok(()) };
        let (declared, other) = (controller.name(), controller.opponent().name());
        let remedy = match game.state_not_controlled_by(in_game.opponent()) {
            None => format!("give controller='{other}'"),
            Some(_) => "neither side decides alone in this game, so use RMax".into(),
        };
        let problem = format!("depend on the {other}'s action, against controller='{declared}'; {remedy}");
        Err(Place::state(state).fault("transitions", problem))
    }
}

/// `trials * KL(hits / trials || probability)`.
fn divergence(hits: f64, trials: f64, probability: f64) -> f64 {
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * libm::log(seen / expected) } else { 0.0 };
    term(hits, trials * probability) + term(trials - hits, trials * (1.0 - probability))
}
