//! A cheap stand-in for the backups of a large state between two repairs.
//!
//! A **snapshot** is the state's stage game as of its last backup, less what its own entries have lost since. It
//! follows a change in constant or logarithmic time. It is no part of the invariant: the state still waits for the
//! next repair.

use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use crate::game::{Shape, Strategy, Table};
use crate::solve::backup::Backup;

/// A state gets a snapshot if its backup reads more entries and successors than this.
const CHEAP_BACKUP: usize = 160;

/// The same in a game, where an adversary can exploit a strategy that is out of date.
const CHEAP_STAGE_GAME: usize = 1000;

/// A snapshot expires once its state has had one change for every this many entries.
const ENTRIES_PER_CHANGE: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// At 0, the state needs a backup.
    changes_left: usize,
    kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Kind {
    /// Without an adversary, the best row is played.
    Rows(BinaryHeap<RankedRow>),
    /// With one, the strategy stays while it earns its value against the columns that are in fact played.
    Columns {
        /// By column: what the strategy earns there, less what it guaranteed.
        residuals: Vec<f64>,
        /// The sum of the played columns' residuals.
        surplus: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct RankedRow {
    q_value: f64,
    preference: u32,
    row: u16,
}

impl Ord for RankedRow {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.q_value.total_cmp(&other.q_value).then((self.preference, self.row).cmp(&(other.preference, other.row)))
    }
}

impl PartialOrd for RankedRow {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Eq for RankedRow {}

impl Snapshot {
    #[inline]
    pub fn suits(model: &Table, shape: Shape) -> bool {
        let reads: usize = model.entries[shape.entries()].iter().map(|entry| 1 + entry.len as usize).sum();
        reads > if shape.cols == 1 { CHEAP_BACKUP } else { CHEAP_STAGE_GAME }
    }

    /// Of a state with one column, which is about to be backed up.
    pub fn of_rows(backup: Backup, shape: Shape, preference: impl Fn(usize) -> u64) -> Self {
        let ranked = |(row, entry)| RankedRow {
            q_value: backup.entry(entry),
            preference: preference(row) as u32,
            row: row as u16,
        };
        Self::new(shape, Kind::Rows(shape.entries().enumerate().map(ranked).collect()))
    }

    /// Of a state with more columns, which has just been backed up and got `strategy`.
    pub fn of_columns(backup: Backup, shape: Shape, strategy: Strategy) -> Self {
        let mut residuals = vec![0.0; shape.cols()];
        for (row, probability) in strategy.support() {
            for (earned, entry) in residuals.iter_mut().zip(shape.row(row)) {
                *earned += probability * backup.entry(entry);
            }
        }
        let guaranteed = residuals.iter().copied().fold(f64::INFINITY, f64::min);
        residuals.iter_mut().for_each(|earned| *earned -= guaranteed);
        Self::new(shape, Kind::Columns { residuals, surplus: 0.0 })
    }

    fn new(shape: Shape, kind: Kind) -> Self {
        Snapshot { changes_left: shape.entries().len().div_ceil(ENTRIES_PER_CHANGE), kind }
    }

    #[inline]
    pub fn has_expired(&self) -> bool {
        self.changes_left == 0
    }

    /// The row to play, unless the strategy of the last backup stands.
    #[inline]
    pub fn best_row(&self) -> Option<usize> {
        match &self.kind {
            Kind::Rows(rows) => rows.peek().map(|best| best.row.into()),
            Kind::Columns { .. } => None,
        }
    }

    /// Takes note that the entry in `row` and `col` has lost `fall`. `strategy` is that of the last backup.
    pub fn lower(&mut self, (row, col): (usize, usize), fall: f64, strategy: Strategy) {
        let is_followed = match &mut self.kind {
            Kind::Rows(rows) => {
                let best = rows.peek_mut().filter(|best| usize::from(best.row) == row);
                best.map(|mut best| best.q_value -= fall).is_some()
            }
            Kind::Columns { residuals, surplus } => {
                *surplus += residuals[col];
                residuals[col] -= strategy.probability(row) * fall;
                *surplus >= 0.0
            }
        };
        self.changes_left = if is_followed { self.changes_left.saturating_sub(1) } else { 0 };
    }

    /// Whether this, read from a checkpoint, can be used for a state of this `shape`.
    pub fn fits(&self, shape: Shape) -> bool {
        match &self.kind {
            Kind::Rows(rows) => rows.iter().all(|ranked| ranked.row < shape.rows),
            Kind::Columns { residuals, .. } => residuals.len() == shape.cols(),
        }
    }
}
