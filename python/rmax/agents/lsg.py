"""LSG, for games in which one side alone decides the next state."""

import warnings
from typing import Any

from rmax._support.checks import Side
from rmax.agents.base import Agent, learner
from rmax.model.labels import Space
from rmax.model.policy import Policy


@learner
class LSG(Agent):
    """LSG (after Brafman and Tennenholtz, 2000): R-MAX for a game whose next state depends on one side's action alone.

    With the adversary as the controller, `P(s' | s, a, b) = P(s' | s, b)`, so each step teaches the successors of a
    whole column; with the agent, those of a row. Rewards depend on both actions, and are learned by entry.

    A `Game` that contradicts `controller` is refused. Once samples do, the agent goes on as `RMax`, with all of them,
    and `simulate` and `policy` warn of it.

    Args:
        controller: The side that decides the next state, and whether the episode ends. The learner is `"agent"`.
        r_max: The highest reward. A higher one is refused. Without it, it is guessed.
        horizon: The steps that a plan looks ahead.
        discount: What a reward is worth for each step that it is later. Without it or a horizon, it rises towards 1.
        known_after: The visits of the controller's action that make its successors known. An entry's reward needs
            one visit of its own, or this many once any has been seen to vary. By default all is known by degree.
        seed: Decides ties and draws.
    """

    def __init__(
        self,
        n_states: Space,
        n_actions: Space,
        n_adversary_actions: Space,
        *,
        controller: Side = "adversary",
        r_max: float | None = None,
        horizon: int | None = None,
        discount: float | None = None,
        known_after: int | None = None,
        seed: int | None = None,
    ) -> None:
        self._begin(locals())

    @property
    def contradictions(self) -> list[str]:
        """As for any agent, and where the samples contradict `controller` most clearly."""
        return super().contradictions + self._against_controller()

    def _against_controller(self) -> list[str]:
        if (state := self._state_against_controller()) is None:
            return []
        declared = f"controller={self.options['controller']!r}"
        return [f"the samples contradict {declared}: in state {self.states[state]!r} the other side has a say"]

    def policy(self, **options: Any) -> Policy:
        """The policy to deploy, as `Agent.policy`: by the pooled samples, unless they contradict `controller`."""
        self._warn_of_contradictions(stacklevel=2)
        return super().policy(**options)

    def _warn_of_contradictions(self, stacklevel: int) -> None:
        for contradiction in self._against_controller():
            message = f"{contradiction}, so LSG stops pooling them and learns as RMax does"
            warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)
