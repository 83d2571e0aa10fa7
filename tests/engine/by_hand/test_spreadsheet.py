"""LibreOffice works the formulas out, in files from which our own results have been removed."""

import io
import math
import shutil
import subprocess

import openpyxl
import pytest

from engine.by_hand import edits, worked
from engine.by_hand.grids import grids_of
from engine.figures.by_hand.spreadsheet import spreadsheet
from tests.engine.by_hand.scrambled import DESIGNS, scrambled

WORDS = ["=1+1", "+A1", "-2", "@SUM(A1)", "007", "http://a.example", "#N/A", "{=A1}", '寿司"&<b>']
RESPELLED = ",".join(edits.written(f"word.{id_}", word) for id_, word in enumerate(WORDS))
CASES = ["", *map(scrambled, DESIGNS), RESPELLED]


def corners(sheet, title):
    """The first cell of each grid with this title, found as a reader would find it."""
    titles = (cell for row in sheet.iter_rows() for cell in row if cell.value == title)
    return [cell.offset(row=2) for cell in titles]


def assert_holds(sheet, done):
    grids = grids_of(done.setup).values()
    for title in {grid.title for grid in grids}:
        alike = [grid for grid in grids if grid.title == title]
        for grid, corner in zip(alike, corners(sheet, title), strict=True):
            for _, row, column in grid.cells():
                wanted = done.plain[grid.name][row][column]
                wanted = -1e30 if math.isinf(wanted) else wanted
                assert corner.offset(row, column).value == pytest.approx(wanted, abs=1e-4), (
                    grid.name
                )
    assert [sheet.cell(4, 2 + at).value for at in range(len(done.setup.ids))] == done.setup.tokens
    assert sheet["B5"].value == done.setup.words[done.chances.index(max(done.chances))]


def opened(listed, **options):
    return openpyxl.load_workbook(io.BytesIO(spreadsheet(worked(listed))), **options)


@pytest.mark.slow
def test_after_a_change_another_program_gets_what_the_engine_gets(tmp_path, skip_or_fail):
    if not shutil.which("soffice"):
        skip_or_fail("needs LibreOffice")
    for number, listed in enumerate(CASES):
        book = opened(listed)
        corners(book.active, "Query weights")[1].offset(3, 0).value = 0.7
        corners(book.active, "Ids")[0].offset(1, 0).value = 6
        corners(book.active, "Right answer")[0].value = 1
        book.save(tmp_path / f"{number}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "again"]
    subprocess.run([*command, *tmp_path.glob("*.xlsx")], cwd=tmp_path, check=True, timeout=120)
    for number, listed in enumerate(CASES):
        sheet = openpyxl.load_workbook(tmp_path / "again" / f"{number}.xlsx", data_only=True).active
        changed = worked(f"{listed},query1.3.0=0.7,id.1=6,target=1")
        assert changed.chances != pytest.approx(worked(listed).chances, abs=1e-3)
        assert_holds(sheet, changed)


@pytest.mark.parametrize("listed", CASES[:3], ids=["start", "pre", "post"])
def test_a_viewer_that_never_calculates_shows_the_right_numbers(listed):
    assert_holds(opened(listed, data_only=True).active, worked(listed))


def test_words_stay_text():
    sheet = opened(RESPELLED).active
    words = [corners(sheet, "Table of words")[0].offset(id_, -1) for id_ in range(len(WORDS))]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in words] == [
        (word, "s", None) for word in WORDS
    ]
    formulas = [cell.value for row in sheet.iter_rows() for cell in row if cell.data_type == "f"]
    assert len(formulas) > 300
    as_saved = opened(RESPELLED, data_only=True).active
    assert not [cell for row in as_saved.iter_rows() for cell in row if cell.data_type == "e"]
    assert not [each for each in formulas if '"' in each or "a.example" in each]
