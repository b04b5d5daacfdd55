//! Cutting a long repair short.

use super::Stack;
use crate::game::{Entry, Table};
use crate::limits::filled;
use crate::repair::layer::Layer;
use crate::repair::{Criterion, is_planned};
use crate::solve::{Solved, discounted};
use crate::{Context, Result};

impl<L: Layer> Stack<L> {
    /// Solves a discounted model by policy iteration. Backups alone shrink the error of values on a cycle by only one
    /// discount at each step.
    ///
    /// It solves for corrections to the values, in the game whose rewards are the advantages `Q - V`. Their rounding
    /// error shrinks with them, so small values come out right even beside a huge G0.
    pub(super) fn solve_from_scratch(
        &mut self,
        criterion: Criterion,
        model: &mut Table,
        context: &mut Context,
    ) -> Result<()> {
        let planned: Vec<_> = (0..model.states()).filter(|&state| is_planned(model, state as u32)).collect();
        let mut values = self.values[0].clone();
        for &state in planned.iter().take_while(|&&state| state < self.guess.len()) {
            values[state] = values[state].min(self.guess[state]);
        }
        let backup = criterion.backup(model, &values);
        let mut advantages = filled(Entry::default(), model.entries.len())?;
        for &state in &planned {
            for entry in model.shapes[state].entries() {
                let q_value = backup.entry(entry);
                // The solver has no v_max. An entry that is there gets no successors and so stays there, which keeps
                // the result an upper bound.
                let len = if q_value < criterion.v_max { model.entries[entry].len } else { 0 };
                advantages[entry] = Entry { reward: q_value - values[state], len, ..model.entries[entry] };
            }
        }
        // The gap is added to every value, so it must be small beside what the smallest of them earns in a step.
        let smallest = planned.iter().map(|&state| values[state].abs()).fold(f64::INFINITY, f64::min);
        let allowed_gap = criterion.tolerance.of_state(smallest / criterion.objective.effective_horizon());
        // Where play can neither end nor reach G0, the solver can move all values at once, which is far quicker. G0's
        // entry must then not stand still, so it borrows another's successors.
        let mut planned_entries = planned.iter().flat_map(|&state| model.shapes[state].entries());
        let first = planned_entries.clone().next();
        model.ends = first.is_none() || planned_entries.any(|entry| can_leave(model, advantages[entry]));
        if let Some(first) = first.filter(|_| !model.ends) {
            advantages[0] = advantages[first];
        }
        // Entries that were replaced must not count in the rounding, since a model that was loaded never had them.
        model.widest = model.entries.iter().map(|entry| entry.len).max().unwrap_or(0);
        let entries = std::mem::replace(&mut model.entries, advantages);
        let work = context.work;
        let solved = discounted::solve(model, criterion.objective.discount(), allowed_gap, context);
        model.entries = entries;
        model.ends = true;
        // A solve that failed is done again, and must not count twice against a budget.
        let Solved { values: corrections, gap, .. } = solved.inspect_err(|_| context.work = work)?;

        // The advantages were rounded too.
        let rounding = f64::EPSILON * f64::from(model.widest + 3) * criterion.objective.effective_horizon();
        for state in planned {
            let safe_correction = corrections[state] + gap + rounding * corrections[state].abs();
            self.values[0][state] = self.values[0][state].min(values[state] + safe_correction);
            self.layers[0].enqueue(&self.shared, model, state, &mut self.queues[0]);
        }
        self.negligible_share = 4.0 * self.negligible_share + 2.0 * f64::EPSILON;
        self.backups = 0;
        self.guess = Vec::new();
        Ok(())
    }
}

/// Whether `entry` can end the episode, or lead to a state that is not planned.
fn can_leave(model: &Table, entry: Entry) -> bool {
    let total: f64 = model.probabilities[entry.span()].iter().sum();
    total < 1.0 - f64::EPSILON * f64::from(entry.len)
        || model.targets[entry.span()].iter().any(|&next| !is_planned(model, next))
}
