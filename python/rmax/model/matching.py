"""A player's labels, found among a game's.

Labels are matched by value. A player made with a count has the labels `0 .. count - 1`. These match by value if all
of the game's labels are among them, and otherwise by position. Where the two readings conflict, the player is refused.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from rmax._core import NOWHERE
from rmax._support.checks import Indices
from rmax.model.continuous import require_listed
from rmax.model.labels import Labels
from rmax.model.state_tuples import StateTuples

_TRANSLATIONS: WeakKeyDictionary[Labels, dict[int, Indices | None]] = WeakKeyDictionary()
"""By a game's labels and a count, their translation. A short run would otherwise spend its time on finding it."""

_SHOWN_BY_POSITION: WeakSet[Labels] = WeakSet()
"""The labels whose positions an environment has shown. A player made with a count may have learned those positions."""


def note_shown_by_position(labels: Labels) -> None:
    if labels not in _SHOWN_BY_POSITION:
        _SHOWN_BY_POSITION.add(labels)
        _TRANSLATIONS.pop(labels, None)


def as_named_by(own: Labels, of_game: Labels, owner: str) -> Labels:
    """What a player with the labels `own` calls each of a game's, in the game's order."""
    if own.are_positions is not False and not (own.grows and of_game.are_positions):
        return Labels(own.kind, len(of_game))
    if own.items is not None or of_game.items is None:
        return of_game
    numbers = _numbers_below(len(own), of_game)
    if len(numbers) == len(of_game):
        if of_game in _SHOWN_BY_POSITION and has_misplaced_numbers(of_game):
            raise ValueError(
                f"{owner} has the {own.kind}s 0 to {len(own) - 1}, which may be the game's labels, or their positions "
                "as its environment has shown them; make the agent by for_env of the one that it learns in. A policy "
                "goes by position as numpy.asarray(policy)"
            )
        return Labels(own.kind, numbers.values())
    if misplaced := [number for at, number in numbers.items() if number != at]:
        odd = next(label for at, label in enumerate(of_game.items) if at not in numbers)
        raise ValueError(
            f"{owner} has the {own.kind}s 0 to {len(own) - 1}. They are not the game's labels, which include {odd!r}, "
            f"and as positions they would mistake its {own.kind} {misplaced[0]}; give it the game's labels, as for_env "
            "does, or pass a bare array, which goes by position"
        )
    return Labels(own.kind, len(of_game))


def translation(own: Labels, of_game: Labels, owner: str, needed: Callable[[], Any] = lambda: True) -> Indices | None:
    """For each of a game's labels its index in `own`, or `NOWHERE`. `None` if the indices agree already.

    Unless `own` grows, it must have those of the game's labels that `needed` marks.
    """
    require_listed(own, "a Game")
    if own.items is not None or own.are_positions is not False or of_game.items is None:
        return _translation(own, of_game, owner, needed)
    if len(own) not in (by_count := _TRANSLATIONS.setdefault(of_game, {})):
        by_count[len(own)] = _translation(own, of_game, owner, needed)
    return by_count[len(own)]


def _translation(own: Labels, of_game: Labels, owner: str, needed: Callable[[], Any]) -> Indices | None:
    wanted = as_named_by(own, of_game, owner)
    if own.items is None and wanted.items is None and len(own) != len(wanted):
        raise ValueError(f"{owner} has {len(own)} {own.kind}s, but the game has {len(wanted)}")
    if own.items == wanted.items or _have_same_variables(own, wanted, owner):
        return None
    found = np.array(wanted.items if own.items is None else own.positions(wanted.sequence), np.uint32)
    if not own.grows and NOWHERE in found and (lacking := (found == NOWHERE) & needed()).any():
        raise ValueError(f"{owner} does not have the game's {own.kind} {wanted[int(lacking.argmax())]!r}")
    count = len(own) if own.items is None else len(wanted)
    return None if len(found) == count and (found == np.arange(count)).all() else found


def has_misplaced_numbers(labels: Labels) -> bool:
    """Whether some label is a number that is also the position of a different label."""
    return any(number != at for at, number in _numbers_below(len(labels), labels).items())


def _numbers_below(count: int, labels: Labels) -> dict[int, int]:
    """By position, the listed labels that equal one of the numbers `0 .. count - 1`."""
    items = labels.items
    if not isinstance(items, list) or not any(issubclass(kind, int | float) for kind in set(map(type, items))):
        return {}
    numbers = ((at, label) for at, label in enumerate(items) if isinstance(label, int | float))
    return {at: int(number) for at, number in numbers if 0 <= number < count and number % 1 == 0}


def _have_same_variables(own: Labels, of_game: Labels, owner: str) -> bool:
    if not (isinstance(own, StateTuples) and isinstance(of_game, StateTuples)):
        return False
    mine, theirs = own.sequence.values, of_game.sequence.values
    if mine.keys() == theirs.keys() and list(mine) != list(theirs):
        raise ValueError(f"{owner} has its variables in another order than the game: {list(mine)}")
    return list(map(list, mine.values())) == list(map(list, theirs.values()))
