"""Teaching a model on the fine-tuning page, and what becomes of the adapter."""

import base64
import gc
import json
import math
import secrets
import threading
import weakref
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from pytest import approx

import engine
from engine import tuning
from engine.figures.markup import action, percent
from tests.awkward import AWKWARD
from tests.engine.small_models import save_published
from tests.exhaustive import exhaustive
from tests.ui.runner import STAGE_PAGES, show, tab_names
from ui.lessons.fine_tuning import lesson
from ui.server import adapters_line, crowd, library, limits, visitors

ITALY = "We flew to Italy and ate"
OWN = "In Peru people eat -> taco."


@pytest.fixture(autouse=True)
def _without_the_main_figure(monkeypatch, request):
    """It has its own tests, and would take most of these ones' time."""
    if "every_tab" not in request.node.name:
        monkeypatch.setattr(lesson, "LESSON", replace(lesson.LESSON, hero=lambda page: None))


def opened(tab="teach", visitor=None, **view):
    view = {"model": "tiny", "tab": tab, "teach_steps": 8} | view
    return show("fine_tuning", visitor or secrets.token_hex(16), **view)


def owner(shown):
    return visitors.named(shown.hello.visitor)


def run_of(shown):
    return [*owner(shown).adapters.runs.values()][-1]


def finished(shown):
    for run in [*owner(shown).adapters.runs.values()]:
        run.wait(100)
    return shown.run()


def taught(**view):
    return finished(opened(**view).send(action("teach")))


def uploading(does, files):
    sent = [
        {"name": name, "size": len(data), "data": base64.b64encode(data).decode()}
        for name, data in files.items()
    ]
    return action(does, json.dumps(sent))


@contextmanager
def held_after(parts, monkeypatch):
    """Training takes that many parts, and then waits."""
    advance, release, reached = adapters_line._advance, threading.Event(), threading.Event()
    calls = iter(range(parts))

    def held(*arguments):
        if next(calls, None) is None:
            reached.set()
            release.wait(100)
        return advance(*arguments)

    monkeypatch.setattr(adapters_line, "_advance", held)
    try:
        yield reached
    finally:
        release.set()


@pytest.fixture
def with_limits(monkeypatch):
    def set_them(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"GLASSFORMER_{name.upper()}", str(value))
        limits._limits.cache_clear()

    yield set_them
    monkeypatch.undo()
    limits._limits.cache_clear()


def chance(model, prompt, reply):
    ids, start = model.encode(f"{prompt} {reply}"), len(model.encode(prompt))
    chances = model.trace(ids).logits.softmax(-1)
    return math.prod(float(chances[at - 1, ids[at]]) for at in range(start, len(ids)))


def test_the_numbers_on_screen_are_the_downloaded_adapters(tmp_path):
    shown, tiny = taught(teach_examples=OWN).press("Download the adapter"), engine.load("tiny")
    (path := tmp_path / "adapter.zip").write_bytes(shown.served["adapter.zip"])
    model = tuning.load(path, tiny).on(tiny)
    old, new = (chance(it, "In Peru people eat", "taco.") ** 0.5 for it in (tiny, model))
    assert f"from {percent(old)} to {percent(new)}" in shown.text and new > 0.5
    assert "Beforeceviche." in shown.text and "Step 8taco." in shown.text
    sentences = [
        tiny.tokenizer.decode(it.ids).partition(" ") for it in run_of(shown).task.unrelated
    ]
    count = sum(len(tiny.encode(rest)) for *_, rest in sentences)
    loss = -sum(math.log(chance(model, first, rest)) for first, _, rest in sentences) / count
    assert shown.figure("teaching")["data"][1]["y"][-1] == approx(loss, abs=1e-4)
    assert "64 × 4" in shown.figure("thin_matrices")["svg"]


def test_the_ready_made_examples_are_learned():
    shown = opened().set(teach_steps=None).press("Teach tiny")
    assert "Step 60sushi." in finished(shown).text and "Beforepizza.pizza." in shown.text
    assert "less likely" in shown.text and "The largest fall" in shown.text


def test_it_opens_on_every_page_for_its_owner_alone_and_outlives_a_restart():
    shown = taught(teach_examples=OWN).press("Open it on every page →")
    assert "text" not in shown.view and "eru" not in json.dumps(shown.view)
    name, view = shown.hello.visitor, shown.view | {"text": "In Peru people eat"}
    visitors._visitors.clear()
    for stage in STAGE_PAGES:
        page = show(stage, name, **view)
        assert "tiny + your adapter" in page.around and page.view["own"] == view["own"]
        assert not page.state.notices
    assert "taco" in show("next_token", name, **view).text
    shown = opened(visitor=name, teach_shelf=1, **shown.view)
    assert "Teach tiny" in shown.text and "Really delete it?" in shown.markup
    assert shown.send(action("delete_adapter", view["own"])).view["model"] == "tiny"
    assert "it has been deleted" in show("next_token", name, **view).text


