"""One worker's share of a round, and the simulator that it keeps for the next."""

import inspect
import pickle
import sys
import traceback
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rmax._support import executors
from rmax._support.progress import Report
from rmax.agents.base import Agent
from rmax.agents.runs import branch, keep_only_new_samples
from rmax.simulation.environment import Environment, Match
from rmax.simulation.measures import Measurements
from rmax.simulation.players import ResolvedAdversary

Connect = Callable[[Any, Agent], Environment]


class Task(NamedTuple):
    """What all workers are told in a round."""

    make_env: Callable[[], Any]
    connect: Connect
    agent: Agent
    adversary: ResolvedAdversary
    is_last: bool
    report: Report | None = None


@dataclass
class Simulator:
    """All that a worker needs to go on with its episodes. It travels with the work, so any thread or process can."""

    env: Any
    environment: Environment
    adversary: ResolvedAdversary
    episode_steps: list[int] = field(default_factory=list)
    close: Callable[[], object] = field(init=False)

    def __post_init__(self) -> None:
        # A thread that outlives its run leaves nobody to call this.
        self.close = weakref.finalize(self, getattr(self.env, "close", lambda: None))

    def __reduce__(self) -> tuple[Any, ...]:
        return Simulator, (self.env, self.environment, self.adversary, self.episode_steps)


class Share(NamedTuple):
    """What a worker sends back."""

    samples: Agent
    totals: dict[str, Any]
    """The last point of its curve."""
    simulator: Simulator | bytes | None
    """`None` if it could not be pickled, so that the next round makes another."""
    was_kept: bool
    """Whether the simulator came from the round before."""
    copies: int
    """The size of a vector environment, or else 1."""
    is_short: bool
    """Whether no episode ended, and no entry became known in the first quarter of the steps."""


def work(sent: Task | bytes, kept: Simulator | bytes | None, steps: int, seed: int) -> Share | bytes | Exception:
    """An error comes back as a result. To skip the shares in which one happens would bias the samples."""
    try:
        if not isinstance(sent, bytes):
            return _play_share(sent._replace(agent=executors.own_copy(sent.agent)), _unpacked(kept), steps, seed)
        task = executors.unpacked(sent)
        share = _play_share(task, _unpacked(kept), steps, seed)
        return executors.pickled(share._replace(simulator=None if task.is_last else _packed(share.simulator)))
    except Exception as error:
        # The error itself may not survive the way back.
        kind = type(error) if type(error) in (TypeError, ValueError, MemoryError) else RuntimeError
        stand_in = kind(f"a worker failed with {executors.summary(error)}")
        stand_in.add_note("".join(traceback.format_exception(error)))
        return stand_in


def _play_share(task: Task, simulator: Simulator | None, steps: int, seed: int) -> Share:
    agent = task.agent
    branch(agent, seed, simulator.episode_steps if simulator else [])
    known = agent.stats.known
    was_kept = simulator is not None
    if simulator is None:
        env = task.make_env()
        simulator = Simulator(env, task.connect(env, agent), executors.own_copy(task.adversary))
    match = Match(agent, simulator.adversary, steps, seed, task.report, None, Measurements({}), is_last=task.is_last)
    try:
        curve = simulator.environment.play(match)
    except BaseException:
        simulator.close()
        raise
    if task.is_last:
        simulator.close()
    simulator.episode_steps = keep_only_new_samples(agent)
    totals = {name: column[-1] for name, column in curve.items()}
    is_short = totals["episodes"] == 0 and bool((curve["known"][curve["step"] <= steps // 4] <= known).all())
    return Share(agent, totals, simulator, was_kept, getattr(simulator.env, "num_envs", 1), is_short)


def _packed(simulator: Any) -> bytes | None:
    try:
        packed = executors.pickled(simulator, _reduced)
    except Exception:
        simulator.close()
        return None
    simulator.close.detach()  # Its copy may share what `close` would release.
    return packed


def _reduced(item: Any) -> tuple[Any, ...] | None:
    destructor = getattr(type(item), "__del__", None)
    # In Gymnasium 1.0 every vector environment has one, whatever it holds.
    has_destructor = inspect.isfunction(destructor) and destructor.__qualname__ != "VectorEnv.__del__"
    if has_destructor or isinstance(item, weakref.finalize):
        raise pickle.PicklingError("it releases something when it is collected, which its copy would need")
    # Gymnasium's `EzPickle` would make an environment anew, in place of the one that is in mid-episode.
    if isinstance(item, getattr(sys.modules.get("gymnasium.utils"), "EzPickle", ())):
        item.__getstate__()  # Its class may refuse.
        return object.__new__, (type(item),), vars(item), None, None, _set_attributes
    return None


def _set_attributes(item: object, attributes: dict[str, Any]) -> None:
    vars(item).update(attributes)


def close(kept: Simulator | bytes | None) -> None:
    """Closes the simulator of a worker that has no further round."""
    if (simulator := _unpacked(kept)) is not None:
        simulator.close()


def _unpacked(kept: Simulator | bytes | None) -> Simulator | None:
    try:
        simulator: Simulator | None = executors.unpacked(kept)
    except Exception:  # Some objects can be pickled, but not put together again.
        return None
    return simulator
