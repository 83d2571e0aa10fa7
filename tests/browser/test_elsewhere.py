"""Figures outside the app: in another site's page, and in files."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import torch
from playwright.sync_api import expect

from engine.figures import charts
from engine.figures.base import Drawing, axis
from engine.figures.markup import event, tag
from tests.browser.driver import SETTLED
from tests.saved_talks import saved, scene
from ui.server import talks

AWKWARD = "</script><img src=//example.invalid/a> <!-- $x$"
NO_STORAGE = """for (const name of ["localStorage", "sessionStorage"])
  Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } })"""


@contextmanager
def another_site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://localhost:{site.server_port}"
        site.shutdown()


def offline(visit, path, **options):
    reader = visit("", offline=True, **options)
    reader.page.goto(path.as_uri())
    assert reader.faults == [f"left loopback: {path.as_uri()}"]  # and any later request is one too
    reader.faults.clear()
    return reader


def test_embeds_in_another_sites_page(at, regular, browser, tmp_path):
    user = at("overview", model="tiny", beat=13).click("Share")
    snippet = user.page.get_by_role("button", name="Copy the HTML").get_attribute("data-copy")
    user.click("Close")
    (tmp_path / "index.html").write_text(f"<input>{snippet}{snippet}")
    with another_site(tmp_path) as site, browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(site)
        entries = page.evaluate("history.length")
        for frame in (frames := page.main_frame.child_frames):
            frame.wait_for_function(SETTLED, timeout=40_000)
        first, second = frames
        assert first.evaluate("document.querySelector('.gf-frame').parentNode.offsetHeight") <= 600
        for absent in (first.get_by_label("Prompt"), first.locator("header"), first.locator("nav")):
            expect(absent.filter(visible=True)).to_have_count(0)

        first.get_by_role("button", name="Next beat").click()
        page.locator("input").press_sequentially("ab")
        first.wait_for_url("**beat=14**")
        page.keyboard.press("ArrowLeft")
        page.keyboard.type("c")
        assert page.locator("input").input_value() == "acb" and "embed=true" in first.url
        with context.expect_page() as opened:
            first.locator(".gf-onward").click()
        assert "/attention?" in opened.value.url and "only" not in opened.value.url
        opened.value.close()
        # Shared, the tab's storage would hand the first one's view to the second.
        assert first.evaluate("Object.keys(sessionStorage).join()").count("glassformer") == 0

        context.add_init_script(NO_STORAGE)
        second.goto(second.url)
        second.wait_for_function(SETTLED, timeout=40_000)
        assert second.locator(".gf-film").get_attribute("data-beat") == "13"
        second.evaluate("window.open = () => null")  # as in a sandbox
        second.locator(".gf-onward").click()
        second.locator('[data-film="overview"]').wait_for(state="detached")
        second.get_by_role("button", name="Start again").click()
        second.locator('[data-film="overview"] [data-beat="13"]').wait_for()
        assert page.evaluate("history.length") == entries and not errors


def test_a_saved_talk_presents_offline(at, visit, tmp_path):
    italy = {"model": "tiny", "text": "We flew to Italy and ate"}
    scenes = (
        talks.Scene("Story", "overview", "Say hello.", italy | {"beats": "12-13"}),
        talks.Scene("Bolder", "next_token", "", italy),
        talks.Scene(AWKWARD, "tokenizer", AWKWARD, {"model": "tiny", "text": AWKWARD}),
        talks.Scene("By hand", "by_hand", "", {"step": "head0"}),
        talks.Scene("Places", "positions", "", italy | {"tab": "fingerprint"}),
        talks.Scene("Guess", "next_token", "", italy | {"tab": "predict"}),
        talks.Scene("Maths", "block", "", italy | {"tab": "maths"}),
    )
    (tmp_path / "talk.toml").write_bytes(talks.write(talks.Talk(AWKWARD, scenes)))
    user = at("block", model="tiny", layer=2).click("Talks")
    user.box("Add the scenes of a talk file").set_input_files(tmp_path / "talk.toml")
    with user.page.expect_download() as download:
        user.page.get_by_role("button", name="Save offline: my talk").click()
    download.value.save_as(path := tmp_path / "talk.html")
    assert user.click("Remove all scenes").click("Close").view["layer"] == "2"

    reader = offline(visit, path, color_scheme="dark")
    page, press = reader.page, reader.page.keyboard.press
    expect(page.get_by_text("Its prompts are fixed")).to_be_visible()
    expect(page.get_by_text("Say hello.")).to_be_visible()
    press("n")
    expect(page.get_by_text("Say hello.")).to_be_hidden()
    press("PageDown")
    expect(page.locator(".gf-film")).to_have_attribute("data-beat", "13")
    assert page.locator("[data-event], .gf-onward:visible").count() == 0

    press("ArrowRight")
    expect(page.locator(".gf-counter output")).to_have_text("2 of 7")
    page.locator(".bars .point").first.wait_for(state="attached")
    cold = reader.drawn("probabilities", "x")[0]
    page.get_by_role("slider").fill("3")
    expect(page.locator(".gf-answer")).to_contain_text("at temperature 3")
    reader.until(lambda: reader.drawn("probabilities", "x")[0] < cold)
    hot = reader.drawn("probabilities", "x")[0]
    assert f"{hot:.1%}" in page.locator(".gf-answer").inner_text()
    ticks = page.locator(".ytick text").first
    expect(ticks).to_have_css("fill", "rgb(233, 236, 247)")
    press("t")
    expect(ticks).to_have_css("fill", "rgb(23, 27, 43)")
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")

    press("ArrowRight")
    for said in ("h1:not(.gf *)", ".gf-talk-bar h2", ".gf-fixed bdi", ".gf-notes"):
        expect(page.locator(said)).to_have_text(AWKWARD)
    assert page.locator("img").count() == 0
    press("ArrowRight")
    page.locator("td[data-from]").last.hover()
    expect(page.locator('[data-lit="source"]').first).to_be_visible()
    page.locator("td[data-value]").first.click()
    expect(page.get_by_label("New value")).to_be_hidden()
    press("ArrowRight")
    page.get_by_role("slider").fill("51")
    expect(page.locator(".gf-takeaway")).to_contain_text("Place 51 is")
    press("ArrowRight")
    page.get_by_role("button", name="No", exact=True).click()
    expect(page.locator(".gf-takeaway")).to_contain_text("Not this time: it is “Yes”")
    press("End")
    page.locator(".katex-html").first.wait_for()
    for key in ("Home", "PageDown", "PageDown", "PageUp"):  # back into a scene is its last beat
        press(key)
    expect(page.locator(".gf-film")).to_have_attribute("data-beat", "13")


def test_a_clicker_adds_examples_in_a_saved_talk(visit, tmp_path):
    talk = saved(scene("fine_tuning", model="tiny", tab="examples", shots=4), scene("by_hand"))
    (path := tmp_path / "talk.html").write_text(talk.page, encoding="utf-8")
    page = offline(visit, path).page
    expect(page.locator(".gf-takeaway")).to_contain_text("With 4 examples")
    page.keyboard.press("PageDown")
    expect(page.locator(".gf-takeaway")).to_contain_text("With 5 examples")
    page.keyboard.press("PageDown")
    expect(page.locator(".gf-counter output")).to_have_text("2 of 2")


def test_plots_and_drawings_can_be_saved(visit, tmp_path):
    series = {"value": torch.tensor([0.25, -2.0])}
    plot = charts.token_bars("Two bars", [AWKWARD, "b"], series, axis("value"))
    assert plot.to_pandas()["y"].tolist() == [0.25, -2.0]
    (path := tmp_path / "notebook.html").write_text(plot._repr_html_())
    inner = offline(visit, path).page.frame_locator("iframe")
    inner.locator(".bars .point").nth(1).wait_for()
    expect(inner.locator(".xtick").first).to_contain_text(AWKWARD[:15])

    label = tag("text", AWKWARD, y=20, data_event=event({"token": 1}), role="button")
    Drawing("A label", 400, 40, [label], list).save(path := tmp_path / "drawing.html")
    page = offline(visit, path).page
    expect(page.locator("svg text")).to_have_text(AWKWARD)
    assert page.get_by_role("button").count() == 0 and path.stat().st_size < 200_000
