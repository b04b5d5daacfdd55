"""A count meets a game's whole numbers by value, and an array meets them by position."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import rmax
from rmax import Game, Policy, RMax, evaluate, simulate

BEST = 2.0
"""Of `quiz`, at the discount 0.5: 1 at each step."""


def quiz(states=(2, 0, 1), actions=(1, 2, 0)):
    """It goes round the states, and pays 1 for the action of the same rank."""
    answers = dict(zip(sorted(states, key=str), sorted(actions, key=str), strict=True))
    after = dict(zip(states, [*states[1:], states[0]], strict=True))
    return Game.from_function(states[0], actions, lambda state, action: [(1, after[state], action == answers[state])])


def worth(game, policy):
    return evaluate(game, policy, discount=0.5) @ game.start


class InPython(RMax):
    def act(self, state, **masks):
        return super().act(state, **masks)


class PolicyInPython(Policy):
    def act(self, state):
        return super().act(state)


@pytest.mark.parametrize("kind", [RMax, InPython, rmax.E3])
@pytest.mark.parametrize("actions", [(0, 1, 2), (1, 2, 0), (1.0, 2.0, 0.0)])
def test_a_count_learns_a_games_numbers_by_value(kind, actions):
    game, agent = quiz(actions=actions), kind(3, 3, discount=0.5, known_after=1, seed=0)
    simulate(game, agent, 100, seed=0)
    assert [agent.policy().act(state) for state in range(3)] == [0, 1, 2]
    assert worth(game, agent.policy()) == pytest.approx(BEST)
    (other := RMax.for_env(game, discount=0.5)).merge(agent)
    assert worth(game, other.policy()) == pytest.approx(BEST)


@pytest.mark.parametrize("kind", [Policy, PolicyInPython])
def test_a_policy_without_labels_plays_by_value_and_an_array_by_position(kind):
    game, policy = quiz(), kind(np.eye(3))
    by_position = [[action == state for action in game.actions] for state in game.states]
    assert np.array_equal(policy.for_game(game), by_position)
    for player in (policy, np.array(by_position, float)):
        assert worth(game, player) == pytest.approx(BEST)
        assert simulate(game, player, 9).total_reward == 9


def test_the_adversarys_numbers_are_matched_by_value():
    """The adversary pays its own number and the agent's."""
    game = Game.from_matrix([[3, 1, 2], [2, 0, 1]], actions=[1, 0], adversary_actions=[2, 0, 1])
    agent, rival = RMax(1, 2, 3, horizon=1, known_after=1, seed=0), RMax(1, 3, 2, horizon=1, known_after=1, seed=0)
    simulate(game, agent, 100, adversary=rival, seed=0)
    assert (agent.policy().act(0), rival.policy().act(0)) == (1, 0)
    for adversary, paid in [(Policy([[1, 0, 0]]), 0), ([[1, 0, 0]], 2), (lambda _: 1, 1), ("minimax", 0)]:
        simulate(game, agent := RMax(1, 2, 3, horizon=1, known_after=1), 10, adversary=adversary)
        assert np.flatnonzero(agent.visits.sum(axis=(0, 1))).tolist() == [paid]
        assert evaluate(game, Policy([[1, 0]]), adversary=Policy([np.eye(3)[paid]]), horizon=1) == [paid]


def test_a_count_that_has_room_for_the_numbers_takes_them():
    game, agent = quiz((3, 1, 2), (1, 2, 3)), RMax(4, 4, discount=0.5, known_after=1)
    simulate(game, agent, 100)
    assert [agent.policy().act(state) for state in (1, 2, 3)] == [1, 2, 3]
    assert worth(game, agent.policy()) == pytest.approx(BEST)


@pytest.mark.parametrize("labels", [{"states": (1, 2, 3)}, {"states": (1, 0, "end")}, {"actions": (-1, 0, 1)}])
def test_a_count_that_would_mistake_a_number_for_a_position_is_refused(labels):
    game, agent = quiz(**labels), RMax(3, 3)
    for call in (lambda: simulate(game, agent, 1), lambda: worth(game, Policy(np.eye(3)))):
        with pytest.raises(ValueError, match="as positions they would mistake"):
            call()
    assert agent.stats.steps == 0


@pytest.mark.parametrize("labels", [("c", "a", "b"), (30, 10, 20), (0, 1, "end")])
def test_a_count_meets_other_labels_by_position(labels):
    game, agent = quiz(labels, labels), RMax(3, 3, discount=0.5, known_after=1)
    simulate(game, agent, 100)
    assert worth(game, agent.policy()) == pytest.approx(BEST)


