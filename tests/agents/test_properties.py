"""What must hold for every game and every run."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
import rmax
from samples import play, random_arrays, seeds, to_game, train, varied_arrays

objectives = st.sampled_from(
    [
        {"horizon": 1},
        {"horizon": 30},
        {"discount": 0},
        {"discount": 0.9},
        {"discount": 0.999999},
        {"horizon": 9, "discount": 0.5},
    ]
)
learners = st.sampled_from(
    [
        (rmax.RMax, {}),
        (rmax.RMax, {"discount": 0.9}),
        (rmax.RMax, {"horizon": 5, "known_after": 2, "r_max": 1}),
        (rmax.RMax, {"discount": 0.8, "known_after": 1, "tolerance": 0}),
        (rmax.E3, {"discount": 0.8}),
        (rmax.MinimaxQ, {}),
    ]
)


def assert_agree(first, second, values, scale=1):
    """`values`, made from the first solution's, are the second's to within both gaps, and those are small."""
    assert np.abs(values - second.values).max() <= first.gap * scale + second.gap + 4e-16 * np.abs(values).max()
    assert second.gap <= 1e-8 * max(scale, np.abs(values).max())


@pytest.mark.slow
@given(seeds, objectives)
def test_relabelling_moves_the_values_with_the_states(seed, objective):
    arrays, random = varied_arrays(seed), np.random.default_rng(seed)
    s, a, b = (random.permutation(size) for size in arrays.rewards.shape)
    rewards, transitions, legal, adversary_legal = arrays
    moved = reference.Game(
        rewards[np.ix_(s, a, b)], transitions[np.ix_(s, a, b, s)], legal[np.ix_(s, a)], adversary_legal[np.ix_(s, b)]
    )
    first, second = (rmax.solve(to_game(game), **objective) for game in (arrays, moved))
    assert_agree(first, second, first.values[s])


@given(seeds, objectives, st.sampled_from([1e-290, 1e-30, 3.0, 1e30, 1e290]))
def test_scaling_the_rewards_scales_the_values(seed, objective, scale):
    arrays = varied_arrays(seed)
    scaled = arrays._replace(rewards=arrays.rewards * scale)
    first, second = (rmax.solve(to_game(game), **objective) for game in (arrays, scaled))
    assert_agree(first, second, first.values * scale, scale)


@given(seeds, objectives)
def test_swapping_the_players_negates_the_values(seed, objective):
    game = to_game(varied_arrays(seed))
    first, second = (rmax.solve(side, **objective) for side in (game, game.swapped()))
    assert_agree(first, second, -first.values)


@given(seeds, objectives, st.sampled_from([0, 1e-3, 1]))
def test_neither_policy_can_be_exploited_by_more_than_twice_the_gap(seed, objective, tolerance):
    game = to_game(varied_arrays(seed))
    solution = rmax.solve(game, tolerance=tolerance, **objective)
    lower, upper = rmax.evaluate(game, solution.policy), -rmax.evaluate(game.swapped(), solution.adversary_policy)
    rounding = 1e-8 * max(1, np.abs(solution.values).max())
    assert (lower <= solution.values + solution.gap + rounding).all()
    assert (upper >= solution.values - solution.gap - rounding).all()
    assert (upper - lower <= 2 * solution.gap + rounding).all()


def setting(seed, learner):
    """A game, and a function that makes the same agent for it each time."""
    kind, options = learner
    arrays = random_arrays(seed, (6, 3, 1), ends=True, masks=True) if kind is rmax.E3 else varied_arrays(seed)
    return arrays, lambda: kind(*arrays.rewards.shape, seed=seed, **options)


@settings(max_examples=40)
@given(seeds, learners)
def test_looking_at_an_agent_does_not_change_its_run(seed, learner):
    arrays, make = setting(seed, learner)
    agent, history = make(), []
    for step in play(arrays, agent, 150, seed, noise=0.1):
        agent.observe(**step)
        history.append(step)
        if len(history) % 5 == 0:
            agent.policy(), agent.known, agent.stats, repr(agent), getattr(agent, "model", tuple)()
    assert history == train(arrays, make(), 150, seed, noise=0.1)


@settings(max_examples=40)
@given(seeds, learners, st.integers(0, 200))
def test_a_copy_made_at_any_step_goes_on_as_the_original_does(seed, learner, pause):
    arrays, make = setting(seed, learner)
    agent = make()
    train(arrays, agent, pause, seed, noise=0.1)
    twin = pickle.loads(pickle.dumps(agent))
    assert train(arrays, twin, 200, seed + 1, noise=0.1) == train(arrays, agent, 200, seed + 1, noise=0.1)


@settings(max_examples=40)
@given(seeds, learners, st.integers(1, 99))
def test_splitting_a_log_changes_nothing(seed, learner, cut):
    arrays, make = setting(seed, learner)
    arrays = reference.Game(*arrays[:2])
    history, single, batched = train(arrays, make(), 100, seed, noise=0.1, truncation=0.1), make(), make()
    for step in history:
        single.observe(**step)
    for part in (history[:cut], history[cut:]):
        log = {name: [step[name] for step in part] for name in history[0]}
        flags = {name: log.pop(name) for name in ("terminated", "truncated")}
        batched.observe_many(**{f"{name}s": column for name, column in log.items()}, **flags)
    assert train(arrays, batched, 100, seed) == train(arrays, single, 100, seed)


@settings(max_examples=40)
@given(seeds, learners, st.sampled_from([-900, -40, 40, 900]))
def test_r_max_takes_the_same_actions_at_any_scale_of_reward(seed, learner, exponent):
    arrays, options = random_arrays(seed, (6, 3, 1), ends=True), learner[1]

    def actions(scale):
        agent = rmax.RMax(6, 3, seed=seed, **options | {"r_max": scale})
        return [step["action"] for step in train(arrays._replace(rewards=arrays.rewards * scale), agent, 200, seed)]

    assert actions(2.0**exponent) == actions(1.0)


@pytest.mark.parametrize("kind", [rmax.RMax, rmax.E3, rmax.MinimaxQ])
def test_calls_may_come_in_any_order(kind):
    agent = kind(2, 2, seed=0)
    assert np.asarray(agent.policy()).min() == 0.5
    assert not agent.known.any()
    agent.start_episode()
    agent.observe(1, 1, 1, 0)
    assert {agent.act(0), agent.act(1), agent.act(1)} <= {0, 1}
    assert agent.stats.steps == 1
    with pytest.raises(RuntimeError, match="__init__"):
        kind.__new__(kind).act(0)
