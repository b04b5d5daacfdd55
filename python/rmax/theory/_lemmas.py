"""The simulation lemma, the induced game, and the explore-or-exploit lemma."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from rmax._support import checks
from rmax._support.checks import Flags, Floats
from rmax.model.game import Game, require_game
from rmax.model.labels import Names
from rmax.model.outcomes import Outcomes
from rmax.model.policy import Policy
from rmax.planning.solving import evaluate, solve


@dataclass(frozen=True)
class Distance:
    """How far apart two games are, each at its worst entry. The end of an episode counts as a successor."""

    reward: float
    """The difference of the mean rewards."""
    probability: float
    """The difference in the chance of one successor."""
    l1: float
    """The sum of those differences over all successors."""


@dataclass(frozen=True, eq=False)
class ExploreOrExploit:
    """What the induced game's optimal policy does in the true game in T steps, from each state.

    For every `alpha`, either `reward >= value - alpha` or `chance >= alpha / R`.
    """

    value: Floats
    """The true game's T-step value, per step."""
    reward: Floats
    """The policy's expected reward per step."""
    chance: Floats
    """Its chance of playing an unknown entry."""
    policy: Policy = field(repr=False)


def distance(game: Game, other: Game) -> Distance:
    """Compare two games that have the same states and the same legal actions."""
    require_game(game)
    require_game(other)
    for name in ("states", "actions", "adversary_actions"):
        if list(getattr(game, name)) != list(getattr(other, name)):
            raise ValueError(f"the games must have the same {name}, in the same order")
    if (differs := np.hstack([game.legal != other.legal, game.adversary_legal != other.adversary_legal])).any():
        state = game.states[int(differs.any(axis=1).argmax())]
        raise ValueError(f"the games' legal actions differ in state {state!r}")
    theirs = other._outcomes()
    rows = _joined(game._outcomes(), theirs._replace(probability=-theirs.probability))
    _, entry = np.unique(np.ravel_multi_index(rows[:3], game._names.sizes), return_inverse=True)
    width = game.n_states + 1
    moves, move = np.unique(entry * width + np.where(rows.terminated, width - 1, rows.next_state), return_inverse=True)
    differences = np.abs(np.bincount(move, rows.probability))
    return Distance(
        reward=float(np.abs(np.bincount(entry, rows.probability * rows.reward)).max()),
        probability=float(differences.max()),
        l1=float(np.bincount(moves // width, differences).max()),
    )


def simulation_bound(game: Game, other: Game, *, horizon: int) -> float:
    """The most that a pair of policies' T-step average reward can differ between the two games, from any state.

    It is `reward + l1 * R * (T - 1) / 4` in terms of their `distance`. With equal rewards and every probability
    within `epsilon / (N T R)`, that is below `epsilon`: the paper's simulation lemma.
    """
    apart, steps = distance(game, other), checks.count("horizon", horizon)
    reward_range = max(game.r_max, other.r_max, 0) - min(game.r_min, other.r_min, 0)
    return apart.reward + apart.l1 * reward_range * (steps - 1) / 4


def induced_game(game: Game, known: ArrayLike, *, r_max: float | None = None) -> Game:
    """`game` with each unknown entry paying `max(r_max, 0)` and leading to G0, a last state that pays it for ever.

    Args:
        known: Booleans (S, A, B), as `agent.known`; for an MDP also (S, A).
        r_max: By default the game's highest reward.
    """
    is_unknown = _unknown_outcomes(game, known)
    highest = game.r_max if r_max is None else checks.number("r_max", r_max)
    if not game.r_max <= highest < np.inf:
        raise ValueError(f"r_max must be finite and at least the game's highest reward, {game.r_max}, not {highest}")
    rows, g0, pays = game._outcomes(), game.n_states, max(highest, 0.0)
    rows = rows._replace(
        next_state=np.where(is_unknown, g0, rows.next_state),
        reward=np.where(is_unknown, pays, rows.reward),
        terminated=rows.terminated & ~is_unknown,
    )
    loop = Outcomes(*(np.array([cell]) for cell in (g0, 0, 0, g0, 1.0, pays, False)))
    names = Names.of(game._names.states.with_spare("G0"), game._names.actions, game._names.adversary_actions)
    return Game._from_outcomes(_joined(rows, loop), names, np.append(game.start, 0.0))


def explore_or_exploit(
    game: Game,
    known: ArrayLike,
    *,
    horizon: int,
    adversary: Policy | ArrayLike | None = None,
    r_max: float | None = None,
) -> ExploreOrExploit:
    """Play the optimal policy of `induced_game(game, known)` in `game` against `adversary`, exactly.

    Only an MDP needs no `adversary`.
    """
    steps = checks.count("horizon", horizon)
    induced = induced_game(game, known, r_max=r_max)
    if adversary is None and game.n_adversary_actions > 1:
        raise ValueError("give the adversary's policy: the reward and the chance must be against the same one")
    without_g0 = np.asarray(solve(induced, horizon=steps).policy)[:, :-1]
    policy = Policy(without_g0, states=game.states, actions=game.actions)
    # In this game the first unknown entry pays 1 and ends the episode, so a value is the chance of meeting one.
    rows, is_unknown = game._outcomes(), _unknown_outcomes(game, known)
    rows = rows._replace(reward=is_unknown, terminated=rows.terminated | is_unknown)
    hunt = Game._from_outcomes(rows, game._names, game.start)
    total, chance = (evaluate(played, policy, adversary=adversary, horizon=steps) for played in (game, hunt))
    return ExploreOrExploit(solve(game, horizon=steps).values / steps, total / steps, chance, policy)


def _unknown_outcomes(game: Game, known: ArrayLike) -> Flags:
    require_game(game)
    sizes, given = game._names.sizes, checks.real_array("known", known)
    flags = checks.flags("known", given[..., None] if (*given.shape, 1) == sizes else given, sizes)
    is_known: Flags = flags[game._outcomes()[:3]]
    return ~is_known


def _joined(*tables: Outcomes) -> Outcomes:
    return Outcomes(*map(np.concatenate, zip(*tables, strict=True)))
