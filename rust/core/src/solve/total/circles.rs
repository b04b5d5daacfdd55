//! What play can earn by never ending.
//!
//! An end component's best reward per step is above 0, below it, or 0. In the last case its bias is a potential:
//! with rewards shaped by that, none inside it is above 0, and play circles for free just by those that are 0.

use crate::solve::average::communicating;
use crate::solve::graph::{EndComponents, Inflow};
use crate::solve::stopping::Stopping;
use crate::stage::{Interval, larger};
use crate::{Context, Result};

/// A shaped reward within this share of the size of the potential and the rewards is taken to be 0.
const ROUNDING: f64 = 1e-13;

/// Staying in a component of free circles for ever.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    /// In shaped rewards.
    pub total: f64,
    /// Whether the rewards on the way are not all 0. Then the sum never settles, and `total` is the most it reaches.
    pub swings: bool,
}

pub(super) struct Circles<'a> {
    mdp: &'a Stopping<'a>,
    /// The end components of the entries whose shaped reward is 0.
    pub free: EndComponents,
    /// By component of `free`.
    pub stops: Vec<Option<Stop>>,
    /// By state: a row by which play stays for ever without any reward, where that is the best way to stop.
    pub resting_rows: Vec<Option<u16>>,
    pub potential: Vec<f64>,
    /// What taking rounded rewards for 0 adds to the gap.
    pub error: f64,
    /// By state: whether it is in an end component that gains without bound, and the row by which it does.
    pub gains: Vec<bool>,
    pub gaining_rows: Vec<u16>,
}

impl<'a> Circles<'a> {
    pub fn find(mdp: &'a Stopping<'a>, inflow: &Inflow, context: &mut Context) -> Result<Self> {
        let states = mdp.states();
        let mut is_free: Vec<_> = mdp.table.entries.iter().map(|entry| entry.reward == 0.0).collect();
        let free = EndComponents::new(mdp, |entry| is_free[entry], context)?;
        let mut circles = Circles {
            mdp,
            stops: Vec::new(),
            resting_rows: (0..states).map(|state| free.row_inside(mdp, state)).collect(),
            potential: vec![0.0; states],
            error: 0.0,
            gains: vec![false; states],
            gaining_rows: vec![0; states],
            free,
        };
        let can_pay = (0..is_free.len()).any(|entry| mdp.reward(entry) > 0.0 && mdp.endings[entry] == 0.0);
        if can_pay {
            circles.find_sure_gains(inflow, context)?;
            if circles.weigh_end_components(&mut is_free, context)? {
                circles.free = EndComponents::new(mdp, |entry| is_free[entry], context)?;
            }
        }
        circles.stops = (0..circles.free.components.members.len()).map(|component| circles.stop(component)).collect();
        Ok(circles)
    }

    /// The reward of `entry`, plus what it changes the potential by.
    pub fn shaped(&self, state: usize, entry: usize) -> f64 {
        if self.error == 0.0 {
            self.mdp.reward(entry)
        } else {
            self.mdp.advantage(state, entry, &self.potential).middle()
        }
    }

    /// Marks the end components that pay and never cost. They gain without bound, however rarely they pay.
    fn find_sure_gains(&mut self, inflow: &Inflow, context: &mut Context) -> Result<()> {
        let mdp = self.mdp;
        let costless = EndComponents::new(mdp, |entry| mdp.reward(entry) >= 0.0, context)?;
        for (state, shape) in mdp.table.shapes.iter().enumerate() {
            if let Some(row) = shape.entries().position(|entry| costless.inside[entry] && mdp.reward(entry) > 0.0) {
                self.gains[state] = true;
                self.gaining_rows[state] = row as u16;
            }
        }
        inflow.steer(mdp, &mut self.gains, |entry| costless.inside[entry], &mut self.gaining_rows);
        Ok(())
    }

    /// Finds the sign of the reward per step in each other end component that pays. Returns whether any has 0.
    fn weigh_end_components(&mut self, is_free: &mut [bool], context: &mut Context) -> Result<bool> {
        let mdp = self.mdp;
        let all = EndComponents::new(mdp, |_| true, context)?;
        let mut local = vec![0; mdp.states()];
        for members in all.components.members.iter() {
            let entries = members.iter().flat_map(|&state| mdp.table.shapes[state as usize].entries());
            let rewards = entries.filter(|&entry| all.inside[entry]).map(|entry| mdp.reward(entry));
            let highest = rewards.fold(0.0, f64::max);
            if highest == 0.0 || members.iter().any(|&state| self.gains[state as usize]) {
                continue;
            }
            let part = all.extract(mdp, members, &mut local)?;
            let until_signed = |rate: Interval| if rate.lower > 0.0 || rate.upper < 0.0 { f64::INFINITY } else { 0.0 };
            let best = communicating::solve(&part, None, &until_signed, context)?;
            if best.rate.lower > 0.0 {
                for (&state, &row) in members.iter().zip(&best.rows) {
                    self.gains[state as usize] = true;
                    self.gaining_rows[state as usize] = all.original_row(mdp, state as usize, row);
                }
            } else if best.rate.upper >= 0.0 {
                // A penalty that dwarfs the bias is on no free circle, so it has no part in the rounding.
                let size = best.bias.iter().fold(highest, |size, bias| larger(size, bias.abs()));
                let slack = ROUNDING * size + 4.0 * best.rate.width();
                if !pays_on_a_free_circle(&part, &best.bias, slack, context)? {
                    continue;
                }
                members.iter().zip(&best.bias).for_each(|(&state, &bias)| self.potential[state as usize] = bias);
                self.error = larger(self.error, slack);
                for &state in members {
                    for entry in mdp.table.shapes[state as usize].entries().filter(|&entry| all.inside[entry]) {
                        is_free[entry] = self.shaped(state as usize, entry) >= -slack;
                    }
                }
            }
        }
        Ok(self.error > 0.0)
    }

    /// Stopping in a state leaves its potential unearned, so the best place is where that is lowest.
    fn stop(&mut self, component: usize) -> Option<Stop> {
        let members = self.free.components.members.of(component).iter().map(|&state| state as usize);
        members.clone().next().and_then(|state| self.free.row_inside(self.mdp, state))?;
        let total_at = |state: usize| 0.0 - self.potential[state];
        let resting = members.clone().filter(|&state| self.resting_rows[state].is_some());
        let at_rest = resting.map(total_at).fold(f64::NEG_INFINITY, larger);
        let swinging = members.clone().map(total_at).fold(f64::NEG_INFINITY, larger) - self.error;
        for state in members {
            self.resting_rows[state].take_if(|_| total_at(state) < at_rest - self.error);
        }
        Some(Stop { total: larger(at_rest, swinging), swings: swinging > at_rest })
    }
}

/// Whether gains and losses can cancel. If not, the free circles are just those without rewards: one that costs and
/// never pays loses without bound, however rarely it costs.
fn pays_on_a_free_circle(mdp: &Stopping, bias: &[f64], slack: f64, context: &mut Context) -> Result<bool> {
    let is_free: Vec<_> =
        mdp.entries().map(|(state, entry)| mdp.advantage(state, entry, bias).middle() >= -slack).collect();
    let free = EndComponents::new(mdp, |entry| is_free[entry], context)?;
    Ok(mdp.entries().any(|(_, entry)| free.inside[entry] && mdp.reward(entry) > 0.0))
}
