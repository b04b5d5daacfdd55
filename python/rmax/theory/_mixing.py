"""What a stationary policy is sure of in the long run, and how soon."""

import math

import numpy as np

from rmax._support import checks
from rmax.model.game import Game, game_from_outcomes, names_of, outcomes_of, require_game, require_untimed
from rmax.model.policy import Policy
from rmax.model.policy_arguments import Rule, as_policy
from rmax.planning.long_run import guaranteed_rates
from rmax.planning.solving import evaluate

_MOST_RESTARTS = 50_000_000


def restarting(game: Game) -> Game:
    """The game that never ends, because each end leads to the start."""
    require_game(game)
    rows = outcomes_of(game)
    if not rows.terminated.any():
        return game
    starts = np.flatnonzero(game.start)
    restarts = int(np.count_nonzero(rows.terminated)) * len(starts)
    checks.within_limit("ending outcomes x start states", restarts, _MOST_RESTARTS)
    copies = np.where(rows.terminated, len(starts), 1)
    rows = rows.take(np.repeat(np.arange(len(rows.state)), copies))
    reached = np.tile(starts, restarts // len(starts))
    rows.next_state[rows.terminated] = reached
    rows.probability[rows.terminated] *= game.start[reached]
    rows.terminated[:] = False
    return game_from_outcomes(rows, names_of(game), game.start)


def policy_return(game: Game, policy: Rule) -> float:
    """A stationary policy's long-run reward per step, from its worst state and against its worst adversary.

    An episode that ends starts again. The figure is as exact as the bounds of `long_run_value`.
    """
    return _return(game, _stationary(game, policy))


def mixing_time(game: Game, policy: Rule, *, epsilon: float, limit: int = 10_000) -> int:
    """A stationary policy's `epsilon`-return mixing time.

    That is the least T such that, for every `t >= T`, from every state and against every adversary, the policy's
    expected average over `t` steps is at least `policy_return(game, policy) - epsilon`.

    Args:
        limit: A longer mixing time is an error. The search can take time in proportion to its square.
    """
    policy = _stationary(game, policy)
    limit = checks.count("limit", limit)
    if not 0 < checks.number("epsilon", epsilon) < math.inf:
        raise ValueError(f"epsilon must be finite and above 0, not {epsilon}")
    target = _return(game, policy) - epsilon
    game = restarting(game)
    has_actions = game.legal.any(axis=1)
    if target <= game.r_min:
        return 1
    # Worst totals are superadditive, so if T, ..., 2T - 1 all meet the target then every later step does.
    # A step changes the surplus by a bounded amount, so the steps at which its sign cannot have changed are skipped.
    time = steps = 1
    while steps < 2 * time:
        surplus = evaluate(game, policy, horizon=steps)[has_actions].min() - steps * target
        if surplus >= 0:
            steps += 1 + int(surplus / (target - game.r_min))
        else:
            time = steps = steps + max(1, int(-surplus / max(game.r_max - target, epsilon)))
        if time > limit:
            raise ValueError(f"the mixing time is above the limit of {limit}; raise limit or epsilon")
    return time


def _stationary(game: Game, policy: Rule) -> Policy:
    require_untimed(game, "the theory")
    policy = as_policy("policy", policy, game)
    if policy.horizon not in (None, 1):
        raise ValueError("the policy must be stationary, but has a horizon; numpy.asarray(policy)[0] is its first step")
    return policy


def _return(game: Game, policy: Policy) -> float:
    return float(guaranteed_rates(game, policy)[game.legal.any(axis=1)].min())
