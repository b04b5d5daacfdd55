"""A run in a Gymnasium or PettingZoo environment. The loops themselves are in `rmax.adapters.live`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from rmax import _core
from rmax.adapters.live.copies import Copies
from rmax.adapters.live.hidden_information import detector_of
from rmax.adapters.live.one_player import MaskFunction, OnePlayer
from rmax.adapters.live.replies import ResetOptions
from rmax.adapters.live.seats import Seat, Totals, random_seat
from rmax.adapters.live.two_players import TwoPlayers
from rmax.agents.base import Agent, agent_names
from rmax.agents.runs import declare_hidden_information, set_legal
from rmax.agents.self_play import BothSeats
from rmax.model.labels import Labels
from rmax.model.policy import Policy, copy_for_run
from rmax.model.strategies import policy_labels
from rmax.simulation.adversaries import ITSELF, FunctionAdversary, ResolvedAdversary
from rmax.simulation.environment import Curve, Match, Seeds
from rmax.simulation.players import LegalActions, Player, RulePlayer, UserMethods, is_native
from rmax.simulation.shared_seats import shared_seat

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
            if match.report is not None and stop < match.steps:
                match.report(stop)
            if match.autosave is not None and match.autosave.is_due():
                match.autosave.write()
        return curve

    def _totals_at_stops(self, match: Match, points: list[int]) -> Iterator[Totals]:
        """Plays, and pauses at each of the stops."""
        live = self._live
        seeds = Seeds.of(match)
        stretches = (end - start for start, end in pairwise(chain([0], _stops(points))))
        actions, adversary_actions = live.actions
        agent = _seat("the agent", self._player_in(0, match.agent), actions, adversary_actions, seeds.agent)
        if isinstance(live, TwoPlayers):
            if isinstance(match.agent, BothSeats) and isinstance(match.adversary, str) and match.adversary == ITSELF:
                return live.play(_both_seats(match.agent, agent), stretches, seeds.environment, self._reset_options)
            adversary = _adversary_seat(
                self._player_in(1, match.adversary), adversary_actions, actions, seeds.adversary
            )
            return live.play([agent, adversary], stretches, seeds.environment, self._reset_options)
        if not isinstance(match.adversary, str):
            raise ValueError("a Gymnasium environment has no seat for an adversary")
        if isinstance(live, Copies):
            seat = shared_seat(agent, live.env.num_envs)
            how = seeds.environment, self._reset_options, self._legal
            return live.play(seat, stretches, match.steps, *how, is_last=match.is_last)
        return live.play(agent, stretches, seeds.environment, self._reset_options, self._legal)

    def _player_in(self, seat: int, player: Any) -> Any:
        if isinstance(player, Policy) and is_native(player) and seat not in self._policies:
            self._policies[seat] = copy_for_run(player)
        return self._policies.get(seat, player)


def _stops(points: list[int]) -> Iterator[int]:
    """The points of the curve, with a stop every `_STRETCH` steps between them."""
    for last, point in pairwise([0, *points]):
        yield from range(last + _STRETCH, point, _STRETCH)
        yield point


def _both_seats(player: BothSeats, seat: Seat) -> list[Seat]:
    """The first seat is asked first, and draws for both. All that is learned is learned from there."""
    drawn: list[Any] = []

    def act(state: Any, legal: Any, adversary_legal: Any) -> Any:
        drawn[:] = player.act(state, legal, adversary_legal)
        return drawn[0]

    return [replace(seat, act=act, act_while_waiting=act), Seat(player, act=lambda *_: drawn[1])]


def _adversary_seat(adversary: ResolvedAdversary, actions: Labels, agent_actions: Labels, seed: int) -> Seat:
    if isinstance(adversary, FunctionAdversary):
        act = adversary.act
        return Seat(adversary, act=lambda state, *_masks: act(state))
    if not isinstance(adversary, str):
        return _seat("the adversary", adversary, actions, agent_actions, seed)
    if adversary != "random":
        raise ValueError(f"the adversary {adversary!r} needs a Game: a live environment does not show its table")
    return random_seat(actions, seed)


def _seat(owner: str, player: Player, actions: Labels, adversary_actions: Labels, seed: int) -> Seat:
    """`actions` are the environment's for this side, and `adversary_actions` for the other."""
    if isinstance(player, Agent):
        names = agent_names(player)
        _require_same(owner, names.actions, actions)
        _require_same(owner, names.adversary_actions, adversary_actions)
        if actions.are_positions and player.stats.steps == 0 and player.noise is None:
            names.go_by_position()
        seat = Seat(player, partial(Agent.act, player), player.observe, names.states)
        seat.start_run = partial(Agent.start_episode, player)
        seat.act_while_waiting = partial(Agent.act, player)
        seat.detector = detector_of(player)
        seat.declare_hidden_information = partial(declare_hidden_information, player)
    elif isinstance(player, Policy):
        states, own_actions = policy_labels(player)
        _require_same(owner, own_actions, actions)
        seat = Seat(player, player.act, player.observe, states)
        seat.start_run = lambda: Policy.start_episode(player.seed(seed))
    else:
        seat = Seat(player, player.act, keeps_observations=True)
        if isinstance(player, RulePlayer):
            player.take_seat(actions, seed)
    if not is_native(player):
        _call_user_methods(seat, player, actions, adversary_actions)
    return seat


def _call_user_methods(seat: Seat, player: Player, actions: Labels, adversary_actions: Labels) -> None:
    methods = UserMethods(player)
    only_adversary_action = adversary_actions.form(0)

    def act(state: Any, legal: Any = None, adversary_legal: Any = None) -> Any:
        if isinstance(player, Agent):  # Its own `act` may never pass the masks on.
            set_legal(player, state, legal, adversary_legal)
        if not methods.wants_masks:
            return methods.act(state)
        return methods.act(
            state, legal=_listed(actions, legal), adversary_legal=_listed(adversary_actions, adversary_legal)
        )

    seat.act = act
    seat.observe = partial(methods.observe, adversary_action=only_adversary_action, terminated=False, truncated=False)
    seat.start_episode = methods.start_episode


def _listed(actions: Labels, mask: Any) -> LegalActions:
    return LegalActions(map(actions.form, range(len(actions)) if mask is None else actions.allowed(mask, "legal")))


def _require_same(owner: str, own: Labels, wanted: Labels) -> None:
    if list(own.sequence) != list(wanted.sequence):
        raise ValueError(f"{owner} has other {own.kind}s than the environment; make it with for_env")
