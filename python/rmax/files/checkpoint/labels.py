"""Labels as JSON. What could not come back as it was is refused."""

import math
from typing import Any, NoReturn

import numpy as np

from rmax.model.labels import Labels, freeze

_NATIVE = frozenset({str, int, bool, type(None)})
_ARRAY_TYPES = {"bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def lost_function(observation: object) -> NoReturn:
    """Stands in for a user's function from an observation to a state, which no file holds."""
    raise ValueError("this agent was made with a function for its states; give it again: load(path, state=...)")


def describe(labels: Labels) -> dict[str, Any]:
    if labels.items is None:
        return {"count": len(labels)}
    if labels.forms is not None:
        return {"forms": list(map(encode, labels.forms))}
    key = None if labels.key is None else "freeze" if labels.key is freeze else "function"
    return {"labels": list(map(encode, labels.items)), "grows": labels.grows, "key": key}


def restore(kind: str, description: dict[str, Any]) -> Labels:
    match description:
        case {"count": int(count)}:
            return Labels(kind, count)
        case {"forms": list(forms)}:
            return Labels.of_forms(kind, list(map(decode, forms)))
        case {"labels": list(items), "grows": bool(grows), "key": key}:
            function = {None: None, "freeze": freeze, "function": lost_function}[key]
            if not grows:
                return Labels(kind, map(decode, items), function)
            labels = Labels(kind, None, function)
            labels.fill(list(map(decode, items)))
            return labels
    raise ValueError(f"its header does not describe the {kind}s")


def encode(value: Any) -> Any:
    kind = type(value)
    if kind in _NATIVE:
        return value
    if kind is tuple:
        return value if _NATIVE.issuperset(map(type, value)) else list(map(encode, value))
    if kind is float and not math.isnan(value):
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is bytes:
        return {"bytes": value.hex()}
    if kind is frozenset:
        return {"frozenset": sorted(map(encode, value), key=repr)}
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS" and kind is not np.longdouble:
        return encode(value.item())
    if kind is dict:
        return {"dict": list(map(encode, value.items()))}
    if kind is np.ndarray and value.dtype.name in _ARRAY_TYPES:
        return {"array": value.tolist(), "dtype": value.dtype.name}
    raise TypeError(
        f"the label {value!r}, of type {kind.__name__}, cannot be saved: a file holds strings, bytes, numbers other "
        "than NaN, and plain tuples and frozensets of these. Use such labels, or pickle the agent"
    )


def decode(value: Any) -> Any:
    if type(value) is list:
        return tuple(value if _NATIVE.issuperset(map(type, value)) else map(decode, value))
    if type(value) is not dict:
        return value
    match value:
        case {"float": "inf" | "-inf" as text}:
            return float(text)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"frozenset": list(members)}:
            return frozenset(map(decode, members))
        case {"dict": list(pairs)}:
            return dict(map(decode, pairs))
        case {"array": cells, "dtype": str(dtype)} if dtype in _ARRAY_TYPES:
            array = np.array(cells, dtype)
            array.flags.writeable = False
            return array
    raise ValueError("its header has a label of an unknown type")
