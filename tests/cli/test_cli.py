import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import pandas as pd
import pytest

import rmax
from libraries import NEEDS_OPENSPIEL, TAXI
from rmax.cli import main

# At discount 0.5, staying is worth 2 and leaving for "[red]" is worth 0.5 * 3 / 0.5.
TABLE = """state,action,next_state,probability,reward
home,stay,home,1,1
home,=go,[red],1,0
[red],$x$,[red],1,3
"""
LOG = "state,action,reward,next_state\nhome,stay,1,home\nhome,=go,0,[red]\n[red],$x$,3,[red]\n"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("game.csv").write_text(TABLE)
    Path("log.csv").write_text(LOG)


@pytest.fixture
def run(capfd):
    def run(command):
        status = main(command.split())
        out, err = capfd.readouterr()
        assert (status, err) == (0, "")
        return json.loads(out) if "--json" in command else out

    return run


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        ("game.csv --discount 0.5", 3),
        ("game.csv --discount 0.5 --start [red]", 6),
        ("game.csv --horizon 1e1", 27),
        ("big-match --discount 0.9", 5),
        ("rock_paper_scissors", 0),
        ("grid_world:rows=1,columns=3,slip=0 --discount 0.9", 0.9),
        ("FrozenLake-v1 --discount 0.95", 0.180472),
        ("FrozenLake-v1:is_slippery=false,map_name=4x4 --discount 0.5", 0.5**5),
        pytest.param("pig(winscore=10) --horizon 300", 0.418849, marks=NEEDS_OPENSPIEL),
    ],
)
def test_solve_gives_the_value_of_each_kind_of_game(run, arguments, value):
    report = run(f"solve {arguments} --json")
    assert report["value"] == pytest.approx(value, abs=1e-6)
    assert 0 <= report["gap"] < 1e-6


def test_labels_come_back_as_text_in_every_output(run):
    out = run("solve game.csv --discount 0.5 --policy policy.csv --values values.csv --plot values.svg")
    assert [line.split() for line in out.splitlines()[-2:]] == [["home", "3", "=go"], ["[red]", "6", "$x$"]]
    assert Path("policy.csv").read_text().split() == ["state,action,probability", "home,'=go,1.0", "[red],$x$,1.0"]
    assert pd.read_csv("values.csv").value.tolist() == pytest.approx([3, 6])
    assert "[red]" in Path("values.svg").read_text()


def test_a_label_cannot_steer_the_terminal(run):
    Path("game.csv").write_text(TABLE.replace("home", "\x1b[2J"))
    assert "\x1b" not in run("solve game.csv --discount 0.5")


def test_learn_is_the_librarys_run(run):
    report = run("learn security --discount 0.9 --known-after 3 --steps 2e4 --seed 5 --adversary blocker --json")
    game = rmax.games.security()
    agent = rmax.RMax.for_env(game, discount=0.9, known_after=3, seed=5)
    assert report["total_reward"] == rmax.simulate(game, agent, 20_000, adversary="blocker", seed=5).total_reward
    assert (report["known"], report["lp_solves"]) == (agent.stats.known, agent.stats.lp_solves)
    assert report["guarantee"] == pytest.approx(rmax.evaluate(game, agent.policy())[0])
    assert report["guarantee"] < report["value"]


def test_learn_reports_and_writes_what_it_found(run):
    out = run("learn game.csv --discount 0.5 --known-after 1 --steps 100 --policy p.csv --curve c.csv --plot c.png")
    for line in ("reward per step", "of 3 (", "earns 3\n", "3 (both from the start, discount 0.5)", "needed an LP"):
        assert line in out
    assert pd.read_csv("p.csv").action.tolist() == ["'=go", "$x$"]
    assert pd.read_csv("c.csv").step.tolist() == list(range(1, 101))
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_learn_needs_no_option_and_reports_the_seed_that_repeats_it(run):
    first = run("learn chain --json")
    assert run(f"learn chain --seed {first['seed']} --json")["total_reward"] == first["total_reward"]


