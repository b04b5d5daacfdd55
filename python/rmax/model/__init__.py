"""Games and policies, and the labels that stand between users and the core's indices."""

from rmax.model.factors import Lookup
from rmax.model.labels import Quoted
from rmax.model.state_tuples import Product

__all__ = ["Lookup", "Product", "Quoted"]
