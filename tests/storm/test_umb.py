"""`.umb` files, written here byte by byte, so that stormpy is not needed."""

import io
import json
import pickle
import tarfile
from fractions import Fraction

import numpy as np
import pytest

import rmax
from rmax.cli import main

# By state, its choices: a name, a cost, and the probability of each next state. 2 is the goal, and 3 a dead end.
ERRAND = [
    [("wait", 0, {0: 1}), ("go", 4, {1: 1}), ("go", 1, {2: 0.75, 3: 0.25})],
    [("", 0, {0: 1}), ("go", 3, {1: 0.5, 2: 0.5})],
    [("wait", 7, {3: 1})],
    [("wait", 0, {3: 1})],
]
VARIABLES = [
    {"name": "x", "type": {"type": "int", "size": 5}},
    {"name": "time", "type": {"type": "double"}},
    {"padding": 2},
    {"name": "count", "type": {"type": "uint", "size": 3}, "offset": 10},
    {"name": "busy", "type": {"type": "bool"}},
    {"padding": 5},
]
VALUES = [(False, 10, -16), (True, 10, -1), (False, 17, 15), (False, 10, 0)]
"""`busy`, `count` and `x`."""
CHEAPEST = {"goal": "done", "reward": "cost", "minimize": True}


def flags(states, count):
    return sum(1 << state for state in states).to_bytes((count + 63) // 64 * 8, "little")


def runs(items):
    return np.cumsum([0, *map(len, items)]).astype("<u8")


def members(model=ERRAND, goal=(2,), values=VALUES, **system):
    choices = [choice for state in model for choice in state]
    branches = [branch for _, _, successors in choices for branch in successors.items()]
    names = sorted({name for name, _, _ in choices})
    double = {"type": "double", "size": 64}
    index = {
        "format-version": 1,
        "transition-system": {"time": "discrete", "#players": 1, "branch-probability-type": double}
        | {"#states": len(model), "#choices": len(choices), "#branches": len(branches), "#choice-actions": len(names)}
        | system,
        "annotations": {
            "aps": {"a0": {"alias": "done", "applies-to": ["states"], "type": {"type": "bool"}}},
            "rewards": {"cost": {"applies-to": ["choices"], "type": double}},
        },
        "valuations": {"states": {"classes": [{"variables": VARIABLES}]}} if values else {},
    }
    # The real number and the padding differ from state to state, and must count for nothing.
    rows = (
        x % 32 | at << 5 | at % 4 << 69 | count - 10 << 71 | busy << 74 for at, (busy, count, x) in enumerate(values)
    )
    return {
        "index.json": index,
        "state-to-choices.bin": runs(model),
        "state-is-initial.bin": flags([0], len(model)),
        "choice-to-branches.bin": runs(successors for _, _, successors in choices),
        "branch-to-target.bin": np.array([target for target, _ in branches], "<u8"),
        "branch-to-probability.bin": np.array([probability for _, probability in branches], "<f8"),
        "actions/choices/values.bin": np.array([names.index(name) for name, _, _ in choices], "<u4"),
        "actions/choices/string-mapping.bin": runs([name.encode() for name in names]),
        "actions/choices/strings.bin": "".join(names).encode(),
        "annotations/aps/a0/states/values.bin": flags(goal, len(model)),
        "annotations/rewards/cost/choices/values.bin": np.array([cost for _, cost, _ in choices], "<f8"),
        "valuations/states/valuations.bin": b"".join(row.to_bytes(10, "little") for row in rows),
    }


@pytest.fixture
def umb(tmp_path):
    def write(parts, compression="", name="model.umb"):
        with tarfile.open(tmp_path / name, f"w:{compression}") as archive:
            for title, part in parts.items():
                content = json.dumps(part).encode() if isinstance(part, dict | list) else bytes(part)
                member = tarfile.TarInfo(title)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return tmp_path / name

    return write


def solved(path, **question):
    return rmax.solve(rmax.read_game(path, **question), discount=1)


@pytest.mark.parametrize(("compression", "name"), [("", "m.umb"), ("gz", "m.UMB"), ("xz", "m.umb"), ("gz", "m.umb.gz")])
def test_a_least_cost_neither_circles_for_free_nor_risks_the_dead_end(umb, compression, name):
    solution = solved(umb(members(), compression, name), **CHEAPEST)
    assert solution.values == pytest.approx([-10, -6, 0, -np.inf])
    assert [solution.policy.act(state) for state in VALUES[:2]] == ["go#1", "go"]


def test_probabilities_are_those_of_reaching_the_goal_first(umb):
    path = umb(members())
    assert solved(path, goal="done").values == pytest.approx([1, 1, 1, 0])
    assert solved(path, goal="done", avoid=[0, 1, 1, 0]).values == pytest.approx([0.75, 0, 1, 0])
    assert solved(path, goal="done", minimize=True).values == pytest.approx([0, 0, -1, 0])


def test_a_start_in_the_goal_has_reached_it_at_no_cost(umb):
    path = umb(members())
    assert (solved(path, goal="init").value, solved(path, goal="init", reward="cost").value) == (1, 0)


def test_states_are_their_variables_in_the_order_of_the_names(umb):
    game = rmax.read_game(umb(members()), goal="done")
    assert list(game.states) == VALUES
    assert (repr(game.states[1]), game.states[2].count) == ("(busy=True, count=10, x=-1)", 17)
    policy = rmax.solve(game, horizon=1).policy
    assert policy.act({"x": -16, "count": 10, "busy": False}) == "go#2"
    for state in [(False, 10, 16), (False, 10, 0.5), (False, 18, 0), (False, 10), ("a", 10, 0), 0, {"x": 0, "y": 1}]:
        assert state not in policy
        with pytest.raises(ValueError, match=r"no state|no value"):
            policy.act(state)


def test_states_and_actions_that_look_alike_stay_apart(umb):
    game = rmax.read_game(umb(members(values=[VALUES[0], *VALUES[:3]])), goal="done")
    assert (game.states, game.actions, game.n_entries) == (range(4), (0, "go", "go#1", "go#2", "wait"), 7)


def test_labels_last_through_saving_pickling_and_csv(umb, tmp_path):
    solution = solved(umb(members()), **CHEAPEST)
    solution.policy.save(tmp_path / "policy.rmax")
    rmax.write_csv(tmp_path / "game.csv", solution.game)
    rmax.RMax(solution.game.states, solution.game.actions).save(tmp_path / "agent.rmax")
    for policy in rmax.load(tmp_path / "policy.rmax"), pickle.loads(pickle.dumps(solution)).policy:
        assert policy.act({"x": -16, "count": 10, "busy": False}) == "go#1"
        assert rmax.evaluate(solution.game, policy)[0] == pytest.approx(-10)
    assert solved(tmp_path / "game.csv").value == pytest.approx(-10)


def test_an_agent_learns_such_a_game(umb):
    game = rmax.read_game(umb(members()), reward="cost")
    agent = rmax.RMax.for_env(game, discount=0.9, seed=0)
    rmax.simulate(game, agent, 20, seed=0)
    assert agent.policy().act(VALUES[3]) == "wait"
    assert agent.certificate(start=game.start, v_min=0).upper == agent.certificate(start=VALUES[0], v_min=0).upper


def test_fractions_are_read(umb):
    parts = members(**{"branch-probability-type": {"type": "rational", "size": 128}})
    fractions = [Fraction(number).as_integer_ratio() for number in parts["branch-to-probability.bin"]]
    parts["branch-to-probability.bin"] = np.array(fractions, "<i8")
    assert solved(umb(parts), **CHEAPEST).value == pytest.approx(-10)


def test_a_branch_without_probability_leads_nowhere(umb):
    model = [[("", 2, {1: 1, 2: 0})], [("", 0, {1: 1})], [("", 0, {2: 1})]]
    assert solved(umb(members(model, [1], [])), goal="done", reward="cost").value == 2


@pytest.mark.slow
def test_a_long_walk_beside_a_dead_end_is_judged_at_once(umb):
    """From each state it may wait, or step either way by chance. A round for each state would take minutes."""
    steps = ([("", 0, {state: 1}), ("", 1, {state - 1: 0.5, state + 1: 0.5})] for state in range(1, 20_000))
    model = [[("", 0, {0: 1})], *steps, [("", 0, {0: 1})]]
    with pytest.raises(ValueError, match="from state 19999 no policy"):
        solved(umb(members(model, [20_000], [])), start=19_999, **CHEAPEST)


def test_a_wide_model_is_searched_as_a_thin_one_is(umb):
    """Each of many states can step to the goal, or risk a dead end for less. Every third can only risk it."""
    risk, step = ("", 1, {0: 0.5, 1: 0.5}), ("", 2, {0: 1})
    model = [[step], [("", 0, {1: 1})], *([risk, step] if state % 3 else [risk] for state in range(300))]
    model += [[("", 1, {2 + state: 1})] for state in range(300)]
    values = solved(umb(members(model, [0], [])), **CHEAPEST).values
    assert values[2:].tolist() == [-cost if state % 3 else -np.inf for cost in (2, 3) for state in range(300)]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({}, r"give a goal, a reward or both; .*\['done'\] .*\['cost'\]"),
        ({"goal": "Done"}, r"no label 'Done'; it has \['done'\]"),
        ({"reward": "time"}, r"no reward 'time'; it has \['cost'\]"),
        ({"goal": [2]}, r"goal must have shape \(4,\)"),
        ({"avoid": "done", "reward": "cost"}, "avoid needs a goal"),
        ({"goal": "done", "decimal": ","}, "takes only"),
        ({"goal": "done", "reward": "cost"}, r"infinite: from state \(busy=False, count=10, x=-16\) some policy"),
        (CHEAPEST | {"avoid": [0, 1, 0, 0]}, r"infinite: from state \(busy=False, count=10, x=-16\) no policy"),
    ],
)
def test_a_question_without_an_answer_is_refused(umb, question, message):
    with pytest.raises(ValueError, match=rf"model\.umb: .*{message}"):
        rmax.read_game(umb(members()), **question)


