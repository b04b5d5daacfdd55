"""`Policy`: its strategies, its draws and its clock."""

import copy
import pickle

import numpy as np
import pytest

import rmax

MIXED = [[0.25, 0, 0.75], [0, 1, 0]]
CLOCKED = np.eye(3)[:, None, :]


@pytest.mark.parametrize("probabilities", [MIXED, CLOCKED, [[1]]], ids=["mixed", "clocked", "smallest"])
def test_a_policy_gives_back_its_probabilities(probabilities):
    policy = rmax.Policy(probabilities)
    for twin in (policy, copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))):
        assert np.array_equal(twin, probabilities)


def test_actions_are_drawn_by_their_probabilities():
    policy = rmax.Policy(MIXED, seed=0)
    shares = np.bincount([policy.act(0) for _ in range(10_000)]) / 10_000
    assert shares == pytest.approx(MIXED[0], abs=0.02)
    assert shares[1] == 0


def test_the_seed_decides_the_draws():
    def draws(policy):
        return [policy.act(0) for _ in range(60)]

    assert draws(rmax.Policy(MIXED, seed=1)) == draws(rmax.Policy(MIXED).seed(1)) != draws(rmax.Policy(MIXED, seed=2))


def test_the_clock_starts_over_when_it_runs_out_or_an_episode_ends():
    policy, actions = rmax.Policy(CLOCKED), []
    for flags in ({}, {}, {}, {"terminated": True}, {}, {"truncated": True}, {}):
        actions.append(policy.act(0))
        policy.observe(0, actions[-1], 0.0, 0, **flags)
    assert actions == [0, 1, 2, 0, 0, 1, 0]
    assert policy.strategy(0, step=2).tolist() == [0, 0, 1]


def test_a_policy_speaks_in_labels():
    policy = rmax.Policy(MIXED, states=["x", "y"], actions=["a", "b", "c"])
    assert policy.act("y") == "b"
    assert policy.strategy("x").tolist() == MIXED[0]


def test_a_policy_meets_a_game_by_label_and_not_by_position():
    game = rmax.Game([[1, 2], [3, 4]], np.full((2, 2, 2), 0.5), states=["x", "y"], actions=["a", "b"])
    policy = rmax.Policy([[0.75, 0.25], [0, 1]], states=["y", "x"], actions=["b", "a"])
    assert rmax.evaluate(game, policy, horizon=1).tolist() == [1, 3.75]


def test_a_mask_keeps_a_policy_to_legal_actions():
    policy = rmax.Policy(MIXED)
    assert policy.strategy(0, [True, True, False]).tolist() == [1, 0, 0]
    assert policy.strategy(1, [True, False, True]).tolist() == [0.5, 0, 0.5]
    with pytest.raises(ValueError, match=r"no (legal )?action"):
        policy.act(0, [False] * 3)


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        ([[1, 0], [0.5, 0.4]], r"\[1\].*0.9"),
        ([[1, 0], [0, 0]], r"\[1\]"),
        ([[1, 0], [1.5, -0.5]], r"\[1"),
        ([[1, 0], [np.nan, 1]], r"\[1"),
        ([0.5, 0.5], "shape"),
        (np.zeros((0, 2)), "empty"),
    ],
)
def test_bad_probabilities_are_refused_where_they_are(probabilities, message):
    with pytest.raises(ValueError, match=message):
        rmax.Policy(probabilities)


@pytest.mark.parametrize(("state", "error"), [(2, ValueError), (-1, ValueError), (0.5, TypeError), ("x", TypeError)])
def test_a_state_that_cannot_exist_is_refused(state, error):
    with pytest.raises(error, match="state"):
        rmax.Policy(MIXED).act(state)


def test_a_policy_for_a_game_is_legal_in_a_state_that_it_never_met():
    legal = [[True, True, False], [False, True, True]]
    game = rmax.Game(np.zeros((2, 3)), np.full((2, 3, 2), 0.5), legal=legal, states=["met", "new"])
    agent = rmax.RMax(None, 3, discount=0.5)
    agent.act("met", legal[0])
    agent.observe("met", 1, 1.0, "met")
    assert np.asarray(agent.policy().for_game(game)).tolist() == [[0, 1, 0], [0, 0.5, 0.5]]


@pytest.mark.parametrize("masks", [None, np.array, list])
@pytest.mark.parametrize("actions", [None, ["a", "b", "c"]])
@pytest.mark.parametrize("horizon", [(), (3,)])
def test_act_many_is_act_on_each_state_in_turn(masks, actions, horizon):
    rng = np.random.default_rng(0)
    weights = np.eye(3)[rng.integers(3, size=(2, *horizon, 6))].mean(axis=0)
    many, single = (rmax.Policy(weights, actions=actions, seed=1) for _ in range(2))
    states, steps = rng.integers(6, size=200), rng.integers(8, size=200)
    legal = np.eye(3, dtype=bool)[rng.integers(3, size=(2, 200))].any(axis=0)
    expected = []
    for state, step, mask in zip(states, steps, legal, strict=True):
        single.start_episode()
        for _ in range(step):
            single.observe(0, 0, 0, 0)
        expected.append(single.act(state, masks and mask))
    assert list(many.act_many(states, masks and masks(legal), steps=steps)) == expected


def test_act_many_plays_a_state_that_was_never_met_uniformly_and_does_not_keep_it():
    agent = rmax.RMax(None, 2, discount=0.9, seed=0)
    agent.observe_many([(0, 0)] * 2, [0, 1], [0, 1], [None] * 2, terminated=[True] * 2)
    assert agent.policy().act_many(np.array([[5, 5]])).tolist() == [1]
    policy = agent.policy(baseline="uniform")
    actions = policy.act_many(np.array([[0, 0], [5, 5]] * 500))
    assert (actions[0::2].mean(), actions[1::2].mean()) == (1, pytest.approx(0.5, abs=0.1))
    assert policy.states == ((0, 0),)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": None}, "has a horizon, so give steps"),
        ({"steps": [0, -1]}, "an integer from 0 for each of the 2 states"),
        ({"steps": [0]}, "an integer from 0 for each of the 2 states"),
        ({"states": [0, 2]}, r"states\[1\]: state 2 is out of range"),
        ({"legal": [[True]]}, "legal has 1 items, but states has 2"),
        ({"legal": np.array([[True], [False]])}, "no legal action in state 1"),
    ],
)
def test_act_many_refuses_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        rmax.Policy(np.ones((2, 2, 1))).act_many(**{"states": [0, 1], "steps": [0, 0]} | arguments)
