//! The estimator by entry: integer counts for each entry of each state that has been played.

use std::collections::VecDeque;

use super::{States, Tally, Timing};
use crate::Result;
use crate::game::{BySide, Shape, Side, position};
use crate::limits::resize;

/// One step, by position in the agent's own tables.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub state_index: usize,
    pub row: usize,
    pub col: usize,
    pub reward: f64,
    pub duration: f64,
    /// [`NOWHERE`](crate::NOWHERE) after a termination.
    pub next_state: u32,
    pub truncated: bool,
    /// A guess at the outcome's position among those of its entry. A right one saves a search.
    pub rank: usize,
}

/// What recording a sample changed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recorded {
    pub entry: usize,
    pub visits: u64,
    /// Whether the reward lay outside the range of all earlier ones, or the duration was the first to differ.
    pub is_extreme: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Counts {
    pub states: States,
    /// By entry.
    pub tallies: Vec<Tally>,
    /// By state index: the episodes that began there. It ends at the last index that has any.
    pub starts: Vec<u64>,
    pub timing: Timing,
    pub steps: u64,
    /// The entries with at least one visit.
    pub tried: u64,
    /// The outcomes in all tallies. It must be exact: planning depends on it, and a loaded agent counts them anew.
    pub outcomes: usize,
    /// The most entries that there can be, if that was fixed before any sample.
    pub most_entries: Option<f64>,
    /// An entry that pays more different rewards than this on the way to one successor has real-valued rewards.
    pub most_rewards: usize,
    pub lowest_reward: f64,
    pub highest_reward: f64,
    /// The highest reward among the samples that it has dropped, if there were any.
    pub former_highest_reward: Option<f64>,
    /// The steps of the longest episode so far.
    pub longest_episode: u64,
    /// The steps of the longest one that was cut short, or 0.
    pub longest_cut: u64,
    /// Whether some samples are missing from the rewards' scatter, as those of format 1 are.
    pub lacks_scatter: bool,
    /// Whether a step has begun elsewhere than its episode had got to. What follows an end need not be a start then.
    pub has_jumps: bool,
}

impl Counts {
    pub fn new() -> Self {
        Counts {
            states: States::new(),
            tallies: vec![Tally::default()],
            starts: Vec::new(),
            timing: Timing::new(),
            steps: 0,
            tried: 0,
            outcomes: 0,
            most_entries: None,
            most_rewards: 8,
            lowest_reward: f64::INFINITY,
            highest_reward: f64::NEG_INFINITY,
            former_highest_reward: None,
            longest_episode: 0,
            longest_cut: 0,
            lacks_scatter: false,
            has_jumps: false,
        }
    }

    /// The same states and legal actions, and what is known of a time limit and of the rewards' size.
    pub fn without_samples(&self) -> Self {
        let Counts { most_entries, most_rewards, longest_episode, longest_cut, .. } = *self;
        let (states, tallies) = (self.states.clone(), vec![Tally::default(); self.tallies.len()]);
        let timing = Timing { discount: self.timing.discount, ..Timing::new() };
        let highest = self.highest_reward.max(self.former_highest_reward.unwrap_or(f64::NEG_INFINITY));
        let former_highest_reward = Some(highest).filter(|highest| highest.is_finite());
        Counts {
            former_highest_reward,
            states,
            tallies,
            timing,
            most_entries,
            most_rewards,
            longest_episode,
            longest_cut,
            ..Counts::new()
        }
    }

    /// The state index and the entry of a state and two actions, if it has been opened with those.
    pub fn find(&self, [state, action, adversary_action]: [u32; 3]) -> Option<(usize, usize)> {
        let index = self.states.opened(state)?;
        let place = |side, action| position(self.states.legal(index, side), action);
        let (row, col) = (place(Side::Agent, action)?, place(Side::Adversary, adversary_action)?);
        Some((index, self.states.shape(index).entry(row, col)))
    }

    /// Gives `state` an entry for each pair of the legal actions, which are in rising order, and returns its index.
    pub fn open(&mut self, state: u32, legal: BySide<&[u32]>) -> Result<usize> {
        let shape = self.states.next_shape(legal)?;
        resize(&mut self.tallies, shape.entries().end, Tally::default())?;
        self.states.reserve()?;
        let state_index = self.states.add(state);
        self.states.lay_out(state_index, shape, legal);
        Ok(state_index)
    }

    /// Leaves an opened state only the `legal` actions, whose entries were `kept`. The other entries must have no visits.
    pub fn narrow(&mut self, state_index: usize, legal: BySide<&[u32]>, kept: &[usize]) -> Result<()> {
        let shape =
            Shape::new(self.states.shape(state_index).entries().start, legal.agent.len(), legal.adversary.len())?;
        move_kept(&mut self.tallies, shape, kept);
        self.states.lay_out(state_index, shape, legal);
        Ok(())
    }

    /// Leaves so many entries unused, as narrowing does.
    pub fn skip_entries(&mut self, unused: usize) -> Result<()> {
        resize(&mut self.tallies, self.states.entries() + unused, Tally::default())?;
        self.states.skip_to(self.tallies.len());
        Ok(())
    }

    /// The tallies of an opened state, row by row.
    #[inline]
    pub fn of(&self, state_index: usize) -> &[Tally] {
        &self.tallies[self.states.shape(state_index).entries()]
    }

    /// Whether a step was taken in a state. It may have been opened without one.
    pub fn is_played(&self, state_index: usize) -> bool {
        self.of(state_index).iter().any(|tally| tally.visits > 0)
    }

