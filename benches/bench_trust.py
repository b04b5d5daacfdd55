"""How good the deployed policy is, and how narrow and how reliable a certificate is. Values are computed exactly."""

import warnings
from functools import partial

import numpy as np
import pytest

import rmax
import tasks
import zoo
from harness.problems import case
from harness.report import duration
from rmax import games

SEEDS = range(10)
SOCCER = games.soccer()


def guarantee(game, policy, **adversary):
    return float(rmax.evaluate(game, policy, **adversary) @ game.start)


def trained(kind, game, steps, seed, adversary=None, **options):
    agent = kind.for_env(game, seed=seed, **options)
    rmax.simulate(game, agent, steps, adversary=adversary, seed=seed)
    return agent


def spread(samples):
    return f"from {min(samples):.3g} to {max(samples):.3g}"


def percent(share):
    return f"{100 * share:.3g}%"


def certificate_after(steps, game, **premises):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return rmax.certify(game, epsilon=1e-12, max_steps=steps, seed=0, **premises)


@pytest.mark.parametrize(
    ("kind", "adversary", "steps", "limit"),
    [
        case("best_response", rmax.RMax, "best-response", 1_000_000, 0.07, slow=True),
        case("random", rmax.RMax, "random", 1_000_000, 0.035, slow=True),
        case("self_play_early", rmax.SelfPlay, None, 200_000, 0.05),
        case("self_play", rmax.SelfPlay, None, 1_000_000, 0.01, slow=True),
    ],
)
def test_exploitability_in_soccer(report, kind, adversary, steps, limit):
    # Soccer is symmetric, so its value is 0.
    losses = [
        -guarantee(SOCCER, trained(kind, SOCCER, steps, seed, adversary, discount=0.9).policy()) for seed in SEEDS
    ]
    title = f"soccer's exploitability, `{kind.__name__}` after {steps:,} steps against {adversary or 'itself'}"
    report.figure(title, np.mean(losses), under=limit, note=spread(losses))


def test_time_of_self_play_and_of_a_certificate(timed, report):
    learning = timed("self-play", partial(trained, rmax.SelfPlay, SOCCER, 1_000_000, 0, discount=0.9))
    report.figure("a million steps of self-play in soccer", learning.seconds, duration, under=1)
    agent = learning.result
    report.call(timed("its `certificate()`", partial(agent.certificate, v_min=-1, v_max=1)), under=0.05)
    report.call(timed("its `policy()`", agent.policy))


@pytest.mark.slow
def test_exploiting_a_random_adversary(report):
    random = np.full((SOCCER.n_states, 5), 0.2)
    earned, lost = [], []
    for seed in SEEDS:
        agent = trained(rmax.RMax, SOCCER, 1_000_000, seed, discount=0.9)
        policies = agent.policy(), agent.policy(exploit=0.05)
        earned.append([guarantee(SOCCER, policy, adversary=random) for policy in policies])
        lost.append(guarantee(SOCCER, policies[0]) - guarantee(SOCCER, policies[1]))
    safe, bold = np.mean(earned, axis=0)
    report.figure(
        "what `exploit=0.05` gains against random", bold / safe - 1, percent, note=f"{safe:.3f} to {bold:.3f}"
    )
    report.figure("what it truly loses in the worst case", np.mean(lost), note=spread(lost))


@pytest.mark.slow
@pytest.mark.parametrize("overrides", [0.002, 0.005, 0.05, 0.2, 0.5])
def test_cost_of_a_policy_from_a_log(report, overrides):
    problem, costs = tasks.Routing(), []
    for seed in range(20, 30):
        agent = rmax.RMax(None, problem.actions, seed=seed)
        agent.observe_many(**problem.log(80_000, overrides, seed))
        policy = agent.policy()
        costs.append(problem.cost_per_hour(lambda state, policy=policy: policy.act(state, problem.legal(state))))
    ratios = np.array(costs) / problem.cost_per_hour(problem.shortest)
    title = f"cost over the logged rule's, {percent(overrides)} of 80,000 rows overridden"
    report.figure(title, ratios.mean(), under=1.01, note=spread(ratios))


@pytest.mark.parametrize(
    ("title", "make", "steps"),
    [
        case("lake", "FrozenLake", partial(rmax.from_gymnasium, "FrozenLake-v1"), 20_000),
        case("lake_8", "FrozenLake 8x8", partial(rmax.from_gymnasium, "FrozenLake8x8-v1"), 100_000),
        case("taxi", "Taxi", partial(rmax.from_gymnasium, "Taxi-v4"), 100_000),
        case("garnet", "Garnet 100x5", partial(games.garnet, 100, 5), 20_000),
        case("maze", "a slippery maze", lambda: zoo.maze(15).game(), 50_000),
        case("tandem", "two queues in tandem", lambda: zoo.tandem(8).game(), 50_000),
        case("admission", "admission control", tasks.admission, 20_000),
    ],
)
def test_cost_of_caution(report, title, make, steps):
    game, values = make(), []
    for seed in SEEDS:
        agent = trained(rmax.RMax, game, steps, seed, discount=0.99)
        plain = rmax.solve(agent.empirical_game(), discount=0.99).policy
        values.append([guarantee(game, policy) for policy in (agent.policy(), plain.for_game(game))])
    cautious, plain = np.mean(values, axis=0)
    title = f"cost of caution in {title}, {steps:,} steps"
    report.figure(
        title, (plain - cautious) / abs(plain), percent, under=0.02, note=f"{cautious:.4g} against {plain:.4g}"
    )


@pytest.mark.parametrize(
    ("steps", "limit"), [case("1e6", 10**6, None), case("1e7", 10**7, 0.08), case("1e8", 10**8, 0.01, slow=True)]
)
def test_width_of_a_certificate(report, steps, limit):
    soccer = certificate_after(steps, SOCCER, discount=0.9, v_min=-1, v_max=1)
    lake = certificate_after(steps, rmax.from_gymnasium("FrozenLake-v1"), discount=0.99, v_max=1)
    assert soccer.lower <= guarantee(SOCCER, soccer.policy) <= 1e-9 <= soccer.upper
    report.figure(f"a certificate's width in soccer, {steps:,} steps", soccer.gap, under=limit)
    report.figure(f"the same in FrozenLake, {steps:,} steps", lake.gap)


@pytest.mark.parametrize(
    ("title", "game"),
    [
        case("trap", "beside a rare trap", tasks.rare_trap()),
        case("game", "in a random game", zoo.garnet(3, 2, 2, branching=2).game()),
        case("bandit", "in a bandit", tasks.bandit(3)),
    ],
)
@pytest.mark.parametrize("confidence", [0.5, 0.95])
def test_how_often_a_certificate_is_wrong(report, title, game, confidence):
    """A run counts as wrong if either bound is at any of eight looks."""
    swapped, wrong = game.swapped(), 0
    for seed in range(500):
        agent, is_wrong = rmax.RMax.for_env(game, discount=0.9, seed=seed), False
        for steps in (10, 20, 40, 80, 160, 640, 2560, 10240):
            rmax.simulate(game, agent, steps, seed=seed)
            found = agent.certificate(confidence)
            is_wrong |= guarantee(game, found.policy) < found.lower - 1e-12
            is_wrong |= -guarantee(swapped, found.adversary_policy) > found.upper + 1e-12
        wrong += is_wrong
    title = f"runs of 500 with a wrong certificate {title}, confidence {confidence}"
    report.figure(title, wrong, under=round(500 * (1 - confidence)))