def test_real_valued_states_and_actions_need_no_option(run):
    run("learn Pendulum-v1 --steps 50 --save agent.rmax")
    report = run("learn Pendulum-v1 --steps 50 --resume agent.rmax --policy policy.csv --json")
    assert (report["total_steps"], "Continuous" in report["certificate"]["reason"]) == (100, True)
    assert Path("policy.csv").read_text().startswith("state,action,probability")
    assert "rmax" in run("compare CartPole-v1 --steps 20 --seeds 2")


@pytest.mark.parametrize(("places", "is_continuous"), [(1000, True), (10, False)])
def test_a_log_of_fractions_is_real_valued_unless_they_recur(run, places, is_continuous):
    states = [(37 * step % places + 0.5) / places for step in range(400)]
    rows = (f"{x},{(up := step // 10 % 2)},{int(up == (x > 0.5))},{x},1" for step, x in enumerate(states))
    Path("steps.csv").write_text("\n".join(["state,action,reward,next_state,terminated", *rows]))
    run("learn --log steps.csv --save agent.rmax")
    policy = rmax.load("agent.rmax").policy()
    assert (0.123 in policy, policy.act(0.15), policy.act(0.85)) == (is_continuous, 0, 1)


def test_an_environment_without_a_table_is_played_live(run):
    report = run("learn Blackjack-v1 --discount 0.99 --steps 500 --save a --policy p.csv --plot c.png --json")
    assert report["episodes"] > 100
    assert "value" not in report
    assert run("learn Blackjack-v1 --steps 100 --resume a --json")["total_steps"] == 600
    assert run("compare Blackjack-v1 --steps 50 --seeds 2 --json")["optimum"] is None


@pytest.mark.parametrize("game", ["game.csv --steps 0", ""])
def test_a_log_alone_gives_a_policy(run, game):
    assert run(f"learn {game} --log log.csv --discount 0.5 --policy p.csv --json")["logged_steps"] == 3
    assert pd.read_csv("p.csv").action.tolist() == ["'=go", "$x$"]


def test_the_written_policy_covers_the_states_never_met(run):
    run("learn game.csv --discount 0.5 --steps 0 --policy p.csv")
    assert pd.read_csv("p.csv").values.tolist() == [["home", "stay", 0.5], ["home", "'=go", 0.5], ["[red]", "$x$", 1]]


def test_a_checkpoint_alone_gives_its_policy(run):
    run("learn game.csv --discount 0.5 --steps 100 --save agent")
    assert run("learn --resume agent --policy p.csv --json")["total_steps"] == 100
    assert pd.read_csv("p.csv").action.tolist() == ["'=go", "$x$"]


def test_saving_does_not_change_a_run(run):
    start = "learn big_match --discount 0.9 --seed 1 --steps 3e6"
    run(f"{start} --curve plain.csv")
    run(f"{start} --curve saved.csv --save agent")
    assert Path("plain.csv").read_text() == Path("saved.csv").read_text()


def test_a_resumed_run_meets_new_draws(run):
    Path("coin.csv").write_text("state,action,next_state,probability,reward\n0,0,0,0.5,0\n0,0,0,0.5,1\n")
    start = "learn coin.csv --seed 1 --steps 100 --save agent --json"
    run(f"{start} --curve first.csv")
    assert run(f"{start} --curve second.csv --resume agent")["total_steps"] == rmax.load("agent").stats.steps == 200
    assert pd.read_csv("first.csv").total_reward.tolist() != pd.read_csv("second.csv").total_reward.tolist()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_a_checkpoint(name):
    command = [sys.executable, "-m", "rmax", *["learn", "chain", "--steps", "1e14", "--save", "agent"]]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as process:
        try:
            while not Path("agent").exists() and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(getattr(signal, name))
            err = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    steps = rmax.load("agent").stats.steps
    assert steps > 0
    if name != "SIGKILL":
        assert (process.returncode, err) == (130, f"rmax: saved after {steps:,} steps; go on with --resume agent\n")


