"""An attacker and a defender on a network."""

import numpy as np

from rmax._support import checks
from rmax.games._grids import checked_names, outcomes_from_grid
from rmax.model.game import Game, game_from_outcomes


def security(servers: int = 4, *, breach: float = 0.6, catch_reward: float = 0.5) -> Game:
    """The agent defends servers, and at each step inspects one while the adversary attacks one.

    Bit `i` of the state says whether server `i` is compromised, and at the start none is. Server `i` is worth
    `i + 1` shares of a total of 1, which the defender loses at each step that ends with it compromised. An inspection
    cleans its server, and an attack on that server is caught, which pays `catch_reward`. Any other attack succeeds
    with probability `breach`.
    """
    servers = checks.count("servers", servers, most=64)
    breach = checks.probability("breach", breach)
    names = checked_names(2**servers, actions=servers, adversary_actions=servers, outcomes=2)
    state, inspected, attacked, succeeds = np.indices((*names.sizes, 2), np.int32)
    reached = (state | (succeeds << attacked)) & ~(1 << inspected)
    worth = np.arange(1, servers + 1) / (servers * (servers + 1) / 2)
    loss = ((np.arange(2**servers)[:, None] >> np.arange(servers) & 1) * worth).sum(axis=1)
    reward = checks.number("catch_reward", catch_reward) * (inspected == attacked) - loss[reached]
    return game_from_outcomes(
        outcomes_from_grid(reached, [1 - breach, breach], reward, terminated=False), names, start=0
    )
