//! A plan that follows the optimistic model as entries become known, by repairing only what each change touches.
//!
//! It rests on one fact: **an entry of the model only ever loses value**. An unknown one is worth the most that any
//! can be, and a known one is replaced only by one that is worth no more at the stored values. A learner that changes
//! its model in another way must start a new [`Plan`].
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
//! 1. **Values are upper bounds.** `V(s)` is at least the value of its stage game `Q(s, ., .)`, and so at least the
//!    model's optimal value. It never rises.
//! 2. **Every state is queued or nearly greedy.** Either it waits for a backup, or its stored residuals are at least
//!    `-tolerance` and at most the true ones. A state waits if it is in a queue, or in the list of the model's changes.
//!    Each state has a [`Tolerance`] of its own, which is set at its backup. In a game, the part of a duality gap that
//!    is above a quarter of that is left out of the residuals, since another backup would not remove it.
//!
//! # Why it holds after each operation
//!
//! - **A state appears.** It starts at G0's value, which no state's can exceed. When it becomes planned
//!   ([`Plan::add_state`]), it waits.
//! - **An entry becomes known, or is replaced** ([`Plan::add_entry`], [`Plan::lower_entry`]). Only that entry's `Q` has
//!   changed, and it has not risen, so 1 still holds. If the strategy plays its row, the state is queued; if not, no
//!   residual has moved. A replaced entry may be worth more at the model's optimal values, which 1 still bounds.
//! - **A state is backed up.** Its stage game is solved, and `V(s)` is lowered to a proven upper bound on that game's
//!   value. That can only lower other stage games, so 1 holds everywhere. The new strategy guarantees that bound less
//!   a duality gap, which counts against the tolerance. [`Plan::back_up_locally`] does this between repairs.
//! - **The decrease is propagated**, as part of that backup. If `V'(s)` fell by `d`, the `Q` of an entry that leads to
//!   `s` with probability `p` fell by at most `discount * p * d`. That, times the probability of the entry's row, is
//!   taken off its column's residual. A state with a residual below `-tolerance` is queued.
//! - **A state loses columns that are wholly unknown** ([`Plan::remove_state`]). They paid the most that any can, so the
//!   value of the stage game stays. The state is added again, and waits.
//! - **The tolerance is lowered** ([`Plan::set_tolerance`]). The next repair queues every state.
//! - **A long repair is solved from scratch.** Each value is lowered to the solver's plus its proven gap, which is
//!   still an upper bound, and every planned state is queued. A guess ([`Plan::start_from`]) only starts that solver.
//! - **A repair is interrupted, or an LP fails.** A state stops waiting only when its backup is done, so the next
//!   repair goes on from there.
//!
//! # What it guarantees
//!
//! [`Plan::repair`] returns when no state waits. By 2, each strategy then earns at least `V(s) - tolerance` for one
//! step, against any column. Summed over the steps, the policy earns at least `V` less the tolerance per step, and by 1
//! no policy earns more than `V`. So the policy gives up at most the tolerance per step in the model. That is the upper
//! end of the states' tolerances, which has room for the gap of a shortcut. An LP's gap can add to it.
//!
//! [`Plan::back_up_locally`] keeps the invariant, but leaves states waiting, so it guarantees nothing.
//!
//! One operation gives up 1 on purpose. After [`Plan::lower_g0`], a known entry may be worth more than an unknown one.
//! A state's value can then be too low, and a wholly unknown row not the best, until the learner starts a new plan.
//!
//! # Where things are
//!
//! `stack` has the loop over layers and queues. What it asks of one layer is the trait in `layer`, which `pure`
//! implements for MDPs and `mixed` for games. `predecessors` lists the entries that lead to each state.
//! `snapshot` spares a state with many entries most of its backups between two repairs.

mod layer;
mod mixed;
mod predecessors;
mod pure;
mod snapshot;
mod stack;
#[cfg(test)]
mod tests;
mod tolerance;

use mixed::MixedLayer;
use pure::PureLayer;
use stack::Stack;
pub(crate) use tolerance::Tolerance;

use crate::encoding::{from_bare_bytes, to_bare_bytes};
use crate::game::{Entry, Shape, Strategy, Table};
use crate::solve::Objective;
use crate::solve::backup::Backup;
use crate::{Context, Result};

/// What a plan maximises, and how exactly.
#[derive(Clone, Copy, Debug)]
struct Criterion {
    objective: Objective,
    /// No entry is worth more than this.
    v_max: f64,
    tolerance: Tolerance,
}

impl Criterion {
    /// Which of a plan's vectors of values is the one for `steps_left`.
    #[inline]
    fn level(self, steps_left: usize) -> usize {
        if self.objective.horizon().is_some() { steps_left } else { 0 }
    }

