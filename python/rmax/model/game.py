"""`Game`: an MDP, a two-player zero-sum stochastic game or a repeated game.

The functions below the class are the internal API: how the rest of rmax builds a game, and sees one by index.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax import _core
from rmax._native.protocols import Entries
from rmax._support import checks
from rmax._support.checks import Flags, Floats
from rmax._support.pickling import State, public, upgraded, versioned
from rmax.model import frames
from rmax.model.functions import Actions, Step, outcomes_from_function
from rmax.model.labels import Space
from rmax.model.names import Names, Sizes
from rmax.model.outcome_tables import outcomes_from_table, start_in, table_of
from rmax.model.outcomes import Outcomes, entries_from_arrays, reward_array
from rmax.model.start import as_starts, start_distribution
from rmax.model.toolbox import entries_from_toolbox

Start = Hashable | Mapping[Any, float] | ArrayLike
"""A state, a mapping from states to probabilities, or a probability for each state."""


@public("rmax")
class Game:
    """A game in which, in each state, the agent picks an action and the adversary picks one at the same time.

    The agent earns a reward, which the adversary wants small, and the next state is drawn. An MDP has one
    adversary action, and a repeated game has one state. A game never changes.

    Args:
        rewards: Shape (S, A) for an MDP, or (S, A, B).
        transitions: Shape `rewards.shape + (S,)`, or a SciPy sparse matrix of shape (S * A * B, S).
        termination: Shape `rewards.shape`: the probability that the episode ends. With it, each row sums to 1.
        durations: Shape `rewards.shape`: the time that each step takes; by default 1. A discount is per unit of time.
        start: A state, a mapping from states to probabilities, or an array (S,); by default the first state.
        legal: Booleans (S, A). What the arrays hold for an illegal action is ignored.
        adversary_legal: Booleans (S, B).
        states: Labels, in place of `0 .. S - 1`. `actions` and `adversary_actions` are alike.

    Examples:
        Sleep (0) pays nothing. Work (1) pays 1, and leads to a state in which only sleep is legal.

        >>> game = rmax.Game(
        ...     rewards=[[0, 1], [0, 0]],
        ...     transitions=[[[1, 0], [0, 1]], [[1, 0], [0, 0]]],
        ...     legal=[[True, True], [True, False]],
        ... )
        >>> round(rmax.solve(game, discount=0.5).value, 6)  # 1 + 1/4 + 1/16 + ...
        1.333333
    """

    _names: Names
    _native: _core.Game | _core.FactoredGame

    def __init__(
        self,
        rewards: ArrayLike,
        transitions: Any,
        *,
        termination: ArrayLike | None = None,
        durations: ArrayLike | None = None,
        start: Start = None,
        legal: ArrayLike | None = None,
        adversary_legal: ArrayLike | None = None,
        states: Space = None,
        actions: Space = None,
        adversary_actions: Space = None,
    ) -> None:
        reward_grid = reward_array(frames.in_order("rewards", rewards, states, actions), transitions)
        sizes = Sizes(*reward_grid.shape)
        names = Names.of(
            sizes.states if states is None else states,
            sizes.actions if actions is None else actions,
            sizes.adversary_actions if adversary_actions is None else adversary_actions,
        )
        if names.sizes != sizes:
            raise ValueError(f"the labels are for the shape {tuple(names.sizes)}, but rewards has {tuple(sizes)}")
        # Other frames follow the labels given or, without those, the rewards' own.
        own = frames.Grid.of(rewards)
        rows = own.rows if own and states is None else names.states.sequence
        columns = own.columns if own and actions is None else names.actions.sequence
        termination = frames.in_order("termination", termination, rows, columns)
        durations = frames.in_order("durations", durations, rows, columns)
        legal = frames.in_order("legal", legal, rows, columns)
        adversary_legal = frames.in_order("adversary_legal", adversary_legal, rows, names.adversary_actions.sequence)
        entries = entries_from_arrays(reward_grid, transitions, termination, legal, adversary_legal, durations)
        vars(self).update(_native=_build(entries, names, names.states[0] if start is None else start), _names=names)

    @staticmethod
    def from_matrix(payoffs: ArrayLike, *, actions: Space = None, adversary_actions: Space = None) -> "Game":
        """The repeated game in which the agent picks a row of `payoffs` and the adversary a column.

        A data frame brings its labels.
        """
        if grid := frames.Grid.of(payoffs):
            actions = grid.rows if actions is None else actions
            adversary_actions = grid.columns if adversary_actions is None else adversary_actions
        matrix = checks.floats("payoffs", frames.in_order("payoffs", payoffs, actions, adversary_actions))
        if matrix.ndim != 2 or matrix.size == 0:
            raise ValueError(f"payoffs must be a matrix that is not empty, but has shape {matrix.shape}")
        if not np.isfinite(matrix).all():
            place = np.argwhere(~np.isfinite(matrix))[0].tolist()
            raise ValueError(f"payoffs{place} is {matrix[*place]}; a payoff must be finite")
        stay = np.ones((1, *matrix.shape, 1))
        return Game(matrix[None], stay, actions=actions, adversary_actions=adversary_actions)

    @staticmethod
    def from_table(
        columns: Any,
        *,
        start: Start = None,
        states: Space = None,
        actions: Space = None,
        adversary_actions: Space = None,
    ) -> "Game":
        """The game of a mapping or a data frame with a row per outcome.

        The columns are `state`, `action`, `next_state`, `probability` and `reward`, and optionally
        `adversary_action`, `terminated`, `duration` and `start_probability`, by these names or their usual others.
        Labels are any hashable values: integers are put in rising order, and others in order of appearance, unless
        `states`, `actions` or `adversary_actions` lists them. An action without rows is illegal, and a state without
        rows ends the episode. Without a `start` or its column, the first row's state is the start.
        """
        table = table_of(columns)
        outcomes, names = outcomes_from_table(table, states, actions, adversary_actions)
        return game_from_outcomes(outcomes, names, start_in(table, outcomes, names) if start is None else start)

    @staticmethod
    def from_function(
        start: Hashable | Mapping[Any, float],
        actions: Actions,
        step: Step,
        *,
        adversary_actions: Actions | None = None,
        max_states: int = 2_000_000,
    ) -> "Game":
        """The game of the states that can be reached from `start`, in the order that they are found.

        Args:
            start: A state, which is any hashable value, or a mapping from states to probabilities.
            actions: A count, the labels, or a function from a state to its legal ones. A state without any ends the
                episode. `adversary_actions` is alike.
            step: Called as `step(state, action)`, or with the adversary's action too if it has any. For each outcome
                it yields `(probability, next_state, reward[, terminated[, duration]])`.

        Examples:
            It takes six throws, on average, to get a six.

            >>> def step(state, action):
            ...     yield 1 / 6, "done", -1, True
            ...     yield 5 / 6, "waiting", -1, False
            >>> game = rmax.Game.from_function("waiting", ["throw"], step)
            >>> round(rmax.solve(game, discount=1).value, 6)
            -6.0
        """
        starts = as_starts(start)
        return game_from_outcomes(*outcomes_from_function(starts, actions, step, adversary_actions, max_states), starts)

    @staticmethod
    def from_mdptoolbox(P: Any, R: Any, *, start: Start = None, legal: ArrayLike | None = None) -> "Game":
        """The MDP of arrays as the MDP Toolbox lays them out.

        Args:
            P: Shape (A, S, S), or a list of A sparse matrices (S, S).
            R: Shape (S,), (S, A) or (A, S, S); the last may be a list of sparse matrices.
            legal: Booleans (S, A). What the arrays hold for an illegal action is ignored.
        """
        return game_from_entries(*entries_from_toolbox(P, R, legal), 0 if start is None else start)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Game never changes, so {name} cannot be set")

    @property
    def n_states(self) -> int:
        """S in every shape."""
        return len(self._names.states)

    @property
    def n_actions(self) -> int:
        """A in every shape."""
        return len(self._names.actions)

    @property
    def n_adversary_actions(self) -> int:
        """B in every shape. It is 1 in an MDP."""
        return len(self._names.adversary_actions)

    @property
    def n_entries(self) -> int:
        """The number of legal (state, action, adversary action) triples."""
        return self._native.entries

    @cached_property
    def states(self) -> Sequence[Hashable]:
        """The labels of the states, in the order of every array."""
        return self._names.states.sequence

    @cached_property
    def actions(self) -> Sequence[Hashable]:
        """The labels of the agent's actions."""
        return self._names.actions.sequence

    @cached_property
    def adversary_actions(self) -> Sequence[Hashable]:
        """The labels of the adversary's actions."""
        return self._names.adversary_actions.sequence

    @property
    def r_min(self) -> float:
        """The lowest reward."""
        return self._native.reward_range[0]

    @property
    def r_max(self) -> float:
        """The highest reward."""
        return self._native.reward_range[1]

    @property
    def is_timed(self) -> bool:
        """Whether some step has a duration other than 1."""
        return isinstance(self._native, _core.Game) and self._native.is_timed

    @cached_property
    def start(self) -> Floats:
        """Each state's probability of being the first of an episode."""
        return _read_only(self._native.start())

    @cached_property
    def legal(self) -> Flags:
        """Booleans (S, A)."""
        return _read_only(self._native.legal(False, self.n_actions).reshape(self.n_states, -1))

    @cached_property
    def adversary_legal(self) -> Flags:
        """Booleans (S, B)."""
        return _read_only(self._native.legal(True, self.n_adversary_actions).reshape(self.n_states, -1))

    def to_table(self) -> dict[str, NDArray[Any]]:
        """The columns that `from_table` reads, with a row per outcome."""
        rows = outcomes_of(self)
        names = self._names
        next_state = np.where(rows.next_state == _core.NOWHERE, rows.state, rows.next_state)
        has_rows = np.zeros(self.n_states, bool)
        has_rows[rows.state] = True
        return {
            "state": names.states.take(rows.state),
            "action": names.actions.take(rows.action),
            "adversary_action": names.adversary_actions.take(rows.adversary_action),
            "next_state": names.states.take(next_state),
            "probability": rows.probability,
            "reward": rows.reward,
            "terminated": rows.terminated & has_rows[next_state],
            **({} if rows.duration is None else {"duration": rows.duration}),
        }

    def swapped(self) -> "Game":
        """The same game as the adversary sees it: the sides change places, and the rewards change sign."""
        rows = outcomes_of(self)
        rows = rows._replace(action=rows.adversary_action, adversary_action=rows.action, reward=0.0 - rows.reward)
        names = Names.of(*self._names.swapped())
        return game_from_outcomes(rows, names, self.start)

    def __getstate__(self) -> State:
        outcomes = {name: column for name, column in outcomes_of(self)._asdict().items() if column is not None}
        state = {"names": self._names.describe(), "outcomes": outcomes, "start": self.start}
        return versioned(state | {"attributes": added_attributes(type(self), vars(self))})

    def __setstate__(self, state: State) -> None:
        state = upgraded("game", state)
        names = Names.from_description(state["names"])
        native = _build(Outcomes(**state["outcomes"]).entries(names), names, state["start"])
        vars(self).update(added_attributes(type(self), state["attributes"]), _native=native, _names=names)

    def __repr__(self) -> str:
        states, actions, adversary_actions = self._names.sizes
        choices = f"{actions} actions" if adversary_actions == 1 else f"{actions}x{adversary_actions} actions"
        return f"<{type(self).__name__}: {states} states, {choices}, rewards {self.r_min:g} to {self.r_max:g}>"


