//! A finite game whose states are the anchors, and its solution.

use rustc_hash::FxHashSet;

use super::unknown::{self, Unknown};
use crate::estimate::continuous::{Anchors, ContinuousPolicy, Model, Samples, Shape, thin};
use crate::estimate::merge_successors;
use crate::game::Table;
use crate::limits::VALUE;
use crate::solve::backup::Backup;
use crate::solve::{Objective, solve_table};
use crate::{Context, Result};

/// The anchors of a plan to explore by, and of one to deploy.
const EXPLORING_ANCHORS: usize = 500;
const DEPLOYED_ANCHORS: usize = 6000;

/// Where the neighbours of all actions at an anchor are more than this, there are fewer anchors. Such an estimate costs
/// more, and varies less from place to place.
const USUAL_NEIGHBOURS: usize = 128;
const FEWEST_ANCHORS: usize = 100;

/// Next states count as one within this many spacings of the anchors, or this share of their own spread.
const MERGED_SPACINGS: f64 = 2.0;
const MERGED_SPREAD: f64 = 0.7;

/// In the size of the largest reward.
const TOLERANCE: f64 = 1e-6;

/// What a plan is for. That decides what a place without samples is worth.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// With the `r_max` that the user gave, if any.
    Explore(Option<f64>),
    Deploy,
}

/// There must be a sample.
pub(super) fn plan(
    samples: &Samples,
    actions: usize,
    discount: f64,
    purpose: Purpose,
    context: &mut Context,
) -> Result<ContinuousPolicy> {
    let model = Model::new(samples, actions, context)?;
    // Interpolation adds noise that the world lacks, and a plan learns to wait for a lucky draw of it. Where most
    // samples are anchors, most steps land near one, and narrow weights leave little of that noise.
    let (most_anchors, shape, unknown) = match purpose {
        Purpose::Explore(r_max) => (EXPLORING_ANCHORS, Shape::Broad, Unknown::to_explore(samples, r_max, discount)),
        Purpose::Deploy => (DEPLOYED_ANCHORS, Shape::Narrow, Unknown::to_deploy(samples, discount)),
    };
    let affordable = most_anchors * USUAL_NEIGHBOURS / (model.neighbours.max(model.reward_neighbours) * actions);
    let (anchors, spacing) = anchors(&model, affordable.clamp(FEWEST_ANCHORS, most_anchors));

    let table = table(&model, &anchors, spacing, shape, unknown, context)?;
    let values = solve_table(&table, Objective::Discounted { discount }, TOLERANCE, context)?.values;
    let (backup, unit) = (Backup::uncapped(&table, &values, discount), samples.reward_unit());
    let q_values = (0..table.entries.len()).map(|entry| (unit * backup.entry(entry)).clamp(-VALUE, VALUE));
    Ok(ContinuousPolicy::new(model.scale, anchors, q_values.collect()))
}

/// At most `count`, and their spacing. Up to half cover the states evenly. The others are drawn at random, and so are
/// dense where the agent has spent its time.
fn anchors(model: &Model, count: usize) -> (Anchors, f64) {
    let (cover, spacing) = thin(&model.states, count / 2);
    let candidates = cover.iter().map(|&at| &model.states[at]).chain(&model.states);
    let mut seen = FxHashSet::default();
    let chosen = candidates.filter(|state| seen.insert(state.map(f64::to_bits))).take(count);
    (Anchors::new(chosen.copied().collect(), model.scale.dimensions()), spacing)
}

/// As far as an entry is unknown, it ends the episode and pays what the `unknown` is worth.
fn table(
    model: &Model,
    anchors: &Anchors,
    spacing: f64,
    shape: Shape,
    unknown: Unknown,
    context: &mut Context,
) -> Result<Table> {
    let (mut table, mut successors) = (Table { ends: true, ..Table::default() }, Vec::new());
    for anchor in anchors.points() {
        context.poll()?;
        table.push_state(model.actions(), 1)?;
        for action in 0..model.actions() {
            let prediction = model.predict(anchor, action);
            let known = 1.0 - unknown::probability(model, prediction.distance);
            if known > 0.0 {
                let radius = f64::max(MERGED_SPACINGS * spacing, MERGED_SPREAD * prediction.spread());
                for (state, probability) in prediction.merged(radius) {
                    let around = anchors.around(&state, 2 * model.scale.dimensions() + 2, shape);
                    successors.extend(around.map(|(at, weight)| (at as u32, known * probability * weight)));
                }
                merge_successors(&mut successors);
            }
            let worth = if prediction.distance.is_finite() { unknown.place } else { unknown.untried_action };
            table.push_entry(known * prediction.reward + (1.0 - known) * worth, successors.drain(..))?;
        }
    }
    Ok(table)
}
