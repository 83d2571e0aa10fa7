"""Training in the browser."""

import csv
import io
from pathlib import Path

import torch
import torch.nn.functional as F
from playwright.sync_api import expect
from pytest import approx

from engine.checkpoints import native
from engine.model import Probe
from engine.training import corpora
from tests.browser.driver import Visitor, free_port, serving
from tests.browser.oracle import number_after, worked
from tests.exhaustive import exhaustive

SECRET = "Zoë’s café keeps a secret recipe.\nNobody else may read it.\n" * 40


def step_of(user):
    return number_after(user.page.locator(".gf-status").first.inner_text(), "Step")


def finished(user):
    return user.sees("Finished.", timeout=180_000).settle()  # other tests share the cores


def saved(user, button):
    with user.page.expect_download() as download:
        user.click(button)
    return Path(download.value.path()).read_bytes()


def upload(user, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    box = user.page.get_by_role("tabpanel").locator("input[type=file]")
    box.set_input_files(file)
    expect(box).to_have_value("")  # it has been read, and is on its way
    user.settle()


def test_step_resume_save_and_open(visit, server):
    user = visit(server).open("training", steps=200).click("One step").sees("Paused. Step 1 of")
    user.click("One step").sees("Paused. Step 2 of").settle()
    assert worked(user, "After") == approx(
        worked(user, "Before") + worked(user, "Change"), abs=2e-3
    )
    user.page.reload()
    assert step_of(user.settle()) == 2
    user.click("Resume").go("Stages", "Attention").send("training", tab="files")
    shown = number_after(finished(user).text, "Held-out loss")

    checkpoint = saved(user, "Download the checkpoint")
    model, data = native.from_bytes(checkpoint, "saved"), corpora.from_world()
    batch = data.quick_held_out
    logits = model.logits(model.network(batch.inputs, Probe()))
    assert shown == approx(
        F.cross_entropy(logits.flatten(0, 1), batch.targets.flatten()).item(), abs=1e-3
    )
    assert shown < user.drawn("loss", "y", 3)[0] < user.drawn("loss", "y", 2)[0]
    metrics = list(
        csv.DictReader(io.StringIO(saved(user, "Download the metrics (CSV)").decode("utf-8-sig")))
    )
    assert len(metrics) == 201 and float(metrics[-1]["val_loss"]) == approx(shown, abs=1e-3)

    user.tab("Time machine").page.get_by_role("slider", name="Step").fill("0")
    user.settle().click("Open this snapshot on the other pages").send("next_token")
    assert user.drawn("probabilities", "x")[0] == approx(1 / data.tokenizer.vocab_size)

    friend = visit(server).open("training", tab="files", steps=20)
    upload(friend, "cut.safetensors", checkpoint[:5000])
    friend.sees("cut.safetensors is cut short")
    upload(friend, "model.safetensors", checkpoint)
    friend.click("Go on training it, on the data chosen above")
    assert "at step 220" in finished(friend).text
    friend.send("next_token", text="the cat")
    assert friend.drawn("probabilities", "x")[0] == approx(
        torch.softmax(model.trace("the cat").next_logits, 0).max().item(), abs=1e-5
    )


def test_own_text_trains_and_stays_private(visit, server):
    owner = visit(server).open("training", steps=80)
    upload(owner, "photo.txt", bytes(range(256)) * 20)
    owner.sees("photo.txt is not plain text")
    owner.page.reload()
    upload(owner.settle(), "notes.txt", SECRET.replace("\n", "\r\n").encode("cp1252"))
    owner.sees(f"notes.txt, {len(SECRET):,} characters")
    assert "Zoë’s café keeps a secret" in finished(owner.settle().click("Train")).text
    owner.click("Open it on the other pages").go("Labs", "Training").click("Train it more")
    assert "at step 160" in finished(owner).text and "café keeps a secret" in owner.text
    assert owner.drawn("loss", "x", 1)[0] == 0

    second_tab = Visitor(owner.context, server.url).open("attention", model="mine")
    assert second_tab.view["model"] == "mine" and second_tab.prompt.startswith("Zoë")
    assert "text" not in second_tab.view and "text" not in owner.view
    stranger = visit(server).open("attention", model="mine")
    assert (
        "only in the browser that trained it" in stranger.text and stranger.view["model"] == "tiny"
    )
    assert (
        "Zoë" not in stranger.send("training", data="own").text
        and "Paste or upload" in stranger.text
    )


@exhaustive
def test_a_pair_without_the_mask_collapses(user):
    finished(user.open("training", tab="without").click("No causal mask"))
    intact, unmasked = (user.drawn("pair", "y", trace)[-1] for trace in (1, 3))
    assert unmasked < intact / 3


def test_bad_settings_and_an_exploding_loss_are_explained(user):
    assert "can't be shared equally among 5 heads" in user.open("training", heads=5).text
    assert "this server trains up to" in user.send(heads=4, width=4096, layers=48).text
    user.send(width=None, layers=None, optimiser="sgd", rate=1000).click("Train")
    user.sees("The last good snapshot is kept").sees("Stopped.")
    assert user.settle().click("Open it on the other pages").figure("overview").count() == 1


def test_a_run_outlives_a_dropped_connection(user):
    sockets = []
    user.page.route_web_socket(
        "**/stream", lambda socket: sockets.append((socket, socket.connect_to_server()))
    )
    user.open("training", steps=300).click("Train")
    for end in sockets[0]:
        end.close()
    user.until(lambda: len(sockets) > 1)
    assert step_of(finished(user)) == 300


def test_a_public_server_takes_turns_and_keeps_its_paths_to_itself(visit, browser):
    with serving(env={"GLASSFORMER_PUBLIC": "true", "GLASSFORMER_FETCH_GPT2": "false"}) as public:
        first = visit(public).open("training", steps=100_000).click("Train")
        second = visit(public).open("training", steps=10).click("Train")
        assert step_of(finished(second)) == 10
        paused = step_of(first.click("Pause").sees("Paused.").settle())
        assert step_of(first.click("Stop").sees("Stopped.").settle()) == paused
        second.send("overview", model="assets/models/tiny-encoder.safetensors")
        assert "only the models in its list" in second.text and second.view["model"] == "tiny"
        for user in (first, second):
            user.page.goto("about:blank")


def test_a_refused_upload_is_seen_and_the_next_is_taken(user):
    user.open("training").page.get_by_role("tabpanel").scroll_into_view_if_needed()
    upload(user, "empty.txt", b"")
    refusal = user.page.get_by_role("alert").filter(has_text="empty.txt is empty").bounding_box()
    assert 0 < refusal["y"] < 768 - refusal["height"]
    upload(user.settle(), "good.txt", SECRET.encode())
    user.page.get_by_role("tab", name="Design").click()
    user.tab("Data")
    user.sees("Your text: good.txt")
    assert not user.page.get_by_role("alert").count()


@exhaustive
def test_an_open_page_learns_of_a_restart(visit, browser):
    port, public = free_port(), {"GLASSFORMER_PUBLIC": "true", "GLASSFORMER_FETCH_GPT2": "false"}
    with serving(env=public, port=port) as server:
        user = finished(visit(server).open("training", steps=5).click("Train"))
        user.click("Open it on the other pages").send("attention", layer=1).click("Talks")
        user.click("Add the current view").click("Close")
        assert "yours, at step 5" in user.box("Model").inner_text()
    with serving(env=public, port=port):
        user.sees("the model is gone")
        user.faults.clear()  # the browser reports the connection that it lost
        assert "yours" not in user.settle().box("Model").inner_text() and "block 1" in user.text
        assert "1. Attention" in user.click("Talks").text
        user.page.goto("about:blank")
