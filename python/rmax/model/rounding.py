"""States that differ only by rounding, as `0.2 + 0.1` does from `0.3`."""

import sys
from collections.abc import Collection, Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np

DOUBLE, SINGLE = 1e-12, 3e-7
"""The relative errors that computing in float64 and in float32 leaves."""


def rounding_mismatch(rowless: Collection[Hashable], live: Collection[Hashable], *, in_single: bool) -> str | None:
    """The error for the first `rowless` state that differs only by rounding from a `live` one, which has rows.

    With `in_single`, the rounding may be that of float32. A log's measurements can be that close by chance.
    """
    if not any(isinstance(number, float | np.floating) for number in _numbers(rowless)):
        return None
    numbers = [number for number in _numbers(chain(rowless, live)) if abs(number) <= sys.float_info.max]
    merged = _merged(np.unique(np.array(numbers, float)), in_single)
    twins = {_replaced(label, merged): label for label in live} if merged else {}
    for label in rowless:
        if (twin := twins.get(_replaced(label, merged))) is not None:
            return f"the next_state {label!r} has no rows, and differs only by rounding from {twin!r}; round the states"
    return None


def _numbers(labels: Iterable[Any]) -> set[Any]:
    """Those that are labels, or parts of one."""
    labels = list(labels)
    tuples = [label for label in labels if isinstance(label, tuple)]
    numbers = {label for label in labels if isinstance(label, float | int | np.floating)}
    return numbers | _numbers(set(chain.from_iterable(tuples))) if tuples else numbers


def _merged(rising: Any, in_single: bool) -> dict[float, float]:
    """For each number that is close above another, the lowest of their cluster."""
    low, high = rising[:-1], rising[1:]
    size = np.where((low == 0) | (high == 0), 1, np.maximum(abs(low), abs(high)))
    with np.errstate(over="ignore"):
        is_single = rising.astype(np.float32) == rising
    tolerance = np.where(in_single & (is_single[:-1] | is_single[1:]) & (low != 0) & (high != 0), SINGLE, DOUBLE)
    is_close = (high - low <= tolerance * size) & ((low % 1 != 0) | (high % 1 != 0))
    merged: dict[float, float] = {}
    for lower, higher in zip(low[is_close].tolist(), high[is_close].tolist(), strict=True):
        merged[higher] = merged.get(lower, lower)
    return merged


def _replaced(label: Any, merged: dict[float, float]) -> Hashable:
    return tuple(_replaced(part, merged) for part in label) if isinstance(label, tuple) else merged.get(label, label)
