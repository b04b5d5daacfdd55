"""All that release 0.1.0 saved opens whole. `facts.json` holds what that release said of each object."""

import ast
import csv
import json
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import rmax
from libraries import classic
from rmax import games
from rmax.model.game import outcomes_of
from user_classes import Cell, Colour, Diarist, Pennies

FOLDER = Path(__file__).parents[1] / "saved" / "format1"
FACTS = json.loads((FOLDER / "facts.json").read_text())
AGENT_FILES = [f"{name}.rmax" for name in FACTS["agents"]] + sorted(path.name for path in FOLDER.glob("agent-*.pickle"))
PICKLES = sorted(path.stem for path in FOLDER.glob("*.pickle"))

ENVIRONMENTS = {
    "no-options": games.river_swim,
    "no-options-game": lambda: games.soccer(2, 3),
    "horizon": games.chain,
    "masks": games.big_match,
    "game": lambda: games.soccer(2, 3),
    "blackjack": lambda: gymnasium.make("Blackjack-v1"),
    "tictactoe": lambda: classic("tictactoe"),
    "e3": games.river_swim,
    "e3-no-options": games.river_swim,
    "minimax-q": lambda: games.soccer(2, 3),
}


def facts_of(file):
    return FACTS["agents"][Path(file).stem.removeprefix("agent-")]


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.fixture(params=["as it was saved", "pickled again"])
def opened(request):
    return unpickled if request.param == "as it was saved" else lambda name: pickle.loads(pickle.dumps(unpickled(name)))


@pytest.fixture(params=AGENT_FILES)
def file(request):
    return FOLDER / request.param


@pytest.fixture
def agent(file):
    return rmax.load(file) if file.suffix == ".rmax" else unpickled(file.stem)


@pytest.fixture
def facts(file):
    return facts_of(file)


def test_an_agent_has_its_options_labels_and_counters(agent, facts):
    assert type(agent) is getattr(rmax, facts["kind"])
    assert (agent.options, agent.player) == (facts["options"], facts["player"])
    for name in ("states", "actions", "adversary_actions"):
        assert repr(tuple(getattr(agent, name))) == facts[name]
    counters = ("steps", "replans", "stage_games", "lp_solves")
    assert [getattr(agent.stats, name) for name in counters] == [facts["stats"][name] for name in counters]


def is_complete(facts):
    """Whether no option was left out. One that was is now set by other rules."""
    options = facts["options"]
    has_objective = options.get("horizon") or options["discount"]
    return has_objective and options.get("known_after", 1) and options.get("r_max", 1) is not None


COMPLETE = [name for name in AGENT_FILES if is_complete(facts_of(name))]


@pytest.mark.parametrize("file", COMPLETE, indirect=True)
def test_an_agent_that_was_given_all_options_has_the_same_model(agent, facts):
    assert (agent.horizon, agent.known_after) == (facts["horizon"], facts["known_after"])
    assert np.argwhere(agent.known).tolist() == facts["known"]
    assert agent.stats.known == facts["stats"]["known"]
    for name, column in facts.get("model", {}).items():
        np.testing.assert_allclose(agent.model().to_table()[name], column, rtol=1e-12)


def test_an_agent_has_all_its_samples_under_todays_defaults(agent, facts):
    visits = agent.visits
    assert visits.sum() == facts["stats"]["steps"]
    assert (visits >= facts["known_after"]).sum() == facts["stats"]["known"]
    assert np.argwhere(visits >= facts["known_after"]).tolist() == facts["known"]
    assert (agent.known == (visits >= agent.known_after)).all()
    assert agent.horizon == facts["options"].get("horizon")
    assert (agent.horizon is None) == (agent.discount is not None)


@pytest.mark.parametrize("file", [name for name in AGENT_FILES if "no-options" not in name], indirect=True)
def plain_game(agent):
    """The game that 0.1.0's `policy()` solved: without rows never tried and columns never seen, and with a sink."""
    game, visits = agent.empirical_game(), agent.visits
    numbered = game.to_table() | outcomes_of(game)._asdict()
    del numbered["duration"]
    state, action, against = (numbered[name].astype(int) for name in ("state", "action", "adversary_action"))
    sink, is_played = game.n_states, visits.any(axis=(1, 2))[state]
    is_kept = ~is_played | (visits.any(axis=2)[state, action] & visits.any(axis=1)[state, against])
    reached = np.where(numbered["terminated"], state, numbered["next_state"])
    numbered["next_state"] = np.where(visits[state, action, against] > 0, reached, sink)
    last_row = {"state": sink, "next_state": sink, "probability": 1, "reward": min(game.r_min, 0), "terminated": False}
    table = {name: np.append(column[is_kept], last_row.get(name, 0)) for name, column in numbered.items()}
    table |= {name: table[name].astype(int) for name in ("state", "action", "adversary_action", "next_state")}
    return rmax.Game.from_table(table, states=sink + 1, actions=game.n_actions, adversary_actions=visits.shape[2])


