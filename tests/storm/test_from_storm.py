"""`from_storm` and the files that Storm writes, with Storm's own answers as the oracle."""

import json

import numpy as np
import pytest

import rmax
from rmax.files.rules import read_rule

stormpy = pytest.importorskip("stormpy")

MINER = """mdp
module miner
  depth : [-2..1] init 1;
  loaded : bool;
  [down] depth > -2 -> (depth' = depth - 1);
  [up] depth < 1 -> 0.75 : (depth' = depth + 1) + 0.25 : (loaded' = false);
  [dig] depth < 0 & !loaded -> 0.5 : (loaded' = true) + 0.5 : true;
  [dig] depth = -2 & !loaded -> (loaded' = true);
  [] depth = 0 -> true;
endmodule
label "Paid" = depth = 1 & loaded;
rewards "Fuel" [dig] true : 3; loaded : 0.5; endrewards
rewards true : 1; endrewards
"""


@pytest.fixture
def build(tmp_path):
    def built(text, number=float):
        (tmp_path / "model.prism").write_text(text)
        options = stormpy.BuilderOptions(build_full=True)
        options.set_build_state_valuations(True)
        options.set_build_choice_labels(True)
        program = stormpy.parse_prism_program(tmp_path / "model.prism")
        return stormpy.build_model[number](program, options=options)

    return built


def storms(model, formula):
    result = stormpy.model_checking(model, stormpy.parse_property(formula))
    return np.array(result.get_value_vector(), float)


def random_program(seed):
    """Few branches and many free steps, so that circles, dead ends and goals that can be missed are common."""
    random = np.random.default_rng(seed)
    states, is_mdp = int(random.integers(3, 10)), seed % 5 > 0
    commands, rewards = [], []
    for state in range(states):
        for action in range(random.integers(1, 4) if is_mdp else 1):
            weights = random.integers(1, 4, random.integers(1, 3))
            targets = random.integers(max(state - 2, 0) if seed % 2 else 0, states, len(weights))
            branches = (f"{w}/{weights.sum()} : (x' = {target})" for w, target in zip(weights, targets, strict=True))
            commands.append(f"[a{state}_{action}] x = {state} -> {' + '.join(branches)};")
            rewards.append(f"[a{state}_{action}] true : {random.choice([0, 0, 0, 1, 5])};")
    goal, bad, paying = states - 1, *random.integers(states, size=2)
    return f"""{"mdp" if is_mdp else "dtmc"}
        module m x : [0..{states}]; {" ".join(commands)} endmodule
        label "goal" = x = {goal}; label "bad" = x = {bad};
        rewards "r" x = {paying} : 2; {" ".join(rewards)} endrewards"""


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100))
def test_every_state_of_a_random_model_has_storms_value(build, seed):
    model = build(random_program(seed))
    for direction, sign in ("max", 1), ("min", -1):
        for formula, question, objective in [
            ('P{}=? [F "goal"]', {"goal": "goal"}, {"discount": 1}),
            ('P{}=? [!"bad" U "goal"]', {"goal": "goal", "avoid": "bad"}, {"discount": 1}),
            ('P{}=? [!"bad" U<=3 "goal"]', {"goal": "goal", "avoid": "bad"}, {"horizon": 3}),
            ("R{}=? [C<=4]", {"reward": "r"}, {"horizon": 4}),
            ("R{}=? [C]", {"reward": "r"}, {"discount": 1}),
            ('R{}=? [F "goal"]', {"goal": "goal", "reward": "r"}, {"discount": 1}),
        ]:
            expected = storms(model, formula.format(direction))
            if expected[0] == np.inf:
                with pytest.raises(ValueError, match=r"infinite|unbounded"):
                    rmax.solve(rmax.from_storm(model, minimize=sign < 0, **question), **objective)
                continue
            solution = rmax.solve(rmax.from_storm(model, minimize=sign < 0, **question), **objective)
            assert sign * solution.values == pytest.approx(expected, rel=1e-5, abs=1e-9), formula.format(direction)


@pytest.mark.parametrize("compression", ["DEFAULT", "NO_COMPRESSION", "GZIP", "XZ"])
def test_a_file_that_storm_wrote_gives_the_same_game(build, tmp_path, compression):
    model, options = build(MINER), stormpy.io.UmbExportOptions()
    options.compression = stormpy.io.CompressionMode[compression]
    stormpy.io.export_to_umb(model, tmp_path / "miner.umb", options=options)
    question = {"goal": "Paid", "reward": "Fuel", "minimize": True}
    read, converted = rmax.read_game(tmp_path / "miner.umb", **question), rmax.from_storm(model, **question)
    np.testing.assert_equal(read.to_table(), converted.to_table())
    assert -rmax.solve(read, discount=1).values == pytest.approx(storms(model, 'R{"Fuel"}min=? [F "Paid"]'), rel=1e-5)