def test_compare_gives_each_agent_the_flags_that_it_takes(run):
    agents = "--agent rmax --agent rmax:known-after=9 --agent minimax-q"
    report = run(f"compare chain {agents} --discount 0.9 --known-after 2 --steps 300 --seeds 2 --seed 4 --json")
    game = rmax.games.chain()
    made = rmax.RMax, {"known_after": 2}, rmax.RMax, {"known_after": 9}, rmax.MinimaxQ, {}
    for result, kind, options in zip(report["agents"].values(), made[::2], made[1::2], strict=True):
        agent = kind.for_env(game, discount=0.9, seed=5, **options)
        assert result["total_rewards"][1] == rmax.simulate(game, agent, 300, seed=5).total_reward
    assert report["optimum"] == pytest.approx(3.677, abs=1e-3)


@pytest.mark.slow
def test_compare_writes_its_curves(run):
    out = run("compare chain --steps 100 --seeds 1 --curve c.csv --plot c.pdf")
    assert [line.split()[0] for line in out.splitlines()[-3:]] == ["rmax", "e3", "minimax-q"]
    assert len(pd.read_csv("c.csv")) == 300
    assert Path("c.pdf").read_bytes().startswith(b"%PDF")


def test_every_listed_game_can_be_solved_as_it_is_listed(run):
    listed = [line for line in run("games").split("\n\n")[0].splitlines() if not line.startswith(" ")]
    assert [line.partition(":")[0] for line in listed] == list(run("games --json"))
    for line in listed:
        assert run(f"solve {line} --horizon 2 --json")["gap"] < 1e-6


@pytest.mark.parametrize("command", ["", "--help", "learn -h", "solve --help", "compare --help"])
def test_help_has_examples(run, command):
    assert "Examples:" in run(command)


MISTAKES = [
    ("lern", "No such command"),
    ("learn", "name a GAME"),
    ("solve", "Missing argument"),
    ("learn socer", "did you mean soccer?"),
    ("learn missing.csv", "missing.csv: No such file"),
    ("learn .", "Is a directory"),
    ("learn log.csv", "this is a log of steps"),
    ("learn soccer:size=3", "soccer has no option 'size'; it has rows, columns"),
    ("learn soccer:3", "must be option=value"),
    ("learn soccer:rows=x", "rows must be a number"),
    ("learn soccer:rows=1e6", "above the limit"),
    ("learn chain --steps 1.5", "not a whole number"),
    ("learn chain --steps 1e999999", "not a whole number"),
    ("learn chain --discount 2", "discount"),
    ("learn chain --known-after 0", "known_after must be at least 1"),
    ("learn chain --adversary nice", "adversary must be one of"),
    ("learn chain --agent q", "--agent must be"),
    ("learn chain --agent minimax-q --horizon 3", "--horizon is no option of minimax-q"),
    ("learn chain --start 2", "--start is for a game from a file"),
    ("learn chain --log log.csv", "line 2: the state 'home' is not in the game"),
    ("learn chain --resume game.csv", "game.csv"),
    ("learn chain --steps 1e15 --save no/agent", "there is no folder no"),
    ("learn chain --steps 1e15 --policy .", "it is a folder"),
    ("learn chain --steps 1e15 --plot curve.txt", "must end in .png"),
    ("learn chain --steps 1e15 --policy a.csv --curve a.csv", "already reads or writes"),
    ("solve game.csv --discount 0.5 --policy game.csv", "already reads or writes"),
    ("solve game.csv --discount 0.5 --start away", "there is no state 'away'"),
    ("solve chain", "give --discount"),
    ("solve Blackjack-v1 --discount 0.9", "has no table"),
    ("solve Taxi-v2 --discount 0.9", TAXI),
    ("solve FrozenLake-v1:map_name=3 --discount 0.9", "cannot make FrozenLake-v1"),
    ("learn CartPole-v1 --agent e3", "Box"),
    ("learn CartPole-v1 --baseline uniform", "--baseline needs states that can be listed"),
    pytest.param("solve kuhn_poker --horizon 3", "imperfect information", marks=NEEDS_OPENSPIEL),
    ("solve pig(nosuch=1) --horizon 3", "nosuch"),
    ("compare chain --seeds 0", "--seeds must be"),
    ("compare soccer --steps 1e15 --agent rmax --agent e3", "E3"),
]


