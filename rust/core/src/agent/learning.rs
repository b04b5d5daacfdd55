//! Learning from one step. The usual step is inlined, and all that few steps need is kept out of line.

use super::legal::locate;
use super::replays::Recording;
use super::{Agent, Legal, Transition};
use crate::change::is_test_due;
use crate::error::require;
use crate::estimate::dynamics::Dynamics;
use crate::experience::Sample;
use crate::game::{BySide, NOWHERE};
use crate::learn::{Learner, dispatch};
use crate::{Context, Place, Result};

impl Agent {
    /// Learns from one step.
    #[inline(always)]
    pub fn observe(&mut self, step: Transition, legal: Legal, context: &mut Context) -> Result<()> {
        self.check_step(step)?;
        let state_index = match self.index_if_unchanged(step.state, legal) {
            Some(state_index) => state_index,
            None => {
                self.draft(step.state, legal)?.play(step)?;
                self.admit(step.state, legal)?
            }
        };
        self.learn(self.sample(state_index, step)?, context)
    }

    #[inline]
    pub(super) fn check_step(&self, mut step: Transition) -> Result<()> {
        self.require_indexed_states()?;
        if let Some(dynamics) = &self.dynamics {
            step.reward = dynamics.explain(step.key(), step.next_state.unwrap_or(NOWHERE), step.reward)?;
        }
        let limit = self.domain.state_limit;
        require!(step.next_state.is_none_or(|state| state < limit), "a state must be below {limit}");
        if step.duration != 1.0 {
            self.check_duration(step)?;
        }
        let refusal = self.domain.rewards.refusal(step.reward);
        refusal.map_or(Ok(()), |problem| Err(Place::entry(step.key()).fault("reward", problem)))
    }

    /// A step from the state in `state_index`, by position in the tables.
    #[inline(always)]
    pub(super) fn sample(&self, state_index: usize, step: Transition) -> Result<Sample> {
        let BySide { agent: row, adversary: col } = locate(step, self.legal_in(state_index))?;
        let next_state = step.next_state.unwrap_or(NOWHERE);
        let Transition { reward, duration, truncated, .. } = step;
        Ok(Sample { state_index, row, col, reward, duration, next_state, truncated, rank: 0 })
    }

    #[inline(always)]
    pub(crate) fn learn(&mut self, sample: Sample, context: &mut Context) -> Result<()> {
        self.learn_in(0, sample, context)
    }

    #[inline(always)]
    pub(super) fn learn_in(&mut self, environment: u32, sample: Sample, context: &mut Context) -> Result<()> {
        let is_unusual = self.dynamics.is_some() | self.preview.is_some() | self.domain.prepares;
        if is_unusual | (self.revision() >= self.memory_checks.step) {
            return self.prepare_and_learn(environment, &sample, context);
        }
        let recorded = self.counts.record(sample);
        let has_new_plan =
            dispatch!(&mut self.learner, learner => learner.observe(&mut self.counts, sample, recorded))?;
        self.finish_step(environment, &sample, recorded.visits, has_new_plan)
    }

    /// Learns from a step that needs a check or some planning first, or that the preview must see too.
    #[inline(never)]
    fn prepare_and_learn(&mut self, environment: u32, &sample: &Sample, context: &mut Context) -> Result<()> {
        let explain = |dynamics: &Dynamics| dynamics.explain(self.counts.key(sample), sample.next_state, sample.reward);
        let sample = Sample { reward: self.dynamics.as_deref().map_or(Ok(sample.reward), explain)?, ..sample };
        if self.revision() >= self.memory_checks.step {
            self.memory_checks.step = self.check_memory()?;
        }
        if self.domain.prepares {
            self.preview = None;
            context.counting_work(
                &mut self.work,
                |context| dispatch!(&mut self.learner, learner => learner.prepare_for(&self.counts, sample, context)),
            )?;
        }
        let recorded = self.counts.record(sample);
        let has_new_plan =
            self.change_learner(|learner, counts| dispatch!(learner, each => each.observe(counts, sample, recorded)))?;
        self.finish_step(environment, &sample, recorded.visits, has_new_plan)
    }

    /// Moves the cursor past a step that the learner has taken in. `visits` are those of its entry.
    #[inline(always)]
    fn finish_step(&mut self, environment: u32, sample: &Sample, visits: u64, has_new_plan: bool) -> Result<()> {
        self.recent.record(self.counts.steps - 1, *sample);
        let cursor = self.environments.cursor(environment, &mut self.cursor);
        let state = self.counts.states.state(sample.state_index);
        let expected = std::mem::replace(&mut cursor.reached, sample.next_state);
        self.counts.has_jumps |= (expected != NOWHERE) & (cursor.episode_steps > 0) & (state != expected);
        if cursor.episode_steps == 0 {
            self.counts.record_start(sample.state_index);
            cursor.began_after.get_or_insert(self.counts.steps - 1);
        }
        let (steps, terminated) = (cursor.episode_steps + 1, sample.next_state == NOWHERE);
        self.counts.longest_episode = self.counts.longest_episode.max(steps);
        let cut = (sample.truncated && !terminated).then_some((steps, cursor.began_after));
        cursor.advance(self.horizon, sample.truncated | terminated, has_new_plan);
        let is_for_lineage = self.lineage.wants(environment) | (self.counts.steps == 1);
        let is_counted_elsewhere = self.gathered.is_some() | self.domain.generalises;
        if is_for_lineage | is_counted_elsewhere | cut.is_some() | is_test_due(visits) {
            return self.follow_up(environment, *sample, is_for_lineage, cut);
        }
        Ok(())
    }

    /// The rare work after a step. `cut` holds the arguments of [`Self::cut`], if the step was truncated.
    #[inline(never)]
    fn follow_up(
        &mut self,
        environment: u32,
        sample: Sample,
        is_for_lineage: bool,
        cut: Option<(u64, Option<u64>)>,
    ) -> Result<()> {
        if is_for_lineage {
            self.lineage.note(&self.counts, self.config.seed, environment, sample);
        }
        if let Some(gathered) = &mut self.gathered {
            gathered.record(&self.counts, sample);
        }
        if let Some((steps, began_after)) = cut {
            self.cut(steps, began_after)?;
        }
        self.watch_step(sample);
        // In a log, an alarm waits for the check whether the log was sorted.
        if self.lineage.openings.recording == Recording::Play { self.answer_alarm() } else { Ok(()) }
    }

    /// Takes in an episode that was cut short after `steps`. It `began_after` that many steps in all environments.
    #[inline(never)]
    pub(super) fn cut(&mut self, steps: u64, began_after: Option<u64>) -> Result<()> {
        self.counts.longest_cut = self.counts.longest_cut.max(steps);
        let span = began_after.map_or(steps, |before| self.counts.steps.saturating_sub(before));
        let is_early = steps < self.counts.longest_episode;
        self.change_learner(|learner, counts| dispatch!(learner, each => each.cut(counts, span, is_early)))
    }
}
