"""Runs, handed out in batches to the workers of an executor."""

import copy
import importlib.util
import math
import pickle
import queue
import random
import threading
import traceback
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple, cast

from rmax._support.pickling import Result, public
from rmax._support.progress import Report
from rmax.adapters.live.replies import ResetOptions
from rmax.model.game import Game
from rmax.model.policy import Policy
from rmax.simulation.adversaries import Adversary
from rmax.simulation.driver import Run, simulate
from rmax.simulation.measures import Measure
from rmax.simulation.players import Player, is_native, is_player

Maker = Callable[..., Player]
"""Called as `maker(env, seed=seed)`."""

_MOST_BATCHES = 128
"""An agent's runs are handed out in at most this many batches, as each batch sends the game to its worker."""

_COPYING = threading.Lock()
"""An adversary that is an agent refuses to be copied by two threads at once."""


class CommonToRuns(NamedTuple):
    """What all runs share."""

    env: Game | Callable[[], Any]
    steps: int
    adversary: Adversary
    make_adversary: Callable[..., Adversary] | None
    reset_options: ResetOptions
    measure: Measure
    raise_if_stopped: Report | None
    """Is called now and then during a run, and raises to end it."""


@public("rmax.experiments")
@dataclass(frozen=True)
class Failure(Result):
    """A run that raised. It holds text, as an exception may not survive the way back from a worker."""

    agent: str
    seed: int
    error: str
    traceback: str = field(repr=False)

    @staticmethod
    def of(agent: str, seed: int, error: BaseException) -> "Failure":
        summary = f"{type(error).__name__}: {error}".removesuffix(": ")
        return Failure(agent, seed, summary, "".join(traceback.format_exception(error)))


Results = dict[tuple[str, int], Run | Failure]
"""By agent and seed."""


def run_batches(
    pool: Executor, common: CommonToRuns, agents: Mapping[str, Maker | Player], seeds: Sequence[int]
) -> Generator[Results, None, None]:
    """The results of each batch, as it finishes. Closing this cancels the batches that have not begun."""
    pack = (lambda value: value) if isinstance(pool, ThreadPoolExecutor) else _packed
    packed_common = pack(common)
    packed_maker = cache(lambda name: pack(agents[name]))
    batch_size = math.ceil(len(seeds) / _MOST_BATCHES)
    batches: dict[Future[Results], tuple[str, Sequence[int]]] = {}
    # `as_completed` would wait for ever for a future that a pool cancels as it shuts down.
    done: queue.SimpleQueue[Future[Results]] = queue.SimpleQueue()
    try:
        for first, name in product(range(0, len(seeds), batch_size), agents):
            batch = seeds[first : first + batch_size]
            try:
                # One opaque callable, as Dask would look for tasks of its own among separate arguments.
                future = pool.submit(partial(_run_batch, uuid.uuid4(), packed_common, name, packed_maker(name), batch))
            except Exception as error:  # The maker cannot be pickled, or the pool is broken.
                future = Future()
                future.set_exception(error)
            batches[future] = name, batch
            future.add_done_callback(done.put)
        for _ in batches:
            future = _next_done(done)
            name, batch = batches[future]
            try:
                results = future.result()
            except Exception as error:  # The batch was cancelled or never ran, or its worker died.
                results = {(name, seed): Failure.of(name, seed, error) for seed in batch}
            yield results
    finally:
        for future in batches:
            future.cancel()


def _next_done(done: queue.SimpleQueue[Future[Results]]) -> Future[Results]:
    """Ctrl-C does not end a wait without a timeout on Windows, or once Polars has installed its signal handler."""
    while True:
        with suppress(queue.Empty):
            return done.get(timeout=0.1)


def _packed(value: object) -> bytes:
    """A worker that cannot unpickle its task quits, and Dask then waits for ever. Bytes fail inside the task."""
    # Dask and Gymnasium bring cloudpickle, which can also send a lambda or what a notebook defines.
    pickler = importlib.import_module("cloudpickle") if importlib.util.find_spec("cloudpickle") else pickle
    return bytes(pickler.dumps(value))


def _unpacked(value: Any) -> Any:
    return pickle.loads(value) if isinstance(value, bytes) else value


def _run_batch(
    _unique: uuid.UUID,
    packed_common: CommonToRuns | bytes,
    name: str,
    packed_maker: Maker | Player | bytes,
    seeds: Sequence[int],
) -> Results:
    """`_unique` keeps Dask, which names a task by its arguments, from sharing a task's fate between two calls."""
    common = _unpacked(packed_common)
    maker = _unpacked(packed_maker)
    results: Results = {}
    for seed in seeds:
        if common.raise_if_stopped is not None:
            common.raise_if_stopped(0)
        try:
            results[name, seed] = _run(common, maker, seed)
        except Exception as error:
            results[name, seed] = Failure.of(name, seed, error)
    return results


def _run(common: CommonToRuns, maker: Maker | Player, seed: int) -> Run:
    """One run, with an environment, an agent and an adversary to itself."""
    with ExitStack() as stack:
        env = common.env if isinstance(common.env, Game) else common.env()
        if hasattr(env, "close"):
            stack.callback(env.close)
        agent = _own_copy(maker) if is_player(maker) else cast(Maker, maker)(env, seed=seed)
        if common.make_adversary is None:
            adversary = _own_copy(common.adversary)
        else:
            adversary = common.make_adversary(_from_second_seat(env), seed=_adversary_seed(seed))
        progress = common.raise_if_stopped or False
        return simulate(
            env,
            agent,
            common.steps,
            adversary=adversary,
            seed=seed,
            progress=progress,
            reset_options=common.reset_options,
            measure=common.measure,
        )


def _own_copy(player: Any) -> Any:
    if isinstance(player, Policy) and is_native(player):  # A run does not change it.
        return player
    with _COPYING:
        return copy.deepcopy(player)


def _from_second_seat(env: Any) -> Any:
    return env.swapped() if isinstance(env, Game) else env


def _adversary_seed(seed: int) -> int:
    """Two players of one kind with one seed would mirror each other's draws."""
    return random.Random(f"adversary {seed}").getrandbits(32)
