"""One learner with many simulators.

In each round, every worker plays a copy of the agent with a seed of its own, and sends back only its new samples. They
are merged in the order of the workers, so timing decides nothing.
"""

import random
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rmax._support import executors
from rmax._support.executors import summary
from rmax._support.progress import Report
from rmax.agents.base import Agent
from rmax.agents.runs import branch, keep_only_new_samples
from rmax.simulation.adversaries import ITSELF, StateFunction
from rmax.simulation.environment import Curve, Match

_LEAST_STEPS = 32
"""The least that a simulator, or each copy in a vector environment, takes in a round."""

_GROWTH = 4
"""A round adds one part in this many to the agent's steps. Within it, workers may repeat each other's discoveries."""

_COLUMNS = ("step", "total_reward", "episodes", "known")

Play = Callable[..., Any]
"""`simulate`, with the arguments that are the same for all workers."""


class _Task(NamedTuple):
    """What all workers are told in a round."""

    make_env: Callable[[], Any]
    play: Play
    agent: Agent
    adversary: Any
    progress: Report | bool


class _Share(NamedTuple):
    """What a worker sends back."""

    samples: Agent
    totals: dict[str, Any]
    """The last point of its curve."""
    copies: int
    """Of the simulator, among which the steps were shared."""
    is_short: bool
    """Whether no episode ended, and its first quarter went on retracing what was known."""


class _Schedule:
    """How long each round is. Its episodes start anew, so it must outlast the way from the start to what is unknown."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._copies = 1
        self._was_discovering = False
        self._doubles = False

    def steps(self, steps_so_far: int) -> int:
        return max(_LEAST_STEPS * self._workers * self._copies, steps_so_far // (1 if self._doubles else _GROWTH))

    def adapt(self, shares: list[_Share], *, is_discovering: bool) -> None:
        """Once nothing new is found, rounds go back to being short, so that an interruption loses little."""
        self._copies = max(share.copies for share in shares)
        self._doubles = (is_discovering or self._was_discovering) and all(share.is_short for share in shares)
        self._was_discovering = is_discovering


class Workers:
    def __init__(self, make_env: Callable[[], Any], executor: Executor, workers: int, play: Play) -> None:
        self._make_env = make_env
        self._executor = executor
        self._workers = workers
        self._play = play
        self.lost: list[str] = []
        """For each share that was lost, the cause."""

    def play(self, match: Match) -> Curve:
        agent = _mergeable(match)
        totals: dict[str, Any] = {}
        points = []
        handed_out = 0
        was_round_lost = False
        seeds = random.Random(match.seed)
        schedule = _Schedule(self._workers)
        while handed_out < match.steps:
            steps = min(schedule.steps(agent.stats.steps), match.steps - handed_out)
            handed_out += steps
            shares = [(share, seeds.getrandbits(64)) for share in _split(steps, self._workers)]
            arrived = []
            known = agent.stats.known
            for share in self._round(agent, match, shares):
                agent.merge(share.samples)
                totals = {name: totals.get(name, 0) + last for name, last in share.totals.items()}
                arrived.append(share)
            if arrived:
                schedule.adapt(arrived, is_discovering=agent.stats.known > known)
                points.append(totals | {"known": agent.stats.known})
                match.measurements.take(agent)
            elif was_round_lost or handed_out == steps == match.steps:
                raise RuntimeError(f"no worker is left: {self.lost[-1]}. The agent keeps what it has learned")
            was_round_lost = not arrived
            if match.report is not None and handed_out < match.steps:
                match.report(handed_out)
            if match.autosave is not None and match.autosave.is_due():
                match.autosave.write()
        return {name: np.array([point[name] for point in points]) for name in totals or _COLUMNS}

    def _round(self, agent: Agent, match: Match, shares: list[tuple[int, int]]) -> Iterator[_Share]:
        """Gives what arrived, in the order of the workers. Then it raises the first error of a simulator, if any."""
        pool, stop = self._executor, threading.Event()
        task = _Task(self._make_env, self._play, agent, _adversary(match), progress=False)
        if executors.shares_memory(pool):  # A thread may outlive this call, so it must not touch the user's agent.
            task = task._replace(agent=executors.own_copy(agent), progress=partial(executors.raise_if_set, stop))
        sent = executors.packed(pool, task)
        submissions = [partial(partial, _work, sent, steps, seed) for steps, seed in shares]
        with ExitStack() as stack:
            stack.callback(stop.set)
            futures = dict(stack.enter_context(closing(executors.finishing(pool, submissions))))
        errors: list[Exception] = []
        for worker, (steps, _) in enumerate(shares):
            try:
                result = executors.unpacked(futures[worker].result())
            except TimeoutError as error:  # There are no workers, so another round would only wait again.
                errors.append(error)
            except Exception as error:  # The task was cancelled or never ran, or its worker died.
                self.lost.append(f"worker {worker} lost {steps} steps to {summary(error)}")
                warnings.warn(self.lost[-1], RuntimeWarning, stacklevel=4)
            else:
                if isinstance(result, Exception):
                    errors.append(result)
                else:
                    yield result
        if errors:
            raise errors[0]


def _mergeable(match: Match) -> Agent:
    agent = match.agent
    if not isinstance(agent, Agent):
        raise TypeError(f"executor needs an agent of rmax's to merge samples into, which {type(agent).__name__} is not")
    if isinstance(match.adversary, Agent):
        raise TypeError("with an executor only the agent learns; give the adversary's policy() in its place")
    branch(executors.own_copy(agent), 0)  # A learner that cannot merge refuses here.
    return agent


def _adversary(match: Match) -> Any:
    """As `simulate` takes it."""
    if isinstance(match.adversary, StateFunction):
        return match.adversary.act
    return None if isinstance(match.adversary, str) and match.adversary == ITSELF else match.adversary


def _split(steps: int, workers: int) -> list[int]:
    return [(steps + workers - 1 - worker) // workers for worker in range(min(workers, steps))]


def _work(sent: _Task | bytes, steps: int, seed: int) -> _Share | bytes | Exception:
    """An error comes back as a result. To skip the shares in which one happens would bias the samples."""
    try:
        if isinstance(sent, bytes):
            return executors.pickled(_play_share(executors.unpacked(sent), steps, seed))
        task = sent._replace(agent=executors.own_copy(sent.agent), adversary=executors.own_copy(sent.adversary))
        return _play_share(task, steps, seed)
    except Exception as error:
        # The error itself may not survive the way back.
        kind = type(error) if type(error) in (TypeError, ValueError, MemoryError) else RuntimeError
        stand_in = kind(f"a worker failed with {summary(error)}")
        stand_in.add_note("".join(traceback.format_exception(error)))
        return stand_in


def _play_share(task: _Task, steps: int, seed: int) -> _Share:
    agent = task.agent
    branch(agent, seed)
    known = agent.stats.known
    with ExitStack() as stack:
        env = task.make_env()
        if hasattr(env, "close"):
            stack.callback(env.close)
        run = task.play(env, agent, steps, adversary=task.adversary, seed=seed, progress=task.progress)
    keep_only_new_samples(agent)
    totals = {name: column[-1] for name, column in run.curve.items()} | {"time": run.time}
    early = run.curve["step"] <= steps // 4
    is_short = run.episodes == 0 and bool((run.curve["known"][early] <= known).all())
    return _Share(agent, totals, getattr(env, "num_envs", 1), is_short)
