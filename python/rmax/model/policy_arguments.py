"""Whatever may stand for a policy."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rmax import _core
from rmax.model.game import Game, names_of
from rmax.model.labels import Labels
from rmax.model.policy import Policy, policy_from_native
from rmax.model.policy_tables import is_labelled
from rmax.model.rules import is_function, tabulated
from rmax.model.strategies import fit_policy, policy_labels

Rule = Policy | Callable[[Any], Any] | Mapping[Any, Any] | ArrayLike
"""A `Policy`, a function or a mapping from a state to an action or to the actions' probabilities, or an array."""


def as_policy(name: str, rule: Any, game: Game | None = None, kinds: str = "a Policy") -> Policy:
    """`rule` itself, or its `Policy`. A function needs the `game`, and is the adversary's if `name` says so.

    `kinds` is what an error says that it may be.
    """
    if isinstance(rule, Policy):
        return rule
    if game is not None and is_function(rule):
        names = names_of(game)
        actions = names.actions_of(name == "adversary")
        return policy_of_function(rule, names.states, actions, np.flatnonzero(game.legal.any(axis=1)).tolist())
    if not isinstance(rule, list | tuple | np.ndarray) and not is_labelled(rule):
        advice = "; pass its .policy()" if isinstance(rule, _core.Agent) else ""
        if hasattr(rule, "adversary_policy"):
            advice = "; pass its .adversary_policy" if name == "adversary" else "; pass its .policy"
        raise TypeError(
            f"{name} must be {kinds}, a function, a mapping or an array of probabilities, not "
            f"{type(rule).__name__}{advice}"
        )
    made = Policy(rule)
    for labels in policy_labels(made):
        labels.are_positions = not is_labelled(rule)
    return made


def fit_rule(name: str, rule: Any, game: Game) -> _core.Policy:
    """`fit_policy` of the argument `name`."""
    return fit_policy(as_policy(name, rule, game), game, adversary=name == "adversary")


def policy_of_function(rule: Callable[[Any], Any], states: Labels, actions: Labels, indices: Iterable[int]) -> Policy:
    actions = actions.copy()
    return policy_from_native(tabulated(rule, states, actions, indices), states, actions, None)
