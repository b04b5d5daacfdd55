"""The one list of learners. It imports none of them, so that `rmax --help` can name them without waiting for NumPy."""

import importlib
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rmax.agents.base import Agent


class Registration(NamedTuple):
    name: str
    """Of its class, of its algorithm in the core, and in checkpoints."""
    command_name: str
    """What `--agent` calls it. With underscores for dashes, that is also the name of its file in this folder."""
    needs_mdp: bool = False
    plays_both_seats: bool = False
    needs_controller: bool = False
    takes_durations: bool = False

    @property
    def module(self) -> str:
        return "rmax.agents." + self.command_name.replace("-", "_")

    def import_class(self) -> "type[Agent]":
        kind: type[Agent] = getattr(importlib.import_module(self.module), self.name)
        return kind


LEARNERS = (
    Registration("RMax", "rmax", takes_durations=True),
    Registration("E3", "e3", needs_mdp=True, takes_durations=True),
    Registration("LSG", "lsg", needs_controller=True),
    Registration("MinimaxQ", "minimax-q"),
    Registration("SelfPlay", "self-play", plays_both_seats=True),
)

AGENTS = (*LEARNERS, Registration("Certifier", "certifier"))
"""The learners, and the agents that `--agent` does not offer."""
