//! Searches backwards: which states can get somewhere, and by which rows.

use super::Lists;
use crate::solve::prefetch;
use crate::solve::stopping::Stopping;
use crate::{Context, Result};

/// The entries that lead into each state of an MDP.
pub(in crate::solve) struct Inflow {
    entries: Lists,
    /// By entry: its state.
    owners: Vec<u32>,
}

impl Inflow {
    pub fn new(mdp: &Stopping) -> Self {
        let pairs = (0..mdp.endings.len()).flat_map(|e| mdp.targets(e).iter().map(move |&target| (target, e as u32)));
        let mut owners = vec![0; mdp.endings.len()];
        mdp.entries().for_each(|(state, entry)| owners[entry] = state as u32);
        Inflow { entries: Lists::grouped(mdp.states(), pairs), owners }
    }

    /// Extends `reached` to the states that can get there by `allowed` entries. Returns those it added, nearest first.
    pub fn reach(&self, reached: &mut [bool], allowed: impl Fn(usize) -> bool) -> Vec<u32> {
        let mut queue: Vec<_> = (0..reached.len() as u32).filter(|&state| reached[state as usize]).collect();
        let targets = queue.len();
        let mut next = 0;
        while let Some(&state) = queue.get(next) {
            next += 1;
            for &entry in self.entries.of(state as usize) {
                let owner = self.owners[entry as usize];
                if !reached[owner as usize] && allowed(entry as usize) {
                    reached[owner as usize] = true;
                    queue.push(owner);
                }
            }
        }
        queue.split_off(targets)
    }

    /// As [`Self::reach`], and gives each added state the allowed row that is likeliest to get nearer.
    pub fn steer(&self, mdp: &Stopping, reached: &mut [bool], allowed: impl Fn(usize) -> bool, rows: &mut [u16]) {
        if !reached.contains(&false) {
            return;
        }
        for state in prefetch::visit(&mdp.table, &self.reach(&mut reached.to_vec(), &allowed)) {
            let mut best = 0.0;
            for (row, entry) in mdp.table.shapes[state as usize].entries().enumerate() {
                let nearer = mdp.table.successors(entry).map(|(to, p)| p * f64::from(reached[to as usize])).sum();
                if nearer > best && allowed(entry) {
                    best = nearer;
                    rows[state as usize] = row as u16;
                }
            }
            reached[state as usize] = true;
        }
    }

    /// Whether no policy can keep an episode going for ever.
    pub fn all_policies_end(&self, mdp: &Stopping) -> bool {
        let mut goes_on: Vec<_> = mdp.endings.iter().map(|&ending| ending <= 0.0).collect();
        self.avoid_stuck_states(mdp, &mut goes_on, |_| false);
        !goes_on.contains(&true)
    }

    /// Disallows the entries into each state that is not a goal and has no allowed way to another, until none is left.
    pub fn avoid_stuck_states(&self, mdp: &Stopping, allowed: &mut [bool], is_goal: impl Fn(usize) -> bool) {
        let moves_on = |state: usize, entry: usize| {
            mdp.endings[entry] > 0.0 || mdp.targets(entry).iter().any(|&target| target as usize != state)
        };
        let mut ways_on: Vec<u32> = (0..mdp.states()).map(|state| is_goal(state).into()).collect();
        mdp.entries().for_each(|(state, entry)| ways_on[state] += u32::from(allowed[entry] && moves_on(state, entry)));
        let mut stuck: Vec<_> = (0..mdp.states()).filter(|&state| ways_on[state] == 0).collect();
        while let Some(state) = stuck.pop() {
            for &entry in self.entries.of(state) {
                let owner = self.owners[entry as usize] as usize;
                if owner != state && std::mem::take(&mut allowed[entry as usize]) {
                    ways_on[owner] -= 1;
                    stuck.extend((ways_on[owner] == 0).then_some(owner));
                }
            }
        }
    }

    /// By entry: whether, after it, a policy can still make sure that the episode ends or meets a goal.
    pub fn safe_entries(
        &self,
        mdp: &Stopping,
        is_goal: impl Fn(usize) -> bool,
        context: &mut Context,
    ) -> Result<Vec<bool>> {
        let mut safe = vec![true; mdp.endings.len()];
        loop {
            context.poll()?;
            let mut reached: Vec<_> = (0..mdp.states()).map(&is_goal).collect();
            mdp.entries().for_each(|(state, entry)| reached[state] |= safe[entry] && mdp.endings[entry] > 0.0);
            self.reach(&mut reached, |entry| safe[entry]);
            let mut has_changed = false;
            for lost in (0..mdp.states()).filter(|&state| !reached[state]) {
                self.entries.of(lost).iter().for_each(|&e| has_changed |= std::mem::take(&mut safe[e as usize]));
            }
            if !has_changed {
                return Ok(safe);
            }
            self.avoid_stuck_states(mdp, &mut safe, &is_goal);
        }
    }
}
