//! Format 1, which release 0.1.0 wrote, and its upgrade to format 2.
//!
//! It is in postcard, where fields follow each other without names, so the types here must never change. Its plan is
//! dropped. The upgrade only rearranges: format 2's reader checks the result.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::agent::SavedAgent;
use super::counts::SavedCounts;
use super::policy::SavedPolicy;
use crate::agent::{Config, Cursor};
use crate::encoding::{damaged, ensure, from_bare_bytes, to_bytes};
use crate::estimate::ByEntry;
use crate::game::{BySide, Clock, SavedChoices, Side, Strategies};
use crate::learn::{self, KnownEntries, SavedLearner, SavedMinimaxQ, SavedTabular};
use crate::random::Generator;
use crate::{E3Options, MinimaxQOptions, RMaxOptions, Result, Work, experience};

#[derive(Deserialize)]
struct Agent {
    algorithm: Algorithm,
    actions: Option<u32>,
    adversary_actions: Option<u32>,
    seed: u64,
    generator: [u64; 4],
    stage_games: u64,
    lp_solves: u64,
    replans: u64,
    lowest_reward: f64,
    highest_reward: f64,
    /// By state index, from 1.
    states: Vec<u32>,
    /// In the order of their entries.
    openings: Vec<Opening>,
    /// By entry, from 1.
    tallies: Vec<Tally>,
    learned: Learned,
}

#[derive(Deserialize)]
enum Algorithm {
    RMax {
        r_max: Option<f64>,
        r_min: Option<f64>,
        horizon: Option<u64>,
        discount: Option<f64>,
        known_after: Option<u64>,
        v_max: Option<f64>,
        tolerance: Option<f64>,
    },
    E3 {
        horizon: Option<u64>,
        discount: Option<f64>,
        known_after: Option<u64>,
        threshold: f64,
    },
    MinimaxQ {
        discount: f64,
        exploration: f64,
        learning_rate: Option<f64>,
        decay: f64,
        initial_value: f64,
    },
}

#[derive(Deserialize)]
struct Opening {
    state: u32,
    legal: Vec<u32>,
    adversary_legal: Vec<u32>,
}

#[derive(Deserialize)]
struct Tally {
    visits: u64,
    mean_reward: f64,
    /// Each next state with its count.
    counts: Vec<(u32, u32)>,
}

#[derive(Deserialize)]
enum Learned {
    Model(Model),
    Values(Values),
}

#[derive(Deserialize)]
struct Model {
    _r_max: f64,
    horizon: Option<u64>,
    _known_after: u64,
    steps_left: u32,
    _next_rebuild: u64,
    _tolerance: (Option<f64>, f64, f64, u64),
    known: Vec<Known>,
}

#[derive(Deserialize)]
struct Known {
    entry: u32,
    reward: f64,
    /// By state index.
    successors: Vec<u32>,
    probabilities: Vec<f64>,
}

#[derive(Deserialize)]
struct Values {
    /// By entry, from 0.
    q: Vec<f64>,
    /// By state index, from 0.
    values: Vec<Option<f64>>,
    /// For each legal action of each opening.
    strategies: Vec<f64>,
    adversary_strategies: Vec<f64>,
    learning_rate: Option<f64>,
}

#[derive(Deserialize)]
struct Policy {
    offsets: Vec<u32>,
    actions: Vec<u32>,
    states: Option<Vec<u32>>,
    is_uniform: Vec<bool>,
    stages: Vec<Stage>,
    horizon: Option<u32>,
}

#[derive(Deserialize)]
enum Stage {
    Pure(Vec<u16>),
    Mixed(Vec<f64>),
}

/// Turns the durable part of a format 1 checkpoint into what [`Agent::from_bytes`](crate::Agent::from_bytes) reads.
pub fn upgrade_agent(durable: &[u8]) -> Result<Vec<u8>> {
    let old: Agent = from_bare_bytes(durable)?;
    let algorithm = old.algorithm.upgraded();
    let mut clock = Clock::default();
    let learner = match &old.learned {
        Learned::Values(values) => SavedLearner::MinimaxQ(values.upgraded(&old)?),
        Learned::Model(model) => {
            let horizon = model.horizon.map(|steps| steps.clamp(1, u32::MAX.into()) as u32);
            clock = Clock::at(horizon.unwrap_or(1).saturating_sub(model.steps_left).into(), horizon);
            match algorithm {
                learn::Algorithm::E3(_) => SavedLearner::E3(model.upgraded()?),
                _ => SavedLearner::RMax(model.upgraded()?),
            }
        }
    };
    to_bytes(&SavedAgent {
        config: Config {
            algorithm,
            actions: BySide { agent: old.actions, adversary: old.adversary_actions },
            seed: old.seed,
        },
        cursor: Cursor { clock, generator: Generator::from_words(old.generator), ..Cursor::new(old.seed) },
        environments: Default::default(),
        watch: Default::default(),
        recent: Default::default(),
        lineage: Default::default(),
        counts: old.counts()?,
        learner,
        declared: BySide::default(),
        facts: Default::default(),
        work: Work { stage_games: old.stage_games, lp_solves: old.lp_solves },
        replans: old.replans,
        plan_version: 0,
        plan: Default::default(),
    })
}

