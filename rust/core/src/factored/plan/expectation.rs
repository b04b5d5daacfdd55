//! `E[V(next state)]` in every state, for each pair of actions, by summing out one next variable at a time.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::order::{Tree, tree};
use super::sum::{self, Axis, Sum};
use crate::factored::model::SparseRows;
use crate::factored::variables::start_of_block;
use crate::factored::{Factors, Family};
use crate::limits::filled;
use crate::{Context, Result};

/// Shorter runs of inputs than this are not worth vector instructions, and the axes are put in a new order.
const SHORTEST_RUN: usize = 16;

/// A new axis goes right above a run of this length, which is then read again from the nearest cache.
const LONGEST_RUN: usize = 256;

/// Fewer tasks than this are done faster than threads wake.
const MIN_PARALLEL_TASKS: usize = 8;

#[derive(Clone, Debug)]
struct Elimination {
    family: usize,
    /// The axes of the tensor that it reads, and of the one that it writes.
    input: Vec<Axis>,
    output: Vec<Axis>,
    /// How many axes at the end of both make a contiguous run.
    contiguous: usize,
    /// The buffer to read, or `None` for the values.
    from: Option<usize>,
    to: usize,
    /// The pairs of actions whose expectation the result is.
    joints: Vec<usize>,
}

/// The sums to do for one structure, whatever its numbers are.
#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    steps: Vec<(Elimination, Sum)>,
    buffer_lens: Vec<usize>,
    /// The numbers that one pass writes.
    pub work: f64,
}

impl Expectation {
    /// Refuses a structure whose tensors, with `other_bytes`, need more memory than the limit.
    pub fn new(factors: &Factors, other_bytes: f64) -> Result<Self> {
        let tree = tree(factors);
        let axes: Vec<_> = (0..factors.variables.len()).map(Axis::Next).collect();
        let mut layout = Layout { factors, sums: Vec::new(), buffer_lens: Vec::new() };
        layout.add(&tree, &axes, None, &[]);
        super::admit(factors, other_bytes + 8.0 * layout.buffer_lens.iter().sum::<f64>())?;
        let with_sum = |step: Elimination| {
            let Elimination { family, input, output, contiguous, .. } = &step;
            let sum = Sum::new(&factors.variables, &factors.families[*family], input, output, *contiguous);
            (step, sum)
        };
        Ok(Expectation {
            steps: layout.sums.into_iter().map(with_sum).collect(),
            buffer_lens: layout.buffer_lens.iter().map(|&len| len as usize).collect(),
            work: tree.work,
        })
    }

    /// The scratch space that [`Self::run`] needs.
    pub(super) fn buffers(&self) -> Result<Vec<Vec<f64>>> {
        self.buffer_lens.iter().map(|&len| filled(0.0, len)).collect()
    }

    /// Hands each pair of actions to `take`, with its expectation by state.
    pub(super) fn run(
        &self,
        tables: &[SparseRows],
        values: &[f64],
        buffers: &mut [Vec<f64>],
        pool: Option<&ThreadPool>,
        context: &mut Context,
        mut take: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        for (Elimination { family, from, to, joints, .. }, sum) in &self.steps {
            let mut buffer = std::mem::take(&mut buffers[*to]);
            let output = &mut buffer[..sum.tasks.len() * sum.task_len()];
            let input = from.map_or(values, |from| &buffers[from]);
            let run = |(output, &task)| sum::run(sum, task, &tables[*family], input, output);
            let is_large = sum.tasks.len() >= MIN_PARALLEL_TASKS;
            match pool.filter(|_| is_large) {
                Some(pool) => pool.install(|| output.par_chunks_mut(sum.task_len()).zip(&sum.tasks).for_each(run)),
                None => output.chunks_mut(sum.task_len()).zip(&sum.tasks).for_each(run),
            }
            joints.iter().for_each(|&joint| take(joint, output));
            buffers[*to] = buffer;
            if is_large {
                context.poll()?;
            }
        }
        Ok(())
    }
}

/// Gives each tensor of a tree its order of axes, and a buffer.
struct Layout<'a> {
    factors: &'a Factors,
    sums: Vec<Elimination>,
    /// As floats, since a structure that will be refused may overflow an integer.
    buffer_lens: Vec<f64>,
}

impl Layout<'_> {
    /// Adds the sums of `tree`, which starts from a tensor with `axes`. Later trees need the buffers that are `held`.
    fn add(&mut self, tree: &Tree, axes: &[Axis], mut from: Option<usize>, held: &[usize]) {
        let variables = &self.factors.variables;
        let mut axes = axes.to_vec();
        for (done, &family) in tree.families.iter().enumerate() {
            let is_result = tree.children.is_empty() && done + 1 == tree.families.len();
            let (output, contiguous) = match is_result {
                true => ((0..variables.len()).map(Axis::Current).collect(), 0),
                false => self.output_axes(&axes, &self.factors.families[family], tree, done + 1),
            };
            let is_free = |buffer: &usize| !held.contains(buffer) && Some(*buffer) != from;
            let to = (0..self.buffer_lens.len()).find(is_free).unwrap_or(self.buffer_lens.len());
            self.buffer_lens.resize(self.buffer_lens.len().max(to + 1), 0.0);
            let len = output.iter().map(|axis| axis.size(variables) as f64).product();
            self.buffer_lens[to] = self.buffer_lens[to].max(len);
            let joints = if is_result { tree.joints.clone() } else { Vec::new() };
            let input = std::mem::replace(&mut axes, output.clone());
            self.sums.push(Elimination { family, input, output, contiguous, from, to, joints });
            from = Some(to);
        }
        let also_held: Vec<_> = held.iter().copied().chain(from).collect();
        for (index, child) in tree.children.iter().enumerate() {
            self.add(child, &axes, from, if index + 1 < tree.children.len() { &also_held } else { held });
        }
    }

    /// The axes after a sum by `family`, and how many at the end make a contiguous run.
    fn output_axes(&self, input: &[Axis], family: &Family, tree: &Tree, done: usize) -> (Vec<Axis>, usize) {
        let untouched = input.iter().rev().take_while(|axis| !axis.is_in(family)).count();
        let tail = &input[input.len() - untouched..];
        let sizes: Vec<_> = tail.iter().map(|axis| axis.size(&self.factors.variables)).collect();
        let run = untouched - start_of_block(&sizes, LONGEST_RUN);
        let (above, below) = input.split_at(input.len() - run);
        let kept = above.iter().copied().filter(|&axis| axis != Axis::Next(family.variable));
        let added = family.parents.iter().map(|&parent| Axis::Current(parent)).filter(|axis| !input.contains(axis));
        let mut output: Vec<_> = kept.chain(added).chain(below.iter().copied()).collect();
        if sizes[untouched - run..].iter().product::<usize>() >= SHORTEST_RUN {
            return (output, run);
        }
        output.sort_by_cached_key(|&axis| self.sums_before_use(axis, tree, done));
        (output, 0)
    }

    /// The sums that leave `axis` alone, after the first `done` of `tree`.
    fn sums_before_use(&self, axis: Axis, tree: &Tree, done: usize) -> usize {
        let later = &tree.families[done..];
        later.iter().position(|&family| axis.is_in(&self.factors.families[family])).unwrap_or_else(|| {
            let below = tree.children.iter().map(|child| self.sums_before_use(axis, child, 0)).min();
            below.map_or(usize::MAX, |sums| sums.saturating_add(later.len()))
        })
    }
}
