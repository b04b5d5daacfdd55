//! How long the steps took. Nothing is kept by entry until two steps differ, or one is discounted as other than 1.

use serde::{Deserialize, Serialize};

use super::{Counts, Sample, Tally};
use crate::game::{NOWHERE, discount_loss, duration_refusal};

/// Durations within this share of each other differ by the rounding of a clock.
const ROUNDING: f64 = 1e-4;

#[derive(Clone, Debug)]
pub(crate) struct Timing {
    /// Per unit of time, if the learner was given one.
    pub discount: Option<f64>,
    /// What every step has taken, or NaN once they are **uneven**.
    pub common: f64,
    /// Of each tried entry, once they are uneven. Its tally has the position.
    pub entries: Vec<Durations>,
}

/// The durations of one entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Durations {
    pub mean: f64,
    /// The sum of their squared distances from the mean.
    pub scatter: f64,
    /// The sum of those distances times the rewards' own.
    pub reward_scatter: f64,
    /// By rising next state.
    #[serde(rename = "passages")]
    pub transitions: Vec<TimedTransition>,
}

/// The steps of an entry that led to one next state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TimedTransition {
    pub next_state: u32,
    pub times: u64,
    /// The mean duration.
    pub duration: f64,
    /// The mean of `1 - discount^duration`, or 0 without a discount.
    #[serde(rename = "lapse")]
    pub discount_loss: f64,
}

impl Timing {
    pub fn new() -> Self {
        Timing { discount: None, common: 1.0, entries: Vec::new() }
    }

    pub fn is_timed(&self) -> bool {
        self.common != 1.0
    }

    #[inline]
    pub fn is_uneven(&self) -> bool {
        self.common.is_nan()
    }

    /// Whether `duration` counts as the common one. Without a discount, uneven durations change the aim.
    fn is_common(&self, duration: f64) -> bool {
        let rounding = if self.discount.is_none() { ROUNDING * self.common } else { 0.0 };
        (duration - self.common).abs() <= rounding
    }

    /// Whether the successors of an entry are discounted by how long they took to reach.
    #[inline]
    pub fn is_discounted(&self) -> bool {
        self.is_uneven() && self.discount.is_some()
    }

    /// Those of a tried entry, once they are uneven.
    pub fn of(&self, tally: &Tally) -> &Durations {
        &self.entries[tally.timing as usize]
    }

    /// The same for an entry that is about to get samples, which may be its first.
    fn of_mut(&mut self, tally: &mut Tally) -> &mut Durations {
        if tally.visits == 0 {
            tally.timing = self.entries.len() as u32;
            self.entries.push(Durations::default());
        }
        &mut self.entries[tally.timing as usize]
    }

    /// Of a tried entry.
    pub fn mean(&self, tally: &Tally) -> f64 {
        if self.is_uneven() { self.of(tally).mean } else { self.common }
    }

    /// The one duration that stands for a tried entry's steps to `next_state`: that with their mean discount, if
    /// there is one, and else their mean.
    pub fn duration_to(&self, tally: &Tally, next_state: u32) -> f64 {
        if !self.is_uneven() {
            return self.common;
        }
        let transition = self.of(tally).to(next_state);
        match self.discount {
            Some(discount) if transition.discount_loss < 1.0 && discount > 0.0 => {
                let duration = libm::log1p(-transition.discount_loss) / libm::log(discount);
                if (duration - transition.duration).abs() <= 1e-12 * duration { transition.duration } else { duration }
            }
            _ => transition.duration,
        }
    }

    /// The share of the future that a tried entry loses, to the discount or to the end of the episode.
    pub fn discount_loss_of(&self, tally: &Tally) -> f64 {
        let lost = |transition: &TimedTransition| {
            if transition.next_state == NOWHERE { 1.0 } else { transition.discount_loss }
        };
        let transitions = self.of(tally).transitions.iter();
        transitions.map(|transition| transition.times as f64 * lost(transition)).sum::<f64>() / tally.visits as f64
    }

    /// What a planner that discounts by `per_step` must further multiply each next state of a tried entry by. No entry
    /// is discounted by less than `per_step`.
    pub fn delays(&self, tally: &Tally, per_step: f64) -> impl Fn(u32) -> f64 + use<'_> {
        let (durations, scale) = (self.of(tally), per_step.max(1.0 - self.discount_loss_of(tally)));
        move |next_state| ((1.0 - durations.to(next_state).discount_loss) / scale).max(f64::MIN_POSITIVE.sqrt())
    }
}

impl TimedTransition {
    fn new(next_state: u32, times: u64, duration: f64, discount: Option<f64>) -> Self {
        TimedTransition {
            next_state,
            times,
            duration,
            discount_loss: discount.map_or(0.0, |discount| discount_loss(discount, duration)),
        }
    }
}

impl Durations {
    /// Those of a tally whose steps all took `duration`.
    fn even(tally: &Tally, duration: f64, discount: Option<f64>) -> Self {
        let mut durations = Durations { mean: duration, ..Durations::default() };
        for seen in &tally.outcomes {
            durations.add_transition(TimedTransition::new(seen.next_state, seen.times.into(), duration, discount));
        }
        durations
    }

