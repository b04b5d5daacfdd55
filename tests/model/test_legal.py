"""The ways to say which actions are legal."""

import numpy as np
import pytest

from rmax import Policy, RMax


@pytest.mark.parametrize("actions", [2, [1, 0]])
@pytest.mark.parametrize("legal", [[0, 1], [1, 0], (0, 1), range(2), list(np.arange(2))], ids=repr)
def test_a_list_that_is_both_a_mask_and_labels_is_refused(actions, legal):
    for player in (RMax(1, actions), Policy([[0.5, 0.5]], actions=actions)):
        with pytest.raises(ValueError, match=r"two readings; write \[(True|False), .*\{0, 1\}"):
            player.act(0, legal)


@pytest.mark.parametrize(
    ("actions", "legal", "expected"),
    [
        (2, [False, True], {1}),
        (2, np.array([0, 1], np.int8), {1}),
        (2, [0.0, 1.0], {1}),
        (2, {0, 1}, {0, 1}),
        (2, [1, 1], {0, 1}),
        (1, [1], {0}),
        (3, [0, 1, 1], {1, 2}),
        (["stay", "go"], [0, 1], {"go"}),
        ([1, 2], [0, 1], {2}),
        (None, [0, 1], {0, 1}),
    ],
)
def test_what_has_one_reading_is_taken(actions, legal, expected):
    agent, seen = RMax(1, actions, horizon=1, known_after=1, r_max=1), set()
    for _ in range(3):
        seen.add(action := agent.act(0, legal))
        agent.observe(0, action, 0.0, 0)
    assert seen == expected


def test_a_column_of_a_log_is_refused_only_if_all_of_it_has_two_readings():
    log = {"states": [0, 1], "actions": [1, 0], "rewards": [0, 0], "next_states": [1, 0]}
    with pytest.raises(ValueError, match=r"legal\[0\]=\[0, 1\] has two readings"):
        RMax(2, 2).observe_many(**log, legal=[[0, 1], [1, 0]])
    agent = RMax(2, 2)
    agent.observe_many(**log, legal=[[0, 1], [1, 1]])
    assert agent.model().legal[:2].tolist() == [[False, True], [True, True]]
