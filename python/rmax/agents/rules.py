"""A user's rule, by an agent's labels."""

import copy
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from rmax import _core
from rmax.model.continuous_policy import ContinuousPolicy
from rmax.model.names import Names
from rmax.model.policy import Policy
from rmax.model.policy_arguments import as_policy, policy_of_function
from rmax.model.rules import Support, is_function, support_of
from rmax.model.strategies import UNIFORM, Baseline, baseline_support, completed_supports, native_policy, policy_labels

Played = list[tuple[int, list[int]]]
"""Each state that an agent has played, with its legal actions."""


def as_rule(name: str, rule: Any, names: Names) -> Any:
    """A function, or a `Policy` whose actions are all the agent's. An array goes by position in the agent's labels."""
    if is_function(rule):
        return rule
    if isinstance(rule, ContinuousPolicy):
        return rule.act
    policy = as_policy(name, rule)
    if all(labels.are_positions for labels in policy_labels(policy)) and not names.actions.are_positions:
        policy = Policy(np.asarray(policy), states=names.states.sequence, actions=names.actions.sequence)
    try:
        for action in policy.actions:
            names.actions.find(action)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    return copy.copy(policy)


def as_baseline(baseline: Any, names: Names, *, may_be_uniform: bool = True) -> Baseline:
    if isinstance(baseline, str) and not (may_be_uniform and baseline == UNIFORM):
        kinds = "a rule or 'uniform'" if may_be_uniform else "a rule"
        raise ValueError(f"baseline must be {kinds}, not {baseline!r}; a fixed action is `lambda _: action`")
    if baseline is None or isinstance(baseline, str):
        return UNIFORM if baseline else None
    rule = as_rule("baseline", baseline, names)
    if isinstance(rule, Policy) and (rule.horizon or 1) > 1:
        raise ValueError("baseline must be stationary, but has a horizon; numpy.asarray(policy)[0] is its first step")
    return rule  # type: ignore[no-any-return]


def baseline_callback(agent: Any) -> Callable[[int, list[int], bool], Support]:
    """The function by which the core calls an agent's baseline. A strong reference would keep the agent alive."""
    own = weakref.proxy(agent)

    def strategy(state: int, legal: list[int]) -> Support:
        baseline, names = own._baseline, own._names  # noqa: SLF001
        label, actions = names.states[state], names.actions.copy()
        if callable(baseline):
            support = support_of(baseline(label), actions, label)
        else:
            support = baseline_support(baseline, label, actions, None)
            if isinstance(baseline, Policy) and any(action not in legal for action, _ in support):
                support = baseline_support(baseline, label, actions, legal) or support
        if not support:
            raise ValueError(f"the baseline has no action for state {label!r}")
        if illegal := [actions[action] for action, _ in support if action not in legal]:
            raise ValueError(f"the baseline's action {illegal[0]!r} is not legal in state {label!r}")
        return support

    def ask(state: int, legal: list[int], is_needed: bool) -> Support:
        try:
            return strategy(state, legal)
        except Exception:
            if is_needed:
                raise
            return []

    return ask


def native_baseline(baseline: Baseline, names: Names, played: Played) -> _core.Policy:
    """What it plays in the states that were played, where that is legal."""
    actions = names.actions.copy()
    given = [(state, [baseline_support(baseline, names.states[state], actions, legal)]) for state, legal in played]
    return _core.Policy.empty(None).with_strategies(given)


def native_rule(rule: Any, names: Names, played: Played) -> _core.Policy:
    """What the result of `as_rule` plays in the states that were played, at each step of its horizon."""
    if not isinstance(rule, Policy):
        return native_policy(policy_of_function(rule, names.states, names.actions, (state for state, _ in played)))
    native, actions = _core.Policy.empty(rule.horizon), names.actions.copy()
    steps = native.stage_steps()
    supports = (completed_supports(rule, names.states[state], actions, legal, steps) for state, legal in played)
    return native.with_strategies([(state, support) for (state, _), support in zip(played, supports, strict=True)])
