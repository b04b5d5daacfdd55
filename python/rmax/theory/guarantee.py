"""The visits and the steps that the paper's guarantee asks for. `docs/theory.md` derives them."""

import math
from fractions import Fraction
from typing import Any

from rmax._support import checks

# The parts of epsilon that each source of loss may use. The model's error counts twice.
_MODEL = Fraction(45, 100)
_PLANNING = Fraction(2, 100)
_EXPLORING = Fraction(4, 100)
_LUCK = Fraction(4, 100)

_MOST_VISITS = 2**63 - 1


class Guarantee:
    """The paper's inputs, checked, and what follows from them. Counts are integers of any size."""

    def __init__(
        self, sizes: tuple[int, int, int], *, r_max: float, r_min: float, horizon: int, epsilon: float, delta: float
    ) -> None:
        names = "n_states", "n_actions", "n_adversary_actions"
        counts = [checks.count(name, size) for name, size in zip(names, sizes, strict=True)]
        self.states = counts[0]
        self.entries = math.prod(counts)
        self.horizon = checks.count("horizon", horizon)
        highest = _exact("r_max", r_max)
        lowest = _exact("r_min", r_min)
        self.epsilon = _exact("epsilon", epsilon)
        if lowest > highest:
            raise ValueError(f"r_min must be at most r_max, but {r_min} is above {r_max}")
        if self.epsilon <= 0:
            raise ValueError(f"epsilon must be above 0, not {epsilon}")
        if not 0 < _exact("delta", delta) < 1:
            raise ValueError(f"delta must be above 0 and below 1, not {delta}")
        self.precision = (max(highest, Fraction()) - min(lowest, Fraction())) / self.epsilon
        """The range of the rewards, in units of epsilon."""
        self.log_delta = math.log(delta)

    def threshold(self, bound: str) -> int:
        """The visits that make an entry known."""
        confidence = math.log(6 * self.entries) - self.log_delta
        if bound == "paper":
            accuracy = 4 * self.states * self.horizon * self.precision
            return max(math.ceil(accuracy**3), math.ceil(6 * confidence**3)) + 1
        if bound == "weissman":
            reward_error = math.sqrt(confidence / 2)
            successor_error = math.sqrt(2 * (self.states * math.log(2) + confidence))
            error = Fraction(reward_error + successor_error * (self.horizon - 1) / 4)
            return max(math.ceil((error * self.precision / _MODEL) ** 2), 1)
        raise ValueError(f"bound must be 'weissman' or 'paper', not {bound!r}")

    def steps(self, bound: str) -> int:
        """The steps from which on the promise holds."""
        exploring = (self.entries * (self.threshold(bound) + 1) + 1) * self.precision / _EXPLORING
        luck = Fraction(math.log(3) - self.log_delta) * (self.precision / _LUCK) ** 2
        return max(math.ceil(self.horizon * max(exploring, luck)), 1)

    def options(self, bound: str) -> dict[str, Any]:
        """The `known_after` and `tolerance` with which R-MAX keeps the promise."""
        if (visits := self.threshold(bound)) > _MOST_VISITS:
            advice = ", or use bound='weissman'" if bound == "paper" else ""
            raise ValueError(
                f"the guarantee needs about 1e{math.log10(visits):.0f} visits to each entry, and a counter holds "
                f"9.2e18; raise epsilon or shorten the horizon{advice}"
            )
        return {"known_after": visits, "tolerance": float(_PLANNING * self.epsilon)}


def _exact(name: str, value: float) -> Fraction:
    """The number as it was typed: the float nearest to 0.3 is below it, which could add 1 to a ceiling."""
    if not math.isfinite(number := checks.number(name, value)):
        raise ValueError(f"{name} must be finite, not {number}")
    return Fraction(repr(number))
