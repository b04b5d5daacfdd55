//! The explorer that plays both seats, each by its own optimism.
//!
//! The agent plays the maximin of an upper bound on the Q-values, and the adversary the minimax of a lower one. So the
//! bounds differ at a state by no more than they do at the entries that get played, and play closes the gap.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::explorer::{Explorer, StepEffect};
use super::rule::Rule;
use super::settings::{Knownness, Settings};
use crate::certify::{Bound, Floors};
use crate::deploy::{self, Request};
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::estimate::{Completed, Completion, is_random};
use crate::experience::{Counts, Recorded, Sample};
use crate::game::{BySide, Policy, Side, Strategy};
use crate::learn::beliefs::Beliefs;
use crate::learn::learner::{Domain, InForce, Turn};
use crate::learn::rewards::RewardBounds;
use crate::limits::resize;
use crate::optimism::{Radius, Worker};
use crate::solve::{Objective, solve_table};
use crate::{Context, Result};

/// Nothing repairs the bounds, so it asks for a rebuild, and sweeps, when the steps have grown by one part in this many.
const REBUILD_EVERY: u64 = 20;

/// But no sooner than keeps the sweeps to this many entries for each step.
const ENTRIES_PER_STEP: u64 = 4;

/// The most sweeps for bounds that start from their floors beside many samples, as a worker's do.
const FIRST_SWEEPS: u64 = 40;

/// Values have settled when further sweeps could move them by only this share of the gap between the bounds.
const SETTLED: f64 = 0.1;

/// What the two bounds are for.
pub(crate) trait Aim: Clone + Debug {
    type Completion: Completion + Clone + Debug;

    /// Rewards must be this many times smaller than those that would overflow.
    const ROOM_FOR_GUESSES: f64;

    /// What the bounds start from, and are backed up by.
    fn completion(&self, objective: Objective, radius: Radius) -> Result<(Floors, Self::Completion)>;
}

#[derive(Clone, Debug)]
pub(crate) struct TwoSided<A: Aim> {
    aim: A,
    rewards: RewardBounds,
    /// As of the last rebuild.
    radius: Radius,
    completion: A::Completion,
    /// Each side's lower bound.
    bounds: BySide<Bound>,
    schedule: Schedule,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Schedule {
    /// By state index.
    visits: Vec<u64>,
    /// By state index and then by layer: the visits at which the state is backed up again.
    due: Vec<u64>,
    last_sweep: u64,
    next_rebuild: u64,
    /// Whether a rebuild is waiting for its sweeps.
    needs_sweeps: bool,
    backups: u64,
}

/// Release 0.2.0 wrote no `settings`, and other fields that are worked out again from the counts.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedTwoSided {
    settings: Option<Settings>,
}

impl<A: Aim> TwoSided<A> {
    pub fn new(aim: A, rule: &Rule, counts: &Counts) -> Result<Self> {
        let limit = rule.options.reward_limit()? / A::ROOM_FOR_GUESSES;
        let rewards = RewardBounds::given(rule.options.r_min, rule.options.r_max, limit)?;
        let radius = radius(rule, counts, None);
        let (floors, completion) = aim.completion(rule.objective, radius)?;
        let bound = |side| Bound::new(counts, side, rule.objective, floors);
        let bounds = BySide { agent: bound(Side::Agent)?, adversary: bound(Side::Adversary)? };
        let schedule = Schedule::default();
        Ok(TwoSided { aim, rewards, radius, completion, bounds, schedule })
    }

    fn follow(&mut self, rule: &Rule) -> Result<()> {
        let floors;
        (floors, self.completion) = self.aim.completion(rule.objective, self.radius)?;
        for bound in [&mut self.bounds.agent, &mut self.bounds.adversary] {
            bound.objective = rule.objective;
            bound.set_floors(floors);
        }
        Ok(())
    }

    fn schedule_state(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        let layers = self.bounds.agent.layers.len();
        resize(&mut self.schedule.visits, counts.states.index_count(), 0)?;
        resize(&mut self.schedule.due, counts.states.index_count() * layers, 0)?;
        self.schedule.visits[state_index] = counts.of(state_index).iter().map(|tally| tally.visits).sum();
        self.schedule.due[state_index * layers..][..layers].fill(1);
        Ok(())
    }

    #[inline]
    fn node(&self, turn: Turn) -> usize {
        turn.state_index * self.bounds.agent.layers.len() + self.bounds.agent.layer(turn.steps_left)
    }

