"""Storm, mdpsolver and QuantEcon on a `zoo.Problem`, each with several of its settings.

Each function gives `{name: prepare}`. `prepare()` builds what is needed, and returns the call to time and a function
that reads the values, or the rate, from its result.
"""

from functools import cache, partial
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp

from rivals import solvers


def ends_of(problem):
    return (1 - np.asarray(problem.transitions.sum(axis=1))).ravel().round(12).clip(0)


def closed(problem, objective):
    """Rewards and transitions that never end. An end restarts for the average, and else goes to one more state."""
    rewards, transitions, ends = problem.rewards[:, :, 0], problem.transitions, sp.csr_array(ends_of(problem)[:, None])
    if ends.nnz and objective == "average":
        transitions = transitions + ends @ sp.csr_array(problem.start[None])
    elif ends.nnz:
        rewards = np.pad(rewards, ((0, 1), (0, 0)))
        transitions = sp.block_array([[transitions, ends], [None, sp.csr_array(np.ones((rewards.shape[1], 1)))]])
    transitions = sp.csr_array(transitions)
    transitions.sort_indices()
    return rewards, transitions


def storm(problem, objective, error):
    """In the mode that proves no bound, and stops once a sweep changes no value by `error`."""
    stormpy = pytest.importorskip("stormpy")
    rewards, transitions = closed(problem, objective)
    states, actions = rewards.shape
    formula = "Rmax=? [LRA]" if objective == "average" else f"Rmax=? [Cdiscount={objective}]"
    prize, sign = 0, 1
    if objective == 1:
        # It needs costs. A prize for ending is the same as a cost for all else, since every best policy ends.
        ends = np.pad(ends_of(problem), (0, actions)).reshape(rewards.shape)
        prize, sign = (rewards[ends > 0] / ends[ends > 0]).max(), -1
        rewards, formula = (prize * ends - rewards).round(12).clip(0), 'Rmin=? [F "goal"]'

    cells = transitions.tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        rows=rewards.size, columns=states, entries=cells.nnz, has_custom_row_grouping=True, row_groups=states
    )
    builder.add_next_values(
        cells.row.tolist(), cells.col.tolist(), cells.data.tolist(), range(0, rewards.size, actions)
    )
    labels = stormpy.models.StateLabeling(states)
    for label, state in {"init": int(problem.start.argmax()), "goal": states - 1}.items():
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    paid = {"": stormpy.models.SparseRewardModel[float](optional_state_action_reward_vector=rewards.ravel().tolist())}
    model = stormpy.models.SparseMdp[float](stormpy.models.SparseModelComponents[float](builder.build(), labels, paid))
    question = stormpy.parse_property(formula)

    def read(result):
        values = prize + sign * np.array(result.get_value_vector(), float)[: len(problem.start)]
        return values @ problem.start if objective == "average" else values

    def prepare(method):
        environment = stormpy.Environment()
        settings = environment.solver().min_max()
        settings.method = getattr(stormpy.environments.MinMaxMethod, method)
        settings.precision = stormpy.Rational(error)
        settings.relative_termination_criterion = False
        return partial(stormpy.model_checking, model, question, environment=environment), read

    methods = {"value iteration": "VALUE_ITERATION", "topological": "TOPOLOGICAL"}
    return {f"Storm, {name}": partial(prepare, method) for name, method in methods.items()}


def mdpsolver(problem, objective, error):
    """It has no total reward. A model starts from its last solution, so each round gets a new one."""
    if objective == 1:
        return {}
    package = pytest.importorskip("mdpsolver")
    rewards, transitions = closed(problem, objective)
    actions = rewards.shape[1]

    def nested(numbers):
        flat, offsets = numbers.tolist(), transitions.indptr.tolist()
        rows = [flat[start:end] for start, end in pairwise(offsets)]
        return [rows[first : first + actions] for first in range(0, len(rows), actions)]

    @cache
    def lists():
        return {"tranMatProbs": nested(transitions.data), "tranMatColumns": nested(transitions.indices)}

    def prepare(**options):
        model = package.model()
        model.mdp(discount=0.5 if objective == "average" else objective, rewards=rewards.tolist(), **lists())

        def read(_):
            values = np.array(model.getValueVector())
            if objective != "average":
                return values[: len(problem.start)]
            return np.median((rewards + (transitions @ values).reshape(rewards.shape)).max(axis=1) - values)

        criterion = "average" if objective == "average" else "discounted"
        return partial(model.solve, tolerance=error, criterion=criterion, parallel=False, **options), read

    lists()
    settings = {"mpi, 10 sweeps": {"parIterLim": 10}, "mpi": {}}
    return {f"mdpsolver, {name}": partial(prepare, **options) for name, options in settings.items()}


def quantecon(problem, objective, error):
    """It needs a discount below 1."""
    if objective in (1, "average"):
        return {}
    calls = {f"`mpi`, k={k}": solvers.quantecon_mpi(problem, objective, error, k) for k in (20, 5)}
    model = solvers.quantecon_model(problem, objective)()
    calls["`pi`"] = lambda: model.solve("pi", max_iter=10**6).v[: len(problem.start)]
    return {f"QuantEcon {name}": lambda call=call: (call, np.asarray) for name, call in calls.items()}
