//! The crate as a Rust caller meets it, with the example's LP solver in place of HiGHS.

#[path = "../examples/simulator.rs"]
mod simulator;

use std::sync::Arc;

use rmax_core::{
    Adversary, Agent, Algorithm, BySide, CallbackError, Config, Context, ContinuousOptions, ContinuousTransition,
    Error, Game, GameBuilder, Legal, Lp, LpSolution, LpSolver, Objective, Outcome, Player, RMaxOptions, Result, Side,
    Simulation, Transition, Translation, evaluate, solve, solve_matrix_game,
};
use simulator::Simplex;

const SIZE: u32 = 20;

/// The value of [`diagonal`]: each side plays `i` in proportion to `1 / (i + 1)`.
fn diagonal_value() -> f64 {
    1.0 / (1..=SIZE).map(|i| 1.0 / f64::from(i)).sum::<f64>()
}

/// The payoffs of a game that pays `i + 1` when both sides play `i`. Every action is in its solution.
fn diagonal() -> Vec<f64> {
    (0..SIZE * SIZE).map(|at| if at / SIZE == at % SIZE { f64::from(at / SIZE + 1) } else { 0.0 }).collect()
}

fn repeated_diagonal() -> Result<Game> {
    let mut builder = GameBuilder::new(1, [0])?;
    for (at, reward) in (0..).zip(diagonal()) {
        let stay = Outcome { next_state: 0, probability: 1.0, reward, terminated: false, duration: 1.0 };
        builder.entry([0, at / SIZE, at % SIZE], [stay])?;
    }
    builder.finish(&[1.0])
}

fn pair(agent: u32, adversary: u32) -> BySide<u32> {
    BySide { agent, adversary }
}

fn learner() -> Result<Agent> {
    let r_max = Some(SIZE.into());
    let options = RMaxOptions { r_max, horizon: Some(1), known_after: Some(1), ..Default::default() };
    Agent::new(Config { algorithm: Algorithm::RMax(options), actions: BySide::from_fn(|_| Some(SIZE)), seed: 0 })
}

/// Plays the diagonal game against an adversary that goes round its actions, and returns the agent's.
fn play(agent: &mut Agent, steps: u32) -> Result<Vec<u32>> {
    let payoffs = diagonal();
    let mut step = |adversary_action| {
        let action = agent.act(0, Legal::default(), &mut Context::default().with_lp_solver(&mut Simplex))?;
        let (actions, reward) = (pair(action, adversary_action), payoffs[(action * SIZE + adversary_action) as usize]);
        let step = Transition { state: 0, actions, reward, duration: 1.0, next_state: Some(0), truncated: false };
        agent.observe(step, Legal::default(), &mut Context::default().with_lp_solver(&mut Simplex)).map(|()| action)
    };
    (0..steps).map(|count| step(count % SIZE)).collect()
}

#[test]
fn the_example_runs() -> Result<()> {
    simulator::main()
}

#[test]
fn a_diagonal_game_has_its_closed_form() -> Result<()> {
    let solution = solve_matrix_game(&diagonal(), SIZE as usize, &mut Context::default().with_lp_solver(&mut Simplex))?;
    assert!((solution.value - diagonal_value()).abs() < 1e-12);
    for strategy in [solution.strategy, solution.adversary_strategy] {
        assert!((1..).zip(strategy).all(|(i, p)| (p - diagonal_value() / f64::from(i)).abs() < 1e-9));
    }
    Ok(())
}

#[test]
fn a_repeated_game_is_worth_its_matrix_at_every_step() -> Result<()> {
    let game = repeated_diagonal()?;
    for (objective, steps) in [(Objective::new(Some(7), None)?, 7.0), (Objective::new(None, Some(0.9))?, 10.0)] {
        let solution = solve(&game, objective, 0.0, &mut Context::default().with_lp_solver(&mut Simplex))?;
        assert!((solution.values[0] - steps * diagonal_value()).abs() < 1e-9);
    }
    Ok(())
}

