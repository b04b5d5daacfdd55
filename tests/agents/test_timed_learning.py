"""Learning where steps take time."""

import copy

import numpy as np
import pytest

import rmax
import tasks
from rmax import Game, RMax, plots
from timed_games import RandomTimed, cost_of, learn, one_state

QUICK_OR_RICH = one_state([10, 3], [5, 1])
"""The first action pays more per step, and the second more per unit of time."""


@pytest.mark.slow
def test_the_fleet_comes_within_three_percent_of_the_lowest_cost():
    fleet = tasks.Fleet()
    agent, _ = learn(fleet, 200_000, seed=0)
    assert cost_of(fleet, agent.policy()) <= 1.03 * fleet.cost_per_hour()


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**12])
def test_the_actions_do_not_depend_on_the_unit_of_time(unit):
    (hours, in_hours), (other, in_other) = (learn(tasks.Fleet(), 5000, seed=1, unit=scale) for scale in (1, unit))
    assert in_hours == in_other
    assert np.array_equal(hours.policy(), other.policy())


def test_steps_that_all_take_as_long_run_as_untimed_ones():
    game = rmax.games.garnet(20, 3, seed=0)
    table = game.to_table()
    timed = Game.from_table(table | {"duration": np.full(len(table["state"]), 60.0)}, start=game.start)
    agents = [RMax.for_env(game, seed=0) for _ in range(2)]
    runs = [rmax.simulate(each, agent, 5000, seed=0) for each, agent in zip((game, timed), agents, strict=True)]
    assert runs[0].total_reward == runs[1].total_reward
    assert (runs[0].time, runs[1].time) == (5000, 300_000)
    assert "time" not in runs[0].curve
    assert agents[1].discount ** 60 == pytest.approx(agents[0].discount)


@pytest.mark.parametrize("kind", [{}, {"instants": True}, {"ends": True}], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"known_after": 300}, {"discount": 0.8}, {"discount": 0.8, "known_after": 300}]
)
def test_the_policy_is_near_the_best_of_all_by_its_own_aim(kind, options):
    for seed in range(4):
        world = RandomTimed(seed, **kind)
        agent = RMax.for_env(world.game, seed=seed, **options)
        rmax.simulate(world.game, agent, 50_000, seed=seed)
        merit = (lambda policy, world=world: world.values(policy, 0.8)[0]) if "discount" in options else world.rate
        merits = list(map(merit, world.policies))
        exploring = np.array([agent.strategy(state) for state in range(4)])
        assert merit(np.asarray(agent.policy())) >= max(merits) - 0.03 * np.ptp(merits)
        assert merit(exploring) >= max(merits) - 0.1 * np.ptp(merits)


def test_a_given_discount_goes_by_the_mean_discount_and_not_the_mean_duration():
    # At 0.5, a step of 0 or 4 keeps (1 + 1/16) / 2 of the future, and one of 1.5 keeps 0.35.
    agent = RMax(1, 2, discount=0.5)
    agent.observe_many([0] * 400, [0, 0, 1, 1] * 100, [1] * 400, [0] * 400, durations=[0, 4, 1.5, 1.5] * 100)
    assert agent.policy().act(0) == 0
    assert agent.discount == 0.5
    assert rmax.solve(agent.empirical_game(), discount=0.5).value == pytest.approx(1 / (1 - 17 / 32))


def test_against_an_adversary_the_policy_guarantees_the_best_rate():
    game = one_state(np.eye(2), [[3, 1], [1, 1]])
    for adversary in ("random", "best-response"):
        agent = RMax.for_env(game, seed=0)
        rmax.simulate(game, agent, 20_000, adversary=adversary, seed=0)
        x = agent.policy().strategy(0)[0]
        assert min(x / (1 + 2 * x), 1 - x) == pytest.approx(1 - 0.5**0.5, abs=2e-3)


@pytest.mark.parametrize("options", [{}, {"discount": 0.9}, {"r_min": -99, "r_max": 99, "known_after": 3}], ids=str)
@pytest.mark.parametrize("steps", [1, 2, 777])
def test_a_saved_agent_goes_on_exactly(options, steps, tmp_path):
    game = RandomTimed(3, instants=True).game
    agent = RMax.for_env(game, seed=0, **options)
    rmax.simulate(game, agent, steps, seed=0)
    agent.save(tmp_path / "agent")
    loaded = rmax.load(tmp_path / "agent")
    first, second = (rmax.simulate(game, each, 3000, seed=1) for each in (agent, loaded))
    assert (first.total_reward, first.time, agent.stats) == (second.total_reward, second.time, loaded.stats)


