"""`Policy`: a strategy for every state.

The functions below the class are how the rest of rmax builds a policy. Those in `strategies` read one by index.
"""

import copy
import random
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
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
from rmax.model.labels import Labels, Space, freeze, lost_function
from rmax.model.names import Names, labels_from_description
from rmax.model.policy_q_values import LazyQValues
from rmax.model.policy_tables import policy_array
from rmax.model.rules import Support
from rmax.model.strategies import UNIFORM, Baseline, Strategies, dense_strategy, fit_policy


@public("rmax")
class Policy(Strategies):
    """How one side plays every state. It goes wherever an agent or an adversary goes, and does not learn.

    A policy with a horizon has a clock, which `observe` moves and which starts over when it runs out or an episode
    ends. Without calls to `observe`, it always plays its first step.

    Under a mask, a learned or solved policy plays the best action that is left. `state in policy` says whether it has
    a strategy of its own there; `Agent.policy` says what a learned one does elsewhere.

    `numpy.asarray(policy)` gives the probabilities back, and such an array can stand in for a policy. An array
    matches a game's states and actions by position, but a policy matches them by label.

    Args:
        probabilities: Shape (S, A), or (T, S, A) with `[0]` played first. Or, by label: a data frame (S, A), a series
            of actions, a mapping from states to actions, or a table as `to_table` gives.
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
        probabilities: ArrayLike | Mapping[Any, Any],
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

        Any `legal` actions that are not among `actions` come after those, in this one result.
        """
        step = self._step if step is None else checks.count("step", step, least=0)
        actions, support = self._support(state, self._states.find(state), legal, step)
        return dense_strategy(support, len(actions))

    def act(self, state: Any, legal: Any = None, adversary_legal: Any = None) -> Any:
        """Draw an action for `state`. Given a mask or a set in `legal`, it plays the best action that is left."""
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
        states = frames.per_step("states", states)
        indices = self._states.find_all("states", states)
        legal = None if legal is None else frames.per_step("legal", legal, len(indices))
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
            state = freeze(states[at]) if isinstance(states, np.ndarray) and self._states.key is None else states[at]
            index = None if indices[at] == _core.NOWHERE else int(indices[at])
            actions[at] = self._draw(*self._support(state, index, mask, int(clocks[at])))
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
        """The policy as it plays `game`: with the game's labels, in every state, and uniformly where `act` raises."""
        require_game(game)
        names = names_of(game)
        fitted, states, actions = self._fitted(game, adversary=False)
        policy = policy_from_native(fitted, names.states, names.actions, self.discount, self._seed)
        policy._lazy_q_values = LazyQValues(lambda: fitted.with_preferences_of(self._with_q_values(), states, actions))  # noqa: SLF001
        return policy

    def to_table(self) -> dict[str, NDArray[Any]]:
        """The columns `state`, `action` and `probability`, with a row for each action that is played.

        With a horizon above 1, `step` comes first.
        """
        places, probability = self._completed().to_sparse()
        step, state, action = places.reshape(-1, 3).T
        columns = {"state": self._states.take(state), "action": self._actions.take(action), "probability": probability}
        return {"step": step.astype(np.int64)} | columns if (self.horizon or 1) > 1 else columns

    def save(self, path: Location) -> None:
        """Write it to a file that `load` reads, in every later release too. Its clock and its draws start over."""
        from rmax.files.checkpoint import policy_file

        policy_file.write(path, self)

    def __contains__(self, state: Any) -> bool:
        """Whether it has a strategy of its own for `state`."""
        if self._states.key is lost_function:
            lost_function(state)
        try:
            index = self._states.find(state)
        except (TypeError, ValueError):
            return False
        return index is not None and self._native.knows(index)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Policy is stored compactly, so its array is always a copy")
        shape = (len(self._states), len(self._actions))
        array = self._completed().to_dense(*shape).reshape(shape if self.horizon is None else (self.horizon, *shape))
        return array if dtype is None else array.astype(dtype)

    def __copy__(self) -> Self:
        """It shares the strategies and the labels, which never change, and has a clock and draws of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _random=copy.copy(self._random))
        return twin

    def __getstate__(self) -> State:
        attributes = dict(vars(self))
        generator = attributes.pop("_random")
        for derived in ("_native", "_lazy_q_values", "_neighbours"):
            attributes.pop(derived, None)
        return versioned(
            {
                "strategies": self._with_q_values().to_bytes(),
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


def policy_from_native(
    native: _core.Policy,
    states: Labels,
    actions: Labels,
    discount: float | None,
    seed: int | None = None,
    baseline: Baseline = UNIFORM,
) -> Policy:
    policy = Policy.__new__(Policy)
    policy.discount, policy._baseline = discount, baseline  # noqa: SLF001
    policy._set_up(native, states.copy(), actions.copy(), seed)  # noqa: SLF001
    return policy


def solved_policy(
    game: Game, native: _core.Policy, discount: float | None, values: Floats, *, adversary: bool
) -> Policy:
    """`values` are the solution's or, with a horizon, the final ones. For the reward per step they are empty."""
    names = names_of(game)
    policy = policy_from_native(native, names.states, names.actions_of(adversary), discount)
    if len(names.actions_of(adversary)) > 1:
        compute = partial(_core.with_preferences, native, any_native_game(game), adversary, discount, values)
        takes_one_sweep = native.horizon is None and discount is not None
        policy._lazy_q_values = LazyQValues(compute, game if takes_one_sweep else None)  # noqa: SLF001
    return policy


def saved_parts(policy: Policy) -> tuple[_core.Policy, int | None, Baseline]:
    """Its strategies with their Q-values, its seed and its baseline."""
    return policy._with_q_values(), policy._seed, policy._baseline  # noqa: SLF001


def copy_for_run(policy: Policy) -> Policy:
    """A copy with a clock and draws of its own, which plays uniformly where `act` would raise."""
    twin = object.__new__(type(policy))
    vars(twin).update(vars(policy), _step=0, _seed=None, _random=None, _falls_back_to_uniform=True)
    return twin


def fitted_policy(policy: Policy, game: Game, *, adversary: bool) -> Policy:
    """`fit_policy` with the game's labels."""
    names, native = names_of(game), fit_policy(policy, game, adversary=adversary)
    return policy_from_native(native, names.states, names.actions_of(adversary), policy.discount)
