"""The learners: R-MAX, and E3 and minimax-Q to compare it with."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from rmax import _core
from rmax._support import checks
from rmax._support.atomic import Location
from rmax._support.checks import Flags, Floats
from rmax.adapters import live as _live
from rmax.agents import logs
from rmax.files import checkpoint
from rmax.model.game import Game
from rmax.model.labels import Labels, Names, Space
from rmax.model.policy import Policy
from rmax.theory.guarantee import guaranteed_options


@dataclass(frozen=True)
class Stats:
    """An agent's counters."""

    steps: int
    """The steps observed."""
    known: int
    """The entries that are known now. `MinimaxQ` counts those that it has tried."""
    replans: int
    """The times that the plan was brought up to date."""
    stage_games: int
    """The stage games looked at."""
    lp_solves: int
    """Those among them that needed an LP."""


class Agent(_core.Agent):
    """What all learners share. Call `act` and `observe` in turn, or hand the agent to `simulate`.

    Each of `n_states`, `n_actions` and `n_adversary_actions` is a count, a list of labels, or `None` for any
    hashable labels as they appear. With actions of `None`, `act` needs each new state's legal ones.
    """

    _algorithm: ClassVar[str]
    _names: Names

    player: Hashable = None
    """Its seat, if it was made for a PettingZoo environment."""

    def _begin(self, spaces: tuple[Space | Labels, ...], seed: int | None, **options: float | None) -> None:
        names = Names.of(*spaces)
        actions = [None if labels.grows else len(labels) for labels in (names.actions, names.adversary_actions)]
        self._start(self._algorithm, options, actions, checks.seed(seed), names)
        self._names = names

    @classmethod
    def for_env(
        cls, env: Any, *, state: Callable[[Any], Hashable] | None = None, player: Hashable = None, **options: Any
    ) -> Self:
        """An agent for a `Game`, or for a Gymnasium or PettingZoo environment, whose raw observations it then takes.

        `env` gives the states, the actions and, where it is known, `r_max`.

        Args:
            state: A function from an observation to a hashable state. It is needed if the observations are not finite.
            player: The agent's seat in a PettingZoo environment; by default the first.
        """
        r_max: float | None
        if isinstance(env, Game):
            if state is not None or player is not None:
                raise ValueError("state and player are for live environments; a Game's other seat is game.swapped()")
            names, r_max = env._names, env.r_max
        else:
            live = _live.connect(env, player)
            names, r_max, player = live.names(state), live.r_max(), live.player
        known = {"r_max": r_max} if issubclass(cls, RMax) else {}
        agent = cls(names.states, names.actions, names.adversary_actions, **(known | options))
        agent.player = player
        return agent

    @property
    def states(self) -> Sequence[Hashable]:
        """The labels of the states so far, in the order of every array."""
        return self._names.states.sequence

    @property
    def actions(self) -> Sequence[Hashable]:
        return self._names.actions.sequence

    @property
    def adversary_actions(self) -> Sequence[Hashable]:
        return self._names.adversary_actions.sequence

    @property
    def options(self) -> dict[str, Any]:
        """The options as they were given, with the seed in use. `None` marks one that was left out."""
        options, seed = self._options()
        return {**options, "seed": seed}

    @property
    def discount(self) -> float | None:
        discount: float | None = self._options()[0]["discount"]
        return discount

    @property
    def horizon(self) -> int | None:
        """The horizon in force now."""
        settings = self._settings()
        return None if settings is None else settings[1]

    @property
    def known_after(self) -> int:
        """The visits that make an entry known now."""
        settings = self._settings()
        return 1 if settings is None else settings[2]

    @property
    def stats(self) -> Stats:
        return Stats(*self._stats())

    @property
    def known(self) -> Flags:
        """Booleans (S, A, B): the entries that are known."""
        known = np.zeros(self._names.sizes, bool)
        known[*self._known().reshape(-1, 3).T] = True
        return known

    def strategy(self, state: Any, legal: Any = None, adversary_legal: Any = None) -> Floats:
        """The probability of each action that `act` would draw from now."""
        support = self._strategy(state, legal, adversary_legal)
        strategy = np.zeros(len(self._names.actions))
        for action, probability in support:
            strategy[action] = probability
        return strategy

    def policy(self) -> Policy:
        """The policy to deploy: the best by all samples so far, without exploration."""
        options = self.options
        names = self._names
        policy = Policy._of(self._policy(), names.states, names.actions, options["discount"], options["seed"])
        policy.player = self.player
        return policy

    def observe_many(
        self,
        states: Any,
        actions: Any,
        rewards: ArrayLike,
        next_states: Any,
        *,
        adversary_actions: Any = None,
        terminated: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        legal: Any = None,
        adversary_legal: Any = None,
    ) -> None:
        """Learn from logged steps, just as `observe` on each in turn would. If one is refused, none is learned.

        Each argument has an item per step. `legal` and `adversary_legal` hold each step's mask.
        """
        log = {"states": states, "actions": actions, "rewards": rewards, "next_states": next_states}
        log |= {"adversary_actions": adversary_actions, "terminated": terminated, "truncated": truncated}
        log |= {"legal": legal, "adversary_legal": adversary_legal}
        self._observe_many(lambda: logs.to_steps(self._names, log))

    def save(self, path: Location) -> None:
        """Write all that the agent is to a file, from which `load` resumes it. A failure leaves the old file whole."""
        self._write(path, *self._save())

    def _write(self, path: Location, durable: bytes, plan: bytes) -> None:
        checkpoint.write(path, checkpoint.Checkpoint(self._algorithm, self._names, self.player, durable, plan))

    def __reduce__(self) -> tuple[Any, ...]:
        return _core.Agent.__new__, (type(self),), (*self._save(), vars(self))

    def __setstate__(self, state: tuple[bytes, bytes, dict[str, Any]]) -> None:
        durable, plan, attributes = state
        # The labels are copied so that a shallow copy of the agent cannot add to the original's.
        names = Names.of(*vars(attributes["_names"]).values())
        self._load(self._algorithm, durable, plan, names.sizes, names)
        vars(self).update(attributes, _names=names)

    def __repr__(self) -> str:
        states, actions, replies = self._names.sizes
        options = ", ".join(f"{name}={value}" for name, value in self.options.items() if value is not None)
        stats = self.stats
        made = f"{type(self).__name__}({states}, {actions}, {replies}, {options})"
        return f"<{made}: {stats.known} entries known after {stats.steps} steps>"


