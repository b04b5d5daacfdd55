"""Self-play: one learner in both seats."""

from typing import Any

from rmax.agents.base import Agent, learner
from rmax.agents.rules import as_baseline
from rmax.model.labels import Space
from rmax.model.policy import Policy
from rmax.model.policy_arguments import Rule


class BothSeats(Agent):
    """A learner that chooses the adversary's action too."""

    _options_from_env = ("r_min", "r_max")

    def act(self, state: Any, legal: Any = None, adversary_legal: Any = None) -> tuple[Any, Any]:
        """Draw the agent's action and the adversary's. Give both to `observe`, with the agent's reward."""
        return super().act(state, legal, adversary_legal), self._adversary_action(state)

    def act_many(self, states: Any, legal: Any = None, adversary_legal: Any = None, *, environments: Any = None) -> Any:
        """As for any agent, but it returns the agent's actions and the adversary's, as a pair."""
        actions = super().act_many(states, legal, adversary_legal, environments=environments)
        return actions, self._names.adversary_actions.forms_of(self._adversary_actions())

    def adversary_policy(self, *, baseline: Rule | str | None = None) -> Policy:
        """The policy to deploy in the adversary's seat. Its states are the agent's.

        Args:
            baseline: What it follows in states never played, as in `policy`.
        """
        return self._labelled(self._adversary_policy(), as_baseline(baseline, self._names.swapped()), is_adversary=True)


@learner
class SelfPlay(BothSeats):
    """Learns the equilibrium of a game in which you control both seats.

    It bounds each Q-value by its estimate plus and minus an exploration bonus. The agent plays the maximin of the upper
    bounds, and the adversary the minimax of the lower ones. `simulate` and `compare` need no adversary for it; given
    one, it plays its own seat only.

    Args:
        r_min: The lowest reward. A lower one is refused. By default it is guessed from the rewards seen, as is `r_max`.
        horizon: The steps that a plan looks ahead.
        discount: What a reward is worth for each step that it is later. Without it or a horizon, it rises towards 1.
        seed: Decides the draws.

    Examples:
        >>> game = rmax.games.rock_paper_scissors()
        >>> agent = rmax.SelfPlay.for_env(game, seed=0)
        >>> run = rmax.simulate(game, agent, 1000, seed=0)
        >>> agent.policy().strategy(0).round(2)
        array([0.33, 0.33, 0.33])
    """

    def __init__(
        self,
        n_states: Space,
        n_actions: Space,
        n_adversary_actions: Space,
        *,
        r_min: float | None = None,
        r_max: float | None = None,
        horizon: int | None = None,
        discount: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._begin(locals())
