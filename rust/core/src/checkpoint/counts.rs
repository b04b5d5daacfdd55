//! The counts in format 2, as columns.

use serde::{Deserialize, Serialize};

use super::agent::MOST_COUNTED;
use crate::Result;
use crate::agent::Agent;
use crate::encoding::{damaged, ensure};
use crate::experience::{Counts, Durations, Legality, Seen, Tally};
use crate::game::{BySide, NOWHERE, SavedChoices, Side, duration_refusal};
use crate::limits::afford;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SavedCounts {
    /// By state index, from 1.
    pub states: Vec<u32>,
    /// By state index, from 0.
    pub starts: Vec<u64>,
    pub opened: Opened,
    pub entries: Entries,
    pub outcomes: Outcomes,
    /// What every step took, unless that is 1 or they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<f64>,
    /// Where they differ: those of each entry that has outcomes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub durations: Vec<Durations>,
    pub lowest_reward: f64,
    pub highest_reward: f64,
    pub longest_episode: u64,
    pub longest_cut: u64,
    pub lacks_scatter: bool,
    pub has_jumps: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_highest_reward: Option<f64>,
}

/// The opened states, in the order of their entries.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Opened {
    pub states: Vec<u32>,
    pub legal: BySide<SavedChoices>,
    /// Whether those actions were given, or only assumed.
    pub is_given: BySide<Vec<bool>>,
    /// The entry numbers that are left unused after its own.
    pub unused_entries: Vec<u32>,
}

/// The entries of the opened states, row by row.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Entries {
    /// How many outcomes each has. The other columns list only the entries that have any.
    pub lengths: Vec<u32>,
    pub mean_rewards: Vec<f64>,
    pub reward_scatters: Vec<f64>,
    pub is_averaged: Vec<bool>,
}

/// The outcomes of the entries.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Outcomes {
    pub next_states: Vec<u32>,
    pub times: Vec<u32>,
    pub rewards: Vec<f64>,
}

impl SavedCounts {
    pub fn of(counts: &Counts) -> Self {
        let states = &counts.states;
        let mut saved = SavedCounts {
            states: (1..states.index_count()).map(|state_index| states.state(state_index)).collect(),
            starts: counts.starts.clone(),
            duration: Some(counts.timing.common).filter(|&duration| duration != 1.0 && !duration.is_nan()),
            lowest_reward: counts.lowest_reward,
            highest_reward: counts.highest_reward,
            longest_episode: counts.longest_episode,
            longest_cut: counts.longest_cut,
            lacks_scatter: counts.lacks_scatter,
            has_jumps: counts.has_jumps,
            former_highest_reward: counts.former_highest_reward,
            ..SavedCounts::default()
        };
        let mut state_indices: Vec<_> = states.opened_indices().collect();
        state_indices.sort_unstable_by_key(|&state_index| states.shape(state_index).first);
        let next_firsts = state_indices
            .iter()
            .skip(1)
            .map(|&state_index| states.shape(state_index).entries().start)
            .chain([states.entries()]);
        for (&state_index, next_first) in state_indices.iter().zip(next_firsts) {
            saved.opened.states.push(states.state(state_index));
            saved.opened.unused_entries.push((next_first - states.shape(state_index).entries().end) as u32);
            for side in Side::BOTH {
                saved.opened.legal[side].push(states.legal(state_index, side));
                saved.opened.is_given[side].push(states.legality(state_index)[side] == Legality::Given);
            }
            counts.of(state_index).iter().for_each(|tally| saved.push(tally));
            let timed = counts.of(state_index).iter().filter(|tally| tally.visits > 0 && counts.timing.is_uneven());
            saved.durations.extend(timed.map(|tally| counts.timing.of(tally).clone()));
        }
        saved
    }

    pub fn push(&mut self, tally: &Tally) {
        self.entries.lengths.push(tally.outcomes.len() as u32);
        if tally.visits > 0 {
            self.entries.mean_rewards.push(tally.mean_reward);
            self.entries.reward_scatters.push(tally.reward_scatter);
            self.entries.is_averaged.push(tally.is_averaged);
        }
        for seen in &tally.outcomes {
            self.outcomes.next_states.push(seen.next_state);
            self.outcomes.times.push(seen.times);
            self.outcomes.rewards.push(seen.reward);
        }
    }

