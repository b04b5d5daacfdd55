"""Release 0.2.0 wrote these two with this script, and could not load them. Never run it again."""

import gzip
import pickle
from pathlib import Path

import numpy as np

import rmax

rmax.SelfPlay(2, 2, 2, r_max=-3, seed=0).save("fresh-self-play.rmax")

agent, zeros = rmax.RMax(40_000, 1, discount=0.9, known_after=40_000, seed=0), np.zeros(40_000, int)
agent.observe_many(zeros, zeros, zeros, np.arange(40_000))
Path("many-successors.pickle.gz").write_bytes(gzip.compress(pickle.dumps(agent)))
