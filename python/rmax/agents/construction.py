"""From the arguments of a learner's `__init__`, or of `for_env`, to what the core's agent is made of."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from rmax._support.checks import LEFT_OUT
from rmax.adapters.live import connect, spaces
from rmax.agents.rules import as_baseline
from rmax.model.continuous import Continuous, Vectors, require_listed
from rmax.model.dynamics import Dynamics, NoiseLabels, agent_parts
from rmax.model.factored_game import FactoredGame, factored_names, factors_of, structure_of
from rmax.model.factors import Factors
from rmax.model.game import Game, names_of
from rmax.model.labels import Labels
from rmax.model.names import Names
from rmax.model.state_tuples import StateTuples
from rmax.model.strategies import Baseline


class KeyedFactors(NamedTuple):
    """Is passed as `n_states` when the user gives both `Factors` and a function from an observation to a state."""

    factors: Factors
    key: Callable[[Any], Hashable]


_States = Labels | Factors | KeyedFactors
"""What `for_env` passes as `n_states`."""


class Config(NamedTuple):
    algorithm: str
    """The core's name. For special states or a baseline, it is not the learner's own."""
    options: dict[str, Any]
    names: Names
    noise_labels: NoiseLabels | None
    baseline: Baseline
    restarts_on_change: bool


class EnvFacts(NamedTuple):
    states: _States
    names: Names
    rewards: dict[str, float | None]
    """`r_min` and `r_max`, where they are known."""
    player: Hashable


def configure(
    title: str, algorithm: str, options: dict[str, Any], arguments: Mapping[str, Any], special_states: tuple[type, ...]
) -> Config:
    """`title` names the class in errors. `options` are those of the `arguments` that the core takes, checked."""
    states, actions = arguments["n_states"], (arguments["n_actions"], arguments["n_adversary_actions"])
    noise_labels = None
    if isinstance(states, Dynamics):
        if Dynamics not in special_states:
            raise TypeError(f"{title} does not take Dynamics; RMax does")
        if actions[0] is not LEFT_OUT or actions[1] != 1:
            raise TypeError("Dynamics have their own actions; give RMax only options beside them")
        native, names, noise_labels = agent_parts(states)
        algorithm, options = "Dynamics", {"dynamics": native, "options": options}
    elif actions[0] is LEFT_OUT:
        raise TypeError(f"{title} needs n_actions: a count, a list of labels, or None")
    elif isinstance(states, Factors | KeyedFactors):
        if Factors not in special_states:
            raise TypeError(f"{title} does not take Factors; RMax and E3 do")
        factors, key = states if isinstance(states, KeyedFactors) else (states, None)
        names = factored_names(factors, *actions, key)
        algorithm, options = "Factored", {"factors": structure_of(names).native, "algorithm": {algorithm: options}}
    elif isinstance(states, Continuous | Vectors):
        if Continuous not in special_states:
            raise TypeError(f"{title} does not take Continuous states; RMax does")
        vectors = states if isinstance(states, Vectors) else Vectors()
        names = Names.of(vectors, *actions)
        algorithm, options = "Continuous", {"dimensions": vectors.dimensions, "options": options}
    else:
        names = Names.of(states, *actions)

    if (baseline := arguments.get("baseline")) is not None:
        require_listed(names.states, "a baseline")
        baseline = as_baseline(baseline, names, may_be_uniform=False)
        if algorithm == "Factored":
            raise TypeError(
                "a baseline needs the evidence of each state, which Factors do not keep; give only one of them"
            )
        algorithm, options = "Baseline", options if algorithm == "Dynamics" else {"options": options}
    if (on_change := arguments.get("on_change", "report")) not in ("report", "restart"):
        raise ValueError(f"on_change must be 'report' or 'restart', not {on_change!r}")
    if on_change == "restart":
        require_listed(names.states, "the test for change")
    return Config(algorithm, options, names, noise_labels, baseline, on_change == "restart")


def facts_of(
    env: Any,
    state: Callable[[Any], Hashable] | None,
    player: Hashable,
    factors: Factors | None,
    actions: Iterable[ArrayLike] | None,
    special_states: tuple[type, ...],
) -> EnvFacts:
    """What `for_env` learns from a `Game` or a live environment."""
    if not isinstance(factors, Factors | None):
        raise TypeError(f"factors must be an rmax.Factors, not {type(factors).__name__}")
    if isinstance(env, Game):
        if state is not None or player is not None:
            raise ValueError("state and player are for live environments; a Game's other seat is game.swapped()")
        if actions is not None:
            raise ValueError("actions is for a Gymnasium environment with real-valued actions; a Game has its own")
        states = _states_of_game(factors, env, takes_factors=Factors in special_states)
        return EnvFacts(states, names_of(env), {"r_min": env.r_min, "r_max": env.r_max}, None)
    live = connect(env, player, actions)
    names = live.names(state, Continuous in special_states) if factors is None else Names.of(1, *live.actions)
    states = names.states if factors is None else _states_of_space(factors, live.observation_space, state)
    return EnvFacts(states, names, {name: live.extreme_reward(name) for name in ("r_min", "r_max")}, live.player)


def _states_of_game(factors: Factors | None, game: Game, takes_factors: bool) -> _States:
    states = names_of(game).states
    if factors is None:
        return game.factors if takes_factors and isinstance(game, FactoredGame) else states
    inherits_variables = factors.variables is None and isinstance(states, StateTuples)
    return replace(factors, variables=factors_of(names_of(game)).variables) if inherits_variables else factors


def _states_of_space(factors: Factors, space: Any, state: Callable[[Any], Hashable] | None) -> _States:
    if state is not None:
        spaces.states(space, state)  # Refuses what is no function.
        return KeyedFactors(factors, state)
    return replace(factors, variables=spaces.variables(space)) if factors.variables is None else factors
