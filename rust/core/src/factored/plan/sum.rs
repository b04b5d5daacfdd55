//! One sum over a next variable: `output[.., parents] = sum over x of P(x | parents) * input[.., x]`.

use multiversion::multiversion;

use crate::factored::model::SparseRows;
use crate::factored::variables::{BLOCK, offsets, start_of_block};
use crate::factored::{Family, Variables};

/// The fewest outputs in one task for a thread, unless the whole sum is smaller.
const TASK: usize = 1 << 14;

/// An axis of a tensor: a variable's value after the step, or before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Axis {
    Next(usize),
    Current(usize),
}

impl Axis {
    pub fn size(self, variables: &Variables) -> usize {
        let (Axis::Next(variable) | Axis::Current(variable)) = self;
        variables.0[variable]
    }

    /// Whether a sum by `family` removes this axis, or picks its rows by it.
    pub fn is_in(self, family: &Family) -> bool {
        match self {
            Axis::Next(variable) => variable == family.variable,
            Axis::Current(variable) => family.parents.contains(&variable),
        }
    }
}

/// Where an output's terms start in the input, and which row of the table weighs them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    input: u32,
    row: u32,
}

#[derive(Clone, Debug)]
enum BlockSources {
    /// So many outputs with one row, whose inputs lie side by side. This is what vector instructions need.
    Contiguous(usize),
    Gathered(Vec<Source>),
}

/// The output is cut into tasks, and those into blocks. An output's source is the sum of the three levels'.
#[derive(Clone, Debug)]
pub(super) struct Sum {
    pub tasks: Vec<Source>,
    blocks: Vec<Source>,
    block: BlockSources,
    /// The distance in the input between two values of the variable.
    stride: usize,
}

impl Sum {
    /// The last `contiguous` axes of `input` and `output` are the same ones, and not in `family`.
    pub fn new(variables: &Variables, family: &Family, input: &[Axis], output: &[Axis], contiguous: usize) -> Self {
        let stride = |axis: Axis| {
            let later = |at: usize| input[at + 1..].iter().map(|axis| axis.size(variables)).product();
            input.iter().position(|&other| other == axis).map_or(0, later)
        };
        let row_stride = |axis| match axis {
            Axis::Next(_) => 0,
            Axis::Current(variable) => variables.stride(&family.parents, variable),
        };
        let sources = |axes: &[Axis]| -> Vec<Source> {
            let inputs = offsets(axes.iter().map(|&axis| (axis.size(variables), stride(axis))));
            let rows = offsets(axes.iter().map(|&axis| (axis.size(variables), row_stride(axis))));
            inputs.into_iter().zip(rows).map(|(input, row)| Source { input, row }).collect()
        };
        let sizes: Vec<_> = output.iter().map(|axis| axis.size(variables)).collect();
        let block_start = if contiguous > 0 { output.len() - contiguous } else { start_of_block(&sizes, BLOCK) };
        let task_start = start_of_block(&sizes, TASK).min(block_start);
        Sum {
            tasks: sources(&output[..task_start]),
            blocks: sources(&output[task_start..block_start]),
            block: match contiguous {
                0 => BlockSources::Gathered(sources(&output[block_start..])),
                _ => BlockSources::Contiguous(sizes[block_start..].iter().product()),
            },
            stride: stride(Axis::Next(family.variable)),
        }
    }

    /// The outputs of one task.
    pub fn task_len(&self) -> usize {
        self.blocks.len() * self.block_len()
    }

    fn block_len(&self) -> usize {
        match &self.block {
            BlockSources::Contiguous(len) => *len,
            BlockSources::Gathered(sources) => sources.len(),
        }
    }
}

/// Writes the `output` of one `task`.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn run(sum: &Sum, task: Source, table: &SparseRows, input: &[f64], output: &mut [f64]) {
    for (block, output) in sum.blocks.iter().zip(output.chunks_exact_mut(sum.block_len())) {
        let input = &input[(task.input + block.input) as usize..];
        let row = (task.row + block.row) as usize;
        match (&sum.block, table.width) {
            (BlockSources::Contiguous(_), _) => contiguous(table.row(row), sum.stride, input, output),
            (BlockSources::Gathered(sources), 1) => {
                gathered(sources, &table.outcomes[row..], 1, sum.stride, input, output)
            }
            (BlockSources::Gathered(sources), 2) => {
                gathered(sources, &table.outcomes[2 * row..], 2, sum.stride, input, output)
            }
            (BlockSources::Gathered(sources), width) => {
                gathered(sources, &table.outcomes[width * row..], width, sum.stride, input, output);
            }
        }
    }
}

#[inline(always)]
fn contiguous(row: &[(u32, f64)], stride: usize, input: &[f64], output: &mut [f64]) {
    let len = output.len();
    let inputs = |value: u32| &input[value as usize * stride..][..len];
    match *row {
        [(first, p), (second, q), ref others @ ..] if q > 0.0 => {
            for ((output, x), y) in output.iter_mut().zip(inputs(first)).zip(inputs(second)) {
                *output = p * x + q * y;
            }
            for &(value, probability) in others.iter().take_while(|(_, probability)| *probability > 0.0) {
                output.iter_mut().zip(inputs(value)).for_each(|(output, x)| *output += probability * x);
            }
        }
        _ => output.iter_mut().zip(inputs(row[0].0)).for_each(|(output, x)| *output = row[0].1 * x),
    }
}

#[inline(always)]
fn gathered(sources: &[Source], rows: &[(u32, f64)], width: usize, stride: usize, input: &[f64], output: &mut [f64]) {
    for (output, source) in output.iter_mut().zip(sources) {
        let row = &rows[source.row as usize * width..][..width];
        *output = row.iter().map(|&(value, p)| p * input[source.input as usize + value as usize * stride]).sum();
    }
}
