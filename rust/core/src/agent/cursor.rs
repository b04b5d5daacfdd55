//! Where one environment's play stands. All that is learned is shared; this is not.

use serde::{Deserialize, Serialize};

use crate::game::Clock;
use crate::random::{Generator, Stream};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cursor {
    #[serde(default)]
    pub clock: Clock,
    /// The steps observed of the current episode.
    #[serde(default)]
    pub episode_steps: u64,
    /// The agent's steps, in all environments, before that episode. Without it, there was no other environment.
    #[serde(default)]
    pub began_after: Option<u64>,
    /// Where the last step led, if `episode_steps` is above 0, or `NOWHERE` if another agent took that step.
    #[serde(default)]
    pub reached: u32,
    pub generator: Generator,
}

impl Cursor {
    pub fn new(seed: u64) -> Self {
        Cursor {
            clock: Clock::default(),
            episode_steps: 0,
            began_after: None,
            reached: 0,
            generator: Generator::new(seed, Stream::Agent),
        }
    }

    pub fn start_episode(&mut self) {
        self.clock = Clock::default();
        self.episode_steps = 0;
        self.began_after = None;
    }

    /// Moves on by a step. The clock starts over after the last step of an episode, and when the plan has changed.
    #[inline]
    pub fn advance(&mut self, horizon: Option<u32>, ends_episode: bool, has_new_plan: bool) {
        self.clock.tick(horizon, ends_episode | has_new_plan);
        self.episode_steps = if ends_episode { 0 } else { self.episode_steps + 1 };
        if ends_episode {
            self.began_after = None;
        }
    }
}
