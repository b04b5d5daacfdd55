"""What the argument `adversary` stands for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from rmax.agents.base import Agent
from rmax.agents.self_play import BothSeats
from rmax.simulation.players import Player, as_player, is_player

ADVERSARIES = ("random", "minimax", "best-response", "blocker")

Adversary = str | Player | Callable[[Any], Any] | ArrayLike | None
"""What a user may pass."""

ITSELF = "itself"
"""The agent takes the second seat too."""


class FunctionAdversary(NamedTuple):
    """An adversary that is only a function from the state to an action."""

    act: Callable[[Any], Any]


ResolvedAdversary = str | FunctionAdversary | Player
"""A name is one of `ADVERSARIES`, or `ITSELF`. Each environment provides those that it can."""


def resolve_adversary(adversary: Adversary, agent: Player | None = None) -> ResolvedAdversary:
    if adversary is None or (adversary is agent and isinstance(agent, BothSeats)):
        return ITSELF if isinstance(agent, BothSeats) else "random"
    if isinstance(adversary, str):
        if adversary not in ADVERSARIES:
            raise ValueError(f"adversary must be one of {', '.join(ADVERSARIES)}, not {adversary!r}")
        return adversary
    if adversary is agent and isinstance(agent, Agent):
        raise ValueError("the agent cannot be its own adversary; give each side an agent of its own, or use SelfPlay")
    is_class_of_players = isinstance(adversary, type) and hasattr(adversary, "act")
    if callable(adversary) and not is_player(adversary) and not is_class_of_players:
        return FunctionAdversary(adversary)
    return as_player("adversary", adversary)