class RMax(Agent):
    """R-MAX: play a maximin policy of a model in which every entry not yet known pays the highest reward for ever.

    Whichever of `r_max`, `known_after` and (without a discount) `horizon` is left out grows as the run goes on.
    The repeated-game form is `RMax(1, A, B, horizon=1, known_after=1)`.

    Args:
        r_max: The highest reward. A higher one is refused, as is one below `r_min`.
        horizon: The steps that a plan looks ahead.
        discount: What a reward is worth for each step that it is later.
        known_after: The visits that make an entry known.
        v_max: A cap on every entry's value in the plan. A true one cuts needless exploration.
        tolerance: The reward per step that planning may give up. By default it is a thousandth of the reward
            scale while entries keep becoming known, and tightens to exact once they stop.
        seed: Decides ties and draws.
    """

    _algorithm = "RMax"

    def __init__(
        self,
        n_states: Space,
        n_actions: Space,
        n_adversary_actions: Space = 1,
        *,
        r_max: float | None = None,
        r_min: float | None = None,
        horizon: int | None = None,
        discount: float | None = None,
        known_after: int | None = None,
        v_max: float | None = None,
        tolerance: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._begin(
            (n_states, n_actions, n_adversary_actions),
            seed,
            r_max=checks.optional_number("r_max", r_max),
            r_min=checks.optional_number("r_min", r_min),
            horizon=checks.optional_count("horizon", horizon),
            discount=checks.optional_number("discount", discount),
            known_after=checks.optional_count("known_after", known_after),
            v_max=checks.optional_number("v_max", v_max),
            tolerance=checks.optional_number("tolerance", tolerance),
        )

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

        With chance `1 - delta`, its average reward comes within `2 * epsilon` of the best that a policy whose
        `epsilon`-return mixing time is `horizon` can guarantee. `bound="paper"` uses the paper's threshold; the
        default keeps the same promise with a far smaller one. A reward outside `[r_min, r_max]` is refused.
        """
        given: dict[str, Any] = {"r_max": r_max, "r_min": r_min, "horizon": horizon}
        sizes = n_states, n_actions, n_adversary_actions
        given |= guaranteed_options(sizes, epsilon=epsilon, delta=delta, bound=bound, **given)
        return cls(*sizes, seed=seed, **given)

    @property
    def r_max(self) -> float:
        """The `r_max` in force now."""
        settings = self._settings()
        assert settings is not None
        return settings[0]

    def model(self) -> Game:
        """The optimistic model, without the cap `v_max`. Its last state is G0."""
        names = self._names
        n_states, *actions = names.sizes
        native = self._model(n_states, actions)
        sides = (labels.sequence or 1 for labels in (names.actions, names.adversary_actions))
        return Game.__new__(Game)._adopt(native, Names.of(names.states.with_spare("G0"), *sides))


class E3(Agent):
    """E3 (Kearns and Singh, 2002), R-MAX's predecessor, for MDPs.

    A state is known once each action has been tried `known_after` times. In an unknown state it takes the
    least-tried action. In a known one it follows the policy that best escapes the known states if that policy's
    (discounted) chance of doing so is above `threshold`, and otherwise exploits. `known_after` and `horizon`
    grow as `RMax`'s do if they are left out.
    """

    _algorithm = "E3"

    def __init__(
        self,
        n_states: Space,
        n_actions: Space,
        n_adversary_actions: Space = 1,
        *,
        horizon: int | None = None,
        discount: float | None = None,
        known_after: int | None = None,
        threshold: float = 0.01,
        seed: int | None = None,
    ) -> None:
        self._begin(
            (n_states, n_actions, n_adversary_actions),
            seed,
            horizon=checks.optional_count("horizon", horizon),
            discount=checks.optional_number("discount", discount),
            known_after=checks.optional_count("known_after", known_after),
            threshold=checks.number("threshold", threshold),
        )


class MinimaxQ(Agent):
    """Minimax-Q (Littman, 1994), which is Q-learning when the adversary has one action.

    Args:
        discount: What a reward is worth for each step that it is later.
        exploration: The chance of a uniformly random action.
        learning_rate: The first step's; it is multiplied by `decay` after each step. By default each entry has
            its own, `visits ** -0.6`.
        initial_value: What every entry is taken to be worth at first.
        seed: Decides the draws.
    """

    _algorithm = "MinimaxQ"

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
        self._begin(
            (n_states, n_actions, n_adversary_actions),
            seed,
            discount=checks.number("discount", discount),
            exploration=checks.number("exploration", exploration),
            learning_rate=checks.optional_number("learning_rate", learning_rate),
            decay=checks.number("decay", decay),
            initial_value=checks.number("initial_value", initial_value),
        )


def load(path: Location, *, state: Callable[[Any], Hashable] | None = None) -> Agent:
    """The agent that was saved to `path`. It goes on exactly as it would have.

    Args:
        state: The function that was given to `for_env`, since a file holds no code. Without it such an agent
            can be looked at, but cannot act.
    """
    kinds = {kind._algorithm: kind for kind in (RMax, E3, MinimaxQ)}
    saved = checkpoint.read(path, state)
    with checkpoint.checking(path):
        agent = Agent.__new__(kinds[saved.algorithm])
        agent.__setstate__((saved.durable, saved.plan, {"_names": saved.names, "player": saved.player}))
    return agent
