"""Which row of a log follows which. That matters where a step's next state, or its end, is in the next row."""

import numpy as np

from rmax._support.checks import Flags, Indices
from rmax.files import cells
from rmax.files.durations import CLOCKS
from rmax.files.tables import Table
from rmax.model import times
from rmax.model.columns import how_to_name, is_bookkeeping
from rmax.model.frames import Coded


def following_rows(table: Table, is_last: Flags) -> Indices:
    """For each row the next of its episode, or itself if it is the last. Refuses what shows them out of order."""
    rows = np.arange(len(is_last), dtype=np.uint32)
    following, order = rows.copy(), rows
    if _are_episodes_named(table):  # Otherwise a number that comes back may be that of another run.
        order = rows[np.argsort(table.coded["episode"].codes, kind="stable")]
    following[order[:-1]] = order[1:]
    following[is_last] = rows[is_last]
    for name in [name for name in ("episode", "step", *CLOCKS) if name in table.titles]:
        if name == "episode":
            is_break = table.coded[name].codes[following] != table.coded[name].codes
        elif name == "step":
            steps = np.take([cells.number(str(cell)) for cell in table.coded[name].values], table.coded[name].codes)
            is_break = steps[following] <= steps
        else:
            is_break = table.numbers[name][following] < table.numbers[name]
        _refuse_breaks(table, name, is_break & (following != rows))
    return following


def require_chain(table: Table, following: Indices, state: Coded, reached: Coded) -> None:
    """Each step must start where the one before it ended, or else rows of several runs are mixed."""
    is_break = state.array()[following] != reached.array()
    _refuse_breaks(table, "next_state", is_break & (following != np.arange(len(following))))


def require_rows_to_give_next_states(table: Table, *, knows_ends: bool) -> None:
    """Without a next_state column it is the next row's state, as in D4RL's logs and in a log of events."""
    unread = {title: sample for title, sample in table.others.items() if title not in table.options.columns}
    for title, sample in unread.items():
        if times.runs_backwards(title, sample):
            raise ValueError(f"{table.heading}by the column {title!r} the newest row is first; sort the rows by it")
    unknown = [title for title in unread if not is_bookkeeping(title) and not times.holds_times(unread[title])]
    if not knows_ends or (unknown and not _are_episodes_named(table)):
        raise ValueError(
            f"{table.lack('next_state')}. If it is the next row's state, name as 'episode' any column that tells runs "
            "or units apart, or else set the others aside; and if nothing terminates, give ends='none' (--ends none)"
        )


def _are_episodes_named(table: Table) -> bool:
    return "episode" in table.titles and table.titles["episode"] in table.options.columns


def _refuse_breaks(table: Table, name: str, is_break: Flags) -> None:
    if is_break.any():
        episode = how_to_name(table.titles.get("episode", "TITLE"), "episode")
        raise ValueError(
            f"{table.place(int(is_break.argmax()))}: by the column {table.titles[name]!r}, the next row does not "
            "follow this one. Each episode's rows must be in order, and a cut must be marked in a truncated or an "
            f"episode column; if the rows of several runs or units are mixed, give {episode}"
        )
