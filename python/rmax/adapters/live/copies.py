"""A Gymnasium vector environment: copies of one environment that step together."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmax._support import checks
from rmax._support.checks import Flags, Floats
from rmax._support.extras import require
from rmax.adapters.live import masks, replies, spaces, vector_faults, wrappers
from rmax.adapters.live.one_player import EXTREMES, MaskFunction, OnePlayer, WithoutAdversary
from rmax.adapters.live.seats import Seat, Totals
from rmax.model.labels import Labels, freeze

Numbers = NDArray[np.intp]
"""Of some of the copies."""

NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"
"""When a copy whose episode has ended is reset: in place of its next step, within its last, or only when asked."""


class Round(NamedTuple):
    """The real steps among one step of all copies."""

    copies: Numbers
    states: NDArray[Any]
    actions: NDArray[Any]
    rewards: Floats
    next_states: NDArray[Any]
    terminated: Flags
    truncated: Flags
    durations: Floats | None

    def part(self, steps: slice) -> "Round":
        return Round._make(None if column is None else column[steps] for column in self)


class _Position(NamedTuple):
    """Where the copies stand."""

    states: NDArray[Any]
    actions: NDArray[Any]
    playing: Numbers
    legal: Any
    uncounted: Round | None


class Copies(WithoutAdversary):
    def __init__(self, env: Any, actions: Any = None) -> None:
        super().__init__(env, env.single_observation_space, env.single_action_space, actions)
        self._position: _Position | None = None

    def extreme_reward(self, name: str) -> float | None:
        """It is not known of copies in other processes, whose wrappers cannot be seen."""
        vector, core = require("gymnasium.vector", "gymnasium"), wrappers.past_harmless_vector_wrappers(self.env)
        if type(core) is vector.SyncVectorEnv:
            bounds = [OnePlayer(env).extreme_reward(name) for env in core.envs]
            return None if None in bounds else EXTREMES[name](bound for bound in bounds if bound is not None)
        is_wrapped = isinstance(core, vector.VectorWrapper | vector.SyncVectorEnv | vector.AsyncVectorEnv)
        return None if is_wrapped else core.metadata.get(name)

    def play(
        self,
        seat: Seat,
        stretches: Iterable[int],
        seed: int,
        options: replies.ResetOptions,
        mask: MaskFunction | None,
        *,
        steps: int,
        is_last: bool,
    ) -> Iterator[Totals]:
        """Pauses after each stretch of the `steps`. The `seat`'s functions are like `act_many` and `observe_many`.

        Unless it `is_last`, a later call goes on with the same episodes.
        """
        seat.check(self.observation_space)
        loop = _Loop(self.env, self.actions[0], seat, options, mask)
        if self._position is None:
            loop.start(seed >> 1)  # Copy i is seeded with `seed + i`, which must stay within 32 bits.
        else:
            loop.go_on_from(self._position)
        total, episodes, time = 0.0, 0, 0.0
        rewards, ended, durations = np.zeros(0), np.zeros(0, bool), np.zeros(0)
        for stretch in stretches:
            while stretch > 0:
                while len(rewards) == 0:
                    try:
                        rewards, ended, durations = loop.step(most=steps)
                    except BaseException:
                        seat.start_run()
                        raise
                    steps -= len(rewards)
                taken = min(stretch, len(rewards))
                total += float(rewards[:taken].sum())
                episodes += int(np.count_nonzero(ended[:taken]))
                time += float(durations[:taken].sum())
                rewards, ended, durations = rewards[taken:], ended[taken:], durations[taken:]
                stretch -= taken
            if steps == 0 and is_last:  # The end of a run is no time limit.
                seat.start_run()
            yield Totals(total, episodes, time)
        self._position = loop.position


class _Loop:
    """Steps all copies, and keeps from the player each step that runs across a reset."""

    def __init__(
        self, env: Any, actions: Labels, seat: Seat, options: replies.ResetOptions, mask: MaskFunction | None
    ) -> None:
        self._env, self._labels, self._seat, self._options, self._mask = env, actions, seat, options, mask
        self._mode = _autoreset_mode(env)
        if options is not None and self._mode != DISABLED:
            raise ValueError("reset_options cannot reach copies that reset themselves; use AutoresetMode.DISABLED")
        vector_faults.refuse_stale_observations(env)
        self._reset = env.reset if options is None else vector_faults.with_isolated_copies(env, env.reset)
        self._may_lose_finals = self._mode == SAME_STEP and not spaces.is_discrete(env.single_observation_space)
        self._step = vector_faults.with_isolated_copies(env, env.step) if self._may_lose_finals else env.step
        self._utils = require("gymnasium.vector.utils", "gymnasium")
        self._read = seat.reader(env.single_observation_space)
        self._is_numbered = self._read is None and spaces.is_discrete(env.single_observation_space)
        self._is_frozen = seat.states is not None and seat.states.grows and seat.states.key is freeze
        self._all = np.arange(env.num_envs)
        self._states = np.zeros(env.num_envs, np.int64 if self._is_numbered else object)
        # A copy that is about to be reset ignores its action, but must be given one.
        self._actions = _column([actions.form(0)] * env.num_envs, is_numbered=actions.items is None)
        self._uncounted: Round | None = None

    @cached_property
    def _method(self) -> Callable[[list[int]], Any] | None:
        return masks.method_of_copies(self._env)

    @property
    def position(self) -> _Position:
        return _Position(self._states, self._actions, self._playing, self._legal, self._uncounted)

    def go_on_from(self, position: _Position) -> None:
        self._states, self._actions, self._playing, self._legal, self._uncounted = position

    def start(self, seed: int) -> None:
        options = None if self._options is None else replies.fresh(dict(self._options))
        observations, infos = self._reset(seed=seed, options=options)
        self._playing = self._all
        if self._mode == NEXT_STEP and vector_faults.keeps_pending_resets(self._env):
            self._playing = self._all[~self._pending_resets(observations, infos)]
            observations, infos = self._reset(seed=seed)
        self._read_states(observations, self._all)
        self._legal = self._masks(observations, infos)
        self._seat.start_run()

    def _pending_resets(self, observations: Any, infos: Any) -> Flags:
        """The copies that will reset next. An earlier run may have left some, which one unlearned step clears."""
        if (legal := self._masks(observations, infos)) is not None:
            firsts = [self._labels.form(min(self._labels.allowed(mask, "legal"), default=0)) for mask in legal]
            self._actions[:] = _column(firsts, is_numbered=self._labels.items is None)
        _, _, terminated, truncated, _ = self._step(self._batched_actions())
        return np.asarray(np.logical_or(terminated, truncated))

    def step(self, most: int) -> tuple[Floats, Flags, Floats]:
        """Tells the player of at most `most` steps, and returns their rewards, ends and durations. Others wait."""
        steps, self._uncounted = self._uncounted or self._step_all(), None
        if len(steps.copies) > most:
            steps, self._uncounted = steps.part(slice(most)), steps.part(slice(most, None))
        copies, *step, terminated, truncated, durations = steps
        if len(copies):
            ends = {"terminated": terminated, "truncated": truncated}
            self._seat.observe(*step, **ends, durations=durations, environments=copies)
        return steps.rewards, terminated | truncated, np.ones(len(copies)) if durations is None else durations

    def _step_all(self) -> Round:
        playing, states = self._playing, self._states[self._playing]
        if len(playing):
            actions = self._seat.act(states, self._legal, environments=playing)
            self._actions[playing] = _column(actions, is_numbered=self._labels.items is None)
        observations, rewards, terminated, truncated, infos = self._step(self._batched_actions())
        terminated, truncated = np.asarray(terminated, bool), np.asarray(truncated, bool)
        has_ended = terminated | truncated

        # What follows a termination is ignored, and need not be a state.
        self._read_states(observations, self._all[~(has_ended if self._mode == SAME_STEP else terminated)])
        if self._mode == SAME_STEP:
            for number in self._all[truncated & ~terminated].tolist():
                if self._may_lose_finals:
                    vector_faults.refuse_overwritten_finals(self._env)
                self._states[number] = self._state_of(_final_observation(infos, number))
        rewards = checks.floats("the rewards", rewards, (len(self._all),))
        step = states, self._actions[playing], rewards[playing], self._states[playing]
        ends = terminated[playing], truncated[playing]
        steps = Round(playing, *step, *ends, self._durations(infos, playing, has_ended))
        self._go_on(observations, infos, has_ended)
        return steps

    def _go_on(self, observations: Any, infos: Any, has_ended: Flags) -> None:
        """Finds the copies that play next, their masks, and the states of those that begin an episode."""
        if self._mode == NEXT_STEP:
            self._playing = self._all[~has_ended]
        elif has_ended.any():
            if self._mode == DISABLED:
                earlier = self._mask and _by_copy(infos, len(has_ended))
                options = replies.fresh({**(self._options or {}), "reset_mask": has_ended})
                observations, infos = self._reset(options=options)
                if earlier:
                    infos = np.where(has_ended, _column(_by_copy(infos, len(has_ended))), _column(earlier))
            self._read_states(observations, self._all[has_ended])
        self._legal = self._masks(observations, infos)

    def _durations(self, infos: Any, counted: Numbers, has_ended: Flags) -> Floats | None:
        """`None` if no info tells of any."""
        if isinstance(infos, Mapping) and "duration" not in infos and "duration" not in infos.get("final_info", ()):
            return None
        durations, by_copy = np.ones(len(counted)), _by_copy(infos, len(has_ended))
        for position, number in enumerate(counted.tolist()):
            info = by_copy[number]
            if self._mode == SAME_STEP and has_ended[number]:
                info = info.get("final_info", {})
            if "duration" in info:
                durations[position] = replies.duration(info)
        # Gymnasium gives a column the type of its first item, which would cut the fractions off the others.
        column = infos.get("duration") if isinstance(infos, Mapping) else None
        final = infos.get("final_info", {}).get("duration") if isinstance(infos, Mapping) else None
        if any(np.asarray(given).dtype.kind in "iu" for given in (column, final)):
            raise ValueError('in a vector environment, info["duration"] must always be a float, or it may be rounded')
        return durations

    def _read_states(self, observations: Any, numbers: Numbers) -> None:
        if self._is_numbered:
            self._states[numbers] = np.asarray(observations)[numbers]
        elif self._is_frozen:
            labels = spaces.frozen(self._env.single_observation_space, observations, numbers)
            self._states[numbers] = np.fromiter(labels, object, len(numbers))
        else:
            listed = self._listed(observations)
            self._states[numbers] = _column([self._state_of(listed[number]) for number in numbers.tolist()])

    def _masks(self, observations: Any, infos: Any) -> Any:
        """Of the copies that play next: one array where possible, which is read far faster than a list."""
        is_flat = self._labels.forms is None
        if self._mask is not None:
            listed, by_copy = self._listed(observations), _by_copy(infos, len(self._all))
            rows = [self._mask(listed[number], by_copy[number]) for number in self._playing.tolist()]
        elif not masks.is_in(observations):
            if self._method is None:
                return None
            rows = [masks.from_method(self._labels, mask) for mask in self._method(self._playing.tolist())]
        elif is_flat and isinstance(observations[masks.KEY], np.ndarray):
            return observations[masks.KEY][self._playing]
        else:
            listed = self._listed(observations)
            rows = [masks.legal(self._labels, listed[number][masks.KEY]) for number in self._playing.tolist()]
        shape = (len(self._labels),)
        is_flat = is_flat and all(type(row) is np.ndarray and row.shape == shape for row in rows)
        return np.array(rows) if is_flat else rows

    def _listed(self, observations: Any) -> list[Any]:
        """The observation of each copy."""
        return list(self._utils.iterate(self._env.observation_space, observations))

    def _state_of(self, observation: Any) -> Any:
        return observation if self._read is None else self._read(observation)

    def _batched_actions(self) -> Any:
        space = self._env.single_action_space
        if self._labels.items is None:
            return self._actions.astype(space.dtype)
        return self._utils.concatenate(
            space, list(self._actions), self._utils.create_empty_array(space, len(self._actions))
        )


def _column(items: Any, *, is_numbered: bool = False) -> NDArray[Any]:
    """An array with one item a cell, even where the items are tuples or arrays."""
    return np.array(items, np.int64) if is_numbered else np.fromiter(items, object, len(items))


def _autoreset_mode(env: Any) -> str:
    modes = getattr(require("gymnasium.vector", "gymnasium"), "AutoresetMode", None)
    if modes is None:  # Gymnasium 1.0 has just the one.
        return NEXT_STEP
    # In some versions, all vector environments of a kind write their mode to the same metadata.
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    if mode is None:
        raise ValueError(
            f"{type(env).__name__} does not say when its copies are reset, so a step across a reset could pass for a "
            'real one; set its metadata["autoreset_mode"]'
        )
    return str(modes(mode).value)


def _final_observation(infos: Any, number: int) -> Any:
    try:
        return infos["final_obs"][number] if isinstance(infos, Mapping) else infos[number]["final_obs"]
    except KeyError:
        raise ValueError('copies that are reset within their last step must give info["final_obs"]') from None


def _by_copy(infos: Any, count: int) -> list[dict[str, Any]]:
    """Each copy's own info. In a mapping, `_key` flags the copies that have `key`."""
    if not isinstance(infos, Mapping):
        return list(map(dict, infos))
    by_copy: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, column in infos.items():
        if not str(key).startswith("_"):
            items = _by_copy(column, count) if isinstance(column, Mapping) else column
            for info, item in compress(zip(by_copy, items, strict=True), infos.get(f"_{key}", repeat(True))):
                info[key] = item
    return by_copy
