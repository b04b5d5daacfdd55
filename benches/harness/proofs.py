"""Checks of rmax's answers in NumPy and SciPy, which also hold where no rival finishes."""

import numpy as np

import rmax
from rivals.planners import closed


def assert_fixed_point(problem, solution, discount, error):
    """Against every reply, each policy holds each state's stage game to its value."""
    payoffs = problem.q(solution.values, discount)
    least = np.einsum("sa,sab->sb", np.asarray(solution.policy), payoffs).min(axis=1)
    most = np.einsum("sb,sab->sa", np.asarray(solution.adversary_policy), payoffs).max(axis=1)
    for bound in (least, most):
        np.testing.assert_allclose(bound, solution.values, rtol=1e-12, atol=4 * error)


def assert_rate(problem, rate, error):
    """For any values, the best rate lies between the lowest and the highest change that a sweep makes in them.

    Those at a discount near 1 make the two close, unless play is very slow to mix.
    """
    rewards, transitions = closed(problem, "average")
    values = rmax.solve(rmax.Game(rewards, transitions), discount=1 - 1e-9).values
    values -= values.max()
    change = (rewards + (transitions @ values).reshape(rewards.shape)).max(axis=1) - values
    allowed = error * max(1, abs(rate))
    assert change.min() - allowed <= rate <= change.max() + allowed
