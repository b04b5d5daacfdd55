"""`Policy`: a strategy for every state.

The functions below the class are the internal API: how the rest of rmax builds a policy, and sees one by index.
"""

import copy
import random
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rmax import _core
from rmax._support import checks
from rmax._support.atomic import Location
from rmax._support.checks import Floats, Indices
from rmax._support.pickling import State, public, upgraded, versioned
from rmax.model import frames
from rmax.model.game import Game, any_native_game, names_of, require_game
from rmax.model.labels import Labels, Space, freeze, lost_function
from rmax.model.matching import as_named_by, translation
from rmax.model.names import Names, labels_from_description
from rmax.model.policy_q_values import Ranked
from rmax.model.policy_tables import policy_array
from rmax.model.rules import Support, neighbours_among, point_of, support_of

UNIFORM: Literal["uniform"] = "uniform"


@public("rmax")
class Policy:
    """How one side plays every state. It goes wherever an agent or an adversary goes, and does not learn.

    A policy with a horizon has a clock, which `observe` moves and which starts over when it runs out or an episode
    ends. Without calls to `observe`, it always plays its first step.

    Under a mask, a learned or solved policy plays the best action that is left. `state in policy` says whether it has
    a strategy of its own there; `Agent.policy` says what a learned one does elsewhere.

    `numpy.asarray(policy)` gives the probabilities back, and such an array can stand in for a policy. It goes by
    position in a game's labels, where a policy goes by its own labels.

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

    _baseline: "Baseline" = UNIFORM
    _must_answer = False
    """Whether it plays uniformly where `act` would otherwise raise."""
    _ranked: Ranked | None = None
    """Its strategies with their Q-values, if `_native` lacks those."""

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
        policy._ranked = Ranked(lambda: fitted.with_preferences_of(self._with_q_values(), states, actions))  # noqa: SLF001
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

    def _support(self, state: Any, index: int | None, legal: Any, step: int) -> tuple[Labels, Support]:
        """The strategy of `state`, which is at `index`, and the labels that its indices refer to."""
        support = [] if index is None else self._native.own_strategy(index, step)
        if legal is None and support:
            return self._actions, support
        # `legal` may bring new labels, which a policy does not keep.
        actions = self._actions.copy() if self._actions.grows else self._actions
        allowed = range(len(actions)) if legal is None else actions.allowed(legal, "legal")
        if not allowed:
            raise ValueError(f"there is no legal action in state {state!r}")
        if support and all(action in allowed for action, _ in support):
            return actions, support
        if index is not None and support:
            if support := self._with_q_values().strategy_among(index, step, allowed):
                return actions, support
        elif index is not None:
            allowed = [action for action, _ in self._native.strategy(index, step) if action in allowed] or allowed
        is_open = legal is None and actions.grows
        label = self._states.label(state) if index is None else self._states[index]
        if guesses := self._guesses(label, actions, None if is_open else allowed, [step]):
            return actions, guesses[0]
        if len(allowed) > 1 and self._baseline != UNIFORM and not self._must_answer:
            tried = "a legal action in" if state in self else "in"
            also = "" if self._baseline is None else ", and its baseline has no legal action there"
            raise ValueError(
                f"the agent never played {tried} state {label!r}{also}; give agent.policy(baseline=...) a rule to "
                "follow in such states, or baseline='uniform' to play at random"
            )
        return actions, [(action, 1 / len(allowed)) for action in allowed]

    def _guesses(
        self, label: Hashable, actions: Labels, allowed: Sequence[int] | None, steps: list[int]
    ) -> list[Support]:
        """For a state in which it has no strategy: the baseline's at each of `steps`, or the neighbours', or none."""
        if self._baseline == UNIFORM:
            return []
        if self._baseline is not None and (support := baseline_support(self._baseline, label, actions, allowed)):
            return [support] * len(steps)
        if not (point := point_of(label)) or self._neighbours is None:
            return []
        votes = self._native.vote(self._neighbours.nearest(point), steps, allowed or range(len(actions)))
        return votes if all(votes) else []

    @cached_property
    def _neighbours(self) -> _core.Neighbours | None:
        return neighbours_among(self._states, self._native)

    def _can_guess(self) -> bool:
        return self._neighbours is not None if self._baseline is None else self._baseline != UNIFORM

    def _with_q_values(self) -> _core.Policy:
        return self._native if self._ranked is None else self._ranked.get()

    def _completed(self) -> _core.Policy:
        """Its strategies, with a guess for each other state that it has a label for."""
        native = self._native
        if not self._can_guess():
            return native
        legal, steps, every = dict(native.uniform_states()), native.stage_steps(), range(len(self._actions))
        guesses = (
            (index, self._guesses(self._states[index], self._actions.copy(), legal.get(index, every), steps))
            for index in range(len(self._states))
            if not native.knows(index)
        )
        return native.with_strategies([(index, guess) for index, guess in guesses if guess])

    def _fitted(self, game: Game, *, adversary: bool) -> tuple[_core.Policy, Indices | None, Indices | None]:
        """As `fit_policy`, with its own index for each of the game's states, and the game's for each of its actions."""
        owner = "the adversary's policy" if adversary else "the policy"
        names, native_game = names_of(game), any_native_game(game)
        states, actions = self._states, self._actions.copy()
        state_in_policy = translation(states, names.states, owner, lambda: game.legal.any(axis=1))
        game_actions = names.adversary_actions if adversary else names.actions
        for label in as_named_by(actions, game_actions, owner).sequence if actions.grows else ():
            actions.add_label(label)
        # It need not have the actions that it never plays, as long as all of its own are the game's.
        action_in_policy = translation(
            actions, game_actions, owner, lambda: not set(actions.sequence) <= set(game_actions.sequence)
        )
        action_in_game = None
        if action_in_policy is not None:
            is_shared = action_in_policy != _core.NOWHERE
            action_in_game = np.full(len(actions), _core.NOWHERE, np.uint32)
            action_in_game[action_in_policy[is_shared]] = np.flatnonzero(is_shared)
        fitted = self._native.fitted(native_game, adversary, state_in_policy, action_in_game, names)

        if self._baseline != UNIFORM and (unplayed := fitted.uniform_states()) and self._can_guess():
            labels, steps, given = as_named_by(states, names.states, owner), fitted.stage_steps(), []
            own = range(len(game_actions)) if action_in_policy is None else action_in_policy.tolist()
            for state, legal in unplayed:
                in_game = {own[action]: action for action in legal if own[action] != _core.NOWHERE}
                if in_game and (guesses := self._guesses(labels[state], actions, sorted(in_game), steps)):
                    given.append((state, [[(in_game[action], share) for action, share in one] for one in guesses]))
            fitted = fitted.with_strategies(given).fitted(native_game, adversary, None, None, names)
        return fitted, state_in_policy, action_in_game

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
        for derived in ("_native", "_ranked", "_neighbours"):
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


Baseline = Policy | Callable[[Any], Any] | Literal["uniform"] | None
"""What a policy follows where it has no strategy. Without one, the nearest states vote."""


def baseline_support(baseline: Baseline, label: Hashable, actions: Labels, allowed: Sequence[int] | None) -> Support:
    """What `baseline` plays in a state among the `allowed` indices of `actions`, or else among any. It may be empty."""
    if callable(baseline):
        support = support_of(baseline(label), actions, label)
        kept = [(action, share) for action, share in support if allowed is None or action in allowed]
        return [(action, share / sum(share for _, share in kept)) for action, share in kept]
    if not isinstance(baseline, Policy):
        return []
    states, own = policy_labels(baseline)
    try:
        index = states.find(states.quote(label))
    except (TypeError, ValueError):
        return []
    indices = [actions.add_label(action) for action in own.sequence]
    among = [at for at, action in enumerate(indices) if allowed is None or action in allowed]
    support = [] if index is None else baseline._with_q_values().strategy_among(index, 0, among)  # noqa: SLF001
    if not support and among:
        (support,) = baseline._guesses(label, own.copy(), among, [0]) or [[]]  # noqa: SLF001
    return [(indices[action], share) for action, share in support]


def judged_supports(
    policy: Policy, label: Hashable, actions: Labels, legal: list[int], steps: list[int]
) -> list[Support]:
    """What it plays in a state at each of `steps`, by the indices of `actions`, and completed as `fit_policy` does.

    Its own choice may be illegal. Only a guess keeps to the `legal` actions.
    """
    states, own = policy_labels(policy)
    own = own.copy()
    try:
        index = states.find(states.quote(label))
    except (TypeError, ValueError):
        raise ValueError(f"the rule has no action for state {label!r}, which the agent has played") from None
    native = native_policy(policy)
    if index is not None and native.knows(index):
        supports = [native.own_strategy(index, step) for step in steps]
    else:
        among = sorted(own.add_label(actions[at]) for at in legal if own.grows or actions[at] in own.sequence)
        supports = policy._guesses(label, own, among, steps) if among else []  # noqa: SLF001
    renumbered = [[(actions.add_label(own[action]), share) for action, share in support] for support in supports]
    return renumbered or [[(action, 1 / len(legal)) for action in legal]] * len(steps)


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


def solved_policy(
    game: Game, native: _core.Policy, discount: float | None, values: Floats, *, adversary: bool
) -> Policy:
    """`values` are the solution's or, with a horizon, the final ones. For the reward per step they are empty."""
    names = names_of(game)
    policy = policy_from_native(native, names.states, names.adversary_actions if adversary else names.actions, discount)
    if len(policy_labels(policy)[1]) > 1:
        compute = partial(_core.with_preferences, native, any_native_game(game), adversary, discount, values)
        takes_one_sweep = native.horizon is None and discount is not None
        policy._ranked = Ranked(compute, game if takes_one_sweep else None)  # noqa: SLF001
    return policy


def with_baseline(policy: Policy, baseline: Baseline) -> Policy:
    policy._baseline = baseline  # noqa: SLF001
    return policy


def saved_parts(policy: Policy) -> tuple[_core.Policy, int | None, Baseline]:
    """Its strategies with their Q-values, its seed and its baseline."""
    return policy._with_q_values(), policy._seed, policy._baseline  # noqa: SLF001


def judged_copy(policy: Policy) -> Policy:
    """A copy with a clock and draws of its own, which plays uniformly where `act` would raise."""
    twin = object.__new__(type(policy))
    vars(twin).update(vars(policy), _step=0, _seed=None, _random=None, _must_answer=True)
    return twin


def fit_policy(policy: Policy, game: Game, *, adversary: bool) -> _core.Policy:
    """The same policy by `game`'s indices, over exactly the legal actions that its side has there, and completed."""
    return policy._fitted(game, adversary=adversary)[0]  # noqa: SLF001


def dense_strategy(support: Support, n_actions: int) -> Floats:
    strategy = np.zeros(n_actions)
    for action, probability in support:
        strategy[action] = probability
    return strategy
