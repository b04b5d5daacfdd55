"""A policy that is written down with its labels, as a data frame, a series, a mapping of columns or a rule."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from rmax._support import checks
from rmax.model import frames
from rmax.model.columns import meaning, positions, spelling
from rmax.model.frames import Coded, Grid
from rmax.model.labels import Labels, Space
from rmax.model.outcome_tables import discover

_COLUMNS = "state", "action", "probability"


def is_labelled(policy: object) -> bool:
    return isinstance(policy, Mapping) or frames.is_frame(policy) or frames.row_labels(policy) is not None


def policy_array(policy: Any, states: Space, actions: Space) -> tuple[Any, Space, Space]:
    """The probabilities, with the labels of their states and actions. A plain array is left as it is."""
    if not is_labelled(policy):
        return policy, states, actions
    if is_rule_mapping(policy):
        return _from_rows(_rows_of_rule(policy), states, actions)
    table = frames.columns_of(policy) or {}
    if "action" not in table:
        table = {word if (word := spelling(title)) in (*_COLUMNS, "step") else title: table[title] for title in table}
    index = frames.row_labels(policy)
    if index is not None and not frames.is_frame(policy) and "action" not in table:
        table = {"state": index, "action": frames.plain(policy)}
    elif index is not None and "action" in table:
        table = {"state": index} | table if all(meaning(title, {}) != "state" for title in table) else table
    if "action" in table:
        return _from_rows(table, states, actions)
    if (grid := Grid.of(policy)) is None or not grid.columns:
        raise ValueError(f"a policy's table needs the columns state and action, but has {list(table)}")
    states, actions = grid.rows if states is None else states, grid.columns if actions is None else actions
    return frames.in_order("the policy", policy, states, actions), states, actions


def is_rule_mapping(policy: object) -> bool:
    """Whether this maps states to actions, and not titles to columns. No action is a list or an array."""
    if not (isinstance(policy, Mapping) and policy and all(isinstance(v, Hashable | Mapping) for v in policy.values())):
        return False
    return not all(isinstance(policy.get(name), tuple | range) for name in _COLUMNS[:2])


def _rows_of_rule(rule: Mapping[Any, Any]) -> dict[str, Any]:
    strategies = ((state, answer if isinstance(answer, Mapping) else {answer: 1}) for state, answer in rule.items())
    rows = [(state, *played) for state, strategy in strategies for played in strategy.items()]
    return {name: [row[at] for row in rows] for at, name in enumerate(_COLUMNS)}


def _from_rows(table: dict[Any, Any], states: Space, actions: Space) -> tuple[Any, Space, Space]:
    """A row for each action that is played, as `Policy.to_table` gives."""
    titles = list(table)
    # The exact titles win, since the column of a state's field may be called `s` or `p`.
    places = positions(titles, {name: name for name in _COLUMNS}, _COLUMNS)
    found = {name: table[titles[place]] for name, place in places.items()}
    if "state" not in found:
        raise ValueError(f"a policy's table needs the columns state and action, but has {titles}")
    state, action = Coded.of(found["state"]), Coded.of(found["action"])
    state_labels = Labels("state", discover(state) if states is None else states)
    action_labels = Labels("action", discover(action) if actions is None else actions)
    shape = state.codes.shape
    step = np.array([checks.count("step", step, least=0) for step in table.get("step", [0])])
    array = np.zeros((step.max(initial=0) + 1, len(state_labels), len(action_labels)))
    place = step, state_labels.add_all("state", state.array()), action_labels.add_all("action", action.array())
    np.add.at(array, place, checks.floats("probability", found.get("probability", np.ones(shape)), shape))
    # As lists, so that labels which happen to be 0, 1, 2 are still not positions.
    return array if "step" in table else array[0], list(state_labels.sequence), list(action_labels.sequence)
