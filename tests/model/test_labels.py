"""A label is found again by an equal value, or is refused."""

import pickle
import random
from collections import namedtuple
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import rmax
from rmax import RMax
from rmax.agents.base import agent_names

Cell = namedtuple("Cell", "x y")


@dataclass(frozen=True)
class Reading:
    level: float


TIMES = [
    *(lambda unit=unit: np.datetime64("2026-01-01", unit) for unit in ("M", "D", "s", "ns")),
    lambda: np.datetime64("2026-01-01T00:00:00.000000001"),
    *(lambda unit=unit: np.timedelta64(3, unit) for unit in ("Y", "D", "ns")),
]
NESTED = [lambda: (np.datetime64("2026-01-01"), 1), lambda: Cell(np.timedelta64(3, "ns"), None)]
NANS = [
    lambda: float("nan"),
    lambda: np.datetime64("NaT", "s"),
    lambda: (1, float("nan")),
    lambda: (1, (np.float32("nan"),)),
    lambda: Cell(np.timedelta64("NaT", "s"), 1),
    lambda: frozenset([Decimal("nan")]),
    lambda: Reading(float("nan")),
]


def column(label):
    return [label()] * 2 if isinstance(label(), tuple) else np.array([label()] * 2)


@pytest.mark.parametrize("label", TIMES + NESTED)
@pytest.mark.parametrize("is_listed", [False, True])
def test_a_time_is_one_state_through_every_way_in_and_a_file(label, is_listed, tmp_path):
    agent, other = (RMax(column(label)[:1] if is_listed else None, [label()], discount=0.5) for _ in range(2))
    agent.observe(label(), agent.act(label()), 1, label())
    agent.save(tmp_path / "agent")
    agent = pickle.loads(pickle.dumps(rmax.load(tmp_path / "agent")))
    agent.observe_many(column(label), agent.act_many(column(label)), [1, 1], column(label))
    other.observe(label(), label(), 1, label())
    agent.merge(other)
    assert (list(agent.states), agent.visits.tolist()) == ([label()], [[[4]]])
    assert label() in agent.policy()

    table = dict.fromkeys(["state", "action", "next_state"], column(label)) | {"probability": [0.5] * 2}
    step = lambda *_: [(1, label(), 1)]  # noqa: E731
    for game in rmax.Game.from_table(table | {"reward": [1, 1]}), rmax.Game.from_function(label(), [label()], step):
        assert rmax.evaluate(game, agent.policy()) == pytest.approx([2])


@pytest.mark.parametrize("label", TIMES)
def test_a_time_may_be_the_value_of_a_variable(label):
    agent = RMax(rmax.Factors({"when": [label()]}, {"when": ["when"]}), 1)
    agent.observe((label(),), 0, 1, [label()])
    assert agent.visits.sum() == 1


@pytest.mark.parametrize(
    "pair",
    [
        (np.datetime64("2026-01-01"), date(2026, 1, 1)),
        (np.datetime64("2026-01-01T09:00", "ns"), datetime(2026, 1, 1, 9)),
        (np.datetime64("2026-01-01T09:00", "ns"), pd.Timestamp("2026-01-01 09:00")),
        (np.timedelta64(2, "h"), timedelta(hours=2)),
    ],
)
def test_numpys_times_and_pythons_name_the_same_state(pair):
    for one, other in (pair, pair[::-1]):
        (agent := RMax(None, 1, discount=0.5)).observe(one, 0, 1, other)
        assert len(agent.states) == 1
        game = rmax.Game([[1]], [[[1]]], states=[other])
        assert rmax.evaluate(game, rmax.Policy([[1]], states=[one]), discount=0.5) == pytest.approx([2])


@pytest.mark.parametrize("label", NANS)
def test_a_label_that_holds_a_nan_is_refused(label):
    agent = RMax(None, None)
    for call in [
        lambda: agent.act(label(), ["go"]),
        lambda: agent.act("home", [label()]),
        lambda: agent.observe("home", "go", 0, label()),
        lambda: agent.observe_many(["home"], ["go"], [0], [label()]),
        lambda: RMax([label()], 1),
        lambda: rmax.Game.from_function(0, 1, lambda *_: [(1, label(), 0)]),
    ]:
        with pytest.raises(ValueError, match="NaN and NaT"):
            call()
    assert agent.states == agent.actions == ()


def test_labels_that_an_earlier_release_took_still_open(tmp_path):
    """It made a new state of a time in nanoseconds at each step, and let a NaN pass inside a tuple."""
    agent = RMax(None, 1)
    agent.observe(10**18, 0, 1, 6)
    agent_names(agent).states.items[1] = 10**18
    agent.save(tmp_path / "agent")
    assert rmax.load(tmp_path / "agent").states == (10**18, 10**18)
    agent_names(agent).states.items[1] = (float("nan"),)
    assert pickle.loads(pickle.dumps(agent)).stats.steps == 1


def after_steps(state, kind=RMax, steps=12_000, **options):
    """`state` is a function of a generator and the step."""
    draw, agent = random.Random(0), kind(None, 2, 1, discount=0.5, **options)
    states = [state(draw, step) for step in range(steps + 1)]
    agent.observe_many(states[:-1], [0] * steps, [0] * steps, states[1:])
    return agent


@pytest.mark.slow
@pytest.mark.parametrize(
    "state",
    [
        lambda draw, _: draw.random(),
        lambda draw, step: Cell(step % 3, np.float32(draw.gauss())),
        lambda draw, _: Reading(round(draw.random(), 6)),
        lambda _, step: ("open", np.datetime64(step, "s")),
    ],
)
def test_states_that_do_not_recur_are_a_contradiction(state):
    for agent in (
        after_steps(state),
        after_steps(state, rmax.MinimaxQ),
        after_steps(state, rmax.LSG, controller="agent"),
    ):
        (contradiction,) = agent.contradictions
        assert "do not recur" in contradiction
        assert "bins" in contradiction


@pytest.mark.parametrize(
    "state",
    [
        lambda _, step: step,
        lambda _, step: step / 10,
        lambda draw, _: str(draw.getrandbits(40)),
        lambda draw, _: tuple(draw.randrange(1000) / 7 for _ in range(4)),
        lambda draw, _: np.float32(draw.randrange(100_000) / 100),
    ],
)
def test_the_first_steps_in_a_large_problem_are_no_contradiction(state):
    assert after_steps(state).contradictions == []
