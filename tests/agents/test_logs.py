"""`observe_many`, and labels with no count known in advance."""

import random

import numpy as np
import pandas as pd
import pytest

from rmax import E3, MinimaxQ, RMax

STEPS = 600


def logged(replies):
    """Random steps over 12 states, in each of which one action is illegal."""
    generator = np.random.default_rng(0)
    states = generator.integers(12, size=STEPS)
    return {
        "states": states,
        "actions": (states + generator.integers(1, 3, size=STEPS)) % 3,
        "rewards": generator.random(STEPS),
        "next_states": generator.integers(12, size=STEPS),
        "adversary_actions": generator.integers(replies, size=STEPS),
        "terminated": generator.random(STEPS) < 0.1,
        "truncated": generator.random(STEPS) < 0.1,
    }


def observe_each(agent, log):
    for state, action, reward, reached, reply, terminated, truncated in zip(*log.values(), strict=True):
        agent.observe(
            state, action, reward, reached, adversary_action=reply, terminated=terminated, truncated=truncated
        )


@pytest.mark.parametrize(("kind", "replies"), [(RMax, 1), (RMax, 2), (E3, 1), (MinimaxQ, 2)])
@pytest.mark.parametrize("states", [12, None, range(11, -1, -1)])
@pytest.mark.parametrize(
    "column", [np.asarray, np.ndarray.tolist, lambda values: pd.Series(values, range(STEPS, 0, -1))]
)
def test_a_log_teaches_what_its_steps_would_one_by_one(kind, replies, states, column):
    log = logged(replies)
    at_once, in_turn = (kind(states, 3, replies, discount=0.9, seed=0) for _ in range(2))
    at_once.observe_many(**{name: column(values) for name, values in log.items()})
    observe_each(in_turn, log)
    assert (at_once.states, at_once.stats) == (in_turn.states, in_turn.stats)
    assert [at_once.act(state) for state in 5 * [*range(12)]] == [in_turn.act(state) for state in 5 * [*range(12)]]
    np.testing.assert_array_equal(at_once.policy(), in_turn.policy())


def test_a_log_gives_the_sample_means_and_frequencies():
    agent = RMax(None, ["go"], discount=0.9, r_max=10, known_after=4)
    agent.observe_many(4 * ["a"], 4 * ["go"], [1, 2, 3, 6], ["a", "b", "b", None], terminated=[0, 0, 0, 1])
    table = pd.DataFrame(agent.model().to_table()).query("state == 'a'")
    assert set(table.reward) == {3}
    assert table[~table.terminated].set_index("next_state").probability.to_dict() == {"a": 0.25, "b": 0.5}


@pytest.mark.parametrize("form", ["booleans", "numbers", "lists", "sets"])
def test_masks_in_a_log_are_remembered(form):
    log = logged(2)
    masks = np.arange(3) != log["states"][:, None] % 3
    legal = {
        "booleans": masks,
        "numbers": np.asfortranarray(masks, np.int8),
        "lists": masks.tolist(),
        "sets": [set(np.flatnonzero(mask)) for mask in masks],
    }[form]
    agent = RMax(12, 3, 3, discount=0.9, known_after=1)
    agent.observe_many(**log, legal=legal, adversary_legal=np.tile([True, True, False], (STEPS, 1)))
    model = agent.model()
    np.testing.assert_array_equal(model.legal[:12], np.arange(3) != np.arange(12)[:, None] % 3)
    assert not model.adversary_legal[:12, 2].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [0, 0, np.nan]}, "step 2: .*finite"),
        ({"rewards": [0, 2, 0]}, "step 1: .*above r_max"),
        ({"rewards": [0, 0]}, "rewards has 2 items, but states has 3"),
        ({"actions": [0, 1, 2]}, r"actions\[2\]: action 2 is out of range"),
        ({"actions": np.array([0, -1, 0])}, r"actions\[1\]"),
        ({"next_states": ["b", None, "c"]}, "None cannot be the label"),
        ({"terminated": [0, 2, 0]}, r"terminated\[1\] is 2"),
        ({"legal": [[1, 1], [1, 0], [1, 1]]}, "step 1: action 1 in state 'b' is not legal"),
        ({"legal": [[1, 1], [1, 1], [1, 0]]}, "step 2: .*differs"),
    ],
)
def test_a_log_with_a_bad_step_teaches_nothing(change, message):
    agent = RMax(None, 2, discount=0.9, r_max=1)
    log = {"states": ["a", "b", "a"], "actions": [0, 1, 0], "rewards": [0, 0, 0], "next_states": ["b", "a", "c"]}
    with pytest.raises(ValueError, match=message):
        agent.observe_many(**(log | change))
    assert (agent.stats.steps, agent.states) == (0, ())


@pytest.mark.parametrize("states", [3, None])
def test_an_empty_log_is_no_error(states):
    agent = RMax(states, 2, discount=0.9)
    agent.observe_many([], [], [], [], terminated=[], legal=[])
    assert agent.stats.steps == 0


def test_a_log_of_a_game_needs_the_adversarys_actions():
    with pytest.raises(ValueError, match="adversary_actions is required"):
        RMax(2, 2, 2, discount=0.9).observe_many([0], [0], [0], [1])


def test_states_and_both_sides_actions_can_all_be_discovered():
    """A pile from which each side in turn takes 1 or 2, and the last take wins: leave a multiple of 3."""
    agent, generator, state = RMax(None, None, None, discount=0.9, seed=0), random.Random(0), (8, "own")
    for _ in range(3000):
        pile, turn = state
        takes = ["one", "two"][:pile]
        own, other = (takes, ["wait"]) if turn == "own" else (["wait"], takes)
        action, reply = agent.act(state, own, other), generator.choice(other)
        left = pile - 1 - ("two" in (action, reply))
        reward = 0 if left else 1 if turn == "own" else -1
        reached = left, "other" if turn == "own" else "own"
        agent.observe(state, action, reward, reached, adversary_action=reply, terminated=not left)
        state = reached if left else (8, "own")
    policy = agent.policy()
    assert [policy.act((pile, "own")) for pile in (8, 5, 4, 2, 1)] == ["two", "two", "one", "two", "one"]


def test_a_policy_plays_the_legal_actions_of_a_state_that_it_never_met():
    agent = RMax(None, None, discount=0.9)
    agent.observe("a", agent.act("a", ["x"]), 1.0, "a")
    policy = agent.policy(baseline="uniform")
    assert policy.act("b", ["y"]) == "y"
    assert policy.strategy("c", ["x", "z"]).tolist() == [0.5, 0.5]
    assert policy.actions == agent.actions == ("x",)
