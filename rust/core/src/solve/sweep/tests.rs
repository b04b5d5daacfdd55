//! Each kind of sweep against the plain backup.

use super::tiles::Tiles;
use super::*;
use crate::solve::testing::*;

const DISCOUNT: f64 = 0.9;

/// Some states have no rows, and the last tile is not full.
const MDP: Sizes = Sizes { states: 203, rows: 0..=5, cols: 1..=1, successors: 1..=4 };

#[derive(Debug, PartialEq)]
struct Swept {
    values: Vec<f64>,
    greedy_rows: Vec<u16>,
}

fn plain_sweep(mdp: &Table, values: &[f64]) -> Swept {
    let back_up = |state| {
        let q = q_values(mdp, state, values, DISCOUNT, f64::INFINITY);
        let value = matrix_value(&q);
        (value, q.iter().position(|row| row[0] == value).unwrap_or(0) as u16)
    };
    let (values, greedy_rows) = (0..mdp.states()).map(back_up).unzip();
    Swept { values, greedy_rows }
}

/// With whole rewards and one successor each, many rows tie.
fn mdp_with_ties(seed: u64) -> Table {
    let mut mdp = random_table(seed, &Sizes { rows: 3..=4, successors: 1..=1, ..MDP });
    mdp.entries.iter_mut().for_each(|entry| entry.reward = entry.reward.round());
    mdp
}

#[test]
fn a_sweep_of_all_rows_is_the_plain_backup() {
    for mdp in [random_table(0, &MDP), mdp_with_ties(0)] {
        for (is_all_zero, old) in [(true, vec![0.0; MDP.states]), (false, random_values(0, MDP.states))] {
            let mut block = MdpBlock::new(MDP.states);
            let mut values = vec![f64::NAN; MDP.states];
            let history = History { total_rise: 0.0, is_all_zero };
            block.sweep_all_rows(Backup::uncapped(&mdp, &old, DISCOUNT), &mdp.shapes, history, &mut values);
            assert_eq!(Swept { values, greedy_rows: block.greedy_rows }, plain_sweep(&mdp, &old));
        }
    }
}

#[test]
fn a_sweep_of_bounded_rows_is_the_plain_backup_and_skips_most_rows() {
    for seed in 0..5 {
        let mdp = random_table(seed, &MDP);
        let mut block = MdpBlock::new(MDP.states);
        let mut old = random_values(seed, MDP.states);
        let mut new = vec![f64::NAN; MDP.states];
        block.sweep_all_rows(Backup::uncapped(&mdp, &old, DISCOUNT), &mdp.shapes, History::default(), &mut new);
        let mut total_rise = 0.0;
        let mut candidates = Vec::new();
        for _ in 0..25 {
            total_rise += DISCOUNT * new.iter().zip(&old).map(|(new, old)| new - old).fold(0.0, f64::max);
            old.clone_from(&new);
            let backup = Backup::uncapped(&mdp, &old, DISCOUNT);
            candidates.push(block.sweep_bounded_rows(backup, &mdp.shapes, total_rise, &mut new));
            assert_eq!(Swept { values: new.clone(), greedy_rows: block.greedy_rows.clone() }, plain_sweep(&mdp, &old));
        }
        assert!(candidates[0] > 0 && candidates[24] < mdp.entries.len() / 10, "{candidates:?}");
    }
}

#[test]
fn a_sweep_of_tiles_is_the_plain_backup_to_the_bit() {
    let mut ragged = random_table(0, &Sizes { rows: 3..=4, successors: 2..=3, ..MDP });
    ragged.shapes[5].rows = 0;
    // Neighbouring states have neighbouring successors, which are read without a gather.
    let mut ring = random_table(1, &Sizes { rows: 2..=2, successors: 1..=1, ..MDP });
    ring.targets = (0..2 * MDP.states).map(|entry| ((entry / 2 + entry % 2) % MDP.states) as u32).collect();
    for mdp in [ragged, ring, mdp_with_ties(2)] {
        for old in [vec![0.0; MDP.states], random_values(0, MDP.states)] {
            let mut swept = Swept { values: vec![f64::NAN; MDP.states], greedy_rows: vec![9; MDP.states] };
            let tiles = Tiles::new(&mdp, &mdp.shapes).unwrap();
            tiles.sweep(Backup::uncapped(&mdp, &old, DISCOUNT), &mut swept.values, &mut swept.greedy_rows);
            assert_eq!(swept, plain_sweep(&mdp, &old));
        }
    }
}

