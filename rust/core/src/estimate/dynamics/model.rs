//! From the counts to each context's distribution, each entry's evidence, and a game to solve.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Dynamics;
use super::listing::Pattern;
use super::noise::{Noise, Sets, dot};
use crate::experience::Counts;
use crate::game::{BySide, Choices, NOWHERE, Side, Table, position};
use crate::limits::{afford, filled};
use crate::solve::Objective;
use crate::{Context, Result};

/// What the samples say of an entry whose outcomes are each worth `reward + discount * V(next state)`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Evidence {
    pub mean: f64,
    pub deviation: f64,
    /// The effective sample size of the mean, the prior included. It is at least 1, and infinite where the noise does
    /// not matter.
    pub visits: f64,
}

/// What an entry whose context has no samples is taken to do.
#[derive(Clone, Copy)]
pub(crate) enum Guesses<'a> {
    /// What the prior says.
    Prior,
    /// Its worst outcome by these `values` of the next states. A state that they leave out is worth 0.
    Worst { values: &'a [f64] },
}

impl Evidence {
    /// The standard error of its mean.
    pub fn error(self) -> f64 {
        self.deviation / self.visits.sqrt()
    }
}

/// The noise, as all samples show it.
pub(crate) struct NoiseEstimate<'a> {
    dynamics: &'a Dynamics,
    by_context: Vec<Noise>,
    /// By pattern: the probability of each outcome.
    probabilities: Vec<Vec<f64>>,
}

impl<'a> NoiseEstimate<'a> {
    /// The counts must tell all rewards apart.
    pub fn new(dynamics: &'a Dynamics, counts: &Counts, prior_steps: f64, context: &mut Context) -> Result<Self> {
        let (patterns, values) = (&dynamics.listing.patterns, dynamics.noise_values());
        afford(100 * dynamics.contexts() + (100 + 8 * values) * patterns.len() + 64 * counts.outcomes)?;
        let mut times = BTreeMap::new();
        for (key, tally) in counts.states.opened_indices().flat_map(|index| counts.keyed_tallies(index)) {
            let Some(entry) = dynamics.entry(key).filter(|&entry| dynamics.span(entry).len() > 1) else { continue };
            for seen in &tally.outcomes {
                if let Some(outcome) = dynamics.outcome(entry, seen.next_state, seen.reward) {
                    *times.entry((dynamics.pattern_number(entry), outcome as u16)).or_insert(0.0) +=
                        f64::from(seen.times);
                }
            }
        }
        afford(times.len() * (100 + 2 * values))?;
        let mut sets = vec![Sets::new(); dynamics.contexts()];
        for ((pattern, outcome), times) in times {
            let Pattern { context, outcome_of_value } = &patterns[pattern];
            let set = (0..).zip(outcome_of_value).filter(|(_, own)| **own == outcome).map(|(value, _)| value);
            *sets[*context as usize].entry(set.collect()).or_insert(0.0) += times;
        }
        afford((2 + sets.len()) * 8 * values * (values + 2))?;
        let fit = |(sets, prior): (&Sets, Vec<f64>)| Noise::fit(sets, &prior, context);
        let by_context: Vec<_> = sets.iter().zip(priors(dynamics, prior_steps)).map(fit).collect::<Result<_>>()?;
        let by_outcome = |pattern: &Pattern| pattern.by_outcome(&by_context[pattern.context as usize].probabilities);
        Ok(NoiseEstimate { dynamics, probabilities: patterns.iter().map(by_outcome).collect(), by_context })
    }

    pub fn has_samples(&self) -> bool {
        self.by_context.iter().any(|noise| noise.has_samples)
    }

    /// The mean of the contexts' steps, the prior's included, with each context weighted by its steps.
    pub fn usual_weight(&self) -> f64 {
        let weights = self.by_context.iter().map(|noise| noise.weight);
        weights.clone().map(|weight| weight * weight).sum::<f64>() / weights.sum::<f64>()
    }

    /// About how many numbers the fits have read.
    pub fn work(&self) -> f64 {
        self.by_context.len() as f64 * 50.0 * (self.dynamics.noise_values() as f64).powi(2)
    }

