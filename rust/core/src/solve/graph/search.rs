//! The depth-first search for strongly connected components (Gabow, 2000), without recursion.

use crate::game::Table;

const UNSEEN: u32 = 0;
const DONE: u32 = u32::MAX;

/// The states by which a table's numbering is judged.
const SAMPLE: usize = 256;

/// Calls `visit` with each component, after those that it leads to. A component lists each state after its successors,
/// unless a cycle forbids that.
///
/// Returns false if it gave up, because `visit` returned false or a component has more than `most_members`.
#[inline]
pub(in crate::solve) fn search<'a>(
    roots: impl ExactSizeIterator<Item = u32>,
    most_members: usize,
    successors: impl Fn(usize) -> &'a [u32],
    mut visit: impl FnMut(&[u32]) -> bool,
) -> bool {
    // A state that waits for its component is marked with its place among those that wait, counted from 1.
    let mut marks = vec![UNSEEN; roots.len()];
    let mut waiting = 0;
    // The place of the first state of each component on the path.
    let mut boundaries = Vec::new();
    let mut finished = Vec::new();
    let mut path = Vec::new();
    for root in roots {
        if marks[root as usize] != UNSEEN {
            continue;
        }
        let (mut state, mut unexplored, mut boundary) = (root, successors(root as usize).iter(), 1);
        waiting += 1;
        marks[root as usize] = waiting;
        loop {
            if let Some(&target) = unexplored.find(|&&target| marks[target as usize] != DONE) {
                let place = marks[target as usize];
                if place == UNSEEN {
                    waiting += 1;
                    marks[target as usize] = waiting;
                    boundaries.push(std::mem::replace(&mut boundary, waiting));
                    path.push((state, unexplored));
                    (state, unexplored) = (target, successors(target as usize).iter());
                    continue;
                }
                while boundary > place {
                    boundary = boundaries.pop().unwrap_or(0);
                }
                if (waiting - boundary) as usize >= most_members.max(1) {
                    return false;
                }
                continue;
            }
            finished.push(state);
            if marks[state as usize] == boundary {
                let first = finished.len() - (waiting - boundary + 1) as usize;
                finished[first..].iter().for_each(|&member| marks[member as usize] = DONE);
                if !visit(&finished[first..]) {
                    return false;
                }
                finished.truncate(first);
                waiting = boundary - 1;
                boundary = boundaries.pop().unwrap_or(0);
            }
            let Some(parent) = path.pop() else { break };
            (state, unexplored) = parent;
        }
    }
    true
}

/// Whether there are many states, and their numbers say little about which are neighbours.
pub(in crate::solve) fn is_scattered(table: &Table) -> bool {
    // Two numbers that are drawn at random are a third of the states apart, in the mean.
    table.states() > SAMPLE
        && sampled_moves(table).map(|distance| 5 * distance.abs() - table.states() as i64).sum::<i64>() > 0
}

/// All states, from the end that play moves towards. A search from those seldom has to go deep.
pub(in crate::solve) fn last_states_first(table: &Table) -> impl ExactSizeIterator<Item = u32> {
    let (states, rises) = (table.states() as u32, sampled_moves(table).map(i64::signum).sum::<i64>() >= 0);
    (0..states).map(move |index| if rises { states - 1 - index } else { index })
}

/// For some states, how much higher the number of the first next state that differs is.
fn sampled_moves(table: &Table) -> impl Iterator<Item = i64> + '_ {
    (0..table.states()).step_by(table.states() / SAMPLE + 1).filter_map(|state| {
        let successors = table.shapes[state].entries().flat_map(|entry| table.successors(entry));
        successors.map(|(target, _)| i64::from(target) - state as i64).find(|&distance| distance != 0)
    })
}
