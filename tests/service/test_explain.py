"""`explain` and `stats.exploring`."""

import json
import pickle

import numpy as np
import pytest

import rmax
from bookkeeping import PROBLEMS, dynamics_of
from rmax import RMax, games
from rmax.cli import main

COLUMNS = ["action", "visits", "reward", "advantage", "error", "bonus", "probability", "deployed"]
MDP, GAME = games.garnet(6, 3, seed=1), games.garnet(4, 2, 2, seed=1)
SHOP = dynamics_of(PROBLEMS["maintenance"])
LEARNERS = {
    "default": (MDP, lambda: RMax.for_env(MDP, discount=0.9, seed=0)),
    "threshold": (MDP, lambda: RMax.for_env(MDP, discount=0.9, known_after=3000, seed=0)),
    "baseline": (MDP, lambda: RMax.for_env(MDP, discount=0.9, baseline=dict.fromkeys(range(6), 0), seed=0)),
    "e3": (MDP, lambda: rmax.E3.for_env(MDP, discount=0.9, seed=0)),
    "minimax-q": (MDP, lambda: rmax.MinimaxQ.for_env(MDP, discount=0.9, seed=0)),
    "horizon": (MDP, lambda: RMax.for_env(MDP, horizon=4, seed=0)),
    "game": (GAME, lambda: RMax.for_env(GAME, seed=0)),
    "self-play": (GAME, lambda: rmax.SelfPlay.for_env(GAME, discount=0.9, seed=0)),
    "lsg": (games.rock_paper_scissors(), lambda: rmax.LSG(1, *[games.rock_paper_scissors().actions] * 2, seed=0)),
    "factored": (games.sysadmin(3), lambda: RMax.for_env(games.sysadmin(3), discount=0.9, seed=0)),
    "dynamics": (SHOP.game(PROBLEMS["maintenance"].probabilities), lambda: RMax(SHOP, discount=0.9, seed=0)),
}


def test_a_bandits_table_has_its_closed_forms():
    agent = RMax(None, ["sure", "risky", "new", "illegal"], known_after=2, discount=0.5)
    agent.act("here", {"sure", "risky", "new"})
    for action, rewards in {"sure": [1] * 100, "risky": [0, 4] * 50}.items():
        agent.observe_many(["here"] * 100, [action] * 100, rewards, ["here"] * 100)
    table = agent.explain("here")
    assert list(table) == COLUMNS
    assert table["action"].tolist() == ["sure", "risky", "new"]
    expected = [
        [100, 100, 0],
        [1, 2, np.nan],
        [-1, 0, np.nan],
        [0, 2 / 99**0.5, np.nan],
        [0, 0, np.inf],
        [0, 0, 1],
        [0, 1, 0],
    ]
    assert np.array([table[name] for name in COLUMNS[1:]]) == pytest.approx(np.array(expected), nan_ok=True, abs=1e-9)
    assert repr(table).splitlines()[3].split() == ["new", "0", "-", "-", "-", "inf", "1", "0"]


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_is_explained_and_looking_changes_nothing(name):
    game, make = LEARNERS[name]
    agent, twin = make(), make()
    for seed in range(3):
        before = pickle.dumps(agent)
        table = agent.explain(state := game.states[0])
        assert 0 <= agent.stats.exploring <= 1
        assert pickle.dumps(agent) == before
        for one in (agent, twin):
            rmax.simulate(game, one, 300, seed=seed)
    assert (agent.visits == twin.visits).all()
    table = agent.explain(state)
    assert table["visits"].tolist() == agent.visits[agent.states.index(state)].sum(axis=1).tolist()
    assert table["deployed"] == pytest.approx(agent.policy().strategy(state))
    assert table["probability"] == pytest.approx(agent.strategy(state))
    assert (table["bonus"] >= 0).all()


@pytest.mark.parametrize("name", ["default", "threshold", "baseline", "e3", "factored", "dynamics"])
def test_advantages_are_within_their_errors_of_the_true_ones(name):
    game, make = LEARNERS[name]
    rmax.simulate(game, agent := make(), 100_000, seed=0)
    table, truth = agent.explain(state := game.states[0]), rmax.solve(game, discount=0.9).stage_game(state)[:, 0]
    misses = table["advantage"] - (truth - truth @ table["deployed"])
    assert (
        np.abs(misses) <= 4 * np.hypot(table["error"], table["error"] @ table["deployed"]) + 0.02 * np.ptp(truth)
    ).all()


def test_the_bonus_is_what_the_model_pays_beyond_the_mean():
    agent = RMax(1, 2, r_max=100, discount=0.5)
    agent.observe_many([0] * 40, [0, 1] * 20, [0, 1, 2, 0] * 10, [0] * 40)
    agent.merge(RMax(1, 2, seed=1))
    (other := RMax(1, 2, r_max=100, discount=0.5, seed=2)).merge(agent)
    table, paid = other.explain(0), other.model().to_table()["reward"][:2]
    assert table["reward"] + table["bonus"] == pytest.approx(paid)


def test_a_new_state_is_explained_and_not_kept():
    agent = RMax(None, 2)
    assert agent.explain("new")["visits"].tolist() == [0, 0]
    assert agent.states == ()


def test_exploring_is_the_share_of_recent_steps_that_the_policy_would_not_take():
    agent = RMax(1, 2)
    for arms in ([0] * 2000, [0, 1, 1, 1] * 200):
        agent.observe_many([0] * len(arms), arms, arms, [0] * len(arms))
    assert agent.stats.exploring == pickle.loads(pickle.dumps(agent)).stats.exploring == 0.25
    earlier = agent.stats
    agent.observe(0, 0, 0, 0)
    assert np.isnan(earlier.exploring)
    assert np.isnan(pickle.loads(pickle.dumps(agent.stats)).exploring)


@pytest.mark.parametrize(("state", "typed"), [((2, 0), "(2,0)"), ("worn", "worn"), (3, "3"), ("3", "3")])
def test_the_command_prints_the_table_from_a_checkpoint(state, typed, tmp_path, capsys):
    agent = RMax(None, ["run", "repair"])
    agent.observe(state, "run", 7, state)
    agent.save(path := str(tmp_path / "agent.rmax"))
    assert main(["explain", path, typed]) == 0
    assert capsys.readouterr().out.split() == repr(agent.explain(state)).split()
    assert main(["explain", path, typed, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["reward"] == [7, None]
    assert main(["explain", path, "nowhere"]) == 1
    assert "no state nowhere" in capsys.readouterr().err
