"""One player in all the copies of a vector environment."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rmax.adapters.live.seats import Seat
from rmax.agents.base import Agent
from rmax.agents.runs import leave_episodes
from rmax.model.policy import Policy
from rmax.simulation.players import Player, RulePlayer, is_native


def shared_seat(seat: Seat, copies: int) -> Seat:
    """`seat`, with functions like `act_many` and `observe_many`."""
    player: Player = seat.player  # type: ignore[assignment]
    if isinstance(player, RulePlayer):
        return replace(
            seat, act=lambda states, _legal, **_: list(map(player.act, states)), observe=lambda *_, **__: None
        )
    if not is_native(player):
        raise TypeError(
            f"{type(player).__name__} has its own act, observe or start_episode, which cannot tell the copies of a "
            "vector environment apart; pass a single environment, or call act_many and observe_many yourself"
        )
    if isinstance(player, Agent):
        act_many = partial(Agent.act_many, player)  # There is no second seat to draw for.
        return replace(seat, act=act_many, observe=player.observe_many, start_run=partial(leave_episodes, player))
    assert isinstance(player, Policy)
    steps = np.zeros(copies, np.int64)

    def act(states: Any, legal: Any, *, environments: Any) -> Any:
        return player.act_many(states, legal, steps=steps[environments])

    def observe(*_step: Any, terminated: Any, truncated: Any, durations: Any, environments: Any) -> None:
        steps[environments] = np.where(terminated | truncated, 0, steps[environments] + 1)

    return replace(seat, act=act, observe=observe)
