import pytest

from holecard import InputError
from holecard._util.files import read_toml


@pytest.mark.parametrize("number", ["9" * 5000, "0x" + "f" * 5000, "[1, 1" + "0" * 30 + "]"])
def test_a_huge_whole_number(tmp_path, number):
    (tmp_path / "rules.toml").write_text(f"decks = {number}")
    with pytest.raises(InputError, match="more than 64 bits"):
        read_toml(tmp_path / "rules.toml")


def test_text_stays_as_it_was_typed(tmp_path):
    (tmp_path / "sweep.toml").write_text('name\N{NO-BREAK SPACE}= "№ 2, ε²"', "utf-8")
    assert read_toml(tmp_path / "sweep.toml") == {"name": "№ 2, ε²"}