#[test]
fn the_policy_learned_in_a_simulation_guarantees_the_value() -> Result<()> {
    let (game, mut agent, objective) = (repeated_diagonal()?, learner()?, Objective::new(Some(1), None)?);
    let simulation = Simulation::new(&game, Player::from(&mut agent), Adversary::Random, 0);
    simulation?.run(50_000, &mut Context::default().with_lp_solver(&mut Simplex), |_, _| Ok(()))?;
    let policy = Arc::new(agent.policy(&mut Context::default().with_lp_solver(&mut Simplex))?).fitted(
        &game,
        Side::Agent,
        Translation::default(),
    )?;
    assert!(
        (evaluate(&game, &policy, None, objective, &mut Context::default().with_lp_solver(&mut Simplex))?[0]
            - diagonal_value())
        .abs()
            < 1e-9
    );
    Ok(())
}

#[test]
fn a_loaded_agent_goes_on_as_the_saved_one_does() -> Result<()> {
    let mut agent = learner()?;
    play(&mut agent, 200)?;
    let mut loaded = Agent::from_bytes(&agent.to_bytes()?)?;
    assert_eq!(play(&mut loaded, 400)?, play(&mut agent, 400)?);
    Ok(())
}

#[test]
fn a_solvers_error_comes_back_whole() {
    struct Broken;
    impl LpSolver for Broken {
        fn solve(&mut self, _: &Lp) -> std::result::Result<LpSolution, CallbackError> {
            Err(Box::new(std::fmt::Error))
        }
    }
    let result = solve_matrix_game(&diagonal(), SIZE as usize, &mut Context::default().with_lp_solver(&mut Broken));
    assert!(matches!(result, Err(Error::Callback(cause)) if cause.is::<std::fmt::Error>()));
}

#[test]
fn bad_input_is_an_error_and_changes_nothing() -> Result<()> {
    let mut agent = learner()?;
    let good =
        Transition { state: 0, actions: pair(0, 0), reward: 0.0, duration: 1.0, next_state: Some(0), truncated: false };
    for step in [
        Transition { state: u32::MAX, ..good },
        Transition { actions: pair(SIZE, 0), ..good },
        Transition { actions: pair(0, SIZE), ..good },
        Transition { reward: f64::NAN, ..good },
        Transition { next_state: Some(u32::MAX), ..good },
    ] {
        assert!(
            agent.observe(step, Legal::default(), &mut Context::default().with_lp_solver(&mut Simplex)).is_err(),
            "{step:?}"
        );
    }
    for legal in [&[][..], &[1, 0], &[0, 0], &[SIZE]] {
        assert!(
            agent
                .act(
                    0,
                    Legal { agent: Some(legal), adversary: None },
                    &mut Context::default().with_lp_solver(&mut Simplex)
                )
                .is_err(),
            "{legal:?}"
        );
    }
    assert!(solve_matrix_game(&[1.0, 2.0, 3.0], 2, &mut Context::default().with_lp_solver(&mut Simplex)).is_err());
    assert!(solve_matrix_game(&[1.0], 0, &mut Context::default().with_lp_solver(&mut Simplex)).is_err());
    assert_eq!(play(&mut agent, 50)?, play(&mut learner()?, 50)?);
    Ok(())
}

#[test]
fn an_agent_with_real_valued_states_takes_vectors_and_refuses_indices() -> Result<()> {
    let algorithm = Algorithm::Continuous(ContinuousOptions::default());
    let mut agent = Agent::new(Config { algorithm, actions: BySide { agent: Some(2), adversary: Some(1) }, seed: 0 })?;
    let (context, any) = (&mut Context::default(), Legal::default());
    for _ in 0..20 {
        let (state, action) = (&[0.5][..], agent.act_continuous(&[0.5], context)?);
        let reward = action.into();
        let step = ContinuousTransition { state, action, reward, duration: 1.0, next_state: None, truncated: false };
        agent.observe_continuous(step, context)?;
    }
    let step =
        Transition { state: 0, actions: pair(0, 0), reward: 9.0, duration: 1.0, next_state: None, truncated: false };
    for refusal in [
        agent.act(0, any, context).err(),
        agent.act_if_ready(0, any).err(),
        agent.act_many(&[0], &[0], |_| any, context).err(),
        agent.strategy(0, any, context).err(),
        agent.observe(step, any, context).err(),
        agent.first_refused([(step, any)].into_iter()).map(|(_, error)| error),
    ] {
        assert!(refusal.is_some_and(|error| error.to_string().contains("act_continuous")));
    }
    assert_eq!((agent.steps(), agent.continuous_policy(context)?.act(&[0.5])?), (20, 1));
    Ok(())
}
