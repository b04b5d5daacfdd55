"""One run of an agent in an environment."""

from rmax.simulation.driver import ADVERSARIES, Run, simulate

__all__ = ["ADVERSARIES", "Run", "simulate"]
