"""The reward per step in the long run, and where the steps are spent. `docs/planning.md` proves the bounds."""

import warnings
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from rmax import _core
from rmax._support import checks
from rmax._support.checks import Floats
from rmax._support.pickling import Result, public
from rmax.model.game import Game, names_of, native_game, require_game
from rmax.model.policy import Policy, policy_from_native, solved_policy
from rmax.model.policy_arguments import Rule, as_policy, fit_rule
from rmax.model.strategies import fit_policy, native_policy

_TIGHT = 1e-5
"""Bounds within this share of the rate, or of the rewards' size up to 1, have met."""

_NOT_SAVED = cast(Policy, None)
"""What a result that version 0.1.0 pickled has for its policies."""


@public("rmax")
@dataclass(frozen=True)
class LongRunValue(Result):
    """Proven bounds on the best reward per step, and the stationary policies that prove them."""

    lower: float
    """What `policy` earns at least, against every adversary."""
    upper: float
    """What `adversary_policy` holds every agent to."""
    policy: Policy = field(default=_NOT_SAVED, repr=False, compare=False)
    """The agent's policy, which proves `lower`."""
    adversary_policy: Policy = field(default=_NOT_SAVED, repr=False, compare=False)
    """The adversary's policy, which proves `upper`."""


def long_run_value(game: Game, rule: Rule | None = None, *, threads: int | None = None) -> LongRunValue:
    """Bound the best `lim E[r_1 + ... + r_t] / t` from the start. An episode that ends starts again from `game.start`.

    Where steps have durations, `t` is the time that they took, so the rate is per unit of time.

    In an MDP and in a game of turns, the bounds meet to `1e-6 * max(1, |rate|)` where rounding allows; in an MDP,
    a `RuntimeWarning` says if it does not. Where both sides move at once they can stay apart: the Big Match is worth
    0.5, but no stationary policy guarantees more than 0.

    Args:
        rule: A stationary rule, as in `evaluate`. Both bounds are then about what it guarantees, and they meet.
            `adversary_policy` is a best response.
        threads: For a large game; by default all cores. The result does not depend on it.

    Examples:
        Two states that take turns, and pay 1 and 3:

        >>> bounds = rmax.long_run_value(rmax.Game(rewards=[[1], [3]], transitions=[[[0, 1]], [[1, 0]]]))
        >>> round(bounds.lower, 4), round(bounds.upper, 4)
        (2.0, 2.0)
    """
    require_game(game)
    names, threads = names_of(game), checks.workers("threads", threads)
    native = native_game(game)
    if rule is None:
        lower, upper, policy, reply = _core.long_run_value(native, None, threads, names)
        sides = [(policy, False), (reply, True)]
        policies = [solved_policy(game, own, None, np.zeros(0), adversary=side) for own, side in sides]
    else:
        given = as_policy("rule", rule, game).for_game(game)
        lower, upper, _, reply = _core.long_run_value(native, native_policy(given), threads, names)
        policies = [given, policy_from_native(reply, names.states, names.adversary_actions, None)]
    bounds = LongRunValue(lower, upper, *policies)
    if (rule is not None or game.n_adversary_actions == 1) and not have_met(bounds, game):
        message = f"rounding keeps the bounds apart: the reward per step is between {lower:.9g} and {upper:.9g}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return bounds


def occupancy(game: Game, rule: Rule, adversary: Rule | None = None) -> Floats:
    """Shape (S,): the long-run share of the steps that `rule` spends in each state, or with durations of the time.

    Play begins at `game.start`, and so does each new episode. Both rules are stationary, and as in `evaluate`.
    Without `adversary`, the rule meets its worst one.

    Examples:
        A machine breaks once in ten steps, and a repair takes one.

        >>> def step(state, action):
        ...     return [(0.9, "up", 1), (0.1, "down", 1)] if state == "up" else [(1, "up", 0)]
        >>> machine = rmax.Game.from_function("up", ["work"], step)
        >>> rmax.occupancy(machine, lambda state: "work").round(3)
        array([0.909, 0.091])
    """
    require_game(game)
    native, fitted = native_game(game), fit_rule("rule", rule, game)
    reply = None if adversary is None else fit_rule("adversary", adversary, game)
    return _core.occupancy(native, fitted, reply, names_of(game))


def have_met(bounds: LongRunValue, game: Game) -> bool:
    """Whether `bounds` are close enough for either to be called the optimum."""
    size = min(1.0, max(game.r_max, -game.r_min))
    return bounds.upper - bounds.lower <= _TIGHT * max(size, abs(bounds.lower))


def guaranteed_rates(game: Game, policy: Policy) -> Floats:
    """Shape (S,): the reward per step that a stationary `policy` earns from each state against its worst adversary."""
    return _core.long_run_guarantee(native_game(game), fit_policy(policy, game, adversary=False))
