"""Known games whose steps take time."""

import pickle

import numpy as np
import pytest

import rmax
import tasks
from rmax import Game, theory
from rmax.planning.long_run import guaranteed_rates
from timed_games import RandomTimed, game_of, one_state

KINDS = [{"instants": instants, "ends": ends} for instants in (False, True) for ends in (False, True)]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("discount", [0.0, 0.5, 0.99, 1 - 1e-6])
def test_values_are_those_of_the_best_policy_by_linear_algebra(kind, discount):
    for seed in range(5):
        world = RandomTimed(seed, **kind)
        best = np.max([world.values(policy, discount) for policy in world.policies], axis=0)
        solution = rmax.solve(world.game, discount=discount)
        assert solution.values == pytest.approx(best, rel=1e-8)
        assert solution.gap <= 1e-7 * abs(best).max()
        assert solution.stage_game(1).max() == pytest.approx(best[1], rel=1e-8)
        mixed = np.full((4, 3), 1 / 3)
        assert rmax.evaluate(world.game, mixed, discount=discount) == pytest.approx(world.values(mixed, discount))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_rate_is_the_best_ratio_of_reward_to_time(kind):
    for seed in range(10):
        world = RandomTimed(seed, **kind)
        best = max(map(world.rate, world.policies))
        bounds = rmax.long_run_value(world.game)
        assert best - 1e-5 <= bounds.lower <= best + 1e-12
        assert best - 1e-12 <= bounds.upper <= best + 1e-5
        assert world.rate(np.asarray(bounds.policy)) == pytest.approx(best, abs=1e-5)
        mixed = np.full((4, 3), 1 / 3)
        assert guaranteed_rates(world.game, rmax.Policy(mixed)) == pytest.approx(world.rate(mixed), abs=1e-5)


@pytest.mark.parametrize("problem", [tasks.Fleet(), tasks.Routing()], ids=["fleet", "routing"])
def test_the_lowest_cost_per_hour_is_that_of_uniformization(problem):
    assert -rmax.long_run_value(game_of(problem)).lower == pytest.approx(problem.cost_per_hour(), abs=1e-4)


def test_a_lottery_between_two_loops_is_worth_the_mean_of_their_rates():
    def step(state, _):
        loops = {"slow": [(1, "slow", 10, False, 10)], "fast": [(1, "fast", 3, False, 0.5)]}
        return loops.get(state, [(0.5, "slow", 0, False, 0), (0.5, "fast", 0, False, 0)])

    assert rmax.long_run_value(Game.from_function("start", 1, step)).lower == pytest.approx((1 + 6) / 2)


@pytest.mark.parametrize("ending", [0.0, 0.3])
@pytest.mark.parametrize("slow", [3.0, 0.01, 0.0])
def test_a_simultaneous_game_is_worth_the_rate_at_which_its_net_payoffs_are_fair(ending, slow):
    def step(state, a, b):
        if state == "rest":
            return [(1 - ending, "play", 0, False, 1), (ending, None, 0, True, 1)]
        return [(1, "rest", a == b, False, slow if a == b == 0 else 1)]

    # det [[1 - (slow + 1) g, -2 g], [-2 g, 1 - 2 g]] = 0
    rate = min(root for root in np.roots([2 * (slow + 1) - 4, -(slow + 3), 1]) if root > 0)
    bounds = rmax.long_run_value(Game.from_function("play", 2, step, adversary_actions=2))
    assert rate - 1e-5 <= bounds.lower <= rate + 1e-12
    assert rate - 1e-12 <= bounds.upper <= rate + 1e-5


def test_a_discounted_simultaneous_game_has_its_closed_form():
    # Matching pennies that pays 1 or 0, where a match takes 2 and a miss 1: v = (1 + 0.81 v + 0.9 v) / 2.
    solution = rmax.solve(one_state(np.eye(2), 1 + np.eye(2)), discount=0.9)
    assert solution.value == pytest.approx(1 / (2 - 0.81 - 0.9))


@pytest.mark.parametrize("unit", [1e-9, 1, 3600, 1e9])
def test_the_unit_of_time_only_scales_the_rate(unit):
    bounds = rmax.long_run_value(one_state([10, 3], [5 * unit, unit]))
    assert bounds.lower * unit == pytest.approx(3)
    assert bounds.policy.act(0) == 1


def test_a_circle_in_no_time_is_refused_by_its_state():
    game = Game.from_function("a", 2, lambda s, a: [(1, "b", 0, False, a if s == "b" else 1)])
    for call in (lambda: rmax.solve(game, discount=0.9), lambda: rmax.long_run_value(game)):
        with pytest.raises(ValueError, match=r"'b'.*circle for ever in no time"):
            call()
    over_at_once = Game([[1.0]], [[[0.0]]], termination=[[1.0]], durations=[[0]])
    assert rmax.solve(over_at_once, discount=0.9).value == pytest.approx(1)
    with pytest.raises(ValueError, match="in no time"):
        rmax.long_run_value(over_at_once)


@pytest.mark.parametrize("duration", [-1, np.nan, np.inf])
def test_a_bad_duration_is_refused_by_its_entry(duration):
    with pytest.raises(ValueError, match=r"durations\[0, 1.*a duration must be"):
        one_state([1, 2], [1, duration])


@pytest.mark.parametrize(
    "call",
    [
        lambda game: rmax.solve(game, horizon=3),
        lambda game: rmax.evaluate(game, [[1, 0]], horizon=3, discount=0.9),
        lambda game: rmax.certify(game, epsilon=1, discount=0.9),
        lambda game: theory.distance(game, game),
        lambda game: theory.simulation_bound(game, game, horizon=2),
        lambda game: theory.induced_game(game, [[True, True]]),
        lambda game: theory.explore_or_exploit(game, [[True, True]], horizon=2),
        lambda game: theory.policy_return(game, [[1, 0]]),
        lambda game: theory.mixing_time(game, [[1, 0]], epsilon=0.1),
        rmax.adapters.to_pettingzoo,
    ],
)
def test_what_counts_steps_refuses_a_timed_game(call):
    with pytest.raises(ValueError, match=r"counts steps.*durations"):
        call(one_state([1, 2], [1, 3]))


def test_durations_survive_every_way_of_writing_a_game_down(tmp_path):
    world = RandomTimed(0, ends=True)
    game, best = world.game, max(map(world.rate, world.policies))
    rmax.write_csv(tmp_path / "game.csv", game)
    copies = Game.from_table(game.to_table()), rmax.read_game(tmp_path / "game.csv"), pickle.loads(pickle.dumps(game))
    for copy in (*copies, game.swapped().swapped(), theory.restarting(game)):
        assert rmax.long_run_value(copy).lower == pytest.approx(best, abs=1e-5)


def test_durations_of_one_make_an_untimed_game():
    game = one_state([1, 2], [1, 1])
    assert not game.is_timed
    assert "duration" not in game.to_table()
    assert rmax.solve(game, horizon=2).value == 4
