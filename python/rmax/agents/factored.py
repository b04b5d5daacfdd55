"""The `Factors` that an agent has learned."""

from collections.abc import Sequence
from dataclasses import replace

from rmax.model.factored_game import factors_of, structure_of
from rmax.model.factors import Factors
from rmax.model.names import Names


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
