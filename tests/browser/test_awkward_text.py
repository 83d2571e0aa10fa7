"""Awkward text stays text, wherever it can be typed. EXHAUSTIVE=1 tries every combination."""

import json

import pytest

from engine.checkpoints.catalogue import NAMES
from tests.awkward import AWKWARD
from tests.exhaustive import EXHAUSTIVE
from tests.ui.runner import STAGE_PAGES

MARKUP, MARKDOWN = AWKWARD[9:11]
WRITERS = set(NAMES) - {"tiny-encoder", "bert", "sentiment"}


def assert_text_stayed_text(user):
    assert "\ufffd" not in user.text and "æĿ" not in user.text
    shown = user.page.get_by_test_id("stMain")
    assert not shown.locator("a[href='x'], img[src='x.png'], .gf .katex").count()


def assert_prompt_is_shown(user, model, stage, text):
    assert_text_stayed_text(user)
    assert (user.view["text"], user.view["model"]) == (text, model)
    has_no_spaces = model.startswith("tiny") or model == "bert"
    if not text or (has_no_spaces and not text.strip() and stage != "tokenizer"):
        assert "The prompt is empty" in user.text
        return
    if stage == "inference" and model not in WRITERS:
        assert "can't continue a text" in user.text
        return
    assert user.page.locator(".st-key-hero :is(.gf-figure, .gf-screen, .gf-cutting)").count()
    assert not user.page.locator(".st-key-hero .gf-notice").count()
    if text == "zyx qwv plk" and model.startswith("tiny") and stage != "tokenizer":
        assert "reads UNK" in user.text
    if text == "The cat sat on the " and not has_no_spaces and stage != "tokenizer":
        assert "is a token of its own" in user.text


@pytest.mark.parametrize("model", NAMES if EXHAUSTIVE else ["gpt2"])
def test_prompts_typed_and_linked(at, load_model, model):
    load_model(model)
    user = at("overview", model=model)
    for number, stage in [*enumerate(STAGE_PAGES)][:: 1 if EXHAUSTIVE else 2]:
        user.send(stage, text="cat")
        for text in AWKWARD if EXHAUSTIVE else AWKWARD[(number + 2 * (model == "gpt2")) % 9 :: 9]:
            # A text box holds no carriage returns.
            assert_prompt_is_shown(user.type(text), model, stage, text.replace("\r", ""))
        for text in AWKWARD if EXHAUSTIVE else AWKWARD[number + 9 * (model == "gpt2") :: 18]:
            assert_prompt_is_shown(user.open(stage, model=model, text=text), model, stage, text)


def test_axes_show_every_token_as_typed(at, load_model):
    tokenizer = load_model("gpt2").tokenizer
    for text in ("the cat saw the dog and the cat", "1 2 3 10 2024 3.5", "<b>b</b> &amp; $x$ %{y}"):
        user = at("attention", model="gpt2", text=text)
        drawn = user.figure("attention").locator(".ytick text").all()
        ticks = [t.text_content() for t in sorted(drawn, key=lambda t: t.bounding_box()["y"])]
        assert ticks == [tokenizer.token(id_).replace(" ", "·") for id_ in tokenizer.encode(text)]


def test_pieces_of_characters_are_grouped_and_come_back_exactly(at):
    user = at("tokenizer", model="gpt2", text="東京 🍕", kinds=1)
    own = user.page.locator(".gf-card").first
    assert own.locator(".gf-group bdi").all_inner_texts() == ["東", "京", "·🍕"]
    for text in filter(str.strip, AWKWARD):
        user.send(text=text)
        assert "nothing is lost" in own.inner_text()
        assert own.locator(".gf-text").text_content() == text.replace("\r", "")


def test_right_to_left_tokens_stay_in_their_order(at):
    user = at("attention", model="gpt2", text="שלום עולם")
    chips = user.page.locator(".gf-frame button.gf-chip").all()
    lefts = [chip.bounding_box()["x"] for chip in chips]
    assert len(lefts) > 4 and lefts == sorted(lefts)


def test_chat_messages(user, load_model):
    load_model("smollm2")
    user.open("chat", heat=0, max_tokens=2, system=MARKDOWN)
    for text in filter(str.strip, AWKWARD if EXHAUSTIVE else [*AWKWARD[2::6], MARKUP, MARKDOWN]):
        user.page.get_by_placeholder("Say something").fill(text)
        user.page.keyboard.press("Enter")
        user.sees("It stopped because")
        request = user.settle().page.get_by_role("tabpanel").locator(".gf-code").first
        sent = [message["content"] for message in json.loads(request.text_content())["messages"]]
        assert sent == [MARKDOWN, text.replace("\r", "")]
        assert user.page.locator(".gf-from-user").text_content() == sent[1]
        assert_text_stayed_text(user)
        user.click("New conversation")


@pytest.mark.parametrize("tokens", ["char", "word", "bpe"] if EXHAUSTIVE else ["char"])
def test_training_on_them(user, tokens):
    user.open("training", steps=30, tokens=tokens, context=16)
    user.type(" ".join([MARKUP, MARKDOWN, *AWKWARD] * 8), "Paste your own text").click("Train")
    user.sees("Finished.")
    user.settle().click("One step").click("Stop")
    for tab in user.tabs[:: 1 if EXHAUSTIVE else 2]:
        assert_text_stayed_text(user.tab(tab))
    user.click("Open it on the other pages").type(MARKUP[:12]).click("Allow it in links")
    assert_prompt_is_shown(user, "mine", "overview", MARKUP[:12])
