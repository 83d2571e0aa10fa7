"""The first page, as the server sees it."""

import pytest

from engine.figures import story
from tests.ui.runner import show


@pytest.mark.parametrize("odd", ["1-inf", "inf.0", "9-3", "-1--2", "99.99", "nan-nan"])
def test_an_odd_stretch_or_head_is_ignored(odd):
    shown = show("overview", model="tiny", beats=odd, follow=odd)
    assert "tiny expects “pizza”" in shown.text


def test_the_story_waits_until_typing_has_paused():
    shown = show("overview", model="tiny", text="the mouse chased the fox and")
    assert shown.specs["film-overview"]["address"] is None and shown.mirrored["again"]
    assert shown.run().specs["film-overview"]["address"] and not shown.mirrored["again"]


def test_a_visit_to_a_stage_leaves_the_blank_as_the_question():
    shown = show("overview", model="tiny-encoder", beat=story.number_of("row"))
    shown.press("Explore vectors →").press("▶ Watch this stage").set(beat=story.number_of("query"))
    assert "the blank works out" in shown.text


def test_presses_that_outrun_the_page_skip_no_beat():
    on, back = ({"action": "clicker", "argument": way} for way in ("on", "back"))
    shown = show("overview", model="tiny", talk="tour", scene=1, beats="1-27", beat=26)
    assert shown.send(on, back, on).view["beat"] == "27" and shown.view["scene"] == "1"
    assert shown.send(on, on).view["scene"] == "3"


def test_a_finished_translation_offers_no_next_token():
    shown = show("overview", model="tiny-translator", text="The dog slept")
    for _ in range(4):
        assert shown.beat().shapes("odds 0", "text")
        shown.press("Add the next token →")
    assert "the translation is done" in shown.text and not shown.beat().shapes("odds 0", "text")
    assert "drew the end mark" in shown.set(beat=story.number_of("joins")).text


def test_the_attention_page_finds_the_head_that_the_story_follows():
    followed = show("overview", model="tiny", beat=story.number_of("other_heads")).beat()
    shown = show("attention", model="tiny", layer=0)
    view = shown.press("Find the best head for guessing a word").view
    assert followed.words("followed") == f"We followed block {view['layer']}, head {view['head']}."


def test_attention_opens_on_the_head_that_helps_on_the_example():
    shown = show("attention", model="tiny")
    assert "block 3, head 2" in shown.text and "ate looks most at italy" in shown.text
    assert "block 3, head 2" in shown.set(text="the cat sat").text and "layer" not in shown.view
    stepping = {"set": {"head": "1"}, "action": shown.specs["field-head"]["action"]}
    assert "block 3, head 1" in shown.send(stepping).text
    assert "block 0, head 1" in show("attention", model="tiny", head=1).text


def test_an_outlined_block_is_explained():
    shown = show("overview", model="tiny")
    assert "outlined" not in shown.text and "Block 2 is outlined" in shown.set(layer=2).text


def test_a_label_cannot_be_added_to_the_text():
    shown = show("overview", model="sentiment", text="I loved it.", tab="follow")
    assert "labels your text “POSITIVE”" in shown.text and "is the start mark" in shown.text
    assert "event" not in shown.beat().shapes("odds 0 track", "box")[0]
    assert "event" in shown.beat().shapes("block 0", "box")[0]
    assert shown.press("Which words decided it? →").state.page == "why"
