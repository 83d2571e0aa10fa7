"""The frame, URL state and the chart wrapper."""

import csv
import io
import re
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

import engine
from tests.browser.driver import serving
from tests.exhaustive import EXHAUSTIVE, only_when_exhaustive
from tests.ui.runner import STAGE_PAGES
from ui.stages import STAGES


@pytest.mark.parametrize("model", [only_when_exhaustive("tiny"), "gpt2"])
def test_every_page_opens_cold_with_its_hero_on_the_first_screen(user, model):
    for stage in STAGE_PAGES[:: 1 if EXHAUSTIVE else -2]:
        user.open(stage, model=model)
        assert "?" in user.page.get_by_role("heading", level=1).inner_text()
        assert user.page.locator("nav [aria-current]").last.inner_text() == STAGES[stage].label
        hero = user.page.locator(
            ".st-key-hero :is(.gf-canvas, .gf-screen, .gf-card, .gf-cutting)"
        ).first.bounding_box()
        assert hero["height"] > 150 and hero["y"] + hero["height"] < 768, stage


def test_a_deep_link_into_a_fresh_server_survives_moving_and_reloading(visit, server):
    view = {
        "model": "gpt2",
        "text": "50% & more #1 ?a=b+c",
        "layer": "3",
        "head": "2",
        "token": "1",
    }
    with serving() as fresh:
        user = visit(fresh).open("attention", **view)
        assert "block 3, head 2" in user.text
        user.click("Feed-forward", "link").page.reload()
        assert user.settle().view == view and "in block 3" in user.text
        assert user.page.get_by_label("Prompt", exact=True).input_value() == view["text"]
        user.back().sees("In block 3, head 2")
        user.page.goto("about:blank")


def test_the_page_follows_typing_and_no_keystroke_is_lost(user):
    user.open("next_token", model="gpt2", text="")
    box, words = (
        user.page.get_by_role("textbox", name="Prompt"),
        ["When Mary and John", " went to the store,", " John gave a drink to"],
    )
    history = user.page.evaluate("history.length")
    for part in words:
        box.press_sequentially(part, delay=15)
        user.page.wait_for_timeout(200)  # long enough to start a pass, too short to finish it
    user.sees("44.6%")
    assert box.input_value() == user.settle().view["text"] == "".join(words)
    assert user.page.evaluate("history.length") == history
    box.press_sequentially(" Mary")
    assert user.click("Attention", "link").view["text"].endswith("to Mary")


@pytest.mark.parametrize("text", ["word " * 1100, "x" * 2**20], ids=["1,100 tokens", "a megabyte"])
def test_a_long_prompt_is_refused_and_stays_in_the_box(at, text):
    user = at("attention", model="gpt2").type(text)
    assert "tokens here. Please shorten it" in user.text
    assert user.page.get_by_label("Prompt", exact=True).input_value() == text
    assert user.type("word" + " word" * 255).figure("attention").count() == 1


def test_temperature_answers_while_dragged_without_the_server(user):
    sent = []
    user.page.on("websocket", lambda socket: socket.on("framesent", lambda _: sent.append(1)))
    user.open("next_token", model="gpt2")
    slider, cool = (
        user.page.get_by_role("slider", name="Temperature"),
        user.drawn("probabilities", "x"),
    )
    box, before = slider.bounding_box(), len(sent)
    user.page.mouse.move(box["x"] + box["width"] * 0.2, box["y"] + box["height"] / 2)
    user.page.mouse.down()
    user.page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + box["height"] / 2, steps=5)
    user.until(lambda: user.drawn("probabilities", "x")[0] < cool[0] / 10)
    assert len(sent) == before > 0
    dragged = user.settle().drawn("probabilities", "x")
    user.page.mouse.up()
    assert user.settle().view["temperature"] == "2.5"
    assert user.drawn("probabilities", "x") == dragged