#[test]
fn an_mdp_is_swept_rightly_on_threads_and_after_its_values_are_set() -> Result<()> {
    let mdp = random_table(0, &Sizes { states: 2_500, rows: 4..=4, successors: 36..=44, ..MDP });
    let mut sweeper = Sweeper::new(&mdp, DISCOUNT, vec![0.0; mdp.states()], 3)?;
    assert!(sweeper.pool.is_some());
    for sweep in 0..7 {
        if sweep == 4 {
            sweeper.values_mut().copy_from_slice(&random_values(0, mdp.states()));
        }
        let expected = plain_sweep(&mdp, &sweeper.values);
        let differences = expected.values.iter().zip(&sweeper.values).map(|(new, old)| new - old);
        let low = differences.clone().fold(0.0, f64::min);
        let high = differences.fold(0.0, f64::max);
        let change = sweeper.sweep(&mut Context::default())?;
        assert_eq!(sweeper.values, expected.values);
        assert_eq!(sweeper.strategies(Side::Agent)?, Strategies::Pure(expected.greedy_rows));
        assert_eq!((change.low, change.high), (low, high));
    }
    Ok(())
}

#[test]
fn a_sweep_of_a_game_gives_each_stage_games_value_and_a_strategy_that_earns_it() -> Result<()> {
    let game = random_table(0, &Sizes { states: 40, rows: 0..=9, cols: 1..=9, successors: 1..=3 });
    let mut simplex = Simplex;
    let mut context = Context::default().with_lp_solver(&mut simplex);
    let mut sweeper = Sweeper::new(&game, DISCOUNT, random_values(0, game.states()), 1)?;
    for _ in 0..5 {
        let old = sweeper.values.clone();
        sweeper.sweep(&mut context)?;
        let strategies = sweeper.strategies(Side::Agent)?;
        let mut rows = 0..0;
        for state in 0..game.states() {
            let q = q_values(&game, state, &old, DISCOUNT, f64::INFINITY);
            let value = matrix_value(&q);
            rows = rows.end..rows.end + q.len();
            let earned = if q.is_empty() { 0.0 } else { guarantee(&q, strategies.get(state, rows.clone())) };
            assert_close(&[sweeper.values[state], earned], &[value, value], 1e-9);
        }
    }
    assert!((1..context.work.stage_games / 2).contains(&context.work.lp_solves), "both ways must have been used");
    Ok(())
}

#[test]
fn threads_do_not_change_a_sweep_of_a_game() -> Result<()> {
    let game = random_table(0, &Sizes { states: 1_000, rows: 2..=7, cols: 2..=7, successors: 16..=18 });
    let old = random_values(0, game.states());
    let sweep_with = |threads| -> Result<_> {
        let mut simplex = Simplex;
        let mut context = Context::default().with_lp_solver(&mut simplex);
        let mut sweeper = Sweeper::new(&game, DISCOUNT, old.clone(), threads)?;
        assert_eq!(sweeper.pool.is_some(), threads > 1);
        sweeper.sweep(&mut context)?;
        assert!(context.work.lp_solves > 20);
        Ok((sweeper.strategies(Side::Agent)?, sweeper.strategies(Side::Adversary)?, sweeper.values))
    };
    let threaded = sweep_with(3)?;
    assert_eq!(threaded, sweep_with(1)?);
    let (_, _, values) = threaded;
    let plain = (0..game.states()).map(|state| matrix_value(&q_values(&game, state, &old, DISCOUNT, f64::INFINITY)));
    assert_close(&values, &plain.collect::<Vec<_>>(), 1e-9);
    Ok(())
}
