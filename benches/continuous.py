"""Real-valued states: returns, steps and CPU time, beside Stable-Baselines3's DQN and PPO.

Run it with `make bench-continuous`. The names of some parts, as in `ARGS='returns held-out'`, select those.
"""

import pickle
import sys
import time
from functools import partial
from statistics import geometric_mean

import gymnasium
import numpy as np

import rmax
from control import GYMNASIUM, NOISY, Task, mean_return
from harness.held_out_control import HELD_OUT, grid_policy
from harness.report import duration, number, size, table

SEEDS, RIVAL_SEEDS = range(8), range(3)

STOPS = [round(500 * 2 ** (quarter / 4)) for quarter in range(44)]
"""The steps after which a policy is scored, in the race to a target."""


def learn(task, steps, seed):
    """The policy's return, and the CPU seconds of the run and of `policy()`."""
    env, began = task.make(), time.process_time()
    agent = rmax.RMax.for_env(env, seed=seed)
    rmax.simulate(env, agent, steps, seed=seed)
    learned = time.process_time()
    policy = agent.policy()
    seconds = learned - began, time.process_time() - learned
    return mean_return(task.make, policy.act_many, task.episodes), *seconds


def scores(task):
    """The median return, and the worst."""
    returns = [learn(task, task.steps, seed)[0] for seed in SEEDS]
    return f"{np.median(returns):.1f}", f"{min(returns):.1f}"


def own_seconds(task, steps):
    """The CPU time of the environment alone, under random actions."""
    env = task.make()
    env.reset(seed=0)
    actions, began = [env.action_space.sample() for _ in range(steps)], time.process_time()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return time.process_time() - began


def returns():
    rows = []
    for name, task in (GYMNASIUM | NOISY).items():
        _, run, policy = np.median([learn(task, 10_000, seed) for seed in SEEDS[:3]], axis=0)
        seconds = f"{run - own_seconds(task, 10_000):.1f}", f"{policy:.1f}"
        rows.append((name, f"{task.steps:,}", f"{task.target:.1f}", *scores(task), *seconds))
    return table(("task", "steps", "target", "median", "worst", "CPU s, 10,000 steps", "CPU s, `policy()`"), rows)


def own_curve(task, seed):
    """As `deep.curve`. The time at a stop has that stop's `policy()` in it, and none of the earlier ones."""
    curve = []
    for steps in (stop for stop in STOPS if stop <= 20_000):
        score, *seconds = learn(task, steps, seed)
        curve.append((steps, sum(seconds), score))
        if score >= task.target:
            break
    return curve


def race():
    """A run that never reaches the target counts as if it had at its last step."""
    from rivals import deep

    rows, ratios = [], []
    for name, task in GYMNASIUM.items():
        curves = {"rmax": [own_curve(task, seed) for seed in SEEDS]}
        for rival in (rival for rival, other in deep.SETTINGS if other == name):
            run = partial(deep.curve, rival, name, task, STOPS, is_done=lambda score, task=task: score >= task.target)
            curves[rival] = [run(seed) for seed in RIVAL_SEEDS]
        ends = {learner: np.array([curve[-1] for curve in all]) for learner, all in curves.items()}
        costs = {learner: np.median(end[:, :2], axis=0) for learner, end in ends.items()}
        for learner, end in ends.items():
            reached = f"{(end[:, 2] >= task.target).sum()} of {len(end)}"
            rows.append((name, learner, reached, *map(number, costs[learner]), f"{np.median(end[:, 2]):.1f}"))
        own = costs.pop("rmax")
        ratios.append(np.min(list(costs.values()), axis=0) / own)
    steps, seconds = map(geometric_mean, np.transpose(ratios))
    summary = f"The better rival needs {steps:.1f} times the steps, and {seconds:.1f} times the CPU time."
    return (
        table(("task", "learner", "seeds that reach the target", "steps", "CPU s", "return"), rows) + "\n\n" + summary
    )


def ends():
    """One seed of each rival on Acrobot, after the Zoo's whole budget. The race shows how the other tasks end."""
    from rivals import deep

    rows, name = [], "Acrobot-v1"
    for rival in ("PPO", "DQN"):
        ((steps, seconds, score),) = deep.curve(rival, name, GYMNASIUM[name], [], 0, lambda _: False)
        rows.append((name, rival, number(steps), number(seconds), f"{score:.1f}"))
    return table(("task", "learner", "steps", "CPU s", "return"), rows)


