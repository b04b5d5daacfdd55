//! Self-play: one learner in both seats, each of which plays by its own optimism.
//!
//! The agent plays the maximin of an upper bound on the Q-values, and the adversary the minimax of a lower one. So the
//! bounds differ at a state by no more than they do at the entries that get played, and play closes the gap.

mod aims;

use serde::{Deserialize, Serialize};

use aims::{Aim, Scales};
pub use aims::{CertifierOptions, SelfPlayOptions};

use super::learner::{Domain, Learner, Setup, Turn};
use super::rewards::RewardBounds;
use crate::certify::Bound;
use crate::deploy::{self, Request};
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::estimate::{Completed, Completion};
use crate::experience::{Counts, Recorded, Sample};
use crate::game::{BySide, Policy, Side, Strategy};
use crate::limits::resize;
use crate::optimism::Worker;
use crate::solve::{Objective, solve_table};
use crate::{Context, Result};

/// All states are swept when the steps have grown by one part in this many.
const REBUILD_EVERY: u64 = 20;

/// But no sooner than keeps the sweeps to this many entries for each step.
const ENTRIES_PER_STEP: u64 = 4;

/// The most sweeps for bounds that start from their floors beside many samples, as a worker's do.
const FIRST_SWEEPS: u64 = 40;

/// Values have settled when further sweeps could move them by only this share of the gap between the bounds.
const SETTLED: f64 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct SelfPlay<A: Aim> {
    aim: A,
    rewards: RewardBounds,
    settings: Scales,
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
    last_rebuild: u64,
    next_rebuild: u64,
    /// Whether a rebuild is waiting for its sweeps.
    needs_sweeps: bool,
    backups: u64,
}

impl<A: Aim> SelfPlay<A> {
    fn with_settings(aim: &A, settings: Scales, counts: &Counts) -> Result<Self> {
        let rewards = aim.reward_bounds()?;
        let (objective, floors, completion) = aim.completion(settings)?;
        let bound = |side| Bound::new(counts, side, objective, floors);
        let bounds = BySide { agent: bound(Side::Agent)?, adversary: bound(Side::Adversary)? };
        let schedule = Schedule { needs_sweeps: counts.steps > 0, ..Schedule::default() };
        let mut learner = SelfPlay { aim: aim.clone(), rewards, settings, completion, bounds, schedule };
        counts.states.opened_indices().try_for_each(|state_index| learner.schedule_state(counts, state_index))?;
        Ok(learner)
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

    #[cold]
    fn rebuild(&mut self, counts: &Counts) -> Result<()> {
        let settings = Scales { worker: self.settings.worker, ..self.aim.settings(counts) };
        let (objective, floors, completion) = self.aim.completion(settings)?;
        for bound in [&mut self.bounds.agent, &mut self.bounds.adversary] {
            bound.objective = objective;
            bound.set_floors(floors);
        }
        (self.settings, self.completion) = (settings, completion);
        let sweep_cost = (counts.states.entries() * self.bounds.agent.played_layers().len()) as u64;
        self.schedule.next_rebuild =
            counts.steps + (counts.steps / REBUILD_EVERY).max(sweep_cost / ENTRIES_PER_STEP).max(1);
        self.schedule.needs_sweeps = true;
        Ok(())
    }

    /// Sweeps until the values have settled, or that has cost about as much as the steps since the last rebuild.
    fn sweep(&mut self, counts: &Counts, context: &mut Context) -> Result<()> {
        let objective = self.objective();
        let affordable = (counts.steps - self.schedule.last_rebuild) / counts.states.entries() as u64;
        let affordable = if self.schedule.backups == 0 { FIRST_SWEEPS } else { affordable };
        for _ in 0..if objective.horizon().is_some() { 1 } else { affordable.max(1) } {
            let lower = self.bounds.agent.sweep(counts, &mut self.completion, context)?;
            let upper = self.bounds.adversary.sweep(counts, &mut self.completion, context)?;
            if lower.max(upper) * objective.effective_horizon() <= SETTLED * self.mean_gap(counts) {
                break;
            }
        }
        self.schedule.last_rebuild = counts.steps;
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

    /// The maximin policy of a side's lower bound, solved outright.
    fn safe_policy(&self, counts: &Counts, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        let (bound, objective) = (&self.bounds[side], self.objective());
        // Where nothing has been random, a radius would only blur an exact answer.
        if counts.tallies.iter().all(|tally| tally.outcomes.len() <= 1 && !tally.is_averaged) {
            return deploy::policy(counts, side, request, context);
        }
        let view = bound.view(counts, bound.layers.len() - 1);
        let sink_reward = view.floor / objective.effective_horizon();
        let completed = Completed::new(&view, &mut self.completion.clone(), sink_reward, context)?;
        completed.deployed(solve_table(&completed.table, objective, 0.0, context)?, objective, context)
    }

    #[inline]
    fn optimistic_strategy(&self, counts: &Counts, side: Side, turn: Turn) -> Strategy<'_> {
        let bound = &self.bounds[side.opponent()];
        bound.strategy(counts, side, turn.state_index, bound.layer(turn.steps_left))
    }
}

impl<A: Aim> Learner for SelfPlay<A> {
    type Options = A;
    type Saved = Scales;

