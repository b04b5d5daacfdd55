"""Games to try, from the literature and made at random. All is numbered from 0; factored states are tuples."""

from rmax.games._classic import big_match, chain, river_swim, rock_paper_scissors, six_arms
from rmax.games._factored import network_defence, stocks, sysadmin
from rmax.games._garnet import garnet
from rmax.games._grid_world import GridWorld, grid_world
from rmax.games._security import security
from rmax.games._soccer import Soccer, soccer

__all__ = [
    "GridWorld",
    "Soccer",
    "big_match",
    "chain",
    "garnet",
    "grid_world",
    "network_defence",
    "river_swim",
    "rock_paper_scissors",
    "security",
    "six_arms",
    "soccer",
    "stocks",
    "sysadmin",
]
