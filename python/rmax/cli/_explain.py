"""`rmax explain`."""

import ast
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import rmax
from rmax.cli import _flags, _output


def explain(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A saved agent.")],
    state: Annotated[str, typer.Argument(metavar="STATE", help="A state, as it prints: worn, 3 or '(2, 0)'.")],
    json: _flags.Json = False,
) -> None:
    """Show what a saved agent has seen of each action in a state, and why it would play it.

    \b
    Examples:
      rmax explain pricing.rmax 17
      rmax explain queues.rmax '(2, 0, 1)' --json
    """
    from rmax.agents.base import agent_names

    agent = rmax.load(file)
    if not isinstance(agent, rmax.Agent):
        raise ValueError(f"{file} holds a policy, which has no samples; explain a saved agent")
    table = agent.explain(agent_names(agent).states.quote(state_named(agent, state)))
    if json:
        columns = {name: column.tolist() for name, column in table.items()}
        actions = [action if isinstance(action, int | float | str) else str(action) for action in columns["action"]]
        _output.show_json(columns | {"action": actions, "contradictions": agent.contradictions})
    else:
        _output.show_table(table.cells())
        _output.show_table([line] for line in agent.contradictions)


def state_named(agent: "rmax.Agent", name: str) -> Hashable:
    """The one of its states that a user has typed."""
    states = agent.states
    with suppress(ValueError, SyntaxError, TypeError):
        if (typed := ast.literal_eval(name)) in states and (isinstance(states, range) or name not in states):
            return states[states.index(typed)]
    for state in () if isinstance(states, range) else states:
        if str(state) == name:
            return state
    raise ValueError(f"the agent has no state {name}")
