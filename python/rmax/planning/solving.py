"""Solving and evaluating games that are known."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rmax import _core
from rmax._support import checks
from rmax._support.checks import Floats
from rmax._support.pickling import Result, public
from rmax.model.game import Game, any_native_game, names_of, require_game, value_at_start
from rmax.model.policy import Policy, solved_policy
from rmax.model.policy_arguments import Rule, as_policy, fit_rule
from rmax.model.strategies import fit_policy
from rmax.planning.final_values import FinalValues, final_array

_WIDE = 1e-3
"""A gap above this share of the largest value and of the largest reward is reported, though no tolerance was set."""


@public("rmax")
@dataclass(frozen=True, eq=False)
class Solution(Result):
    """Optimal play in a game."""

    value: float
    """The value at the start."""
    gap: float
    """A proven bound on the error of every value. Either policy can lose at most twice this."""
    values: Floats = field(repr=False)
    """The value of each state. A total is infinite where it is unbounded, and NaN where it has no value."""
    policy: Policy = field(repr=False)
    """The agent's optimal policy."""
    adversary_policy: Policy = field(repr=False)
    """The adversary's optimal policy."""
    stage_games: int = field(repr=False)
    """The number of stage games looked at."""
    lp_solves: int = field(repr=False)
    """Those among them that needed an LP."""
    game: Game | None = field(default=None, repr=False)
    """What was solved. A solution that version 0.1.0 pickled does not have it."""
    final_values: Floats | None = field(default=None, repr=False)
    """What each state was worth at the horizon, if that was given."""

    def stage_game(self, state: Any) -> Floats:
        """Shape (A, B): the Q-values `r(s, a, b) + discount * E[V(s')]`, a matrix game whose value is the state's.

        With a horizon they are those of the first step. An illegal action's row is -inf, and an illegal adversary
        action's column is inf in the other rows, so that neither side would pick them.
        """
        game = self.game
        if game is None:
            raise ValueError("this solution was pickled without its game; solve the game again")
        index = names_of(game).states.add(state)
        legal = game.legal[index]
        discount = 1.0 if self.policy.discount is None else self.policy.discount
        payoffs = np.full((game.n_actions, game.n_adversary_actions), -np.inf)
        payoffs[legal] = np.inf
        q_values = _core.stage_game(any_native_game(game), index, self._next_values, discount)
        payoffs[legal[:, None] & game.adversary_legal[index]] = q_values
        return payoffs

    @cached_property
    def _next_values(self) -> Floats:
        """The values after the first step."""
        horizon = self.policy.horizon
        if horizon is None or self.game is None:
            return self.values
        if horizon == 1:
            return np.zeros_like(self.values) if self.final_values is None else self.final_values
        discount, final = self.policy.discount, self.final_values
        return _solve(self.game, horizon - 1, discount, final, self.gap, checks.workers("threads", None)).values


@public("rmax")
@dataclass(frozen=True, eq=False)
class MatrixSolution(Result):
    """Optimal play in a matrix game."""

    value: float
    """The most that the agent can guarantee."""
    strategy: Floats
    """The probability of each row."""
    adversary_strategy: Floats
    """The probability of each column."""
    gap: float
    """A proven bound on the error of the value, and on what either strategy can lose."""


def solve(
    game: Game,
    *,
    horizon: int | None = None,
    discount: float | None = None,
    final_values: FinalValues = None,
    tolerance: float = 0.0,
    threads: int | None = None,
) -> Solution:
    """Find the values and both sides' optimal policies, for a horizon, a discount, or both.

    `V_0 = final_values`, and `V_t(s)` is the value of the matrix game `r(s, a, b) + discount * E[V_{t-1}(s')]`. With a
    discount alone, `V` is the fixed point. With a horizon, ties go to the sooner reward.

    Where steps have durations, what follows a step counts `discount ** duration`, and a horizon is refused.

    `discount=1` alone gives the total reward until the episode ends. A state from which play must lose for ever is
    worth -inf. If the total from the start is unbounded or has no value, a `ValueError` names a state.

    Args:
        final_values: What each state is worth at the horizon: an array (S,), a function, or a mapping that may leave
            out those worth 0. An episode that has ended earns none.
        tolerance: The error allowed in the values; by default, as little as rounding allows. `gap` says how exact they
            are, and a `RuntimeWarning` says if that is not as asked.
        threads: For a large game; by default all cores. The result does not depend on it.

    Examples:
        The Big Match is worth 0.5 a step.

        >>> solution = rmax.solve(rmax.games.big_match(), discount=0.9)
        >>> round(solution.value, 6), solution.gap < 1e-6
        (5.0, True)
    """
    require_game(game)
    horizon, discount = checks.objective(horizon, discount)
    tolerance = checks.number("tolerance", tolerance)
    threads = checks.workers("threads", threads)
    solution = _solve(game, horizon, discount, final_array(game, final_values), tolerance, threads)
    if solution.gap > tolerance and (tolerance > 0 or _is_wide(solution, game)):
        asked = f", and not to the tolerance of {tolerance:.3g}" if tolerance else ""
        warnings.warn(f"the values are proven only to within {solution.gap:.3g}{asked}", RuntimeWarning, stacklevel=2)
    return solution


