"""Saving an agent while it plays."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rmax._support.atomic import Location
from rmax.agents.base import Agent

PAUSE = 2.0
"""The least seconds between checkpoints. A large agent waits longer, so that saving takes under a tenth of the time."""


class Autosave:
    """Whoever runs the agent asks `is_due` often and, if so, hands its two parts to `write`."""

    def __init__(self, agent: Agent, path: Location) -> None:
        self._agent, self._path, self._asked, self._due = agent, path, 0.0, 0.0

    def is_due(self) -> bool:
        self._asked = time.monotonic()
        return self._asked >= self._due

    def write(self, durable: bytes, plan: bytes) -> None:
        self._agent._write(self._path, durable, plan)
        now = time.monotonic()
        self._due = now + max(PAUSE, 10 * (now - self._asked))


@contextmanager
def autosaving(agent: object, path: Location | None) -> Iterator[Autosave | None]:
    """Also saves the agent at the end, and on Ctrl-C."""
    if path is None:
        yield None
        return
    if not isinstance(agent, Agent):
        raise TypeError("save needs an agent, since a Policy does not learn")
    try:
        yield Autosave(agent, path)
        agent.save(path)
    except KeyboardInterrupt:
        agent.save(path)
        raise
