"""To and from Gymnasium, PettingZoo, OpenSpiel and Storm. Each needs its extra."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from rmax._support import checks
from rmax._support.extras import require
from rmax.adapters._openspiel import from_openspiel
from rmax.adapters._storm import from_storm
from rmax.adapters._toy_text import from_gymnasium
from rmax.model.game import Game, require_game
from rmax.model.policy import Policy

__all__ = ["from_gymnasium", "from_openspiel", "from_storm", "to_gymnasium", "to_pettingzoo"]


def to_gymnasium(
    game: Game,
    *,
    adversary: str | Policy | Callable[[Any], Any] | ArrayLike = "random",
    max_steps: int | None = None,
) -> Any:
    """`game` as a Gymnasium environment, whose observations and actions are positions in the game's labels.

    `info["action_mask"]` has the legal actions. Gymnasium allows every action, so an illegal one is replaced by
    a random legal one, which leaves the optimal values as they are; `info["illegal"]` says so.
    Where steps have durations, `info["duration"]` has the last one.

    Args:
        adversary: `"random"`, a policy, or a function from a state's label to an action's.
        max_steps: The steps after which an episode is truncated.
    """
    require("gymnasium", "gymnasium")
    require_game(game)
    from rmax.adapters._gymnasium_env import GameEnv

    return GameEnv(game, adversary, checks.optional_count("max_steps", max_steps))


def to_pettingzoo(game: Game, *, max_steps: int | None = None) -> Any:
    """`game` as a parallel PettingZoo environment for the players `"agent"` and `"adversary"`.

    Observations and actions are positions in the game's labels. Each player's `info["action_mask"]` has its legal
    actions, and another one is refused.

    Args:
        max_steps: The steps after which an episode is truncated.
    """
    require("pettingzoo", "pettingzoo")
    require_game(game)
    from rmax.adapters._pettingzoo_env import ParallelGameEnv

    return ParallelGameEnv(game, checks.optional_count("max_steps", max_steps))
