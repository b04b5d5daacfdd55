"""A run in a Gymnasium or PettingZoo environment. The loops themselves are in `rmax.adapters.live`."""

from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import Any

import numpy as np

from rmax import _core
from rmax.adapters.live.copies import Copies
from rmax.adapters.live.one_player import MaskFunction, OnePlayer
from rmax.adapters.live.replies import ResetOptions
from rmax.adapters.live.seats import Totals
from rmax.adapters.live.two_players import TwoPlayers
from rmax.agents.base import Agent
from rmax.agents.self_play import BothSeats
from rmax.model.policy import Policy, copy_for_run
from rmax.simulation.environment import Curve, Match, Seeds
from rmax.simulation.players import ITSELF, is_native
from rmax.simulation.seats import both_seats, in_all_copies, seat_of

_STRETCH = 10_000
"""The most steps between two chances to report and to save."""


class LiveEnvironment:
    def __init__(
        self, live: OnePlayer | Copies | TwoPlayers, legal: MaskFunction | None, reset_options: ResetOptions
    ) -> None:
        if isinstance(live, TwoPlayers) and legal is not None:
            raise ValueError("legal is for Gymnasium; a PettingZoo environment gives its own action_mask")
        if not isinstance(reset_options, Mapping | None):
            raise TypeError(f"reset_options must be a dict, not {reset_options!r}")
        self._live = live
        self._reset_options = reset_options
        self._legal = legal
        self._policies: dict[int, Policy] = {}
        """By seat. A copy plays, so that the user's policy keeps its own clock and draws."""

    def play(self, match: Match) -> Curve:
        agent = match.agent
        points = _core.curve_steps(match.steps)
        curve: Curve = {
            "step": np.array(points, np.int64),
            "total_reward": np.zeros(len(points)),
            "time": np.zeros(len(points)),
            "episodes": np.zeros(len(points), np.int64),
            "known": np.zeros(len(points), np.int64),
        }
        point = 0
        for stop, totals in zip(_stops(points), self._totals_at_stops(match, points), strict=True):
            if stop == points[point]:
                curve["total_reward"][point] = totals.total_reward
                curve["time"][point] = stop if totals.time is None else totals.time
                curve["episodes"][point] = totals.episodes
                curve["known"][point] = agent.stats.known if isinstance(agent, Agent) else 0
                match.measurements.take(agent)
                point += 1
            match.pause(stop)
        return curve

    def _totals_at_stops(self, match: Match, points: list[int]) -> Iterator[Totals]:
        """Plays, and pauses at each of the stops."""
        live, seeds = self._live, Seeds.of(match)
        stretches = (end - start for start, end in pairwise(chain([0], _stops(points))))
        how = stretches, seeds.environment, self._reset_options
        player, (actions, adversary_actions) = self._player_in(0, match.agent), live.actions
        seat = seat_of("the agent", player, actions, adversary_actions, seeds.agent)
        if isinstance(live, TwoPlayers):
            if isinstance(player, BothSeats) and isinstance(match.adversary, str) and match.adversary == ITSELF:
                return live.play(both_seats(player, seat), *how)
            adversary = self._player_in(1, match.adversary)
            other = seat_of("the adversary", adversary, adversary_actions, actions, seeds.adversary)
            return live.play([seat, other], *how)
        if not isinstance(match.adversary, str):
            raise ValueError("a Gymnasium environment has no seat for an adversary")
        if isinstance(live, Copies):
            seat = in_all_copies(player, seat, live.env.num_envs)
            return live.play(seat, *how, self._legal, steps=match.steps, is_last=match.is_last)
        return live.play(seat, *how, self._legal)

    def _player_in(self, seat: int, player: Any) -> Any:
        if isinstance(player, Policy) and is_native(player) and seat not in self._policies:
            self._policies[seat] = copy_for_run(player)
        return self._policies.get(seat, player)


def _stops(points: list[int]) -> Iterator[int]:
    """The points of the curve, with a stop every `_STRETCH` steps between them."""
    for last, point in pairwise([0, *points]):
        yield from range(last + _STRETCH, point, _STRETCH)
        yield point
