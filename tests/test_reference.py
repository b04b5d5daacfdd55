"""`docs/reference.md` has every public name, and each call as it is."""

import inspect
import re
from pathlib import Path

import pytest

import rmax

TEXT = (Path(__file__).parent.parent / "docs" / "reference.md").read_text("utf-8")
SECTIONS = dict(section.split("\n", 1) for section in TEXT.split("\n## ")[1:])
MODULES = rmax, rmax.games, rmax.theory, rmax.plots
PUBLIC = [(module.__name__, name, getattr(module, name)) for module in MODULES for name in module.__all__]
CLASSES = {f"{home}.{name}": value for home, name, value in PUBLIC if inspect.isclass(value)}


def attributes(kind):
    """The public ones that it does not inherit from a class with a section of its own, or from Python."""
    inherited = {name for base in (*CLASSES.values(), RuntimeError) if base in kind.__mro__[1:] for name in dir(base)}
    return sorted({name for name in (*dir(kind), *inspect.get_annotations(kind)) if name[0] != "_"} - inherited)


def written(name, value):
    """A call without its annotations, or just the name."""
    if not callable(value):
        return f"`{name}`"
    parameters = [part for part in inspect.signature(value).parameters.values() if part.name != "self"]
    return f"`{name}{inspect.Signature([part.replace(annotation=part.empty) for part in parameters])}`"


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_each_name_of_a_module_is_there(module):
    names = [name for name in module.__all__ if not inspect.isclass(getattr(module, name))]
    calls = [written(name, getattr(module, name)) for name in names]
    assert [call for call in calls if call not in SECTIONS[module.__name__]] == []


@pytest.mark.parametrize("title", CLASSES)
def test_each_attribute_of_a_class_is_there(title):
    calls = [written(name, getattr(CLASSES[title], name, None)) for name in attributes(CLASSES[title])]
    assert [call for call in calls if call not in SECTIONS[title]] == []


@pytest.mark.parametrize("name", ["Game", "Policy", "RMax", "E3", "LSG", "MinimaxQ", "SelfPlay"])
def test_each_constructor_is_there(name):
    assert written(name, getattr(rmax, name).__init__) in SECTIONS[f"rmax.{name}"]


def test_no_section_is_left_over():
    assert set(SECTIONS) == {*CLASSES, *(module.__name__ for module in MODULES)}


def test_plots_exports_all_its_functions():
    assert sorted(re.findall(r"^def ([a-z]\w*)", inspect.getsource(rmax.plots), re.MULTILINE)) == rmax.plots.__all__
