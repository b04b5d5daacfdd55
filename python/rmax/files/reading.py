"""Lines of text, or the columns of a data frame, into a `Table`."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from rmax.files import cells, durations, parts
from rmax.files.formats import Columns
from rmax.files.options import Options, comment_or_label
from rmax.files.rows import find_header
from rmax.files.scanning import Scan
from rmax.files.tables import Table
from rmax.model.columns import BY_NAME
from rmax.model.frames import Coded
from rmax.model.outcome_tables import is_from_to_table


def read_table(source: Iterator[str] | Columns, wanted: Collection[str], options: Options) -> Table | Iterator[str]:
    """The `wanted` columns or, if no line near the top is a header, all the lines."""
    if isinstance(source, dict):
        return _completed(_from_columns(source, wanted, options))
    top = list(islice(source, 100))
    header = find_header(top, options.columns)
    if header is None:
        return chain(top, source)
    heading = f"line {header.line}: "
    try:
        places = options.positions(header.titles, wanted)
    except ValueError as error:
        raise ValueError(f"{heading}{error}") from None
    scan = Scan(chain(top[header.last_line :], source), header, places, options.comments)
    above = [line for line, text in enumerate(top[: header.line - 1], 1) if text.strip(header.delimiter + " \r\n")]
    table = Table(
        options,
        titles={name: header.titles[found[0]] for name, found in places.items()},
        others={header.titles[place]: sample for place, sample in scan.samples.items()},
        coded=scan.coded,
        lines=scan.lines,
        delimiter=header.delimiter,
        heading=heading,
        is_written=_looks_written(top),
        skipped=above + scan.comment_lines,
    )
    _refuse_ambiguous_comments(table, scan)
    _add_numbers(table, scan.packs)
    return _completed(table)


def _completed(table: Table) -> Table:
    """Derives `terminated` from `continues`, and `reward` from `cost`."""
    if "continues" in table.titles and "terminated" not in table.titles:
        table.titles["terminated"] = table.titles["continues"]
        table.coded["terminated"] = Coded([True, False], table.flags("continues").astype(np.int32))
    if "cost" in table.titles:
        table.titles.setdefault("reward", table.titles["cost"])
        table.numbers["reward"] = table.numbers.get("reward", 0) - table.numbers.pop("cost")
    return table


def _refuse_ambiguous_comments(table: Table, scan: Scan) -> None:
    """A full row that starts with `#` is read only if something shows that this is part of a label."""
    if table.options.comments is not None or scan.comment_like_rows in (0, len(scan.lines)):
        return
    states, reached = (
        {cell.strip() for cell in table.coded[name].values} if name in table.coded else set()
        for name in ("state", "next_state")
    )
    labels = states & reached
    for cell, line in scan.comment_like.items():
        # In a game that `write_csv` wrote, a state that nothing reaches matters only as the start, in the first row.
        may_be_comment = not table.is_written or (line == scan.lines[0] and cell.lstrip("# ") in states | reached)
        if may_be_comment and cell.strip() not in labels:
            raise comment_or_label(line, cell)


def _add_numbers(table: Table, packs: dict[str, list[str]]) -> None:
    """The columns are read together, as they share a decimal mark."""
    durations.take_written_times(table, packs)
    if not packs:
        return
    try:
        numbers = cells.numbers(
            cells.without_currency(list(chain(*packs.values()))), table.delimiter, table.options.decimal
        )
    except cells.BadNumber as bad:
        column, row = divmod(bad.index, sum(pack.count("\0") + 1 for pack in next(iter(packs.values()))))
        raise ValueError(f"{table.place(row)}: the {list(packs)[column]} {bad.problem}") from None
    table.numbers |= zip(packs, numbers.reshape(len(packs), -1), strict=True)


def _from_columns(columns: Columns, wanted: Collection[str], options: Options) -> Table:
    titles = list(columns)
    found = {name: [titles[place] for place in places] for name, places in options.positions(titles, wanted).items()}
    lengths = {title: len(columns[title]) for title in chain(*found.values())}
    has_last = "episode" in wanted and _has_last_observation({name: columns[own[0]] for name, own in found.items()})
    steps = {length - (has_last and title in found["state"]) for title, length in lengths.items()}
    if len(steps) > 1 or 0 in steps:
        raise ValueError(f"the columns must have rows, and as many each, but have {lengths}")
    kept = {name: parts.as_column(map(columns.get, own)) if own[1:] else columns[own[0]] for name, own in found.items()}
    if has_last:
        found["next_state"] = found["state"]
        kept |= {"state": kept["state"][:-1], "next_state": kept["state"][1:]}
    axes = _buffer_axes(kept)
    others = {title: _row_per_step(column, axes) for title, column in columns.items() if title not in lengths}
    others = {title: np.ravel(column) if isinstance(column, np.ndarray) else column for title, column in others.items()}
    table = Table(
        options, {name: own[0] for name, own in found.items()}, others, {}, is_written=is_from_to_table(columns)
    )
    table.environments = axes[1] if axes else 1
    for name, given in kept.items():
        column = _row_per_step(given, axes)
        if BY_NAME[name].kind != "number":
            table.coded[name] = Coded.of(column)
        elif _is_finite_vector(column):
            table.numbers[name] = column.astype(float)
        else:
            empty = BY_NAME[name].empty
            _add_numbers(table, {name: [cells.packed([empty if cell is None else str(cell) for cell in column])]})
    return table


def _is_finite_vector(column: Any) -> bool:
    is_vector = isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf"
    return is_vector and bool(np.isfinite(column).all())


def _has_last_observation(columns: Columns) -> bool:
    """Whether these are one episode, with a state more than it has steps."""
    steps = {len(column) + (name != "state") for name, column in columns.items()}
    if len(steps) != 1 or not {"state", "action"} <= columns.keys() or columns.keys() & {"next_state", "episode"}:
        return False
    ends = [np.ravel(columns[name][:-1]) for name in ("terminated", "truncated") if name in columns]
    return not any(map(np.any, ends)) and np.all(columns.get("continues", [])[:-1]).item()


def _buffer_axes(columns: Columns) -> tuple[int, ...]:
    """The steps and the environments, if the arrays have an axis for each, as a replay buffer's do."""
    shapes = {column.shape[:2] if isinstance(column, np.ndarray) else () for column in columns.values()}
    return shape if len(shapes) == 1 and len(shape := shapes.pop()) == 2 else ()


def _row_per_step(column: Any, axes: tuple[int, ...]) -> Any:
    """One environment after another, and without an axis of length 1 for a single number."""
    if not isinstance(column, np.ndarray) or not column.ndim:
        return column
    column = np.concatenate(column.swapaxes(0, 1)) if column.shape[:2] == axes else column
    return column.ravel() if column.size == len(column) else column


def _looks_written(top: list[str]) -> bool:
    """Whether these first lines are as `write_csv` has written those of a game, to the last digit."""
    titles = (
        r"state,action,(adversary_action,)?next_state,probability,reward,terminated(,duration)?(,start_probability)?"
    )
    if not re.fullmatch(titles, top[0].rstrip("\n").replace(cells.LITERAL, "")):
        return False
    header, *rows = csv.reader(line[:100_000] for line in top)
    ends = [",".join(row[header.index("probability") :]) for row in rows if len(row) == len(header)]
    written = r"(-?\d+(\.\d+|(\.\d+)?e[-+]\d+),){2}(True|False|)(,[-+.e\d]+)*"
    return bool(ends) and all(re.fullmatch(written, end) for end in ends)
