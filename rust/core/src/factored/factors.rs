//! The structure of a factored game, without its numbers.

use serde::{Deserialize, Serialize};

use super::variables::{Scope, Variables};
use crate::Result;
use crate::error::require;
use crate::game::BySide;
use crate::limits::{self, within};

/// One table of a variable: its next value's distribution, with a row for each value of its parents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    /// The number of variables stands for the ending bit, which is 1 if the episode ends.
    pub variable: usize,
    /// What the next value depends on.
    pub parents: Scope,
    /// Whether an agent is to find the parents.
    pub is_learned: bool,
}

/// What one pair of actions draws on. Pairs that list the same family or term share its numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JointAction {
    /// One for each variable, and then the ending bit's.
    pub families: Vec<usize>,
    /// The terms whose sum is the reward.
    pub terms: Vec<usize>,
}

/// Which parts of a game depend on which.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Factors {
    /// The parts of a state.
    pub variables: Variables,
    /// How many actions each side has.
    pub actions: BySide<usize>,
    /// All tables.
    pub families: Vec<Family>,
    /// The scope of each term of the reward.
    pub terms: Vec<Scope>,
    /// For each pair of actions, row by row.
    pub joint_actions: Vec<JointAction>,
}

impl Factors {
    /// Refuses parts that do not fit together, and sizes past the limits.
    pub fn check(&self) -> Result<()> {
        self.variables.check()?;
        let (count, BySide { agent, adversary }) = (self.variables.len(), self.actions);
        within("actions", agent.max(adversary) as u64, limits::ACTIONS)?;
        require!(agent * adversary == self.joint_actions.len().max(1), "each pair of actions needs its tables");
        let is_scope =
            |scope: &Scope| scope.is_sorted_by(|a, b| a < b) && scope.last().is_none_or(|&last| last < count);
        let is_family = |family: &Family| family.variable <= count && is_scope(&family.parents);
        require!(self.families.iter().all(is_family) && self.terms.iter().all(is_scope), "a scope is malformed");
        let is_whole = |joint: &JointAction| {
            let variables = joint.families.iter().map(|&at| self.families.get(at).map(|family| family.variable));
            variables.eq((0..=count).map(Some)) && joint.terms.iter().all(|&term| term < self.terms.len())
        };
        require!(!self.joint_actions.is_empty() && self.joint_actions.iter().all(is_whole), "a table is missing");
        Ok(())
    }

    /// The index of a pair of actions.
    #[inline]
    pub(crate) fn joint(&self, action: usize, adversary_action: usize) -> usize {
        action * self.actions.adversary + adversary_action
    }

    /// The values that the variable of `family` can take.
    #[inline]
    pub(crate) fn outcomes(&self, family: &Family) -> usize {
        self.variables.0.get(family.variable).copied().unwrap_or(2)
    }

    /// The family of the ending bit.
    #[inline]
    pub(crate) fn ending(&self, joint: usize) -> usize {
        self.joint_actions[joint].families[self.variables.len()]
    }
}
