"""A game that is written down as a table with a row per outcome, and any labels."""

from collections.abc import Hashable, Mapping
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax._core import NOWHERE
from rmax._support import checks
from rmax._support.checks import Floats, Indices
from rmax.model import frames
from rmax.model.columns import BY_NAME, GAME_COLUMNS, STAND_INS, positions, refuse_legal, suspected
from rmax.model.frames import Coded
from rmax.model.labels import Labels, Space, as_list, is_missing
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes
from rmax.model.table_checks import Place, refuse_mistaken_labels, refuse_pooled_steps
from rmax.model.times import refuse_time

_LabelColumn = NDArray[Any] | list[Any] | Coded
_REQUIRED = "state", "action", "next_state", "probability", "reward"
_OWN_TITLES = ["state", "action", "adversary_action", "next_state", "probability", "reward", "terminated"]


def table_of(columns: object) -> dict[str, Any]:
    """The checked columns of a mapping or a data frame, under rmax's names, for `outcomes_from_table`."""
    if (given := frames.columns_of(columns)) is None:
        raise TypeError(f"columns must be a mapping or a data frame, not {type(columns).__name__}")
    titles = list(given)
    places = positions(titles, {name: name for name in GAME_COLUMNS if name not in STAND_INS}, GAME_COLUMNS)
    table = {name: given[titles[place]] for name, place in places.items()}
    if "cost" in table:
        costs = table.pop("cost")
        table["reward"] = 0 - _checked("cost", costs, len(costs))
    if missing := [name for name in _REQUIRED if name not in table]:
        raise ValueError(f"the table lacks the column {missing[0]!r}; it has {sorted(map(str, given))}")
    if "continues" in table and "terminated" not in table:
        table["terminated"] = ~checks.flags("continues", table["continues"], (len(table["continues"]),))
    refuse_legal(titles)
    unread = {title: given[title] for at, title in enumerate(titles) if at not in places.values()}
    if "duration" not in table:
        refuse_time(unread, is_log=False)
    absent = [name for name in GAME_COLUMNS if name not in table and name not in STAND_INS]
    for title, column in given.items():
        if name := suspected(title, absent, partial(iter, column)):
            raise ValueError(f"the column {title!r} is unknown; is it {name!r}? Rename it, or leave it out")
    rows = len(table["state"])
    if rows == 0:
        raise ValueError("the table has no rows")
    for name, column in table.items():
        if len(column) != rows:
            raise ValueError(f"the column {name!r} has {len(column)} rows, but 'state' has {rows}")
    marks: Any = table.get("terminated")
    table = {name: _checked(name, column, rows) for name, column in table.items()}
    if "truncated" in table and table["truncated"].any():
        raise ValueError(f"truncated[{table['truncated'].argmax()}] is set, but a game has no truncation")
    # After a termination the next state means nothing, and may be left empty.
    reached, goes_on = table["next_state"], ~table.setdefault("terminated", np.zeros(rows, bool))
    table["next_state"] = reached[goes_on] if isinstance(reached, np.ndarray) else list(compress(reached, goes_on))
    has_blanks = isinstance(marks, list) and None in set(marks)
    is_marked = [cell is not None for cell in marks] if has_blanks else marks is not None
    return table | {"marked_not_terminated": None if is_from_to_table(given) else goes_on & is_marked, "unread": unread}


def is_from_to_table(columns: Mapping[Any, Any]) -> bool:
    """Whether `Game.to_table` made these. Its `terminated` is false in rows that reach a state without rows."""
    kinds = [getattr(columns.get(name), "dtype", None) for name in _OWN_TITLES[-3:]]
    return list(columns)[: len(_OWN_TITLES)] == _OWN_TITLES and list(map(str, kinds)) == ["float64", "float64", "bool"]


def _checked(name: str, column: Any, rows: int) -> Any:
    if BY_NAME[name].kind == "label":
        return _column(column)
    if BY_NAME[name].kind == "flag":
        return checks.flags(name, frames.filled(column, False), (rows,))
    return checks.floats(
        name, frames.filled(column, float(empty)) if (empty := BY_NAME[name].empty) else column, (rows,)
    )


