//! The part of a structure that play can reach. Actions that masks have always ruled out cost nothing.

use std::ops::Deref;

use crate::experience::Counts;
use crate::factored::{Factors, JointAction};
use crate::game::{BySide, Side, position};

/// Factors for some of each side's actions, which are numbered by their position among those.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Playable {
    factors: Factors,
    /// In rising order.
    pub kept: BySide<Vec<u32>>,
    /// The declared family that each one here is.
    pub(super) declared_families: Vec<usize>,
}

impl Playable {
    pub(super) fn new(declared: &Factors, kept: BySide<Vec<u32>>) -> Self {
        let row =
            |&a: &u32| kept.adversary.iter().map(move |&b| &declared.joint_actions[declared.joint(a as _, b as _)]);
        let joints: Vec<_> = kept.agent.iter().flat_map(row).collect();
        let used = |parts: fn(&JointAction) -> &Vec<usize>| {
            let mut used: Vec<usize> = joints.iter().flat_map(|joint| parts(joint)).copied().collect();
            used.sort_unstable();
            used.dedup();
            used
        };
        let (families, terms) = (used(|joint| &joint.families), used(|joint| &joint.terms));
        let among = |used: &[usize], parts: &[usize]| parts.iter().map(|at| used.partition_point(|u| u < at)).collect();
        let renumbered = |joint: &&JointAction| JointAction {
            families: among(&families, &joint.families),
            terms: among(&terms, &joint.terms),
        };
        let factors = Factors {
            variables: declared.variables.clone(),
            actions: BySide::from_fn(|side| kept[side].len()),
            families: families.iter().map(|&at| declared.families[at].clone()).collect(),
            terms: terms.iter().map(|&at| declared.terms[at].clone()).collect(),
            joint_actions: joints.iter().map(renumbered).collect(),
        };
        Playable { factors, kept, declared_families: families }
    }

    /// The actions that are legal in some opened state, or all while there is none.
    pub(super) fn actions_in(declared: &Factors, counts: &Counts) -> BySide<Vec<u32>> {
        BySide::from_fn(|side: Side| {
            let all = declared.actions[side];
            let mut is_legal = vec![counts.states.opened_indices().next().is_none(); all];
            for legal in counts.states.opened_indices().map(|state_index| counts.states.legal(state_index, side)) {
                legal.iter().for_each(|&action| is_legal[action as usize] = true);
                if legal.len() == all {
                    break;
                }
            }
            (0..all as u32).filter(|&action| is_legal[action as usize]).collect()
        })
    }

    /// The index of a pair of actions that are legal in an opened state.
    #[inline]
    pub fn joint_of(&self, action: u32, adversary_action: u32) -> usize {
        let number = |side: Side, action| position(&self.kept[side], action).unwrap_or(0);
        self.joint(number(Side::Agent, action), number(Side::Adversary, adversary_action))
    }

    /// The pair of actions at an index.
    pub(super) fn actions_at(&self, joint: usize) -> BySide<u32> {
        let columns = self.actions.adversary;
        BySide { agent: self.kept.agent[joint / columns], adversary: self.kept.adversary[joint % columns] }
    }
}

impl Deref for Playable {
    type Target = Factors;

    fn deref(&self) -> &Factors {
        &self.factors
    }
}
