"""The simulation lemma, the induced game, and the explore-or-exploit lemma."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from rmax._support import checks
from rmax._support.checks import Flags, Floats
from rmax._support.pickling import Result, public
from rmax.model.game import Game, game_from_outcomes, names_of, outcomes_of, require_untimed
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes
from rmax.model.policy import Policy
from rmax.model.policy_arguments import Rule
from rmax.planning.solving import evaluate, solve


@public("rmax.theory")
@dataclass(frozen=True)
class Distance(Result):
    """How far apart two games are, each at its worst entry. The end of an episode counts as a successor."""

    reward: float
    """The difference of the mean rewards."""
    probability: float
    """The difference in the probability of one successor."""
    l1: float
    """The sum of those differences over all successors."""


@public("rmax.theory")
@dataclass(frozen=True, eq=False)
class ExploreOrExploit(Result):
    """What the induced game's optimal policy does in the true game in T steps, from each state.

    For every `alpha`, either `reward >= value - alpha` or `chance >= alpha / R`.
    """

    value: Floats
    """The true game's T-step value, per step."""
    reward: Floats
    """The policy's expected reward per step."""
    chance: Floats
    """Its probability of playing an unknown entry."""
    policy: Policy = field(repr=False)
    """The induced game's optimal policy."""


def distance(game: Game, other: Game) -> Distance:
    """Compare two games that have the same states and the same legal actions."""
    require_untimed(game, "the theory")
    require_untimed(other, "the theory")
    for name in ("states", "actions", "adversary_actions"):
        if list(getattr(game, name)) != list(getattr(other, name)):
            raise ValueError(f"the games must have the same {name}, in the same order")
    if (differs := np.hstack([game.legal != other.legal, game.adversary_legal != other.adversary_legal])).any():
        state = game.states[int(differs.any(axis=1).argmax())]
        raise ValueError(f"the games' legal actions differ in state {state!r}")
    # With one game's probabilities negated, a sum over both games is a difference.
    other_rows = outcomes_of(other)
    rows = Outcomes.joined(outcomes_of(game), other_rows._replace(probability=-other_rows.probability))
    _, entry = np.unique(np.ravel_multi_index(rows.entry, names_of(game).sizes), return_inverse=True)
    n_successors = game.n_states + 1
    successor = np.where(rows.terminated, game.n_states, rows.next_state)
    transitions, transition = np.unique(entry * n_successors + successor, return_inverse=True)
    differences = np.abs(np.bincount(transition, rows.probability))
    return Distance(
        reward=float(np.abs(np.bincount(entry, rows.probability * rows.reward)).max()),
        probability=float(differences.max()),
        l1=float(np.bincount(transitions // n_successors, differences).max()),
    )


def simulation_bound(game: Game, other: Game, *, horizon: int) -> float:
    """The most that a pair of policies' T-step average reward can differ between the two games, from any state.

    It is `reward + l1 * R * (T - 1) / 4` in terms of their `distance`. With equal rewards and every probability
    within `epsilon / (N T R)`, that is below `epsilon`: the paper's simulation lemma.
    """
    apart = distance(game, other)
    steps = checks.count("horizon", horizon)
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
    rows = outcomes_of(game)
    g0 = game.n_states
    g0_reward = max(highest, 0.0)
    rows = rows._replace(
        next_state=np.where(is_unknown, g0, rows.next_state),
        reward=np.where(is_unknown, g0_reward, rows.reward),
        terminated=rows.terminated & ~is_unknown,
    )
    loop = Outcomes(
        state=np.array([g0]),
        action=np.array([0]),
        adversary_action=np.array([0]),
        next_state=np.array([g0]),
        probability=np.array([1.0]),
        reward=np.array([g0_reward]),
        terminated=np.array([False]),
    )
    names = names_of(game)
    names = Names.of(names.states.with_spare("G0"), names.actions, names.adversary_actions)
    return game_from_outcomes(Outcomes.joined(rows, loop), names, np.append(game.start, 0.0))


def explore_or_exploit(
    game: Game,
    known: ArrayLike,
    *,
    horizon: int,
    adversary: Rule | None = None,
    r_max: float | None = None,
) -> ExploreOrExploit:
    """Play the optimal policy of `induced_game(game, known)` in `game` against `adversary`, exactly.

    Only an MDP needs no `adversary`.
    """
    steps = checks.count("horizon", horizon)
    induced = induced_game(game, known, r_max=r_max)
    if adversary is None and game.n_adversary_actions > 1:
        raise ValueError(
            "give the adversary's policy: the reward and the probability of exploring must be against the same one"
        )
    without_g0 = np.asarray(solve(induced, horizon=steps).policy)[:, :-1]
    policy = Policy(without_g0, states=game.states, actions=game.actions)
    # In this game the first unknown entry pays 1 and ends the episode, so a value is the probability of one.
    rows = outcomes_of(game)
    is_unknown = _unknown_outcomes(game, known)
    rows = rows._replace(reward=is_unknown, terminated=rows.terminated | is_unknown)
    exploration_game = game_from_outcomes(rows, names_of(game), game.start)
    return ExploreOrExploit(
        value=solve(game, horizon=steps).values / steps,
        reward=evaluate(game, policy, adversary=adversary, horizon=steps) / steps,
        chance=evaluate(exploration_game, policy, adversary=adversary, horizon=steps),
        policy=policy,
    )


def _unknown_outcomes(game: Game, known: ArrayLike) -> Flags:
    require_untimed(game, "the theory")
    sizes = tuple(names_of(game).sizes)
    given = checks.real_array("known", known)
    flags = checks.flags("known", given[..., None] if (*given.shape, 1) == sizes else given, sizes)
    is_known: Flags = flags[outcomes_of(game).entry]
    return ~is_known
