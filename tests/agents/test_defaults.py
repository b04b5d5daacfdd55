"""R-MAX with nothing to tune, on ordinary problems. The optimal rates are published, or have a closed form."""

import pickle
from itertools import islice

import gymnasium
import numpy as np
import pytest

import rmax
import zoo
from rmax import E3, RMax, games, simulate
from tasks import long_river, mdp, noisy_sea

TAXI_RATE = 7.93 / 13.07  # An optimal episode earns 7.93: 20 for its last step, and -1 for each of the others.


def lock(last=30):
    back = [(state, 0, 0, 1, state == 0) for state in range(last + 1)]
    return mdp(back + [(state, 1, min(state + 1, last), 1, 10 * (state == last)) for state in range(last + 1)])


def fresh(game, seed, **options):
    """An agent that is not told `r_max`."""
    return RMax(game.n_states, game.n_actions, game.n_adversary_actions, seed=seed, **options)


def rate_from(share, run):
    """The reward per step after that share of the run."""
    curve = run.curve
    earlier = np.interp(share * run.steps, curve["step"], curve["total_reward"])
    return (run.total_reward - earlier) / ((1 - share) * run.steps)


def late_rates(game, steps, *, seeds=10, share=0.5, make=fresh, adversary="random", **options):
    runs = (
        simulate(game, make(game, seed=seed, **options), steps, adversary=adversary, seed=seed) for seed in range(seeds)
    )
    return np.array([rate_from(share, run) for run in runs])


def deployed_values(game, discount):
    agents = [fresh(game, seed, discount=discount) for seed in range(20)]
    for seed, agent in enumerate(agents):
        simulate(game, agent, 100_000, seed=seed)
    return np.array([rmax.evaluate(game, agent.policy()) @ game.start for agent in agents])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "optimum", "share"),
    [(games.river_swim, 668.8, 0.95), (games.chain, 3.677, 0.95), (games.six_arms, 6000, 0.85), (lock, 10, 0.85)],
)
def test_with_only_a_seed_the_late_reward_is_near_the_optimum(make, optimum, share):
    assert (late_rates(make(), 4_000_000, seeds=20) >= share * optimum).sum() >= 19


@pytest.mark.slow
def test_with_a_discount_alone_frozen_lake_is_learned():
    assert (deployed_values(rmax.from_gymnasium("FrozenLake-v1"), 0.99) >= 0.95 * 0.542026).sum() >= 19


@pytest.mark.slow
def test_with_a_discount_alone_taxi_is_learned_exactly():
    assert deployed_values(rmax.from_gymnasium("Taxi-v4"), 0.95) == pytest.approx(1.729930, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("make", [fresh, RMax.for_env])
def test_taxi_is_played_optimally_from_step_60_000_on(make):
    rates = late_rates(rmax.from_gymnasium("Taxi-v4"), 200_000, seeds=5, share=0.3, make=make)
    assert rates == pytest.approx(TAXI_RATE, abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"discount": 0.9}], ids=str)
@pytest.mark.parametrize("adversary", ["best-response", "blocker"])
def test_an_adversary_cannot_keep_the_agent_exploring_at_a_loss(adversary, options):
    assert late_rates(games.rock_paper_scissors(), 100_000, adversary=adversary, **options).min() >= -0.02


@pytest.mark.slow
def test_soccer_costs_little_against_a_best_response():
    game = games.soccer()
    agents = {seed: RMax.for_env(game, discount=0.9, seed=seed) for seed in range(5)}
    runs = [simulate(game, agent, 1_000_000, adversary="best-response", seed=seed) for seed, agent in agents.items()]
    assert np.median([run.total_reward for run in runs]) >= -3000


@pytest.mark.parametrize("offset", [-1e6, -1000, 1000, 1e6])
def test_what_all_rewards_share_does_not_prolong_exploration(offset):
    plain = games.garnet(30, 4, seed=5)
    table = plain.to_table()
    game = rmax.Game.from_table({**table, "reward": np.add(table["reward"], offset)})
    # Random play earns 0.3 less.
    assert late_rates(game, 60_000, seeds=3).min() >= rmax.long_run_value(plain).lower + offset - 0.01


