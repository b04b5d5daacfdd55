//! An agent as bytes. Loading replays the saved facts through the calls that made them, so that no index in a
//! file is trusted. `docs/checkpoints.md` gives the layout: a change to a saved struct needs a new version.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::agent::{Agent, Setup};
use super::experience::Tally;
use super::method::Method;
use super::minimax_q::Estimates;
use super::rmax::{Progress, RMax};
use crate::encoding::{damaged, decode, encode, ensure};
use crate::game::{NOWHERE, Policy};
use crate::random::Generator;
use crate::{Result, Work, limits};

/// A saved agent.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// All that it has seen and learned. Every later version reads this.
    pub durable: Vec<u8>,
    /// Its plan, with which it goes on exactly as it would have. It may be left empty; the agent then plans anew.
    pub plan: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Durable<'a> {
    setup: Setup,
    generator: Generator,
    work: Work,
    replans: u64,
    reward_range: (f64, f64),
    /// By slot, from 1.
    states: Cow<'a, [u32]>,
    /// Each opened state with both sides' legal actions, in the order of opening.
    openings: Vec<(u32, [Cow<'a, [u32]>; 2])>,
    /// By entry, from 1.
    tallies: Cow<'a, [Tally]>,
    learned: Learned<'a>,
}

#[derive(Serialize, Deserialize)]
enum Learned<'a> {
    Model { progress: Progress, known: Vec<Known<'a>> },
    Values(Cow<'a, Estimates>),
}

/// A known entry as it stands in the model, with successors by slot.
#[derive(Serialize, Deserialize)]
struct Known<'a> {
    entry: u32,
    reward: f64,
    successors: Cow<'a, [u32]>,
    probabilities: Cow<'a, [f64]>,
}

/// The repaired plan, and E3's policy for exploiting.
type Cache<'a> = (&'a [u8], Option<&'a [u8]>);

impl Agent {
    /// The agent as bytes.
    pub fn save(&self) -> Result<Checkpoint> {
        let experience = &self.experience;
        let mut slots: Vec<_> = experience.opened_slots().collect();
        slots.sort_unstable_by_key(|&slot| experience.listings[slot]);
        let opening = |slot: usize| (experience.states[slot], [0, 1].map(|side| experience.legal(slot, side).into()));
        let (learned, plan) = match &self.method {
            Method::RMax(rmax) => save_model(rmax, None)?,
            Method::E3(e3) => save_model(&e3.escape, e3.exploit())?,
            Method::MinimaxQ(method) => (Learned::Values(Cow::Borrowed(&method.estimates)), Vec::new()),
        };
        let durable = Durable {
            setup: self.setup,
            generator: self.generator.clone(),
            work: self.work,
            replans: self.replans,
            reward_range: experience.reward_range,
            states: experience.states[1..].into(),
            openings: slots.into_iter().map(opening).collect(),
            tallies: experience.tallies[1..].into(),
            learned,
        };
        Ok(Checkpoint { durable: encode(&durable)?, plan })
    }

    /// The agent that was saved.
    pub fn load(checkpoint: &Checkpoint) -> Result<Agent> {
        let saved: Durable = decode(&checkpoint.durable)?;
        let mut agent = Agent::new(saved.setup)?;
        (agent.generator, agent.work, agent.replans) = (saved.generator, saved.work, saved.replans);
        ensure(agent.generator.is_running(), "generator")?;
        ensure([saved.work.stage_games, saved.work.lp_solves, saved.replans].iter().all(|&n| n < 1 << 62), "counters")?;
        for (slot, &state) in (1..).zip(&saved.states[..]) {
            ensure(state != NOWHERE && agent.experience.slot(state) == slot, "states")?;
        }
        let entries = saved.openings.iter().map(|(_, [rows, cols])| rows.len() * cols.len());
        ensure(entries.sum::<usize>() == saved.tallies.len(), "counts")?;
        for (state, [rows, cols]) in &saved.openings {
            ensure(agent.experience.opened(*state).is_none(), "states")?;
            agent.open(*state, agent.first_lists(*state, [Some(rows), Some(cols)])?)?;
        }
        agent.restore_tallies(saved.tallies.into_owned(), saved.reward_range)?;
        match saved.learned {
            Learned::Model { progress, known } => agent.restore_model(progress, &known, &checkpoint.plan)?,
            Learned::Values(estimates) => agent.restore_estimates(estimates.into_owned())?,
        }
        Ok(agent)
    }

    fn restore_tallies(&mut self, tallies: Vec<Tally>, (lowest, highest): (f64, f64)) -> Result<()> {
        for tally in &tallies {
            let visits: u64 = tally.counts.iter().map(|count| u64::from(count.times)).sum();
            let is_ordered =
                tally.counts.is_sorted_by_key(|count| count.state) && tally.counts.iter().all(|c| c.times > 0);
            let is_mean =
                if visits == 0 { tally.mean_reward == 0.0 } else { tally.mean_reward.abs() <= self.reward_limit() };
            ensure(visits == tally.visits && is_ordered && is_mean, "counts")?;
            self.experience.steps += visits;
            self.experience.tried += u64::from(visits > 0);
        }
        if self.experience.steps > 0 {
            ensure(lowest <= highest && self.refusal(lowest).or(self.refusal(highest)).is_none(), "rewards")?;
            self.experience.reward_range = (lowest, highest);
        }
        self.experience.tallies.splice(1.., tallies);
        Ok(())
    }

    fn restore_model(&mut self, progress: Progress, known: &[Known], plan: &[u8]) -> Result<()> {
        let limit = self.reward_limit();
        let (experience, rmax) = (&self.experience, self.method.explorer_mut().ok_or_else(|| damaged("algorithm"))?);
        let (settings, first) = (progress.settings, rmax.progress.settings);
        let is_set = settings.known_after > 0 && settings.r_max.abs() <= 64.0 * limit;
        let is_timed = (1..=settings.horizon.unwrap_or(1)).contains(&progress.steps_left.into());
        let is_allowed = rmax.rules.options.allow(settings) && settings.horizon.is_some() == first.horizon.is_some();
        ensure(is_set && is_timed && is_allowed && progress.tolerance.is_sound(), "settings")?;
        *rmax = RMax::resume(rmax.rules, progress, experience)?;

        let mut owners = limits::filled(0, experience.tallies.len())?;
        experience.opened_slots().for_each(|slot| owners[experience.shapes[slot].entries()].fill(slot));
        let optimist = &mut rmax.optimist;
        for Known { entry, reward, successors, probabilities } in known {
            let (entry, total) = (*entry as usize, probabilities.iter().sum::<f64>());
            let is_due = (1..owners.len()).contains(&entry) && experience.tallies[entry].visits >= settings.known_after;
            let is_spread = successors.len() == probabilities.len()
                && probabilities.iter().all(|&p| p > 0.0)
                && total <= 1.0 + 1e-12;
            let is_linked = successors.iter().all(|&slot| (1..experience.states.len()).contains(&(slot as usize)));
            let is_paid = *reward >= -limit && *reward <= settings.r_max;
            ensure(is_due && !optimist.is_known(entry) && is_spread && is_linked && is_paid, "model")?;
            let stored =
                optimist.model.store(*reward, successors.iter().copied().zip(probabilities.iter().copied()))?;
            optimist.admit(experience.shapes[owners[entry]], owners[entry], entry, stored);
        }
        let due = experience.tallies.iter().filter(|tally| tally.visits >= settings.known_after).count();
        ensure(known.len() == due, "model")?;

        if !plan.is_empty() {
            let (cache, exploit): Cache = decode(plan)?;
            optimist.plan.restore(&optimist.model, cache)?;
            if let (Method::E3(e3), Some(bytes)) = (&mut self.method, exploit) {
                e3.exploit = Some((e3.escape.version, Policy::from_bytes(bytes)?));
            }
        }
        Ok(())
    }

    fn restore_estimates(&mut self, saved: Estimates) -> Result<()> {
        let Method::MinimaxQ(method) = &mut self.method else { return Err(damaged("algorithm")) };
        let sizes = |e: &Estimates| [e.q.len(), e.values.len(), e.strategies[0].len(), e.strategies[1].len()];
        let is_valued =
            saved.q.iter().chain(saved.values.iter().flatten()).all(|value| value.abs() <= 2.0 * limits::VALUE);
        let is_played =
            saved.strategies.iter().flatten().chain(&saved.learning_rate).all(|p| (0.0..1.0 + 1e-9).contains(p));
        ensure(sizes(&saved) == sizes(&method.estimates) && is_valued && is_played, "values")?;
        method.estimates = saved;
        Ok(())
    }

    fn reward_limit(&self) -> f64 {
        self.rewards.1.max(-self.rewards.0)
    }
}

fn save_model<'a>(rmax: &'a RMax, exploit: Option<&Policy>) -> Result<(Learned<'a>, Vec<u8>)> {
    let model = &rmax.optimist.model;
    let save = |&entry: &u32| {
        let stored = model.entries[entry as usize];
        let (successors, probabilities) =
            (model.targets[stored.span()].into(), model.probabilities[stored.span()].into());
        Known { entry, reward: stored.reward, successors, probabilities }
    };
    let learned = Learned::Model { progress: rmax.progress, known: rmax.optimist.known.iter().map(save).collect() };
    let (plan, exploit) = (rmax.optimist.plan.save()?, exploit.map(Policy::to_bytes).transpose()?);
    let cache: Cache = (&plan, exploit.as_deref());
    Ok((learned, encode(&cache)?))
}
