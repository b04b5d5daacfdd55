"""Data frames of any library, through Narwhals. Their rows and columns are taken by label, never by position."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rmax._support.extras import require
from rmax.model.columns import meaning
from rmax.model.labels import Space, as_list, freeze, is_missing


class Coded(NamedTuple):
    """A column as its distinct values, and for each row the place of its value among them."""

    values: list[Any]
    codes: NDArray[Any]

    @classmethod
    def of(cls, column: Any) -> Self:
        if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biu":
            values, codes = np.unique(column, return_inverse=True)
            return cls(values.tolist(), codes)
        if isinstance(column, np.ndarray) and column.ndim > 2:  # An array's label is flat.
            column = column.reshape(len(column), -1)
        places: dict[Hashable, int] = {}
        cells = (_label(cell) if isinstance(cell, list | dict | np.ndarray) else cell for cell in as_list(column))
        codes = np.fromiter((places.setdefault(cell, len(places)) for cell in cells), np.int32)
        return cls([None if is_missing(value) else value for value in places], codes)

    def rows(self, kept: NDArray[Any] | slice) -> "Coded":
        """Some of the rows, with only the values that they have."""
        codes = self.codes[kept]
        is_used = np.bincount(codes, minlength=len(self.values)) > 0
        values = [self.values[code] for code in np.flatnonzero(is_used).tolist()]
        return Coded(values, (is_used.cumsum(dtype=np.int32) - 1)[codes])

    def first_row(self, value: Any) -> int:
        return int((self.codes == self.values.index(value)).argmax())

    def array(self) -> NDArray[Any]:
        """A value for each row: integers if all are, or else objects."""
        is_whole = set(map(type, self.values)) <= {int} and max(map(abs, self.values), default=0) < 2**63
        return np.fromiter(self.values, np.int64 if is_whole else object, len(self.values)).take(self.codes)


def _label(cell: Any) -> Hashable:
    """`numpy.ma.masked` is an array without axes, which only `tolist` tells from 0."""
    return freeze(cell.tolist() if getattr(cell, "ndim", 1) == 0 else cell)


def _wrapped(value: object) -> Any:
    """Narwhals' view of a frame or a series, or `None` for anything else."""
    if type(value).__module__.partition(".")[0] in ("builtins", "numpy", "rmax"):
        return None  # Most calls have no frame, and need not wait for the import.
    import narwhals

    wrapped = narwhals.from_native(value, allow_series=True, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        return wrapped.collect()
    return wrapped if isinstance(wrapped, narwhals.DataFrame | narwhals.Series) else None


def _index(wrapped: Any) -> Any:
    import narwhals

    return narwhals.maybe_get_index(wrapped)


def is_frame(value: object) -> bool:
    return hasattr(_wrapped(value), "columns")


def plain(column: Any) -> Any:
    """A series or a masked array as an array of numbers or a list, with `None` where it is empty.

    Anything else is left as it is.
    """
    if hasattr(column, "recordmask") and np.ndim(column) and not column.dtype.names:
        is_empty: Any = np.ma.getmaskarray(column).any(axis=tuple(range(1, column.ndim)))
        return _emptied(column.data.tolist(), is_empty) if is_empty.any() else column.data
    series = _wrapped(column)
    if series is None or hasattr(series, "columns"):
        return column
    import narwhals

    is_empty = series.is_null().to_numpy()
    if (series.dtype.is_numeric() or series.dtype == narwhals.Boolean) and not is_empty.any():
        return series.to_numpy()
    try:
        return _emptied(series.to_list(), is_empty)
    except ValueError:
        if not series.implementation.is_pyarrow():
            raise
        native = series.to_native()  # Without pandas, Python has no type for Arrow's nanoseconds.
        return native.cast(_in_microseconds(native.type), safe=False).to_pylist()


def per_step(name: str, column: Any, steps: int | None = None) -> Any:
    """`plain` of an argument that has an item per step. `steps` is the length of `states`, for the other arguments."""
    if type(column) is not np.ndarray:
        column = plain(column)
        if isinstance(column, Mapping) or is_frame(column):  # Iterating over it would give its keys or its columns.
            raise TypeError(f"{name} must have an item per step, but is a {type(column).__name__}; list its rows")
    if not hasattr(column, "__len__") or getattr(column, "ndim", 1) == 0:
        raise TypeError(f"{name} must have an item per step, not be {column!r}")
    if steps is not None and len(column) != steps:
        raise ValueError(f"{name} has {len(column)} items, but states has {steps}")
    return column


def _emptied(cells: list[Any], is_empty: NDArray[Any]) -> list[Any]:
    return [None if empty else cell for cell, empty in zip(cells, is_empty.tolist(), strict=True)]


def _in_microseconds(kind: Any) -> Any:
    arrow = require("pyarrow", "arrow")
    if arrow.types.is_struct(kind):
        return arrow.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if arrow.types.is_list(kind) or arrow.types.is_large_list(kind):
        return arrow.large_list(_in_microseconds(kind.value_type))
    if getattr(kind, "unit", None) != "ns":
        return kind
    return (
        arrow.timestamp("us", kind.tz) if hasattr(kind, "tz") else arrow.type_for_alias(str(kind).replace("ns", "us"))
    )


def filled(column: Any, value: float) -> Any:
    """A column that `plain` gave, with `value` where it is empty."""
    return [value if cell is None else cell for cell in column] if isinstance(column, list) else column


def whole_if_possible(labels: list[Any]) -> list[Any]:
    """A data frame turns a column of integers into floats as soon as one cell is empty. This turns them back."""
    refuse_rounded(labels)
    return [int(label) if isinstance(label, float) and label.is_integer() else label for label in labels]


def refuse_rounded(labels: list[Any]) -> None:
    """Beside integers or empty cells, a float above 2**53 was an integer, and has lost its last digits."""
    kinds = set(map(type, labels))
    if float in kinds and not kinds.isdisjoint([int, type(None)]):
        floats = [label for label in labels if type(label) is float and label == label]
        if all(map(float.is_integer, floats)) and abs(longest := max(floats, key=abs, default=0)) >= 2**53:
            raise ValueError(
                f"the label {longest!r} is a float, too long to be exact, so an integer may have been rounded; keep "
                "the column as integers or text, as pandas does with dtype_backend='numpy_nullable'"
            )


def columns_of(table: object) -> dict[Any, Any] | None:
    """The columns of a mapping, a structured array or a frame, with any named index. `None` for anything else."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {name: plain(table[name]) for name in table.dtype.names}
    frame = _wrapped(table)
    if frame is None:
        keys = getattr(table, "keys", None)
        return None if keys is None else {title: plain(table[title]) for title in keys()}  # type: ignore[index]
    index = _index(frame)
    series = list(frame.iter_columns()) if hasattr(frame, "columns") else [frame]
    levels = [] if index is None else [name for name in index.names if name is not None]
    return {name: as_list(index.get_level_values(name)) for name in levels} | {one.name: plain(one) for one in series}


def row_labels(value: object) -> list[Hashable] | None:
    """The index of a frame or a series, if its library has indexes."""
    wrapped = _wrapped(value)
    index = None if wrapped is None else _index(wrapped)
    return None if index is None else as_list(index)


def unnamed_index(value: object) -> dict[str, Any]:
    """An index without a name as a column, unless it only numbers the rows."""
    labels = row_labels(value)
    if labels is None or None not in _index(_wrapped(value)).names or labels == list(range(len(labels))):
        return {}
    return {"": labels}


class Grid(NamedTuple):
    """A frame with labels on both sides."""

    rows: list[Hashable]
    columns: list[Hashable]
    cells: NDArray[Any]

    @classmethod
    def of(cls, value: object) -> Self | None:
        """The rows are labelled by a column of states, or a first column of text, or else by the index."""
        if not is_frame(value):
            return None
        frame = _wrapped(value)
        series = list(frame.iter_columns())
        named = [one for one in series if len(str(one.name)) > 2 and meaning(one.name, {}) == "state"]
        named = named or [one for one in series[:1] if any(isinstance(cell, str) for cell in one.head(1).to_list())]
        rows = Coded.of(plain(named[0])).array().tolist() if named else row_labels(value) or list(range(len(frame)))
        series = [one for one in series if not named or one is not named[0]]
        return cls(rows, [one.name for one in series], np.array([filled(plain(one), np.nan) for one in series]).T)


def in_order(name: str, value: Any, rows: Space, columns: Space) -> Any:
    """A frame's cells, in the order of the labels given. Anything else is left as it is."""
    if (grid := Grid.of(value)) is None:
        return value
    return grid.cells[np.ix_(_order(name, "row", grid.rows, rows), _order(name, "column", grid.columns, columns))]


def _order(name: str, side: str, own: list[Hashable], wanted: Space) -> Sequence[int]:
    places = {label: place for place, label in enumerate(own)}
    if len(places) < len(own):
        raise ValueError(f"{name} has two {side}s with the same label")
    is_count = wanted is None or isinstance(wanted, int | np.integer)
    labels = list(range(len(own))) if is_count else as_list(wanted)  # type: ignore[arg-type]
    if places.keys() == set(labels):
        return [places[label] for label in labels]
    if is_count or isinstance(wanted, range) or own == list(range(len(own))):  # Only one of the two has labels.
        return range(len(own))
    odd = next(label for label in [*labels, *own] if label not in places or label not in labels)
    raise ValueError(f"{name} has {'a' if odd in places else 'no'} {side} {odd!r}, unlike the labels given")


def as_mapping(name: str, value: Any) -> Any:
    """A series with an index, or a frame of states and one column of numbers, by label. Anything else as it is."""
    if (grid := Grid.of(value)) is not None:
        if len(grid.columns) != 1:
            raise ValueError(f"{name} must have the states and one column of numbers, not {grid.columns}")
        labels, cells = grid.rows, grid.cells[:, 0]
    elif (index := row_labels(value)) is not None:
        labels, cells = index, plain(value)
    else:
        return plain(value)
    mapping: Mapping[Hashable, Any] = dict(zip(labels, as_list(cells), strict=True))
    if len(mapping) < len(labels):
        raise ValueError(f"{name} has two rows with the same label")
    return mapping
