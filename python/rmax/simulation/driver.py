"""Running an agent in an environment."""

import math
import random
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import NDArray

from rmax._support import checks
from rmax._support.atomic import Location
from rmax._support.pickling import Result, public
from rmax._support.progress import Report, reporter
from rmax.adapters.live import connect, has_real_actions
from rmax.adapters.live.one_player import MaskFunction
from rmax.adapters.live.replies import ResetOptions
from rmax.agents.base import Agent, agent_names
from rmax.agents.runs import announce_run, revision, warn_of_contradictions
from rmax.model.game import Game
from rmax.model.policy import Policy
from rmax.model.policy_arguments import Rule
from rmax.simulation.autosave import autosaving
from rmax.simulation.environment import Environment, Match
from rmax.simulation.in_game import GameEnvironment
from rmax.simulation.in_live import LiveEnvironment
from rmax.simulation.measures import Measure, Measurements, resolve_measure
from rmax.simulation.on_workers import Workers
from rmax.simulation.players import Adversary, Player, as_player, resolve_adversary


@public("rmax")
@dataclass(frozen=True, eq=False)
class Run(Result):
    """What happened in a simulation."""

    curve: dict[str, NDArray[Any]]
    """At most 500 points, as columns: `step`, and the `total_reward`, `episodes` and `known` entries by then.

    Each measure has a column too, and so has the `time` where steps have durations.
    """
    lost: tuple[str, ...] = ()
    """With an executor: for each time that a worker was lost, its steps and the cause. `steps` leaves them out."""

    @property
    def steps(self) -> int:
        """The steps played."""
        return int(self._last("step"))

    @property
    def total_reward(self) -> float:
        """The sum of the rewards, with no discount."""
        return self._last("total_reward")

    @property
    def mean_reward(self) -> float:
        """The reward per step."""
        return self.total_reward / max(self.steps, 1)

    @property
    def time(self) -> float:
        """The sum of the steps' durations."""
        return self._last("time" if "time" in self.curve else "step")

    @property
    def reward_rate(self) -> float:
        """The reward per unit of time."""
        return self.total_reward / self.time if self.time else math.nan if self.steps else 0.0

    @property
    def episodes(self) -> int:
        """The episodes that ended."""
        return int(self._last("episodes"))

    def _last(self, column: str) -> float:
        return float(self.curve[column][-1]) if len(self.curve[column]) else 0.0

    def __repr__(self) -> str:
        unit = "unit of time" if "time" in self.curve else "step"
        return f"<Run: {self.steps} steps, {self.episodes} episodes, {self.reward_rate:.6g} reward per {unit}>"


