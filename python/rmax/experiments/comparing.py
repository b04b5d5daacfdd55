"""Agents compared over many seeds."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from typing import Any

from rmax._support import checks, executors
from rmax._support.pickling import public
from rmax._support.progress import Report, reporter
from rmax.adapters.live.replies import ResetOptions
from rmax.agents.base import Agent
from rmax.experiments.batches import CommonToRuns, Failure, Maker, Results, run_batches
from rmax.experiments.comparison import Comparison
from rmax.model.game import Game
from rmax.model.policy_tables import is_rule_mapping
from rmax.simulation.driver import Run, simulate
from rmax.simulation.measures import Measure, resolve_measure
from rmax.simulation.players import Adversary, Player, is_player, resolve_adversary

_SUCH_AS = "such as functools.partial(RMax.for_env, discount=0.95)"


@public("rmax")
class ComparisonError(RuntimeError):
    """Some runs failed. `finished` holds all the others."""

    failures: list[Failure]
    """Each has an `agent`, a `seed`, and the `error` and its `traceback` as text."""
    finished: Comparison
    """The runs that did not fail."""

    def __init__(self, failures: list[Failure], finished: Comparison) -> None:
        super().__init__(failures, finished)
        self.failures = failures
        self.finished = finished
        self.add_note(failures[0].traceback)

    def __str__(self) -> str:
        first = self.failures[0]
        done = sum(map(len, self.finished.runs.values()))
        count = f"{len(self.failures)} of {len(self.failures) + done} runs failed"
        return f"agent {first.agent!r} failed with seed {first.seed}: {first.error} ({count})"


def compare(
    env: Game | Callable[[], Any],
    agents: Mapping[str, Maker | Player],
    steps: int,
    *,
    seeds: int | Iterable[int],
    adversary: Adversary = None,
    make_adversary: Callable[..., Adversary] | None = None,
    measure: Measure = None,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: bool | Report = False,
    reset_options: ResetOptions = None,
) -> Comparison:
    """Run each agent once for each seed. The results do not depend on where, or on how many workers, they ran.

    A run is `simulate(env, maker(env, seed=seed), steps, adversary=adversary, seed=seed)`, with an environment and
    a deep copy of the adversary to itself.

    Args:
        env: A `Game`, or a function that makes a fresh environment.
        agents: By name, a maker such as `functools.partial(RMax.for_env, discount=0.95)`; or a `Policy` or a player of
            your own, of which each run gets a deep copy.
        make_adversary: In place of `adversary`, a maker of a fresh one for each run. It is given `env.swapped()` for
            a `Game`, and a seed that follows from the run's but differs from it.
        measure: More curves, as for `simulate`: by name, a function of the agent or `"guarantee"`.
        seeds: The seeds, or a count for `0 .. count - 1`.
        executor: Where to run, such as a process pool or a Dask client's `get_executor()`. It is left open.
        threads: How many to use without an executor; by default all cores.
        progress: `True` for a bar on a terminal, or a function that is told the runs done.
        reset_options: For a live environment, the `options` of every call of its `reset`.

    Raises:
        ComparisonError: If a run fails, once all the others have finished.
        KeyboardInterrupt: On Ctrl-C. Like that error, it has the runs so far as `finished`.

    Examples:
        >>> bandit = rmax.Game.from_matrix([[1], [3]])
        >>> agents = {"R-MAX": rmax.RMax.for_env, "first arm": rmax.Policy([[1, 0]])}
        >>> regret = rmax.compare(bandit, agents, 1000, seeds=3).regret
        >>> regret["first arm"].round()
        array([2000., 2000., 2000.])
        >>> bool(regret["R-MAX"].max() < 100)
        True
    """
    _check(env, agents, executor, threads)
    _check_adversary(adversary, make_adversary)
    resolve_measure(measure, env)
    steps = checks.count("steps", steps)
    all_seeds = _seeds(seeds)
    # Ctrl-C reaches only the main thread, so it must tell the others.
    stop = threading.Event()
    raise_if_stopped = None if executor else partial(executors.raise_if_set, stop)
    play = partial(simulate, steps=steps, reset_options=reset_options, measure=measure)
    common = CommonToRuns(env, adversary, make_adversary, play, raise_if_stopped)
    results: Results = {}

    def finished() -> Comparison:
        runs = {
            name: {seed: result for seed in all_seeds if isinstance(result := results.get((name, seed)), Run)}
            for name in agents
        }
        return Comparison({name: done for name, done in runs.items() if done}, env if isinstance(env, Game) else None)

    try:
        with ExitStack() as stack:
            report = stack.enter_context(reporter(progress, len(agents) * len(all_seeds), "comparing"))
            pool = executor or stack.enter_context(ThreadPoolExecutor(checks.workers("threads", threads)))
            stack.callback(stop.set)
            for batch in stack.enter_context(closing(run_batches(pool, common, agents, all_seeds))):
                results.update(batch)
                if report is not None:
                    report(len(results))
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["finished"] = finished()
        raise
    if failures := [result for key in product(agents, all_seeds) if isinstance(result := results[key], Failure)]:
        raise ComparisonError(failures, finished())
    return finished()


def _check(env: object, agents: object, executor: object, threads: object) -> None:
    if not isinstance(env, Game) and not callable(env):
        raise TypeError(f"env must be a Game, or a function that makes a fresh environment, not {type(env).__name__}")
    if not isinstance(agents, Mapping):
        raise TypeError(f"agents must map names to makers of agents, not be {type(agents).__name__}")
    if not agents:
        raise ValueError("agents is empty")
    for name, maker in agents.items():
        if not _is_maker(maker) and (isinstance(maker, Agent) or not (is_player(maker) or is_rule_mapping(maker))):
            raise TypeError(
                f"agents[{name!r}] must make a new agent for each run, {_SUCH_AS}, or be a Policy or your own player"
            )
    if executor is not None:
        executors.check_executor(executor)
    if executor is not None and threads is not None:
        raise ValueError("give executor or threads, not both")


def _check_adversary(adversary: Adversary, make_adversary: object) -> None:
    resolved = resolve_adversary(adversary)
    if make_adversary is not None and resolved != "random":
        raise ValueError("give adversary or make_adversary, not both")
    if make_adversary is not None and not _is_maker(make_adversary):
        raise TypeError(f"make_adversary must make a new adversary for each run, {_SUCH_AS}")


def _is_maker(maker: object) -> bool:
    is_class_of_agents = isinstance(maker, type) and issubclass(maker, Agent)
    return callable(maker) and not is_class_of_agents


def _seeds(seeds: int | Iterable[int]) -> Sequence[int]:
    if not isinstance(seeds, Iterable):
        return range(checks.count("seeds", seeds, most=10**8))
    listed = [checks.count("a seed", seed, least=0, most=2**64 - 1) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError("seeds must list at least one seed, and none twice")
    return listed
