"""A log teaches only steps that were played."""

import gymnasium
import numpy as np
import pandas as pd
import pytest

import rmax
from rmax.cli import main

TITLES = "observations", "actions", "rewards", "next_observations", "terminations", "truncations"
LAKE = {"id": "FrozenLake-v1", "is_slippery": False, "max_episode_steps": 6}
WORLDS = [LAKE, {"id": "FrozenLake-v1"}, {"id": "Taxi-v4", "max_episode_steps": 20}, {"id": "Blackjack-v1"}]


def buffer(world, mode="NextStep", steps=600, copies=3):
    """Arrays (steps, copies), as a loop over a vector environment fills them."""
    envs = gymnasium.make_vec(num_envs=copies, vector_kwargs={"autoreset_mode": mode}, **world)
    seen, rows = envs.reset(seed=0)[0], []
    for actions in np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, copies)):
        reached, rewards, terminated, truncated, _ = envs.step(actions)
        rows.append((np.transpose(seen), actions, rewards, np.transpose(reached), terminated, truncated))
        seen = reached
    return dict(zip(TITLES, map(np.array, zip(*rows, strict=True)), strict=True))


def flat(arrays):
    return {title: array.reshape(-1, *array.shape[2:]) for title, array in arrays.items()}


def true_steps(arrays):
    is_step = np.ones(arrays["rewards"].shape, bool)
    is_step[1:] = ~(arrays["terminations"] | arrays["truncations"])[:-1]
    return {title: array.swapaxes(0, 1)[is_step.T] for title, array in arrays.items()}


def moves(log):
    return list(zip(*(log[name].tolist() for name in ("states", "actions", "rewards", "next_states")), strict=True))


@pytest.mark.parametrize("layout", [dict, flat])
@pytest.mark.parametrize("world", WORLDS, ids=str)
def test_the_reset_after_each_end_is_asked_about_and_can_be_left_out(world, layout):
    arrays = buffer(world)
    with pytest.raises(ValueError, match=r"seems to be a reset.*resets=True"):
        rmax.read_log(layout(arrays))
    played = moves(rmax.read_log(true_steps(arrays)))
    assert sorted(moves(rmax.read_log(layout(arrays), resets=True))) == sorted(played)
    assert len(rmax.read_log(layout(arrays), resets=False)["states"]) == arrays["rewards"].size
    with pytest.raises(ValueError, match="resets is for a log in which"):
        rmax.read_log(true_steps(arrays), resets=True)


@pytest.mark.parametrize("world", WORLDS, ids=str)
def test_without_next_states_resets_still_show_and_true_steps_are_read(world):
    arrays = buffer(world)
    steps = true_steps(arrays)
    del arrays["next_observations"], steps["next_observations"]
    with pytest.raises(ValueError, match="seems to be a reset"):
        rmax.read_log(arrays)
    assert rmax.read_log(steps)["terminated"].sum() == steps["terminations"].sum()


def test_the_command_line_leaves_resets_out(tmp_path):
    rmax.write_csv(tmp_path / "log.csv", flat(buffer(LAKE, steps=3000)))
    words = ["learn", "--log", str(tmp_path / "log.csv"), "--discount", "0.95", "--save", str(tmp_path / "a.rmax")]
    assert main([*words, "--resets"]) == 0
    assert rmax.load(tmp_path / "a.rmax").stats.steps == len(true_steps(buffer(LAKE, steps=3000))["rewards"])


@pytest.mark.parametrize("world", WORLDS, ids=str)
def test_resets_show_in_a_short_log(world):
    with pytest.raises(ValueError, match="seems to be a reset"):
        rmax.read_log(buffer(world, steps=40, copies=1))


def test_a_next_state_from_after_the_reset_matters_only_in_a_cut():
    with pytest.raises(ValueError, match="each truncated row seems to reach the state after the reset"):
        rmax.read_log(buffer(LAKE, "SameStep"))
    for world in ({"id": "FrozenLake-v1", "max_episode_steps": 10**6}, {"id": "Blackjack-v1"}):
        assert len(rmax.read_log(buffer(world, "SameStep"))["states"]) == 1800


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("length", [7, 50])
def test_a_task_that_goes_on_across_its_cuts_has_no_resets(seed, length):
    actions = np.random.default_rng(seed).integers(2, size=700)
    for walk in (np.cumsum([0, *(2 * actions - 1)]) % 9, np.arange(701) % 7):
        log = {"state": walk[:-1], "action": actions, "reward": 1.0 * (walk[1:] == 4), "next_state": walk[1:]}
        assert len(rmax.read_log(log | {"truncated": np.arange(1, 701) % length == 0})["states"]) == 700


SEEN = {"observation": [0, 1, 2] * 2, "action": [1, 1, 0] * 2, "reward": [0, 1, 0] * 2}


