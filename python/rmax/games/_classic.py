"""Small games from the literature."""

from collections.abc import Iterable

from rmax._support import checks
from rmax.games._grids import checked_names
from rmax.model.game import Game, Start

_Row = tuple[int, int, int, float, float]
"""State, action, next state, probability and reward."""


def _mdp(rows: Iterable[_Row], start: Start) -> Game:
    names = ("state", "action", "next_state", "probability", "reward")
    return Game.from_table(dict(zip(names, zip(*rows, strict=True), strict=True)), start=start)


def river_swim(n_states: int = 6) -> Game:
    """RiverSwim (Strehl and Littman, 2008): drift down for 5, or swim up against the current for 10,000.

    Action 0 drifts and action 1 swims. The start is state 1 or 2.
    """
    last = checks.count("n_states", n_states, least=3) - 1
    checked_names(last + 1, actions=2, adversary_actions=1, outcomes=3)
    rows: list[_Row] = [(0, 0, 0, 1.0, 5), (0, 1, 0, 0.7, 0), (0, 1, 1, 0.3, 0)]
    for s in range(1, last):
        rows += [(s, 0, s - 1, 1.0, 0), (s, 1, s - 1, 0.1, 0), (s, 1, s, 0.6, 0), (s, 1, s + 1, 0.3, 0)]
    rows += [(last, 0, last - 1, 1.0, 0), (last, 1, last - 1, 0.7, 0), (last, 1, last, 0.3, 10_000)]
    return _mdp(rows, {1: 0.5, 2: 0.5})


def six_arms() -> Game:
    """SixArms (Strehl and Littman, 2008): the arm least likely to open its room leads to the best one.

    State 0 is the hub, where action `a` may lead to room `a + 1`.
    """
    rows: list[_Row] = []
    for arm, (opens, pays) in enumerate([(1.0, 50), (0.15, 133), (0.1, 300), (0.05, 800), (0.03, 1660), (0.01, 6000)]):
        room = arm + 1
        rows += [(0, arm, room, opens, 0), (0, arm, 0, 1 - opens, 0)]
        for action in range(6):
            stays = action != 4 if room == 1 else action == arm
            rows.append((room, action, room, 1.0, pays) if stays else (room, action, 0, 1.0, 0))
    return _mdp(rows, 0)


def chain(n_states: int = 5, *, slip: float = 0.2) -> Game:
    """Chain (Strens, 2000): go back to the start for 2, or on to the far end, which pays 10.

    Action 0 goes on and action 1 goes back. With probability `slip`, each does what the other would.
    """
    last = checks.count("n_states", n_states, least=2) - 1
    slip = checks.probability("slip", slip)
    checked_names(last + 1, actions=2, adversary_actions=1, outcomes=2)
    rows: list[_Row] = []
    for s in range(last + 1):
        for action, onwards in enumerate([1 - slip, slip]):
            rows += [(s, action, min(s + 1, last), onwards, 10 * (s == last)), (s, action, 0, 1 - onwards, 2)]
    return _mdp(rows, 0)


def big_match() -> Game:
    """The Big Match (Blackwell and Ferguson, 1968): the agent's action 1 fixes the reward for ever.

    States 1 and 2 pay 0 and 1 at every step. The value is `0.5 / (1 - discount)`.
    """
    return Game.from_table(
        {
            "state": [0, 0, 0, 0, 1, 2],
            "action": [0, 0, 1, 1, 0, 0],
            "adversary_action": [0, 1, 0, 1, 0, 0],
            "next_state": [0, 0, 2, 1, 1, 2],
            "probability": [1] * 6,
            "reward": [0, 1, 1, 0, 0, 1],
        }
    )


def rock_paper_scissors() -> Game:
    """Rock (0), paper (1), scissors (2), as a repeated game."""
    return Game.from_matrix([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
