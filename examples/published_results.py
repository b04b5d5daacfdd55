"""Two published experiments: Strehl and Littman's (2008) RiverSwim and SixArms, and Littman's (1994) soccer.

python examples/published_results.py [--quick]
"""

import argparse
from functools import partial

import numpy as np

import rmax

R_MAX = partial(rmax.RMax.for_env, discount=0.95)
MDP_RUNS = [
    ("RiverSwim", rmax.games.river_swim(), "R-MAX", partial(R_MAX, known_after=16)),
    (
        "RiverSwim",
        rmax.games.river_swim(),
        "E3",
        partial(rmax.E3.for_env, discount=0.95, known_after=16, threshold=0.01),
    ),
    ("SixArms", rmax.games.six_arms(), "R-MAX", partial(R_MAX, known_after=6)),
]

# A test game that is drawn with chance 0.1 at each step is one that is discounted by 0.9.
SOCCER_DISCOUNT = 0.9
SOCCER_AGENTS = {
    "R-MAX": partial(rmax.RMax.for_env, discount=SOCCER_DISCOUNT, known_after=5, v_max=1),
    "minimax-Q": partial(
        rmax.MinimaxQ.for_env, discount=SOCCER_DISCOUNT, exploration=0.2, learning_rate=1, decay=0.9999954
    ),
}


def total_rewards(game, make_agent, seeds):
    """The total reward of 5,000 steps, for each seed."""
    return [rmax.simulate(game, make_agent(game, seed=seed), 5000, seed=seed).total_reward for seed in range(seeds)]


def train(game, make_agent, steps, *, against, seed):
    """The policy learned against a built-in adversary, or against a second learner of the same kind."""
    agent = make_agent(game, seed=2 * seed)
    adversary = make_agent(game.swapped(), seed=2 * seed + 1) if against == "itself" else against
    rmax.simulate(game, agent, steps, adversary=adversary, seed=seed)
    return agent.policy()


def self_play(game, steps, seed):
    """The policy of one learner in both seats."""
    agent = rmax.SelfPlay.for_env(game, discount=SOCCER_DISCOUNT, seed=seed)
    rmax.simulate(game, agent, steps, seed=seed)
    return agent.policy()


def best_response(game, policy):
    """The adversary's optimal policy in the MDP that it faces once `policy` is fixed."""
    table = game.swapped().to_table()
    table["probability"] = table["probability"] * np.asarray(policy)[table["state"], table.pop("adversary_action")]
    return rmax.solve(rmax.Game.from_table(table), discount=SOCCER_DISCOUNT).policy


def scores(game, policy):
    """The percentage of decided games won against random and against the best response, and the worst-case value."""
    table = game.to_table()
    goals = [rmax.Game.from_table(table | {"reward": table["reward"] == goal}) for goal in (1, -1)]

    def won(adversary):
        wins, losses = (
            game.start @ rmax.evaluate(counted, policy, adversary=adversary, discount=SOCCER_DISCOUNT)
            for counted in goals
        )
        return 100 * wins / (wins + losses)

    random = np.full((game.n_states, game.n_adversary_actions), 1 / game.n_adversary_actions)
    worst = game.start @ rmax.evaluate(game, policy, discount=SOCCER_DISCOUNT)
    return won(random), won(best_response(game, policy)), worst


def summary(samples, digits):
    """The mean and its standard error."""
    return f"{np.mean(samples):.{digits}f} +- {np.std(samples, ddof=1) / np.sqrt(len(samples)):.{digits}f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="few seeds, and a twentieth of the soccer training")
    mdp_seeds, soccer_seeds, steps = (100, 2, 50_000) if parser.parse_args().quick else (10_000, 10, 1_000_000)

    print(f"Total reward of 5,000 steps in millions, over {mdp_seeds:,} seeds")
    for task, game, name, make_agent in MDP_RUNS:
        totals = np.array(total_rewards(game, make_agent, mdp_seeds)) / 1e6
        print(f"{task:<11}{name:<7}{summary(totals, 3)}   median {np.median(totals):.3f}")

    print(f"\nSoccer after {steps:,} steps, over {soccer_seeds} seeds")
    line = "{:<11}{:<15}{:<18}{:<25}{}".format
    print(line("agent", "trained on", "% won, random", "% won, best response", "worst-case value"))
    game = rmax.games.soccer()
    for name, make_agent in SOCCER_AGENTS.items():
        for against in ("random", "itself", "best-response"):
            policies = (train(game, make_agent, steps, against=against, seed=seed) for seed in range(soccer_seeds))
            columns = zip(*(scores(game, policy) for policy in policies), strict=True)
            print(line(name, against, *map(summary, columns, (2, 2, 4))))
    policies = (self_play(game, steps, seed) for seed in range(soccer_seeds))
    columns = zip(*(scores(game, policy) for policy in policies), strict=True)
    print(line("self-play", "both seats", *map(summary, columns, (2, 2, 4))))
    random, exploited, worst = scores(game, rmax.solve(game, discount=SOCCER_DISCOUNT).policy)
    print(line("optimal", "", f"{random:.2f}", f"{exploited:.2f}", f"{worst:z.4f}"))


if __name__ == "__main__":
    main()
