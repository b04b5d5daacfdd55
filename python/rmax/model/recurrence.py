"""Whether an agent's states come back, without which it learns nothing."""

from collections.abc import Hashable, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from rmax.model.equality import TIMES, parts

LEAST_STATES = 10_000
"""With fewer, a fine grid that is not yet covered would look the same."""


def lack_of_recurrence(states: Sequence[Hashable], steps: int) -> list[str]:
    """A message if the `states` of these steps do not recur and never will, or else an empty list.

    Early in a large problem, nearly every state is new too. But its parts come back, or are round numbers.
    """
    if len(states) < max(LEAST_STATES, 0.8 * steps):
        return []
    measured = {part for state in states[-LEAST_STATES:] for part in parts(state) if _is_measured(part)}
    if len(measured) < LEAST_STATES / 2:
        return []
    return [
        f"states do not recur: {steps:,} steps were taken in {len(states):,} states such as {states[-1]!r}, so nothing "
        "is learned; round real numbers or put them in bins, and leave out any clock, before act and observe or "
        "by for_env(env, state=...). Or let RMax take them as Continuous"
    ]


def _is_measured(part: Any) -> bool:
    """Whether this is a time, or a fraction with more than five digits."""
    if isinstance(part, float | np.floating):
        return not float(part).is_integer() and abs(float(f"{part:.5g}") - float(part)) > 1e-7 * abs(float(part))
    return isinstance(part, (datetime, timedelta, *TIMES))
