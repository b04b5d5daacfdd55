"""Labels as JSON. What could not come back as it was is refused."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rmax.files.checkpoint import label_classes
from rmax.model.names import Names
from rmax.model.valuations import Valuation

_JSON_TYPES = frozenset({str, int, bool, type(None)})
_ARRAY_TYPES = {"bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
_ARRAY_TYPES |= {"float16", "float32", "float64"}


def encode_names(names: Names) -> dict[str, Any]:
    described = {kind: _converted(description, encode) for kind, description in names.describe().items()}
    for description in described.values():
        if callable(description.get("key")):  # A file holds no code.
            description["key"] = "function"
    return described


def decode_names(header: dict[str, Any]) -> Names:
    return Names.from_description({kind: _converted(header[kind], decode) for kind in Names._fields})


def _converted(description: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    """The description of some `Labels`, with `convert` applied to each of them."""
    return description | {
        part: list(map(convert, description[part])) for part in ("labels", "forms", "factors") if part in description
    }


def encode(value: Any) -> Any:
    kind = type(value)
    if kind in _JSON_TYPES:
        return value
    if kind is tuple or isinstance(value, Valuation):
        return value if _JSON_TYPES.issuperset(map(type, value)) else list(map(encode, value))
    if kind is float and not math.isnan(value):
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is bytes:
        return {"bytes": value.hex()}
    if kind is frozenset:
        return {"frozenset": sorted(map(encode, value), key=repr)}
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS" and kind is not np.longdouble:
        return encode(value.item())
    if kind in (np.datetime64, np.timedelta64) and not np.isnat(value):
        return {"time": int(value.astype(np.int64)), "dtype": value.dtype.name}
    if family := label_classes.family_of(kind):
        return _encode_instance(value, family)
    if kind is dict:
        return {"dict": list(map(encode, value.items()))}
    if kind is np.ndarray and value.dtype.name in _ARRAY_TYPES:
        return {"array": value.tolist(), "dtype": value.dtype.name}
    if kind is list:
        return {"list": list(map(encode, value))}
    raise TypeError(
        f"the label {value!r}, of type {kind.__name__}, cannot be saved: a file holds strings, bytes, numbers other "
        "than NaN, NumPy's times, enums, and tuples, named tuples, frozensets and dataclasses of these. Use such "
        "labels, or pickle the agent"
    )


def _encode_instance(value: Any, family: str) -> dict[str, Any]:
    try:
        name = label_classes.class_name(type(value))
        if family == "enum":
            return {"enum": name, "member": label_classes.member_key(value)}
        attributes = label_classes.attributes_of(value)
    except TypeError as error:
        raise TypeError(f"the label {value!r} cannot be saved: {error}") from None
    return {family: name, "fields": {field: encode(item) for field, item in attributes.items()}}


def _decode_instance(name: str, family: str, fields: dict[str, Any]) -> Any:
    kind = label_classes.find_class(name, family)
    return label_classes.rebuild(kind, {field: decode(item) for field, item in fields.items()})


def decode(value: Any) -> Any:
    if type(value) is list:
        return tuple(value if _JSON_TYPES.issuperset(map(type, value)) else map(decode, value))
    if type(value) is not dict:
        return value
    match value:
        case {"float": "inf" | "-inf" as text}:
            return float(text)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"time": int(count), "dtype": str(dtype)} if dtype.startswith(("datetime64[", "timedelta64[")):
            return np.int64(count).astype(dtype)
        case {"frozenset": list(members)}:
            return frozenset(map(decode, members))
        case {"enum": str(name), "member": str() | int() as key}:
            return label_classes.find_member(label_classes.find_class(name, "enum"), key)
        case {"namedtuple": str(name), "fields": dict(fields)}:
            return _decode_instance(name, "namedtuple", fields)
        case {"dataclass": str(name), "fields": dict(fields)}:
            return _decode_instance(name, "dataclass", fields)
        case {"list": list(items)}:
            return list(map(decode, items))
        case {"dict": list(pairs)}:
            return dict(map(decode, pairs))
        case {"array": cells, "dtype": str(dtype)} if dtype in _ARRAY_TYPES:
            array = np.array(cells, dtype)
            array.flags.writeable = False
            return array
    raise ValueError("its header has a label of an unknown type")
