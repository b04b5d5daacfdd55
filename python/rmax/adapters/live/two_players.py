"""A PettingZoo environment with two players. Whatever comes in pairs has the agent's first."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rmax.adapters.live import spaces
from rmax.adapters.live.own_turns import OwnTurns
from rmax.adapters.live.seats import Seat, Tally
from rmax.model.names import Names

WAITING = "waiting"
"""In a turn-based game, the state on the other side's turn is `(WAITING, what that side sees)`."""


class View(NamedTuple):
    """What one side has to go by."""

    observation: Any
    legal: Any
    waits: bool


class TwoPlayers(ABC):
    _takes_turns: ClassVar[bool]

    def __init__(self, env: Any, player: Hashable) -> None:
        everyone = list(env.possible_agents)
        if len(everyone) != 2:
            raise ValueError(f"env must have two players, but has {len(everyone)}: {everyone}")
        self.env, self.player = env, everyone[0] if player is None else player
        if self.player not in everyone:
            raise ValueError(f"player must be {everyone[0]!r} or {everyone[1]!r}, not {player!r}")
        self._players = self.player, everyone[1 - everyone.index(self.player)]
        own, other = map(env.action_space, self._players)
        self.actions = spaces.actions(own), spaces.actions(other, "adversary_action")
        # As in a `Game`, a side with nothing to do has only its first action.
        self._idle = [np.arange(len(actions)) == 0 for actions in self.actions]
        self._sums: dict[bool, float] = {}

    def names(self, state: spaces.StateFunction | None) -> Names:
        space = self.env.observation_space(self.player)
        return Names(spaces.states(space, state, grows=self._takes_turns), *self.actions)

    def r_max(self) -> float | None:
        # A wrapper may change the rewards.
        metadata = getattr(self.env, "metadata", {}) if self.env.unwrapped is self.env else {}
        declared: float | None = metadata.get("r_max", {}).get(self.player)
        return declared

    def play(self, seats: Sequence[Seat], stretches: Iterable[int], seed: int) -> Iterator[Tally]:
        """Pauses after each stretch of steps."""
        for seat, player in zip(seats, self._players, strict=True):
            seat.check(self.env.observation_space(player))
        seats = list(map(self._fitted, seats, self._players))
        total, episodes = 0.0, 0
        views = self._reset(seed)
        for seat in seats:
            seat.start_run()
        states = _start_episode(seats, views)
        for stretch in stretches:
            for _ in range(stretch):
                moves = [self._move(side, seats[side], states[side], views) for side in (0, 1)]
                by_player, terminations, truncations = self._step(moves)
                terminated, truncated = self._ending(terminations, truncations)
                rewards = self._rewards(by_player, terminated)
                reached = states if terminated else list(map(_state, seats, views := self._views()))
                for side, seat in enumerate(seats):
                    step = states[side], moves[side], rewards[side], reached[side]
                    seat.observe(*step, adversary_action=moves[1 - side], terminated=terminated, truncated=truncated)
                total += rewards[0]
                states = reached
                if terminated or truncated:
                    episodes += 1
                    views = self._reset(None)
                    states = _start_episode(seats, views)
            yield Tally(total, episodes)

    def _fitted(self, seat: Seat, player: Hashable) -> Seat:
        if not (self._takes_turns and seat.keeps_observations):
            return seat
        own_turns = OwnTurns(seat, self.env, player)
        return replace(seat, act=own_turns.act, observe=own_turns.observe)

    def _move(self, side: int, seat: Seat, state: Any, views: Sequence[View]) -> Any:
        act = seat.act_while_waiting if views[side].waits else seat.act
        return self.actions[side].form(0) if act is None else act(state, views[side].legal, views[1 - side].legal)

    def _ending(self, terminations: Mapping[Any, Any], truncations: Mapping[Any, Any]) -> tuple[bool, bool]:
        own, other = self._players
        has_left = bool(terminations[own] or truncations[own])
        if has_left != bool(terminations[other] or truncations[other]):
            raise ValueError(f"{own if has_left else other!r} left the game alone; it must end for both at once")
        return bool(terminations[own]), bool(truncations[own])

    def _rewards(self, by_player: Mapping[Any, Any], terminated: bool) -> tuple[float, float]:
        """Refuses rewards whose sum varies. The last step has a sum of its own, as where a win pays 1 and a loss 0."""
        own, other = float(by_player[self._players[0]]), float(by_player[self._players[1]])
        usual = self._sums.setdefault(terminated, own + other)
        if not math.isclose(own + other, usual, abs_tol=1e-6 * max(abs(own), abs(other))):
            paid = dict(zip(self._players, (own, other), strict=True))
            raise ValueError(f"the rewards are not constant-sum: {paid} sum to {own + other}, earlier ones to {usual}")
        return own, other

    @abstractmethod
    def _reset(self, seed: int | None) -> list[View]: ...

    @abstractmethod
    def _views(self) -> list[View]: ...

    @abstractmethod
    def _step(self, moves: list[Any]) -> tuple[Any, Any, Any]:
        """The rewards, the terminations and the truncations, by player."""


class Simultaneous(TwoPlayers):
    """A parallel environment. Each side's state is its own observation."""

    _takes_turns = False

    def _reset(self, seed: int | None) -> list[View]:
        self._observations, self._infos = self.env.reset(seed=seed)
        return self._views()

    def _views(self) -> list[View]:
        views = []
        for player, idle in zip(self._players, self._idle, strict=True):
            legal = _mask(self._observations[player], self._infos.get(player, {}))
            views.append(View(self._observations[player], legal if legal is None or any(legal) else idle, False))
        return views

    def _step(self, moves: list[Any]) -> tuple[Any, Any, Any]:
        actions = dict(zip(self._players, moves, strict=True))
        self._observations, rewards, terminations, truncations, self._infos = self.env.step(actions)
        return rewards, terminations, truncations


class TurnBased(TwoPlayers):
    """An AEC environment. Each move is a step, and its state is the observation of the side that is to move."""

    _takes_turns = True

    def _reset(self, seed: int | None) -> list[View]:
        self.env.reset(seed=seed)
        return self._views()

    def _views(self) -> list[View]:
        mover = self.env.agent_selection
        self._side, observation = self._players.index(mover), self.env.observe(mover)
        views = [View(observation, idle, True) for idle in self._idle]
        views[self._side] = View(observation, _mask(observation, self.env.infos.get(mover, {})), False)
        return views

    def _step(self, moves: list[Any]) -> tuple[Any, Any, Any]:
        self.env.step(moves[self._side])
        return self.env.rewards, self.env.terminations, self.env.truncations


def _mask(observation: Any, info: Mapping[str, Any]) -> Any:
    has_mask = isinstance(observation, Mapping) and "action_mask" in observation
    mask = observation["action_mask"] if has_mask else info.get("action_mask")
    # A plain list could also be read as a list of actions.
    return np.array(mask) if isinstance(mask, list | tuple) and all(map(np.isscalar, mask)) else mask


def _start_episode(seats: Sequence[Seat], views: Sequence[View]) -> list[Any]:
    """Each side's first state."""
    for seat in seats:
        if seat.start_episode is not None:
            seat.start_episode()
    return list(map(_state, seats, views))


def _state(seat: Seat, view: View) -> Any:
    if view.waits and seat.act_while_waiting is None:
        return view.observation
    if seat.states is None:
        return copy.deepcopy(view.observation) if seat.keeps_observations else view.observation
    label = seat.states.label(view.observation)
    return seat.states.quote((WAITING, label) if view.waits else label)