    /// Each value's probability and its standard error, context after context.
    pub fn by_value(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        let values = self.dynamics.noise_values();
        let of_value = move |noise: &Noise, value: usize| {
            let p = noise.probabilities[value];
            let variance = noise.covariance[value * (values + 1)] - p * p / noise.weight;
            (p, variance.min(p * (1.0 - p)).max(0.0).sqrt())
        };
        self.by_context.iter().flat_map(move |fitted| (0..values).map(move |value| of_value(fitted, value)))
    }

    /// Whether the noise matters to an entry, and its context has no samples.
    pub fn is_guess(&self, entry: usize) -> bool {
        !self.by_context[self.dynamics.context(entry)].has_samples && self.dynamics.span(entry).len() > 1
    }

    /// By entry, if the states have these `values`. A horizon counts as the discount that looks as far ahead.
    pub fn evidence(&self, values: &[f64], objective: Objective, context: &mut Context) -> Result<Vec<Evidence>> {
        let dynamics = self.dynamics;
        let discount = 1.0 - objective.effective_horizon().recip();
        let mut evidence = filled(Evidence { mean: 0.0, deviation: 0.0, visits: f64::INFINITY }, dynamics.entries())?;
        let mut entries = filled(0, dynamics.entries())?;
        entries.iter_mut().zip(0..).for_each(|(entry, number): (&mut u32, _)| *entry = number);
        entries.sort_by_key(|&entry| dynamics.pattern_number(entry as usize));
        let pattern_of = |&entry: &u32| dynamics.pattern_number(entry as usize);
        let mut worths = Vec::new();
        for alike in entries.chunk_by(|a, b| pattern_of(a) == pattern_of(b)) {
            let (pattern, p) =
                (&dynamics.listing.patterns[pattern_of(&alike[0])], &self.probabilities[pattern_of(&alike[0])]);
            let noise = &self.by_context[pattern.context as usize];
            let covariance = covariance_by_outcome(pattern, noise);
            for entry in alike.iter().map(|&entry| entry as usize) {
                context.poll_at(entry)?;
                worths.clear();
                worths.extend(
                    dynamics
                        .outcomes(entry)
                        .map(|(next, reward)| reward + discount * values.get(next as usize).unwrap_or(&0.0)),
                );
                let mean = dot(p, &worths);
                worths.iter_mut().for_each(|worth| *worth -= mean);
                evidence[entry] = match p.len() {
                    1 => Evidence { mean, ..evidence[entry] },
                    _ => Evidence { mean, ..weigh(&mut worths, p, &covariance, noise.weight) },
                };
            }
        }
        Ok(evidence)
    }

    /// The game over `choices`. For an entry and its mean reward, `complete` gives the reward that it pays, and the
    /// probability that it leads to G0 instead. If any does, G0 is one more state, which pays `g0_reward`.
    pub fn table(
        &self,
        choices: &BySide<Arc<Choices>>,
        g0_reward: f64,
        guesses: Guesses,
        mut complete: impl FnMut(usize, f64) -> (f64, f64),
        context: &mut Context,
    ) -> Result<Table> {
        let (dynamics, mut table, mut has_g0) = (self.dynamics, Table::default(), false);
        let g0 = dynamics.states() as u32;
        table.reserve(dynamics.outcome_count() + dynamics.entries())?;
        for state in 0..dynamics.states() {
            context.poll_at(state)?;
            let legal = BySide::from_fn(|side| choices[side].of(state));
            table.push_state(legal.agent.len(), legal.adversary.len())?;
            let keys = legal.agent.iter().flat_map(|&a| legal.adversary.iter().map(move |&b| [state as u32, a, b]));
            for entry in keys.filter_map(|key| dynamics.entry(key)) {
                let (mut span, mut p) = (dynamics.span(entry), &self.probabilities[dynamics.pattern_number(entry)][..]);
                if let Guesses::Worst { values } = guesses
                    && self.is_guess(entry)
                {
                    let worths = dynamics
                        .outcomes(entry)
                        .map(|(next, reward)| reward + values.get(next as usize).unwrap_or(&0.0));
                    let worst =
                        span.clone().zip(worths).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(span.start, |(at, _)| at);
                    (span, p) = (worst..worst + 1, &[1.0]);
                }
                let (reward, to_g0) = complete(entry, dot(p, &dynamics.listing.rewards[span.clone()]));
                let next_states = &dynamics.listing.next_states[span];
                let ends = next_states.contains(&NOWHERE);
                if !ends && to_g0 == 0.0 {
                    table.push_row(reward, next_states, p, 1.0)?;
                    continue;
                }
                let own = next_states.iter().zip(p).map(|(&next, p)| (next, (1.0 - to_g0) * p));
                table.push_entry(reward, own.chain([(g0, to_g0)]).filter(|&(next, p)| next != NOWHERE && p > 0.0))?;
                (table.ends, has_g0) = (table.ends || ends, has_g0 || to_g0 > 0.0);
            }
        }
        if has_g0 {
            table.push_forced_state(g0_reward, [(g0, 1.0)])?;
        }
        Ok(table)
    }
}

