"""Games and policies, and the labels that stand between users and the core's indices."""

from rmax.model.continuous_policy import ContinuousPolicy
from rmax.model.factors import Lookup
from rmax.model.labels import Quoted
from rmax.model.state_tuples import Product

__all__ = ["ContinuousPolicy", "Lookup", "Product", "Quoted"]