def test_a_negative_cost_is_refused_only_if_play_can_circle(umb):
    model = [[("", -1, {1: 1}), ("", 1, {1: 1})], [("", 0, {1: 1})]]
    assert solved(umb(members(model, [1], [])), **CHEAPEST).value == 1
    model[0].append(("", 1, {0: 1}))
    with pytest.raises(ValueError, match="state 0 has a negative cost"):
        solved(umb(members(model, [1], [])), **CHEAPEST)


def test_a_way_out_of_a_free_circle_that_rounding_would_choose_is_refused(umb):
    to_0, to_1, to_3, to_4 = (("", 0, {state: 1}) for state in (0, 1, 3, 4))
    model = [[to_1, ("", 2, {2: 1})], [to_0, ("", 1, {2: 1})], [to_0], [to_4, ("", 1e20, {2: 1})], [to_3]]
    with pytest.raises(ValueError, match="from state 0 play can circle at no cost"):
        solved(umb(members(model, [2], [])), **CHEAPEST)


def test_several_initial_states_need_a_start(umb):
    path = umb(members() | {"state-is-initial.bin": flags([0, 1], 4)})
    with pytest.raises(ValueError, match="2 initial states"):
        solved(path, **CHEAPEST)
    for start in VALUES[1], "(True, 10, -1)", {"busy": True, "count": 10, "x": -1}:
        assert solved(path, start=start, **CHEAPEST).value == pytest.approx(-6)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (members(time="stochastic"), "a CTMC"),
        (members(time="urgent-stochastic"), "a Markov automaton"),
        (members(**{"#observations": 2}), "a POMDP"),
        (members(**{"#players": 2}), "a game of 2 players"),
        (members(**{"branch-probability-type": {"type": "double-interval"}}), "double-interval"),
        (members(**{"#states": 5}), "state-to-choices.bin has 40 bytes"),
        (members(**{"#states": "4"}), "not laid out"),
        (members([[("", 0, {4: 1})]] * 4), "out of range"),
        (members([*ERRAND[:3], []]), "state number 3 has no choices"),
        (members([*ERRAND[:3], [("", 0, {3: 0.5})]]), "state number 3 are negative, or do not sum to 1"),
        (members([*ERRAND[:3], [("", 0, {2: -1, 3: 2})]]), "state number 3 are negative"),
        (members([*ERRAND[:3], [("", np.nan, {3: 1})]]), "not finite"),
        (members() | {"state-to-choices.bin": np.array([0, 5, 3, 6, 7])}, "does not rise"),
        (members() | {"actions/choices/values.bin": np.full(7, 3, "<u4")}, "out of range"),
        (members() | {"index.json": {"format-version": 2}}, "version 2"),
        (members() | {"index.json": {"name": "a package"}}, "lacks 'format-version'"),
        (members() | {"index.json": b"{"}, "not JSON"),
        ({"../notes.txt": b"text"}, "no index.json"),
    ],
)
def test_other_kinds_and_broken_models_are_refused(umb, parts, message):
    with pytest.raises(ValueError, match=rf"model\.umb: .*{message}"):
        rmax.read_game(umb(parts), **CHEAPEST)


