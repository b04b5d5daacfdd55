"""Running an agent in an environment."""

import random
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax import _core
from rmax._support import checks
from rmax._support.atomic import Location
from rmax._support.checks import Indices
from rmax._support.pickling import Result, public
from rmax._support.progress import Report, reporter
from rmax.adapters.live import connect
from rmax.adapters.live.one_player import MaskFunction, OnePlayer
from rmax.adapters.live.seats import Scripted, Seat
from rmax.adapters.live.two_players import TwoPlayers
from rmax.agents.base import Agent, agent_names, learned_bytes
from rmax.model.game import Game, names_of, native_game
from rmax.model.labels import Labels
from rmax.model.policy import Policy, as_policy, fit_policy, native_policy, policy_from_native, policy_labels
from rmax.planning.solving import solve
from rmax.simulation.autosave import Autosave, autosaving

ADVERSARIES = ("random", "minimax", "best-response", "blocker")

Adversary = str | Policy | Agent | Callable[[Any], Any] | ArrayLike

_LONG_VIEW = 0.99
"""The discount that an adversary plans with when the agent has no fixed objective."""

_STRETCH = 10_000
"""The most steps in a live environment between two chances to report and to save."""


@public("rmax")
@dataclass(frozen=True, eq=False)
class Run(Result):
    """What happened in a simulation."""

    curve: dict[str, NDArray[Any]]
    """At most 500 points, as columns: `step`, and the `total_reward`, `episodes` and `known` entries by then."""

    @property
    def steps(self) -> int:
        return int(self._last("step"))

    @property
    def total_reward(self) -> float:
        return self._last("total_reward")

    @property
    def mean_reward(self) -> float:
        """The reward per step."""
        return self.total_reward / max(self.steps, 1)

    @property
    def episodes(self) -> int:
        """The episodes that ended."""
        return int(self._last("episodes"))

    def _last(self, column: str) -> float:
        return float(self.curve[column][-1]) if len(self.curve[column]) else 0.0

    def __repr__(self) -> str:
        return f"<Run: {self.steps} steps, {self.episodes} episodes, {self.mean_reward:.6g} reward per step>"


def simulate(
    env: Any,
    agent: Agent | Policy | ArrayLike,
    steps: int,
    *,
    adversary: Adversary = "random",
    seed: int | None = None,
    progress: bool | Report = False,
    save: Location | None = None,
    player: Hashable = None,
    legal: MaskFunction | None = None,
) -> Run:
    """Start a new episode of `env`, and let `agent` play and learn for `steps` steps.

    `env` is a `Game`, which runs wholly in Rust with the GIL released, or a Gymnasium or PettingZoo environment.
    In a turn-based game, each side's move is a step.

    Args:
        adversary: A policy; a function from the state to an action; a second agent, which sees the game as
            `env.swapped()` shows it; or one of these names, of which all but the first need a `Game`:

            - `"random"` picks uniformly among its legal actions.
            - `"minimax"` plays optimally, for the agent's horizon and discount.
            - `"best-response"` exploits the agent's current policy. Once that has changed, it plans again, at most
              once in (entries x horizon / 10) steps.
            - `"blocker"` picks the action least likely to show the agent an unknown entry.
        seed: Decides the transitions and both sides' draws. In a live environment a learner draws from its own seed.
        progress: `True` for a bar on a terminal, or a function that is told the steps done.
        save: A file to save the agent to as it goes, and however the run ends. Saving does not change the run.
        player: The agent's seat in a PettingZoo environment; by default the one that it was made for.
        legal: For a Gymnasium environment, a function from the observation and the info to the legal actions.
    """
    steps, seed = checks.count("steps", steps, least=0), checks.seed(seed)
    own = _player("agent", agent)
    check_adversary(adversary)
    with reporter(progress, steps, "learning") as report, autosaving(own, save) as autosave:
        if not isinstance(env, Game):
            live = connect(env, own.player if player is None else player)
            columns = _play_live(live, own, steps, adversary, seed, report, autosave, legal)
        elif player is None and legal is None:
            columns = _play(env, own, steps, adversary, seed, report, autosave)
        else:
            raise ValueError("player and legal are for live environments; a Game's other seat is game.swapped()")
        if report is not None:
            report(steps)
    step, total_reward, episodes, known = columns
    counts = {"episodes": episodes.astype(np.int64), "known": known.astype(np.int64)}
    return Run({"step": step.astype(np.int64), "total_reward": total_reward, **counts})


def check_adversary(adversary: Adversary) -> None:
    if isinstance(adversary, str) and adversary not in ADVERSARIES:
        raise ValueError(f"adversary must be one of {', '.join(ADVERSARIES)}, not {adversary!r}")


def _player(name: str, player: object) -> Agent | Policy:
    return player if isinstance(player, Agent) else as_policy(name, player, "an agent, a Policy")


