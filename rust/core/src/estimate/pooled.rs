//! The estimator for games in which one side alone, the **controller**, decides the next state.
//!
//! The entries of a state that share the controller's action are a **pool**, and have the same successors. Samples are
//! still counted by entry, so rewards stay apart, and nothing is lost if the controller turns out to be wrong.

use crate::experience::{Counts, Seen, Tally};
use crate::game::{Pool, Side};

/// The odds against one look at the samples of a true controller finding a contradiction.
const ODDS_OF_A_FALSE_ALARM: f64 = 1e6;

#[inline]
pub(crate) fn visits(counts: &Counts, pool: Pool) -> u64 {
    pool.map(|entry| counts.tallies[entry].visits).sum()
}

/// The samples of a whole pool, without their rewards.
pub(crate) fn successors(counts: &Counts, pool: Pool) -> Tally {
    let seen = pool.clone().flat_map(|entry| &counts.tallies[entry].outcomes);
    let mut outcomes: Vec<Seen> = seen.map(|&seen| Seen { reward: 0.0, ..seen }).collect();
    outcomes.sort_by_key(|seen| seen.next_state);
    outcomes.dedup_by(|later, earlier| earlier.absorb(*later));
    Tally { visits: visits(counts, pool), outcomes: outcomes.into(), ..Tally::default() }
}

/// The counts as if each tried entry had had all its pool's samples, with its own rewards' mean and variance.
pub(crate) fn shared_out(counts: &Counts, controller: Side) -> Counts {
    let mut shared = counts.clone();
    for pool in counts.states.opened_slots().flat_map(|slot| counts.states.shape(slot).pools(controller)) {
        let Tally { visits, outcomes, .. } = successors(counts, pool.clone());
        for entry in pool.filter(|&entry| counts.tallies[entry].visits > 0) {
            let own = &mut shared.tallies[entry];
            own.reward_scatter = (own.reward_scatter * (visits as f64 / own.visits as f64)).min(f64::MAX);
            own.is_averaged = own.reward_scatter > 0.0;
            own.outcomes = outcomes.iter().map(|&seen| Seen { reward: own.mean_reward, ..seen }).collect();
            own.visits = visits;
        }
    }
    shared
}

/// The state whose samples show most clearly that the other side's action matters too, if any do beyond chance.
///
/// Each entry is compared with the rest of its pool, successor by successor. By chance alone, the log-likelihood ratio
/// of one such comparison passes `x` with a probability of about `exp(-x)`.
pub(crate) fn contradicted_state(counts: &Counts, controller: Side) -> Option<u32> {
    let (mut comparisons, mut strongest, mut state) = (0.0, 0.0, None);
    for slot in counts.states.opened_slots() {
        for pool in counts.states.shape(slot).pools(controller) {
            let whole = successors(counts, pool.clone());
            for own in pool.map(|entry| &counts.tallies[entry]).filter(|own| (1..whole.visits).contains(&own.visits)) {
                let mut own_times = own.times_by_state().peekable();
                for (next_state, all_times) in whole.times_by_state() {
                    let times = own_times.next_if(|&(own, _)| own == next_state).map_or(0.0, |(_, times)| times);
                    let frequency = all_times / whole.visits as f64;
                    let ratio = divergence(times, own.visits as f64, frequency)
                        + divergence(all_times - times, (whole.visits - own.visits) as f64, frequency);
                    comparisons += 1.0;
                    if ratio > strongest {
                        strongest = ratio;
                        state = Some(counts.states.state(slot));
                    }
                }
            }
        }
    }
    state.filter(|_| strongest > (comparisons * ODDS_OF_A_FALSE_ALARM).ln())
}

/// `trials * KL(hits / trials || probability)`.
fn divergence(hits: f64, trials: f64, probability: f64) -> f64 {
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    term(hits, trials * probability) + term(trials - hits, trials * (1.0 - probability))
}
