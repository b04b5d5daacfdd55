//! An agent as its user sees it: states and actions by number, checked before anything changes.

mod certificate;
mod change;
mod continuous;
mod cursor;
mod declared;
mod durations;
mod dynamics;
mod environments;
mod explanation;
mod legal;
mod lineage;
mod memory;
mod merge;
mod policies;
mod preview;
mod repeated_logs;
mod replays;
mod report;
mod restricted;
mod samples;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::change::is_test_due;
use crate::error::require;
use crate::estimate::dynamics::Dynamics;
use crate::experience::{Counts, Sample};
use crate::game::{BySide, Choices, NOWHERE, Side, Strategy};
use crate::learn::{Algorithm, AnyLearner, Circumstances, Domain, Learner, Turn, dispatch};
use crate::limits::{self, within};
use crate::{Baseline, Context, Error, Place, Result, Work};
pub(crate) use change::Watch;
pub use continuous::ContinuousTransition;
pub(crate) use cursor::Cursor;
pub(crate) use declared::Facts;
pub(crate) use environments::Environments;
pub use explanation::ActionRecord;
pub(crate) use explanation::RecentSteps;
pub use legal::Legal;
use legal::locate;
pub(crate) use lineage::Lineage;
use memory::MemoryChecks;
use merge::Gathered;
pub use merge::Renumbering;
use preview::Preview;
use replays::Recording;
pub use report::Stats;

/// What an agent is made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// How it learns.
    pub algorithm: Algorithm,
    /// How many actions it and its adversary have. With `None`, each state's legal ones must be given.
    pub actions: BySide<Option<u32>>,
    /// Decides its ties and its draws.
    pub seed: u64,
}

/// One step of a game.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition {
    /// Where the step began.
    pub state: u32,
    /// What the agent and the adversary did.
    pub actions: BySide<u32>,
    /// What the agent earned.
    pub reward: f64,
    /// The time that the step took: 1 where steps are only counted.
    pub duration: f64,
    /// Where the step led, or `None` after a termination.
    pub next_state: Option<u32>,
    /// Whether a time limit ended the episode.
    pub truncated: bool,
}

/// A learner with its counts and its cursor. States are any numbers below `u32::MAX`; memory follows those that
/// are visited.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) config: Config,
    pub(crate) counts: Counts,
    pub(crate) learner: AnyLearner,
    /// That of the first environment.
    pub(crate) cursor: Cursor,
    pub(crate) environments: Environments,
    pub(crate) lineage: Lineage,
    pub(crate) watch: Watch,
    pub(crate) recent: RecentSteps,
    baseline: Option<Arc<dyn Baseline>>,
    /// Only a [branch](Self::branch) has this.
    gathered: Option<Box<Gathered>>,
    /// What is legal in a state for which no mask is given, unless all is.
    pub(crate) declared: BySide<Option<Arc<Choices>>>,
    /// With these, a step must be one of their outcomes.
    dynamics: Option<Arc<Dynamics>>,
    pub(crate) facts: Facts,
    pub(crate) domain: Domain,
    /// The learner's, which never changes. Each step needs it twice.
    horizon: Option<u32>,
    pub(crate) work: Work,
    pub(crate) replans: u64,
    memory_checks: MemoryChecks,
    /// Whatever changes the learner must change this too, or discard it.
    preview: Option<Box<Preview>>,
}