def simulate(
    env: Any,
    agent: Player | Rule,
    steps: int,
    *,
    adversary: Adversary = None,
    seed: int | None = None,
    progress: bool | Report = False,
    save: Location | None = None,
    player: Hashable = None,
    legal: MaskFunction | None = None,
    reset_options: ResetOptions = None,
    measure: Measure = None,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Run:
    """Start a new episode of `env`, and let `agent` play and learn for `steps` steps.

    `env` is a `Game`, or a Gymnasium or PettingZoo environment. In a turn-based game, each side's move is a step.
    In a Gymnasium vector environment, the steps of all copies count.
    `agent` is any `Player`, or a rule as in `evaluate`. On a `Game`, rules and rmax's own agents run wholly in Rust
    with the GIL released, unless a subclass overrides `act`, `observe` or `start_episode`.

    Args:
        adversary: By default `"random"`, but `SelfPlay` takes this seat itself.
            A function from the state to an action; a second player, which sees the game as `env.swapped()`
            shows it; or one of these names. All but the first need a `Game`, and the last two an rmax agent or policy:

            - `"random"` picks uniformly among its legal actions.
            - `"minimax"` plays optimally, for the agent's horizon and discount, or else for the reward per step.
            - `"best-response"` exploits the agent's current policy. Once that has changed, it plans again, at most
              once in (entries x horizon / 10) steps.
            - `"blocker"` picks the action least likely to show the agent an unknown entry.
        seed: Decides the transitions and the draws, together with the steps that the learners have taken before:
            an agent that has moved on meets fresh draws. A learner whose `act` is called, as in a live environment,
            draws from its own seed.
        progress: `True` for a bar on a terminal, or a function that is told the steps done.
        save: A file to save the agent to as it goes, and however the run ends. Saving does not change the run.
        player: The agent's seat in a PettingZoo environment; by default the one that it was made for.
        legal: For a Gymnasium environment, a function from the observation and the info to the legal actions.
        reset_options: For a live environment, the `options` of every call of its `reset`.
        measure: More columns for the curve. By name, a function of the agent, or `"guarantee"`: what its policy earns
            in a `Game` against its worst adversary. `"guarantee"` alone is short for that.
        executor: Where to run many simulators for the one agent, in rounds that grow. `env` is then a function that
            makes an environment. The executor is left open.
        workers: The simulators in each round; by default 8. The result depends on this, and not on the executor.

    Examples:
        >>> rock = rmax.Policy([[1, 0, 0]])
        >>> run = rmax.simulate(rmax.games.rock_paper_scissors(), rock, 100, adversary="best-response")
        >>> run.steps, run.total_reward
        (100, -100.0)
    """
    steps = checks.count("steps", steps, least=0)
    agent = as_player("agent", agent)
    resolved = resolve_adversary(adversary, agent)
    connect_to = partial(_environment, player=player, legal=legal, reset_options=reset_options)
    is_alone = executor is None and workers is None
    environment = connect_to(env, agent) if is_alone else Workers(env, executor, workers, connect_to)
    measurements = Measurements(resolve_measure(measure, env))
    learners = [side for side in (agent, resolved) if isinstance(side, Agent)]
    seed = _seed_of_run(checks.seed(seed), learners)
    with ExitStack() as stack:
        report = stack.enter_context(reporter(progress, steps, "learning"))
        autosave = stack.enter_context(autosaving(agent, save))
        for learner in learners:
            stack.enter_context(_keeping_labels_if_refused(learner))
            announce_run(learner, seed)
        curve = environment.play(Match(agent, resolved, steps, seed, report, autosave, measurements))
        if report is not None:
            report(steps)
    for learner in learners:
        warn_of_contradictions(learner, stacklevel=2)
    if "time" in curve and (curve["time"] == curve["step"]).all() and not (isinstance(env, Game) and env.is_timed):
        del curve["time"]
    return Run(curve | measurements.columns(), tuple(environment.lost) if isinstance(environment, Workers) else ())


def _environment(
    env: Any, agent: Player, player: Hashable, legal: MaskFunction | None, reset_options: ResetOptions
) -> Environment:
    if isinstance(env, Game):
        if player is not None or legal is not None:
            raise ValueError("player and legal are for live environments; a Game's other seat is game.swapped()")
        if reset_options is not None:
            raise ValueError("reset_options is for live environments; a Game has its own start")
        return GameEnvironment(env)
    if player is None and isinstance(agent, Agent | Policy):
        player = agent.player
    actions = agent.actions if isinstance(agent, Agent | Policy) and has_real_actions(env) else None
    return LiveEnvironment(connect(env, player, actions), legal, reset_options)


def _seed_of_run(seed: int, learners: Sequence[Agent]) -> int:
    """A learner that met the same draws in run after run would count them as independent samples."""
    steps_before = sum(learner.stats.steps for learner in learners)
    return random.Random(steps_before << 64 | seed).getrandbits(64) if steps_before else seed


@contextmanager
def _keeping_labels_if_refused(agent: Agent) -> Iterator[None]:
    """Forgets the labels that the block added, if it fails before the agent has taken anything in."""
    names = agent_names(agent)
    revision_before, sizes = revision(agent), names.sizes
    try:
        yield
    except BaseException:
        if revision(agent) == revision_before:
            for labels, size in zip(names, sizes, strict=True):
                labels.truncate(size)
        raise
