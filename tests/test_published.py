"""Quick forms of the main theorem and of the published experiments, on the set-ups in `examples/`."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import rmax
from rmax import theory
from rmax.simulation import ADVERSARIES

theorem, published = (
    SimpleNamespace(**runpy.run_path(str(Path(__file__).parent.parent / "examples" / f"{name}.py")))
    for name in ("main_theorem", "published_results")
)


@pytest.mark.slow
@pytest.mark.parametrize("adversary", ADVERSARIES)
@pytest.mark.parametrize(("bound", "epsilon", "steps"), [("paper", 0.22, 8_000_000), ("weissman", 0.15, None)])
def test_the_average_reward_ends_above_the_optimum_minus_two_epsilon(adversary, bound, epsilon, steps):
    game = theorem.small_game()
    inputs = {"r_max": 1, "horizon": 2, "epsilon": epsilon, "delta": 0.1, "bound": bound}
    promise = rmax.long_run_value(game).upper - 2 * epsilon
    assert theory.mixing_time(game, rmax.solve(game, discount=0.999999).policy, epsilon=0.1) <= 2
    assert theory.policy_return(game, np.full((2, 3), 1 / 3)) < promise

    agent = rmax.RMax.with_guarantee(2, 3, 2, seed=0, **inputs)
    run = rmax.simulate(game, agent, steps or theory.step_bound(2, 3, 2, **inputs), adversary=adversary, seed=0)
    assert run.mean_reward > promise


@pytest.mark.slow
@pytest.mark.parametrize(("run", "expected", "error"), [(0, 2.98e6, 0.01e6), (1, 2.99e6, 0.01e6), (2, 2.56e6, 0.03e6)])
def test_total_rewards_match_an_independent_run_of_strehl_and_littmans_set_up(run, expected, error):
    _, game, _, make_agent = published.MDP_RUNS[run]
    totals = published.total_rewards(game, make_agent, 1000)
    assert np.mean(totals) == pytest.approx(expected, abs=4 * np.hypot(error, np.std(totals) / np.sqrt(1000)))


@pytest.mark.slow
def test_trained_against_random_both_beat_it_and_r_max_is_harder_to_exploit():
    game = rmax.games.soccer()
    r_max, minimax_q = (
        published.scores(game, published.train(game, make_agent, 1_000_000, against="random", seed=0))
        for make_agent in published.SOCCER_AGENTS.values()
    )
    assert (r_max[0], minimax_q[0]) == pytest.approx((99.3, 99.3), abs=1)
    assert minimax_q[2] < r_max[2] <= 1e-9


def test_the_best_response_in_soccer_gets_the_worst_case_value():
    game = rmax.games.soccer()
    policy = np.random.default_rng(0).dirichlet(np.ones(5), game.n_states)
    response = published.best_response(game, policy)
    worst = rmax.evaluate(game, policy, discount=0.9)
    assert rmax.evaluate(game, policy, adversary=response, discount=0.9) == pytest.approx(worst)
