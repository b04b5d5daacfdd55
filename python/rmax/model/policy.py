"""`Policy`: a strategy for every state."""

import copy
import random
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rmax import _core
from rmax._support import checks
from rmax._support.checks import Floats
from rmax.model.game import Game, require_game
from rmax.model.labels import Labels, Names, Space


class Policy:
    """How one side plays every state. It goes wherever an agent or an adversary goes, and does not learn.

    A policy with a horizon has a clock, which `observe` moves and which starts over when it runs out or an episode
    ends. Without calls to `observe`, it always plays its first step.

    Args:
        probabilities: Shape (S, A), or (T, S, A) with `[0]` played first.
        states: Labels, in place of `0 .. S - 1`. `actions` is alike.
        seed: For the draws of `act`.
    """

    discount: float | None
    """The discount that the policy was planned with, if any."""

    player: Hashable = None
    """The seat that it was learned in, if that was in a PettingZoo environment."""

    def __init__(
        self,
        probabilities: ArrayLike,
        *,
        states: Space = None,
        actions: Space = None,
        seed: int | None = None,
    ) -> None:
        weights = checks.floats("probabilities", probabilities)
        if weights.ndim not in (2, 3) or weights.size == 0:
            raise ValueError(f"a policy must have shape (S, A) or (T, S, A), and not be empty, but has {weights.shape}")
        *steps, n_states, n_actions = weights.shape
        names = Names.of(n_states if states is None else states, n_actions if actions is None else actions, 1)
        if names.sizes[:2] != (n_states, n_actions):
            raise ValueError(f"the labels are for the shape {names.sizes[:2]}, but the policy has {weights.shape}")
        native = _core.Policy(weights.ravel(), n_states, n_actions, steps[0] if steps else None, names)
        self._adopt(native, names.states, names.actions, None, checks.seed(seed))

    @staticmethod
    def _of(
        native: _core.Policy, states: Labels, actions: Labels, discount: float | None, seed: int | None = None
    ) -> "Policy":
        policy = Policy.__new__(Policy)
        policy._adopt(native, states.copy(), actions.copy(), discount, seed)
        return policy

    def _adopt(
        self, native: _core.Policy, states: Labels, actions: Labels, discount: float | None, seed: int | None
    ) -> None:
        self._native, self._states, self._actions, self.discount = native, states, actions, discount
        self._step, self._seed = 0, seed
        self._random: random.Random | None = None

    @property
    def states(self) -> Sequence[Hashable]:
        return self._states.sequence

    @property
    def actions(self) -> Sequence[Hashable]:
        return self._actions.sequence

    @property
    def horizon(self) -> int | None:
        return self._native.horizon

    def seed(self, seed: int | None) -> "Policy":
        """Restart the draws of `act` from `seed`, and return the policy."""
        self._seed, self._random = checks.seed(seed), None
        return self

    def strategy(self, state: Any, legal: Any = None, *, step: int | None = None) -> Floats:
        """The probability of each action in `state`, at `step` of an episode or else now.

        In a state that the policy knows nothing of, all `legal` actions are equally likely.
        """
        support = self._support(state, legal, step)
        strategy = np.zeros(len(self._actions))
        for action, probability in support:
            strategy[action] = probability
        return strategy

    def act(self, state: Any, legal: Any = None, adversary_legal: Any = None) -> Any:
        """Draw an action for `state`."""
        support = self._support(state, legal, None)
        if len(support) == 1:
            return self._actions.form(support[0][0])
        self._random = self._random or random.Random(self._seed)
        actions, probabilities = zip(*support, strict=True)
        return self._actions.form(self._random.choices(actions, probabilities)[0])

    def observe(
        self,
        state: Any,
        action: Any,
        reward: float,
        next_state: Any,
        *,
        adversary_action: Any = None,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        """Move the clock on by one step."""
        self._step = 0 if terminated or truncated else self._step + 1

    def start_episode(self) -> None:
        """Set the clock back."""
        self._step = 0

    def for_game(self, game: Game) -> "Policy":
        """The policy as it plays `game`: with the game's labels, and only legal actions in states that it never met."""
        require_game(game)
        names = game._names
        return Policy._of(self._fitted(game, adversary=False), names.states, names.actions, self.discount, self._seed)

    def _support(self, state: Any, legal: Any, step: int | None) -> list[tuple[int, float]]:
        index = self._states.find(state)
        step = self._step if step is None else checks.count("step", step, least=0)
        support = [] if index is None else self._native.strategy(index, step)
        if legal is None and support:
            return support
        allowed = range(len(self._actions)) if legal is None else self._actions.allowed(legal, "legal")
        if not allowed:
            raise ValueError(f"there is no legal action in state {state!r}")
        kept = [pair for pair in support if pair[0] in allowed] or [(action, 1.0) for action in allowed]
        total = sum(weight for _, weight in kept)
        return [(action, weight / total) for action, weight in kept]

    def _fitted(self, game: Game, *, adversary: bool) -> _core.Policy:
        """The same policy over exactly the legal actions that its side has in `game`."""
        owner = "the adversary's policy" if adversary else "the policy"
        theirs = game._names.adversary_actions if adversary else game._names.actions
        states, found = (
            self._states.translation(game._names.states, owner),
            self._actions.translation(theirs, owner),
        )
        actions = None
        if found is not None:
            actions = np.full(len(self._actions), _core.NOWHERE, np.uint32)
            actions[found[found != _core.NOWHERE]] = np.flatnonzero(found != _core.NOWHERE)
        return self._native.fitted(game._native, adversary, states, actions, game._names)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Policy is stored compactly, so its array is always a copy")
        shape = (len(self._states), len(self._actions))
        weights = self._native.to_dense(*shape).reshape(shape if self.horizon is None else (self.horizon, *shape))
        return weights if dtype is None else weights.astype(dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": self._native.to_bytes(), "_random": copy.copy(self._random)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_core.Policy.from_bytes(state["_native"]))

    def __repr__(self) -> str:
        clock = "" if self.horizon is None else f", horizon {self.horizon}"
        return f"<Policy: {len(self._states)} states, {len(self._actions)} actions{clock}>"


def as_policy(name: str, policy: object, kinds: str = "a Policy") -> Policy:
    """`policy` itself, or the `Policy` of an array of probabilities. `kinds` is what an error says that it may be."""
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, list | tuple | np.ndarray):
        advice = "; pass its .policy()" if isinstance(policy, _core.Agent) else ""
        if hasattr(policy, "adversary_policy"):
            advice = "; pass its .adversary_policy" if name == "adversary" else "; pass its .policy"
        raise TypeError(f"{name} must be {kinds} or an array of probabilities, not {type(policy).__name__}{advice}")
    return Policy(policy)
