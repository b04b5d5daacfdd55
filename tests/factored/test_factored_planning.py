"""A factored game is solved as its flat form is, and that form is checked against the definition."""

import copy
import itertools
import math
import pickle

import numpy as np
import pytest

import rmax
from factored_games import TAXI_PROBES, random_game, random_parts, taxi, taxi_return
from rmax import FactoredGame, Factors
from rmax.cli import main

CASES = {
    "bits": {"sizes": [2] * 9, "actions": 6},
    "mixed sizes": {"sizes": [3, 2, 5, 1, 4, 3], "actions": 4},
    "one variable": {"sizes": [7]},
    "by action": {"sizes": [3, 2, 4, 2, 2], "by_action": True},
    "ending": {"sizes": [2, 3, 2, 3, 2, 2], "ends": True},
    "adversary": {"sizes": [2, 3, 2, 2, 2, 2, 3], "actions": 3, "adversary_actions": 4},
    "all at once": {"sizes": [3, 2, 4, 2], "adversary_actions": 2, "ends": True, "by_action": True},
}
OBJECTIVES = [{"discount": 0.9}, {"discount": 0.9999}, {"discount": 0}, {"horizon": 7}, {"horizon": 4, "discount": 0.5}]


@pytest.fixture(scope="module", params=CASES)
def games(request):
    game = random_game(len(request.param), **CASES[request.param])
    return game, game.flatten()


def test_flatten_lists_the_product_of_the_tables():
    parts = random_parts(0, **CASES["all at once"])
    factors, game = parts["factors"], FactoredGame(**parts)
    table = game.flatten().to_table()
    found = {}
    for state, a, b, following, probability, reward, ends in zip(*table.values(), strict=True):
        key = state, a, b, None if ends else following
        found[key] = found.get(key, (0, 0))[0] + probability, reward
    for state, a, b in itertools.product(game.states, range(3), range(2)):
        values = dict(zip(factors.variables, state, strict=True)) | {Factors.ACTION: a}

        def on(scope, values=values):
            return {name: value for name, value in values.items() if name in scope}

        reward = sum(parts["reward"](on(scope)) for scope in set(map(frozenset, factors.rewards)))
        reward += parts["action_reward"](a, b)
        ending = parts["termination"](on(factors.ends))
        rows = [
            parts["transition"](
                name,
                on(factors.parents(name, a)),
                a if name in factors.touches[a] else None,
                b if name in factors.adversary_touches[b] else None,
            )
            for name in factors.variables
        ]
        expected = {s: (1 - ending) * math.prod(map(np.take, rows, s)) for s in game.states} | {None: ending}
        for following, probability in expected.items():
            assert found.get((state, a, b, following), (0, reward)) == pytest.approx((probability, reward), abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_solve_agrees_with_the_flat_game_within_its_gap(games, objective):
    game, flat = games
    solution, expected = rmax.solve(game, **objective), rmax.solve(flat, **objective)
    assert np.abs(solution.values - expected.values).max() <= solution.gap + expected.gap
    assert solution.gap <= 1e-8 * max(1, np.abs(expected.values).max())
    slack = 2 * solution.gap + 2 * expected.gap + 1e-9 * np.abs(expected.values).max()
    assert (rmax.evaluate(flat, solution.policy) >= expected.values - slack).all()
    assert (rmax.evaluate(flat.swapped(), solution.adversary_policy) >= -expected.values - slack).all()


def test_a_coarse_gap_is_still_a_bound(games):
    game, flat = games
    exact = rmax.solve(flat, discount=0.95).values
    for tolerance in (10, 0.1, 1e-4):
        solution = rmax.solve(game, discount=0.95, tolerance=tolerance)
        assert np.abs(solution.values - exact).max() <= solution.gap + 1e-10 <= tolerance + 1e-10


@pytest.mark.parametrize("steps", [(), (3,)])
def test_evaluate_agrees_with_the_flat_game(games, steps):
    game, flat = games
    generator = np.random.default_rng(0)
    policy = generator.dirichlet(np.ones(game.n_actions), (*steps, game.n_states))
    objective = {"horizon": 5} if steps else {"discount": 0.9}
    for adversary in (None, generator.dirichlet(np.ones(game.n_adversary_actions), game.n_states)):
        expected = rmax.evaluate(flat, policy, adversary=adversary, **objective)
        assert rmax.evaluate(game, policy, adversary=adversary, **objective) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("n", "value"), [(8, 96.446401), (12, 124.783662), (16, 151.418327)])
def test_sysadmin_has_its_known_values(n, value):
    assert rmax.solve(rmax.games.sysadmin(n), discount=0.95, tolerance=1e-7).value == pytest.approx(value, abs=1e-6)


def test_taxi_has_its_published_returns():
    policy = rmax.solve(taxi(), discount=0.95).policy
    assert {start: taxi_return(policy.act, start) for start in TAXI_PROBES} == TAXI_PROBES


def test_a_cycle_converges_at_a_high_discount():
    factors = Factors({"clock": 37}, {"clock": ["clock"]}, rewards=[["clock"]])
    game = FactoredGame(
        factors, 1, transition=lambda _, at, a: {(at["clock"] + 1) % 37: 1}, reward=lambda at: at["clock"] == 0
    )
    solution = rmax.solve(game, discount=0.999)
    assert abs(solution.value - 1 / (1 - 0.999**37)) <= solution.gap < 1e-7


