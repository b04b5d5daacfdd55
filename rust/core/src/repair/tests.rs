//! The repair against solving from scratch, as the entries of a random game become known in a random order.

use super::*;
use crate::game::Shape;
use crate::random::{Generator, Stream};
use crate::solve::solve_table;
use crate::solve::testing::*;
use crate::{CallbackError, Interrupt};

const MDP: Sizes = Sizes { states: 12, rows: 1..=3, cols: 1..=1, successors: 1..=3 };
const GAME: Sizes = Sizes { states: 6, rows: 2..=3, cols: 2..=3, successors: 1..=3 };

const OBJECTIVES: [Objective; 3] = [
    Objective::Horizon { steps: 5, discount: 1.0 },
    Objective::Horizon { steps: 3, discount: 0.7 },
    Objective::Discounted { discount: 0.8 },
];

const ROUNDING: f64 = 1e-8;

/// An optimistic model of `truth`, and its plan. Its states and entries are those of `truth` plus 1, after G0's.
struct Learner {
    truth: Table,
    /// The entries of `truth` that are still unknown.
    unknown: Vec<usize>,
    generator: Generator,
    model: Table,
    plan: Plan,
}

impl Learner {
    fn new(seed: u64, sizes: &Sizes, objective: Objective, v_max: f64) -> Result<Self> {
        let truth = random_table(seed, sizes);
        let mut model = Table { ends: true, ..Table::default() };
        model.push_state(1, 1)?;
        model.push_entry(1.0, [(0, 1.0)])?;
        model.shapes.resize(1 + truth.states(), model.shapes[0]);
        model.entries.resize(1 + truth.entries.len(), model.entries[0]);
        let plan = Plan::new(objective, v_max, truth.has_adversary());
        let unknown = (0..truth.entries.len()).collect();
        Ok(Learner { truth, unknown, generator: Generator::new(seed, Stream::Agent), model, plan })
    }

    /// Makes up to `count` random entries known. A state is planned once each of its rows has one.
    fn learn(&mut self, count: usize) -> Result<()> {
        for _ in 0..count.min(self.unknown.len()) {
            let entry = self.unknown.swap_remove(self.generator.below(self.unknown.len()));
            let state = self.truth.shapes.iter().position(|shape| shape.entries().contains(&entry)).unwrap();
            let successors = self.truth.successors(entry).map(|(target, probability)| (target + 1, probability));
            self.model.entries[entry + 1] = self.model.store(self.truth.entries[entry].reward, successors)?;
            let shape = Shape { first: self.truth.shapes[state].first + 1, ..self.truth.shapes[state] };
            let is_known = |entry: &usize| !self.unknown.contains(&(entry - 1));
            if is_planned(&self.model, state as u32 + 1) {
                self.plan.add_entry(&self.model, state + 1, entry + 1);
            } else if (0..shape.rows()).all(|row| shape.row(row).any(|entry| is_known(&entry))) {
                self.model.shapes[state + 1] = shape;
                self.plan.add_state(&self.model, state + 1, shape.entries().filter(is_known));
            }
        }
        Ok(())
    }

    /// Offers a random known entry other successors and a lower reward. Returns whether the plan took them.
    fn replace(&mut self) -> Result<bool> {
        let state = 1 + self.generator.below(self.truth.states());
        let entries = self.model.shapes[state].entries();
        let entry = entries.start + self.generator.below(entries.len());
        // State 1 gets too many predecessors to search.
        let successors = [(1, 0.5), (2 + self.generator.below(self.truth.states() - 1) as u32, 0.4)];
        let reward = self.model.entries[entry].reward - 3.0 * self.generator.unit();
        let updated = self.model.store(reward, successors)?;
        if !is_planned(&self.model, state as u32) || self.plan.would_raise(&self.model, entry, updated) {
            return Ok(false);
        }
        let former = std::mem::replace(&mut self.model.entries[entry], updated);
        self.plan.lower_entry(&self.model, state, entry, former);
        Ok(true)
    }

