import pytest

from rmax import from_openspiel, solve

pyspiel = pytest.importorskip("pyspiel")  # The newest Python may have no wheel of it.


@pytest.mark.slow
def test_markov_soccer_has_its_known_values():
    game = from_openspiel(pyspiel.load_game("markov_soccer"))
    assert game.n_states == 1444
    values = solve(game, discount=0.9).values[game.start > 0]
    assert sorted(values) == pytest.approx([-0.218484, 0.218484], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "states", "value"), [("tic_tac_toe", 4520, 0), ("pig(winscore=10)", 1620, 0.418849)])
@pytest.mark.parametrize(("player", "sign"), [(0, 1), (1, -1)])
def test_turn_based_games_have_their_known_values_in_either_seat(name, states, value, player, sign):
    game = from_openspiel(name, player=player)
    assert game.n_states == states
    assert solve(game, horizon=200).value == pytest.approx(sign * value, abs=1e-6)


@pytest.mark.slow
def test_a_policy_plays_openspiels_own_states():
    state = pyspiel.load_game("tic_tac_toe").new_initial_state()
    for move in (0, 3, 1, 4):
        state.apply_action(move)
    policy = solve(from_openspiel("tic_tac_toe"), discount=0.9).policy
    assert policy.act((str(state), state.current_player())) == 2


@pytest.mark.parametrize(("player", "value", "strategy"), [(0, 1 / 7, [3 / 7, 4 / 7]), (1, 6 / 7, [2 / 7, 5 / 7])])
def test_a_constant_sum_matrix_game_keeps_each_seats_payoffs(player, value, strategy):
    matrix = pyspiel.create_matrix_game([[3, -1], [-2, 1]], [[-2, 2], [3, 0]])
    solution = solve(from_openspiel(matrix, player=player), horizon=1)
    assert solution.value == pytest.approx(value)
    assert solution.policy.strategy(solution.policy.states[0]) == pytest.approx(strategy)


class Frozen(pyspiel.Game):
    """One simultaneous move, in which player 1 has no legal action and player 0 is paid its own."""

    def __init__(self):
        kind = pyspiel.load_game("matrix_mp").get_type()
        super().__init__(kind, pyspiel.GameInfo(3, 0, 2, -2.0, 2.0, 0.0, 1), {})

    def new_initial_state(self):
        return FrozenState(self)


class FrozenState(pyspiel.State):
    paid = None

    def current_player(self):
        return pyspiel.PlayerId.TERMINAL if self.is_terminal() else pyspiel.PlayerId.SIMULTANEOUS

    def _legal_actions(self, player):
        return [] if player else [1, 2]

    def _apply_actions(self, actions):
        assert actions[1] == pyspiel.INVALID_ACTION
        self.paid = actions[0]

    def is_terminal(self):
        return self.paid is not None

    def returns(self):
        return [self.paid or 0, -(self.paid or 0)]

    def __str__(self):
        return str(self.paid)


@pytest.mark.parametrize(("player", "value"), [(0, 2), (1, -2)])
def test_a_side_without_a_legal_action_does_not_end_a_simultaneous_game(player, value):
    assert solve(from_openspiel(Frozen(), player=player), horizon=1).value == pytest.approx(value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kuhn_poker", "imperfect information"),
        ("goofspiel(imp_info=True)", "imperfect information"),
        ("matrix_pd", "general-sum"),
        ("pig(players=3)", "3-player"),
        ("add_noise(game=nim(pile_sizes=2;3),epsilon=1.0,seed=4)", "history that its states' strings leave out"),
        ("add_noise(game=nim(pile_sizes=1;3;4),epsilon=0.001,seed=1)", "history that its states' strings leave out"),
        ("mfg_crowd_modelling", "mean-field"),
        ("markov_soccer(horizon=5)", "hides a time limit"),
        ("connect_four", "more than max_states=2000"),
        ("no_such_game", "no game 'no_such_game'"),
    ],
)
def test_other_kinds_of_game_are_refused_by_name(name, message, capfd):
    with pytest.raises(ValueError, match=message):
        from_openspiel(name, max_states=2000)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("name", "value"), [("catch", 1), ("cliff_walking", -9), ("cliff_walking(width=5)", -6)])
def test_a_one_player_game_is_an_mdp(name, value):
    """The ball can always be caught. The walk is one step up, along the cliff, and one step down."""
    game = from_openspiel(name)
    assert game.n_adversary_actions == 1
    assert solve(game, horizon=50).value == pytest.approx(value)
    with pytest.raises(ValueError, match="has one player"):
        from_openspiel(name, player=1)
