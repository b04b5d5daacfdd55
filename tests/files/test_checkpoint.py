import copy
import enum
import hashlib
import json
import os
import pickle
import random
import struct
from collections import namedtuple
from pathlib import Path

import gymnasium
import msgpack
import numpy as np
import pytest

from rmax import E3, Game, MinimaxQ, RMax, games, load, simulate, solve, solve_matrix_game

FIXTURES = Path(__file__).parents[1] / "saved" / "format1"

AGENTS = {
    "discounted": (games.soccer, RMax, {"discount": 0.9, "known_after": 1}),
    "horizon": (games.soccer, RMax, {"horizon": 5, "known_after": 1}),
    "growing": (games.river_swim, RMax, {"r_max": None}),
    "e3": (games.river_swim, E3, {"discount": 0.9}),
    "minimax-q": (games.soccer, MinimaxQ, {}),
}


def unframed(data):
    """A reader written from docs/checkpoints.md: the header and the core's bytes."""
    header, _ = struct.unpack_from("<2Q", data, 44)
    return data[60 : 60 + header], data[60 + header :]


def framed(header, learned, *, version=2):
    body = struct.pack("<2Q", len(header), len(learned)) + header + learned
    return b"\x89RMAX\r\n\x1a" + struct.pack("<I", version) + hashlib.sha256(body).digest() + body


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.rmax"


@pytest.fixture
def saved(path):
    """The bytes of a small agent's file."""
    game = games.river_swim()
    agent = RMax.for_env(game, discount=0.9, seed=0)
    simulate(game, agent, 500, seed=0)
    agent.save(path)
    return path.read_bytes()


def through_a_file(agent, path):
    agent.save(path)
    return load(path)


@pytest.mark.slow
@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(
    "duplicate",
    [through_a_file, lambda agent, _: pickle.loads(pickle.dumps(agent)), lambda agent, _: copy.deepcopy(agent)],
    ids=["file", "pickle", "deepcopy"],
)
def test_a_resumed_agent_plays_as_an_uninterrupted_one(name, duplicate, path):
    make_game, kind, options = AGENTS[name]
    game = make_game()
    steady, resumed = (kind.for_env(game, seed=3, **options) for _ in range(2))
    for seed, steps in enumerate([0, 7, 3000, 10_000, 10_000]):
        resumed = duplicate(resumed, path)
        expected, run = (simulate(game, agent, steps, seed=seed) for agent in (steady, resumed))
        np.testing.assert_equal(run.curve, expected.curve)
    assert type(resumed) is kind
    assert (resumed.stats, resumed.options) == (steady.stats, steady.options)
    np.testing.assert_array_equal(resumed.policy(), steady.policy())


@pytest.mark.parametrize("kind", [RMax, E3, MinimaxQ])
def test_a_version_1_file_opens(kind):
    agent = load(FIXTURES / f"{kind.__name__.lower()}-v1.rmax")
    home, away = "home", ("away", 1, b"\x00")
    assert type(agent) is kind
    assert (agent.states, agent.actions) == ((home, away), ("stay", "go"))
    assert (agent.discount, agent.options["seed"], agent.stats.steps, agent.stats.known) == (0.75, 7, 100, 4)
    # Staying at home is worth 0.25 / (1 - 0.75) = 1; going away and staying there, 0.75 / (1 - 0.75) = 3.
    assert [agent.policy().act(state) for state in (home, away)] == ["go", "stay"]
    assert agent.strategy(home).argmax() == 1
    agent.observe(home, agent.act(home), 0.0, away)
    assert agent.stats.steps == 101


def test_labels_come_back_with_their_types(path):
    labels = [
        *("", "1", 'é\n"\x00', "\ud83d\ude00", "\U0001f600", b"", b"\xff1", 0, True, -(2**80), 2.0, 0.1, float("-inf")),
        *((), (None,), (1, (2.5, ("x", b"y")), False), frozenset(), frozenset({1, "a", (2, frozenset({3}))})),
    ]
    resumed = through_a_file(RMax(labels, labels, labels, discount=0.9), path)
    for sequence in (resumed.states, resumed.actions, resumed.adversary_actions):
        assert list(sequence) == labels
        assert list(map(type, sequence)) == list(map(type, labels))
        assert repr(sequence[:-1]) == repr(tuple(labels[:-1]))


def test_numpy_numbers_in_a_label_still_find_their_state(path):
    label = tuple(np.array([3, 4])), np.float32(0.1), np.True_
    agent = RMax(None, 2, discount=0.9)
    agent.act(label)
    resumed = through_a_file(agent, path)
    resumed.act(label)
    assert resumed.states == (label,)


