"""`Factors`: which parts of a game depend on which."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from rmax._support.pickling import Result, public
from rmax.model.labels import Labels, Space

Scope = Iterable[Hashable]
"""The names of some variables."""


@public("rmax.model")
@dataclass(frozen=True)
class Lookup(Result):
    """What a user's function returned for each of its arguments. Unlike the function, it can be saved."""

    results: dict[tuple[Hashable, ...], Any]

    def __call__(self, *arguments: Hashable) -> Any:
        return self.results[arguments]


@public("rmax")
@dataclass(frozen=True)
class Factors(Result):
    """The structure of a factored game. A state is a tuple with a value for each variable, in their order.

    Given the state and the actions, the variables move independently, each by a table on its parents:
    `P(s' | s, a, b) = prod_i P_i(s'_i | parents_i(s), a, b)`. The reward is a sum of terms, each on a few variables.

    Args:
        variables: By name, a count or the labels of its values. `for_env` can take them from the observations.
        parents: By variable, those that its next value depends on; or a function of the variable and the action.
            `None`, for all variables or for one, has an agent learn them.
        touches: By action, the variables whose tables it changes; by default all. Any other moves by its usual
            table, which all such actions share. `adversary_touches` is alike.
        rewards: The scope of each term; by default one term on everything. One more term is on the two actions.
            A scope may also name `Factors.ACTION` and `Factors.ADVERSARY_ACTION`. A function of the action may give
            terms that are that action's own.
        ends: The scope of the probability that the episode ends, or a function of the action. Without it, a
            `FactoredGame` never ends, and an agent learns the scope.

    Examples:
        An agent that is told this structure, and no number, learns to keep both lamps on.

        >>> factors = rmax.Factors(
        ...     variables={"hall": 2, "porch": 2},
        ...     parents={"hall": ["hall"], "porch": ["porch"]},
        ...     touches={"hall": ["hall"], "porch": ["porch"], "wait": []},
        ...     rewards=[["hall"], ["porch"]],
        ... )
        >>> agent, state = rmax.RMax(factors, ["hall", "porch", "wait"], discount=0.9, seed=0), (0, 0)
        >>> for _ in range(1000):
        ...     switch = agent.act(state)
        ...     lamps = state[0] ^ (switch == "hall"), state[1] ^ (switch == "porch")
        ...     agent.observe(state, switch, sum(state), lamps)
        ...     state = lamps
        >>> [agent.policy().act(lamps) for lamps in [(0, 1), (1, 0), (1, 1)]]
        ['hall', 'porch', 'wait']
    """

    ACTION: ClassVar[str] = "<action>"
    """Stands for the agent's action in a scope of `rewards` or `ends`."""
    ADVERSARY_ACTION: ClassVar[str] = "<adversary action>"
    """Stands for the adversary's."""

    variables: Mapping[Any, Space] | None = None
    parents: Mapping[Any, Scope | None] | Callable[[Any, Any], Scope | None] | None = None
    touches: Mapping[Any, Scope] | None = None
    adversary_touches: Mapping[Any, Scope] | None = None
    rewards: Iterable[Scope] | Callable[[Any], Iterable[Scope]] | None = None
    ends: Scope | Callable[[Any], Scope] | None = None

    def __post_init__(self) -> None:
        """Copies what was given, so that it cannot change later, and checks the names once they are known."""
        fields = vars(self)
        if self.variables is not None:
            fields["variables"] = {name: _values(name, space) for name, space in _items("variables", self.variables)}
            if not self.variables or self.ACTION in self.variables or self.ADVERSARY_ACTION in self.variables:
                raise ValueError("variables must name at least one variable, and no action")
        if self.parents is not None and not callable(self.parents):
            fields["parents"] = {
                name: None if scope is None else self._scope(f"parents[{name!r}]", scope)
                for name, scope in _items("parents", self.parents)
            }
            self._scope("parents", self.parents)
            if missing := [name for name in self.variables or () if name not in self.parents]:
                raise ValueError(f"parents lacks the variable {missing[0]!r}; give its parents, or None to learn them")
        for field in ("touches", "adversary_touches"):
            if fields[field] is not None:
                given = _items(field, fields[field])
                fields[field] = {action: self._scope(f"{field}[{action!r}]", scope) for action, scope in given}
        if self.rewards is not None and not callable(self.rewards):
            fields["rewards"] = self._scopes("rewards", self.rewards)
        if self.ends is not None and not callable(self.ends):
            fields["ends"] = self._scope("ends", self.ends, has_actions=True)

    def for_actions(self, actions: Iterable[Hashable]) -> "Factors":
        """The same, with each function replaced by what it returns for these actions."""
        if self.variables is None:
            raise ValueError("the Factors have no variables; give them, or let for_env take them from an environment")
        lookups: dict[str, Any] = {}
        actions = list(actions)
        if callable(self.parents):
            given = {(name, action): self.parents(name, action) for name in self.variables for action in actions}
            lookups["parents"] = {
                key: None if scope is None else self._scope(f"parents{key!r}", scope) for key, scope in given.items()
            }
        if callable(self.rewards):
            lookups["rewards"] = {(a,): self._scopes(f"rewards({a!r})", self.rewards(a)) for a in actions}
        if callable(self.ends):
            lookups["ends"] = {(a,): self._scope(f"ends({a!r})", self.ends(a), has_actions=True) for a in actions}
        replaced: dict[str, Any] = {field: Lookup(results) for field, results in lookups.items()}
        return replace(self, **replaced)

    def _scopes(self, where: str, scopes: Iterable[Scope]) -> tuple[tuple[Hashable, ...], ...]:
        listed = _listed(where, scopes, "scopes")
        return tuple(self._scope(f"{where}[{at}]", scope, has_actions=True) for at, scope in enumerate(listed))

    def _scope(self, where: str, scope: Scope, *, has_actions: bool = False) -> tuple[Hashable, ...]:
        names = _listed(where, scope, "variables")
        allowed = [*(self.variables or names), *([self.ACTION, self.ADVERSARY_ACTION] if has_actions else [])]
        for name in names:
            if name not in allowed:
                raise ValueError(f"{where} names {name!r}, which is not one of the variables")
        return tuple(dict.fromkeys(names))


def values_of(factors: Factors) -> dict[Hashable, Sequence[Hashable]]:
    """The labels of each variable's values."""
    return {name: Labels("state", space).sequence for name, space in (factors.variables or {}).items()}


def describe_factors(factors: Factors) -> list[Any]:
    """Plain data, from which `factors_from_description` makes the same. Any function must be a `Lookup`."""
    return [(name, isinstance(part, Lookup), getattr(part, "results", part)) for name, part in vars(factors).items()]


def factors_from_description(description: list[Any]) -> Factors:
    parts: dict[str, Any] = {name: Lookup(part) if is_lookup else part for name, is_lookup, part in description}
    return Factors(**parts)


def _values(name: Hashable, space: Space) -> int | tuple[Hashable, ...]:
    try:
        if space is None:
            raise TypeError("its values must be a count or a list of labels, not None")
        labels = Labels("value", space)
    except (TypeError, ValueError) as error:
        raise type(error)(f"variables[{name!r}]: {error}") from None
    return len(labels) if labels.items is None else tuple(labels.items)


def _items(name: str, mapping: Mapping[Any, Any]) -> Iterable[tuple[Any, Any]]:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must be a mapping, not {type(mapping).__name__}")
    return mapping.items()


def _listed(where: str, items: Iterable[Any], kind: str) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(f"{where} must be a list of {kind}, not {items!r}")
    return list(items)