def _play(
    game: Game,
    agent: Agent | Policy,
    steps: int,
    adversary: Adversary,
    seed: int,
    report: Report | None,
    autosave: Autosave | None,
) -> tuple[NDArray[Any], ...]:
    horizon = agent.options.get("horizon") if isinstance(agent, Agent) else agent.horizon
    discount = _LONG_VIEW if horizon is None and agent.discount is None else agent.discount
    opponent: Any
    if isinstance(adversary, str):
        opponent = "random" if game.n_adversary_actions == 1 else adversary
        if opponent == "minimax":
            opponent = native_policy(solve(game, horizon=horizon, discount=discount, threads=1).adversary_policy)
    elif callable(adversary):
        names = names_of(game)
        opponent = lambda state: names.adversary_actions.add(adversary(names.states[state]))  # noqa: E731
    else:
        opponent = _seat(game, _player("adversary", adversary), is_adversary=True)
    own = _seat(game, agent, is_adversary=False)
    # An error names a state by the number of whoever met it.
    names = agent_names(agent) if isinstance(agent, Agent) and agent_names(agent).states.grows else names_of(game)
    return _core.simulate(native_game(game), own, opponent, steps, seed, (horizon, discount), report, autosave, names)


def _seat(game: Game, player: Agent | Policy, *, is_adversary: bool) -> _core.Policy | tuple[Agent, Indices | None]:
    """A policy fitted to the game, or an agent with its numbers for the game's states."""
    if isinstance(player, Policy):
        return fit_policy(player, game, adversary=is_adversary)
    owner, own, theirs = "the adversary" if is_adversary else "the agent", agent_names(player), names_of(game)
    sides = [theirs.adversary_actions, theirs.actions] if is_adversary else [theirs.actions, theirs.adversary_actions]
    pairs = list(zip((own.states, own.actions, own.adversary_actions), (theirs.states, *sides), strict=True))
    for labels, wanted in pairs[1:]:
        is_prefix = labels.grows and list(labels.sequence)[: len(wanted)] == list(wanted.sequence)[: len(labels)]
        if not is_prefix and labels.translation(wanted, owner) is not None:
            raise ValueError(f"{owner} has its {labels.kind}s in another order than the game; make it with for_env")
    states = own.states.translation(theirs.states, owner)
    for labels, wanted in pairs:
        if labels.grows:
            for label in wanted.sequence:
                labels.add_label(label)
    return player, own.states.translation(theirs.states, owner) if own.states.grows else states


def _play_live(
    live: OnePlayer | TwoPlayers,
    agent: Agent | Policy,
    steps: int,
    adversary: Adversary,
    seed: int,
    report: Report | None,
    autosave: Autosave | None,
    legal: MaskFunction | None,
) -> tuple[NDArray[Any], ...]:
    points = _core.curve_steps(steps)
    stretches = (end - start for start, end in pairwise(chain([0], _stops(points))))
    # Some environments seed NumPy's old generator, which takes only 32 bits.
    env_seed, own_seed, other_seed = map(random.Random(seed).getrandbits, (32, 64, 64))
    seat = _live_seat("the agent", agent, live.actions, own_seed)
    if isinstance(live, OnePlayer):
        if not isinstance(adversary, str):
            raise ValueError("a Gymnasium environment has no seat for an adversary")
        tallies = live.play(seat, stretches, env_seed, legal)
    else:
        if legal is not None:
            raise ValueError("legal is for Gymnasium; a PettingZoo environment gives its own action_mask")
        if seat.learns and adversary is agent:
            raise ValueError("the agent cannot be its own adversary; give each side an agent of its own")
        tallies = live.play([seat, _live_adversary(adversary, live.actions[::-1], other_seed)], stretches, env_seed)
    curve, index = np.zeros((4, len(points))), 0
    for stop, tally in zip(_stops(points), tallies, strict=True):
        if stop == points[index]:
            curve[:, index] = stop, *tally, agent.stats.known if isinstance(agent, Agent) else 0
            index += 1
        if report is not None and stop < steps:
            report(stop)
        if autosave is not None and isinstance(agent, Agent) and autosave.is_due():
            autosave.write(learned_bytes(agent))
    return tuple(curve)


def _stops(points: list[int]) -> Iterator[int]:
    """The points of the curve, with a stop every `_STRETCH` steps between them."""
    for last, point in pairwise([0, *points]):
        yield from range(last + _STRETCH, point, _STRETCH)
        yield point


def _live_adversary(adversary: Adversary, actions: tuple[Labels, ...], seed: int) -> Seat:
    if isinstance(adversary, str):
        if adversary != "random":
            raise ValueError(f"the adversary {adversary!r} needs a Game: a live environment does not show its table")
        return Seat(Scripted(None, actions[0], seed))
    if callable(adversary):
        return Seat(Scripted(adversary, actions[0], seed))
    return _live_seat("the adversary", _player("adversary", adversary), actions, seed)


def _live_seat(owner: str, player: Agent | Policy, actions: tuple[Labels, ...], seed: int) -> Seat:
    """`actions` are the environment's, for this side and for the other."""
    if isinstance(player, Agent):
        seat, own = Seat(player, agent_names(player).states, learns=True), [player.actions, player.adversary_actions]
    else:
        # A copy, so that the user's policy keeps its own clock and draws.
        states, own_actions = policy_labels(player)
        twin = policy_from_native(native_policy(player), states, own_actions, player.discount, seed)
        seat, own = Seat(twin, states), [player.actions]
    for labels, wanted in zip(own, actions, strict=False):
        if list(labels) != list(wanted.sequence):
            raise ValueError(f"{owner} has other {wanted.kind}s than the environment; make it with for_env")
    if isinstance(player, Agent):
        player.start_episode()
    return seat
