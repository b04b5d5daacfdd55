"""What a Gymnasium environment's own table can be trusted for."""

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


def layers(env: Any) -> list[Any]:
    """The wrappers around the environment, from the outside in."""
    found = []
    while isinstance(env, require("gymnasium", "gymnasium").Wrapper):
        found.append(env)
        env = env.env
    return found


def meddling_wrapper(env: Any) -> str | None:
    """The name of a wrapper that may make `env` behave otherwise than `env.unwrapped`."""
    harmless = [getattr(require("gymnasium.wrappers", "gymnasium"), name) for name in _HARMLESS]
    return next((type(layer).__name__ for layer in layers(env) if type(layer) not in harmless), None)


def is_toy_text(core: Any) -> bool:
    """Whether this is one of Gymnasium's own environments with a table."""
    return type(core).__module__.startswith("gymnasium.envs.toy_text.") and hasattr(core, "P")


def refuse_vector(env: Any) -> None:
    if isinstance(env, require("gymnasium.vector", "gymnasium").VectorEnv):
        raise TypeError(
            f"{type(env).__name__} is a vector environment, whose steps can run across a reset; "
            "pass a single environment, from gymnasium.make"
        )
