//! Strategies (one state) and policies (all states).

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::builder::SUM_TOLERANCE;
use super::{Choices, Clock, Game, NOWHERE, Preferences, Side, position};
use crate::error::require;
use crate::limits::{self, filled, within};
use crate::random::Generator;
use crate::{Place, Result};

/// How to play one state, over the positions of its legal actions.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Strategy<'a> {
    Pure(usize),
    Mixed(&'a [f64]),
    Uniform(usize),
}

impl<'a> Strategy<'a> {
    /// Writes the probability of each `legal` action, scaled to sum to 1, or uniform if it plays none of them. `own`
    /// lists the actions that its positions stand for, in rising order.
    pub fn restrict(self, own: &[u32], legal: &[u32], probabilities: &mut Vec<f64>) {
        probabilities.clear();
        probabilities
            .extend(legal.iter().map(|&action| position(own, action).map_or(0.0, |row| self.probability(row))));
        let total: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|p| *p = if total > 0.0 { *p / total } else { 1.0 / legal.len() as f64 });
    }

    #[inline]
    pub fn draw(self, generator: &mut Generator) -> usize {
        match self {
            Strategy::Pure(row) => row,
            Strategy::Mixed(probabilities) => generator.weighted(probabilities),
            Strategy::Uniform(count) => generator.below(count),
        }
    }

    #[inline]
    pub fn probability(self, row: usize) -> f64 {
        match self {
            Strategy::Pure(played) => f64::from(played == row),
            Strategy::Mixed(probabilities) => probabilities[row],
            Strategy::Uniform(count) => 1.0 / count as f64,
        }
    }

    /// The position that is played most.
    #[inline]
    pub fn likeliest(self) -> usize {
        match self {
            Strategy::Pure(row) => row,
            _ => self.support().max_by(|(_, a), (_, b)| a.total_cmp(b)).map_or(0, |(row, _)| row),
        }
    }

    /// The positions that are played, each with its probability.
    #[inline]
    pub fn support(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let positions = match self {
            Strategy::Pure(row) => row..row + 1,
            Strategy::Mixed(probabilities) => 0..probabilities.len(),
            Strategy::Uniform(count) => 0..count,
        };
        positions.map(move |row| (row, self.probability(row))).filter(|(_, probability)| *probability > 0.0)
    }
}

/// A strategy for each state. It is part of the saved format of a policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Strategies {
    /// A position per state.
    #[serde(rename = "positions")]
    Pure(Vec<u16>),
    /// A probability per legal action, state after state.
    #[serde(rename = "probabilities")]
    Mixed(Vec<f64>),
}

impl Strategies {
    /// The strategy of `state`, whose legal actions are at `span` among those of all states.
    #[inline]
    pub fn get(&self, state: usize, span: std::ops::Range<usize>) -> Strategy<'_> {
        match self {
            Strategies::Pure(rows) if !span.is_empty() => Strategy::Pure(rows[state].into()),
            Strategies::Pure(_) => Strategy::Uniform(0),
            Strategies::Mixed(probabilities) => Strategy::Mixed(&probabilities[span]),
        }
    }

    /// Drops those of any states after the last of `choices`.
    pub fn truncate(&mut self, choices: &Choices) {
        match self {
            Strategies::Pure(rows) => rows.truncate(choices.states()),
            Strategies::Mixed(probabilities) => probabilities.truncate(choices.total()),
        }
    }

    /// Packs the strategies that `each` gives for the states of `choices`, as positions with probabilities.
    pub fn collect(
        choices: &Choices,
        mut each: impl FnMut(usize, &mut Vec<(usize, f64)>) -> Result<()>,
    ) -> Result<Self> {
        let (mut probabilities, mut rows) = (filled(0.0, choices.total())?, filled(0, choices.states())?);
        let (mut support, mut pure) = (Vec::new(), true);
        for (state, chosen) in rows.iter_mut().enumerate() {
            support.clear();
            each(state, &mut support)?;
            pure &= support.len() <= 1;
            for &(row, probability) in &support {
                (probabilities[choices.span(state).start + row], *chosen) = (probability, row as u16);
            }
        }
        Ok(if pure { Strategies::Pure(rows) } else { Strategies::Mixed(probabilities) })
    }
}

/// How a game's numbering maps to a policy's. `None` means that the two agree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Translation<'a> {
    /// For each of the game's states, the policy's, or [`NOWHERE`].
    pub states: Option<&'a [u32]>,
    /// For each of the policy's actions, the game's, or [`NOWHERE`].
    pub actions: Option<&'a [u32]>,
}

/// How one player plays every state: always alike, or by the steps that are left of a horizon.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) choices: Arc<Choices>,
    /// The states that `choices` lists, in rising order; `None` when it lists all from 0.
    pub(crate) listed: Option<Vec<u32>>,
    /// The listed states that play uniformly whatever `stages` says; empty for none.
    pub(crate) uniform: Vec<bool>,
    /// For 1, 2, ... steps left. The last one stands for all higher counts.
    pub(crate) stages: Vec<Strategies>,
    pub(crate) horizon: Option<u32>,
    pub(crate) preferences: Option<Arc<Preferences>>,
}

