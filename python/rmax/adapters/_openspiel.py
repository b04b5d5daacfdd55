"""A `Game` from an OpenSpiel game, by visiting all of its states."""

from collections import deque
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from rmax._core import NOWHERE
from rmax._support import checks
from rmax._support.extras import require
from rmax.model.game import Game, game_from_outcomes
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes

_NO_MOVE = -1
"""What OpenSpiel takes from a side that has no legal action. In the `Game`, that side has the one action 0."""

_CHANCE_OUTCOMES_PER_STATE = 100
"""The ends of one run of chance moves may be this many times the limit on the states."""


def from_openspiel(game: Any, *, player: int = 0, max_states: int = 100_000) -> Game:
    """The game of a two-player zero-sum OpenSpiel game with perfect information or simultaneous moves.

    A state's label is `(str(state), state.current_player())`. The side that is not to move has the one action 0.
    Chance moves become part of the transitions and of the start.

    Args:
        game: A `pyspiel.Game`, or its name, such as `"pig(winscore=10)"`.
        player: The agent's seat, 0 or 1.
        max_states: A game with more states is refused.
    """
    pyspiel = require("pyspiel", "openspiel")
    player = checks.count("player", player, least=0, most=1)
    max_states = checks.count("max_states", max_states)
    if isinstance(game, str):
        # OpenSpiel would print all its games before it raised.
        if (name := game.partition("(")[0]) not in pyspiel.registered_names():
            raise ValueError(f"OpenSpiel has no game {name!r}")
        game = pyspiel.load_game(game)
    if not isinstance(game, pyspiel.Game):
        raise TypeError(f"game must be a pyspiel.Game or its name, not {type(game).__name__}")
    if flaw := _flaw(pyspiel.GameType, game):
        raise ValueError(f"{game} {flaw}; rmax needs two players, a zero sum, and a state that both sides see")
    return _Walk(game, player, max_states).to_game()


def _flaw(kinds: Any, game: Any) -> str | None:
    kind = game.get_type()
    if kind.dynamics == kinds.Dynamics.MEAN_FIELD:
        return "is a mean-field game"
    if game.num_players() != 2:
        return f"is a {game.num_players()}-player game"
    if kind.utility not in (kinds.Utility.ZERO_SUM, kinds.Utility.CONSTANT_SUM):
        return f"is not zero-sum but {kind.utility.name.lower().replace('_', '-')}"
    if kind.information == kinds.Information.IMPERFECT_INFORMATION:
        return "has imperfect information"
    if kind.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC:
        return "samples its chance moves without listing them"
    return None


class _Walk:
    """Breadth first, so that each state is met as early in an episode as it can be, far from any time limit."""

    def __init__(self, game: Any, player: int, max_states: int) -> None:
        self.game = game
        self.player = player
        self.max_states = max_states
        self.numbers: dict[tuple[str, int], int] = {}
        self.unexpanded: deque[Any] = deque()
        self.terminal_texts: set[str] = set()

    def to_game(self) -> Game:
        first = [
            (self._number(state), probability)
            for state, probability in self._after_chance_moves(self.game.new_initial_state())
        ]
        if any(number == NOWHERE for number, _ in first):
            raise ValueError(f"{self.game} can end before anyone has moved")
        rows: list[tuple[int, int, int, int, float, float, bool]] = []
        while self.unexpanded:
            number = len(self.numbers) - len(self.unexpanded)
            rows.extend((number, *row) for row in self._rows(self.unexpanded.popleft()))
        if any(text in self.terminal_texts for text, _ in self.numbers):
            raise ValueError(
                f"{self.game} can end in a state that it also goes on from, so it hides a time limit or some "
                "history; if it has a parameter horizon, raise that"
            )
        numbers, probabilities = zip(*first, strict=True)
        start = np.bincount(numbers, probabilities, len(self.numbers))
        actions = self.game.num_distinct_actions()
        outcomes = Outcomes(*map(np.array, zip(*rows, strict=True)))
        return game_from_outcomes(outcomes, Names.of(list(self.numbers), actions, actions), start)

    def _rows(self, state: Any) -> Iterator[tuple[int, int, int, float, float, bool]]:
        mover = state.current_player()
        earned = state.player_return(self.player)
        is_simultaneous = state.is_simultaneous_node()
        choices = [state.legal_actions(side) if is_simultaneous or side == mover else None for side in range(2)]
        for moves in product(*(legal or [_NO_MOVE] for legal in choices)):
            child = state.clone()
            action = max(moves[self.player], 0)
            adversary_action = max(moves[1 - self.player], 0)
            if is_simultaneous:
                child.apply_actions(moves)
            else:
                child.apply_action(moves[mover])
            for reached, probability in self._after_chance_moves(child):
                number = self._number(reached)
                reward = reached.player_return(self.player) - earned
                yield action, adversary_action, number, probability, reward, number == NOWHERE

    def _after_chance_moves(self, state: Any) -> Iterator[tuple[Any, float]]:
        """The states that chance can take `state` to before anyone moves, each with its probability."""
        pending = [(state, 1.0)]
        for _ in range(self.max_states * _CHANCE_OUTCOMES_PER_STATE):
            if not pending:
                return
            state, probability = pending.pop()
            if state.is_chance_node():
                pending += [
                    (state.child(move), probability * move_probability)
                    for move, move_probability in state.chance_outcomes()
                    if move_probability > 0
                ]
            else:
                yield state, probability
        raise ValueError(f"{self.game} has too many chance moves in a row for max_states={self.max_states}")

    def _number(self, state: Any) -> int:
        if state.is_terminal():
            self.terminal_texts.add(str(state))
            return NOWHERE
        label = str(state), state.current_player()
        if label not in self.numbers:
            if len(self.numbers) == self.max_states:
                raise ValueError(f"{self.game} has more than max_states={self.max_states} states")
            self.numbers[label] = len(self.numbers)
            self.unexpanded.append(state)
        return self.numbers[label]
