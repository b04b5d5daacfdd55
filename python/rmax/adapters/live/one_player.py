"""A Gymnasium environment."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rmax.adapters.live import masks, real_spaces, replies, spaces, wrappers
from rmax.adapters.live.seats import Seat, Totals
from rmax.model.labels import Labels
from rmax.model.names import Names

MaskFunction = Callable[[Any, dict[str, Any]], Any]

EXTREMES = {"r_min": min, "r_max": max}


class WithoutAdversary:
    """What a Gymnasium environment and a vector of its copies tell an agent about themselves."""

    player = None

    def __init__(self, env: Any, observation_space: Any, action_space: Any, actions: Any) -> None:
        self.env, self.observation_space = env, observation_space
        is_real = actions is not None or real_spaces.is_real(action_space)
        own = real_spaces.actions(action_space, actions) if is_real else spaces.actions(action_space)
        self.actions = own, Labels("adversary_action", 1)

    def names(self, state: spaces.StateFunction | None, takes_continuous: bool) -> Names:
        if takes_continuous and state is None and real_spaces.is_real(self.observation_space):
            return Names(real_spaces.states(self.observation_space), *self.actions)
        return Names(spaces.states(self.observation_space, state), *self.actions)


class OnePlayer(WithoutAdversary):
    def __init__(self, env: Any, actions: Any = None) -> None:
        super().__init__(env, env.observation_space, env.action_space, actions)
        self._last_reply: tuple[Any, Any] | None = None
        """The observation and the info that are to be acted on next."""

    def extreme_reward(self, name: str) -> float | None:
        """`r_min` or `r_max`, if it is known."""
        core = self.env.unwrapped
        if wrappers.altering_wrapper(self.env):
            return None
        if wrappers.is_toy_text(core):
            rewards = (reward for row in core.P.values() for cell in row.values() for *_, reward, _ in cell)
            return float(EXTREMES[name](rewards))
        declared: float | None = core.metadata.get(name)
        return declared

    def play(
        self, seat: Seat, stretches: Iterable[int], seed: int, options: replies.ResetOptions, mask: MaskFunction | None
    ) -> Iterator[Totals]:
        """Pauses after each stretch of steps. A later call goes on with the same episode."""
        seat.check(self.observation_space)
        step, reset = self.env.step, replies.resetter(self.env, options)
        act, observe, start_episode = seat.act, seat.observe, seat.start_episode
        read = seat.reader(self.observation_space)
        total, episodes, time, untimed_steps = 0.0, 0, 0.0, 0
        observation, info = self._last_reply or replies.first(reset(seed=seed))
        mask = mask or self._own_mask(observation)
        if self._last_reply is None:
            seat.start_run()
            if start_episode is not None:
                start_episode()
        state = observation if read is None else read(observation)
        for stretch in stretches:
            untimed_steps += stretch
            for _ in range(stretch):
                action = act(state) if mask is None else act(state, mask(observation, info))
                try:
                    observation, reward, terminated, truncated, info = step(action)
                except ValueError as error:
                    replies.refuse_old_step(error)
                    raise
                reached = observation if read is None or terminated else read(observation)
                try:
                    total += float(reward)
                except TypeError:
                    total += (reward := replies.number(reward))
                if info and "duration" in info:
                    duration = replies.duration(info)
                    ends = {"terminated": terminated, "truncated": truncated}
                    observe(state, action, reward, reached, duration=duration, **ends)
                    time, untimed_steps = time + duration, untimed_steps - 1
                elif terminated or truncated:
                    observe(state, action, reward, reached, terminated=terminated, truncated=truncated)
                else:
                    observe(state, action, reward, reached)
                if terminated or truncated:
                    episodes += 1
                    observation, info = reset()
                    if start_episode is not None:
                        start_episode()
                    state = observation if read is None else read(observation)
                else:
                    state = reached
            self._last_reply = observation, info
            yield Totals(total, episodes, time + untimed_steps)

    def _own_mask(self, first_observation: Any) -> MaskFunction | None:
        actions = self.actions[0]
        if masks.is_in(first_observation):
            return lambda observation, _info: masks.legal(actions, observation[masks.KEY])
        if (method := masks.method_of(self.env)) is not None:
            return lambda _observation, _info: masks.from_method(actions, method())
        return None