@pytest.mark.slow
@pytest.mark.parametrize("ends", [False, True], ids=["a setback", "an end"])
def test_an_unlucky_first_successor_is_not_final(ends):
    """Both actions fall one time in a hundred, which ends play or idles it for 30 steps. The second pays more."""
    random, agent = np.random.default_rng(0), RMax(31, 2, r_max=1, discount=0.99, seed=0)
    agent.observe(0, 1, 1.0, 30, terminated=ends)
    state = 0
    for _ in range(100_000):
        action, falls = agent.act(state), state == 0 and random.random() < 0.01
        reached = 30 if falls else max(state - 1, 0)
        agent.observe(state, action, (state == 0) * (0.7, 1.0)[action], reached, terminated=falls and ends)
        state = 0 if falls and ends else reached
    assert agent.policy().act(0) == 1


@pytest.mark.slow
@pytest.mark.parametrize("make", [fresh, RMax.for_env])
@pytest.mark.parametrize(
    ("task", "size", "steps"),
    [(noisy_sea, 10, 50_000), (noisy_sea, 16, 100_000), (long_river, 50, 50_000), (long_river, 90, 100_000)],
)
def test_no_run_stays_stuck_after_bad_luck(task, size, steps, make):
    game = task(size)
    assert late_rates(game, steps, seeds=30, share=0.8, make=make).min() >= 0.5 * rmax.long_run_value(game).lower


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_a_rounding_error_does_not_pass_for_the_scale_of_the_rewards(sign):
    def step(state, action):
        base = sign * (0.1 + 0.2 if action == 0 else 0.3)
        return [(0.1, 3, base + 10), (0.9, 3, base)] if state == action == 2 else [(1, (state + 1) % 5, base)]

    game = rmax.Game.from_function(0, 3, step)
    earned = [simulate(game, RMax(5, 3, seed=seed), 100_000, seed=seed).mean_reward - 0.3 * sign for seed in range(20)]
    assert min(earned) > 0.02


def test_a_large_penalty_does_not_keep_episodes_from_ending():
    table = rmax.from_gymnasium(gymnasium.make("CliffWalking-v1", is_slippery=True)).to_table()
    rewards = np.where(table["reward"] == -100, -1e6, table["reward"])
    cliff = rmax.Game.from_table(table | {"reward": rewards}, start=36)
    for seed in range(5):
        assert simulate(cliff, RMax.for_env(cliff, discount=0.99, seed=seed), 200_000, seed=seed).episodes >= 1000


@pytest.mark.slow
def test_a_defence_that_was_breached_early_is_tried_again():
    def intrusion(stage, guard, attack):
        """Five stages lead to a breach. Guarding the attack's way may send it back, and attack 3 lies low."""
        cost = -0.1 * guard
        if attack == 3:
            return [(0.9, stage, cost, False), (0.1, max(stage - 1, 0), cost, False)]
        caught = (0.6, 0.4, 0.3)[attack] if guard == attack else 0.05
        advances = (1 - caught) * (0.5, 0.3, 0.2)[attack]
        onward = (advances, min(stage + 1, 4), -100 if stage == 4 else cost, stage == 4)
        return [(caught, 0, 1 + cost, False), onward, (1 - caught - advances, stage, cost, False)]

    game = rmax.Game.from_function(0, 3, intrusion, adversary_actions=4)
    rates = late_rates(game, 300_000, seeds=5, make=RMax.for_env, adversary="best-response", discount=0.95)
    assert rates.mean() >= 1.15 * rmax.long_run_value(game).lower


@pytest.mark.slow
def test_a_far_goal_is_reached_without_dawdling():
    assert late_rates(games.grid_world(40, 40, slip=0), 300_000, seeds=2).min() >= 0.99 / 78


def test_a_long_lock_is_opened():
    assert late_rates(lock(200), 2_000_000, seeds=2).min() >= 9.9


