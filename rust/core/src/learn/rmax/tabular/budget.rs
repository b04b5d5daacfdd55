//! A cap on planning, counted in work so that runs stay repeatable.
//!
//! Entries that are known by degree change at almost every step, and each change may touch the whole plan. So each
//! step earns credit, and a repair starts only while there is some. It always runs to its end, and may leave a debt.

use serde::{Deserialize, Serialize};

use crate::Work;
use crate::experience::Counts;

/// In entries read, for each layer of the plan.
const CREDIT_PER_STEP: f64 = 200.0;
const MOST_CREDIT: f64 = 200_000.0;

/// What a backup costs besides its state's entries, and what an LP costs in backups.
const COST_OF_A_BACKUP: f64 = 4.0;
const BACKUPS_PER_LP: f64 = 100.0;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Budget {
    /// What has been spent and not yet earned again.
    spent: f64,
    /// The step up to which credit has been earned.
    steps: u64,
    /// The work of the planning under way. It is paid for at its end, so that an interruption changes nothing.
    pub unpaid: Work,
}

impl Budget {
    /// Adds what the steps since the last call have earned, and returns whether there is credit.
    pub fn allows_repair(&mut self, counts: &Counts) -> bool {
        let earned = counts.steps.saturating_sub(self.steps) as f64 * CREDIT_PER_STEP;
        self.spent = (self.spent - earned).max(0.0);
        self.steps = counts.steps;
        self.spent < MOST_CREDIT
    }

    pub fn pay(&mut self, counts: &Counts, layers: u32) {
        let work = std::mem::take(&mut self.unpaid);
        let entries_per_state = counts.states.entries() as f64 / counts.states.index_count() as f64;
        let backups = work.stage_games as f64 + BACKUPS_PER_LP * work.lp_solves as f64;
        self.spent += backups * (COST_OF_A_BACKUP + entries_per_state) / f64::from(layers);
    }
}