impl Agent {
    /// An agent that has seen nothing.
    pub fn new(config: Config) -> Result<Self> {
        for count in Side::BOTH.into_iter().filter_map(|side| config.actions[side]) {
            require!(count > 0, "each player needs at least one action");
            within("actions", count.into(), limits::ACTIONS)?;
        }
        let mut counts = Counts::new();
        let circumstances = Circumstances { seed: config.seed, actions: config.actions };
        let (learner, domain) = AnyLearner::new(&config.algorithm, circumstances, &counts)?;
        counts.timing.discount = domain.discount;
        let dynamics = dispatch!(&learner, learner => learner.beliefs().dynamics().cloned());
        if dynamics.is_some() {
            // Their rewards are few, and each tells of the noise.
            counts.most_rewards = usize::MAX;
        }
        Ok(Agent {
            domain,
            horizon: dispatch!(&learner, learner => learner.objective().horizon()),
            cursor: Cursor::new(config.seed),
            environments: Environments::default(),
            lineage: Lineage::default(),
            watch: Watch::default(),
            recent: RecentSteps::default(),
            baseline: None,
            gathered: None,
            config,
            counts,
            learner,
            declared: BySide::from_fn(|side| dynamics.as_ref().map(|dynamics| Arc::clone(&dynamics.choices[side]))),
            dynamics,
            facts: Facts::default(),
            work: Work::default(),
            replans: 0,
            memory_checks: MemoryChecks::default(),
            preview: None,
        })
    }

    /// Gives it the rule that [`Algorithm::Baseline`] starts from. That is not saved.
    pub fn set_baseline(&mut self, baseline: Arc<dyn Baseline>) {
        (self.baseline, self.preview) = (Some(baseline), None);
    }

    /// Draws an action for `state`, planning first if that is needed.
    pub fn act(&mut self, state: u32, legal: Legal, context: &mut Context) -> Result<u32> {
        self.require_indexed_states()?;
        let state_index = self.enter(state, legal)?;
        self.act_in(state_index, context)
    }

    #[inline(always)]
    fn act_in(&mut self, state_index: usize, context: &mut Context) -> Result<u32> {
        self.plan_at(state_index, self.steps_left(), context)?;
        Ok(self.draw(state_index))
    }

    /// As [`Self::act`], but returns `None` instead of planning, so it is always quick.
    #[inline]
    pub fn act_if_ready(&mut self, state: u32, legal: Legal) -> Result<Option<u32>> {
        self.require_indexed_states()?;
        let state_index = self.enter(state, legal)?;
        Ok((!self.needs_planning_at(state_index, self.steps_left())).then(|| self.draw(state_index)))
    }

    /// Draws the adversary's action for the state of the last [`Self::act`], if the agent plays both seats.
    pub fn act_for_adversary(&mut self, state: u32) -> Result<u32> {
        let state_index = self.enter(state, Legal::default())?;
        let turn = self.turn(state_index);
        let strategy = dispatch!(&self.learner, learner => learner.adversary_strategy(&self.counts, turn));
        let col = strategy.ok_or_else(one_seat)?.draw(&mut self.cursor.generator);
        Ok(self.counts.states.legal(state_index, Side::Adversary)[col])
    }

    /// The actions that [`Self::act`] would draw from now, each with its probability. It does not change the run.
    pub fn strategy(&mut self, state: u32, legal: Legal, context: &mut Context) -> Result<Vec<(u32, f64)>> {
        self.require_indexed_states()?;
        self.previewed_strategy(state, legal, context)
    }

    fn previewed_strategy(&mut self, state: u32, legal: Legal, context: &mut Context) -> Result<Vec<(u32, f64)>> {
        let steps_left = self.steps_left();
        let actions;
        let turn = match self.counts.states.opened(state) {
            Some(state_index) if self.index_as_it_is(state, legal).is_some() => Turn::new(state_index, steps_left),
            Some(state_index) if self.draft(state, legal)?.lists() == self.legal_in(state_index) => {
                Turn::new(state_index, steps_left)
            }
            Some(_) => {
                self.require_memory()?;
                let mut narrowed = self.clone();
                narrowed.enter(state, legal)?;
                return narrowed.strategy(state, legal, context);
            }
            None => {
                self.check_state(state)?;
                actions = self.first_legal(state, Side::Agent, legal.agent)?.into_owned();
                if !self.domain.acts_in_unopened_states {
                    return Ok(named(self.unopened_strategy(state, &actions, steps_left, context)?, &actions));
                }
                Turn::unopened(state, &actions, steps_left)
            }
        };
        self.look(turn, context)
    }