@pytest.mark.filterwarnings("ignore:.*Taxi-v2 is out of date")
@pytest.mark.parametrize(("command", "message"), MISTAKES)
def test_a_mistake_gets_one_line_and_changes_nothing(capfd, command, message):
    status = main(command.split())
    out, err = capfd.readouterr()
    assert (status != 0, out, err.count("\n")) == (True, "", 1)
    assert message in err
    assert (sorted(os.listdir()), Path("game.csv").read_text()) == (["game.csv", "log.csv"], TABLE)


@pytest.mark.parametrize(
    "command",
    [
        "learn chain --steps 10 --save agent",
        "learn chain --steps 10 --resume other --save agent",
        "learn chain --steps 10 --curve agent",
        "learn --resume agent --policy agent",
        "solve chain --discount 0.9 --policy agent",
    ],
)
def test_a_checkpoint_is_replaced_only_by_the_run_that_resumes_it(run, capfd, command):
    Path("agent").touch()
    for name in ("agent", "other"):
        run(f"learn chain --steps 100 --save {name}")
    assert main(command.split()) == 1
    assert "cannot write agent" in capfd.readouterr().err
    run("learn chain --steps 1 --resume agent --save ./agent")
    assert rmax.load("agent").stats.steps == 101


def test_a_saved_agent_keeps_its_options_and_its_game(run, capfd):
    run("learn chain --discount 0.9 --steps 10 --save agent")
    saved = Path("agent").read_bytes()
    for mistake, message in [("chain --discount 0.8", "cannot change to 0.8"), ("six_arms", "but the game has")]:
        assert main(f"learn {mistake} --resume agent --save agent".split()) == 1
        assert message in capfd.readouterr().err
    assert Path("agent").read_bytes() == saved


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_goes_to_a_terminal_and_not_into_the_output():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "rmax", *["learn", "chain", "--steps", "1000", "--json"]]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    os.set_blocking(ours, False)
    shown = os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert b"learning" in shown
    assert json.loads(done.stdout)["steps"] == 1000


def test_one_state_that_can_end_is_not_solved_for_one_step_unasked(capfd):
    Path("one.csv").write_text("state,action,next_state,probability,reward,done\n0,stay,0,1,-1,0\n0,exit,0,1,-5,1\n")
    assert main(["solve", "one.csv"]) != 0
    assert "--discount" in capfd.readouterr().err


def test_self_play_needs_no_adversary(run):
    report = run("learn soccer:rows=2,columns=2 --agent self-play --discount 0.9 --seed 0 --json")
    assert report["adversary"] == "itself"
    assert report["guarantee"] == pytest.approx(report["value"], abs=0.02)
    report = run(
        "compare game.csv --agent self-play --discount 0.5 --steps 50 --seeds 2 --guarantee --plot a.png --json"
    )
    assert report["agents"]["self-play"]["guarantee"] == pytest.approx(3)


def test_learn_says_when_the_samples_cannot_vouch_for_the_policy(run):
    assert "cannot vouch" in run("learn soccer --discount 0.9 --adversary minimax --steps 1e4 --seed 0")
    assert "cannot vouch for the policy: without --v-min" in run("learn --log log.csv --discount 0.5")
    command = "learn chain --agent minimax-q --discount 0.5 --v-min 0 --v-max 20 --steps 1e6 --seed 0"
    report = run(f"{command} --json")
    found = report["certificate"]
    assert found["vouches"]
    assert found["lower"] <= report["value"] <= found["upper"]


