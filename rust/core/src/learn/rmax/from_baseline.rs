//! The explorer that plays the policy to deploy, which leaves a baseline only on evidence.
//!
//! Its optimism is local. In a state that has had `n` visits, it tries an action that could still be the best up to
//! `sqrt(n) / 4` times. So it explores only where play keeps returning, and never heads for the unknown.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::explorer::Explorer;
use super::rule::Rule;
use super::settings::Settings;
use crate::deploy::{self, Request, Worth};
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::error::require;
use crate::estimate::dynamics::Dynamics;
use crate::experience::{Counts, Sample};
use crate::game::{Policy, SUM_TOLERANCE, Side, Strategy, Support, position};
use crate::learn::beliefs::Beliefs;
use crate::learn::learner::{Domain, Turn};
use crate::{Context, Place, Result};

/// The policy is made anew when the steps have grown by one part in this many.
const REPLAN_EVERY: u64 = 4;

/// An action is tried up to `sqrt(visits of its state)` over this. At 2, exploring makes long lines in queueing tasks.
const VISITS_PER_TRY: u64 = 4;

#[derive(Clone, Debug)]
pub(crate) struct FromBaseline {
    dynamics: Option<Arc<Dynamics>>,
    policy: Option<Arc<Policy>>,
    progress: Progress,
    /// A baseline that was given after a load may be another, so the next plan asks it again.
    was_loaded: bool,
    /// Where a strategy is put together.
    probabilities: Vec<f64>,
}

/// It is saved with the policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Progress {
    /// By state: what the baseline plays.
    answers: BTreeMap<u32, Support>,
    /// Each state and action that the last plan found clearly worse than another, in rising order.
    beaten: Vec<(u32, u32)>,
    next_plan: u64,
    version: u64,
}

impl FromBaseline {
    pub fn new(dynamics: Option<Arc<Dynamics>>) -> Self {
        FromBaseline {
            dynamics,
            policy: None,
            progress: Progress::default(),
            was_loaded: false,
            probabilities: Vec::new(),
        }
    }

    /// A state that the baseline cannot play is an error only once the agent is to act there.
    fn ask(&mut self, state: u32, legal: &[u32], is_needed: bool, context: &mut Context) -> Result<()> {
        if self.progress.answers.contains_key(&state) && (is_needed || !self.was_loaded) {
            return Ok(());
        }
        let answer = context.ask_baseline(state, legal, is_needed)?;
        if is_distribution(&answer) && answer.iter().all(|&(action, _)| position(legal, action).is_some()) {
            self.progress.answers.insert(state, answer);
        } else if is_needed {
            return Err(Place::state(state).fault("baseline", "must be probabilities of legal actions that sum to 1"));
        }
        Ok(())
    }

    fn replan(&mut self, counts: &Counts, rule: &Rule, context: &mut Context) -> Result<()> {
        let states = &counts.states;
        let dynamics = self.dynamics.as_ref().map(|dynamics| dynamics.unmasked_choices(counts).agent);
        match dynamics {
            Some(all) => {
                (0..all.states()).try_for_each(|state| self.ask(state as u32, all.of(state), false, context))?
            }
            None => states
                .opened_indices()
                .try_for_each(|at| self.ask(states.state(at), states.legal(at, Side::Agent), false, context))?,
        }
        self.was_loaded = false;
        let objective = Some(rule.objective).filter(|_| !rule.options.has_rising_discount());
        let (policy, worths) = self.deploy(counts, Request { objective, baseline: None }, context)?;
        self.progress.beaten = worths
            .chunk_by(|a, b| a.state == b.state)
            .flat_map(|own| beaten(counts, own, self.dynamics.is_some()))
            .collect();
        self.progress.beaten.sort_unstable();
        self.progress.next_plan = counts.steps + counts.steps / REPLAN_EVERY + 1;
        self.progress.version += 1;
        self.policy = Some(Arc::new(policy));
        Ok(())
    }

    /// The answers so far stand for a baseline that the `request` lacks.
    fn deploy(&self, counts: &Counts, request: Request, context: &mut Context) -> Result<(Policy, Vec<Worth>)> {
        let answers = self.progress.answers.iter().map(|(&state, answer)| (state, vec![answer.clone()]));
        let answered = Policy::empty(None)?.with_strategies(&Vec::from_iter(answers))?;
        let request = Request { baseline: request.baseline.or(Some(&answered)), ..request };
        match &self.dynamics {
            Some(dynamics) => deploy::with_dynamics(dynamics, counts, request, context),
            None => deploy::policy_and_worths(counts, request, context),
        }
    }

    /// The least tried row that is due and not beaten.
    fn row_to_try(&self, counts: &Counts, turn: Turn) -> Option<usize> {
        let (state, legal) = (turn.state(counts), turn.legal(counts));
        let tallies = counts.of(counts.states.opened(state)?);
        let tries = tallies.iter().map(|tally| tally.visits).sum::<u64>().isqrt() / VISITS_PER_TRY;
        let is_due = |&row: &usize| {
            tallies[row].visits < tries && self.progress.beaten.binary_search(&(state, legal[row])).is_err()
        };
        (0..legal.len()).filter(is_due).min_by_key(|&row| tallies[row].visits)
    }
}

