"""`Policy`: a strategy for every state.

The functions below the class are the internal API: how the rest of rmax builds a policy, and sees one by index.
"""

import copy
import random
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rmax import _core
from rmax._support import checks
from rmax._support.atomic import Location
from rmax._support.checks import Floats
from rmax._support.pickling import State, public, upgraded, versioned
from rmax.model import frames
from rmax.model.game import Game, any_native_game, names_of, require_game
from rmax.model.labels import Labels, Space, lost_function
from rmax.model.matching import translation
from rmax.model.names import Names, labels_from_description
from rmax.model.policy_tables import is_labelled, policy_array

Support = list[tuple[int, float]]
"""A strategy, as the index and the probability of each action that it plays."""


@public("rmax")
class Policy:
    """How one side plays every state. It goes wherever an agent or an adversary goes, and does not learn.

    A policy with a horizon has a clock, which `observe` moves and which starts over when it runs out or an episode
    ends. Without calls to `observe`, it always plays its first step.

    `state in policy` says whether it has a strategy of its own there; elsewhere it plays the legal actions uniformly.
    `numpy.asarray(policy)` gives the probabilities back, and such an array can stand in for a policy. It goes by
    position in a game's labels, where a policy goes by its own labels.

    Args:
        probabilities: Shape (S, A), or (T, S, A) with `[0]` played first. Or, by label: a data frame (S, A), a series
            of actions, or a table as `to_table` gives.
        states: Labels, in place of `0 .. S - 1`. `actions` is alike.
        seed: For the draws of `act`.

    Examples:
        >>> policy = rmax.Policy([[1, 0], [0.25, 0.75]], states=["new", "worn"], actions=["run", "repair"])
        >>> policy.act("new")
        'run'
        >>> policy.strategy("worn")
        array([0.25, 0.75])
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
        probabilities, states, actions = policy_array(probabilities, states, actions)
        array = checks.floats("probabilities", probabilities)
        if array.ndim not in (2, 3) or array.size == 0:
            raise ValueError(f"a policy must have shape (S, A) or (T, S, A), and not be empty, but has {array.shape}")
        horizon = len(array) if array.ndim == 3 else None
        n_states, n_actions = array.shape[-2:]
        names = Names.of(n_states if states is None else states, n_actions if actions is None else actions, 1)
        if (labelled := (len(names.states), len(names.actions))) != (n_states, n_actions):
            raise ValueError(f"the labels are for the shape {labelled}, but the policy has {array.shape}")
        native = _core.Policy(array.ravel(), n_states, n_actions, horizon, names)
        self.discount = None
        self._set_up(native, names.states, names.actions, checks.seed(seed))

    def _set_up(self, native: _core.Policy, states: Labels, actions: Labels, seed: int | None) -> None:
        self._native = native
        self._states = states
        self._actions = actions
        self._step = 0
        self._seed = seed
        # Seeding a generator is slow beside making a policy, so it waits for the first draw.
        self._random: random.Random | None = None

    @property
    def states(self) -> Sequence[Hashable]:
        """The labels of the states, in the order of its array."""
        return self._states.sequence

    @property
    def actions(self) -> Sequence[Hashable]:
        """The labels of the actions."""
        return self._actions.sequence

    @property
    def horizon(self) -> int | None:
        """The steps that it was planned for, or `None` if it is stationary."""
        return self._native.horizon

    def seed(self, seed: int | None) -> "Policy":
        """Restart the draws of `act` from `seed`, and return the policy."""
        self._seed = checks.seed(seed)
        self._random = None
        return self

    def strategy(self, state: Any, legal: Any = None, *, step: int | None = None) -> Floats:
        """The probability of each action in `state`, at `step` of an episode or else now.

        In a state that the policy knows nothing of, all `legal` actions are equally likely. Any of them that are
        not among `actions` come after those, in this one result.
        """
        step = self._step if step is None else checks.count("step", step, least=0)
        actions, support = self._support(state, self._states.find(state), legal, step)
        return dense_strategy(support, len(actions))

    def act(self, state: Any, legal: Any = None, adversary_legal: Any = None) -> Any:
        """Draw an action for `state`."""
        return self._draw(*self._support(state, self._states.find(state), legal, self._step))

    def act_many(self, states: Any, legal: Any = None, *, steps: ArrayLike | None = None) -> Any:
        """Draw an action for each of `states`, as `act` on each in turn would.

        Args:
            legal: A mask for each state.
            steps: How far each state's episode has gone. A policy with a horizon needs this in place of its one clock.

        Returns:
            An array of integers if the actions were given as a count, and otherwise a list.

        Examples:
            >>> rmax.Policy([[1, 0], [0, 1]]).act_many([1, 0, 1])
            array([1, 0, 1])
        """
        states = frames.plain(states)
        indices = self._states.find_all("states", states)
        if legal is not None and len(legal := frames.plain(legal)) != len(indices):
            raise ValueError(f"legal has {len(legal)} items, but states has {len(indices)}")
        clocks = self._clocks(steps, len(indices))
        pure = self._native.pure_actions(indices, clocks)
        is_settled = pure != _core.NOWHERE
        if isinstance(legal, np.ndarray) and legal.shape[1:] == (len(self._actions),) and not self._actions.grows:
            is_settled[is_settled] = checks.flags("legal", legal, legal.shape)[is_settled, pure[is_settled]]
        elif legal is not None:
            is_settled[:] = False
        actions: Any = pure.astype(np.int64)
        if self._actions.items is not None:
            actions = [self._actions.form(action) if action != _core.NOWHERE else None for action in pure.tolist()]
        for at in np.flatnonzero(~is_settled).tolist():
            mask = None if legal is None else legal[at]
            actions[at] = self._draw(*self._support(states[at], int(indices[at]), mask, int(clocks[at])))
        return actions

    def _clocks(self, steps: ArrayLike | None, count: int) -> NDArray[np.uint64]:
        if steps is None:
            if (self.horizon or 1) > 1:
                raise ValueError("the policy has a horizon, so give steps: how far each state's episode has gone")
            return np.zeros(count, np.uint64)
        clocks = np.asarray(steps)
        if clocks.shape != (count,) or (count and (clocks.dtype.kind not in "iu" or clocks.min() < 0)):
            raise ValueError(f"steps must have an integer from 0 for each of the {count} states")
        return clocks.astype(np.uint64)

    def _draw(self, actions: Labels, support: Support) -> Any:
        if len(support) == 1:
            ((action, _),) = support
        else:
            self._random = self._random or random.Random(self._seed)
            indices, probabilities = zip(*support, strict=True)
            (action,) = self._random.choices(indices, probabilities)
        return actions.form(action)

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
        duration: float = 1.0,
    ) -> None:
        """Move the clock on by one step."""
        self._step = 0 if terminated or truncated else self._step + 1

    def start_episode(self) -> None:
        """Set the clock back."""
        self._step = 0

    def for_game(self, game: Game) -> "Policy":
        """The policy as it plays `game`: with the game's labels, and only legal actions in states that it never met."""
        require_game(game)
        names = names_of(game)
        fitted = fit_policy(self, game, adversary=False)
        return policy_from_native(fitted, names.states, names.actions, self.discount, self._seed)

    def to_table(self) -> dict[str, NDArray[Any]]:
        """The columns `state`, `action` and `probability`, with a row for each action that is played.

        With a horizon above 1, `step` comes first.
        """
        places, probability = self._native.to_sparse()
        step, state, action = places.reshape(-1, 3).T
        columns = {"state": self._states.take(state), "action": self._actions.take(action), "probability": probability}
        return {"step": step.astype(np.int64)} | columns if (self.horizon or 1) > 1 else columns

    def save(self, path: Location) -> None:
        """Write it to a file that `load` reads, in every later release too. Its clock and its draws start over."""
        from rmax.files.checkpoint import policy_file

        policy_file.write(path, self, self._seed)

    def __contains__(self, state: Any) -> bool:
        """Whether it has a strategy of its own for `state`. Elsewhere it plays uniformly."""
        if self._states.key is lost_function:
            lost_function(state)
        try:
            index = self._states.find(state)
        except (TypeError, ValueError):
            return False
        return index is not None and self._native.knows(index)

    def _support(self, state: Any, index: int | None, legal: Any, step: int) -> tuple[Labels, Support]:
        """The strategy of `state`, which is at `index`, and the labels that its indices refer to."""
        support = [] if index is None else self._native.strategy(index, step)
        if legal is None and support:
            return self._actions, support
        # `legal` may bring new labels, which a policy does not keep.
        actions = self._actions.copy() if self._actions.grows else self._actions
        allowed = range(len(actions)) if legal is None else actions.allowed(legal, "legal")
        if not allowed:
            raise ValueError(f"there is no legal action in state {state!r}")
        kept = [(action, probability) for action, probability in support if action in allowed]
        kept = kept or [(action, 1.0) for action in allowed]
        total = sum(probability for _, probability in kept)
        return actions, [(action, probability / total) for action, probability in kept]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Policy is stored compactly, so its array is always a copy")
        shape = (len(self._states), len(self._actions))
        array = self._native.to_dense(*shape).reshape(shape if self.horizon is None else (self.horizon, *shape))
        return array if dtype is None else array.astype(dtype)

    def __copy__(self) -> Self:
        """It shares the strategies and the labels, which never change, and has a clock and draws of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _random=copy.copy(self._random))
        return twin

    def __getstate__(self) -> State:
        attributes = dict(vars(self))
        generator = attributes.pop("_random")
        return versioned(
            {
                "strategies": attributes.pop("_native").to_bytes(),
                "states": attributes.pop("_states").describe(),
                "actions": attributes.pop("_actions").describe(),
                "step": attributes.pop("_step"),
                "seed": attributes.pop("_seed"),
                "generator": None if generator is None else generator.getstate(),
                "attributes": attributes,
            }
        )

    def __setstate__(self, state: State) -> None:
        state = upgraded("policy", state)
        vars(self).update(state["attributes"])
        states = labels_from_description("state", state["states"])
        actions = labels_from_description("action", state["actions"])
        self._set_up(_core.Policy.from_bytes(state["strategies"]), states, actions, state["seed"])
        self._step = state["step"]
        if state["generator"] is not None:
            self._random = random.Random()
            self._random.setstate(state["generator"])

    def __repr__(self) -> str:
        clock = "" if self.horizon is None else f", horizon {self.horizon}"
        return f"<Policy: {len(self._states)} states, {len(self._actions)} actions{clock}>"


def native_policy(policy: Policy) -> _core.Policy:
    """The strategies, by the policy's own indices. `fit_policy` gives them by a game's."""
    return policy._native  # noqa: SLF001


def policy_labels(policy: Policy) -> tuple[Labels, Labels]:
    """The labels of its states, and of its actions."""
    return policy._states, policy._actions  # noqa: SLF001


def policy_from_native(
    native: _core.Policy, states: Labels, actions: Labels, discount: float | None, seed: int | None = None
) -> Policy:
    policy = Policy.__new__(Policy)
    policy.discount = discount
    policy._set_up(native, states.copy(), actions.copy(), seed)  # noqa: SLF001
    return policy


def fit_policy(policy: Policy, game: Game, *, adversary: bool) -> _core.Policy:
    """The same policy by `game`'s indices, over exactly the legal actions that its side has there."""
    owner = "the adversary's policy" if adversary else "the policy"
    names = names_of(game)
    states, actions = policy_labels(policy)
    state_in_policy = translation(states, names.states, owner, lambda: game.legal.any(axis=1))
    game_actions = names.adversary_actions if adversary else names.actions
    # It need not have the actions that it never plays, as long as all of its own are the game's.
    action_in_policy = translation(
        actions, game_actions, owner, lambda: not set(actions.sequence) <= set(game_actions.sequence)
    )
    action_in_game = None
    if action_in_policy is not None:
        is_shared = action_in_policy != _core.NOWHERE
        action_in_game = np.full(len(actions), _core.NOWHERE, np.uint32)
        action_in_game[action_in_policy[is_shared]] = np.flatnonzero(is_shared)
    return native_policy(policy).fitted(any_native_game(game), adversary, state_in_policy, action_in_game, names)


def dense_strategy(support: Support, n_actions: int) -> Floats:
    strategy = np.zeros(n_actions)
    for action, probability in support:
        strategy[action] = probability
    return strategy


def as_policy(name: str, policy: Any, kinds: str = "a Policy") -> Policy:
    """`policy` itself, or the `Policy` of an array of probabilities. `kinds` is what an error says that it may be."""
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, list | tuple | np.ndarray) and not is_labelled(policy):
        advice = "; pass its .policy()" if isinstance(policy, _core.Agent) else ""
        if hasattr(policy, "adversary_policy"):
            advice = "; pass its .adversary_policy" if name == "adversary" else "; pass its .policy"
        raise TypeError(f"{name} must be {kinds} or an array of probabilities, not {type(policy).__name__}{advice}")
    made = Policy(policy)
    for labels in policy_labels(made):
        labels.are_positions = not is_labelled(policy)
    return made
