"""Games and policies, and the labels that stand between users and the core's indices."""

from rmax.model.labels import Quoted

__all__ = ["Quoted"]
