import base64
import re
import struct
import threading
from dataclasses import replace

import pytest
from pytest import approx

import launch
from engine import InputError
from engine.checkpoints import native
from engine.figures import fixed
from engine.figures.markup import percent
from engine.training.ablations import ABLATIONS
from tests.saved_talks import SavedTalk, saved, scene, words_of
from tests.ui.runner import show, tab_names
from ui.server import limits, stock, talks, traces, visitors
from ui.server.passes import BusyError
from ui.shell import offline, saving
from ui.stages import STAGES
from ui.view.privacy import Private

ITALY = {"model": "tiny", "text": "We flew to Italy and ate"}
QUICK_TRAINING = {"steps": 4, "width": 8, "layers": 1, "heads": 2}


@pytest.mark.slow
@pytest.mark.parametrize("stage", STAGES)
def test_every_page_and_tab_can_be_saved(stage, load_model, monkeypatch):
    if stage == "chat":
        load_model("smollm2")
    monkeypatch.setattr(offline, "MOST_STOPS", 0)
    mask = ABLATIONS["mask"]
    brief = {side: replace(getattr(mask, side), steps=2) for side in ("intact", "broken")}
    monkeypatch.setitem(ABLATIONS, "mask", replace(mask, **brief))
    view = ITALY | {"training": QUICK_TRAINING, "chat": {"max_tokens": 2}}.get(stage, {})
    scenes = [scene(stage, **view), *(scene(stage, tab=tab, **view) for tab in tab_names(stage))]
    talk = saved(*scenes)
    assert talk.gaps == [] and talk.pieces(0)
    for number, each in enumerate(scenes):
        markup = re.sub('srcdoc="[^"]*"', "", talk.markup(number))
        assert "works only in the app" not in markup, each.title
        controls = re.findall(r"<(?:button|input|select|textarea|a|form)\b[^>]*>", markup)
        assert [
            it for it in controls if not re.search("popovertarget|data-choice|disabled", it)
        ] == []
        assert "data-event" not in markup, each.title


def test_a_scene_has_the_engines_numbers_and_its_words_follow_the_slider(load_model):
    logits = load_model("tiny").trace(ITALY["text"]).next_logits
    talk = saved(scene("next_token", temperature=2, **ITALY))
    (plot,) = talk.pieces(0, "plot")
    bars = base64.b64decode(plot["data"][0]["x"]["bdata"])
    assert struct.unpack_from("f", bars)[0] == approx(float((logits / 2).softmax(0).max()))
    assert f"chance of {percent(float((logits / 2).softmax(0).max()))}" in talk.text(0)
    stop = talk.scenes[0]["stops"]["temperature"][plot["sliders"][0]["values"].index(3)]
    there = words_of("".join(talk.pool[at]["html"] for at in stop.values()))
    assert f"chance of {percent(float((logits / 3).softmax(0).max()))}" in there
    assert "Add one" not in talk.text(0) and "Click" not in plot["caption"]


def test_the_story_is_written_once_and_plotly_only_if_needed():
    one = saved(scene("overview", beats="1-3", **ITALY))
    two = saved(scene("overview", beats="1-3", **ITALY), scene("overview", beats="4-6", **ITALY))
    assert [two.pieces(n, "film")[0]["stretch"] for n in (0, 1)] == [[1, 3], [4, 6]]
    assert len(two.page) - len(one.page) < 5000 and "application/gzip" not in two.page
    assert "Click a column" in two.page and "Draw again" not in two.page
    assert len(saved(scene("block", tab="maths", **ITALY)).page) < 10**6
    assert 'id="plotly"' in saved(scene("attention", **ITALY)).page


def test_a_scene_never_shows_another_model_than_its_own(monkeypatch):
    monkeypatch.setattr(stock, "is_ready", lambda name: name == "tiny")
    talk = saved(
        scene("attention", model="gpt2"),
        scene("block", keep=("model",)),
        scene("chat"),
        scene("attention", model="mine"),
        scene("attention", model="tiny", text=""),
        scene("attention", **ITALY),
        visitor="5" * 32,
    )
    needs = ["GPT-2, which had not been", "GPT-2", "SmolLM2", "trained here", ""]
    for number, (gap, said) in enumerate(zip(talk.gaps, needs, strict=True)):
        assert gap.startswith(f"Scene {number + 1}, ") and said in gap and not talk.pieces(number)
        assert "could not be saved" in talk.text(number) and said in talk.text(number)
    assert talk.scenes[5]["model"] == "tiny" and talk.pieces(5, "plot")


def test_a_busy_server_is_tried_again_but_not_for_ever(monkeypatch):
    refusals, trace = iter(range(offline.MOST_RETRIES + 2)), traces.trace

    def busy_at_first(*arguments, **named):
        if next(refusals, None) is not None:
            raise BusyError
        return trace(*arguments, **named)

    monkeypatch.setattr(traces, "trace", busy_at_first)
    monkeypatch.setattr(offline, "_pause", lambda seconds=0: None)
    talk = saved(scene("block", **ITALY), scene("block", **ITALY))
    assert len(talk.gaps) == 1 and "no room" in talk.text(0) and talk.pieces(1, "drawing")


