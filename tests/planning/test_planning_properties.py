"""Stage games, totals, rates and durations, in any small game, against dense linear algebra."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import reference
import rmax
from samples import random_arrays, seeds, to_game, varied_arrays
from timed_games import RandomTimed


@given(seeds, st.sampled_from([{"horizon": 1}, {"horizon": 4, "discount": 0.5}, {"discount": 0.3}]))
def test_a_stage_game_has_the_reference_payoffs(seed, objective):
    arrays = varied_arrays(seed)
    solution = rmax.solve(to_game(arrays), **objective)
    for state, expected in enumerate(reference.solve(arrays, **objective)[0].entry_values):
        payoffs, legal = solution.stage_game(state), np.ix_(arrays.legal[state], arrays.adversary_legal[state])
        assert_allclose(payoffs[legal], expected[legal], atol=1e-8)
        assert np.isfinite(payoffs).sum() == expected[legal].size


@given(seeds, st.sampled_from([0.5, 0.99]))
def test_a_probability_of_ending_is_a_discount(seed, discount):
    arrays = varied_arrays(seed)
    total = rmax.solve(to_game(arrays._replace(transitions=discount * arrays.transitions)), discount=1)
    discounted = rmax.solve(to_game(arrays), discount=discount)
    assert total.gap < 1e-6
    assert_allclose(total.values, discounted.values, atol=total.gap + 1e-9, rtol=0)


def rate(arrays, start, policy, adversary):
    """The limit of a chain that waits half of the time, which has the same rate and no period."""
    chain = np.einsum("sa,sb,sabt->st", policy, adversary, arrays.transitions)
    ending = 1 - chain.sum(axis=1)
    limit = chain + np.outer(ending * (ending > 1e-12), start) + np.eye(len(start))
    for _ in range(70):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    return start @ limit @ np.einsum("sa,sb,sab->s", policy, adversary, arrays.rewards)


def pure_policies(legal):
    return [np.eye(legal.shape[1])[list(rows)] for rows in itertools.product(*map(np.flatnonzero, legal))]


@given(seeds, st.tuples(st.integers(1, 4), st.integers(1, 2), st.integers(1, 2)), st.booleans(), st.booleans())
def test_no_pure_reply_gets_past_the_bounds_on_the_rate(seed, shape, ends, coarse):
    arrays = random_arrays(seed, shape, ends=ends, masks=True, rewards=(-1, 1), coarse=coarse)
    start = np.random.default_rng(seed).multinomial(3, np.full(shape[0], 1 / shape[0])) / 3
    bounds = rmax.long_run_value(to_game(arrays, start=start))
    policy, adversary = np.asarray(bounds.policy), np.asarray(bounds.adversary_policy)
    least = min(rate(arrays, start, policy, reply) for reply in pure_policies(arrays.adversary_legal))
    most = max(rate(arrays, start, reply, adversary) for reply in pure_policies(arrays.legal))
    assert least - 1e-6 <= bounds.lower <= least + 1e-12
    assert most - 1e-12 <= bounds.upper <= most + 1e-6
    assert 1 not in shape[1:] or bounds.upper - bounds.lower <= 1e-6


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([1e-6, 1, 3600]))
def test_a_timed_game_has_its_best_policys_values_in_any_unit_of_time(seed, instants, ends, unit):
    timed = RandomTimed(seed, states=3, actions=2, instants=instants, ends=ends)
    table = timed.game.to_table()
    game = rmax.Game.from_table(table | {"duration": table["duration"] / unit})
    bounds, best = rmax.long_run_value(game), max(map(timed.rate, timed.policies))
    assert bounds.lower / unit - 1e-9 <= best <= bounds.upper / unit + 1e-9
    assert bounds.upper - bounds.lower <= 1e-6 * max(1, abs(best * unit))
    values = np.max([timed.values(policy, 0.9) for policy in timed.policies], axis=0)
    assert rmax.solve(game, discount=0.9**unit).values == pytest.approx(values, rel=1e-6)
