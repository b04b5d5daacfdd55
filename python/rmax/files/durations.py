"""How long each step took, by a column of spans or by a clock."""

import numpy as np

from rmax._support.checks import Flags, Indices
from rmax.files import cells
from rmax.files.options import SharedRenaming
from rmax.files.tables import Table
from rmax.model import times
from rmax.model.columns import how_to_name

CLOCKS = "start_time", "end_time"


def take_written_times(table: Table, packs: dict[str, list[str]]) -> None:
    """Moves the columns of dates and spans from `packs` into the table's numbers, as microseconds."""
    for name in [name for name in ("duration", *CLOCKS) if name in packs]:
        if not times.is_time(next(cells.unpacked(packs[name]))):
            continue
        texts = list(cells.unpacked(packs.pop(name)))
        is_span = name == "duration" or times.span(texts[0]) >= 0
        found = [np.fromiter(map(times.span, texts), float)] if is_span else times.readings(texts)
        values = min(found, key=lambda reading: np.isnan(reading).sum())
        if not (is_read := np.isfinite(values))[row := int(is_read.argmin())]:
            form = "a span of time such as 1:30:00 or 90 min" if is_span else "a date such as 2026-03-01 14:30:00"
            raise table.cell_error(name, row, texts[row], f"must be {form}" if texts[row].strip() else "is empty")
        for other in found:
            if np.isfinite(other).all() and (differs := other != values)[row := int(differs.argmax())]:
                raise table.cell_error(
                    name, row, texts[row], "has two readings; write the dates as 2026-03-01 14:30:00"
                )
        table.numbers[name] = values
        table.written_times[name] = "span" if is_span else "date"


def convert(table: Table) -> None:
    """Makes durations in the user's unit, from spans or from both clocks. A lone clock is left to `between_rows`."""
    names = [name for name in ("duration", *CLOCKS) if name in table.titles]
    titles, unit = [table.titles[name] for name in names], table.options.time_unit
    if names[1:] and (names[0] == "duration" or len(set(map(table.written_times.get, names))) > 1):
        raise ValueError(
            f"{table.heading}the columns {titles[0]!r} and {titles[1]!r} do not tell the time in one way; "
            f"set one aside, as with {how_to_name(titles[0], None)}"
        )
    if table.written_times and unit is None:
        raise ValueError(
            f"{table.heading}by the column {titles[0]!r} steps take time, and a rate or a discount is per unit of it; "
            "give time_unit='hours' (--time-unit hours), 'seconds', 'minutes' or 'days'"
        )
    if unit and not table.written_times and not isinstance(table.options.columns, SharedRenaming):
        raise ValueError("time_unit is for dates and spans of time, but none is read; numbers are taken as they are")
    if len(names) == 2:
        table.numbers["duration"] = table.numbers["end_time"] - table.numbers["start_time"]
        if (is_early := table.numbers["duration"] < 0).any():
            raise table.cell_error("end_time", int(is_early.argmax()), None, "is before the start_time")
    if "duration" in table.numbers:
        table.numbers["duration"] /= _unit(table)


def between_rows(table: Table, following: Indices, terminated: Flags) -> Flags:
    """Takes the durations from a lone clock. Returns the rows that have one: not those at the edge of a run."""
    (name,) = (name for name in CLOCKS if name in table.titles)
    clock, title = table.numbers[name], table.titles[name]
    if terminated.any():
        raise ValueError(
            f"{table.place(int(terminated.argmax()))}: an episode terminates, so the column {title!r} cannot time all "
            f"its steps; add a duration, or both start_time and end_time, or give {how_to_name(title, None)}"
        )
    rows = np.flatnonzero(following != np.arange(len(clock)))
    timed = rows if name == "start_time" else following[rows]
    durations = np.full(len(clock), np.nan)
    durations[timed] = (clock[following[rows]] - clock[rows]) / _unit(table)
    if not (durations > 0).any():
        raise ValueError(f"{table.heading}the column {title!r} never moves on; give {how_to_name(title, None)}")
    table.numbers["duration"] = durations
    is_timed: Flags = ~np.isnan(durations)
    return is_timed


def _unit(table: Table) -> float:
    return times.MICROSECONDS[str(table.options.time_unit)] if table.written_times else 1.0
