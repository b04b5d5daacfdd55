"""Minimax-Q, to compare R-MAX with."""

from rmax.agents.base import Agent, learner
from rmax.model.labels import Space


@learner
class MinimaxQ(Agent):
    """Minimax-Q (Littman, 1994), which is Q-learning when the adversary has one action.

    Args:
        discount: What a reward is worth for each step that it is later.
        exploration: The probability of a uniformly random action.
        learning_rate: The first step's; it is multiplied by `decay` after each step. By default each entry has
            its own, `visits ** -0.6`.
        initial_value: What every entry is taken to be worth at first.
        seed: Decides the draws.
    """

    def __init__(
        self,
        n_states: Space,
        n_actions: Space,
        n_adversary_actions: Space = 1,
        *,
        discount: float = 0.95,
        exploration: float = 0.2,
        learning_rate: float | None = None,
        decay: float = 1.0,
        initial_value: float = 1.0,
        seed: int | None = None,
    ) -> None:
        self._begin(locals())
