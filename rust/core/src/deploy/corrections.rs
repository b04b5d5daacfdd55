//! How one state's samples are corrected for chance, given what the next states are worth: a penalty for each rarely
//! played action, and samples borrowed from the most played entries.

use std::cmp::Reverse;

use crate::estimate::{View, is_random};

/// An action must lead the usual one by about this many standard errors to be played in its place.
const STANDARD_ERRORS: f64 = 2.0;

/// A difference of more standard deviations than this is not put down to chance.
const CLEAR_DEVIATIONS: f64 = 3.0;

/// The entries of a state that lend their samples to the others. More would only make the table larger.
const LENDERS: usize = 4;

/// The row and the column of an entry.
pub(super) type Cell = (usize, usize);

/// How noisy the samples are, over all states.
#[derive(Clone, Copy)]
pub(super) struct PooledNoise {
    /// The share of the repeated entries that have had two outcomes.
    pub random_share: f64,
    /// The median of the repeated rows' standard deviations.
    typical_deviation: f64,
}

/// The samples of one action, each worth `reward + discount * V(next state)`.
#[derive(Clone, Copy, Default)]
pub(super) struct RowSamples {
    visits: f64,
    pub mean: f64,
    /// Within its entries: the adversary's choice is no noise.
    deviation: f64,
    degrees_of_freedom: f64,
}

/// What each entry of a state is completed from.
#[derive(Default)]
pub(super) struct Corrections {
    /// By row: what is taken off its rewards.
    pub penalties: Vec<f64>,
    /// Entries, each with its share of a borrowed sample.
    pub lenders: Vec<(Cell, f64)>,
    /// The tried entry with the lowest mean.
    pub worst: Cell,
}

impl PooledNoise {
    /// `rows` are those of all states.
    pub fn of<'a>(view: &View, rows: impl Iterator<Item = &'a RowSamples>) -> Self {
        let repeated = view.counts.tallies.iter().filter(|tally| tally.visits > 1);
        let random_share =
            repeated.clone().filter(|tally| is_random(tally)).count() as f64 / repeated.count().max(1) as f64;
        let mut deviations: Vec<_> = rows.filter(|row| row.degrees_of_freedom > 0.0).map(|row| row.deviation).collect();
        let typical_deviation = match deviations.len() {
            0 => 0.0,
            count => *deviations.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1,
        };
        PooledNoise { random_share, typical_deviation }
    }
}

impl RowSamples {
    pub fn of(view: &View, state_index: usize, row: usize) -> Self {
        let mut all = RowSamples { visits: view.row_visits(state_index, row) as f64, ..RowSamples::default() };
        for tally in
            (0..view.cols(state_index)).map(|col| view.tally(state_index, row, col)).filter(|tally| tally.visits > 0)
        {
            let visits = tally.visits as f64;
            all.mean += visits / all.visits * view.mean(tally);
            all.deviation = libm::hypot(all.deviation, view.deviation(tally) * (visits / all.visits).sqrt());
            all.degrees_of_freedom += visits - 1.0;
        }
        RowSamples { deviation: all.deviation * (all.visits / all.degrees_of_freedom.max(1.0)).sqrt(), ..all }
    }

    /// A few samples can agree by chance, so the typical deviation stands in for theirs. Its weight falls so quickly
    /// that a large penalty elsewhere leaves no trace in a row that is well known.
    fn shrunk_deviation(&self, noise: PooledNoise) -> f64 {
        let weight = libm::exp2(-self.degrees_of_freedom);
        libm::hypot((1.0 - weight).sqrt() * self.deviation, weight.sqrt() * noise.typical_deviation)
    }

    /// The standard error of its mean.
    pub fn error(&self, noise: PooledNoise) -> f64 {
        self.shrunk_deviation(noise) / self.visits.sqrt()
    }

    /// Of the difference between the two rows' means, for samples that deviate by 1.
    fn standard_error(&self, other: &RowSamples) -> f64 {
        (self.visits.recip() + other.visits.recip()).sqrt()
    }
}

impl Corrections {
    /// `baseline` has the rows that the user's rule plays, if there is one. They have been tried.
    pub fn of(view: &View, state_index: usize, rows: &[RowSamples], noise: PooledNoise, baseline: &[usize]) -> Self {
        let mut tried: Vec<_> = (0..rows.len()).filter(|&row| rows[row].visits > 0.0).collect();
        tried.sort_by_key(|&row| (!baseline.contains(&row), Reverse(rows[row].visits as u64)));
        let Some(usual) = tried.first().map(|&row| &rows[row]) else { return Corrections::default() };

        // The noise of an action that is clearly bad, as a gamble with a large penalty is, says nothing of the others'.
        let is_beaten = |row: &RowSamples| {
            let margin = CLEAR_DEVIATIONS * row.shrunk_deviation(noise);
            tried.iter().any(|&other| rows[other].mean - row.mean > margin * row.standard_error(&rows[other]))
        };
        let reference = tried.iter().map(|&row| &rows[row]).find(|row| !is_beaten(row)).unwrap_or(usual);
        let deviation = reference.shrunk_deviation(noise);

        // The usual action has no penalty, so that none add up along the usual path.
        let error = |(index, row): (usize, &RowSamples)| match baseline {
            [] => row.visits.sqrt().recip() - usual.visits.sqrt().recip(),
            _ if baseline.contains(&index) => 0.0,
            _ => row.standard_error(usual),
        };
        let penalties = rows.iter().enumerate().map(|row| STANDARD_ERRORS * deviation * error(row)).collect();

        let tally = |(row, col): Cell| view.tally(state_index, row, col);
        let cells = tried.iter().flat_map(|&row| (0..view.cols(state_index)).map(move |col| (row, col)));
        let mean = |cell: Cell| if view.cols(state_index) == 1 { rows[cell.0].mean } else { view.mean(tally(cell)) };
        let mut cells: Vec<_> = cells.filter(|&cell| tally(cell).visits > 0).map(|cell| (cell, mean(cell))).collect();
        let worst = cells.iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or((0, 0), |&(cell, _)| cell);

        cells.sort_by_key(|&(cell, _)| Reverse(tally(cell).visits));
        // Where both sides choose, borrowed samples would shift the balance of a mixed strategy.
        cells.truncate(if tried.len() > 1 && view.cols(state_index) > 1 { 0 } else { LENDERS });
        let lent: f64 = cells.iter().map(|&(cell, _)| tally(cell).visits as f64).sum();
        let best = tried.iter().map(|&row| rows[row].mean).fold(f64::NEG_INFINITY, f64::max);
        // An entry that is far worse lends less, so that no borrowed sample costs more than a few deviations.
        let share = |cell: Cell, mean: f64| {
            let limit = CLEAR_DEVIATIONS * deviation;
            tally(cell).visits as f64 / lent * if best - mean > limit { limit / (best - mean) } else { 1.0 }
        };
        let lenders = cells.iter().map(|&(cell, mean)| (cell, share(cell, mean))).collect();
        Corrections { penalties, lenders, worst }
    }
}