impl Policy {
    pub(crate) fn new(choices: &Arc<Choices>, stages: Vec<Strategies>, horizon: Option<u32>) -> Self {
        Policy { choices: Arc::clone(choices), listed: None, uniform: Vec::new(), stages, horizon, preferences: None }
    }

    pub(crate) fn preferring(self, preferences: Preferences) -> Self {
        Policy { preferences: Some(Arc::new(preferences)), ..self }
    }

    /// This policy, which is `original` [fitted](Self::fitted) by `names`, with the Q-values of that one.
    pub fn with_preferences_of(&self, original: &Policy, names: Translation) -> Result<Self> {
        let Some(preferences) = &original.preferences else { return Ok(self.clone()) };
        let in_game: Option<FxHashMap<_, _>> = names.states.map(|states| states.iter().copied().zip(0..).collect());
        let state = |own| in_game.as_ref().map_or(own, |in_game| *in_game.get(&own).unwrap_or(&NOWHERE));
        Ok(self.clone().preferring(preferences.renumbered(state, |action| translate(names.actions, action))?))
    }

    /// A policy from probabilities laid out as `[step][state][action]`, with one step if there is no horizon.
    pub fn from_dense(probabilities: &[f64], states: usize, actions: usize, horizon: Option<u32>) -> Result<Self> {
        let steps = horizon.unwrap_or(1) as usize;
        require!(
            !probabilities.is_empty() && probabilities.len() == steps * states * actions,
            "a policy cannot be empty, and needs a probability for each step, state and action"
        );
        within("actions", actions as u64, limits::ACTIONS)?;
        within("horizon", steps as u64, limits::HORIZON)?;
        let choices = Choices::all(states, actions)?;
        let stages = probabilities.chunks(states * actions).rev().map(|stage| {
            Strategies::collect(&choices, |state, support| {
                let row = &stage[state * actions..][..actions];
                let total: f64 = row.iter().sum();
                if !(row.iter().all(|&probability| probability >= 0.0) && (total - 1.0).abs() <= SUM_TOLERANCE) {
                    let problem = format!("must be probabilities that sum to 1, not to {total}");
                    return Err(Place::state(state as u32).fault("policy", problem));
                }
                let scale = if (total - 1.0).abs() < 1e-14 { 1.0 } else { total };
                support.extend(Strategy::Mixed(row).support().map(|(row, probability)| (row, probability / scale)));
                Ok(())
            })
        });
        let stages = stages.collect::<Result<_>>()?;
        Ok(Policy::new(&Arc::new(choices), stages, horizon))
    }

    /// The probabilities laid out as `[step][state][action]`. A state that it knows nothing of plays uniformly.
    pub fn to_dense(&self, states: usize, actions: usize) -> Result<Vec<f64>> {
        let cells = [states, actions].into_iter().fold(self.horizon.unwrap_or(1) as usize, usize::saturating_mul);
        within("steps x states x actions", cells as u64, limits::ENTRIES)?;
        let mut probabilities = filled(0.0, cells)?;
        for (at, row) in probabilities.chunks_mut(actions.max(1)).enumerate() {
            let mut played = self.strategy((at % states) as u32, (at / states) as u64).peekable();
            if played.peek().is_none() {
                row.fill(1.0 / actions as f64);
            }
            played.filter(|&(action, _)| (action as usize) < actions).for_each(|(action, p)| row[action as usize] = p);
        }
        Ok(probabilities)
    }

    /// Each action that is played, as `[step, state, action]`, and the probability of each.
    pub fn to_sparse(&self) -> Result<(Vec<[u32; 3]>, Vec<f64>)> {
        let steps = self.horizon.unwrap_or(1);
        let listed = self.listed_states();
        within("steps x states", u64::from(steps) * listed as u64, limits::ENTRIES)?;
        let (mut places, mut probabilities) = (Vec::new(), Vec::new());
        places.try_reserve(steps as usize * listed)?;
        probabilities.try_reserve(steps as usize * listed)?;
        for step in 0..steps {
            for index in 0..listed {
                let actions = self.choices.of(index);
                for (row, probability) in self.play(index, self.stage(step.into())).support() {
                    places.try_reserve(1)?;
                    probabilities.try_reserve(1)?;
                    places.push([step, self.state(index), actions[row]]);
                    probabilities.push(probability);
                }
            }
        }
        Ok((places, probabilities))
    }

    /// The steps after which the policy starts over, if it has a clock.
    pub fn horizon(&self) -> Option<u32> {
        self.horizon
    }

