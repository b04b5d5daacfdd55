//! The one R-MAX loop: experience, an estimate, optimism, and a plan.
//!
//! Between two **rebuilds** the [`Rule`] stands, and the [`Explorer`] follows each step. A rebuild sets the options
//! that were left out and the bonus, and has the model rebuilt from all samples.

mod by_context;
mod continuous;
mod explorer;
mod factored;
mod from_baseline;
mod options;
mod rule;
mod settings;
mod tabular;
mod time_unit;
mod two_sided;

use serde::{Deserialize, Serialize};

pub(super) use by_context::ByContext;
pub(super) use continuous::Continuous;
pub(super) use explorer::{Explorer, Recipe};
pub(super) use factored::Factored;
pub(super) use from_baseline::FromBaseline;
pub use options::RMaxOptions;
pub(super) use rule::Rule;
use settings::{Kind, Knownness};
pub(super) use tabular::Tabular;
pub(crate) use tabular::{KnownEntries, SavedTabular};
pub(super) use two_sided::{Aim, TwoSided};

use super::beliefs::Beliefs;
use super::learner::{Domain, InForce, Learner, PendingVisits, Setup, Turn};
use crate::deploy::{Request, Worth};
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::estimate::factored::Contradiction;
use crate::estimate::{ByEntry, EntryAt};
use crate::experience::{Counts, Recorded, Sample};
use crate::game::{Policy, Side, Strategy};
use crate::limits::afford;
use crate::optimism::schedule;
use crate::solve::Objective;
use crate::{Context, Result};

#[derive(Clone, Debug)]
pub(crate) struct RMax<R: Recipe> {
    pub(super) rule: Rule,
    pub(super) explorer: R::Explorer,
    rebuilds: Rebuilds,
}

/// When to rebuild. It is saved with the plan, so a load that drops the plan is followed by a rebuild.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Rebuilds {
    next: u64,
    /// The entries that had been tried when `next` was set.
    tried: u64,
    /// Whether the last rebuild came after the rewards had shown their scale.
    has_scale: bool,
}

impl Recipe for RMaxOptions {
    type Explorer = Tabular<ByEntry>;

    fn loop_options(&self) -> Result<RMaxOptions> {
        Ok(*self)
    }

    fn explorer(&self, rule: &Rule, counts: &Counts) -> Result<Self::Explorer> {
        Tabular::new(ByEntry, rule, counts)
    }
}

impl<R: Recipe> RMax<R> {
    /// R-MAX in a model where known entries pay nothing, so that a value is the probability of reaching the unknown.
    pub(super) fn to_escape(recipe: &R, setup: Setup, counts: &Counts) -> Result<(Self, Domain)> {
        let options = recipe.loop_options()?;
        let (rmax, domain) = Self::with(recipe, options, Knownness::ToEscape, setup, counts)?;
        Ok((rmax, Domain { rewards: RMaxOptions { r_max: None, ..options }.reward_bounds()?, ..domain }))
    }

    fn with(
        recipe: &R,
        options: RMaxOptions,
        knownness: Knownness,
        setup: Setup,
        counts: &Counts,
    ) -> Result<(Self, Domain)> {
        let rule = Rule::new(options, Kind { knownness, setup, has_flat_model: R::Explorer::HAS_FLAT_MODEL }, counts)?;
        let explorer = recipe.explorer(&rule, counts)?;
        let obstacle_to_durations = match options {
            RMaxOptions { horizon: Some(_), .. } => Some(" with a horizon counts steps and cannot go by time"),
            RMaxOptions { v_max: Some(_), discount: None, .. } if rule.knownness != Knownness::ToEscape => Some(
                " with v_max and no discount counts steps and cannot go by time, since values then depend on the \
                 price of time",
            ),
            _ => None,
        };
        let has_rising_discount = options.has_rising_discount();
        let domain = Domain {
            discount: options.discount,
            has_rising_discount,
            obstacle_to_durations,
            ..Domain::new(options.reward_bounds()?)
        };
        let domain = explorer.domain(domain);
        Ok((RMax { rule, explorer, rebuilds: Rebuilds::default() }, domain))
    }

