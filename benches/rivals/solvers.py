"""Other solvers of known games. Each function does its set-up, and returns the call to time."""

import warnings
from functools import partial

import highspy
import numpy as np
import pytest


def scipy_induction(problem, horizon):
    """A sparse loop that finds the values of an MDP, and no policy."""
    states, actions, _ = problem.rewards.shape
    # With the rows grouped by action, NumPy's maximum runs over long stretches, which is much faster.
    by_action = np.arange(states * actions).reshape(states, actions).T.ravel()
    rewards, transitions = problem.rewards.ravel()[by_action], problem.transitions[by_action]

    def sweep(values):
        worth = transitions @ values
        worth += rewards
        return worth.reshape(actions, states).max(axis=0)

    return partial(_induction, problem, sweep, horizon)


def _induction(problem, sweep, horizon):
    """Where no episode ends it stops as rmax does, once a sweep changes all values alike. It looks at every fourth."""
    values = np.zeros(len(problem.start))
    never_ends = problem.transitions.data.sum() > problem.rewards.size - 1e-6
    for left in reversed(range(horizon)):
        values, before = sweep(values), values
        if never_ends and left % 4 == 0 and np.ptp(change := values - before) <= 1e-14 * abs(values[0]):
            return values + left * change.mean()
    return values


def quantecon_model(problem, discount):
    """A sparse `DiscreteDP`. If episodes can end, they do so in an added state that pays nothing."""
    markov, sparse = pytest.importorskip("quantecon.markov"), pytest.importorskip("scipy.sparse")
    rewards, transitions, actions = problem.rewards.ravel(), problem.transitions, problem.rewards.shape[1]
    if (ends := (1 - np.asarray(transitions.sum(axis=1)).ravel()).round(12)).any():
        blocks = [[transitions, sparse.csr_array(ends[:, None])], [None, sparse.csr_array([[1.0]])]]
        rewards, transitions = np.append(rewards, 0), sparse.block_array(blocks, format="csr")
    return partial(markov.DiscreteDP, rewards, transitions, discount, *np.divmod(np.arange(len(rewards)), actions))


def scipy_checked_copy(problem):
    """What a `Game` checks of its arrays, in whole-array operations."""
    rewards, transitions = problem.rewards.copy(), problem.transitions.copy()
    transitions.check_format(full_check=True)
    assert np.isfinite(rewards).all()
    assert transitions.data.min() >= 0
    assert np.abs(transitions.sum(axis=1) - 1).max() <= 2e-6
    return rewards, transitions


def quantecon_induction(problem, horizon):
    induction = pytest.importorskip("quantecon.markov").backward_induction
    with warnings.catch_warnings(action="ignore"):  # It warns that a discount of 1 needs a horizon.
        model = quantecon_model(problem, 1.0)()
    induction(model, 1)  # Compiles.
    return lambda: induction(model, horizon)[0][0, : len(problem.start)]


def quantecon_mpi(problem, discount, error, k):
    """Modified policy iteration, with `k` sweeps to evaluate each policy. It errs by at most half its `epsilon`."""
    model = quantecon_model(problem, discount)()
    model.solve("mpi", max_iter=1)  # Compiles.
    return lambda: model.solve("mpi", epsilon=2 * error, k=k, max_iter=10**6).v[: len(problem.start)]


def numba_induction(problem, horizon):
    return partial(_induction, problem, pytest.importorskip("rivals.shapley").sweeper(problem, 1), horizon)


def numba_until_accurate(problem, discount, truth, error):
    """It is told `truth`, and stops once a constant would bring it within `error`. No stopping rule can do better."""
    sweep = pytest.importorskip("rivals.shapley").sweeper(problem, discount)

    def solve():
        values = np.zeros(len(truth))
        while np.ptp(values - truth) > 2 * error:
            values, before = sweep(values), values
            if np.ptp(values - before) <= error * (1 - discount):  # Its simplex is not exact.
                break
        return values + np.median(truth - values)

    return solve


def scipy_evaluation(problem, policy, discount):
    sparse, linalg = pytest.importorskip("scipy.sparse"), pytest.importorskip("scipy.sparse.linalg")
    mix = sparse.csr_array((policy.ravel(), np.arange(policy.size), np.arange(0, policy.size + 1, policy.shape[1])))
    matrix = (sparse.eye_array(len(policy)) - discount * mix @ problem.transitions).tocsc()
    return partial(linalg.spsolve, matrix, mix @ problem.rewards.ravel(), permc_spec="MMD_AT_PLUS_A")


def quantecon_minmax(matrices):
    minmax = pytest.importorskip("quantecon.optimize").minmax
    minmax(matrices[0])  # Compiles.
    return lambda: [minmax(payoffs)[0] for payoffs in matrices]


def bare_highs(matrices):
    """One reused `Highs` that is handed finished arrays, and whose answers are neither checked nor normalised."""
    highs = highspy.Highs()
    options = {"output_flag": False, "presolve": "off", "solver": "simplex", "simplex_scale_strategy": 0}
    for name, value in options.items():
        highs.setOptionValue(name, value)
    rows, columns = matrices[0].shape
    cells = np.arange(rows * columns + 1, dtype=np.int32)
    sizes = rows, columns, rows * columns, int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0
    bounds = np.ones(rows), np.zeros(rows), np.full(rows, np.inf), np.ones(columns), np.full(columns, np.inf)
    layout, integrality = (*sizes, *bounds, cells[::columns].copy(), cells[:-1] % columns), np.zeros(rows, np.int32)
    programs = [(((q - q.min()) / np.ptp(q) + 1).ravel(), float(q.min()), float(np.ptp(q))) for q in matrices]

    def value(scaled, low, spread):
        highs.passModel(*layout, scaled, integrality)
        highs.run()
        solution = highs.getSolution()
        weights, _ = solution.col_value, solution.row_dual
        return (1 / sum(weights) - 1) * spread + low

    return lambda: [value(*program) for program in programs]
