"""The internal API by which a run reaches an agent."""

from typing import Any

from rmax.agents.base import Agent


def set_legal(agent: Agent, state: Any, legal: Any, adversary_legal: Any) -> None:
    """Gives the agent a state's masks as `act` does, without acting."""
    agent._set_legal(state, legal, adversary_legal)  # noqa: SLF001


def revision(agent: Agent) -> int:
    """A number that grows whenever the agent takes in a step or a state."""
    return agent._revision()  # noqa: SLF001


def warn_of_contradictions(agent: Agent, stacklevel: int) -> None:
    """Warns of those that were found during a run."""
    agent._warn_of_contradictions(stacklevel + 1)  # noqa: SLF001


def leave_episodes(agent: Agent) -> None:
    """Forgets the episodes under way in all its environments, without taking that for a time limit."""
    agent._leave_episodes()  # noqa: SLF001


def announce_run(agent: Agent, seed: int) -> None:
    """`seed` is any number that decides the samples to come. With it, `merge` can tell that two agents share them."""
    agent._announce_run(seed)  # noqa: SLF001


def has_played_run(agent: Agent, seed: int) -> bool:
    """Whether it holds the samples of a run that was announced with `seed`."""
    return agent._has_played_run(seed)  # noqa: SLF001


def declare_hidden_information(agent: Agent) -> None:
    """It gives no certificate from then on."""
    agent._declare_hidden_information()  # noqa: SLF001


def broken_premise(agent: Agent) -> str | None:
    """Why its samples prove nothing, if that is known."""
    return agent._broken_premise()  # noqa: SLF001


def branch(agent: Agent, seed: int, episode_steps: list[int]) -> None:
    """Readies a copy for a worker, whose episodes have taken these steps. It keeps its new samples apart."""
    agent._branch(seed, episode_steps)  # noqa: SLF001


def keep_only_new_samples(agent: Agent) -> list[int]:
    """For a copy that `branch` has readied. Returns the steps that its episodes have taken."""
    return agent._keep_only_new_samples()  # noqa: SLF001
