"""A discounted solve always converges. The check is one backup by the reference, whose residual bounds the error."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import spsolve

import reference
import rmax
import zoo


def random_game(seed, kind):
    random = np.random.default_rng(seed)
    states = int(random.integers(2, 25))
    shape = states, 3, 1 if kind == "mdp" else 3
    near = np.clip(np.arange(states)[:, None, None] + random.integers(-2, 3, (2, *shape)), 0, states - 1)
    share = random.choice([0, 0, 0.5, 1e-4], shape)[..., None]
    transitions = (1 - share) * np.eye(states)[near[0]] + share * np.eye(states)[near[1]]
    rewards = random.integers(-1, 2, shape) * 1.0 if kind == "degenerate" else random.normal(size=shape)
    if kind == "turns":
        waits = (random.random(states) < 0.5)[:, None, None]
        rewards = np.where(waits, rewards[:, :1], rewards[:, :, :1])
        transitions = np.where(waits[..., None], transitions[:, :1], transitions[:, :, :1])
    if kind == "half-learned":
        is_unknown = random.random(shape) < 0.2
        rewards = np.where(is_unknown, 0, rewards - 3)
        transitions[is_unknown] = 0
    return reference.Game(rewards, transitions)


@pytest.mark.parametrize("discount", [0.99, 0.99998])
@pytest.mark.parametrize("kind", ["mdp", "turns", "concurrent", "degenerate", "half-learned"])
def test_the_values_are_a_fixed_point(kind, discount):
    for seed in range(25):
        arrays = random_game(seed, kind)
        ends = (1 - arrays.transitions.sum(axis=-1)).round(12)
        solution = rmax.solve(rmax.Game(arrays.rewards, arrays.transitions, termination=ends), discount=discount)
        assert solution.gap < 1e-7 / (1 - discount)
        backed_up = reference.backup(arrays, solution.values, discount).values
        assert backed_up == pytest.approx(solution.values, abs=2 * solution.gap + 1e-8)


def test_a_half_learned_game_of_pig_on_which_newtons_method_cycles_is_solved():
    game = rmax.read_game(Path(__file__).parent.parent / "cases" / "shifted_pig.csv")
    solution = rmax.solve(game, discount=0.99)
    assert solution.value == pytest.approx(-82.9192, abs=1e-4)  # What 2,784 plain sweeps give.
    assert solution.gap < 1e-8


FAMILIES = {
    "maze": lambda: zoo.maze(30),
    "rooms": lambda: zoo.four_rooms(45, step_reward=-0.01),
    "deep sea": lambda: zoo.deep_sea(40),
    "queue": lambda: zoo.queue(2000),
    "tandem": lambda: zoo.tandem(40),
    "islands": lambda: zoo.islands(100),
    "thin garnet": lambda: zoo.garnet(2000, 2, branching=2),
}


@pytest.mark.parametrize("discount", [0.99, 0.99999])
@pytest.mark.parametrize("family", FAMILIES)
def test_an_mdps_policy_has_the_values_of_a_direct_solve_and_no_better_action(family, discount):
    problem = FAMILIES[family]()
    states, actions, _ = problem.rewards.shape
    solution = rmax.solve(problem.game(), discount=discount)
    played = np.arange(states) * actions + np.asarray(solution.policy).argmax(axis=1)
    matrix = scipy.sparse.eye(states) - discount * problem.transitions[played]
    values = spsolve(matrix.tocsc(), problem.rewards.ravel()[played])
    size = np.abs(values).max()
    assert np.abs(solution.values - values).max() <= solution.gap + 1e-10 * size <= 1e-7 * size
    assert (problem.q(values, discount).max(axis=(1, 2)) - values).max() <= 1e-11 * size


def test_a_random_walk_through_rooms_has_the_values_of_a_direct_solve():
    problem = zoo.four_rooms(61)
    states = len(problem.start)
    mean = scipy.sparse.kron(scipy.sparse.eye(states), np.full((1, 4), 0.25))
    matrix = scipy.sparse.eye(states) - 0.99999 * mean @ problem.transitions
    values = rmax.evaluate(problem.game(), np.full((states, 4), 0.25), discount=0.99999)
    assert values == pytest.approx(spsolve(matrix.tocsc(), mean @ problem.rewards.ravel()), abs=1e-9)


def test_a_policy_heads_for_a_reward_that_is_far_below_rounding():
    game = zoo.maze(40, slip=0).game()
    solution = rmax.solve(game, discount=0.9)
    assert 0 < solution.values.min() < 1e-25
    assert rmax.evaluate(game, solution.policy, horizon=game.n_states) == pytest.approx(1)