def test_a_chart_is_redrawn_in_place_and_keeps_its_zoom(at):
    user = at("attention", model="tiny")
    chart = user.figure("attention").locator(".gf-canvas")
    area, before = chart.locator(".nsewdrag").bounding_box(), user.drawn("attention", "z")
    user.page.mouse.move(area["x"] + 20, area["y"] + 20)
    user.page.mouse.down()
    user.page.mouse.move(area["x"] + 150, area["y"] + 150, steps=4)
    user.page.mouse.up()
    user.until(lambda: chart.evaluate("chart => chart._fullLayout.xaxis.range[1] < 5"))
    zoom = chart.evaluate("chart => (chart.marked = true, chart._fullLayout.xaxis.range)")
    assert user.send(head=2).drawn("attention", "z") != before
    assert chart.evaluate("chart => chart.marked && chart._fullLayout.xaxis.range") == zoom


def exported(user, key, kind):
    with user.page.expect_download() as download:
        user.figure(key).get_by_role("button", name=f"Download as {kind}").click()
    return Path(download.value.path()).read_bytes()


@pytest.mark.parametrize(("stage", "key"), [("attention", "attention"), ("overview", "overview")])
def test_figures_export_with_text_kept_as_text(at, stage, key):
    user = at(stage, model="gpt2", text="=1+1 <b> @SUM")
    picture = Image.open(io.BytesIO(exported(user, key, "PNG")))
    assert picture.width > 600 and len(picture.convert("RGB").getcolors(2**24)) > 50
    assert "<" in "".join(ElementTree.fromstring(exported(user, key, "SVG")).itertext())
    cells = {
        c
        for row in csv.reader(io.StringIO(exported(user, key, "CSV").decode("utf-8-sig")))
        for c in row
    }
    assert {"'=", "'+", "·<"} <= cells and not {"=", "+"} & cells


