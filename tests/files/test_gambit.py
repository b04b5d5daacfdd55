"""Gambit's `.nfg` files."""

import pytest

import rmax

HEAD = 'NFG 1 R "A \\"patrol\\" {1}" { "Guard" "Thief" }'
NAMED = HEAD + '\n\n{ { "gate" "yard" }\n{ "day" "dusk" "night" }\n}\n'
PAYOFFS = "4 -4 1 -1 0 0 2 -2 9 -9 9 -9\n"
OUTCOMES = '{\n{ "" 9, -9 }\n{ "a, b" 4, -4 }\n{ "" 1 -1 }\n{ "" 2.0, -4/2 }\n}\n2 3 0 4 1 1\n'


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("comment", ["", '""\n', '"Two\nlines, and a } brace"\n'])
@pytest.mark.parametrize("body", [PAYOFFS, OUTCOMES])
@pytest.mark.parametrize("head", [NAMED, HEAD + "{2 3}"])
def test_both_forms_give_the_same_matrix(saved, head, body, comment, ending):
    game = rmax.read_game(saved((head + comment + body).replace("\n", ending), "game.nfg"))
    assert game.to_table()["reward"].reshape(2, 3).tolist() == [[4, 0, 9], [1, 2, 9]]
    assert rmax.solve(game, horizon=1).value == pytest.approx(8 / 5)
    assert tuple(game.actions) == (("gate", "yard") if head is NAMED else (0, 1))


@pytest.mark.parametrize("bottom", [3, 10**10, 10**400])
def test_a_fraction_of_any_length_is_exact(saved, bottom):
    text = f"{HEAD} {{ 1 2 }} {2 * bottom + 1}/{bottom} -{bottom + 1}/{bottom} .5 5e-1"
    assert rmax.read_game(saved(text, "game.nfg")).to_table()["reward"].tolist() == [(2 * bottom + 1) / bottom, 0.5]


@pytest.mark.parametrize(("names", "actions"), [('"" ""', (0, 1)), ('"a" "a"', (0, 1)), ('"1" "2"', (1, 2))])
def test_strategies_without_distinct_names_go_by_their_places(saved, names, actions):
    assert tuple(rmax.read_game(saved(f'{HEAD} {{ {{ {names} }} {{ "x" }} }} 1 -1 2 -2', "g.nfg")).actions) == actions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "{ 2 2 } 3 3 5 0 0 5 1 1", "not zero-sum"),
        (HEAD + "{ 2 2 } 1 -1 2 -2 3 -3", "need 8 payoffs, but it has 6"),
        (HEAD + "{ 1 1 } 1/0 -1", "'1/0' is not a number"),
        (HEAD + '{ 1 1 } { { "" 1 -1 } } 2', "there is no outcome 2"),
        (HEAD + '{ 1 1 } { { "" 1 } } 1', "outcome 1 must have a name and two payoffs"),
        (HEAD + "{ 1 1 1 -1", "has no partner"),
        ('NFG 1 R "" { "a" "b" "c" } { 1 1 1 } 0 0 0', "3 players"),
        ('EFG 2 R "" { "a" "b" }', "must begin as in"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(ValueError, match=rf"game\.nfg: .*{message}"):
        rmax.read_game(saved(text, "game.nfg"))
