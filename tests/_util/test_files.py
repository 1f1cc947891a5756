import errno
from pathlib import Path

import pytest

from holecard import InputError
from holecard._util.files import as_csv, write_all
from holecard._util.validation import Rounds, check


def test_a_full_disk_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    write_all({first: "old", second: "old"})
    write = Path.write_bytes

    def fill_up(path, content):
        write(path, content[:2])
        if content == b"too much":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(InputError, match="second: No space left"):
        write_all({first: "new", second: "too much"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "first": "old",
        "second": "old",
    }


def test_text_in_a_csv_cannot_run_as_a_formula():
    assert as_csv(["a", "b", "c"], [["=1+1", " @x", -0.5]]) == "a,b,c\n'=1+1,' @x,-0.5\n"


@pytest.mark.parametrize(
    "given", ["1e6", "1M", "1m", "1,000,000", "1_000_000", "1000k", 1e6, 10**6, "0.001B"]
)
def test_rounds_as_people_write_them(given):
    assert check("rounds", given, Rounds) == 1_000_000


@pytest.mark.parametrize(
    "given", [0, -5, 1.5, "nan", "inf", "1e13", "1e999", True, None, "ten", "1,5M", [3]]
)
def test_rounds_that_make_no_sense(given):
    with pytest.raises(InputError, match="rounds cannot be"):
        check("rounds", given, Rounds)
