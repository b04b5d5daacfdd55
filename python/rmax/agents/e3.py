"""E3, to compare R-MAX with."""

from rmax.agents.base import Agent, learner
from rmax.model.factors import Factors
from rmax.model.labels import Space


@learner
class E3(Agent):
    """E3 (Kearns and Singh, 2002), R-MAX's predecessor, for MDPs.

    A state is known once each action has been tried `known_after` times. In an unknown state it takes the
    least-tried action. In a known one it follows the policy that best escapes the known states if that policy's
    (discounted) probability of doing so is above `threshold`, and otherwise exploits. If `known_after` is left
    out it grows with the steps, and with neither `discount` nor `horizon` the discount rises as `RMax`'s does.
    """

    _special_states = (Factors,)

    def __init__(
        self,
        n_states: Space | Factors,
        n_actions: Space,
        n_adversary_actions: Space = 1,
        *,
        horizon: int | None = None,
        discount: float | None = None,
        known_after: int | None = None,
        threshold: float = 0.01,
        seed: int | None = None,
    ) -> None:
        self._begin(locals())
