"""The migration of version 1 pickles, which hold the objects of release 0.1.0 as they lay in memory.

They name modules that are gone, so `import rmax` puts stand-ins for those in `sys.modules`; this file must therefore
import nothing heavy. Private classes unpickle as the frozen types below. A public class, or a user's subclass of one,
unpickles as itself, and has its state upgraded here.

They also name `rmax.games._grid_world`, `rmax.games._soccer` and `rmax.theory._lemmas`. If one of those moves, add it
to `_FORMER_MODULES`.
"""

import pkgutil
import sys
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

from rmax._support.pickling import UPGRADES, State


class Labels:
    items: list[Any] | None
    grows: bool
    key: Any
    forms: list[Any] | None = None
    _size: int

    def upgraded(self) -> State:
        if self.items is None:
            return {"count": self._size}
        if self.forms is not None:
            return {"forms": self.forms}
        return {"labels": self.items, "grows": self.grows, "key": self.key}


class Names:
    def upgraded(self) -> State:
        return {kind: labels.upgraded() for kind, labels in vars(self).items()}


class Outcomes(NamedTuple):
    state: Any
    action: Any
    adversary_action: Any
    next_state: Any
    probability: Any
    reward: Any
    terminated: Any


FREEZE = "freeze"
LOST_FUNCTION = "function"
"""These two were functions that served as a `key`, and are now written as words."""


def _agent(state: tuple[bytes, bytes, State]) -> State:
    from rmax._core import upgrade_agent

    durable, _plan, attributes = state
    names = attributes.pop("_names").upgraded()
    return {"names": names, "learned": upgrade_agent(durable), "attributes": attributes}


def _game(attributes: State) -> State:
    outcomes, start = attributes.pop("_native")
    names = attributes.pop("_names").upgraded()
    return {"names": names, "outcomes": outcomes._asdict(), "start": start, "attributes": attributes}


def _policy(attributes: State) -> State:
    from rmax._core import upgrade_policy

    generator = attributes.pop("_random")
    return {
        "strategies": upgrade_policy(attributes.pop("_native")),
        "states": attributes.pop("_states").upgraded(),
        "actions": attributes.pop("_actions").upgraded(),
        "step": attributes.pop("_step"),
        "seed": attributes.pop("_seed"),
        "generator": None if generator is None else generator.getstate(),
        "attributes": attributes,
    }


def _result(attributes: State) -> State:
    return {"attributes": attributes}


_FORMER_MODULES = {
    "rmax._batches": {"Failure": "rmax.experiments:Failure"},
    "rmax._checkpoint": {},
    "rmax._checkpoint.labels": {"lost_function": f"{__name__}:LOST_FUNCTION"},
    "rmax._labels": {
        "Labels": f"{__name__}:Labels",
        "Names": f"{__name__}:Names",
        "freeze": f"{__name__}:FREEZE",
        "_Quoted": "rmax.model:Quoted",
    },
    "rmax._outcomes": {"Outcomes": f"{__name__}:Outcomes"},
    "rmax.comparison": {"Band": "rmax.experiments:Band", "Comparison": "rmax:Comparison"},
    "rmax.game": {"Game": "rmax:Game"},
    "rmax.long_run": {"LongRunValue": "rmax:LongRunValue"},
    "rmax.policy": {"Policy": "rmax:Policy"},
}
"""By module, where each name that a pickle may ask for is found now."""


def _find(module: str, name: str) -> object:
    if name not in _FORMER_MODULES[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(_FORMER_MODULES[module][name])


def install() -> None:
    """Lets a plain `pickle.load` open version 1."""
    UPGRADES.update({("agent", 1): _agent, ("game", 1): _game, ("policy", 1): _policy, ("result", 1): _result})
    for module in _FORMER_MODULES:
        sys.modules[module] = ModuleType(module)
        vars(sys.modules[module])["__getattr__"] = partial(_find, module)
