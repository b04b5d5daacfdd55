//! The two players, and a pair of things with one for each.

use std::ops::{Index, IndexMut, Range};

use serde::{Deserialize, Serialize};

/// One of the two players.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// Picks the row, and wants the reward large.
    Agent,
    /// Picks the column, and wants it small.
    Adversary,
}

impl Side {
    /// The agent, and then the adversary.
    pub const BOTH: [Side; 2] = [Side::Agent, Side::Adversary];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Side::Agent => "agent",
            Side::Adversary => "adversary",
        }
    }

    #[inline]
    pub(crate) fn opponent(self) -> Side {
        match self {
            Side::Agent => Side::Adversary,
            Side::Adversary => Side::Agent,
        }
    }
}

/// One `T` for each player. It can be indexed by a [`Side`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BySide<T> {
    /// The agent's.
    pub agent: T,
    /// The adversary's.
    pub adversary: T,
}

impl<T> BySide<T> {
    /// What `make` gives for each side.
    #[inline]
    pub fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        BySide { agent: make(Side::Agent), adversary: make(Side::Adversary) }
    }

    /// What `convert` makes of each.
    #[inline]
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> BySide<U> {
        BySide { agent: convert(self.agent), adversary: convert(self.adversary) }
    }
}

impl<T> BySide<Vec<T>> {
    #[inline]
    pub(crate) fn as_mut_slices(&mut self) -> BySide<&mut [T]> {
        BySide { agent: &mut self.agent, adversary: &mut self.adversary }
    }

    /// Each side's items at its own span.
    #[inline]
    pub(crate) fn at(&self, spans: &BySide<Range<usize>>) -> BySide<&[T]> {
        BySide { agent: &self.agent[spans.agent.clone()], adversary: &self.adversary[spans.adversary.clone()] }
    }

    #[inline]
    pub(crate) fn at_mut(&mut self, spans: &BySide<Range<usize>>) -> BySide<&mut [T]> {
        BySide { agent: &mut self.agent[spans.agent.clone()], adversary: &mut self.adversary[spans.adversary.clone()] }
    }
}

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    #[inline]
    fn index(&self, side: Side) -> &T {
        match side {
            Side::Agent => &self.agent,
            Side::Adversary => &self.adversary,
        }
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    #[inline]
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Agent => &mut self.agent,
            Side::Adversary => &mut self.adversary,
        }
    }
}
