"""All that Rust asks of the Python objects that it is given. Renaming a member here means changing `rust/bindings`."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypedDict

import numpy as np
from numpy.typing import NDArray

from rmax._support.checks import Flags, Floats, Indices


class Shortcuts(NamedTuple):
    """Lets Rust look up most labels without running Python. Rust holds the dict and the list, and not copies."""

    plain_count: int
    """Integers below this are their own index."""
    positions: dict[Hashable, int] | None
    """The index of each label."""
    forms: list[Any] | None
    """What to return for each index. `None` means the index itself."""


class LegalLists(NamedTuple):
    """One side's legal actions at each of many steps: step `i` has `actions[offsets[i] : offsets[i + 1]]`."""

    offsets: NDArray[np.int64]
    actions: Indices


class Entries(NamedTuple):
    """A game as the core takes it: entries in rising order, each with a range of the outcomes."""

    keys: Indices
    """State, action and adversary action, entry after entry."""
    offsets: NDArray[np.int64]
    """Entry `i` has the outcomes `offsets[i] : offsets[i + 1]`."""
    next_states: Indices
    probabilities: Floats
    rewards: Floats
    """By outcome if `terminated` is given, else by entry."""
    terminated: Flags | None = None
    """By outcome."""
    termination: Floats | None = None
    """By entry: the probability of one more outcome, which ends the episode."""
    durations: Floats | None = None
    """Laid out as `rewards`."""


class Turns(NamedTuple):
    """The states in which many environments wait for an action."""

    states: Indices
    environments: Indices | None
    """By default their positions."""
    legal: tuple[LegalLists | None, LegalLists | None]


class Steps(NamedTuple):
    """Logged steps to learn from, as columns with an item per step."""

    states: Indices
    actions: Indices
    adversary_actions: Indices
    rewards: Floats
    next_states: Indices
    """`NOWHERE` after a termination."""
    truncated: Flags
    environments: Indices | None
    legal: tuple[LegalLists | None, LegalLists | None]
    """The agent's, and the adversary's."""
    durations: Floats | None = None


class Rows(NamedTuple):
    """Real-valued states, one after another."""

    numbers: Floats
    length: int
    """Of each."""


class CertificateRequest(NamedTuple):
    """The arguments of `Agent.certificate`, as the core takes them."""

    confidence: float
    v_min: float | None
    v_max: float | None
    start: tuple[Indices, Floats] | None
    """States, and their probabilities."""
    policy: Any = None
    """The native policy of the rule to judge, if there is one."""


class NativeAgent(NamedTuple):
    """An agent that the Rust loop plays without calling Python."""

    agent: Any
    state_numbers: Indices | None
    """Its index for each of the game's states, if those are not the game's own."""


class PythonPlayer(NamedTuple):
    """A player that the Rust loop calls, with the game's indices and from the player's own side."""

    act: Callable[[int], int]
    observe: Callable[[int, int, int, float, int | None, float], None] | None = None
    """Is given the state, the action, the adversary action, the reward, the next state unless the episode ended, and
    the duration."""
    start_episode: Callable[[], object] | None = None
    base: Any = None
    """For a subclass, its `NativeAgent` or its fitted policy."""


class NamedAdversary(NamedTuple):
    """One of the core's own, with the objective by which a best response answers a policy."""

    name: str
    horizon: int | None = None
    discount: float | None = None


class Contradiction(TypedDict):
    """A dependence that an agent's samples show, and that its `Factors` rule out."""

    variable: int | None
    """By position. After the last comes the ending bit, and `None` is the reward."""
    causes: list[dict[str, int | None]]
    """Each has one key, `variable`, `next_value`, `action` or `adversary_action`, with an index or `None` for all."""


class Measurer(NamedTuple):
    """What a run calls at each point of its curve."""

    take: Callable[[], None]
    stand_in: Any
    """An agent that is overwritten with the running one before each call, or `None`."""


class Labels(Protocol):
    """The labels of the states, or of one side's actions."""

    @property
    def grows(self) -> bool: ...

    def shortcuts(self) -> Shortcuts: ...

    def add(self, value: Any, /) -> int:
        """The index of what the shortcuts did not find."""

    def allowed(self, legal: Any, argument: str, /) -> list[int]:
        """The indices, in rising order, that the user's `argument` makes legal."""

    def truncate(self, count: int, /) -> None:
        """Forget the labels that a refused call added."""


class Names(Protocol):
    """All the labels of a game or an agent."""

    @property
    def states(self) -> Labels: ...
    @property
    def actions(self) -> Labels: ...
    @property
    def adversary_actions(self) -> Labels: ...

    def place(self, subject: str, state: int, action: int | None, adversary_action: int | None, /) -> str:
        """How an error names a place that the core knows by its indices."""

    def warn_of(self, contradictions: list[Contradiction], stacklevel: int, /) -> None: ...


class Autosave(Protocol):
    """Saves an agent that a run has in use."""

    def is_due(self) -> bool: ...

    def write(self, learned: bytes | None, /) -> None: ...
