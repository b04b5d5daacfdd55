"""Where a log's episodes terminate, and where they were only cut."""

from collections.abc import Iterable
from itertools import filterfalse
from typing import Any

import numpy as np

from rmax._support.checks import Flags, Indices
from rmax.files import cells
from rmax.files.options import require_choice
from rmax.files.tables import Table
from rmax.model.columns import how_to_name, means_done
from rmax.model.frames import Coded
from rmax.model.game import Game, names_of, outcomes_of
from rmax.model.rounding import rounding_mismatch


def marked(table: Table, ends: Any) -> tuple[Flags, Flags]:
    """The steps that the columns mark as terminated, and as truncated."""
    if isinstance(ends, str) or not isinstance(ends, Iterable):
        require_choice("ends, unless it is a list of states,", ends, None, "rowless", "episodes", "none")
    terminated, truncated = table.flags("terminated"), table.flags("truncated")
    title = table.titles.get("terminated")
    if means_done(title) and title not in table.options.columns and terminated[truncated].all():
        terminated &= ~truncated | without_next_state(table)
    if isinstance(ends, str) and ends == "episodes":
        table.require("episode")
        _refuse_resumed_episodes(table)
        terminated |= _last_steps(table) & ~truncated
    return terminated, truncated | (_last_steps(table) & ~terminated)


def _refuse_resumed_episodes(table: Table) -> None:
    episode, title = table.coded["episode"], table.titles["episode"]
    is_pause = (episode.codes[1:] != episode.codes[:-1]) & ~_last_steps(table)[:-1]
    if is_pause.any() and title not in table.options.columns:
        row = int(is_pause.argmax())
        problem = (
            f"stops, and comes back later; if the episodes are interleaved, give {how_to_name(title, 'episode')}, "
            "and if their numbers start over, name the column of the run as 'episode' too"
        )
        raise table.cell_error("episode", row, episode.values[episode.codes[row]], problem)


def _last_steps(table: Table) -> Flags:
    """The last row of each episode, also where episodes are interleaved."""
    is_last = np.zeros(len(table.coded["state"].codes), bool)
    if "episode" in table.coded:
        codes = table.coded["episode"].codes
        is_last[len(codes) - 1 - np.unique(codes[::-1], return_index=True)[1]] = True
    return is_last


def without_next_state(table: Table) -> Flags:
    return table.blanks("next_state" if "next_state" in table.coded else "state")


def by_state(table: Table, state: Coded, reached: Coded, ends: Any) -> Flags:
    """The steps that terminate by the state that they reach. It raises if nothing says which those are."""
    live = set(state.values)
    if ends is not None and not isinstance(ends, str):
        met = set(reached.values)
        named = set()
        for end in ends:
            readings = cells.readings(end)
            if met.isdisjoint(readings):
                raise ValueError(f"ends: no step reaches the state {end!r}")
            named.add(next(reading for reading in readings if reading in met))
        return np.array([label in named for label in reached.values]).take(reached.codes)
    is_rowless: Flags = np.array([label not in live for label in reached.values])[reached.codes]
    rowless = list(filterfalse(live.__contains__, reached.values))
    if problem := rounding_mismatch(rowless, live, in_single=ends == "rowless"):
        raise ValueError(problem)
    if ends == "rowless":
        return is_rowless & ~table.flags("truncated")
    if ends is None and "terminated" not in table.titles:
        _refuse_unmarked_ends(table, reached, is_rowless & ~table.flags("truncated"))
    return np.zeros_like(is_rowless)


def _refuse_unmarked_ends(table: Table, reached: Coded, is_rowless: Flags) -> None:
    if is_rowless[row := int(is_rowless.argmax())]:
        raise table.cell_error(
            "next_state",
            row,
            reached.values[reached.codes[row]],
            "has no rows, and no column marks terminations: does it end the episode, or was it never sampled? "
            "Give ends='rowless' (--ends rowless) if all such states end it, ends='none' if none does, "
            "or a list of those that do",
        )
    if (is_unmarked := _last_steps(table) & ~table.flags("truncated"))[:-1].any():
        raise ValueError(
            f"{table.place(int(is_unmarked.argmax()))}: an episode stops, and no column marks terminations: "
            "give ends='episodes' (--ends episodes) if each one terminated, ends='none' if they were cut, "
            "or a list of the states that end one"
        )


def by_rules(table: Table, game: Game, entry: list[Indices], reached: Indices) -> Flags:
    """The steps that can only have been terminations in this game."""
    outcomes, sizes = outcomes_of(game), names_of(game).sizes
    entries, steps = np.ravel_multi_index(outcomes.entry, sizes), np.ravel_multi_index(tuple(entry), sizes)
    moves, logged_moves = entries * sizes.states + outcomes.next_state, steps * sizes.states + reached
    may_go_on = np.isin(logged_moves, moves[~outcomes.terminated])
    if (is_either := may_go_on & np.isin(logged_moves, moves[outcomes.terminated])).any():
        place = table.place(int(is_either.argmax()))
        raise ValueError(f"{place}: in the game this step may or may not terminate; add a terminated column, or ends=")
    return np.isin(steps, entries[outcomes.terminated]) & ~may_go_on
