"""How the files beside this one were written, by release 0.1.0 (commit 5306e73). They are never written again.

`facts.json` holds what that release said of each object. The three `*-v1.rmax` files hold no plan: each agent saw the
four steps of a world with two states 25 times, which the test that opens them spells out.
"""

import json
import pickle
import sys
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo

import rmax
from rmax import E3, MinimaxQ, RMax, games

HERE = Path(__file__).parent


def labelled():
    rows = [
        ("home", "rest", "home", 1.0, 0.25, False),
        ("home", "walk", ("park", 1), 0.75, 0.0, False),
        ("home", "walk", "home", 0.25, -1.0, False),
        (("park", 1), "rest", ("park", 1), 1.0, 1.0, False),
        (("park", 1), "=swim", "home", 1.0, 2.5, True),
    ]
    columns = "state", "action", "next_state", "probability", "reward", "terminated"
    return rmax.Game.from_table(dict(zip(columns, zip(*rows, strict=True), strict=True)))


def trained(env, kind, steps, **options):
    agent = kind.for_env(env, seed=5, **options)
    rmax.simulate(env, agent, steps, seed=6)
    return agent


def agents():
    small_soccer = games.soccer(2, 3)
    discovered = RMax(None, None, discount=0.9, known_after=2, seed=5)
    for step in range(40):
        state = ("cell", step % 3)
        action = discovered.act(state, ["left", "right"][: 1 + step % 3])
        discovered.observe(state, action, float(action == "right"), ("cell", (step + 1) % 3))
    return {
        "no-options": trained(games.river_swim(), RMax, 5000, r_max=None),
        "no-options-game": trained(small_soccer, RMax, 5000, r_max=None),
        "horizon": trained(games.chain(), RMax, 1003, horizon=7, known_after=20),
        "masks": trained(games.big_match(), RMax, 300, discount=0.9, known_after=1),
        "game": trained(small_soccer, RMax, 5000, discount=0.9, known_after=3),
        "discovered": discovered,
        "blackjack": trained(gymnasium.make("Blackjack-v1"), RMax, 3000, discount=0.99),
        "tictactoe": trained(pettingzoo.make("aec", "classic/tictactoe-v3"), RMax, 60, player="player_2", discount=0.9),
        "e3": trained(games.river_swim(), E3, 3000, discount=0.95, known_after=10),
        "e3-no-options": trained(games.river_swim(), E3, 3000),
        "minimax-q": trained(small_soccer, MinimaxQ, 5000, discount=0.9),
    }


def facts_of(agent):
    facts = {"kind": type(agent).__name__, "options": agent.options, "player": agent.player}
    facts |= {name: repr(tuple(getattr(agent, name))) for name in ("states", "actions", "adversary_actions")}
    facts |= {"stats": vars(agent.stats), "known": np.argwhere(agent.known).tolist()}
    facts |= {"horizon": agent.horizon, "known_after": agent.known_after}
    policy = np.asarray(agent.policy())
    facts["first_strategies"] = (policy if policy.ndim == 2 else policy[0]).tolist()
    if isinstance(agent, RMax):
        table = agent.model().to_table()
        facts["model"] = {name: table[name].tolist() for name in ("probability", "reward")}
    return facts


def main():
    assert rmax.__version__ == "0.1.0", "only the release that had this format may write it"
    facts = {"agents": {}, "policies": {}, "games": {}}

    def keep(name, value):
        (HERE / f"{name}.pickle").write_bytes(pickle.dumps(value))

    learned = agents()
    for name, agent in learned.items():
        agent.save(HERE / f"{name}.rmax")
        facts["agents"][name] = facts_of(agent)
    for name in ("no-options", "game", "discovered", "blackjack", "e3", "minimax-q"):
        keep(f"agent-{name}", learned[name])

    drawing = rmax.Policy([[0.5, 0.25, 0.25]], states=["only"], actions=["a", "b", "c"], seed=3)
    drawing.act("only")
    policies = {name: learned[name].policy() for name in ("horizon", "game", "blackjack", "tictactoe")}
    for name, policy in (policies | {"drawing": drawing}).items():
        keep(f"policy-{name}", policy)
        described = {"probabilities": np.asarray(policy).tolist(), "states": repr(tuple(policy.states))}
        facts["policies"][name] = described | {key: getattr(policy, key) for key in ("horizon", "discount", "player")}
    facts["next_draws"] = [drawing.act("only") for _ in range(20)]

    for name, game in {"labelled": labelled(), "soccer": games.soccer(2, 3), "grid": games.grid_world(2, 3)}.items():
        keep(f"game-{name}", game)
        table = {column: repr(cells.tolist()) for column, cells in game.to_table().items()}
        facts["games"][name] = {"kind": type(game).__name__, "table": table, "start": game.start.tolist()}

    game = labelled()
    solution = rmax.solve(game, discount=0.5)
    comparison = rmax.compare(game, {"rmax": partial(RMax.for_env, discount=0.5)}, 20, seeds=2)
    results = {
        "solution": solution,
        "matrix_solution": rmax.solve_matrix_game([[3, -1], [-2, 1]]),
        "long_run_value": rmax.long_run_value(game),
        "run": comparison.runs["rmax"][0],
        "comparison": comparison,
        "band": comparison.band("rmax"),
        "optimum": comparison.optimum,
        "stats": learned["game"].stats,
        "distance": rmax.theory.distance(game, game),
        "explore_or_exploit": rmax.theory.explore_or_exploit(games.chain(), np.ones((5, 2, 1), bool), horizon=3),
    }
    try:
        rmax.compare(game, {"broken": partial(RMax.for_env, discount=2)}, 20, seeds=1)
    except rmax.ComparisonError as error:
        results["failure"] = type(error.failures[0])("broken", 0, error.failures[0].error, "")
    keep("results", results)

    for name, data in {"game": game, "soccer": games.soccer(2, 3), "policy": solution.policy}.items():
        rmax.write_csv(HERE / f"{name}.csv", data)
    read = rmax.read_game(HERE / "game.csv")
    facts["game.csv"] = {"states": repr(read.states), "actions": repr(read.actions)}
    (HERE / "facts.json").write_text(json.dumps(facts, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    sys.exit(main())