def _is_wide(solution: Solution, game: Game) -> bool:
    """Whether the gap is more than a user who set no tolerance would put down to rounding."""
    if solution.gap <= _WIDE * max(game.r_max, -game.r_min):
        return False
    return bool(solution.gap > _WIDE * np.abs(solution.values).max(where=np.isfinite(solution.values), initial=0))


def _solve(
    game: Game, horizon: int | None, discount: float | None, final: Floats | None, tolerance: float, threads: int
) -> Solution:
    solved = _core.solve(any_native_game(game), horizon, discount, final, tolerance, threads, names_of(game))
    values, gap, policy, adversary_policy, stage_games, lp_solves = solved
    next_values = (values if horizon is None else np.zeros_like(values) if final is None else final).copy()
    return Solution(
        value=value_at_start(game, values),
        gap=gap,
        values=values,
        policy=solved_policy(game, policy, discount, next_values, adversary=False),
        adversary_policy=solved_policy(game, adversary_policy, discount, next_values, adversary=True),
        stage_games=stage_games,
        lp_solves=lp_solves,
        game=game,
        final_values=final,
    )


def evaluate(
    game: Game,
    policy: Rule,
    *,
    adversary: Rule | None = None,
    horizon: int | None = None,
    discount: float | None = None,
    final_values: FinalValues = None,
) -> Floats:
    """What `policy` earns from each state against `adversary`, or against its worst adversary if that is `None`.

    Either may be any rule: a `Policy`, an array of probabilities, or a function or a mapping from a state to an action
    or to a mapping of the actions' probabilities. `final_values` are as in `solve`.

    With neither `horizon` nor `discount`, they are those that the policy was planned with. `discount=1` alone
    gives the total reward, and is refused as in `solve` if that is not finite from the start.

    Examples:
        Always playing rock loses every round to the worst adversary, and draws with itself.

        >>> game, rock = rmax.games.rock_paper_scissors(), rmax.Policy([[1, 0, 0]])
        >>> rmax.evaluate(game, rock, horizon=10)
        array([-10.])
        >>> rmax.evaluate(game, rock, adversary=rock, horizon=10)
        array([0.])
    """
    require_game(game)
    policy = as_policy("policy", policy, game)
    if horizon is None and discount is None:
        horizon, discount = policy.horizon, policy.discount
    fitted = fit_policy(policy, game, adversary=False)
    fitted_adversary = None if adversary is None else fit_rule("adversary", adversary, game)
    objective = checks.objective(horizon, discount)
    threads = checks.workers("threads", None)
    final = final_array(game, final_values)
    return _core.evaluate(any_native_game(game), fitted, fitted_adversary, *objective, final, threads, names_of(game))


def solve_matrix_game(payoffs: ArrayLike) -> MatrixSolution:
    """Solve the zero-sum game in which the agent picks a row of `payoffs` and the adversary a column.

    Examples:
        >>> solution = rmax.solve_matrix_game([[3, -1], [-2, 2]])
        >>> round(solution.value, 6), solution.adversary_strategy.round(6)
        (0.5, array([0.375, 0.625]))
    """
    matrix = checks.floats("payoffs", payoffs)
    if matrix.ndim != 2:
        raise ValueError(f"payoffs must be a matrix, but has shape {matrix.shape}")
    return MatrixSolution(*_core.solve_matrix_game(matrix.ravel(), matrix.shape[1]))