@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_a_file_that_is_cut_short_is_refused(umb, compression):
    path = umb(members(), compression)
    content = path.read_bytes().rstrip(b"\0")
    for length in [*range(0, len(content), len(content) // 30), len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut short"):
            rmax.read_game(path, **CHEAPEST)


def test_a_compressed_file_is_held_to_its_checksum(umb):
    path = umb(members(), "gz")
    content = bytearray(path.read_bytes())
    content[-8] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        rmax.read_game(path, **CHEAPEST)


def test_a_question_is_only_for_a_umb_file():
    with pytest.raises(ValueError, match=r"for a \.umb file"):
        rmax.read_game(rmax.games.chain().to_table(), minimize=True)


def test_the_command_line_solves_for_the_total_and_writes_the_variables(umb, tmp_path, capsys):
    policy, values = tmp_path / "policy.csv", tmp_path / "values.csv"
    line = ["solve", str(umb(members())), "--goal", "done", "--reward", "cost", "--minimize", "--json"]
    for more in ["--policy", str(policy), "--values", str(values)], ["--rule", str(policy)]:
        assert main([*line, *more]) == 0
        assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(-10)
    assert policy.read_text().splitlines()[:2] == [
        "state,action,probability,busy,count,x",
        '"(False, 10, -16)",go#1,1.0,False,10,-16',
    ]
    assert values.read_text().startswith("state,value,busy,count,x")
    assert main([*line, "--horizon", "5"]) == main(["solve", "chain", "--minimize", "--average"]) == 1
    assert "only --discount 1" in capsys.readouterr().err