    /// Repairs the plan, and returns the number of LPs that it took.
    fn repair(&mut self) -> Result<u64> {
        let mut simplex = Simplex;
        let mut context = Context::default().with_lp_solver(&mut simplex);
        self.plan.repair(&mut self.model, |_, _, _| 0, &mut context)?;
        Ok(context.work.lp_solves)
    }

    fn values(&self, steps_left: u32) -> Vec<f64> {
        (0..self.model.states()).map(|state| self.plan.values(steps_left)[state]).collect()
    }

    /// The model's optimal values. The solvers have no `v_max`, so with one they come from plain value iteration.
    fn optimal_values(&self, objective: Objective) -> Result<Vec<f64>> {
        let v_max = self.plan.criterion.v_max;
        if v_max.is_infinite() {
            return Ok(
                solve_table(&self.model, objective, 0.0, &mut Context::default().with_lp_solver(&mut Simplex))?.values
            );
        }
        let mut values = vec![0.0; self.model.states()];
        for _ in 0..objective.horizon().unwrap_or(100) {
            let back_up = |state| matrix_value(&q_values(&self.model, state, &values, objective.discount(), v_max));
            values = (0..self.model.states()).map(back_up).collect();
        }
        Ok(values)
    }

    /// Asserts what the module's documentation promises of a finished repair, in every layer.
    fn check(&self) -> Result<()> {
        let Criterion { objective, v_max, tolerance: Tolerance { most: tolerance, .. } } = self.plan.criterion;
        let discount = objective.discount();
        for steps in 1..=objective.horizon().unwrap_or(1) {
            let objective = objective.horizon().map_or(objective, |_| Objective::Horizon { steps, discount });
            let values = self.values(steps);
            let successors_values = self.values(steps - 1);
            for (state, optimal) in self.optimal_values(objective)?.into_iter().enumerate() {
                let excess = values[state] - optimal;
                assert!(excess >= -ROUNDING, "state {state} is {excess} from an upper bound");
                assert!(
                    excess <= tolerance * objective.effective_horizon() + ROUNDING,
                    "state {state} is {excess} high"
                );
                if is_planned(&self.model, state as u32) {
                    let q = q_values(&self.model, state, &successors_values, discount, v_max);
                    let residual = guarantee(&q, self.plan.strategy(&self.model, state, steps)) - values[state];
                    assert!(residual >= -tolerance - ROUNDING, "state {state} has the residual {residual}");
                }
            }
        }
        Ok(())
    }

    /// Learns everything, `count` entries at a time, and checks each repair. Returns the number of LPs.
    fn learn_and_check(&mut self, count: usize) -> Result<u64> {
        let mut lp_solves = 0;
        while !self.unknown.is_empty() {
            self.learn(count)?;
            lp_solves += self.repair()?;
            self.check()?;
        }
        Ok(lp_solves)
    }
}

