//! R-MAX and E3 for factored games (Kearns and Koller, 1999; Guestrin, Patrascu and Schuurmans, 2002).

use serde::{Deserialize, Serialize};

use super::e3::{E3Options, E3Recipe};
use super::rmax::{Factored, RMaxOptions, Recipe, Rule};
use crate::experience::Counts;
use crate::factored::Factors;
use crate::{Algorithm, Error, Result};

/// R-MAX or E3, told which parts of the game depend on which.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactoredOptions {
    /// The structure. Its counts of actions must be the agent's.
    pub factors: Factors,
    /// [`Algorithm::RMax`] or [`Algorithm::E3`]. Its `known_after` counts the visits of a row.
    pub algorithm: Box<Algorithm>,
}

impl Recipe for FactoredOptions {
    type Explorer = Factored;

    fn loop_options(&self) -> Result<RMaxOptions> {
        match &*self.algorithm {
            Algorithm::RMax(options) => Ok(*options),
            Algorithm::E3(options) => options.loop_options(),
            _ => Err(Error::Invalid("only RMax and E3 take Factors".into())),
        }
    }

    fn explorer(&self, rule: &Rule, _: &Counts) -> Result<Factored> {
        Factored::new(&self.factors, rule)
    }
}

impl E3Recipe for FactoredOptions {
    fn threshold(&self) -> Option<f64> {
        if let Algorithm::E3(E3Options { threshold, .. }) = *self.algorithm { Some(threshold) } else { None }
    }
}
