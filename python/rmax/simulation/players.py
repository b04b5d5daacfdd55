"""What may take a seat in `simulate`, and how it calls a player that a user wrote."""

import inspect
import random
from collections.abc import Callable, Mapping, Set
from functools import partial
from operator import attrgetter
from typing import Any, Protocol, TypeGuard

from numpy.typing import ArrayLike

from rmax._support.pickling import public
from rmax.agents.base import Agent
from rmax.agents.self_play import BothSeats
from rmax.model.labels import Labels, freeze
from rmax.model.policy import Policy
from rmax.model.policy_arguments import as_policy
from rmax.model.policy_tables import is_rule_mapping
from rmax.model.rules import is_function, support_of

ADVERSARIES = ("random", "minimax", "best-response", "blocker")
ITSELF = "itself"
"""The agent takes the second seat too."""

_MASKS = ("legal", "adversary_legal")
_STEP_DETAILS = ("adversary_action", "terminated", "truncated")
_TIMED_DETAILS = (*_STEP_DETAILS, "duration")


class Player(Protocol):
    """Anything with `act` and `observe` can take either seat, and sees the game from there.

    Each method is also given, by keyword, those of these that its signature names, or all if it has `**kwargs`:

    - `act`: `legal` and `adversary_legal`, each a tuple of the actions that are legal now.
    - `observe`: `adversary_action`, `terminated` and `truncated`. After `terminated`, ignore `next_state`.
      Also `duration`, which `**kwargs` holds only where steps have one.

    A method `start_episode()`, if there is one, is called before each episode.
    """

    def act(self, state: Any, /) -> Any:
        """Return an action."""

    def observe(self, state: Any, action: Any, reward: float, next_state: Any, /) -> object:
        """Be told of a step."""


ResolvedAdversary = str | Player | Callable[[Any], Any]
"""One of `ADVERSARIES` or `ITSELF`, a player, or a function from the state to an action that is asked at each step."""

Adversary = ResolvedAdversary | ArrayLike | None
"""What a user may pass."""


@public("rmax.simulation")
class LegalActions(tuple[Any, ...]):
    """A tuple that counts as a set, so that an agent or a policy to which it is passed on never takes it for a mask."""


Set.register(LegalActions)


class RulePlayer:
    """A function or a mapping in a live environment. A `Game` plays the rule's `Policy` instead."""

    def __init__(self, rule: Any) -> None:
        self.rule = rule

    def take_seat(self, actions: Labels, seed: int) -> None:
        self._actions, self._random = actions, random.Random(seed)

    def act(self, state: Any) -> Any:
        if isinstance(self.rule, Mapping) and freeze(state) not in self.rule:
            raise ValueError(f"the rule has no action for state {freeze(state)!r}")
        answer = self.rule[freeze(state)] if isinstance(self.rule, Mapping) else self.rule(state)
        indices, probabilities = zip(*support_of(answer, self._actions, state), strict=True)
        return self._actions.form(*self._random.choices(indices, probabilities))

    def observe(self, *_step: Any) -> None:
        """It does not learn."""


def is_player(candidate: object) -> TypeGuard[Player]:
    return not isinstance(candidate, type) and all(
        callable(getattr(candidate, name, None)) for name in ("act", "observe")
    )


def as_player(argument: str, candidate: object) -> Player:
    """`candidate` itself, or a player of the rule that it is."""
    if is_player(candidate):
        return candidate
    if isinstance(candidate, type):
        raise TypeError(f"{argument} must be an instance of {candidate.__name__}, not the class")
    for present, missing in [("act", "observe"), ("observe", "act")]:
        if hasattr(candidate, present):
            raise TypeError(f"{argument} has {present} but no method {missing}; a player needs both")
    if is_function(candidate) or is_rule_mapping(candidate):
        return RulePlayer(candidate)
    return as_policy(argument, candidate, kinds="an object with act and observe, a Policy")


