"""Checks for tables of outcomes that would be read as another game than their author meant."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from rmax._support.checks import Flags, Indices
from rmax.model.columns import how_to_name, spelling
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes
from rmax.model.rounding import rounding_mismatch

Place = Callable[[int], str]
"""How an error names a row."""

_STAGE = re.compile(r"t|(time)?step|stage|period|epoch|round|day|week|month|year")


def refuse_mistaken_labels(outcomes: Outcomes, names: Names, marked_not_terminated: Flags, place: Place) -> None:
    """A state without rows ends the episode, so a mistyped next state would silently become an end."""
    _refuse_wildcards(outcomes, names, place)
    if not (names.states.items or marked_not_terminated.any()):
        return
    has_rows = np.zeros(len(names.states), bool)
    has_rows[outcomes.state] = True
    if has_rows.all():
        return
    if (is_false_end := marked_not_terminated & ~has_rows.take(outcomes.next_state, mode="clip")).any():
        row = int(is_false_end.argmax())
        raise ValueError(
            f"{place(row)}: the next_state {names.states[int(outcomes.next_state[row])]!r} has no rows, but this row "
            "says that the episode goes on; correct it or add its rows or, if it is an end, mark the row as terminated"
        )
    if names.states.items:
        rowless, live = (names.states.take(np.flatnonzero(kept)).tolist() for kept in (~has_rows, has_rows))
        if problem := rounding_mismatch(rowless, live, in_single=True):
            raise ValueError(problem)


def _refuse_wildcards(outcomes: Outcomes, names: Names, place: Place) -> None:
    """In some formats `*` or `NA` stands for every state. A true state of that name has rows, and is reached."""
    states, suspects = names.states.items or [], []
    for index in (states.index(mark) for mark in ("*", "NA") if mark in states):
        if index not in outcomes.next_state:
            suspects.append(("state", states[index], outcomes.state == index))
        elif index not in outcomes.state and states[index] == "*":
            suspects.append(("next_state", "*", outcomes.next_state == index))
    for name, labels in {"action": names.actions.items, "adversary_action": names.adversary_actions.items}.items():
        # Among other symbols, such as `+`, it is one of them.
        if labels and "*" in labels and sum(not re.search(r"\w", str(label)) for label in labels) == 1 < len(labels):
            suspects.append((name, "*", getattr(outcomes, name) == labels.index("*")))
    if suspects:
        name, mark, rows = suspects[0]
        raise ValueError(
            f"{place(int(rows.argmax()))}: the {name} {mark!r} may stand for every {name}; "
            "if so, repeat the row for each, and if not, rename it"
        )


def refuse_pooled_steps(unread: Mapping[Any, Iterable[Any]], state: Indices) -> None:
    """A column such as `t` can be ignored only if the state determines it. A long file gives only a sample of it."""
    for title, sample in unread.items():
        if _STAGE.fullmatch(spelling(title)) and np.iterable(sample):
            steps = [str(cell).strip() for cell in sample]
            states = state.tolist() if len(steps) == len(state) else [0] * len(steps)
            if len(set(zip(states, steps, strict=True))) > len(set(states)):
                raise ValueError(
                    f"by the column {title!r}, a state's rows may hold for different steps, and would be pooled; if "
                    f"so, make it a part of the state and of the next_state, and if not, drop it or give "
                    f"{how_to_name(title, None)}"
                )