    /// Gives a new agent these counts.
    pub fn restore(self, agent: &mut Agent) -> Result<()> {
        afford(200 * self.states.len() + 16 * self.entries.lengths.len())?;
        for (state_index, &state) in (1..).zip(&self.states) {
            ensure(state != NOWHERE && agent.counts.states.add(state) == state_index, "states")?;
        }
        let state_indices = self.open(agent)?;
        afford(32 * self.outcomes.times.len())?;
        let mut tallies = self.tallies(agent.domain.rewards.largest());
        let counts = &mut agent.counts;
        for state_index in state_indices {
            for entry in counts.states.shape(state_index).entries() {
                let tally = tallies.next().flatten().ok_or_else(|| damaged("counts"))?;
                counts.steps += tally.visits;
                counts.tried += u64::from(tally.visits > 0);
                counts.outcomes += tally.outcomes.len();
                counts.tallies[entry] = tally;
                ensure(counts.steps < MOST_COUNTED, "counts")?;
            }
        }
        drop(tallies);
        if let Some(duration) = self.duration {
            ensure(duration_refusal(duration).is_none() && counts.timing.discount.is_none(), "durations")?;
            counts.timing.common = duration;
        }
        if !self.durations.is_empty() {
            let fits = |tally: &Tally| self.durations[tally.timing as usize].fit(tally);
            ensure(self.durations.len() as u64 == counts.tried && counts.tried_tallies().all(fits), "durations")?;
            counts.timing.common = f64::NAN;
            counts.timing.entries = self.durations;
        }
        let is_start = |(state_index, &times): (usize, &u64)| {
            times <= counts.of(state_index).iter().map(|tally| tally.visits).sum()
        };
        ensure(
            self.starts.len() <= counts.states.index_count() && self.starts.iter().enumerate().all(is_start),
            "starts",
        )?;
        counts.starts = self.starts;
        counts.longest_episode = self.longest_episode;
        counts.longest_cut = self.longest_cut;
        counts.lacks_scatter = self.lacks_scatter;
        counts.has_jumps = self.has_jumps;
        counts.former_highest_reward = self.former_highest_reward.filter(|reward| reward.is_finite());
        if counts.steps > 0 {
            let is_accepted =
                [self.lowest_reward, self.highest_reward].map(|end| agent.domain.rewards.refusal(end).is_none());
            ensure(self.lowest_reward <= self.highest_reward && is_accepted == [true; 2], "rewards")?;
            counts.lowest_reward = self.lowest_reward;
            counts.highest_reward = self.highest_reward;
        }
        ensure(!agent.is_timed() || agent.refusal_of_durations().is_none(), "durations")
    }

    /// Opens the states, and returns their indices.
    fn open(&self, agent: &mut Agent) -> Result<Vec<usize>> {
        let Opened { states, legal, is_given, unused_entries } = &self.opened;
        let legal = BySide { agent: legal.agent.restore()?, adversary: legal.adversary.restore()? };
        for side in Side::BOTH {
            ensure([legal[side].states(), is_given[side].len(), unused_entries.len()] == [states.len(); 3], "states")?;
        }
        let entries = (0..states.len()).map(|at| legal.agent.of(at).len() * legal.adversary.of(at).len());
        ensure(entries.sum::<usize>() == self.entries.lengths.len(), "counts")?;
        // A state can have been narrowed only if the actions are counted, and from at most all of them.
        let most_entries = agent.config.actions.map(|count| count.map(|count| count as usize));

        let mut state_indices = Vec::new();
        for (at, &state) in states.iter().enumerate() {
            let lists = BySide::from_fn(|side| legal[side].of(at));
            let most = BySide::from_fn(|side| most_entries[side].unwrap_or(lists[side].len()));
            ensure(agent.counts.states.opened(state).is_none(), "states")?;
            ensure((unused_entries[at] as usize) < most.agent * most.adversary, "states")?;
            agent.check_legal(state, lists.map(Some))?;
            let state_index = agent.counts.open(state, lists)?;
            let legality = |side| if is_given[side][at] { Legality::Given } else { Legality::Assumed };
            agent.counts.states.set_legality(state_index, BySide::from_fn(legality));
            agent.counts.skip_entries(unused_entries[at] as usize)?;
            state_indices.push(state_index);
        }
        Ok(state_indices)
    }

    /// Each entry's tally, or `None` for one that is damaged.
    fn tallies(&self, largest_reward: f64) -> impl Iterator<Item = Option<Tally>> {
        let Outcomes { next_states, times, rewards } = &self.outcomes;
        let (mut tried, mut first) = (0, 0usize);
        self.entries.lengths.iter().map(move |&len| {
            if len == 0 {
                return Some(Tally::default());
            }
            let span = first..first + len as usize;
            let columns = next_states.get(span.clone())?.iter().zip(times.get(span.clone())?).zip(rewards.get(span)?);
            let outcomes: Vec<_> =
                columns.map(|((&next_state, &times), &reward)| Seen { next_state, times, reward }).collect();
            let tally = Tally {
                visits: outcomes.iter().map(|seen| u64::from(seen.times)).sum(),
                mean_reward: *self.entries.mean_rewards.get(tried)?,
                reward_scatter: *self.entries.reward_scatters.get(tried)?,
                is_averaged: *self.entries.is_averaged.get(tried)?,
                timing: tried as u32,
                outcomes: outcomes.into(),
            };
            tried += 1;
            first += len as usize;
            let is_sound = tally.outcomes.is_sorted_by_key(|seen| seen.next_state)
                && tally.outcomes.iter().all(|seen| seen.times > 0 && seen.reward.abs() <= largest_reward)
                && tally.mean_reward.abs() <= largest_reward
                && (0.0..=f64::MAX).contains(&tally.reward_scatter)
                && tally.visits < MOST_COUNTED;
            is_sound.then_some(tally)
        })
    }
}
