"""Games and streams of steps that several test files use."""

import json
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

import reference
import rmax

seeds = st.integers(0, 2**32)


def cases(name):
    return json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text())


def mdp(*rows):
    """The MDP of `(state, action, reward, next state)` rows, where a next state of `None` ends the episode."""
    state, action, reward, next_state = map(list, zip(*rows, strict=True))
    table = {"state": state, "action": action, "reward": reward, "next_state": next_state}
    terminated = [True if reached is None else None for reached in next_state]
    return rmax.Game.from_table(table | {"probability": [1] * len(rows), "terminated": terminated})


def random_arrays(seed, shape=(4, 3, 3), *, ends=False, masks=False, rewards=(0.0, 1.0), coarse=False):
    """A `reference.Game` with few successors for each entry. `coarse` rewards make many ties."""
    random, n_states = np.random.default_rng(seed), shape[0]
    paid = random.choice(np.linspace(*rewards, 3), shape) if coarse else random.uniform(*rewards, shape)
    weights = random.random((*shape, n_states + 1)) * (random.random((*shape, n_states + 1)) < 2 / n_states)
    weights[..., -1] *= ends
    np.put_along_axis(weights, random.integers(n_states + ends, size=(*shape, 1)), 1, axis=-1)
    transitions = (weights / weights.sum(axis=-1, keepdims=True))[..., :-1]
    draws = [random.random((n_states, actions)) for actions in shape[1:]]
    legal = [(draw > 0.3 * masks) | (draw == draw.max(axis=1, keepdims=True)) for draw in draws]
    return reference.Game(paid, transitions, *legal)


def varied_arrays(seed):
    """A game whose size, signs, ties, masks and endings all vary with `seed`."""
    random = np.random.default_rng([seed, 1])
    ends, masks, coarse = random.random(3) < 0.5
    rewards = [(0.0, 1.0), (-1.0, 1.0), (-3.0, -1.0)][random.integers(3)]
    shape = (random.integers(1, 7), random.integers(1, 5), random.integers(1, 5))
    return random_arrays(seed, shape, ends=ends, masks=masks, rewards=rewards, coarse=coarse)


def to_game(arrays, **options):
    ends = 1 - arrays.transitions.sum(axis=-1)
    masks = {"legal": arrays.legal, "adversary_legal": arrays.adversary_legal}
    return rmax.Game(arrays.rewards, arrays.transitions, termination=ends * (ends > 1e-12), **masks, **options)


def to_arrays(game):
    """The `reference.Game` of a game whose states and actions are numbered from 0."""
    table, shape = game.to_table(), (game.n_states, game.n_actions, game.n_adversary_actions)
    entry = table["state"], table["action"], table["adversary_action"]
    rewards, transitions = np.zeros(shape), np.zeros((*shape, game.n_states))
    np.add.at(rewards, entry, table["probability"] * table["reward"])
    np.add.at(transitions, (*entry, table["next_state"]), table["probability"] * ~table["terminated"])
    return reference.Game(rewards, transitions, game.legal, game.adversary_legal)


def uniform(legal):
    allowed = legal | ~legal.any(axis=1, keepdims=True)
    return allowed / allowed.sum(axis=1, keepdims=True)


def play(arrays, agent, steps, seed, *, noise=0.0, truncation=0.0):
    """Let `agent` act, and yield each step as the arguments of `observe`, which is the caller's to call.

    Episodes start anywhere. A reward falls short of its entry's by up to `noise`.
    """
    random, n_states = np.random.default_rng([seed, 2]), len(arrays.rewards)
    legal, adversary_legal = arrays.masks()
    state = 0
    for _ in range(steps):
        action = agent.act(state, legal[state], adversary_legal[state])
        reply = reference.draw(uniform(adversary_legal)[state], random)
        next_state = reference.draw(arrays.transitions[state, action, reply], random)
        terminated, truncated = next_state == n_states, random.random() < truncation
        yield {
            "state": state,
            "action": action,
            "adversary_action": reply,
            "reward": arrays.rewards[state, action, reply] - noise * random.random(),
            "next_state": None if terminated else next_state,
            "terminated": terminated,
            "truncated": truncated,
        }
        state = int(random.integers(n_states)) if terminated or truncated else next_state


def train(arrays, agent, steps, seed, **options):
    """Let `agent` learn, and return its steps."""
    history = []
    for step in play(arrays, agent, steps, seed, **options):
        agent.observe(**step)
        history.append(step)
    return history
