//! Where an agent's samples came from, and what that shows of a certificate's premises.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::merge::Renumbering;
use super::repeated_logs::Logs;
use super::replays::{Openings, Recording};
use super::{Agent, Transition};
use crate::experience::{Counts, Sample};
use crate::random::scramble;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lineage {
    /// A mark for the first step of the agent, and of each one merged into it. A copy keeps them.
    pub origins: BTreeSet<u64>,
    /// Whether two agents with an origin in common were merged all the same.
    pub may_repeat: bool,
    /// The seed of each run that has given it a step.
    seeds: BTreeSet<u64>,
    /// Whether two of those runs had the same.
    has_shared_seed: bool,
    pub(crate) openings: Openings,
    logs: Logs,
    /// The first one found.
    flaw: Option<Flaw>,
    /// The seed of the run that is about to begin.
    #[serde(skip)]
    pub(super) announced: Option<u64>,
}

/// A premise of certificates that the samples have broken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Flaw {
    Replay,
    HiddenInformation,
}

impl Lineage {
    /// Whether [`Self::note`] must be told of a step in `environment`.
    #[inline(always)]
    pub fn wants(&self, environment: u32) -> bool {
        self.announced.is_some() | self.openings.wants(environment)
    }

    /// Takes in a step that `counts` have just recorded. `seed` is the agent's.
    #[cold]
    pub fn note(&mut self, counts: &Counts, seed: u64, environment: u32, sample: Sample) {
        if counts.steps == 1 {
            let state = counts.states.state(sample.state_index);
            let step =
                [state.into(), sample.row as u64, sample.col as u64, sample.reward.to_bits(), sample.next_state.into()];
            // Runs with one seed draw alike, whichever agents play them.
            self.origins.insert(self.announced.unwrap_or_else(|| step.into_iter().fold(seed, scramble)));
        }
        if let Some(run) = self.announced.take() {
            self.has_shared_seed |= !self.seeds.insert(run);
            self.begin(counts, self.openings.recording);
        }
        self.openings.record(counts, environment, sample);
    }

    /// The next step begins a run or a log.
    pub fn begin(&mut self, counts: &Counts, recording: Recording) {
        let has_replay = self.openings.begin(counts, recording);
        self.flag(Flaw::Replay, has_replay);
    }

    /// Takes in a whole log that has just been learned.
    pub fn note_log(&mut self, steps: impl ExactSizeIterator<Item = Transition>) {
        let is_repeat = self.logs.add(steps);
        self.flag(Flaw::Replay, is_repeat);
    }

    /// Takes in that of an agent whose samples have just been added to `counts`.
    pub fn merge(&mut self, other: &Lineage, numbers: Renumbering, counts: &Counts) {
        self.may_repeat |= other.may_repeat || !self.origins.is_disjoint(&other.origins);
        self.flaw = self.flaw.or(other.flaw);
        self.has_shared_seed |= other.has_shared_seed || !self.seeds.is_disjoint(&other.seeds);
        self.origins.extend(&other.origins);
        self.seeds.extend(&other.seeds);
        let has_replay = self.openings.merge(&other.openings, numbers, counts);
        let has_repeat = self.logs.merge(&other.logs);
        self.flag(Flaw::Replay, has_replay || has_repeat);
    }

    /// Keeps what holds of the game, and what tells its copies and its runs from others.
    pub fn forget(&mut self) {
        let flaw = self.flaw.filter(|&flaw| flaw == Flaw::HiddenInformation);
        let Lineage { origins, seeds, announced, openings, .. } = std::mem::take(self);
        *self = Lineage { origins, seeds, announced, flaw, ..Lineage::default() };
        self.openings.recording = openings.recording;
    }

    fn flag(&mut self, flaw: Flaw, is_found: bool) {
        self.flaw = self.flaw.or(is_found.then_some(flaw));
    }
}

impl Agent {
    /// Tells the agent the seed of the run that it is about to play: any number that decides all of the run's draws.
    pub fn announce_run(&mut self, seed: u64) {
        self.lineage.announced = Some(seed);
    }

    /// Whether it holds the samples of a run with this seed.
    pub fn has_played_run(&self, seed: u64) -> bool {
        self.lineage.seeds.contains(&seed)
    }

    /// Tells the agent that one side of its game sees something that matters, and the other does not.
    pub fn declare_hidden_information(&mut self) {
        self.lineage.flag(Flaw::HiddenInformation, true);
    }

    /// Why its samples prove nothing, if they are known not to be independent draws of its entries.
    pub fn broken_premise(&self) -> Option<&'static str> {
        if self.lineage.may_repeat {
            return Some("some samples may count twice, since a merge allowed an overlap");
        }
        if self.lineage.has_shared_seed && self.counts.shows_chance() {
            return Some(
                "some samples count twice, since they come from two runs with the same seed, or from the same log; \
                 give each run of each agent a seed of its own",
            );
        }
        let replay = || self.lineage.openings.has_replay(&self.counts).then_some(Flaw::Replay);
        self.lineage.flaw.or_else(replay).map(|flaw| match flaw {
            Flaw::Replay => {
                "some samples count twice, since two logs, runs or simulators repeat the same random outcomes; give \
                 each log once and whole, and let a simulator take all of its draws from the seed given to its reset"
            }
            Flaw::HiddenInformation => {
                "the two players' observations differ in a way that can decide an outcome, so the game has hidden \
                 information; show both of them the whole state"
            }
        })
    }
}
