"""`RMax(dynamics)` beside flat `RMax` and textbook rules. Regret and gaps are exact, given the actions played.

python benches/dynamics.py [fitted] [held-out] [speed]
"""

import sys
import time
from statistics import geometric_mean

import numpy as np

import rmax
from bookkeeping import PROBLEMS, LostSales, LostSalesByArrays, dynamics_of, poisson
from harness.operations import HELD_OUT, TEXTBOOK
from harness.report import duration, number, table

SEEDS, SEEDS_IF_SLOW = 40, 10
EARLY, STEPS = 1000, 10_000


class World:
    """The true game, with what each action loses beside the best."""

    def __init__(self, problem):
        self.problem, self.dynamics = problem, dynamics_of(problem)
        self.game = game = self.dynamics.game(problem.probabilities)
        self.is_game = game.n_adversary_actions > 1
        solution = rmax.solve(game, discount=1 - (1e-4 if self.is_game else 1e-6))
        stage_games = np.array([solution.stage_game(state) for state in game.states])
        self.losses = np.where(game.legal[..., None], solution.values[:, None, None] - stage_games, 0)
        self.optimum = rmax.long_run_value(game).upper

    def gap(self, rule):
        return self.optimum - rmax.long_run_value(self.game, rule).lower

    def regret(self, agent, steps, seed):
        """That of these steps. An adversary answers each strategy best."""
        if not self.is_game:
            before = (self.losses * agent.visits).sum()
            rmax.simulate(self.game, agent, steps, seed=seed)
            return (self.losses * agent.visits).sum() - before
        problem, state, regret = self.problem, self.problem.start, 0
        numbers = {state: index for index, state in enumerate(self.game.states)}
        for draw in np.random.default_rng(seed).random(steps):
            losses = agent.strategy(state) @ self.losses[numbers[state]]
            entry = state, agent.act(state), self.game.adversary_actions[losses.argmax()]
            value = problem.noise[problem.probabilities[problem.context(*entry)][:-1].cumsum().searchsorted(draw)]
            state, reward = problem.step(*entry, value)
            agent.observe(*entry[:2], reward, state, adversary_action=entry[2])
            regret += losses.max()
        return regret

    def learn(self, agent, seed):
        """The regret, and the policy's gap early and at the end."""
        regret, early = self.regret(agent, EARLY, 2 * seed), self.gap(agent.policy())
        return regret + self.regret(agent, STEPS - EARLY, 2 * seed + 1), early, self.gap(agent.policy())


def with_error(samples):
    return f"{number(np.mean(samples))} ± {np.std(samples, ddof=1) / len(samples) ** 0.5:.2g}"


def regrets(problems):
    rows, ratios = [], []
    for name, problem in problems.items():
        world = World(problem)
        seeds = range(5000, 5000 + (SEEDS_IF_SLOW if world.is_game or world.game.n_states > 10_000 else SEEDS))
        own = np.array([world.learn(rmax.RMax(world.dynamics, seed=seed), seed) for seed in seeds]).T
        flat = np.array(
            [world.learn(rmax.RMax.for_env(world.game, seed=seed), seed) for seed in seeds[:SEEDS_IF_SLOW]]
        ).T
        rule, variants = TEXTBOOK[name]
        ratios.append(flat[0].mean() / own[0].mean())
        regret = with_error(own[0]), number(flat[0].mean()), f"{number(ratios[-1])}x"
        gaps = with_error(own[1]), with_error(own[2]), number(flat[2].mean())
        rows.append((name, *regret, *gaps, f"{number(min(map(world.gap, variants(problem))))} ({rule})"))
    rows.append(("**geometric mean**", "", "", f"{number(geometric_mean(ratios))}x", "", "", "", ""))
    return table(("problem", "regret", "flat", "less by", "gap at 1,000", "at 10,000", "flat", "textbook rule"), rows)


def timed(call):
    began = time.process_time()
    return call(), time.process_time() - began


class FineLostSales(LostSalesByArrays):
    """Demand is counted in sevenths of the unit, so it has 200 values."""

    noise = range(200)

    def __init__(self):
        self.start, self.most, self.probabilities = (0, 0), 125, {None: poisson(35, 200)}

    def actions(self, state):
        return range(0, min(70, self.most - sum(state)) + 1, 2)


def speeds():
    rows = []
    problems = {"lead time 4": LostSalesByArrays(4), "lead time 5": LostSalesByArrays(5), "200 values": FineLostSales()}
    for name, problem in problems.items():
        dynamics, building = timed(lambda problem=problem: dynamics_of(problem))
        game, agent = dynamics.game(problem.probabilities), rmax.RMax(dynamics, seed=0)
        _, solving = timed(lambda game=game: rmax.long_run_value(game, threads=1))
        _, learning = timed(lambda game=game, agent=agent: rmax.simulate(game, agent, STEPS, seed=0))
        times = *map(duration, (building, learning, solving)), f"{number(learning / solving)}x"
        rows.append((name, f"{game.n_states:,}", *times, duration(timed(agent.policy)[1])))
    header = "lost sales", "states", "table", "10,000 days", "`long_run_value`", "ratio", "`policy()`"
    _, by_calls = timed(lambda: dynamics_of(LostSales(4)))
    return f"{table(header, rows)}\n\nWithout `vectorized=True`, the first table takes {duration(by_calls)}."


FITTED = {name: problem for name, problem in PROBLEMS.items() if name in TEXTBOOK} | {"lost4": LostSalesByArrays(4)}
GROUPS = {"fitted": lambda: regrets(FITTED), "held-out": lambda: regrets(HELD_OUT), "speed": speeds}

if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        print(f"{group}:\n\n{GROUPS[group]()}\n", flush=True)
