//! Whether the earlier samples of a stream could be a random part of all of them. Each result is above `x` with a
//! probability of at most `exp(-x)`, whatever values all the samples have.

use libm::{lgamma, log, log1p};

use crate::experience::Tally;

/// `classes` has, for each, how often it came in all and among the earlier samples.
///
/// The earlier counts are hypergeometric. One over their probability has a mean of the number of counts that are
/// possible.
pub(super) fn log_odds_of_counts(classes: &[[f64; 2]]) -> f64 {
    let log_choose = |all: f64, some: f64| lgamma(all + 1.0) - lgamma(some + 1.0) - lgamma(all - some + 1.0);
    let [all, earlier] = [0, 1].map(|part| classes.iter().map(|class| class[part]).sum::<f64>());
    let surprisal = log_choose(all, earlier) - classes.iter().map(|&[all, some]| log_choose(all, some)).sum::<f64>();
    // The smaller part decides the other, and all classes but the largest decide that one.
    let (smaller, free) = (earlier.min(all - earlier), classes.len() as f64 - 1.0);
    let sizes = classes.iter().map(|class| log1p(class[0].min(smaller)));
    let by_class = sizes.clone().sum::<f64>() - sizes.fold(0.0, f64::max);
    surprisal - by_class.min(log_choose(smaller + free, free)) - 64.0 * f64::EPSILON * lgamma(all + 1.0)
}

/// By Bennett's inequality, which holds for draws without replacement too (Hoeffding, 1963). All rewards lie in
/// `range`.
pub(super) fn log_odds_of_mean(tally: &Tally, earlier: f64, earlier_mean: f64, (lowest, highest): (f64, f64)) -> f64 {
    let (visits, mean) = (tally.visits as f64, tally.mean_reward);
    let farthest = (highest - mean).max(mean - lowest).min(tally.reward_scatter.sqrt());
    let rounding = 4.0 * f64::EPSILON * visits * (mean.abs() + farthest);
    // Both are in units of `farthest`, and of the smaller part.
    let excess = earlier * ((mean - earlier_mean).abs() - rounding).max(0.0) / farthest;
    let variance = earlier.min(visits - earlier) / visits * (tally.reward_scatter / farthest / farthest);
    let is_usable = tally.reward_scatter < f64::MAX && variance > 0.0;
    if is_usable { (variance + excess) * log1p(excess / variance) - excess - log(2.0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_odds_of_counts_have_a_mean_of_at_most_one_over_all_orders() {
        let classes = [0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4];
        for earlier in 1..12 {
            let parts: Vec<u32> = (0..1 << 12).filter(|part: &u32| part.count_ones() == earlier).collect();
            let odds = |part: &u32| {
                let mut counts = [[0.0; 2]; 5];
                for (at, &class) in classes.iter().enumerate() {
                    counts[class] = [counts[class][0] + 1.0, counts[class][1] + f64::from(part >> at & 1)];
                }
                libm::exp(log_odds_of_counts(&counts))
            };
            let mean = parts.iter().map(odds).sum::<f64>() / parts.len() as f64;
            assert!((0.2..=1.0).contains(&mean), "{mean} for {earlier}");
        }
    }

    #[test]
    fn the_odds_of_a_mean_are_reached_no_more_often_than_they_say() {
        let rewards: Vec<_> = (0..16).map(|at| f64::from(at).powi(3)).collect();
        let mut tally = Tally::default();
        rewards.iter().for_each(|&reward| _ = tally.add(0, reward, 0, 8));
        for earlier in [2, 8, 13] {
            let parts = (0..1 << 16).filter(|part: &u32| part.count_ones() == earlier);
            let mean = |part: u32| {
                (0..16).filter(|at| part >> at & 1 == 1).map(|at| rewards[at]).sum::<f64>() / f64::from(earlier)
            };
            let mut odds: Vec<_> =
                parts.map(|part| log_odds_of_mean(&tally, earlier.into(), mean(part), (0.0, 3375.0))).collect();
            odds.sort_by(|a, b| b.total_cmp(a));
            assert!(odds[0] > 0.5);
            assert!((1..).zip(&odds).all(|(rank, x)| f64::from(rank) / odds.len() as f64 <= libm::exp(-x)));
        }
    }
}
