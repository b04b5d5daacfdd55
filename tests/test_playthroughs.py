"""Seeded runs, recorded: a change that is meant to be neutral must leave every action as it was.

After a change that is meant to alter them, run this file to record them anew.
"""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import controlled
import samples
from rmax import E3, LSG, Certifier, MinimaxQ, RMax, SelfPlay, games, simulate

RECORDED = Path(__file__).with_name("cases") / "playthroughs.json"

PAPER = {"known_after": 3, "tolerance": 0}
LEARNERS = {
    "discount": (RMax, {"discount": 0.9, **PAPER}),
    "near 1": (RMax, {"discount": 0.999, **PAPER}),
    "horizon": (RMax, {"horizon": 6, **PAPER}),
    "capped": (RMax, {"discount": 0.9, "v_max": 4, "known_after": 2, "tolerance": 1e-4}),
    "default tolerance": (RMax, {"discount": 0.95, "known_after": 3}),
    "no options": (RMax, {"r_max": None}),
    "minimax-q": (MinimaxQ, {}),
    "e3": (E3, {"discount": 0.9, "known_after": 3}),
    "e3, horizon": (E3, {"horizon": 8, "known_after": 3}),
    "e3, no options": (E3, {}),
}
GAMES = {
    "garnet": lambda: games.garnet(60, 4),
    "grid": lambda: games.grid_world(6, 6),
    "random game": lambda: games.garnet(12, 3, 3),
}
ADVERSARIES = {"random game": ["random", "minimax", "best-response", "blocker"]}
CASES = [
    f"{learner} | {game} | {adversary}"
    for learner in LEARNERS
    for game in GAMES
    for adversary in ADVERSARIES.get(game, ["random"])
    if not (learner.startswith("e3") and game == "random game")
]


def timed(game):
    arrays = samples.to_arrays(game)
    return samples.to_game(arrays, durations=np.random.default_rng(0).uniform(0.1, 5, arrays.rewards.shape))


LEARNERS |= {
    "lsg": (LSG, {"discount": 0.9, "known_after": 3}),
    "lsg, no options": (LSG, {"r_max": None}),
    "self-play": (SelfPlay, {"discount": 0.9}),
    "self-play, no options": (SelfPlay, {"r_min": None, "r_max": None}),
    "certifier": (Certifier, {"horizon": 4}),
    "parents learned": (RMax, {"discount": 0.9, "factors": replace(games.sysadmin(5).factors, parents=None)}),
}
GAMES |= {
    "controlled": lambda: controlled.game(0, (8, 3, 3), "adversary"),
    "timed": lambda: timed(games.garnet(30, 3)),
    "timed game": lambda: timed(games.garnet(8, 2, 2)),
    "sysadmin": lambda: games.sysadmin(5),
    "network": lambda: games.network_defence(4, 2),
}
CASES += [
    *(f"{lsg} | controlled | {other}" for lsg in ("lsg", "lsg, no options") for other in ("random", "best-response")),
    *(f"{learner} | random game | itself" for learner in ("self-play", "self-play, no options", "certifier")),
    *(f"{learner} | {game} | random" for learner in ("discount", "no options") for game in ("timed", "timed game")),
    *(f"{learner} | sysadmin | random" for learner in ("discount", "horizon", "no options", "parents learned")),
    *(f"{learner} | sysadmin | random" for learner in ("e3", "e3, no options")),
    *(f"{learner} | network | best-response" for learner in ("default tolerance", "no options")),
]


def playthrough(case):
    """A digest of a native run, and then of a loop in Python, with the steps and the known entries at the end."""
    learner, game, adversary = case.split(" | ")
    (kind, options), game = LEARNERS[learner], GAMES[game]()
    agent = kind.for_env(game, seed=1, **options)
    run = simulate(game, agent, 3000, adversary=None if adversary == "itself" else adversary, seed=2)
    rewards = run.curve["total_reward"].round(6).tolist()
    is_plain = adversary != "itself" and agent.factors is None
    actions = [step["action"] for step in by_hand(game, agent)] if is_plain else []
    return [hashlib.sha256(repr((rewards, actions)).encode()).hexdigest()[:16], agent.stats.steps, agent.stats.known]


def by_hand(game, agent):
    arrays = samples.to_arrays(game)
    playable = arrays.legal.any(axis=1).all()
    return samples.train(arrays, agent, 300, seed=3) if playable else []


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_seeded_run_is_as_recorded(case):
    assert playthrough(case) == json.loads(RECORDED.read_text())[case]


if __name__ == "__main__":
    lines = (f"  {json.dumps(case)}: {json.dumps(playthrough(case))}" for case in CASES)
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
