"""The `Policy` of an agent whose states are `Continuous`."""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax import _core
from rmax._support.checks import Floats
from rmax._support.pickling import State, public, upgraded, versioned
from rmax.model import frames
from rmax.model.continuous import Vectors, rows
from rmax.model.labels import Labels, freeze_each
from rmax.model.names import labels_from_description
from rmax.model.policy import Policy
from rmax.model.rules import Support


@public("rmax.model")
class ContinuousPolicy(Policy):
    """It interpolates Q-values between the states that it was planned on, and plays the best legal action."""

    def __init__(self, values: _core.ContinuousPolicy, actions: Labels, discount: float | None) -> None:
        if values.actions != len(actions):
            raise ValueError("its header does not fit its values")
        self._values, self._states, self._actions = values, Vectors(values.dimensions), actions
        self.discount, self._step, self._seed, self._random = discount, 0, None, None

    @property
    def _native(self) -> NoReturn:  # type: ignore[override]
        raise ValueError("a policy for Continuous states has no table of strategies; call its act or act_many")

    @property
    def states(self) -> Sequence[Hashable]:
        """The states that it was planned on. It acts in any other too."""
        return tuple(freeze_each(anchors(self)))

    @property
    def horizon(self) -> None:
        """It is stationary."""

    def act_many(self, states: Any, legal: Any = None, *, steps: ArrayLike | None = None) -> Any:
        """The action for each row of `states`, as `Policy.act_many` returns them."""
        all_q_values = q_values(self, states)
        if legal is None:
            return self._actions.forms_of(all_q_values.argmax(axis=1))
        legal = frames.per_step("legal", legal, len(all_q_values))
        return self._actions.forms_of(np.fromiter(map(self._best, all_q_values.tolist(), legal), np.int64))

    def to_table(self) -> dict[str, NDArray[Any]]:
        """The columns `state`, `action` and `probability`, with a row for each state that it was planned on."""
        best = q_values(self, anchors(self)).argmax(axis=1)
        states = np.fromiter(self.states, object, len(best))
        return {"state": states, "action": self._actions.take(best), "probability": np.ones(len(best))}

    def __contains__(self, state: Any) -> bool:
        """Whether `state` is a vector that it can act on."""
        try:
            return bool(self._values.q_values(state))
        except (TypeError, ValueError):
            return False

    def _support(self, state: Any, index: int | None, legal: Any, step: int) -> tuple[Labels, Support]:
        return self._actions, [(self._best(self._values.q_values(state), legal), 1.0)]

    def _best(self, q_values: list[float], legal: Any) -> int:
        if legal is None:
            return q_values.index(max(q_values))
        if not (allowed := self._actions.allowed(legal, "legal")):
            raise ValueError("there is no legal action")
        return max(allowed, key=q_values.__getitem__)

    def __getstate__(self) -> State:
        attributes = {name: value for name, value in vars(self).items() if name != "_states"}
        values, actions = attributes.pop("_values").to_bytes(), attributes.pop("_actions").describe()
        return versioned({"values": values, "actions": actions, "attributes": attributes})

    def __setstate__(self, state: State) -> None:
        state = upgraded("policy", state)
        values = _core.ContinuousPolicy.from_bytes(state["values"])
        ContinuousPolicy.__init__(self, values, labels_from_description("action", state["actions"]), None)
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        return f"<Policy: Continuous states of length {self._values.dimensions}, {len(self._actions)} actions>"


def native_values(policy: ContinuousPolicy) -> _core.ContinuousPolicy:
    return policy._values  # noqa: SLF001


def anchors(policy: ContinuousPolicy) -> Floats:
    """The states that it was planned on, with a row for each."""
    values = native_values(policy)
    return values.anchors().reshape(-1, values.dimensions)


def q_values(policy: ContinuousPolicy, states: Any) -> Floats:
    """By state and action."""
    values = native_values(policy)
    return values.all_q_values(rows("states", states)).reshape(-1, values.actions)
