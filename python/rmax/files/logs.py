"""Logged steps from a file."""

import math
import os
from collections.abc import Collection, Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rmax._support.atomic import Location
from rmax._support.checks import Flags
from rmax.files import cells, durations, near_duplicates, succession
from rmax.files import ends as endings
from rmax.files.formats import LOG, WHAT_IS_READ, opened
from rmax.files.options import Options, require_choice
from rmax.files.reading import read_table
from rmax.files.resets import refuse_observations, reset_rows
from rmax.files.tables import Table
from rmax.model.columns import BY_NAME, COLUMNS, MISSING, Renaming, checked_renaming, how_to_name, spelling
from rmax.model.frames import Coded
from rmax.model.game import Game, names_of, require_game

_WANTED = [column.name for column in COLUMNS if column.argument or column.stands_for]
_WANTED += ["continues", "episode", "step", "probability"]
_SIDES = {"action": "legal", "adversary_action": "adversary_legal"}
_NOT_A_STEP = {
    r"count|n?visits|weight|freq(uency)?": "how often a row occurred, but each row is one step; repeat the rows",
    r"(current)?(player|agent)(id|index|name)?|mover|tomove": (
        "whose turn it is, but each row is the agent's; join each move with its reply"
    ),
}


def read_log(
    path: Location | Any,
    game: Game | None = None,
    *,
    columns: Renaming | None = None,
    ends: Literal["rowless", "episodes", "none"] | Collection[Hashable] | None = None,
    resets: bool | None = None,
    comments: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    match_case: bool = False,
    time_unit: Literal["seconds", "minutes", "hours", "days"] | None = None,
) -> dict[str, Any]:
    """Read logged steps from a file or a data frame, for `agent.observe_many(**read_log(path))`.

    The columns are `state`, `action`, `reward` or `cost`, and `next_state`, and optionally `adversary_action`,
    `terminated`, `truncated`, `episode`, `legal`, `adversary_legal`, and `duration` or `start_time` and `end_time`.
    The options that are not below are those of `read_game`.

    Args:
        game: The game that was played, if it is known. It supplies the labels, the legal actions and the ends.
        ends: What terminates an episode, if no column says: reaching one of these states, reaching a `"rowless"`
            one, the last step of each of the `"episodes"`, or `"none"`.
        resets: Whether the row after each end is a reset, as a vector environment logs it, and so is left out.

    Examples:
        >>> with open("steps.csv", "w") as file:
        ...     print("state,action,cost,next_state", "worn,repair,150,new", "new,run,5,worn", sep="\\n", file=file)
        >>> log = rmax.read_log("steps.csv")
        >>> log["rewards"].tolist()
        [-150.0, -5.0]
        >>> agent = rmax.RMax(None, ["run", "repair"])
        >>> agent.observe_many(**log)
        >>> agent.stats.steps
        2
    """
    options = Options(checked_renaming(columns), comments, decimal, match_case, time_unit)
    require_choice("resets", resets, None, True, False)
    if game is not None:
        require_game(game)
    name = path if isinstance(path, str | os.PathLike) else "the log"
    with opened(path) as source:
        if isinstance(source, Game):
            raise ValueError("this is a game, not a log of steps")
        table = read_table(source, _WANTED, options)
        if not isinstance(table, Table):
            first = next((line.strip()[:200] for line in table if line.strip()), "")
            raise ValueError(
                "there is no header that names the columns state, action, reward or cost, and next_state; "
                f"name them with {how_to_name('TITLE', 'state')}. The first line is {first!r}. {WHAT_IS_READ}"
            )
        table.require("state", "action", "reward")
        if "next_state" not in table.titles:
            refuse_observations(table)
        _ignore_propensities(table)
        wanted = [name for name in _WANTED if name != "terminated" or ends is None]
        table.check_unread(wanted, _NOT_A_STEP, name, is_log=True)
        durations.convert(table)
        log = _steps(table, game, ends, resets, name)
        return {BY_NAME[name].argument or name: column for name, column in log.items()}


def _ignore_propensities(table: Table) -> None:
    """A log's probability is that of the action. One that sums to 1 over each entry's rows is a game's."""
    if "probability" in table.titles:
        title = table.titles.pop("probability")
        keys = [table.coded[name].codes for name in ("state", *_SIDES) if name in table.coded]
        entry = np.unique(np.ravel_multi_index(keys, [key.max() + 1 for key in keys]), return_inverse=True)[1]
        if np.isclose(np.bincount(entry, table.numbers.pop("probability")), 1, atol=0.02).mean() > 0.5:
            advice = f"if it is a log, give {how_to_name(title, None)}"
            raise ValueError(f"{table.heading}by its column {title!r} this is a game, not a log of steps; {advice}")
        table.others[title] = []


def _empty_missing_labels(table: Table) -> None:
    """Among numbers or tuples, `NA` means an empty cell. As a label, it would turn the others into text."""
    # Where nothing else marks terminations, a next state `NA` is left for `ends` to name.
    for name in ("state", *_SIDES, *(["next_state"] if "terminated" in table.titles else [])):
        if name in table.coded and table.lines is not None:
            values, codes = table.coded[name]
            present = [cell for cell in values if cell.strip() not in MISSING]
            if 0 < len(present) < len(values) and str not in map(type, cells.labels(present)):
                table.coded[name] = Coded(["" if cell.strip() in MISSING else cell for cell in values], codes)


