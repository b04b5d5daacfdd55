//! Why an agent plays as it does.

use serde::{Deserialize, Serialize};

use super::{Agent, Legal};
use crate::deploy::Worth;
use crate::experience::{Counts, Sample};
use crate::game::{Policy, Side, position};
use crate::learn::{Learner, dispatch};
use crate::{Context, Result};

const RECENT_STEPS: usize = 512;

/// The state index and the row of each recent step, at its number modulo their count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RecentSteps(Vec<(u32, u16)>);

impl RecentSteps {
    #[inline(always)]
    pub fn record(&mut self, steps: u64, sample: Sample) {
        let step = (sample.state_index as u32, sample.row as u16);
        match self.0.get_mut(steps as usize % RECENT_STEPS) {
            Some(oldest) => *oldest = step,
            None => self.0.push(step),
        }
    }

    /// Comes before [`Counts::narrow`] leaves a state only the `legal` actions.
    pub fn narrow(&mut self, counts: &Counts, state_index: usize, legal: &[u32]) {
        let former = counts.states.legal(state_index, Side::Agent);
        for (_, row) in self.0.iter_mut().filter(|(index, _)| *index as usize == state_index) {
            *row = position(legal, former[usize::from(*row)]).unwrap_or(0) as u16;
        }
    }

    /// Whether these, read from a checkpoint, are steps that `counts` could hold.
    pub fn fit(&self, counts: &Counts) -> bool {
        let states = &counts.states;
        self.0
            .iter()
            .all(|&(index, row)| (index as usize) < states.index_count() && row < states.shape(index as usize).rows)
    }
}

/// What an agent has seen of one action in one state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActionRecord {
    /// The action.
    pub action: u32,
    /// How often it was played there, against any action of the adversary.
    pub visits: u64,
    /// What it paid on average, or NaN.
    pub reward: f64,
    /// What the agent adds to that in order to explore, against the adversary's actions on average. It is infinite for
    /// an entry that is unknown.
    pub bonus: f64,
}

impl Agent {
    /// What each action is worth in the game that [`Self::improving_policy`] solves, by rising state.
    pub fn worths(&self, baseline: Option<&Policy>, context: &mut Context) -> Result<Vec<Worth>> {
        self.require_memory()?;
        dispatch!(&self.learner, learner => learner.worths(&self.counts, self.request(baseline), context))
    }

    /// That of each legal action of `state`.
    pub fn records(&self, state: u32) -> Result<Vec<ActionRecord>> {
        let (counts, draft) = (&self.counts, self.draft(state, Legal::default())?);
        let record = |(row, &action): (usize, &u32)| {
            let entries = counts.states.opened(state).map_or(0..0, |index| counts.states.shape(index).row(row));
            let tallies = counts.tallies[entries].iter();
            let visits = tallies.clone().map(|tally| tally.visits).sum();
            let reward =
                tallies.map(|tally| tally.visits as f64 / visits as f64 * tally.mean_reward).reduce(|a, b| a + b);
            let bonus = |&reply| dispatch!(&self.learner, learner => learner.bonus(counts, [state, action, reply]));
            let bonus = draft.actions.adversary.iter().map(bonus).sum::<f64>() / draft.actions.adversary.len() as f64;
            ActionRecord { action, visits, reward: reward.unwrap_or(f64::NAN), bonus }
        };
        Ok(draft.actions.agent.iter().enumerate().map(record).collect())
    }

    /// The state and the action of each of its last 512 steps, in no order. Merged steps are not among them.
    pub fn recent_steps(&self) -> impl Iterator<Item = (u32, u32)> {
        let states = &self.counts.states;
        let step = |&(index, row): &(u32, u16)| {
            (states.state(index as usize), states.legal(index as usize, Side::Agent)[usize::from(row)])
        };
        self.recent.0.iter().map(step)
    }
}