def test_labels_and_masks_that_were_discovered_are_kept(path):
    agent = RMax(None, None, discount=0.9)
    agent.observe("a", agent.act("a", legal=["x"]), 1.0, "b")
    resumed = through_a_file(agent, path)
    assert (resumed.act("a"), resumed.act("c", legal=["y"])) == ("x", "y")
    assert (resumed.states, resumed.actions) == (("a", "b", "c"), ("x", "y"))


@pytest.mark.parametrize(
    "label", [enum.IntEnum("Level", "LOW").LOW, namedtuple("Cell", "x y")(1, 2), object(), (1, 2j)]
)
def test_a_label_that_would_not_come_back_is_refused_and_the_old_file_stays(label, path, saved):
    with pytest.raises(TypeError, match="cannot be saved"):
        RMax([label], 2, discount=0.9).save(path)
    assert path.read_bytes() == saved
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_save_that_fails_halfway_leaves_the_old_file_whole(failure, path, saved, monkeypatch):
    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        RMax(3, 2, discount=0.9).save(path)
    assert path.read_bytes() == saved
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_a_link_and_the_mode(path, saved):
    link = path.with_name("latest")
    link.symlink_to(path)
    path.chmod(0o600)
    RMax(3, 2, discount=0.9).save(link)
    assert link.is_symlink()
    assert (len(load(path).states), path.stat().st_mode & 0o777) == (3, 0o600)


def test_a_place_that_cannot_hold_a_file_is_named(tmp_path):
    agent = RMax(3, 2, discount=0.9)
    with pytest.raises(FileNotFoundError, match=r"agent\.rmax"):
        agent.save(tmp_path / "missing" / "agent.rmax")
    with pytest.raises(ValueError, match="not a regular file"):
        agent.save(tmp_path)


def test_the_frame_is_as_documented(saved):
    assert framed(*unframed(saved)) == saved
    counts = {"states": {"count": 6}, "actions": {"count": 2}, "adversary_actions": {"count": 1}}
    counts = {kind: count | {"positions": False} for kind, count in counts.items()}
    assert json.loads(unframed(saved)[0]) == {"algorithm": "RMax", "player": None, **counts}


@pytest.mark.slow
def test_a_file_cut_anywhere_is_refused(path, saved):
    for length in range(len(saved)):
        path.write_bytes(saved[:length])
        with pytest.raises(ValueError, match=r"agent\.rmax is cut short"):
            load(path)


@pytest.mark.slow
def test_a_flipped_bit_anywhere_is_refused(path, saved):
    for at, byte in enumerate(saved):
        path.write_bytes(saved[:at] + bytes([byte ^ 1 << at % 8]) + saved[at + 1 :])
        with pytest.raises(ValueError, match=r"damaged|newer|not a saved"):
            load(path)


def test_other_files_are_refused_by_what_they_are(path, saved):
    for data, message in [
        (framed(*unframed(saved), version=3), "version 3, which is newer than 2; upgrade"),
        (saved + b"\n", "damaged"),
        (pickle.dumps(RMax(3, 2, discount=0.9)), "not a saved rmax agent"),
        (saved[:44] + struct.pack("<Q", 2**62) + saved[52:], "cut short or damaged"),
    ]:
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message):
            load(path)


def test_a_file_above_the_limit_is_neither_read_nor_written(path, saved, monkeypatch):
    agent = load(path)
    monkeypatch.setattr("rmax.files.checkpoint.container.MAX_BYTES", len(saved) - 1)
    for call in (load, agent.save):
        with pytest.raises(MemoryError, match="above the limit"):
            call(path)


@pytest.mark.parametrize(
    "change",
    [
        {"algorithm": "E3"},
        {"algorithm": "os.system"},
        {"states": {"count": 5}},
        {"states": None},
        {"actions": {"count": 3}},
        {"actions": {"labels": [1, 1], "grows": False, "key": None}},
        {"states": {"labels": [0, 1, 2, 3, 4, 5, 5], "grows": True, "key": None}},
        {"actions": {"labels": [1, {"pickle": ""}], "grows": False, "key": None}},
        {"actions": {"forms": [1, {"array": [1], "dtype": "object"}]}},
    ],
)
def test_a_header_that_does_not_fit_is_refused(change, path, saved):
    header, learned = unframed(saved)
    path.write_bytes(framed(json.dumps(json.loads(header) | change).encode(), learned))
    with pytest.raises(ValueError, match=r"agent\.rmax is damaged"):
        load(path)


def test_wrong_bytes_under_a_right_checksum_give_an_error_or_a_working_agent(path, saved):
    generator, refused = random.Random(0), 0
    for _ in range(1000):
        parts = list(map(bytearray, unframed(saved)))
        part = generator.choice(parts)
        part[generator.randrange(len(part))] = generator.randrange(256)
        path.write_bytes(framed(*parts))
        try:
            agent = load(path)
        except (ValueError, MemoryError):
            refused += 1
        else:
            assert agent.strategy(0).sum() == pytest.approx(1)
    assert 0 < refused < 1000


