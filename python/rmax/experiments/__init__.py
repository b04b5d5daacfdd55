"""Many runs: agents compared over seeds."""

from rmax.experiments.batches import Failure
from rmax.experiments.comparing import ComparisonError, compare
from rmax.experiments.comparison import Band, Comparison

__all__ = ["Band", "Comparison", "ComparisonError", "Failure", "compare"]
