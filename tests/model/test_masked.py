"""What a mask hides is never read."""

import numpy as np
import pytest

import rmax

STEPS = {"state": [0, 1], "action": [0, 1], "reward": [0, 1], "next_state": [1, 0]}
STAY = np.eye(2)[:, None].repeat(2, axis=1)
HIDDEN = np.ma.masked_equal([[1.0, -999], [1, 1]], -999)


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize(
    "read",
    [
        rmax.read_log,
        lambda steps: rmax.Game.from_table(steps | {"probability": [1, 1]}),
        lambda steps: rmax.RMax(2, 2).observe_many(*steps.values()),
        lambda steps: rmax.RMax(None, 2).observe_many(*steps.values()),
    ],
)
def test_a_masked_cell_is_empty(read, name):
    steps = {title: np.ma.masked_array(column) for title, column in STEPS.items()}
    read(steps)
    steps[name][1] = np.ma.masked
    with pytest.raises((ValueError, TypeError), match=r"empty|None"):
        read(steps)


def test_a_masked_label_stays_empty_in_a_list():
    with pytest.raises(ValueError, match="row 1: the state is empty"):
        rmax.read_log(STEPS | {"state": list(np.ma.masked_equal([0, 9], 9))})


def test_a_next_state_may_be_masked_after_a_termination():
    log = rmax.read_log(STEPS | {"next_state": np.ma.masked_equal([1, -1], -1), "terminated": [0, 1]})
    assert log["next_states"].tolist() == [1, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: rmax.Game(HIDDEN, STAY),
        lambda: rmax.Game(list(HIDDEN), STAY),
        lambda: rmax.Game(HIDDEN.data, np.ma.masked_equal(STAY, 1)),
        lambda: rmax.Game.from_matrix(HIDDEN),
        lambda: rmax.Game.from_mdptoolbox(STAY.swapaxes(0, 1), HIDDEN),
        lambda: rmax.Policy(np.ma.masked_equal(np.eye(2), 1)),
    ],
)
def test_a_masked_cell_is_no_number(make):
    with pytest.raises(ValueError, match="is empty or masked"):
        make()


def test_an_illegal_action_may_be_masked():
    stay = np.ma.masked_array(STAY, np.broadcast_to(HIDDEN.mask[..., None], STAY.shape))
    legal = ~HIDDEN.mask
    for game in (
        rmax.Game(HIDDEN, stay, legal=legal),
        rmax.Game.from_mdptoolbox(stay.swapaxes(0, 1), HIDDEN, legal=legal),
    ):
        assert rmax.solve(game, discount=0.5).values == pytest.approx([2, 2])
