"""Saving an agent while it plays, and when its run ends in any way."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rmax._support.atomic import InUseError, Location
from rmax.agents.base import Agent
from rmax.agents.saving import write_checkpoint

PAUSE = 2.0
"""The least seconds between checkpoints. A large agent waits longer, so that saving takes under a tenth of the time."""

_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Autosave:
    """Whoever runs the agent asks `is_due` often and, if so, calls `write`."""

    def __init__(self, agent: Agent, path: Location) -> None:
        self._agent = agent
        self._path = path
        self._asked_at = 0.0
        self._due_at = 0.0

    def is_due(self) -> bool:
        self._asked_at = time.monotonic()
        return self._asked_at >= self._due_at

    def write(self, learned: bytes | None = None) -> None:
        """A loop in Rust that has the agent in use must hand over the core's part of the checkpoint."""
        with suppress(InUseError):  # The next checkpoint, or the last, tries again.
            write_checkpoint(self._agent, self._path, learned)
        now = time.monotonic()
        self._due_at = now + max(PAUSE, 10 * (now - self._asked_at))


@contextmanager
def autosaving(agent: object, path: Location | None) -> Iterator[Autosave | None]:
    """Also saves the agent at the end: a normal one, an exception, Ctrl-C, SIGTERM or SIGHUP."""
    if path is None:
        yield None
        return
    if not isinstance(agent, Agent):
        raise TypeError(f"save needs an agent of rmax's, which {type(agent).__name__} is not")
    steps_before = agent.stats.steps
    with _unwinding_on_stop_signals():
        try:
            try:
                yield Autosave(agent, path)
            except Exception as error:
                _save_after_error(agent, path, steps_before, error)
                raise
            agent.save(path)
        except (KeyboardInterrupt, SystemExit):  # They may also have cut one of the saves above short.
            agent.save(path)
            raise


def _save_after_error(agent: Agent, path: Location, steps_before: int, error: Exception) -> None:
    try:
        # A call that was refused before its first step must not replace the file.
        if agent.stats.steps > steps_before:
            agent.save(path)
    except Exception as failure:
        error.add_note(f"the agent could not be saved to {os.fspath(path)}: {failure}")


@contextmanager
def _unwinding_on_stop_signals() -> Iterator[None]:
    """A signal that would end the process at once raises `SystemExit` inside the block, and ends it afterwards.

    A signal that the program handles or ignores is left alone. Only the main thread can handle any.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    taken_over = [number for number in _STOP_SIGNALS if is_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    process = os.getpid()
    received: int | None = None

    def unwind(number: int, _frame: object) -> None:
        nonlocal received
        if os.getpid() != process:  # A child that the environment forked has nothing to save.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif received is None:  # A closing terminal often signals twice, and the second must not stop the save.
            received = number
            raise SystemExit(128 + number)

    try:
        for number in taken_over:
            signal.signal(number, unwind)
        yield
    except SystemExit:
        if received is not None:
            signal.signal(received, signal.SIG_DFL)
            signal.raise_signal(received)
        raise
    finally:
        for number in taken_over:
            if signal.getsignal(number) is unwind:
                signal.signal(number, signal.SIG_DFL)
