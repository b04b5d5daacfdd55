//! A block of an MDP's states in tiles of eight, so that one vector instruction serves a whole tile.
//!
//! Each lane adds up the same terms in the same order as [`Backup::entry`], and so gets the same bits.

use std::array::from_fn;

use multiversion::multiversion;
use rustc_hash::FxHashMap;

use crate::game::{Shape, Table};
use crate::solve::backup::Backup;
use crate::stage::larger;

const LANES: usize = 8;

type Lanes = [f64; LANES];

/// One row of eight states.
struct Row {
    /// The index of its rewards in `numbers`.
    rewards: u32,
    /// How many of `terms` are its own.
    terms: u32,
}

/// One successor of eight entries.
struct Term {
    /// The index of their probabilities in `numbers`.
    probabilities: u32,
    /// Their index in `targets`, or the first of them if they are consecutive states.
    targets: u32,
    is_consecutive: bool,
}

#[derive(Default)]
pub(super) struct Tiles {
    /// By tile: its number of rows.
    heights: Vec<u16>,
    rows: Vec<Row>,
    terms: Vec<Term>,
    /// Each distinct set of eight rewards or probabilities, once.
    numbers: Vec<Lanes>,
    targets: Vec<[u32; LANES]>,
}

impl Tiles {
    /// Returns `None` if the states differ so much in size that padding would double the work.
    pub fn new(table: &Table, shapes: &[Shape]) -> Option<Self> {
        let mut tiles = Tiles::default();
        let mut indices = FxHashMap::default();
        let mut intern = |numbers: &mut Vec<Lanes>, lanes: Lanes| {
            *indices.entry(lanes.map(f64::to_bits)).or_insert_with(|| {
                numbers.push(lanes);
                numbers.len() as u32 - 1
            })
        };
        let unpadded_work: usize =
            shapes.iter().flat_map(|shape| &table.entries[shape.entries()]).map(|entry| 1 + entry.len as usize).sum();
        for tile in shapes.chunks(LANES) {
            let height = tile.iter().map(|shape| shape.rows).max()?.max(1);
            tiles.heights.push(height);
            for row in 0..usize::from(height) {
                // A state with fewer rows repeats its first, and one without any is worth 0.
                let entries: [_; LANES] = from_fn(|lane| {
                    let entries = tile.get(lane).map_or(&[][..], |shape| &table.entries[shape.entries()]);
                    entries.get(row).or(entries.first()).copied().unwrap_or_default()
                });
                let terms = entries.iter().map(|entry| entry.len).max()?;
                tiles.rows.push(Row { rewards: intern(&mut tiles.numbers, entries.map(|entry| entry.reward)), terms });
                for term in 0..terms as usize {
                    // An entry with fewer successors is padded with ones of probability 0.
                    let outcomes = entries.map(|entry| entry.span().nth(term));
                    let probabilities =
                        intern(&mut tiles.numbers, outcomes.map(|at| at.map_or(0.0, |at| table.probabilities[at])));
                    let targets = outcomes.map(|at| at.map_or(0, |at| table.targets[at]));
                    let is_consecutive = targets.is_sorted_by(|a, b| a + 1 == *b);
                    let first = if is_consecutive { targets[0] } else { tiles.targets.len() as u32 };
                    tiles.targets.extend((!is_consecutive).then_some(targets));
                    tiles.terms.push(Term { probabilities, targets: first, is_consecutive });
                }
                let padded_work = LANES * (tiles.rows.len() + tiles.terms.len());
                if padded_work > 2 * unpadded_work + LANES * LANES {
                    return None;
                }
            }
        }
        Some(tiles)
    }

    pub fn sweep(&self, backup: Backup, new: &mut [f64], greedy_rows: &mut [u16]) {
        sweep(self, backup.values, backup.discount, new, greedy_rows);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn sweep(tiles: &Tiles, values: &[f64], discount: f64, new: &mut [f64], greedy_rows: &mut [u16]) {
    let mut rows = &tiles.rows[..];
    let mut terms = &tiles.terms[..];
    let ((new, new_rest), (greedy_rows, greedy_rest)) = (new.as_chunks_mut(), greedy_rows.as_chunks_mut());
    // The last tile may have fewer states. It is written whole and then cut, so that the loop handles only whole vectors.
    let (mut last_new, mut last_greedy) = ([0.0; LANES], [0; LANES]);
    let outputs = new.iter_mut().zip(greedy_rows).chain([(&mut last_new, &mut last_greedy)]);
    for (&height, (new, greedy_rows)) in tiles.heights.iter().zip(outputs) {
        let mut best = [f64::NEG_INFINITY; LANES];
        // Rows are counted in floats, so that the comparison of values can select them too.
        let mut best_row = [0.0; LANES];
        for (index, row) in rows.split_off(..usize::from(height)).unwrap_or_default().iter().enumerate() {
            let mut expected = [0.0; LANES];
            for term in terms.split_off(..row.terms as usize).unwrap_or_default() {
                let probabilities = &tiles.numbers[term.probabilities as usize];
                let at = term.targets as usize;
                if term.is_consecutive {
                    let successors = &values[at..at + LANES];
                    expected = from_fn(|lane| expected[lane] + probabilities[lane] * successors[lane]);
                } else {
                    expected = gather(expected, probabilities, &tiles.targets[at], values);
                }
            }
            let rewards = &tiles.numbers[row.rewards as usize];
            let value: Lanes = from_fn(|lane| rewards[lane] + discount * expected[lane]);
            best_row = from_fn(|lane| if value[lane] > best[lane] { index as f64 } else { best_row[lane] });
            best = from_fn(|lane| larger(best[lane], value[lane]));
        }
        *new = best;
        // Adding 2^52 leaves a small whole number in the low bits, with no conversion.
        *greedy_rows = best_row.map(|row| (row + (1u64 << 52) as f64).to_bits() as u16);
    }
    new_rest.copy_from_slice(&last_new[..new_rest.len()]);
    greedy_rest.copy_from_slice(&last_greedy[..greedy_rest.len()]);
}

/// Adds one term to `expected`, for successors that are not consecutive.
#[inline(always)]
fn gather(expected: Lanes, probabilities: &Lanes, targets: &[u32; LANES], values: &[f64]) -> Lanes {
    let successors = targets.map(|target| values[target as usize]);
    from_fn(|lane| successors[lane] * probabilities[lane] + expected[lane])
}
