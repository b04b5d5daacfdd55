//! Where one stream stood at two earlier times: at its last test, and where a change has looked most likely.
//!
//! The risk is shared among all pairs of a mark and a test, so both may be chosen by the samples.

use serde::{Deserialize, Serialize};

use super::two_samples::{log_odds_of_counts, log_odds_of_mean};
use crate::certify::nth_share;
use crate::experience::{Seen, Tally};

/// Tests come at multiples of this many visits, but for those after a merge.
pub(super) const GRID: u64 = 8;

/// A test reads all outcomes. To keep it cheap, it is skipped while there are more than this many per new visit.
const OUTCOMES_PER_VISIT: usize = 2;

/// A lower score cannot come near an alarm, and is not worth an exact test.
const SUSPICIOUS: f64 = 10.0;

/// At every 8 visits at first, and then at about twice the cube root of the visits.
#[inline(always)]
pub(crate) fn is_test_due(visits: u64) -> bool {
    visits.trailing_zeros() > ((visits | 64).ilog2() * 11) >> 5
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Marks(
    /// The visits at the older mark and at the newer, or 0 before the first test.
    [u32; 2],
    /// The mean reward at each.
    [f64; 2],
    /// As the outcomes were listed at the newer mark.
    Box<[Marked]>,
);

/// An outcome's next state, and how often it had come at each mark.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Marked(u32, [u32; 2]);

impl Marks {
    /// Tests the samples since each mark, and moves the marks on. After an alarm, it returns those samples' number.
    #[inline]
    pub fn test(&mut self, tally: &Tally, range: Option<(f64, f64)>, risk: impl Fn() -> f64) -> Option<u64> {
        let visits = u32::try_from(tally.visits).ok().filter(|&visits| visits > self.0[1].max(self.0[0]))?;
        if ((visits - self.0[1]) as usize) < tally.outcomes.len() / OUTCOMES_PER_VISIT {
            return None;
        }
        if !self.2.iter().map(|marked| marked.0).eq(tally.outcomes.iter().map(|seen| seen.next_state)) {
            self.align(tally);
        }
        let is_first = self.0.contains(&0);
        let scores = if is_first { [0.0; 2] } else { self.scores(tally) };
        let is_alarm = |&mark: &usize| scores[mark] > SUSPICIOUS && self.is_alarm(mark, tally, range, risk());
        let recent = (0..2).find(is_alarm).map(|mark| u64::from(visits - self.0[mark]));

        let kept = usize::from(scores[1] > scores[0]);
        let Marks(at, means, outcomes) = self;
        *at = [if is_first { visits } else { at[kept] }, visits];
        *means = [if is_first { tally.mean_reward } else { means[kept] }, tally.mean_reward];
        for (Marked(_, times), seen) in outcomes.iter_mut().zip(&tally.outcomes) {
            *times = [if is_first { seen.times } else { times[kept] }, seen.times];
        }
        recent
    }

    /// A tally lists a new outcome last among those of its next state, and joins those when it averages them.
    #[cold]
    fn align(&mut self, tally: &Tally) {
        let (mut earlier, mut aligned) = (self.2.iter().peekable(), Vec::with_capacity(tally.outcomes.len()));
        for seen in &tally.outcomes {
            let same = std::iter::from_fn(|| earlier.next_if(|marked| marked.0 == seen.next_state));
            let same = same.take(if tally.is_averaged { usize::MAX } else { 1 });
            let sum =
                |[a, b]: [u32; 2], Marked(_, times): &Marked| [a.saturating_add(times[0]), b.saturating_add(times[1])];
            aligned.push(Marked(seen.next_state, same.fold([0; 2], sum)));
        }
        self.2 = aligned.into();
    }

    /// By mark, how unlike the earlier samples the later ones look: a chi-square of the next states or of the mean
    /// reward, scaled to have one spread.
    #[inline]
    fn scores(&self, tally: &Tally) -> [f64; 2] {
        let (visits, mut squares, mut classes) = (tally.visits as f64, [0.0; 2], 0.0);
        let (mut all, mut earlier) = (0.0, [0.0; 2]);
        for (at, (seen, Marked(_, times))) in tally.outcomes.iter().zip(&self.2).enumerate() {
            (all, earlier) = (all + f64::from(seen.times), [0, 1].map(|mark| earlier[mark] + f64::from(times[mark])));
            if tally.outcomes.get(at + 1).is_none_or(|next| next.next_state != seen.next_state) {
                squares = [0, 1].map(|mark| squares[mark] + (all - earlier[mark]) * (all - earlier[mark]) / all);
                (all, earlier, classes) = (0.0, [0.0; 2], classes + 1.0);
            }
        }
        let freedom: f64 = classes - 1.0;
        let (per_spread, per_variance) =
            (freedom.max(1.0).sqrt().recip(), visits / tally.reward_scatter.max(f64::MIN_POSITIVE));
        [0, 1].map(|mark| {
            let (earlier, shift) = (f64::from(self.0[mark]), tally.mean_reward - self.1[mark]);
            let recent = visits - earlier;
            let scale = visits / (earlier * recent);
            let of_states = (scale * (visits * squares[mark] - recent * recent) - freedom) * per_spread;
            of_states.max(scale * (earlier * shift) * (earlier * shift) * per_variance - 1.0)
        })
    }

    #[cold]
    fn is_alarm(&self, mark: usize, tally: &Tally, range: Option<(f64, f64)>, risk: f64) -> bool {
        let (visits, earlier) = (tally.visits, u64::from(self.0[mark]));
        let is_on_grid = visits.is_multiple_of(GRID) && earlier.is_multiple_of(GRID);
        let (unit, of_unit) = if is_on_grid { (GRID, 0.95) } else { (1, 0.05) };
        // Halved for the two tests below, and for the two ends that the mark may be nearer to.
        let share =
            nth_share((visits / unit) as f64) * nth_share((earlier.min(visits - earlier) / unit) as f64) * of_unit
                / 4.0;

        let outcomes = tally.outcomes.iter().zip(&self.2);
        let outcomes: Vec<_> = outcomes.map(|(seen, marked)| (seen, marked.1[mark].min(seen.times))).collect();
        let of_class = |class: &[(&Seen, u32)]| {
            class
                .iter()
                .fold([0.0; 2], |[all, old], &(seen, times)| [all + f64::from(seen.times), old + f64::from(times)])
        };
        let by_state: Vec<_> = outcomes.chunk_by(|a, b| a.0.next_state == b.0.next_state).map(of_class).collect();
        let of_rewards = if tally.is_averaged {
            range.map_or(0.0, |range| log_odds_of_mean(tally, earlier as f64, self.1[mark], range))
        } else {
            // The margin keeps the rounding of the mean, which depends on the order, from deciding a class.
            let threshold = tally.mean_reward + 1e-6 * (tally.reward_scatter / visits as f64).sqrt();
            let (high, low): (Vec<_>, Vec<_>) = outcomes.iter().partition(|(seen, _)| seen.reward > threshold);
            log_odds_of_counts(&[of_class(&high), of_class(&low)])
        };
        log_odds_of_counts(&by_state).max(of_rewards) > -libm::log(risk * share)
    }
}
