//! The order in which next variables are summed out, and which pairs of actions share that work.
//!
//! Summing out a variable takes its axis from the value tensor, and adds an axis for each of its parents that has
//! none yet. The work is the size of the result, so the order matters as it does in variable elimination.

use std::cmp::Reverse;

use crate::factored::Factors;
use crate::game::{BySide, Side};

/// The partial orders that the search keeps at each length.
const BEAM: usize = 16;

/// Sums that all pairs of actions below it share.
#[derive(Debug, Default)]
pub(super) struct Tree {
    /// The families to sum by, in order.
    pub families: Vec<usize>,
    pub children: Vec<Tree>,
    /// In a leaf, the pairs of actions whose expectation the result is.
    pub joints: Vec<usize>,
    /// The numbers that it and all below it write.
    pub work: f64,
}

/// The axes of a tensor, as sets of variables.
#[derive(Clone, Copy, PartialEq)]
struct Axes {
    next: u64,
    current: u64,
}

#[derive(Clone)]
struct EliminationOrder {
    axes: Axes,
    size: f64,
    families: Vec<usize>,
    work: f64,
}

/// The cheapest tree that is found.
pub(super) fn tree(factors: &Factors) -> Tree {
    let (count, states) = (factors.variables.len(), factors.variables.states() as f64);
    let root = EliminationOrder {
        axes: Axes { next: (1 << count) - 1, current: 0 },
        size: states,
        families: vec![],
        work: 0.0,
    };
    let usual: Vec<_> = (0..count).map(|variable| usual_family(factors, variable)).collect();
    let usual_order = best_order(factors, &root, &usual).families;
    // Actions that touch neighbouring variables should end up in the same half.
    let actions = BySide::from_fn(|side| {
        let first_touched = |&action: &usize| {
            let joint = |other| if side == Side::Agent { (action, other) } else { (other, action) };
            let joints = || (0..factors.actions[side.opponent()]).map(joint).map(|(a, b)| factors.joint(a, b));
            let is_touched = |family: &usize| joints().all(|at| !factors.joint_actions[at].families.contains(family));
            usual_order.iter().position(is_touched).unwrap_or(count)
        };
        let mut actions: Vec<_> = (0..factors.actions[side]).collect();
        actions.sort_by_cached_key(first_touched);
        actions
    });
    subtree(factors, &root, BySide::from_fn(|side| &actions[side][..]))
}

/// The family of `variable` that most pairs of actions have.
fn usual_family(factors: &Factors, variable: usize) -> usize {
    let mut families: Vec<_> = factors.joint_actions.iter().map(|joint| joint.families[variable]).collect();
    families.sort_unstable();
    families.chunk_by(|a, b| a == b).min_by_key(|same| Reverse(same.len())).map_or(0, |same| same[0])
}

/// Sums out what all pairs of the `actions` agree on and halves the set, unless each pair is cheaper by itself.
fn subtree(factors: &Factors, from: &EliminationOrder, actions: BySide<&[usize]>) -> Tree {
    let pairs = actions.agent.iter().flat_map(|&a| actions.adversary.iter().map(move |&b| factors.joint(a, b)));
    let joints: Vec<_> = pairs.collect();
    let left = |joint: usize| -> Vec<usize> {
        let families = factors.joint_actions[joint].families.iter().enumerate();
        families.filter(|(variable, _)| from.axes.next >> variable & 1 == 1).map(|(_, &family)| family).collect()
    };
    let leaf = |joints: &[usize]| {
        let EliminationOrder { families, work, .. } = best_order(factors, from, &left(joints[0]));
        Tree { families, work, joints: joints.to_vec(), children: Vec::new() }
    };
    let mut shared = left(joints[0]);
    let remaining = shared.len();
    shared.retain(|&family| {
        let variable = factors.families[family].variable;
        joints.iter().all(|&joint| factors.joint_actions[joint].families[variable] == family)
    });
    if shared.len() == remaining {
        return leaf(&joints);
    }
    let order = best_order(factors, from, &shared);
    let side = if actions.agent.len() >= actions.adversary.len() { Side::Agent } else { Side::Adversary };
    let halves: [_; 2] = actions[side].split_at(actions[side].len() / 2).into();
    let children = halves.map(|half| {
        let mut actions = actions;
        actions[side] = half;
        subtree(factors, &order, actions)
    });
    let work = order.work + children[0].work + children[1].work;
    if !shared.is_empty() && leaf(&joints[..1]).work * (joints.len() as f64) < work {
        let children: Vec<_> = joints.chunks(1).map(leaf).collect();
        let separate_work = children.iter().map(|child| child.work).sum();
        if separate_work < work {
            return Tree { children, work: separate_work, ..Tree::default() };
        }
    }
    Tree { families: order.families, children: children.into(), joints: Vec::new(), work }
}

/// A beam search for the cheapest order of `families`, starting from the tensor that `from` leaves.
fn best_order(factors: &Factors, from: &EliminationOrder, families: &[usize]) -> EliminationOrder {
    let sizes = &factors.variables.0;
    let mut beam = vec![EliminationOrder { families: Vec::new(), work: 0.0, ..*from }];
    for _ in families {
        let mut longer = Vec::new();
        for order in &beam {
            for &at in families {
                let (family, mut axes) = (&factors.families[at], order.axes);
                if axes.next >> family.variable & 1 == 0 {
                    continue;
                }
                let mut size = order.size / sizes[family.variable] as f64;
                axes.next ^= 1 << family.variable;
                for &parent in family.parents.iter().filter(|&&parent| order.axes.current >> parent & 1 == 0) {
                    axes.current |= 1 << parent;
                    size *= sizes[parent] as f64;
                }
                longer.push((order, at, axes, size));
            }
        }
        // The size counts twice, since the next sum starts from it.
        longer.sort_by(|a, b| (a.0.work + 2.0 * a.3).total_cmp(&(b.0.work + 2.0 * b.3)));
        let mut kept: Vec<EliminationOrder> = Vec::new();
        for (order, family, axes, size) in longer {
            if kept.len() < BEAM && kept.iter().all(|other| other.axes != axes) {
                let families = [&order.families[..], &[family]].concat();
                kept.push(EliminationOrder { axes, size, families, work: order.work + size });
            }
        }
        beam = kept;
    }
    beam.swap_remove(0)
}