/// Those of one state's actions that no confidence bound lifts to the best.
fn beaten(counts: &Counts, worths: &[Worth], are_samples_shared: bool) -> Vec<(u32, u32)> {
    let visits =
        |own: &Worth| counts.find([own.state, own.action, 0]).map_or(0, |(_, entry)| counts.tallies[entry].visits);
    // A few samples can agree by chance, so an action is taken to be as noisy as the most played one.
    let usual = worths.iter().max_by_key(|own| visits(own)).filter(|_| !are_samples_shared);
    let deviation = usual.map_or(0.0, |usual| usual.error * (visits(usual) as f64).sqrt());
    let errors = (2.0 * libm::log1p(worths.iter().map(|own| visits(own) as f64).sum())).sqrt();
    let radius = |own: &Worth| errors * own.error.max(deviation / (visits(own).max(1) as f64).sqrt());
    let surest = worths.iter().map(|own| own.value - radius(own)).fold(f64::NEG_INFINITY, f64::max);
    worths.iter().filter(|own| own.value + radius(own) < surest).map(|own| (own.state, own.action)).collect()
}

fn is_distribution(support: &Support) -> bool {
    let total: f64 = support.iter().map(|(_, probability)| probability).sum();
    support.iter().all(|&(_, probability)| probability >= 0.0) && (total - 1.0).abs() <= SUM_TOLERANCE
}

impl Explorer for FromBaseline {
    /// All else follows from the counts and the baseline.
    type Saved = Settings;

    const HAS_FLAT_MODEL: bool = false;

    fn domain(&self, of_loop: Domain) -> Domain {
        let domain = Domain { acts_in_unopened_states: true, ..of_loop };
        if self.dynamics.is_some() { domain.with_dynamics() } else { domain }
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        let (state, legal) = (counts.states.state(state_index), counts.states.legal(state_index, Side::Agent));
        let is_masked = |answer: &Support| answer.iter().any(|&(action, _)| position(legal, action).is_none());
        if self.progress.answers.get(&state).is_some_and(is_masked) {
            self.progress.answers.remove(&state);
        }
        Ok(())
    }

    fn narrow(&mut self, counts: &Counts, _: &Rule, state_index: usize, _: &[usize]) -> Result<bool> {
        self.open(counts, state_index).map(|()| false)
    }

    fn shared_samples(&self, entry: [u32; 3], sample: Sample, take: impl FnMut(u64, u32)) {
        if let Some(dynamics) = &self.dynamics {
            dynamics.shared_sample(entry, sample, take);
        }
    }

    fn needs_planning(&self, counts: &Counts, _: &Rule, turn: Turn) -> bool {
        counts.steps >= self.progress.next_plan || !self.progress.answers.contains_key(&turn.state(counts))
    }

    fn plan(&mut self, counts: &Counts, rule: &Rule, turn: Turn, context: &mut Context) -> Result<()> {
        self.ask(turn.state(counts), turn.legal(counts), true, context)?;
        if counts.steps >= self.progress.next_plan { self.replan(counts, rule, context) } else { Ok(()) }
    }

    fn strategy(&mut self, counts: &Counts, rule: &Rule, turn: Turn) -> Strategy<'_> {
        if let Some(row) = self.row_to_try(counts, turn) {
            return Strategy::Pure(row);
        }
        let (state, legal) = (turn.state(counts), turn.legal(counts));
        let step = rule.objective.horizon().unwrap_or(1) - turn.steps_left;
        let answer = self.progress.answers.get(&state).map_or(&[][..], Vec::as_slice);
        let own = self.policy.as_ref().filter(|policy| policy.knows(state));
        let own = own.and_then(|policy| position(legal, policy.strategy(state, step.into()).next()?.0));
        if let Some(row) = own {
            return Strategy::Pure(row);
        }
        let probability = |action| answer.iter().filter(|(own, _)| own == action).map(|(_, p)| p).sum::<f64>();
        self.probabilities.clear();
        self.probabilities.extend(legal.iter().map(probability));
        Strategy::Mixed(&self.probabilities)
    }

    fn policy(&self, counts: &Counts, _: &Rule, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        require!(side == Side::Agent, "an agent with a baseline has no adversary");
        Ok(self.deploy(counts, request, context)?.0)
    }

    fn worths(&self, counts: &Counts, _: &Rule, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        Ok(self.deploy(counts, request, context)?.1)
    }

    fn version(&self) -> u64 {
        self.progress.version
    }

    fn save(&self, settings: Settings) -> Settings {
        settings
    }

    fn saved_settings(saved: &Settings) -> Option<Settings> {
        Some(*saved)
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(&self.progress, self.policy.as_deref().map(Policy::to_bytes).transpose()?))
    }

    fn restore_plan(&mut self, bytes: &[u8], _: &Rule) -> Result<()> {
        let (progress, policy): (Progress, Option<&[u8]>) = from_bare_bytes(bytes)?;
        let policy = policy.map(Policy::from_bytes).transpose()?;
        let has_policy = policy.as_ref().is_none_or(|policy| policy.fits(u32::MAX, u32::MAX));
        ensure(has_policy && progress.answers.values().all(is_distribution) && progress.version < 1 << 62, "plan")?;
        (self.progress, self.policy, self.was_loaded) = (progress, policy.map(Arc::new), true);
        Ok(())
    }
}

/// An entry counts as known once it has been tried.
impl Beliefs for FromBaseline {
    fn dynamics(&self) -> Option<&Arc<Dynamics>> {
        self.dynamics.as_ref()
    }

    fn extra_bytes(&self) -> usize {
        self.dynamics.as_ref().map_or(0, |dynamics| dynamics.bytes_to_plan())
    }
}
