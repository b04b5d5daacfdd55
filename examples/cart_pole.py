"""R-MAX balances Gymnasium's CartPole, from its real-valued observations and with no options.

python examples/cart_pole.py [--quick]
"""

import argparse

import gymnasium

import rmax


def mean_length(env, act, episodes):
    """A plain Gymnasium loop: the policy takes raw observations."""
    steps = 0
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        is_over = False
        while not is_over:
            observation, _, terminated, truncated, _ = env.step(act(observation))
            steps, is_over = steps + 1, terminated or truncated
    return steps / episodes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="fewer steps")
    steps, episodes = (2000, 20) if parser.parse_args().quick else (5000, 100)

    env = gymnasium.make("CartPole-v1")
    agent = rmax.RMax.for_env(env, seed=0)
    rmax.simulate(env, agent, steps, seed=0, progress=True)

    env.action_space.seed(0)
    print(f"Mean length of an episode, out of 500, after {steps:,} steps:")
    print(f"  at random  {mean_length(env, lambda observation: env.action_space.sample(), episodes):5.0f}")
    print(f"  R-MAX      {mean_length(env, agent.policy().act, episodes):5.0f}")


if __name__ == "__main__":
    main()
