"""How the files whose names begin with `0.3.0-` were written, by that release. They are never written again."""

import pickle
from pathlib import Path

import rmax

HERE = Path(__file__).parent


def trained(agent, step, state, steps):
    for time in range(steps):
        action = agent.act(state)
        next_state, reward = step(state, action, time)
        agent.observe(state, action, reward, next_state)
        state = next_state
    return agent


def sell(stock, order, demand):
    sales = min(stock + order, demand)
    return stock + order - sales, 3 * sales - order


def drift(state, push, _):
    position = min(max(state[0] + 0.13 * push, -1.0), 1.0)
    return [position], -abs(position - 0.3)


def wear_out(wear, action, _):
    return (min(wear + 1, 4), 4 - wear) if action == "run" else (0, -2)


def agents():
    shop = rmax.Dynamics(start=0, actions=lambda stock: range(4 - stock), step=sell, noise=range(4))
    rule = {wear: "run" if wear < 4 else "repair" for wear in range(5)}
    return {
        "dynamics": trained(rmax.RMax(shop, seed=5), lambda *given: sell(*given[:2], 1 + given[2] % 2), 0, 400),
        "continuous": trained(rmax.RMax(rmax.Continuous(), [-1, 1], seed=5), drift, [-1.0], 400),
        "baseline": trained(rmax.RMax(None, ["run", "repair"], baseline=rule, seed=5), wear_out, 0, 400),
    }


if __name__ == "__main__":
    for name, agent in agents().items():
        for suffix, saved in {"": agent, "-policy": agent.policy()}.items():
            saved.save(HERE / f"0.3.0-{name}{suffix}.rmax")
            (HERE / f"0.3.0-{name}{suffix}.pickle").write_bytes(pickle.dumps(saved))
