"""`FactoredGame`: a known game whose states are tuples."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from rmax import _core
from rmax._support import checks
from rmax._support.checks import Floats
from rmax._support.pickling import State, public, upgraded, versioned
from rmax.model.factors import Factors, values_of
from rmax.model.game import Game, Start, added_attributes, game_from_native
from rmax.model.labels import Labels, Space
from rmax.model.names import Names
from rmax.model.start import start_distribution
from rmax.model.state_tuples import StateTuples
from rmax.model.structure import Part, Structure

Values = dict[Any, Any]
"""By name, the value of each variable in a scope, and of each action that the scope names."""


_MOST_NUMBERS = 10**7
"""In all tables and terms together. Each row is a call of a Python function."""


@public("rmax")
class FactoredGame(Game):
    """A game given by a small table for each variable. Every action is legal in every state.

    `solve`, `evaluate` and `simulate` never list its outcomes. What needs them, such as `to_table` and
    `long_run_value`, takes `flatten()`. Its `r_min` and `r_max` are bounds, which no entry need reach.

    Args:
        factors: Its structure, with all parents given.
        actions: A count, or labels. `adversary_actions` is alike.
        transition: `transition(variable, values, action)` gives the next value's probabilities, as a mapping or in
            the order of the labels. `values` maps each parent to its value, and `action` is `None` for the usual
            table. With an adversary, its action is a fourth argument.
        reward: `reward(values)` gives the term whose scope is the keys of `values`.
        action_reward: `action_reward(action)` gives the term on the actions; with an adversary, it takes both.
        termination: `termination(values)` gives the probability that the episode ends, on the scope `factors.ends`.
        start: A state or a distribution; by default the first state.

    Examples:
        Each of two lamps pays 1 while it is on. An action switches its lamp on, for good: 0 + 1 + 2 in three steps.

        >>> lamps = ["hall", "porch"]
        >>> game = rmax.FactoredGame(
        ...     rmax.Factors(
        ...         variables=dict.fromkeys(lamps, 2),
        ...         parents={lamp: [lamp] for lamp in lamps},
        ...         rewards=[[lamp] for lamp in lamps],
        ...     ),
        ...     actions=lamps,
        ...     transition=lambda lamp, values, action: {1 if action == lamp else values[lamp]: 1.0},
        ...     reward=lambda values: sum(values.values()),
        ... )
        >>> rmax.solve(game, horizon=3).value
        3.0
    """

    _native: _core.FactoredGame
    _numbers: dict[Part, Floats]
    """Of each table and each term."""

    def __init__(
        self,
        factors: Factors,
        actions: Space,
        adversary_actions: Space = 1,
        *,
        transition: Callable[..., Mapping[Any, float] | Sequence[float]],
        reward: Callable[[Values], float],
        action_reward: Callable[..., float] | None = None,
        termination: Callable[[Values], float] | None = None,
        start: Start = None,
    ) -> None:
        if not isinstance(factors, Factors):
            raise TypeError(f"factors must be an rmax.Factors, not {type(factors).__name__}")
        if (termination is None) != (factors.ends is None):
            raise ValueError("give both termination and its scope, Factors(ends=...), or neither")
        names = factored_names(factors, actions, adversary_actions)
        structure = structure_of(names)
        tabulator = _Tabulator(names, structure)
        numbers = {part: tabulator.table(part, transition, termination) for part in structure.tables}
        numbers |= {part: tabulator.term(part, reward, action_reward) for part in structure.terms}
        self._set_up(names, numbers, start_distribution(names.states, names.states[0] if start is None else start))

    def _set_up(self, names: Names, numbers: dict[Part, Floats], start: Floats) -> None:
        structure = structure_of(names)
        tables, terms = [numbers[part] for part in structure.tables], [numbers[part] for part in structure.terms]
        starts = [(int(state), float(start[state])) for state in np.flatnonzero(start)]
        native = _core.FactoredGame(structure.native, tables, terms, starts)
        vars(self).update(_native=native, _names=names, _numbers=numbers)

    @property
    def factors(self) -> Factors:
        """Its structure."""
        return factors_of(self._names)

    def flatten(self) -> Game:
        """The same game with every outcome listed. They can be as many as states x entries."""
        return game_from_native(self._native.flatten(self._names), self._names)

    def swapped(self) -> "FactoredGame":
        """The same game as the adversary sees it: the sides change places, and the rewards change sign."""
        factors = self.factors
        if callable(factors.parents) or callable(factors.rewards) or callable(factors.ends):
            raise ValueError("Factors that are functions of the agent's action cannot be swapped; flatten() the game")
        other: Values = {Factors.ACTION: Factors.ADVERSARY_ACTION, Factors.ADVERSARY_ACTION: Factors.ACTION}
        factors = replace(
            factors,
            touches=factors.adversary_touches,
            adversary_touches=factors.touches,
            rewards=factors.rewards and [[other.get(name, name) for name in scope] for scope in factors.rewards],
            ends=factors.ends and [other.get(name, name) for name in factors.ends],
        )
        numbers = {
            part._replace(action=part.adversary_action, adversary_action=part.action): (
                0.0 - array if part.variable is None else array
            )
            for part, array in self._numbers.items()
        }
        names = factored_names(factors, self._names.adversary_actions, self._names.actions)
        game = FactoredGame.__new__(FactoredGame)
        game._set_up(names, numbers, self.start)  # noqa: SLF001
        return game

    def __getstate__(self) -> State:
        attributes = added_attributes(type(self), vars(self))
        numbers = {tuple(part): array for part, array in attributes.pop("_numbers").items()}
        start = {int(state): float(self.start[state]) for state in np.flatnonzero(self.start)}
        return versioned(
            {"names": self._names.describe(), "numbers": numbers, "start": start, "attributes": attributes}
        )

    def __setstate__(self, state: State) -> None:
        state = upgraded("factored game", state)
        names = Names.from_description(state["names"])
        start = np.zeros(len(names.states))
        start[list(state["start"])] = list(state["start"].values())
        vars(self).update(state["attributes"])
        self._set_up(names, {Part(*part): array for part, array in state["numbers"].items()}, start)


def factored_names(
    factors: Factors,
    actions: Space | Labels,
    adversary_actions: Space | Labels,
    key: Callable[[Any], Hashable] | None = None,
) -> Names:
    """Labels whose states carry the `factors`. `key` is the user's function from an observation to a state."""
    names = Names.of(1, actions, adversary_actions)
    return names._replace(states=StateTuples(factors.for_actions(names.actions.sequence), key))


