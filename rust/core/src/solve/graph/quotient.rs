//! An MDP in which each end component has become one state, that can stop or take any of its ways out.

use std::collections::VecDeque;

use super::{EndComponents, Inflow};
use crate::Result;
use crate::limits::ACTIONS;
use crate::solve::stopping::Stopping;

/// What an entry of the quotient stands for.
#[derive(Clone, Copy)]
enum Choice {
    /// A row of one of the component's states.
    Leave { state: u32, row: u16 },
    /// Staying in the component for ever, for this total.
    Stop(f64),
    /// The choices that did not fit into one state, which are those of this extra one.
    More(u32),
}

pub(in crate::solve) struct Quotient<'a> {
    /// Its first states are the components. One without any choice ends the episode.
    pub mdp: Stopping<'static>,
    original: &'a Stopping<'a>,
    merged: &'a EndComponents,
    /// By entry.
    choices: Vec<Choice>,
}

impl<'a> Quotient<'a> {
    /// `reward` is asked for each state and entry that is not inside, and leaves it out by `None`. `stop` is what each
    /// component earns by stopping, if it may.
    pub fn new(
        original: &'a Stopping<'a>,
        merged: &'a EndComponents,
        reward: impl Fn(usize, usize) -> Option<f64>,
        stop: impl Fn(usize) -> Option<f64>,
    ) -> Result<Self> {
        let components = &merged.components;
        let mut mdp = Stopping { reward_error: original.reward_error, ..Stopping::default() };
        let mut choices = Vec::new();
        let mut own: Vec<(Choice, f64)> = Vec::new();
        let mut overflow = VecDeque::new();
        loop {
            let component = mdp.states();
            if component < components.members.len() {
                own.extend(stop(component).map(|total| (Choice::Stop(total), total)));
                for &state in components.members.of(component) {
                    let entries = (0..).zip(original.table.shapes[state as usize].entries());
                    for (row, entry) in entries.filter(|&(_, entry)| !merged.inside[entry]) {
                        let choice = Choice::Leave { state, row: row as u32 as u16 };
                        own.extend(reward(state as usize, entry).map(|reward| (choice, reward)));
                    }
                }
            } else if let Some(rest) = overflow.pop_front() {
                own = rest;
            } else {
                return Ok(Quotient { mdp, original, merged, choices });
            }
            if own.len() > ACTIONS as usize {
                let extra_state = components.members.len().max(component + 1) + overflow.len();
                overflow.push_back(own.split_off(ACTIONS as usize - 1));
                own.push((Choice::More(extra_state as u32), 0.0));
            }
            mdp.push_state(own.len())?;
            for (choice, reward) in own.drain(..) {
                choices.push(choice);
                match choice {
                    Choice::Stop(total) => mdp.push_entry(total, 1.0, [])?,
                    Choice::More(state) => mdp.push_entry(0.0, 0.0, [(state, 1.0)])?,
                    Choice::Leave { state, row } => {
                        let entry = original.table.shapes[state as usize].entry(row.into(), 0);
                        let next = original.table.successors(entry).map(|(to, p)| (components.labels[to as usize], p));
                        mdp.push_entry(reward, original.endings[entry], next)?;
                    }
                }
            }
        }
    }

    fn choice(&self, state: usize, rows: &[u16]) -> Option<Choice> {
        let entry = self.mdp.table.shapes[state].entries().nth(rows[state].into())?;
        match self.choices[entry] {
            Choice::More(extra_state) => self.choice(extra_state as usize, rows),
            choice => Some(choice),
        }
    }

    /// Whether the quotient's policy `rows` stops in `component`.
    pub fn stops(&self, component: usize, rows: &[u16]) -> bool {
        matches!(self.choice(component, rows), Some(Choice::Stop(_)))
    }

    /// Writes a policy of the original that earns what the quotient's `rows` do.
    ///
    /// Where they stop, it heads for the states that have a `resting_row`, and plays that. Elsewhere it heads for the
    /// way out.
    pub fn expand(
        &self,
        rows: &[u16],
        resting_row: impl Fn(usize) -> Option<u16>,
        expanded: &mut [u16],
        inflow: &Inflow,
    ) {
        let mut has_row = vec![false; self.original.states()];
        for (component, members) in self.merged.components.members.iter().enumerate() {
            let mut assign = |state: u32, row: u16| {
                expanded[state as usize] = row;
                has_row[state as usize] = true;
            };
            match self.choice(component, rows) {
                Some(Choice::Leave { state, row }) => assign(state, row),
                Some(_) => {
                    let resting = members.iter().filter_map(|&state| Some((state, resting_row(state as usize)?)));
                    resting.for_each(|(state, row)| assign(state, row));
                }
                None => {}
            }
        }
        inflow.steer(self.original, &mut has_row, |entry| self.merged.inside[entry], expanded);
    }
}
