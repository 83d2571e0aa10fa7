"""Quick clicks, other pages and restarts lose nothing, and private text stays private."""

import base64
import json
import math
import os
import secrets
import shutil
import time

import pytest

from engine.checkpoints import download, native
from engine.checkpoints.catalogue import DOWNLOADED
from engine.run import generation
from engine.run.sampling import Sampling
from engine.training.line import Line
from tests.ui.runner import show
from ui.lessons.training import actions, launch, live_run
from ui.server import limits, passes, public_models, talks, visitors
from ui.stages import STAGES
from ui.view import lesson
from ui.view.privacy import Private

SECRET = "Zebulon keeps a secret recipe in the cellar.\n" * 40


@pytest.fixture
def me():
    return secrets.token_hex(16)


@pytest.fixture
def restart(monkeypatch, tmp_path):
    """Gives a function after which the server remembers only what is on disk."""
    monkeypatch.setenv("GLASSFORMER_DATA_FOLDER", str(tmp_path))
    return lambda: monkeypatch.setattr(visitors, "_visitors", {})


@pytest.fixture
def public(monkeypatch):
    fitted = limits.read_limits(None, {"fetch_gpt2": "false"}, 8000 * limits.MB)
    monkeypatch.setattr(limits, "_limits", lambda forwarded: fitted)


def finished(shown):
    visitors.training_line.join(visitors.named(shown.hello.visitor).jobs["run"])
    return shown.run()


def trained_on_secret(me):
    shown = show("training", me, steps=6, tab="files")
    return finished(shown.send({"action": "paste", "argument": SECRET}).press("Train"))


def test_switches_flipped_before_any_answer_all_stay_off():
    shown = show("block", model="tiny", tab="switchboard", off="norm.0")
    parts = "positions", "attention in block 0", "causal mask", "norms in block 0"
    shown.press(*(f"Switch off {part}" for part in parts))
    assert shown.view["off"] == "attention.0,mask,positions"


def test_tokens_are_added_to_the_prompt_as_it_then_stands(load_model):
    shown = show("overview", model="tiny", text="the cat")
    add = shown.control("Add the next token →")
    shown.send({"set": {"text": "We flew to Italy and"}, "typed": True}, add, add)
    written = "".join(load_model("tiny").generate("We flew to Italy and", 2, 0))
    assert shown.view["text"] == f"We flew to Italy and{written}"


def test_an_example_and_a_translated_word_can_be_taken_back():
    shown = show("next_token", model="tiny-translator", text="The dog ate the pizza")
    first = shown.press("inu (dog)").view["written"]
    assert shown.press("ga (subject)").press("← Take the last word back").view["written"] == first
    shown.press("The mouse chased the cat").press("↶ Undo")
    assert (shown.view["text"], shown.view["written"]) == ("The dog ate the pizza", first)


@pytest.mark.parametrize("stage", STAGES)
def test_a_page_keeps_its_own_settings_and_shares_none(load_model, stage):
    load_model("smollm2")
    tab = lesson.named(stage).experiments[-1].name
    other = "block" if stage != "block" else "positions"
    shown = show(stage, model="tiny", tab=tab).set(other, seed=4)
    assert "tab" not in shown.view
    shown.set(stage)
    assert (shown.view["tab"], shown.view["seed"]) == (tab, "4")


def test_a_click_on_a_page_that_is_being_left_goes_to_that_page():
    shown = show("positions", model="tiny")
    shown.send({"page": "embeddings"}, {"set": {"column": "5"}, "on": "positions"})
    assert "column" not in shown.view and shown.set("positions").view["column"] == "5"


def test_a_reload_keeps_what_the_link_cannot_hold():
    long = "the cat " * 2000
    shown = show("tokenizer", model="tiny").set(corpus=long).set("block")
    again = show("block", memory=shown.mirrored["memory"], **shown.view).set("tokenizer")
    assert again.specs["field-corpus"]["value"] == long