impl Dynamics {
    /// Its legal actions, less those that masks have ruled out.
    pub(crate) fn unmasked_choices(&self, counts: &Counts) -> BySide<Arc<Choices>> {
        BySide::from_fn(|side: Side| {
            let (all, states) = (&self.choices[side], &counts.states);
            if states.opened_indices().all(|index| states.legal(index, side) == all.of(states.state(index) as usize)) {
                return Arc::clone(all);
            }
            let mut choices = Choices::default();
            for state in 0..self.states() {
                let mask = states.opened(state as u32).map_or(all.of(state), |index| states.legal(index, side));
                let is_allowed = |action: &u32| position(mask, *action).is_some();
                let has_any = all.of(state).iter().any(is_allowed);
                choices.push(all.of(state).iter().copied().filter(|action| !has_any || is_allowed(action)));
            }
            Arc::new(choices)
        })
    }
}

/// Each context's prior counts, which sum to `steps`. A value's share is the largest that any entry would give it if
/// that entry's outcomes were equally likely. So a value that alone means success is not outweighed by many that all
/// mean failure.
fn priors(dynamics: &Dynamics, steps: f64) -> Vec<Vec<f64>> {
    let ones = vec![1.0; dynamics.noise_values()];
    let mut priors = vec![vec![0.0; ones.len()]; dynamics.contexts()];
    for pattern in &dynamics.listing.patterns {
        let sizes = pattern.by_outcome(&ones);
        for (share, &outcome) in priors[pattern.context as usize].iter_mut().zip(&pattern.outcome_of_value) {
            *share = (sizes.len() as f64 * sizes[usize::from(outcome)]).recip().max(*share);
        }
    }
    for prior in &mut priors {
        let total: f64 = prior.iter().sum();
        prior.iter_mut().for_each(|share| *share *= steps / total);
    }
    priors
}

fn covariance_by_outcome(pattern: &Pattern, noise: &Noise) -> Vec<f64> {
    let (outcomes, values) = (pattern.outcome_count(), pattern.outcome_of_value.len());
    let mut covariance = vec![0.0; outcomes * outcomes];
    for (&own, row) in pattern.outcome_of_value.iter().zip(noise.covariance.chunks(values)) {
        let sums = &mut covariance[usize::from(own) * outcomes..][..outcomes];
        pattern.outcome_of_value.iter().zip(row).for_each(|(&other, cell)| sums[usize::from(other)] += cell);
    }
    covariance
}

/// `worths` have a mean of 0 under `p`. Their context's estimate rests on so many `steps`.
#[inline]
fn weigh(worths: &mut [f64], p: &[f64], covariance: &[f64], steps: f64) -> Evidence {
    // In this unit no square overflows.
    let unit = worths.iter().fold(f64::MIN_POSITIVE, |largest, worth| worth.abs().max(largest));
    let (scale, mut variance, mut error) = (unit.recip(), 0.0, 0.0);
    worths.iter_mut().for_each(|worth| *worth *= scale);
    for (at, (&worth, row)) in worths.iter().zip(covariance.chunks_exact(p.len())).enumerate() {
        variance += p[at] * worth * worth;
        error += worth * (row[at] * worth + 2.0 * dot(&row[..at], &worths[..at]));
    }
    let visits = if error > 0.0 { (variance / error).min(steps).max(1.0) } else { steps };
    Evidence { mean: 0.0, deviation: unit * variance.sqrt(), visits }
}
