//! A plan that follows a model whose entries only lose value, by repairing what each loss touches.
//!
//! Every value is an upper bound on the model's true one. Once no state is queued, each strategy guarantees its
//! state's value less the tolerance, so the policy gives up at most the tolerance per step.
//!
//! State 0 of the model is G0. A state that is not planned yet shares G0's entry, and so its value.

mod layer;
mod mixed;
mod pure;
mod stack;

use layer::Layer;
use mixed::{Mixed, Seating};
use pure::{Leaders, Pure};
use stack::Stack;

use super::Objective;
use super::backup::Backup;
use crate::encoding::{decode, encode, ensure};
use crate::game::{Strategy, Table};
use crate::{Context, Result};

/// What a plan aims at.
#[derive(Clone, Copy, Debug)]
struct Terms {
    objective: Objective,
    cap: f64,
    tolerance: f64,
}

impl Terms {
    /// Where the values for `steps_left` are.
    #[inline]
    fn level(self, steps_left: usize) -> usize {
        if self.objective.horizon().is_some() { steps_left } else { 0 }
    }

    #[inline]
    fn backup<'a>(self, table: &'a Table, values: &'a [f64]) -> Backup<'a> {
        Backup { table, values, discount: self.objective.discount(), cap: self.cap }
    }
}

fn is_planned(model: &Table, state: u32) -> bool {
    model.shapes.get(state as usize).is_some_and(|shape| shape.first > 0)
}

#[derive(Clone, Debug)]
enum Kind {
    Pure(Stack<Pure>, Leaders),
    Mixed(Stack<Mixed>, Box<Seating>),
}

/// Runs the same code for either kind of plan, with `$layer` as its type of layer.
macro_rules! either {
    ($kind:expr, |$layer:ident, $stack:pat_param, $shared:pat_param| $body:expr) => {
        match $kind {
            Kind::Pure($stack, $shared) => {
                #[allow(dead_code)]
                type $layer = Pure;
                $body
            }
            Kind::Mixed($stack, $shared) => {
                #[allow(dead_code)]
                type $layer = Mixed;
                $body
            }
        }
    };
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    terms: Terms,
    kind: Kind,
    is_stale: bool,
}

impl Plan {
    pub fn new(objective: Objective, cap: f64, has_adversary: bool) -> Self {
        let kind = match has_adversary {
            true => Kind::Mixed(Stack::default(), Box::default()),
            false => Kind::Pure(Stack::default(), Leaders::default()),
        };
        Plan { terms: Terms { objective, cap, tolerance: 0.0 }, kind, is_stale: false }
    }

    #[inline]
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn set_tolerance(&mut self, tolerance: f64) {
        self.is_stale |= tolerance < self.terms.tolerance;
        self.terms.tolerance = tolerance;
    }

    /// Starts to plan `state`, which has just got its own entries in `model`. Of those, `known` are known.
    pub fn add_state(&mut self, model: &Table, state: usize, known: impl Iterator<Item = usize>) {
        self.is_stale = true;
        either!(&mut self.kind, |L, stack, shared| {
            L::add_state(shared, model, state);
            known.for_each(|entry| L::add_entry(shared, model, state, entry));
            stack.changes.push((state as u32, None));
        })
    }

    /// Takes note that `entry` of the planned `state` has got its true reward and successors.
    pub fn add_entry(&mut self, model: &Table, state: usize, entry: usize) {
        self.is_stale = true;
        either!(&mut self.kind, |L, stack, shared| {
            L::add_entry(shared, model, state, entry);
            stack.changes.push((state as u32, Some(model.shapes[state].locate(entry).0 as u16)));
        })
    }

    /// Brings the plan up to date. `preference` ranks a state's rows for breaking ties.
    pub fn repair(
        &mut self,
        model: &mut Table,
        preference: impl Fn(&Table, usize, usize) -> u64,
        context: &mut Context,
    ) -> Result<()> {
        either!(&mut self.kind, |L, stack, shared| stack.repair(shared, self.terms, model, preference, context))?;
        self.is_stale = false;
        Ok(())
    }

    /// The strategy of a planned state. The plan must not be stale.
    #[inline]
    pub fn strategy(&self, model: &Table, state: usize, steps_left: u32) -> Strategy<'_> {
        either!(&self.kind, |L, stack, shared| stack.layers[steps_left as usize - 1].strategy(shared, model, state))
    }

    /// An upper bound on a state's value. It is infinite until a repair has seen the state.
    pub fn value(&self, state: usize, steps_left: u32) -> f64 {
        let values = either!(&self.kind, |L, stack, _| stack.values.get(self.terms.level(steps_left as usize)));
        values.and_then(|values| values.get(state)).copied().unwrap_or(f64::INFINITY)
    }

    /// All of the plan that cannot be derived from its model.
    pub fn save(&self) -> Result<Vec<u8>> {
        match &self.kind {
            Kind::Pure(stack, leaders) => encode(&(self.is_stale, stack, leaders)),
            Kind::Mixed(stack, _) => encode(&(self.is_stale, stack)),
        }
    }

    /// Takes over what [`Self::save`] wrote for the same model.
    pub fn restore(&mut self, model: &Table, saved: &[u8]) -> Result<()> {
        match &mut self.kind {
            Kind::Pure(stack, leaders) => {
                (self.is_stale, *stack, *leaders) = decode(saved)?;
                ensure(leaders.is_sound(model), "plan")?;
            }
            Kind::Mixed(stack, _) => (self.is_stale, *stack) = decode(saved)?,
        }
        let is_in_use = !self.is_stale && (0..model.states() as u32).any(|state| is_planned(model, state));
        either!(&mut self.kind, |L, stack, shared| {
            ensure(stack.is_sound(shared, self.terms, model), "plan")?;
            if is_in_use { stack.grow(shared, self.terms, model) } else { Ok(()) }
        })
    }
}
