//! Counts added to counts.

use super::{Counts, Seen, Tally, Timing};

impl Counts {
    /// Adds the samples of `tally` to `entry`. `number` gives the state here for each of its next states.
    pub fn add_tally(&mut self, entry: usize, tally: &Tally, timing: &Timing, number: impl Fn(u32) -> u32) {
        self.add_durations(entry, tally, timing, &number);
        self.steps += tally.visits;
        self.tried += u64::from(self.tallies[entry].visits == 0);
        self.outcomes -= self.tallies[entry].outcomes.len();
        self.tallies[entry].merge(tally, number, self.most_rewards);
        self.outcomes += self.tallies[entry].outcomes.len();
    }

    pub fn add_starts(&mut self, state_index: usize, episodes: u64) {
        if episodes > 0 {
            self.record_start(state_index);
            self.starts[state_index] += episodes - 1;
        }
    }

    /// Takes in the lowest, the highest and the longest of what `other` has seen.
    pub fn add_extremes(&mut self, other: &Counts) {
        self.lowest_reward = self.lowest_reward.min(other.lowest_reward);
        self.highest_reward = self.highest_reward.max(other.highest_reward);
        self.longest_episode = self.longest_episode.max(other.longest_episode);
        self.lacks_scatter |= other.lacks_scatter;
        self.has_jumps |= other.has_jumps;
        self.longest_cut = self.longest_cut.max(other.longest_cut);
    }
}

impl Tally {
    /// As if the samples of `other`, of which there are some, had been added one by one.
    fn merge(&mut self, other: &Tally, number: impl Fn(u32) -> u32, most_rewards: usize) {
        // The scatter of a union is that of its parts, and that of their means.
        let share = other.visits as f64 / (self.visits + other.visits) as f64;
        let distance = other.mean_reward - self.mean_reward;
        let between = distance * share * self.visits as f64 * distance;
        self.reward_scatter = (self.reward_scatter + other.reward_scatter + between).min(f64::MAX);
        self.mean_reward += distance * share;
        self.visits += other.visits;

        let mut outcomes = self.outcomes.to_vec();
        outcomes.extend(other.outcomes.iter().map(|&seen| Seen { next_state: number(seen.next_state), ..seen }));
        outcomes.sort_by_key(|seen| seen.next_state);
        let mut joined: Vec<Seen> = Vec::with_capacity(outcomes.len());
        for same_state in outcomes.chunk_by(|a, b| a.next_state == b.next_state) {
            let (first, mut rewards) = (joined.len(), 0);
            for &seen in same_state {
                rewards += usize::from(joined[first..].iter().all(|earlier| earlier.reward != seen.reward));
                if !joined[first..].iter_mut().any(|earlier| earlier.reward == seen.reward && earlier.absorb(seen)) {
                    joined.push(seen);
                }
            }
            self.is_averaged |= other.is_averaged || rewards > most_rewards;
        }
        if self.is_averaged {
            joined.dedup_by(|later, earlier| earlier.absorb(*later));
        }
        self.outcomes = joined.into();
    }
}
