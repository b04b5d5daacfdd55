//! A component in which every state is worth the most that leaving can pay, as when a goal can be reached for sure.

use crate::solve::Optimum;
use crate::solve::graph::Inflow;
use crate::solve::stopping::Stopping;
use crate::stage::larger;

/// Returns `None` unless each state can make sure of that most, by entries that lose none of it.
pub(super) fn solve(mdp: &Stopping) -> Option<Optimum> {
    let entries = || mdp.table.entries.iter().map(|entry| entry.reward).zip(mdp.endings.iter().copied());
    let ceiling = entries().fold(0.0, |ceiling, (reward, ending)| larger(ceiling, reward / ending));
    let slack = f64::EPSILON * f64::from(mdp.table.widest + 16) * ceiling;
    let floor = ceiling - slack;
    let may_be_best =
        |&(reward, ending): &(f64, f64)| reward != 0.0 && ending > 0.0 && reward + mdp.reward_error >= floor * ending;
    let error = entries().filter(may_be_best).fold(0.0, |error, (_, ending)| larger(error, mdp.reward_error / ending));
    if ceiling == f64::INFINITY || error > super::TIGHT * ceiling {
        return None;
    }
    let loses_nothing = |entry: usize| mdp.reward(entry) >= floor * mdp.endings[entry];
    let (mut rows, mut can_end) = (vec![0; mdp.states()], vec![false; mdp.states()]);
    for (state, shape) in mdp.table.shapes.iter().enumerate() {
        let best_rows = (0..).zip(shape.entries()).filter(|&(_, entry)| loses_nothing(entry));
        let (row, entry) = best_rows.max_by(|(_, a), (_, b)| mdp.endings[*a].total_cmp(&mdp.endings[*b]))?;
        (rows[state], can_end[state]) = (row as u32 as u16, mdp.endings[entry] > 0.0);
    }
    Inflow::new(mdp).steer(mdp, &mut can_end, loses_nothing, &mut rows);
    let values = vec![ceiling; mdp.states()];
    (!can_end.contains(&false)).then_some(Optimum { values, gap: 2.0 * slack + error, rows, is_exact: true })
}
