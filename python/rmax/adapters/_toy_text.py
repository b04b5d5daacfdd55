"""A `Game` from the table of a Gymnasium environment."""

import copy
import math
import random
from typing import Any, NamedTuple

from rmax._support.extras import require
from rmax.adapters.live import wrappers
from rmax.adapters.live.spaces import numbers
from rmax.model.game import Game, Start

_TRIAL_STEPS = 5000


class _Outcome(NamedTuple):
    """An item of `P[state][action]`."""

    probability: float
    next_state: int
    reward: float
    terminated: bool


def from_gymnasium(env: Any, *, start: Start = None) -> Game:
    """The game in the table `env.unwrapped.P`, which toy-text environments have. A time limit is no part of it.

    An environment whose table is not the whole truth is refused. If it is not one of Gymnasium's own, a copy of
    it is played at random for some steps to find that out.

    Args:
        env: An environment, or its id.
        start: A state or a distribution; by default the environment's `initial_state_distrib`.
    """
    gymnasium = require("gymnasium", "gymnasium")
    if isinstance(env, str):
        env = gymnasium.make(env)
    wrappers.refuse_vector(env)
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"env must be a Gymnasium environment or its id, not {type(env).__name__}")
    core = env.unwrapped
    name = type(core).__name__
    spaces = core.observation_space, core.action_space
    if not hasattr(core, "P") or not all(isinstance(space, gymnasium.spaces.Discrete) for space in spaces):
        raise ValueError(f"{name} has no table P over Discrete spaces; learn it live, with for_env and simulate")
    if wrapper := wrappers.meddling_wrapper(env):
        raise ValueError(f"{name}'s table knows nothing of the wrapper {wrapper}; learn it live, or pass env.unwrapped")
    if getattr(core, "fickle_passenger", False):
        raise ValueError(f"{name} with fickle_passenger=True has hidden state that its table leaves out")
    if start is None and (start := getattr(core, "initial_state_distrib", None)) is None:
        raise ValueError(f"{name} has no initial_state_distrib; give start")
    states, actions = map(numbers, spaces)
    if not wrappers.is_toy_text(core):
        _try_out(copy.deepcopy(core), actions)
    rows = [
        (state, action, *outcome)
        for state in states
        for action in actions
        for outcome in _outcomes(core, state, action)
    ]
    columns = dict(zip(("state", "action", *_Outcome._fields), zip(*rows, strict=True), strict=True))
    return Game.from_table(columns, start=start, states=states, actions=actions)


def _outcomes(core: Any, state: int, action: int) -> list[_Outcome]:
    try:
        listed = [
            _Outcome(float(probability), int(reached), float(reward), bool(ended))
            for probability, reached, reward, ended in core.P[state][action]
        ]
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"P[{state}][{action}] must list (probability, next state, reward, terminated)") from error
    return [outcome for outcome in listed if outcome.probability != 0]


def _try_out(core: Any, actions: range) -> None:
    """Refuses an environment that takes a step which its table rules out."""
    core.render_mode = None
    generator = random.Random(0)
    state, _ = core.reset(seed=0)
    for _ in range(_TRIAL_STEPS):
        action = generator.choice(actions)
        next_state, reward, terminated, truncated, _ = core.step(action)
        if not any(
            ended == terminated and (ended or reached == next_state) and math.isclose(paid, reward, rel_tol=1e-6)
            for _, reached, paid, ended in _outcomes(core, int(state), action)
        ):
            raise ValueError(
                f"{type(core).__name__}'s table is not the truth: action {action} in state {state} led to state "
                f"{next_state} with reward {reward} and terminated={terminated}, which P rules out"
            )
        state = core.reset()[0] if terminated or truncated else next_state
