"""Judging a rule: its forms, its rate, its occupancy, and final values."""

import itertools
import random
from functools import partial

import gymnasium
import numpy as np
import pytest

import exact
import rmax
from rmax import games
from timed_games import RandomTimed

GAME = rmax.Game.from_function(
    "new",
    ["run", "repair"],
    lambda state, action: [(1, "new", -2)] if action == "repair" else [(1, "worn", 6 if state == "new" else 1)],
)
RULE = {"new": "run", "worn": "repair"}


def dense(game):
    """The rewards (S, A, B) and the transitions (S, A, B, S) of a game with numbered labels."""
    table, shape = game.to_table(), (game.n_states, game.n_actions, game.n_adversary_actions)
    entry = tuple(table[name].astype(int) for name in ("state", "action", "adversary_action"))
    rewards, moves = np.zeros(shape), np.zeros((*shape, game.n_states))
    np.add.at(rewards, entry, table["probability"] * table["reward"])
    np.add.at(moves, (*entry, table["next_state"].astype(int)), table["probability"] * ~table["terminated"])
    return rewards, moves


@pytest.mark.parametrize("rule", [RULE, RULE.get, lambda state: {RULE[state]: 1}, rmax.Policy(RULE)])
def test_a_function_or_a_mapping_goes_wherever_a_policy_does(rule):
    assert rmax.evaluate(GAME, rule, horizon=3).tolist() == [10, 2]
    assert rmax.simulate(GAME, rule, 10).total_reward == 20
    assert rmax.long_run_value(GAME, rule).lower == pytest.approx(2, abs=1e-5)
    assert rmax.occupancy(GAME, rule) == pytest.approx([0.5, 0.5])
    assert rmax.theory.policy_return(GAME, rule) == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize("rule", [{0: 0, 1: 1}, lambda observation: observation, lambda state: {state: 1.0}])
def test_a_rule_plays_a_live_environment(rule):
    copies = gymnasium.vector.SyncVectorEnv([lambda: rmax.to_gymnasium(GAME)] * 2)
    for env in (rmax.to_gymnasium(GAME), copies):
        assert rmax.simulate(env, rule, 20, seed=0).total_reward == 40


def test_a_mapping_is_compared_and_takes_the_adversary_s_seat():
    assert rmax.compare(GAME, {"rule": RULE}, 10, seeds=1).runs["rule"][0].total_reward == 20
    game = rmax.Game.from_matrix([[1, 2], [3, 4]])
    assert rmax.evaluate(game, lambda _: {0: 0.5, 1: 0.5}, adversary=lambda _: 1, horizon=1) == [3]
    assert rmax.simulate(game, {0: 1}, 5, adversary={0: 0}).total_reward == 15


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"new": "run"}, "state 'worn'"),
        (lambda _: "fly", "state 'new'.*'fly'"),
        (lambda _: None, "state 'new'"),
        (lambda _: {"run": 0.5}, "sum to 1"),
        (partial(next, itertools.cycle(["run", "run", "repair"])), "two answers"),
    ],
)
def test_a_bad_rule_is_refused_by_its_state(rule, message):
    with pytest.raises(ValueError, match=message):
        rmax.evaluate(GAME, rule, discount=0.5)


@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_rule_s_rate_is_the_exact_one(seed, turns):
    rules = exact.random_rules(seed, [-2, 0, 1, 3], turns=turns)
    game, draw = exact.to_game(rules), random.Random(seed)
    rows = [int(draw.choice(np.flatnonzero(legal))) for legal in game.legal]
    bounds = rmax.long_run_value(game, rows.__getitem__)
    truth = float(exact.rate(rules, rows=rows))
    assert truth - 1e-5 <= bounds.lower <= truth + 1e-9
    assert truth - 1e-9 <= bounds.upper <= truth + 1e-5


@pytest.mark.parametrize(
    "game",
    [games.garnet(30, 2, 2), games.garnet(400, 2), games.river_swim(), games.grid_world(), games.big_match()]
    + [exact.to_game(exact.random_rules(seed, [0, 1], ending=seed % 2 / 5)) for seed in range(10)],
)
def test_occupancy_is_the_limit_of_the_chain_s_powers(game):
    draw = np.random.default_rng(0)
    own, other = (draw.random(legal.shape) ** 3 * legal + 1e-300 for legal in (game.legal, game.adversary_legal))
    own, other = (weights / weights.sum(axis=1, keepdims=True) for weights in (own, other))
    own, other = (np.where(weights > 1e-200, weights, 0) for weights in (own, other))
    labels = {"state": game.states, "next_state": game.states, "action": game.actions}
    table = game.to_table()
    table |= {name: [list(known).index(label) for label in table[name]] for name, known in labels.items()}
    table["adversary_action"] = [list(game.adversary_actions).index(label) for label in table["adversary_action"]]
    moves = dense(rmax.Game.from_table(table, states=game.n_states, actions=game.n_actions))[1]
    chain = np.einsum("sa,sb,sabt->st", own, other, moves) * game.legal.any(axis=1)
    lazy = (np.eye(len(chain)) + chain + np.outer((1 - chain.sum(axis=1)).round(13), game.start)) / 2
    for _ in range(40):
        lazy = lazy @ lazy
        lazy /= lazy.sum(axis=1, keepdims=True)
    assert rmax.occupancy(game, own, other) == pytest.approx(game.start @ lazy, abs=1e-9)


