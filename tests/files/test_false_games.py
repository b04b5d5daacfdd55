"""A slip in a table is not solved as another game, and labels are what they look like."""

import numpy as np
import pandas as pd
import pytest

import rmax

HEADER = "state,action,next_state,probability,reward"
MACHINE = HEADER + "\nnew,run,worn,1,2\nworn,run,broken,0.5,1\nworn,run,new,0.5,1\n"


def chain(states, reached, **others):
    ones = [1] * len(states)
    return {"state": states, "action": ones, "next_state": reached, "probability": ones, "reward": ones} | others


@pytest.fixture(params=["from_table", "read_game", "file"])
def read(request, saved):
    if request.param == "file":
        return lambda table: rmax.read_game(saved(pd.DataFrame(table).to_csv(index=False)))
    return rmax.read_game if request.param == "read_game" else rmax.Game.from_table


@pytest.mark.parametrize("marks", [{"terminated": [False] * 2}, {"done": [0, 0]}, {"not_done": [1, 1]}])
@pytest.mark.parametrize(("states", "typo"), [(["new", "broken"], "brokn"), ([0, 1], 11)])
def test_a_state_without_rows_is_no_end_where_its_row_goes_on(read, states, typo, marks):
    with pytest.raises(ValueError, match=f"(row 1|line 3): the next_state {typo!r} has no rows, but this row says"):
        read(chain(states, [states[1], typo], **marks))
    for unsaid in ({}, {"terminated": [False, None]}, {"terminated": [False, True]}):
        assert rmax.solve(read(chain(states, [states[1], typo], **unsaid)), discount=1).value == pytest.approx(2)


@pytest.mark.parametrize("ending", ["\r\n", "\n", "\r"])
def test_a_game_that_rmax_wrote_keeps_its_states_without_rows(saved, tmp_path, ending):
    game = rmax.read_game(saved(MACHINE))
    rmax.write_csv(path := tmp_path / "out.csv", game)
    rows = "new,run,worn,1.0,2.0,False", "worn,run,new,0.5,1.0,False", "worn,run,broken,0.5,1.0,False"
    released = ending.join([HEADER + ",terminated", *rows])
    for back in (
        rmax.read_game(saved(released)),
        rmax.read_game(saved(path.read_text().replace("\n", ending))),
        rmax.Game.from_table(pd.read_csv(path)),
        rmax.Game.from_table(game.to_table()),
        rmax.read_game(pd.DataFrame(game.to_table())),
    ):
        assert (back.states, rmax.solve(back, discount=1).value) == (("new", "worn", "broken"), pytest.approx(6))


@pytest.mark.parametrize("mark", ["", "True"])
def test_a_slip_is_found_in_a_file_of_rmaxs_form_that_marks_its_ends(saved, mark):
    text = f"{HEADER},terminated\nnew,run,{{}},1.0,2.0,False\nworn,run,broken,1.0,1.0,{mark}\n"
    assert rmax.solve(rmax.read_game(saved(text.format("worn"))), discount=1).value == pytest.approx(3)
    with pytest.raises(ValueError, match="'wron' has no rows"):
        rmax.read_game(saved(text.format("wron")))


@pytest.mark.parametrize("label", ['"[0, 1]"', '"two\nlines"', "0.5", "1e+05"])
@pytest.mark.parametrize("rest", ["1.0,1.0,False", "1,1,0"])
def test_line_endings_change_no_label(saved, label, rest):
    text = f"{HEADER},terminated\n{label},go,{label},{rest}\n"
    assert len({rmax.read_game(saved(text.replace("\n", end))).states for end in ("\n", "\r\n", "\r")}) == 1


@pytest.mark.parametrize(
    ("live", "reached"),
    [(0.3, 0.2 + 0.1), (0.0, 0.2 + 0.1 - 0.3), (0.1, float(np.float32(0.1))), (("a", 0.3), ("a", 0.2 + 0.1))],
)
def test_a_next_state_that_misses_by_rounding_is_no_end(read, live, reached):
    with pytest.raises(ValueError, match=r"differs only by rounding|has no rows, but"):
        read(chain([live], [reached]))
    with pytest.raises(ValueError, match="differs only by rounding"):
        rmax.read_log({"state": [live], "action": [0], "reward": [1], "next_state": [reached]}, ends="rowless")


