"""R-MAX (Brafman and Tennenholtz, 2002)."""

from typing import Any, Literal, Self

from rmax._support.checks import LEFT_OUT
from rmax.agents.base import Agent, learner
from rmax.model.continuous import Continuous, require_listed
from rmax.model.dynamics import Dynamics
from rmax.model.factors import Factors
from rmax.model.game import Game, game_from_native
from rmax.model.labels import Space
from rmax.model.names import Names
from rmax.model.policy_arguments import Rule
from rmax.theory.guarantee import Guarantee


@learner
class RMax(Agent):
    """R-MAX: play a maximin policy of a model in which every entry not yet known pays the highest reward for ever.

    No option is required. Without `known_after`, entries are known by degree: one with `n` visits pays its mean reward
    plus a bonus that fades with `n` and grows slowly with time. With neither `discount` nor `horizon`, the discount
    rises towards 1, so the aim is reward per step where play goes on, and each episode's total where it ends.
    The paper's repeated-game form is `RMax(1, A, B, r_max=..., horizon=1, known_after=1)`.

    Args:
        r_max: The highest reward. A higher one is refused, as is one below `r_min`. Without it, it is guessed.
        horizon: The steps that a plan looks ahead.
        discount: What a reward is worth for each step that it is later.
        known_after: The visits that make an entry known, as in the paper.
        v_max: A cap on every entry's value in the plan. A true one cuts needless exploration.
        tolerance: The reward per step that planning may give up. By default it is at most a thousandth of the best
            rewards, and far less in states whose values are nearly flat.
        baseline: A rule for an MDP, as in `evaluate`. The agent plays it where it knows nothing, explores little, and
            leaves it only on evidence.
        on_change: What it does when later samples contradict earlier ones: only `"report"` that in `contradictions`, or
            also `"restart"` as `forget` does.
        seed: Decides ties and draws.

    Examples:
        >>> agent = rmax.RMax(None, ["left", "right"], seed=0)
        >>> for _ in range(100):
        ...     door = agent.act("hall")
        ...     agent.observe("hall", door, 1 if door == "right" else 0, "hall")
        >>> agent.policy().act("hall")
        'right'
    """

    _special_states = Factors, Dynamics, Continuous

    def __init__(
        self,
        n_states: Space | Factors | Dynamics | Continuous,
        n_actions: Space = LEFT_OUT,
        n_adversary_actions: Space = 1,
        *,
        r_max: float | None = None,
        r_min: float | None = None,
        horizon: int | None = None,
        discount: float | None = None,
        known_after: int | None = None,
        v_max: float | None = None,
        tolerance: float | None = None,
        baseline: Rule | None = None,
        on_change: Literal["report", "restart"] = "report",
        seed: int | None = None,
    ) -> None:
        self._begin(locals())

    @classmethod
    def with_guarantee(
        cls,
        n_states: int,
        n_actions: int,
        n_adversary_actions: int = 1,
        *,
        r_max: float,
        r_min: float = 0.0,
        horizon: int,
        epsilon: float,
        delta: float,
        bound: str = "weissman",
        seed: int | None = None,
    ) -> Self:
        """R-MAX from the paper's own inputs.

        With probability `1 - delta`, its average reward comes within `2 * epsilon` of the best that a policy whose
        `epsilon`-return mixing time is `horizon` can guarantee. `bound="paper"` uses the paper's threshold; the
        default keeps the same promise with a far smaller one. A reward outside `[r_min, r_max]` is refused.
        """
        given: dict[str, Any] = {"r_max": r_max, "r_min": r_min, "horizon": horizon}
        sizes = n_states, n_actions, n_adversary_actions
        given |= Guarantee(sizes, epsilon=epsilon, delta=delta, **given).options(bound)
        return cls(*sizes, seed=seed, **given)

    @property
    def r_max(self) -> float:
        """The `r_max` in force now."""
        r_max = self._in_force()["r_max"]
        assert r_max is not None
        return r_max

    def model(self) -> Game:
        """The optimistic model, without the cap `v_max`. Its last state is G0."""
        require_listed(self._names.states, "model()")
        sizes = self._names.sizes
        native = self._model(sizes.states, (sizes.actions, sizes.adversary_actions))
        # G0 needs an action for each side, even before any has been seen.
        names = Names.of(self._names.states.with_spare("G0"), self.actions or 1, self.adversary_actions or 1)
        return game_from_native(native, names)