def test_an_agent_has_the_samples_that_its_policy_came_from(agent, facts):
    saved = np.array(facts["first_strategies"])
    if isinstance(agent, rmax.MinimaxQ):
        np.testing.assert_allclose(np.asarray(agent.policy()), saved, atol=1e-9)
        return
    game, played = plain_game(agent), np.flatnonzero(agent.visits.any(axis=(1, 2)))
    horizon = facts["horizon"]
    solution = rmax.solve(game, horizon=horizon, discount=agent.options["discount"])
    policy = np.asarray(solution.policy)
    (policy if horizon is None else policy[0])[played] = saved[played]
    values = rmax.evaluate(game, policy, horizon=horizon, discount=agent.options["discount"])
    np.testing.assert_allclose(values[played], solution.values[played], rtol=1e-9, atol=1e-9)


def test_an_agent_goes_on_learning(agent, facts, file):
    name = file.stem.removeprefix("agent-")
    if name == "discovered":
        for _ in range(50):
            action = agent.act("new", ["left", "jump"])
            agent.observe("new", action, float(action == "jump"), "new")
        assert agent.policy().act("new") == "jump"
    else:
        rmax.simulate(ENVIRONMENTS[name](), agent, 50, seed=0)
    assert agent.stats.steps == facts["stats"]["steps"] + 50


@pytest.mark.parametrize("name", ["game", "e3", "minimax-q"])
def test_a_pickled_agent_plays_as_its_checkpoint_does(name, opened):
    twins = opened(f"agent-{name}"), rmax.load(FOLDER / f"{name}.rmax")
    np.testing.assert_equal(*(rmax.simulate(ENVIRONMENTS[name](), twin, 2000, seed=0).curve for twin in twins))


@pytest.mark.parametrize("name", FACTS["policies"])
def test_a_policy_opens_whole(name, opened):
    policy, facts = opened(f"policy-{name}"), FACTS["policies"][name]
    assert type(policy) is rmax.Policy
    assert np.asarray(policy).tolist() == facts["probabilities"]
    assert repr(tuple(policy.states)) == facts["states"]
    assert (policy.horizon, policy.discount, policy.player) == (facts["horizon"], facts["discount"], facts["player"])


def test_a_policy_goes_on_with_its_draws(opened):
    policy = opened("policy-drawing")
    assert [policy.act("only") for _ in range(20)] == FACTS["next_draws"]


def test_a_policy_still_takes_raw_observations(opened):
    policy = opened("policy-blackjack")
    first = FACTS["policies"]["blackjack"]["probabilities"][0]
    assert policy.strategy(np.array(policy.states[0])).tolist() == first


@pytest.mark.parametrize("name", FACTS["games"])
def test_a_game_opens_whole(name, opened):
    game, facts = opened(f"game-{name}"), FACTS["games"][name]
    assert (type(game).__name__, game.start.tolist()) == (facts["kind"], facts["start"])
    assert {column: repr(game.to_table()[column].tolist()) for column in facts["table"]} == facts["table"]
    assert name == "labelled" or game.shape == (2, 3)


def test_results_open_whole(opened):
    results = opened("results")
    # In the park, swimming pays 2.5 and walking from home pays 1/4 (-1) + 1/2 (3/4 V(park) + 1/4 V(home)).
    home, park = results["solution"].values
    assert (home, park) == pytest.approx((-0.25 + 0.375 * park + 0.125 * home, 2.5))
    assert results["solution"].policy.act("home") == "walk"
    assert results["matrix_solution"].value == pytest.approx(1 / 7)
    assert results["matrix_solution"].strategy == pytest.approx([3 / 7, 4 / 7])
    comparison = results["comparison"]
    assert comparison.optimum == results["optimum"] == results["long_run_value"].lower == pytest.approx(1)
    assert comparison.game.states == ("home", ("park", 1))
    assert (results["run"].steps, results["run"].total_reward) == (20, comparison.total_reward["rmax"][0])
    np.testing.assert_equal(results["band"], comparison.band("rmax"))
    assert results["stats"] == rmax.Stats(**FACTS["agents"]["game"]["stats"])
    assert results["distance"] == rmax.theory.Distance(reward=0, probability=0, l1=0)
    assert results["explore_or_exploit"].chance.tolist() == [0] * 5
    assert results["explore_or_exploit"].policy.horizon == 3
    assert (results["failure"].agent, results["failure"].seed) == ("broken", 0)