def test_labels_are_the_models_own(build):
    model = build(MINER)
    game = rmax.from_storm(model, goal="Paid", reward="Fuel", minimize=True)
    valuations = [json.loads(str(model.state_valuations.to_json(state))) for state in range(model.nr_states)]
    assert [{"depth": state.depth, "loaded": state.loaded} for state in game.states] == valuations
    assert {"down", "up", "dig", "dig#1", "dig#2"} < set(game.actions)
    assert rmax.solve(game, discount=1).policy.act({"depth": -1, "loaded": True}) == "up"


def test_a_bit_vector_is_a_flag_for_each_state(build):
    model = build(MINER)
    games = (rmax.from_storm(model, goal=goal) for goal in ("Paid", model.labeling.get_states("Paid")))
    np.testing.assert_equal(*(game.to_table() for game in games))


def test_a_policy_is_read_back_whatever_the_variables_are_called(build, tmp_path):
    model = build("""mdp module m s : [0..2]; t : [0..1]; p : bool;
        [a] s < 2 -> (s' = s + 1) & (t' = 1 - t) & (p' = !p); [b] true -> true; endmodule label "end" = s = 2;""")
    game = rmax.from_storm(model, goal="end")
    rmax.write_csv(tmp_path / "policy.csv", rmax.solve(game, discount=1).policy)
    assert rmax.evaluate(game, read_rule(tmp_path / "policy.csv", game.states, game.actions), discount=1)[0] == 1


def test_an_exact_model_and_a_reward_without_a_name_are_read(build):
    game = rmax.from_storm(build(MINER, stormpy.Rational), goal="Paid", reward="", minimize=True)
    steps = storms(build(MINER), 'Tmin=? [F "Paid"]')
    assert -rmax.solve(game, discount=1).values == pytest.approx(steps, rel=1e-5)


def test_the_reward_per_step_is_storms(build):
    model = build(MINER)
    bounds = rmax.long_run_value(rmax.from_storm(model, reward="Fuel"))
    assert bounds.lower == pytest.approx(storms(model, 'R{"Fuel"}max=? [LRA]')[0], rel=1e-4)


def test_rewards_for_states_choices_and_branches_add_up(build):
    model = build("""dtmc module m x : [0..2]; [] x = 0 -> 0.25 : (x' = 1) + 0.75 : (x' = 2); [] x > 0 -> (x' = 2);
        endmodule label "end" = x = 2;""")
    by_branch = stormpy.datastructures.SparseMatrixBuilder[float](3, 3)
    by_branch.add_next_value(0, 2, 100)
    model.add_reward_model("all", stormpy.models.SparseRewardModel[float]([1, 2, 4], [10, 20, 40], by_branch.build()))
    value = rmax.solve(rmax.from_storm(model, goal="end", reward="all"), discount=1).value
    assert value == pytest.approx(11 + 0.75 * 100 + 0.25 * 22) == storms(model, 'R=? [F "end"]')[0]


@pytest.mark.parametrize(
    ("head", "command", "number", "message"),
    [
        ("ctmc", "<> x = 0 -> 2 : (x' = 1);", float, "a CTMC"),
        ("ma", "<> x = 0 -> 2 : (x' = 1);", float, "a Markov automaton"),
        ("pomdp observables x endobservables", "[] true -> (x' = 1);", float, "a POMDP"),
        (
            "smg player p [a] endplayer player q [b] endplayer",
            "[a] x = 0 -> (x' = 1); [b] x = 1 -> true;",
            float,
            "a game",
        ),
        ("mdp const double p;", "[] true -> p : (x' = 1) + 1 - p : (x' = 0);", stormpy.RationalFunction, "parametric"),
        ("mdp", "[] true -> [0.4, 0.6] : (x' = 1) + [0.4, 0.6] : (x' = 0);", stormpy.Interval, "interval"),
        ("mdp init true endinit", "[] true -> (x' = 1);", float, "2 initial states"),
    ],
)
def test_other_kinds_are_refused_by_name(build, tmp_path, head, command, number, message):
    model = build(f"{head} module m x : [0..1]; {command} endmodule", number)
    with pytest.raises(ValueError, match=message):
        rmax.from_storm(model, goal="init")
    if message != "parametric":  # Storm cannot write that.
        stormpy.io.export_to_umb(model, tmp_path / "other.umb")
        with pytest.raises(ValueError, match=message):
            rmax.read_game(tmp_path / "other.umb", goal="init")


def test_what_is_no_model_is_refused():
    with pytest.raises(TypeError, match="sparse model"):
        rmax.from_storm("model.prism", goal="done")
