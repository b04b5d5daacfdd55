//! Strongly connected components, and maximal end components.

use super::{Inflow, Lists, search};
use crate::game::Table;
use crate::solve::stopping::Stopping;
use crate::{Context, Result};

/// The strongly connected components of a graph, numbered so that no edge leads to a higher one.
pub(in crate::solve) struct Components {
    /// By state: its component.
    pub labels: Vec<u32>,
    /// By component: its states, each after its successors unless a cycle forbids that.
    pub members: Lists,
}

impl Components {
    pub fn new<'a>(states: usize, successors: impl Fn(usize) -> &'a [u32]) -> Self {
        let (mut labels, mut members) = (vec![0; states], Lists::new());
        members.items.reserve(states);
        let record = |component: &[u32]| {
            component.iter().for_each(|&state| labels[state as usize] = members.len() as u32);
            members.items.extend(component.iter().copied());
            members.close();
            true
        };
        search(0..states as u32, states, successors, record);
        Components { labels, members }
    }

    /// Those of the graph of the entries of `table` that `is_used`.
    pub fn of_entries(table: &Table, is_used: impl Fn(usize) -> bool) -> Self {
        let successors = Lists::of_successors(table, is_used);
        Components::new(table.states(), |state| successors.of(state))
    }
}

/// The largest sets of states in which play can stay for ever while it visits them all.
///
/// With probability 1, an episode that does not end plays only `inside` entries from some step on.
pub(in crate::solve) struct EndComponents {
    /// A state that is in no end component is a component of its own.
    pub components: Components,
    /// By entry: whether it is sure to stay in its state's end component.
    pub inside: Vec<bool>,
}

impl EndComponents {
    /// Those that can be formed from the entries that are `allowed`.
    pub fn new(mdp: &Stopping, allowed: impl Fn(usize) -> bool, context: &mut Context) -> Result<Self> {
        let mut inside: Vec<_> = (0..mdp.endings.len()).map(|e| mdp.endings[e] == 0.0 && allowed(e)).collect();
        let mut inflow = None;
        loop {
            context.poll()?;
            let components = Components::of_entries(&mdp.table, |entry| inside[entry]);
            let labels = &components.labels;
            let mut has_split = false;
            if components.members.len() > 1 {
                for (state, entry) in mdp.entries() {
                    if inside[entry] && mdp.targets(entry).iter().any(|&to| labels[to as usize] != labels[state]) {
                        inside[entry] = false;
                        // An entry that wholly leaves its component did not hold that together.
                        let holds = |&to: &u32| to as usize != state && labels[to as usize] == labels[state];
                        has_split |= mdp.targets(entry).iter().any(holds);
                    }
                }
            }
            if !has_split {
                return Ok(EndComponents { components, inside });
            }
            // This saves a search of the graph for each layer of states that fall away.
            inflow.get_or_insert_with(|| Inflow::new(mdp)).avoid_stuck_states(mdp, &mut inside, |_| false);
        }
    }

    /// The first row of `state` that stays in its end component, if it is in one.
    pub fn row_inside(&self, mdp: &Stopping, state: usize) -> Option<u16> {
        mdp.table.shapes[state].entries().position(|entry| self.inside[entry]).map(|row| row as u16)
    }

    /// The end component of `members` as an MDP of its own. `local` is scratch space, with room for every state.
    pub fn extract(&self, mdp: &Stopping, members: &[u32], local: &mut [u32]) -> Result<Stopping<'static>> {
        (0..).zip(members).for_each(|(index, &state)| local[state as usize] = index);
        let mut part = Stopping { reward_error: mdp.reward_error, ..Stopping::default() };
        for &state in members {
            let entries = mdp.table.shapes[state as usize].entries().filter(|&entry| self.inside[entry]);
            part.push_state(entries.clone().count())?;
            for entry in entries {
                let successors = mdp.table.successors(entry).map(|(target, p)| (local[target as usize], p));
                part.push_entry(mdp.reward(entry), 0.0, successors)?;
            }
        }
        Ok(part)
    }

    /// The row of `state` that is `row` in what [`Self::extract`] gives.
    pub fn original_row(&self, mdp: &Stopping, state: usize, row: u16) -> u16 {
        let rows = mdp.table.shapes[state].entries().enumerate();
        rows.filter(|&(_, entry)| self.inside[entry]).nth(row.into()).map_or(0, |(row, _)| row as u16)
    }
}