def test_certify_bounds_the_value_and_fails_if_the_steps_run_out(run, capfd):
    report = run("certify game.csv --epsilon 0.1 --discount 0.5 --policy policy.csv --seed 0 --json")
    assert report["converged"]
    assert 2.9 <= report["lower"] <= 3 <= report["upper"] <= 3.1
    assert "home,=go,1" in Path("policy.csv").read_text().replace("'", "")
    assert main(["certify", "game.csv", "--epsilon", "1e-6", "--discount", "0.5", "--max-steps", "500"]) == 1
    out, err = capfd.readouterr()
    assert "at least" in out
    assert "--max-steps came first" in err


def test_a_saved_policy_cannot_be_resumed(capfd):
    rmax.Policy([[1]]).save("policy.rmax")
    assert main(["learn", "--resume", "policy.rmax"]) == 1
    assert "holds a policy" in capfd.readouterr().err


def test_lsg_takes_its_controller_and_is_compared_only_when_named(run, capfd):
    report = run("learn game.csv --agent lsg:controller=agent --discount 0.5 --steps 100 --json")
    assert (report["agent"], report["options"]["controller"]) == ("LSG", "agent")
    assert "lsg" not in run("compare game.csv --steps 10 --seeds 2 --json")["agents"]
    assert main(["learn", "game.csv", "--agent", "lsg"]) != 0
    assert "transitions['home'] depend on the agent's action" in capfd.readouterr().err


def test_compare_leaves_out_the_agents_that_cannot_go_by_time(run):
    Path("jobs.csv").write_text(
        "state,action,next_state,probability,reward,duration\na,big,a,1,10,5\na,small,a,1,3,1\n"
    )
    report = run("compare jobs.csv --steps 100 --seeds 2 --json")
    assert list(report["agents"]) == ["rmax", "e3"]
    assert report["optimum"] == pytest.approx(3)


def test_a_live_environment_with_durations_is_compared_with_the_learners_that_take_them(run, monkeypatch):
    class Jobs(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 10, False, False, {"duration": 5.0}

    spec = gymnasium.envs.registration.EnvSpec("Jobs-v0", Jobs, disable_env_checker=True)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    agents = run("compare Jobs-v0 --steps 100 --seeds 2 --json")["agents"]
    assert {name: row["reward_rate"] for name, row in agents.items()} == {"rmax": 2, "e3": 2}


def test_learn_certifies_a_factored_game(run):
    report = run("learn sysadmin:n=3 --discount 0.5 --steps 3000 --seed 0 --json")
    assert report["certificate"]["lower"] < report["value"] < report["certificate"]["upper"]


@pytest.mark.parametrize("has_grown", [False, True])
def test_a_log_that_a_resumed_agent_has_learned_is_refused(run, capfd, has_grown):
    def write_log(name, seed, rows):
        flips = "".join(f"0,0,{flip},0\n" for flip in random.Random(seed).choices([0, 1], k=rows))
        Path(name).write_text("state,action,reward,next_state\n" + flips)

    write_log("monday.csv", 0, 400 if has_grown else 4)
    write_log("tuesday.csv", 1, 5)
    run("learn --log monday.csv --discount 0.5 --save a.rmax")
    run("learn --log tuesday.csv --resume a.rmax --save a.rmax")
    before = Path("a.rmax").read_bytes()
    write_log("monday.csv", 0, 600 if has_grown else 4)
    assert main(["learn", "--log", "monday.csv", "--resume", "a.rmax", "--save", "a.rmax"]) != 0
    assert "already learned steps of monday.csv" in capfd.readouterr().err
    assert Path("a.rmax").read_bytes() == before