    /// The actions played in `state` at `step` of an episode, each with its probability.
    ///
    /// It is empty for a state that the policy knows nothing of; play uniformly there.
    pub fn strategy(&self, state: u32, step: u64) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.find(state).into_iter().flat_map(move |index| {
            let actions = self.choices.of(index);
            self.play(index, self.stage(step)).support().map(|(row, probability)| (actions[row], probability))
        })
    }

    /// Whether all its states and actions are below these counts, and each of its strategies sums to 1.
    pub fn fits(&self, states: u32, actions: u32) -> bool {
        let has_states = match &self.listed {
            Some(listed) => listed.is_sorted_by(|a, b| a < b) && listed.last().is_none_or(|&last| last < states),
            None => self.choices.states() <= states as usize,
        };
        let is_sound = |index: usize| {
            let total = |stage| self.play(index, stage).support().map(|(_, probability)| probability).sum::<f64>();
            let is_whole = (0..self.stages.len()).all(|stage| (total(stage) - 1.0).abs() <= SUM_TOLERANCE);
            let legal = self.choices.of(index);
            legal.is_empty() || (is_whole && legal.iter().all(|&action| action < actions))
        };
        let is_ranked = |all: &Arc<Preferences>| all.actions_below(actions);
        has_states && self.preferences.as_ref().is_none_or(is_ranked) && (0..self.listed_states()).all(is_sound)
    }

    /// The state at `index` of `choices`.
    pub(super) fn state(&self, index: usize) -> u32 {
        self.listed.as_ref().map_or(index as u32, |states| states[index])
    }

    pub(super) fn listed_states(&self) -> usize {
        self.listed.as_ref().map_or(usize::MAX, Vec::len).min(self.choices.states())
    }

    /// Whether it has a strategy of its own for `state`.
    pub fn knows(&self, state: u32) -> bool {
        self.find(state).is_some_and(|index| !self.is_uniform(index))
    }

    /// The same policy over exactly the legal actions that `side` has in `game`.
    pub fn fitted(self: &Arc<Self>, game: &Game, side: Side, names: Translation) -> Result<Arc<Self>> {
        self.fitted_to(game.choices(side), names)
    }

    /// The same policy over exactly these legal actions.
    pub fn fitted_to(self: &Arc<Self>, choices: &Arc<Choices>, names: Translation) -> Result<Arc<Self>> {
        let same_names = names.states.is_none() && names.actions.is_none();
        if same_names && self.listed.is_none() && self.choices == *choices {
            return Ok(Arc::clone(self));
        }
        let own = |state| self.find(translate(names.states, state)).filter(|&index| !self.is_uniform(index));
        let indices: Vec<_> = (0..choices.states() as u32).map(own).collect();
        let stages = (0..self.stages.len()).map(|stage| {
            Strategies::collect(choices, |state, support| {
                let legal = choices.of(state);
                let Some(index) = indices[state].filter(|_| !legal.is_empty()) else { return Ok(()) };
                for (row, probability) in self.play(index, stage).support() {
                    let action = translate(names.actions, self.choices.of(index)[row]);
                    let problem = "plays an illegal action; in an empirical game, that is one that was never tried";
                    let illegal = || Place::state(state as u32).fault("policy", problem);
                    support.push((position(legal, action).ok_or_else(illegal)?, probability));
                }
                Ok(())
            })
        });
        let fitted = Policy::new(choices, stages.collect::<Result<_>>()?, self.horizon);
        Ok(Arc::new(Policy { uniform: indices.iter().map(Option::is_none).collect(), ..fitted }))
    }

    pub(crate) fn require_fitted(&self, choices: &Arc<Choices>) -> Result<()> {
        require!(self.listed.is_none() && self.choices == *choices, "a policy is not fitted to the game");
        Ok(())
    }

    /// The index in `stages` of what is played at `step` of an episode.
    #[inline]
    pub(crate) fn stage(&self, step: u64) -> usize {
        self.stage_with(Clock::at(step, self.horizon).steps_left(self.horizon))
    }

    #[inline]
    pub(crate) fn stage_with(&self, steps_left: u32) -> usize {
        (steps_left as usize).clamp(1, self.stages.len()) - 1
    }

    #[inline]
    pub(crate) fn play(&self, index: usize, stage: usize) -> Strategy<'_> {
        let span = self.choices.span(index);
        if self.is_uniform(index) { Strategy::Uniform(span.len()) } else { self.stages[stage].get(index, span) }
    }

    #[inline]
    pub(crate) fn is_uniform(&self, index: usize) -> bool {
        self.uniform.get(index) == Some(&true)
    }

    pub(crate) fn find(&self, state: u32) -> Option<usize> {
        let index = match &self.listed {
            Some(states) => position(states, state)?,
            None => state as usize,
        };
        (index < self.choices.states() && !self.choices.span(index).is_empty()).then_some(index)
    }
}

fn translate(numbers: Option<&[u32]>, own: u32) -> u32 {
    numbers.map_or(own, |numbers| *numbers.get(own as usize).unwrap_or(&NOWHERE))
}
