"""Games, policies, curves and columns as CSV files."""

import csv
import dataclasses
import gzip
import importlib
import io
import math
from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from rmax._support.atomic import Location, replacing
from rmax.files import cells
from rmax.files.formats import COMPRESSIONS, format_suffix, is_other_format
from rmax.model import frames
from rmax.model.columns import meaning
from rmax.model.game import Game, outcomes_of
from rmax.model.labels import as_list, is_missing
from rmax.model.policy import Policy
from rmax.model.valuations import Packed

_SHARING_LABELS = [("state", "next_state"), ("action",), ("adversary_action",)]


def write_csv(path: Location, data: Any) -> None:
    """Write a `Game`, a `Policy`, the curves of a `Run` or a `Comparison`, a data frame or a mapping of columns."""
    suffix = format_suffix(Path(path))
    if is_other_format(suffix):
        raise ValueError(f"{path}: a name that ends in {suffix} is not that of a CSV file; end it in .csv")
    table = _columns(data)
    if len(lengths := set(map(len, table.values()))) > 1:
        raise ValueError(f"the columns differ in length: {sorted(lengths)}")
    literal = _needing_literals(table)
    if isinstance(data, Policy) or (isinstance(data, Mapping) and isinstance(data.get("state"), Packed)):
        table |= _fields(table["state"])
    titles = [f"{title}{cells.LITERAL}" if title in literal else title for title in table]
    columns = [_cells(column, as_literals=title in literal) for title, column in table.items()]
    with (
        replacing(path) as draft,
        draft.open("wb") as raw,
        io.TextIOWrapper(_compressing(raw, Path(path)), "utf-8", "backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(chain([_cells(titles)], zip(*columns, strict=True)))


def _compressing(file: IO[bytes], path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".gz":  # Its header would hold the draft's name, and the time.
        return gzip.GzipFile(path.stem, "wb", fileobj=file, mtime=0)
    return importlib.import_module(COMPRESSIONS[suffix]).open(file, "wb") if suffix in COMPRESSIONS else file


def _fields(states: Any) -> dict[str, list[Any]]:
    """A column for each field of the states that are named tuples or dataclasses."""
    names: list[str] = []
    for kind in dict.fromkeys(map(type, states if isinstance(states, list) or states.dtype == object else ())):
        is_dataclass = dataclasses.is_dataclass(kind)
        names += [field.name for field in dataclasses.fields(kind)] if is_dataclass else getattr(kind, "_fields", ())
    # Read back, `t` would pass for the step, and `s2` for a next state.
    taken = {"state", "action", "probability", "value"}
    taken |= {name for name in names if meaning(name, {}) in ("step", "next_state")}
    titles = {name: f"state_{name}" if name in taken else name for name in names}
    return {title: [getattr(state, name, None) for state in states] for name, title in titles.items()}


def _columns(data: Any) -> dict[Any, Any]:
    if isinstance(data, Game):
        return _game_columns(data)
    if not isinstance(data, Mapping) and frames.columns_of(data) is None:
        data = data.to_table() if hasattr(data, "to_table") else getattr(data, "curve", data)
    if (table := frames.columns_of(data)) is None:
        kinds = "a game, a policy, a result, a data frame or a mapping of columns"
        raise TypeError(f"data must be {kinds}, not {type(data).__name__}")
    return frames.unnamed_index(data) | {
        title: column if isinstance(column, np.ndarray) else list(column) for title, column in table.items()
    }


def _game_columns(game: Game) -> dict[str, Any]:
    columns = game.to_table()
    outcomes = outcomes_of(game)
    states = outcomes.state
    # In a row that reaches a state without rows, false would be refused, and true would lose that state's label.
    if (is_unmarked := outcomes.terminated & ~columns["terminated"]).any():
        columns["terminated"] = np.where(is_unmarked, np.array(None), columns["terminated"])
    if list(game.adversary_actions) == [0]:
        del columns["adversary_action"]
    if game.start[states[0]] != 1:
        columns["start_probability"] = game.start[states]
    return columns


def _needing_literals(table: dict[Any, Any]) -> list[Any]:
    """The columns of a game or a log whose labels, written plainly, would not come back as they are."""
    names = {title: meaning(title, {}) for title in table}
    literal = []
    for group in _SHARING_LABELS if "next_state" in names.values() else []:
        titles = [title for title, name in names.items() if name in group]
        columns = [table[title] for title in titles]
        if not all(isinstance(column, np.ndarray) and column.dtype.kind in "iu" for column in columns):
            distinct = dict.fromkeys(chain.from_iterable(frames.Coded.of(column).values for column in columns))
            labels = [_plain(label) for label in distinct if label is not None]
            if not _survive_round_trip(labels) and all(cells.literal(repr(label)) == label for label in labels):
                literal += titles
    return literal


def _survive_round_trip(labels: list[Hashable]) -> bool:
    """Whether a spreadsheet leaves these alone, and reading gives them back without an error."""
    texts = [label for label in labels if isinstance(label, str)]
    if any(not text or text[0] == "#" or not math.isnan(cells.number(text)) or "\r" in text for text in texts):
        return False
    is_distinct = len(set(map(cells.folded, labels))) == len(labels)
    written = list(map(str, _cells(labels)))
    return is_distinct and cells.labels(written, is_written=True) == labels == cells.labels(written)


def _plain(value: Any) -> Any:
    """NumPy's values and named tuples as Python's own, which are written without the name of their type."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.item() if value.ndim == 0 else value.ravel().tolist()
    return tuple(map(_plain, value)) if isinstance(value, tuple | list) else value


def _cells(column: Iterable[Any], *, as_literals: bool = False) -> list[Any]:
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf" and not as_literals:
        return as_list(column)
    values = (value if type(value) in (str, int, float) else _plain(value) for value in column)
    if as_literals:
        return [None if is_missing(value) else repr(value) for value in values]
    return [value if value is None or isinstance(value, int | float) else _escaped(str(value)) for value in values]


def _escaped(text: str) -> str:
    return "'" + text if cells.FORMULA.match(text) else text
