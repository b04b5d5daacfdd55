//! Greedy search for what each table depends on.

use super::dependence::{Groups, SeenOutcome, gain, own_table_log_ratio, steps};
use super::{Cause, Contradiction, Playable};
use crate::experience::Counts;
use crate::factored::{Factors, Scope};
use crate::game::NOWHERE;
use crate::{Context, Result};

/// The penalised log-likelihood that a contradiction must gain. It is high because many causes are tested, repeatedly,
/// and a false alarm should still be rare.
pub(super) const CONTRADICTION_GAIN: f64 = 12.0;

/// The parents of each family: those given, or else those that the samples show.
pub(super) fn learn_parents(factors: &Playable, counts: &Counts, context: &mut Context) -> Result<Vec<Scope>> {
    let steps = steps(factors, counts);
    let mut learned: Vec<_> = factors.families.iter().map(|family| family.parents.clone()).collect();
    for (at, parents) in learned.iter_mut().enumerate().filter(|(at, _)| factors.families[*at].is_learned) {
        parents.clear();
        if let Some(search) = Search::new(factors, at, &steps) {
            // The more pairs are tried, the more the luckiest one gains.
            let least_gain = 2.0 + 2.0 * libm::log(search.causes.len() as f64);
            search.grow(parents, least_gain, context)?;
            search.shrink(&[], parents, least_gain);
            parents.sort_unstable();
        }
    }
    Ok(learned)
}

/// For each variable, what it depends on besides its parents.
pub(super) fn contradictions(factors: &Playable, counts: &Counts, context: &mut Context) -> Result<Vec<Contradiction>> {
    let (steps, count) = (steps(factors, counts), factors.variables.len());
    let mut missing = vec![Vec::new(); count + 1];
    for (at, family) in factors.families.iter().enumerate() {
        let Some(mut search) = Search::new(factors, at, &steps) else { continue };
        let actions = (0..factors.actions.agent).map(|action| Cause::Action(Some(action)));
        let adversary = (0..factors.actions.adversary).map(|action| Cause::AdversaryAction(Some(action)));
        search.offer(actions.chain(adversary));
        let mut chosen = family.parents.clone();
        search.grow(&mut chosen, CONTRADICTION_GAIN, context)?;
        // A parent that two variables both lack would also make them move together, so this is the last resort.
        if chosen == family.parents && family.variable < count {
            search.offer((0..count).filter(|&other| other != family.variable).map(Cause::NextValue));
            let candidates = (count..search.causes.len()).map(|cause| vec![cause]);
            chosen.extend(search.best(&chosen, candidates, CONTRADICTION_GAIN, context)?);
        }
        let mut added = chosen.split_off(family.parents.len());
        search.shrink(&chosen, &mut added, CONTRADICTION_GAIN / 2.0);
        if added.is_empty() && !family.is_learned {
            added.extend(search.action_with_own_table(&chosen, context)?);
        }
        missing[family.variable].extend(added.into_iter().map(|cause| search.causes[cause].0));
    }
    let contradiction = |(variable, mut causes): (usize, Vec<Cause>)| {
        causes.sort_unstable();
        causes.dedup();
        (!causes.is_empty()).then_some(Contradiction { variable: Some(variable), causes })
    };
    Ok(missing.into_iter().enumerate().filter_map(contradiction).collect())
}

/// The samples of one family. A cause is named by its index, which for a variable is its own.
struct Search<'a> {
    factors: &'a Factors,
    steps: Vec<SeenOutcome>,
    outcomes: Groups,
    causes: Vec<(Cause, Groups)>,
}

impl<'a> Search<'a> {
    /// `None` if all its samples are alike.
    fn new(factors: &'a Factors, family: usize, all: &[SeenOutcome]) -> Option<Self> {
        let (variable, count) = (factors.families[family].variable, factors.variables.len());
        let is_sample = |step: &&SeenOutcome| {
            factors.joint_actions[step.joint].families[variable] == family
                && (variable == count || step.next_state != NOWHERE)
        };
        let steps: Vec<_> = all.iter().filter(is_sample).copied().collect();
        let outcomes = Groups::by(Cause::NextValue(variable), factors, &steps);
        varies(&outcomes).then(|| {
            let causes =
                (0..count).map(Cause::Variable).map(|cause| (cause, Groups::by(cause, factors, &steps))).collect();
            Search { factors, steps, outcomes, causes }
        })
    }