def test_a_chat_keeps_its_settings_and_answers_each_message_in_full(load_model, me):
    model = load_model("smollm2")
    shown = show("chat", me).set(system="Be brief.", heat=1.5, max_tokens=6, seed=3)
    shown.set("block", model="tiny").set("chat")
    shown.send(*({"action": "say", "argument": said} for said in ("Hi", "And you?")))
    first, second = visitors.named(me).conversations["smollm2"].turns
    said = [message["content"] for message in second.messages]
    assert said == ["Be brief.", "Hi", first.reply, "And you?"] and first.stop and second.stop
    assert second.steps == list(generation.Writing(model, second.ids, 6, Sampling(1.5), seed=3))


def test_a_moment_opens_the_model_that_wrote_it(load_model, me, tmp_path):
    load_model("smollm2")
    folder = tmp_path / "smollm2"
    shutil.copytree(download.fetch(DOWNLOADED["smollm2"]), folder)
    shown = show("chat", me, model=folder, max_tokens=2).send({"action": "say", "argument": "Hi"})
    assert "here smollm2 (your copy)" in shown.text
    assert shown.send({"action": "open_moment", "argument": "block"}).view["model"] == str(folder)
    shutil.rmtree(folder)


def test_a_conversation_reaches_a_link_or_a_talk_only_by_choice(load_model, me):
    load_model("smollm2")
    shown = show("chat", me, max_tokens=2).set(system="You are OKAPI")
    shown.send({"action": "say", "argument": "My pet is a ZEBRA"})
    shown.send({"action": "open_moment", "argument": "next_token"})
    assert "ZEBRA" in shown.frame["text"] and not {"text", "ids"} & shown.view.keys()
    shown.send({"action": "add"}, {"set": {"text": "a ZEBRA!"}, "typed": True})
    shown.set("chat").press("Talks").send({"action": "add_scene", "argument": "{}"})

    def link():
        return shown.frame["parts"]["dialog"].partition("</code>")[0]

    shown.press("Share")
    outside = link() + str(shown.view) + talks.write(visitors.named(me).talk.now).decode()
    assert "ZEBRA" not in outside and "OKAPI" not in outside
    assert "a ZEBRA!" in shown.around and "You are OKAPI" in shown.around
    shown.press("Put it in the link")
    assert "ZEBRA" in link() and "OKAPI" in link() and "ZEBRA" not in str(shown.view)
    assert shown.set("block", text="We flew to Italy").view["text"] == "We flew to Italy"


def test_training_text_stays_out_of_the_link(me):
    shown = trained_on_secret(me).press("Open it on the other pages")
    assert shown.frame["text"].startswith("Zebulon") and "Zebulon" not in str(shown.view)
    reloaded = show("overview", me, shown.mirrored["memory"], **shown.view)
    assert reloaded.frame["text"].startswith("Zebulon") and "Zebulon" not in str(reloaded.view)
    assert "Zebulon" in reloaded.press("Allow it in links").view["text"]


def test_going_on_uses_your_data_and_replaces_no_model(me, restart):
    shown = trained_on_secret(me).set("block").set("training")
    for steps in (12, 18):
        finished(shown.press("Go on training it, on the data chosen above"))
        (saved,) = shown.press("Download the checkpoint").state.files.values()
        model = native.from_bytes(saved[1], "saved")
        assert model.steps == steps and model.example.startswith("Zebulon")
        shown.send({"action": "saved", "argument": str(len(shown.events))})
    assert [kept.steps for kept in visitors.named(me).shelf.all()] == [18, 12, 6]
    picker = shown.press("See it on the overview").frame["parts"]["picker"]
    assert 'selected="True">yours, at step 18' in picker
    assert "yours, at step 18" in shown.press("tiny").frame["parts"]["picker"]


