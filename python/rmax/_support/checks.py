"""Turns arguments into plain numbers and arrays, or says what is wrong with them."""

import numbers
import os
import secrets
from datetime import timedelta
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.uint32]
Side = Literal["agent", "adversary"]

SUM_TOLERANCE = 2e-6
"""How far from 1 the core lets probabilities sum."""

LEFT_OUT: Any = ...
"""The default of an argument for which `None` means something."""


def refuse_time_span(name: str, value: object) -> None:
    """A span of time needs a unit. NumPy's would otherwise be read as a count of its own ticks."""
    if isinstance(value, timedelta | np.timedelta64):
        raise TypeError(f"{name}: {value!r} is a span of time; divide by your unit, such as numpy.timedelta64(1, 'h')")


def number(name: str, value: object) -> float:
    """A real number. The core checks its range."""
    refuse_time_span(name, value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def count(name: str, value: object, least: int = 1, most: int | None = 2**63 - 1) -> int:
    """A whole number. It may be written as a float, such as `1e6`."""
    refuse_time_span(name, value)
    if isinstance(value, bool) or not (isinstance(value, numbers.Integral) or number(name, value).is_integer()):
        kind = TypeError if isinstance(value, bool) else ValueError
        raise kind(f"{name} must be a whole number, not {value!r}")
    whole = int(value)  # type: ignore[call-overload]
    if whole < least:
        raise ValueError(f"{name} must be at least {least}, not {whole}")
    if most is not None and whole > most:
        raise ValueError(f"{name} must be at most {most}, not {whole}")
    return int(whole)


def reward(name: str, value: object) -> float:
    """A number or a boolean, since a comparison is a natural way to write a reward of 0 or 1."""
    return float(value) if isinstance(value, bool | np.bool_) else number(name, value)


def within_limit(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise MemoryError(f"{name}: {size} is above the limit of {limit}")


def is_distribution(probabilities: Floats) -> bool:
    return bool((probabilities >= 0).all() and abs(probabilities.sum() - 1) <= SUM_TOLERANCE)


def distribution(name: str, probabilities: Floats) -> Floats:
    if not is_distribution(probabilities):
        found = f"have {probabilities.min():.8g}" if (probabilities < 0).any() else f"to {probabilities.sum():.8g}"
        raise ValueError(f"{name} must be at least 0 and sum to 1, not {found}")
    return probabilities


def probability(name: str, value: object) -> float:
    if not 0 <= (checked := number(name, value)) <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value}")
    return checked


def side(name: str, value: object) -> str:
    if not (isinstance(value, str) and value in get_args(Side)):
        raise ValueError(f"{name} must be 'agent' or 'adversary', not {value!r}")
    return str(value)


def optional_number(name: str, value: object) -> float | None:
    return None if value is None else number(name, value)


def optional_count(name: str, value: object) -> int | None:
    return None if value is None else count(name, value)


def objective(horizon: object, discount: object) -> tuple[int | None, float | None]:
    return optional_count("horizon", horizon), optional_number("discount", discount)


def seed(value: object) -> int:
    """The seed given, or a fresh one. No global generator is touched."""
    return secrets.randbits(63) if value is None else count("seed", value, least=0, most=2**64 - 1)


def workers(name: str, value: object) -> int:
    """The number given, or that of the cores this process may use."""
    if value is not None:
        return count(name, value, most=4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def refuse_masked(name: str, value: object) -> None:
    """`numpy.asarray` would uncover what a mask hides, also in a list of masked rows."""
    first = value[0] if isinstance(value, list | tuple) and value else value
    if hasattr(first, "recordmask") and (is_masked := np.ma.getmaskarray(np.ma.asarray(value))).any():
        raise ValueError(f"{name}{np.argwhere(is_masked)[0].tolist()} is empty or masked, and so is no number")


def real_array(name: str, value: ArrayLike, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """An array of real numbers, copied only if it must be."""
    refuse_masked(name, value)
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be a rectangular array, but its rows differ in length") from None
    if array.dtype == object and all(isinstance(item, numbers.Real) for item in array.flat):
        items = (int(item) if isinstance(item, bool) else item for item in array.flat)
        array = np.array([number(name, item) for item in items]).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        if array.ndim and array.dtype == object:
            refuse_masked(name, np.ma.masked_array(array, np.equal(array, np.array(None))))
        refuse_time_span(name, next(array.flat, None))
        raise TypeError(f"{name} must hold real numbers, not {array.dtype.name} values")
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def floats(name: str, value: ArrayLike, shape: tuple[int, ...] | None = None) -> Floats:
    """A float64 array in row-major order."""
    return np.require(real_array(name, value, shape), np.float64, ["C", "A"])


def flags(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Flags:
    """A boolean array, from booleans or from zeros and ones."""
    array = real_array(name, value, shape)
    result: Flags = np.not_equal(array, 0, order="C")
    if array.dtype != bool and (array != result).any():
        place = tuple(np.argwhere(array != result)[0].tolist())
        raise ValueError(f"{name}{list(place)} is {array[place]}; it must be true or false (1 or 0)")
    return result
