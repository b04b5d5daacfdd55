"""Rivals for factored games: NumPy's `einsum`, and the package `efficient_rl`."""

import sys
from unittest import mock

import numpy as np


class EinsumSysAdmin:
    """Value iteration on `games.sysadmin(n)`, summing out one machine at a time round the ring.

    A reboot is sure, so it is a slice and needs no sum. The ring is walked from there, which keeps the tensors small.
    """

    def __init__(self, n, optimize):
        self.n, self.optimize = n, optimize
        left, own, right = np.indices((2, 2, 2))
        failure = np.where(own, 0.05 + 0.3 * (2 - left - right), 1.0)
        self.table = np.stack([failure, 1 - failure], axis=-1)
        self.rewards = np.indices((2,) * n).sum(axis=0).astype(float)

    def expected(self, values, reboot):
        """Axis `i` is machine `i` before the step, and axis `n + i` after it."""
        n = self.n
        axes, machines = list(range(n, 2 * n)), list(range(n))
        if reboot < n:
            values = values.take(1, axis=reboot)
            axes.remove(n + reboot)
            machines = machines[reboot + 1 :] + machines[:reboot]
        for machine in machines:
            parents = [(machine - 1) % n, machine, (machine + 1) % n]
            output = sorted({*axes, *parents} - {n + machine})
            values = np.einsum(values, axes, self.table, [*parents, n + machine], output, optimize=self.optimize)
            axes = output
        return values

    def sweep(self, values, discount):
        best = discount * self.expected(values, self.n)
        for reboot in range(self.n):
            np.maximum(best, discount * self.expected(values, reboot) - 1, out=best)
        return self.rewards + best


def efficient_rl_taxi(seed):
    """Its factored R-MAX with its own Taxi and settings, as a call that learns until the six probes pass.

    The call returns the seconds of each step, without those of the probes.
    """
    import gymnasium
    import gymnasium.utils.seeding

    # It was written for Gym, whose generator had the old interface.
    stand_ins = {"gym": gymnasium, "gym.utils": gymnasium.utils}
    generator = np.random.RandomState(seed)
    sys.modules.update(stand_ins)
    from efficient_rl.agents import FactoredRmax
    from efficient_rl.environment import TaxiEnvironment, TaxiEnvironmentClass

    TaxiEnvironmentClass.seeding = mock.Mock(np_random=lambda *_: (generator, seed))
    np.random.seed(seed)
    env = TaxiEnvironment(grid_size=5, mode="factored MDP")
    options = {"M": 1, "r_max": 20, "gamma": 0.95, "delta": 0.01, "env_name": "Taxi"}
    agent = FactoredRmax(env.num_states_per_var, 6, DBNs=env.DBNs, factored_mdp_dict=env.factored_mdp_dict, **options)
    return lambda: agent.train(env, max_episodes=5000, max_steps=100, show_intermediate=False)[1]
