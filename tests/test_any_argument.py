"""Whatever is passed to a public call, it works or raises a plain error."""

import contextlib

import numpy as np
import pytest

import rmax
from rmax import games

ODD = [
    *(None, True, False, 0, 1, 2, -1, 2**31, 2**32 - 1, 2**64, 10**400, 0.5, 1.0, -0.0, 5e-324, 1e300, -1e308, 1j),
    *(np.nan, np.inf, -np.inf, np.float16(1), np.uint64(2**64 - 1), np.True_, np.datetime64(1, "s"), np.ma.masked),
    *(
        "",
        "a",
        "\ud800",
        b"a",
        (),
        (0,),
        [],
        [[]],
        [0, 1],
        [[0, 1], [1]],
        [None],
        {},
        {0: 1},
        {0, 1},
        range(2),
        object(),
        len,
    ),
    *(np.array(1), np.zeros(0), np.ones(2), np.eye(2), np.ones((2, 2, 2)), np.zeros((2, 0)), np.full((2, 2), np.nan)),
]
SMALL = games.garnet(2, 2, 2)
OBJECTIVE = {"horizon": 2, "discount": 0.5}
SIZES = {"n_states": 2, "n_actions": 2, "n_adversary_actions": 2, "seed": 0}
MASKS = {"state": 0, "legal": [True, True], "adversary_legal": [True, True]}
STEP = {
    "state": 0,
    "action": 0,
    "reward": 0,
    "next_state": 1,
    "adversary_action": 0,
    "terminated": False,
    "truncated": False,
    "duration": 1,
}
LABELS = {"states": None, "actions": None, "adversary_actions": None}


def solved(make):
    return lambda **arguments: rmax.solve(make(**arguments), **OBJECTIVE)


def driven(kind):
    def drive(**arguments):
        agent = kind(**arguments)
        for _ in range(9):
            action = agent.act(0)
            agent.observe(0, action[0] if isinstance(action, tuple) else action, -1, 0, adversary_action=0)
        return agent.policy().act(0)

    return drive


def on(make, method):
    return lambda **arguments: getattr(make(), method)(**arguments)


def trained(seed=0):
    agent = rmax.RMax.for_env(SMALL, discount=0.5, seed=seed)
    rmax.simulate(SMALL, agent, 20, seed=seed)
    return agent


def of_one_outcome(**outcome):
    return rmax.Game.from_function(0, 1, lambda state, action: [tuple(outcome.values())])


def factored(table=(0.5, 0.5), term=1, cost=0, ending=0, **arguments):
    functions = {"transition": table, "reward": term, "action_reward": cost, "termination": ending}
    return rmax.FactoredGame(**{name: lambda *_, given=given: given for name, given in functions.items()} | arguments)


def learn_factors(**arguments):
    agent = rmax.RMax(rmax.Factors(**arguments), 2, seed=0)
    agent.observe((0,), agent.act((0,)), 1, (1,))
    return agent.factors


def continuous(n_actions=2, **options):
    agent = rmax.RMax(rmax.Continuous(), n_actions, seed=0, **options)
    agent.observe([0, 1], agent.act([0, 1]), 1, [1, 0])
    agent.act([1, 0])
    return agent


def compare(**arguments):
    with contextlib.suppress(rmax.ComparisonError):
        rmax.compare(SMALL, {"agent": rmax.RMax.for_env}, 2, seeds=1, threads=1, **arguments)


def certify(**arguments):
    return rmax.certify(max_steps=20, **arguments)