/// Turns the bytes in a pickled policy of 0.1.0 into what [`Policy::from_bytes`](crate::Policy::from_bytes) reads.
pub fn upgrade_policy(bytes: &[u8]) -> Result<Vec<u8>> {
    let Policy { offsets, actions, states, is_uniform, stages, horizon } = from_bare_bytes(bytes)?;
    ensure(offsets.is_sorted(), "policy")?;
    let lengths = offsets.windows(2).map(|ends| ends[1] - ends[0]).collect();
    let upgrade = |stage| match stage {
        Stage::Pure(positions) => Strategies::Pure(positions),
        Stage::Mixed(probabilities) => Strategies::Mixed(probabilities),
    };
    let stages = stages.into_iter().map(upgrade).collect();
    to_bytes(&SavedPolicy {
        choices: SavedChoices { lengths, actions },
        states,
        is_uniform,
        stages,
        horizon,
        preferences: None,
    })
}

impl Algorithm {
    fn upgraded(&self) -> learn::Algorithm {
        match *self {
            Algorithm::RMax { r_max, r_min, horizon, discount, known_after, v_max, tolerance } => {
                learn::Algorithm::RMax(RMaxOptions { r_max, r_min, horizon, discount, known_after, v_max, tolerance })
            }
            Algorithm::E3 { horizon, discount, known_after, threshold } => {
                learn::Algorithm::E3(E3Options { horizon, discount, known_after, threshold })
            }
            Algorithm::MinimaxQ { discount, exploration, learning_rate, decay, initial_value } => {
                learn::Algorithm::MinimaxQ(MinimaxQOptions {
                    discount,
                    exploration,
                    learning_rate,
                    decay,
                    initial_value,
                })
            }
        }
    }
}

impl Agent {
    /// Format 1 kept only an entry's mean reward, which stands in for that of each of its outcomes.
    fn counts(&self) -> Result<SavedCounts> {
        let (states, lowest_reward, highest_reward) = (self.states.clone(), self.lowest_reward, self.highest_reward);
        let mut saved =
            SavedCounts { states, lowest_reward, highest_reward, lacks_scatter: true, ..Default::default() };
        for opening in &self.openings {
            saved.opened.states.push(opening.state);
            saved.opened.unused_entries.push(0);
            let legal = BySide { agent: &opening.legal, adversary: &opening.adversary_legal };
            let all = BySide { agent: self.actions, adversary: self.adversary_actions };
            for side in Side::BOTH {
                saved.opened.legal[side].push(legal[side]);
                saved.opened.is_given[side].push(all[side] != Some(legal[side].len() as u32));
            }
        }
        for Tally { visits, mean_reward, counts } in &self.tallies {
            ensure(*visits == counts.iter().map(|&(_, times)| u64::from(times)).sum::<u64>(), "counts")?;
            let seen = |&(next_state, times): &(u32, u32)| experience::Seen { next_state, times, reward: *mean_reward };
            saved.push(&experience::Tally {
                visits: *visits,
                mean_reward: *mean_reward,
                outcomes: counts.iter().map(seen).collect(),
                is_averaged: *visits > 1,
                ..Default::default()
            });
        }
        Ok(saved)
    }
}

impl Model {
    fn upgraded(&self) -> Result<SavedTabular<ByEntry>> {
        let mut known = KnownEntries::default();
        for entry in &self.known {
            ensure(entry.successors.len() == entry.probabilities.len(), "model")?;
            known.entries.push(entry.entry);
            known.rewards.push(entry.reward);
            known.lengths.push(entry.successors.len() as u32);
            known.successors.extend(&entry.successors);
            known.probabilities.extend(&entry.probabilities);
        }
        Ok(SavedTabular::new(None, known))
    }
}

impl Values {
    fn upgraded(&self, agent: &Agent) -> Result<SavedMinimaxQ> {
        let (mut rows, mut cols) = (&self.strategies[..], &self.adversary_strategies[..]);
        let mut by_state = FxHashMap::default();
        for opening in &agent.openings {
            let both = rows.split_off(..opening.legal.len()).zip(cols.split_off(..opening.adversary_legal.len()));
            let (strategy, adversary_strategy) = both.ok_or_else(|| damaged("values"))?;
            by_state.insert(opening.state, [strategy, adversary_strategy].concat());
        }
        let by_index = agent.states.iter().zip(self.values.iter().skip(1));
        let (values, strategies) =
            by_index.filter_map(|(state, &value)| Some((value, by_state.remove(state)?))).unzip();
        Ok(SavedMinimaxQ { learning_rate: self.learning_rate, q: self.q.clone(), values, strategies })
    }
}
