"""One learner with many simulators.

In each round, every worker plays a copy of the agent with a seed of its own, and sends back only its new samples. They
are merged in the order of the workers, so timing decides nothing.
"""

import random
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import numpy as np

from rmax._support import checks, executors
from rmax._support.executors import summary
from rmax.agents.base import Agent
from rmax.agents.runs import branch
from rmax.model.game import Game
from rmax.simulation.environment import Curve, Match
from rmax.simulation.worker import Connect, Share, Simulator, Task, close, work

_LEAST_STEPS = 32
"""The least that a simulator, or each copy in a vector environment, takes in a round."""

_GROWTH = 4
"""A round adds one part in this many to the agent's steps. Within it, workers may repeat each other's discoveries."""

_COLUMNS = ("step", "total_reward", "episodes", "known")


class _Schedule:
    """The length of each round. If episodes restart with it, it must be long enough to reach unknown entries."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._copies = 1
        self._was_discovering = False
        self._doubles = False

    def steps(self, steps_so_far: int) -> int:
        """Equal shares keep the simulators in step, so that it shows if they draw alike."""
        share = steps_so_far // (1 if self._doubles else _GROWTH) // self._workers
        return max(_LEAST_STEPS * self._copies, share) * self._workers

    def adapt(self, shares: list[Share], *, is_discovering: bool) -> None:
        """Once nothing new is found, rounds go back to being short, so that an interruption loses little."""
        self._copies = max(share.copies for share in shares)
        is_cut_short = all(share.is_short and not share.was_kept for share in shares)
        self._doubles = (is_discovering or self._was_discovering) and is_cut_short
        self._was_discovering = is_discovering


class Workers:
    def __init__(self, make_env: Any, executor: Executor | None, workers: int | None, connect: Connect) -> None:
        if executor is None:
            raise ValueError("workers needs an executor, such as concurrent.futures.ProcessPoolExecutor()")
        executors.check_executor(executor)
        if not callable(make_env):
            raise TypeError(f"with an executor, env must be a function that makes one, not {type(make_env).__name__}")
        self._make_env = make_env
        self._executor = executor
        self._workers = checks.workers("workers", 8 if workers is None else workers)
        self._connect = connect
        self._simulators: dict[int, Simulator | bytes | None] = {}
        """By worker, between rounds."""
        self.lost: list[str] = []
        """For each share that was lost, the cause."""

    def play(self, match: Match) -> Curve:
        try:
            return self._play_rounds(_mergeable(match), match)
        finally:
            for simulator in self._simulators.values():
                close(simulator)

    def _play_rounds(self, agent: Agent, match: Match) -> Curve:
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
            task = Task(self._make_env, self._connect, agent, match.adversary, is_last=handed_out == match.steps)
            arrived = []
            known = agent.stats.known
            for share in self._round(task, shares):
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
            match.pause(handed_out)
        return {name: np.array([point[name] for point in points]) for name in totals or _COLUMNS}

    def _round(self, task: Task, shares: list[tuple[int, int]]) -> Iterator[Share]:
        """Gives what arrived, in the order of the workers. Then it raises the first error of a simulator, if any."""
        pool, stop = self._executor, threading.Event()
        if executors.shares_memory(pool):  # A thread may outlive this call, so it must not touch the user's agent.
            task = task._replace(agent=executors.own_copy(task.agent), report=partial(executors.raise_if_set, stop))
        sent = executors.packed(pool, task)
        submissions = [
            partial(partial, work, sent, self._simulators.pop(worker, None), steps, seed)
            for worker, (steps, seed) in enumerate(shares)
        ]
        with ExitStack() as stack:
            stack.callback(stop.set)
            futures = dict(stack.enter_context(closing(executors.finishing(pool, submissions))))
        arrived: list[Share] = []
        errors: list[Exception] = []
        for worker, (steps, _) in enumerate(shares):
            try:
                result = executors.unpacked(futures[worker].result())
            except TimeoutError as error:  # There are no workers, so another round would only wait again.
                errors.append(error)
            except Exception as error:  # The task was cancelled or never ran, or its worker died.
                self.lost.append(f"worker {worker} lost {steps} steps to {summary(error)}")
                warnings.warn(self.lost[-1], RuntimeWarning, stacklevel=5)
            else:
                if isinstance(result, Exception):
                    errors.append(result)
                else:
                    arrived.append(result)
                    self._simulators[worker] = result.simulator
        self._refuse_shared_simulator()
        yield from arrived
        if errors:
            raise errors[0]

    def _refuse_shared_simulator(self) -> None:
        envs = [kept.env for kept in self._simulators.values() if isinstance(kept, Simulator)]
        cores = [id(env.unwrapped) for env in envs if not isinstance(env, Game)]
        if len(set(cores)) < len(cores):
            raise ValueError("env gave two workers the same environment; it must make a new one at each call")


def _mergeable(match: Match) -> Agent:
    agent = match.agent
    if not isinstance(agent, Agent):
        raise TypeError(f"executor needs an agent of rmax's to merge samples into, which {type(agent).__name__} is not")
    if isinstance(match.adversary, Agent):
        raise TypeError("with an executor only the agent learns; give the adversary's policy() in its place")
    branch(executors.own_copy(agent), 0, [])  # A learner that cannot merge refuses here.
    return agent


def _split(steps: int, workers: int) -> list[int]:
    return [(steps + workers - 1 - worker) // workers for worker in range(min(workers, steps))]
