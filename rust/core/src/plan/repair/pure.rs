//! A layer of an MDP's plan. Each state plays one row, its leader.
//!
//! The slack is exact here, so while the leader stays ahead a look is one addition.

use serde::{Deserialize, Serialize};

use super::layer::{Layer, Link, Links, Look, Queue};
use crate::game::{Strategy, Table};
use crate::limits::resize;
use crate::plan::backup::Backup;
use crate::{Context, Result};

/// A value is backed up anew once it has shrunk by this factor, or its old rounding errors would come to matter.
const LONGEST_FALL: f64 = 64.0;

/// The runner-up of a state that has never had a leader. `f64::MAX` only forces a new election.
const UNELECTED: f64 = f64::INFINITY;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Standing {
    /// The leader's value less the state's.
    slack: f64,
    /// The value at which to elect again. It is at least every other row's, and values only fall, so it stays so.
    runner_up: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pure {
    leaders: Vec<u16>,
    standings: Vec<Standing>,
}

/// Only the entries that lead in some layer need links.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Leaders {
    links: Links,
    /// By entry: the layers that it leads in, and one more if it could not be unlinked. A full count stays full.
    holds: Vec<u8>,
}

impl Leaders {
    fn hold(&mut self, model: &Table, state: usize, row: u16) {
        let entry = model.shapes[state].entry(row.into(), 0);
        if self.holds[entry] == 0 {
            self.links.add(model, entry, [row.into(), state as u32]);
        }
        self.holds[entry] = self.holds[entry].saturating_add(1);
    }

    fn release(&mut self, model: &Table, state: usize, row: u16) {
        let entry = model.shapes[state].entry(row.into(), 0);
        self.holds[entry] -= match self.holds[entry] {
            0 | u8::MAX => 0,
            1 => self.links.remove(model, entry, [row.into(), state as u32]).into(),
            _ => 1,
        };
    }

    /// Whether these links, read from a checkpoint, can be used with `model`.
    pub fn is_sound(&self, model: &Table) -> bool {
        let is_sound = |link: &Link| super::is_planned(model, link.col) && (0.0..=1.0).contains(&link.probability);
        self.links.0.iter().flatten().all(is_sound)
    }
}

impl Pure {
    #[inline(never)]
    fn elect(&mut self, shared: &mut Leaders, backup: Backup, state: usize, preference: impl Fn(usize) -> u64) -> f64 {
        let shape = backup.table.shapes[state];
        let mut lead = backup.lead(shape);
        if lead.runner_up == lead.value {
            let tied = (0..shape.rows()).filter(|&row| backup.entry(shape.entry(row, 0)) == lead.value);
            lead.row = tied.max_by_key(|&row| preference(row)).map_or(lead.row, |row| row as u16);
        }
        let floor = if lead.value > 0.0 { lead.runner_up.max(lead.value / LONGEST_FALL) } else { lead.runner_up };
        let is_first = std::mem::replace(&mut self.standings[state].runner_up, floor) == UNELECTED;
        let former = Some(std::mem::replace(&mut self.leaders[state], lead.row)).filter(|_| !is_first);
        if former != Some(lead.row) {
            shared.hold(backup.table, state, lead.row);
            former.inspect(|&row| shared.release(backup.table, state, row));
        }
        lead.value
    }
}

impl Layer for Pure {
    type Shared = Leaders;

    fn add_state(_: &mut Leaders, _: &Table, _: usize) {}

    fn add_entry(_: &mut Leaders, _: &Table, _: usize, _: usize) {}

    fn grow(&mut self, shared: &mut Leaders, model: &Table) -> Result<()> {
        shared.links.cover(model);
        resize(&mut shared.holds, model.entries.len(), 0)?;
        resize(&mut self.leaders, model.states(), 0)?;
        resize(&mut self.standings, model.states(), Standing { slack: 0.0, runner_up: UNELECTED })
    }

    #[inline]
    fn strategy(&self, _: &Leaders, _: &Table, state: usize) -> Strategy<'_> {
        Strategy::Pure(self.leaders[state].into())
    }

    fn enqueue(&mut self, _: &Leaders, _: &Table, state: usize, queue: &mut Queue) {
        let runner_up = &mut self.standings[state].runner_up;
        *runner_up = runner_up.max(f64::MAX);
        queue.push(state as u32);
    }

    fn audit(&mut self, _: &Leaders, _: &Table, tolerance: f64, queue: &mut Queue) {
        queue.extend(
            (0..).zip(&self.standings).filter(|(_, standing)| standing.slack < -tolerance).map(|(state, _)| state),
        );
    }

    fn warm(&self, shared: &Leaders, states: &[u32]) {
        let ends = |state: &u32| {
            [<[Link]>::first, <[Link]>::last]
                .map(|end| end(&shared.links.0[*state as usize]).map_or(*state, |link| link.col))
        };
        let read = |sum, state: u32| sum ^ self.standings[state as usize].slack.to_bits();
        std::hint::black_box(states.iter().flat_map(|state| [*state, ends(state)[0], ends(state)[1]]).fold(0, read));
    }

    #[inline(always)]
    fn look(&mut self, shared: &mut Leaders, look: Look<Self>, preference: impl Fn(usize) -> u64) -> Option<f64> {
        let standing = &mut self.standings[look.state];
        let value = look.value + std::mem::take(&mut standing.slack);
        // A leader held at the cap has been charged for drops that it may not have felt.
        let still_leads = (value > standing.runner_up) & (look.value < look.backup.cap);
        Some(if still_leads { value } else { self.elect(shared, look.backup, look.state, preference) })
    }

    fn solve_hard(&mut self, _: &mut Leaders, _: Backup, _: &[u32], _: &mut Context) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    #[inline(always)]
    fn charge(&mut self, shared: &Leaders, _: &Table, successor: usize, drop: f64, tolerance: f64, queue: &mut Queue) {
        // Whether a link is played, and whether its state must be queued, are coin flips. So every link does
        // the same work, and the queue is cut back afterwards. `black_box` keeps the choice of drop from being a branch.
        let (links, start) = (&shared.links.0[successor], queue.len());
        let (standings, leaders) = (&mut self.standings[..], &self.leaders[..]);
        let (drops, mut end) = (std::hint::black_box([0.0, drop]), start);
        for &Link { row, col: state, probability } in links {
            let before = standings[state as usize].slack;
            let after = before - probability * drops[usize::from(u32::from(leaders[state as usize]) == row)];
            standings[state as usize].slack = after;
            queue.push(state);
            queue[end] = state;
            end += usize::from((before >= -tolerance) & (after < -tolerance));
        }
        queue.truncate(end);
    }

    fn is_sound(&self, _: &Leaders, model: &Table) -> bool {
        let is_legal = |(leader, shape): (&u16, &crate::game::Shape)| *leader < shape.rows;
        self.leaders.len() == self.standings.len()
            && self.leaders.len() <= model.states()
            && self.leaders.iter().zip(&model.shapes).all(is_legal)
            && self.standings.iter().all(|standing| standing.slack <= 0.0 && standing.slack > f64::NEG_INFINITY)
    }
}
