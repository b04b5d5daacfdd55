//! The table and its plan in a checkpoint.

use serde::{Deserialize, Serialize};

use super::{KnownEntries, Tabular};
use crate::Result;
use crate::encoding::{ensure, from_bare_bytes, to_bare_bytes};
use crate::estimate::{EntryAt, Estimator};
use crate::experience::Counts;
use crate::learn::rmax::rule::Rule;
use crate::learn::rmax::settings::Settings;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "E: Estimator")]
pub(crate) struct SavedTabular<E> {
    /// Without them, the options that were left out are set anew, and the model is then rebuilt from all samples.
    #[serde(default)]
    settings: Option<Settings>,
    #[serde(default)]
    known: KnownEntries,
    #[serde(default, alias = "pooling", skip_serializing_if = "Option::is_none")]
    estimator: Option<E>,
    /// Where release 0.2.0 put LSG's first two fields.
    #[serde(default, skip_serializing)]
    model: Option<Box<Self>>,
}

impl<E> SavedTabular<E> {
    pub fn new(settings: Option<Settings>, known: KnownEntries) -> Self {
        SavedTabular { settings, known, estimator: None, model: None }
    }

    fn model(&self) -> &Self {
        self.model.as_deref().unwrap_or(self)
    }

    pub(super) fn settings(&self) -> Option<Settings> {
        self.model().settings
    }
}

impl<E: Estimator> Tabular<E> {
    pub(super) fn saved(&self, settings: Settings) -> SavedTabular<E> {
        let estimator = (size_of::<E>() > 0).then(|| self.estimator.clone());
        SavedTabular { estimator, ..SavedTabular::new(Some(settings), self.planned.known_entries()) }
    }

    pub(super) fn restore_model(&mut self, saved: &SavedTabular<E>, counts: &Counts, rule: &Rule) -> Result<()> {
        if let Some(estimator) = &saved.estimator {
            ensure(self.estimator.accepts(estimator, counts), "estimator")?;
            self.estimator = estimator.clone();
        }
        let known = &saved.model().known;
        self.start_over_with(known, counts, rule)?;
        for &entry in &known.entries {
            self.note_reward(rule, rule.mean_reward(counts, &counts.tallies[entry as usize]));
        }
        let is_sampled = |entry: &usize| counts.tallies[*entry].visits >= rule.settings.known_after;
        ensure((0..counts.tallies.len()).filter(is_sampled).all(|entry| self.planned.model.is_known(entry)), "model")
    }

    /// Plans anew for the `known` entries.
    pub(super) fn start_over_with(&mut self, known: &KnownEntries, counts: &Counts, rule: &Rule) -> Result<()> {
        self.start_over(counts, rule)?;
        let has_evidence = |state_index, entry| {
            self.estimator.evidence(counts, EntryAt { state_index, entry }) >= rule.settings.known_after
        };
        self.planned.restore(known, counts, has_evidence, -rule.largest_reward()?)
    }

    pub(super) fn progress_to_bytes(&self) -> Result<Vec<u8>> {
        to_bare_bytes(&(self.progress, serde_bytes::ByteBuf::from(self.planned.plan.save()?)))
    }

    pub(super) fn restore_progress(&mut self, bytes: &[u8], rule: &Rule) -> Result<()> {
        let (plan, largest): (&[u8], _);
        (largest, (self.progress, plan)) = (rule.largest_reward()?, from_bare_bytes(bytes)?);
        ensure(self.progress.best_reward.is_none_or(|best| best.abs() <= largest), "plan")?;
        self.planned.model.set_g0_reward(rule.g0_reward());
        self.apply(rule);
        self.planned.plan.restore(&self.planned.model.table, plan, self.progress.ready_for.is_some())
    }
}