def test_occupancy_keeps_the_digits_of_a_rare_state():
    queue = rmax.Game.from_function(0, 1, lambda jobs, _: [(0.1, min(jobs + 1, 40), 0), (0.9, max(jobs - 1, 0), 0)])
    shares = 9.0 ** -np.arange(41)
    assert rmax.occupancy(queue, lambda _: 0) == pytest.approx(shares / shares.sum(), rel=1e-9, abs=0)


def test_with_durations_occupancy_is_of_the_time_within_the_class_that_chance_picked():
    steps = {
        "start": [(0.25, "idle", 0, False, 0), (0.75, "a", 0, False, 7)],
        "idle": [(1, "idle", 0, False, 100)],
        "a": [(1, "b", 0, False, 1)],
        "b": [(1, "a", 0, False, 2)],
    }
    game = rmax.Game.from_function("start", 1, lambda state, _: steps[state])
    assert rmax.occupancy(game, lambda _: 0) == pytest.approx([0, 0.25, 0.25, 0.5])


@pytest.mark.parametrize("kind", [{}, {"instants": True}, {"ends": True}], ids=str)
def test_a_rule_s_rate_goes_by_time(kind):
    world = RandomTimed(0, **kind)
    for policy in list(world.policies)[::9]:
        assert rmax.long_run_value(world.game, policy).lower == pytest.approx(world.rate(policy), abs=1e-5)


def test_without_an_adversary_occupancy_is_against_the_worst():
    game = rmax.Game.from_function(0, 1, lambda state, _, to: [(1, to, -state)], adversary_actions=2)
    assert rmax.occupancy(game, lambda _: 0).tolist() == [0, 1]


@pytest.mark.parametrize("discount", [None, 0.7])
@pytest.mark.parametrize("form", [np.array, lambda values: dict(enumerate(values)), lambda values: values.__getitem__])
def test_final_values_start_backward_induction(form, discount):
    game, final = games.garnet(8, 3, seed=2), np.random.default_rng(0).normal(size=8) * 10
    (rewards, moves), best, fixed = dense(game), final, final
    for _ in range(3):
        q = (rewards + (discount or 1) * moves @ best)[..., 0]
        best, fixed = q.max(axis=1), (rewards + (discount or 1) * moves @ fixed)[:, 1, 0]
    objective = {"horizon": 3, "discount": discount, "final_values": form(final)}
    solution = rmax.solve(game, **objective)
    assert solution.values == pytest.approx(best)
    assert solution.stage_game(2)[:, 0] == pytest.approx(q[2])
    assert rmax.evaluate(game, solution.policy, **objective) == pytest.approx(best)
    for adversary in (None, lambda _: 0):
        assert rmax.evaluate(game, lambda _: 1, adversary=adversary, **objective) == pytest.approx(fixed)


def test_a_game_s_own_values_are_a_fixed_point():
    game = games.soccer(2, 3)
    values = rmax.solve(game, discount=0.9).values
    assert rmax.solve(game, horizon=3, discount=0.9, final_values=values).values == pytest.approx(values, abs=1e-7)


@pytest.mark.parametrize(
    "arguments",
    [
        {"discount": 0.5, "final_values": [0, 1]},
        {"horizon": 2, "final_values": [0]},
        {"horizon": 2, "final_values": [0, np.inf]},
        {"horizon": 2, "final_values": {"old": 1}},
    ],
)
def test_bad_final_values_are_refused(arguments):
    for call in (rmax.solve, lambda game, **given: rmax.evaluate(game, RULE, **given)):
        with pytest.raises(ValueError, match="final_values"):
            call(GAME, **arguments)


def test_an_action_that_the_log_never_shows_has_no_value():
    agent = rmax.RMax(None, ["run", "repair"])
    agent.observe_many(["new", "worn"], ["run", "repair"], [6, 2], ["worn", "new"])
    assert rmax.evaluate(agent.empirical_game(), RULE, horizon=2).tolist() == [8, 8]
    with pytest.raises(ValueError, match=r"'worn'.*never tried"):
        rmax.evaluate(agent.empirical_game(), lambda _: "run", horizon=2)