    /// The tallies of an opened state, each after its key.
    pub fn keyed_tallies(&self, state_index: usize) -> impl Iterator<Item = ([u32; 3], &Tally)> {
        let shape = self.states.shape(state_index);
        let row = move |row| (0..shape.cols()).map(move |col| self.key_at(state_index, row, col));
        (0..shape.rows()).flat_map(row).zip(self.of(state_index))
    }

    /// The state and the two actions of a sample, which stay the same when a mask moves its entry.
    #[inline]
    pub fn key(&self, sample: Sample) -> [u32; 3] {
        self.key_at(sample.state_index, sample.row, sample.col)
    }

    pub fn key_of(&self, state_index: usize, entry: usize) -> [u32; 3] {
        let (row, col) = self.states.shape(state_index).locate(entry);
        self.key_at(state_index, row, col)
    }

    #[inline]
    pub fn key_at(&self, state_index: usize, row: usize, col: usize) -> [u32; 3] {
        let action = |side, position: usize| self.states.legal(state_index, side)[position];
        [self.states.state(state_index), action(Side::Agent, row), action(Side::Adversary, col)]
    }

    #[inline(always)]
    pub fn record(&mut self, sample: Sample) -> Recorded {
        let entry = self.states.shape(sample.state_index).entry(sample.row, sample.col);
        let is_first_uneven = sample.duration != self.timing.common && self.record_duration(entry, sample);
        let tally = &mut self.tallies[entry];
        self.steps += 1;
        self.tried += u64::from(tally.visits == 0);
        let gained = tally.add(sample.next_state, sample.reward, sample.rank, self.most_rewards);
        self.outcomes = self.outcomes.wrapping_add_signed(gained);
        let is_extreme = sample.reward < self.lowest_reward || sample.reward > self.highest_reward;
        if is_extreme {
            self.lowest_reward = self.lowest_reward.min(sample.reward);
            self.highest_reward = self.highest_reward.max(sample.reward);
        }
        Recorded { entry, visits: tally.visits, is_extreme: is_extreme | is_first_uneven }
    }

    #[inline]
    pub fn record_start(&mut self, state_index: usize) {
        if self.starts.len() <= state_index {
            self.starts.resize(state_index + 1, 0);
        }
        self.starts[state_index] += 1;
    }

    /// The indices that episodes began in, each with its frequency. Where none were recorded, it is the first
    /// played.
    pub fn start_frequencies(&self) -> Vec<(usize, f64)> {
        let episodes: u64 = self.starts.iter().sum();
        if episodes == 0 {
            return self.states.opened_indices().take(1).map(|state_index| (state_index, 1.0)).collect();
        }
        let begun = self.starts.iter().enumerate().filter(|(_, times)| **times > 0);
        begun.map(|(state_index, &times)| (state_index, times as f64 / episodes as f64)).collect()
    }

    /// The steps after which episodes are cut short, unless one has gone on for longer.
    #[inline]
    pub fn time_limit(&self) -> Option<u64> {
        (self.longest_cut >= self.longest_episode.max(1)).then_some(self.longest_cut)
    }

    /// Whether a reward other than 0 has been seen.
    pub fn has_reward(&self) -> bool {
        self.lowest_reward < 0.0 || self.highest_reward > 0.0
    }

    /// Whether some entry has had two outcomes, or episodes have begun in two states.
    pub fn shows_chance(&self) -> bool {
        let differ = |tally: &Tally| tally.reward_scatter > 0.0 || tally.times_by_state().nth(1).is_some();
        self.tallies.iter().any(differ) || self.starts.iter().filter(|&&times| times > 0).count() > 1
    }

    /// Whether an episode has ended by termination.
    pub fn has_ended(&self) -> bool {
        self.tallies.iter().any(Tally::has_ended)
    }

    /// The mean reward per step.
    pub fn mean_reward(&self) -> f64 {
        self.mean_over_steps(|tally| tally.mean_reward)
    }

    /// The largest size of a reward that has been seen.
    #[inline]
    pub fn largest_reward(&self) -> f64 {
        self.highest_reward.max(-self.lowest_reward)
    }

    /// The mean of the visits of the entries that have any.
    pub fn steps_per_entry(&self) -> f64 {
        self.steps as f64 / self.tried.max(1) as f64
    }

    /// The mean over all steps of what `measure` says of their entries.
    pub fn mean_over_steps(&self, measure: impl Fn(&Tally) -> f64) -> f64 {
        self.tallies.iter().map(|tally| tally.visits as f64 / self.steps.max(1) as f64 * measure(tally)).sum()
    }

    /// The most steps that the samples need to reach a state from the first one played, by the shortest way. States
    /// that they never reach from there are measured from the first of them, and so on.
    pub fn depth(&self) -> u64 {
        let (mut depths, mut queue) = (vec![None; self.states.index_count()], VecDeque::new());
        for root in self.states.opened_indices() {
            queue.push_back((root, 0));
            while let Some((state_index, depth)) = queue.pop_front() {
                if depths[state_index].is_none() {
                    depths[state_index] = Some(depth);
                    let outcomes = self.of(state_index).iter().flat_map(|tally| &tally.outcomes);
                    let reached = outcomes.filter_map(|seen| self.states.opened(seen.next_state));
                    queue.extend(reached.filter(|&next| depths[next].is_none()).map(|next| (next, depth + 1)));
                }
            }
        }
        depths.into_iter().flatten().max().unwrap_or(0)
    }
}

/// Moves what belongs to the `kept` entries of a state that was [narrowed](Counts::narrow) to those of its new `shape`.
pub(crate) fn move_kept<T>(by_entry: &mut [T], shape: Shape, kept: &[usize]) {
    shape.entries().zip(kept).for_each(|(entry, &former)| by_entry.swap(entry, former));
}
