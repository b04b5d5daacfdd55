//! Reads parts of a table into the cache. Such short loops keep many fetches under way at once, where the work
//! itself would wait for one after another.

use crate::game::Table;

/// The states whose entries are fetched together.
const BATCH: usize = 64;

/// Both ends of each entry's successors.
pub(super) fn successors(table: &Table, entries: impl Iterator<Item = usize>) {
    let spans = entries.map(|entry| table.entries[entry].span()).filter(|span| !span.is_empty());
    let read = |at: usize| u64::from(table.targets[at]) ^ table.probabilities[at].to_bits();
    std::hint::black_box(spans.fold(0, |sum, span| sum ^ read(span.start) ^ read(span.end - 1)));
}

/// The first and the last entry of each of `states`, and their successors.
pub(super) fn states(table: &Table, states: &[u32]) {
    // A small table stays in the cache.
    if table.targets.len() + table.entries.len() < 1 << 15 {
        return;
    }
    let shapes = states.iter().map(|&state| table.shapes[state as usize]);
    std::hint::black_box(shapes.clone().fold(0, |sum, shape| sum ^ shape.first));
    let spans = shapes.map(|shape| shape.entries()).filter(|entries| !entries.is_empty());
    let entries = spans.flat_map(|entries| [entries.start, entries.end - 1]);
    std::hint::black_box(entries.clone().fold(0, |sum, entry| sum ^ table.entries[entry].start));
    successors(table, entries);
}

/// Goes through `order`, and fetches its states ahead.
pub(super) fn visit<'a>(table: &'a Table, order: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    order.chunks(BATCH).flat_map(|batch| {
        states(table, batch);
        batch.iter().copied()
    })
}