    /// Rebuilds the rule if that is due, and returns whether it did.
    #[inline(never)]
    fn rebuild_if_due(&mut self, counts: &mut Counts, entry: usize, is_asked_for: bool) -> Result<bool> {
        let is_outgrown = is_asked_for || self.rule.is_outgrown(counts, &counts.tallies[entry]);
        let is_first_reward = !self.rebuilds.has_scale && self.rule.has_scale(counts);
        let is_due = counts.steps >= self.rebuilds.next;
        if is_due {
            let formerly_tried = std::mem::replace(&mut self.rebuilds.tried, counts.tried);
            self.rebuilds.next = match self.rule.knownness == Knownness::ByDegree && R::Explorer::HAS_FLAT_MODEL {
                true => schedule::next_rebuild_by_degree(counts, formerly_tried),
                false => schedule::next_rebuild(counts.steps),
            };
        }
        if !(is_due || is_outgrown || is_first_reward) {
            return Ok(false);
        }
        self.rebuilds.has_scale = self.rule.has_scale(counts);
        let can_change = !self.rule.options.are_complete()
            || self.explorer.needs_rebuilds()
            || self.rule.terms.g0_decay.has_lowered_g0()
            || counts.timing.is_uneven();
        if can_change { self.rebuild(counts).map(|()| true) } else { Ok(false) }
    }

    fn rebuild(&mut self, counts: &mut Counts) -> Result<()> {
        afford(200 * counts.states.index_count() + 100 * counts.states.entries() + 60 * counts.outcomes)?;
        self.rule.rebuild(counts, self.explorer.entries_tried(counts))?;
        self.explorer.rebuild(counts, &self.rule)
    }
}

impl<R: Recipe> Learner for RMax<R> {
    type Options = R;
    type Saved = <R::Explorer as Explorer>::Saved;

    const PLAN_VERSION: u32 = 8;

    fn new(recipe: &R, setup: Setup, counts: &Counts) -> Result<(Self, Domain)> {
        let options = recipe.loop_options()?;
        let knownness = options.known_after.map_or(R::Explorer::KNOWNNESS, |_| Knownness::AtThreshold);
        Self::with(recipe, options, knownness, setup, counts)
    }

    #[inline]
    fn objective(&self) -> Objective {
        self.rule.objective
    }

    fn open(&mut self, counts: &Counts, state_index: usize) -> Result<()> {
        self.explorer.open(counts, state_index)
    }

    fn narrow(&mut self, counts: &Counts, state_index: usize, kept: &[usize]) -> Result<()> {
        self.rule.terms.spreads.narrow(counts, state_index, kept);
        if self.explorer.narrow(counts, &self.rule, state_index, kept)? {
            self.rule.restore_g0(counts);
        }
        Ok(())
    }

