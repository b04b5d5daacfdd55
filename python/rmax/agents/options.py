"""A learner's options. The signature of its `__init__` is their one definition: names, types and defaults."""

import inspect
from collections.abc import Callable

from rmax._support import checks

Check = Callable[[str, object], object]
"""Given an option's name and value, returns the plain value that the core takes. The core checks its range."""

_CHECKS_BY_TYPE: dict[object, Check] = {
    float: checks.number,
    float | None: checks.optional_number,
    int: checks.count,
    int | None: checks.optional_count,
    checks.Side: checks.side,
}


def option_checks(kind: type) -> dict[str, Check]:
    """The options of a learner's class, which are its keyword-only parameters, less those that `Agent` handles."""
    return {
        name: _CHECKS_BY_TYPE[parameter.annotation]
        for name, parameter in inspect.signature(vars(kind)["__init__"]).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY and name not in ("seed", "baseline", "on_change")
    }