def _steps(table: Table, game: Game | None, ends: Any, resets: bool | None, source: object) -> dict[str, Any]:
    if game is None:
        _empty_missing_labels(table)
    terminated, truncated = endings.marked(table, ends)
    has_lone_clock = "duration" not in table.numbers and not table.titles.keys().isdisjoint(durations.CLOCKS)
    if "next_state" not in table.titles:
        knows_ends = "terminated" in table.titles or (isinstance(ends, str) and ends != "rowless")
        succession.require_rows_to_give_next_states(table, knows_ends=knows_ends)
    rows = np.arange(len(terminated), dtype=np.uint32)
    following = np.minimum(rows + 1, rows[-1])
    if has_lone_clock or "next_state" not in table.titles:
        following = succession.following_rows(table, terminated | truncated)
    if "next_state" in table.titles:
        is_cut = table.flags("truncated") & ~terminated
        has_next = ~(is_cut & endings.without_next_state(table))
    else:
        has_next = terminated | (following != rows)
        table.coded["next_state"] = Coded(table.coded["state"].values, table.coded["state"].codes[following])
    is_reset = reset_rows(table, terminated, table.flags("truncated"), resets)
    has_next &= ~is_reset
    if isinstance(ends, str) and ends == "rowless":
        terminated |= endings.without_next_state(table) & has_next
    state, reached = _states(table, game, ~terminated & has_next)
    is_end = endings.by_state(table, state, reached, "none" if game and ends is None else ends)
    if (is_end & ~terminated).any():
        # An end such as "goal" or "NA" must not make text of the other labels.
        terminated |= is_end
        state, reached = _states(table, game, ~terminated & has_next)
    if ends is None and game is None:
        succession.refuse_stray_states(table, state, reached, ~terminated & ~truncated & has_next)
    log: dict[str, Any] = {"state": state.array(), "next_state": reached.array()}
    for name, legal in _SIDES.items():
        if name == "action" or table.has_adversary() or (game and game.n_adversary_actions > 1):
            table.require(name)
            known = getattr(game, name + "s", None)
            (played,) = table.labels({name: None}, known)
            if game is None:
                near_duplicates.refuse_alike_actions(table, name, played)
            log[name] = played.array()
            if legal in table.titles:
                log[legal] = _legal_sets(table, legal, played, known)
    if game is not None:
        terminated |= _apply_rules(log, game, table, knows_ends="terminated" in table.titles or ends is not None)
    if has_lone_clock:
        has_next &= durations.between_rows(table, following, terminated)
        if "next_state" in table.titles:
            succession.require_chain(table, following, state, reached)
    log |= {name: table.numbers[name] for name in ("reward", "duration") if name in table.numbers}
    log |= {"terminated": terminated, "truncated": truncated}
    if not has_next.all():
        LOG.info("%s: ignored %d resets, or steps whose next state or time is not logged", source, (~has_next).sum())
        truncated |= ~(has_next | is_reset)[following] & ~terminated
        log = {name: column[has_next] for name, column in log.items()}
    return log


def _states(table: Table, game: Game | None, goes_on: Flags) -> tuple[Coded, Coded]:
    """The states and the next states. What follows a termination is ignored, so the step's own state stands in."""
    state, reached = table.labels({"state": None, "next_state": goes_on}, game.states if game else None)
    if game is None:
        near_duplicates.refuse_alike_states(table, state, reached, goes_on, is_log=True)
    codes = state.codes.copy()
    codes[goes_on] = reached.codes + len(state.values)
    return state, Coded(state.values + reached.values, codes)


def _legal_sets(table: Table, name: str, played: Coded, known: Any) -> NDArray[Any]:
    """Each step's legal actions as a set, from masks or from lists of actions."""
    column = table.coded[name]
    lists: list[Any] = [cells.as_tuple(cell.strip()) if isinstance(cell, str) else cell for cell in column.values]
    for cell, items in zip(column.values, lists, strict=True):
        if not isinstance(items, tuple):
            raise table.cell_error(
                name, column.first_row(cell), cell, "must be a mask or a list of actions, in brackets"
            )
    is_mask = len(set(map(len, lists))) == 1 and all(item in (0, 1) for items in lists for item in items)
    # As masks, these would rule an action out in every state.
    lists_actions = set(map(repr, lists)) <= {"(0,)", "(1,)", "(0, 1)"} and "mask" not in spelling(table.titles[name])
    if is_mask and not lists_actions:
        actions = range(len(lists[0])) if known is None else known
        if len(actions) != len(lists[0]):
            raise table.cell_error(name, 0, column.values[column.codes[0]], f"must have {len(actions)} flags")
        lists = [[action for action, is_legal in zip(actions, mask, strict=True) if is_legal] for mask in lists]
    sets = Coded(list(map(frozenset, lists)), column.codes).array()
    for row, (action, legal) in enumerate(zip(played.array().tolist(), sets, strict=True)):
        if action not in legal:
            raise table.cell_error(
                name, row, column.values[column.codes[row]], f"does not allow {action!r}, which was played"
            )
    return sets


def _apply_rules(log: dict[str, Any], game: Game, table: Table, *, knows_ends: bool) -> Flags:
    """Adds the game's legal actions to the log, and returns the steps that terminate by its rules."""
    names = names_of(game)
    states, reached = (names.states.add_all(name, log[name]) for name in ("state", "next_state"))
    entry = [states]
    for (name, legal), labels in zip(_SIDES.items(), (names.actions, names.adversary_actions), strict=True):
        entry.append(labels.add_all(name, log[name]) if name in log else np.zeros_like(states))
        mask = getattr(game, legal)
        if not (is_legal := mask[states, entry[-1]])[row := int(is_legal.argmin())]:
            action, state = labels[int(entry[-1][row])], names.states[int(states[row])]
            raise table.cell_error(name, row, action, f"is not legal in state {state!r}")
        if game.n_entries != math.prod(names.sizes):
            log[legal] = mask[states]
    is_rowless: Flags = ~np.take(game.legal.any(axis=1), reached)
    return is_rowless if knows_ends else is_rowless | endings.by_rules(table, game, entry, reached)
