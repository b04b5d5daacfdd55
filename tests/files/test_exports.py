"""Logs and tables as other programs export them."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rmax
from rmax.files.rows import Header, blocks

LOG = "state,action,reward,next_state"


def moves(log):
    return list(zip(*(log[name].tolist() for name in ("states", "actions", "next_states", "terminated")), strict=True))


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("titles", "columns"),
    [
        ("obs_0,obs_1,next_obs_1,next_obs_0", None),
        ("obs[0],obs[1],new_obs[1],new_obs[0]", None),
        ("state.row,state.key,next_state.key,next_state.row", None),
        ("s1,s2,sp2,sp1", None),
        ("x,y,ny,nx", {"x": "state", "y": "state", "nx": "next_state", "ny": "next_state"}),
    ],
)
def test_a_state_over_several_columns_is_a_tuple(saved, titles, columns, as_frame):
    path = saved(f"{titles},action,reward,done\n0,no,held,1.0,a,0,0\n1,held,,,b,1,1\n")
    log = rmax.read_log(pd.read_csv(path) if as_frame else path, columns=columns)
    assert moves(log) == [((0, "no"), "a", (1, "held"), False), ((1, "held"), "b", (1, "held"), True)]


def test_numbered_parts_go_by_their_numbers(saved):
    path = saved("obs_10;obs_2;action;reward;next_obs_2;next_obs_10;done\n1.200;3;a;0,5;4;7;0\n")
    assert moves(rmax.read_log(path)) == [((3, 1200), "a", (4, 7), False)]


def test_a_part_of_the_state_is_not_dropped(saved):
    path = saved(LOG + ",key,next_key\n0,take,0,0,0,2\n0,open,1,0,2,0\n")
    with pytest.raises(ValueError, match="line 1: the columns 'key' and 'next_key' may be a part of the state"):
        rmax.read_log(path)
    assert rmax.read_log(path, columns={"key": None})["states"].tolist() == [0, 0]
    parts = {"state": "state", "key": "state"}
    with pytest.raises(ValueError, match="as many columns, not 1 and 2"):
        rmax.read_log(path, columns=parts)
    log = rmax.read_log(path, columns=parts | {"next_state": "next_state", "next_key": "next_state"})
    assert log["next_states"].tolist() == [(0, 2), (0, 0)]


@pytest.mark.parametrize("copies", [1, 3])
def test_a_replay_buffer_has_an_axis_for_its_environments(tmp_path, copies):
    step, copy = np.indices((2, copies))
    seen = np.stack([copy, step], axis=-1)
    arrays = {"observations": seen, "next_observations": seen + np.array([0, 1]), "actions": copy[..., None]}
    np.savez(tmp_path / "buffer.npz", **arrays, rewards=10.0 * copy + step, dones=0.0 * step, timeouts=0.0 * step)
    log = rmax.read_log(tmp_path / "buffer.npz")
    assert moves(log) == [((c, t), c, (c, t + 1), False) for c in range(copies) for t in range(2)]
    assert log["rewards"].tolist() == [10 * c + t for c in range(copies) for t in range(2)]


@pytest.mark.parametrize(
    "text",
    [
        '"state" "action" "reward" "next_state" "done"\n"1" 0 "a" 1 1 FALSE\n"2" 1 "b" 1 NA TRUE\n',
        '"state","action","reward","next_state","done"\n"0","a","1","1","0",\n"1","b","1","","1",\n',
        "state;action;reward;next_state;done\n0;a;1,5;1;FALSCH\n1;b;1;0;WAHR\n",
        LOG + ",done,timeout\n0,a,1,1,F,F\n1,a,1,NA,F,T\n1,b,1,NA,T,F\n",
        LOG + ",done,timeout\n0,a,1,1,0,0\n1,a,1,,0,1\n1,b,1,,1,0\n",
    ],
)
def test_exports_of_r_and_of_spreadsheets(saved, text):
    assert moves(rmax.read_log(saved(text))) == [(0, "a", 1, False), (1, "b", 1, True)]


@pytest.mark.parametrize("orient", ["split", "table"])
def test_json_as_pandas_writes_it(saved, orient):
    frame = pd.DataFrame({"state": [0], "action": ["a"], "reward": [1], "next_state": [0]})
    assert moves(rmax.read_log(saved(frame.to_json(orient=orient), "log.json"))) == [(0, "a", 0, False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,action,reward,done\n0,0,1,F\n1,NA,0,T\n", "line 3: the action is empty"),
        (LOG + ",done\n0,0,1,nan,0\n0,0,1,0,0\n", "line 2: the next_state is empty"),
        (LOG + ",over\n0,0,1,1,NA\n1,0,1,0,TRUE\n", "is it 'terminated'"),
        (LOG + ",fertig\n0,0,1,1,FALSCH\n1,0,1,0,WAHR\n", "is it 'terminated'"),
        (LOG + ",done,agent_index\n0,0,1,1,0,0\n1,0,-1,0,0,1\n", "'agent_index' seems to say whose turn"),
        ("t,state,action,reward,done\n0,0,0,0,0\n1,1,0,0,0\n0,0,0,0,1\n", "line 3: by the column 't', the next row"),
        ("ep,step,state,action,reward,done\n0,1,1,0,0,0\n0,0,0,0,0,0\n0,2,2,0,1,1\n", "line 2: by the column 'step'"),
    ],
)
def test_a_log_that_would_teach_false_steps_is_refused(saved, text, message):
    with pytest.raises(ValueError, match=message):
        rmax.read_log(saved(text))


def test_an_episode_that_comes_back_is_interleaved_or_of_another_run(saved):
    path = saved(f"run,episode,{LOG}\n0,0,0,a,1,0\n0,1,0,a,1,0\n1,0,0,a,1,0\n")
    with pytest.raises(ValueError, match="line 2: the episode '0' stops, and comes back"):
        rmax.read_log(path, ends="episodes")
    for titles, expected in [(["episode"], [False, True, True]), (["run", "episode"], [True, True, True])]:
        log = rmax.read_log(path, ends="episodes", columns=dict.fromkeys(titles, "episode"))
        assert log["terminated"].tolist() == expected


@pytest.mark.parametrize(("title", "legal"), [("legal_actions", {0, 1}), ("action_mask", {1})])
def test_a_list_of_two_actions_is_no_mask(saved, title, legal):
    assert rmax.read_log(saved(f'{LOG},{title}\n0,1,1,0,"[0, 1]"\n'))["legal"].tolist() == [legal]


def test_the_adversarys_turns_are_not_taken_for_the_agents(saved):
    with pytest.raises(ValueError, match="'player' seems to say whose turn"):
        rmax.read_game(saved("player,state,action,next_state,probability,reward\nmax,0,a,1,1,1\nmin,1,a,0,1,5\n"))


def test_a_named_index_and_margins_are_not_taken_for_payoffs(saved):
    frame = pd.DataFrame({"low": [3, -2, 0], "high": [-1, 1, 0]}, pd.Index([10, 20, 30], name="bid"))
    with pytest.raises(ValueError, match="the first column may number the rows; if so, give labels='both'"):
        rmax.read_game(saved(frame.to_csv()))
    assert rmax.read_game(saved(frame.to_csv()), labels="both").actions == (10, 20, 30)
    with pytest.raises(ValueError, match="line 4: 'All' may be"):
        rmax.read_game(saved(",l,r,All\nu,3,-1,2\nd,-2,1,-1\nAll,1,0,1\n"))


def test_a_written_game_may_have_a_state_behind_a_hash_that_nothing_reaches(saved):
    header = "state,action,next_state,probability,reward,terminated\r\n"
    plain, hashed = "a,go,a,1.0,1.0,False\r\n", "#a,go,a,1.0,500.0,False\r\n"
    game = rmax.read_game(saved(header + plain + hashed))
    assert (game.states, rmax.solve(game, discount=0.9).value) == (("a", "#a"), pytest.approx(10))
    game = rmax.read_game(saved(header + hashed.replace("#a", "#1") + plain))
    assert (game.states, rmax.solve(game, discount=0.9).value) == (("#1", "a"), pytest.approx(500 + 0.9 * 10))
    with pytest.raises(ValueError, match="line 2: '#a' may be a label, or start a comment"):
        rmax.read_game(saved(header + hashed + plain))
    assert rmax.read_game(saved(header + hashed + plain), comments=False).states == ("#a", "a")
    assert rmax.read_game(saved(header + hashed + plain), comments=True).states == ("a",)


CELL = st.sampled_from(["a", '"a"', '""', '"a,b"', '"a""b"', 'a"b"', '"a"b', ' "a"', '"a\nb"', '"\u00e9"', 'a"'])


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=3))
def test_quotes_are_taken_off_as_the_csv_module_does(rows):
    lines = list(io.StringIO("".join(",".join(row) + "\n" for row in rows)))
    found = list(blocks(iter(lines), Header(1, 1, ",", ["x", "y"])))
    expected = [row for row in csv.reader(lines, skipinitialspace=True) if any(row)]
    assert [cell.strip() for part in found for cell in part.cells] == [cell.strip() for row in expected for cell in row]