    /// The discount times the next state's expected value, less that of `state` itself with as many steps left, for a
    /// strategy that earns `reward` now and `value` in all. `below` are the values that its backup read.
    #[inline(always)]
    fn progress(self, state: usize, value: f64, reward: f64, below: &[f64]) -> f64 {
        let staying = if self.objective.horizon().is_some() { below[state] } else { value };
        value - self.objective.discount() * staying - reward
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

/// Runs the same code on the stack of either kind.
macro_rules! on_stack {
    ($kind:expr, $stack:ident => $code:expr) => {
        match $kind {
            Kind::Pure($stack) => $code,
            Kind::Mixed($stack) => $code,
        }
    };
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
        Plan { criterion: Criterion { objective, v_max, tolerance: Tolerance::default() }, kind, is_stale: false }
    }

    /// Whether the strategies must wait for a [repair](Self::repair).
    #[inline]
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn set_tolerance(&mut self, tolerance: Tolerance) {
        self.is_stale |= tolerance.most < self.criterion.tolerance.most;
        self.criterion.tolerance = tolerance;
    }

    /// Has the first repair of a discounted plan solve from scratch, starting from a `guess` at each state's value.
    pub fn start_from(&mut self, guess: Vec<f64>) {
        on_stack!(&mut self.kind, stack => stack.guess = guess);
    }

    /// Starts to plan `state`, which has just got its own entries in `model`. Of those, `known` are known: in an MDP,
    /// all.
    pub fn add_state(&mut self, model: &Table, state: usize, known: impl Iterator<Item = usize>) {
        self.is_stale = true;
        on_stack!(&mut self.kind, stack => stack.add_state(model, state, known));
    }

    /// Takes note that the planned `state`, which had the shape `former`, has lost columns that were wholly unknown. It
    /// must be [added](Self::add_state) again.
    pub fn remove_state(&mut self, state: usize, former: Shape) {
        on_stack!(&mut self.kind, stack => stack.remove_state(state, former));
    }

    /// Takes note that `entry` of the planned `state` has become known.
    pub fn add_entry(&mut self, model: &Table, state: usize, entry: usize) {
        self.is_stale = true;
        on_stack!(&mut self.kind, stack => stack.add_entry(self.criterion, model, state, entry));
    }

    /// Whether putting `updated` in the place of `entry` would raise its Q-value in some layer.
    pub fn would_raise(&self, model: &Table, entry: usize, updated: Entry) -> bool {
        on_stack!(&self.kind, stack => stack.would_raise(self.criterion, model, model.entries[entry], updated))
    }

    /// Takes note that the known `entry` of the planned `state` has replaced `former`, and is worth no more.
    pub fn lower_entry(&mut self, model: &Table, state: usize, entry: usize, former: Entry) {
        self.is_stale = true;
        on_stack!(&mut self.kind, stack => stack.lower_entry(self.criterion, model, state, entry, former));
    }

    /// Takes note that G0, and with it every unknown entry, pays less than before.
    pub fn lower_g0(&mut self, model: &Table) -> Result<()> {
        self.is_stale = true;
        on_stack!(&mut self.kind, stack => stack.lower_g0(self.criterion, model))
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
        on_stack!(&mut self.kind, stack => stack.repair(self.criterion, model, preference, context))?;
        self.is_stale = false;
        Ok(())
    }

    /// Whether [`Self::back_up_locally`] has anything to do.
    #[inline]
    pub fn needs_backup(&self, model: &Table, state: usize, steps_left: u32) -> bool {
        on_stack!(&self.kind, stack => stack.needs_backup(model, steps_left as usize - 1, state))
    }

    /// In place of a repair, backs up at most the states that have changed and then the planned `state`, for
    /// `steps_left`. That gives `state` a strategy, and the plan stays stale.
    /// Returns whether its likeliest row has changed.
    pub fn back_up_locally(
        &mut self,
        model: &Table,
        state: usize,
        steps_left: u32,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<bool> {
        let layer = steps_left as usize - 1;
        on_stack!(&mut self.kind, stack => stack.back_up_locally(self.criterion, model, layer, state, preference, context))
    }

    /// The strategy of a planned state, as of its last backup or by its snapshot. Without a horizon, `steps_left` is 1.
    #[inline(always)]
    pub fn strategy(&self, model: &Table, state: usize, steps_left: u32) -> Strategy<'_> {
        on_stack!(&self.kind, stack => stack.strategy(model, state, steps_left))
    }

    /// Upper bounds on the values of the states that a repair has seen.
    pub fn values(&self, steps_left: u32) -> &[f64] {
        let level = self.criterion.level(steps_left as usize);
        on_stack!(&self.kind, stack => stack.values.get(level).map_or(&[], Vec::as_slice))
    }

    /// All of the plan that cannot be derived from its model.
    pub fn save(&self) -> Result<Vec<u8>> {
        on_stack!(&self.kind, stack => to_bare_bytes(&(self.is_stale, stack)))
    }

    /// Takes over what [`Self::save`] wrote. `model` must have the same states and entries as then.
    /// `is_in_use` says that a strategy may be asked for before the next repair, even if it is stale.
    pub fn restore(&mut self, model: &Table, saved: &[u8], is_in_use: bool) -> Result<()> {
        on_stack!(&mut self.kind, stack => {
            let restored;
            (self.is_stale, restored) = from_bare_bytes(saved)?;
            stack.restore(restored, self.criterion, model, is_in_use || !self.is_stale)
        })
    }
}
