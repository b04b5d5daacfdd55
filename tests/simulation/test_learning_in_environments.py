"""What R-MAX learns in other people's environments, given a discount and nothing else."""

import functools

import gymnasium
import numpy as np
import pytest

from libraries import NEEDS_OPENSPIEL
from rmax import Game, RMax, evaluate, from_gymnasium, from_openspiel, simulate, solve

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "optimum"), [("FrozenLake-v1", 0.542026), ("Taxi-v4", 6.327464), ("CliffWalking-v1", -12.247898)]
)
def test_toy_text_is_learned_live_to_within_five_percent(name, optimum):
    env, game = gymnasium.make(name), from_gymnasium(name)
    agent = RMax.for_env(env, discount=0.99, seed=0)
    simulate(env, agent, 100_000, seed=0)
    assert evaluate(game, agent.policy()) @ game.start == pytest.approx(optimum, rel=0.05)


def drawn(total, has_ace, card):
    """A hand's total and whether an ace in it counts 11, after one more card."""
    hard = total - 10 * has_ace + card
    is_soft = (has_ace or card == 1) and hard <= 11
    return hard + 10 * is_soft, int(is_soft)


@functools.cache
def dealer_ends(total, has_ace):
    """The chance of each final score, a bust being 0."""
    if total >= 17:
        return np.eye(22)[total if total <= 21 else 0]
    return sum(chance * dealer_ends(*drawn(total, has_ace, card)) for card, chance in CARDS.items())


def blackjack():
    """Sutton and Barto's rules. A state is Gymnasium's observation, and then whether the hand is a natural."""
    rows, start = [], {}
    for shown, chance in CARDS.items():
        for first, second in ((first, second) for first in CARDS for second in CARDS):
            total, has_ace = drawn(*drawn(0, 0, first), second)
            state = total, shown, has_ace, total == 21
            start[state] = start.get(state, 0) + chance * CARDS[first] * CARDS[second]
        ends, natural = dealer_ends(*drawn(0, 0, shown)), {1: CARDS[10], 10: CARDS[1]}.get(shown, 0)
        hands = [(total, 0) for total in range(4, 22)] + [(total, 1) for total in range(12, 22)]
        for total, has_ace, is_natural in [*((*hand, False) for hand in hands), (21, 1, True)]:
            state = total, shown, has_ace, is_natural
            reward = 1 - natural if is_natural else ends @ np.sign(total - np.arange(22))
            rows.append((state, 0, None, 1.0, reward, True))
            for card, odds in CARDS.items():
                reached, is_soft = drawn(total, has_ace, card)
                rows.append((state, 1, (reached, shown, is_soft, False), odds, -float(reached > 21), reached > 21))
    names = "state", "action", "next_state", "probability", "reward", "terminated"
    return Game.from_table(dict(zip(names, zip(*rows, strict=True), strict=True)), start=start)


def test_blackjack_is_learned_to_within_0_006():
    """On the table, since a million live steps are slow. The next test ties the table to the environment."""
    game = blackjack()
    agents = [RMax.for_env(game, discount=0.99, r_max=None, seed=seed) for seed in range(5)]
    for seed, agent in enumerate(agents):
        simulate(game, agent, 1_000_000, seed=seed)
    values = [evaluate(game, agent.policy(), horizon=30) @ game.start for agent in agents]
    assert solve(game, horizon=30).value - np.mean(values) < 0.006


@pytest.mark.slow
def test_a_policy_learned_in_live_blackjack_earns_what_the_table_says():
    env, game = gymnasium.make("Blackjack-v1"), blackjack()
    agent = RMax.for_env(env, discount=0.99, seed=0)
    simulate(env, agent, 50_000, seed=0)
    policy = agent.policy()
    value = evaluate(game, [policy.strategy(state[:3]) for state in game.states], horizon=30) @ game.start
    assert value > evaluate(game, [[1, 0]] * game.n_states, horizon=30) @ game.start + 0.05
    run = simulate(env, policy, 50_000, seed=1)
    # A hand's reward has a standard deviation below 1.
    assert run.total_reward / run.episodes == pytest.approx(value, abs=4 / run.episodes**0.5)


@pytest.mark.slow
@NEEDS_OPENSPIEL
@pytest.mark.parametrize("player", [0, 1])
def test_tic_tac_toe_is_never_lost(player):
    game = from_openspiel("tic_tac_toe", player=player)
    agent = RMax.for_env(game, discount=0.95, seed=0)
    simulate(game, agent, 1_000_000, adversary="random", seed=0)
    assert evaluate(game, agent.policy(), horizon=9) @ game.start == 0
