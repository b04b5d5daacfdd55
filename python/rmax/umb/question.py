"""The game whose total reward answers a question about a model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rmax._support import checks
from rmax._support.checks import Flags, Floats
from rmax.model.game import Game, Start, game_from_outcomes
from rmax.model.labels import Labels
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes
from rmax.model.start import start_distribution
from rmax.umb.archive import Archive
from rmax.umb.graph import Graph
from rmax.umb.labels import action_labels, state_labels
from rmax.umb.until_goal import greatest_reward, least_cost

States = str | ArrayLike | None
"""A label of the model, or a flag for each state."""


class Question(NamedTuple):
    """The arguments of `from_storm`."""

    goal: States
    avoid: States
    reward: str | None
    minimize: bool


def game_for_question(archive: Archive, question: Question, start: Start = None) -> Game:
    """`start` stands in for the model's initial state."""
    _check(archive, question)
    goal, avoid = _flags(archive, "goal", question.goal), _flags(archive, "avoid", question.avoid)
    actions, action = action_labels(archive)
    names = Names.of(state_labels(archive), actions, 1)
    distribution = _initial(archive, names.states) if start is None else start_distribution(names.states, start)

    state = archive.owner[archive.choice]
    has_stopped = (goal | avoid)[state]
    target = np.where(has_stopped, state, archive.target)
    if question.reward is None:
        # Paid on arrival, so that a horizon counts Storm's steps. Only a start can be in a goal, and it is paid too.
        reward, ends = goal[target] * 1.0, (goal | avoid)[target]
    else:
        reward, ends = np.where(has_stopped, 0, archive.reward(question.reward)), goal[target]
    reward = 0 - reward if question.minimize else reward
    rows = Outcomes(state, action[archive.choice], np.zeros_like(state), target, archive.probability, reward, ends)
    choice = archive.choice
    if not (is_possible := archive.probability > 0).all():
        rows, choice = rows.take(is_possible), choice[is_possible]
    if question.reward is not None and question.goal is not None:
        graph = Graph(archive.states, archive.owner, choice, rows.next_state)
        rows = (least_cost if question.minimize else greatest_reward)(rows, graph, names, goal, distribution > 0)
    return game_from_outcomes(rows, names, distribution)


def _check(archive: Archive, question: Question) -> None:
    if not isinstance(question.reward, str | None):
        raise TypeError(f"reward must be the name of one of the model's rewards, not {question.reward!r}")
    if not isinstance(question.minimize, bool | np.bool_):
        raise TypeError(f"minimize must be True or False, not {question.minimize!r}")
    if question.goal is None and question.avoid is not None:
        raise ValueError("avoid needs a goal; for the least probability of reaching a state, minimize with it as goal")
    if question.goal is None and question.reward is None:
        labels, rewards = list(archive.listed("aps")), list(archive.listed("rewards"))
        raise ValueError(f"give a goal, a reward or both; the model has the labels {labels} and the rewards {rewards}")


def _flags(archive: Archive, name: str, states: States) -> Flags:
    if states is None:
        return np.zeros(archive.states, bool)
    return archive.label(states) if isinstance(states, str) else checks.flags(name, states, (archive.states,))


def _initial(archive: Archive, states: Labels) -> Floats:
    initial = np.flatnonzero(archive.is_initial).tolist()
    if len(initial) != 1:
        first = f", such as {states[initial[0]]!r}, and Storm answers for each" if initial else ""
        raise ValueError(
            f"the model has {len(initial)} initial states{first}; choose one, by start= (--start) for a file or by "
            "model.set_initial_states. A solution has the values of all states"
        )
    return archive.is_initial.astype(np.float64)
