"""A `Game` from an OpenSpiel game, by visiting all of its states."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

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

_TRIAL_ROWS_PER_ROW = 20
_MOST_TRIAL_ROWS = 50_000
"""Random playouts check this many outcomes against the table."""


class _Row(NamedTuple):
    """An outcome of a state."""

    action: int
    adversary_action: int
    next_state: int
    probability: float
    reward: float
    terminated: bool


def from_openspiel(game: Any, *, player: int = 0, max_states: int = 100_000) -> Game:
    """The game of an OpenSpiel game with perfect information or simultaneous moves: one player, or two and a zero sum.

    A state's label is `(str(state), state.current_player())`. The side that is not to move has the one action 0.
    Chance moves become part of the transitions and of the start. A game is refused if random playouts show that what
    happens depends on more than the label.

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
        raise ValueError(f"{game} {flaw}; rmax needs a state that all see, and one player or two with a zero sum")
    if player >= game.num_players():
        raise ValueError(f"{game} has one player, so player must be 0")
    return _Walk(game, player, max_states).to_game()


def _flaw(kinds: Any, game: Any) -> str | None:
    kind = game.get_type()
    if kind.dynamics == kinds.Dynamics.MEAN_FIELD:
        return "is a mean-field game"
    if game.num_players() > 2:
        return f"is a {game.num_players()}-player game"
    if game.num_players() == 2 and kind.utility not in (kinds.Utility.ZERO_SUM, kinds.Utility.CONSTANT_SUM):
        return f"is not zero-sum but {kind.utility.name.lower().replace('_', '-')}"
    if kind.information == kinds.Information.IMPERFECT_INFORMATION:
        return "has imperfect information"
    if kind.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC:
        return "samples its chance moves without listing them"
    return None


def _agree(rows: Iterable[_Row], others: Iterable[_Row]) -> bool:
    """Whether the moves have the same successors and mean rewards, whatever their order and rounding."""
    differences: dict[tuple[object, ...], float] = defaultdict(float)
    largest = 1.0
    for sign, listed in ((1, rows), (-1, others)):
        for row in listed:
            differences[row.action, row.adversary_action, row.next_state] += sign * row.probability
            differences[row.action, row.adversary_action, "reward"] += sign * row.probability * row.reward
            largest = max(largest, abs(row.reward))
    return all(abs(gap) <= 1e-9 * (largest if key[-1] == "reward" else 1) for key, gap in differences.items())


def _ending_mass(rows: Iterable[_Row]) -> float:
    return math.fsum(row.probability for row in rows if row.terminated)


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
        starts = list(self._after_chance_moves(self.game.new_initial_state()))
        if any(state.is_terminal() or state.player_return(self.player) for state, _ in starts):
            raise ValueError(f"{self.game} can end or pay before anyone has moved")
        first = [(self._number(state), probability) for state, probability in starts]
        table: list[list[_Row]] = []
        while self.unexpanded:
            table.append([row for row, _ in self._rows(self.unexpanded.popleft())])
        if any(text in self.terminal_texts for text, _ in self.numbers):
            raise ValueError(
                f"{self.game} can end in a state that it also goes on from, so it hides a time limit or some "
                "history; if it has a parameter horizon, raise that"
            )
        rows = [(number, *row) for number, own_rows in enumerate(table) for row in own_rows]
        self._check_by_playing(
            [state for state, _ in starts], table, min(_TRIAL_ROWS_PER_ROW * len(rows), _MOST_TRIAL_ROWS)
        )
        numbers, probabilities = zip(*first, strict=True)
        start = np.bincount(numbers, probabilities, len(self.numbers))
        actions = self.game.num_distinct_actions()
        names = Names.of(list(self.numbers), actions, actions if self.game.num_players() == 2 else 1)
        return game_from_outcomes(Outcomes(*map(np.array, zip(*rows, strict=True))), names, start)

    def _check_by_playing(self, starts: list[Any], table: list[list[_Row]], budget: int) -> None:
        """The table has each label's outcomes after one history. OpenSpiel does not promise that others agree."""
        choice = random.Random(0).choice
        state = choice(starts)
        while budget > 0:
            listed = table[self._number(state)]
            rows, reached = zip(*self._rows(state), strict=True)
            budget -= len(rows)
            onward = [child for child in reached if not child.is_terminal()]
            if list(rows) != listed and not _agree(rows, listed):
                # Games count towards their limit in various ways, none of them faster than the history grows.
                is_late = max(len(child.history()) for child in reached) >= self.game.max_game_length()
                if not (is_late and _ending_mass(rows) > _ending_mass(listed)):  # A time limit is no part of the game.
                    raise ValueError(
                        f"{self.game} has history that its states' strings leave out: "
                        f"what follows {str(state)!r} depends on the moves that led there"
                    )
                onward = []
            state = choice(onward or starts)

    def _rows(self, state: Any) -> Iterator[tuple[_Row, Any]]:
        """Each outcome of `state`, with the state that it reaches."""
        mover = state.current_player()
        earned = state.player_return(self.player)
        is_simultaneous = state.is_simultaneous_node()
        movers = range(self.game.num_players()) if is_simultaneous else [mover]
        choices = [state.legal_actions(side) if side in movers else None for side in range(2)]
        for moves in product(*(legal or [_NO_MOVE] for legal in choices)):
            child = state.clone()
            action = max(moves[self.player], 0)
            adversary_action = max(moves[1 - self.player], 0)
            if is_simultaneous:
                child.apply_actions(moves[: len(movers)])
            else:
                child.apply_action(moves[mover])
            for reached, probability in self._after_chance_moves(child):
                number = self._number(reached)
                reward = reached.player_return(self.player) - earned
                yield _Row(action, adversary_action, number, probability, reward, number == NOWHERE), reached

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
