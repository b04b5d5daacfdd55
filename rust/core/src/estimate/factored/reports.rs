//! What an estimate by variable tells an explanation, and the test for change.

use super::{Completion, Estimate, completion};
use crate::estimate::Worth;
use crate::experience::{Counts, Seen, Tally};
use crate::game::NOWHERE;
use crate::limits::afford;
use crate::solve::Objective;
use crate::{Context, Result};

impl Estimate {
    /// The worth of each known action, against the adversary's best answer. The errors use the variance pooled over all
    /// entries, and are NaN until one is repeated. The rewards must be up to date.
    pub fn worths(&self, counts: &Counts, objective: Objective, context: &mut Context) -> Result<Vec<Worth>> {
        let factors = &*self.factors;
        afford(64 * factors.variables.states() * factors.joint_actions.len())?;
        let (model, _) = completion::complete(self, counts, Completion::Pessimistic { known_after: 1 }, context)?;
        let discount = 1.0 - objective.effective_horizon().recip();
        let (values, q_values) = self.problem(&model)?.q_values(discount, context)?;

        let worth = |seen: &Seen| seen.reward + discount * values.get(seen.next_state as usize).unwrap_or(&0.0);
        let scatter = |tally: &Tally| {
            let mean: f64 = tally.outcomes.iter().map(|seen| tally.frequency(seen) * worth(seen)).sum();
            tally.outcomes.iter().map(|seen| f64::from(seen.times) * (worth(seen) - mean).powi(2)).sum::<f64>()
        };
        let variance = counts.tried_tallies().map(scatter).sum::<f64>() / (counts.steps - counts.tried) as f64;

        let (rows, cols) = (factors.actions.agent, factors.actions.adversary);
        let of_row = |(at, by_col): (usize, &[f64])| {
            let (state, row) = ((at / rows) as u32, at % rows);
            let (col, &value) = by_col.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1))?;
            let visits = self.counts.visits(factors, &factors.variables.decode(state), factors.joint(row, col));
            let error = (variance / visits as f64).sqrt();
            (visits > 0).then_some(Worth { state, action: factors.kept.agent[row], value, error })
        };
        Ok(q_values.chunks(cols).enumerate().filter_map(of_row).collect())
    }

    /// Gives `take` each row of a declared table that a step is a sample of, with the variable's next value.
    pub fn shared_samples(&self, [state, action, reply]: [u32; 3], next_state: u32, mut take: impl FnMut(u64, u32)) {
        let (factors, variables) = (&*self.factors, &self.factors.variables);
        if next_state == NOWHERE {
            return;
        }
        let (values, next) = (variables.decode(state), variables.decode(next_state));
        for &at in &factors.joint_actions[factors.joint_of(action, reply)].families[..variables.len()] {
            let family = &factors.families[at];
            if !family.is_learned {
                let name =
                    (factors.declared_families[at] as u64) << 32 | variables.row(&family.parents, &values) as u64;
                take(name, next[family.variable]);
            }
        }
    }
}
