//! Bounds on a mean that hold at all times at once, however the samples were asked for. `docs/trust.md` has the proofs.

use libm::lgamma;

/// The weight of a new outcome in the predictions, which are those of a Chinese restaurant process. It is `theta` in
/// the proof, and any positive number is valid.
const NOVELTY: f64 = 0.3;

/// The bets on a mean reward are 1/2, 1/4, and so on.
const BETS: i32 = 32;

/// In the rewards' own unit each bet is a power of two. A union bound covers this many, which is all that an `f64` has.
const ALL_BETS: f64 = 2100.0;

/// One of the distinct outcomes that were seen.
#[derive(Clone, Copy, Debug)]
pub(super) struct Atom {
    pub times: f64,
    pub worth: f64,
    /// Its probability in the worst case, once that has been found.
    pub probability: f64,
}

impl Atom {
    pub fn new(times: f64, worth: f64) -> Self {
        Atom { times, worth, probability: 0.0 }
    }

    #[inline]
    fn repeats(&self) -> f64 {
        self.times - 1.0
    }
}

/// `rho`: with probability `1 - exp(-log_odds)`, the frequencies `w` of the repeats have `KL(w || p) <= rho` for ever.
pub(super) fn divergence(atoms: &[Atom], log_odds: f64) -> f64 {
    let (visits, repeats) =
        (atoms.iter().map(|atom| atom.times).sum::<f64>(), atoms.iter().map(Atom::repeats).sum::<f64>());
    if repeats == 0.0 {
        return f64::INFINITY;
    }
    let whole = lgamma(NOVELTY + visits);
    let mut log_ratio = whole - lgamma(NOVELTY + 1.0) - (atoms.len() - 1) as f64 * libm::log(NOVELTY);
    for atom in atoms.iter().filter(|atom| atom.times > 1.0) {
        log_ratio += atom.repeats() * libm::log(atom.repeats() / repeats) - lgamma(atom.times);
    }
    let rounding = 64.0 * f64::EPSILON * whole.abs();
    (log_odds + log_ratio.max(0.0) + rounding) / repeats
}

/// The least mean worth among the distributions within `divergence`, if no outcome is worth less than `floor`.
///
/// It is the best of the bounds `lambda + exp(-rho) prod (worth - lambda)^w` for `lambda <= floor`. Each of them is
/// valid, so the search for the best need not be exact. It goes by `distance = lowest worth - lambda`.
#[inline]
pub(super) fn least_mean(atoms: &mut [Atom], divergence: f64, floor: f64) -> f64 {
    if divergence == f64::INFINITY {
        return floor;
    }
    atoms.iter_mut().for_each(|atom| atom.worth = atom.worth.max(floor));
    if let [atom] = atoms {
        // The Taylor polynomial is quicker, and never above `exp(-rho)`.
        let cubic = (1.0 - divergence * (1.0 - divergence * (0.5 - divergence / 6.0))).max(0.0);
        atom.probability = if divergence > 0.01 { libm::exp(-divergence) } else { cubic };
        return floor + atom.probability * (atom.worth - floor);
    }
    least_mean_of_many(atoms, divergence, floor)
}

fn least_mean_of_many(atoms: &mut [Atom], divergence: f64, floor: f64) -> f64 {
    let repeats: f64 = atoms.iter().map(Atom::repeats).sum();
    let repeated = || atoms.iter().filter(|atom| atom.times > 1.0).map(|atom| (atom.repeats() / repeats, atom.worth));
    let (lowest, highest) = repeated()
        .fold((f64::INFINITY, floor), |(lowest, highest), (_, worth)| (lowest.min(worth), highest.max(worth)));
    let spread = highest - lowest;
    let nearest = (lowest - floor).max(1e-12 * spread).max(f64::MIN_POSITIVE);

    // Newton's method on the logarithms, from above: the divergence of the worst case falls as the distance grows.
    let mut distance = nearest.max(spread / (8.0 * divergence).sqrt()).min(f64::MAX);
    let mut steps_left = 12;
    let (log_mean, shrinkage) = loop {
        let (mut log_mean, mut shrinkage, mut squares) = (0.0, 0.0, 0.0);
        for (weight, worth) in repeated().filter(|&(_, worth)| worth > lowest) {
            let excess = (worth - lowest) / distance;
            let shrunk = excess / (1.0 + excess);
            log_mean += weight * libm::log1p(excess);
            shrinkage += weight * shrunk;
            squares += weight * shrunk * shrunk;
        }
        let reached = log_mean + libm::log1p(-shrinkage);
        let slope = (squares - shrinkage * shrinkage) / (1.0 - shrinkage) / reached;
        let step = libm::log(reached / divergence) / slope;
        let next = nearest.max(distance * libm::exp(step));
        steps_left -= 1;
        if steps_left == 0 || !next.is_finite() || (next / distance - 1.0).abs() < 1e-3 {
            break (log_mean, shrinkage);
        }
        distance = next;
    };

    // Only at the floor itself does the worst case leave some probability to outcomes never seen.
    let whole = 1.0 / (1.0 - shrinkage);
    let scale = if distance > nearest { whole } else { whole.min(libm::exp(log_mean - divergence)) };
    for atom in atoms.iter_mut().filter(|atom| atom.times > 1.0) {
        atom.probability = scale * atom.repeats() / repeats / (1.0 + (atom.worth - lowest) / distance);
    }
    floor.max(lowest + distance * libm::expm1(log_mean - divergence))
}

