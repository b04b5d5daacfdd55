"""`Names`: the three kinds of label, together."""

import math
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from rmax._core import NOWHERE
from rmax._native.protocols import Contradiction
from rmax._support.pickling import State
from rmax.model.continuous import Vectors
from rmax.model.contradictions import explain
from rmax.model.factors import factors_from_description
from rmax.model.labels import KEYS_BY_WORD, Labels, Space, freeze
from rmax.model.matching import has_misplaced_numbers
from rmax.model.rules import point_of
from rmax.model.state_tuples import StateTuples


class Sizes(NamedTuple):
    """(S, A, B): the shape of an array with a cell for each entry."""

    states: int
    actions: int
    adversary_actions: int = 1


class Names(NamedTuple):
    """All the labels of a game or an agent."""

    states: Labels
    actions: Labels
    adversary_actions: Labels

    @classmethod
    def of(cls, states: Space | Labels, actions: Space | Labels, adversary_actions: Space | Labels) -> "Names":
        def labels(kind: str, space: Space | Labels) -> Labels:
            return space.copy(kind) if isinstance(space, Labels) else Labels(kind, space)

        return cls(labels("state", states), labels("action", actions), labels("adversary_action", adversary_actions))

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.states), len(self.actions), len(self.adversary_actions))

    @property
    def is_continuous(self) -> bool:
        return isinstance(self.states, Vectors)

    @property
    def fixed_entries(self) -> float | None:
        """The most entries that there can be, unless labels grow."""
        return None if any(labels.grows for labels in self) else float(math.prod(self.sizes))

    def describe(self) -> State:
        """Plain data, from which `from_description` makes the same names."""
        return {kinds: labels.describe() for kinds, labels in self._asdict().items()}

    @classmethod
    def from_description(cls, description: State) -> "Names":
        return cls(*(labels_from_description(kinds.removesuffix("s"), description[kinds]) for kinds in cls._fields))

    def actions_of(self, adversary: bool) -> Labels:
        return self.adversary_actions if adversary else self.actions

    def swapped(self) -> "Names":
        """The same labels, not copies, as the adversary sees them."""
        return Names(self.states, self.adversary_actions, self.actions)

    def goes_by_position_against(self, other: "Names") -> bool:
        """Whether a number may mean a position here, but a different state or action in `other`."""
        pairs = zip(self, other, strict=True)
        return any(own.are_positions and not theirs.grows and has_misplaced_numbers(theirs) for own, theirs in pairs)

    def go_by_position(self) -> None:
        """Marks the counts and the growing labels as positions in a game's labels."""
        for labels in self:
            if (labels.items is None or labels.grows) and labels.key in (None, freeze):
                labels.are_positions = True

    def warn_of(self, contradictions: list[Contradiction], stacklevel: int) -> None:
        """Tells the user where a factored agent's samples contradict its `Factors`."""
        for contradiction in contradictions:
            message = f"the samples contradict the Factors, so the policy may be poor: {explain(contradiction, *self)}"
            warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)

    def place(self, subject: str, state: int, action: int | None, adversary_action: int | None) -> str:
        """How an error names a place, such as `transitions[3, 1]`."""
        where = [self.states[state]]
        if action is not None:
            where.append(self.actions[action])
        if adversary_action is not None and (action is None or len(self.adversary_actions) > 1):
            where.append(self.adversary_actions[adversary_action])
        if subject in ("action", "adversary_action"):
            return f"{subject} {where[-1]!r} in state {where[0]!r}"
        return f"{subject}{where!r}"

    def unexplained(self, entry: tuple[int, int, int], seen: tuple[int, float], known: list[tuple[int, float]]) -> str:
        """The error for a step that is none of its entry's `known` outcomes. Each is a next state and a reward."""

        def words(next_state: int, reward: float) -> str:
            reached = "the episode's end" if next_state == NOWHERE else f"next state {self.states[next_state]!r}"
            return f"{reached} with reward {reward:.12g}"

        def distance(outcome: tuple[int, float]) -> tuple[bool, float, float]:
            own, other = (None if at == NOWHERE else _point(self.states[at]) for at in (outcome[0], seen[0]))
            apart = math.dist(own, other) if own and other and len(own) == len(other) else math.inf
            return outcome[0] != seen[0], apart, abs(outcome[1] - seen[1])

        nearest = "; ".join(words(*outcome) for outcome in sorted(known, key=distance)[:3])
        return (
            f"no noise value explains {self.place('step', *entry)}: it gave {words(*seen)}. The nearest are {nearest}"
        )


def labels_from_description(kind: str, description: State) -> Labels:
    """The reverse of `Labels.describe`."""
    match description:
        case {"count": int(count)}:
            labels = Labels(kind, count)
        case {"dimensions": int() | None as dimensions} if kind == "state":
            labels = Vectors(dimensions)
        case {"forms": list(forms)}:
            labels = Labels.of_forms(kind, forms)
        case {"factors": list(factors), "key": key}:
            labels = StateTuples(factors_from_description(factors), _key(key))
        case {"labels": list(items), "grows": bool(grows), "key": key}:
            labels = Labels(kind, None, _key(key))
            labels.restore(items, grows=grows)
        case _:
            raise ValueError(f"the {kind}s are not described")
    is_unspecified = "count" in description and "positions" not in description
    labels.are_positions = None if is_unspecified else description.get("positions") is True
    return labels


def _point(state: Hashable) -> Sequence[float]:
    return point_of(state if isinstance(state, tuple) else (state,))


def _key(word: Any) -> Any:
    return KEYS_BY_WORD[word] if isinstance(word, str) else word
