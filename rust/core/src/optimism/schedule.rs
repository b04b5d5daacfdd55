//! What a rebuild makes of the options that were left out. `docs/algorithm.md` gives the reasons.

use crate::experience::{Counts, Tally};

/// A discount that rises, `1 - 1 / H`, has an effective horizon `H` between these.
const SHORTEST_HORIZON: f64 = 64.0;
pub(crate) const LONGEST_HORIZON: f64 = 65_536.0;

/// How many typical rewards an unknown one may be better than those seen.
const UNSEEN_REWARD: f64 = 30.0;

/// E3's threshold, when it grows, asks for at most one step in this many, or in one round trip to the farthest state.
const STEPS_PER_REQUIRED_VISIT: f64 = 25.0;

/// Entries count as settled when fewer than one in this many are new.
const SETTLED: u64 = 10;

/// A rebuild is costly until there are this many steps per outcome, not counting the first `SMALL_MODEL` outcomes.
const STEPS_PER_OUTCOME: u64 = 200;
const SMALL_MODEL: usize = 1000;

/// The step of the rebuild after one at `steps`. Spacing them geometrically keeps rebuilding cheap.
pub(crate) fn next_rebuild(steps: u64) -> u64 {
    steps.saturating_add(1 + steps / 2)
}

/// The same where entries are known by degree. It skips every other rebuild while they are costly and the entries have
/// settled. `formerly_tried` counts those that had been tried at the rebuild before.
pub(crate) fn next_rebuild_by_degree(counts: &Counts, formerly_tried: u64) -> u64 {
    let is_settled = counts.tried.saturating_sub(formerly_tried) < counts.tried / SETTLED;
    let is_costly = counts.outcomes.saturating_sub(SMALL_MODEL) as u64 * STEPS_PER_OUTCOME > counts.steps;
    let next = next_rebuild(counts.steps);
    if is_settled && is_costly { next_rebuild(next) } else { next }
}

/// Whether an entry that is known by degree is estimated anew at this visit: at 1 to 8, 10, 12, 14, 16, 20, and so on.
#[inline]
pub(crate) fn is_update_due(visits: u64) -> bool {
    visits >> visits.trailing_zeros() < 8
}

/// The discount to plan with when neither one nor a horizon was given.
pub(crate) fn rising_discount(
    counts: &Counts,
    has_adversary: bool,
    has_flat_model: bool,
    time_limit: Option<u64>,
) -> f64 {
    let steps = counts.steps as f64;
    let horizon = if has_adversary {
        // An adversary can make each visit of an unknown entry cost a whole horizon.
        2.0 * counts.steps_per_entry().sqrt()
    } else if counts.has_ended() {
        // A bonus is earned at every step, so a long horizon rewards never ending.
        steps.sqrt() / 4.0
    } else if has_flat_model {
        // Each of its many entries has a bonus of its own, and those add up along the horizon.
        2.0 * steps.sqrt()
    } else {
        4.0 * steps.sqrt()
    };
    let horizon = horizon.max(super::finishing::horizon(counts));
    // Nothing beyond a time limit is ever earned. The depth keeps a log of short scraps from passing for one.
    let limit = time_limit.map_or(f64::INFINITY, |limit| limit.max(counts.depth()).max(2) as f64);
    1.0 - 1.0 / horizon.clamp(SHORTEST_HORIZON, LONGEST_HORIZON).min(limit)
}

/// The size of an ordinary reward: what a step has gained on average, plus the mean cost in the cheapest state that has
/// any.
///
/// Larger costs are left out. They grow as the agent strays, and a guess that grew with them would lead it further.
fn typical_reward(counts: &Counts) -> f64 {
    let mean_cost = |tallies: &[Tally]| {
        tallies.iter().map(|tally| (-tally.mean_reward).max(0.0) / tallies.len() as f64).sum::<f64>()
    };
    let costs =
        counts.states.opened_indices().map(|state_index| mean_cost(counts.of(state_index))).filter(|&cost| cost > 0.0);
    counts.mean_over_steps(|tally| tally.mean_reward.max(0.0)) + costs.reduce(f64::min).unwrap_or(0.0)
}

/// What an unknown entry is taken to pay when `r_max` was not given.
pub(crate) fn guessed_r_max(counts: &Counts) -> f64 {
    let (highest, typical) = (counts.highest_reward.max(0.0), typical_reward(counts));
    // After a restart the rewards' size is known, and a high guess would only chase states that are hard to reach.
    let after_restart = |former: f64| former.max(highest) + typical;
    let guess = counts.former_highest_reward.map_or(2.0 * highest + UNSEEN_REWARD * typical, after_restart);
    // Until a reward other than 0 is seen, any positive guess gives the same plan.
    if guess > 0.0 { guess } else { 1.0 }
}

/// E3's threshold when none was given.
pub(crate) fn growing_threshold(counts: &Counts, entries_tried: f64) -> u64 {
    let steps_per_entry = counts.steps as f64 / entries_tried.max(1.0);
    let round_trip = 2.0 * counts.depth() as f64;
    (3.0 * steps_per_entry.sqrt()).ceil().min(steps_per_entry / round_trip.max(STEPS_PER_REQUIRED_VISIT)) as u64
}
