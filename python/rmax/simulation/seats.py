"""Each kind of player, as the `Seat` that a live environment's loop calls."""

import random
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rmax.adapters.live.hidden_information import detector_of
from rmax.adapters.live.seats import Seat
from rmax.agents.base import Agent, agent_names
from rmax.agents.runs import declare_hidden_information, leave_episodes, set_legal
from rmax.agents.self_play import BothSeats
from rmax.model.labels import Labels
from rmax.model.policy import Policy
from rmax.model.strategies import policy_labels
from rmax.simulation.players import LegalActions, Player, RulePlayer, UserMethods, is_native, is_player


def seat_of(owner: str, player: Any, actions: Labels, adversary_actions: Labels, seed: int) -> Seat:
    """`player` is any `ResolvedAdversary`. `actions` are the environment's for its side."""
    if isinstance(player, str):
        if player != "random":
            raise ValueError(f"the adversary {player!r} needs a Game: a live environment does not show its table")
        choice, every = random.Random(seed).choice, range(len(actions))

        def act(_state: Any, legal: Any, _adversary_legal: Any) -> Any:
            return actions.form(choice(every if legal is None else actions.allowed(legal, "action_mask")))

        return Seat(player, act)
    if not is_player(player):
        return Seat(player, lambda state, *_masks: player(state))
    if isinstance(player, Agent):
        names = agent_names(player)
        _require_same(owner, names.actions, actions)
        _require_same(owner, names.adversary_actions, adversary_actions)
        if actions.are_positions and player.stats.steps == 0 and player.noise is None:
            names.go_by_position()
        seat = Seat(player, partial(Agent.act, player), player.observe, names.states)
        seat.start_run = partial(Agent.start_episode, player)
        seat.act_while_waiting = seat.act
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


def both_seats(player: BothSeats, seat: Seat) -> list[Seat]:
    """The first seat is asked first, and draws for both. All that is learned is learned from there."""
    drawn: list[Any] = []

    def act(state: Any, legal: Any, adversary_legal: Any) -> Any:
        drawn[:] = player.act(state, legal, adversary_legal)
        return drawn[0]

    return [replace(seat, act=act, act_while_waiting=act), Seat(player, act=lambda *_: drawn[1])]


def in_all_copies(player: Player, seat: Seat, copies: int) -> Seat:
    """The player's `seat` in a vector environment, with functions like `act_many` and `observe_many`."""
    if isinstance(player, RulePlayer):
        return Seat(player, lambda states, _legal, **_: list(map(player.act, states)), keeps_observations=True)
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
