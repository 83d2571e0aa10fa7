"""The app without a mouse."""

import re

import pytest


def focused(user):
    name = "it => it.labels?.[0]?.textContent ?? it.ariaLabel ?? it.textContent"
    return user.page.evaluate(f"({name})(document.activeElement)")


@pytest.mark.parametrize(
    ("stage", "tab", "first", "then"),
    [
        ("Tokenizer", "Build a vocabulary", "Training text", "A sentence"),
        (
            "Embeddings",
            "Neighbours",
            "A word (or leave empty for the chosen token)",
            "Words to compare",
        ),
        ("Positions", "Cat and mouse", "A sentence", "The same words, reordered"),
    ],
)
def test_tab_goes_on_from_an_edited_box(at, stage, tab, first, then):
    user = at("overview", model="tiny").go("Stages", stage).tab(tab)
    user.box(first).fill("cat")
    for _ in range(5):  # past the figure's own buttons, where there are some
        user.page.keyboard.press("Tab")
        if focused(user.settle()) == then:
            return
    pytest.fail(f"the focus went to {focused(user)[:40]!r}")


def test_a_row_of_tokens_is_one_stop(at):
    user = at(
        "tokenizer", model="gpt2", text="The cat sat on the mat because it was tired", kinds=1
    )
    chips = user.page.locator("button.gf-chip")
    assert chips.count() > 60 and user.page.locator("button.gf-chip[tabindex='0']").count() == 3


@pytest.mark.parametrize(
    ("stage", "button"), [("overview", "Add the next token →"), ("next_token", "mouse")]
)
def test_the_focus_stays_after_adding_a_token(at, stage, button):
    user = at(stage, model="tiny", text="The cat chased the mouse and the")
    user.page.locator(".st-key-hero").get_by_role("button", name=button, exact=True).focus()
    for _ in range(3):
        user.page.keyboard.press("Enter")
        user.settle()
    assert len(re.findall(r"\w+|\S", user.prompt)) == 10


@pytest.mark.parametrize("menu", ["Examples", "Model"])
def test_an_arrow_opens_a_menu_and_chooses_nothing(at, menu):
    user = at("attention", model="tiny", text="my own sentence")
    user.box(menu).focus()
    for key in ("ArrowDown", "ArrowDown", "Escape"):
        user.page.keyboard.press(key)
    assert (user.settle().prompt, user.view["model"]) == ("my own sentence", "tiny")
    user.box("Examples").select_option(index=2)
    assert user.settle().prompt != "my own sentence" == user.click("Undo").prompt


def test_a_number_out_of_range_is_refused_in_its_box(at):
    user = at("attention", model="tiny", layer=1).type("40", "Block")
    assert user.view["layer"] == "1" and not user.box("Block").evaluate("box => box.validity.valid")
    user.page.keyboard.press("Tab")
    assert user.box("Block").input_value() == "1"