    fn offer(&mut self, causes: impl Iterator<Item = Cause>) {
        let grouped = causes.map(|cause| (cause, Groups::by(cause, self.factors, &self.steps)));
        self.causes.extend(grouped.filter(|(_, groups)| varies(groups)));
    }

    fn groups(&self, causes: impl IntoIterator<Item = usize>) -> Groups {
        let each = causes.into_iter().map(|cause| self.causes[cause].1.clone());
        each.reduce(|all, next| all.and(&next)).unwrap_or_else(|| Groups::one(self.steps.len()))
    }

    /// The candidate that gains most when added to the `chosen`, if that is more than `least_gain`.
    fn best(
        &self,
        chosen: &[usize],
        candidates: impl Iterator<Item = Vec<usize>>,
        least_gain: f64,
        context: &mut Context,
    ) -> Result<Vec<usize>> {
        let rows = self.groups(chosen.iter().copied());
        let (mut best, mut best_gain) = (Vec::new(), least_gain);
        for candidate in candidates.filter(|candidate| candidate.iter().all(|cause| !chosen.contains(cause))) {
            context.poll()?;
            let gain = gain(&rows, &self.groups(candidate.iter().copied()), &self.outcomes, &self.steps);
            if gain > best_gain {
                (best, best_gain) = (candidate, gain);
            }
        }
        Ok(best)
    }

    /// An action whose samples, though they may be few, do not fit the table on `parents` that it shares.
    fn action_with_own_table(&self, parents: &[usize], context: &mut Context) -> Result<Option<usize>> {
        let rows = self.groups(parents.iter().copied());
        let (mut best, mut most) = (None, CONTRADICTION_GAIN);
        for (at, (cause, split)) in self.causes.iter().enumerate() {
            if matches!(cause, Cause::Action(Some(_)) | Cause::AdversaryAction(Some(_))) {
                context.poll()?;
                let log_ratio = own_table_log_ratio(&rows, split, &self.outcomes, &self.steps);
                if log_ratio > most {
                    (best, most) = (Some(at), log_ratio);
                }
            }
        }
        Ok(best)
    }

    /// Adds causes while they gain: one at a time or else two variables, as neither input of an XOR gains alone.
    fn grow(&self, chosen: &mut Vec<usize>, least_gain: f64, context: &mut Context) -> Result<()> {
        loop {
            let mut best = self.best(chosen, (0..self.causes.len()).map(|cause| vec![cause]), least_gain, context)?;
            if best.is_empty() {
                let pairs = (0..self.factors.variables.len()).flat_map(|b| (0..b).map(move |a| vec![a, b]));
                best = self.best(chosen, pairs, least_gain, context)?;
            }
            if best.is_empty() {
                return Ok(());
            }
            chosen.extend(best);
        }
    }

    /// Removes each of the `chosen` that gains too little beside the others and the `given`.
    fn shrink(&self, given: &[usize], chosen: &mut Vec<usize>, least_gain: f64) {
        let worth = |chosen: &[usize], cause: usize| {
            let others = given.iter().chain(chosen).copied().filter(|&other| other != cause);
            gain(&self.groups(others), &self.causes[cause].1, &self.outcomes, &self.steps)
        };
        while let Some((_, least)) = chosen
            .iter()
            .map(|&cause| (worth(chosen, cause), cause))
            .filter(|(worth, _)| *worth <= least_gain)
            .min_by(|a, b| a.0.total_cmp(&b.0))
        {
            chosen.retain(|&cause| cause != least);
        }
    }
}

fn varies(groups: &Groups) -> bool {
    groups.ids.iter().any(|&id| id != groups.ids[0])
}
