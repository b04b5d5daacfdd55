"""Agents that releases 0.2.0 and 0.3.0 saved open whole, and go on learning."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import rmax
from rmax import games

SAVED = Path(__file__).parent.parent / "saved" / "format2"
FACTS = json.loads((SAVED / "facts.json").read_text())
GAMES = {
    "no-options": games.river_swim(),
    "game": games.soccer(2, 3),
    "factored": games.sysadmin(3),
    "parents-learned": games.sysadmin(3),
    "e3": games.river_swim(),
    "lsg": games.rock_paper_scissors(),
    "minimax-q": games.soccer(2, 3),
    "self-play": games.soccer(2, 3),
}


@pytest.fixture(params=["rmax", "pickle"])
def opened(request):
    read = rmax.load if request.param == "rmax" else lambda path: pickle.loads(path.read_bytes())
    return lambda name: read(SAVED / f"{name}.{request.param}")


@pytest.mark.parametrize("name", FACTS)
def test_an_agent_is_what_was_saved(opened, name):
    agent = opened(name)
    assert FACTS[name] == {
        "kind": type(agent).__name__,
        "discount": agent.discount,
        "actions": repr(tuple(agent.actions)),
        "steps": agent.stats.steps,
        "known": agent.stats.known,
    }


@pytest.mark.parametrize("name", GAMES)
def test_an_agent_goes_on_learning(opened, name):
    agent = opened(name)
    rmax.simulate(GAMES[name], agent, 500, seed=0)
    assert agent.stats.steps == FACTS[name]["steps"] + 500


def test_durations_are_kept(opened):
    """A small job pays 3 in one unit of time, and a big one 10 in five."""
    assert rmax.long_run_value(opened("timed").empirical_game()).lower == pytest.approx(3)


def test_the_samples_of_many_environments_are_kept(opened):
    """State 3 pays most, so the best plan moves on until it is there."""
    policy = opened("many").policy()
    assert np.asarray(policy)[0].argmax(axis=1).tolist() == [1, 1, 1, 0]


def test_the_files_that_the_release_could_not_load_open():
    fresh = rmax.load(SAVED / "fresh-self-play.rmax")
    fresh.observe(0, 0, -4, 1, adversary_action=0)
    assert (fresh.options["r_max"], fresh.stats.steps) == (-3, 1)
    wide = pickle.loads(gzip.decompress((SAVED / "many-successors.pickle.gz").read_bytes()))
    assert wide.empirical_game().to_table()["probability"][:40_000] == pytest.approx(1 / 40_000)
    assert (wide.stats.steps, wide.stats.known) == (40_000, 1)


def test_a_factored_e3_keeps_the_settings_that_were_in_force():
    agent = rmax.load(SAVED / "factored-e3.rmax")
    assert (agent.stats.known, agent.known_after, agent.discount) == (80, 11, 0.994892638459716)


# A demand of 1 or 2 calls for a stock of 2. The point is best held at 0.3. Three runs and a repair earn 7/4 a step.
BEST_ACTIONS = {
    "dynamics": {0: 2, 1: 1, 2: 0},
    "continuous": {(-0.8,): 1, (0.0,): 1, (0.6,): -1, (0.9,): -1},
    "baseline": {0: "run", 1: "run", 2: "run", 3: "repair"},
}


@pytest.mark.parametrize(("name", "best"), BEST_ACTIONS.items())
def test_what_each_estimator_learned_is_kept(opened, name, best):
    agent = opened(f"0.3.0-{name}")
    assert agent.stats.steps == 400
    for policy in (agent.policy(), opened(f"0.3.0-{name}-policy")):
        assert {state: policy.act(state) for state in best} == best


def test_the_noise_is_kept_and_goes_on_being_learned(opened):
    """The 400 days had demands of 1 and 2 in turn, and 240 of the next 400 have 1."""
    agent = opened("0.3.0-dynamics")
    assert agent.noise[None] == pytest.approx([0, 1 / 2, 1 / 2, 0], abs=0.01)
    for day in range(400):
        sales = 1 + day % 2 if day % 5 else 1
        agent.observe(0, 3, 3 * sales - 3, 3 - sales)
    assert agent.noise[None] == pytest.approx([0, 0.55, 0.45, 0], abs=0.01)