    /// Sweeps until the values have settled, or that has cost about as much as the steps since the last sweep.
    fn sweep(&mut self, counts: &Counts, context: &mut Context) -> Result<()> {
        let (objective, entries) = (self.bounds.agent.objective, counts.states.entries() as u64);
        let affordable = (counts.steps - self.schedule.last_sweep) / entries;
        let affordable = if self.schedule.backups == 0 { FIRST_SWEEPS } else { affordable };
        for _ in 0..if objective.horizon().is_some() { 1 } else { affordable.max(1) } {
            let lower = self.bounds.agent.sweep(counts, &mut self.completion, context)?;
            let upper = self.bounds.adversary.sweep(counts, &mut self.completion, context)?;
            if lower.max(upper) * objective.effective_horizon() <= SETTLED * self.mean_gap(counts) {
                break;
            }
        }
        self.schedule.last_sweep = counts.steps;
        self.schedule.needs_sweeps = false;
        Ok(())
    }

    /// The distance between the bounds, in the mean over all steps.
    fn mean_gap(&self, counts: &Counts) -> f64 {
        let [lower, upper] = Side::BOTH.map(|side| &self.bounds[side].layers[0].values);
        let share = |state_index: usize| self.schedule.visits[state_index] as f64 / counts.steps.max(1) as f64;
        counts
            .states
            .opened_indices()
            .map(|state_index| share(state_index) * (-upper[state_index] - lower[state_index]))
            .sum()
    }

    #[inline]
    fn optimistic_strategy(&self, counts: &Counts, side: Side, turn: Turn) -> Strategy<'_> {
        let bound = &self.bounds[side.opponent()];
        bound.strategy(counts, side, turn.state_index, bound.layer(turn.steps_left))
    }
}

fn radius(rule: &Rule, counts: &Counts, worker: Option<Worker>) -> Radius {
    Radius::new(counts, rule.options.r_min, rule.options.r_max, worker)
}

impl<A: Aim> Explorer for TwoSided<A> {
    type Saved = SavedTwoSided;

    const HAS_FLAT_MODEL: bool = false;
    const KNOWNNESS: Knownness = Knownness::BetweenBounds;

    fn domain(&self, of_loop: Domain) -> Domain {
        let obstacle = " counts steps and cannot go by time: its two bounds start from what all later steps could pay, \
                        which has no limit if a step may take no time";
        Domain { rewards: self.rewards, obstacle_to_durations: Some(obstacle), ..of_loop }
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        self.bounds.agent.open(counts, state_index)?;
        self.bounds.adversary.open(counts, state_index)?;
        self.schedule_state(counts, state_index)
    }

    fn narrow(&mut self, counts: &Counts, rule: &Rule, state_index: usize, _: &[usize]) -> Result<bool> {
        // A completion may remember entries by their number.
        self.follow(rule)?;
        self.open(counts, state_index).map(|()| false)
    }

    #[inline]
    fn record(&mut self, counts: &Counts, _: &Rule, sample: Sample, recorded: Recorded) -> StepEffect {
        self.schedule.visits[sample.state_index] += 1;
        let is_outgrown = recorded.is_extreme && !self.radius.allows(sample.reward);
        StepEffect {
            needs_rebuild: is_outgrown | (counts.steps >= self.schedule.next_rebuild),
            ..StepEffect::default()
        }
    }

    fn recount(&mut self, counts: &Counts) -> Result<()> {
        counts.states.opened_indices().try_for_each(|state_index| self.schedule_state(counts, state_index))
    }

    fn rebuild(&mut self, counts: &mut Counts, rule: &Rule) -> Result<()> {
        self.radius = radius(rule, counts, self.radius.worker);
        let sweep_cost = (counts.states.entries() * self.bounds.agent.played_layers().len()) as u64;
        let wait = (counts.steps / REBUILD_EVERY).max(sweep_cost / ENTRIES_PER_STEP).max(1);
        (self.schedule.next_rebuild, self.schedule.needs_sweeps) = (counts.steps + wait, counts.steps > 0);
        self.follow(rule)
    }

    fn branch(&mut self, counts: &Counts, rule: &Rule, seed: u64) -> Result<()> {
        self.radius.worker = Some(Worker { seed, mean_reward: counts.mean_reward() });
        self.follow(rule)
    }

    #[inline]
    fn needs_planning(&self, _: &Counts, _: &Rule, turn: Turn) -> bool {
        let Schedule { visits, due, needs_sweeps, .. } = &self.schedule;
        needs_sweeps | (visits[turn.state_index] >= due[self.node(turn)])
    }

