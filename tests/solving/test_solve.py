from pathlib import Path

import pytest

TABLES = ["chart", "hands", "values", "transitions"]


@pytest.mark.parametrize("table", TABLES)
def test_an_edited_file_is_never_lost(cli, table):
    line, file = f"solve --rules gymnasium --{table} my.csv", Path("my.csv")
    assert cli(line).status == cli(line).status == 0
    assert list(Path().iterdir()) == [file]  # An unchanged file needs no copy.
    written = file.read_text()
    edited = written + "my own row\n"

    file.write_text(edited)
    file.chmod(0o444)
    refused = cli(line)
    assert refused.status == 2 and "--force" in refused.err and file.read_text() == edited

    file.chmod(0o644)
    replaced = cli(line)
    (copy,) = set(Path().iterdir()) - {file}
    assert (file.read_text(), copy.read_text()) == (written, edited) and copy.name in replaced.err


@pytest.mark.parametrize("table", TABLES)
def test_the_rules_file_is_never_replaced(cli, table):
    Path("game.toml").write_text(rules := 'preset = "gymnasium"\n')
    assert cli(f"solve --rules game.toml --{table} game.toml --force").status == 2
    assert Path("game.toml").read_text() == rules
