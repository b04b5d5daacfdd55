//! A plan that follows the optimistic model as entries become known, by repairing only what each change touches.
//!
//! It rests on one fact: **an entry of the model only ever loses value**, since an unknown one is worth the most that
//! any can be. A learner that changes its model in another way must start a new [`Plan`].
//!
//! State 0 of the model is G0, which pays the highest reward for ever. A state with a wholly unknown row has the
//! same value, so it shares G0's entry. Once every row has a known entry, it gets its own entries and is *planned*.
//!
//! # What is stored
//!
//! A plan with a horizon has a *layer* for each number of steps left, whose successors' values `V'` are those of the
//! layer below. A discounted plan has one layer, and `V'` is its own `V`. For each planned state `s`, a layer stores a
//! value `V(s)`, a strategy `x`, and a *residual* for each column `b`: what `x` earns there, less the value.
//!
//! ```text
//! Q(s, a, b)     = min(reward + discount * E[V'(next state)], v_max)
//! residual(s, b) = sum over a of x(a) Q(s, a, b)  -  V(s)
//! ```
//!
//! # The invariant
//!
//! Up to rounding, in every layer:
//!
//! 1. **Values are upper bounds.** `V(s)` is at least the model's optimal value, and never rises.
//! 2. **Every state is queued or nearly greedy.** Either it waits for a backup, or its stored residuals are at most the
//!    true ones and at least `-tolerance`. A state waits if it is in a queue, or in the list of the model's changes.
//!
//! # Why it holds after each operation
//!
//! - **A state appears.** It starts at G0's value, which no state's can exceed. When it becomes planned
//!   ([`Plan::add_state`]), it waits.
//! - **An entry becomes known** ([`Plan::add_entry`]). Optimal values can only fall, so 1 still holds. Only that
//!   entry's `Q` has changed. If the strategy plays its row, the state is queued; if not, no residual has moved.
//! - **A queued state is backed up.** Its stage game `Q(s, ., .)` is solved. By 1, that `Q` is at least the optimal
//!   one, so the game's value is an upper bound too, and `V(s)` is lowered to it. The new strategy guarantees that
//!   value, so the residuals start again from 0 or more.
//! - **The decrease is propagated**, as part of that backup. If `V'(s)` fell by `d`, the `Q` of an entry that leads to
//!   `s` with probability `p` fell by at most `discount * p * d`. That, times the probability of the entry's row, is
//!   taken off its column's residual. A state with a residual below `-tolerance` is queued.
//! - **The tolerance is lowered** ([`Plan::set_tolerance`]). The next repair queues every state that now breaks 2.
//! - **A long repair is solved from scratch.** Each value is lowered to the solver's plus its proven gap, which is
//!   still an upper bound, and every planned state is queued.
//! - **A repair is interrupted, or an LP fails.** A state stops waiting only when its backup is done, so the next
//!   repair goes on from there.
//!
//! # What it guarantees
//!
//! [`Plan::repair`] returns when no state waits. By 2, each strategy then earns at least `V(s) - tolerance` for one
//! step, against any column. Summed over the steps, the policy earns at least `V` less the tolerance per step, and by 1
//! no policy earns more than `V`. So the policy gives up at most the tolerance per step in the model.
//!
//! # Where things are
//!
//! `stack` has the loop over layers and queues. What it asks of one layer is the trait in `layer`, which `pure`
//! implements for MDPs and `mixed` for games. `predecessors` lists the entries that lead to each state.

mod layer;
mod mixed;
mod predecessors;
mod pure;
mod stack;
#[cfg(test)]
mod tests;

use mixed::MixedLayer;
use pure::PureLayer;
use stack::Stack;

use super::Objective;
use super::backup::Backup;
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::game::{Strategy, Table};
use crate::{Context, Result};

/// What a plan maximises, and how exactly.
#[derive(Clone, Copy, Debug)]
struct Criterion {
    objective: Objective,
    /// No entry is worth more than this.
    v_max: f64,
    /// The reward per step that the policy may give up.
    tolerance: f64,
}

impl Criterion {
    /// Which of a plan's vectors of values is the one for `steps_left`.
    #[inline]
    fn level(self, steps_left: usize) -> usize {
        if self.objective.horizon().is_some() { steps_left } else { 0 }
    }

    #[inline]
    fn backup<'a>(self, table: &'a Table, values: &'a [f64]) -> Backup<'a> {
        Backup { table, values, discount: self.objective.discount(), v_max: self.v_max }
    }
}

