"""An agent in a file. `docs/checkpoints.md` gives the format."""

import json
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from rmax._support.atomic import Location
from rmax.files.checkpoint import container, labels
from rmax.model.labels import Names

_KINDS = {"states": "state", "actions": "action", "adversary_actions": "adversary_action"}


class Checkpoint(NamedTuple):
    algorithm: str
    names: Names
    player: Hashable
    durable: bytes
    plan: bytes


def write(path: Location, saved: Checkpoint) -> None:
    header = {"algorithm": saved.algorithm, "player": labels.encode(saved.player)}
    header |= {name: labels.describe(getattr(saved.names, name)) for name in _KINDS}
    text = json.dumps(header, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    container.write(path, text.encode(errors="surrogatepass"), saved.durable, saved.plan)


def read(path: Location, state: Callable[[Any], Hashable] | None) -> Checkpoint:
    """`state` is the user's function from an observation to a state, for an agent that had one."""
    if state is not None and not callable(state):
        raise TypeError(f"state must be a function, not {state!r}")
    text, durable, plan = container.read(path)
    with checking(path):
        header = json.loads(text)
        names = Names(*(labels.restore(kind, header[name]) for name, kind in _KINDS.items()))
        saved = Checkpoint(header["algorithm"], names, labels.decode(header["player"]), durable, plan)
    if state is not None:
        if names.states.key is not labels.lost_function:
            raise ValueError(f"the agent in {os.fspath(path)} was not made with a function for state; leave it out")
        names.states.key = state
    return saved


@contextmanager
def checking(path: Location) -> Iterator[None]:
    """Blames the file for whatever its contents cause."""
    try:
        yield
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        cause = str(error) if type(error) is ValueError else f"its header is malformed ({error!r})"
        raise ValueError(f"{os.fspath(path)} is damaged: {cause}") from error
