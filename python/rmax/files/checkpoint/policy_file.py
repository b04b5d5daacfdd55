"""A policy in a file. It has an agent's frame and header, with `Policy` for the algorithm."""

import base64
from collections.abc import Callable
from typing import Any, NoReturn

from rmax import _core
from rmax._support import checks
from rmax._support.atomic import Location
from rmax.files.checkpoint import agent_file, labels
from rmax.model.continuous_policy import ContinuousPolicy, native_values
from rmax.model.labels import Labels
from rmax.model.names import Names
from rmax.model.policy import Policy, policy_from_native, saved_parts
from rmax.model.strategies import UNIFORM, Baseline, policy_labels

ALGORITHM = "Policy"

_FUNCTION = "function"


def write(path: Location, policy: Policy) -> None:
    agent_file.write(path, _checkpoint(policy))


def _checkpoint(policy: Policy) -> agent_file.Checkpoint:
    names = Names(*policy_labels(policy), Labels("adversary_action", 1))
    discount = checks.optional_number("discount", policy.discount)
    if isinstance(policy, ContinuousPolicy):
        return agent_file.Checkpoint(ALGORITHM, names, None, native_values(policy).to_bytes(), {"discount": discount})
    native, seed, baseline = saved_parts(policy)
    details = {"discount": discount, "seed": seed, "baseline": encode_baseline(baseline)}
    return agent_file.Checkpoint(ALGORITHM, names, policy.player, native.to_bytes(), details)


def encode_baseline(baseline: Baseline) -> Any:
    if not isinstance(baseline, Policy):
        return _FUNCTION if callable(baseline) else baseline
    inner = _checkpoint(baseline)
    return {
        **labels.encode_names(inner.names),
        "details": inner.details,
        "body": base64.b64encode(inner.learned).decode(),
    }


def needs_function(saved: agent_file.Checkpoint) -> bool:
    """Whether this is an agent or a policy whose baseline was a function, or followed one."""
    baseline = (saved.details or {}).get("baseline")
    while isinstance(baseline, dict):
        baseline = baseline["details"]["baseline"]
    return bool(baseline == _FUNCTION)


def restore(saved: agent_file.Checkpoint, function: Callable[[Any], Any] | None) -> Policy:
    names, details = saved.names, saved.details or {}
    discount = checks.optional_number("discount", details["discount"])
    if names.is_continuous:
        return ContinuousPolicy(_core.ContinuousPolicy.from_bytes(saved.learned), names.actions, discount)
    native = _core.Policy.from_bytes(saved.learned)
    if not native.fits(len(names.states), len(names.actions)):
        raise ValueError("its header does not fit its strategies")
    seed = None if details["seed"] is None else checks.seed(details["seed"])
    baseline = decode_baseline(details.get("baseline", UNIFORM), function)
    policy = policy_from_native(native, names.states, names.actions, discount, seed, baseline)
    policy.player = saved.player
    return policy


def decode_baseline(saved: Any, function: Callable[[Any], Any] | None) -> Baseline:
    if not isinstance(saved, dict):
        by_word: dict[str | None, Baseline] = {None: None, UNIFORM: UNIFORM, _FUNCTION: function or lost_baseline}
        return by_word[saved]
    body = base64.b64decode(saved["body"], validate=True)
    return restore(agent_file.Checkpoint(ALGORITHM, labels.decode_names(saved), None, body, saved["details"]), function)


def lost_baseline(state: object) -> NoReturn:
    raise ValueError(
        f"in state {state!r} it follows a function, which no file holds; give that again: load(path, baseline=...)"
    )
