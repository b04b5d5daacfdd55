"""Whatever agent can be made and taught, its checkpoint opens, and holds the same agent."""

import random
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings

import rmax
from samples import seeds

NUMBERS = [sign * size for size in (0, 1, 3, 0.1, 5e-324, 1e-300, 1e6, 1e150, 1e200, 1e295, 2e305) for sign in (1, -1)]
OPTIONS = dict.fromkeys(["r_min", "r_max", "v_min", "v_max"], NUMBERS) | {
    "discount": [0, 1e-300, 0.5, 0.9, 1 - 1e-9],
    "horizon": [1, 2, 5],
    "known_after": [1, 3, 40_000, 2**62],
    "tolerance": [0, 1e-300, 1e9],
    "learning_rate": [1e-300, 1],
}
RMAX = rmax.RMax, ["r_min", "r_max", "v_max", "discount", "horizon", "known_after", "tolerance"]
LEARNERS = [
    *[RMAX] * 4,
    (rmax.E3, ["discount", "horizon", "known_after"]),
    (partial(rmax.LSG, controller="agent"), ["r_max", "discount", "known_after"]),
    (partial(rmax.LSG, controller="adversary"), ["r_max", "discount", "known_after"]),
    (rmax.MinimaxQ, ["discount", "learning_rate"]),
    (rmax.SelfPlay, ["r_min", "r_max", "discount"]),
    (partial(rmax.Certifier, r_min=-1e6, r_max=1e6, discount=0.5), ["r_min", "r_max", "v_min", "v_max", "horizon"]),
]
SHAPES = [(1, 1, 1), (3, 2, 1), (3, 2, 2), (20, 3, 1), (1, 300, 1), (1, 2, 40)]
DURATIONS = [(1, 1), (1, 1), (2, 2), (0, 1), (1e-100, 1), (1, 1e100), (0.1, 5000)]


def random_recipe(draw, shape):
    kind, names = draw.choice(LEARNERS)
    options = {name: draw.choice(OPTIONS[name]) for name in names if draw.random() < 0.3}
    states, actions, replies = shape
    if kind in (rmax.RMax, rmax.E3) and states in (3, 20) and draw.random() < 0.3:
        states = rmax.Factors({"x": states}, {"x": ["x"]})
    return partial(kind, states, actions, 1 if kind is rmax.E3 else replies, **options)


def random_log(draw, agent, steps, is_wide):
    """The last action is never played, so that a mask can rule it out. A wide log has a successor for each step."""
    numbers, options = np.random.default_rng(draw.getrandbits(32)), agent.options
    states, actions, replies = map(len, (agent.states, agent.actions, agent.adversary_actions))
    shape = steps if agent.factors is None else (steps, 1)
    weights = numbers.random(steps) if draw.random() < 0.5 else numbers.integers(2, size=steps)
    low, high = draw.choices(NUMBERS if draw.random() < 0.5 else NUMBERS[:8], k=2)
    lowest = -np.inf if options.get("r_min") is None else options["r_min"]
    takes_time = type(agent) is rmax.RMax and agent.factors is None and agent.horizon is None
    return {
        "states": numbers.integers(1 if is_wide else states, size=shape),
        "actions": numbers.integers(max(actions - 1, 1), size=steps),
        "rewards": np.clip(weights * low + (1 - weights) * high, lowest, options.get("r_max")),
        "next_states": np.arange(steps) if is_wide else numbers.integers(states, size=shape),
        "adversary_actions": numbers.integers(replies, size=steps),
        "terminated": numbers.random(steps) < draw.choice([0, 0, 0.1, 1]),
        "truncated": numbers.random(steps) < draw.choice([0, 0.2]),
        "durations": numbers.choice(draw.choice(DURATIONS) if takes_time else [1], steps),
    }


def teach(draw, agent, make, log):
    first, actions = agent.states[0], len(agent.actions)
    way = draw.choice(["log", "play", "merge", "mask"])
    if way == "merge":
        (other := make(seed=draw.getrandbits(32))).observe_many(**log)
        agent.merge(other)
    elif way == "play" and len(log["states"]) < 1000:
        for step in range(min(len(log["states"]), 20)):
            agent.observe_many(**{name: column[[step]] for name, column in log.items()})
            agent.act(first)
    else:
        agent.observe_many(**log)
        agent.act(first, np.arange(actions) < max(actions - 1, 1) if way == "mask" else None)


def generated_agents(seed, is_wide):
    """One agent: fresh, and after each of three lessons. Options and lessons that are refused are passed over."""
    draw = random.Random(seed)
    make = random_recipe(draw, (50_000, 1, 1) if is_wide else draw.choice(SHAPES))
    try:
        agent = make(seed=0)
    except ValueError:
        return
    yield agent
    for _ in range(3):
        steps = draw.randrange(30_000, 50_000) if is_wide else draw.choice([1, 7, 200])
        refusal = ""
        try:
            teach(draw, agent, make, random_log(draw, agent, steps, is_wide))
        except ValueError as error:
            refusal = str(error)
        assert "damaged" not in refusal
        yield agent


def assert_loads(agent, path):
    agent.save(path)
    loaded = rmax.load(path)
    assert (loaded.stats, loaded.options) == (agent.stats, agent.options)
    assert np.array_equal(loaded.visits, agent.visits)


@pytest.mark.slow
@settings(max_examples=400)
@given(seeds)
def test_a_generated_agent_loads(tmp_path_factory, seed):
    for agent in generated_agents(seed, is_wide=False):
        assert_loads(agent, tmp_path_factory.getbasetemp() / "generated.rmax")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_generated_agent_with_tens_of_thousands_of_successors_loads(tmp_path, seed):
    for agent in generated_agents(seed, is_wide=True):
        assert_loads(agent, tmp_path / "wide.rmax")