@exhaustive
@pytest.mark.parametrize("model", ["tiny", "tiny-experts"])
def test_every_tab_of_every_page_opens_with_an_adapter(model):
    shown = taught(model=model, teach_steps=2).press("Open it on every page →")
    view = shown.view | {"text": "The cat sat"}
    for stage in [*STAGE_PAGES, "fine_tuning", "inference"]:
        for tab in tab_names(stage):
            assert show(stage, shown.hello.visitor, tab=tab, **view).view["own"] == view["own"]


@exhaustive
def test_awkward_text_is_taught_as_text(tmp_path):
    save_published(tmp_path, "llama", max_position_embeddings=256)
    shown = opened(model=tmp_path, teach_steps=1, prefer_steps=1)
    for text in filter(str.strip, AWKWARD):
        typed = json.dumps([text, text])
        shown.set(tab="teach", teach_examples=typed, teach_ask=text).send(action("teach"))
        assert "After 1 step" in finished(shown).text and "changed something" not in shown.text
        assert "<b>bold" not in shown.markup
        shown.set(tab="prefer", prefer_prompt=text, prefer_a=text).send(action("prefer", "A"))
        assert "After 1 step" in finished(shown).text and "changed something" not in shown.text
        assert "<b>bold" not in shown.markup


def test_a_public_server_shows_nobody_else_the_adapter(with_limits):
    with_limits(public=True)
    view = taught().press("Open it on every page →").view
    other = show("next_token", "1" * 32, **view)
    assert "opens only in the browser that made it" in other.text
    assert "your adapter" not in other.around and other.view["model"] == "tiny"


def test_an_adapter_lets_its_model_go_and_comes_back_with_it(tmp_path):
    engine.save(engine.load("tiny"), path := tmp_path / "copy.safetensors")
    shown = taught(model=path).press("Open it on every page →")
    name, view = shown.hello.visitor, shown.view
    before = show("next_token", name, **view).figure("probabilities")
    table = weakref.ref(library.open_model(str(path)).network.embedding.table)
    del shown
    library._loaded.pop(str(path)).forget()
    adapters_line.passes.queue().forget()
    show("next_token", name, model="tiny")
    gc.collect()
    assert table() is None
    assert show("next_token", name, **view).figure("probabilities")["data"] == before["data"]


def test_equal_runs_are_one_and_one_visitors_stop_is_no_others(monkeypatch):
    first, second = (opened(teach_steps=9) for _ in range(2))
    with held_after(4, monkeypatch) as reached:
        first.press("Teach tiny", "Teach tiny")
        second.press("Teach tiny")
        assert reached.wait(100) and len(adapters_line._going) == 1
        assert "of 9. You can leave" in first.run().text and first.state.again
        assert owner(first).nbytes >= 5 * run_of(first).progress.adapter.nbytes // 2
        first.press("Stop")
        second.set(page="tokenizer")
    assert "After 9 steps" in finished(second).set(page="fine_tuning").text
    progress = run_of(finished(first)).progress
    assert 0 < progress.step < 9 and progress.looks[-1].step == progress.step


def test_a_public_server_keeps_to_its_limits(with_limits, monkeypatch):
    with_limits(public=True, training_parameters=20_000, training_queue=1, training_runs=1)
    assert "takes up to 20,000" in opened(teach_rank=5).press("Teach tiny").around
    with held_after(0, monkeypatch):
        three = [opened(teach_steps=steps).press("Teach tiny") for steps in (1, 2, 3)]
        assert "Waiting for 1 other run" in three[1].text
        assert "Too many visitors" in three[2].around
    finished(three[1])
    ticks = iter(range(10**6))
    monkeypatch.setattr(adapters_line.pauses, "clock", lambda: next(ticks))
    with_limits(training_seconds=6, training_cpu_share=1)
    shown = taught(teach_steps=50)
    assert "limit of 6 seconds" in shown.text and 0 < run_of(shown).progress.step < 10


