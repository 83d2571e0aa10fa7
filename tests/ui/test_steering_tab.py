"""Steer it, on /why: the defaults show an effect, and the sentence says what happened."""

import pytest

from engine import save
from tests.engine.small_models import small_model
from tests.ui.runner import show


def steered(**view):
    return show("why", **{"model": "tiny", "tab": "steer"} | view)


@pytest.mark.parametrize(
    ("model", "says"),
    [
        ("tiny", "from pizza to sushi"),
        ("tiny-encoder", "doesn't write"),
        ("tiny-translator", "token 5 of what it writes, the best guess changes from shiroi"),
        ("gpt2", "from ·French to ·German"),
    ],
)
def test_the_first_push_changes_the_best_guess(model, says):
    text = steered(model=model).text
    assert says in text and "the best guess changes" in text


def test_it_says_when_nothing_changed():
    shown = steered(strength=0, steer_heat=1.5)
    assert "nothing changes" in shown.text and "<ins>" not in shown.markup  # the same dice
    shown = steered(model="tiny-translator", strength=0.05)
    assert "The writing doesn't change" in shown.text and "no chance moves" in shown.text


def test_a_full_prompt_still_has_guesses():
    shown = steered(text="the " * 64)
    assert "no room to write" in shown.text and "figure-steering" in shown.specs


def test_bad_phrases_get_a_message_and_keep_their_boxes():
    shown = steered(towards="<b>okapi", away="<b>okapi")
    assert "doesn't know < b > okapi" in shown.text and "reads the two phrases alike" in shown.text
    assert shown.specs["field-towards"]["value"] == "<b>okapi"


def test_a_model_that_knows_no_example_is_pushed_between_its_own_guesses(tmp_path):
    save(small_model(), path := tmp_path / "letters.safetensors")
    shown = steered(model=path, text="the cat")
    towards, away = (shown.specs[f"field-{name}"]["value"] for name in ("towards", "away"))
    assert len({towards, away, ""}) == 3 and "figure-steering" in shown.specs
