"""A `Game` as a Gymnasium or a PettingZoo environment."""

import inspect
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.test.parallel_test import sample_action

from libraries import NEEDS_OPENSPIEL
from rmax import Game, Policy, RMax, from_openspiel, games, simulate, solve
from rmax.adapters import to_gymnasium, to_pettingzoo

PAYOFFS = Game.from_matrix([[3, -1], [-2, 1]], adversary_actions=["left", "right"])
MASKED = Game([[[9, 9], [-1, 9], [-2, 9]]], np.ones((1, 3, 2, 1)), legal=[[0, 1, 1]], adversary_legal=[[1, 0]])

GAMES = pytest.mark.parametrize(
    "make",
    [
        games.soccer,
        games.river_swim,
        lambda: MASKED,
        pytest.param(lambda: from_openspiel("pig(winscore=4)"), marks=NEEDS_OPENSPIEL),
    ],
)


@GAMES
def test_a_game_passes_gymnasiums_checks(make):
    game = make()
    for adversary in ("random", solve(game, horizon=3).adversary_policy):
        check_env(pickle.loads(pickle.dumps(to_gymnasium(game, adversary=adversary))), skip_render_check=True)


@GAMES
@pytest.mark.filterwarnings("error")
def test_a_game_passes_pettingzoos_checks(make):
    game = make()
    has_masks = not (game.legal.all() and game.adversary_legal.all())
    if has_masks and len(inspect.signature(sample_action).parameters) == 3:
        pytest.skip("this version's check is not given the infos, and so plays illegal actions")
    parallel_api_test(to_pettingzoo(game), num_cycles=200)


def test_the_parallel_environment_follows_its_seed():
    parallel_seed_test(lambda: to_pettingzoo(games.soccer(), max_steps=50))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("adversary", "mean"),
    [
        ("random", 1),
        ([[0.25, 0.75]], 0),
        (lambda state: "right", -1),
        (Policy([[1, 0]], actions=["right", "left"]), -1),
    ],
)
def test_the_fixed_adversary_is_the_one_given(adversary, mean):
    run = simulate(to_gymnasium(PAYOFFS, adversary=adversary), [[1, 0]], 4000, seed=0)
    assert run.mean_reward == pytest.approx(mean, abs=0.15)


def test_an_adversary_with_a_horizon_starts_over_with_each_episode():
    env = to_gymnasium(PAYOFFS, adversary=[[[1, 0]], [[0, 1]]], max_steps=3)
    run = simulate(env, [[1, 0]], 6, seed=0)
    assert np.diff(run.curve["total_reward"], prepend=0).tolist() == [3, -1, 3, 3, -1, 3]
    assert run.episodes == 2


@pytest.mark.slow
@pytest.mark.parametrize("convert", [to_gymnasium, to_pettingzoo])
def test_episodes_end_as_often_as_the_game_says(convert):
    game = Game([[1.0]], [[[0.75]]], termination=[[0.25]])
    assert simulate(convert(game), [[1]], 4000, seed=0).episodes == pytest.approx(1000, abs=110)


def test_an_illegal_action_earns_only_what_a_legal_one_would():
    env = to_gymnasium(MASKED)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [0, 1, 1]
    steps = [env.step(0) for _ in range(50)]
    assert {(reward, info["illegal"]) for _, reward, _, _, info in steps} == {(-1, True), (-2, True)}
    with pytest.raises(ValueError, match="action 3 is out of range"):
        env.step(3)


def test_the_parallel_environment_pays_both_sides_and_refuses_illegal_actions():
    env = to_pettingzoo(MASKED, max_steps=1)
    env.reset()
    with pytest.raises(ValueError, match="adversary_action 1 is not legal"):
        env.step({"agent": 2, "adversary": 1})
    assert env.step({"agent": 2, "adversary": 0})[1] == {"agent": -2, "adversary": 2}
    with pytest.raises(RuntimeError, match="call reset"):
        env.step({"agent": 2, "adversary": 0})


def test_for_env_reads_each_seats_highest_reward():
    assert RMax.for_env(to_gymnasium(PAYOFFS)).options["r_max"] == 3
    assert RMax.for_env(to_pettingzoo(PAYOFFS), player="adversary").options["r_max"] == 2
