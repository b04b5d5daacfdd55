"""The internal API by which a run reaches an agent. Each function takes the agent first."""

# ruff: noqa: SLF001

from rmax.agents.base import Agent

set_legal = Agent._set_legal
"""Gives the agent a state's masks as `act` does, without acting."""

revision = Agent._revision
"""A number that grows whenever the agent takes in a step or a state."""

leave_episodes = Agent._leave_episodes
"""Forgets the episodes under way in all its environments, without taking that for a time limit."""

announce_run = Agent._announce_run
"""Takes any number that decides the samples to come. With it, `merge` can tell that two agents share them."""

has_played_run = Agent._has_played_run
"""Whether it holds the samples of a run that was announced with this number."""

declare_hidden_information = Agent._declare_hidden_information
"""It gives no certificate from then on."""

broken_premise = Agent._broken_premise
"""Why its samples prove nothing, if that is known."""

branch = Agent._branch
"""Readies a copy for a worker, given a seed and the steps of its episodes so far. It keeps its new samples apart."""

keep_only_new_samples = Agent._keep_only_new_samples
"""For a copy that `branch` has readied. Returns the steps that its episodes have taken."""


def warn_of_contradictions(agent: Agent, stacklevel: int) -> None:
    """Warns of those that were found during a run. A learner may override the method, so this one is looked up."""
    agent._warn_of_contradictions(stacklevel + 1)
