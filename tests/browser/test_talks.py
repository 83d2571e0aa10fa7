"""Talks, presenter mode and sharing."""

import io
from pathlib import Path

import pytest
import zxingcpp
from axe_playwright_python.sync_playwright import Axe
from PIL import Image

from tests.exhaustive import exhaustive, only_when_exhaustive
from ui.server import talks

FILLS_THE_SCREEN = """() => {
  const last = [...document.querySelectorAll('.gf-canvas, .gf-film')].at(-1);
  const bottom = last?.getBoundingClientRect().bottom;
  return 0.75 * innerHeight < bottom && bottom <= innerHeight;
}"""


@pytest.mark.parametrize(("width", "height"), [(1280, 720), only_when_exhaustive(1920, 1080)])
def test_the_tour_runs_from_a_clicker_and_fills_the_screen(visit, server, width, height):
    user = visit(server, viewport={"width": width, "height": height}).open(model="tiny")
    user.click("Start here").click("Present")
    user.page.get_by_role("slider", name="Story").press("End")
    user.settle().page.locator(".gf-scene strong").click()
    for number, scene in enumerate(talks.shipped("tour").scenes, 1):
        assert user.view["scene"] == str(number) and scene.title in user.text
        assert not user.page.locator(".gf-lesson").first.is_visible()
        user.page.wait_for_function(FILLS_THE_SCREEN)
        user.page.keyboard.press("PageDown" if number % 2 else "ArrowRight")
        user.settle()
    user.page.keyboard.press("PageUp")
    user.page.keyboard.press("ArrowLeft")
    assert user.settle().view["scene"] == str(number - 2)
    box = user.page.get_by_label("Prompt", exact=True)
    box.fill("We flew to Japan and ate")
    box.press("ArrowLeft")
    box.press("Enter")
    assert user.settle().view["scene"] == str(number - 2) and "Japan" in user.view["text"]
    user.figure("overview").get_by_text("sushi").first.wait_for()  # a caption follows its film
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
    other.sees("t.toml, scene 2: there is no page 'atention'")
    upload.set_input_files({"name": "talk.toml", "mimeType": "text/plain", "buffer": saved})
    other.click("Start my talk").click("Next →").page.reload()
    assert "**First** <i>" in other.settle().text and "block 2, head 0" in other.text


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


@exhaustive  # tests/ui opens each of its scenes in every run
def test_every_lecture_scene_fits_and_is_given_by_one_key(visit, server, load_model):
    load_model("smollm2")
    user = visit(server, viewport={"width": 1280, "height": 720})
    user.open(model="tiny", present=1).click("Talks").click("Start the lecture")
    started = {"Train one now": "It writes", "Train without the mask": "intact,"}
    started["A chat is still next-token prediction"] = "It stopped because"
    for scene in talks.shipped("lecture").scenes:
        if scene.title in started:
            user.page.keyboard.press("ArrowRight")
            user.page.locator(".gf", has_text=started[scene.title]).first.wait_for()
        assert scene.title in user.settle().text and not user.page.locator("nav:visible").count()
        user.page.wait_for_function(
            "document.querySelector('[data-testid=stMain]').scrollHeight <= 720"
        )
        if scene.page == "training":
            user.click("Stop the pair" if scene.values.get("tab") else "Stop")
        first, last = map(int, scene.values.get("beats", "0-0").split("-"))
        for _ in range(first, last + 1):
            user.page.keyboard.press("ArrowRight")


def test_the_clicker_works_whatever_was_touched_last(user, load_model):
    load_model("smollm2")
    user.open(model="tiny", talk="tour", scene=3, present=1)
    uses = [
        ("positions", {"waves": 1}, lambda: user.page.get_by_role("slider", name="Places").click()),
        ("attention", {}, lambda: user.box("Model").focus()),
        ("attention", {"tab": "compare"}, lambda: user.box("Second prompt").fill("the dog")),
        ("attention", {"tab": None}, lambda: user.box("Head").fill("1")),
        ("chat", {"max_tokens": 2}, lambda: user.type("Hi", "Message")),
    ]
    for stage, view, use in uses:
        for key, scene in (("ArrowRight", "4"), ("PageUp", "2")):
            user.send(stage, scene=3, model="tiny", **view)
            use()
            user.page.keyboard.press(key)
            assert user.settle().view["scene"] == scene, (stage, view, key)


def test_the_talks_dialog_is_readable_and_stays_open(visit, server):
    user = visit(server, color_scheme="dark").open(model="tiny").click("Start here").click("Talks")
    dialog = user.page.get_by_role("dialog")
    assert not Axe().run(user.page, context="dialog").response["violations"]
    user.box("Title of your talk").click(click_count=3)
    user.page.keyboard.type("Zebras")
    dialog.get_by_role("button", name="Add the current view").click(delay=400)  # redrawn meanwhile
    user.settle().page.keyboard.press("ArrowRight")
    with user.page.expect_download() as download:
        user.click("Download talk")
    assert talks.read(Path(download.value.path()).read_bytes(), "talk").title == "Zebras"
    assert user.settle().view["scene"] == "1" and dialog.is_visible()


def test_a_long_link_leaves_its_qr_code_on_screen(visit, server):
    user = visit(server, viewport={"width": 1280, "height": 720})
    user.open("tokenizer", model="tiny", text="the cat, " * 150).click("Share")
    code = user.page.get_by_alt_text("QR code of the link").bounding_box()
    assert code["y"] > 0 and code["y"] + code["height"] < 720


def test_back_leaves_a_link_that_names_only_a_scene(user):
    before = user.page.evaluate("history.length")
    user.open(talk="tour", scene=4)
    user.until(lambda: "/?" not in user.page.url)
    assert user.page.evaluate("history.length") <= before + 1
