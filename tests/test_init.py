import ast
import subprocess
import sys
from pathlib import Path

import pytest

import rmax


def test_type_checkers_see_the_names_that_exist():
    tree = ast.parse(Path(rmax.__file__).read_text())
    imported = [alias for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names]
    assert sorted(alias.name for alias in imported if alias.asname == alias.name) == rmax.__all__
    assert all(getattr(rmax, name) for name in rmax.__all__)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="nothing"):
        _ = rmax.nothing


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_help_does_not_wait_for_numpy():
    assert not imported_by("from rmax.cli import main; main(['learn', '--help'])") & {"numpy", "rmax._core"}


def test_no_extra_is_imported_until_it_is_used():
    assert not imported_by("from rmax import *") & {
        "matplotlib",
        "gymnasium",
        "pettingzoo",
        "pyspiel",
        "scipy",
        "pandas",
    }