def held_out():
    rows, draw = [], np.random.default_rng(0).integers
    for kind in HELD_OUT:
        players = (lambda states, kind=kind: draw(kind.actions, size=len(states))), grid_policy(kind)
        at_random, best = (mean_return(kind, act_many, 30) for act_many in players)
        rows.append((kind.__name__, f"{at_random:.1f}", f"{best:.1f}", *scores(Task(kind, 10_000, best, 30))))
    return table(("task", "at random", "best on a grid", "median", "worst"), rows)


class Altered(gymnasium.ObservationWrapper):
    """Multiplies the first coordinate by `factor`, and adds `extra` ones that are drawn anew at each step."""

    def __init__(self, make, factor=1, extra=0):
        super().__init__(make())
        self.factor, self.extra, self.draws = factor, extra, None
        self.observation_space = gymnasium.spaces.Box(
            -np.inf, np.inf, (self.observation_space.shape[0] + extra,), float
        )

    def reset(self, *, seed=None, options=None):
        self.draws = self.draws if seed is None else np.random.default_rng([seed, 1])
        return super().reset(seed=seed, options=options)

    def observation(self, observation):
        return np.array([self.factor * float(observation[0]), *observation[1:], *self.draws.uniform(size=self.extra)])


class Pair(gymnasium.Env):
    """Two CartPoles at once, so eight coordinates that all matter. It ends when either does."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (8,), np.float32)
    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self):
        self.poles = [gymnasium.make("CartPole-v1") for _ in range(2)]

    def reset(self, *, seed=None, options=None):
        seeds = [None, None] if seed is None else [2 * seed, 2 * seed + 1]
        return np.concatenate([pole.reset(seed=own)[0] for pole, own in zip(self.poles, seeds, strict=True)]), {}

    def step(self, action):
        steps = (pole.step(push) for pole, push in zip(self.poles, divmod(action, 2), strict=True))
        observations, _, terminated, truncated, _ = zip(*steps, strict=True)
        return np.concatenate(observations), 1.0, any(terminated), any(truncated), {}


def dimensions():
    rows = []
    for name, task in {name: (GYMNASIUM | NOISY)[name] for name in ("MountainCar-v0", "CartPole-v1", "Stock")}.items():
        changes = {"one coordinate times 1,000": {"factor": 1000}, "one irrelevant coordinate": {"extra": 1}}
        changes["irrelevant ones, up to eight in all"] = {"extra": 8 - task.make().observation_space.shape[0]}
        for change, options in changes.items():
            altered = task._replace(make=partial(Altered, task.make, **options))
            rows.append((name, change, f"{task.steps:,}", *scores(altered)))
    rows.append(("two CartPoles", "eight coordinates that matter", "10,000", *scores(Task(Pair, 10_000, 495, 20))))
    return table(("task", "change", "steps", "median", "worst"), rows)


def growth():
    """The time of `policy.act`, and the cost of a long run."""
    rows = []
    for name, task in GYMNASIUM.items():
        agent = rmax.RMax.for_env(env := task.make(), seed=0)
        rmax.simulate(env, agent, task.steps, seed=0)
        policy = agent.policy()
        states, began = np.array(policy.states, np.float32), time.process_time()
        for state in states:
            policy.act(state)
        rows.append((f"`policy.act`, {name}", duration((time.process_time() - began) / len(states))))
    agent = rmax.RMax.for_env(env := NOISY["Puddle"].make(), seed=0)
    for total in (10_000, 100_000, 1_000_000):
        steps, began = total - agent.stats.steps, time.process_time()
        rmax.simulate(env, agent, steps, seed=0)
        cost = f"{duration((time.process_time() - began) / steps)} a step, {size(len(pickle.dumps(agent)))} saved"
        rows.append((f"Puddle, up to {total:,} steps", cost))
    return table(("what", "measured"), rows)


PARTS = {
    "returns": returns,
    "growth": growth,
    "held-out": held_out,
    "dimensions": dimensions,
    "race": race,
    "ends": ends,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(f"{part}:\n\n{PARTS[part]()}\n", flush=True)
