"""The learners."""

from rmax.agents.base import E3, Agent, MinimaxQ, RMax, Stats, load

__all__ = ["E3", "Agent", "MinimaxQ", "RMax", "Stats", "load"]
