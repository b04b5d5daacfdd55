"""How release 0.1.0 (commit 5306e73) wrote `extras.pickle`, with `tests/` on the path. It is never written again."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import gymnasium

import rmax
from user_classes import Cell, Colour, Diarist, Pennies, is_leaning_right

assert not hasattr(rmax, "model"), "only the release that had this format may write it"
env = gymnasium.make("CartPole-v1")
diarist = Diarist.for_env(env, state=is_leaning_right, discount=0.9, seed=0)
rmax.simulate(env, diarist, 30, seed=0)
with tempfile.TemporaryDirectory() as folder:
    diarist.save(Path(folder) / "agent")
    without_function = rmax.load(Path(folder) / "agent")
env = gymnasium.make("CartPole-v1")
env.action_space = gymnasium.spaces.MultiDiscrete([2, 2])
extras = {
    "agent_subclass": diarist,
    "without_function": without_function,
    "game_subclass": Pennies(3),
    "array_actions": rmax.RMax.for_env(env, state=is_leaning_right, seed=0),
    "class_labels": rmax.RMax([Cell(0, Colour.RED)], list(Colour), seed=0),
}
extras["game_subclass"].legal  # noqa: B018 (It fills a cache.)
try:
    rmax.compare(Pennies(1), {"broken": partial(rmax.RMax.for_env, discount=2)}, 5, seeds=1)
except rmax.ComparisonError as error:
    failure = type(error.failures[0])("broken", 0, error.failures[0].error, "")
    extras["error"] = rmax.ComparisonError([failure], error.finished)
Path(__file__).with_name("extras.pickle").write_bytes(pickle.dumps(extras))
