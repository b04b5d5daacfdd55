//! An order of an MDP's states in which Gauss-Seidel sweeps carry values far: outwards from the best states.

use super::Payoff;
use crate::game::Table;
use crate::solve::graph::Lists;
use crate::stage::larger;

pub(super) struct Order {
    /// By position: its state.
    pub states: Vec<u32>,
    /// By state: its position.
    pub positions: Vec<u32>,
    /// By state: what it would be worth if all states were like it. It is -inf if no entry of it can end.
    pub prospects: Vec<f64>,
    /// By position: whether a search began there.
    pub is_root: Vec<bool>,
    /// The most steps that a state is from its root.
    pub depth: usize,
}

impl Order {
    /// A breadth-first search backwards along the likely transitions, from the states with the best prospects.
    pub fn new(table: &Table, payoff: impl Fn(usize) -> Payoff) -> Self {
        let mut prospects = Vec::with_capacity(table.states());
        let mut edges = Vec::with_capacity(table.entries.len());
        // By state: the last one that was given an edge to it.
        let mut last_source = vec![u32::MAX; table.states()];
        for (state, shape) in (0..).zip(&table.shapes) {
            let mut prospect = if shape.rows == 0 { 0.0 } else { f64::NEG_INFINITY };
            last_source[state as usize] = state;
            for entry in shape.entries() {
                let Payoff { reward, ending } = payoff(entry);
                prospect = larger(prospect, if ending > 0.0 { reward / ending } else { f64::NEG_INFINITY });
                let moves =
                    table.successors(entry).map(|(target, probability)| probability * f64::from(target != state));
                let likeliest = moves.fold(0.0, larger);
                for (target, probability) in table.successors(entry) {
                    if 2.0 * probability > likeliest
                        && std::mem::replace(&mut last_source[target as usize], state) != state
                    {
                        edges.push((target, state));
                    }
                }
            }
            prospects.push(prospect);
        }
        let predecessors = Lists::grouped(table.states(), edges.iter().copied());
        let mut order = Order {
            states: Vec::with_capacity(table.states()),
            positions: vec![u32::MAX; table.states()],
            is_root: vec![false; table.states()],
            prospects,
            depth: 0,
        };

        let best = order.prospects.iter().copied().fold(f64::NEG_INFINITY, larger);
        let roots: Vec<_> = (0..table.states() as u32).filter(|&s| order.prospects[s as usize] == best).collect();
        order.search(&roots, &predecessors);
        let mut rest: Vec<_> =
            (0..table.states() as u32).filter(|&s| order.positions[s as usize] == u32::MAX).collect();
        rest.sort_by(|&a, &b| order.prospects[b as usize].total_cmp(&order.prospects[a as usize]));
        rest.iter().for_each(|&root| order.search(&[root], &predecessors));
        order
    }

    fn search(&mut self, roots: &[u32], predecessors: &Lists) {
        let mut first = self.states.len();
        roots.iter().for_each(|&root| self.place(root));
        self.is_root[first..self.states.len()].fill(true);
        let mut depth = 0;
        while first < self.states.len() {
            for position in std::mem::replace(&mut first, self.states.len())..first {
                predecessors.of(self.states[position] as usize).iter().for_each(|&state| self.place(state));
            }
            depth += 1;
        }
        self.depth = self.depth.max(depth);
    }

    #[inline]
    fn place(&mut self, state: u32) {
        if self.positions[state as usize] == u32::MAX {
            self.positions[state as usize] = self.states.len() as u32;
            self.states.push(state);
        }
    }
}
