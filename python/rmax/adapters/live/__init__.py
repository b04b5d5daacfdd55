"""Environments that are stepped in Python: Gymnasium's and PettingZoo's."""

import sys
from collections.abc import Hashable
from typing import Any

from rmax.adapters.live import real_spaces, replies
from rmax.adapters.live.copies import Copies
from rmax.adapters.live.one_player import OnePlayer
from rmax.adapters.live.two_players import Simultaneous, TurnBased, TwoPlayers


def connect(env: Any, player: Hashable, actions: Any = None) -> OnePlayer | Copies | TwoPlayers:
    """`env` as it looks from the seat of `player`, by default the first. `actions` lists real-valued ones to try."""
    # Whoever holds one of their environments has imported these already.
    gymnasium, pettingzoo = sys.modules.get("gymnasium"), sys.modules.get("pettingzoo")
    if gymnasium is not None and isinstance(env, gymnasium.Env | gymnasium.vector.VectorEnv):
        if player is not None:
            raise ValueError(f"a Gymnasium environment has one seat, so there is no player {player!r}")
        return OnePlayer(env, actions) if isinstance(env, gymnasium.Env) else Copies(env, actions)
    if actions is not None:
        raise ValueError(f"actions is for a Gymnasium environment with real-valued actions, not {type(env).__name__}")
    if pettingzoo is not None and isinstance(env, pettingzoo.ParallelEnv):
        return Simultaneous(env, player)
    if pettingzoo is not None and isinstance(env, pettingzoo.AECEnv):
        # Such a game only takes its moves in turn: the second player does not see the first one's.
        if getattr(env, "metadata", {}).get("is_parallelizable"):
            return Simultaneous(pettingzoo.utils.aec_to_parallel(env), player)
        return TurnBased(env, player)
    if any(kind.__module__ == "gym.core" for kind in type(env).__mro__):
        raise TypeError(f"{type(env).__name__} {replies.OLD_GYM}")
    raise TypeError(f"env must be an rmax.Game, or a Gymnasium or PettingZoo environment, not {type(env).__name__}")


def has_real_actions(env: Any) -> bool:
    """Whether a player of `env` brings its own list of actions."""
    space = getattr(env, "single_action_space", None) or getattr(env, "action_space", None)
    return "gymnasium" in sys.modules and real_spaces.is_real(space)
