"""Teaching a model, in a browser."""

from playwright.sync_api import expect

import engine
from engine import tuning


def test_from_a_spreadsheet_to_an_adapter_and_another_page(at, tmp_path):
    user = at("fine_tuning", model="tiny", tab="teach", teach_steps=10)
    page, path = user.page, tmp_path / "mine.csv"
    path.write_bytes("prompt;reply\r\nIn Peru people eat;taco.\r\n".encode("utf-8-sig"))
    page.locator("#gf-upload_examples").set_input_files(path)
    expect(page.locator("#gf-teach_examples")).to_have_value("In Peru people eat -> taco.")
    user.settle()
    page.get_by_role("button", name="Teach tiny", exact=True).dblclick()
    download = page.get_by_role("button", name="Download the adapter", exact=True)
    download.first.wait_for(timeout=60_000)
    user.settle()
    with page.expect_download() as saving:
        download.click()
    tiny = engine.load("tiny")
    taught = tuning.load(saving.value.path(), tiny).on(tiny)
    assert tuning.reply(taught, "In Peru people eat", 2) == "taco."
    page.get_by_role("button", name="Open it on every page →", exact=True).click()
    user.sees("tiny with an adapter expects “taco”").settle()
    assert "peru" not in page.url.lower()
    user.send(model="tiny", own=None, text="the cat")
