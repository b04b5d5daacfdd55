"""Other formats than CSV, and what `write_csv` writes."""

import csv
import gzip
import subprocess
import sys
from collections import namedtuple
from dataclasses import make_dataclass

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rmax

CASH = pd.DataFrame(
    {"state": [0, 0], "action": ["safe", "cash"], "next_state": [0, None], "probability": 1.0, "reward": [1, 5]}
).assign(done=[False, True])

WRITERS = {
    "game.parquet": CASH.to_parquet,
    "game.feather": CASH.to_feather,
    "game.xlsx": CASH.to_excel,
    "game.csv.gz": CASH.to_csv,
    "game.csv.xz": CASH.to_csv,
    "game.json": CASH.to_json,
    "records.json": lambda path: CASH.to_json(path, orient="records"),
    "game.jsonl": lambda path: CASH.to_json(path, orient="records", lines=True),
    "game.npz": lambda path: np.savez(path, **{name: CASH[name].tolist() for name in CASH}),
    "written.csv.gz": lambda path: rmax.write_csv(path, CASH),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_reads_alike_in_every_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    game = rmax.read_game(tmp_path / name)
    assert (list(game.states), game.actions) == ([0], ("safe", "cash"))
    assert rmax.solve(game, discount=0.9).value == pytest.approx(10)


@pytest.mark.parametrize("suffix", [".parquet", ".feather", ".xlsx", ".csv.gz", ".json", ".jsonl", ".npz"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"game{suffix}").write_bytes(b"1,2\n3,4\n")
    with pytest.raises(ValueError, match=r"game\..*cannot be read as"):
        rmax.read_game(tmp_path / f"game{suffix}")


@pytest.mark.parametrize(("name", "known_as"), [("chain.tra", "Storm"), ("a.TRA.gz", "Storm"), ("a.pkl", "a pickle")])
@pytest.mark.parametrize("read", [rmax.read_game, rmax.read_log])
def test_a_format_that_is_not_read_is_refused_by_name(tmp_path, read, name, known_as):
    content = b"mdp\n0 0 1 0.5\n0 0 2 0.5\n0 1 0 1\n"
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    with pytest.raises(ValueError, match=known_as):
        read(tmp_path / name)


def test_a_gambit_game_is_read_if_it_is_zero_sum(tmp_path):
    path, head = tmp_path / "game.nfg", 'NFG 1 R "Pennies" { "Row" "Column" } { 2 2 }\n\n'
    path.write_text(head + "2 -2 -1 1 -1 1 1 -1\n")
    assert rmax.solve(rmax.read_game(path), horizon=1).value == pytest.approx(0.2)
    path.write_text(head + "1 -1 2 -2 3 -3 4 -4\n")  # The first player's action changes fastest.
    assert rmax.read_game(path).to_table()["reward"].tolist() == [1, 3, 2, 4]
    path.write_text(head + "3 3 5 0 0 5 1 1\n")
    with pytest.raises(ValueError, match="not zero-sum"):
        rmax.read_game(path)


def test_a_matrix_reads_from_numpy_and_from_a_workbook(tmp_path):
    payoffs = [[0, 1, 2], [1, 0, 1], [2, 1, 0.5]]
    np.save(tmp_path / "m.npy", payoffs)
    pd.DataFrame(payoffs).to_excel(tmp_path / "m.xlsx")
    for name in ("m.npy", "m.xlsx"):
        assert rmax.read_game(tmp_path / name).to_table()["reward"].reshape(3, 3).tolist() == payoffs


def ring(labels):
    columns = {"state": labels, "action": labels, "next_state": labels[1:] + labels[:1]}
    return columns | {"probability": [1.0] * len(labels), "reward": [-1.5] * len(labels)}


ATOMS = (
    st.integers(-3, 3) | st.text("01#=-'\" ,;(aA)\n\r\t.e\u0301", max_size=4) | st.sampled_from([0.5, "(1, 2)", "[1]"])
)


@pytest.mark.slow
@settings(max_examples=200, deadline=None)
@given(st.lists(ATOMS | st.tuples(ATOMS, ATOMS), min_size=1, max_size=4, unique=True))
def test_what_is_written_reads_back_equal_and_runs_no_formula(tmp_path_factory, labels):
    path, table = tmp_path_factory.getbasetemp() / "ring.csv", ring(labels)
    game = rmax.Game.from_table(table)
    rmax.write_csv(path, game)
    back = rmax.read_game(path).to_table()
    assert {name: column.tolist() for name, column in back.items()} == {
        name: column.tolist() for name, column in game.to_table().items()
    }
    with path.open(newline="", encoding="utf-8") as file:
        cells = [cell.strip() for row in csv.reader(file) for cell in row]
    assert all(cell[1:].replace(".", "").isdigit() for cell in cells if cell.startswith(("=", "-", "+", "@")))
    del table["probability"]
    rmax.write_csv(path, table)
    log = rmax.read_log(path)
    assert [log[name + "s"].tolist() for name in table] == list(table.values())


def test_tuples_of_any_kind_come_back_as_the_states_that_a_policy_knows(tmp_path):
    spot = namedtuple("Spot", "x y")
    states = [(np.int64(0), np.int64(1)), spot(0, 1)]
    rmax.write_csv(tmp_path / "log.csv", {"state": states, "action": [0, 1], "reward": [0, 1], "next_state": states})
    agent = rmax.RMax(None, 2, discount=0.5, known_after=1)
    agent.observe_many(**rmax.read_log(tmp_path / "log.csv"))
    assert (agent.states, agent.policy().strategy((0, 1)).tolist()) == (((0, 1),), [0, 1])


def test_a_frame_is_written_with_its_index_and_without_formulas(tmp_path):
    path = tmp_path / "out.csv"
    rmax.write_csv(path, pd.Series([1.5, 2], index=pd.Index(["=a", "b"], name="state"), name="value"))
    assert path.read_text().splitlines() == ["state,value", "'=a,1.5", "b,2.0"]
    rmax.write_csv(path, pd.DataFrame({"l": [3, -2], "r": [-1, 1]}, index=["u", "d"]))
    assert rmax.read_game(path).actions == ("u", "d")
    rmax.write_csv(path, pl.DataFrame({"@x": ["+1", None], "n": [None, 2]}))
    assert path.read_text().splitlines() == ["'@x,n", "'+1,", ",2"]
    with pytest.raises(ValueError, match=r"\.xlsx is not that of a CSV file"):
        rmax.write_csv(tmp_path / "out.xlsx", {"a": [1]})


@pytest.mark.parametrize("name", ["game.csv", "game.json", "game.csv.gz"])
@pytest.mark.parametrize("actions", [("go", "GO"), ("1e+05", "7"), ("1.000", "2.000"), ("1,200", "7")])
def test_a_game_as_the_first_release_wrote_it_keeps_its_odd_labels(tmp_path, name, actions):
    states = ("two\nlines", "#start", "new", "NEW", "[0, 5]", "(1,2)", "'#x", "'1'")
    with (tmp_path / name).open("w", newline="") as file:
        rows = [[state, action, "new", 1.0, 0.5, False] for state in states for action in actions]
        csv.writer(file).writerows([["state", "action", "next_state", "probability", "reward", "terminated"], *rows])
    game = rmax.read_game(tmp_path / name)
    assert (game.states, game.actions) == (states, actions)


def test_a_workbook_may_have_notes_beside_its_one_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "one.xlsx") as one, pd.ExcelWriter(tmp_path / "two.xlsx") as two:
        pd.DataFrame({"About": ["prices"]}).to_excel(one, sheet_name="notes", index=False)
        for book, name in [(one, "a"), (two, "a"), (two, "b")]:
            CASH.to_excel(book, sheet_name=name)
    assert rmax.read_game(tmp_path / "one.xlsx").actions == ("safe", "cash")
    with pytest.raises(ValueError, match=r"one sheet with numbers, but has \['a', 'b'\]"):
        rmax.read_game(tmp_path / "two.xlsx")


@pytest.mark.parametrize("cell", ["#REF!", "=1>0"])
@pytest.mark.parametrize("column", "ABCDEFG")
def test_a_workbooks_cell_without_a_value_is_refused_by_name_where_it_is_read(tmp_path, column, cell):
    book = openpyxl.Workbook()
    book.active.append(["state", "action", "next_state", "probability", "reward", "terminated", "note"])
    book.active.append(["a", "go", "a", 1, 3, False, "fine"])
    book.active[column + "2"] = cell
    book.save(tmp_path / "game.xlsx")
    if column == "G":
        assert rmax.read_game(tmp_path / "game.xlsx").r_max == 3
    else:
        with pytest.raises(ValueError, match=f"error or uncomputed formula in {column}2"):
            rmax.read_game(tmp_path / "game.xlsx")


def test_nanoseconds_are_read_without_pandas(tmp_path):
    ticks = pa.array([1, 3600 * 10**9 + 1])
    columns = {"state": [0, 0], "action": [0, 0], "reward": [1, 1], "next_state": [0, 0]}
    columns |= {"duration": ticks.cast(pa.duration("ns")), "seen": ticks.cast(pa.timestamp("ns", "UTC"))}
    columns |= {"hour": ticks.cast(pa.time64("ns")), "info": pa.StructArray.from_arrays([columns["seen"]], ["at"])}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "log.parquet")
    program = """
import sys

class WithoutPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, WithoutPandas())
import rmax
assert rmax.read_log(sys.argv[1], time_unit="hours")["durations"].tolist() == [0, 1]
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "log.parquet"], check=True)


def test_a_file_that_is_not_read_is_shown_beside_what_is(saved, tmp_path):
    CASH.to_feather(tmp_path / "game.arr")
    with pytest.raises(ValueError, match=r"begins b'ARROW1.*What is read.*\.arrow"):
        rmax.read_game(tmp_path / "game.arr")
    with pytest.raises(ValueError, match=r"lines such as 'transition 0 0 1 4.0 0.5'.*What is read"):
        rmax.read_game(saved("numStates 2\ntransition 0 0 1 4.0 0.5\ndiscount 0.9\n"))


def test_a_gzip_file_has_its_own_name_and_no_time(tmp_path):
    rmax.write_csv(tmp_path / "x.csv.gz", {"a": [1]})
    content = (tmp_path / "x.csv.gz").read_bytes()
    assert (content[4:8], content[10:16], gzip.decompress(content)) == (bytes(4), b"x.csv\0", b"a\r\n1\r\n")


@pytest.mark.parametrize("kind", [namedtuple("Spot", "s step"), make_dataclass("Spot", ["s", "step"], frozen=True)])
def test_a_policy_has_a_column_for_each_field_of_its_states(tmp_path, kind):
    rmax.write_csv(tmp_path / "policy.csv", rmax.Policy(np.eye(2), states=[kind(0, 3), "end"], actions=["l", "r"]))
    frame = pd.read_csv(tmp_path / "policy.csv")
    assert list(frame) == ["state", "action", "probability", "s", "state_step"]
    assert frame.iloc[0, 3:].tolist() == [0, 3]
    assert [rmax.Policy(frame).act(state) for state in frame.state] == ["l", "r"]


@pytest.mark.parametrize("name", ["game.parquet.gz", "game.umb.xz"])
def test_csv_is_not_written_under_the_name_of_another_compressed_format(tmp_path, name):
    with pytest.raises(ValueError, match="not that of a CSV file"):
        rmax.write_csv(tmp_path / name, rmax.games.chain())
    assert not list(tmp_path.iterdir())
