"""What an environment's own table and metadata can be trusted for."""

import inspect
from typing import Any

from rmax._support.extras import require

_HARMLESS = (
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
)
"""The wrappers that leave observations, actions, rewards and terminations as they are."""

_HARMLESS_IN_PETTINGZOO = (
    "AssertOutOfBoundsWrapper",
    "CaptureStdoutWrapper",
    "OrderEnforcingWrapper",
    "TerminateIllegalWrapper",
    "aec_to_parallel_wrapper",
    "parallel_to_aec_wrapper",
)


def layers(env: Any, core: Any = None) -> list[Any]:
    """The wrappers around the layer `core`, by default the innermost, from the outside in."""
    gymnasium, found = require("gymnasium", "gymnasium"), []
    while env is not core and isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        found.append(env)
        env = env.env
    return found


def owner_of(env: Any, name: str) -> Any:
    """The outermost layer that has this attribute as its own, and not passed on from one inside. Or `None`."""
    inward = (layer for layer in [*layers(env), env.unwrapped] if hasattr(layer, name))
    return next((layer for layer in inward if inspect.getattr_static(layer, name, None) is not None), None)


def action_wrapper(env: Any, core: Any) -> str | None:
    """The name of a wrapper that gives the layer `core` other actions than `env` was given."""
    gymnasium = require("gymnasium", "gymnasium")
    for layer in layers(env, core):
        is_one = isinstance(layer, gymnasium.ActionWrapper | gymnasium.vector.VectorActionWrapper)
        if is_one or layer.action_space != layer.env.action_space:
            return type(layer).__name__
    return None


def pettingzoo_layers(env: Any) -> list[Any]:
    """The wrappers and conversions from the outside in, and last the environment."""
    found = [env]
    while found[-1] is not env.unwrapped and (inner := _inner(found[-1])) is not None:
        found.append(inner)
    return found


def _inner(layer: Any) -> Any:
    return vars(layer).get("env", vars(layer).get("aec_env"))


def keeps_pettingzoo_rewards(env: Any) -> bool:
    """Whether `env` pays for legal actions what `env.unwrapped` pays."""
    *outer, core = pettingzoo_layers(env)
    return core is env.unwrapped and all(
        kind.__module__.startswith("pettingzoo.") and kind.__name__ in _HARMLESS_IN_PETTINGZOO
        for kind in map(type, outer)
    )


def altering_wrapper(env: Any, core: Any = None) -> str | None:
    """The name of a wrapper that may make `env` behave otherwise than its layer `core`, by default the innermost."""
    harmless = [getattr(require("gymnasium.wrappers", "gymnasium"), name) for name in _HARMLESS]
    return next((type(layer).__name__ for layer in layers(env, core) if type(layer) not in harmless), None)


def past_harmless_vector_wrappers(env: Any) -> Any:
    """The outermost layer of a vector environment that may decide its rewards."""
    known = require("gymnasium.wrappers.vector", "gymnasium")
    while type(env) in (known.RecordEpisodeStatistics, known.DictInfoToList):
        env = env.env
    return env


def is_toy_text(core: Any) -> bool:
    """Whether this is one of Gymnasium's own environments with a table."""
    return type(core).__module__.startswith("gymnasium.envs.toy_text.") and hasattr(core, "P")
