"""`Dynamics`: a known step function, whose noise has an unknown distribution."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rmax import _core
from rmax._support import checks
from rmax._support.pickling import State, public, upgraded, versioned
from rmax._support.progress import Report, reporter
from rmax.model.functions import Actions
from rmax.model.game import Game, game_from_native
from rmax.model.labels import Labels, freeze, freeze_each
from rmax.model.names import Names
from rmax.model.start import as_starts, start_distribution
from rmax.model.tabulation import Tabulation


class NoiseLabels(NamedTuple):
    contexts: tuple[Hashable, ...]
    values: tuple[Hashable, ...]


@public("rmax")
class Dynamics:
    """What each step does for each value of some noise, such as a day's demand. `RMax(dynamics)` learns the chances.

    It calls `step` now, for every state that can be reached, and never again.

    Args:
        start: A state, or a mapping from states to probabilities. It, `actions` and `adversary_actions` are as in
            `Game.from_function`.
        step: Called as `step(state, action, value)`, with the adversary's action before `value` if it has any. It
            returns `(next_state, reward[, terminated])`.
        noise: The values that the noise can have, at most 1,024.
        context: Called as `step` is, but without `value`. Entries with the same result draw their noise from the same
            distribution. By default all do, and their context is `None`.
        vectorized: Whether `step` takes and returns arrays, with an item for each outcome. Where the states, the
            actions or the values are tuples, they are a tuple of arrays.
        progress: Show a bar, or call this with the number of states done.

    Examples:
        >>> def step(stock, order, demand):
        ...     sales = min(stock + order, demand)
        ...     return stock + order - sales, 3 * sales - (stock + order)
        >>> shop = rmax.Dynamics(0, lambda stock: range(4 - stock), step, noise=range(4))
        >>> round(rmax.long_run_value(shop.game([0.1, 0.2, 0.4, 0.3])).lower, 3)
        2.8
        >>> agent = rmax.RMax(shop)
        >>> agent.observe(0, 3, 0, 2)
        >>> round(float(agent.noise[None][1]), 2)
        0.85
    """

    def __init__(
        self,
        start: Hashable | Mapping[Any, float],
        actions: Actions,
        step: Callable[..., Any],
        noise: Iterable[Hashable],
        *,
        adversary_actions: Actions | None = None,
        context: Callable[..., Hashable] | None = None,
        vectorized: bool = False,
        max_states: int = 1_000_000,
        progress: bool | Report | None = None,
    ) -> None:
        if not callable(step) or not (context is None or callable(context)):
            raise TypeError(f"step and context must be functions, not {context if callable(step) else step!r}")
        starts, values = as_starts(start), _noise_values(noise)
        table = Tabulation(actions, adversary_actions, step, values, context, checks.count("max_states", max_states))
        with reporter(progress, None, "states") as report:
            self._native = table.run(starts, vectorized=bool(vectorized), report=report)
        self._names = Names.of(table.states, *table.legal.spaces())
        self._noise = NoiseLabels(tuple(table.contexts), values)
        self._start = checks.distribution("start", start_distribution(self._names.states, starts))

    @property
    def states(self) -> Sequence[Hashable]:
        """Those that can be reached and have actions, in the order that they were found."""
        return self._names.states.sequence

    def game(self, probabilities: Mapping[Any, ArrayLike] | ArrayLike) -> Game:
        """The game in which the noise has these probabilities, in the order of `noise`.

        Args:
            probabilities: A mapping from each context to them, as `agent.noise` is. With one context, an array will do.
        """
        contexts = self._noise.contexts
        if not isinstance(probabilities, Mapping):
            if len(contexts) > 1:
                raise TypeError(f"probabilities must be a mapping with a key for each context, such as {contexts[0]!r}")
            probabilities = {contexts[0]: probabilities}
        rows = []
        for context in contexts:
            if context not in probabilities:
                raise ValueError(f"probabilities has nothing for the context {context!r}")
            name = "probabilities" if context is None else f"probabilities[{context!r}]"
            row = checks.floats(name, probabilities[context], (len(self._noise.values),))
            rows.append(checks.distribution(name, row))
        return game_from_native(self._native.game(np.concatenate(rows), self._start, self._names), self._names)

    def __getstate__(self) -> State:
        table, names = self._native.to_bytes(), self._names.describe()
        return versioned({"table": table, "names": names, "noise": tuple(self._noise), "start": self._start.tolist()})

    def __setstate__(self, state: State) -> None:
        state = upgraded("dynamics", state)
        self._native, self._names = _core.Dynamics(state["table"]), Names.from_description(state["names"])
        self._noise, self._start = NoiseLabels(*state["noise"]), np.array(state["start"])

    def __repr__(self) -> str:
        return "<Dynamics: {} states, {} entries, {} contexts, {} noise values>".format(*self._native.sizes)


def _noise_values(noise: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if not isinstance(noise, Iterable) or isinstance(noise, Mapping | Set):
        raise TypeError(f"noise must list the values that it can have, such as range(30), not be {noise!r}")
    values = tuple(islice(freeze_each(noise) if isinstance(noise, np.ndarray) else noise, _core.MAX_NOISE_VALUES + 1))
    if len(values) > _core.MAX_NOISE_VALUES:
        raise MemoryError(f"noise has more values than the limit of {_core.MAX_NOISE_VALUES}")
    if not all(isinstance(value, Hashable) for value in values):
        raise TypeError("each value of the noise must be hashable; make it a tuple")
    if repeated := [value for value, times in Counter(values).items() if times > 1]:
        raise ValueError(f"the noise value {repeated[0]!r} is listed twice")
    return values


def agent_parts(dynamics: Dynamics) -> tuple[_core.Dynamics, Names, NoiseLabels]:
    """What an agent is made from. Its states grow, so that an error can name an unknown state by its label."""
    names, states = dynamics._names, Labels("state", None, freeze)  # noqa: SLF001
    states.restore(list(dynamics.states), grows=True)
    return dynamics._native, Names.of(states, names.actions, names.adversary_actions), dynamics._noise  # noqa: SLF001
