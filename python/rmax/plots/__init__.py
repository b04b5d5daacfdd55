"""Figures, with matplotlib (the extra `plot`). Each function draws on `ax` or a new figure, and returns the axes.

A `result` is a `Comparison`, which is drawn with confidence bands, or a `Run`.
"""

from rmax.plots._boards import grid, pitch
from rmax.plots._curves import known, measure, regret, reward
from rmax.plots._maps import graph, policy, values
from rmax.plots._noise import noise

__all__ = ["graph", "grid", "known", "measure", "noise", "pitch", "policy", "regret", "reward", "values"]
