//! An estimator decides whose samples count for an entry.

use std::borrow::Cow;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::experience::{Counts, Seen, Tally};
use crate::game::Side;
use crate::{Environment, Result};

/// An entry, by its position in the counts, and the index of its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EntryAt {
    pub state_index: usize,
    pub entry: usize,
}

/// Entries that have the same successors are a **pool**, and share their samples of them. Rewards stay by entry.
///
/// Only [`Self::pool`] must be written. An estimator is saved with its agent, so it holds just what counts do not.
pub(crate) trait Estimator: Clone + Debug + Serialize + DeserializeOwned {
    /// The entries of opened states that have the same successors as `at`, which is one of them.
    fn pool(&self, counts: &Counts, at: EntryAt) -> impl Iterator<Item = EntryAt>;

    /// If false, each pool is one entry.
    #[inline]
    fn shares_samples(&self) -> bool {
        true
    }

    /// The visits that the estimate of an entry's successors is worth.
    #[inline]
    fn evidence(&self, counts: &Counts, at: EntryAt) -> u64 {
        self.pool(counts, at).map(|member| counts.tallies[member.entry].visits).sum()
    }

    /// The samples of an entry's successors, without their rewards.
    fn successors(&self, counts: &Counts, at: EntryAt) -> Tally {
        let seen = self.pool(counts, at).flat_map(|member| &counts.tallies[member.entry].outcomes);
        let mut outcomes: Vec<Seen> = seen.map(|&seen| Seen { reward: 0.0, ..seen }).collect();
        outcomes.sort_by_key(|seen| seen.next_state);
        outcomes.dedup_by(|later, earlier| earlier.absorb(*later));
        Tally { visits: self.evidence(counts, at), outcomes: outcomes.into(), ..Tally::default() }
    }

    /// If false, one sample shows an entry's reward, and its pool's samples average out all of its noise.
    fn do_rewards_vary(&self) -> bool {
        true
    }

    /// The visits of its own that an entry needs so that the pooling is tested. Its pool has `evidence`, at least 1.
    fn spot_checks(&self, _evidence: u64) -> u64 {
        0
    }

    /// The estimator that all samples so far allow. A learner takes it at each rebuild.
    fn rebuilt(&self, _counts: &Counts) -> Self {
        self.clone()
    }

    /// Whether `saved`, read from a checkpoint, can take the place of this new one.
    fn accepts(&self, _saved: &Self, _counts: &Counts) -> bool {
        true
    }

    /// A state in which the samples so far contradict what it assumes.
    fn contradicted_state(&self, _counts: &Counts) -> Option<u32> {
        None
    }

    /// Refuses a game that contradicts what it assumes, when its agent plays in `seat`.
    fn check_game(&self, _game: &dyn Environment, _seat: Side) -> Result<()> {
        Ok(())
    }
}

/// Each entry has its own samples alone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ByEntry;

impl Estimator for ByEntry {
    #[inline]
    fn pool(&self, _: &Counts, at: EntryAt) -> impl Iterator<Item = EntryAt> {
        std::iter::once(at)
    }

    #[inline]
    fn shares_samples(&self) -> bool {
        false
    }
}

/// The first entry of each pool.
pub(crate) fn pools(estimator: &impl Estimator, counts: &Counts) -> Vec<EntryAt> {
    let (mut is_listed, mut firsts) = (vec![false; counts.tallies.len()], Vec::new());
    for state_index in counts.states.opened_indices() {
        for at in counts.states.shape(state_index).entries().map(|entry| EntryAt { state_index, entry }) {
            if !is_listed[at.entry] {
                estimator.pool(counts, at).for_each(|member| is_listed[member.entry] = true);
                firsts.push(at);
            }
        }
    }
    firsts
}

/// The counts as if each tried entry had had all its pool's samples, with its own rewards' mean and variance.
pub(crate) fn shared_out<'a>(estimator: &impl Estimator, counts: &'a Counts) -> Cow<'a, Counts> {
    if !estimator.shares_samples() {
        return Cow::Borrowed(counts);
    }
    let mut shared = counts.clone();
    for first in pools(estimator, counts) {
        let Tally { visits, outcomes, .. } = estimator.successors(counts, first);
        for member in estimator.pool(counts, first).filter(|member| counts.tallies[member.entry].visits > 0) {
            let own = &mut shared.tallies[member.entry];
            own.reward_scatter = (own.reward_scatter * (visits as f64 / own.visits as f64)).min(f64::MAX);
            own.is_averaged = own.reward_scatter > 0.0;
            own.outcomes = outcomes.iter().map(|&seen| Seen { reward: own.mean_reward, ..seen }).collect();
            own.visits = visits;
        }
    }
    Cow::Owned(shared)
}
