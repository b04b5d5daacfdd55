//! Time at a price. With `reward - price * duration` for its reward, a step can be counted like any other.
//!
//! A policy gains in that game just if it earns more than `price` per unit of time. So at the best rate for a price,
//! the best policies of the two games are the same (Dinkelbach, 1967).

use super::{Counts, Seen, Timing};
use crate::Result;
use crate::solve::circling;

/// A circle in no time whose entries have fewer visits may be luck.
const CONVINCING_VISITS: u64 = 30;

impl Counts {
    /// The same samples, untimed and with their time paid for. The durations must be uneven.
    pub fn priced(&self, price: f64) -> Counts {
        let mut net = Counts { timing: Timing::new(), ..self.clone() };
        (net.lowest_reward, net.highest_reward) = (f64::INFINITY, f64::NEG_INFINITY);
        for tally in net.tallies.iter_mut().filter(|tally| tally.visits > 0) {
            let durations = self.timing.of(tally);
            tally.mean_reward -= price * durations.mean;
            let scatter = tally.reward_scatter + price * (price * durations.scatter - 2.0 * durations.reward_scatter);
            // What is left of a sum that cancels is rounding.
            tally.reward_scatter = if scatter > 1e-12 * tally.reward_scatter { scatter.min(f64::MAX) } else { 0.0 };
            let mut spread = 0.0;
            if durations.scatter > 0.0 {
                tally.average();
                spread = (tally.reward_scatter / tally.visits as f64).sqrt();
            }
            for Seen { next_state, reward, .. } in tally.outcomes.iter_mut() {
                *reward -= price * durations.to(*next_state).duration;
                net.lowest_reward = net.lowest_reward.min(reward.min(tally.mean_reward - spread));
                net.highest_reward = net.highest_reward.max(reward.max(tally.mean_reward + spread));
            }
        }
        net
    }

    /// The shortest and the longest mean duration of the way from an entry to a next state.
    pub fn duration_range(&self) -> (f64, f64) {
        let durations =
            self.timing.entries.iter().flat_map(|entry| &entry.transitions).map(|transition| transition.duration);
        durations
            .fold((f64::INFINITY, 0.0), |(shortest, longest), duration| (shortest.min(duration), longest.max(duration)))
    }

    /// Refuses samples that show a way to circle in no time, where no rate and no discounted sum is defined.
    pub fn require_time_to_pass(&self) -> Result<()> {
        if !self.timing.is_timed() {
            return Ok(());
        }
        let mut can_circle = vec![true; self.states.index_count()];
        let mut suspects: Vec<_> = self.states.opened_indices().collect();
        loop {
            let before = suspects.len();
            suspects.retain(|&state_index| {
                let stays = |seen: &Seen| self.states.opened(seen.next_state).is_some_and(|next| can_circle[next]);
                let convincing = self.of(state_index).iter().filter(|tally| tally.visits >= CONVINCING_VISITS);
                let mut instant = convincing.filter(|tally| self.timing.mean(tally) == 0.0);
                can_circle[state_index] = instant.any(|tally| tally.outcomes.iter().all(stays));
                can_circle[state_index]
            });
            if suspects.len() == before {
                return suspects.first().map_or(Ok(()), |&state_index| Err(circling(self.states.state(state_index))));
            }
            suspects.reverse();
        }
    }
}