    /// Learns from one step.
    #[inline(always)]
    pub fn observe(&mut self, step: Transition, legal: Legal, context: &mut Context) -> Result<()> {
        self.check_step(step)?;
        let state_index = match self.index_as_it_is(step.state, legal) {
            Some(state_index) => state_index,
            None => {
                self.draft(step.state, legal)?.play(step)?;
                self.admit(step.state, legal)?
            }
        };
        self.learn(self.sample(state_index, step)?, context)
    }

    /// A step from the state in `state_index`, by position in the tables.
    #[inline(always)]
    fn sample(&self, state_index: usize, step: Transition) -> Result<Sample> {
        let BySide { agent: row, adversary: col } = locate(step, self.legal_in(state_index))?;
        let next_state = step.next_state.unwrap_or(NOWHERE);
        let Transition { reward, duration, truncated, .. } = step;
        Ok(Sample { state_index, row, col, reward, duration, next_state, truncated, rank: 0 })
    }

    /// Takes in a state's legal actions as [`Self::act`] does, without acting.
    pub fn set_legal(&mut self, state: u32, legal: Legal) -> Result<()> {
        self.enter(state, legal).map(drop)
    }

    /// Sets the T-step clock back. An episode that is under way counts as cut short.
    pub fn start_episode(&mut self) -> Result<()> {
        self.start_episode_in(0)
    }

    #[inline(never)]
    fn cut(&mut self, steps: u64, began_after: Option<u64>) -> Result<()> {
        self.counts.longest_cut = self.counts.longest_cut.max(steps);
        let span = began_after.map_or(steps, |before| self.counts.steps.saturating_sub(before));
        let is_early = steps < self.counts.longest_episode;
        self.change_learner(|learner, counts| dispatch!(learner, each => each.cut(counts, span, is_early)))
    }

    /// The index of `state`, which is opened if it is new.
    #[inline]
    pub(crate) fn enter(&mut self, state: u32, legal: Legal) -> Result<usize> {
        self.index_as_it_is(state, legal).map_or_else(|| self.admit(state, legal), Ok)
    }

    /// The steps that the plan looks ahead from now. It looks no further than a time limit, or it would put off
    /// rewards until after the cut.
    #[inline]
    pub(crate) fn steps_left(&self) -> u32 {
        let Some(horizon) = self.horizon else { return 1 };
        let steps_left = self.cursor.clock.steps_left(Some(horizon));
        let until_cut = self.counts.time_limit().and_then(|limit| limit.checked_sub(self.cursor.episode_steps));
        until_cut.filter(|&steps| steps > 0).map_or(steps_left, |steps| steps.min(steps_left.into()) as u32)
    }

