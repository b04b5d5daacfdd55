"""One run of a player in an environment."""

from rmax.simulation.certifying import certify
from rmax.simulation.driver import Run, simulate
from rmax.simulation.players import ADVERSARIES, LegalActions, Player

__all__ = ["ADVERSARIES", "LegalActions", "Player", "Run", "certify", "simulate"]
