//! The search for neighbours, by `nabo`'s k-d tree.

use nabo::simple_point::SimplePoint;
use nabo::{CandidateContainer, KDTree, NotNan, Parameters};

use super::space::Point;
use crate::limits::DIMENSIONS;

/// The tree cannot split two adjacent floats, so it sees multiples of this.
const RESOLUTION: f64 = 1.0 / 8192.0;

type Tree<const D: usize> = KDTree<f32, SimplePoint<D>>;

/// An index of scaled points. A tree's dimension is part of its type, and a small one is quicker.
#[derive(Clone, Debug)]
pub(super) enum Nearest {
    Two(Tree<2>),
    Four(Tree<4>),
    Any(Tree<DIMENSIONS>),
}

impl Nearest {
    pub fn new(points: &[Point], dimensions: usize) -> Self {
        fn tree<const D: usize>(points: &[Point]) -> Tree<D> {
            KDTree::new_with_bucket_size(&points.iter().map(rounded).collect::<Vec<_>>(), 16)
        }
        match dimensions {
            ..=2 => Self::Two(tree(points)),
            3..=4 => Self::Four(tree(points)),
            _ => Self::Any(tree(points)),
        }
    }

    /// The positions of the `count` points nearest to `point`, or of all if there are fewer, in no order.
    pub fn find(&self, point: &Point, count: usize) -> Vec<usize> {
        fn search<const D: usize>(tree: &Tree<D>, point: &Point, count: usize) -> Vec<usize> {
            let container = if count <= 32 { CandidateContainer::Linear } else { CandidateContainer::BinaryHeap };
            let exact =
                Parameters { epsilon: 0.0, max_radius: f32::INFINITY, allow_self_match: true, sort_results: false };
            let found = tree.knn_advanced(count as u32, &rounded(point), container, &exact, None);
            found.iter().map(|neighbour| neighbour.index as usize).collect()
        }
        match self {
            Self::Two(tree) => search(tree, point, count),
            Self::Four(tree) => search(tree, point, count),
            Self::Any(tree) => search(tree, point, count),
        }
    }
}

fn rounded<const D: usize>(point: &Point) -> SimplePoint<D> {
    let multiple = |at: usize| f64::from((point[at] / RESOLUTION) as i32) * RESOLUTION;
    SimplePoint(std::array::from_fn(|at| NotNan::new(multiple(at) as f32).unwrap_or_default()))
}
