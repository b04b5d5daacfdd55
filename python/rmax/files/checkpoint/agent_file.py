"""An agent in a file: a JSON header with its labels, and the core's bytes."""

import json
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from rmax import _core
from rmax._support.atomic import Location
from rmax.files.checkpoint import container, labels
from rmax.files.checkpoint.label_classes import LabelClassError
from rmax.model.labels import lost_function
from rmax.model.names import Names


class Checkpoint(NamedTuple):
    algorithm: str
    names: Names
    player: Hashable
    learned: bytes
    """All else, as the core writes it."""
    details: dict[str, Any] | None = None
    """Plain data that the core's bytes do not hold."""


def write(path: Location, saved: Checkpoint) -> None:
    header = {"algorithm": saved.algorithm, "player": labels.encode(saved.player), **labels.encode_names(saved.names)}
    header |= {} if saved.details is None else {"details": saved.details}
    text = json.dumps(header, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    container.write(path, text.encode(errors="surrogatepass"), saved.learned)


def read(path: Location, state: Callable[[Any], Hashable] | None) -> Checkpoint:
    """`state` is the user's function from an observation to a state, for an agent that had one."""
    if state is not None and not callable(state):
        raise TypeError(f"state must be a function, not {state!r}")
    version, text, learned = container.read(path)
    with checking(path):
        if version == 1:
            learned = _core.upgrade_agent(learned)
        header = json.loads(text)
        names = labels.decode_names(header)
        saved = Checkpoint(header["algorithm"], names, labels.decode(header["player"]), learned, header.get("details"))
    if state is not None:
        if names.states.key is not lost_function:
            raise ValueError(f"the agent in {os.fspath(path)} was not made with a function for state; leave it out")
        names.states.key = state
    return saved


@contextmanager
def checking(path: Location) -> Iterator[None]:
    """Reports any error that the file's contents cause as a `ValueError` that names the file."""
    try:
        yield
    except LabelClassError as error:
        raise ValueError(f"{os.fspath(path)} cannot be loaded: {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = str(error) if type(error) is ValueError else f"its header is malformed ({error!r})"
        raise ValueError(f"{os.fspath(path)} is damaged: {cause}") from error
