"""Runs, handed out in batches to the workers of an executor."""

import math
import random
import traceback
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

from rmax._support import executors
from rmax._support.pickling import Result, public
from rmax._support.progress import Report
from rmax.model.game import Game
from rmax.model.policy import Policy
from rmax.simulation.driver import Run
from rmax.simulation.players import Adversary, Player, is_native, is_player

Maker = Callable[..., Player]
"""Called as `maker(env, seed=seed)`."""

_MOST_BATCHES = 128
"""An agent's runs are handed out in at most this many batches, as each batch sends the game to its worker."""


class CommonToRuns(NamedTuple):
    """What all runs share."""

    env: Game | Callable[[], Any]
    adversary: Adversary
    make_adversary: Callable[..., Adversary] | None
    simulate: Callable[..., Run]
    """With the steps, and the other options that are the same in each run."""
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
        return Failure(agent, seed, executors.summary(error), "".join(traceback.format_exception(error)))


Results = dict[tuple[str, int], Run | Failure]
"""By agent and seed."""


def run_batches(
    pool: Executor, common: CommonToRuns, agents: Mapping[str, Maker | Player], seeds: Sequence[int]
) -> Generator[Results, None, None]:
    """The results of each batch, as it finishes. Closing this cancels the batches that have not begun."""
    packed_common = executors.packed(pool, common)
    packed_maker = cache(lambda name: executors.packed(pool, agents[name]))
    size = math.ceil(len(seeds) / _MOST_BATCHES)
    batches = [(name, seeds[first : first + size]) for first, name in product(range(0, len(seeds), size), agents)]

    def task(name: str, batch: Sequence[int]) -> Callable[[], Results]:
        return partial(_run_batch, packed_common, name, packed_maker(name), batch)

    with closing(executors.finishing(pool, (partial(task, *batch) for batch in batches))) as finished:
        for position, future in finished:
            name, batch = batches[position]
            try:
                results = future.result()
            except Exception as error:  # The batch was cancelled or never ran, or its worker died.
                results = {(name, seed): Failure.of(name, seed, error) for seed in batch}
            yield results


def _run_batch(
    packed_common: CommonToRuns | bytes, name: str, packed_maker: Maker | Player | bytes, seeds: Sequence[int]
) -> Results:
    common = executors.unpacked(packed_common)
    maker = executors.unpacked(packed_maker)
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
        agent = _own_copy(maker) if is_player(maker) or not callable(maker) else maker(env, seed=seed)
        if common.make_adversary is None:
            adversary = _own_copy(common.adversary)
        else:
            # Two players of one kind with one seed would mirror each other's draws.
            own_seed = random.Random(f"adversary {seed}").getrandbits(32)
            adversary = common.make_adversary(env.swapped() if isinstance(env, Game) else env, seed=own_seed)
        return common.simulate(env, agent, adversary=adversary, seed=seed, progress=common.raise_if_stopped)


def _own_copy(player: Any) -> Any:
    if isinstance(player, Policy) and is_native(player):  # A run does not change it.
        return player
    return executors.own_copy(player)