/// How far the mean of `visits` numbers can lie above their expectation, with probability `1 - exp(-log_odds)` for
/// ever. They lie within `range` of each other, and `scatter * range^2` is at least the sum of their squared distances
/// from their mean. The bets do not move with `range`, so it may be chosen after the samples.
pub(super) fn mean_excess(visits: f64, range: f64, scatter: f64, log_odds: f64) -> f64 {
    let unit = libm::exp2(libm::log2(range).ceil());
    let unit = if unit < range { 2.0 * unit } else { unit };
    let (scatter, log_odds) = (scatter * (range / unit).powi(2), log_odds + libm::log(ALL_BETS));
    let excess = |bet: f64| {
        // At least `-ln(1 - bet) - bet`, without its cancellation.
        let curvature = bet * bet * (0.5 + bet / (3.0 * (1.0 - bet)));
        let allowance = (log_odds + curvature * scatter) / visits;
        let discriminant = bet * bet - 4.0 * curvature * allowance;
        if discriminant < 0.0 { 1.0 } else { 2.0 * allowance / (bet + discriminant.sqrt()) }
    };
    unit * (1..=BETS).map(|halvings| excess(0.5f64.powi(halvings))).fold(1.0, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Generator, Stream};

    fn atoms(outcomes: &[(f64, f64)]) -> Vec<Atom> {
        outcomes.iter().map(|&(times, worth)| Atom::new(times, worth)).collect()
    }

    #[test]
    fn the_least_mean_is_that_of_a_search_over_all_distributions() {
        for (floor, divergence) in [(0.0, 0.01), (0.0, 2.0), (-1.0, 0.05), (-100.0, 0.05), (0.2, 0.3)] {
            let bound = least_mean(&mut atoms(&[(4.0, 0.2), (1.0, 5.0), (8.0, 1.0)]), divergence, floor);
            let mut least = f64::INFINITY;
            for step in 1..1_000_000 {
                // The least probability of the better outcome that the divergence allows beside this of the worse.
                let worse = f64::from(step) / 1e6;
                let better = 0.7 * libm::exp((0.3 * libm::log(0.3 / worse) - divergence) / 0.7);
                if worse + better <= 1.0 {
                    least = least.min(0.2 * worse + better + (1.0 - worse - better) * floor);
                }
            }
            assert!(bound <= least + 1e-12 && bound > least - 1e-5, "{bound} against {least}");
        }
    }

    #[test]
    fn the_divergence_is_that_of_the_predictions_multiplied_out() {
        // The sequence a a b a b. Its repeats are a, a and b.
        let predicted = 1.0 / 1.3 * (0.3 / 2.3) * (2.0 / 3.3) * (1.0 / 4.3);
        let likeliest: f64 = (2.0 / 3.0) * (2.0 / 3.0) * (1.0 / 3.0);
        let expected = (3.0 + libm::log(likeliest / predicted)) / 3.0;
        assert!((divergence(&atoms(&[(3.0, 0.0), (2.0, 0.0)]), 3.0) - expected).abs() < 1e-12);
    }

    #[test]
    fn a_range_that_moves_brings_no_new_bets() {
        let excess = |range: f64| mean_excess(1e4, range, 100.0 / range / range, 3.0);
        for range in [1.3, 2.0, 2.9, 7.0] {
            assert!((excess(range) / excess(libm::exp2(libm::log2(range).ceil())) - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn a_watcher_who_stops_at_the_first_error_rarely_finds_one() {
        let (probabilities, worths, mean) = ([0.02, 0.3, 0.68], [0.0, 0.9, 1.0], 0.95);
        let (mut generator, log_odds) = (Generator::new(0, Stream::Game), libm::log(5f64));
        let (mut by_outcome, mut by_scatter) = (0, 0);
        for _ in 0..500 {
            let (mut times, mut is_wrong) = ([0.0; 3], [false; 2]);
            for visits in (1..400).map(f64::from) {
                times[generator.weighted(&probabilities)] += 1.0;
                let mut seen: Vec<_> =
                    (0..3).filter(|&o| times[o] > 0.0).map(|o| Atom::new(times[o], worths[o])).collect();
                let average = seen.iter().map(|atom| atom.times * atom.worth).sum::<f64>() / visits;
                let scatter = seen.iter().map(|atom| atom.times * (atom.worth - average).powi(2)).sum();
                let divergence = divergence(&seen, log_odds);
                is_wrong[0] |= least_mean(&mut seen, divergence, 0.0) > mean;
                is_wrong[1] |= average - mean_excess(visits, 1.0, scatter, log_odds) > mean;
            }
            by_outcome += usize::from(is_wrong[0]);
            by_scatter += usize::from(is_wrong[1]);
        }
        assert!(by_outcome <= 100 && by_scatter <= 100, "{by_outcome} and {by_scatter} of 500");
    }
}
