"""How the agents beside this file were written, by release 0.2.0. They are never written again.

`facts.json` holds what that release said of each.
"""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

import rmax
from rmax import E3, LSG, MinimaxQ, RMax, SelfPlay, games

HERE = Path(__file__).parent


def trained(game, agent, steps=2000):
    rmax.simulate(game, agent, steps, seed=6)
    return agent


def timed():
    agent = RMax(["idle"], ["big job", "small job"], seed=5)
    for _ in range(200):
        action = agent.act("idle")
        reward, duration = (10, 5) if action == "big job" else (3, 1)
        agent.observe("idle", action, reward, "idle", duration=duration)
    return agent


def of_many_environments():
    agent, states = RMax(4, 2, horizon=5, known_after=3, seed=5), np.arange(4)
    for _ in range(22):
        actions = np.asarray(agent.act_many(states))
        next_states = (states + actions) % 4
        agent.observe_many(states, actions, next_states / 3, next_states)
        states = next_states
    return agent


def agents():
    river, soccer, ring = games.river_swim(), games.soccer(2, 3), games.sysadmin(3)
    hands, no_parents = games.rock_paper_scissors(), replace(ring.factors, parents=None)
    return {
        "no-options": trained(river, RMax.for_env(river, r_max=None, seed=5)),
        "game": trained(soccer, RMax.for_env(soccer, discount=0.9, known_after=3, seed=5)),
        "timed": timed(),
        "many": of_many_environments(),
        "factored": trained(ring, RMax.for_env(ring, discount=0.95, seed=5)),
        "parents-learned": trained(ring, RMax(no_parents, ring.actions, discount=0.95, seed=5)),
        "e3": trained(river, E3.for_env(river, seed=5)),
        "lsg": trained(hands, LSG.for_env(hands, controller="agent", discount=0.9, seed=5)),
        "minimax-q": trained(soccer, MinimaxQ.for_env(soccer, discount=0.9, seed=5)),
        "self-play": trained(soccer, SelfPlay.for_env(soccer, discount=0.9, seed=5)),
    }


if __name__ == "__main__":
    facts = {}
    for name, agent in agents().items():
        agent.save(HERE / f"{name}.rmax")
        (HERE / f"{name}.pickle").write_bytes(pickle.dumps(agent))
        facts[name] = {
            "kind": type(agent).__name__,
            "discount": agent.discount,
            "actions": repr(tuple(agent.actions)),
            "steps": agent.stats.steps,
            "known": agent.stats.known,
        }
    (HERE / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")
