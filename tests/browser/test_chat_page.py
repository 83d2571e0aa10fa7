"""The chat page."""

import pytest
import torch

from tests.browser.driver import serving
from tests.browser.oracle import assert_close, number_after, reference
from tests.mock_chat_service import KEY, mock_chat_service

ASKED = [{"role": "user", "content": "What is the capital of Italy?"}]


@pytest.fixture(autouse=True)
def _chat_model(load_model):
    load_model("smollm2")


def say(user, text):
    user.page.get_by_placeholder("Say something").fill(text)
    user.page.keyboard.press("Enter")


def test_a_reply_is_the_reference_reply_and_each_moment_opens(user):
    model, tokenizer = reference("smollm2")
    ids = tokenizer.apply_chat_template(ASKED, add_generation_prompt=True, return_tensors="pt")[
        "input_ids"
    ]
    whole = model.generate(ids, max_new_tokens=64, do_sample=False)
    say(user.open("chat", heat=0), ASKED[0]["content"])
    user.sees("It stopped because it drew the token that means")
    assert tokenizer.decode(whole[0, ids.size(1) : -1]) in user.settle().text
    assert number_after(user.text, "out =") == whole.size(1)
    user.page.locator(".st-key-hero button.gf-chip").nth(3).click()
    user.settle().page.locator(".gf-card").get_by_role("button", name="Next token").click()
    chances = torch.softmax(model(whole[:, : ids.size(1) + 3]).logits[0, -1], -1)
    assert_close(user.settle().drawn("probabilities", "x")[:10], chances.topk(10).values)


def test_a_reload_during_a_reply_loses_none_of_it(user):
    say(user.open("chat", heat=0, max_tokens=90), "Write a long story about a cat.")
    user.page.locator(".st-key-hero .gf-shaded").nth(2).wait_for()
    user.page.reload()
    assert "90 out" in user.settle().text
    say(user, "word " * 1100)
    user.sees("limit of 1,024 tokens")
    assert (
        user.settle().page.get_by_placeholder("Say something").input_value().startswith("word word")
    )


def test_a_hosted_model_is_asked_only_on_a_click_and_its_key_stays_hidden(visit, browser):
    with mock_chat_service() as service:
        settings = {
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": service.url,
            "GLASSFORMER_REMOTE_MODEL": "hosted",
        }
        with serving(env=settings) as server:
            user = visit(server).open("chat", tab="service")
            assert not service.requests
            assert "Rome" in user.click("Send these messages").text and "50.0%" in user.text
            service.behaviour = "no logprobs"
            assert "no chances" in user.click("Send these messages").text
            service.behaviour = 401
            assert "refused this server's key" in user.click("Send these messages").text
            assert KEY not in user.page.content() + server.log
            user.page.goto("about:blank")
