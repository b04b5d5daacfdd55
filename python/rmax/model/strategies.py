"""A policy's strategies by index: under a mask, in states that it has none for, and by a game's indices."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rmax import _core
from rmax._support.checks import Floats, Indices
from rmax.model.game import Game, any_native_game, names_of
from rmax.model.labels import Labels
from rmax.model.matching import as_named_by, translation
from rmax.model.policy_q_values import LazyQValues
from rmax.model.rules import Support, neighbours_among, point_of, support_of

UNIFORM: Literal["uniform"] = "uniform"


class Strategies:
    """The base of `Policy`, which adds the clock, the draws and the public methods.

    In a state without a strategy it uses a fallback: its baseline's strategy, or else the vote of the nearest states.
    """

    _native: _core.Policy
    _states: Labels
    _actions: Labels
    _baseline: "Baseline" = UNIFORM
    _falls_back_to_uniform = False
    """Whether it plays uniformly where `act` would otherwise raise."""
    _lazy_q_values: LazyQValues | None = None
    """Set where `_native` has no Q-values, which a mask needs."""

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
        takes_new_actions = legal is None and actions.grows
        label = self._states.label(state) if index is None else self._states[index]
        if fallbacks := self._fallbacks(label, actions, None if takes_new_actions else allowed, [step]):
            return actions, fallbacks[0]
        if len(allowed) > 1 and self._baseline != UNIFORM and not self._falls_back_to_uniform:
            tried = "a legal action in" if index is not None and self._native.knows(index) else "in"
            also = "" if self._baseline is None else ", and its baseline has no legal action there"
            raise ValueError(
                f"the agent never played {tried} state {label!r}{also}; give agent.policy(baseline=...) a rule to "
                "follow in such states, or baseline='uniform' to play at random"
            )
        return actions, [(action, 1 / len(allowed)) for action in allowed]

    def _fallbacks(
        self, label: Hashable, actions: Labels, allowed: Sequence[int] | None, steps: list[int]
    ) -> list[Support]:
        """The fallback for a state at each of `steps`. The list is empty if there is none."""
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

    def _has_fallback(self) -> bool:
        return self._neighbours is not None if self._baseline is None else self._baseline != UNIFORM

    def _with_q_values(self) -> _core.Policy:
        return self._native if self._lazy_q_values is None else self._lazy_q_values.get()

    def _completed(self) -> _core.Policy:
        """Its strategies, with the fallback for each other state that it has a label for."""
        native = self._native
        if not self._has_fallback():
            return native
        legal, steps, every = dict(native.uniform_states()), native.stage_steps(), range(len(self._actions))
        fallbacks = (
            (index, self._fallbacks(self._states[index], self._actions.copy(), legal.get(index, every), steps))
            for index in range(len(self._states))
            if not native.knows(index)
        )
        return native.with_strategies([(index, fallback) for index, fallback in fallbacks if fallback])

    def _fitted(self, game: Game, *, adversary: bool) -> tuple[_core.Policy, Indices | None, Indices | None]:
        """`fit_policy`, then its index for each of the game's states, and the game's index for each of its actions."""
        owner = "the adversary's policy" if adversary else "the policy"
        names, native_game = names_of(game), any_native_game(game)
        states, actions = self._states, self._actions.copy()
        state_in_policy = translation(states, names.states, owner, lambda: game.legal.any(axis=1))
        game_actions = names.actions_of(adversary)
        if actions.grows:
            for label in as_named_by(actions, game_actions, owner).sequence:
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

        if self._baseline != UNIFORM and (unplayed := fitted.uniform_states()) and self._has_fallback():
            labels, steps, given = as_named_by(states, names.states, owner), fitted.stage_steps(), []
            own = range(len(game_actions)) if action_in_policy is None else action_in_policy.tolist()
            for state, legal in unplayed:
                in_game = {own[action]: action for action in legal if own[action] != _core.NOWHERE}
                if in_game and (fallbacks := self._fallbacks(labels[state], actions, sorted(in_game), steps)):
                    given.append((state, [[(in_game[action], share) for action, share in one] for one in fallbacks]))
            fitted = fitted.with_strategies(given).fitted(native_game, adversary, None, None, names)
        return fitted, state_in_policy, action_in_game


Baseline = Strategies | Callable[[Any], Any] | Literal["uniform"] | None
"""What a policy follows where it has no strategy. Without one, the nearest states vote."""


def baseline_support(baseline: Baseline, label: Hashable, actions: Labels, allowed: Sequence[int] | None) -> Support:
    """What `baseline` plays in a state, by the indices of `actions`. It keeps to any `allowed`, and may be empty."""
    if callable(baseline):
        support = support_of(baseline(label), actions, label)
        kept = [(action, share) for action, share in support if allowed is None or action in allowed]
        return [(action, share / sum(share for _, share in kept)) for action, share in kept]
    if not isinstance(baseline, Strategies):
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
        (support,) = baseline._fallbacks(label, own.copy(), among, [0]) or [[]]  # noqa: SLF001
    return [(indices[action], share) for action, share in support]


def completed_supports(
    policy: Strategies, label: Hashable, actions: Labels, legal: list[int], steps: list[int]
) -> list[Support]:
    """What it plays in a state at each of `steps`, by the indices of `actions`.

    Its own strategy is returned even if it is illegal. Without one, it plays its fallback among the `legal` actions,
    or else all of them uniformly.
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
        supports = policy._fallbacks(label, own, among, steps) if among else []  # noqa: SLF001
    renumbered = [[(actions.add_label(own[action]), share) for action, share in support] for support in supports]
    return renumbered or [[(action, 1 / len(legal)) for action in legal]] * len(steps)


def native_policy(policy: Strategies) -> _core.Policy:
    """The strategies, by the policy's own indices. `fit_policy` gives them by a game's."""
    return policy._native  # noqa: SLF001


def policy_labels(policy: Strategies) -> tuple[Labels, Labels]:
    """The labels of its states, and of its actions."""
    return policy._states, policy._actions  # noqa: SLF001


def fit_policy(policy: Strategies, game: Game, *, adversary: bool) -> _core.Policy:
    """The same policy by `game`'s indices, with a legal strategy in every state."""
    return policy._fitted(game, adversary=adversary)[0]  # noqa: SLF001


def dense_strategy(support: Support, n_actions: int) -> Floats:
    strategy = np.zeros(n_actions)
    for action, probability in support:
        strategy[action] = probability
    return strategy
