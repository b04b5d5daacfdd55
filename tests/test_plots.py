import io
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver

import rmax
from rmax import games, plots

BANDIT = rmax.Game.from_matrix([[1], [3]])


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="png", dpi=20)


@pytest.fixture(scope="module")
def worse():
    return rmax.compare(BANDIT, {"worse": rmax.Policy([[1, 0]])}, 1234, seeds=3)


def arrows(ax):
    (quiver,) = (artist for artist in ax.collections if isinstance(artist, Quiver))
    return {(y, x, np.sign(v), np.sign(u)) for x, y, u, v in zip(quiver.X, quiver.Y, quiver.U, quiver.V, strict=True)}


def test_reward_shows_the_rate_and_the_optimum(ax, worse):
    assert plots.reward(worse, ax) is ax
    curve, optimum = ax.lines
    assert curve.get_ydata() == pytest.approx([1] * 50)
    assert optimum.get_ydata() == pytest.approx([3, 3])


def test_regret_grows_by_the_shortfall(ax, worse):
    steps, regret = plots.regret(worse, ax).lines[0].get_data()
    assert regret == pytest.approx(2 * steps)


def test_lines_differ_by_more_than_colour(ax):
    agents = {name: rmax.Policy([[1, 0]]) for name in "abc"}
    lines = plots.reward(rmax.compare(BANDIT, agents, 10, seeds=1), ax).lines
    assert len({line.get_linestyle() for line in lines}) == len(lines) == 4


def test_the_band_is_the_confidence_interval(ax):
    result = rmax.compare(BANDIT, {"coin": rmax.Policy([[0.5, 0.5]])}, 100, seeds=5)
    (band,) = plots.regret(result, ax).collections
    at_end = {y for x, y in band.get_paths()[0].vertices if x == 100}
    half = 2.776445 * result.regret["coin"].std(ddof=1) / 5**0.5  # Student's t with 4 degrees of freedom.
    assert sorted(at_end) == pytest.approx(result.regret["coin"].mean() + np.array([-half, half]), abs=1e-3)


def test_known_is_a_share_of_the_game_and_without_one_a_count(ax):
    run = rmax.simulate(BANDIT, rmax.RMax.for_env(BANDIT, r_max=4, horizon=1, known_after=1), 3)
    assert plots.known(run, ax, game=BANDIT).lines[0].get_ydata().tolist() == [0.5, 1, 1]
    assert plots.known(run, ax).lines[1].get_ydata().tolist() == [1, 2, 2]


def test_without_axes_there_is_a_new_figure(worse):
    plt.switch_backend("agg")
    first, second = plots.reward(worse), plots.reward(worse)
    assert first.figure is not second.figure
    plt.close("all")


@pytest.mark.parametrize("name", ["$x$", r"$\nosuch{$", "_hidden", "[red]"])
def test_names_stay_text(name):
    result = rmax.compare(BANDIT, {name: partial(rmax.RMax.for_env, horizon=1)}, 10, seeds=2)
    game = rmax.Game([[1]], [[[1]]], states=[name])
    for draw in (partial(plots.reward, result), partial(plots.values, game, [1])):
        svg = io.StringIO()
        with plt.rc_context({"svg.fonttype": "none"}):
            draw(Figure().subplots()).figure.savefig(svg, format="svg")
        assert f"{name}</text>" in svg.getvalue()


def test_a_grid_has_each_value_and_move_in_its_cell(ax):
    game = games.grid_world(2, 3)
    plots.grid(game, np.arange(6), np.eye(4)[[0, 1, 2, 3, 1, 0]], ax)
    assert ax.images[0].get_array().tolist() == [[0, 1, 2], [3, 4, None]]
    assert arrows(ax) == {(0, 0, -1, 0), (0, 1, 0, 1), (0, 2, 1, 0), (1, 0, 0, -1), (1, 1, 0, 1)}


def test_on_the_pitch_the_agent_beside_the_goal_walks_in(ax):
    game = games.soccer()
    solution = rmax.solve(game, discount=0.9)
    plots.pitch(game, solution.values, solution.policy, ax)
    shown = ax.images[0].get_array()
    assert shown.mask[2, 1]
    assert shown[1, 3] == pytest.approx(0.218484, abs=1e-6)
    assert (1, 0, 0, -1) in arrows(ax)


def test_a_policy_that_only_stands_can_be_drawn(ax):
    game = games.soccer(2, 2)
    plots.pitch(game, np.zeros(game.n_states), np.eye(5)[[4] * game.n_states], ax, agent_has_ball=False)
    assert arrows(ax) == set()


def test_the_wrong_thing_to_plot_is_named(ax):
    with pytest.raises(TypeError, match="grid_world"):
        plots.grid(BANDIT, [0], ax=ax)
    with pytest.raises(ValueError, match=r"values must have shape \(100,\)"):
        plots.grid(games.grid_world(), [0], ax=ax)
    with pytest.raises(TypeError, match="ax must be one matplotlib Axes, not str"):
        plots.values(BANDIT, [0], "value")
    with pytest.raises(ValueError, match="no steps"):
        plots.reward(rmax.simulate(BANDIT, [[1, 0]], 0), ax)


def test_a_measure_is_drawn_with_its_values(ax):
    result = rmax.compare(
        BANDIT, {"a": rmax.RMax.for_env}, 5, seeds=2, measure={"$n$": lambda agent: agent.stats.steps}
    )
    assert plots.measure(result, ax, name="$n$").lines[0].get_ydata().tolist() == [1, 2, 3, 4, 5]
    with pytest.raises(ValueError, match="was not measured"):
        plots.measure(result, ax)


def test_a_policy_is_mapped_over_two_parts_of_its_states(ax):
    states = [(1, "b", 0), (0, "b", 0), (1, "a", 0), (1, "a", 1), "end"]
    policy = rmax.Policy([[1, 0], [0.25, 0.75], [0, 1], [1, 0], [1, 0]], states=states, actions=["_stay", "go"])
    image = plots.policy(policy, ax, at={2: 0}).images[0].get_array()
    assert image[:, :, 3].tolist() == [[0, 1], [0.75, 1]]
    stay, go = (patch.get_facecolor()[:3] for patch in ax.get_legend().get_patches())
    assert (tuple(image[1, 1, :3]), tuple(image[0, 1, :3])) == (stay, go)
    assert len({patch.get_hatch() for patch in ax.get_legend().get_patches()}) == 2
    assert {patch.get_xy() for patch in ax.patches} == {(0.5, -0.5), (-0.5, 0.5)}
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b"]

    values = plots.policy(policy, ax, x=1, y=0, at={2: 0}, values=range(5)).images[1].get_array()
    assert values.tolist() == [[None, 1], [2, 0]]
    for arguments, message in [({}, r"at=\{2: 1\}"), ({"x": 3}, "no part 3"), ({"at": {2: 9}}, "no state")]:
        with pytest.raises(ValueError, match=message):
            plots.policy(policy, ax, **arguments)


def test_what_is_no_game_is_refused_by_name():
    run = rmax.simulate(rmax.games.chain(), lambda state: 0, 10)
    for draw in (lambda: rmax.plots.values("chain", [1]), lambda: rmax.plots.known(run, game="chain")):
        with pytest.raises(TypeError, match=r"game must be an rmax\.Game"):
            draw()