def test_a_log_brings_its_durations(tmp_path):
    rows = ["state,action,reward,next_state,Duration (h)", *["0,0,10,0,4", "0,0,10,0,6", "0,1,3,0,1"] * 20]
    (tmp_path / "log.csv").write_text("\n".join(rows))
    agent = RMax(1, 2)
    agent.observe_many(**rmax.read_log(tmp_path / "log.csv"))
    assert agent.policy().act(0) == 1
    assert agent.empirical_game().to_table()["duration"] == pytest.approx([5, 1])
    (tmp_path / "log.csv").write_text("\n".join(rows).replace("Duration (h)", "elapsed"))
    with pytest.raises(ValueError, match=r"elapsed.*duration"):
        rmax.read_log(tmp_path / "log.csv")


def test_gymnasium_carries_durations_both_ways():
    env = rmax.adapters.to_gymnasium(QUICK_OR_RICH, max_steps=500)
    agent = RMax.for_env(env, seed=0)
    run = rmax.simulate(env, agent, 2000, seed=0)
    assert run.time == agent.visits.ravel() @ [5, 1]
    assert run.reward_rate > 2.8
    assert agent.policy().act(0) == 1


def test_regret_and_plots_go_by_time():
    result = rmax.compare(QUICK_OR_RICH, {"rich": rmax.Policy([[1, 0]])}, 100, seeds=2)
    assert result.regret["rich"] == pytest.approx([3 * 500 - 1000] * 2, abs=1e-3)
    assert result.summary()["reward_rate"] == [2]
    assert result.to_table()["time"][-1] == 500
    ax = plots.reward(result)
    assert set(ax.lines[0].get_ydata()) == {2}
    assert (ax.get_xlabel(), ax.get_xlim()) == ("time", (0, 500))


@pytest.mark.parametrize("env", [QUICK_OR_RICH, rmax.adapters.to_gymnasium(QUICK_OR_RICH)], ids=["game", "live"])
def test_a_player_hears_durations_and_a_subclass_cannot_drop_them(env):
    class Listener:
        time = 0

        def act(self, state):
            return 0

        def observe(self, state, action, reward, next_state, duration):
            self.time += duration

    class Deaf(RMax):
        def observe(self, *step, adversary_action, terminated, truncated):
            super().observe(*step, terminated=terminated, truncated=truncated)

    listener = Listener()
    assert rmax.simulate(env, listener, 10).time == listener.time == 50
    with pytest.raises(TypeError, match=r"Deaf\.observe must take duration"):
        rmax.simulate(env, Deaf(1, 2), 10)


COUNTING_STEPS = {
    "a horizon": lambda: RMax(1, 2, horizon=3),
    "v_max and no discount": lambda: RMax(1, 2, v_max=100),
    "LSG": lambda: rmax.LSG(1, 2, 1),
    "MinimaxQ": lambda: rmax.MinimaxQ(1, 2),
    "with Factors": lambda: RMax(rmax.Factors({"a": 1}, parents={"a": []}), 2, discount=0.9),
    "SelfPlay": lambda: rmax.SelfPlay(1, 2, 1),
}


@pytest.mark.parametrize("name", COUNTING_STEPS)
def test_a_learner_that_counts_steps_refuses_by_name_and_learns_nothing(name):
    agent = COUNTING_STEPS[name]()
    state = agent.states[0]
    game = Game([[1, 2]], [[[1], [1]]], durations=[[1, 2]], states=agent.states)
    for call in (
        lambda: agent.observe(state, 0, 1, state, duration=2),
        lambda: agent.observe_many([state] * 2, [0, 0], [1, 1], [state] * 2, durations=[1, 2]),
        lambda: rmax.simulate(game, agent, 10),
    ):
        with pytest.raises(ValueError, match=f"duration.*{name} counts steps"):
            call()
    assert agent.stats.steps == 0


def test_what_counts_steps_refuses_a_timed_agent():
    game = one_state(np.eye(2), 1 + np.eye(2))
    agent = RMax.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 100, seed=0)
    for call in (agent.certificate, agent.model, lambda: agent.policy(exploit=0.1)):
        with pytest.raises(ValueError, match=r"counts steps.*durations"):
            call()


@pytest.mark.parametrize("duration", [-1, np.nan, np.inf])
def test_a_bad_duration_changes_nothing(duration):
    agent = RMax(1, 2, seed=0)
    before = copy.deepcopy(agent).stats
    with pytest.raises(ValueError, match="a duration must be"):
        agent.observe(0, 0, 1, 0, duration=duration)
    assert agent.stats == before


@pytest.mark.parametrize("options", [{}, {"discount": 0.9}], ids=str)
def test_samples_that_circle_in_no_time_have_no_policy(options):
    agent = RMax(["a"], 2, seed=0, **options)
    agent.observe_many(["a"] * 100, [0, 1] * 50, [1] * 100, ["a"] * 100, durations=[0, 1] * 50)
    with pytest.raises(ValueError, match=r"'a'.*in no time"):
        agent.policy()
