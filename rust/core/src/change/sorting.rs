//! A log that was sorted by its outcomes looks like a change, but its order is not that of time.

use rustc_hash::FxHashMap;

use crate::game::NOWHERE;

/// A log with fewer rises to expect could look sorted by chance.
const LEAST_EXPECTED: f64 = 6.0;

/// Whether, within its entries, the next states or the rewards rise or fall far less often than in a random order. A
/// log in which each step goes on from the last, through several states, is never taken for sorted.
pub(crate) fn looks_sorted(steps: impl Iterator<Item = ([u32; 3], u32, f64)>) -> bool {
    let (mut by_entry, mut reached, mut jumps, mut moves) = (FxHashMap::<_, Vec<_>>::default(), NOWHERE, 0, 0);
    for (entry, next_state, reward) in steps {
        jumps += usize::from(reached != NOWHERE && reached != entry[0]);
        moves += usize::from(next_state != NOWHERE && next_state != entry[0]);
        reached = next_state;
        by_entry.entry(entry).or_default().push([f64::from(next_state), reward]);
    }
    let is_sorted_by = |part: usize| {
        let (mut rises, mut falls, mut expected) = (0.0, 0.0, 0.0);
        for outcomes in by_entry.values() {
            let mut values: Vec<_> = outcomes.iter().map(|outcome| outcome[part]).collect();
            rises += values.windows(2).filter(|pair| pair[0] < pair[1]).count() as f64;
            falls += values.windows(2).filter(|pair| pair[0] > pair[1]).count() as f64;
            values.sort_by(f64::total_cmp);
            let ties: f64 = values.chunk_by(|a, b| a == b).map(|equal| (equal.len() as f64).powi(2)).sum();
            expected += (values.len() as f64 - ties / values.len() as f64) / 2.0;
        }
        expected >= LEAST_EXPECTED && f64::min(rises, falls) < expected / 4.0
    };
    moves <= 4 * jumps && (0..2).any(is_sorted_by)
}
