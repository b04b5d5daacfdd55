//! Elimination and BiCGSTAB against a dense solve.

use super::*;
use crate::solve::testing::*;

fn random_chain(seed: u64, states: usize) -> Table {
    let mut chain = random_table(seed, &Sizes { states, rows: 1..=1, cols: 1..=1, successors: 1..=5 });
    chain.shapes[0].rows = 0;
    chain
}

fn only_chain(table: &Table, discount: f64) -> Result<Stopping<'static>> {
    let only_action = |state: usize| Strategy::Uniform(table.shapes[state].rows());
    chain_of(table, discount, only_action, only_action)
}

/// Solves `(I - discount P) v = r` by Gauss-Jordan elimination. The diagonal dominates, so it needs no pivoting.
fn dense_values(chain: &Table, discount: f64) -> Vec<f64> {
    let states = chain.states();
    let mut rows = vec![vec![0.0; states + 1]; states];
    for (state, row) in rows.iter_mut().enumerate() {
        row[state] = 1.0;
        for entry in chain.shapes[state].entries() {
            row[states] = chain.entries[entry].reward;
            chain.successors(entry).for_each(|(target, probability)| row[target as usize] -= discount * probability);
        }
    }
    for pivot in 0..states {
        let pivot_row: Vec<f64> = rows[pivot].iter().map(|cell| cell / rows[pivot][pivot]).collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&pivot_row).for_each(|(cell, above)| *cell -= factor * above);
        }
        rows[pivot] = pivot_row;
    }
    rows.iter().map(|row| row[states]).collect()
}

#[test]
fn both_methods_reach_a_chains_values_from_any_start_whether_relative_or_not() -> Result<()> {
    let context = &mut Context::default();
    for (seed, discount) in (0..).zip([0.0, 0.5, 0.9, 0.99, 0.9999]) {
        let table = random_chain(seed, 61);
        let chain = only_chain(&table, discount)?;
        let system = System::new(&chain);
        for is_relative in [false, true] {
            let mut eliminated = random_values(seed, 61);
            let mut iterated = eliminated.clone();
            let exact_level = Evaluator::new(is_relative)
                .eliminate(&system, Effort::BesideKrylov, &mut eliminated, context)?
                .unwrap();
            let level = Evaluator::new(is_relative).approach(&system, 1e-13, &mut iterated, context)?;
            for (values, level) in [(eliminated, exact_level), (iterated, level)] {
                let values: Vec<_> = values.iter().map(|value| value + level).collect();
                assert_close(&values, &dense_values(&table, discount), 1e-9);
            }
        }
    }
    Ok(())
}

#[test]
fn elimination_is_given_up_where_it_fills_in() -> Result<()> {
    let chain = only_chain(&random_chain(0, 3000), 0.9)?;
    let mut values = vec![0.0; 3000];
    assert_eq!(
        Evaluator::new(false).eliminate(
            &System::new(&chain),
            Effort::BesideKrylov,
            &mut values,
            &mut Context::default()
        )?,
        None
    );
    Ok(())
}
