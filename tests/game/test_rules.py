import math

import pytest

from holecard import InputError, Rules
from holecard.game.rules import PRESETS, read_rules


def test_values_as_people_write_them():
    assert Rules(decks="inf").decks == math.inf
    assert Rules(blackjack_pays="6:5", penetration="80%", surrender="Early", decks=2.0) == Rules(
        blackjack_pays=1.2, penetration=0.8, surrender="early", decks=2
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("decks", value) for value in (0, 17, 1.5, -math.inf, math.nan, True, "many", None)),
        *(("penetration", value) for value in (-0.1, 1.01, 75, math.nan, "x%")),
        *(("blackjack_pays", value) for value in (0, "3:0", "2:3", math.inf, 1e300)),
        *(("max_hands", value) for value in (0, 5, 2.5, True)),
        ("surrender", True),
        ("peek", "perhaps"),
        ("dekcs", 2),
    ],
)
def test_impossible_rules_are_named(name, value):
    with pytest.raises(InputError, match=name):
        Rules(**{name: value})


def test_contradictory_rules():
    with pytest.raises(InputError, match="resplit_aces needs splits"):
        Rules(resplit_aces=True, max_hands=1)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_survive_json(name):
    rules = read_rules(name)
    assert Rules(**rules.model_dump(mode="json")) == rules


def test_the_cut_card():
    assert Rules().cut == 234
    assert 312 - read_rules("tutorial").cut == 14


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_rule_file_as_saved_on_any_machine(tmp_path, encoding):
    text = (
        '# Café rules\r\n\r\n[Rules]\r\nPreset = "European"\r\nDecks = 2\r\nhit-soft-17 = true\r\n'
    )
    (tmp_path / "casino.toml").write_bytes(text.encode(encoding))
    assert read_rules("casino.toml") == read_rules("european").replace(decks=2, hit_soft_17=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\0\1\2\xff" * 9, "not a text file"),
        (b"decks = ", "not valid TOML"),
        (b"packs = 2", "no setting 'packs'"),
        (b"decks = 2\nDecks = 4", "twice"),
    ],
)
def test_bad_rule_files(tmp_path, content, message):
    (tmp_path / "casino.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_rules("casino.toml")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [("4.5", "type 4.5/6"), ("4.5 decks", "type 4.5/6"), ("75", "type 75%"), ("9", "6.5/8")],
)
def test_a_penetration_above_one_is_refused_with_what_to_type(cli, typed, advice):
    shown = cli("solve --penetration", typed)
    assert shown.status and advice in shown.err


def test_each_rule_has_help_that_names_its_default():
    for field in Rules.model_fields.values():
        assert "default" in field.description.lower()


@pytest.mark.parametrize(
    ("name", "typed", "advice"), [("blackjack_pays", "3-2", "3:2"), ("penetration", "deep", "25%")]
)
def test_text_that_is_no_number_is_refused_with_an_example(name, typed, advice):
    with pytest.raises(InputError, match=advice):
        Rules(**{name: typed})