def test_subclasses_keep_their_own_attributes(opened):
    extras = opened("extras")
    agent, game = extras["agent_subclass"], extras["game_subclass"]
    assert (type(agent), agent.version, agent.stats.steps, len(agent.seen)) == (Diarist, "first", 30, 30)
    assert agent.itself is agent
    assert agent.strategy(agent.seen[0]).sum() == pytest.approx(1)
    assert rmax.simulate(gymnasium.make("CartPole-v1"), agent, 10).steps == len(agent.seen) - 30 == 10
    assert (type(game), game.stake, game.r_max, game.actions) == (Pennies, 3, 3, ("heads", "tails"))
    assert not game.legal.flags.writeable


def test_unusual_labels_and_errors_open(opened):
    extras = opened("extras")
    with pytest.raises(ValueError, match=r"load\(path, state=\.\.\.\)"):
        extras["without_function"].act([0, 0, 1, 0])
    assert extras["array_actions"].act([0, 0, 1, 0]).shape == (2,)
    assert extras["class_labels"].act(Cell(0, Colour.RED)) in Colour
    assert "agent 'broken' failed with seed 0" in str(extras["error"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["game-labelled", "policy-drawing", "extras"])
def test_a_pickle_opens_in_a_program_that_has_not_imported_rmax(name):
    script = f"import pickle, sys; sys.path.append({str(FOLDER.parents[1])!r}); pickle.load(sys.stdin.buffer)"
    subprocess.run([sys.executable, "-c", script], input=(FOLDER / f"{name}.pickle").read_bytes(), check=True)


@pytest.mark.parametrize("name", PICKLES)
def test_a_new_pickle_names_only_public_packages(name):
    operations = pickletools.genops(pickle.dumps(unpickled(name), protocol=2))
    modules = {argument.split()[0] for operation, argument, _ in operations if operation.name == "GLOBAL"}
    own = {module for module in modules if module.startswith("rmax")}
    assert own
    assert own <= {"rmax", "rmax.experiments", "rmax.games", "rmax.model", "rmax.theory"}


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("rmax._support.pickling.VERSION", 99)
        data = pickle.dumps(games.chain())
    with pytest.raises(ValueError, match=r"version 99.*upgrade rmax"):
        pickle.loads(data)


def test_the_csv_files_of_games_open_whole():
    labelled = rmax.read_game(FOLDER / "game.csv")
    # That release gave the tuple back as text.
    assert {"states": repr(tuple(map(str, labelled.states))), "actions": repr(labelled.actions)} == FACTS["game.csv"]
    for name, game in {"labelled": labelled, "soccer": rmax.read_game(FOLDER / "soccer.csv")}.items():
        facts, table = FACTS["games"][name], game.to_table()
        assert game.start.tolist() == facts["start"]
        expected = {column: np.fromiter(ast.literal_eval(cells), object) for column, cells in facts["table"].items()}
        for column, cells in expected.items():
            # A next state after a termination means nothing.
            rows = ~table["terminated"] if column == "next_state" else slice(None)
            assert table[column][rows].tolist() == cells[rows].tolist()


def test_the_csv_file_of_a_policy_is_what_its_pickle_writes(tmp_path):
    rmax.write_csv(tmp_path / "policy.csv", unpickled("results")["solution"].policy)
    now, then = (list(csv.reader((folder / "policy.csv").read_text().splitlines())) for folder in (tmp_path, FOLDER))
    assert now == then


def test_a_certificate_does_not_take_the_missing_scatter_for_none():
    # Format 1 kept mean rewards only, so 0.1.0's samples must prove less than the same ones with sure rewards do.
    old = rmax.load(FOLDER / "horizon.rmax")
    table = old.empirical_game().to_table()
    visits = old.visits[table["state"], [old.actions.index(action) for action in table["action"]], 0]
    times = np.rint(table["probability"] * visits).astype(int)
    sure = rmax.RMax(old.states, old.actions, horizon=old.horizon, r_max=old.options["r_max"])
    sure.observe_many(*(table[name].repeat(times) for name in ("state", "action", "reward", "next_state")))
    premises = {"v_min": 0, "v_max": 10 * old.horizon, "start": 0}
    certificate = pickle.loads(pickle.dumps(old)).certificate(**premises)
    assert certificate.lower <= rmax.solve(games.chain(), horizon=old.horizon).value <= certificate.upper
    assert certificate.gap > sure.certificate(**premises).gap