def test_a_private_server_offers_models_and_talks_again_after_a_restart(me, restart, tmp_path):
    shown = trained_on_secret(me).press("Open it on the other pages").press("Talks")
    shown.send({"action": "add_scene", "argument": json.dumps({"title": "Mine"})})
    assert "doesn't hold the model that you trained (scene 1)" in shown.around
    before = shown.beat()
    restart()
    again = show("overview", me, shown.mirrored["memory"], **shown.view)
    assert again.beat() == before and "1. Mine" in again.press("Talks").around

    (checkpoint,), (talk,) = tmp_path.glob("models/*"), tmp_path.glob("talks/*")
    assert native.read(checkpoint).steps == 6 and talks.read(talk.read_bytes(), "t").scenes
    elsewhere = show("training", secrets.token_hex(16), tab="files").press("Talks")
    assert "yours, at step 6" in elsewhere.text and "kept on this computer" in elsewhere.around
    elsewhere.press("Delete").press("Delete it")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_model_that_cannot_be_written_stays_in_memory_and_says_so(me, restart, tmp_path):
    (tmp_path / "models").write_text("a file where the folder should be")
    shown = trained_on_secret(me)
    assert "will be gone when the app stops" in shown.text
    assert shown.press("See it on the overview").view["model"] == "mine"


def test_a_public_server_leaves_the_talk_with_the_browser(me, restart, public, tmp_path):
    shown = trained_on_secret(me).press("Open it on the other pages").press("Talks")
    shown.send(
        {"action": "title_talk", "argument": "Zebras"}, {"action": "add_scene", "argument": "{}"}
    )
    restart()
    again = show("overview", me, shown.mirrored["memory"], shown.frame["talk"], **shown.view)
    assert visitors.named(me).talk.now.title == "Zebras" and not list(tmp_path.glob("talks"))
    assert again.view["model"] == "mine"


def test_a_public_server_keeps_a_model_for_its_owner_and_for_a_time(me, restart, public, tmp_path):
    shown = trained_on_secret(me)
    assert "24 hours after your last visit" in shown.text and str(tmp_path) not in shown.text
    (checkpoint,) = tmp_path.glob("visitors/*/*")
    assert "yours" not in show("overview", secrets.token_hex(16), model="mine").around

    def visit_after(hours, visitor):
        os.utime(checkpoint.parent, (time.time() - hours * 3600,) * 2)
        restart()
        visitors._swept_at = -math.inf
        public_models.bytes_after_sweeping.cache_clear()
        public_models.note_visit.cache_clear()
        visitors.named(visitor)

    visit_after(23, "a stranger")
    visit_after(23, me)
    assert time.time() - checkpoint.parent.stat().st_mtime < 3600
    visit_after(25, "a stranger")
    assert not checkpoint.exists() and "at most 24 hours" in show("block", me, model="mine").text


def test_a_full_disk_refuses_a_run_and_drops_no_model(me, restart, public, tmp_path):
    (other := tmp_path / "visitors" / ("0" * 64)).mkdir(parents=True)
    with (other / "model").open("wb") as file:
        file.truncate(limits.limits().kept_disk_mb * limits.MB)
    assert "of disk that this server keeps" in show("training", me).press("Train").around
    assert (other / "model").exists()


def test_a_class_shares_equal_runs_but_never_a_text(restart, public, monkeypatch):
    line = Line(clock=lambda: now, meter=lambda device: 0.0, has_threads=False)
    for module in (visitors, actions, launch, live_run):
        monkeypatch.setattr(module, "training_line", line)
    now, names = 0.0, [secrets.token_hex(16) for _ in range(4)]
    pages = [show("training", name, width=8, heads=1, tab="files") for name in names]
    for shown in pages[2:]:
        shown.send({"action": "paste", "argument": SECRET})
    for shown in pages:
        passes.queue().forget()  # as when a crowd's prompts push older results out
        shown.press("Train")
    assert [len(work.jobs) for work in line.works] == [2, 1, 1]
    for _ in range(12):
        line.turn()
    assert "1 other visitor chose the very same run" in pages[0].run().text
    assert "same run" not in pages[2].run().text

    for now in (100.0, 151.0):  # noqa: B007 - the line's clock reads it
        for name in names:
            visitors.named(name)
        line.turn()
    while line.turn():
        pass
    assert "Ready to try." in pages[0].run().text and "“Resume” does the rest" in pages[0].text
    pages[0].press("Delete it").press("Train a new model")
    assert pages[1].run().press("Open it on the other pages").view["model"] == "mine"