@pytest.mark.parametrize(("live", "end"), [(0.3, 0.4), (1e-9, 2e-9), (100000.01, 100000.02), (2e7, 2e7 + 1)])
def test_a_fine_grid_keeps_its_ends(read, live, end):
    assert read(chain([live], [end])).states == (live, end)


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("0.5,a,0,1.0\n1,a,0,0.5\n", [0.5, 1]),
        ("5.0e-01,a,0,-1e-05\n-1e-05,a,0,5.0e-01\n", [0.5, -1e-5]),
        ("1.5E+00,a,0,inf\ninf,a,0,1.5\n", [1.5, np.inf]),
        ("0,5;a;0;1\n1;a;0;0,5\n", [0.5, 1]),
        ("01.5,a,0,02.5\n02.5,a,0,01.5\n", ["01.5", "02.5"]),
    ],
)
def test_decimal_states_are_numbers(saved, text, states):
    header = "state,action,reward,next_state\n".replace(",", ";" if ";" in text else ",")
    assert rmax.read_log(saved(header + text))["states"].tolist() == states


def test_numbers_that_are_equal_but_written_apart_stay_text(saved):
    assert rmax.read_game(saved(HEADER + "\n1.1,a,1.10,1,0\n1.10,a,1.1,1,0\n")).states == ("1.1", "1.10")
    with pytest.raises(ValueError, match=r"'0\.5' has no rows, but '0\.50' has"):
        rmax.read_game(saved(HEADER + "\n0.50,a,0.5,1,0\n"))


@pytest.mark.parametrize(
    "table",
    [
        chain(["a", "*"], ["a", "a"]),
        chain(["a", "NA"], ["a", "a"]),
        chain(["a"], ["*"]),
        chain(["a", "b"], ["b", "a"], action=["go", "*"]),
    ],
)
def test_a_wildcard_is_no_label(read, table):
    with pytest.raises(ValueError, match="may stand for every"):
        read(table)


def test_a_star_may_be_a_true_state_or_one_of_several_symbols(read):
    game = read(chain([".", "*"], ["*", "."], action=["+", "*"]))
    assert (game.states, game.actions) == ((".", "*"), ("+", "*"))


@pytest.mark.parametrize("title", ["t", "Step", "stage"])
def test_rows_of_different_steps_are_not_pooled(read, title):
    with pytest.raises(ValueError, match=f"by the column '{title}'.*would be pooled"):
        read(chain(["a", "a"], ["a", "a"], action=["x", "y"], **{title: [1, 2]}))
    assert rmax.solve(read(chain(["a", "b"], ["b", "c"], **{title: [1, 2]})), discount=1).value == pytest.approx(2)


@pytest.mark.parametrize(
    ("text", "kind", "labels", "entries"),
    [
        ("state,value\nnew,3\nworn,1\n", "a list of 'value' by 'state'", "both", 2),
        ("state,value\n0,3.5\n7,1\n", "a list of 'value' by 'state'", "both", 2),
        ("state,run,fix\nnew,3,2\nworn,1,0\n", "by 'state'", "both", 4),
        (",well,ill\nwell,0.8,0.2\nill,0,1\n", "transition probabilities", "both", 4),
        ("0.33,0.33,0.33\n1,0,0\n0,0.5,0.5\n", "transition probabilities", "none", 9),
    ],
)
def test_other_tables_are_not_taken_for_payoffs(saved, text, kind, labels, entries):
    with pytest.raises(ValueError, match=f"{kind}.*labels='{labels}'"):
        rmax.read_game(saved(text))
    assert rmax.read_game(saved(text), labels=labels).n_entries == entries


def test_a_spreadsheets_error_is_no_state(saved):
    with pytest.raises(ValueError, match="line 3: the next_state '#REF!' is not a label"):
        rmax.read_game(saved(MACHINE.replace("broken", "#REF!")))


def test_a_table_takes_no_next_state_from_its_next_row():
    with pytest.raises(ValueError, match="as many each"):
        rmax.read_game({"state": [0, 1], "action": [0], "probability": [1], "reward": [0]})


def test_a_game_of_wins_and_losses_is_no_chain(saved):
    assert rmax.solve(rmax.read_game(saved(",h,t\nh,1,0\nt,0,1\n")), horizon=1).value == pytest.approx(0.5)