    fn plan(&mut self, counts: &Counts, _: &Rule, turn: Turn, context: &mut Context) -> Result<()> {
        if self.schedule.needs_sweeps {
            self.sweep(counts, context)?;
            if context.is_tentative {
                // Whichever state is played first will be backed up after the sweeps.
                self.schedule.due.fill(0);
            }
        }
        for bound in [&mut self.bounds.agent, &mut self.bounds.adversary] {
            let layer = bound.layer(turn.steps_left);
            let former = bound.layers[layer].values[turn.state_index];
            bound.back_up(counts, &mut self.completion, [turn.state_index], layer, context)?;
            if context.is_tentative {
                // The backups of other states read this value.
                bound.layers[layer].values[turn.state_index] = former;
            }
        }
        let (node, visits) = (self.node(turn), self.schedule.visits[turn.state_index]);
        // Until then the state plays alike, so a long wait would heap samples on entries that need few.
        self.schedule.due[node] = visits + 1 + (visits / 10).min(4 * visits.isqrt());
        self.schedule.backups += 1;
        Ok(())
    }

    fn first_strategy(&self, _: &Rule, _: u32, rows: usize) -> Strategy<'static> {
        Strategy::Uniform(rows)
    }

    #[inline]
    fn strategy(&mut self, counts: &Counts, _: &Rule, turn: Turn) -> Strategy<'_> {
        self.optimistic_strategy(counts, Side::Agent, turn)
    }

    #[inline]
    fn adversary_strategy(&self, counts: &Counts, turn: Turn) -> Option<Strategy<'_>> {
        Some(self.optimistic_strategy(counts, Side::Adversary, turn))
    }

    /// The maximin policy of a side's lower bound, solved outright.
    fn policy(&self, counts: &Counts, _: &Rule, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        let (bound, objective) = (&self.bounds[side], self.bounds[side].objective);
        // Where nothing has been random, a radius would only blur an exact answer.
        if !counts.tallies.iter().any(is_random) {
            return deploy::policy(counts, side, request, context);
        }
        let view = bound.view(counts, bound.layers.len() - 1);
        let sink_reward = view.floor / objective.effective_horizon();
        let completed = Completed::new(&view, &mut self.completion.clone(), sink_reward, context)?;
        completed.deployed(solve_table(&completed.table, objective, 0.0, context)?, objective, context)
    }

    fn bonus(&self, counts: &Counts, _: &Rule, key: [u32; 3]) -> f64 {
        let Some((index, entry)) = counts.find(key).filter(|&(_, entry)| counts.tallies[entry].visits > 0) else {
            return f64::INFINITY;
        };
        // The agent explores by the adversary's lower bound, in which rows and columns have changed places.
        let (bound, (col, row)) = (&self.bounds.adversary, counts.states.shape(index).locate(entry));
        let (view, mut successors) = (bound.view(counts, bound.layers.len() - 1), Vec::new());
        let reward = self.completion.clone().complete(&view, index, row, col, &mut successors);
        view.mean(&counts.tallies[entry]) - view.value(reward, &successors)
    }

    fn in_force(&self, rule: &Rule) -> InForce {
        InForce { r_max: None, ..rule.in_force() }
    }

    fn version(&self) -> u64 {
        self.schedule.backups
    }

    fn save(&self, settings: Settings) -> SavedTwoSided {
        SavedTwoSided { settings: Some(settings) }
    }

    fn saved_settings(saved: &SavedTwoSided) -> Option<Settings> {
        saved.settings
    }

    fn restore(&mut self, _: &SavedTwoSided, counts: &Counts, rule: &Rule) -> Result<()> {
        (self.radius, self.schedule.needs_sweeps) = (radius(rule, counts, None), counts.steps > 0);
        self.follow(rule)?;
        counts.states.opened_indices().try_for_each(|state_index| self.open(counts, state_index))
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(&self.schedule, self.radius, self.bounds.agent.save(), self.bounds.adversary.save()))
    }

    fn restore_plan(&mut self, bytes: &[u8], rule: &Rule) -> Result<()> {
        let (schedule, radius, lower, upper): (Schedule, Radius, _, _) = from_bare_bytes(bytes)?;
        ensure(schedule.visits == self.schedule.visits && schedule.due.len() == self.schedule.due.len(), "plan")?;
        ensure(schedule.last_sweep <= schedule.visits.iter().sum() && schedule.backups < 1 << 62, "plan")?;
        ensure(radius.is_sound(self.rewards.largest()), "plan")?;
        (self.schedule, self.radius) = (schedule, radius);
        self.follow(rule)?;
        self.bounds.agent.restore(lower)?;
        self.bounds.adversary.restore(upper)
    }
}

impl<A: Aim> Beliefs for TwoSided<A> {}
