"""One player in all the copies of a vector environment."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from rmax.adapters.live.seats import Seat
from rmax.agents.base import Agent
from rmax.agents.runs import leave_episodes
from rmax.simulation.players import Player, is_native


def shared_seat(seat: Seat, make_seat: Callable[[int], Seat], seed: int) -> Seat:
    """`seat`, with functions like `act_many` and `observe_many`. `make_seat` gives another like it, from a seed."""
    player: Player = seat.player  # type: ignore[assignment]
    if not is_native(player):
        raise TypeError(
            f"{type(player).__name__} has its own act, observe or start_episode, which cannot tell the copies of a "
            "vector environment apart; pass a single environment, or call act_many and observe_many yourself"
        )
    if isinstance(player, Agent):
        return replace(
            seat, act=player.act_many, observe=player.observe_many, start_run=partial(leave_episodes, player)
        )

    awaited: list[int] = []

    @cache
    def own_seat(number: int) -> Seat:
        """A policy has one clock, so each copy gets its own."""
        own = make_seat(random.Random(seed + number).getrandbits(64))
        own.start_run()
        return own

    def act(states: Any, legal: Any, *, environments: Any) -> list[Any]:
        awaited[:] = environments.tolist()
        turns = zip(awaited, states.tolist(), legal or [None] * len(states), strict=True)
        return [own_seat(number).act(state, mask) for number, state, mask in turns]

    def observe(*columns: Any, terminated: Any, truncated: Any, durations: Any) -> None:
        """A policy's clock counts steps."""
        for number, ends, is_cut, *step in zip(awaited, terminated, truncated, *columns, strict=True):
            own_seat(number).observe(*step, terminated=ends, truncated=is_cut)

    return replace(seat, act=act, observe=observe)