@pytest.mark.parametrize(
    "marks",
    [
        {"is_terminal": [0, 0, 1] * 2},
        {"is_terminal": [0, 0, 1] * 2, "reward": [0, 1, 7] * 2},
        {"terminal": [0, 0, 1] * 2},
        {"is_last": [0, 0, 1] * 2},
        {"step_type": [0, 1, 2] * 2},
        {"kind": ["FIRST", "MID", "LAST"] * 2},
        {"discount": [1, 1, 0] * 2},
    ],
    ids=str,
)
def test_rows_of_observations_are_refused_without_advice_that_would_shift_them(marks):
    with pytest.raises(ValueError, match=f"{next(iter(marks))}.*an observation, not a step") as refusal:
        rmax.read_log(SEEN | marks)
    assert "columns=" not in str(refusal.value)
    steps = SEEN | marks | {"next_observation": [1, 2, 3] * 2}
    assert len(rmax.read_log(steps, columns=dict.fromkeys(marks.keys() - {"reward"}), ends="none")["states"]) == 6


def test_the_user_may_say_that_marked_rows_are_steps_unless_the_first_is_padding():
    log = rmax.read_log(SEEN | {"is_terminal": [0, 0, 1] * 2}, columns={"is_terminal": "terminated"})
    assert log["states"].tolist() == SEEN["observation"]
    with pytest.raises(ValueError, match="an observation, not a step"):
        rmax.read_log(SEEN | {"step_type": ["FIRST", "MID", "LAST"] * 2}, columns={"step_type": "terminated"})


def test_one_episode_may_have_an_observation_more_than_steps():
    episode = {"observations": np.arange(8).reshape(4, 2), "actions": np.arange(3), "rewards": np.ones(3)}
    log = rmax.read_log(episode | {"terminations": np.zeros(3), "truncations": [0, 0, 1]})
    assert moves(log) == [((2 * t, 2 * t + 1), t, 1, (2 * t + 2, 2 * t + 3)) for t in range(3)]
    with pytest.raises(ValueError, match="as many each"):
        rmax.read_log(episode | {"terminations": np.zeros(3), "truncations": [0, 1, 0]})


def test_without_next_states_no_step_leads_into_another_environment():
    step, copy = np.indices((3, 2))
    arrays = {"observations": 10 * copy + step, "actions": copy, "rewards": 1.0 * step}
    log = rmax.read_log(arrays | {"dones": 0 * step})
    assert moves(log) == [(10 * c + t, c, t, 10 * c + t + 1) for c in range(2) for t in range(2)]
    with pytest.raises(ValueError, match="first axis must be the steps"):
        rmax.read_log(arrays | {"dones": copy})


def test_long_integers_that_a_frame_made_floats_are_refused(saved):
    first, second = 7046029254386353131, -4942790177534073029
    path = saved(f"state,action,reward,next_state,terminated\n{first},0,0,{second},0\n{second},0,1,,1\n")
    frame = pd.read_csv(path)
    for call in (
        lambda: rmax.read_log(frame),
        lambda: rmax.read_log(saved(frame.to_csv(), "again.csv")),
        lambda: rmax.Game.from_table(frame.assign(probability=1)),
        lambda: rmax.RMax(None, 1).observe_many(*(frame[n] for n in frame.columns[:4]), terminated=[0, 1]),
    ):
        with pytest.raises(ValueError, match="may have been rounded"):
            call()
    for source in (path, pd.read_csv(path, dtype_backend="numpy_nullable")):
        assert rmax.read_log(source)["next_states"][0] == second
    wealth = {"state": [1e18, 2e18], "action": [0, 0], "reward": [0, 0], "next_state": [2e18, 1e18]}
    assert rmax.read_log(wealth)["states"].tolist() == [1e18, 2e18]


def walk(*rows):
    states, reached = zip(*map(str.split, rows), strict=True)
    zeros = [0] * len(rows)
    return {"state": states, "action": zeros, "reward": zeros, "next_state": reached, "terminated": zeros}


def test_a_misspelt_next_state_breaks_the_chain_of_a_log(saved):
    log = walk("new worn", "worn brokn", "broken new", "new worn", "worn new")
    for source in (log, saved(pd.DataFrame(log).to_csv(index=False))):
        with pytest.raises(ValueError, match=r"(row 1|line 3).*'brokn' has no rows.*goes on from 'broken'"):
            rmax.read_log(source)
    for settled in (rmax.read_log(log, ends="none"), rmax.read_log(log | {"truncated": [0, 1, 0, 0, 0]})):
        assert (settled["next_states"][1], settled["terminated"].any()) == ("brokn", False)


@pytest.mark.parametrize(
    "rows",
    [
        ["a b", "b a", "a b", "b last"],
        ["a b", "b c", "c cut", "a b", "b a"],
        ["a b", "b c", "c cut", "b c", "c a", "c a", "a b", "b c"],
        ["a x", "b y", "c z"],
    ],
    ids=["the last row", "a cut before the start", "other cuts", "separate samples"],
)
def test_a_log_may_reach_a_state_that_it_never_leaves(rows):
    assert rmax.read_log(walk(*rows))["next_states"].tolist() == [row.split()[1] for row in rows]