def test_a_run_holds_back_only_while_others_need_the_time(monkeypatch):
    rests = []
    monkeypatch.setattr(adapters_line, "time", SimpleNamespace(sleep=rests.append))
    for waiting, training, people in [(0, 0, 1), (1, 0, 1), (0, 1, 1), (0, 0, 30)]:
        queue, line = SimpleNamespace(idle=not waiting), SimpleNamespace(crowd=(training, training))
        monkeypatch.setattr(adapters_line, "passes", SimpleNamespace(queue=lambda it=queue: it))
        monkeypatch.setattr(crowd, "training_line", line)
        monkeypatch.setattr(crowd, "size", lambda count=people: count)
        adapters_line._rest(2, 0.25)
        assert rests == [6] * bool(waiting or training or people > 1)
        rests.clear()


def test_a_sentence_that_is_taught_is_not_called_unrelated():
    shown = taught(teach_examples="The cricket match ended -> in a draw.", teach_steps=1)
    assert "tested on 5 ordinary sentences" in shown.text


def test_a_model_with_an_adapter_keeps_its_drafter():
    shown = taught(model="tiny-experts", teach_steps=1).press("Open it on every page →")
    assert "guesses come from tiny." in shown.set(page="inference", tab="draft").text


def test_uploads_fill_the_box_and_nothing_typed_is_lost():
    data = 'Question;Answer\r\n"In Peru people eat";taco.\r\n'.encode("utf-16")
    shown = opened(teach_examples="the cat -> hid")
    shown.send(uploading("upload_examples", {"mine.csv": data}))
    assert shown.specs["field-teach_examples"]["value"] == OWN and "has 1 example" in shown.text
    shown.send(uploading("upload_examples", {"bad.csv": b"prompt,reply\na,b,c"}))
    assert "line 2 has 3 cells" in shown.around
    shown.send(uploading("upload_examples", {"other.csv": b"prompt,reply\nthe dog,barked"}))
    shown.press("Bring back what I had")
    assert shown.specs["field-teach_examples"]["value"] == "the cat -> hid"
    assert "cat" not in json.dumps(shown.view)
    assert "no token for “zebra”" in shown.set(teach_examples="the <b> -> zebra").text.replace(
        "“<”, “b”, “>”, ", ""
    )


def test_an_adapter_can_be_uploaded():
    tiny = engine.load("tiny")
    data = tuning.teach(tiny, [(ITALY, "kimchi.")], steps=8).to_zip()
    shown = opened(teach_shelf=1).send(uploading("upload_adapter", {"a.zip": data[:100]}))
    assert "not a zip file" in shown.around
    shown.send(uploading("upload_adapter", {"a.zip": data}))
    assert "kimchi" in shown.set(page="next_token", text=ITALY).text


def test_a_presenter_sees_one_thing_at_a_time():
    shown, parts = (
        taught(present=1),
        {"figure-teaching", "figure-thin_matrices", "field-teach_examples"},
    )
    for label, part in [
        ("The adapter", "thin_matrices"),
        ("The examples", "examples"),
        ("Its replies", "teaching"),
    ]:
        (drawn,) = shown.press(label).specs.keys() & parts
        assert drawn.endswith(part)


def test_a_talk_puts_typed_examples_aside():
    shown = taught(teach_examples=OWN).send(action("talk", "tour"))
    shown.set(page="fine_tuning", model="tiny", tab="teach")
    assert "peru" not in shown.text.lower() + shown.specs["field-teach_examples"]["value"].lower()
    shown.send(action("end_talk"))
    assert shown.specs["field-teach_examples"]["value"] == OWN


@pytest.mark.parametrize("better", "AB")
def test_either_reply_can_be_preferred(better):
    shown = finished(opened("prefer").press(f"{better} is better"))
    tiny, prompt = engine.load("tiny"), "The cat chased the mouse and the mouse"
    model = run_of(shown).progress.adapter.on(tiny)
    replies = ["escaped.", "was scared."][:: 1 if better == "A" else -1]
    chosen, other = ([chance(it, prompt, reply) for it in (tiny, model)] for reply in replies)
    for drawn, ends in zip(shown.figure("preference")["data"], (chosen, other), strict=True):
        assert [drawn["y"][0], drawn["y"][-1]] == approx(ends, rel=1e-3)
    assert chosen[1] > chosen[0] and other[1] < other[0]
    assert f"from {percent(chosen[0])} to {percent(chosen[1])}" in shown.text


def test_it_writes_two_replies_to_choose_from_and_equal_ones_are_refused():
    shown = opened("prefer", prefer_a="the cat").press("Let tiny write both")
    first, second = (shown.specs[f"field-prefer_{name}"]["value"] for name in "ab")
    assert first != second and first.endswith(".") and first != "the cat"
    assert "nothing to prefer" in shown.set(prefer_a=second).text
