"""A `Game` with a fixed adversary, as a Gymnasium environment."""

from collections.abc import Callable
from typing import Any

import gymnasium

from rmax.adapters._episode import Episode
from rmax.model.game import Game
from rmax.model.policy import Policy, as_policy


class GameEnv(gymnasium.Env[Any, Any]):
    """See `to_gymnasium`."""

    def __init__(self, game: Game, adversary: Any, max_steps: int | None) -> None:
        self.game, self.max_steps = game, max_steps
        self.metadata = {"render_modes": [], "r_max": game.r_max}
        self.observation_space = gymnasium.spaces.Discrete(game.n_states)
        self.action_space = gymnasium.spaces.Discrete(game.n_actions)
        self._episode: Episode | None = None
        self._adversary: Policy | Callable[[Any], Any] | None = None
        if callable(adversary):
            self._adversary = adversary
        elif not isinstance(adversary, str):
            fitted = as_policy("adversary", adversary)._fitted(game, adversary=True)
            self._adversary = Policy._of(fitted, game._names.states, game._names.adversary_actions, None)
        elif adversary != "random":
            raise ValueError(f"adversary must be 'random', a policy or a function, not {adversary!r}")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = episode = Episode(self.game, self.np_random)
        return episode.state, {"action_mask": episode.mask(0)}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if (episode := self._episode) is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = episode.checked(0, action)
        is_illegal = not episode.mask(0)[action]
        reward, terminated = episode.step(episode.random_action(0) if is_illegal else action, self._reply(episode))
        truncated = self.max_steps is not None and episode.steps >= self.max_steps
        return episode.state, reward, terminated, truncated, {"action_mask": episode.mask(0), "illegal": is_illegal}

    def _reply(self, episode: Episode) -> int:
        if self._adversary is None:
            return episode.random_action(1)
        if isinstance(self._adversary, Policy):
            actions, chances = zip(*self._adversary._native.strategy(episode.state, episode.steps), strict=True)
            return int(episode.generator.choice(actions, p=chances))
        names = self.game._names
        return names.adversary_actions.add(self._adversary(names.states[episode.state]))
