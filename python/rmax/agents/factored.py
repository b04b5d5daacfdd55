"""What an agent needs in order to be made with `Factors`, and to show those that it has learned."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rmax.adapters.live import spaces
from rmax.model.factored_game import FactoredGame, factors_of, structure_of
from rmax.model.factors import Factors
from rmax.model.game import Game, names_of
from rmax.model.labels import Labels
from rmax.model.names import Names
from rmax.model.state_tuples import StateTuples


class Observed(NamedTuple):
    """Stands in for `n_states` where the user's function makes a state of each observation."""

    factors: Factors
    key: Callable[[Any], Hashable]


def for_game(factors: Factors | None, game: Game, takes_factors: bool) -> Factors | Labels:
    """What stands for `n_states` in a known game."""
    states = names_of(game).states
    if factors is None:
        return game.factors if takes_factors and isinstance(game, FactoredGame) else states
    has_variables = factors.variables is None and isinstance(states, StateTuples)
    return replace(factors, variables=factors_of(names_of(game)).variables) if has_variables else factors


def for_space(factors: Factors, space: Any, state: Callable[[Any], Hashable] | None) -> Factors | Observed:
    """What stands for `n_states` in a live environment whose observations are in `space`."""
    if state is not None:
        spaces.states(space, state)
        return Observed(factors, state)
    return replace(factors, variables=spaces.variables(space)) if factors.variables is None else factors


def with_learned_parents(names: Names, parents: Sequence[Sequence[int]]) -> Factors:
    """`parents` are the core's, by table. A variable whose parents were learned gets those of all its tables."""
    factors = factors_of(names)
    variables = list(factors.variables or ())
    found: list[set[int]] = [set() for _ in range(len(variables) + 1)]
    learned = set()
    for part, own in zip(structure_of(names).tables, parents, strict=True):
        assert part.variable is not None
        found[part.variable].update(own)
        learned |= {part.variable} if part.scope is None else set()
    *scopes, ends = ([variables[at] for at in sorted(numbers)] for numbers in found)
    if learned - {len(variables)}:
        factors = replace(factors, parents=dict(zip(variables, scopes, strict=True)))
    if factors.ends is None and ends:
        factors = replace(factors, ends=[*ends, Factors.ACTION, Factors.ADVERSARY_ACTION])
    return factors
