"""A `Game` as a parallel PettingZoo environment."""

import copy
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rmax.adapters._episode import Episode, Side
from rmax.adapters.live import spaces
from rmax.model.game import Game, names_of, require_untimed

_PLAYERS = "agent", "adversary"

_ByPlayer = dict[str, Any]


class ParallelGameEnv(ParallelEnv):  # type: ignore[misc]
    """See `to_pettingzoo`."""

    render_mode = None

    def __init__(self, game: Game, max_steps: int | None) -> None:
        require_untimed(game, "to_pettingzoo")
        self.game = game
        self.max_cycles = max_steps  # PettingZoo's name for a time limit.
        self.metadata = {
            "name": "rmax_game",
            "render_modes": [],
            "r_min": _pair(game.r_min, 0.0 - game.r_max),
            "r_max": _pair(game.r_max, 0.0 - game.r_min),
        }
        self.possible_agents = list(_PLAYERS)
        self.agents: list[str] = []
        self.state_space, *action_spaces = spaces.of_game(names_of(game))
        self.observation_spaces = _pair(copy.copy(self.state_space), copy.copy(self.state_space))
        self.action_spaces = _pair(*action_spaces)
        self._episode = Episode(game, np.random.default_rng())

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def state(self) -> Any:
        return np.int64(self._episode.state)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[_ByPlayer, _ByPlayer]:
        generator = self._episode.generator if seed is None else np.random.default_rng(seed)
        self._episode = Episode(self.game, generator)
        self.agents = list(_PLAYERS)
        return _both(self.state()), self._infos()

    def step(self, actions: _ByPlayer) -> tuple[_ByPlayer, _ByPlayer, _ByPlayer, _ByPlayer, _ByPlayer]:
        if not self.agents:
            raise RuntimeError("call reset before step: no episode is running")
        episode = self._episode
        action = episode.checked(Side.AGENT, actions["agent"])
        adversary_action = episode.checked(Side.ADVERSARY, actions["adversary"])
        reward, terminated = episode.step(action, adversary_action)
        truncated = self.max_cycles is not None and episode.steps >= self.max_cycles
        if terminated or truncated:
            self.agents = []
        return _both(self.state()), _pair(reward, 0.0 - reward), _both(terminated), _both(truncated), self._infos()

    def _infos(self) -> _ByPlayer:
        return _pair(*({"action_mask": self._episode.mask(side)} for side in Side))


def _pair(*values: Any) -> _ByPlayer:
    return dict(zip(_PLAYERS, values, strict=True))


def _both(value: Any) -> _ByPlayer:
    return dict.fromkeys(_PLAYERS, value)
