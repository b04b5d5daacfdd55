//! An MDP without cycles needs one backup of each state, after its successors.

use super::Optimum;
use super::backup::Backup;
use crate::game::Table;
use crate::stage::larger;
use crate::{Context, Result};

const UNSEEN: u32 = 0;
const ON_PATH: u32 = u32::MAX;

/// Returns `None` at the first cycle. `reward_error` bounds the rounding error in the table's rewards.
pub(super) fn solve(table: &Table, discount: f64, reward_error: f64, context: &mut Context) -> Result<Option<Optimum>> {
    // By state, once it is solved: the most steps that an episode can take from it, and at least 1.
    let mut heights = vec![UNSEEN; table.states()];
    let mut values = vec![0.0; table.states()];
    let mut rows = vec![0; table.states()];
    let mut magnitude = 0.0;
    // A state is on the stack once to push its successors, and again to be backed up.
    let mut stack = Vec::new();
    for root in (0..table.states() as u32).rev() {
        context.poll_at(root as usize)?;
        stack.push(root);
        while let Some(&state) = stack.last() {
            let index = state as usize;
            if heights[index] != UNSEEN && heights[index] != ON_PATH {
                stack.pop();
                continue;
            }
            heights[index] = ON_PATH;
            let shape = table.shapes[index];
            let waiting = stack.len();
            let mut height = 0;
            for entry in &table.entries[shape.entries()] {
                for &target in &table.targets[entry.span()] {
                    match heights[target as usize] {
                        ON_PATH => return Ok(None),
                        UNSEEN => stack.push(target),
                        below => height = height.max(below),
                    }
                }
            }
            if stack.len() == waiting {
                if shape.rows > 0 {
                    let greedy = Backup::uncapped(table, &values, discount).greedy(shape);
                    values[index] = greedy.value;
                    rows[index] = greedy.row;
                    magnitude = larger(magnitude, greedy.value.abs());
                }
                heights[index] = height + 1;
                stack.pop();
            }
        }
    }
    context.work.stage_games += table.states() as u64;
    let steps = f64::from(heights.into_iter().max().unwrap_or(0)).min(1.0 / (1.0 - discount));
    let underflow = f64::MIN_POSITIVE * f64::from(magnitude > 0.0);
    let gap = steps * (f64::EPSILON * f64::from(table.widest + 3) * magnitude + underflow + reward_error);
    Ok(Some(Optimum { values, gap, rows }))
}
