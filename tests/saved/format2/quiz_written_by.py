"""Release 0.2.0 wrote these two with this script. It matched counts with a game by position. Never run it again."""

import pickle
from pathlib import Path

import rmax

game = rmax.Game.from_function(2, (1, 2, 0), lambda state, action: [(1, (state + 1) % 3, action == state)])
agent = rmax.RMax(3, 3, discount=0.5, known_after=1, seed=0)
rmax.simulate(game, agent, 100, seed=0)
agent.save("quiz.rmax")
Path("quiz-policy.pickle").write_bytes(pickle.dumps(agent.policy()))
