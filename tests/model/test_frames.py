"""Data frames of any library are taken by label."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import rmax

FRAMES = {
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
}
any_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)

STEPS = {"state": [0, 1, 1], "action": [0, 0, 1], "next_state": [1, 0, None], "reward": [0, 1, 3]}
STEPS |= {"terminated": [False, False, True]}
# Staying in `b` pays 2 for ever, which is 4 at discount 0.5; `a` gets there for nothing, which is 2.
MOVES = {"state": list("aabb"), "action": ["stay", "move"] * 2, "next_state": list("abba"), "reward": [0, 0, 2, 0]}
GAME = rmax.Game.from_table(MOVES | {"probability": [1] * 4})


@any_frame
def test_integers_with_blanks_at_terminations_are_labels(frame):
    table = frame(STEPS | {"probability": [1, 1, 1]})
    for game in (rmax.Game.from_table(table), rmax.read_game(table)):
        assert rmax.solve(game, discount=0.5).values == pytest.approx([1.5, 3])
    steps = frame(STEPS)
    columns = {name if name == "terminated" else name + "s": steps[name] for name in STEPS}
    for log in (columns, rmax.read_log(steps)):
        for states in (2, None):
            agent = rmax.RMax(states, 2, discount=0.5, known_after=1)
            agent.observe_many(**log)
            assert (repr(list(agent.states)), agent.policy().act(1)) == ("[0, 1]", 1)


@any_frame
def test_an_empty_flag_is_false_and_an_empty_number_is_named(frame):
    table = STEPS | {"probability": [1, 1, 1], "terminated": [None, None, True]}
    assert rmax.Game.from_table(frame(table)).to_table()["terminated"].tolist() == STEPS["terminated"]
    with pytest.raises(ValueError, match=r"reward\[1\] is empty"):
        rmax.Game.from_table(frame(table | {"reward": [0, None, 3]}))


def test_a_lazy_frame_and_an_index_hold_columns_too():
    table = MOVES | {"probability": [1] * 4, "start_probability": [0, 0, 1, 1]}
    for frame in (pl.LazyFrame(table), pd.DataFrame(table).set_index(["state", "action"])):
        assert rmax.solve(rmax.Game.from_table(frame), discount=0.5).value == pytest.approx(4)


def test_a_start_goes_by_label():
    table = GAME.to_table()
    for start in (pd.Series({"b": 0.75, "a": 0.25}), pl.DataFrame({"state": ["b", "a"], "p": [0.75, 0.25]})):
        assert rmax.Game.from_table(table, start=start).start.tolist() == [0.25, 0.75]
    counts = pd.Series([1, 1, 1, 0]).value_counts(normalize=True)
    assert rmax.Game(np.zeros((2, 1)), np.eye(2)[:, None], start=counts).start.tolist() == [0.25, 0.75]
    with pytest.raises(ValueError, match="start: there is no state 0"):
        rmax.Game.from_table(table, start=pd.Series([0.75, 0.25]))


@pytest.mark.parametrize(
    "policy",
    [
        pd.DataFrame({"move": [0, 1], "stay": [1, 0]}, index=["b", "a"]),
        pl.DataFrame({"move": [0, 1], "state": ["b", "a"], "stay": [1, 0]}),
        pl.DataFrame({"state": ["b", "a"], "action": ["stay", "move"], "probability": [1, 1]}),
        pd.DataFrame({"action": ["stay", "move"]}, index=["b", "a"]),
        pd.DataFrame({"State": ["b", "a"], " Action": ["stay", "move"]}),
        pd.Series({"b": "stay", "a": "move"}),
        rmax.solve(GAME, discount=0.5).policy.to_table(),
    ],
)
def test_a_policy_goes_by_label(policy):
    assert rmax.evaluate(GAME, policy, discount=0.5) == pytest.approx([2, 4])
    assert rmax.Policy(policy).act("a") == "move"
    assert np.array(rmax.Policy(policy, states=GAME.states, actions=GAME.actions)).tolist() == [[0, 1], [1, 0]]


def test_a_written_policy_reads_back_without_its_ends_and_unplayed_actions(tmp_path):
    table = {"state": [5, 5, 7], "action": [0, 1, 1], "next_state": [5, 7, 9], "probability": [1] * 3}
    game = rmax.Game.from_table(table | {"reward": [0, 0, 1]})
    rmax.write_csv(tmp_path / "policy.csv", rmax.solve(game, discount=0.5).policy)
    assert rmax.evaluate(game, pd.read_csv(tmp_path / "policy.csv"), discount=0.5) == pytest.approx([0.5, 1, 0])
    with pytest.raises(ValueError, match="does not have the game's state 5"):
        rmax.evaluate(game, pd.read_csv(tmp_path / "policy.csv")[1:], discount=0.5)


def test_a_policy_that_was_split_at_the_wrong_mark_shows_its_one_column():
    with pytest.raises(ValueError, match=r"needs the columns state and action, but has \['state;action'\]"):
        rmax.Policy(pd.DataFrame({"state;action": ["a;move"]}))


def test_payoffs_rewards_and_masks_go_by_label():
    payoffs = pd.DataFrame({"l": [3, -2], "r": [-1, 1]}, index=["u", "d"])
    assert rmax.Game.from_matrix(payoffs).actions == ("u", "d")
    assert rmax.Game.from_matrix(payoffs, actions=["d", "u"]).to_table()["reward"].tolist() == [-2, 1, 3, -1]
    stay = np.eye(2)[:, None].repeat(2, axis=1)
    game = rmax.Game(payoffs, stay, legal=(payoffs > 0)[::-1], states=["d", "u"], actions=["r", "l"])
    assert (game.to_table()["reward"].tolist(), game.legal.tolist()) == ([1, 3], [[True, False], [False, True]])
    with pytest.raises(ValueError, match="payoffs has no row 'x'"):
        rmax.Game.from_matrix(payoffs, actions=["x", "u"])


STAY = np.eye(3)[:, None].repeat(2, axis=1)


@pytest.mark.parametrize(
    ("rewards", "transitions", "message"),
    [
        (np.zeros((3, 2)), [scipy.sparse.eye_array(3)] * 2, "from_mdptoolbox"),
        ([scipy.sparse.eye_array(3)] * 2, np.zeros((3, 2)), "from_mdptoolbox"),
        (np.zeros(3), STAY, "from_mdptoolbox"),
        (np.zeros((3, 2, 3)), STAY, "depend on the next state.*from_mdptoolbox"),
        (np.zeros((3, 2, 3)), scipy.sparse.csr_array(STAY.reshape(6, 3)), "depend on the next state"),
        (np.zeros((2, 3, 3)), STAY.swapaxes(0, 1), "from_mdptoolbox"),
        (np.zeros((3, 2)), STAY * [[1], [0]], r"transitions\[0, 1\] sums to 0.*legal="),
    ],
)
def test_the_arrays_of_other_libraries_are_pointed_to_their_cure(rewards, transitions, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rmax.Game(rewards, transitions)


@pytest.mark.parametrize("frame", [dict, *FRAMES.values()], ids=["dict", *FRAMES])
def test_the_titles_of_a_table_are_not_taken_for_a_batch_of_states(frame):
    table, agent = frame({"x": [0, 1], "y": [1, 1]}), rmax.RMax(None, 2)
    for call in (
        lambda: agent.act_many(table),
        lambda: agent.observe_many(table, [0, 1], [0, 0], table),
        lambda: agent.policy(baseline="uniform").act_many(table),
        lambda: rmax.Policy(np.eye(2)).act_many([0, 1], legal=table),
    ):
        with pytest.raises(TypeError, match=r"an item per step.*list its rows"):
            call()
    assert not agent.states
