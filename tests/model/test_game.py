"""Writing a game down: every form means the same game, and a fault is named where it is."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import reference
import rmax
from samples import mdp, random_arrays, to_arrays, to_game, varied_arrays

# Eighths are exact in every float type.
REWARDS = np.random.default_rng(0).integers(5, size=(3, 2, 4)).astype(float)
TRANSITIONS = np.random.default_rng(1).multinomial(8, [1 / 3] * 3, size=(3, 2, 4)) / 8


def unaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[:] = array
    return shifted


LAYOUTS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "read-only": lambda array: np.broadcast_to(array, array.shape),
    "unaligned": unaligned,
    **{dtype: lambda array, dtype=dtype: array.astype(dtype) for dtype in ("f2", "f4", ">f8", "longdouble", "object")},
}


def assert_same(game, arrays):
    found, (legal, adversary_legal) = to_arrays(game), arrays.masks()
    is_legal = legal[:, :, None] & adversary_legal[:, None, :]
    assert np.array_equal(found.legal, legal)
    assert np.array_equal(found.adversary_legal, adversary_legal)
    assert found.rewards[is_legal] == pytest.approx(arrays.rewards[is_legal], abs=1e-12)
    assert found.transitions[is_legal] == pytest.approx(arrays.transitions[is_legal], abs=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_of_an_array_means_the_same(layout):
    lay, halves = LAYOUTS[layout], np.full(REWARDS.shape, 0.5)
    policy, start, legal = np.array([[0, 1], [0.25, 0.75], [1, 0]]), np.array([0.25, 0, 0.75]), np.ones((3, 2))
    legal[0, 0] = 0
    game = rmax.Game(lay(REWARDS), lay(TRANSITIONS / 2), termination=lay(halves), start=lay(start), legal=lay(legal))
    arrays = reference.Game(REWARDS, TRANSITIONS / 2, legal > 0)
    assert_same(game, arrays)
    assert np.array_equal(game.start, start)
    assert rmax.evaluate(game, lay(policy), horizon=3) == pytest.approx(reference.evaluate(arrays, policy, horizon=3))
    assert rmax.solve_matrix_game(lay(REWARDS[0])).value == pytest.approx(reference.solve_matrix_game(REWARDS[0])[0])


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int64, np.uint64])
def test_integer_arrays_and_numpy_scalars_are_numbers(dtype):
    game = rmax.Game(np.array([[0], [1]], dtype), np.array([[[0, 1]], [[1, 0]]], dtype), start=np.int8(1))
    assert rmax.solve(game, horizon=np.int32(3), discount=np.float32(0.5), threads=np.uint8(1)).value == 1.25


@pytest.mark.parametrize("kind", ["csr_array", "csc_array", "coo_array", "lil_array", "dok_array", "csr_matrix"])
def test_sparse_transitions_mean_what_dense_ones_do(kind):
    legal = np.array([[True, False], [True, True], [False, True]])
    transitions = getattr(scipy.sparse, kind)(TRANSITIONS.reshape(-1, 3))
    assert_same(rmax.Game(REWARDS, transitions, legal=legal), reference.Game(REWARDS, TRANSITIONS, legal))


def test_a_sparse_row_may_be_unsorted_and_hold_repeats_and_zeros():
    transitions = scipy.sparse.csr_array(([0.25, 0.5, 0.25, 0.0, 1.0], [1, 0, 1, 0, 1], [0, 3, 5]), shape=(2, 2))
    assert to_arrays(rmax.Game([[0], [0]], transitions)).transitions.ravel().tolist() == [0.5, 0.5, 0, 1]


def test_rows_that_sum_to_one_in_float32_are_accepted_and_do_not_leak():
    transitions = np.random.default_rng(0).dirichlet(np.ones(500), (500, 1)).astype(np.float32)
    assert rmax.solve(rmax.Game(np.ones((500, 1)), transitions), discount=0.9999).value == pytest.approx(1e4, rel=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_a_game_survives_its_table_a_pickle_and_two_swaps(seed):
    arrays = varied_arrays(seed)
    game = to_game(arrays)
    sizes = {"states": game.n_states, "actions": game.n_actions, "adversary_actions": game.n_adversary_actions}
    shuffled = pd.DataFrame(game.to_table()).sample(frac=1, random_state=seed)
    tabled = rmax.Game.from_table(shuffled, **sizes)
    for twin in (game, tabled, pickle.loads(pickle.dumps(game)), copy.deepcopy(game), game.swapped().swapped()):
        assert_same(twin, arrays)


def test_a_game_keeps_no_hold_on_its_arrays_and_never_changes():
    rewards, transitions = REWARDS.copy(), TRANSITIONS.copy()
    game = rmax.Game(rewards, transitions)
    rewards[:] = transitions[:] = 0
    game.to_table()["reward"][:] = 0
    with pytest.raises(AttributeError, match="never changes"):
        game.start = 1
    with pytest.raises(ValueError, match="read-only"):
        game.legal[0, 0] = False
    assert_same(game, reference.Game(REWARDS, TRANSITIONS))


def test_the_sizes_and_the_reward_range_are_of_legal_entries():
    arrays = random_arrays(0, (5, 3, 2), masks=True)
    game, paid = to_game(arrays), arrays.rewards[arrays.legal[:, :, None] & arrays.adversary_legal[:, None, :]]
    assert (game.n_states, game.n_actions, game.n_adversary_actions, game.n_entries) == (5, 3, 2, len(paid))
    assert (game.r_min, game.r_max) == (paid.min(), paid.max())


TABLE = {
    "state": ["home", "home", "home", ("away", 1)],
    "action": ["bet", "bet", "go", "rest"],
    "next_state": ["home", None, ("away", 1), "gone"],
    "probability": [0.5, 0.5, 1, 1],
    "reward": [4, -1, 0, 5],
    "terminated": [False, True, False, None],
}


def test_a_table_may_have_any_labels_rewards_by_outcome_and_states_without_rows():
    game = rmax.Game.from_table(TABLE)
    solution = rmax.solve(game, discount=0.5)
    assert list(game.states) == ["home", ("away", 1), "gone"]
    assert (game.r_min, game.r_max) == (-1, 5)
    assert solution.values == pytest.approx([2.5, 5, 0])
    assert solution.policy.act("home") == "go"


@pytest.mark.parametrize("start", [("away", 1), {("away", 1): 1}, [0, 1, 0]], ids=str)
def test_the_start_is_a_label_a_mapping_or_an_array(start):
    assert rmax.Game.from_table(TABLE, start=start).start.tolist() == [0, 1, 0]


def changed(array, place, value):
    array = np.array(array, float)
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"rewards": changed(REWARDS, (2, 1, 3), np.nan)}, ValueError, r"\[2, 1, 3\] is NaN"),
        ({"rewards": changed(REWARDS, (2, 1, 3), np.inf)}, ValueError, r"\[2, 1, 3\] is inf"),
        ({"rewards": changed(REWARDS, (2, 1, 3), -np.inf)}, ValueError, r"\[2, 1, 3\] is -inf.*legal"),
        ({"rewards": REWARDS[:, 0, 0]}, ValueError, "rewards must have shape"),
        ({"rewards": np.zeros((0, 2))}, ValueError, "not be empty"),
        ({"rewards": REWARDS.astype(str)}, TypeError, "rewards must hold real numbers"),
        ({"rewards": REWARDS + 1j}, TypeError, "rewards must hold real numbers"),
        ({"rewards": [[1, 2], [3]]}, ValueError, "rewards must be a rectangular"),
        ({"transitions": changed(TRANSITIONS, (1, 0, 2), [0.9, 0, 0])}, ValueError, r"\[1, 0, 2\] sums to 0.9"),
        ({"transitions": changed(TRANSITIONS, (1, 0, 2), [1, 1e-4, 0])}, ValueError, r"\[1, 0, 2\] sums to 1.0001"),
        ({"transitions": changed(TRANSITIONS, (1, 0, 2), 0)}, ValueError, r"\[1, 0, 2\] sums to 0"),
        ({"transitions": changed(TRANSITIONS, (1, 0, 2), [1, 0.5, -0.5])}, ValueError, r"\[1, 0, 2.*-0.5"),
        ({"transitions": changed(TRANSITIONS, (1, 0, 2, 1), np.nan)}, ValueError, r"\[1, 0, 2.*NaN"),
        ({"transitions": TRANSITIONS[:2]}, ValueError, r"transitions must have shape \(3, 2, 4, 3\)"),
        ({"transitions": scipy.sparse.eye_array(3)}, ValueError, r"must have shape \(24, 3\)"),
        ({"transitions": None}, TypeError, "transitions"),
        ({"termination": changed(0 * REWARDS, (0, 1, 1), 0.5)}, ValueError, r"\[0, 1, 1\].*1.5"),
        ({"termination": changed(0 * REWARDS, (0, 1, 1), np.nan)}, ValueError, r"\[0, 1, 1\].*NaN"),
        ({"termination": np.zeros(3)}, ValueError, "termination must have shape"),
        ({"start": 3}, ValueError, "start.*3"),
        ({"start": -1}, ValueError, "start.*-1"),
        ({"start": True}, TypeError, "start"),
        ({"start": 0.5}, TypeError, "start"),
        ({"start": [0.5, 0.4, 0]}, ValueError, "start sums to 0.9"),
        ({"start": [1, 0.5, -0.5]}, ValueError, r"start\[2\]"),
        ({"start": [1, 0]}, ValueError, "start must have shape"),
        ({"legal": [[1, 1], [0, 0], [1, 1]]}, ValueError, r"legal\[1\] allows no action"),
        ({"legal": [[1, 1], [0, 2], [1, 1]]}, ValueError, r"legal\[1, 1\] is 2"),
        ({"adversary_legal": np.ones((3, 2))}, ValueError, "adversary_legal must have shape"),
        ({"states": ["a", "b"]}, ValueError, "labels"),
        ({"states": ["a", "b", "a"]}, ValueError, "'a'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_the_arrays_is_named_where_it_is(change, error, message):
    with pytest.raises(error, match=message):
        rmax.Game(**{"rewards": REWARDS, "transitions": TRANSITIONS} | change)


def test_transitions_by_action_first_get_advice():
    with pytest.raises(ValueError, match="swapaxes"):
        rmax.Game(np.zeros((3, 2)), np.full((2, 3, 3), 1 / 3))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"probability": [0.5, 0.4, 1, 1]}, ValueError, "'home', 'bet'.*0.9"),
        ({"reward": [4, -1, np.nan, 5]}, ValueError, "'home', 'go'.*NaN"),
        ({"reward": [4, -1]}, ValueError, "'reward' has 2 rows"),
        ({"terminated": [False] * 4}, ValueError, "next_state"),
        ({"action": ["bet", "bet", None, "rest"]}, ValueError, "action"),
        ({"state": [[0], [0], [0], [1]]}, TypeError, "hashable"),
        ({"adversary_action": [0, 0, 1, 0]}, ValueError, "'home'"),
        ({name: [] for name in TABLE}, ValueError, "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_a_table_is_named_by_its_labels(change, error, message):
    with pytest.raises(error, match=message):
        rmax.Game.from_table(TABLE | change)


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="lacks the column 'reward'"):
        rmax.Game.from_table({name: column for name, column in TABLE.items() if name != "reward"})


def test_an_episode_cannot_start_in_a_state_without_actions():
    with pytest.raises(ValueError, match=r"'gone'.*without actions"):
        rmax.Game.from_table(TABLE, start="gone")


def test_sparse_integer_labels_cost_no_memory():
    assert list(mdp((10**15, 0, 1, -5), (-5, 0, 1, 10**15)).states) == [-5, 10**15]
