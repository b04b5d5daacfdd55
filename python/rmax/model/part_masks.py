"""Masks for actions that have several parts, given part by part as Gymnasium's `Space.sample` takes them.

`forms` lists all such actions, with the last part changing fastest.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray


def part_sizes(forms: Sequence[Any]) -> list[int]:
    """How many values each part has."""
    return [last - first + 1 for first, last in zip(_parts(forms[0]), _parts(forms[-1]), strict=True)]


def joint_mask(forms: Sequence[Any], legal: Any) -> NDArray[np.bool_] | None:
    """A flag for each action, from the parts' masks, nested or joined end to end. `None` if `legal` is not that."""
    if isinstance(legal, np.ndarray):
        if legal.ndim != 1 or len(legal) == len(forms) or len(legal) != sum(sizes := part_sizes(forms)):
            return None
        masks: list[Any] = np.split(legal, np.cumsum(sizes)[:-1])
    elif type(legal) is tuple or isinstance(legal, Mapping):
        masks, sizes = _masks(forms[0], legal), part_sizes(forms)
    else:
        return None
    if len(masks) != len(sizes) or not all(map(_is_mask, masks, sizes)):
        return None
    if type(legal) is tuple and all(_is_like(forms[0], item) for item in legal):
        raise ValueError(f"{legal!r} has two readings; write boolean arrays for the parts' masks, or a list of actions")
    return joined(masks)


def joined(masks: Sequence[Any]) -> NDArray[np.bool_]:
    """A flag for each action: whether all its parts are allowed."""
    return reduce(np.logical_and.outer, masks, np.ones(1, bool)).ravel()


def _parts(form: Any) -> list[int]:
    if isinstance(form, Mapping | tuple):
        return [part for item in (form.values() if isinstance(form, Mapping) else form) for part in _parts(item)]
    return [int(part) for part in np.ravel(form)]


def _masks(form: Any, legal: Any) -> list[Any]:
    """The innermost items of `legal`, in the order of the parts of `form`."""
    if isinstance(form, Mapping) and isinstance(legal, Mapping) and form.keys() == legal.keys():
        return [mask for name in form for mask in _masks(form[name], legal[name])]
    if isinstance(legal, tuple) and (isinstance(form, tuple) or np.ndim(form)) and len(form) == len(legal):
        return [mask for pair in zip(form, legal, strict=True) for mask in _masks(*pair)]
    return [legal]


def _is_mask(mask: Any, size: int) -> bool:
    return isinstance(mask, np.ndarray) and mask.shape == (size,) and {0, 1}.issuperset(mask.tolist())


def _is_like(form: Any, item: Any) -> bool:
    return isinstance(form, np.ndarray) and np.shape(item) == form.shape and np.asarray(item).dtype == form.dtype
