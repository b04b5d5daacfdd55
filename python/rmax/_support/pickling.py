"""Pickles that later releases can open: each has a public name for its class, and versioned, named data."""

from collections.abc import Callable
from typing import Any, TypeVar

VERSION = 2
"""Of the data in all of rmax's pickles. Those of version 1 did not state it."""

_VERSION_KEY = "pickle version"
"""It holds a space, so that it cannot be the name of an attribute."""

State = dict[str, Any]

UPGRADES: dict[tuple[str, int], Callable[[Any], State]] = {}
"""By kind of object and version, what turns its state into the next version's. The migrations fill this in."""

_Class = TypeVar("_Class", bound=type)


def public(module: str) -> Callable[[_Class], _Class]:
    """Makes pickles name a class by the `module` that exports it, so that the file which defines it is free to move."""

    def rename(kind: _Class) -> _Class:
        kind.__module__ = module
        return kind

    return rename


def versioned(state: State) -> State:
    """What `__getstate__` returns."""
    return {_VERSION_KEY: VERSION, **state}


def upgraded(kind: str, state: Any) -> State:
    """What `__setstate__` was given, as the current version would have written it."""
    written = state.get(_VERSION_KEY, 1) if isinstance(state, dict) else 1
    if written > VERSION:
        raise ValueError(f"this pickled {kind} has version {written}, which is newer than {VERSION}; upgrade rmax")
    for version in range(written, VERSION):
        state = UPGRADES[kind, version](state)
    current: State = state
    return current


class Result:
    """The base of results, whose attributes are all public. One that is added later needs a default."""

    def __getstate__(self) -> State:
        return versioned({"attributes": dict(vars(self))})

    def __setstate__(self, state: State) -> None:
        vars(self).update(upgraded("result", state)["attributes"])