_AnyGame = TypeVar("_AnyGame", bound=Game)


def names_of(game: Game) -> Names:
    """The game's labels, which turn indices into what users see, and back."""
    return game._names  # noqa: SLF001


def native_game(game: Game) -> _core.Game:
    """What the core's functions take that need every outcome."""
    native = any_native_game(game)
    if isinstance(native, _core.FactoredGame):
        raise ValueError("this needs every outcome, which a FactoredGame does not list; pass its flatten()")
    return native


def any_native_game(game: Game) -> _core.Game | _core.FactoredGame:
    """What the core's functions take that also work on a `FactoredGame`."""
    return game._native  # noqa: SLF001


def outcomes_of(game: Game) -> Outcomes:
    """A fresh copy of the game's outcomes, in rising order of entry."""
    keys, next_state, probability, reward, terminated = native_game(game).outcomes()
    state, action, adversary_action = keys.reshape(-1, 3).T
    return Outcomes(
        state, action, adversary_action, next_state, probability, reward, terminated, native_game(game).durations()
    )


def value_at_start(game: Game, values: Floats) -> float:
    """The mean of `values` by `game.start`. A state that is never a start may have an infinite value."""
    # A BLAS product would wake its own threads, and its rounding would depend on their number.
    return float((np.where(game.start > 0, values, 0) * game.start).sum())


