"""The reference lists every public name, and each has a docstring for it to show."""

import inspect
import re
from pathlib import Path

import pytest

import rmax

LISTED = re.findall(r"^::: rmax\.(\w+)", (Path(__file__).parent.parent / "docs/reference.md").read_text("utf-8"), re.M)
MODULES = rmax, rmax.games, rmax.theory, rmax.plots


def test_each_public_name_is_listed_once():
    assert sorted([*LISTED, "adapters"]) == rmax.__all__
    assert set(rmax.adapters.__all__) <= set(LISTED)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_each_public_call_and_property_has_a_docstring(module):
    public = {name: getattr(module, name) for name in module.__all__}
    members = {
        f"{name}.{attribute}": member
        for name, kind in public.items()
        if inspect.isclass(kind)
        for attribute, member in inspect.getmembers(kind, lambda part: callable(part) or isinstance(part, property))
        if not attribute.startswith("_")
    }
    assert [name for name, value in (public | members).items() if not inspect.getdoc(value)] == []
