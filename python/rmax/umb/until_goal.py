"""The expected reward until a goal. To Storm, play that may miss the goal earns or costs an infinite amount.

To `solve`, play that circles without rewards earns 0. So the outcomes are changed until the two agree. In all of this,
a goal stays put, reaching it ends the episode, and a cost is a negative reward.
"""

import numpy as np

from rmax._support.checks import Flags, Floats
from rmax.model.game import game_from_outcomes
from rmax.model.names import Names
from rmax.model.outcomes import Outcomes
from rmax.planning.solving import Solution, solve
from rmax.umb.graph import Graph

_PRECISION = 1e-6
"""Storm's own, by default. It is relative."""


def greatest_reward(rows: Outcomes, graph: Graph, names: Names, goal: Flags, start: Flags) -> Outcomes:
    """The outcomes for a greatest reward, which is infinite where some policy may miss the goal."""
    is_infinite = graph.can_reach(graph.can_avoid(goal))
    _refuse_infinite(names, start & is_infinite, "the greatest expected reward", "some policy may never reach the goal")
    return _made_absorbing(rows, is_infinite, 1)


def least_cost(rows: Outcomes, graph: Graph, names: Names, goal: Flags, start: Flags) -> Outcomes:
    """The outcomes for a least cost among the policies sure to reach the goal. It is infinite where there is none.

    Of the free choices by which play can circle, only those are kept that a cheapest such policy takes.
    """
    is_idle = graph.choices_without(rows.next_state != rows.state) & ~goal[graph.owner]
    is_infinite, is_safe = _sure_region(graph, goal, is_idle)
    _refuse_infinite(names, start & is_infinite, "the least expected cost", "no policy is sure to reach the goal")
    rows = _made_absorbing(rows, is_infinite, -1)
    if (pays := (rows.reward > 0) & is_safe[graph.choice]).any() and graph.can_avoid(goal, is_safe).any():
        raise ValueError(
            f"state {names.states[int(rows.state[pays.argmax()])]!r} has a negative cost, and play can circle; "
            "a least cost then needs costs of 0 or more"
        )
    is_free = is_safe & graph.choices_without(rows.reward != 0)
    is_dropped = is_free & is_idle
    if (can_circle := graph.can_avoid(goal, is_free & ~is_idle)).any():
        is_taken, is_exact = _cheapest_policy(rows, graph, names, goal, start, can_circle)
        circles = is_free & can_circle[graph.owner] & graph.choices_without(~can_circle[graph.target])
        is_dropped |= circles & ~is_taken
        if not is_exact or graph.can_avoid(goal, is_free & ~is_dropped).any():
            raise ValueError(
                f"from state {names.states[int(can_circle.argmax())]!r} play can circle at no cost, and the costs "
                "differ too widely in size to find the cheapest way out; give every step a cost"
            )
    return rows.take(~is_dropped[graph.choice]) if is_dropped.any() else rows


def _refuse_infinite(names: Names, states: Flags, answer: str, reason: str) -> None:
    if states.any():
        raise ValueError(f"{answer} is infinite: from state {names.states[int(states.argmax())]!r} {reason}")


def _made_absorbing(rows: Outcomes, states: Flags, reward: float) -> Outcomes:
    """These states stay put and pay `reward`, which makes their total infinite."""
    stays = states[rows.state]
    return rows._replace(
        next_state=np.where(stays, rows.state, rows.next_state),
        reward=np.where(stays, reward, rows.reward),
        terminated=rows.terminated & ~stays,
    )


def _sure_region(graph: Graph, goal: Flags, is_idle: Flags) -> tuple[Flags, Flags]:
    """The states from which no policy is sure to reach the goal, and the choices that cannot lead to one."""
    is_lost = np.zeros(graph.states, bool)
    while True:
        is_safe = graph.choices_without(is_lost[graph.target]) & ~is_lost[graph.owner]
        is_cut_off = ~graph.can_reach(goal, is_safe)
        if not (is_cut_off & ~is_lost).any():
            return is_lost, is_safe
        # If staying put counted as a way to avoid them, each round might lose only one more state.
        is_lost = ~graph.can_avoid(is_cut_off, ~is_idle)


def _cheapest_policy(
    rows: Outcomes, graph: Graph, names: Names, goal: Flags, start: Flags, can_circle: Flags
) -> tuple[Flags, bool]:
    """The choices of a cheapest policy that is sure to reach the goal, and whether it is proven to Storm's precision.

    It is the best policy when the goal pays more than any cost of getting there, since circling then never pays.
    To bound those costs, the game is first solved with a cost on every step.
    """
    by_number, first = Names.of(*names.sizes), int(start.argmax())

    def solved(reward: Floats) -> Solution:
        return solve(game_from_outcomes(rows._replace(reward=reward), by_number, first), discount=1)

    costs = -rows.reward[rows.reward < 0]
    step_cost = costs.min() if costs.size else 1.0
    goal_reward = -2 * solved(rows.reward - step_cost * ~goal[rows.state]).values[can_circle].min()
    best = solved(rows.reward + goal_reward * rows.terminated)
    played = best.policy.to_table()
    action = np.zeros(graph.states, int)
    action[played["state"]] = played["action"]
    is_exact = 2 * best.gap <= _PRECISION * max(goal_reward - best.value, step_cost)
    return graph.choices_without(rows.action != action[rows.state]), is_exact
