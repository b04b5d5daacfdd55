//! Noticing that the world has changed, and starting again.

use serde::{Deserialize, Serialize};

use super::{Agent, Renumbering, Transition};
use crate::Result;
use crate::change::{Alarm, Change, ChangeTest, looks_sorted};
use crate::experience::{Counts, Sample};
use crate::game::NOWHERE;
use crate::learn::{AnyLearner, Learner, dispatch};

/// Only the latest changes are kept.
const MOST_CHANGES: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Watch {
    restarts: bool,
    changes: Vec<Change>,
    /// Whether the samples that it holds have shown a change. Nothing more is tested then.
    pub is_contradicted: bool,
    /// The steps whose samples it has dropped.
    pub forgotten: u64,
    pub test: ChangeTest,
    /// Whether it is taking in a log that was sorted.
    #[serde(skip)]
    is_paused: bool,
    #[serde(skip)]
    alarm: Option<Alarm>,
}

impl Watch {
    /// Readies one that was read from a checkpoint, and returns whether it can be used.
    pub fn restore(&mut self, counts: &Counts) -> bool {
        self.changes.retain(|change| counts.find(change.entry).is_some());
        self.forgotten < 1 << 62 && self.test.restore(counts)
    }
}

impl Agent {
    /// Whether to [forget](Self::forget) its samples whenever it finds a change. By default it only reports one.
    pub fn set_restarts_on_change(&mut self, restarts: bool) {
        self.watch.restarts = restarts;
    }

    /// As that was set.
    pub fn restarts_on_change(&self) -> bool {
        self.watch.restarts
    }

    /// The steps whose samples it has dropped.
    pub fn forgotten_steps(&self) -> u64 {
        self.watch.forgotten
    }

    /// The latest changes that it has found. Unless it restarts, it stops at the first.
    pub fn changes(&self) -> &[Change] {
        &self.watch.changes
    }

    /// Drops all samples, and the changes that they showed. It keeps its states' legal actions, and counts steps on.
    pub fn forget(&mut self) -> Result<()> {
        self.restart()?;
        self.watch.changes.clear();
        Ok(())
    }

    #[cold]
    fn restart(&mut self) -> Result<()> {
        self.require_memory()?;
        let counts = self.counts.without_samples();
        let (mut learner, _) = AnyLearner::new(&self.config.algorithm, self.config.setup(), &Counts::new())?;
        dispatch!(&mut learner, new => counts.states.opened_indices().try_for_each(|index| new.open(&counts, index)))?;
        let (restarts, changes) = (self.watch.restarts, std::mem::take(&mut self.watch.changes));
        self.watch = Watch { restarts, changes, forgotten: self.steps(), ..Watch::default() };
        (self.counts, self.learner, self.preview) = (counts, learner, None);
        self.recent = Default::default();
        self.lineage.forget();
        for cursor in std::iter::once(&mut self.cursor).chain(&mut self.environments.cursors) {
            cursor.began_after = cursor.began_after.and(Some(0));
        }
        Ok(())
    }

    /// Follows a step that the counts have just recorded.
    #[inline]
    pub(super) fn watch_step(&mut self, sample: Sample) {
        // The one state that stands for all vectors hides where the agent is, so its outcomes would seem to change.
        if self.watch.is_contradicted || self.is_continuous() {
            return;
        }
        if self.domain.generalises {
            self.watch_shared_samples(sample);
        }
        if !self.watch.is_paused
            && let Some(alarm) = self.watch.test.see(&self.counts, sample)
        {
            self.watch.alarm = Some(alarm);
        }
    }

    #[inline(never)]
    fn watch_shared_samples(&mut self, sample: Sample) {
        let (entry, Watch { test, is_paused, alarm, .. }) = (self.counts.key(sample), &mut self.watch);
        dispatch!(&self.learner, learner => learner.shared_samples(entry, sample, |name, outcome| {
            if let Some(recent) = test.see_shared(name, outcome, !*is_paused) {
                *alarm = Some(Alarm { entry, recent, is_shared: true });
            }
        }));
    }

    /// Follows a merge with `other`, whose alarm counts here too.
    pub(super) fn watch_merge(&mut self, other: &Watch, numbers: Renumbering) -> Result<()> {
        if self.watch.is_contradicted || self.is_continuous() {
            return Ok(());
        }
        let inherited = other.changes.last().filter(|_| other.is_contradicted).map(|change| Alarm {
            entry: numbers.key(change.entry),
            recent: change.recent,
            is_shared: change.is_shared,
        });
        self.watch.alarm = self.watch.test.test_all(&self.counts).or(inherited);
        self.answer_alarm()
    }

    /// Follows each step of a `log`, in place of [`Self::answer_alarm`].
    #[inline]
    pub(super) fn answer_alarm_in(&mut self, log: &(impl Iterator<Item = Transition> + Clone)) -> Result<()> {
        let outcome = |step: Transition| (step.key(), step.next_state.unwrap_or(NOWHERE), step.reward);
        if self.watch.alarm.is_some() && looks_sorted(log.clone().map(outcome)) {
            (self.watch.alarm, self.watch.is_paused) = (None, true);
            self.watch.test.drop_marks();
        }
        self.answer_alarm()
    }

    pub(super) fn end_log(&mut self) {
        self.watch.is_paused = false;
    }

    #[inline]
    pub(super) fn answer_alarm(&mut self) -> Result<()> {
        // The samples of a branch are tested once they are merged.
        let Some(Alarm { entry, recent, is_shared }) = self.watch.alarm.take().filter(|_| self.gathered.is_none())
        else {
            return Ok(());
        };
        let (step, watch) = (self.steps(), &mut self.watch);
        watch.changes.drain(..(watch.changes.len() + 1).saturating_sub(MOST_CHANGES));
        watch.changes.push(Change { entry, step, recent, is_shared });
        (watch.is_contradicted, watch.test) = (true, ChangeTest::default());
        if watch.restarts { self.restart() } else { Ok(()) }
    }
}
