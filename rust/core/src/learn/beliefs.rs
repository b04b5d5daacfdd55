//! What a learner can be asked about its model. No answer changes it.

use std::sync::Arc;

use crate::estimate::dynamics::Dynamics;
use crate::estimate::factored::Contradiction;
use crate::experience::Counts;
use crate::factored::Scope;
use crate::game::{Side, Table};
use crate::{Context, Environment, Result};

pub(crate) trait Beliefs {
    /// How many entries it knows. By default, those are the ones that were tried.
    fn known_entries(&self, counts: &Counts) -> u64 {
        counts.tried
    }

    /// Whether it knows an entry of an opened state.
    fn knows(&self, counts: &Counts, _state_index: usize, entry: usize) -> bool {
        counts.tallies[entry].visits > 0
    }

    /// Each known entry by all samples, as state, action and adversary action, if it generalises.
    fn known_everywhere(&self, _counts: &Counts, _context: &mut Context) -> Result<Option<Vec<[u32; 3]>>> {
        Ok(None)
    }

    /// The optimistic model, if it has one whose states are state indices and whose entries are those of the counts.
    fn table(&self) -> Option<&Table> {
        None
    }

    /// The parents of each family by all samples, if it has factors.
    fn parents(&self, _counts: &Counts, _context: &mut Context) -> Result<Option<Vec<Scope>>> {
        Ok(None)
    }

    /// The dependences that all samples show, and that its factors rule out.
    fn contradictions(&self, _counts: &Counts, _context: &mut Context) -> Result<Vec<Contradiction>> {
        Ok(Vec::new())
    }

    /// Those that it was given.
    fn dynamics(&self) -> Option<&Arc<Dynamics>> {
        None
    }

    /// A state in which the samples contradict its estimator.
    fn contradicted_state(&self, _counts: &Counts) -> Option<u32> {
        None
    }

    /// Refuses a game that contradicts its estimator, when it plays in `seat`.
    fn check_game(&self, _game: &dyn Environment, _seat: Side) -> Result<()> {
        Ok(())
    }

    /// About the bytes of a plan for states that it has not met.
    fn extra_bytes(&self) -> usize {
        0
    }
}

/// Those of a learner without a model: an entry counts as known once it has been tried.
pub(super) struct Tried;

impl Beliefs for Tried {}
