import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rmax
from rmax import games

MACHINE = """state,action,next_state,probability,reward
new,run,new,0.75,1200.5
new,run,worn,0.25,1200.5
worn,run,broken,1,800
worn,repair,new,1,-1500
"""
# At discount 0.5 a worn machine is best run into the ground, so V(new) = 1200.5 + 0.5 (0.75 V(new) + 0.25 * 800).
MACHINE_VALUES = [1300.5 / 0.625, 800, 0]
HEADER = "state,action,next_state,probability,reward\n"


def resaved(text, change=lambda row: row, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(map(change, csv.reader(io.StringIO(text))))
    return out.getvalue()


def with_header(header):
    return MACHINE.replace(HEADER, header + "\n")


def outcomes(game):
    return sorted(zip(*(column.tolist() for column in game.to_table().values()), strict=True), key=repr)


AS_PEOPLE_SAVE_IT = {
    "clean": MACHINE,
    "byte-order mark": "\ufeff" + MACHINE,
    "crlf": MACHINE.replace("\n", "\r\n"),
    "cr": MACHINE.replace("\n", "\r"),
    "no last newline": MACHINE.strip(),
    "semicolons and decimal commas": MACHINE.replace(",", ";").replace(".", ","),
    "quoted decimal commas": resaved(MACHINE, lambda row: [cell.replace(".", ",") for cell in row]),
    "tabs": MACHINE.replace(",", "\t"),
    "spaces only": MACHINE.replace(",", "  "),
    "spaces around": MACHINE.replace(",", " , "),
    "all quoted": resaved(MACHINE, quoting=csv.QUOTE_ALL),
    "quoted and spaced": resaved(MACHINE, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "column order": resaved(MACHINE, lambda row: row[::-1]),
    "extra columns": resaved(MACHINE, lambda row: ["", *row, "a note\nof two lines", ""]),
    "letter case and units": with_header("State,ACTION,Next State,Probability,Reward (EUR)"),
    "craam": with_header("idstatefrom,idaction,idstateto,probability,reward"),
    "letters": with_header("s,a,s',p,r"),
    "savetxt": "# " + MACHINE,
    "title": 'Machine 7: state, action and "reward\n,,,,\n\n' + MACHINE,
    "blank rows": MACHINE.replace("\n", "\n\n,,,,\n"),
    "comments": MACHINE + "# checked, twice\n",
    "repeated header": MACHINE.replace("worn,run", HEADER + "worn,run"),
    "fractions": MACHINE.replace("0.75", "3/4").replace("0.25", "25%"),
    "typographic minus": MACHINE.replace("-", "\u2212"),
    "thousands": MACHINE.replace("1200.5", '"1,200.5"').replace("-1500", '"-1,500"'),
    "thousands with points": MACHINE.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("15", "1.5"),
    "thousands with spaces": MACHINE.replace("1200", "1\u00a0200").replace("1500", "1 500"),
}


@pytest.mark.parametrize("text", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_a_file_as_people_save_it_is_the_same_game(saved, text):
    game = rmax.read_game(saved(text))
    assert (game.states, game.actions) == (("new", "worn", "broken"), ("run", "repair"))
    assert game.legal.tolist() == [[True, False], [True, True], [False, False]]
    assert (game.r_min, game.start.tolist()) == (-1500, [1, 0, 0])
    assert rmax.solve(game, discount=0.5).values == pytest.approx(MACHINE_VALUES)


REFUSED = [
    (MACHINE.replace("0.25", "0.15"), "line 2: the probabilities of state 'new', action 'run' sum to 0.9"),
    (MACHINE.replace("800", "n/a"), "line 4: the reward 'n/a' is not a finite number"),
    (MACHINE.replace("800", "inf"), "line 4: the reward 'inf' is not a finite number"),
    (MACHINE.replace("800", "8_0"), "line 4: the reward '8_0'"),
    (MACHINE.replace("800", "1/0"), "line 4: the reward '1/0'"),
    (MACHINE.replace("800", ""), "line 4: the reward is empty"),
    (MACHINE.replace("broken", ""), "line 4: the next_state is empty"),
    (MACHINE.replace("0.25", "-0.25"), "line 3: the probability '-0.25' is negative"),
    (MACHINE.replace("0.25", "0,25"), "line 3: the header has 5 cells, but this row has 6"),
    (MACHINE + "the end\n", "line 6: the header has 5 cells, but this row has 1"),
    (MACHINE.replace("run,worn", "run,Worn"), "line 3: the next_state 'Worn' has no rows, but 'worn' has"),
    (HEADER + '0,0,"1,200",1,0\n1200,0,0,1,5\n', "line 2: the next_state '1,200' has no rows, but '1200' has"),
    (HEADER + "1,0,0.0,1,0\n0,0,end,1,5\n", "line 2: the next_state '0.0' has no rows, but '0' has"),
    (HEADER.replace(",", ";") + "a;b;a;1;10.000\n", "line 2: the reward '10.000' has two readings"),
    (HEADER + 'a,b,a,1,"10,000"\n', "line 2: the reward '10,000' has two readings"),
    (with_header(HEADER.strip() + ",terminatd"), "the column 'terminatd' is unknown; is it 'terminated'"),
    (with_header(HEADER.strip() + ",r"), "line 1: there are 2 columns for the reward"),
    (HEADER.strip() + ",done\na,b,a,1,0,maybe\n", "line 2: the terminated 'maybe' must be true or false"),
    (HEADER.strip() + ",truncated\na,b,a,1,0,1\n", "line 2: a game has no truncation"),
    (HEADER.strip() + ',note\na,b,a,1,0,"open\na,c,a,1,9,x\n', "line 2: a quote is never closed"),
    (HEADER.strip() + ',note\na,b,a,1,0,"open\na,c,a,1,9,x', "line 2: a quote is never closed"),
    (with_header("state,action,target,probability,reward"), "line 1: the header has no next_state column"),
    ("s,a,r,sp\n1,1,0,2\n", "line 1: a game needs a probability column"),
    (HEADER, "no rows under the header"),
    ("", "neither a table of outcomes nor a payoff matrix"),
    (MACHINE.replace("worn", "usé").encode("cp1252"), "line 3 is not UTF-8 text"),
    ("0,0,0,0.5,1\n0,0,1,0.5,1\n1,0,0,1,0\n1,1,1,1,2\n", "line 1: these look like outcomes"),
    ("x" * 100_000 + ",1\n2,3\n", "line 1: the payoff 'xxx"),
    ("1,2\n" + "3" * 200_000, "line 2: field larger than field limit"),
    ("1,2\n3\n4,5\n", "line 2: the payoff is empty"),
    ("1,x,3\n4,5,6\n", "line 1: the payoff 'x'"),
    ("x,2,3\n4,5,6\n", "line 1: the payoff 'x'"),
    (",l,r\nu,1,2\nd,3,4\nTotal,4,6\n", "'Total' would be read as an action"),
    (",l,l\nu,1,2\n", "'l' is listed twice"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_wrong_or_ambiguous_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(ValueError, match=r"data\.csv: .*" + re.escape(message)):
        rmax.read_game(saved(content))


def test_idoutcome_is_the_adversary_and_duplicates_add_up(saved):
    rows = "0,0,0,0,0.5,3\n0,0,0,0,0.5,3\n0,0,0,1,1,-1\n0,1,0,0,1,-2\n0,1,0,1,1,1\n"
    game = rmax.read_game(saved("idstatefrom,idaction,idstateto,idoutcome,probability,reward\n" + rows))
    assert rmax.solve(game, horizon=1).value == pytest.approx(1 / 7)


def test_numbers_are_labels_and_the_start_is_the_first_row_unless_named(saved):
    path = saved(HEADER + "302020,1,7.0,1,0\n7,1,302020,1,1\n")
    assert rmax.read_game(path).states == (7, 302020)
    assert rmax.read_game(path).start.tolist() == [0, 1]
    assert rmax.read_game(path, start=7).start.tolist() == rmax.read_game(path, start="7").start.tolist() == [1, 0]


@pytest.mark.parametrize("labels", [("01", "1"), ("1", "1.000"), ("NA", "None"), ("#1", "#2"), ("a", "A")])
def test_labels_that_differ_stay_apart(saved, labels):
    first, second = labels
    assert rmax.read_game(saved(f"{HEADER}{first},x,{second},1,0\n{second},x,{first},1,0\n")).states == labels


def test_an_accent_is_the_same_however_it_was_typed(saved):
    assert rmax.read_game(saved(HEADER + "caf\u00e9,x,cafe\u0301,1,0\n")).states == ("caf\u00e9",)


def test_a_terminated_row_needs_no_next_state(saved):
    game = rmax.read_game(saved(HEADER.strip() + ",terminated\n0,0,0,1/2,1\n0,0,,1/2,1,TRUE\n"))
    assert rmax.solve(game, horizon=100).value == pytest.approx(2)


MATRICES = [
    ("3,-1\n-2,1\n", (0, 1), (0, 1)),
    ("3.0e+00 -1.0e+00\n-2.0e+00 1.0e+00\n", (0, 1), (0, 1)),
    ("3,0;-1,0\n-2,0;1,0\n", (0, 1), (0, 1)),
    ("Payoffs\n\n,,\n,3,-1\n,-2,1\n", (0, 1), (0, 1)),
    (",l,r\nu,3,-1\nd,-2,1\n", ("u", "d"), ("l", "r")),
    ("Round 1\nus\tl\tr\nu\t3\t-1\nd\t-2\t1\n", ("u", "d"), ("l", "r")),
    ('"l","r"\n"u",3,-1\n"d",-2,1\n', ("u", "d"), ("l", "r")),
    ("l,r\n3,-1\n-2,1\n", (0, 1), ("l", "r")),
    ("u,3,-1\nd,-2,1\n", ("u", "d"), (0, 1)),
    (",5,6\n7,3,-1\n8,-2,1\n", (7, 8), (5, 6)),
    ("us\\them,5,6\n7,3,-1\n8,-2,1\n", (7, 8), (5, 6)),
    (",R,S\nR,3,-1\nP,-2,1\n", ("R", "P"), ("R", "S")),
]


@pytest.mark.parametrize(("text", "actions", "replies"), MATRICES)
def test_a_payoff_matrix_is_a_repeated_game(saved, text, actions, replies):
    game = rmax.read_game(saved(text))
    assert (tuple(game.actions), tuple(game.adversary_actions)) == (actions, replies)
    assert game.to_table()["reward"].tolist() == [3, -1, -2, 1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1), (2, 2), (6, 5)])
@pytest.mark.parametrize(("index", "header"), [(True, True), (False, False)])
def test_a_matrix_that_pandas_wrote_comes_back(saved, shape, index, header):
    payoffs = np.random.default_rng(0).normal(size=shape)
    game = rmax.read_game(saved(pd.DataFrame(payoffs).to_csv(index=index, header=header)))
    assert game.to_table()["reward"].reshape(game.n_actions, -1).tolist() == payoffs.tolist()


def test_a_log_feeds_an_agent(saved):
    log = rmax.read_log(saved("s;a;r;sp;done\n1;1;0;302020;0\n1;2;0,5;;1\n302020;1;2;1;true\n"))
    agent = rmax.RMax(None, [1, 2], discount=0.9, known_after=1)
    agent.observe_many(**log)
    assert agent.states == (1, 302020)
    assert (agent.stats.known, agent.policy().act(1)) == (3, 1)


def test_a_log_takes_its_labels_legal_actions_and_ends_from_the_game(saved):
    game = rmax.read_game(saved(HEADER + "1,go,end,1,0\n2,go,1,1,0\n2,stay,2,1,1\n"))
    agent = rmax.RMax.for_env(game, discount=0.5, known_after=1)
    agent.observe_many(**rmax.read_log(saved("state,action,reward,next_state\n2,go,0,1\n1,go,0,end\n"), game))
    assert agent.known[:, :, 0].tolist() == [[True, False], [True, False], [False, False]]
    assert agent.strategy("1").tolist() == [1, 0]
    assert rmax.solve(agent.model(), discount=0.5).values[0] == pytest.approx(0, abs=1e-9)
    with pytest.raises(ValueError, match="line 2: the action 'stay' is not legal in state '1'"):
        rmax.read_log(saved("state,action,reward,next_state\n1,stay,0,1\n"), game)
    with pytest.raises(ValueError, match="line 3: the action 'fly' is not in the game"):
        rmax.read_log(saved("state,action,reward,next_state\n2,go,0,1\n2,fly,0,1\n"), game)


def test_a_game_is_not_taken_for_a_log(saved):
    with pytest.raises(ValueError, match="this is a game, not a log"):
        rmax.read_log(saved(MACHINE))


@pytest.mark.parametrize("make", [games.soccer, games.river_swim, games.grid_world, games.big_match, games.garnet])
def test_a_written_game_reads_back_with_its_start(tmp_path, make):
    game = make()
    rmax.write_csv(tmp_path / "game.csv", game)
    back = rmax.read_game(tmp_path / "game.csv")
    assert back.start.tolist() == game.start.tolist()
    assert rmax.solve(back, horizon=20).values == pytest.approx(rmax.solve(game, horizon=20).values, abs=1e-9)


def test_labels_stay_text_in_a_spreadsheet_and_come_back_whole(tmp_path):
    labels = ["=1+1", "+x", "-x", "@x", "'=x", "'quoted'", 'a "b", c;\nd', "[red]"]
    table = {"state": labels, "action": labels, "next_state": labels[::-1], "probability": [1] * 8, "reward": [-1] * 8}
    game, path = rmax.Game.from_table(table), tmp_path / "out.csv"
    for data in (rmax.solve(game, horizon=1).policy, game):
        rmax.write_csv(path, data)
        frame = pd.read_csv(path)
        assert not frame.state.str.match("[-+=@]").any()
        assert not frame.action.str.match("[-+=@]").any()
    assert frame.reward.tolist() == [-1] * 8
    assert outcomes(rmax.read_game(path)) == outcomes(game)


def test_a_policy_is_written_with_its_labels_and_steps(tmp_path):
    policy = rmax.Policy([[[0.25, 0.75]], [[0, 1]]], states=["here"], actions=["l", "r"])
    rmax.write_csv(tmp_path / "policy.csv", policy)
    lines = ["step,state,action,probability", "0,here,l,0.25", "0,here,r,0.75", "1,here,r,1.0"]
    assert (tmp_path / "policy.csv").read_text().splitlines() == lines


def test_a_run_is_written_as_its_curve(tmp_path):
    run = rmax.simulate(rmax.Game.from_matrix([[2]]), [[1]], 3)
    rmax.write_csv(tmp_path / "curve.csv", run)
    assert pd.read_csv(tmp_path / "curve.csv")[["step", "total_reward"]].to_numpy().tolist() == [[1, 2], [2, 4], [3, 6]]


def test_a_refused_write_leaves_the_old_file(saved):
    path = saved("old")
    with pytest.raises(ValueError, match="differ in length"):
        rmax.write_csv(path, {"a": [1], "b": [1, 2]})
    with pytest.raises(TypeError, match="not int"):
        rmax.write_csv(path, 3)
    assert path.read_text() == "old"


def test_a_lone_column_under_a_corner_is_payoffs(saved):
    assert rmax.read_game(saved("us/them\n3\n4\n")).to_table()["reward"].tolist() == [3, 4]


PIECES = [*',;\t \n\r"#\0-./%', "", "1", "000", "1e999", "nan", "state", "done", "\u0663", "9" * 30]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(PIECES)), max_size=6)


@pytest.mark.slow
@settings(max_examples=300)
@given(st.sampled_from([*AS_PEOPLE_SAVE_IT.values(), *(text for text, *_ in MATRICES)]), EDITS)
def test_a_damaged_file_gives_a_game_or_an_error_that_names_it(tmp_path_factory, text, edits):
    for place, cut, piece in edits:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + cut :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(text.encode())
    try:
        is_sound = np.isfinite(rmax.solve(rmax.read_game(path), horizon=1).value)
    except ValueError as error:
        is_sound = str(error).startswith(str(path))
    assert is_sound


@pytest.mark.parametrize("read", [rmax.read_game, rmax.read_log])
def test_a_file_past_the_limit_is_refused_unread(read, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(MemoryError, match=r"huge\.csv.*above the limit"):
        read(tmp_path / "huge.csv")
