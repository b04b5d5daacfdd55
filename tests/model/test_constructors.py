"""Games from functions, and from the arrays of the MDP Toolbox."""

import numpy as np
import pytest
import scipy.sparse

import rmax
from rmax import Game

# The toolbox's forest, whose values at discount 0.9 its manual gives.
FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
PAY = np.array([[0, 0], [0, 1], [4, 2]])
BY_OUTCOME = np.repeat(PAY.T[:, :, None], 3, axis=2)


def sparse(stack):
    return [scipy.sparse.csr_matrix(matrix) for matrix in stack]


@pytest.mark.parametrize("transitions", [FOREST, FOREST.tolist(), sparse(FOREST), np.array(sparse(FOREST), object)])
@pytest.mark.parametrize("rewards", [PAY, PAY.tolist(), scipy.sparse.csr_array(PAY), BY_OUTCOME, sparse(BY_OUTCOME)])
def test_the_forest_has_its_published_values_in_every_layout(transitions, rewards):
    values = rmax.solve(Game.from_mdptoolbox(transitions, rewards), discount=0.9).values
    assert values == pytest.approx([26.244, 29.484, 33.484])


def test_rewards_by_state_are_paid_for_every_action():
    assert rmax.solve(Game.from_mdptoolbox(FOREST, [1, 2, 3]), horizon=1).values.tolist() == [1, 2, 3]


def test_a_row_of_zeros_needs_legal():
    transitions = FOREST * [[[1], [1], [0]], [[1], [1], [1]]]
    with pytest.raises(ValueError, match=r"row 2 of P\[0\].*legal="):
        Game.from_mdptoolbox(transitions, PAY)
    game = Game.from_mdptoolbox(transitions, PAY, legal=transitions.any(axis=2).T)
    assert rmax.solve(game, horizon=1).values.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("transitions", "rewards", "message"),
    [
        (FOREST.swapaxes(0, 1), PAY, r"P\.swapaxes"),
        (FOREST, BY_OUTCOME.swapaxes(0, 1), r"R\.swapaxes"),
        (FOREST, PAY.T, r"R must have shape \(3,\), \(3, 2\)"),
        (FOREST / 2, PAY, "sums to 0.5"),
    ],
)
def test_another_layout_is_refused(transitions, rewards, message):
    with pytest.raises(ValueError, match=message):
        Game.from_mdptoolbox(transitions, rewards)


def test_a_function_gives_the_states_that_can_be_reached():
    def step(heads, _):
        yield 0.5, heads + 1, -1, heads == 2
        yield 0.5, 0, -1
        yield 0, "never", 0

    game = Game.from_function(0, ["toss"], step)
    assert (game.states, game.actions) == ((0, 1, 2), ("toss",))
    assert rmax.solve(game, discount=1).value == pytest.approx(-14)  # Three heads in a row take 2 + 4 + 8 tosses.


def test_both_sides_may_have_actions_that_depend_on_the_state():
    def moves_of(side):
        return lambda state: [] if state[0] == 0 else range(1, min(state[0], 2) + 1) if state[1] == side else ["wait"]

    def step(state, action, adversary_action):
        pile, mover = state
        left = pile - (action if mover == 1 else adversary_action)
        return [(1, (left, -mover), mover * (left == 0))]

    game = Game.from_function({(6, 1): 0.25, (7, 1): 0.75}, moves_of(1), step, adversary_actions=moves_of(-1))
    solution = rmax.solve(game, discount=1)
    assert solution.value == pytest.approx(0.5)  # The mover loses a multiple of 3.
    assert solution.policy.act((7, 1)) == 1


@pytest.mark.parametrize(
    ("step", "error", "message"),
    [
        (lambda state, _: [(1, state + 1, 0)], MemoryError, "max_states=50"),
        (lambda state, _: (1, state, 0), TypeError, r"step\(0, 'go'\) must yield"),
        (lambda state, _: None, TypeError, "returned None"),
        (lambda state, _: [], ValueError, "no outcome"),
        (lambda state, _: [(1, [state], 0)], TypeError, "unhashable"),
        (lambda state, _: [(1, state, "1")], TypeError, "the reward must be a number"),
        (lambda state, _: [(0.5, state, 0)], ValueError, r"transitions\[0, 'go'\] sums to 0.5"),
        (lambda state, _: 1 / state, ZeroDivisionError, "division"),
    ],
)
def test_a_bad_step_is_refused_by_its_place(step, error, message):
    with pytest.raises(error, match=message):
        Game.from_function(0, ["go"], step, max_states=50)
