"""A game from a file."""

import os
from typing import Any, Literal

import numpy as np

from rmax._support.atomic import Location
from rmax._support.checks import SUM_TOLERANCE
from rmax.files import cells, durations, near_duplicates
from rmax.files.formats import opened
from rmax.files.matrices import matrix_game, require_only_state
from rmax.files.options import Options, require_choice
from rmax.files.reading import read_table
from rmax.files.tables import Table
from rmax.files.umb import is_umb, read_umb
from rmax.model.columns import GAME_COLUMNS, Renaming, checked_renaming, refuse_legal
from rmax.model.game import Game, Start, game_from_outcomes
from rmax.model.names import Names
from rmax.model.outcome_tables import outcomes_from_table, start_in
from rmax.model.outcomes import Outcomes
from rmax.umb.question import Question, States

_SUSPECT_TITLES = {
    r"(current)?player|mover|tomove|owner": "whose turn it is; put the adversary's moves under adversary_action"
}


def read_game(
    path: Location | Any,
    *,
    start: Start = None,
    columns: Renaming | None = None,
    labels: Literal["none", "rows", "columns", "both"] | None = None,
    comments: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    match_case: bool = False,
    time_unit: Literal["seconds", "minutes", "hours", "days"] | None = None,
    goal: States = None,
    avoid: States = None,
    reward: str | None = None,
    minimize: bool = False,
) -> Game:
    """Read a game from a file or a data frame: a table with a row per outcome, or the matrix of a repeated game.

    The columns are `state`, `action`, `next_state`, `probability` and `reward` or `cost`, and optionally
    `adversary_action`, `terminated`, `duration` and `start_probability`. An action without rows is illegal, and a state
    without rows ends the episode. A file with two readings is refused, with the option that settles it.

    A `.umb` file holds a model of Storm or PRISM. It takes `start`, and `goal`, `avoid`, `reward` and `minimize` as
    `from_storm` does.

    Args:
        start: In place of the file's `start_probability` or, without that, the state of its first row.
        columns: What a column holds, by its title, such as `{"pos": "state"}`. `None` sets one aside. Several
            columns for one label are the parts of a tuple.
        labels: Which sides of a payoff matrix have labels.
        comments: Whether a full row that starts with `#` is a comment.
        decimal: The decimal mark.
        match_case: Whether labels that differ only in their case are meant to.
        time_unit: What dates and spans of time, such as `1:30:00`, are counted in. Rates and discounts are per unit.

    Examples:
        >>> with open("lamp.csv", "w") as file:
        ...     print("state,action,next_state,probability,reward", file=file)
        ...     print("on,wait,on,0.75,1", file=file)
        ...     print("on,wait,off,0.25,1", file=file)
        >>> round(rmax.solve(rmax.read_game("lamp.csv"), discount=1).value, 6)
        4.0
    """
    options = Options(checked_renaming(columns), comments, decimal, match_case, time_unit)
    require_choice("labels", labels, None, "none", "rows", "columns", "both")
    if is_umb(path):
        if labels or options != Options({}, None, None, False, None):
            raise ValueError(f"{path}: a .umb file takes only start, goal, avoid, reward and minimize")
        return read_umb(path, Question(goal, avoid, reward, minimize), start)
    if minimize or any(part is not None for part in (goal, avoid, reward)):
        raise ValueError("goal, avoid, reward and minimize are for a .umb file")
    name = path if isinstance(path, str | os.PathLike) else "the table"
    with opened(path) as source:
        if isinstance(source, Game):
            options.require_titles([])
            require_only_state(start)
            return source
        table = read_table(source, GAME_COLUMNS, options)
        if not isinstance(table, Table):
            return matrix_game(table, name, start, labels, options)
        table.require("state", "action", "next_state")
        if "probability" not in table.titles and not table.others:
            raise ValueError(f"{table.heading}a game needs a probability column; without one, this is a log of steps")
        table.require("probability", "reward")
        unread = {title: sample for title, sample in table.others.items() if options.columns.get(title, "") is not None}
        refuse_legal(unread)
        table.check_unread(GAME_COLUMNS, {} if table.has_adversary() else _SUSPECT_TITLES, name)
        durations.convert(table)
        return _table_game(table, unread, start)


def _leaves_ends_unmarked(table: Table) -> bool:
    """From `to_table`, or an earlier `write_csv`, every row that reaches a rowless state has a false `terminated`."""
    if not table.is_written or table.blanks("terminated").any():
        return False
    return set(table.coded["next_state"].rows(table.flags("terminated")).values) <= set(table.coded["state"].values)


def _table_game(table: Table, unread: dict[Any, Any], start: Start) -> Game:
    if (truncated := table.flags("truncated")).any():
        raise ValueError(f"{table.place(int(truncated.argmax()))}: a game has no truncation; a horizon limits its time")
    probability = table.numbers["probability"]
    if probability[row := int((probability < 0).argmax())] < 0:
        raise table.cell_error("probability", row, f"{probability[row]:g}", "is negative")
    terminated = table.flags("terminated")
    state, reached = table.labels({"state": None, "next_state": ~terminated})
    near_duplicates.refuse_alike_states(table, state, reached, ~terminated, is_log=False)
    columns: dict[str, Any] = {"state": state, "next_state": reached, "terminated": terminated, **table.numbers}
    for name in ["action", "adversary_action"] if table.has_adversary() else ["action"]:
        (columns[name],) = table.labels({name: None})
        near_duplicates.refuse_alike_actions(table, name, columns[name])
    columns["marked_not_terminated"] = (
        None if _leaves_ends_unmarked(table) else ~terminated & ~table.blanks("terminated")
    )
    outcomes, names = outcomes_from_table(columns | {"unread": unread}, None, None, None, table.place)
    if isinstance(start, str):
        start = next((label for label in cells.readings(start) if label in state.values), start)
    try:
        return game_from_outcomes(outcomes, names, start_in(columns, outcomes, names) if start is None else start)
    except ValueError:
        _refuse_wrong_sums(table, outcomes, names)
        raise


def _refuse_wrong_sums(table: Table, outcomes: Outcomes, names: Names) -> None:
    """The game would name an entry, and the user wants its line."""
    entry = np.unique(np.ravel_multi_index(outcomes.entry, names.sizes), return_inverse=True)[1]
    totals = np.bincount(entry, outcomes.probability)[entry]
    is_wrong = abs(totals - 1) > SUM_TOLERANCE
    if is_wrong[row := int(is_wrong.argmax())]:
        total = totals[row]
        place = f"state {names.states[int(outcomes.state[row])]!r}, action {names.actions[int(outcomes.action[row])]!r}"
        if table.has_adversary():
            place += f", adversary_action {names.adversary_actions[int(outcomes.adversary_action[row])]!r}"
        advice = "; an illegal action has no rows" if total == 0 else ""
        raise ValueError(
            f"{table.place(row)}: the probabilities of {place} sum to {total:.9g}, not to 1{advice}"
        ) from None
