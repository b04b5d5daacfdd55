"""Classes as a user might define them. Saved files name them, so they keep their names and this module."""

import enum
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import rmax


class Diarist(rmax.RMax):
    def __init__(self, *sizes, version="first", **options):
        super().__init__(*sizes, **options)
        self.version, self.seen, self.itself = version, [], self

    def act(self, state, *masks):
        self.seen.append(state)
        return super().act(state, *masks)


class Pennies(rmax.Game):
    def __init__(self, stake):
        super().__init__([[[stake, -stake], [-stake, stake]]], [[[[1], [1]], [[1], [1]]]], actions=["heads", "tails"])
        vars(self)["stake"] = stake


def is_leaning_right(observation):
    return bool(observation[2] > 0)


class Colour(enum.Enum):
    RED = "r"
    GREEN = ("g", 1)


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Doors(enum.Flag):
    FRONT = 1
    BACK = 2


class Cell(NamedTuple):
    row: int
    colour: Colour


@dataclass(frozen=True)
class Room:
    @dataclass(frozen=True, slots=True)
    class Lamp:
        level: Level

    cell: Cell
    lamps: frozenset
    notes: list = field(default_factory=list, compare=False)

    def __post_init__(self):
        object.__setattr__(self, "n_lamps", len(self.lamps))

    @cached_property
    def unsaveable_cache(self):
        return object()


@dataclass(frozen=True, eq=False)
class Unique:
    number: int
