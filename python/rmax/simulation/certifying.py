"""`certify`: sampling for a certificate."""

import random
import warnings
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from rmax._support import checks
from rmax._support.progress import Report, reporter
from rmax.adapters.live.one_player import MaskFunction
from rmax.agents.certificate import Certificate
from rmax.agents.certifier import Certifier, sample_with_restarts
from rmax.model.game import Game, require_untimed
from rmax.simulation.driver import simulate

_FIRST_STEPS = 1000

_GROWTH = (1.1, 2.0)
"""The least and the most that the steps are multiplied by between two certificates."""


def certify(
    env: Any,
    *,
    epsilon: float,
    discount: float | None = None,
    horizon: int | None = None,
    confidence: float = 0.95,
    r_min: float | None = None,
    r_max: float | None = None,
    v_min: float | None = None,
    v_max: float | None = None,
    max_steps: int = 100_000_000,
    seed: int | None = None,
    progress: bool | Report = False,
    state: Callable[[Any], Hashable] | None = None,
    player: Hashable = None,
    legal: MaskFunction | None = None,
) -> Certificate:
    """Sample `env` until a policy is proven to be within `epsilon` of the best, and return the `Certificate`.

    It plays both seats, and keeps going back to the start. Of a `Game` it uses only samples, the start, the legal
    actions and the range of the rewards. If `max_steps` comes first, it warns; the certificate is wider than `epsilon`
    and not `converged`, but it still holds.

    Args:
        env: A `Game`, or a Gymnasium or PettingZoo environment whose states show all that matters. For any other
            simulator, use a `Certifier`.
        r_min: The least that a step pays, if `env` does not tell it. `r_max` is the most.
        v_min: The least that can be earned from any step on, however both sides play. `v_max` is the most. They follow
            from the range of the rewards, but tighter ones save many steps. They will also do without that range,
            though rewards that vary freely then take far more steps.
        progress: `True` for a bar on a terminal, or a function that is told the steps done.
        state: As for `for_env`. `player` and `legal` are as for `simulate`.

    Examples:
        The Big Match is worth 1 at this discount.

        >>> certificate = rmax.certify(rmax.games.big_match(), epsilon=0.1, discount=0.5, seed=0)
        >>> certificate.lower <= 1 <= certificate.upper, certificate.gap <= 0.1
        (True, True)
    """
    if isinstance(env, Game):
        require_untimed(env, "certify")
    horizon, discount = checks.objective(horizon, discount)
    if not checks.number("epsilon", epsilon) > 0:
        raise ValueError(f"epsilon must be above 0, not {epsilon}")
    max_steps = checks.count("max_steps", max_steps)
    seeds = random.Random(checks.seed(seed))
    given = {"horizon": horizon, "discount": discount, "r_min": r_min, "r_max": r_max, "v_min": v_min, "v_max": v_max}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    certifier = Certifier.for_env(
        env, state=state, player=player, confidence=confidence, seed=seeds.getrandbits(64), **options
    )
    target = min(_FIRST_STEPS, max_steps)
    with reporter(progress, max_steps, "certifying") as report:
        while True:
            _sample(certifier, env, target - certifier.stats.steps, seeds, legal)
            certificate = certifier.certificate()
            if report is not None:
                report(target)
            if certificate.gap <= epsilon or target == max_steps:
                break
            target = min(int(target * np.clip((certificate.gap / epsilon) ** 0.5, *_GROWTH)), max_steps)
    if certificate.gap > epsilon:
        warnings.warn(
            f"after max_steps={max_steps}, the bounds are still {certificate.gap:.3g} apart, which is above "
            f"epsilon={epsilon}; raise max_steps, or give a tighter v_min, v_max, r_min and r_max",
            RuntimeWarning,
            stacklevel=2,
        )
    return replace(certificate, converged=certificate.gap <= epsilon)


def _sample(certifier: Certifier, env: Any, steps: int, seeds: random.Random, legal: MaskFunction | None) -> None:
    """Plays, and starts over at the horizon or, without one, with probability `1 - discount` after each step."""
    if isinstance(env, Game) and legal is None:
        sample_with_restarts(certifier, env, steps, seeds.getrandbits(64))
        return
    lengths = np.random.default_rng(seeds.getrandbits(64))
    horizon, discount = certifier.options["horizon"], certifier.options["discount"]
    while steps > 0:
        # Even the first certificate needs more than one episode.
        length = min(horizon or int(lengths.geometric(1 - discount)), steps, max(certifier.stats.steps, 1))
        simulate(env, certifier, length, seed=seeds.getrandbits(64), legal=legal)
        steps -= length
