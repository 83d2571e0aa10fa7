"""The start mark (BOS) follows the visitor, and holds wherever a text is read."""

from engine.figures.markup import action, percent
from tests.ui.runner import show

MARY = "When Mary and John went to the store, John gave a drink to"
SWITCH = "Start mark"


def test_the_prompt_a_second_prompt_and_the_writing_all_get_it(load_model):
    model = load_model("gpt2")
    chances = {
        bos: percent(float(model.trace(MARY, bos=bos).next_logits.softmax(dim=-1).max()))
        for bos in (False, True)
    }
    shown = show("next_token", model="gpt2", text=MARY, tab="compare", other=MARY)
    assert shown.text.count(chances[False]) == 3
    shown.press(SWITCH)
    assert shown.view["bos"] == "1" and "published results" in shown.text
    assert shown.text.count(chances[True]) == 3
    assert f"·Mary{chances[True]}" in shown.set(tab="write", count=1, temperature=0).text


def test_added_tokens_join_the_text_and_the_mark_stays_out_of_it():
    shown = show("next_token", model="gpt2", text=MARY, bos=1).send(action("add"))
    assert shown.view["text"] == f"{MARY} Mary" and "ids" not in shown.view
    shown.set(token=2).send(action("add"))
    assert shown.view["text"].startswith("When Mary") and "ids" not in shown.view
    assert "John" not in shown.view["text"]
    shown.set(token=0).send(action("add"))
    assert "Mary" not in shown.view["text"] and "<|" not in shown.view["text"]


def test_exact_ids_outlive_the_switch_and_a_chosen_place_does_not():
    shown = show("next_token", model="gpt2", text="ab", ids="64.65", token=0).press(SWITCH)
    assert "<|endoftext|>ab" in shown.around and "id 65" in shown.frame["parts"]["tokens"]
    assert shown.view["ids"] == "64.65" and "token" not in shown.view


def test_the_story_calls_it_the_start():
    shown = show("overview", model="gpt2", text="She speaks", bos=1)
    words = [shape.get("words") for shape in shown.beat().frames["wide"]]
    assert "[start]" in words and "[end]" not in words


def test_a_model_without_one_has_no_switch_and_keeps_the_choice():
    shown = show("next_token", model="tiny", bos=1)
    assert SWITCH not in shown.around and "start mark" not in shown.text
    assert "Which word comes next?" in shown.text and shown.view["bos"] == "1"