#[test]
fn without_a_tolerance_each_repair_equals_solving_from_scratch() -> Result<()> {
    for sizes in [MDP, GAME] {
        for objective in OBJECTIVES {
            for seed in 0..3 {
                Learner::new(seed, &sizes, objective, f64::INFINITY)?.learn_and_check(1 + seed as usize)?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_repair_stays_within_its_tolerance_and_catches_up_when_that_is_lowered() -> Result<()> {
    for sizes in [MDP, GAME] {
        for objective in OBJECTIVES {
            let mut learner = Learner::new(3, &sizes, objective, f64::INFINITY)?;
            learner.plan.set_tolerance(Tolerance::new(Some(0.2), 1.0));
            learner.learn_and_check(1)?;
            for tolerance in [0.01, 0.0] {
                learner.plan.set_tolerance(Tolerance::new(Some(tolerance), 1.0));
                assert!(learner.plan.is_stale());
                learner.repair()?;
                learner.check()?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_repair_is_exact_after_entries_were_replaced_and_states_backed_up_out_of_turn() -> Result<()> {
    for sizes in [Sizes { states: 150, ..MDP }, Sizes { states: 20, ..GAME }] {
        for objective in OBJECTIVES {
            let mut learner = Learner::new(8, &sizes, objective, f64::INFINITY)?;
            learner.learn_and_check(usize::MAX)?;
            let mut replaced = 0;
            for turn in 1..=600 {
                replaced += usize::from(learner.replace()?);
                let state = 1 + turn % sizes.states;
                if is_planned(&learner.model, state as u32) {
                    let mut simplex = Simplex;
                    let mut context = Context::default().with_lp_solver(&mut simplex);
                    let steps_left = 1 + turn as u32 % objective.horizon().unwrap_or(1);
                    learner.plan.back_up_locally(&learner.model, state, steps_left, |_, _, _| 0, &mut context)?;
                }
                if turn % 200 == 0 {
                    learner.repair()?;
                    learner.check()?;
                }
            }
            assert!((100..600).contains(&replaced), "{replaced} entries were replaced");
        }
    }
    Ok(())
}

#[test]
fn a_repair_is_exact_after_g0_was_lowered() -> Result<()> {
    for sizes in [MDP, GAME] {
        for objective in OBJECTIVES {
            let mut learner = Learner::new(9, &sizes, objective, f64::INFINITY)?;
            learner.learn(learner.unknown.len() * 3 / 4)?;
            learner.repair()?;
            learner.model.entries.iter_mut().filter(|entry| entry.start == 0).for_each(|entry| entry.reward = -0.5);
            learner.plan.lower_g0(&learner.model)?;
            learner.repair()?;
            learner.check()?;
        }
    }
    Ok(())
}

#[test]
fn a_repair_is_exact_where_v_max_caps_the_values() -> Result<()> {
    for objective in OBJECTIVES {
        Learner::new(4, &MDP, objective, 1.5)?.learn_and_check(1)?;
        Learner::new(4, &GAME, objective, 1.5)?.learn_and_check(12)?;
    }
    Ok(())
}

#[test]
fn a_repair_is_exact_where_stage_games_need_an_lp() -> Result<()> {
    let sizes = Sizes { states: 3, rows: 8..=8, cols: 8..=8, ..GAME };
    for objective in OBJECTIVES {
        assert!(Learner::new(5, &sizes, objective, f64::INFINITY)?.learn_and_check(32)? > 0);
    }
    Ok(())
}

#[test]
fn a_repair_is_exact_after_it_has_solved_from_scratch() -> Result<()> {
    for sizes in [MDP, GAME] {
        // So many states planned at once are always solved from scratch.
        let objective = Objective::Discounted { discount: 0.99 };
        let mut learner = Learner::new(6, &Sizes { states: 120, ..sizes }, objective, f64::INFINITY)?;
        learner.learn_and_check(learner.unknown.len() - 5)?;
    }
    Ok(())
}

#[test]
fn an_interrupted_repair_goes_on_after_more_changes_and_a_save() -> Result<()> {
    struct Always;
    impl Interrupt for Always {
        fn poll(&mut self) -> std::result::Result<(), CallbackError> {
            Err("stop".into())
        }
    }
    for sizes in [MDP, GAME] {
        let objective = Objective::Horizon { steps: 12, discount: 1.0 };
        let mut learner = Learner::new(7, &Sizes { states: 70, ..sizes }, objective, f64::INFINITY)?;
        learner.learn(learner.unknown.len() - 10)?;
        let mut unrepaired = learner.plan.clone();
        let (mut simplex, mut always) = (Simplex, Always);
        let mut context = Context::default().with_lp_solver(&mut simplex).with_interrupt(&mut always);
        assert!(learner.plan.repair(&mut learner.model, |_, _, _| 0, &mut context).is_err());
        unrepaired.restore(&learner.model, &learner.plan.save()?, false)?;
        learner.plan = unrepaired;
        learner.learn_and_check(10)?;
    }
    Ok(())
}
