"""A `Game` with a fixed adversary, as a Gymnasium environment."""

from collections.abc import Callable
from typing import Any

import gymnasium

from rmax.adapters._episode import Episode, Side
from rmax.adapters.live import spaces
from rmax.model.game import Game, names_of
from rmax.model.policy import Policy, fitted_policy
from rmax.model.policy_arguments import as_policy
from rmax.model.strategies import native_policy


class GameEnv(gymnasium.Env[Any, Any]):
    """See `to_gymnasium`."""

    def __init__(self, game: Game, adversary: Any, max_steps: int | None) -> None:
        self.game = game
        self.max_steps = max_steps
        self.metadata = {"render_modes": [], "r_min": game.r_min, "r_max": game.r_max}
        self.observation_space, self.action_space, _ = spaces.of_game(names_of(game))
        self._episode: Episode | None = None
        self._adversary: Policy | Callable[[Any], Any] | None = None
        if callable(adversary):
            self._adversary = adversary
        elif not isinstance(adversary, str):
            self._adversary = fitted_policy(as_policy("adversary", adversary), game, adversary=True)
        elif adversary != "random":
            raise ValueError(f"adversary must be 'random', a policy or a function, not {adversary!r}")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = episode = Episode(self.game, self.np_random)
        return episode.state, {"action_mask": episode.mask(Side.AGENT)}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if (episode := self._episode) is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = episode.checked(Side.AGENT, action)
        is_illegal = not episode.mask(Side.AGENT)[action]
        if is_illegal:
            action = episode.random_action(Side.AGENT)
        reward, terminated = episode.step(action, self._adversary_action(episode))
        truncated = self.max_steps is not None and episode.steps >= self.max_steps
        info: dict[str, Any] = {"action_mask": episode.mask(Side.AGENT), "illegal": is_illegal}
        if self.game.is_timed:
            info["duration"] = episode.duration
        return episode.state, reward, terminated, truncated, info

    def _adversary_action(self, episode: Episode) -> int:
        if self._adversary is None:
            return episode.random_action(Side.ADVERSARY)
        if isinstance(self._adversary, Policy):
            support = native_policy(self._adversary).strategy(episode.state, episode.steps)
            actions, probabilities = zip(*support, strict=True)
            return int(episode.generator.choice(actions, p=probabilities))
        names = names_of(self.game)
        return names.adversary_actions.add(self._adversary(names.states[episode.state]))
