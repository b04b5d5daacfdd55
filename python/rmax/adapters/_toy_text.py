"""A `Game` from the table of a Gymnasium environment."""

import copy
import math
import random
from typing import Any, NamedTuple

from rmax._support.extras import require
from rmax.adapters.live import masks, replies, wrappers
from rmax.adapters.live.spaces import numbers
from rmax.model.game import Game, Start

_TRIAL_STEPS = 5000


class _Outcome(NamedTuple):
    """An item of `P[state][action]`."""

    probability: float
    next_state: int
    reward: float
    terminated: bool


_Table = dict[tuple[int, int], list[_Outcome]]
"""By state and action."""


def from_gymnasium(env: Any, *, start: Start = None) -> Game:
    """The game in the table `P` of the environment or a wrapper, as in toy-text. A time limit is no part of it.

    An environment whose table is not the whole truth is refused. If it is not one of Gymnasium's own, a copy of
    it is played at random for some steps to find that out.

    Args:
        env: An environment, or its id.
        start: A state or a distribution; by default the environment's `initial_state_distrib`.
    """
    gymnasium = require("gymnasium", "gymnasium")
    if isinstance(env, str):
        env = gymnasium.make(env)
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise TypeError(
            f"{type(env).__name__} is a vector environment, which has no table; "
            "pass a single environment, from gymnasium.make"
        )
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"env must be a Gymnasium environment or its id, not {type(env).__name__}")
    core = env.unwrapped if (owner := wrappers.owner_of(env, "P")) is None else owner
    name = type(core).__name__
    spaces = core.observation_space, core.action_space
    if not hasattr(core, "P") or not all(isinstance(space, gymnasium.spaces.Discrete) for space in spaces):
        raise ValueError(f"{name} has no table P over Discrete spaces; learn it live, with for_env and simulate")
    if wrapper := wrappers.altering_wrapper(env, core):
        raise ValueError(f"{name}'s table knows nothing of the wrapper {wrapper}; learn it live, or pass env.unwrapped")
    if getattr(env.unwrapped, "fickle_passenger", False):
        raise ValueError(f"{name} with fickle_passenger=True has hidden state that its table leaves out")
    if wrappers.owner_of(env, masks.METHOD) is not None:
        raise ValueError(f"{name}'s table knows nothing of {masks.METHOD}(); learn it live, with for_env and simulate")
    declared = getattr(wrappers.owner_of(env, "initial_state_distrib"), "initial_state_distrib", None)
    if start is None and declared is None:
        raise ValueError(f"{name} has no initial_state_distrib; give start")
    states, actions = map(numbers, spaces)
    table = _table(core, states, actions)
    starts_seen = set() if wrappers.is_toy_text(core) else _check_by_playing(copy.deepcopy(core), table, actions)
    rows = [(*entry, *outcome) for entry, outcomes in table.items() for outcome in outcomes]
    columns = dict(zip(("state", "action", *_Outcome._fields), zip(*rows, strict=True), strict=True))
    game = Game.from_table(columns, start=declared if start is None else start, states=states, actions=actions)
    if start is None and (ruled_out := [state for state in starts_seen if game.start[states.index(state)] == 0]):
        raise ValueError(f"{name} started in state {ruled_out[0]}, which initial_state_distrib rules out; give start")
    return game


def _table(core: Any, states: range, actions: range) -> _Table:
    """A state without rows must be one that is entered only as the episode ends."""
    listing = core.P
    table = {(state, action): _outcomes(listing, state, action, states) for state in states for action in actions}
    entered = {outcome.next_state for outcomes in table.values() for outcome in outcomes if not outcome.terminated}
    for state in states:
        lacking = [action for action in actions if not table[state, action]]
        if lacking and (state in entered or len(lacking) < len(actions)):
            raise ValueError(f"P[{state}][{lacking[0]}] lists nothing, though an episode can go on from that state")
        table.update({(state, action): [_Outcome(1.0, state, 0.0, True)] for action in lacking})
    return table


def _outcomes(listing: Any, state: int, action: int, states: range) -> list[_Outcome]:
    try:
        cell = listing[state][action]
    except LookupError:
        return []
    except TypeError as error:
        raise ValueError(f"P[{state}] must have a list for each action") from error
    try:
        listed = []
        for probability, reached, reward, ended in cell:
            if ended and (reached is None or int(reached) not in states):  # Nothing follows, so no state is named.
                reached = state
            listed.append(_Outcome(float(probability), int(reached), float(reward), bool(ended)))
    except (TypeError, ValueError) as error:
        raise ValueError(f"P[{state}][{action}] must list (probability, next state, reward, terminated)") from error
    return [outcome for outcome in listed if outcome.probability != 0]


def _check_by_playing(core: Any, table: _Table, actions: range) -> set[int]:
    """Refuses an environment that takes a step which its table rules out. Returns the states that it started in."""
    core.unwrapped.render_mode = None
    generator = random.Random(0)
    reset = replies.resetter(core, None)
    state, _ = replies.first(reset(seed=0))
    starts = {int(state)}
    for _ in range(_TRIAL_STEPS):
        action = generator.choice(actions)
        try:
            next_state, reward, terminated, truncated, info = core.step(action)
        except ValueError as error:
            replies.refuse_old_step(error)
            raise
        if info and info.get("duration", 1) != 1:
            raise ValueError(
                f'{type(core).__name__} gives info["duration"], which its table leaves out; '
                "learn it live, with for_env and simulate"
            )
        reward = replies.number(reward)
        if not any(
            ended == terminated and (ended or reached == next_state) and math.isclose(paid, reward, rel_tol=1e-6)
            for _, reached, paid, ended in table.get((int(state), action), ())
        ):
            raise ValueError(
                f"{type(core).__name__}'s table is not the truth: action {action} in state {state} led to state "
                f"{next_state} with reward {reward} and terminated={terminated}, which P rules out"
            )
        state = next_state
        if terminated or truncated:
            starts.add(state := int(reset()[0]))
    return starts
