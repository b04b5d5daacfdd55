"""`merge`, against one agent that saw all the steps."""

import copy
import pickle

import msgpack
import numpy as np
import pytest

import rmax
from rmax import E3, MinimaxQ, RMax, games

ROOMS, MOVES = list("abcdef"), ["left", "right", "wait"]


def log(seed, rewards, steps=600):
    """Whole episodes. Nobody may wait in room a."""
    draw = np.random.default_rng(seed)
    states = draw.choice(ROOMS, steps).tolist()
    legal = [set(MOVES[:2] if state == "a" else MOVES) for state in states]
    return {
        "states": states,
        "actions": [str(draw.choice(sorted(allowed))) for allowed in legal],
        "adversary_actions": draw.integers(2, size=steps),
        "rewards": rewards(draw, steps),
        "next_states": draw.choice(ROOMS[:2], steps).tolist(),
        "terminated": np.arange(steps) % 6 == 5,
        "legal": legal,
    }


def taught(agent, *logs):
    for steps in logs:
        agent.observe_many(**steps)
    return agent


def counts(agent):
    """By label, from a checkpoint: the whole numbers and flags, and the real ones."""
    unpacker = msgpack.Unpacker()
    unpacker.feed(agent._save())
    saved = list(unpacker)[1]["counts"]
    entries, outcomes = (
        saved["entries"],
        zip(*map(saved["outcomes"].get, ["next_states", "times", "rewards"]), strict=True),
    )
    game, tried = (
        agent.empirical_game(),
        zip(*map(entries.get, ["is_averaged", "mean_rewards", "reward_scatters"]), strict=True),
    )
    keys = [
        (agent.states[state], agent.actions[action], column)
        for state in saved["opened"]["states"]
        for action in np.flatnonzero(game.legal[state])
        for column in range(2)
    ]
    whole, real = {"starts": dict(zip(agent.states, game.start, strict=True))}, {}
    for key, length in zip(keys, entries["lengths"], strict=True):
        whole[key] = None
        if length:
            whole[key], real[*key, "mean"], real[*key, "scatter"] = next(tried)
        for state, times, reward in (next(outcomes) for _ in range(length)):
            outcome = *key, agent.states[state] if state < len(ROOMS) else "end", None if whole[key] else reward
            whole[outcome], real[outcome] = times, reward
    return whole, real | {name: saved[name] for name in ("lowest_reward", "highest_reward", "longest_episode")}


@pytest.mark.parametrize(
    "rewards",
    [
        lambda draw, steps: draw.integers(3, size=steps),
        lambda draw, steps: draw.integers(14, size=steps),
        lambda draw, steps: 1000 + draw.normal(size=steps),
    ],
    ids=["few rewards", "too many only together", "real rewards"],
)
@pytest.mark.parametrize("spaces", [(ROOMS, MOVES), (None, None)], ids=["listed", "growing"])
def test_the_counts_are_those_of_one_agent(rewards, spaces):
    first, second = log(1, rewards), log(2, rewards)
    merged = taught(RMax(*spaces, 2, seed=0), first)
    other = taught(MinimaxQ(ROOMS[::-1], MOVES[::-1], 2, discount=0.5, seed=0), second)
    before = pickle.dumps(other)
    merged.merge(other)
    (whole, real), expected = counts(merged), counts(taught(RMax(*spaces, 2), first, second))
    assert whole == expected[0]
    assert real == pytest.approx(expected[1], rel=1e-10, abs=1e-10)
    assert (merged.stats.steps, pickle.dumps(other)) == (1200, before)
    assert counts(pickle.loads(pickle.dumps(merged))) == (whole, real)


@pytest.mark.parametrize(
    ("kind", "options"), [(RMax, {}), (RMax, {"known_after": 20, "r_max": 1}), (E3, {"known_after": 20})]
)
def test_an_agent_plays_by_what_was_merged_into_it(kind, options):
    agent = kind(1, 4, discount=0.5, seed=0, **options)
    for arm in range(4):
        other = RMax(1, 4, seed=arm)
        other.observe_many([0] * 200, [arm] * 200, [float(arm == 2)] * 200, [0] * 200)
        agent.merge(other)
    assert (agent.stats.known, agent.act(0)) == (4, 2)