@pytest.mark.parametrize(
    "make", [RMax.for_env, lambda _, **given: RMax(3, 3, **given), lambda _, **given: RMax(None, 3, **given)]
)
@pytest.mark.parametrize("how", ["alone", "vector", "workers", "pettingzoo"])
def test_what_is_learned_from_a_games_positions_fits_the_game(make, how, tmp_path):
    game = quiz()
    env = rmax.to_pettingzoo(game) if how == "pettingzoo" else rmax.to_gymnasium(game, max_steps=10)
    if how == "vector":
        env = gymnasium.vector.SyncVectorEnv([lambda: rmax.to_gymnasium(game)] * 2)
    agent = make(env, discount=0.5, known_after=1, seed=0)
    if how == "workers":
        with ThreadPoolExecutor(1) as pool:
            simulate(lambda: rmax.to_gymnasium(game), agent, 200, executor=pool, workers=2)
    else:
        simulate(env, agent, 100)
    agent.save(tmp_path / "agent")
    agent = rmax.load(tmp_path / "agent")
    assert simulate(env, agent.policy(), 10).total_reward == simulate(game, agent, 10).total_reward == 10
    assert worth(game, agent.policy()) == worth(agent.empirical_game(), agent.policy()) == pytest.approx(BEST)


def test_a_games_labels_are_not_mixed_with_their_positions():
    game = quiz(actions=(0, 1, 2))
    by_label, by_position = RMax.for_env(game), RMax.for_env(rmax.to_gymnasium(game))
    for call in [
        lambda: simulate(rmax.to_gymnasium(game), rmax.solve(game, discount=0.5).policy, 1),
        lambda: by_label.merge(by_position),
        lambda: by_position.merge(by_label),
    ]:
        with pytest.raises(ValueError, match="their positions"):
            call()


def test_observations_that_start_above_zero_are_taken_by_value():
    shifted = gymnasium.spaces.Discrete(3, start=1)
    env = rmax.to_gymnasium(quiz((0, 1, 2), (0, 1, 2)))
    env = gymnasium.wrappers.TransformObservation(env, lambda state: state + 1, shifted)
    simulate(env, agent := RMax(4, 3, discount=0.5, known_after=1), 100)
    assert [agent.policy().act(state) for state in (1, 2, 3)] == [0, 1, 2]


@pytest.mark.parametrize("labels", [{"actions": (0, 1, 2)}, {"states": (0, 1, 2)}, {}])
def test_positions_that_a_count_learns_in_ones_own_loop_are_not_taken_for_labels(labels):
    game = quiz(**labels)
    assert worth(game, Policy(np.eye(3))) == pytest.approx(BEST)
    env = rmax.to_gymnasium(game)
    counted, made = RMax(3, 3, discount=0.5, known_after=1), RMax.for_env(env, discount=0.5, known_after=1)
    for agent in (counted, made):
        state, _ = env.reset()
        for _ in range(100):
            reached, reward, *_ = env.step(action := agent.act(state))
            agent.observe(state, action, reward, reached)
            state = reached
    for call in (lambda: worth(game, counted.policy()), lambda: simulate(game, counted, 1)):
        with pytest.raises(ValueError, match="or their positions"):
            call()
    assert worth(game, made.policy()) == worth(game, np.asarray(counted.policy())) == pytest.approx(BEST)


def test_a_saved_count_keeps_its_meaning(tmp_path):
    """The release that wrote the files matched a count with a game by position."""
    folder = Path(__file__).parents[1] / "saved" / "format2"
    game, fresh = quiz(), RMax(3, 3, discount=0.5, known_after=1)
    simulate(game, fresh, 100)
    assert worth(game, pickle.loads((folder / "quiz-policy.pickle").read_bytes())) == pytest.approx(BEST)
    (merged := RMax(3, 3, discount=0.5, known_after=1)).merge(rmax.load(folder / "quiz.rmax"))
    for agent in (rmax.load(folder / "quiz.rmax"), fresh, merged):
        agent.save(tmp_path / "again")
        for each in (rmax.load(tmp_path / "again"), copy.deepcopy(agent), agent):
            assert worth(game, copy.deepcopy(each.policy())) == pytest.approx(BEST)
            assert simulate(game, each, 10).total_reward == 10
