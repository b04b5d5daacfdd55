//! A test for change, with a proven rate of false alarms. `docs/change.md` has the proof.
//!
//! While the world stands still, the outcomes of a **stream** are independent draws on its own clock of visits,
//! whatever is played. A stream is an entry, or the samples that an estimator shares. Now and then, its outcomes since
//! a **mark** are compared with the earlier ones.

mod marks;
mod sorting;
mod two_samples;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use marks::Marks;
pub(crate) use marks::is_test_due;
pub(crate) use sorting::looks_sorted;

use crate::certify::{entry_share, nth_share};
use crate::experience::{Counts, Sample, Seen, Tally, move_kept};

/// The probability of ever raising a false alarm. Entries have most of it, since shared streams have more samples.
const RISK_OF_ENTRIES: f64 = 0.009;
const RISK_OF_SHARED: f64 = 0.001;

/// Where a change was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    /// The state and the two actions of the step that showed it.
    pub entry: [u32; 3],
    /// The agent's steps by then.
    pub step: u64,
    /// So many last samples differ from the earlier ones.
    pub recent: u64,
    /// Whether those are samples that the entry shares with others.
    pub is_shared: bool,
}

/// A [`Change`] without its step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alarm {
    pub entry: [u32; 3],
    pub recent: u64,
    pub is_shared: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChangeTest {
    /// By entry: one more than its position in `marks`, or 0.
    positions: Vec<u32>,
    marks: Vec<Marks>,
    /// In the order that they began.
    shared: Vec<Stream>,
    #[serde(skip)]
    shared_positions: FxHashMap<u64, usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stream {
    name: u64,
    visits: u64,
    /// By outcome.
    times: Vec<u32>,
    marks: Marks,
}

impl ChangeTest {
    /// Follows a step that `counts` have just recorded. It does nothing unless [`is_test_due`].
    #[inline]
    pub fn see(&mut self, counts: &Counts, sample: Sample) -> Option<Alarm> {
        let entry = counts.states.shape(sample.state_index).entry(sample.row, sample.col);
        is_test_due(counts.tallies[entry].visits).then(|| self.test(counts, sample.state_index, entry))?
    }

    /// Tests each entry that has gained samples since its last test, as after a merge.
    pub fn test_all(&mut self, counts: &Counts) -> Option<Alarm> {
        let entries = |index| counts.states.shape(index).entries().map(move |entry| (index, entry));
        let ready = counts.states.opened_indices().flat_map(entries);
        ready.filter(|&(_, entry)| counts.tallies[entry].visits >= marks::GRID).fold(None, |found, (index, entry)| {
            let alarm = self.test(counts, index, entry);
            found.or(alarm)
        })
    }

    #[inline(never)]
    fn test(&mut self, counts: &Counts, state_index: usize, entry: usize) -> Option<Alarm> {
        if self.positions.len() <= entry {
            self.positions.resize(counts.tallies.len(), 0);
        }
        if self.positions[entry] == 0 {
            self.marks.push(Marks::default());
            self.positions[entry] = self.marks.len() as u32;
        }
        let marks = &mut self.marks[self.positions[entry] as usize - 1];
        // Without the scatter of all samples, nothing bounds how far a mean may stray.
        let range = (!counts.lacks_scatter).then_some((counts.lowest_reward, counts.highest_reward));
        let recent =
            marks.test(&counts.tallies[entry], range, || RISK_OF_ENTRIES * entry_share(counts, state_index))?;
        Some(Alarm { entry: counts.key_of(state_index, entry), recent, is_shared: false })
    }

    /// Adds an `outcome` to the shared stream with this `name`. After an alarm, it returns the recent samples' number.
    #[inline]
    pub fn see_shared(&mut self, name: u64, outcome: u32, may_test: bool) -> Option<u64> {
        let position = *self.shared_positions.entry(name).or_insert_with(|| {
            self.shared.push(Stream { name, ..Stream::default() });
            self.shared.len() - 1
        });
        let Stream { visits, times, marks, .. } = &mut self.shared[position];
        if times.len() <= outcome as usize {
            times.resize(outcome as usize + 1, 0);
        }
        (*visits, times[outcome as usize]) = (*visits + 1, times[outcome as usize].saturating_add(1));
        if !(may_test && is_test_due(*visits)) {
            return None;
        }
        let seen = (0..).zip(&*times).map(|(next_state, &times)| Seen { next_state, times, reward: 0.0 });
        let tally =
            Tally { visits: *visits, outcomes: seen.filter(|seen| seen.times > 0).collect(), ..Tally::default() };
        marks.test(&tally, None, || RISK_OF_SHARED * nth_share((position + 1) as f64))
    }

    /// Follows [`Counts::narrow`].
    pub fn narrow(&mut self, counts: &Counts, state_index: usize, kept: &[usize]) {
        self.positions.resize(counts.tallies.len(), 0);
        move_kept(&mut self.positions, counts.states.shape(state_index), kept);
    }

    /// Later tests then treat all samples so far as earlier ones.
    pub fn drop_marks(&mut self) {
        (self.positions, self.marks) = Default::default();
        self.shared.iter_mut().for_each(|stream| stream.marks = Marks::default());
    }

    /// Readies one that was read from a checkpoint, and returns whether it can be used.
    pub fn restore(&mut self, counts: &Counts) -> bool {
        self.shared_positions = self.shared.iter().map(|stream| stream.name).zip(0..).collect();
        self.positions.len() <= counts.tallies.len()
            && self.positions.iter().all(|&position| position as usize <= self.marks.len())
            && self.shared.iter().all(|stream| stream.visits <= counts.steps)
    }
}