def test_scenes_are_moved_and_removed_by_what_they_are(me):
    shown = show("block", me, model="tiny").press("Talks")
    shown.send(*({"action": "add_scene", "argument": json.dumps({"title": t})} for t in "ABC"))

    def titles():
        return "".join(scene.title for scene in visitors.named(me).talk.now.scenes)

    assert shown.press("Down", "Down") and titles() == "BCA"
    assert shown.press("Remove", "Remove") and titles() == "CA"
    assert shown.press("Remove all scenes").press("Undo") and titles() == "CA"
    data = base64.b64encode(b"format = 1").decode()
    file = {"name": "big.toml", "size": 2**21, "data": data}
    shown.send({"action": "upload_talk", "argument": json.dumps([file])})
    assert "big.toml is too large" in shown.around and titles() == "CA"


def test_a_talk_hides_private_work_and_gives_the_settings_back(me):
    shown = trained_on_secret(me).set("tokenizer", model="tiny", corpus="my own words")
    shown.press("Start here").send({"action": "talk", "argument": "lecture:3"})
    training = [scene.page for scene in talks.shipped("lecture").scenes].index("training") + 1
    shown.send({"action": "talk", "argument": f"lecture:{training}"})
    assert "It writes" not in shown.text and "Start it" in shown.around
    assert shown.press("End").view["data"] == "own" and "It writes" in shown.text
    assert shown.set("tokenizer").view["corpus"] == "my own words"


def test_back_in_a_talk_goes_to_the_earlier_scene():
    shown = show("next_token", model="tiny", talk="tour", scene=4)
    shown.send({"page": "overview", "action": "revisit", "argument": "talk=tour&scene=3"})
    assert "3 of 4" in shown.around


def test_an_edited_private_prompt_stays_private():
    private = Private("My PIN is 123", "A helper named Sam. My PIN is 123").following(
        "My PIN is 123"
    )
    assert private.is_in("My PIN is 1234") and not private.is_in("What is your name?")


def test_a_page_with_a_model_of_its_own_leaves_the_switches_alone(me):
    shown = show("block", me, model="tiny-translator", off="cross_attention")
    assert shown.set("training", tab="predict").set("block").view["off"] == "cross_attention"


def test_a_token_from_the_last_model_is_not_added():
    shown = show("next_token", model="tiny", text="We flew to Italy and ate")
    shown.send({"set": {"model": "tiny-translator"}}, shown.control("pizza"))
    assert "written" not in shown.view and "the model before this one" in shown.around


def test_a_report_that_is_being_made_breaks_no_tab_and_counts_as_no_lost_copy(me, monkeypatch):
    shown = finished(show("training", me, steps=6).press("Train"))
    run, forming = visitors.named(me).jobs["run"].runs[0], live_run.forming

    def while_a_report_lands(*arguments):
        run.snapshots = [*run.snapshots, run.snapshots[-1]]
        run.reports.append(run.reports[-1])
        return forming(*arguments)

    monkeypatch.setattr(live_run, "forming", while_a_report_lands)
    assert "To save memory" not in shown.set(tab="time_machine").text
    monkeypatch.setattr(live_run, "forming", forming)
    run.reports = []  # the first snapshot is there a moment before its report
    assert "Press “Train” first" in shown.set(tab="inside").text


def test_a_link_that_names_only_a_scene_opens_that_scene():
    scenes = talks.shipped("tour").scenes
    at = next(at for at, scene in enumerate(scenes) if scene.page != "overview")
    shown = show("overview", talk="tour", scene=at + 1)
    assert shown.state.page == scenes[at].page
    assert shown.view.items() >= scenes[at].values.items()