@pytest.mark.slow
def test_one_slip_does_not_wall_the_agent_in_a_maze():
    game, steps = zoo.maze(22).game(), 3_000_000
    best = simulate(game, rmax.solve(game, discount=0.999).policy, steps, seed=0).total_reward
    goals = late_rates(game, steps, share=0, make=RMax.for_env, discount=0.999) * steps
    assert goals.mean() >= 0.9 * best
    assert goals.min() >= 0.75 * best


@pytest.mark.slow
@pytest.mark.parametrize("make", [fresh, RMax.for_env])
@pytest.mark.parametrize("capacity", [1000, 10_000])
def test_a_long_queue_is_kept_short(capacity, make):
    """The optimum is -7.07 a step, and random play gets -19."""
    assert late_rates(zoo.queue(capacity).game(), 1_000_000, seeds=5, share=0.9, make=make).mean() >= -9


@pytest.mark.slow
@pytest.mark.parametrize("fuel", [0, 0.01])
def test_the_mountain_car_arrives(fuel):
    def binned(observation):
        position, speed = observation.tolist()
        return int((position + 1.2) / 1.8 * 30), int((speed + 0.07) / 0.14 * 30)

    class Thirsty(gymnasium.Wrapper):
        def step(self, action):
            observation, reward, *rest = self.env.step(action)
            return observation, reward - fuel * (action != 1), *rest

    env, returns = Thirsty(gymnasium.make("MountainCar-v0")), []
    for seed in range(3):
        curve = simulate(env, RMax.for_env(env, state=binned, seed=seed), 100_000, seed=seed).curve
        returns.append(-20_000 / (curve["episodes"][-1] - curve["episodes"][399]))
    assert np.mean(returns) >= -165


def test_one_state_that_can_end_is_not_taken_for_a_repeated_game():
    game = rmax.Game([[-1, -5]], [[[1], [0]]], termination=[[0, 1]])
    agent = fresh(game, 0)
    simulate(game, agent, 10_000, seed=0)
    assert agent.policy().act(0) == 1


@pytest.mark.parametrize("truncated", [False, True])
def test_the_policy_from_a_whole_log_of_a_corridor_walks_to_its_end(truncated):
    steps = [(s, move, min(max(s + move, 0), 19)) for s in range(20) for move in (-1, 0, 1)] * 10
    states, actions, next_states = zip(*steps, strict=True)
    rewards = [float(state == 19) for state in states]
    agent = RMax(20, [-1, 0, 1], seed=0)
    agent.observe_many(states, actions, rewards, next_states, truncated=[truncated] * len(steps))
    policy = agent.policy()
    assert [policy.act(state) for state in range(19)] == [1] * 19


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (RMax, {}),
        (RMax, {"discount": 0.99}),
        (RMax, {"known_after": 2}),
        (RMax, {"discount": 0.95, "known_after": 3, "tolerance": 0}),
        (RMax, {"horizon": 5, "known_after": 1}),
        (RMax, {"horizon": 30, "known_after": 1}),
        (RMax, {"horizon": 30}),
        (E3, {"discount": 0.95, "known_after": 3}),
    ],
    ids=str,
)
def test_a_state_that_is_met_only_at_a_time_limit_does_not_hold_the_agent(kind, options):
    lake = ["SFFFFFFF", "FFGFFFFF", *["FFFFFFFF"] * 6]
    env = gymnasium.make("FrozenLake-v1", desc=lake, is_slippery=False, max_episode_steps=10)
    curve = simulate(env, kind.for_env(env, seed=0, **options), 60_000, seed=0).curve
    goals, episodes = (curve[column][-1] - curve[column][249] for column in ("total_reward", "episodes"))
    # Each rebuild gives the unknown another chance, which costs a few episodes.
    assert goals >= 0.99 * episodes


def walk_by_an_edge(agent, cost):
    """Yields each step of a corridor. It starts at 2 and ends at 12, and an episode that enters 0 is truncated."""
    state = 2
    while True:
        action = agent.act(state)
        reached = state + 2 * action - 1
        step = {"state": state, "action": action, "reward": 1 if reached == 12 else -cost, "next_state": reached}
        step |= {"terminated": reached == 12, "truncated": reached == 0}
        agent.observe(**step)
        yield step
        state = 2 if reached in (0, 12) else reached


