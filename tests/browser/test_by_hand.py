import openpyxl

from engine.by_hand import worked


def cell(user, name):
    return user.page.locator(f'[data-cell="{name}"]').first


def lit(user):
    sources = user.page.locator('[data-lit="source"]')
    return set(sources.evaluate_all("cells => cells.map(cell => cell.dataset.cell)"))


def test_pointing_typing_and_the_spreadsheet(user, tmp_path):
    page = user.open("by_hand").page
    cell(user, "matches0.2.0").hover()
    assert lit(user) == {"queries0.2.0", "queries0.2.1", "keys0.0.0", "keys0.0.1"}
    assert "2 × 1.414 + −1 × 0 = 2.828" in user.box("Sum").inner_text()

    # Without waiting, so that the grids are redrawn while the next number is being typed.
    cell(user, "query0.2.0").click()
    page.keyboard.type("0,5", delay=60)
    page.keyboard.press("Tab")
    page.keyboard.type("-2", delay=60)
    page.keyboard.press("ArrowDown")
    page.keyboard.type("7")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("1.25", delay=80)
    user.click("Learn one step")
    listed = "query0.2.0=0.5,query0.2.1=-2,query0.3.0=1.25,learn=0.1"
    assert user.view["edits"] == listed
    assert cell(user, "loss.0.0").inner_text() == f"{worked(listed).loss:.2f}"

    cell(user, "word.5.0").click()
    page.keyboard.type("<img src=x>\n")
    assert "next word is <img src=x>" in user.settle().text
    with page.expect_download() as download:
        user.click("Spreadsheet")
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    sheet = openpyxl.load_workbook(file, data_only=True).active
    assert (sheet["B5"].value, round(sheet["C5"].value, 4)) == (
        "<img src=x>",
        round(worked(listed).chances[5], 4),
    )

    cell(user, "loss.0.0").click()
    page.keyboard.press("Control+z")
    assert user.settle().view["edits"] == listed
    page.reload()
    assert cell(user.settle(), "loss.0.0").inner_text() == f"{worked(listed).loss:.2f}"
