"""What matters in a file is never dropped, and a file with two readings is asked about."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

import rmax
from rmax.cli import main

TABLE = "state,action,next_state,probability,reward"
LOG = "state,action,reward,next_state"


def learned(log, discount=0.9):
    sides = [list(dict.fromkeys(log.get(name, [0]))) for name in ("actions", "adversary_actions")]
    agent = rmax.RMax(None, *sides, discount=discount, known_after=1)
    agent.observe_many(**log)
    return agent.policy()


def value(path, discount=0.9, **options):
    return rmax.solve(rmax.read_game(path, **options), discount=discount).value


def matrix_value(path, **options):
    return rmax.solve(rmax.read_game(path, **options), horizon=1).value


# Safe pays 1 for ever, which is 10. Cashing in pays 5 once; without its end it would be worth 50.
CASH = TABLE + ",{}\n0,safe,0,1,1,False\n0,cash,0,1,5,True\n"
WORK = "{}\n0,work,1,0,0\n0,sell,5,0,1\n"


@pytest.mark.parametrize("title", ["is_done", "dones", "Terminals", "terminations", "terminateds", "isTerminal"])
def test_the_usual_names_of_an_end_are_known(saved, title):
    assert value(saved(CASH.format(title))) == pytest.approx(10)
    assert rmax.solve(
        rmax.Game.from_table(pd.read_csv(saved(CASH.format(title)))), discount=0.9
    ).value == pytest.approx(10)
    assert learned(rmax.read_log(saved(WORK.format(f"obs,actions,rewards,new_obs,{title}")))).act(0) == "work"


@pytest.mark.parametrize("title", ["game_over", "stop", "fin", "d", "absorbing"])
def test_unknown_flags_are_asked_about_and_can_be_named_or_set_aside(saved, title):
    path = saved(CASH.format(title))
    with pytest.raises(ValueError, match=f"line 1: the column '{title}' is unknown; is it 'terminated'.*--column"):
        rmax.read_game(path)
    with pytest.raises(ValueError, match=f"'{title}' is unknown; is it 'terminated'"):
        rmax.Game.from_table(pd.read_csv(path))
    assert value(path, columns={title: "terminated"}) == pytest.approx(10)
    assert value(path, columns={title: None}) == pytest.approx(50)


PENNIES = "state,action,{},reward,next_state\n" + "0,h,h,1,0\n" * 3 + "0,h,t,-1,0\n0,t,h,-1,0\n0,t,t,1,0\n"


def test_the_adversary_is_not_dropped(saved):
    assert learned(rmax.read_log(saved(PENNIES.format("opp_action")))).strategy(0) == pytest.approx([0.5, 0.5])
    for title in ["opponent_move", "player2", "action_2", "their choice"]:
        with pytest.raises(ValueError, match="is it 'adversary_action'"):
            rmax.read_log(saved(PENNIES.format(title)))


@pytest.mark.parametrize(
    "text",
    [
        "observations,actions,rewards,next_observations,terminals,timeouts\n0,0,1,0,0,0\n0,1,5,0,1,0\n",
        "state,action,prob,reward,next_state,done\n0,0,0.5,1,0,False\n0,1,0.5,5,0,True\n",
        "eps_id,t,obs,actions,rewards,new_obs,terminateds,truncateds,dones\n7,0,0,0,1,0,0,0,0\n7,1,0,1,5,0,1,0,1\n",
        "observations,actions,rewards,terminals\n0,0,1,0\n0,1,5,1\n",
    ],
)
def test_logs_read_as_libraries_export_them(saved, text):
    log = rmax.read_log(saved(text))
    expected = {"states": [0, 0], "actions": [0, 1], "rewards": [1, 5], "next_states": [0, 0]}
    assert {name: column.tolist() for name, column in log.items()} == expected | {
        "terminated": [0, 1],
        "truncated": [0, 0],
    }


@pytest.mark.parametrize("style", ["%.18e", "%.8f", "%.3f", "%g"])
@pytest.mark.parametrize("delimiter", [",", " "])
def test_a_log_that_numpy_saved_has_integer_labels(tmp_path, style, delimiter):
    header = delimiter.join(["state", "action", "reward", "next_state", "terminated"])
    np.savetxt(tmp_path / "log.txt", [[0, 0, 1, 12, 0], [12, 1, 5, 0, 1]], style, delimiter, header=header)
    log = rmax.read_log(tmp_path / "log.txt")
    assert [log[name].tolist() for name in ("states", "actions", "terminated")] == [[0, 12], [0, 1], [False, True]]


def test_the_dotted_names_of_r_are_known(saved):
    text = '"action","start.state","end.state","probability","reward"\n"go","a","b",1,1\n"go","b","a",1,0\n'
    assert value(saved(text), discount=0.5) == pytest.approx(4 / 3)


def test_done_at_a_time_limit_is_no_termination(saved):
    path = saved(LOG + ",dones,timeouts\n0,0,1,1,1,1\n0,1,1,0,1,0\n")
    log = rmax.read_log(path)
    assert (log["terminated"].tolist(), log["next_states"][0]) == ([False, True], 1)
    assert rmax.read_log(path, columns={"dones": "terminated"})["terminated"].all()


def test_without_next_states_the_step_before_a_cut_is_left_out(saved):
    rows = "0,0,1,0,0\n1,0,2,0,0\n2,0,3,0,1\n5,0,4,0,0\n6,0,5,1,0\n7,0,6,0,0\n"
    log = rmax.read_log(saved("observations,actions,rewards,terminals,timeouts\n" + rows))
    steps = zip(*(log[name].tolist() for name in ("states", "next_states", "terminated", "truncated")), strict=True)
    assert list(steps) == [(0, 1, 0, 0), (1, 2, 0, 1), (5, 6, 0, 0), (6, 6, 1, 0)]
    with pytest.raises(ValueError, match=r"no next_state column.*'target'"):
        rmax.read_log(saved("state,action,reward,target,done\n0,0,1,1,0\n"))


HALL = LOG + "\nhall,wait,0,hall\nhall,left,-1,pit\nhall,right,1,goal\n"


def test_a_next_state_without_rows_is_an_end_or_unsampled(saved):
    with pytest.raises(ValueError, match=r"line 3: the next_state 'pit' has no rows.*ends='rowless'"):
        rmax.read_log(saved(HALL))
    assert learned(rmax.read_log(saved(HALL), ends="rowless")).act("hall") == "right"
    assert rmax.read_log(saved(HALL), ends=["goal"])["terminated"].tolist() == [False, False, True]
    assert not rmax.read_log(saved(HALL), ends="none")["terminated"].any()
    with pytest.raises(ValueError, match="no step reaches the state 'gaol'"):
        rmax.read_log(saved(HALL), ends=["gaol"])
    with pytest.raises(ValueError, match="list of states"):
        rmax.read_log(saved(HALL), ends="goal")


def test_an_episode_that_stops_terminated_or_was_cut(saved):
    path = saved("episode," + LOG + "\n1,0,work,1,0\n1,0,sell,5,0\n2,0,sell,5,0\n")
    with pytest.raises(ValueError, match="line 3: an episode stops"):
        rmax.read_log(path)
    assert learned(rmax.read_log(path, ends="episodes")).act(0) == "work"
    assert rmax.read_log(path, ends="none")["truncated"].tolist() == [False, True, True]


def test_the_game_tells_which_steps_terminate(saved):
    game = rmax.read_game(saved(CASH.format("done")))
    assert rmax.read_log(saved(LOG + "\n0,safe,1,0\n0,cash,5,0\n"), game)["terminated"].tolist() == [False, True]


@pytest.mark.parametrize(
    "cells", [("[1 0 1]", "[0 1 0]"), ("[True, False, True]", "[False, True, False]"), ("[0, 2]", "[1]")]
)
def test_a_log_keeps_its_masks(saved, cells):
    log = rmax.read_log(saved(LOG + ',action_mask\n0,2,1,1,"{}"\n1,1,0,0,"{}"\n'.format(*cells)))
    assert log["legal"].tolist() == [{0, 2}, {1}]
    agent = rmax.RMax(2, 3, discount=0.5, known_after=1)
    agent.observe_many(**log)
    assert agent.strategy(0).tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match=r"line 2: the legal .* does not allow 1"):
        rmax.read_log(saved(LOG + ',action_mask\n0,1,1,1,"{}"\n1,1,0,0,"{}"\n'.format(*cells)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("new,run,1,NEW\n", "line 2: the next_state 'NEW' has no rows, but 'new' has"),
        ("new,run,1,NEW\nNEW,run,1,new\n", "line 3: the state 'NEW' is much like 'new'"),
        ("new,run,1,new\nnew,Run,1,new\n", "line 3: the action 'Run' is much like 'run'"),
    ],
)
def test_labels_that_differ_only_in_case_are_asked_about(saved, rows, message):
    path = saved(f"{LOG}\n{rows}")
    with pytest.raises(ValueError, match=f"{message}.*match_case"):
        rmax.read_log(path)
    log = rmax.read_log(path, match_case=True, ends="none")
    assert len({*log["states"], *log["next_states"], *log["actions"]}) == 3


@pytest.mark.parametrize("cell", ["(1, 2)", "(1,2)", "[1, 2]", "[1 2]", "(np.int64(1), np.int64(2))"])
def test_a_tuple_is_read_as_programs_print_it(saved, cell):
    assert rmax.read_log(saved(f'{LOG}\n"{cell}",a,1,"(1, 2)"\n'))["states"].tolist() == [(1, 2)]


def test_a_full_row_behind_a_hash_is_a_comment_or_a_label(saved):
    table = saved(TABLE + "\n# new,sell,gone,1,500\nnew,run,new,1,1\n")
    with pytest.raises(ValueError, match=r"line 2: '# new' may be a label, or start a comment.*comments=True"):
        rmax.read_game(table)
    assert (value(table, comments=True), value(table, comments=False)) == pytest.approx((10, 500))
    matrix = saved(",left,right\n#1,5,5\nB,1,0\nC,0,1\n")
    with pytest.raises(ValueError, match="line 2: '#1' may be a label"):
        rmax.read_game(matrix)
    assert (matrix_value(matrix, comments=True), matrix_value(matrix, comments=False)) == pytest.approx((0.5, 5))


@pytest.mark.parametrize(
    ("index", "header", "labels"), [(False, True, "columns"), (True, False, "rows")], ids=["header", "index"]
)
def test_a_numbered_side_is_labels_or_payoffs(saved, index, header, labels):
    path = saved(pd.DataFrame([[-2, -3, -1], [-1, -2, -3], [-3, -1, -2]]).to_csv(index=index, header=header))
    with pytest.raises(ValueError, match=f"line 1: the first .* may number the {labels}.*labels='{labels}'"):
        rmax.read_game(path)
    assert matrix_value(path, labels=labels) == pytest.approx(-2)
    assert rmax.read_game(path, labels="none").n_entries == 12


@pytest.mark.parametrize("text", [',l,r\nl,"6,4","9,1"\nr,"8,2","5,5"\n', ";l;r\nl;6,4;9,1\nr;8,2;5,5\n"])
def test_a_pair_is_two_payoffs_or_a_decimal(saved, text):
    with pytest.raises(ValueError, match="line 2: '6,4' may be a payoff for each player"):
        rmax.read_game(saved(text))
    mixed = (6.4 * 5.5 - 9.1 * 8.2) / (6.4 + 5.5 - 9.1 - 8.2)
    assert matrix_value(saved(text), decimal=",") == pytest.approx(mixed)


def test_the_decimal_mark_can_be_named(saved):
    path = saved(TABLE + '\na,b,a,1,"1,200"\n')
    assert [rmax.read_game(path, decimal=mark).r_max for mark in ",."] == [1.2, 1200]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"state": "pos"}, "write {'pos': 'state'}"),
        ({"pos": "place"}, "cannot hold 'place'"),
        ({"pos": "state", "fn": None}, "columns names 'fn', but the titles are"),
        (None, "no state column"),
    ],
)
def test_a_wrong_name_for_a_column_is_refused(saved, columns, message):
    path = saved("pos,action,next_state,probability,reward\n0,0,0,1,1\n")
    with pytest.raises(ValueError, match=re.escape(message)):
        rmax.read_game(path, columns=columns)


def test_the_command_line_names_columns_and_lists_what_it_ignored(saved, capsys):
    game = saved("Prices\nhere,do,there,probability,gain,fin,note\n0,safe,0,1,1,0,x\n0,cash,0,1,5,1,y\n")
    names = ["here=state", "do=action", "there=next_state", "gain=reward", "fin=terminated"]
    flags = [part for name in names for part in ("--column", name)]
    assert main(["solve", str(game), "--discount", "0.9", *flags]) == 0
    output = capsys.readouterr()
    assert "10 at the start" in output.out
    assert output.err.splitlines() == [
        f"rmax: {game}: ignored the column 'note'",
        f"rmax: {game}: ignored line 1, as titles or comments",
    ]
    log = saved(LOG + ",cost\n0,safe,1,0,3\n", "log.csv")
    assert main(["learn", str(game), "--log", str(log), "--steps", "0", "--discount", "0.9", *flags]) == 0
    assert f"{log}: ignored the column 'cost'" in capsys.readouterr().err


@pytest.mark.parametrize("ends", [["--ends", "rowless"], ["--ends", "goal", "--ends", "pit"]])
def test_the_command_line_takes_the_ends(saved, tmp_path, ends):
    assert (
        main(["learn", "--log", str(saved(HALL)), "--discount", "0.9", "--policy", str(tmp_path / "p.csv"), *ends]) == 0
    )
    assert pd.read_csv(tmp_path / "p.csv").to_numpy().tolist() == [["hall", "right", 1]]


def test_a_long_file_keeps_its_rows_and_line_numbers_across_odd_lines(saved):
    rows = [[i, "go", i / 8, (i + 1) % 5000, "two\nlines" if 2040 < i < 2060 else ""] for i in range(5000)]
    text = io.StringIO()
    csv.writer(text).writerows([[*LOG.split(","), "note"], *rows[:4500], [], ["# remark"], *rows[4500:]])
    assert rmax.read_log(saved(text.getvalue()))["rewards"].tolist() == [i / 8 for i in range(5000)]
    with pytest.raises(ValueError, match=f"line {1 + 5000 + 19 + 2 + 1}: the reward 'x'"):
        rmax.read_log(saved(text.getvalue() + "0,go,x,1,\n"))


def test_a_column_that_marks_going_on_is_not_taken_for_its_opposite(saved):
    text = TABLE + ",{}\n0,safe,0,1,1,1\n0,cash,0,1,5,0\n"
    assert value(saved(text.format("not_done"))) == pytest.approx(10)
    game = rmax.Game.from_table(pd.read_csv(saved(text.format("not_done"))))
    assert rmax.solve(game, discount=0.9).value == pytest.approx(10)
    with pytest.raises(ValueError, match="'discount' is unknown; is it 'continues'"):
        rmax.read_game(saved(text.format("discount")))
    with pytest.raises(ValueError, match="an illegal action has no rows"):
        rmax.read_game(saved(text.format("legal")))
    log = rmax.read_log(saved(LOG + ",masks\n0,0,1,0,1\n0,1,5,0,0\n"), columns={"masks": "continues"})
    assert log["terminated"].tolist() == [False, True]


@pytest.mark.parametrize("end", ["goal", "NA", ""])
def test_the_name_of_an_end_leaves_numbered_states_numbers(saved, end):
    log = rmax.read_log(saved(f"{LOG}\n0,a,0,1\n1,a,1,{end}\n"), ends="rowless")
    assert (log["states"].tolist(), log["terminated"].tolist()) == ([0, 1], [False, True])


@pytest.mark.parametrize("row", ['"1,200",a,0,7', "1.200;a;0;7", "1 200;a;0;7"])
def test_a_numbered_state_may_have_a_thousands_separator(saved, row):
    header = LOG.replace(",", ";") if ";" in row else LOG
    assert rmax.read_log(saved(f"{header}\n{row}\n"), ends="none")["states"].tolist() == [1200]


@pytest.mark.parametrize(
    ("title", "first", "second", "message"),
    [
        ("status", "running", "done", "is it 'terminated'"),
        ("step_type", "MID", "LAST", "is it 'terminated'"),
        ("result", "", "won", "is it 'terminated'"),
        ("b_move", "h", "t", "is it 'adversary_action'"),
        ("count", 10, 1, "each row is one step"),
        ("player", "X", "O", "whose turn"),
    ],
)
def test_a_column_that_changes_what_the_rows_mean_is_asked_about(saved, title, first, second, message):
    path = saved(f"{LOG},{title}\n0,0,1,0,{first}\n0,1,5,0,{second}\n")
    with pytest.raises(ValueError, match=f"line 1: the column '{title}'.*{message}"):
        rmax.read_log(path)
    assert not rmax.read_log(path, columns={title: None})["terminated"].any()
    if "terminated" in message:
        assert rmax.read_log(path, columns={title: "terminated"})["terminated"].tolist() == [False, True]


def test_fractions_of_one_sum_may_be_pairs(saved):
    with pytest.raises(ValueError, match="line 1: '6/4' may be a payoff for each player"):
        rmax.read_game(saved("6/4,9/1\n8/2,5/5\n"))
    assert matrix_value(saved("1/2,1/3\n1/4,1/5\n")) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "title", ["time", "Time (h)", "repair_time", "service time", "time_spent", "repair_hours", "dur"]
)
def test_a_column_that_may_hold_durations_is_asked_about(saved, title):
    log = saved(f"{LOG},{title}\na,big,10,a,5\na,small,3,a,1\n")
    table = saved(f"{TABLE},{title}\na,big,a,1,10,2\na,small,a,1,3,1\n", "table.csv")
    for read in (lambda: rmax.read_log(log), lambda: value(table), lambda: rmax.Game.from_table(pd.read_csv(table))):
        with pytest.raises(ValueError, match=re.escape(repr(title)) + ".*'duration'"):
            read()
    assert rmax.read_log(log, columns={title: "duration"})["durations"].tolist() == [5, 1]
    assert "durations" not in rmax.read_log(log, columns={title: None})
    assert value(table, columns={title: "duration"}) == pytest.approx(10 / (1 - 0.9**2))
