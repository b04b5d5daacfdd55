//! How much a sweep changed the values.

use std::array::from_fn;

use multiversion::multiversion;

use crate::stage::{larger, smaller};

/// The range of `new value - old value` over some states.
#[derive(Clone, Copy)]
pub(crate) struct Differences {
    pub low: f64,
    pub high: f64,
    /// The largest absolute value, old or new, which the rounding error is relative to.
    pub magnitude: f64,
}

impl Differences {
    /// Those of no states.
    pub const EMPTY: Self = Differences { low: f64::INFINITY, high: f64::NEG_INFINITY, magnitude: 0.0 };
    /// Those of a state that stays at 0.
    pub const ZERO: Self = Differences { low: 0.0, high: 0.0, magnitude: 0.0 };

    pub fn union(self, other: Self) -> Self {
        Differences {
            low: smaller(self.low, other.low),
            high: larger(self.high, other.high),
            magnitude: larger(self.magnitude, other.magnitude),
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn between(old: &[f64], new: &[f64]) -> Differences {
    // Separate lanes let the compiler use vector instructions.
    const LANES: usize = 8;
    let mut low = [Differences::EMPTY.low; LANES];
    let mut high = [Differences::EMPTY.high; LANES];
    let mut magnitude = [0.0; LANES];
    let (old, old_rest) = old.as_chunks::<LANES>();
    let (new, new_rest) = new.as_chunks::<LANES>();
    for (old, new) in old.iter().zip(new) {
        low = from_fn(|lane| smaller(low[lane], new[lane] - old[lane]));
        high = from_fn(|lane| larger(high[lane], new[lane] - old[lane]));
        magnitude = from_fn(|lane| larger(magnitude[lane], larger(old[lane].abs(), new[lane].abs())));
    }
    // `black_box` keeps the compiler from pairing a lane's low and high in one vector, which is four times slower.
    let [low, high, magnitude] = std::hint::black_box([low, high, magnitude]);
    let lanes = (0..LANES).map(|lane| Differences { low: low[lane], high: high[lane], magnitude: magnitude[lane] });
    let rest = old_rest.iter().zip(new_rest).map(|(old, new)| Differences {
        low: new - old,
        high: new - old,
        magnitude: larger(old.abs(), new.abs()),
    });
    lanes.chain(rest).fold(Differences::EMPTY, Differences::union)
}
