"""A policy in a file. It has an agent's frame and header, with `Policy` for the algorithm."""

from rmax import _core
from rmax._support import checks
from rmax._support.atomic import Location
from rmax.files.checkpoint import agent_file
from rmax.model.labels import Labels
from rmax.model.names import Names
from rmax.model.policy import Policy, native_policy, policy_from_native, policy_labels

ALGORITHM = "Policy"


def write(path: Location, policy: Policy, seed: int | None) -> None:
    names = Names(*policy_labels(policy), Labels("adversary_action", 1))
    details = {"discount": checks.optional_number("discount", policy.discount), "seed": seed}
    agent_file.write(
        path, agent_file.Checkpoint(ALGORITHM, names, policy.player, native_policy(policy).to_bytes(), details)
    )


def restore(saved: agent_file.Checkpoint) -> Policy:
    native = _core.Policy.from_bytes(saved.learned)
    names, details = saved.names, saved.details or {}
    if not native.fits(len(names.states), len(names.actions)):
        raise ValueError("its header does not fit its strategies")
    discount = checks.optional_number("discount", details["discount"])
    seed = None if details["seed"] is None else checks.seed(details["seed"])
    policy = policy_from_native(native, names.states, names.actions, discount, seed)
    policy.player = saved.player
    return policy
