"""What an agent with `Dynamics` has learned."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from rmax.agents.base import Agent, noise_estimate
from rmax.plots._common import axes_or_new, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CONTEXTS = 10
_MOST_TICKS = 15


def noise(agent: Agent, *, contexts: Iterable[Hashable] | None = None, ax: "Axes | None" = None) -> "Axes":
    """The estimated probability of each noise value, with a bar of two standard errors each way.

    Args:
        contexts: Those to draw, at most ten; by default all.
    """
    if not isinstance(agent, Agent) or (estimate := noise_estimate(agent)) is None:
        raise TypeError("noise needs an agent that was made with Dynamics")
    labels, probabilities, errors = estimate
    shown = list(labels.contexts if contexts is None else contexts)
    if unknown := [context for context in shown if context not in labels.contexts]:
        raise ValueError(f"there is no context {unknown[0]!r}")
    if not 0 < len(shown) <= _MOST_CONTEXTS:
        raise ValueError(f"{len(shown)} contexts cannot be drawn; give from 1 to {_MOST_CONTEXTS} as contexts=")
    ax, places, width = axes_or_new(ax), np.arange(len(labels.values)), 0.8 / len(shown)
    for turn, context in enumerate(shown):
        row = labels.contexts.index(context)
        p, reach = probabilities[row], 2 * errors[row]
        centres, arms = places - 0.4 + (turn + 0.5) * width, np.minimum(reach, [p, 1 - p])
        ax.bar(centres, p, width, yerr=arms, error_kw={"linewidth": 0.8}, label=plain_text(context))
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    ax.set_xticks(ticks, [plain_text(labels.values[tick]) for tick in ticks])
    ax.set(xlabel="noise", ylabel="probability")
    if len(labels.contexts) > 1:
        ax.legend(title="context")
    return ax
