"""Whoever plays one side of a live environment, as the loops see it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rmax.adapters.live.hidden_information import Detector
from rmax.adapters.live.spaces import holds_positions, is_discrete, numbers
from rmax.model.labels import Labels
from rmax.model.matching import has_misplaced_numbers


class Totals(NamedTuple):
    """A run so far."""

    total_reward: float
    episodes: int
    time: float | None = None
    """`None` where steps are only counted."""


def _ignore(*_arguments: Any, **_keywords: Any) -> None:
    pass


@dataclass(slots=True)
class Seat:
    """Its functions have the signatures of `Agent`'s methods."""

    player: object
    """For messages."""
    act: Callable[..., Any]
    observe: Callable[..., object] = _ignore
    states: Labels | None = None
    """`None` for a player that wants the raw observation."""
    keeps_observations: bool = False
    """Such a player is given copies, since an environment may write the next observation over the last."""
    start_run: Callable[[], object] = _ignore
    """Abandons whatever episode the player was in."""
    start_episode: Callable[[], object] | None = None
    """Is called before each episode, the first too."""
    act_while_waiting: Callable[..., Any] | None = None
    """A learner acts on the other side's turn too, since that is how it is told the masks."""
    detector: Detector | None = None
    """A learner's record of what both sides have seen."""
    declare_hidden_information: Callable[[], object] = _ignore

    def check(self, space: Any) -> None:
        """Refuses states that were meant for other observations than those in `space`."""
        if (states := self.states) is None or not is_discrete(space):
            return
        if states.items is None and len(states) not in (space.n, numbers(space).stop):
            raise ValueError(f"{self.player!r} has {len(states)} states, but the environment has {space.n}")
        if holds_positions(space) and not states.grows and has_misplaced_numbers(states):
            raise ValueError(
                f"{self.player!r} has a game's labels, but the environment shows their positions; "
                "play the game itself, or make the agent for the environment"
            )

    def reader(self, space: Any) -> Callable[[Any], Any] | None:
        """What makes a state of an observation in `space`, if anything must.

        Each observation is read once and at once, since an environment may write the next one over it.
        """
        states = self.states
        if states is None or states.key is None:
            return copy.deepcopy if self.keeps_observations and not is_discrete(space) else None
        return lambda observation: states.quote(states.label(observation))
