"""Gambit's `.nfg` files: a game in strategic form, as a list of payoffs or as a list of outcomes."""

import re
from collections.abc import Hashable
from fractions import Fraction
from typing import IO, Any

import numpy as np

from rmax.files import cells
from rmax.model.game import Game

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[{}"]|[^\s{}",]+', re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?)")


def read_nfg(file: IO[bytes]) -> Game:
    """The repeated game, with the first player as the agent."""
    match _nested(file.read().decode("utf-8-sig")):
        case ["NFG", "1", "R" | "D", str(), list(players), list(strategies), *body]:
            pass
        case _:
            raise ValueError('it must begin as in: NFG 1 R "title" { "first player" "second player" } { 2 3 }')
    if len(players) != 2 or len(strategies) != 2:
        raise ValueError(f"it has {len(players)} players and strategies for {len(strategies)}, not 2")
    height, width = (len(side) if isinstance(side, list) else int(side) for side in strategies)
    payoffs = _payoffs(body[1:] if body and body[0][:1] == '"' else body)  # A comment may come first.
    if len(payoffs) != 2 * height * width or not payoffs:
        raise ValueError(f"{height} by {width} strategies need {2 * height * width} payoffs, but it has {len(payoffs)}")
    sums = [first + second for first, second in zip(payoffs[::2], payoffs[1::2], strict=True)]
    # A program may have rounded the two payoffs apart.
    if max(sums) - min(sums) > max(map(abs, payoffs[::2])) / 10**9:
        raise ValueError("the two players' payoffs do not have a constant sum, so the game is not zero-sum")
    matrix = np.array(payoffs[::2], float).reshape(width, height).T  # The first player's strategy changes fastest.
    return Game.from_matrix(matrix, actions=_labels(strategies[0]), adversary_actions=_labels(strategies[1]))


def _nested(text: str) -> list[Any]:
    """The words and the quoted texts, with a list for each pair of braces."""
    groups: list[list[Any]] = [[]]
    for token in _TOKEN.findall(text):
        if token == '"' or (token == "}" and len(groups) == 1):
            raise ValueError(f"a {token} has no partner")
        if token == "{":
            groups[-1].append([])
            groups.append(groups[-1][-1])
        elif token == "}":
            groups.pop()
        else:
            groups[-1].append(token)
    if len(groups) > 1:
        raise ValueError("a { has no partner")
    return groups[0]


def _payoffs(body: list[Any]) -> list[Fraction]:
    """Both players', for one pair of strategies after another."""
    if not body or isinstance(body[0], str):
        return list(map(_number, body))
    outcomes = {"0": [Fraction(0)] * 2}
    for place, outcome in enumerate(body[0], 1):
        if not isinstance(outcome, list) or len(outcome) != 3:
            raise ValueError(f"outcome {place} must have a name and two payoffs, not be {outcome}")
        outcomes[str(place)] = list(map(_number, outcome[1:]))
    if unknown := [place for place in body[1:] if str(place) not in outcomes]:
        raise ValueError(f"there is no outcome {unknown[0]}")
    return [payoff for place in body[1:] for payoff in outcomes[place]]


def _number(token: object) -> Fraction:
    if not isinstance(token, str) or not _NUMBER.fullmatch(token):
        raise ValueError(f"the payoff {token!r} is not a number")
    return Fraction(token)


def _labels(strategies: Any) -> list[Hashable] | None:
    """Gambit lets names be empty or repeat. Such strategies go by their places, as do those that are only counted."""
    if not isinstance(strategies, list):
        return None
    labels = cells.labels([re.sub(r'\\(["\\])', r"\1", " ".join(name[1:-1].splitlines())) for name in strategies])
    return labels if len(set(labels) - {""}) == len(labels) else None
