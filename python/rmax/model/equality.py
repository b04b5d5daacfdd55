"""Labels that a dict would not find again by an equal value: NaN, and NumPy's times beside Python's."""

import dataclasses
import numbers
from collections.abc import Hashable, Iterator
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

TIMES = np.datetime64, np.timedelta64

_NEVER_NAN = frozenset({int, bool, str, bytes})


def python_value(scalar: Any) -> Any:
    """Unwraps a NumPy scalar, but not a time: `item` would give an integer, or a date that hashes differently."""
    return scalar if isinstance(scalar, TIMES) else scalar.item()


def equal_time(label: Any) -> Hashable:
    """Python's time for one of NumPy's, and the other way round. `None` if there is none."""
    if isinstance(label, TIMES):
        if np.datetime_data(label.dtype)[0] == "ns" and (coarser := label.astype(f"{label.dtype.kind}8[us]")) == label:
            label = coarser
        return None if isinstance(item := label.item(), int) else item
    if type(label) is timedelta:
        return np.timedelta64(label)
    return np.datetime64(label) if type(label) is date or (type(label) is datetime and not label.tzinfo) else None


def may_be_listed_twice(label: Any) -> bool:
    """Earlier releases stored a NumPy time anew each time that they met it: as Python's, or in nanoseconds."""
    return equal_time(label) is not None or (type(label) is int and abs(label) >= 10**6)


def parts(label: Any) -> Iterator[Any]:
    """The single values by which a label is compared."""
    if isinstance(label, tuple | frozenset):
        for part in label:
            yield from parts(part)
    elif dataclasses.is_dataclass(label) and type(label).__eq__ is not object.__eq__ and not isinstance(label, type):
        yield from parts(tuple(getattr(label, field.name) for field in dataclasses.fields(label) if field.compare))
    else:
        yield label


def refuse_nan(kind: str, label: Any) -> None:
    # Each new state comes here, so the usual parts are checked without a call.
    for part in label if isinstance(label, tuple) else (label,):
        if type(part) not in _NEVER_NAN and (part != part if type(part) is float else any(map(_is_nan, parts(part)))):
            raise ValueError(
                f"{label!r} cannot be the label of any {kind}: NaN and NaT do not equal themselves, so it would never "
                "be found again; put a value such as 'missing' in their place"
            )


def _is_nan(part: object) -> bool:
    return isinstance(part, np.generic | numbers.Number) and bool(part != part)
