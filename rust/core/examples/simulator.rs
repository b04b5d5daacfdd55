//! A simulator of your own drives R-MAX through a two-player game, with an LP solver of your own.
//!
//! Each night a guard watches one site, never the same one twice running, and a thief who has studied the guard's
//! habits robs one. Run it with `cargo run --release -p rmax-core --example simulator`.

use microlp::{ComparisonOp, LinearExpr, OptimizationDirection, Problem};
use rmax_core::{
    Agent, Algorithm, BySide, CallbackError, Config, Context, Legal, Lp, LpSolution, LpSolver, RMaxOptions, Transition,
};

const SITES: usize = 12;

/// Solves the stage games that no shortcut proves.
pub struct Simplex;

impl LpSolver for Simplex {
    fn solve(&mut self, lp: &Lp) -> Result<LpSolution, CallbackError> {
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let (mut variables, mut rows) = (Vec::new(), vec![LinearExpr::empty(); lp.constraints]);
        for column in lp.starts.windows(2) {
            let variable = problem.add_var(1.0, (0.0, f64::INFINITY));
            for at in column[0] as usize..column[1] as usize {
                rows[lp.indices[at] as usize].add(variable, lp.values[at]);
            }
            variables.push(variable);
        }
        for row in rows {
            problem.add_constraint(row, ComparisonOp::Ge, 1.0);
        }
        // Given an empty answer, the core poses the game another way.
        let Ok(Ok(solution)) = problem.solve().map(|outcome| outcome.into_solution()) else {
            return Ok(LpSolution::default());
        };
        let primal = variables.iter().map(|&variable| solution.var_value(variable)).collect();
        Ok(LpSolution { primal, dual: solution.duals().unwrap_or_default().to_vec() })
    }
}

/// The simulator. The agent never sees inside it.
#[derive(Default)]
struct Town {
    /// The site watched last night, which is the state.
    last: usize,
    /// How often the guard has gone from each site to each site.
    habits: [[u32; SITES]; SITES],
}

impl Town {
    fn worth(site: usize) -> f64 {
        10.0 + site as f64
    }

    fn legal(&self) -> Vec<u32> {
        (0..SITES as u32).filter(|&site| site as usize != self.last).collect()
    }

    /// Plays one night, and returns the site robbed and the guard's reward.
    fn night(&mut self, watched: usize) -> (usize, f64) {
        let habits = &mut self.habits[self.last];
        let nights = f64::from(habits.iter().sum::<u32>() + 1);
        let haul = |site: usize| Self::worth(site) * (1.0 - f64::from(habits[site]) / nights);
        let robbed = (0..SITES).fold(0, |best, site| if haul(site) > haul(best) { site } else { best });
        habits[watched] += 1;
        self.last = watched;
        (robbed, if robbed == watched { 0.0 } else { -Self::worth(robbed) })
    }
}

/// Prints the guard's loss as it learns.
pub fn main() -> rmax_core::Result<()> {
    let options = RMaxOptions { r_max: Some(0.0), discount: Some(0.9), known_after: Some(1), ..Default::default() };
    let actions = BySide::from_fn(|_| Some(SITES as u32));
    let config = Config { algorithm: Algorithm::RMax(options), actions, seed: 0 };
    let mut simplex = Simplex;
    let mut context = Context::default().with_lp_solver(&mut simplex);
    let (mut guard, mut town) = (Agent::new(config)?, Town::default());
    for nights in [100, 1_000, 10_000, 100_000] {
        let mut loss = 0.0;
        for _ in 0..nights {
            let state = town.last as u32;
            let watched = guard.act(state, Legal { agent: Some(&town.legal()), adversary: None }, &mut context)?;
            let (robbed, reward) = town.night(watched as usize);
            let actions = BySide { agent: watched, adversary: robbed as u32 };
            let step =
                Transition { state, actions, reward, duration: 1.0, next_state: Some(watched), truncated: false };
            guard.observe(step, Legal::default(), &mut context)?;
            loss -= reward;
        }
        println!("the next {nights:>6} nights cost {:.2} each", loss / f64::from(nights));
    }
    println!("{:?}", guard.stats());
    Ok(())
}
