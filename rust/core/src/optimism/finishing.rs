//! How far ahead an agent must look to finish a costly episode, when circling at a cheap step puts that cost off.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::estimate::UNPLAYED;
use crate::experience::{Counts, Tally};
use crate::game::NOWHERE;

/// The effective horizon at which circling at the cheapest step costs twice as much as finishing. It is 0 unless
/// episodes have ended, and have cost on average.
pub(super) fn horizon(counts: &Counts) -> f64 {
    let paid = -counts.mean_over_steps(|tally| tally.mean_reward) / counts.mean_over_steps(Tally::ending_frequency);
    if !(paid > 0.0 && paid.is_finite()) {
        return 0.0;
    }
    let costs = counts.tallies.iter().map(|tally| -tally.mean_reward).filter(|&cost| cost > 0.0);
    // What episodes have cost includes the exploring, so it is only an upper bound.
    2.0 * paid.min(cost_of_finishing(counts)) / costs.fold(f64::INFINITY, f64::min)
}

/// The cheapest known way to an end from the costliest start, by Dijkstra's method from the ends backwards. An outcome
/// costs as much as trying for it until it comes.
fn cost_of_finishing(counts: &Counts) -> f64 {
    // No way leads on from a state never played, so its index is free to stand for the end.
    let end = UNPLAYED;
    let mut ways_in = vec![Vec::new(); counts.states.index_count()];
    for state_index in counts.states.opened_indices() {
        for tally in counts.of(state_index) {
            for (state, times) in tally.times_by_state() {
                if let Some(next) = if state == NOWHERE { Some(end) } else { counts.states.opened(state) } {
                    ways_in[next].push((state_index, (-tally.mean_reward).max(0.0) * tally.visits as f64 / times));
                }
            }
        }
    }
    // Floats that are not negative are in the order of their bits.
    let (mut costs, mut queue) = (vec![None; ways_in.len()], BinaryHeap::from([Reverse((0, end))]));
    while let Some(Reverse((bits, state_index))) = queue.pop() {
        if costs[state_index].is_none() {
            let cost = *costs[state_index].insert(f64::from_bits(bits));
            queue.extend(ways_in[state_index].iter().map(|&(from, step)| Reverse(((cost + step).to_bits(), from))));
        }
    }
    counts.start_frequencies().iter().filter_map(|&(state_index, _)| costs[state_index]).fold(0.0, f64::max)
}
