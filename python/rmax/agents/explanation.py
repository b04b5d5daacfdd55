"""Why an agent plays as it does."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmax import _core
from rmax._support.checks import Floats, Indices
from rmax._support.pickling import public
from rmax.model.names import Names
from rmax.model.policy import Policy
from rmax.model.strategies import completed_supports, native_policy

ActionValues = tuple[Indices, Indices, Floats, Floats]
"""Columns sorted by state: the state, the action, its value, and that value's standard error."""


@public("rmax")
class Explanation(Mapping[str, NDArray[Any]]):
    """A mapping of columns, with a row for each legal action of one state. It prints as a table.

    | column | is |
    |---|---|
    | `action` | its label |
    | `visits`, `reward` | how often it was played in this state, and what it paid on average |
    | `advantage` | its estimated value, less that of what `policy()` plays |
    | `error` | the standard error of its value |
    | `bonus` | what the agent adds to its reward in order to explore; infinite while it is unknown |
    | `probability` | the probability that `act` would draw it now |
    | `deployed` | the same for `policy()`. Where this is the lower, the agent plays the action to learn |

    What the samples do not show is NaN.
    """

    def __init__(self, columns: dict[str, NDArray[Any]]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def cells(self) -> list[tuple[str, ...]]:
        """The table as text, row by row, with the titles first."""
        actions, visits, *numbers = (column.tolist() for column in self.values())
        shown = (["-" if math.isnan(number) else f"{number:z.4g}" for number in column] for column in numbers)
        return [tuple(self), *zip(map(str, actions), map(str, visits), *shown, strict=True)]

    def __repr__(self) -> str:
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


class Explainer:
    """Caches an agent's policy and its action values at one revision, so that a second look is cheap."""

    def __init__(self, revision: Hashable, policy: Policy, baseline: _core.Policy | None) -> None:
        self.revision, self._policy, self._baseline = revision, policy, baseline
        self._values: ActionValues | None = None

    @cached_property
    def _steps(self) -> list[int]:
        return native_policy(self._policy).stage_steps()

    def explain(self, agent: _core.Agent, names: Names, state: Any, now: Floats) -> Explanation:
        """`now` is the agent's strategy."""
        legal, visits, rewards, bonuses = map(list, zip(*agent._records(state), strict=True))  # noqa: SLF001
        self._values = self._values or agent._worths(self._baseline)  # noqa: SLF001
        states, actions, *numbers = self._values
        index = names.states.find(state)
        span = slice(0, 0) if index is None else slice(*states.searchsorted(np.array([index, index + 1], np.uint32)))
        found = dict(zip(actions[span].tolist(), zip(*(part[span] for part in numbers), strict=True), strict=True))
        values, errors = np.array([found.get(action, (np.nan, np.nan)) for action in legal]).T

        first = dict(self._supports(names, names.states.label(state), legal, [0])[0])
        deployed = np.array([first.get(action, 0.0) for action in legal])
        advantages = values - values[deployed > 0] @ deployed[deployed > 0]
        columns = {"visits": visits, "reward": rewards, "advantage": advantages, "error": errors, "bonus": bonuses}
        columns |= {"probability": now[legal], "deployed": deployed}
        labels = {"action": names.actions.take(np.array(legal))}
        return Explanation(labels | {name: np.asarray(column) for name, column in columns.items()})

    def exploring_share(self, names: Names, steps: Sequence[tuple[int, int]]) -> float:
        """The share of the (state, action) pairs in `steps` that the policy never plays."""
        every = list(range(len(names.actions)))
        played = {
            state: {action for support in self._supports(names, names.states[state], every) for action, _ in support}
            for state in {state for state, _ in steps}
        }
        return sum(action not in played[state] for state, action in steps) / max(len(steps), 1)

    def _supports(self, names: Names, label: Hashable, legal: list[int], steps: list[int] | None = None) -> Any:
        return completed_supports(self._policy, label, names.actions.copy(), legal, steps or self._steps)