    fn first_strategy(&self, state: u32, rows: usize) -> Strategy<'static> {
        self.explorer.first_strategy(&self.rule, state, rows)
    }

    #[inline(always)]
    fn needs_planning(&self, counts: &Counts, turn: Turn) -> bool {
        self.explorer.needs_planning(counts, &self.rule, turn)
    }

    fn plan(&mut self, counts: &Counts, turn: Turn, context: &mut Context) -> Result<()> {
        self.explorer.plan(counts, &self.rule, turn, context)
    }

    #[inline(always)]
    fn strategy(&mut self, counts: &Counts, turn: Turn) -> Strategy<'_> {
        self.explorer.strategy(counts, &self.rule, turn)
    }

    #[inline]
    fn adversary_strategy(&self, counts: &Counts, turn: Turn) -> Option<Strategy<'_>> {
        self.explorer.adversary_strategy(counts, turn)
    }

    #[inline]
    fn alternative_row(&self, counts: &Counts, state_index: usize, visits: &mut PendingVisits) -> Option<usize> {
        self.explorer.alternative_row(counts, &self.rule, state_index, visits)
    }

    #[inline(always)]
    fn observe(&mut self, counts: &mut Counts, sample: Sample, recorded: Recorded) -> Result<bool> {
        let effect = self.explorer.record(counts, &self.rule, sample, recorded);
        if effect.is_discovery {
            self.rule.terms.g0_decay.last_discovery = counts.steps;
        }
        if effect.needs_update | effect.needs_rebuild | recorded.is_extreme | (counts.steps >= self.rebuilds.next) {
            if self.rebuild_if_due(counts, recorded.entry, effect.needs_rebuild)? {
                return Ok(self.rule.knownness != Knownness::BetweenBounds);
            }
            self.explorer.update(
                counts,
                &self.rule,
                EntryAt { state_index: sample.state_index, entry: recorded.entry },
            )?;
        }
        Ok(effect.is_new_knowledge)
    }

    fn cut(&mut self, counts: &Counts, steps: u64, is_early: bool) -> Result<()> {
        if self.explorer.may_lower_g0(&self.rule) && self.rule.terms.g0_decay.cut(counts.steps.saturating_sub(steps)) {
            self.explorer.lower_g0(counts, &self.rule, is_early)?;
        }
        Ok(())
    }

    fn absorb(&mut self, counts: &mut Counts) -> Result<()> {
        self.rebuilds = Rebuilds {
            next: schedule::next_rebuild(counts.steps),
            tried: counts.tried,
            has_scale: self.rule.has_scale(counts),
        };
        self.rule.terms.g0_decay.last_discovery = counts.steps;
        self.explorer.recount(counts)?;
        self.rebuild(counts)
    }

    fn branch(&mut self, counts: &Counts, seed: u64) -> Result<()> {
        self.explorer.branch(counts, &self.rule, seed)
    }

    fn policy(&self, counts: &Counts, side: Side, request: Request, context: &mut Context) -> Result<Policy> {
        self.explorer.policy(counts, &self.rule, side, request, context)
    }

    fn worths(&self, counts: &Counts, request: Request, context: &mut Context) -> Result<Vec<Worth>> {
        self.explorer.worths(counts, &self.rule, request, context)
    }

    fn bonus(&self, counts: &Counts, key: [u32; 3]) -> f64 {
        self.explorer.bonus(counts, &self.rule, key)
    }

    #[inline]
    fn shared_samples(&self, entry: [u32; 3], sample: Sample, take: impl FnMut(u64, u32)) {
        self.explorer.shared_samples(entry, sample, take);
    }

    fn beliefs(&self) -> &dyn Beliefs {
        &self.explorer
    }

    fn take_contradictions(&mut self) -> Vec<Contradiction> {
        self.explorer.take_contradictions()
    }

    fn in_force(&self) -> InForce {
        self.explorer.in_force(&self.rule)
    }

    fn version(&self, _: &Counts) -> u64 {
        self.explorer.version()
    }

    fn save(&self, _: &Counts) -> Self::Saved {
        self.explorer.save(self.rule.settings)
    }

    fn restore(&mut self, saved: &Self::Saved, counts: &mut Counts) -> Result<()> {
        let rule = &mut self.rule;
        let given = rule.options.are_complete().then_some(rule.settings);
        let Some(mut settings) = R::Explorer::saved_settings(saved).or(given) else {
            counts.states.opened_indices().try_for_each(|state_index| self.explorer.open(counts, state_index))?;
            return self.rebuild(counts);
        };
        if rule.knownness == Knownness::ToEscape {
            // The unknown is worth 1, but release 0.2.0 saved a guess at `r_max` with a factored E3.
            (settings.r_max, settings.g0_reward) = (rule.settings.r_max, rule.settings.g0_reward);
        }
        ensure(settings.fit(&rule.options, rule.knownness)?, "settings")?;
        ensure(settings.is_uneven() == counts.timing.is_uneven(), "settings")?;
        rule.adopt(settings, counts)?;
        self.explorer.restore(saved, counts, rule)
    }

    fn save_plan(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(self.rebuilds, &self.rule.terms, serde_bytes::ByteBuf::from(self.explorer.save_plan()?)))
    }

    fn restore_plan(&mut self, bytes: &[u8]) -> Result<()> {
        let (rebuilds, terms, plan): (_, _, &[u8]) = from_bare_bytes(bytes)?;
        self.rebuilds = rebuilds;
        self.rule.restore_terms(terms)?;
        self.explorer.restore_plan(plan, &self.rule)
    }
}
