//! Elimination and BiCGSTAB against each other, and against a dense solve.

use super::*;
use crate::plan::testing::*;

fn random_chain(seed: u64, states: usize) -> Table {
    let mut chain = random_table(seed, &Sizes { states, rows: 1..=1, cols: 1..=1, successors: 1..=5 });
    chain.shapes[0].rows = 0;
    chain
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

/// The system whose solution is the chain's values, in the order of its states.
fn system_of(chain: &Table, discount: f64) -> Result<System> {
    let order: Vec<u32> = (0..chain.states() as u32).collect();
    System::for_corrections(Backup::uncapped(chain, &vec![0.0; chain.states()], discount), &order)
}

#[test]
fn bicgstab_and_elimination_agree_with_each_other_and_with_a_dense_solve() -> Result<()> {
    for (seed, discount) in (0..).zip([0.0, 0.5, 0.9, 0.99, 0.9999]) {
        let chain = random_chain(seed, 61);
        let system = system_of(&chain, discount)?;
        let eliminated = elimination::solve(&system)?.unwrap();
        let iterated = krylov::solve(&system, 1e-13, &mut Context::default())?;
        assert_close(&eliminated, &dense_values(&chain, discount), 1e-10);
        assert_close(&iterated, &eliminated, 1e-9);
    }
    Ok(())
}

#[test]
fn evaluation_reaches_the_chains_values_from_any_start_by_either_method() -> Result<()> {
    for has_elimination_failed in [false, true] {
        let chain = random_chain(7, 50);
        let mut values = random_values(7, 50);
        Evaluator { has_elimination_failed }.evaluate(&chain, 0.99, 1e-13, &mut values, &mut Context::default())?;
        assert_close(&values, &dense_values(&chain, 0.99), 1e-9);
    }
    Ok(())
}

#[test]
fn a_chain_that_fills_in_too_much_is_evaluated_by_bicgstab() -> Result<()> {
    let chain = random_chain(0, 3_000);
    let mut values = vec![0.0; chain.states()];
    let mut evaluator = Evaluator::default();
    evaluator.evaluate(&chain, 0.99, 1e-12, &mut values, &mut Context::default())?;
    assert!(evaluator.has_elimination_failed);
    let back_up = |state| matrix_value(&q_values(&chain, state, &values, 0.99, f64::INFINITY));
    assert_close(&values, &(0..chain.states()).map(back_up).collect::<Vec<_>>(), 1e-9);
    Ok(())
}
