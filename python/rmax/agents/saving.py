"""An agent to a checkpoint, and back."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from rmax._support.atomic import Location
from rmax.agents.registry import AGENTS
from rmax.files.checkpoint import agent_file, labels, policy_file

if TYPE_CHECKING:
    from rmax.agents.base import Agent


def load(
    path: Location, *, state: Callable[[Any], Hashable] | None = None, baseline: Callable[[Any], Any] | None = None
) -> Any:
    """The `Agent` or the `Policy` that was saved to `path`. An agent goes on exactly as it would have.

    Args:
        state: The function that was given to `for_env`, since a file holds no code. Without it such an agent
            can be looked at, but cannot act.
        baseline: The function that was given to `RMax` or `policy`. Without it they act only in states they know.

    Examples:
        >>> agent = rmax.RMax(None, ["run", "repair"])
        >>> agent.observe("new", "run", 3, "worn")
        >>> agent.save("machine.rmax")
        >>> list(rmax.load("machine.rmax").states)
        ['new', 'worn']
    """
    saved = agent_file.read(path, state)
    with agent_file.checking(path):
        needs_function = policy_file.needs_function(saved)
    if baseline is not None and not needs_function:
        raise ValueError("this file holds nothing whose baseline was a function; leave baseline out")
    if baseline is not None and not callable(baseline):
        raise TypeError(f"baseline must be a function, not {baseline!r}")
    with agent_file.checking(path):
        if saved.algorithm == policy_file.ALGORITHM:
            return policy_file.restore(saved, baseline)
        kind = {entry.name: entry for entry in AGENTS}[saved.algorithm].import_class()
        agent = kind.__new__(kind)
        details = saved.details or {}
        noise = labels.decode(details.get("noise"))
        agent._resume(saved.names, saved.learned, noise)  # noqa: SLF001
        agent._follow(policy_file.decode_baseline(details.get("baseline"), baseline))  # noqa: SLF001
    agent.player = saved.player
    return agent


def write_checkpoint(agent: "Agent", path: Location, learned: bytes | None = None) -> None:
    """While a run in Rust has the agent in use, it cannot be asked for the core's part, so `learned` must be given."""
    learned = learned or agent._save()  # noqa: SLF001
    algorithm, names, noise = agent._algorithm, agent._names, agent._noise_labels  # noqa: SLF001
    details = {} if noise is None else {"noise": labels.encode(tuple(noise))}
    if (baseline := agent._baseline) is not None:  # noqa: SLF001
        details["baseline"] = policy_file.encode_baseline(baseline)
    agent_file.write(path, agent_file.Checkpoint(algorithm, names, agent.player, learned, details or None))