    fn new(aim: &A, _: Setup, counts: &Counts) -> Result<(Self, Domain)> {
        let obstacle_to_durations = Some(
            " counts steps and cannot go by time: its two bounds start from what all later steps could pay, which has \
             no limit if a step may take no time",
        );
        let has_rising_discount = aim.has_rising_discount();
        let domain = Domain { obstacle_to_durations, has_rising_discount, ..Domain::new(aim.reward_bounds()?) };
        Ok((Self::with_settings(aim, aim.settings(counts), counts)?, domain))
    }

    #[inline]
    fn objective(&self) -> Objective {
        self.bounds.agent.objective
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        self.bounds.agent.open(counts, state_index)?;
        self.bounds.adversary.open(counts, state_index)?;
        self.schedule_state(counts, state_index)
    }

    fn narrow(&mut self, counts: &Counts, state_index: usize, _: &[usize]) -> Result<()> {
        // A completion may remember entries by their number.
        (_, _, self.completion) = self.aim.completion(self.settings)?;
        self.open(counts, state_index)
    }

    #[inline]
    fn needs_planning(&self, _: &Counts, turn: Turn) -> bool {
        self.schedule.needs_sweeps | (self.schedule.visits[turn.state_index] >= self.schedule.due[self.node(turn)])
    }

    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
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

    #[inline]
    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_> {
        self.optimistic_strategy(counts, Side::Agent, turn)
    }

    #[inline]
    fn adversary_strategy(&self, counts: &Counts, turn: Turn) -> Option<Strategy<'_>> {
        Some(self.optimistic_strategy(counts, Side::Adversary, turn))
    }

    #[inline]
    fn observe(&mut self, counts: &mut Counts, sample: Sample, recorded: Recorded) -> Result<bool> {
        let is_outside = recorded.is_extreme && self.aim.is_outgrown(self.settings, sample.reward);
        self.schedule.visits[sample.state_index] += 1;
        if is_outside | (counts.steps >= self.schedule.next_rebuild) {
            self.rebuild(counts)?;
        }
        Ok(false)
    }

    fn policy(&self, counts: &Counts, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        self.safe_policy(counts, side, request, context)
    }

    fn bonus(&self, counts: &Counts, key: [u32; 3]) -> f64 {
        let Some((index, entry)) = counts.find(key).filter(|&(_, entry)| counts.tallies[entry].visits > 0) else {
            return f64::INFINITY;
        };
        // The agent explores by the adversary's lower bound, in which rows and columns have changed places.
        let (bound, (col, row)) = (&self.bounds.adversary, counts.states.shape(index).locate(entry));
        let (view, mut successors) = (bound.view(counts, bound.layers.len() - 1), Vec::new());
        let reward = self.completion.clone().complete(&view, index, row, col, &mut successors);
        view.mean(&counts.tallies[entry]) - view.value(reward, &successors)
    }

    fn absorb(&mut self, counts: &mut Counts) -> Result<()> {
        counts.states.opened_indices().try_for_each(|state_index| self.schedule_state(counts, state_index))?;
        self.rebuild(counts)
    }

    fn branch(&mut self, counts: &Counts, seed: u64) -> Result<()> {
        self.settings.worker = Some(Worker { seed, mean_reward: counts.mean_reward() });
        self.rebuild(counts)
    }

    fn version(&self, _: &Counts) -> u64 {
        self.schedule.backups
    }

    fn save(&self, _: &Counts) -> Scales {
        self.settings
    }

    fn restore(&mut self, saved: &Scales, counts: &mut Counts) -> Result<()> {
        let is_sound = [saved.r_min, saved.r_max].iter().all(|end| end.abs() <= 4.0 * self.rewards.largest());
        let is_sound =
            is_sound && saved.r_min <= saved.r_max && (0.0..=counts.steps as f64).contains(&saved.steps_per_entry);
        let has_range = saved.reward_range.is_none_or(|range| (0.0..=4.0 * self.rewards.largest()).contains(&range));
        ensure(is_sound && has_range, "settings")?;
        *self = Self::with_settings(&self.aim, *saved, counts)?;
        Ok(())
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(&self.schedule, self.bounds.agent.save(), self.bounds.adversary.save()))
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        let (schedule, lower, upper): (Schedule, _, _) = from_bare_bytes(bytes)?;
        ensure(schedule.visits == self.schedule.visits && schedule.due.len() == self.schedule.due.len(), "plan")?;
        ensure(schedule.last_rebuild <= schedule.visits.iter().sum() && schedule.backups < 1 << 62, "plan")?;
        self.schedule = schedule;
        self.bounds.agent.restore(lower)?;
        self.bounds.adversary.restore(upper)
    }
}
