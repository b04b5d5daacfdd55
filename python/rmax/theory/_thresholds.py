"""How many visits and steps the main theorem needs.

As in the paper, the adversary has as many actions as the agent unless `n_adversary_actions` says otherwise.
"""

from rmax.theory.guarantee import Guarantee


def known_threshold(
    n_states: int,
    n_actions: int,
    n_adversary_actions: int | None = None,
    *,
    horizon: int,
    r_max: float,
    r_min: float = 0.0,
    epsilon: float,
    delta: float,
) -> int:
    """The paper's `K1 = max(ceil((4 N T R / epsilon)^3), ceil(-6 ln^3(delta / (6 N k^2)))) + 1`.

    `R = max(r_max, 0) - min(r_min, 0)`, and `k^2` is the entries per state: `n_actions` squared, unless
    `n_adversary_actions` is given (1 for an MDP).
    """
    sizes = _sizes(n_states, n_actions, n_adversary_actions)
    return Guarantee(sizes, r_max=r_max, r_min=r_min, horizon=horizon, epsilon=epsilon, delta=delta).threshold("paper")


def weissman_threshold(
    n_states: int,
    n_actions: int,
    n_adversary_actions: int | None = None,
    *,
    horizon: int,
    r_max: float,
    r_min: float = 0.0,
    epsilon: float,
    delta: float,
) -> int:
    """The far smaller threshold that keeps the same promise as `known_threshold`, from the same arguments.

    It bounds the successors' error by Weissman et al.'s L1 inequality, and the mean rewards' by Hoeffding's.
    """
    sizes = _sizes(n_states, n_actions, n_adversary_actions)
    guarantee = Guarantee(sizes, r_max=r_max, r_min=r_min, horizon=horizon, epsilon=epsilon, delta=delta)
    return guarantee.threshold("weissman")


def step_bound(
    n_states: int,
    n_actions: int,
    n_adversary_actions: int | None = None,
    *,
    horizon: int,
    r_max: float,
    r_min: float = 0.0,
    epsilon: float,
    delta: float,
    bound: str = "weissman",
) -> int:
    """The steps from which on `RMax.with_guarantee` keeps its promise, averaged over the whole run.

    The arguments are those of `known_threshold`, and `bound` is `"weissman"` or `"paper"`.
    """
    sizes = _sizes(n_states, n_actions, n_adversary_actions)
    return Guarantee(sizes, r_max=r_max, r_min=r_min, horizon=horizon, epsilon=epsilon, delta=delta).steps(bound)


def _sizes(states: int, actions: int, adversary_actions: int | None) -> tuple[int, int, int]:
    return states, actions, actions if adversary_actions is None else adversary_actions