    /// The strategy in an opened state, over its rows.
    #[inline(always)]
    pub(crate) fn strategy_at(
        &mut self,
        state_index: usize,
        steps_left: u32,
        context: &mut Context,
    ) -> Result<Strategy<'_>> {
        self.plan_at(state_index, steps_left, context)?;
        Ok(dispatch!(&mut self.learner, learner => learner.strategy(&self.counts, Turn::new(state_index, steps_left))))
    }

    /// The strategy over the `legal` actions of a state that has not been opened.
    pub(crate) fn unopened_strategy(
        &mut self,
        state: u32,
        legal: &[u32],
        steps_left: u32,
        context: &mut Context,
    ) -> Result<Strategy<'_>> {
        if !self.domain.acts_in_unopened_states {
            return Ok(dispatch!(&self.learner, learner => learner.first_strategy(state, legal.len())));
        }
        self.check_state(state)?;
        let turn = Turn::unopened(state, legal, steps_left);
        self.plan_for(turn, context)?;
        Ok(dispatch!(&mut self.learner, learner => learner.strategy(&self.counts, turn)))
    }

    /// The strategy over an opened state's columns, if the agent plays both seats.
    #[inline]
    pub(crate) fn adversary_strategy_at(&mut self, state_index: usize, context: &mut Context) -> Result<Strategy<'_>> {
        let turn = self.turn(state_index);
        self.plan_for(turn, context)?;
        dispatch!(&self.learner, learner => learner.adversary_strategy(&self.counts, turn)).ok_or_else(one_seat)
    }

    #[inline(always)]
    pub(crate) fn learn(&mut self, sample: Sample, context: &mut Context) -> Result<()> {
        self.learn_in(0, sample, context)
    }

    #[inline(always)]
    fn learn_in(&mut self, environment: u32, sample: Sample, context: &mut Context) -> Result<()> {
        let is_unusual = self.dynamics.is_some() | self.preview.is_some() | self.domain.prepares;
        if is_unusual | (self.revision() >= self.memory_checks.step) {
            return self.prepare_and_learn(environment, &sample, context);
        }
        let recorded = self.counts.record(sample);
        let has_new_plan =
            dispatch!(&mut self.learner, learner => learner.observe(&mut self.counts, sample, recorded))?;
        self.move_on(environment, &sample, recorded.visits, has_new_plan)
    }

    /// Follows a step that the learner has taken in, and that has brought its entry to so many `visits`.
    #[inline(always)]
    fn move_on(&mut self, environment: u32, sample: &Sample, visits: u64, has_new_plan: bool) -> Result<()> {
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
        let is_noted = self.lineage.wants(environment) | (self.counts.steps == 1);
        let is_kept_twice = self.gathered.is_some() | self.domain.generalises;
        if is_noted | is_kept_twice | cut.is_some() | is_test_due(visits) {
            return self.follow_up(environment, *sample, is_noted, cut);
        }
        Ok(())
    }

    /// Learns from one of the few steps that need more.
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
        self.move_on(environment, &sample, recorded.visits, has_new_plan)
    }

    /// What few need afterwards. With a `cut` come the episode's steps, and the agent's before it.
    #[inline(never)]
    fn follow_up(
        &mut self,
        environment: u32,
        sample: Sample,
        is_noted: bool,
        cut: Option<(u64, Option<u64>)>,
    ) -> Result<()> {
        if is_noted {
            self.lineage.note(&self.counts, self.config.seed, environment, sample);
        }
        if let Some(gathered) = &mut self.gathered {
            gathered.record(&self.counts, sample);
        }
        if let Some((steps, began_after)) = cut {
            self.cut(steps, began_after)?;
        }
        self.watch_step(sample);
        // A log is first asked whether it was sorted.
        if self.lineage.openings.recording == Recording::Play { self.answer_alarm() } else { Ok(()) }
    }

    fn check_state(&self, state: u32) -> Result<()> {
        require!(state < self.domain.state_limit, "a state must be below {}", self.domain.state_limit);
        self.dynamics.as_ref().map_or(Ok(()), |dynamics| dynamics.check_state(state))
    }

    #[inline]
    fn check_step(&self, mut step: Transition) -> Result<()> {
        self.require_indexed_states()?;
        if let Some(dynamics) = &self.dynamics {
            let key = [step.state, step.actions.agent, step.actions.adversary];
            step.reward = dynamics.explain(key, step.next_state.unwrap_or(NOWHERE), step.reward)?;
        }
        let limit = self.domain.state_limit;
        require!(step.next_state.is_none_or(|state| state < limit), "a state must be below {limit}");
        if step.duration != 1.0 {
            self.check_duration(step)?;
        }
        match self.domain.rewards.refusal(step.reward) {
            Some(problem) => {
                Err(Place::entry(step.state, step.actions.agent, step.actions.adversary).fault("reward", problem))
            }
            None => Ok(()),
        }
    }

    /// Opens `state`, or takes in the first mask of one that is opened, and returns its index.
    #[cold]
    fn admit(&mut self, state: u32, legal: Legal) -> Result<usize> {
        let draft = self.draft(state, legal)?;
        let (legality, actions) = (draft.legality, draft.lists().map(<[u32]>::to_vec));
        let lists = BySide::from_fn(|side| &actions[side][..]);
        let state_index = match self.counts.states.opened(state) {
            None => {
                let state_index = self.counts.open(state, lists)?;
                self.change_learner(|learner, counts| dispatch!(learner, each => each.open(counts, state_index)))?;
                state_index
            }
            Some(state_index) => {
                let is_narrower = |kept: &Vec<usize>| kept.len() < self.counts.of(state_index).len();
                if let Some(kept) = self.counts.states.entries_of(state_index, lists).filter(is_narrower) {
                    self.recent.narrow(&self.counts, state_index, lists.agent);
                    self.counts.narrow(state_index, lists, &kept)?;
                    self.watch.test.narrow(&self.counts, state_index, &kept);
                    self.change_learner(
                        |learner, counts| dispatch!(learner, each => each.narrow(counts, state_index, &kept)),
                    )?;
                }
                state_index
            }
        };
        self.counts.states.set_legality(state_index, legality);
        Ok(state_index)
    }

    #[inline]
    fn legal_in(&self, state_index: usize) -> BySide<&[u32]> {
        BySide::from_fn(|side| self.counts.states.legal(state_index, side))
    }

    #[inline]
    fn turn(&self, state_index: usize) -> Turn<'static> {
        Turn::new(state_index, self.steps_left())
    }

    fn needs_planning(&self, turn: Turn) -> bool {
        dispatch!(&self.learner, learner => learner.needs_planning(&self.counts, turn))
    }

    /// Each learner gets a turn of its own. One that all shared would be copied through memory, which stalls the step.
    #[inline(always)]
    fn needs_planning_at(&self, state_index: usize, steps_left: u32) -> bool {
        dispatch!(&self.learner, learner => learner.needs_planning(&self.counts, Turn::new(state_index, steps_left)))
    }

    #[inline(always)]
    fn plan_at(&mut self, state_index: usize, steps_left: u32, context: &mut Context) -> Result<()> {
        let is_due = self.needs_planning_at(state_index, steps_left);
        if is_due { self.plan(Turn::new(state_index, steps_left), context) } else { Ok(()) }
    }

    fn plan_for(&mut self, turn: Turn, context: &mut Context) -> Result<()> {
        if self.needs_planning(turn) { self.plan(turn, context) } else { Ok(()) }
    }

    #[inline(never)]
    fn plan(&mut self, turn: Turn, context: &mut Context) -> Result<()> {
        self.require_memory_to_plan()?;
        context.baseline.clone_from(&self.baseline);
        let preview = self.preview.take().map(|copy| copy.planned(&self.counts, turn, context)).transpose()?;
        context.counting_work(
            &mut self.work,
            |context| dispatch!(&mut self.learner, learner => learner.plan(&self.counts, turn, context)),
        )?;
        self.replans += 1;
        self.preview = preview.flatten();
        Ok(())
    }

    #[inline(always)]
    fn draw(&mut self, state_index: usize) -> u32 {
        let steps_left = self.steps_left();
        let strategy =
            dispatch!(&mut self.learner, learner => learner.strategy(&self.counts, Turn::new(state_index, steps_left)));
        self.counts.states.legal(state_index, Side::Agent)[strategy.draw(&mut self.cursor.generator)]
    }
}

/// The actions that `strategy` plays, each with its probability.
fn named(strategy: Strategy, actions: &[u32]) -> Vec<(u32, f64)> {
    strategy.support().map(|(row, probability)| (actions[row], probability)).collect()
}

fn one_seat() -> Error {
    Error::Invalid("only self-play plays both seats".into())
}
