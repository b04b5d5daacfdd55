//! The one list of algorithms. A `match` in place of a trait object lets the run loop inline a learner's step.

use serde::{Deserialize, Serialize};

use super::baseline::BaselineOptions;
use super::continuous::ContinuousOptions;
use super::dynamics::DynamicsOptions;
use super::e3::{E3, E3Options, E3Recipe};
use super::factored::FactoredOptions;
use super::learner::{Domain, Learner, Setup};
use super::lsg::LsgOptions;
use super::minimax_q::{MinimaxQ, MinimaxQOptions};
use super::rmax::{RMax, RMaxOptions};
use super::self_play::{CertifierOptions, SelfPlayOptions};
use crate::Result;
use crate::encoding::damaged;
use crate::experience::Counts;

/// A line is an algorithm's name, its options and its learner. One whose options may ask for E3 has that learner too.
macro_rules! registry {
    ($($(#[$attribute:meta])* $name:ident($options:ty) => $learner:ty $(, or $e3_name:ident => $e3:ty)?;)*) => {
        /// A learning algorithm with its options.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Algorithm {
            $($(#[$attribute])* $name($options),)*
        }

        impl Algorithm {
            /// As users know it.
            pub(crate) fn name(&self) -> &'static str {
                match self {
                    Self::Factored(_) => return "RMax or E3 with Factors",
                    Self::Dynamics(_) => return "RMax with Dynamics",
                    Self::Baseline(_) => return "RMax with a baseline",
                    _ => {}
                }
                match self {
                    $(Self::$name(_) => stringify!($name),)*
                }
            }
        }

        #[derive(Clone, Debug)]
        pub(crate) enum AnyLearner {
            $($(#[$attribute])* $name($learner), $($e3_name($e3),)?)*
        }

        #[derive(Serialize, Deserialize)]
        pub(crate) enum SavedLearner {
            $($(#[$attribute])* $name(<$learner as Learner>::Saved),)*
        }

        impl AnyLearner {
            pub fn new(algorithm: &Algorithm, setup: Setup, counts: &Counts) -> Result<(Self, Domain)> {
                match algorithm {
                    $(
                        $(Algorithm::$name(options) if options.threshold().is_some() => {
                            <$e3>::new(options, setup, counts).map(|(e3, domain)| (Self::$e3_name(e3), domain))
                        })?
                        Algorithm::$name(options) => {
                            <$learner>::new(options, setup, counts).map(|(new, domain)| (Self::$name(new), domain))
                        }
                    )*
                }
            }

            pub fn save(&self, counts: &Counts) -> SavedLearner {
                match self {
                    $(
                        Self::$name(learner) => SavedLearner::$name(learner.save(counts)),
                        $(Self::$e3_name(learner) => SavedLearner::$name(learner.save(counts)),)?
                    )*
                }
            }

            pub fn restore(&mut self, saved: &SavedLearner, counts: &mut Counts) -> Result<()> {
                match (self, saved) {
                    $(
                        (Self::$name(learner), SavedLearner::$name(saved)) => learner.restore(saved, counts),
                        $((Self::$e3_name(learner), SavedLearner::$name(saved)) => learner.restore(saved, counts),)?
                    )*
                    _ => Err(damaged("algorithm")),
                }
            }

            pub fn plan_version(&self) -> u32 {
                match self {
                    $(Self::$name(_) => <$learner>::PLAN_VERSION, $(Self::$e3_name(_) => <$e3>::PLAN_VERSION,)?)*
                }
            }
        }

        /// `dispatch!(&agent.learner, learner => learner.objective())` calls whichever learner it is.
        macro_rules! dispatch {
            ($any:expr, $each:ident => $call:expr) => {
                match $any {
                    $(
                        $crate::learn::AnyLearner::$name($each) => $call,
                        $($crate::learn::AnyLearner::$e3_name($each) => $call,)?
                    )*
                }
            };
        }
        pub(crate) use dispatch;
    };
}

registry! {
    /// R-MAX (Brafman and Tennenholtz, 2002).
    RMax(RMaxOptions) => RMax<RMaxOptions>;
    /// E3 (Kearns and Singh, 2002), for MDPs.
    E3(E3Options) => E3<E3Options>;
    /// R-MAX or E3 for a factored game (Kearns and Koller, 1999).
    Factored(FactoredOptions) => RMax<FactoredOptions>, or FactoredE3 => E3<FactoredOptions>;
    /// R-MAX that knows the outcomes as a function of the noise (after Leffler, Littman and Edmunds, 2007).
    Dynamics(DynamicsOptions) => RMax<DynamicsOptions>;
    /// R-MAX that starts from a rule.
    Baseline(BaselineOptions) => RMax<BaselineOptions>;
    /// LSG (after Brafman and Tennenholtz, 2000), for games in which one side alone decides the next state.
    #[allow(clippy::upper_case_acronyms)] // The name is that of the Python class.
    LSG(LsgOptions) => RMax<LsgOptions>;
    /// Minimax-Q (Littman, 1994).
    MinimaxQ(MinimaxQOptions) => MinimaxQ;
    /// One learner in both seats.
    SelfPlay(SelfPlayOptions) => RMax<SelfPlayOptions>;
    /// Self-play that samples for a certificate.
    Certifier(CertifierOptions) => RMax<CertifierOptions>;
    /// R-MAX for states that are vectors of real numbers (Jong and Stone, 2007).
    Continuous(ContinuousOptions) => RMax<ContinuousOptions>;
}
