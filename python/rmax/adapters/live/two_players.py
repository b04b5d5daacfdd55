"""A PettingZoo environment with two players. Whatever comes in pairs has the agent's first."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rmax.adapters.live import masks, replies, spaces, wrappers
from rmax.adapters.live.hidden_information import Detector, digest
from rmax.adapters.live.own_turns import OwnTurns
from rmax.adapters.live.seats import Seat, Totals
from rmax.model.labels import Labels, freeze
from rmax.model.names import Names

WAITING = "waiting"
"""In a turn-based game, the state on the other side's turn is `(WAITING, what that side sees)`."""

_PASSED_OVER = "_skip_agent_selection"
"""Where `AECEnv._deads_step_first` keeps the player whose turn it was."""


class View(NamedTuple):
    """What one side sees."""

    observation: Any
    legal: Any
    waits: bool


class TwoPlayers(ABC):
    _takes_turns: ClassVar[bool]
    _knows_mover = True
    """Whether it is known who would have moved next, but for the time limit that has just ended an episode."""

    def __init__(self, env: Any, player: Hashable) -> None:
        everyone = list(env.possible_agents)
        if len(everyone) != 2:
            raise ValueError(f"env must have two players, but has {len(everyone)}: {everyone}")
        self.env, self.player = env, everyone[0] if player is None else player
        if self.player not in everyone:
            raise ValueError(f"player must be {everyone[0]!r} or {everyone[1]!r}, not {player!r}")
        self._players = self.player, everyone[1 - everyone.index(self.player)]
        self.observation_space = env.observation_space(self.player)
        own, other = map(env.action_space, self._players)
        self.actions = spaces.actions(own), spaces.actions(other, "adversary_action")
        # As in a `Game`, a side with nothing to do has only its first action.
        self._idle = [np.arange(len(actions)) == 0 for actions in self.actions]
        self._sums: dict[bool, float] = {}
        self._withheld: set[Hashable] = set()
        self._has_begun = False
        self._own_turns: dict[Hashable, OwnTurns] = {}

    def names(self, state: spaces.StateFunction | None, takes_continuous: bool) -> Names:
        """Continuous states are for MDPs."""
        return Names(spaces.states(self.observation_space, state, grows=self._takes_turns), *self.actions)

    def extreme_reward(self, name: str) -> float | None:
        if not wrappers.keeps_pettingzoo_rewards(self.env):
            return None
        declared: Any = getattr(self.env.unwrapped, "metadata", {}).get(name)
        return declared.get(self.player) if isinstance(declared, Mapping) else declared

    def play(
        self, seats: Sequence[Seat], stretches: Iterable[int], seed: int, options: replies.ResetOptions
    ) -> Iterator[Totals]:
        """Pauses after each stretch of steps. A later call goes on with the same episode."""
        for seat, player in zip(seats, self._players, strict=True):
            seat.check(self.env.observation_space(player))
        seats = list(map(self._fitted, seats, self._players))
        self._reset_env = replies.resetter(self.env, options)
        total, episodes = 0.0, 0
        if self._has_begun:
            states = list(map(_state, seats, views := self._views()))
        else:
            views, self._has_begun = self._reset(seed), True
            for seat in seats:
                seat.start_run()
            states = _start_episode(seats, views)
        detector = next((seat.detector for seat in seats if seat.detector is not None), None)
        for stretch in stretches:
            for _ in range(stretch):
                moves = [self._move(side, seats[side], states[side], views) for side in (0, 1)]
                missing = () if detector is None else self._incomplete_views(detector, views)
                by_player, terminations, truncations = self._step(moves)
                terminated, truncated = self._ending(terminations, truncations)
                rewards = self._rewards(by_player, terminated)
                reached = states if terminated else list(map(_state, seats, views := self._views()))
                for side, view in missing if terminated or not truncated else ():
                    outcome = rewards[side], None if terminated else digest(views[side].observation)
                    if detector is not None and detector.is_uncertain(view, moves, outcome):
                        detector = None
                        for seat in seats:
                            seat.declare_hidden_information()
                is_mover_unknown = truncated and not terminated and not self._knows_mover
                for side, seat in enumerate(seats):
                    if (is_mover_unknown or self._withheld) and self._withholds(
                        seats, side, states, moves, is_mover_unknown
                    ):
                        seat.start_run()
                        continue
                    step = states[side], moves[side], rewards[side], reached[side]
                    seat.observe(*step, adversary_action=moves[1 - side], terminated=terminated, truncated=truncated)
                total += rewards[0]
                states = reached
                if terminated or truncated:
                    episodes += 1
                    views = self._reset(None)
                    states = _start_episode(seats, views)
            yield Totals(total, episodes)

    def _incomplete_views(self, detector: Detector, views: Sequence[View]) -> Sequence[tuple[int, Hashable]]:
        """Of the sides that are to move, each with its view. They are read before a step can write over them."""
        seen = [digest(self._observation_of(side, views)) for side in (0, 1)]
        movers = [(side, (self._players[side], seen[side])) for side in (0, 1) if not views[side].waits]
        return [(side, view) for side, view in movers if detector.is_incomplete(view, seen[1 - side])]

    def _observation_of(self, side: int, views: Sequence[View]) -> Any:
        """A waiting side's view holds the mover's observation, and not its own."""
        return self.env.observe(self._players[side]) if views[side].waits else views[side].observation

    def _withholds(self, seats: Sequence[Seat], side: int, states: Any, moves: Any, is_mover_unknown: bool) -> bool:
        """A learner is not told of a step whose next state may have the wrong mover.

        It is told the second time in a row, since a step that is always truncated would otherwise never be learned.
        """
        seat = seats[side]
        if seat.act_while_waiting is None or seat.states is None:
            return False
        step = side, seat.states.label(states[side]), freeze(moves)
        is_withheld = is_mover_unknown and step not in self._withheld
        (self._withheld.add if is_mover_unknown else self._withheld.discard)(step)
        return is_withheld

    def _fitted(self, seat: Seat, player: Hashable) -> Seat:
        if not (self._takes_turns and seat.keeps_observations):
            return seat
        own_turns = self._own_turns.setdefault(player, OwnTurns(seat, self.env, player))
        return replace(seat, act=own_turns.act, observe=own_turns.observe)

    def _move(self, side: int, seat: Seat, state: Any, views: Sequence[View]) -> Any:
        act = seat.act_while_waiting if views[side].waits else seat.act
        return self.actions[side].form(0) if act is None else act(state, views[side].legal, views[1 - side].legal)

    def _ending(self, terminations: Mapping[Any, Any], truncations: Mapping[Any, Any]) -> tuple[bool, bool]:
        own, other = self._players
        has_left = bool(terminations.get(own) or truncations.get(own))
        if has_left != bool(terminations.get(other) or truncations.get(other)):
            raise ValueError(f"{own if has_left else other!r} left the game alone; it must end for both at once")
        return bool(terminations.get(own)), bool(truncations.get(own))

    def _rewards(self, by_player: Mapping[Any, Any], terminated: bool) -> tuple[float, float]:
        """Refuses rewards whose sum varies. The last step has a sum of its own, as where a win pays 1 and a loss 0."""
        own, other = by_player.get(self._players[0], 0), by_player.get(self._players[1], 0)
        try:
            own, other = float(own), float(other)
        except TypeError:
            own, other = replies.number(own), replies.number(other)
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
        self._observations, self._infos = replies.first(self._reset_env(seed=seed))
        return self._views()

    def _views(self) -> list[View]:
        views = []
        for player, actions, idle in zip(self._players, self.actions, self._idle, strict=True):
            if player not in self._observations:
                raise ValueError(f"{player!r} has no observation; both need one at every step, also at a time limit")
            legal = _mask(actions, self._observations[player], self._infos.get(player, {}))
            views.append(View(self._observations[player], legal if legal is None or any(legal) else idle, False))
        return views

    def _step(self, moves: list[Any]) -> tuple[Any, Any, Any]:
        actions = dict(zip(self._players, moves, strict=True))
        try:
            self._observations, rewards, terminations, truncations, self._infos = self.env.step(actions)
        except ValueError as error:
            replies.refuse_old_step(error)
            raise
        replies.refuse_durations(self._infos)
        return rewards, terminations, truncations


