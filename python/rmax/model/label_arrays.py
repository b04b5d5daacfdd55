"""Many labels as arrays, for a vectorized function, and back. Labels that are tuples are a tuple of arrays."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_arrays(labels: Sequence[Any], spread: Callable[[NDArray[Any]], NDArray[Any]]) -> Any:
    """An array of the labels, or a tuple of arrays if they are tuples. `spread` is applied to each array."""
    kinds = set(map(type, labels))
    if all(issubclass(kind, tuple) for kind in kinds):
        if len(set(map(len, labels))) > 1:
            raise ValueError(f"with vectorized=True, labels such as {labels[0]!r} must all be equally long")
        return _like(labels[0], [as_arrays(part, spread) for part in zip(*labels, strict=True)])
    is_plain = kinds == {str} or all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds)
    return spread(np.array(labels) if is_plain else np.fromiter(labels, object, len(labels)))


def column(name: str, values: Any, count: int) -> NDArray[Any]:
    """A single value stands for all."""
    if np.shape(values) not in ((), (count,)):
        raise ValueError(f"step was given {count} items, but its {name} has the shape {np.shape(values)}")
    return np.broadcast_to(values, count)


def distinct(arrays: Any, model: Hashable, count: int, rows: Any) -> tuple[list[Hashable], NDArray[np.intp]]:
    """The different labels among these `rows` of `arrays`, in the order that they come, and each row's position there.

    `model` is a label of the same form.
    """
    columns = [column("next state", part, count)[rows] for part in _parts(arrays, model)]
    if not len(columns[0]):
        return [], np.zeros(0, np.intp)
    # Neighbouring noise values often lead to the same state, and only the first of such a run needs sorting.
    is_first = np.ones(len(columns[0]), bool)
    is_first[1:] = np.logical_or.reduce([part[1:] != part[:-1] for part in columns])
    columns = [part[is_first] for part in columns]
    codes = np.zeros(len(columns[0]), np.int64)
    for part in map(_codes, columns):
        if (int(codes.max()) + 1) * (size := int(part.max()) + 1) >> 62:
            codes = np.unique(codes, return_inverse=True)[1]
        codes = codes * size + part
    _, firsts, positions = np.unique(codes, return_index=True, return_inverse=True)
    order = firsts.argsort()
    labels = _joined(iter([part[firsts[order]].tolist() for part in columns]), model)
    return labels, order.argsort()[positions][is_first.cumsum() - 1]


def _codes(values: NDArray[Any]) -> NDArray[np.int64]:
    """Numbers below 2^31 that are equal where the values are."""
    if values.dtype.kind in "biu" and values.min() > -(1 << 30) and values.max() < 1 << 30:
        return values.astype(np.int64) - int(values.min())
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values.tolist()], np.int64)


def _parts(arrays: Any, model: Hashable) -> Iterator[Any]:
    if not isinstance(model, tuple):
        yield arrays
    elif not isinstance(arrays, tuple | list | np.ndarray) or len(arrays) != len(model):
        raise ValueError(
            f"states are like {model!r}, so step must give the next ones as {len(model)} arrays in a tuple"
        )
    else:
        for part, of_model in zip(arrays, model, strict=True):
            yield from _parts(part, of_model)


def _joined(parts: Iterator[list[Any]], model: Hashable) -> list[Hashable]:
    if not isinstance(model, tuple):
        return next(parts)
    rows = zip(*[_joined(parts, of_model) for of_model in model], strict=True)
    return list(rows) if type(model) is tuple else [_like(model, row) for row in rows]


def _like(model: tuple[Any, ...], parts: Sequence[Any]) -> tuple[Any, ...]:
    """A named tuple keeps its names."""
    return type(model)(*parts) if hasattr(model, "_fields") else tuple(parts)
