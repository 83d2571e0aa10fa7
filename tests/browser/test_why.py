"""Asking why, in a browser."""

from playwright.sync_api import expect
from pytest import approx

NAMES = "When Mary and John went to the store, John gave a drink to"


def test_from_a_rival_to_the_head_that_read_the_name_and_back(at):
    user = at("why", model="gpt2", text=NAMES, bos=1, tab="parts")
    user.page.get_by_role("radiogroup", name="rather than").get_by_text("John").click()
    asked = user.settle().page.get_by_role("heading", level=1)
    expect(asked).to_contain_text("“Mary” rather than “John”")
    assert user.drawn("parts", "z")[9][9] == approx(2.13, abs=0.006)
    user.click_point("parts", 7, 10)
    assert "Block 10, head 7 adds −2.25" in user.text and "is “Mary”" in user.text
    user.click("Open this head on the Attention page")
    assert "block 10, head 7" in user.text and "looks most at ·Mary" in user.text
    user.back().sees("Block 10, head 7 adds −2.25")


def test_a_long_sweep_goes_on_by_itself_until_it_is_stopped(at):
    user = at("why", model="gpt2", text="the", tab="predict")
    user.emit(text=NAMES * 8)
    bar = user.page.get_by_role("progressbar", name="Erasing each token in turn").first
    first = bar.get_attribute("value")
    expect(bar).not_to_have_attribute("value", first)
    user.page.get_by_role("button", name="Stop", exact=True).first.click()
    assert "%" in user.sees("Paused at").settle().figure("clues").text_content()
    user.send(text="the")