    /// Comes just before `sample` is added to `tally`, whose durations these are.
    pub fn add(&mut self, tally: &Tally, sample: Sample, discount: Option<f64>) {
        self.add_means(tally, 1, sample.duration, sample.reward);
        self.add_transition(TimedTransition::new(sample.next_state, 1, sample.duration, discount));
    }

    /// Takes in so many steps with this mean duration and mean reward. Their own scatter is left to the caller.
    fn add_means(&mut self, tally: &Tally, steps: u64, duration: f64, reward: f64) {
        let share = steps as f64 / (tally.visits + steps) as f64;
        let surprise = duration - self.mean;
        let weighted = share * tally.visits as f64 * surprise;
        self.mean += share * surprise;
        self.scatter += weighted * surprise;
        self.reward_scatter += weighted * (reward - tally.mean_reward);
    }

    /// `next_state` must have followed.
    pub fn to(&self, next_state: u32) -> &TimedTransition {
        &self.transitions[self.transitions.partition_point(|transition| transition.next_state < next_state)]
    }

    /// Takes in `times` steps to one next state.
    fn add_transition(&mut self, more: TimedTransition) {
        match self.transitions.binary_search_by_key(&more.next_state, |transition| transition.next_state) {
            Err(at) => self.transitions.insert(at, more),
            Ok(at) => {
                let transition = &mut self.transitions[at];
                transition.times += more.times;
                let share = more.times as f64 / transition.times as f64;
                transition.duration += share * (more.duration - transition.duration);
                transition.discount_loss += share * (more.discount_loss - transition.discount_loss);
            }
        }
    }

    /// Whether these, read from a checkpoint, can be those of `tally`.
    pub fn fit(&self, tally: &Tally) -> bool {
        let by_state = tally.outcomes.chunk_by(|a, b| a.next_state == b.next_state);
        let seen = by_state.map(|same| (same[0].next_state, same.iter().map(|seen| u64::from(seen.times)).sum()));
        let is_mean = |duration: f64| duration >= 0.0 && duration_refusal(duration.max(1.0)).is_none();
        seen.eq(self.transitions.iter().map(|transition| (transition.next_state, transition.times)))
            && self
                .transitions
                .iter()
                .all(|transition| is_mean(transition.duration) && (0.0..=1.0).contains(&transition.discount_loss))
            && is_mean(self.mean)
            && self.scatter >= 0.0
    }
}

impl Counts {
    /// Comes just before `sample` is added to the tally of `entry`. Returns whether it made the durations uneven.
    #[inline(never)]
    pub(super) fn record_duration(&mut self, entry: usize, sample: Sample) -> bool {
        if self.steps == 0 && self.timing.discount.is_none() {
            self.timing.common = sample.duration;
            return false;
        }
        if self.timing.is_common(sample.duration) {
            return false;
        }
        let was_even = !self.timing.is_uneven();
        self.make_uneven();
        let (tally, timing) = (&mut self.tallies[entry], &mut self.timing);
        let discount = timing.discount;
        timing.of_mut(tally).add(tally, sample, discount);
        was_even
    }

    /// Comes before the tallies of `other`, which has some, are added.
    pub fn expect_durations_of(&mut self, other: &Counts) {
        if self.steps == 0 && self.timing.discount.is_none() {
            self.timing.common = other.timing.common;
        }
        if !self.timing.is_common(other.timing.common) {
            self.make_uneven();
        }
    }

    /// Comes just before `more`, a tally that `other` has timed, is added to that of `entry`.
    pub(super) fn add_durations(&mut self, entry: usize, more: &Tally, other: &Timing, number: impl Fn(u32) -> u32) {
        let (tally, timing) = (&mut self.tallies[entry], &mut self.timing);
        if !timing.is_uneven() {
            return;
        }
        let added = match other.is_uneven() {
            true => other.of(more).clone(),
            false => Durations::even(more, other.common, timing.discount),
        };
        let (has_discount, durations) = (timing.discount.is_some(), timing.of_mut(tally));
        durations.add_means(tally, more.visits, added.mean, more.mean_reward);
        durations.scatter += added.scatter;
        durations.reward_scatter += added.reward_scatter;
        for transition in added.transitions {
            let discount_loss = if has_discount { transition.discount_loss } else { 0.0 };
            durations.add_transition(TimedTransition {
                next_state: number(transition.next_state),
                discount_loss,
                ..transition
            });
        }
    }

    /// Writes the common duration down for each tried entry.
    fn make_uneven(&mut self) {
        if self.timing.is_uneven() {
            return;
        }
        let duration = std::mem::replace(&mut self.timing.common, f64::NAN);
        for tally in self.tallies.iter_mut().filter(|tally| tally.visits > 0) {
            let durations = Durations::even(tally, duration, self.timing.discount);
            tally.timing = self.timing.entries.len() as u32;
            self.timing.entries.push(durations);
        }
    }

    pub fn tried_tallies(&self) -> impl Iterator<Item = &Tally> + Clone {
        self.tallies.iter().filter(|tally| tally.visits > 0)
    }

    /// The mean duration of a step.
    pub fn mean_duration(&self) -> f64 {
        self.mean_over_steps(|tally| if tally.visits > 0 { self.timing.mean(tally) } else { 0.0 })
    }
}
