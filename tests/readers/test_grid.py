import struct
import time
import zipfile

import pytest

import holecard
from holecard import InputError
from holecard.readers.grid import parse_grid, read_grids
from tests.helpers import DATA

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def xlsx(folder, rows, merges="", string="x", sheets=1):
    """A workbook in which every sheet has these rows."""
    names = "".join(f'<sheet name="s{n}" sheetId="{n + 1}" r:id="r"/>' for n in range(sheets))
    members = {
        "_rels/.rels": f'<Relationships><Relationship Id="w" Type="{RELATIONS}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{RELATIONS}"><sheets>{names}</sheets>'
        "</workbook>",
        "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="r" '
        f'Type="{RELATIONS}/worksheet" Target="worksheets/sheet1.xml"/></Relationships>',
        "xl/sharedStrings.xml": f"<sst {MAIN}><si><t>{string}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {MAIN}><sheetData>{rows}</sheetData>"
        f"<mergeCells>{merges}</mergeCells></worksheet>",
    }
    return zipped(folder / "book.xlsx", members)


def ods(folder, text="x", rows=1, columns=1):
    """A workbook of one cell, repeated."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="s"><table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row></table:table>"
        "</office:spreadsheet></office:body></office:document-content>"
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": content,
    }
    return zipped(folder / "book.ods", members)


def xls_that_understates_its_size(folder):
    content = (DATA / "charts" / "refused" / "far_cell.xls").read_bytes()
    start = content.index(b"\0\x02\x0e\0") + 4  # The sheet's DIMENSIONS record.
    small = struct.pack("<IIHH", 0, 1, 0, 1)
    (folder / "book.xls").write_bytes(content[:start] + small + content[start + len(small) :])
    return folder / "book.xls"


SHARED = '<c t="s"><v>0</v></c>'
CORNERS = '<row><c r="A1"><v>1</v></c></row><row r="10000"><c r="T10000"><v>1</v></c></row>'
OVERSIZED = {
    "a long string in many cells": lambda folder: xlsx(
        folder, f"<row>{SHARED * 20}</row>" * 9000, string="x" * 32_000
    ),
    "overlapping merges": lambda folder: xlsx(
        folder, CORNERS, '<mergeCell ref="A1:T10000"/>' * 20_000
    ),
    "many sparse sheets": lambda folder: xlsx(folder, CORNERS, sheets=90),
    "many sheets": lambda folder: xlsx(folder, "", sheets=5000),
    "a far cell with no address": lambda folder: xlsx(
        folder, f'<row>{SHARED * 9000}</row><row r="9000">{SHARED}</row>'
    ),
    "a long string, repeated": lambda folder: ods(folder, "x" * 100_000, 1000, 400),
    "repeated rows": lambda folder: ods(folder, rows=10**6, columns=1000),
    "a far cell in an .xls": xls_that_understates_its_size,
}


def test_small_workbooks_of_the_same_make_are_read(tmp_path):
    book = xlsx(tmp_path, f"<row>{SHARED}<c><v>2</v></c><c><v>3</v></c></row>", sheets=2)
    assert [grid.rows for grid in read_grids(book)] == [[["x", "2", "3"]]] * 2
    assert read_grids(ods(tmp_path, rows=2, columns=2))[0].rows == [["x", "x"]] * 2


@pytest.mark.parametrize("kind", OVERSIZED)
def test_a_small_workbook_that_expands_hugely_is_refused(tmp_path, kind):
    book, start = OVERSIZED[kind](tmp_path), time.monotonic()
    assert book.stat().st_size < 100_000
    with pytest.raises(InputError, match="past the limit"):
        holecard.score(book)
    assert time.monotonic() - start < 30


def test_text_as_long_as_the_largest_q_table_is_read():
    grid = parse_grid("1,0.5\n" * 50_000, "q", "q.csv")
    assert len(grid.rows) == 50_000 and grid.rows[-1] == ["1", "0.5"]


@pytest.mark.parametrize(
    "text",
    ["\n" * 300_000 + "1", "1," * 800, "x" * 30_000, "1," * 600 + "\n1" * 9000, "1 " * 800],
    ids=["rows", "columns", "line", "padding", "words"],
)
def test_text_past_a_limit_is_refused(text):
    with pytest.raises(InputError, match="past the limit"):
        parse_grid(text, "big", "big.csv")