def factors_of(names: Names) -> Factors:
    assert isinstance(names.states, StateTuples)
    return names.states.factors


def structure_of(names: Names) -> Structure:
    return Structure(factors_of(names), names.actions, names.adversary_actions)


class _Tabulator:
    """Calls the user's functions for every row, and says where one gives a wrong answer."""

    def __init__(self, names: Names, structure: Structure) -> None:
        self._values = values_of(factors_of(names))
        self._has_adversary = len(names.adversary_actions) > 1
        sizes = [*map(len, self._values.values()), 2]
        count = sum(
            math.prod(len(self._values[name]) for name in part.scope or ())
            * (1 if part.variable is None else sizes[part.variable])
            for part in [*structure.tables, *structure.terms]
        )
        if count > _MOST_NUMBERS:
            raise MemoryError(
                f"the tables and the terms would hold {count} numbers, above the limit of {_MOST_NUMBERS}; "
                "give smaller scopes in parents, touches and rewards"
            )

    def table(
        self, part: Part, transition: Callable[..., Any], termination: Callable[[Values], float] | None
    ) -> Floats:
        if part.variable == len(self._values):
            if termination is None:
                return np.array([1.0, 0.0])
            ends = [
                checks.probability(f"termination({row})", termination(row)) for row in self._rows_with_actions(part)
            ]
            return np.array([[1 - probability, probability] for probability in ends]).ravel()
        variable = list(self._values)[part.variable or 0]
        if part.scope is None:
            raise ValueError(f"a FactoredGame needs the parents of {variable!r}; only an agent can learn them")
        calls: list[tuple[Any, ...]] = [(variable, row, *self._actions(part)) for row in self._rows(part)]
        return np.array([self._distribution(call, transition(*call)) for call in calls]).ravel()

    def term(self, part: Part, reward: Callable[[Values], float], action_reward: Callable[..., float] | None) -> Floats:
        if part.scope:
            return np.array([_finite(f"reward({row})", reward(row)) for row in self._rows_with_actions(part)])
        if part.action is None or part.adversary_action is None:
            raise ValueError("a scope in rewards has no variable; give a term on the actions alone as action_reward")
        actions = self._actions(part)
        return np.array([0.0 if action_reward is None else _finite(f"action_reward{actions}", action_reward(*actions))])

    def _actions(self, part: Part) -> tuple[Hashable, ...]:
        return (part.action, part.adversary_action) if self._has_adversary else (part.action,)

    def _rows(self, part: Part) -> Iterator[Values]:
        scope = part.scope or ()
        return (dict(zip(scope, row, strict=True)) for row in product(*(self._values[name] for name in scope)))

    def _rows_with_actions(self, part: Part) -> Iterator[Values]:
        actions = {Factors.ACTION: part.action, Factors.ADVERSARY_ACTION: part.adversary_action}
        named = {name: action for name, action in actions.items() if action is not None}
        return (row | named for row in self._rows(part))

    def _distribution(self, call: tuple[Any, ...], given: Any) -> Floats:
        labels = self._values[call[0]]
        where = f"transition{call!r}"
        if isinstance(given, Mapping):
            if unknown := [value for value in given if value not in labels]:
                raise ValueError(f"{where} leads to {unknown[0]!r}, which is not a value of {call[0]!r}")
            given = [given.get(value, 0.0) for value in labels]
        row = checks.floats(where, given, (len(labels),))
        if not checks.is_distribution(row):
            raise ValueError(f"{where} must be probabilities that sum to 1, not {row.tolist()}")
        return row


def _finite(where: str, reward: object) -> float:
    if not math.isfinite(number := checks.reward(where, reward)):
        raise ValueError(f"{where} is {number}; a reward must be finite")
    return number
