//! A cap on planning, counted in work so that runs stay repeatable.
//!
//! Entries that are known by degree change at almost every step, and each change may touch the whole plan. Most of those
//! changes alter no action. So a repair starts only while there is credit. It always runs to its end, and may leave a
//! debt. A step earns little credit. Two signs that the plan is out of date earn much:
//!
//! - a **switch**: a local backup changes the action that was about to be played;
//! - a **discovery**: a state's last untried action is tried, so the way to the unknown lies elsewhere now.

use serde::{Deserialize, Serialize};

use crate::Work;
use crate::experience::Counts;

// Credit is in entries and outcomes read.
const CREDIT_PER_STEP: f64 = 20.0;
const CREDIT_PER_SWITCH: f64 = 2_000.0;
const CREDIT_PER_DISCOVERY: f64 = 16_000.0;
const MOST_CREDIT: f64 = 200_000.0;

/// A plan's cost is divided by its layers, up to this many. The layers above those mostly play alike.
const MOST_LAYERS: u32 = 32;

/// What a backup costs besides its state's entries and outcomes, and what an LP costs in backups.
const COST_OF_A_BACKUP: f64 = 16.0;
const BACKUPS_PER_LP: f64 = 100.0;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Budget {
    /// The step from which there is credit.
    next_repair: f64,
    /// Kept for repairs that follow a discovery, or the many small changes would use it up.
    discovery_credit: f64,
    /// Whether there was a discovery since the last repair.
    has_discovery: bool,
    /// The work of the planning under way. It is paid for at its end, so that an interruption changes nothing.
    pub unpaid: Work,
}

impl Budget {
    #[inline]
    pub fn allows_repair(&self, counts: &Counts) -> bool {
        counts.steps as f64 >= self.next_repair || self.follows_discovery()
    }

    #[inline]
    fn follows_discovery(&self) -> bool {
        self.has_discovery && self.discovery_credit > 0.0
    }

    pub fn note_discovery(&mut self) {
        self.discovery_credit += CREDIT_PER_DISCOVERY;
        self.has_discovery = true;
    }

    /// Pays for the planning that has just ended: a repair if one was allowed, and else local backups.
    pub fn pay(&mut self, counts: &Counts, layers: u32, has_switched: bool) {
        let work = std::mem::take(&mut self.unpaid);
        let reads_per_state = (counts.states.entries() + counts.outcomes) as f64 / counts.states.index_count() as f64;
        let backups = work.stage_games as f64 + BACKUPS_PER_LP * work.lp_solves as f64;
        let cost = backups * (COST_OF_A_BACKUP + reads_per_state) / f64::from(layers.min(MOST_LAYERS));
        let (is_for_discovery, was_repair) = (self.follows_discovery(), self.allows_repair(counts));
        self.has_discovery &= !was_repair;
        let earned = if has_switched { CREDIT_PER_SWITCH } else { 0.0 };
        if is_for_discovery {
            self.discovery_credit -= cost;
        } else {
            let with_most_credit = counts.steps as f64 - MOST_CREDIT / CREDIT_PER_STEP;
            self.next_repair = self.next_repair.max(with_most_credit) + (cost - earned) / CREDIT_PER_STEP;
        }
    }
}
