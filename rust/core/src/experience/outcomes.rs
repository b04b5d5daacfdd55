//! The outcomes of one entry, which read as a slice by rising next state.
//!
//! Inserting into a long slice would move half of it each time. So new outcomes of a long list wait in a tree, and are
//! merged in when it is read.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut, Range};
use std::sync::OnceLock;

/// How far from its guessed position an outcome is looked for first.
const NEARBY: usize = 8;

/// A list up to this long takes a new outcome in place.
const SHORT: usize = 512;

/// An outcome of an entry, and how often it happened.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Seen {
    /// [`NOWHERE`](crate::NOWHERE) for the end of an episode.
    pub next_state: u32,
    /// When this is full, the same outcome is listed again.
    pub times: u32,
    pub reward: f64,
}

impl Seen {
    /// Averages `other` in, if it has the same next state and the count has room for it.
    pub fn absorb(&mut self, other: Seen) -> bool {
        let Some(times) = self.times.checked_add(other.times).filter(|_| self.next_state == other.next_state) else {
            return false;
        };
        self.reward += (other.reward - self.reward) * (f64::from(other.times) / f64::from(times));
        self.times = times;
        true
    }
}

/// Outcomes with the same next state are in the order that they first came.
#[derive(Clone, Debug)]
pub(crate) struct Outcomes(Storage);

#[derive(Clone, Debug)]
enum Storage {
    Sorted(Box<[Seen]>),
    Growing(Box<Growing>),
}

#[derive(Clone, Debug)]
struct Growing {
    sorted: Box<[Seen]>,
    /// By next state, and then by arrival.
    waiting: BTreeMap<(u32, usize), Seen>,
    /// All of them, if they have been read since the last change.
    merged: OnceLock<Box<[Seen]>>,
}

impl Outcomes {
    /// Unlike the slice's, this needs no merge.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Storage::Sorted(sorted) => sorted.len(),
            Storage::Growing(growing) => growing.sorted.len() + growing.waiting.len(),
        }
    }

    /// The outcome at `position`, unless finding it would take a merge.
    #[inline(always)]
    pub fn get_if_sorted(&mut self, position: usize) -> Option<&mut Seen> {
        match &mut self.0 {
            Storage::Sorted(sorted) => sorted.get_mut(position),
            Storage::Growing(_) => None,
        }
    }

    /// Those that lead to `next_state`.
    pub fn leading_to(&self, next_state: u32) -> &[Seen] {
        &self[positions(self, next_state)]
    }

    /// Calls `visit` with each outcome that leads to `next_state` until it returns true, and returns whether it did.
    #[inline]
    pub fn any_leading_to(&mut self, next_state: u32, mut visit: impl FnMut(&mut Seen) -> bool) -> bool {
        match &mut self.0 {
            Storage::Growing(growing) if growing.merged.get().is_none() => {
                let span = positions(&growing.sorted, next_state);
                let waiting = growing.waiting.range_mut((next_state, 0)..=(next_state, usize::MAX));
                growing.sorted[span].iter_mut().any(&mut visit) || waiting.map(|(_, seen)| seen).any(visit)
            }
            _ => {
                let sorted = &mut **self;
                let span = positions(sorted, next_state);
                sorted[span].iter_mut().any(visit)
            }
        }
    }

    /// Lists `seen` after the others of its next state.
    pub fn insert(&mut self, seen: Seen) {
        match &mut self.0 {
            Storage::Sorted(sorted) if sorted.len() < SHORT => {
                let (before, after) = sorted.split_at(positions(sorted, seen.next_state).end);
                *sorted = [before, &[seen], after].concat().into();
            }
            Storage::Sorted(sorted) => {
                let (sorted, waiting) = (std::mem::take(sorted), [((seen.next_state, 0), seen)].into());
                self.0 = Storage::Growing(Box::new(Growing { sorted, waiting, merged: OnceLock::new() }));
            }
            Storage::Growing(growing) => {
                growing.merged.take();
                growing.waiting.insert((seen.next_state, growing.waiting.len()), seen);
            }
        }
    }
}

impl Growing {
    #[cold]
    fn merged(&self) -> &[Seen] {
        self.merged.get_or_init(|| {
            let (mut merged, mut rest) = (Vec::with_capacity(self.sorted.len() + self.waiting.len()), &*self.sorted);
            for seen in self.waiting.values() {
                let before = rest.iter().take_while(|earlier| earlier.next_state <= seen.next_state).count();
                merged.extend_from_slice(&rest[..before]);
                merged.push(*seen);
                rest = &rest[before..];
            }
            merged.extend_from_slice(rest);
            merged.into()
        })
    }
}

/// The positions of the outcomes that lead to `next_state`. If there are none, the range is where they would be.
#[inline]
fn positions(sorted: &[Seen], next_state: u32) -> Range<usize> {
    let is_before = |seen: &Seen| seen.next_state < next_state;
    let mut window = 0..sorted.len();
    if let [lowest, .., highest] = sorted
        && window.len() > 4 * NEARBY
    {
        // In a long list each probe misses the cache, so start where evenly spread states would have it.
        let spread = u64::from(highest.next_state - lowest.next_state) + 1;
        let guess = (u64::from(next_state.saturating_sub(lowest.next_state)) * window.len() as u64 / spread) as usize;
        let from = guess.clamp(NEARBY, window.end - NEARBY - 1) - NEARBY;
        let to = from + 2 * NEARBY;
        window = match (is_before(&sorted[from]), is_before(&sorted[to])) {
            (false, _) => 0..from,
            (true, false) => from..to,
            (true, true) => to..window.end,
        };
    }
    let first = window.start + sorted[window].partition_point(is_before);
    first..first + sorted[first..].iter().take_while(|seen| seen.next_state == next_state).count()
}

impl Deref for Outcomes {
    type Target = [Seen];

    #[inline]
    fn deref(&self) -> &[Seen] {
        match &self.0 {
            Storage::Sorted(sorted) => sorted,
            Storage::Growing(growing) => growing.merged(),
        }
    }
}

impl DerefMut for Outcomes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Seen] {
        if let Storage::Growing(growing) = &self.0 {
            self.0 = Storage::Sorted(growing.merged().into());
        }
        match &mut self.0 {
            Storage::Sorted(sorted) => sorted,
            Storage::Growing(_) => &mut [],
        }
    }
}

impl<'a> IntoIterator for &'a Outcomes {
    type Item = &'a Seen;
    type IntoIter = std::slice::Iter<'a, Seen>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl From<Vec<Seen>> for Outcomes {
    fn from(sorted: Vec<Seen>) -> Self {
        Outcomes(Storage::Sorted(sorted.into()))
    }
}

impl FromIterator<Seen> for Outcomes {
    fn from_iter<I: IntoIterator<Item = Seen>>(sorted: I) -> Self {
        Vec::from_iter(sorted).into()
    }
}

impl Default for Outcomes {
    #[inline]
    fn default() -> Self {
        Vec::new().into()
    }
}

impl PartialEq for Outcomes {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
