"""`Plane`: states that are tuples, laid out over two of their parts."""

import contextlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmax._support import checks

_MOST_CELLS = 10**7


class Plane(NamedTuple):
    states: NDArray[np.int64]
    """Shape (ys, xs): the index of the state in each cell, or -1."""
    xs: list[Any]
    ys: list[Any]
    x_title: str
    y_title: str

    @staticmethod
    def through(states: Sequence[Hashable], x: int | str, y: int | str, at: Mapping[int | str, Hashable]) -> "Plane":
        """`at` fixes other parts. States that are not tuples, such as one for the end, are left out."""
        tuples = {index: state for index, state in enumerate(states) if isinstance(state, tuple)}
        if not tuples:
            raise ValueError("the states must be tuples, such as (row, column)")
        example = next(iter(tuples.values()))
        across, up = _position(example, x), _position(example, y)
        fixed = {_position(example, part): value for part, value in at.items()}
        if across == up:
            raise ValueError(f"x and y must be two different parts, not {x!r} and {y!r}")
        cells: dict[tuple[Any, Any], int] = {}
        for index, state in tuples.items():
            is_shown = len(state) == len(example) and all(state[part] == value for part, value in fixed.items())
            if is_shown and (other := cells.setdefault((state[up], state[across]), index)) != index:
                part = next(part for part in range(len(state)) if state[part] != tuples[other][part])
                raise ValueError(
                    f"{tuples[other]} and {state} share a cell; choose one, as by at={{{part}: {state[part]!r}}}"
                )
        if not cells:
            raise ValueError(f"no state has the parts {dict(at)}")
        ys, xs = (_ranks(parts) for parts in zip(*cells, strict=True))
        checks.within_limit("cells", len(ys) * len(xs), _MOST_CELLS)
        indices = np.full((len(ys), len(xs)), -1)
        for (row, column), index in cells.items():
            indices[ys[row], xs[column]] = index
        titles = getattr(example, "_fields", [f"state[{part}]" for part in range(len(example))])
        return Plane(indices, list(xs), list(ys), titles[across], titles[up])


def _position(example: tuple[Any, ...], part: int | str) -> int:
    fields: tuple[str, ...] = getattr(example, "_fields", ())
    if isinstance(part, str) and part in fields:
        return fields.index(part)
    if isinstance(part, str) or part not in range(-len(example), len(example)):
        raise ValueError(f"a state such as {example} has no part {part!r}")
    return part % len(example)


def _ranks(parts: Iterable[Any]) -> dict[Any, int]:
    """In rising order, or else in that of appearance."""
    distinct = list(dict.fromkeys(parts))
    with contextlib.suppress(TypeError):
        distinct = sorted(distinct)
    return {part: rank for rank, part in enumerate(distinct)}