@pytest.mark.parametrize("game", [rmax.games.sysadmin(15), rmax.games.network_defence(12, 3)], ids=repr)
def test_threads_change_nothing(game):
    one, three = (rmax.solve(game, discount=0.9, tolerance=1e-2, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.values, three.values)
    assert np.array_equal(one.policy, three.policy)


def test_ignoring_the_attacker_costs_dearly():
    game = rmax.games.network_defence(8)
    arrays = game.flatten().to_table()
    arrays["probability"] = arrays["probability"] / game.n_adversary_actions
    del arrays["adversary_action"]
    naive = rmax.solve(rmax.Game.from_table(arrays, states=game.states), discount=0.95).policy
    assert rmax.evaluate(game, naive) @ game.start < 0.8 * rmax.solve(game, discount=0.95).value


def test_swapped_negates_the_values():
    game = random_game(1, [2, 3, 2], 3, 2, ends=True)
    expected = -rmax.solve(game, discount=0.9).values
    assert rmax.solve(game.swapped(), discount=0.9).values == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("adversary", ["random", "minimax", "best-response"])
def test_a_run_earns_what_evaluate_says(adversary):
    game = random_game(3, [3, 2, 4], 3, 2, by_action=True)
    solution = rmax.solve(game, discount=0.9999)
    against = np.full((game.n_states, 2), 0.5) if adversary == "random" else solution.adversary_policy
    expected = rmax.evaluate(game, solution.policy, adversary=against)[0] * 1e-4
    run = rmax.simulate(game, solution.policy, 200_000, adversary=adversary, seed=0)
    assert run.mean_reward == pytest.approx(expected, abs=0.03)


def test_a_game_and_its_policy_survive_pickling():
    game = taxi()
    solution = rmax.solve(game, discount=0.9)
    for twin, policy in [pickle.loads(pickle.dumps((game, solution.policy))), copy.deepcopy((game, solution.policy))]:
        assert twin.factors == game.factors
        assert rmax.evaluate(twin, policy) @ twin.start == pytest.approx(solution.value)


def test_a_state_may_be_a_list_an_array_or_a_mapping():
    game = random_game(0, [2, 3, 4])
    policy = rmax.solve(game, discount=0.9).policy
    for index, state in enumerate(game.states):
        forms = [state, list(state), np.array(state), {"x2": state[2], "x0": state[0], "x1": state[1]}]
        assert {policy.act(form) for form in forms} == {np.asarray(policy)[index].argmax()}
    with pytest.raises(ValueError, match="'x1' has no value 3"):
        policy.act((0, 3, 0))
    with pytest.raises(ValueError, match="each of the 3 variables"):
        policy.act((0, 1))


def test_what_is_too_large_is_refused_with_what_it_would_need():
    with pytest.raises(MemoryError, match=r"10\^12.0 states.*8.8e\+03 GB"):
        rmax.games.sysadmin(40)
    with pytest.raises(MemoryError, match=r"would need \d+.\d GB, above the limit of 8 GB"):
        rmax.solve(rmax.games.sysadmin(25), discount=0.9)
    with pytest.raises(MemoryError, match="outcomes of the flat game"):
        rmax.games.sysadmin(19).flatten()


def test_what_needs_the_outcomes_says_so():
    game = rmax.games.sysadmin(3)
    for call in (game.to_table, lambda: rmax.long_run_value(game)):
        with pytest.raises(ValueError, match=r"flatten\(\)"):
            call()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transition": lambda *_: [0.5, 0.4]}, r"transition\('a', \{'a': 0\}, 0\) must be probabilities"),
        ({"transition": lambda *_: {2: 1}}, "leads to 2, which is not a value of 'a'"),
        ({"transition": lambda *_: [1]}, "must have shape"),
        ({"reward": lambda _: math.nan}, r"reward\(\{'a': 0\}\) is nan"),
        ({"termination": lambda _: 0.1}, "ends="),
        ({"start": {(0,): 0.5}}, "start sums to 0.5"),
        ({"factors": Factors({"a": 2})}, "needs the parents of 'a'"),
        ({"factors": Factors({"a": 2}, {"a": []}, touches={"go": []})}, "'go', which is not one of the actions"),
        ({"factors": Factors({"a": 2}, lambda *_: ["b"])}, r"parents\('a', 0\) names 'b'"),
    ],
)
def test_a_wrong_part_is_named(change, message):
    factors = Factors({"a": 2}, {"a": ["a"]}, rewards=[["a"]])
    parts = {"factors": factors, "actions": 2, "transition": lambda *_: [1, 0], "reward": lambda _: 0}
    with pytest.raises(ValueError, match=message):
        FactoredGame(**parts | change)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parents": {"a": ["c"], "b": []}}, r"parents\['a'\] names 'c'"),
        ({"parents": {"a": []}}, "lacks the variable 'b'"),
        ({"rewards": ["a", "b"]}, r"rewards\[0\] must be a list of variables"),
        ({"variables": {"a": 0}}, r"variables\['a'\]: values must be at least 1"),
        ({"variables": {"a": ["up", "up"]}}, "listed twice"),
    ],
)
def test_wrong_factors_are_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Factors(**{"variables": {"a": 2, "b": 2}} | arguments)


def test_a_stage_game_is_that_of_the_flat_game(games):
    solution, expected = (rmax.solve(game, discount=0.9) for game in games)
    for state in games[0].states[::17]:
        assert solution.stage_game(state) == pytest.approx(expected.stage_game(state), abs=1e-9)


def test_the_total_reward_is_refused_by_name():
    with pytest.raises(ValueError, match="no solver for the total"):
        rmax.solve(taxi(), discount=1)


@pytest.mark.parametrize(
    "command",
    [
        "solve sysadmin:n=3 --discount 0.9 --policy out.csv --values values.csv",
        "learn network_defence:n=4,subnets=2 --steps 500 --save agent.rmax --policy out.csv",
        "compare stocks:sectors=2 --steps 200 --seeds 2 --discount 0.9 --curve out.csv",
    ],
)
def test_the_command_line_takes_a_factored_game(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) > 8
