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

_OPENING_MOVES = 8
"""Later states are seldom met twice, and each holds its whole history."""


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
            table.append(self._rows(self.unexpanded.popleft())[0])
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
        # Playouts share their openings, which are checked once and kept. A kept state's `id` stands for its history.
        openings: dict[int, tuple[list[Any], int]] = {}
        state, depth = choice(starts), 0
        while budget > 0:
            if (checked := openings.get(id(state))) is None:
                listed = table[self._number(state)]
                checked = self._checked_successors(state, listed), len(listed)
                if depth < _OPENING_MOVES:
                    openings[id(state)] = checked
            onward, outcomes = checked
            budget -= outcomes
            state, depth = (choice(onward), depth + 1) if onward else (choice(starts), 0)

    def _checked_successors(self, state: Any, listed: list[_Row]) -> list[Any]:
        """Those from which the game goes on."""
        rows, reached = self._rows(state)
        if rows == listed or _agree(rows, listed):
            return [child for row, child in zip(rows, reached, strict=True) if not row.terminated]
        # Games count towards their limit in various ways, none of them faster than the history grows.
        is_late = max(len(child.history()) for child in reached) >= self.game.max_game_length()
        if is_late and _ending_mass(rows) > _ending_mass(listed):  # A time limit is no part of the game.
            return []
        raise ValueError(
            f"{self.game} has history that its states' strings leave out: "
            f"what follows {str(state)!r} depends on the moves that led there"
        )

    def _rows(self, state: Any) -> tuple[list[_Row], list[Any]]:
        """The outcomes of `state`, and the state that each reaches."""
        player, earned = self.player, state.player_return(self.player)
        rows, states = [], []
        for moves, child in self._children(state):
            for reached, probability in self._after_chance_moves(child) if child.is_chance_node() else ((child, 1.0),):
                number = self._number(reached)
                reward = reached.player_return(player) - earned
                rows.append(_Row(moves[player], moves[1 - player], number, probability, reward, number == NOWHERE))
                states.append(reached)
        return rows, states

    def _children(self, state: Any) -> list[tuple[tuple[int, int], Any]]:
        """Each pair of the two seats' actions, with the state that follows it."""
        if not state.is_simultaneous_node():
            is_first = state.current_player() == 0
            return [((move, 0) if is_first else (0, move), state.child(move)) for move in state.legal_actions()]
        children, seats = [], self.game.num_players()
        for first, second in product(*((seat < seats and state.legal_actions(seat)) or [_NO_MOVE] for seat in (0, 1))):
            child = state.clone()
            child.apply_actions([first, second][:seats])
            children.append(((max(first, 0), max(second, 0)), child))
        return children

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
        if (number := self.numbers.get(label)) is None:
            if len(self.numbers) == self.max_states:
                raise ValueError(f"{self.game} has more than max_states={self.max_states} states")
            number = self.numbers[label] = len(self.numbers)
            self.unexpanded.append(state)
        return number
