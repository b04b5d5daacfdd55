"""What the driver asks of a place to play in."""

import random
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from rmax._support.progress import Report
from rmax.simulation.autosave import Autosave
from rmax.simulation.measures import Measurements
from rmax.simulation.players import Player, ResolvedAdversary

Curve = dict[str, NDArray[Any]]
"""The columns of `Run.curve`, with a point at each of `_core.curve_steps`."""


@dataclass(frozen=True)
class Match:
    """Who plays, for how long, and who is told."""

    agent: Player
    adversary: ResolvedAdversary
    steps: int
    seed: int
    report: Report | None
    """Is told the steps done now and then. The driver tells it of the last."""
    autosave: Autosave | None
    measurements: Measurements
    is_last: bool = True
    """If false, another match will go on with its episodes."""

    def pause(self, done: int) -> None:
        """A loop in Python calls this now and then, to report the steps `done` and to save the agent."""
        if self.report is not None and done < self.steps:
            self.report(done)
        if self.autosave is not None and self.autosave.is_due():
            self.autosave.write()


class Environment(Protocol):
    """Each kind has the loop that suits it: a `Game`'s is in Rust, and a live environment's in Python."""

    def play(self, match: Match) -> Curve:
        """Starts an episode or, at a later call, goes on with it. Players that do not fit are refused first."""


class Seeds(NamedTuple):
    """For those who draw in Python."""

    environment: int
    agent: int
    adversary: int

    @staticmethod
    def of(match: Match) -> "Seeds":
        bits = random.Random(match.seed).getrandbits
        # Some environments seed NumPy's old generator, which takes only 32 bits.
        return Seeds(environment=bits(32), agent=bits(64), adversary=bits(64))
