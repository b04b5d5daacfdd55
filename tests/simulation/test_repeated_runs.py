"""What one call of `simulate` leaves for the next."""

import numpy as np
import pytest

import rmax
from rmax import Game, MinimaxQ, RMax, simulate

LABELS = {"states": ["a", "b"], "actions": ["x", "y"], "adversary_actions": ["l", "r"]}
A_THEN_B = Game(
    np.ones((2, 2, 2)),
    np.tile([0, 1], (2, 2, 2, 1)),
    legal=[[1, 1], [1, 0]],
    adversary_legal=[[1, 1], [1, 0]],
    **LABELS,
)
COIN = Game.from_table(
    {"state": [0, 0], "action": [0, 0], "next_state": [0, 0], "probability": [0.5, 0.5], "reward": [0, 1]}
)


def saved(agent, folder):
    agent.save(folder / "agent")
    return (folder / "agent").read_bytes()


def under_way(**options):
    """An agent with growing labels, one step into an episode."""
    agent = RMax(None, None, None, horizon=5, **options)
    agent.observe("c", agent.act("c", ["x"], ["l"]), 0.0, "c", adversary_action="l")
    return agent


@pytest.mark.slow
@pytest.mark.parametrize("place", [lambda game: game, rmax.to_gymnasium, rmax.to_pettingzoo])
def test_short_runs_with_one_seed_show_a_fair_coin_as_fair(place):
    env = place(COIN)
    agent = RMax.for_env(env, horizon=1)
    heads = sum(simulate(env, agent, 5, seed=0).total_reward for _ in range(1000))
    assert heads / 5000 == pytest.approx(0.5, abs=0.03)


def test_a_learner_in_the_second_seat_meets_fresh_draws_too():
    rival = MinimaxQ.for_env(COIN.swapped())
    assert len({simulate(COIN, [[1]], 5, adversary=rival, seed=0).total_reward for _ in range(30)}) > 2


@pytest.mark.parametrize(
    ("options", "adversary", "message"),
    [
        ({"r_max": 0.5}, "random", "above r_max"),
        ({}, [[1, 0, 0]], "adversary's policy has"),
        ({}, RMax(2, 2, 2, r_min=0), "below r_min"),
        ({}, RMax(2, ["r", "l"], 2), "another order"),
    ],
)
def test_a_refused_run_changes_nothing(options, adversary, message, tmp_path):
    agent = under_way(**options)
    before = saved(agent, tmp_path)
    with pytest.raises(ValueError, match=message):
        simulate(A_THEN_B, agent, 10, adversary=adversary)
    assert saved(agent, tmp_path) == before


@pytest.mark.parametrize("seat", ["agent", "adversary"])
def test_a_mask_that_differs_from_the_games_is_found_before_the_first_step(seat, tmp_path):
    players = {"agent": under_way(), "adversary": RMax(None, None, None)}
    own, other = (["x", "y"], ["l"]) if seat == "agent" else (["l", "r"], ["x"])
    players[seat].act("b", own, other)
    before = [saved(player, tmp_path) for player in players.values()]
    with pytest.raises(ValueError, match=r"legal\['b'\] differs"):
        simulate(A_THEN_B, steps=10, **players)
    assert [saved(player, tmp_path) for player in players.values()] == before


@pytest.mark.parametrize("adversary", ["minimax", RMax(9, 1), RMax(1, 2)], ids=["name", "states", "actions"])
def test_a_refused_live_run_does_not_end_the_agents_episode(adversary, tmp_path):
    agent = RMax(1, 1, horizon=5)
    agent.observe(0, 0, 0.0, 0)
    before = saved(agent, tmp_path)
    with pytest.raises(ValueError, match=r"needs a Game|9 states|other actions"):
        simulate(rmax.to_pettingzoo(COIN), agent, 10, adversary=adversary)
    assert saved(agent, tmp_path) == before


def test_an_illegal_action_is_named_by_the_games_state_whatever_the_agent_calls_it():
    with pytest.raises(ValueError, match="adversary_action 'r' in state 'b' is not legal"):
        simulate(A_THEN_B, under_way(), 10, adversary=lambda state: "r")
