//! The rounding error of a mean reward.

pub(crate) fn rounding_of_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    f64::EPSILON * terms.clone().count() as f64 * terms.map(f64::abs).sum::<f64>()
}

/// Whether a sum is 0 but for rounding. A fair bet that can be repeated for ever must not look like a gain.
pub(crate) fn cancels(terms: impl Iterator<Item = f64> + Clone) -> bool {
    // Terms that are all 0 may have underflowed.
    terms.clone().any(|term| term != 0.0) && terms.clone().sum::<f64>().abs() <= rounding_of_sum(terms)
}