def test_a_visitor_from_elsewhere_can_open_no_path(load_model, tmp_path, monkeypatch):
    native.save(load_model("tiny"), path := tmp_path / "private.safetensors")
    monkeypatch.delenv("GLASSFORMER_PUBLIC")
    monkeypatch.setattr(limits.st, "get_option", lambda name: "127.0.0.1")
    monkeypatch.setattr(limits, "_limits", limits._limits.__wrapped__)
    opened = scene("block", model=str(path), text="the cat")
    assert "could not be opened" in saved(opened, forwarded=True).gaps[0]
    here = saved(opened)
    assert not here.gaps and str(tmp_path) not in here.page


def test_training_for_a_file_leaves_the_visitor_nothing_and_can_be_stopped():
    visitor = visitors.named("6" * 32)
    talk = saved(scene("training", **QUICK_TRAINING), visitor="6" * 32)
    assert "Finished. Step 4 of 4" in talk.text(0)
    assert not visitor.jobs and not any(kept.is_own for kept in visitor.shelf.all())

    def stop_once_training(share):
        if share:
            jobs.extend(job for work in visitors.training_line.works for job in work.jobs)
            raise InputError("Enough.")

    jobs = []
    with pytest.raises(InputError, match="Enough"):
        saved(scene("training", **QUICK_TRAINING | {"steps": 10**5}), report=stop_once_training)
    visitors.training_line.join(jobs[-1], 10)
    assert jobs[-1].state == "ended" and jobs[-1].done < 1


@pytest.fixture
def held_back():
    """Saving waits for `finish`: while a page runs here, the bridge is a stand-in."""
    gate = threading.Event()
    saving._worker.submit(gate.wait, 60)

    def finish():
        gate.set()
        saving._worker.submit(int).result(60)

    yield finish
    finish()


def test_the_dialog_saves_without_private_text_and_keeps_the_view(held_back):
    kept = talks.Talk("My ../Talk!", (scene("tokenizer", keep=("model", "text")),))
    visitors.named("7" * 32).talk.change(kept)
    shown = show("block", visitor="7" * 32, model="tiny", text="my secret diary", layer=2)
    shown.state.private = Private("my secret diary", "my secret diary")
    saves = {"action": "save_talk", "argument": "mine"}
    before = shown.send({"action": "dialog", "argument": "talks"}).mirrored["memory"]
    assert "Waiting for another" in shown.send(saves, saves).around and not shown.state.refusal
    assert "being saved" in shown.send(saves | {"argument": "tour"}).around
    held_back()
    assert "Saved as my-talk.html (1 scene" in shown.run().around and "left out" in shown.around
    talk = SavedTalk(shown.served["my-talk.html"])
    assert "secret" not in talk.page and talk.scenes[0]["prompt"] == ITALY["text"]
    assert shown.mirrored["memory"] == before


def test_a_cancelled_or_too_large_talk_gives_no_file(held_back, monkeypatch):
    saves = {"action": "save_talk", "argument": "tour"}
    cancels = show("block", visitor="8" * 32, **ITALY).send(saves, {"action": "cancel_saving"})
    overflows = show("block", visitor="9" * 32, **ITALY).send(saves)
    monkeypatch.setattr(offline, "MB", 1)
    held_back()
    assert "At scene 1 the file passed this server's limit" in overflows.run().around
    assert not cancels.run().state.files and not overflows.state.files


def test_the_command_saves_a_talk_file_and_names_what_is_wrong(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes = scene("block", keep=("text",), model="tiny"), scene("block", model="mine", own="gone")
    (tmp_path / "t.toml").write_bytes(talks.write(talks.Talk("Two blocks", scenes)))
    assert launch.main(["save", "t.toml", "--text", "the cat"]) == 1
    assert SavedTalk((tmp_path / "two-blocks.html").read_bytes()).scenes[0]["prompt"] == "the cat"
    assert capsys.readouterr().err.startswith("Scene 2, ")
    for arguments, says in {
        ("lectur",): "The shipped talks are tour, lecture, sequel",
        ("tour", "--out", "no/such.html"): "can't be written",
        ("t.toml", "--out", "t.toml"): "is the talk itself",
        ("t.toml", "--model", "tiny"): "would change nothing",
    }.items():
        assert launch.main(["save", *arguments]) == 2 and says in capsys.readouterr().err


def test_controls_become_what_they_said():
    shown = show("attention", tab="find", off="mask", **ITALY)
    assert words_of(fixed.markup(shown.frame["parts"]["edits"])) == "Switched off:causal mask"
    text = saved(scene("attention", tab="find", habit="induction", **ITALY)).text(0)
    assert "Continues a pattern" in text and "One token back" not in text
    assert len(re.findall(r"[Bb]lock \d, head \d", text)) > 4  # its table's buttons name the heads
    text = saved(scene("by_hand", step="head0", edits="mask=off")).text(0)
    assert "Mask: off" in text and ": on" in text and "Spreadsheet" not in text
    typed = '<p class="gf-lesson">A <span class="gf-chip">Click a cell.</span>. Click one.</p>'
    assert words_of(fixed.markup(typed)) == "A Click a cell.."
