"""The learners, a file each. `base.py` has what they share, and `registry.py` lists them."""

import importlib


def __getattr__(name: str) -> object:
    """Version 1 pickles name the learners and `Stats` as members of this module."""
    top = importlib.import_module("rmax")
    if name in top.__all__:
        return getattr(top, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
