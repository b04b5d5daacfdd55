//! An MDP whose rewards are the advantages over the bias so far, so that a huge bias costs no precision.

use crate::solve::stopping::Stopping;
use crate::stage::{Interval, larger, smaller};

pub(super) struct Shaped<'a> {
    pub mdp: Stopping<'a>,
    /// By entry: the digits of its reward that one float does not hold.
    remainders: Vec<f64>,
    /// By entry: a bound on the rounding error in its reward plus its remainder.
    errors: Vec<f64>,
    /// The state whose one entry takes no time.
    restart: Option<usize>,
}

impl<'a> Shaped<'a> {
    pub fn new(mdp: &Stopping<'a>, restart: Option<usize>) -> Self {
        let errors = mdp.table.entries.iter().map(|entry| mdp.reward_error * f64::from(entry.reward != 0.0)).collect();
        let mdp = Stopping { reward_error: 0.0, ..mdp.clone() };
        Shaped { remainders: vec![0.0; mdp.endings.len()], errors, restart, mdp }
    }

    /// Adds `values` to the bias, and returns the bounds that this proves. A rounding error that is not `negligible` is
    /// avoided.
    pub fn shift(&mut self, values: &mut [f64], rows: &[u16], negligible: f64) -> Interval {
        if let Some(state) = self.restart {
            values[state] += self.mdp.advantage(state, self.mdp.table.shapes[state].entry(0, 0), values).middle();
        }
        let mut rate = Interval { lower: f64::INFINITY, upper: f64::NEG_INFINITY };
        // A restart's advantage should be 0. What it has is charged to the step before.
        let mut restart_error = 0.0;
        for (state, &greedy_row) in rows.iter().enumerate() {
            for (row, entry) in self.mdp.table.shapes[state].entries().enumerate() {
                let advantage = self.mdp.advantage(state, entry, values);
                let (reward, remainder, error) = match advantage.width() <= negligible {
                    true => (advantage.middle(), self.remainders[entry], advantage.width()),
                    false => self.precise_advantage(state, entry, values),
                };
                self.mdp.table.to_mut().entries[entry].reward = reward;
                self.remainders[entry] = remainder;
                self.errors[entry] += error;
                let error = self.errors[entry] + remainder.abs() + f64::EPSILON * reward.abs();
                if Some(state) == self.restart {
                    restart_error = reward.abs() + error;
                    continue;
                }
                rate.upper = larger(rate.upper, reward + error);
                if row == usize::from(greedy_row) {
                    rate.lower = smaller(rate.lower, reward - error);
                }
            }
        }
        if !values.iter().all(|value| value.is_finite()) {
            restart_error = f64::INFINITY;
        }
        Interval { lower: rate.lower - restart_error, upper: rate.upper + restart_error }
    }

    /// The advantage as the sum of two floats, and a bound on its error. No entry of this MDP ends.
    fn precise_advantage(&self, state: usize, entry: usize, values: &[f64]) -> (f64, f64, f64) {
        let (mut sum, mut lost) = (self.mdp.reward(entry), self.remainders[entry]);
        let mut magnitude = sum.abs() + lost.abs() / f64::EPSILON;
        for (target, probability) in self.mdp.table.successors(entry) {
            let (difference, lost_in_difference) = two_sum(values[target as usize], -values[state]);
            let term = probability * difference;
            let lost_in_sum;
            (sum, lost_in_sum) = two_sum(sum, term);
            lost += lost_in_sum + probability.mul_add(difference, -term) + probability * lost_in_difference;
            magnitude += term.abs();
        }
        let (reward, remainder) = two_sum(sum, lost);
        (reward, remainder, (f64::EPSILON * f64::from(self.mdp.table.entries[entry].len + 3)).powi(2) * magnitude)
    }
}

/// The rounded sum, and exactly what that rounding lost (Knuth).
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let rounded_b = sum - a;
    (sum, (a - (sum - rounded_b)) + (b - rounded_b))
}