def game_from_outcomes(outcomes: Outcomes, names: Names, start: Start) -> Game:
    return game_from_entries(outcomes.entries(names), names, start)


def game_from_entries(entries: Entries, names: Names, start: Start) -> Game:
    return game_from_native(_build(entries, names, start), names)


def game_from_native(native: _core.Game, names: Names) -> Game:
    game = Game.__new__(Game)
    vars(game).update(_native=native, _names=names)
    return game


def as_subclass(game: Game, kind: type[_AnyGame], **attributes: object) -> _AnyGame:
    """The same game as an instance of `kind`, with the attributes that it adds."""
    special = kind.__new__(kind)
    vars(special).update(vars(game), **attributes)
    return special


def require_game(game: object) -> None:
    if not isinstance(game, Game):
        raise TypeError(f"game must be an rmax.Game, not {type(game).__name__}")


def require_untimed(game: Game, user: str) -> None:
    require_game(game)
    if game.is_timed:
        raise ValueError(f"{user} counts steps and cannot go by time, but this game's steps have durations")


def added_attributes(kind: type[Game], attributes: State) -> State:
    """Those that a subclass has set, without the caches."""
    return {
        name: value
        for name, value in attributes.items()
        if name not in ("_native", "_names") and not isinstance(getattr(kind, name, None), cached_property)
    }


def _build(entries: Entries, names: Names, start: Start) -> _core.Game:
    return _core.Game(entries, start_distribution(names.states, start), names)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
