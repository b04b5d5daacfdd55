"""What differs among the versions of Python, Gymnasium and PettingZoo that rmax accepts."""

import importlib
from importlib.util import find_spec

import gymnasium
import pytest

TAXI, CLIFF_WALKING = (
    max(name for name in gymnasium.registry if name.startswith(f"{family}-v")) for family in ("Taxi", "CliffWalking")
)


def classic(name, kind="aec"):
    module = importlib.import_module(f"pettingzoo.classic.{name}.{name}")
    return module.env() if kind == "aec" else module.parallel_env()


NEEDS_OPENSPIEL = pytest.mark.skipif(
    not find_spec("pyspiel"), reason="the newest Python may have no wheel of OpenSpiel"
)