EDGE_OPTIONS = [
    {},
    {"discount": 0.95, "known_after": 2, "r_max": 1},
    {"horizon": 30, "discount": 0.9, "known_after": 1},
]


@pytest.mark.parametrize("cost", [0, 0.01])
@pytest.mark.parametrize("options", EDGE_OPTIONS, ids=str)
def test_a_state_that_truncates_does_not_hide_a_goal_that_is_further(options, cost):
    steps = islice(walk_by_an_edge(RMax(None, 2, seed=0, **options), cost), 10_000, 20_000)
    assert sum(step["terminated"] for step in steps) >= 900  # The goal is 10 steps away.


@pytest.mark.parametrize("options", EDGE_OPTIONS, ids=str)
def test_a_copy_taken_at_any_step_plays_on_alike_while_states_are_closed(options):
    agent, copies = RMax(None, 2, seed=0, **options), []
    for step in islice(walk_by_an_edge(agent, 0), 400):
        for copy in copies:
            assert copy.act(step["state"]) == step["action"]
            copy.observe(**step)
        copies = [*copies[-20:], pickle.loads(pickle.dumps(agent))]


@pytest.mark.parametrize("says_so", ["truncated", "start_episode"])
def test_a_trickle_is_not_preferred_to_a_prize_where_episodes_are_cut(says_so):
    agent, totals = RMax(1, ["wait", "finish"], seed=0), np.zeros(4000)
    for episode in range(len(totals)):
        agent.start_episode()
        for step in range(20):
            finishes = agent.act(0) == "finish"
            totals[episode] += (reward := 1 if finishes else 0.001)
            flags = {"terminated": finishes, "truncated": says_so == "truncated" and step == 19}
            agent.observe(0, "finish" if finishes else "wait", reward, 0, **flags)
            if finishes:
                break
    assert totals[2000:].mean() >= 0.98


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "discount"), [(zoo.pursuit(11), 0.9), (zoo.line_duel(101), 0.99), (zoo.cyclic(100), 0.95)]
)
def test_the_default_tolerance_takes_about_the_work_of_a_coarse_one(family, discount):
    def work(tolerance):
        game = family.game()
        agent = RMax.for_env(game, discount=discount, known_after=5, tolerance=tolerance, seed=0)
        simulate(game, agent, 1_000_000, seed=0)
        return agent.stats.stage_games + 100 * agent.stats.lp_solves

    assert work(None) <= 3 * work(1e-3)


def shortfall_where_a_column_is_withheld(agent, steps, n_states=1, cut=None):
    """Each state's column 1 is shown once, against row 0, so only optimism speaks for row 1."""
    payoffs, value, shortfall = np.array([[1.0, -1.0], [0.0, 100.0]]), 100 / 102, 0
    for step in range(1, steps + 1):
        state = step % n_states
        strategy = agent.strategy(state)
        column = int(strategy[0] == 1 and not agent.visits[state, 0, 1])
        shortfall += value - strategy @ payoffs[:, column]
        action, truncated = agent.act(state), cut is not None and step % cut == 0
        reward, next_state = payoffs[action, column], (state + 1) % n_states
        agent.observe(state, action, reward, next_state, adversary_action=column, truncated=truncated)
    return shortfall


def test_the_repeated_game_form_keeps_its_bound_only_with_r_max():
    given, guessed = (RMax(1, 2, 2, r_max=r_max, horizon=1, known_after=1, seed=0) for r_max in (100, None))
    assert shortfall_where_a_column_is_withheld(given, 30_000) <= 4 * 101
    assert shortfall_where_a_column_is_withheld(guessed, 30_000) > 4 * 101


@pytest.mark.parametrize("cut", [1, 10])
@pytest.mark.parametrize(("n_states", "objective"), [(1, {"horizon": 1}), (2, {"horizon": 4}), (2, {"discount": 0.9})])
def test_a_time_limit_does_not_let_an_adversary_hold_the_agent_below_the_value(n_states, objective, cut):
    agent = RMax(n_states, 2, 2, r_max=100, known_after=1, seed=0, **objective)
    assert shortfall_where_a_column_is_withheld(agent, 5000, n_states, cut) <= n_states * 4 * 101
