"""Labels that differ only by what may be a typing error, and so would split a state or an action in silence."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from rmax._support.checks import Flags
from rmax.files.cells import folded
from rmax.files.tables import Table
from rmax.model.frames import Coded

_ADVICE = "spell them alike or, if they do differ, give match_case=True (--match-case)"


def refuse_alike_states(table: Table, states: Coded, reached: Coded, goes_on: Flags, *, is_log: bool) -> None:
    """`reached` has the rows where the episode `goes_on`. In a game, states both played and reached may be alike."""
    if _is_exact(table, "state", [*states.values, *reached.values]):
        return
    live, met = set(states.values), set(reached.values)
    for first, second in _alike([*states.values, *reached.values]):
        if second not in live and (first in live or is_log):
            row = np.flatnonzero(goes_on)[reached.first_row(second)]
            problem = f"has no rows, but {first!r} has" if first in live else f"is much like {first!r}"
            raise table.cell_error("next_state", int(row), second, f"{problem}; {_ADVICE}")
        is_ambiguous = second in live and (is_log or not {first, second} <= met)
        if is_ambiguous and not table.is_written and not _are_letters(first, second):
            raise table.cell_error("state", states.first_row(second), second, f"is much like {first!r}; {_ADVICE}")


def refuse_alike_actions(table: Table, name: str, actions: Coded) -> None:
    if table.is_written or _is_exact(table, name, actions.values):
        return
    for first, second in _alike(actions.values):
        if not _are_letters(first, second):
            raise table.cell_error(name, actions.first_row(second), second, f"is much like {first!r}; {_ADVICE}")


def _is_exact(table: Table, name: str, labels: list[Hashable]) -> bool:
    return table.options.match_case or table.is_literal(name) or str not in set(map(type, labels))


def _alike(labels: Iterable[Hashable]) -> Iterator[tuple[Hashable, Hashable]]:
    firsts: dict[Hashable, Hashable] = {}
    for label in dict.fromkeys(labels):
        if (first := firsts.setdefault(folded(label), label)) != label:
            yield first, label


def _are_letters(first: Hashable, second: Hashable) -> bool:
    """`a` and `A` are two symbols, as are `1` and `1.000`. It is words that people spell in two ways."""
    return len(str(first)) == 1 or len(str(second)) == 1