def outcomes_from_table(
    table: Mapping[str, Any], states: Space, actions: Space, adversary_actions: Space, place: Place = "row {}".format
) -> tuple[Outcomes, Names]:
    """The outcomes of a table with any labels. Labels that are left as `None` are taken from the table.

    Its `next_state` has only the rows that are not `terminated`. `marked_not_terminated` flags the rows with an
    explicit false there, and is `None` if rmax wrote the table. `unread` has the columns that are left over.
    """
    terminated = table["terminated"]
    adversary_action = table.get("adversary_action", np.zeros(len(terminated), np.uint8))
    names = Names.of(
        discover(table["state"], table["next_state"]) if states is None else states,
        discover(table["action"]) if actions is None else actions,
        discover(adversary_action) if adversary_actions is None else adversary_actions,
    )
    next_state = np.full(len(terminated), NOWHERE, np.uint32)
    next_state[~terminated] = _indices(names.states, "next_state", table["next_state"])
    outcomes = Outcomes(
        _indices(names.states, "state", table["state"]),
        _indices(names.actions, "action", table["action"]),
        _indices(names.adversary_actions, "adversary_action", adversary_action),
        next_state,
        table["probability"],
        table["reward"],
        terminated,
        table.get("duration"),
    )
    refuse_pooled_steps(table["unread"], outcomes.state)
    if states is None and table["marked_not_terminated"] is not None:
        refuse_mistaken_labels(outcomes, names, table["marked_not_terminated"], place)
    return outcomes, names


def start_in(table: Mapping[str, Any], outcomes: Outcomes, names: Names) -> Floats:
    """The distribution that the column `start_probability` gives or, without that, the first row's state."""
    start = np.zeros(len(names.states))
    rows = np.flatnonzero(table.get("start_probability", ()))
    if rows.size:
        start[outcomes.state[rows]] = table["start_probability"][rows]
    else:
        start[outcomes.state[0]] = 1
    return start


def _column(values: Any) -> NDArray[Any] | list[Any]:
    """An array if the labels are all integers, which is much faster to index, and otherwise a list."""
    if getattr(values, "ndim", 0) == 1 and (array := np.asarray(values)).dtype.kind in "iu":
        return array
    listed = as_list(values)
    if all(type(label) is int or isinstance(label, np.integer) for label in listed):
        array = np.array(listed)
        return array if array.dtype.kind in "iu" else listed
    return listed


def discover(*columns: _LabelColumn) -> Space:
    """The labels in `columns`: integers in rising order, and any others in the order that they appear."""
    distinct: dict[Hashable, None] = {}
    for column in columns:
        try:
            distinct |= dict.fromkeys(_distinct(column))
        except TypeError as error:
            raise TypeError(f"labels must be hashable, so use tuples and not lists: {error}") from None
    labels: list[Any] = [label for label in distinct if not is_missing(label)]
    frames.refuse_rounded(labels)
    if not all(type(label) is int or (type(label) is float and label.is_integer()) for label in labels):
        return labels
    whole = sorted(map(int, labels))
    return len(whole) if whole == list(range(len(whole))) else whole


def _distinct(column: _LabelColumn) -> list[Any]:
    if not isinstance(column, np.ndarray):
        return column.values if isinstance(column, Coded) else column
    is_dense = column.size > 0 and column.min() >= 0 and column.max() <= 4 * column.size
    return as_list(np.flatnonzero(np.bincount(column.astype(np.intp))) if is_dense else np.unique(column))


def _indices(labels: Labels, name: str, column: _LabelColumn) -> Indices:
    if isinstance(column, Coded):
        return _indices(labels, name, column.values).take(column.codes)
    if labels.items is None and isinstance(column, list):
        column = frames.whole_if_possible(column)
    return labels.add_all(name, column)
