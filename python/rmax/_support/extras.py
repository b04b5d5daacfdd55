"""Optional packages, imported when they are first used."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """The module, or an error that names the extra which installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        message = f"{error}; it comes with the extra {extra!r}: pip install 'rmax[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from None