def resolve_adversary(adversary: Adversary, agent: Player | None = None) -> ResolvedAdversary:
    """Each environment provides those of the named ones that it can."""
    if adversary is None or (adversary is agent and isinstance(agent, BothSeats)):
        return ITSELF if isinstance(agent, BothSeats) else "random"
    if isinstance(adversary, str):
        if adversary not in ADVERSARIES:
            raise ValueError(f"adversary must be one of {', '.join(ADVERSARIES)}, not {adversary!r}")
        return adversary
    if adversary is agent and isinstance(agent, Agent):
        raise ValueError("the agent cannot be its own adversary; give each side an agent of its own, or use SelfPlay")
    is_class_of_players = isinstance(adversary, type) and hasattr(adversary, "act")
    return adversary if callable(adversary) and not is_class_of_players else as_player("adversary", adversary)


def is_native(player: Player) -> bool:
    """Whether this is an agent or a policy with none of its three methods replaced, so that Rust can play it."""
    return _inherits(player, "act", "observe", "start_episode")


def _inherits(player: Player, *names: str) -> bool:
    methods = attrgetter(*names)
    for base in (BothSeats, Agent, Policy):
        if isinstance(player, base):
            return methods(type(player)) == methods(base) and vars(player).keys().isdisjoint(names)
    return False


class UserMethods:
    """The methods of a player that is not native. They accept every keyword, and pass on those that are wanted."""

    def __init__(self, player: Player) -> None:
        masks = _keywords_taken(player, "act", ("state",), _MASKS)
        details = _keywords_taken(player, "observe", ("state", "action", "reward", "next_state"), _TIMED_DETAILS)
        if isinstance(player, Agent | Policy) and not set(details) >= set(_STEP_DETAILS):
            # The base class would never be told that an episode has ended.
            raise TypeError(
                f"{type(player).__name__}.observe must take adversary_action, terminated and truncated; "
                "add **details, and pass them on to super().observe"
            )
        self.wants_masks = bool(masks)
        self.act = _passing_only(masks, player.act, _MASKS)
        if isinstance(player, BothSeats):
            raise TypeError(
                f"{type(player).__name__} plays both seats, and replaces act, observe or start_episode; "
                "drive it from a loop of your own"
            )
        self.observe = _observer(player, details)
        self.start_episode: Callable[[], object] | None = None
        if hasattr(player, "start_episode") and not _inherits(player, "start_episode"):
            _keywords_taken(player, "start_episode", (), ())
            self.start_episode = player.start_episode


def _observer(player: Player, taken: tuple[str, ...]) -> Callable[..., Any]:
    """The player's `observe`, for callers that give `duration` only where steps have one."""
    observe = player.observe
    if "duration" in taken and "duration" in inspect.signature(observe).parameters:
        return partial(_passing_only(taken, observe, _TIMED_DETAILS), duration=1.0)
    if "duration" in taken:
        return observe
    if not isinstance(player, Agent):
        return _passing_only(taken, observe, _TIMED_DETAILS)

    def untimed(*step: Any, duration: float = 1.0, **details: Any) -> object:
        if duration != 1:
            raise TypeError(f"{type(player).__name__}.observe must take duration; add **details, and pass them on")
        return observe(*step, **details)

    return untimed


def _keywords_taken(
    player: Player, name: str, positional: tuple[str, ...], offered: tuple[str, ...]
) -> tuple[str, ...]:
    """Those of `offered` that a method takes. Refuses a method that needs anything else."""
    try:
        signature = inspect.signature(getattr(player, name))
    except ValueError:  # A method written in C need not tell.
        return ()
    parameters = signature.parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    taken = tuple(keyword for keyword in offered if takes_any or keyword in parameters)
    try:
        signature.bind(*positional, **dict.fromkeys(taken))
    except TypeError as error:
        extras = f", and by keyword any of {', '.join(offered)}" if offered else ""
        method = f"{type(player).__name__}.{name}"
        raise TypeError(f"{method} is given ({', '.join(positional)}){extras}: {error}") from None
    return taken


def _passing_only(taken: tuple[str, ...], method: Callable[..., Any], offered: tuple[str, ...]) -> Callable[..., Any]:
    if taken == offered:
        return method
    if not taken:
        return lambda *arguments, **_: method(*arguments)
    return lambda *arguments, **keywords: method(*arguments, **{name: keywords[name] for name in taken})
