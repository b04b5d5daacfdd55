"""`Dynamics` writes out the game that its `step` describes, and says what is wrong with one."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest

import rmax
from bookkeeping import PROBLEMS, LostSales, LostSalesByArrays, dynamics_of, game_of
from rmax import Dynamics


@pytest.mark.parametrize("name", [name for name in PROBLEMS if name != "lost4"])
def test_its_game_has_the_values_of_one_that_is_written_out_by_hand(name):
    problem = PROBLEMS[name]
    game, expected = dynamics_of(problem).game(problem.probabilities), game_of(problem)
    assert (game.states, game.actions) == (expected.states, expected.actions)
    assert rmax.solve(game, discount=0.9).values == pytest.approx(rmax.solve(expected, discount=0.9).values)


@pytest.mark.slow
@pytest.mark.parametrize(("lead", "cost"), [(1, 5.44), (2, 6.09), (3, 6.53), (4, 6.84)])
def test_lost_sales_cost_what_zipkin_published(lead, cost):
    """Zipkin (2008), "Old and new methods for lost-sales inventory systems": Poisson demand of 5, penalty 9."""
    problem = LostSalesByArrays(lead)
    problem.actions = lambda state: range(min(13 if lead == 1 else 10, problem.most - sum(state)) + 1)
    assert 45 - rmax.long_run_value(dynamics_of(problem).game(problem.probabilities)).lower == pytest.approx(
        cost, abs=0.005
    )


class Place(NamedTuple):
    cell: tuple
    weather: str


def walk(place, move, noise):
    """It takes numbers or arrays. Stepping off the line ends the episode."""
    (x, y), (gust, weather) = place.cell, noise
    x = x + move[0] + gust * (place.weather == "storm")
    return Place((x, (y + move[1]) % 3 * 1.0), weather), -1 + 10 * (x > 4), (x < 0) | (x > 4)


WALK = Place((2, 0.0), "calm"), [(1, 0), (-1, 1)], walk, [(0, "calm"), (-1, "storm"), (1, "storm")]


def test_arrays_give_the_same_table_as_calls():
    for by_calls, by_arrays in [
        (dynamics_of(LostSales(2)), dynamics_of(LostSalesByArrays(2))),
        (Dynamics(*WALK), Dynamics(*WALK, vectorized=True)),
    ]:
        assert repr(by_arrays.states) == repr(by_calls.states)
        assert pickle.loads(pickle.dumps(by_arrays)).__getstate__()["table"] == by_calls.__getstate__()["table"]


def test_a_state_without_actions_ends_the_episode_and_results_may_differ_in_length():
    def step(tries, _action, throw):
        return (None, -1, True) if throw == 6 else (tries + 1, -1)

    dice = Dynamics(0, lambda tries: ["throw"] * (tries < 3), step, range(1, 7))
    assert dice.states == (0, 1, 2)
    assert rmax.solve(dice.game([1 / 6] * 6), discount=1).value == pytest.approx(-(1 + 5 / 6 + 25 / 36))


def test_the_start_may_be_a_distribution():
    dynamics = Dynamics({"a": 0.25, "b": 0.75}, 1, lambda state, *_: (state, state == "a"), [None])
    assert rmax.solve(dynamics.game([1]), horizon=1).value == 0.25


def test_states_without_end_are_refused_at_about_one_call_each():
    calls = 0

    def step(stock, order, demand):
        nonlocal calls
        calls += 1
        return max(stock + order - demand, 0), 0

    with pytest.raises(MemoryError, match=r"more than max_states=100000 states.*The last was \d+"):
        Dynamics(0, 5, step, range(10), max_states=100_000)
    assert calls < 200_000


@pytest.mark.parametrize("vectorized", [False, True])
def test_exactly_max_states_are_taken(vectorized):
    chain = 0, 1, lambda at, _, ahead: (np.minimum(at + ahead, 2999), 0), range(30)
    assert len(Dynamics(*chain, vectorized=vectorized, max_states=3000).states) == 3000
    with pytest.raises(MemoryError, match="max_states=2999"):
        Dynamics(*chain, vectorized=vectorized, max_states=2999)


@pytest.mark.parametrize("error", [TypeError("mine"), ValueError("mine"), KeyboardInterrupt()])
@pytest.mark.parametrize("part", ["step", "context", "actions", "progress"])
def test_the_users_own_exception_arrives_whole(error, part):
    def fail(*_):
        raise error

    with pytest.raises(type(error)) as caught:
        Dynamics(**{"start": 0, "actions": 1, "step": lambda *_: (0, 0), "noise": [0], part: fail})
    assert caught.value is error


def test_progress_counts_the_states_done():
    done = []
    dynamics = dynamics_of(LostSalesByArrays(2), progress=done.append)
    assert done == sorted(set(done))
    assert done[-1] == len(dynamics.states)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"step": lambda *_: 3}, TypeError, r"step\(0, 0, 'a'\) must return \(next_state, reward\)"),
        ({"step": lambda *_: ([1], 0)}, TypeError, "unhashable"),
        ({"step": lambda *_: (0, "1")}, TypeError, "the reward"),
        ({"step": lambda *_: (0, None)}, TypeError, "the reward"),
        ({"step": lambda *_: (0, 0, "no")}, TypeError, "terminated must be true or false"),
        ({"step": lambda _, __, value: (0, np.nan if value == "b" else 0)}, ValueError, r"0, 'b'\) gave a reward that"),
        ({"step": lambda *_: (np.nan, 0)}, ValueError, "nan"),
        ({"step": 3}, TypeError, "must be functions"),
        ({"context": lambda *_: [1]}, TypeError, "must be hashable"),
        ({"actions": lambda _: []}, ValueError, "the start 0 has no actions"),
        ({"start": {0: 0.5}}, ValueError, "start must .* sum to 1, not to 0.5"),
        ({"noise": 3}, TypeError, r"such as range\(30\)"),
        ({"noise": []}, ValueError, "at least"),
        ({"noise": ["a", "a"]}, ValueError, "listed twice"),
        ({"noise": range(10**12)}, MemoryError, "limit of 1024"),
        ({"step": lambda *_: (np.zeros(3), 0), "vectorized": True}, ValueError, r"given 2 items.*shape \(3,\)"),
        ({"start": (0, 0, 0), "step": lambda *_: (np.zeros((2, 3)), 0), "vectorized": True}, ValueError, "3 arrays"),
    ],
)
def test_what_is_wrong_is_named(given, error, message):
    with pytest.raises(error, match=message):
        Dynamics(**{"start": 0, "actions": 1, "step": lambda *_: (0, 0), "noise": ["a", "b"]} | given)


@pytest.mark.parametrize(
    ("probabilities", "error", "message"),
    [
        ([0.5, 0.5], TypeError, "a key for each context"),
        ({0: [0.5, 0.5]}, ValueError, "nothing for the context 1"),
        ({0: [1, 0], 1: [1]}, ValueError, r"probabilities\[1\].*shape"),
        ({0: [1, 0], 1: [1.5, -0.5]}, ValueError, "at least 0 and sum to 1"),
    ],
)
def test_wrong_probabilities_are_refused(probabilities, error, message):
    with pytest.raises(error, match=message):
        Dynamics(0, 2, lambda *_: (0, 0), ["a", "b"], context=lambda _, action: action).game(probabilities)


def test_an_empty_start_is_named_as_the_mistake():
    with pytest.raises(ValueError, match="start must have at least one state"):
        rmax.Dynamics({}, 2, lambda state, action, value: (0, 1), noise=[0])
