"""A run on a `Game`. The loop is in Rust, which calls back into Python only for a player that is not native."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from rmax import _core
from rmax._native.protocols import NamedAdversary, NativeAgent, PythonPlayer
from rmax.agents.base import Agent, agent_names
from rmax.model.factored_game import FactoredGame
from rmax.model.game import Game, any_native_game, names_of
from rmax.model.labels import Labels
from rmax.model.names import Names
from rmax.model.policy import Policy, fit_policy, native_policy, policy_labels
from rmax.planning.long_run import long_run_value
from rmax.planning.solving import solve
from rmax.simulation.adversaries import ITSELF, StateFunction
from rmax.simulation.environment import Curve, Match, Seeds
from rmax.simulation.players import LegalActions, Player, UserMethods, is_native

_FACTORED_DISCOUNT = 0.99
"""A `FactoredGame` has no planner for the reward per step, so its adversaries plan with this in its place."""


class GameEnvironment:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._position: tuple[int, int] | None = None
        """The state that the last match left, and the steps of its episode."""

    def play(self, match: Match) -> Curve:
        game = self._game
        adversary = self._adversary(match)
        agent = _GameSide(game, is_adversary=False).seat(match.agent, match)
        measurer = match.measurements.for_native_loop(match.agent, is_claimed=isinstance(agent, NativeAgent))
        watchers = match.report, match.autosave, measurer
        curve, self._position = _core.simulate(
            any_native_game(game), agent, adversary, match.steps, match.seed, self._position, *watchers, names_of(game)
        )
        return curve

    def _adversary(self, match: Match) -> NamedAdversary | _core.Policy | NativeAgent | PythonPlayer:
        adversary = match.adversary
        if isinstance(adversary, str):
            return self._named_adversary(adversary, match.agent)
        if isinstance(adversary, StateFunction):
            names, act = names_of(self._game), adversary.act
            return PythonPlayer(act=lambda state: names.adversary_actions.add(act(names.states[state])))
        return _GameSide(self._game, is_adversary=True).seat(adversary, match)

    def _named_adversary(self, name: str, agent: Player) -> NamedAdversary | _core.Policy:
        if name == "random" or self._game.n_adversary_actions == 1:
            return NamedAdversary("random")
        if name == ITSELF:
            return NamedAdversary(ITSELF)
        horizon, discount = None, None
        if isinstance(agent, Agent):
            horizon, discount = agent.options.get("horizon"), agent.options.get("discount")
        elif isinstance(agent, Policy):
            horizon, discount = agent.horizon, agent.discount
        elif name != "minimax":
            raise ValueError(
                f"the adversary {name!r} reads the strategy of an rmax agent or a Policy, and "
                f"{type(agent).__name__} is neither; 'random' and 'minimax' play against anyone"
            )
        if horizon is None and discount is None and isinstance(self._game, FactoredGame):
            discount = _FACTORED_DISCOUNT
        if name == "minimax" and horizon is None and discount is None:
            return native_policy(long_run_value(self._game, threads=1).adversary_policy)
        if name == "minimax":
            return native_policy(solve(self._game, horizon=horizon, discount=discount, threads=1).adversary_policy)
        return NamedAdversary(name, horizon, discount)


class _GameSide:
    """A game as one side sees it, with that side as the agent."""

    def __init__(self, game: Game, *, is_adversary: bool) -> None:
        self._game = game
        self._is_adversary = is_adversary
        self._owner = "the adversary" if is_adversary else "the agent"
        names = names_of(game)
        self._names = Names(names.states, names.adversary_actions, names.actions) if is_adversary else names

    def seat(self, player: Player, match: Match) -> _core.Policy | NativeAgent | PythonPlayer:
        """The player, as the Rust loop takes it."""
        if isinstance(player, Agent):
            native = self._native_agent(player)
            return native if is_native(player) else self._python_player(player, native, agent_names(player))
        if not isinstance(player, Policy):
            return self._python_player(player, None, self._names)
        fitted = fit_policy(player, self._game, adversary=self._is_adversary)
        if is_native(player):
            return fitted
        seated = self._python_player(player, fitted, Names(*policy_labels(player), self._names.adversary_actions))
        seeds = Seeds.of(match)
        player.seed(seeds.adversary if self._is_adversary else seeds.agent)
        Policy.start_episode(player)
        return seated

    def _native_agent(self, agent: Agent) -> NativeAgent:
        """Gives an agent whose labels grow all of the game's, and refuses one whose labels do not fit."""
        own, wanted = agent_names(agent), self._names
        for labels, game_labels in [(own.actions, wanted.actions), (own.adversary_actions, wanted.adversary_actions)]:
            _add_all(labels, game_labels)
            if labels.translation(game_labels, self._owner) is not None:
                raise ValueError(
                    f"{self._owner} has its {labels.kind}s in another order than the game; make it with for_env"
                )
        _add_all(own.states, wanted.states)
        return NativeAgent(agent, state_numbers=own.states.translation(wanted.states, self._owner))

    def _python_player(self, player: Player, base: _core.Policy | NativeAgent | None, own: Names) -> PythonPlayer:
        """`own` are the player's labels."""
        methods = UserMethods(player)
        game, is_timed = self._game, self._game.is_timed
        state_label = _label_for(own.states, self._names.states)
        action_label = _label_for(own.actions, self._names.actions)
        adversary_action_label = _label_for(own.adversary_actions, self._names.adversary_actions)
        actions = own.actions if own.actions.items is None else self._names.actions

        @cache
        def masks(state: int) -> dict[str, LegalActions]:
            if not methods.wants_masks:
                return {}
            legal, adversary_legal = game.legal[state], game.adversary_legal[state]
            if self._is_adversary:
                legal, adversary_legal = adversary_legal, legal
            return {
                "legal": LegalActions(map(action_label, _allowed(legal))),
                "adversary_legal": LegalActions(map(adversary_action_label, _allowed(adversary_legal))),
            }

        def act(state: int) -> int:
            return actions.add(methods.act(state_label(state), **masks(state)))

        def observe(
            state: int, action: int, adversary_action: int, reward: float, next_state: int | None, duration: float
        ) -> None:
            methods.observe(
                state_label(state),
                action_label(action),
                reward,
                state_label(state if next_state is None else next_state),
                adversary_action=adversary_action_label(adversary_action),
                terminated=next_state is None,
                truncated=False,
                **({"duration": duration} if is_timed else {}),
            )

        return PythonPlayer(act, observe, methods.start_episode, base)


def _add_all(labels: Labels, game_labels: Labels) -> None:
    if labels.grows:
        for label in game_labels.sequence:
            labels.add_label(label)


def _label_for(own: Labels, game_labels: Labels) -> Callable[[int], Any]:
    """What a player with the labels `own` is told for each of the game's indices. Plain numbers stand for positions."""
    if own.items is None:
        return int
    return lambda index: own.quote(game_labels[index])


def _allowed(mask: Any) -> Sequence[int]:
    return list(np.flatnonzero(mask).tolist())
