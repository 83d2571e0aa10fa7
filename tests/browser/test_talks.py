"""Talks, presenter mode and sharing."""

import io
from pathlib import Path

import pytest
import zxingcpp
from PIL import Image

from ui.server import talks


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (1920, 1080)])
def test_the_tour_runs_from_a_clicker_and_fills_the_screen(visit, server, width, height):
    user = visit(server, viewport={"width": width, "height": height}).open(model="tiny")
    user.click("Start here").click("Present")
    for number, scene in enumerate(talks.shipped("tour").scenes, 1):
        assert user.view["scene"] == str(number) and scene.title in user.text
        assert not user.page.locator(".gf-lesson").first.is_visible()
        if scene.page not in ("tokenizer", "block"):  # cards, and a drawing that fills the width
            user.page.wait_for_timeout(350)
            box = user.page.locator(".gf-canvas").last.bounding_box()
            assert 0.75 * height < box["y"] + box["height"] <= height, scene.title
        user.page.keyboard.press("PageDown" if number % 2 else "ArrowRight")
        user.settle()
    user.click("Stop").page.keyboard.press("PageUp")
    user.page.keyboard.press("ArrowLeft")
    assert user.settle().view["scene"] == str(number - 2)
    box = user.page.get_by_label("Prompt", exact=True)
    box.fill("We flew to Japan and ate")
    box.press("ArrowLeft")
    box.press("Enter")
    assert user.settle().view["scene"] == str(number - 2) and "sushi" in user.text
    user.page.keyboard.press("PageDown")
    assert user.settle().view["scene"] == str(number - 1)


def test_a_speaker_builds_saves_and_reopens_a_talk(visit, server, tmp_path):
    speaker = visit(server).open("attention", model="tiny", layer=2)
    for title, stage in (("**First** <i>", "block"), ("Second", None)):
        speaker.click("Talks").page.get_by_label("Scene title").fill(title)
        speaker.click("Add the current view")
        if stage:
            speaker.page.keyboard.press("Escape")
            speaker.settle().send(stage)
    speaker.click("Down")
    with speaker.page.expect_download() as download:
        speaker.click("Download talk")
    saved = Path(download.value.path()).read_bytes()
    assert [(s.title, s.page) for s in talks.read(saved, "talk").scenes] == [
        ("Second", "block"),
        ("**First** <i>", "attention"),
    ]

    other = visit(server).open(model="tiny", talk="mine")
    assert "no talk “mine” in this browser" in other.text
    upload = other.click("Talks").page.locator("input[type=file]")
    upload.set_input_files(
        {
            "name": "t.toml",
            "mimeType": "text/plain",
            "buffer": saved.replace(b'"attention"', b'"atention"'),
        }
    )
    other.page.get_by_text("t.toml, scene 2: there is no page 'atention'").wait_for()
    upload.set_input_files({"name": "talk.toml", "mimeType": "text/plain", "buffer": saved})
    other.click("Start my talk").click("Next →").page.reload()
    assert "**First** <i>" in other.settle().text and "Layer 2, head 0" in other.text


def test_a_shared_link_restores_the_view(visit, server):
    sender = visit(server).open(
        "next_token",
        model="tiny",
        text="we ate",
        off="head.1.2",
        seed=7,
        temperature=1.5,
        tab="write",
    )
    written = sender.page.get_by_role("tabpanel").inner_text()
    dialog = sender.click("Share").page.get_by_role("dialog")
    assert "works only there" in dialog.inner_text()
    photo = Image.open(io.BytesIO(dialog.get_by_alt_text("QR code of the link").screenshot()))
    assert zxingcpp.read_barcode(photo).text == dialog.locator("code").inner_text()
    receiver = visit(server)
    receiver.page.goto(dialog.locator("code").inner_text())
    assert receiver.settle().view == sender.view
    assert receiver.page.get_by_role("tabpanel").inner_text() == written