def one_step(agent, state="a", action="left", reward=0.0, legal=None):
    agent.observe_many([state], [action], [reward], [state], legal=legal and [legal])
    return agent


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (one_step(one_step(RMax(None, MOVES), "new"), legal={"left"}), "differs from the legal actions"),
        (one_step(one_step(RMax(None, MOVES), "new"), action="wait"), "action 'wait' in state 'a' is not legal"),
        (one_step(RMax(None, MOVES), "new", reward=2.0), "above r_max"),
        (one_step(RMax(None, ["jump"]), "new", "jump"), "there is no action 'jump'"),
    ],
)
def test_a_refused_merge_adds_nothing(other, message):
    agent = one_step(RMax(None, MOVES, r_max=1), legal={"left", "right"})
    before = pickle.dumps(agent)
    with pytest.raises(ValueError, match=message):
        agent.merge(other)
    assert pickle.dumps(agent) == before


def test_the_masks_that_a_game_gave_are_merged():
    game = games.big_match()
    agent, other = RMax(game.states, game.actions, game.adversary_actions), RMax.for_env(game)
    for state in game.states:
        other.act(state)
    agent.merge(other)
    assert np.array_equal(agent.model().legal[:-1], game.legal)


def test_no_sample_is_merged_twice(tmp_path):
    game = games.garnet(5, 2, successors=2)

    def trained(seed, run):
        rmax.simulate(game, agent := RMax.for_env(game, seed=seed), 100, seed=run)
        return agent

    agent, other, collector = trained(0, run=0), trained(0, run=1), RMax.for_env(game)
    agent.save(tmp_path / "agent.rmax")
    moved_on = copy.deepcopy(agent)
    rmax.simulate(game, moved_on, 50, seed=9)
    collector.merge(other)
    agent.merge(other)
    for twice in (agent, other, collector, moved_on, rmax.load(tmp_path / "agent.rmax"), trained(5, run=0)):
        with pytest.raises(ValueError, match="count twice"):
            agent.merge(twice)
    assert agent.stats.steps == 200
    assert agent.certificate().steps == 200
    agent.merge(other, allow_overlap=True)
    assert agent.stats.steps == 300
    with pytest.raises(ValueError, match="count twice"):
        copy.deepcopy(agent).certificate()


@pytest.mark.parametrize("discount", [None, 0.9])
@pytest.mark.parametrize("kinds", [("varied", "varied"), (1, "varied"), ("varied", 2), (2, 3), (2, 2)], ids=str)
def test_durations_are_merged(discount, kinds):
    logs = [log(seed, lambda draw, steps: draw.integers(3, size=steps)) for seed in (1, 2)]
    for steps, kind in zip(logs, kinds, strict=True):
        steps["durations"] = np.arange(600) % 7 + steps["rewards"] if kind == "varied" else np.full(600, kind)
    merged, other, one = (
        taught(RMax(ROOMS, MOVES, 2, discount=discount), *part) for part in (logs[:1], logs[1:], logs)
    )
    merged.merge(other)
    durations = [copy.deepcopy(agent).empirical_game().to_table()["duration"] for agent in (merged, one)]
    assert durations[0] == pytest.approx(durations[1])
    with pytest.raises(ValueError, match="has seen durations, but RMax with a horizon"):
        RMax(ROOMS, MOVES, 2, horizon=3).merge(other)


def test_a_merge_is_no_time_limit():
    agent = RMax(1, 1, seed=0)
    for seed in range(5):
        other = RMax(1, 1, seed=seed)
        other.observe_many([0] * 3, [0] * 3, [1.0] * 3, [0] * 3)
        agent.merge(other)
    assert agent.discount == 1 - 1 / 64


def test_minimax_q_refuses_by_name():
    with pytest.raises(ValueError, match="MinimaxQ cannot merge"):
        MinimaxQ(None, MOVES, discount=0.9).merge(one_step(RMax(None, MOVES)))