/// Whether `state` has entries of its own. Entry 0 is G0's.
fn is_planned(model: &Table, state: u32) -> bool {
    model.shapes.get(state as usize).is_some_and(|shape| shape.first > 0)
}

#[derive(Clone, Debug)]
enum Kind {
    Pure(Box<Stack<PureLayer>>),
    Mixed(Box<Stack<MixedLayer>>),
}

/// Values and strategies for a model whose entries only lose value.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    criterion: Criterion,
    kind: Kind,
    is_stale: bool,
}

impl Plan {
    pub fn new(objective: Objective, v_max: f64, has_adversary: bool) -> Self {
        let kind = if has_adversary { Kind::Mixed(Box::default()) } else { Kind::Pure(Box::default()) };
        Plan { criterion: Criterion { objective, v_max, tolerance: 0.0 }, kind, is_stale: false }
    }

    /// Whether the strategies must wait for a [repair](Self::repair).
    #[inline]
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn set_tolerance(&mut self, tolerance: f64) {
        self.is_stale |= tolerance < self.criterion.tolerance;
        self.criterion.tolerance = tolerance;
    }

    /// Starts to plan `state`, which has just got its own entries in `model`. Of those, `known` are known.
    ///
    /// Without an adversary they must all be known: such a plan does not follow a change in an entry's successors.
    pub fn add_state(&mut self, model: &Table, state: usize, known: impl Iterator<Item = usize>) {
        self.is_stale = true;
        match &mut self.kind {
            Kind::Pure(stack) => stack.add_state(model, state, known),
            Kind::Mixed(stack) => stack.add_state(model, state, known),
        }
    }

    /// Takes note that `entry` of the planned `state` has got its true reward and successors.
    pub fn add_entry(&mut self, model: &Table, state: usize, entry: usize) {
        self.is_stale = true;
        match &mut self.kind {
            Kind::Pure(stack) => stack.add_entry(model, state, entry),
            Kind::Mixed(stack) => stack.add_entry(model, state, entry),
        }
    }

    /// Brings the plan up to date, and leaves `model` as it was.
    ///
    /// Among a state's rows that tie, the highest `preference(model, state, row)` wins.
    pub fn repair(
        &mut self,
        model: &mut Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        match &mut self.kind {
            Kind::Pure(stack) => stack.repair(self.criterion, model, preference, context)?,
            Kind::Mixed(stack) => stack.repair(self.criterion, model, preference, context)?,
        }
        self.is_stale = false;
        Ok(())
    }

    /// The strategy of a planned state. The plan must not be stale. Without a horizon, `steps_left` is 1.
    #[inline]
    pub fn strategy(&self, model: &Table, state: usize, steps_left: u32) -> Strategy<'_> {
        match &self.kind {
            Kind::Pure(stack) => stack.strategy(model, state, steps_left),
            Kind::Mixed(stack) => stack.strategy(model, state, steps_left),
        }
    }

    /// An upper bound on a state's value. It is infinite until a repair has seen the state.
    pub fn value(&self, state: usize, steps_left: u32) -> f64 {
        let level = self.criterion.level(steps_left as usize);
        let value = match &self.kind {
            Kind::Pure(stack) => stack.value(level, state),
            Kind::Mixed(stack) => stack.value(level, state),
        };
        value.unwrap_or(f64::INFINITY)
    }

    /// All of the plan that cannot be derived from its model.
    pub fn save(&self) -> Result<Vec<u8>> {
        match &self.kind {
            Kind::Pure(stack) => to_bare_bytes(&(self.is_stale, stack, &stack.shared)),
            Kind::Mixed(stack) => to_bare_bytes(&(self.is_stale, stack)),
        }
    }

    /// Takes over what [`Self::save`] wrote. The plan must have been told of the same states and entries of `model`.
    pub fn restore(&mut self, model: &Table, saved: &[u8]) -> Result<()> {
        match &mut self.kind {
            Kind::Pure(stack) => {
                let shared;
                (self.is_stale, *stack, shared) = from_bare_bytes(saved)?;
                stack.shared = shared;
                ensure(stack.shared.is_sound(model), "plan")?;
                stack.finish_restoring(self.criterion, model, self.is_stale)
            }
            Kind::Mixed(stack) => {
                let mut restored: Box<Stack<MixedLayer>>;
                (self.is_stale, restored) = from_bare_bytes(saved)?;
                restored.shared = std::mem::take(&mut stack.shared);
                *stack = restored;
                stack.finish_restoring(self.criterion, model, self.is_stale)
            }
        }
    }
}
