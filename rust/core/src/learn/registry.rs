//! The one list of algorithms. A `match` in place of a trait object lets the run loop inline a learner's step.

use serde::{Deserialize, Serialize};

use super::learner::{Circumstances, Learner};
use crate::Result;
use crate::encoding::damaged;
use crate::experience::Counts;

macro_rules! registry {
    ($($(#[$attribute:meta])* $name:ident($learner:ty, $options:ty),)*) => {
        /// A learning algorithm with its options.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Algorithm {
            $($(#[$attribute])* $name($options),)*
        }

        impl Algorithm {
            /// As users know it.
            pub(crate) fn name(&self) -> &'static str {
                if matches!(self, Self::Factored(_)) {
                    return "RMax or E3 with Factors";
                }
                match self {
                    $(Self::$name(_) => stringify!($name),)*
                }
            }
        }

        #[derive(Clone, Debug)]
        pub(crate) enum AnyLearner {
            $($(#[$attribute])* $name($learner),)*
        }

        #[derive(Serialize, Deserialize)]
        pub(crate) enum SavedLearner {
            $($(#[$attribute])* $name(<$learner as Learner>::Saved),)*
        }

        impl AnyLearner {
            pub(crate) fn new(algorithm: &Algorithm, circumstances: Circumstances, counts: &Counts) -> Result<Self> {
                match algorithm {
                    $(Algorithm::$name(options) => Learner::new(options, circumstances, counts).map(Self::$name),)*
                }
            }

            pub fn save(&self, counts: &Counts) -> SavedLearner {
                match self {
                    $(Self::$name(learner) => SavedLearner::$name(learner.save(counts)),)*
                }
            }

            pub fn restore(&mut self, saved: &SavedLearner, counts: &mut Counts) -> Result<()> {
                match (self, saved) {
                    $((Self::$name(learner), SavedLearner::$name(saved)) => learner.restore(saved, counts),)*
                    _ => Err(damaged("algorithm")),
                }
            }
        }

        /// `dispatch!(&agent.learner, learner => learner.objective())` calls whichever learner it is.
        macro_rules! dispatch {
            ($any:expr, $each:ident => $call:expr) => {
                match $any {
                    $($crate::learn::AnyLearner::$name($each) => $call,)*
                }
            };
        }
        pub(crate) use dispatch;
    };
}

registry! {
    /// R-MAX (Brafman and Tennenholtz, 2002).
    RMax(super::rmax::RMax, super::rmax::RMaxOptions),
    /// E3 (Kearns and Singh, 2002), for MDPs.
    E3(super::e3::E3, super::e3::E3Options),
    /// R-MAX or E3 for a factored game (Kearns and Koller, 1999).
    Factored(super::factored::Factored, super::factored::FactoredOptions),
    /// LSG (after Brafman and Tennenholtz, 2000), for games in which one side alone decides the next state.
    #[allow(clippy::upper_case_acronyms)] // The name is that of the Python class.
    LSG(super::lsg::Lsg, super::lsg::LsgOptions),
    /// Minimax-Q (Littman, 1994).
    MinimaxQ(super::minimax_q::MinimaxQ, super::minimax_q::MinimaxQOptions),
    /// One learner in both seats.
    SelfPlay(super::self_play::SelfPlay<super::SelfPlayOptions>, super::SelfPlayOptions),
    /// Self-play that samples for a certificate.
    Certifier(super::self_play::SelfPlay<super::CertifierOptions>, super::CertifierOptions),
}

impl AnyLearner {
    pub fn takes_merged_samples(&self) -> bool {
        dispatch!(self, learner => learner.takes_merged_samples())
    }

    /// Gives a new learner that takes merged samples all that `counts` hold.
    pub fn learn_anew(&mut self, counts: &mut Counts) -> Result<()> {
        dispatch!(self, learner => {
            counts.states.opened_slots().try_for_each(|slot| learner.open(counts, slot))?;
            learner.absorb(counts)
        })
    }

    pub fn plan_version(&self) -> u32 {
        dispatch!(self, learner => learner.plan_version())
    }

    pub fn save_plan(&self) -> Result<Vec<u8>> {
        dispatch!(self, learner => learner.save_plan())
    }

    pub fn restore_plan(&mut self, plan: &[u8]) -> Result<()> {
        dispatch!(self, learner => learner.restore_plan(plan))
    }
}
