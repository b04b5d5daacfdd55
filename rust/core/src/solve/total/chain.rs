//! A component without choices, by exact elimination. The bound on its error does not grow with the length of an
//! episode, as one from the residuals does.

use crate::solve::Optimum;
use crate::solve::linalg::{self, Effort, System};
use crate::solve::stopping::Stopping;
use crate::{Context, Result};

/// Returns `None` if there is a choice, if play may never end, or if elimination is not within `effort`.
pub(super) fn solve(mdp: &Stopping, effort: Effort, context: &mut Context) -> Result<Option<Optimum>> {
    if mdp.table.shapes.iter().any(|shape| shape.rows != 1) || mdp.endings.iter().all(|&ending| ending == 0.0) {
        return Ok(None);
    }
    let totals = linalg::totals(&System::new(mdp), effort, context)?;
    Ok(totals.map(|(values, gap)| Optimum { values, gap, rows: vec![0; mdp.states()], is_exact: true }))
}
