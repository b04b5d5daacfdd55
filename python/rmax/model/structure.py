"""`Factors` worked out for the actions of a game: its distinct tables and terms, and which of them each pair uses."""

from collections.abc import Hashable
from itertools import product
from typing import Any, NamedTuple

from rmax import _core
from rmax._support import checks
from rmax.model.factors import Factors, Scope, values_of
from rmax.model.labels import Labels

_MOST_PAIRS = 2**16
"""Each pair of actions lists its tables."""


class Part(NamedTuple):
    """A table, or a term of the reward."""

    variable: int | None
    """By position. After the last comes the ending bit, and a term has `None`."""
    scope: tuple[Hashable, ...] | None
    """In the order of the variables. `None` if it is to be learned."""
    action: Hashable
    """The one that it belongs to, or `None` if it is shared."""
    adversary_action: Hashable


class Structure:
    def __init__(self, factors: Factors, actions: Labels, adversary_actions: Labels) -> None:
        """`factors` are those for these actions."""
        _check_actions(factors, actions, adversary_actions)
        values = values_of(factors)
        self._factors = factors
        self._positions = {name: at for at, name in enumerate(values)}
        self.tables: dict[Part, int] = {}
        self.terms: dict[Part, int] = {}
        joint_actions = [
            {
                "families": [self.tables.setdefault(part, len(self.tables)) for part in self._tables(*pair)],
                "terms": sorted({self.terms.setdefault(part, len(self.terms)) for part in self._terms(*pair)}),
            }
            for pair in product(actions.sequence, adversary_actions.sequence)
        ]
        self.native: dict[str, Any] = {
            "variables": [len(labels) for labels in values.values()],
            "actions": {"agent": len(actions), "adversary": len(adversary_actions)},
            "families": [
                {"variable": part.variable, "parents": self._numbers(part), "is_learned": part.scope is None}
                for part in self.tables
            ],
            "terms": [self._numbers(part) for part in self.terms],
            "joint_actions": joint_actions,
        }
        """The core's `Factors`."""
        _core.check_factors(self.native)

    def _tables(self, action: Hashable, adversary_action: Hashable) -> list[Part]:
        factors, parts = self._factors, []
        touched = (factors.touches or {}).get(action, self._positions)
        adversary_touched = (factors.adversary_touches or {}).get(adversary_action, self._positions)
        for name, at in self._positions.items():
            parents = factors.parents(name, action) if callable(factors.parents) else (factors.parents or {}).get(name)
            scope = None if parents is None else self._ordered(parents)
            owners = action if name in touched else None, adversary_action if name in adversary_touched else None
            parts.append(Part(at, scope, *owners))
        if factors.ends is None:
            return [*parts, Part(len(parts), None, action, adversary_action)]
        ends = [*factors.ends(action), Factors.ACTION] if callable(factors.ends) else factors.ends
        return [*parts, self._part(len(parts), ends, action, adversary_action)]

    def _terms(self, action: Hashable, adversary_action: Hashable) -> list[Part]:
        rewards = self._factors.rewards
        both = Factors.ACTION, Factors.ADVERSARY_ACTION
        if rewards is None:
            rewards = [[*self._positions, *both]]
        elif callable(rewards):
            rewards = [[*scope, Factors.ACTION] for scope in rewards(action)]
        return [self._part(None, scope, action, adversary_action) for scope in [*rewards, both]]

    def _part(self, variable: int | None, scope: Scope, action: Hashable, adversary_action: Hashable) -> Part:
        return Part(
            variable,
            self._ordered(scope),
            action if Factors.ACTION in scope else None,
            adversary_action if Factors.ADVERSARY_ACTION in scope else None,
        )

    def _ordered(self, scope: Scope) -> tuple[Hashable, ...]:
        return tuple(name for name in self._positions if name in scope)

    def _numbers(self, part: Part) -> list[int]:
        return [self._positions[name] for name in part.scope or ()]


def _check_actions(factors: Factors, actions: Labels, adversary_actions: Labels) -> None:
    for name, labels in [("touches", actions), ("adversary_touches", adversary_actions)]:
        if labels.grows:
            raise ValueError(f"with Factors, the {labels.kind}s must be given in advance: a count, or their labels")
        known = set(labels.sequence)
        if unknown := [action for action in getattr(factors, name) or () if action not in known]:
            raise ValueError(f"{name} names {unknown[0]!r}, which is not one of the {labels.kind}s")
    checks.within_limit("pairs of actions in a factored game", len(actions) * len(adversary_actions), _MOST_PAIRS)
