"""The code in the manual, in docstrings and in `examples/` runs, and prints what is shown."""

import ast
import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rmax

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r'^```text title="output"\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]
SOURCES = [source for source in sorted(ROOT.glob("python/rmax/**/*.py")) if ">>> " in source.read_text("utf-8")]


def run(script, *arguments, directory):
    done = subprocess.run(
        [sys.executable, script, *arguments], cwd=directory, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_blocks_of_a_page_run_in_turn(page, tmp_path):
    text, code = page.read_text("utf-8"), ""
    for block in BLOCK.finditer(text):
        # Padding keeps a traceback's line numbers those of the page.
        code += "\n" * (text.count("\n", 0, block.start(1)) - code.count("\n")) + block[1]
    # These have no wheels for some platforms and versions of Python.
    for use, module in {"import stormpy": "stormpy", "from_openspiel": "pyspiel"}.items():
        if use in code:
            pytest.importorskip(module)
    script = tmp_path / f"{page.stem}_md.py"
    script.write_text(code, "utf-8")
    printed = run(script, directory=tmp_path)
    if shown := OUTPUT.findall(text):
        assert printed == "".join(shown)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: f"{source.parent.name}/{source.name}")
def test_the_examples_in_docstrings_hold(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, parser, runner = source.read_text("utf-8"), doctest.DocTestParser(), doctest.DocTestRunner(verbose=False)
    # doctest's own search goes by `__module__`, and so would pass over each class that has a public one.
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and (text := ast.get_docstring(node)):
            runner.run(parser.get_doctest(text, {"rmax": rmax}, node.name, str(source), node.body[0].lineno - 1))
    assert (runner.failures, runner.tries) == (0, code.count(">>> "))


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda example: example.name)
def test_an_example_runs(example, tmp_path):
    run(example, "--quick", directory=tmp_path)
