//! Draws from a distribution of many outcomes in constant time, with a guide table (Chen and Asau, 1974).

use crate::random::Generator;

/// Item `i` of a distribution of `n`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cumulative {
    /// The probability of the items up to and including it.
    total: f64,
    /// No draw from `i / n` upwards gives an earlier item than this.
    guide: u32,
}

pub(crate) fn cumulate(probabilities: impl Iterator<Item = f64>) -> Vec<Cumulative> {
    let add = |total: &mut f64, probability| {
        *total += probability;
        Some(Cumulative { total: *total, guide: 0 })
    };
    let mut items: Vec<_> = probabilities.scan(0.0, add).collect();
    let (len, mut guide) = (items.len(), 0);
    // The last sum may be rounded to below 1, so the last item takes all that is left.
    items[len - 1].total = f64::INFINITY;
    for index in 0..len {
        while bucket(items[guide].total, len) < index {
            guide += 1;
        }
        items[index].guide = guide as u32;
    }
    items
}

#[inline]
pub(crate) fn draw_index(items: &[Cumulative], generator: &mut Generator) -> usize {
    let unit = generator.unit();
    let first = items[bucket(unit, items.len())].guide as usize;
    first + items[first..].iter().take_while(|item| item.total <= unit).count()
}

#[inline]
fn bucket(unit: f64, len: usize) -> usize {
    ((unit * len as f64) as usize).min(len - 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn a_guided_draw_is_the_one_that_a_scan_gives() {
        let total: f64 = (1..=50).map(|rank| f64::from(rank).powi(-2)).sum();
        let probabilities: Vec<_> = (0..50).map(|at| f64::from(1 + at * 7 % 50).powi(-2) / total).collect();
        let items = cumulate(probabilities.iter().copied());
        let mut guided = Generator::new(0, Stream::Game);
        let mut scanning = guided.clone();
        (0..10_000).for_each(|_| assert_eq!(draw_index(&items, &mut guided), scanning.weighted(&probabilities)));
    }
}
