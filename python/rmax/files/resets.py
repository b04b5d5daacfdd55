"""Rows of a log that are no steps: resets, and observations that only open or close an episode."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import Flags
from rmax.files.tables import Table
from rmax.model.columns import spelling
from rmax.model.frames import Coded
from rmax.model.times import first_texts

_CHECKED_ROWS = 2**14
_MOST_ENVIRONMENTS = 256
_OF_AN_OBSERVATION = re.compile(r"steptype|is(first|last|terminal)|discounts?")
_NO_STEPS = (
    "each row may be an observation, not a step: an episode's last then has no action, or its first has none and the "
    "others have the action that led there. Write a row for each step, with its next_state"
)


def refuse_observations(table: Table) -> None:
    """For a log without next states. Libraries lay such rows out in several ways, which the rows do not tell apart."""
    ends, ending = table.flags("terminated"), table.titles.get("terminated")
    columns = table.unread() | ({ending: table.coded["terminated"].values} if ending else {})
    for title, sample in columns.items():
        is_of_observation = _OF_AN_OBSERVATION.fullmatch(spelling(title)) and title not in table.options.columns
        if is_of_observation or {"first", "last"} <= set(map(str.lower, first_texts(sample))):
            raise ValueError(f"{table.heading}by the column {title!r}, {_NO_STEPS}")
    if not 1 < ends.sum() < len(ends) or ending in table.options.columns or table.numbers["reward"][ends].any():
        return
    state, action = table.coded["state"].codes, table.coded["action"].codes
    if np.ptp(action[ends]) == 0 and not np.isin(state[ends], state[~ends]).any():
        raise ValueError(f"{table.place(int(ends.argmax()))}: the rows marked {ending!r} are padding, so {_NO_STEPS}")


def reset_rows(table: Table, terminated: Flags, truncated: Flags, resets: bool | None) -> Flags:
    """The rows to leave out. An environment that resets itself takes a step to do so, or hides its last state."""
    is_reset, is_end = np.zeros_like(terminated), terminated | truncated
    if resets is False or not is_end.any():
        return is_reset
    state, reached = (_first_labels(table.coded[name]) for name in ("state", "next_state"))
    has_next = "next_state" in table.titles
    stride = _stride(state, reached, is_end) if has_next else 1
    after = np.flatnonzero(is_end[:-stride]) + stride
    after = after[after % table.rows_per_environment() > 0]
    rows = after[after < len(state)]
    is_chain = not has_next or (state[rows] == reached[rows - stride]).sum() >= 0.9 * len(rows)
    if resets and not is_chain:
        raise ValueError("resets is for a log in which the row after each end starts where that one ended")
    is_reset[after] = bool(resets)
    if resets or not is_chain or len(rows) < 2 - has_next:
        return is_reset
    rewards, cuts = table.numbers["reward"][: len(state)], (rows - stride)[~terminated[rows - stride]]
    is_idle = not (rewards[rows].any() or is_end[rows].any())
    are_only_idle = (rewards == 0).sum() == len(rows) and len(state) > 8
    start_in_ends = has_next and len(rows) - len(cuts) > 2 and state[0] not in state[rows]
    if is_idle and (are_only_idle or start_in_ends or _lead_to_starts(table, rows, state, reached)):
        raise ValueError(
            f"{table.place(int(rows[0]))}: the row after each end pays 0 and seems to be a reset, as a vector "
            "environment logs it; give resets=True (--resets) to leave those out, or resets=False if they are steps"
        )
    # Where a state tells the time, the cuts have states of their own, and may truly lead back to the start.
    cuts = cuts[np.isin(state[cuts], state[~is_end[: len(state)]])]
    if has_next and len(cuts) > 1 and _lead_to_starts(table, cuts, state, reached):
        raise ValueError(
            f"{table.place(int(cuts[0]))}: each truncated row seems to reach the state after the reset; put the last "
            "observation there or leave it empty or, if they are steps, give resets=False (--no-resets)"
        )
    return is_reset


def _first_labels(column: Coded) -> NDArray[Any]:
    """A hash of the label in each of the first rows. Equal states have equal hashes."""
    values, codes = column.rows(slice(_CHECKED_ROWS))
    texts = (value.strip().removesuffix(".0") if isinstance(value, str) else value for value in values)
    return np.fromiter(map(hash, texts), np.int64).take(codes)


def _stride(state: NDArray[Any], reached: NDArray[Any], is_end: Flags) -> int:
    """How many environments take turns in the rows: a step starts where the one that far above it ended."""
    rows = np.flatnonzero(~is_end[: min(len(state) // 2, 2 * _MOST_ENVIRONMENTS)])
    strides = np.arange(1, min(len(state) // 2, _MOST_ENVIRONMENTS) + 1)
    follows = (state[rows + strides[:, None]] == reached[rows]).sum(axis=1)
    return int(follows.argmax()) + 1 if follows.any() and follows.max() >= 0.9 * len(rows) else 1


def _lead_to_starts(table: Table, rows: NDArray[Any], state: NDArray[Any], reached: NDArray[Any]) -> bool:
    """Whether these rows go where the log began, by moves that the other rows do not make."""
    if state[0] not in reached[rows] or (state[rows] == state[0]).all():
        return False
    moves = (state * 1_000_003 + table.coded["action"].codes[: len(state)]) * 1_000_003 + reached
    usual, counts = np.unique(np.delete(moves, rows), return_counts=True)
    unseen = 1 - np.isin(moves[rows], usual).mean()
    if (reached[rows] == state[0]).all():
        return bool(unseen)
    # By Good and Turing, a true step is new about as often as the other rows are unique.
    return len(rows) >= 8 and bool(unseen > (counts == 1).sum() / counts.sum() + 0.4)
