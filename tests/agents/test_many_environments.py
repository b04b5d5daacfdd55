"""`act_many`, and `observe_many` on its steps."""

import pickle

import numpy as np
import pytest

import rmax
from rmax import E3, MinimaxQ, RMax, games


def harvest_step(state, action):
    """Sowing twice and then reaping pays 10 in three steps. Reaping sooner pays 1."""
    return (0.0, min(state + 1, 2)) if action == 0 else (10.0 if state == 2 else 1.0, 0)


@pytest.mark.parametrize("together", [True, False], ids=["in one call", "in turn"])
def test_interleaved_environments_each_have_a_clock(together):
    agent, states, rewards = RMax(3, 2, r_max=10, horizon=3, known_after=1, seed=0), [0, 0], []
    for step in range(330):
        for group in [[0, 1]] if together else [[0], [1]]:
            before = [states[number] for number in group]
            actions = agent.act_many(before, environments=group)
            paid, reached = zip(*map(harvest_step, before, actions), strict=True)
            agent.observe_many(before, actions, paid, reached, terminated=[step % 3 == 2] * len(group))
            for number, state in zip(group, reached, strict=True):
                states[number] = 0 if step % 3 == 2 else state
            rewards += paid
    assert sum(rewards[60:]) == 2 * 100 * 10


@pytest.mark.parametrize("kind", [RMax, E3, MinimaxQ])
def test_a_batch_of_one_plays_as_act_does(kind):
    alone, batched = (kind(6, 3, discount=0.9, seed=4) for _ in range(2))
    state = 0
    for step, noise in enumerate(np.random.default_rng(0).integers(2, size=500).tolist()):
        action = alone.act(state)
        assert batched.act_many([state]).tolist() == [action]
        reached, is_cut = (state + action + noise) % 6, step % 7 == 6
        alone.observe(state, action, state / 5, reached, truncated=is_cut)
        batched.observe_many([state], [action], [state / 5], [reached], truncated=[is_cut])
        state = reached


@pytest.mark.parametrize(
    ("known_after", "copies", "shares"), [(1, 12, [3] * 4), (5, 12, [0, 2, 5, 5]), (1, 3, [0, 1, 1, 1])]
)
def test_visits_that_are_under_way_count_towards_knowing(known_after, copies, shares):
    actions = RMax(1, 4, known_after=known_after, seed=0).act_many(np.zeros(copies, int))
    assert sorted(np.bincount(actions, minlength=4)) == shares


def test_copies_draw_independently():
    game = games.rock_paper_scissors()
    agent = RMax.for_env(game, horizon=1, known_after=1, seed=0)
    rmax.simulate(game, agent, 500, seed=0)
    _, counts = np.unique(agent.act_many([game.states[0]] * 3000), return_counts=True)
    assert counts == pytest.approx([1000] * 3, abs=110)


def test_labels_and_masks_are_taken_for_each_environment():
    agent = RMax(None, None, seed=0)
    actions = agent.act_many(["hall", "hall", "cell"], [{"left", "right"}, {"left", "right"}, {"wait"}])
    assert (set(actions[:2]), actions[2]) == ({"left", "right"}, "wait")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"legal": [{0}, {1}]}, "differs from the legal actions"),
        ({"environments": [3, 3]}, "environment 3 is listed twice"),
        ({"environments": [0, -1]}, "environment -1 is out of range"),
        ({"environments": [0]}, "environments has 1 items"),
    ],
)
def test_a_refused_batch_changes_nothing(arguments, message):
    agent = RMax(None, 2, seed=0)
    before = pickle.dumps(agent)
    with pytest.raises(ValueError, match=message):
        agent.act_many(["hall", "hall"], **arguments)
    assert pickle.dumps(agent) == before


def test_steps_that_do_not_answer_act_many_must_name_their_environments():
    agent = RMax(3, 1, seed=0)
    agent.act_many([0, 1, 2])
    with pytest.raises(ValueError, match="give environments"):
        agent.observe_many([2], [0], [0.0], [0])
    agent.observe_many([2, 1], [0, 0], [0.0, 0.0], [0, 0], environments=[2, 1])
    assert agent.empirical_game().start.tolist() == [0, 0.5, 0.5]


def test_a_time_limit_is_measured_in_the_steps_of_one_environment():
    agent = RMax(1, 1, seed=0)
    for step in range(200):
        actions = agent.act_many([0] * 7)
        agent.observe_many([0] * 7, actions, [1.0] * 7, [0] * 7, truncated=[step % 5 == 4] * 7)
    assert agent.discount == pytest.approx(1 - 1 / 5)


def test_a_cut_episode_costs_no_optimism_if_an_entry_was_tried_while_it_lasted():
    agent = RMax(2, 1, r_max=1, discount=0.9, known_after=1, seed=0)
    # After this, no rebuild is due for a while.
    agent.observe_many([0] * 800, [0] * 800, [0] * 800, [0] * 800, terminated=[True] * 800)

    def g0_reward_after_episodes():
        for step, state in enumerate([1, 0, 0]):
            agent.observe_many([state] * 8, agent.act_many([state] * 8), [0] * 8, [0] * 8, truncated=[step == 2] * 8)
        return agent.model().r_max

    # One of the first eight episodes tries state 1. They excuse the next eight, and then each halves what G0 pays.
    assert [g0_reward_after_episodes() for _ in range(3)] == [1, 1, 2**-8]


def test_a_checkpoint_holds_every_clock_and_the_steps_that_are_awaited(tmp_path):
    def rounds(agent, actions, count):
        played = []
        for step in range(count):
            agent.observe_many(
                [0] * 5, actions, (actions == step % 2) * 1.0, [0] * 5, truncated=np.arange(5) == step % 9
            )
            played.append((actions := agent.act_many([0] * 5)).tolist())
        return played

    for agent in (MinimaxQ(1, 3, discount=0.5, seed=1), RMax(1, 3, horizon=4, seed=1)):
        last = np.array(rounds(agent, agent.act_many([0] * 5), 7)[-1])
        agent.save(tmp_path / "agent.rmax")
        loaded = rmax.load(tmp_path / "agent.rmax")
        assert rounds(loaded, last, 50) == rounds(agent, last, 50)
        assert loaded._save() == agent._save()


@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 2)])
def test_a_row_of_integers_is_the_state_that_its_tuple_is(shape):
    def labels(array):
        return [tuple(row.ravel().tolist()) if shape else int(row) for row in array]

    rng = np.random.default_rng(0)
    by_row, by_tuple = rmax.RMax(None, 2, seed=0), rmax.RMax(None, 2, seed=0)
    for _ in range(20):
        states, reached = rng.integers(2, size=(2, 9, *shape))
        rewards, ends = rng.random(9), rng.random(9) < 0.3
        reached[ends] = 7
        actions = by_row.act_many(states)
        assert np.array_equal(actions, by_tuple.act_many(labels(states)))
        by_row.observe_many(states, actions, rewards, reached, terminated=ends)
        by_tuple.observe_many(labels(states), actions, rewards, labels(reached), terminated=ends)
    assert by_row.states == by_tuple.states
    assert by_row._save() == by_tuple._save()
