"""Labels that are enums, named tuples or dataclasses, taken apart and put together again.

A file may come from anyone. So a class is only looked for in the modules that are imported already, and none of its
code builds the label: not `__new__`, `__init__`, `__post_init__`, `__setattr__`, a property or `_missing_`.
"""

import dataclasses
import enum
import sys
from functools import cached_property
from inspect import getattr_static
from types import MemberDescriptorType
from typing import Any


class LabelClassError(ValueError):
    """The program does not have a class as the file needs it. The file itself is not damaged."""


def family_of(kind: type) -> str | None:
    """`"enum"`, `"namedtuple"` or `"dataclass"`, if the class is one of these."""
    if issubclass(kind, enum.Enum):
        return "enum"
    if issubclass(kind, tuple):
        return "namedtuple" if isinstance(getattr_static(kind, "_fields", None), tuple) else None
    return "dataclass" if getattr_static(kind, "__dataclass_fields__", None) is not None else None


def class_name(kind: type) -> str:
    """`module:qualified.name`, by which `find_class` finds the class again."""
    # This is what `multiprocessing` calls the main script in a worker.
    module = "__main__" if kind.__module__ == "__mp_main__" else kind.__module__
    name = f"{module}:{kind.__qualname__}"
    if _look_up(name) is not kind:
        raise TypeError(
            f"loading could not find its class, since that is not what {module}.{kind.__qualname__} names. "
            "Define the class once, at the top level of a module and under its own name"
        )
    return name


def find_class(name: str, family: str) -> Any:
    found = _look_up(name)
    if found is None:
        module, _, qualified_name = name.partition(":")
        remedy = f"define or import {qualified_name} in the main script" if module == "__main__" else f"import {module}"
        raise LabelClassError(f"its labels need the {family} {name}, which is not there; first {remedy}")
    if not issubclass(type(found), type) or family_of(found) != family:
        raise LabelClassError(f"its labels need the {family} {name}, but that is no {family}")
    return found


def _look_up(name: str) -> Any:
    module, _, qualified_name = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in qualified_name.split("."):
        found = None if found is None else getattr_static(found, part, None)
    return found


def member_key(member: enum.Enum) -> str | int:
    """The member's name or, for a combination of flags, its bits."""
    return member.name if member.name in type(member).__members__ else int(member.value)


def find_member(kind: Any, key: str | int) -> Any:
    members = getattr_static(kind, "_member_map_")
    if key in members:
        return members[key]
    if isinstance(key, int) and issubclass(kind, enum.Flag):
        known = getattr_static(kind, "_value2member_map_")
        # `Flag`'s own way to combine flags, whatever the class puts in its place.
        return known[key] if key in known else vars(enum.Flag)["_missing_"].__func__(kind, key)
    raise LabelClassError(f"its labels need {kind.__qualname__}.{key}, which is no longer a member")


def attributes_of(label: Any) -> dict[str, Any]:
    """The fields of a named tuple. Those of a dataclass, and whatever else its `__post_init__` has set."""
    kind = type(label)
    fields = {name: getattr(label, name) for name in _field_names(kind)}
    if isinstance(label, tuple):
        return fields
    # A cache is left out, as it fills again.
    attributes = fields | {
        name: value
        for name, value in getattr(label, "__dict__", {}).items()
        if not isinstance(getattr_static(kind, name, None), cached_property)
    }
    try:
        twin = _dataclass_instance(kind, fields)
        is_decided_by_fields = twin == label and hash(twin) == hash(label)
    except (AttributeError, TypeError):
        is_decided_by_fields = False
    if not is_decided_by_fields:
        raise TypeError("it would not come back equal, since its fields alone do not decide its == and its hash")
    return attributes


def rebuild(kind: Any, attributes: dict[str, Any]) -> Any:
    """The named tuple or dataclass instance with these attributes."""
    names = _field_names(kind)
    is_tuple = issubclass(kind, tuple)
    has_room_for_more = not is_tuple and kind.__dictoffset__ != 0
    if not (attributes.keys() >= set(names) if has_room_for_more else attributes.keys() == set(names)):
        raise LabelClassError(
            f"its labels are {kind.__qualname__}({', '.join(attributes)}), but the fields are now {', '.join(names)}"
        )
    if is_tuple:
        return tuple.__new__(kind, [attributes[name] for name in names])
    return _dataclass_instance(kind, attributes)


def _field_names(kind: Any) -> list[str]:
    return list(kind._fields) if issubclass(kind, tuple) else [field.name for field in dataclasses.fields(kind)]


def _dataclass_instance(kind: Any, attributes: dict[str, Any]) -> Any:
    instance = object.__new__(kind)
    for name, value in attributes.items():
        slot = getattr_static(kind, name, None)
        if isinstance(slot, MemberDescriptorType):
            slot.__set__(instance, value)
        else:
            object.__getattribute__(instance, "__dict__")[name] = value
    return instance
