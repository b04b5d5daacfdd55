"""An agent's counters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from rmax._support.pickling import Result, State, public


@public("rmax")
@dataclass(frozen=True)
class Stats(Result):
    """An agent's counters."""

    steps: int
    """The steps observed, with any that it has forgotten."""
    known: int
    """The entries that are known now. For `MinimaxQ`, `SelfPlay` or with a baseline, those that were tried."""
    replans: int
    """The times that the plan was brought up to date."""
    stage_games: int
    """The stage games looked at."""
    lp_solves: int
    """Those among them that needed an LP."""

    @cached_property
    def exploring(self) -> float:
        """The share of the agent's last 512 steps on which it played what `policy()` would not.

        It needs a solve, so it is worked out when first read. Read it before the agent's next step, or it is NaN.
        """
        share: Callable[[], float] = vars(self).get("_exploring", lambda: float("nan"))
        return share()

    def __getstate__(self) -> State:
        state = super().__getstate__()
        state["attributes"].pop("_exploring", None)
        return state


def stats_of(counters: dict[str, int], exploring: Callable[[], float]) -> Stats:
    stats = Stats(**counters)
    vars(stats)["_exploring"] = exploring
    return stats