def test_every_page_fits_a_phone_and_answers_to_touch(visit, server, load_model):
    load_model("smollm2")
    user = visit(server, viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    user.open(model="tiny")
    for stage in STAGES.values():
        for name in dict.fromkeys([stage.section, stage.label]):
            user.page.get_by_role("link", name=name, exact=True).tap()
            user.page.locator("nav [aria-current]", has_text=name).first.wait_for()
        main = user.settle().page.get_by_test_id("stMain")
        assert main.evaluate("main => main.scrollWidth") <= 390, stage.name
    user.send("attention", heads=1).figure("all-heads").locator(".gf-target").nth(6).tap()
    assert "block 1, head 2" in user.settle().text


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious_in_what_we_draw(visit, server, load_model, theme):
    load_model("smollm2")
    user = visit(server, color_scheme=theme).open(
        model="tiny", off="positions", text="the zebra sat", talk="tour"
    )
    for stage in STAGES if EXHAUSTIVE else [*STAGES][theme == "dark" :: 2]:
        for tab in user.send(stage).tabs[: None if EXHAUSTIVE else 1]:
            found = (
                Axe()
                .run(user.tab(tab).page, context=".gf-frame, .gf-host, .gf")
                .response["violations"]
            )
            serious = [v for v in found if v["impact"] in ("serious", "critical")]
            assert not [(stage, tab, v["id"], v["nodes"][0]["html"][:200]) for v in serious]


def test_the_keyboard_chooses_tokens_and_keeps_its_place(at):
    user = at("attention", model="tiny", text="the cat sat")
    user.page.get_by_role("button", name="cat", exact=True).focus()
    user.page.keyboard.press("Enter")
    assert user.settle().view["token"] == "1"
    user.page.keyboard.press("ArrowRight")
    user.page.keyboard.press("Space")
    assert user.settle().view["token"] == "2"


def test_arrow_keys_move_among_tabs_and_pills(at):
    user = at("feed_forward", model="tiny")
    for role, name, becomes in (("tab", "tab", "sparsity"), ("radio", "layer", "2")):
        user.page.get_by_role(role).first.focus()
        for _ in range(2):
            user.page.keyboard.press("ArrowRight")
            user.settle()
        assert user.view[name] == becomes


def test_reduced_motion_stops_the_animation(visit, server):
    def places(preference):
        user = visit(server, reduced_motion=preference).open(model="tiny", beat=6)
        return user.page.evaluate("""async () => {
          const chip = document.querySelector('rect[data-name="token 3"]'), seen = new Set();
          document.querySelector('[aria-label="Next beat"]').click();
          for (const end = performance.now() + 1500; performance.now() < end; ) {
            seen.add(chip.getAttribute('x'));
            await new Promise(requestAnimationFrame);
          }
          return seen.size;
        }""")

    assert places("no-preference") > 2 and places("reduce") == 1


def test_the_picker_opens_a_hub_id_or_a_checkpoint(at, load_model, tmp_path):
    load_model("distilgpt2")
    user, path = at("attention", model="tiny", heads=1), tmp_path / "mine.safetensors"

    def open_other(name):
        user.page.get_by_label("Model", exact=True).select_option(label="Hub id or folder…")
        user.page.get_by_label("Hub id or path").fill(name)
        user.click("Open, downloading it if needed")
        return user.figure("all-heads").locator(".gf-target").count()

    assert open_other("distilbert/distilgpt2") == 6 * 12
    engine.save(load_model("tiny-encoder"), path)
    assert open_other(str(path)) == 4 * 4
    engine.save(load_model("tiny-translator"), path)  # the same file, trained anew
    assert "Encoder reads" in user.send(head=1).text
    user.page.get_by_label("Model", exact=True).select_option(label="gpt2")
    assert user.settle().view["model"] == "gpt2"


def test_charts_follow_a_change_of_theme(user):
    tick = user.open("next_token", model="tiny").page.locator(".ytick text").first
    expect(tick).to_have_css("fill", "rgb(23, 27, 43)")
    user.page.emulate_media(color_scheme="dark")
    expect(tick).to_have_css("fill", "rgb(233, 236, 247)")


def test_an_exported_label_is_the_one_on_screen(at):
    unsure = "The teacher asked the class to read the"
    user = at("next_token", model="gpt2", text=unsure, top_k=40, top_p=0.9, temperature=1.5)
    label = user.figure("probabilities").locator(".annotation-text")
    label.scroll_into_view_if_needed()
    bars, notes = (
        user.figure("probabilities").locator(".main-svg", has=user.page.locator(layer))
        for layer in (".barlayer", ".annotation")
    )
    assert "→" in label.text_content() and "runs off the scale" in label.text_content()
    assert (
        bars.evaluate(
            "(bars, notes) => bars.compareDocumentPosition(notes)", notes.element_handle()
        )
        == 4
    )
    svg = exported(user, "probabilities", "SVG").decode()
    assert label.text_content() in svg and "@font-face" in svg and 'url("data:' in svg


@pytest.mark.parametrize("view", ["pca2", "tsne2", "pca3", "tsne3"])
def test_every_word_on_a_map_has_a_label_that_can_be_read(at, view):
    typed = "red green blue dog cat horse Monday Tuesday Friday apple"
    user = at("embeddings", model="gpt2", text="I like it", words="typed", typed=typed, map=view)
    chart = user.figure("embedding-map").locator(".gf-canvas")
    labels = chart.locator(".gf-labels text")
    assert set(labels.all_text_contents()) == {*typed.split(), "I", "·like", "·it"}
    boxes, area = [label.bounding_box() for label in labels.all()], chart.bounding_box()

    def overlap(a, b):
        return all(
            a[at] + 1 < b[at] + b[size] and b[at] + 1 < a[at] + a[size]
            for at, size in (("x", "width"), ("y", "height"))
        )

    assert all(box["height"] >= 13 and overlap(box, area) for box in boxes)
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    labels.filter(has_text="Monday").click()
    assert re.search("most like Monday is (Tuesday|Friday)", user.settle().text)
