//! A component in which every state is worth the most that leaving can pay, as when a goal can be reached for sure.

use crate::game::Shape;
use crate::solve::Optimum;
use crate::solve::backup::Greedy;
use crate::solve::graph::Inflow;
use crate::solve::stopping::Stopping;
use crate::stage::larger;

/// Returns `None` unless each state can make sure of that ceiling, by entries that lose none of it.
pub(super) fn solve(mdp: &Stopping) -> Option<Optimum> {
    let ceiling = payoffs(mdp).fold(f64::NEG_INFINITY, |ceiling, (reward, ending)| larger(ceiling, reward / ending));
    // Play that never ends earns at most 0.
    if ceiling <= 0.0
        && let Some(optimum) = with_ceiling(mdp, 0.0)
    {
        return Some(optimum);
    }
    if ceiling == 0.0 || !ceiling.is_finite() {
        return None;
    }
    let mut optimum = with_ceiling(mdp, ceiling)?;
    let inflow = Inflow::new(mdp);
    // A negative ceiling holds only if play must end.
    if ceiling < 0.0 {
        return inflow.all_policies_end(mdp).then_some(optimum);
    }
    let ends = |(shape, &row): (&Shape, &u16)| mdp.endings[shape.entry(row.into(), 0)] > 0.0;
    let mut can_end: Vec<_> = mdp.table.shapes.iter().zip(&optimum.rows).map(ends).collect();
    inflow.steer(mdp, &mut can_end, |entry| loses_nothing(mdp, entry, ceiling), &mut optimum.rows);
    (!can_end.contains(&false)).then_some(optimum)
}

/// In each state, the row that is likeliest to end among those that lose nothing of `ceiling`.
fn with_ceiling(mdp: &Stopping, ceiling: f64) -> Option<Optimum> {
    let mut rows = Vec::with_capacity(mdp.states());
    for shape in &mdp.table.shapes {
        let ending = |entry| if loses_nothing(mdp, entry, ceiling) { mdp.endings[entry] } else { f64::NEG_INFINITY };
        let likeliest = Greedy::among(shape.entries().map(ending));
        rows.push((likeliest.value >= 0.0).then_some(likeliest.row)?);
    }
    let floor = ceiling - slack(mdp, ceiling);
    let may_be_best =
        |&(reward, ending): &(f64, f64)| reward != 0.0 && ending > 0.0 && (reward + mdp.reward_error) / ending >= floor;
    let errors = payoffs(mdp).filter(may_be_best).map(|(_, ending)| mdp.reward_error / ending);
    let gap = 2.0 * slack(mdp, ceiling) + errors.fold(0.0, larger);
    Some(Optimum { values: vec![ceiling; mdp.states()], gap, rows, is_exact: true })
}

/// Each entry's reward and probability of ending.
fn payoffs<'a>(mdp: &'a Stopping) -> impl Iterator<Item = (f64, f64)> + 'a {
    mdp.table.entries.iter().map(|entry| entry.reward).zip(mdp.endings.iter().copied())
}

#[inline]
fn loses_nothing(mdp: &Stopping, entry: usize, ceiling: f64) -> bool {
    let (reward, ending) = (mdp.reward(entry), mdp.endings[entry]);
    // The product of the ceiling and `ending` could underflow.
    if ending > 0.0 { reward / ending >= ceiling - slack(mdp, ceiling) } else { reward >= 0.0 }
}

/// What rounding may take from a way out that pays `ceiling`.
#[inline]
fn slack(mdp: &Stopping, ceiling: f64) -> f64 {
    f64::EPSILON * f64::from(mdp.table.widest + 16) * ceiling.abs()
}
