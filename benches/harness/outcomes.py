"""Small MDPs, written as the outcomes of each state and action."""

import math
from itertools import product

from tasks import mdp


def from_outcomes(states, actions, outcomes):
    """`outcomes(state, action)` yields (probability, next state, reward). The first state is the start."""
    index = {state: place for place, state in enumerate(states)}
    entries = product(index, range(actions))
    return mdp([(index[s], a, index[to], p, reward) for s, a in entries for p, to, reward in outcomes(s, a) if p > 0])


def binomial(trials, p):
    return [(math.comb(trials, hits) * p**hits * (1 - p) ** (trials - hits), hits) for hits in range(trials + 1)]
