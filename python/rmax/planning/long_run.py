"""The best reward per step in the long run. `docs/theory.md` proves the bounds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rmax._core import NOWHERE
from rmax._support.checks import Floats
from rmax._support.pickling import Result, public
from rmax.model.game import Game, game_from_outcomes, outcomes_of, require_game
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes
from rmax.planning.graphs import Numbers, end_components
from rmax.planning.solving import Solution, solve

DISCOUNT = 1 - 2.0**-27
"""Looking further ahead narrows the bounds, until the rounding of ever larger values widens them again."""

_TIGHT = 2e-6
"""Bounds that are this share of the rewards' size apart end the search."""

_MOST_SWEEPS = 1000
"""A game that takes more sweeps than this at one discount would take too long at a higher one."""


@public("rmax")
@dataclass(frozen=True)
class LongRunValue(Result):
    """Proven bounds on the best reward per step."""

    lower: float
    """The agent has a stationary policy that earns at least this against every adversary."""
    upper: float
    """The adversary has a stationary policy that holds every agent to at most this."""


def long_run_value(game: Game) -> LongRunValue:
    """Bound the best expected reward per step from the start. An episode that ends starts again from `game.start`.

    The bounds nearly meet in an MDP, and in a game where both sides can do with stationary policies. In others
    they stay apart: the Big Match is worth 0.5, but no stationary policy guarantees more than 0.
    """
    require_game(game)
    lower, upper = game.r_min, game.r_max
    for below, above in _bounds(_endless(game)):
        lower, upper = max(lower, below), min(upper, above)
        if upper - lower <= _TIGHT * max(game.r_max, -game.r_min):
            break
    return LongRunValue(float(lower), float(upper))


def _endless(game: Game) -> Game:
    """A game that never ends and has the same reward per step.

    Each step becomes two, the first of which pays double. All ends can then share one state that draws the start,
    where leading each straight there would multiply their outcomes by the number of start states.
    """
    rows, n_states = outcomes_of(game), game.n_states
    if not rows.terminated.any():
        return game
    live, starts = np.flatnonzero(game.legal.any(axis=1)), np.flatnonzero(game.start)
    halfway = n_states + np.where(rows.terminated, n_states, rows.next_state)
    first = rows._replace(next_state=halfway, reward=2 * rows.reward, terminated=np.zeros_like(rows.terminated))
    state = n_states + np.concatenate([live, np.full_like(starts, n_states)])
    chance, zeros = np.concatenate([np.ones(len(live)), game.start[starts]]), np.zeros(len(state), bool)
    second = Outcomes(state, zeros, zeros, np.concatenate([live, starts]), chance, zeros, zeros)
    both = Outcomes(*map(np.concatenate, zip(first, second, strict=True)))
    names = Names.of(2 * n_states + 1, game.n_actions, game.n_adversary_actions)
    return game_from_outcomes(both, names, np.pad(game.start, (0, n_states + 1)))


def _bounds(game: Game) -> Iterator[tuple[float, float]]:
    """Pairs of bounds from ever longer views. Any policy proves one, so the plans need not be optimal."""
    # Entries with many successors round worse, and then a lower discount proves more.
    discounts = [DISCOUNT, 1 - 2.0**-20]
    if game.n_adversary_actions > 1:
        # Where both sides can stall, as in soccer, a high discount is very slow, and a short horizon does as well.
        for horizon in (32, 256):
            yield _guarantees(game, solve(game, horizon=horizon))
        discounts = [1 - 2.0**-bits for bits in (7, 11, 15, 19, 23, 27)]
    for discount in discounts:
        try:
            solution = solve(game, discount=discount)
        except RuntimeError:
            if discount == discounts[0]:
                raise
            return
        below, above = _rates(solution, discount)[:, game.legal.any(axis=1)]
        yield below.min(), above.max()
        yield _guarantees(game, solution)
        if solution.stage_games > _MOST_SWEEPS * game.n_states:
            return


def _rates(solution: Solution, discount: float) -> Floats:
    """Shape (2, S): below and above each state's discounted reward per step."""
    return (1 - discount) * np.stack([solution.values - solution.gap, solution.values + solution.gap])


def _guarantees(game: Game, solution: Solution) -> tuple[float, float]:
    """What each side is sure of if it plays its policy's first step for ever."""
    own, other = (
        np.array([policy.strategy(state, step=0) for state in game.states])
        for policy in (solution.policy, solution.adversary_policy)
    )
    return -_best_reply(game.swapped(), own), _best_reply(game, other)


def _best_reply(game: Game, adversary: Floats) -> float:
    """A bound from above on the agent's reward per step against a stationary `adversary`.

    Play settles in an end component, so bound what each can pay, and then the choice among them.
    """
    rows = outcomes_of(game)
    chance = rows.probability * adversary[rows.state, rows.adversary_action]
    state, action, next_state = (
        column[chance > 0].astype(np.intp) for column in (rows.state, rows.action, rows.next_state)
    )
    reward, chance = rows.reward[chance > 0], chance[chance > 0]
    entry = state * game.n_actions + action
    labels, inside = end_components(game.n_states, state, entry, next_state)

    settled = np.unique(state[inside])
    kept = (column[inside] for column in (state, action, next_state, chance, reward))
    pays = np.full(game.n_states, -np.inf)
    np.maximum.at(pays, labels[settled], _rates(_solve_mdp(game.n_states, *kept), DISCOUNT)[1, settled])

    # Each component becomes one state, with its ways out and an action that ends the episode for its pay. Pay is
    # counted down from the highest, so that discounting can only flatter it.
    components, highest = np.unique(labels[settled]), pays.max()
    moves = labels[state] != labels[next_state]
    exits, way_out = np.unique(labels[state[moves]] * (entry.max() + 1) + entry[moves], return_inverse=True)
    owner = exits // (entry.max() + 1)
    rank = np.arange(len(exits)) - np.searchsorted(owner, owner)
    choice = _solve_mdp(
        game.n_states,
        np.concatenate([owner[way_out], components]),
        np.concatenate([rank[way_out] + 1, np.zeros_like(components)]),
        np.concatenate([labels[next_state[moves]], np.full_like(components, NOWHERE)]),
        np.concatenate([chance[moves] / np.bincount(way_out, chance[moves])[way_out], np.ones(len(components))]),
        np.concatenate([np.zeros(len(way_out)), pays[components] - highest]),
    )
    return float(highest + (game.start * choice.values[labels]).sum() + choice.gap)


def _solve_mdp(
    n_states: int, state: Numbers, action: Numbers, next_state: Numbers, chance: Floats, reward: Floats
) -> Solution:
    rows = Outcomes(state, action, np.zeros_like(state), next_state, chance, reward, next_state == NOWHERE)
    return solve(game_from_outcomes(rows, Names.of(n_states, action.max() + 1, 1), state[0]), discount=DISCOUNT)
