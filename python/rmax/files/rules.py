"""A rule, or a value for each state, in a file."""

from collections.abc import Hashable, Sequence
from typing import Any

from rmax._support.atomic import Location
from rmax.files.formats import opened
from rmax.files.options import Options, SharedRenaming
from rmax.files.reading import read_table
from rmax.files.tables import Table
from rmax.model.game import Game
from rmax.model.policy import Policy

Known = Sequence[Hashable] | None
"""The labels that a column must be among, if they are known."""

_OWN_TITLES = SharedRenaming(state="state", action="action", probability="probability", value="reward")
"""These exact titles win over short forms such as `s` and `p`, which are then fields of the state."""


def read_rule(path: Location, states: Known, actions: Known) -> Policy:
    """The columns `state`, `action` and optionally `probability` and `step`, as `write_csv` writes a policy."""
    table = _table(path, ["state", "action", "probability", "step"], "action")
    table.require("state", "action")
    known = {"state": states, "action": actions, "step": None}
    columns: dict[str, Any] = {name: _labels(table, name, known[name]) for name in known if name in table.titles}
    return Policy(columns | table.numbers)


def read_values(path: Location, states: Known) -> dict[Hashable, float]:
    """The columns `state` and `value`."""
    table = _table(path, ["state", "reward"], "value")
    table.require("state", "reward")
    values = dict(zip(_labels(table, "state", states), table.numbers["reward"].tolist(), strict=True))
    if len(values) < len(table.numbers["reward"]):
        raise ValueError(f"{path} lists a state twice")
    return values


def _table(path: Location, wanted: list[str], second: str) -> Table:
    with opened(path) as source:
        options = Options(_OWN_TITLES, comments=None, decimal=None, match_case=True, time_unit=None)
        table = None if isinstance(source, Game) else read_table(source, wanted, options)
        if not isinstance(table, Table):
            raise ValueError(f"there is no header that names the columns state and {second}")
        return table


def _labels(table: Table, name: str, known: Known) -> list[Hashable]:
    (column,) = table.labels({name: None}, known)
    return [column.values[code] for code in column.codes.tolist()]