CALLS = {
    "Game": (
        solved(rmax.Game),
        {"rewards": np.eye(2), "transitions": np.full((2, 2, 2), 0.5), "termination": None, "start": 0}
        | {"durations": None}
        | {"legal": None, "adversary_legal": None, **LABELS},
    ),
    "from_matrix": (solved(rmax.Game.from_matrix), {"payoffs": np.eye(2), "actions": None, "adversary_actions": None}),
    "from_table": (solved(rmax.Game.from_table), {"columns": SMALL.to_table(), "start": 0, **LABELS}),
    "a column": (
        solved(lambda **columns: rmax.Game.from_table(columns)),
        rmax.Game(np.ones((2, 1)), np.eye(2)[:, None]).to_table(),
    ),
    "Policy": (rmax.Policy, {"probabilities": np.eye(2), "states": None, "actions": None, "seed": 0}),
    "Policy.act": (on(lambda: rmax.Policy(np.eye(2)), "act"), MASKS),
    "Policy.act_many": (
        on(lambda: rmax.Policy([np.eye(2)]), "act_many"),
        {"states": [0, 1], "legal": None, "steps": None},
    ),
    "Policy.strategy": (on(lambda: rmax.Policy([np.eye(2)]), "strategy"), {"state": 0, "legal": None, "step": 0}),
    "solve": (rmax.solve, {"game": SMALL, "tolerance": 0, "threads": 1, **OBJECTIVE}),
    "evaluate": (rmax.evaluate, {"game": SMALL, "policy": np.eye(2), "adversary": None, **OBJECTIVE}),
    "solve_matrix_game": (rmax.solve_matrix_game, {"payoffs": np.eye(2)}),
    "RMax": (
        driven(rmax.RMax),
        SIZES | OBJECTIVE | {"r_max": 1, "r_min": -1, "known_after": 1, "v_max": None, "tolerance": None},
    ),
    "E3": (driven(rmax.E3), SIZES | OBJECTIVE | {"n_adversary_actions": 1, "known_after": 1, "threshold": 0.1}),
    "MinimaxQ": (
        driven(rmax.MinimaxQ),
        SIZES | {"discount": 0.5, "exploration": 0.1, "learning_rate": 1, "decay": 1, "initial_value": 0},
    ),
    "act": (on(lambda: rmax.RMax(2, 2, 2), "act"), MASKS),
    "act by label": (on(lambda: rmax.RMax(None, ["a", "b"], 2), "act"), MASKS),
    "strategy": (on(lambda: rmax.RMax(2, 2, 2), "strategy"), MASKS),
    "observe": (on(lambda: rmax.RMax(2, 2, 2), "observe"), STEP),
    "observe by label": (on(lambda: rmax.MinimaxQ(None, 2, 2), "observe"), STEP),
    "observe_many": (
        on(lambda: rmax.RMax(2, 2, 2), "observe_many"),
        dict.fromkeys(
            ["states", "actions", "rewards", "next_states", "adversary_actions", "terminated", "truncated"], (0, 1)
        )
        | dict.fromkeys(["durations", "legal", "adversary_legal", "environments"]),
    ),
    "simulate": (
        lambda **arguments: rmax.simulate(steps=20, **arguments),
        {"env": SMALL, "agent": np.eye(2), "adversary": "random", "seed": 0, "progress": False}
        | dict.fromkeys(["measure", "reset_options", "executor", "workers"]),
    ),
    "from_function": (
        solved(rmax.Game.from_function),
        {"start": 0, "actions": 2, "step": lambda *_: [(1, 0, 1)], "adversary_actions": None, "max_states": 9},
    ),
    "an outcome": (
        solved(of_one_outcome),
        {"probability": 1, "next_state": 0, "reward": 1, "terminated": False, "duration": 1},
    ),
    "from_mdptoolbox": (solved(rmax.Game.from_mdptoolbox), {"P": [np.eye(2)], "R": [0, 1], "start": 0, "legal": None}),
    "a policy's column": (
        lambda **columns: rmax.Policy(columns).to_table(),
        {"step": [0, 0], "state": [0, 1], "action": [0, 1], "probability": [1, 1]},
    ),
    "in a policy": (lambda state: state in rmax.Policy(np.eye(2), states=["a", "b"]), {"state": "a"}),
    "stage_game": (on(lambda: rmax.solve(SMALL, **OBJECTIVE), "stage_game"), {"state": 0}),
    "long_run_value": (rmax.long_run_value, {"game": SMALL, "rule": None, "threads": 1}),
    "occupancy": (rmax.occupancy, {"game": SMALL, "rule": lambda _: 0, "adversary": None}),
    "final_values": (
        lambda final_values: rmax.solve(SMALL, horizon=2, final_values=final_values),
        {"final_values": None},
    ),
    "a rule's answer": (lambda answer: rmax.evaluate(SMALL, lambda _: answer, horizon=2), {"answer": 0}),
    "baseline": (lambda baseline: rmax.RMax(2, 2).policy(baseline=baseline).act(0), {"baseline": "uniform"}),
    "a rule's certificate": (
        lambda policy: rmax.RMax.for_env(SMALL, **OBJECTIVE).certificate(policy=policy),
        {"policy": None},
    ),
    "Factors": (
        learn_factors,
        {"variables": {"x": 2}} | dict.fromkeys(["parents", "touches", "adversary_touches", "rewards", "ends"]),
    ),
    "a part of Factors": (
        lambda values, parents, touched, term: learn_factors(
            variables={"x": values}, parents={"x": parents}, touches={0: touched}, rewards=[term]
        ),
        {"values": 2, "parents": ["x"], "touched": ["x"], "term": ["x"]},
    ),
    "FactoredGame": (
        solved(factored),
        {"factors": rmax.Factors({"x": 2}, {"x": ["x"]}, ends=["x"]), "actions": 2, "adversary_actions": 1}
        | {"start": None, "table": [0.5, 0.5], "term": 1, "cost": 0, "ending": 0},
    ),
    "observe with Factors": (
        on(lambda: rmax.RMax(rmax.Factors({"x": 2}), 2, 2), "observe"),
        STEP | {"state": (0,), "next_state": (1,)},
    ),
    "observe with Continuous": (
        on(lambda: rmax.RMax(rmax.Continuous(), 2), "observe"),
        STEP | {"state": (0.5,), "next_state": (1.5,)},
    ),
    "observe_many with Continuous": (
        on(lambda: rmax.RMax(rmax.Continuous(), 2), "observe_many"),
        {"states": np.eye(2), "actions": [0, 1], "rewards": [0, 1], "next_states": [[0, 1], None]}
        | {"terminated": [False, True], **dict.fromkeys(["truncated", "durations", "legal", "environments"])},
    ),
    "act_many with Continuous": (on(continuous, "act_many"), {"states": np.eye(2), "environments": None}),
    "RMax with Continuous": (continuous, dict.fromkeys(["r_max", "r_min", "discount"]) | {"n_actions": 2}),
    "a Continuous policy": (on(lambda: continuous().policy(), "act"), {"state": [0, 1], "legal": None}),
    "its act_many": (on(lambda: continuous().policy(), "act_many"), {"states": np.eye(2), "legal": None}),
    "sysadmin": (games.sysadmin, {"n": 3}),
    "stocks": (games.stocks, {"sectors": 1, "stocks": 1}),
    "network_defence": (games.network_defence, {"n": 2, "subnets": 2}),
    "SelfPlay": (driven(rmax.SelfPlay), SIZES | {"r_min": -1, "r_max": 1, "discount": 0.5}),
    "Certifier": (
        driven(rmax.Certifier),
        SIZES | OBJECTIVE | {"confidence": 0.9, "r_min": -1, "r_max": 1, "v_min": None, "v_max": None},
    ),
    "LSG": (driven(rmax.LSG), SIZES | {"controller": "agent", "r_max": 1, "discount": 0.5, "known_after": 1}),
    "act_many": (
        on(lambda: rmax.RMax(2, 2, 2), "act_many"),
        {"states": [0, 1], "legal": None, "adversary_legal": None, "environments": None},
    ),
    "start_episode": (on(lambda: rmax.RMax(2, 2), "start_episode"), {"environment": 0}),
    "merge": (on(trained, "merge"), {"other": trained(1), "allow_overlap": False}),
    "policy": (on(trained, "policy"), {"exploit": 0.1}),
    "certificate": (on(trained, "certificate"), {"confidence": 0.9, "v_min": None, "v_max": None, "start": None}),
    "certify": (
        certify,
        {"env": SMALL, "epsilon": 9, "confidence": 0.9, "seed": 0, **OBJECTIVE}
        | dict.fromkeys(["r_min", "r_max", "v_min", "v_max", "state", "player", "legal"]),
    ),
    "compare": (
        compare,
        dict.fromkeys(["adversary", "make_adversary", "measure", "executor", "reset_options"]),
    ),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*masked element", "ignore:.*max_steps")
@pytest.mark.parametrize("name", CALLS)
def test_any_argument_at_all_is_accepted_or_refused_with_a_plain_error(name):
    call, arguments = CALLS[name]
    call(**arguments)
    surprises = []
    for argument in arguments:
        for value in ODD:
            try:
                with contextlib.suppress(TypeError, ValueError, MemoryError):
                    call(**arguments | {argument: value})
            except BaseException as error:
                surprises.append(f"{argument}={value!r:.40}: {error!r}")
    assert not surprises, "\n".join(surprises)
