import openpyxl

from engine.by_hand import worked


def cell(visitor, name):
    return visitor.page.locator(f'[data-cell="{name}"]').first


def lit(visitor):
    sources = visitor.page.locator('[data-lit="source"]')
    return set(sources.evaluate_all("cells => cells.map(cell => cell.dataset.cell)"))


def test_pointing_typing_and_the_spreadsheet(visitor, tmp_path):
    page = visitor.open("by_hand").page
    cell(visitor, "matches0.2.0").hover()
    assert lit(visitor) == {"queries0.2.0", "queries0.2.1", "keys0.0.0", "keys0.0.1"}
    assert "2 × 1.414 + −1 × 0 = 2.828" in visitor.box("Sum").inner_text()

    # Without waiting, so that the grids are redrawn while the next number is being typed.
    cell(visitor, "query0.2.0").click()
    page.keyboard.type("0,5\t-2", delay=60)
    page.keyboard.press("ArrowDown")
    page.keyboard.type("7")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("1.25", delay=80)
    visitor.click("Learn one step")
    listed = "query0.2.0=0.5,query0.2.1=-2,query0.3.0=1.25,learn=0.1"
    assert visitor.view["edits"] == listed
    assert cell(visitor, "loss.0.0").inner_text() == f"{worked(listed).loss:.2f}"

    cell(visitor, "word.5.0").click()
    page.keyboard.type("<img src=x>\n")
    assert "next word is <img src=x>" in visitor.settle().text
    with page.expect_download() as download:
        visitor.click("Spreadsheet")
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    sheet = openpyxl.load_workbook(file, data_only=True).active
    assert (sheet["B5"].value, round(sheet["C5"].value, 4)) == (
        "<img src=x>",
        round(worked(listed).chances[5], 4),
    )

    cell(visitor, "loss.0.0").click()
    page.keyboard.press("Control+z")
    assert visitor.settle().view["edits"] == listed
    page.reload()
    assert cell(visitor.settle(), "loss.0.0").inner_text() == f"{worked(listed).loss:.2f}"
