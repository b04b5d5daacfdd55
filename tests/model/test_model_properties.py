"""Each way to write a game or a policy down gives the same one."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import reference
import rmax
from factored_games import random_game, random_parts
from samples import random_arrays, seeds, to_arrays, to_game, varied_arrays


def assert_same_entries(game, arrays):
    legal, adversary_legal = arrays.masks()
    found, is_legal = to_arrays(game), legal[:, :, None] & adversary_legal[:, None]
    assert_array_equal(found.legal, legal)
    assert_allclose(found.rewards, arrays.rewards * is_legal, atol=1e-12)
    assert_allclose(found.transitions, arrays.transitions * is_legal[..., None], atol=1e-12)


def untidy(matrix):
    """Every cell twice, with half of its value: the zeros too."""
    rows, columns = np.tile(np.indices(matrix.shape).reshape(2, -1), 2)
    return sp.coo_array((np.tile(matrix.ravel() / 2, 2), (rows, columns)), shape=matrix.shape)


@given(seeds, st.integers(1, 5), st.integers(1, 4), st.sampled_from([np.asarray, sp.csc_matrix, untidy]), st.data())
def test_every_form_of_the_toolbox_gives_the_same_entries(seed, states, actions, form, data):
    arrays = random_arrays(seed, (states, actions, 1), masks=True)
    moves = arrays.transitions[:, :, 0].swapaxes(0, 1)
    paid = np.random.default_rng(seed).normal(size=moves.shape)
    forms = [
        (paid[0, 0], paid[0, 0, :, None]),
        (paid[:, 0].T, paid[:, 0].T),
        (list(map(form, paid)), (moves * paid).sum(axis=2).T),
    ]
    rewards, means = data.draw(st.sampled_from(forms))
    game = rmax.Game.from_mdptoolbox(list(map(form, moves)), rewards, legal=arrays.legal)
    assert_same_entries(game, arrays._replace(rewards=means[..., None]))


@pytest.mark.slow
@given(seeds, st.sampled_from([1, 1 + 1e-6]))
def test_a_sparse_matrix_gives_the_same_bits_however_its_rows_are_ordered(seed, scale):
    arrays = random_arrays(seed, (5, 2, 2))
    tidy = sp.csr_array(scale * arrays.transitions.reshape(-1, 5))
    # A stored 0 at the end of each row, which is also out of order.
    cells = (np.insert(part, tidy.indptr[1:], 0) for part in (tidy.data, tidy.indices))
    padded = sp.csr_array((*cells, tidy.indptr + np.arange(21)), shape=tidy.shape)
    game, twin = (rmax.Game(arrays.rewards, transitions) for transitions in (tidy, padded))
    assert_same_entries(game, arrays)
    np.testing.assert_equal(game.to_table(), twin.to_table())
    assert (game.r_min, game.r_max) == (arrays.rewards.min(), arrays.rewards.max())


@given(seeds)
def test_a_function_gives_the_states_that_can_be_reached_with_their_values(seed):
    arrays = varied_arrays(seed)
    legal, adversary_legal = arrays.masks()

    def step(state, action, reply):
        row, reward = arrays.transitions[state, action, reply], arrays.rewards[state, action, reply]
        yield from ((probability, target, reward) for target, probability in enumerate(row))
        yield max(1 - row.sum(), 0), None, reward, True

    def listed(mask):
        return lambda state: np.flatnonzero(mask[state])[::-1]

    game = rmax.Game.from_function(0, listed(legal), step, adversary_actions=listed(adversary_legal))
    edges = np.einsum("sa,sb,sabt->st", legal, adversary_legal, arrays.transitions) + np.eye(len(legal))
    assert sorted(game.states) == np.flatnonzero(np.linalg.matrix_power(edges, len(legal))[0]).tolist()
    expected = reference.solve(arrays, horizon=3)[0].values[list(game.states)]
    assert_allclose(rmax.solve(game, horizon=3).values, expected, atol=1e-8)


@given(seeds)
def test_a_timed_game_comes_back_from_its_shuffled_table_and_from_a_pickle(seed):
    arrays, random = varied_arrays(seed), np.random.default_rng(seed)
    durations = random.choice([0, 0.5, 3], arrays.rewards.shape)
    game = to_game(arrays, durations=durations)
    table = game.to_table()
    order = random.permutation(len(table["state"]))
    sizes = dict(zip(("states", "actions", "adversary_actions"), durations.shape, strict=True))
    shuffled = rmax.Game.from_table({name: column[order] for name, column in table.items()}, **sizes)
    for twin in (shuffled, pickle.loads(pickle.dumps(game)), game.swapped().swapped()):
        assert_same_entries(twin, arrays)
        rows = twin.to_table()
        assert_array_equal(rows["duration"], durations[rows["state"], rows["action"], rows["adversary_action"]])


labels = st.integers() | st.text("a1 é", max_size=3) | st.tuples(st.integers(0, 3), st.text("ab", max_size=1))
spaces = st.lists(labels, min_size=1, max_size=4, unique=True)


@given(seeds, spaces, spaces, st.sampled_from([(), (2,), (3,)]), labels)
def test_a_policy_comes_back_from_its_table_and_from_its_file(tmp_path_factory, seed, states, actions, steps, other):
    weights = np.random.default_rng(seed).integers(3, size=(*steps, len(states), len(actions))).astype(float)
    weights[..., 0] += ~weights.any(axis=-1)
    weights /= weights.sum(axis=-1, keepdims=True)
    policy, path = rmax.Policy(weights, states=states, actions=actions), tmp_path_factory.getbasetemp() / "policy"
    policy.save(path)
    assert policy.to_table()["probability"].tolist() == weights[weights > 0].tolist()
    for twin in (rmax.load(path), rmax.Policy(policy.to_table(), states=states, actions=actions)):
        assert (list(twin.states), list(twin.actions)) == (states, actions)
        assert_array_equal(twin, weights)
        assert all(state in twin for state in states)
        assert (other in twin) == (other in states)


factored_shapes = st.tuples(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.integers(1, 3), st.integers(1, 2))


@settings(max_examples=75)
@given(seeds, factored_shapes)
def test_a_factored_game_moves_by_the_product_of_its_tables(seed, shape):
    parts = random_parts(seed, *shape)
    game, factors = rmax.FactoredGame(**parts), parts["factors"]
    flat = game.flatten().to_table()
    found = {}
    for *outcome, probability in zip(*list(flat.values())[:5], strict=True):
        found[tuple(outcome)] = probability
    for state, action, reply in itertools.product(game.states, game.actions, game.adversary_actions):
        values, rows = dict(zip(factors.variables, state, strict=True)), []
        for name in factors.variables:
            actions = [action if name in factors.touches[action] else None]
            actions += [reply if name in factors.adversary_touches[reply] else None] * (shape[2] > 1)
            parents = {parent: value for parent, value in values.items() if parent in factors.parents[name]}
            rows.append(parts["transition"](name, parents, *actions))
        for reached in game.states:
            expected = np.prod([row[value] for row, value in zip(rows, reached, strict=True)])
            assert found.get((state, action, reply, reached), 0) == pytest.approx(expected)


@given(seeds, factored_shapes, st.booleans(), st.sampled_from([{"horizon": 4}, {"discount": 0.9}]))
def test_a_factored_game_has_the_values_of_its_flat_form(seed, shape, ends, objective):
    game = random_game(seed, *shape, ends=ends)
    flat = game.flatten()
    expected, solution = rmax.solve(flat, **objective), rmax.solve(pickle.loads(pickle.dumps(game)), **objective)
    assert_allclose(solution.values, expected.values, atol=1e-8)
    assert_allclose(solution.stage_game(game.states[-1]), expected.stage_game(game.states[-1]), atol=1e-8)
    assert_allclose(rmax.evaluate(game, expected.policy), expected.values, atol=1e-8)
    assert_allclose(rmax.solve(game.swapped(), **objective).values, -expected.values, atol=1e-8)
