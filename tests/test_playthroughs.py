"""Seeded runs, recorded: a change that is meant to be neutral must leave every action as it was.

After a change that is meant to alter them, run this file to record them anew.
"""

import hashlib
import json
from pathlib import Path

import pytest

import samples
from rmax import E3, MinimaxQ, RMax, games, simulate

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


def playthrough(case):
    """A digest of a native run, and then of a loop in Python, with the steps and the known entries at the end."""
    learner, game, adversary = case.split(" | ")
    (kind, options), game = LEARNERS[learner], GAMES[game]()
    agent = kind.for_env(game, seed=1, **options)
    rewards = simulate(game, agent, 3000, adversary=adversary, seed=2).curve["total_reward"].round(6).tolist()
    actions = [step["action"] for step in by_hand(game, agent)]
    return [hashlib.sha256(repr((rewards, actions)).encode()).hexdigest()[:16], agent.stats.steps, agent.stats.known]


def by_hand(game, agent):
    arrays = samples.to_arrays(game)
    playable = arrays.legal.any(axis=1).all()
    return samples.train(arrays, agent, 300, seed=3) if playable else []


@pytest.mark.parametrize("case", CASES)
def test_a_seeded_run_is_as_recorded(case):
    assert playthrough(case) == json.loads(RECORDED.read_text())[case]


if __name__ == "__main__":
    lines = (f"  {json.dumps(case)}: {json.dumps(playthrough(case))}" for case in CASES)
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
