"""In words, where an agent's samples contradict its `Factors`."""

from typing import Any

from rmax._native.protocols import Contradiction
from rmax.model.factors import Factors
from rmax.model.labels import Labels
from rmax.model.state_tuples import StateTuples


def explain(contradiction: Contradiction, states: Labels, *actions: Labels) -> str:
    """`actions` are the agent's and the adversary's."""
    assert isinstance(states, StateTuples)
    variables = list(states.factors.variables or ())
    causes = contradiction["causes"]
    listed = " and ".join(_cause(states.factors, actions, cause, contradiction["variable"]) for cause in causes)
    if (variable := contradiction["variable"]) is None:
        return f"the reward is not a sum of the given terms: add to rewards a scope with {listed}"
    if variable == len(variables):
        return f"the end of an episode also depends on {listed}: add that to ends"
    kinds = {kind for cause in causes for kind in cause}
    remedies = "; ".join(remedy for kind, remedy in _REMEDIES.items() if kind in kinds)
    return f"the variable {variables[variable]!r} also depends on {listed}: {remedies}"


_REMEDIES = {
    "variable": "add to its parents",
    "action": "list it in touches",
    "adversary_action": "list it in adversary_touches",
    "next_value": "variables that move together must be made one",
}


def _cause(factors: Factors, actions: tuple[Labels, ...], cause: dict[str, Any], variable: int | None) -> str:
    variables = list(factors.variables or ())
    ((kind, index),) = cause.items()
    if kind == "variable":
        return repr(variables[index])
    if kind == "next_value":
        return f"the next value of {variables[index]!r}"
    if index is None:
        return f"Factors.{kind.upper()}"
    action = actions[kind == "adversary_action"][index]
    touches = (factors.touches if kind == "action" else factors.adversary_touches) or {}
    is_variable = variable is not None and variable < len(variables)
    sharing = [other for other, touched in touches.items() if is_variable and variables[variable or 0] not in touched]
    # Where just two share a table, the samples cannot say which of them is the usual one.
    suspects = sharing if len(sharing) == 2 and action in sharing else [action]
    return f"the {kind.replace('_', ' ')} {' or '.join(map(repr, suspects))}"


def explain_change(change: dict[str, Any], names: Any, has_restarted: bool) -> str:
    """`change` is as the core reports one, and `names` are the agent's."""
    state, action, reply = (labels[index] for labels, index in zip(names, change["entry"], strict=True))
    entry = f"action {action!r} in state {state!r}" + (
        f" against {reply!r}" if len(names.adversary_actions) > 1 else ""
    )
    samples = f"samples that {entry} shares" if change["is_shared"] else f"outcomes of {entry}"
    remedy = "the agent has started again" if has_restarted else "after a change, call forget()"
    return (
        f"at step {change['step']:,}, the last {change['recent']:,} {samples} differ from the earlier ones: either the "
        f"world has changed or the state hides something; {remedy}"
    )
