"""A run on a `Game`. The loop is in Rust, which calls back into Python only for a player that is not native."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from rmax import _core
from rmax._native.protocols import NamedAdversary, NativeAgent, PythonPlayer
from rmax.agents.base import Agent, agent_names
from rmax.model.factored_game import FactoredGame
from rmax.model.game import Game, any_native_game, game_from_outcomes, names_of, outcomes_of
from rmax.model.labels import Labels
from rmax.model.matching import as_named_by, translation
from rmax.model.names import Names
from rmax.model.policy import Policy, fitted_policy
from rmax.model.policy_arguments import as_policy
from rmax.model.strategies import fit_policy, native_policy, policy_labels
from rmax.planning.long_run import long_run_value
from rmax.planning.solving import solve
from rmax.simulation.environment import Curve, Match, Seeds
from rmax.simulation.players import ITSELF, LegalActions, Player, RulePlayer, UserMethods, is_native, is_player

_FACTORED_DISCOUNT = 0.99
"""A `FactoredGame` has no planner for the reward per step, so its adversaries plan with this in its place."""


class GameEnvironment:
    def __init__(self, game: Game) -> None:
        self._given = self._game = game
        self._position: tuple[int, int] | None = None
        """The state that the last match left, and the steps of its episode."""

    def play(self, match: Match) -> Curve:
        given = self._given
        if isinstance(match.agent, RulePlayer):
            match = replace(match, agent=as_policy("agent", match.agent.rule, given))
        if isinstance(match.adversary, RulePlayer):
            match = replace(match, adversary=as_policy("adversary", match.adversary.rule, given))
        game = self._game = _in_learners_order(given, match)
        if game is not given:
            first = _with_game_labels(match.agent, given, adversary=False)
            second = _with_game_labels(match.adversary, given, adversary=True)
            match = replace(match, agent=first, adversary=second)
        adversary = self._adversary(match)
        agent = _GameSide(game, is_adversary=False).seat(match.agent, match)
        measurer = match.measurements.for_native_loop(match.agent, is_in_use=isinstance(agent, NativeAgent))
        watchers = match.report, match.autosave, measurer
        curve, self._position = _core.simulate(
            any_native_game(game), agent, adversary, match.steps, match.seed, self._position, *watchers, names_of(game)
        )
        return curve

    def _adversary(self, match: Match) -> NamedAdversary | _core.Policy | NativeAgent | PythonPlayer:
        adversary: Any = match.adversary
        if isinstance(adversary, str):
            return self._named_adversary(adversary, match.agent)
        if is_player(adversary):
            return _GameSide(self._game, is_adversary=True).seat(adversary, match)
        names = names_of(self._game)
        return PythonPlayer(act=lambda state: names.adversary_actions.add(adversary(names.states[state])))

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
        if name != "minimax":
            return NamedAdversary(name, horizon, discount)
        if horizon is None and discount is None:
            return native_policy(long_run_value(self._game, threads=1).adversary_policy)
        return native_policy(solve(self._game, horizon=horizon, discount=discount, threads=1).adversary_policy)


class _GameSide:
    """A game as one side sees it, with that side as the agent."""

    def __init__(self, game: Game, *, is_adversary: bool) -> None:
        self._game = game
        self._is_adversary = is_adversary
        self._owner = "the adversary" if is_adversary else "the agent"
        self._names = names_of(game).swapped() if is_adversary else names_of(game)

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
            self._add_all(labels, game_labels)
            if translation(labels, game_labels, self._owner) is not None:
                raise ValueError(
                    f"{self._owner} has its {labels.kind}s in another order than the game; make it with for_env"
                )
        self._add_all(own.states, wanted.states)
        return NativeAgent(agent, state_numbers=translation(own.states, wanted.states, self._owner))

    def _add_all(self, labels: Labels, game_labels: Labels) -> None:
        if labels.grows and labels.items != game_labels.items:
            for label in as_named_by(labels, game_labels, self._owner).sequence:
                labels.add_label(label)

    def _python_player(self, player: Player, base: _core.Policy | NativeAgent | None, own: Names) -> PythonPlayer:
        """`own` are the player's labels."""
        methods = UserMethods(player)
        game, is_timed = self._game, self._game.is_timed
        told = Names(
            *(as_named_by(labels, of_game, self._owner) for labels, of_game in zip(own, self._names, strict=True))
        )
        state_label, action_label, adversary_action_label = map(_label_for, own, told)

        @cache
        def masks(state: int) -> dict[str, LegalActions]:
            if not methods.wants_masks:
                return {}
            legal, adversary_legal = game.legal[state], game.adversary_legal[state]
            if self._is_adversary:
                legal, adversary_legal = adversary_legal, legal
            return {
                "legal": LegalActions(map(action_label, np.flatnonzero(legal).tolist())),
                "adversary_legal": LegalActions(map(adversary_action_label, np.flatnonzero(adversary_legal).tolist())),
            }

        def act(state: int) -> int:
            return told.actions.add(methods.act(state_label(state), **masks(state)))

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


def _in_learners_order(game: Game, match: Match) -> Game:
    """The Rust loop renumbers only a learner's states, so the game's actions are put in the order of its counts."""
    learners = [agent_names(match.agent)] if isinstance(match.agent, Agent) else []
    if isinstance(match.adversary, Agent):
        learners.append(agent_names(match.adversary).swapped())
    if learners and not isinstance(game, FactoredGame):
        game = _renumbered(game, "action", [names.actions for names in learners])
        game = _renumbered(game, "adversary_action", [names.adversary_actions for names in learners])
    return game


def _renumbered(game: Game, kind: str, learned: list[Labels]) -> Game:
    """The game with one side's actions in the learners' order. An action that it lacks is never legal."""
    names = names_of(game)
    of_game: Labels = getattr(names, f"{kind}s")
    are_counts = all(labels.items is None and labels.are_positions is False for labels in learned)
    if not are_counts or of_game.items is None or (order := translation(learned[0], of_game, "the agent")) is None:
        return game
    labels = dict(enumerate(learned[0].sequence)) | dict(zip(order.tolist(), of_game.sequence, strict=True))
    rows = outcomes_of(game)
    rows = rows._replace(**{kind: order[getattr(rows, kind)]})
    return game_from_outcomes(rows, names._replace(**{f"{kind}s": Labels(kind, labels.values())}), game.start)


def _with_game_labels(player: Any, game: Game, *, adversary: bool) -> Any:
    """Labels a policy before the game's actions are reordered, since it may go by position. Others are unchanged."""
    is_policy = isinstance(player, Policy) and is_native(player)
    return fitted_policy(player, game, adversary=adversary) if is_policy else player


def _label_for(own: Labels, told: Labels) -> Callable[[int], Any]:
    """What a player with the labels `own` is told for each of the game's indices."""
    return int if own.items is None and told.items is None else lambda index: own.quote(told[index])