@pytest.mark.parametrize("change", [{"plan_version": 2**31}, {"plan": b"a layout of the future"}, {"plan": b""}])
def test_a_plan_that_cannot_be_read_is_dropped(change, path, saved):
    original = load(path)
    header, learned = unframed(saved)
    path.write_bytes(framed(header, learned[:1] + msgpack.packb(msgpack.unpackb(learned[1:]) | change)))
    replanned = load(path)
    assert replanned.stats == original.stats
    np.testing.assert_equal(replanned.model().to_table(), original.model().to_table())
    assert simulate(games.river_swim(), replanned, 100).steps == 100


@pytest.mark.parametrize("name", AGENTS)
def test_a_file_that_lacks_every_field_with_a_default_opens_and_goes_on_learning(name, path):
    make_game, kind, options = AGENTS[name]
    game = make_game()
    original = kind.for_env(game, seed=0, **options)
    simulate(game, original, 2000, seed=0)
    original.save(path)
    header, learned = unframed(path.read_bytes())
    fields = msgpack.unpackb(learned[1:])
    ((algorithm, given),) = fields["config"]["algorithm"].items()
    required = {
        "config": fields["config"] | {"algorithm": {algorithm: {k: v for k, v in given.items() if v is not None}}},
        "cursor": {"generator": fields["cursor"]["generator"]},
        "counts": {key: value for key, value in fields["counts"].items() if key != "starts"},
        "learner": fields["learner"],
    }
    path.write_bytes(framed(header, learned[:1] + msgpack.packb(required)))
    opened = load(path)
    assert (opened.options, opened.stats.steps, opened.stats.replans) == (original.options, 2000, 0)
    np.testing.assert_equal(opened.known, original.known)
    np.testing.assert_allclose(opened.policy(), original.policy(), atol=1e-9)
    simulate(game, opened, 100)
    assert opened.stats.steps == 2100


def test_a_field_from_a_later_release_is_refused_and_not_dropped(path, saved):
    header, learned = unframed(saved)
    path.write_bytes(framed(header, learned[:1] + msgpack.packb(msgpack.unpackb(learned[1:]) | {"novelty": 1})))
    with pytest.raises(ValueError, match="needs a newer rmax: unknown field `novelty`"):
        load(path)


def test_an_agent_for_an_environment_takes_raw_observations_after_loading(path):
    env = gymnasium.make("Blackjack-v1")
    agent = RMax.for_env(env, discount=0.99, seed=0)
    simulate(env, agent, 5000, seed=0)
    resumed = through_a_file(agent, path)
    assert resumed.policy().act(np.array([20, 10, 0])) == 0
    np.testing.assert_equal(*(simulate(env, each, 2000, seed=1).curve for each in (agent, resumed)))


def test_a_function_for_the_states_must_be_given_again(path):
    def lean(observation):
        return observation[2] > 0, observation[3] > 0

    env = gymnasium.make("CartPole-v1")
    agent = RMax.for_env(env, state=lean, discount=0.9, seed=0)
    simulate(env, agent, 500, seed=0)
    without = through_a_file(agent, path)
    np.testing.assert_array_equal(without.policy(), agent.policy())
    for player in (without, without.policy()):
        with pytest.raises(ValueError, match=r"load\(path, state=\.\.\.\)"):
            player.act((0.0, 0.0, 0.1, 0.1))
    without.save(path)
    np.testing.assert_equal(*(simulate(env, each, 500, seed=1).curve for each in (agent, load(path, state=lean))))


def test_a_function_for_an_agent_that_had_none_is_refused(path, saved):
    with pytest.raises(ValueError, match="not made with a function"):
        load(path, state=abs)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_games_policies_and_results_can_be_copied(duplicate):
    game = Game.from_matrix([[3, -1], [-2, 1]], actions=["up", "down"])
    solution, run = solve(game, horizon=3), simulate(game, [[0.5, 0.5]], 20, seed=0)
    np.testing.assert_equal(duplicate(game).to_table(), game.to_table())
    np.testing.assert_equal(duplicate(run).curve, run.curve)
    assert duplicate(solution).value == pytest.approx(3 / 7)
    assert duplicate(solve_matrix_game([[3, -1], [-2, 1]])).value == pytest.approx(1 / 7)
    policy = solution.policy.seed(0)
    policy.act(0)
    twin = duplicate(policy)
    assert [twin.act(0) for _ in range(50)] == [policy.act(0) for _ in range(50)]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_an_agent_learns_on_its_own(duplicate):
    agent = RMax(None, 2, discount=0.9)
    duplicate(agent).observe("a", 0, 1.0, "b")
    assert (agent.states, agent.stats.steps) == ((), 0)
