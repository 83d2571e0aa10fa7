"""A newcomer can read each stage page: its terms open, its text is large, and it fits."""

import pytest

from tests.exhaustive import EXHAUSTIVE, only_when_exhaustive
from tests.ui.runner import STAGE_PAGES, tab_names

PIPELINE = [name for name in STAGE_PAGES if name != "overview"]
ANSWER = ".st-key-hero :is(.gf-answer, .gf-words > strong)"  # or a film's caption
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('.gf-host svg text')]
  .filter(text => text.textContent && text.getBoundingClientRect().width)
  .map(text => {
    const { a, b } = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
  }))"""
SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll('.gf-canvas, .gf-scroll, .katex-display')]
  .filter(each => each.scrollWidth > each.clientWidth + 4).map(each => each.className)"""


def bottom(locator):
    """Of the last match, and in one call: a sweep may be redrawing it."""
    locator.last.wait_for()
    return locator.evaluate_all("found => found.at(-1).getBoundingClientRect().bottom")


def test_a_term_opens_by_hover_click_and_keyboard(at):
    page = at("attention", model="tiny").page
    term = page.locator(".gf-headline .gf-term").first
    definition = page.locator(".gf-headline .gf-definition").first
    assert not definition.is_visible()
    term.hover()
    assert "A piece of text" in definition.inner_text() and definition.is_visible()
    assert 0 <= definition.bounding_box()["y"] - bottom(term) < 20
    term.click()
    page.mouse.move(0, 0)
    assert definition.is_visible() and 0 <= definition.bounding_box()["y"] - bottom(term) < 20
    page.keyboard.press("Escape")
    assert not definition.is_visible()
    page.keyboard.press("Enter")
    assert definition.is_visible()
    page.keyboard.press("Escape")


@pytest.mark.parametrize("model", ["gpt2", only_when_exhaustive("tiny-translator")])
def test_a_first_screen_has_one_question_one_figure_and_its_answer(visit, server, model):
    user = visit(server, **LAPTOP).open("tokenizer", model=model)
    for stage in PIPELINE:
        page = user.send(stage, present=None).page
        assert page.get_by_role("heading", level=1).inner_text().endswith("?")
        assert page.locator(".st-key-hero :is(.gf-figure, .gf-screen, .gf-cutting)").count() == 1
        assert bottom(page.locator(ANSWER)) < 720, stage
        assert page.evaluate(SMALLEST_TEXT) >= 12.9, stage


def test_a_projector_gets_large_text(visit, server):
    user = visit(server, **LAPTOP).open("tokenizer", model="gpt2", present=1)
    for stage in PIPELINE:
        assert user.send(stage).page.evaluate(SMALLEST_TEXT) >= 17.9, stage


@pytest.mark.parametrize("stage", PIPELINE if EXHAUSTIVE else ["attention", "block"])
def test_nothing_on_a_phone_is_small_or_scrolls_sideways(visit, server, stage):
    user = visit(server, **PHONE).open(stage, model="gpt2")
    assert bottom(user.page.locator(ANSWER)) < 844
    for tab in tab_names(stage):
        page = user.send(tab=tab).page
        assert page.evaluate(SMALLEST_TEXT) >= 12.9 and not page.evaluate(SCROLLS_SIDEWAYS), tab


def test_on_a_phone_a_tapped_term_and_a_tapped_tokens_card_are_in_view(visit, server):
    user = visit(server, **PHONE).open("tokenizer", model="gpt2", text="Hey, this is a quick test")
    user.page.locator(".gf-headline .gf-term").last.tap()
    box = user.page.locator(".gf-definition:popover-open").bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= 390
    user.page.get_by_role("heading", level=1).tap()
    user.page.locator(".gf-cutting button.gf-chip").nth(2).tap()
    card = user.settle().page.locator(".gf-sums")
    assert "428" in card.inner_text() and bottom(card) <= 844