class TurnBased(TwoPlayers):
    """An AEC environment. Each move is a step, and its state is the observation of the side that is to move."""

    _takes_turns = True

    def __init__(self, env: Any, player: Hashable) -> None:
        super().__init__(env, player)
        self._layers = wrappers.pettingzoo_layers(env)
        self._followers: tuple[set[int], set[int]] = set(), set()
        """For each side, the sides that have been seen to move right after it."""
        self._passes_turn_at_truncation = False
        """Whether the environment has been seen to pass the turn on at a time limit. Some stop before they do."""

    def _reset(self, seed: int | None) -> list[View]:
        self._reset_env(seed=seed)
        for layer in self._layers:
            vars(layer).pop(_PASSED_OVER, None)
        self._side = self._players.index(self.env.agent_selection)
        return self._views()

    def _views(self) -> list[View]:
        side = self._side
        mover = self._players[side]
        observation = self.env.observe(mover)
        views = [View(observation, idle, True) for idle in self._idle]
        views[side] = View(observation, _mask(self.actions[side], observation, self.env.infos.get(mover, {})), False)
        return views

    def _step(self, moves: list[Any]) -> tuple[Any, Any, Any]:
        env, side = self.env, self._side
        env.step(moves[side])
        replies.refuse_durations(env.infos)
        terminations, truncations, mover = env.terminations, env.truncations, self._players[side]
        if truncations.get(mover):
            following = self._side_after_truncation()
            self._knows_mover = following is not None
            self._side = side if following is None else following
            if env.unwrapped.agent_selection in self._players:  # An observation may depend on whose turn it is.
                env.unwrapped.agent_selection = self._players[self._side]
        elif not terminations.get(mover, True):
            self._side = self._players.index(env.agent_selection)
            self._followers[side].add(self._side)
        return env.rewards, terminations, truncations

    def _side_after_truncation(self) -> int | None:
        """Who would move next but for the time limit, if that can be told."""
        for layer in self._layers:
            if (passed_over := vars(layer).get(_PASSED_OVER)) in self._players:
                return self._players.index(passed_over)
        other, selected = 1 - self._side, self.env.agent_selection
        self._passes_turn_at_truncation |= selected == self._players[other]
        if self._passes_turn_at_truncation and selected in self._players:
            return self._players.index(selected)
        return other if self._followers[self._side] == {other} else None


def _mask(actions: Labels, observation: Any, info: Mapping[str, Any]) -> Any:
    return masks.legal(actions, observation[masks.KEY] if masks.is_in(observation) else info.get(masks.KEY))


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
