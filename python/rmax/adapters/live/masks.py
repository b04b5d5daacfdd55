"""The `action_mask` that an environment gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rmax.model.labels import Labels
from rmax.model.part_masks import joint_mask, part_sizes

KEY = "action_mask"


def is_in(observation: Any) -> bool:
    return isinstance(observation, Mapping) and KEY in observation


def legal(actions: Labels, mask: Any) -> Any:
    """`mask` as `act` takes it, with a flag for each action."""
    if isinstance(mask, list | tuple) and all(map(np.isscalar, mask)):
        mask = np.array(mask)  # A plain list could also be read as a list of actions.
    if (forms := actions.forms) is None or mask is None:
        return mask
    if not isinstance(mask, np.ndarray):
        joint = joint_mask(forms, _nested(mask))
        if joint is None and isinstance(mask, Mapping | tuple):
            raise ValueError(f"{KEY} must have a mask for each part of an action, of sizes {part_sizes(forms)}: {mask}")
        return mask if joint is None else joint
    if mask.shape == (len(forms),) and len(sizes := part_sizes(forms)) > 1 and sum(sizes) == len(forms):
        raise ValueError(
            f"the {KEY} {mask} has two readings, a flag for each action or the parts' masks end to end; "
            "give a tuple with a mask for each part, or a set of actions"
        )
    return mask if (joint := joint_mask(forms, mask)) is None else joint


def _nested(mask: Any) -> Any:
    if isinstance(mask, Mapping):
        return {name: _nested(part) for name, part in mask.items()}
    if isinstance(mask, list | tuple) and not all(map(np.isscalar, mask)):
        return tuple(map(_nested, mask))
    return np.asarray(mask, bool) if np.isin(mask, (0, 1)).all() else mask
