"""Run the tests that touch other libraries on the wheel given, with each dependency at the lowest version accepted."""

import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXTRAS = ["arrow", "excel", "gymnasium", "openspiel", "pettingzoo", "plot"]
TOOLS = ["hypothesis", "openpyxl", "pandas", "polars", "pytest", "pytest-timeout"]
TESTS = [
    "tests/adapters",
    "tests/cli",
    "tests/files/test_formats.py",
    "tests/model/test_frames.py",
    "tests/simulation/test_live_conventions.py",
    "tests/simulation/test_live_gymnasium.py",
    "tests/simulation/test_live_pettingzoo.py",
    "tests/simulation/test_live_vector.py",
    "tests/test_plots.py",
]


def floors() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    optional = [requirement for extra in EXTRAS for requirement in project["optional-dependencies"][extra]]
    return [requirement.replace(">=", "==") for requirement in project["dependencies"] + optional]


def check(wheel: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        builder = venv.EnvBuilder()
        builder.create(directory)
        python = builder.ensure_directories(directory).env_exe
        install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
        subprocess.run([*install, wheel, *floors(), *TOOLS], check=True)
        subprocess.run([python, "-m", "pytest", "--quiet", *TESTS], cwd=ROOT, check=True)


if __name__ == "__main__":
    for wheel in sys.argv[1:] or sys.exit(__doc__):
        check(wheel)
