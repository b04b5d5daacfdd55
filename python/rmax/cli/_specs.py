"""`name:option=value,option=value`, which names a game or an agent."""

import ast
import inspect
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import typer

import rmax
from rmax.agents.registry import LEARNERS
from rmax.cli import _flags


def plain(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def defaults(function: Callable[..., object]) -> dict[str, Any]:
    """The parameters that have a default."""
    parameters = inspect.signature(function).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty}


def options(text: str, allowed: Collection[str] | None = None) -> dict[str, Any]:
    """The options after the colon. A value is a Python literal, `true` or `false`, or else text."""
    name, _, listed = text.partition(":")
    found: dict[str, Any] = {}
    for pair in re.split(r",(?=\s*[\w-]+\s*=)", listed) if listed else ():
        option, is_pair, value = pair.partition("=")
        option = option.strip().replace("-", "_")
        if not is_pair or option in found:
            raise ValueError(f"{pair!r} must be option=value, with each option given once")
        if allowed is not None and option not in allowed:
            raise ValueError(f"{name} has no option {option!r}; it has {', '.join(allowed) or 'none'}")
        found[option] = _value(value.strip())
    return found


class AgentSpec(NamedTuple):
    kind: "type[rmax.Agent]"
    options: dict[str, Any]


def agent(text: str, flags: dict[str, Any]) -> AgentSpec:
    """The agent that `text` names. Its options are those in `text`, then those of the `flags` that it takes."""
    by_name = {learner.command_name.replace("-", ""): learner for learner in LEARNERS}
    learner = by_name.get(plain(text.partition(":")[0]).replace("_", ""))
    if learner is None:
        raise ValueError(f"--agent must be {_flags.AGENT_NAMES}, not {text!r}")
    kind = learner.import_class()
    allowed = _option_names(kind)
    return AgentSpec(kind, {name: value for name, value in flags.items() if name in allowed} | options(text, allowed))


def adversary_name(given: str | None, kinds: "Iterable[type[rmax.Agent]]") -> str:
    """Whom agents of these kinds play against, for a report."""
    defaults = {"itself" if issubclass(kind, rmax.SelfPlay) else "random" for kind in kinds}
    return given or " or ".join(sorted(defaults, reverse=True))


def agent_flags(context: typer.Context) -> dict[str, Any]:
    """The flags that were given to the command, and that are an option of some learner."""
    names = {name for learner in LEARNERS for name in _option_names(learner.import_class())}
    return {name: value for name, value in context.params.items() if name in names and value is not None}


def _option_names(kind: "type[rmax.Agent]") -> list[str]:
    from rmax.agents.options import option_checks

    return list(option_checks(kind))


def refuse_unused(flags: dict[str, Any], used: Collection[str], agents: str) -> None:
    for name in flags:
        if name not in used:
            raise ValueError(f"--{name.replace('_', '-')} is no option of {agents}")


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text
