"""Which row of a log follows which. That matters where a step's next state, or its end, is in the next row."""

import re
from typing import Any

import numpy as np

from rmax._support.checks import Flags, Indices
from rmax.files import cells
from rmax.files.durations import CLOCKS
from rmax.files.tables import Table
from rmax.model import times
from rmax.model.columns import how_to_name, is_bookkeeping, spelling
from rmax.model.frames import Coded

_RUN = re.compile(r"id|(run|unit|env)(id)?|seed")


def following_rows(table: Table, is_last: Flags) -> Indices:
    """For each row the next of its episode, or itself if it is the last. Refuses what shows them out of order."""
    rows = np.arange(len(is_last), dtype=np.uint32)
    following, order = rows.copy(), rows
    if _are_episodes_named(table):  # Otherwise a number that comes back may be that of another run.
        order = rows[np.argsort(table.coded["episode"].codes, kind="stable")]
    following[order[:-1]] = order[1:]
    if table.environments > 1 and "next_state" not in table.titles:
        ends = is_last.reshape(table.environments, -1)
        if len(ends[0]) > 1 and ends[-1].all() and not ends[0].any():
            raise ValueError("the arrays' first axis must be the steps, but seems to be the episodes; swap the two")
    is_last = is_last | ((rows + 1) % table.rows_per_environment() == 0)
    following[is_last] = rows[is_last]
    for name in [name for name in ("episode", "step", *CLOCKS) if name in table.titles]:
        if name == "episode":
            is_break = table.coded[name].codes[following] != table.coded[name].codes
        elif name == "step":
            steps = np.take([cells.number(str(cell)) for cell in table.coded[name].values], table.coded[name].codes)
            is_break = steps[following] <= steps
        else:
            is_break = table.numbers[name][following] < table.numbers[name]
        _refuse_breaks(table, table.titles[name], is_break & (following != rows))
    if "next_state" not in table.titles:
        _refuse_unread_breaks(table, following)
    return following


def _refuse_unread_breaks(table: Table, following: Indices) -> None:
    """By the first rows of the columns that are not read: a clock that goes back, or a run that changes."""
    has_clock = not table.titles.keys().isdisjoint(CLOCKS)
    for title, sample in table.unread().items():
        texts = np.array(list(times.first_texts(sample))[: len(following)], str)
        rows = np.arange(len(texts))
        later = np.where(following[rows] < len(rows), following[rows], rows)
        # A number that never repeats is the row's own.
        if _RUN.fullmatch(spelling(title)) and len(set(texts)) < len(texts):
            _refuse_breaks(table, title, texts[later] != texts)
        elif not has_clock and (clock := times.clock_by_row(title, sample)) is not None:
            _refuse_breaks(table, title, clock[later] < clock[rows])


def require_chain(table: Table, following: Indices, state: Coded, reached: Coded) -> None:
    """Each step must start where the one before it ended, or else rows of several runs are mixed."""
    is_break = state.array()[following] != reached.array()
    _refuse_breaks(table, table.titles["next_state"], is_break & (following != np.arange(len(following))))


def refuse_stray_states(table: Table, state: Coded, reached: Coded, goes_on: Flags) -> None:
    """In a log whose rows form a chain, a next state without rows is a typing error or an unmarked truncation."""
    if not any(isinstance(label, str) for label in set(reached.values) - set(state.values)):
        return
    here, there = state.array(), reached.array()
    goes_on = goes_on[:-1] & (np.arange(1, len(here)) % table.rows_per_environment() > 0)
    breaks = np.flatnonzero(goes_on & (there[:-1] != here[1:]))
    if 2 * len(breaks) >= goes_on.sum() or not set(there[breaks]).isdisjoint(state.values):
        return
    starts = {here[0], *here[1:][~goes_on]}
    if (row := next((int(row) for row in breaks if here[row + 1] not in starts), None)) is not None:
        problem = f"has no rows, and the episode goes on from {here[row + 1]!r}; correct it or, if the episode was cut"
        raise table.cell_error("next_state", row, there[row], f"{problem} there, give ends='none' (--ends none)")


def require_rows_to_give_next_states(table: Table, *, knows_ends: bool) -> None:
    """Without a next_state column it is the next row's state, as in D4RL's logs and in a log of events."""
    unread = table.unread()
    unknown = [title for title in unread if not is_bookkeeping(title) and not times.holds_times(unread[title])]
    if not knows_ends or (unknown and not _are_episodes_named(table)):
        raise ValueError(
            f"{table.missing_column('next_state')}. If it is the next row's state, name as 'episode' any column that "
            "tells runs or units apart, or else set the others aside; and if nothing terminates, give ends='none' "
            "(--ends none)"
        )


def _are_episodes_named(table: Table) -> bool:
    return "episode" in table.titles and table.titles["episode"] in table.options.columns


def _refuse_breaks(table: Table, title: Any, is_break: Flags) -> None:
    if is_break.any():
        episode = how_to_name(table.titles.get("episode", "TITLE"), "episode")
        aside = f"; if the column tells nothing of that, give {how_to_name(title, None)}"
        raise ValueError(
            f"{table.place(int(is_break.argmax()))}: by the column {title!r}, the next row does not "
            "follow this one. Each episode's rows must be in order, and a cut must be marked in a truncated or an "
            f"episode column; if the rows of several runs or units are mixed, give {episode}"
            + (aside if title in table.others else "")
        )
