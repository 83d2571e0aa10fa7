"""The Exercises tab and the worksheets page, without a browser."""

import json
import re

import msgspec
import pytest

from engine import exercises
from engine.exercises import Goal, Predict, for_stage, paper
from engine.figures.glossary import as_text
from engine.figures.markup import action
from tests.ui.runner import show
from ui.stages import STAGES
from ui.view import progress
from ui.widgets.attempts import about

SHARE = for_stage("attention", 7)["share"]
UNMASKED, MASK_HINT = next(it for it in SHARE.mistakes if "mask" in it[1])


def opened(stage="attention", exercise="share", **view):
    return show(stage, model="tiny", tab="predict", exercise=exercise, **{"set": 7} | view)


def answer(*entered, name="share", seed=7, does="check_answer"):
    return action(does, about(seed, name, *entered))


def stored(shown):
    return json.loads(shown.mirrored["memory"])["progress"]


def reopened(shown, stored):
    """The same link in a new tab, whose browser holds this."""
    del shown.app.session_state["tab"]
    shown.hello, shown.events = msgspec.structs.replace(shown.hello, progress=stored), []
    return shown.run()


def test_the_stages_are_the_apps_own():
    own = {stage.name: stage.label for stage in STAGES.values() if stage.beat}
    assert own == {stage: paper.title_of(stage) for stage in exercises.STAGES}


@pytest.mark.parametrize("stage", exercises.STAGES)
def test_every_exercise_is_shown_and_can_be_done(stage):
    found = for_stage(stage, 7)
    shown = opened(stage, next(iter(found)))
    for name, it in found.items():
        entered = it.solution if isinstance(it, Goal) else [it.solved]
        shown.send(answer(*entered, name=name) | {"set": {"exercise": name}})
        assert as_text(it.asked) in as_text(shown.markup) and f"{it.title} ✓" in shown.text
        assert ("figure-goal" in shown.specs) == isinstance(it, Goal)
        assert ("field-answer" in shown.specs) != isinstance(it, Predict)
    assert f"done {len(found)} of {len(found)} here" in shown.text


def test_a_hint_comes_first_and_then_the_steps():
    shown, last_step = opened(), as_text(SHARE.steps[-1])
    mistaken = answer(f"{UNMASKED:.0%}")
    assert "can't be read" in shown.send(answer("<img src=x>"), answer("lots")).text
    shown.send(mistaken, mistaken)  # pressing Enter twice is one try
    assert MASK_HINT in shown.text and last_step not in shown.text
    assert last_step in shown.send(answer("1%")).text and "✓" not in shown.text
    assert "Right." in shown.send(answer(SHARE.solved)).text
    assert "One share ✓" in shown.text and "✓" not in shown.press("Start again").text
    assert last_step not in shown.text and last_step in shown.press("Show the worked steps").text


def test_an_answer_counts_for_the_exercise_it_was_typed_in():
    shown = opened().send({"set": {"set": "8", "exercise": "mix"}}, answer(SHARE.solved))
    assert "✓" not in shown.text and "One share ✓" in shown.set(set=7).text
    for argument in ("{", about(7, "nothing"), about(-1, "share")):
        assert shown.send(action("check_answer", argument)).state.refusal
    assert [*stored(shown)] == ["7/attention/share"]


def test_progress_goes_to_the_browser_and_into_no_link():
    shown = opened(seed=3)
    link = shown.view
    shown.send(answer(SHARE.solved))
    assert shown.view == link and SHARE.solved[:-1] not in shown.press("Share").around
    kept = json.dumps(stored(shown))
    other = shown.press("Another set").view
    assert other["set"] != "7" and other["seed"] == "3" and "✓" not in shown.text
    assert stored(shown.press("Clear my progress")) == {}

    returning = reopened(show("attention", model="tiny", tab="predict"), kept)
    assert "One share ✓" in returning.text and "In set 7" in returning.text


def test_damaged_or_huge_progress_does_no_harm():
    shown = opened(exercise="aim")
    odd = {"7/attention/aim": '{"entered":["x"],"drawn":["x"]}', "7/attention/mix": "[", "²/": "{}"}
    for text in ("{", '{"a":1}', json.dumps(odd)):
        assert "done 0 of 5" in reopened(shown, text).text
    many = {f"{seed}/block/steer": "{}" for seed in range(1000)} | {"long": "x" * 10_000}
    assert [*stored(reopened(shown, json.dumps(many)))] == [*many][-progress.MOST_KEPT - 1 : -1]


def test_the_files_hold_the_chosen_stages_and_sets():
    shown = show("worksheets", set=41, copies=3, stages="block,nowhere,attention")
    assert "no stage “nowhere”" in shown.text and "3 copies of 9 exercises" in shown.text
    shown.press("Attention", "Tokenizer", "Save the worksheet", "Save the answer key")
    stages, sets = ["tokenizer", "block"], [41, 42, 43]
    assert shown.served == {
        "worksheet-41-43.html": exercises.worksheet(stages, sets).encode(),
        "answer-key-41-43.html": exercises.answer_key(stages, sets).encode(),
    }
    preview = shown.set(copy=2).app.get("iframe")[0].proto.srcdoc
    assert set(re.findall(r"Set (\d+)", preview)) == {"42"} and "Answer key" not in preview
    assert "Switch on at least one stage" in shown.press("Tokenizer", "Block").text
    assert shown.set(set=exercises.MOST_SEED - 1, stages="block").view["copies"] == "2"
