"""Logs as a working system writes them: dates, spans of time, costs, and the rows of many units mixed."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rmax
from rmax.cli import main

LOG = "state,action,reward,next_state"


def with_column(title, *cells):
    return f"{LOG},{title}\n" + "".join(f'a,go,1,a,"{cell}"\n' for cell in cells)


def steps(log, *names):
    return list(zip(*(log[name].tolist() for name in names), strict=True))


@pytest.mark.parametrize(
    "cell",
    ["25:30:00", "1 day, 1:30:00", "1 days 01:30:00.000", "P1DT1H30M", "PT25H30M0S", "25.5 h", "1530 min", "25h 30m"],
)
def test_a_span_of_time_is_counted_in_the_unit_given(saved, cell):
    path = saved(with_column("duration", cell))
    assert rmax.read_log(path, time_unit="hours")["durations"].tolist() == [25.5]
    assert rmax.read_log(path, time_unit="minutes")["durations"].tolist() == [1530]
    with pytest.raises(ValueError, match="give time_unit='hours'"):
        rmax.read_log(path)


@pytest.mark.parametrize(
    ("title", "cells", "message"),
    [
        ("duration", ["12:30"], "line 2: the duration '12:30' must be a span"),
        ("duration", ["1:00:00", "5"], "line 3: the duration '5' must be a span"),
        ("duration", ["1:00:00", "P1M"], "line 3: the duration 'P1M' must be a span"),
        ("duration", ["1:00:00", ""], "line 3: the duration is empty"),
        ("duration", ["2026-03-01 10:00"], "must be a span"),
        ("duration", [1, 2], "numbers are taken as they are"),
        ("start_time", ["3/1/2026 10:00"], "line 2: .* has two readings"),
        ("start_time", ["26/03/01", "26/03/31"], "line 2: .* has two readings"),
        ("start_time", ["2026-03-01", "soon"], "line 3: .* must be a date such as"),
        ("start_time", ["2026-03-02", "2026-03-01"], "line 2: by the column 'start_time', the next row does not"),
        ("start_time", ["2026-03-01", "2026-03-01"], "never moves on"),
    ],
)
def test_a_time_that_is_unclear_is_refused(saved, title, cells, message):
    with pytest.raises(ValueError, match=message):
        rmax.read_log(saved(with_column(title, *cells)), time_unit="hours")


@pytest.mark.parametrize("tick", ["s", "ms", "ns"])
@pytest.mark.parametrize("timing", [["duration"], ["started_at", "finished_at"]])
def test_typed_times_read_alike_in_every_format(tmp_path, tick, timing):
    began = np.array(["2026-03-01T23:00", "2026-03-02T00:30"], f"M8[{tick}]")
    spans = np.array([90, 1800], "m8[m]").astype(f"m8[{tick}]")
    times = {"duration": spans, "started_at": began, "finished_at": began + spans}
    columns = {"state": [0, 1], "action": [0, 0], "cost": [3, 4], "next_state": [1, 0]} | {t: times[t] for t in timing}
    frame = pd.DataFrame(columns)
    frame.to_csv(tmp_path / "log.csv")
    frame.to_parquet(tmp_path / "log.parquet")
    frame.to_json(tmp_path / "log.json", date_format="iso")
    np.savez(tmp_path / "log.npz", **columns)
    for source in [columns, frame, pl.from_pandas(frame), *tmp_path.iterdir()]:
        assert steps(rmax.read_log(source, time_unit="hours"), "rewards", "durations") == [(-3, 1.5), (-4, 30)]


@pytest.mark.parametrize(
    "cells",
    [
        ("3/12/26 9:00", "3/13/26 15:30"),
        ("3/12/2026 9:00:00 AM", "3/13/2026 3:30:00 PM"),
        ("12/03/2026 09:00", "13/03/2026 15:30"),
        ("01.03.2026 09:00", "02.03.2026 15:30"),
        ("2026/03/01 09:00:00", "2026/03/02 15:30:00"),
    ],
)
def test_dates_may_be_as_a_spreadsheet_saves_them(saved, cells):
    assert rmax.read_log(saved(with_column("start_time", *cells)), time_unit="hours")["durations"].tolist() == [30.5]


def test_dates_keep_their_offsets(saved):
    path = saved(f"{LOG},start_time,end_time\na,go,1,a,2026-03-29T01:30+01:00,2026-03-29T01:30Z\n")
    assert rmax.read_log(path, time_unit="hours")["durations"].tolist() == [1]
    with pytest.raises(ValueError, match="line 2: the end_time is before the start_time"):
        rmax.read_log(saved(f"{LOG},start_time,end_time\na,go,1,a,5,4\n"))


@pytest.mark.parametrize("span", [timedelta(hours=1), pd.Timedelta(hours=1), np.timedelta64(5, "ns")])
def test_a_span_of_time_is_no_number(span):
    agent = rmax.RMax(1, 1)
    row = {"state": [0], "action": [0], "next_state": [0], "probability": [1], "reward": [1]}
    for call in (
        lambda: agent.observe(0, 0, 1, 0, duration=span),
        lambda: agent.observe_many([0], [0], [1], [0], durations=[span]),
        lambda: agent.observe_many([0], [0], [1], [0], durations=np.array([span], object)),
        lambda: rmax.Game.from_table(row | {"duration": pd.Series([span])}),
        lambda: rmax.Game.from_function(0, 1, lambda state, action: [(1, 0, 1, False, span)]),
    ):
        with pytest.raises(TypeError, match="is a span of time; divide by your unit"):
            call()


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("timestamp", [1772323200, 1772323260, 1772323500]),
        ("closed", ["2026-03-01 10:00", "2026-03-01 10:05", "2026-03-01 12:00"]),
        ("opened", ["3/1/2026 10:00", "3/1/2026 10:05"]),
        ("date", ["1 Mar 2026", "5 Mar 2026"]),
        ("took", ["0:01:00", "0:05:00", "0:01:00"]),
        ("t", [0, 0.4, 3.1]),
        ("time", [1, 3, 2, 2, 1, 3]),
        ("time", [1, 2, 1, 2]),
        ("time", [0, 0, 1, 2, 2, 3]),
    ],
)
def test_steps_that_may_take_different_times_are_not_counted_in_silence(saved, title, cells):
    path = saved(with_column(title, *cells))
    with pytest.raises(ValueError, match=f"by the column '{title}', steps may take different times.*'start_time'"):
        rmax.read_log(path)
    assert "durations" not in rmax.read_log(path, columns={title: None})


@pytest.mark.parametrize(
    "cells",
    [
        [0, 0.1, 0.2, 0.3, 0, 0.1],
        [0, 1, 0, 0, 1, 2],
        [5, 5, 6, 6, 7],
        [7, 7],
        ["2026-02-27", "2026-02-28", "2026-03-01"],
    ],
)
def test_a_clock_that_counts_the_steps_is_ignored(saved, cells):
    assert "durations" not in rmax.read_log(saved(with_column("time", *cells)))


TWO_PUMPS = """\
ticket,pump,clock,state,action,cost,next_state
#1,P,0,new,run,1,worn
#2,Q,1,worn,fix,2,new
#3,Q,3,new,run,3,worn
#4,P,5,worn,fix,4,new
#5,P,6,new,run,5,worn
"""


@pytest.mark.parametrize(
    ("clock", "expected"),
    [("start_time", [(-1, 5, 0), (-2, 2, 1), (-4, 1, 1)]), ("end_time", [(-3, 2, 1), (-4, 5, 0), (-5, 1, 1)])],
)
def test_a_lone_clock_times_each_unit_by_its_own_rows(saved, clock, expected):
    log = rmax.read_log(saved(TWO_PUMPS), columns={"pump": "episode", "clock": clock}, ends="none")
    assert steps(log, "rewards", "durations", "truncated") == expected
    with pytest.raises(ValueError, match=r"line 6: .* the next row does not follow.*units are mixed"):
        rmax.read_log(saved(TWO_PUMPS + "#6,R,7,new,run,1,new\n"), columns={"clock": clock})
    with pytest.raises(ValueError, match="an episode terminates, so the column 'clock' cannot time all"):
        rmax.read_log(saved(TWO_PUMPS), columns={"pump": "episode", "clock": clock}, ends="episodes")


def test_in_a_log_of_events_the_next_state_is_in_the_units_next_row(saved):
    frame = pd.read_csv(saved(TWO_PUMPS)).drop(columns="next_state")
    log = rmax.read_log(frame, columns={"pump": "episode", "clock": "start_time"}, ends="none")
    assert steps(log, "states", "next_states", "durations") == [
        ("new", "worn", 5),
        ("worn", "new", 2),
        ("worn", "new", 1),
    ]
    with pytest.raises(ValueError, match=r"no next_state column.*name as 'episode'"):
        rmax.read_log(frame, columns={"clock": "start_time"}, ends="none")
    with pytest.raises(ValueError, match=r"by the column 'clock', the next row does not follow.*in order"):
        rmax.read_log(frame[::-1].assign(duration=1), columns={"pump": "episode"}, ends="none")


def test_labels_that_look_like_spans_of_time_are_labels():
    table = {"state": ["1 day"] * 2, "action": ["5 min", "10 min"], "next_state": ["1 day"] * 2}
    table |= {"probability": [1, 1], "reward": [1, 2]}
    for game in rmax.Game.from_table(table), rmax.read_game(table):
        assert (game.states, game.actions, game.is_timed) == (("1 day",), ("5 min", "10 min"), False)
    with pytest.raises(ValueError, match="by the column 'wait', steps may take different times"):
        rmax.Game.from_table(table | {"wait": table["action"]})


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("id", [1, 2, 1, 2]),
        ("run", [1, 1, 2, 2]),
        ("seed", [7, 7, 7, 8]),
        ("start_time", [3, 9, 4, 12]),
        ("timestamp", ["", "2026-01-03", "2026-01-01", "2026-01-04"]),
    ],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_next_states_are_not_taken_from_rows_that_an_unread_column_shows_not_to_follow(saved, title, cells, as_frame):
    rows = "".join(f"P,{state},go,1,1,{cell}\n" for state, cell in zip("abcd", cells, strict=True))
    path = saved(f"pump,state,action,reward,duration,{title}\n{rows}")
    source = pd.read_csv(path) if as_frame else path
    with pytest.raises(ValueError, match=f"by the column '{title}', the next row does not follow.*'{title}': None"):
        rmax.read_log(source, ends="none", columns={"pump": "episode"})
    log = rmax.read_log(source, ends="none", columns={"pump": "episode", title: None})
    assert log["next_states"].tolist() == ["b", "c", "d"]


def test_a_row_has_an_id_of_its_own_and_a_run_and_its_clock_may_change_where_an_episode_ends(saved):
    path = saved("id,run,time,state,action,reward,done\n1,1,0,a,go,1,0\n2,1,1,b,go,1,1\n3,2,0,c,go,1,0\n4,2,1,d,go,1,1")
    assert steps(rmax.read_log(path), "states", "next_states")[::2] == [("a", "b"), ("c", "d")]


def test_a_time_of_day_is_not_subtracted_from_a_date(saved):
    with pytest.raises(ValueError, match="'start_time' and 'end_time' do not tell the time in one way"):
        rmax.read_log(saved(f"{LOG},start_time,end_time\na,go,1,a,08:00:00,2026-03-01 09:00"), time_unit="hours")


def test_a_mapping_of_columns_may_hold_a_setting_too():
    row = {"state": [0], "action": [0], "next_state": [0], "probability": [1], "reward": [2], "seed": 3}
    assert rmax.Game.from_table(row).r_max == 2


def test_a_cost_is_a_negative_reward(saved):
    table = saved("state,action,next_state,probability,Cost (EUR)\na,cheap,a,1,1\na,dear,a,1,5\n")
    for game in (rmax.read_game(table), rmax.Game.from_table(pd.read_csv(table))):
        assert rmax.solve(game, discount=0.9).value == pytest.approx(-10)
    both = saved(with_column("cost", 3))
    assert rmax.read_log(both)["rewards"].tolist() == [1]
    assert rmax.read_log(both, columns={"cost": "cost"})["rewards"].tolist() == [-2]
    with pytest.raises(ValueError, match="--column 'cost_eur=cost'"):
        rmax.read_log(saved("id,state,action,cost_eur,next_state\n1,a,go,3,a\n"))


@pytest.mark.parametrize("cells", [("$1,200.50", "-$3.00"), ("$1,200.50", "($3.00)"), ("1.200,50 €", "-3,00 €")])
def test_amounts_may_be_in_one_currency(saved, cells):
    text = "state;action;reward;next_state\n" + "".join(f"a;go;{cell};a\n" for cell in cells)
    assert rmax.read_log(saved(text))["rewards"].tolist() == [1200.5, -3]
    with pytest.raises(ValueError, match="is not a finite number"):
        rmax.read_log(saved(text + "a;go;£5;a\n"))


def test_the_command_line_learns_the_lowest_cost_per_hour(saved, tmp_path, capsys):
    # A patch costs less each time, and an overhaul less each hour: 10 against 5.
    rows = ["worn,2,patch,10,1:00:00,2,worn\n", "worn,2,overhaul,40,8:00:00,2,worn\n"] * 20
    path = saved("condition,spares,action,cost,duration,next_spares,next_condition\n" + "".join(rows))
    assert main(["learn", "--log", str(path), "--time-unit", "hours", "--policy", str(tmp_path / "policy.csv")]) == 0
    assert pd.read_csv(tmp_path / "policy.csv").to_numpy().tolist() == [["('worn', 2)", "overhaul", 1]]
    report = capsys.readouterr().out
    assert f"which earned {-50 / 9:.6g} a unit of time" in report
    assert "cannot go by time" in report


@pytest.mark.parametrize("batches", [1, 2])
def test_the_batches_of_rllib_are_read(saved, batches):
    batch = {"type": "SampleBatch", "eps_id": [7, 7], "obs": [0, 1], "actions": [1, 0], "rewards": [0.5, 2]}
    batch |= {"new_obs": [1, 2], "terminateds": [False, True], "truncateds": [False, False], "infos": [{}, {}]}
    for line in (batch, {"type": "MultiAgentBatch", "count": 2, "policy_batches": {"default_policy": batch}}):
        log = rmax.read_log(saved(f"{json.dumps(line)}\n" * batches, "output.json"))
        assert steps(log, "states", "actions", "rewards", "terminated") == [(0, 1, 0.5, 0), (1, 0, 2, 1)] * batches
    with pytest.raises(ValueError, match=r"output_compress_columns=\[\]"):
        rmax.read_log(saved(json.dumps(batch | {"obs": "BCJNGGhA"}), "output.json"))
