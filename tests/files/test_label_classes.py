"""Labels that are enums, named tuples and dataclasses."""

import sys
import types
from collections import namedtuple
from dataclasses import dataclass

import pytest

from rmax import RMax, load
from user_classes import Cell, Colour, Doors, Level, Room, Unique

ROOM = Room(Cell(1, Colour.GREEN), frozenset({Room.Lamp(Level.HIGH)}), ["draughty"])
LABELS = [Colour.RED, Level.LOW, Doors.BACK, Doors.FRONT | Doors.BACK, Doors(0), Cell(2, Colour.RED), ROOM, (ROOM, 1)]

WATCHED = """
import dataclasses, enum, typing
calls = []
def __getattr__(name):
    calls.append(name)
    raise AttributeError(name)
def function(*arguments): calls.append("function")
class Wind(enum.Flag):
    NORTH = 1
    EAST = 2
    @classmethod
    def _missing_(cls, value):
        calls.append("_missing_")
        return super()._missing_(value)
class Pair(typing.NamedTuple("Base", [("wind", Wind)])):
    def __new__(cls, wind):
        calls.append("__new__")
        return super().__new__(cls, wind)
@dataclasses.dataclass(unsafe_hash=True)
class Spot:
    pair: Pair
    def __post_init__(self): calls.append("__post_init__")
    def __setattr__(self, name, value):
        calls.append("__setattr__")
        super().__setattr__(name, value)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.rmax"


@pytest.fixture
def imported(monkeypatch):
    """Makes the module `watched` anew, as another run of a program would."""

    def run(source=WATCHED):
        module = types.ModuleType("watched")
        monkeypatch.setitem(sys.modules, "watched", module)
        exec(source, vars(module))
        module.calls.clear()
        return module

    return run


def spot(module):
    return module.Spot(module.Pair(module.Wind.NORTH | module.Wind.EAST))


def test_they_come_back_equal_and_with_their_types(path):
    assert ROOM.unsaveable_cache
    agent = RMax(None, LABELS, discount=0.9)
    for label in LABELS:
        agent.observe(label, agent.act(label), 0.0, label)
    agent.save(path)
    resumed = load(path)
    for label in LABELS:
        resumed.act(label)
    assert resumed.states == resumed.actions == tuple(LABELS)
    assert repr(resumed.states) == repr(tuple(LABELS))
    assert resumed.states[LABELS.index(ROOM)].n_lamps == 1


def test_loading_runs_none_of_the_classes_code(path, imported):
    RMax([spot(imported())], 2).save(path)
    module = imported()
    (state,) = load(path).states
    assert module.calls == []
    assert state == spot(module)


def test_loading_imports_nothing(path, imported, monkeypatch):
    RMax([spot(imported())], 2).save(path)
    del sys.modules["watched"]
    path.with_name("watched.py").write_text(WATCHED)
    monkeypatch.syspath_prepend(path.parent)
    with pytest.raises(ValueError, match=r"cannot be loaded: .*watched:Spot.*first import watched"):
        load(path)
    assert "watched" not in sys.modules


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (WATCHED + "del Spot", "watched:Spot, which is not there"),
        (WATCHED + "Spot = function", "that is no dataclass"),
        (WATCHED + "Spot = Pair", "that is no dataclass"),
        (WATCHED + "Wind = int", "that is no enum"),
        (WATCHED.replace("pair: Pair", "other: Pair"), r"Spot\(pair\), but the fields are now other"),
        (WATCHED.replace("enum.Flag", "enum.Enum"), "no longer a member"),
    ],
    ids=["gone", "a function", "another kind", "no enum", "other fields", "other members"],
)
def test_a_class_that_has_changed_is_named_and_not_called(source, message, path, imported):
    RMax([spot(imported())], 2).save(path)
    module = imported(source)
    with pytest.raises(ValueError, match=f"cannot be loaded: .*{message}"):
        load(path)
    assert module.calls == []


def test_a_label_that_could_not_come_back_is_refused(path):
    @dataclass(frozen=True)
    class Local:
        number: int

    for label in (Local(1), (0, namedtuple("Cell", "row colour")(1, 2))):
        with pytest.raises(TypeError, match=r"cannot be saved: .*top level of a module"):
            RMax([label], 2).save(path)
    with pytest.raises(TypeError, match="would not come back equal"):
        RMax([Unique(1)], 2).save(path)
    assert not path.exists()
