"""From an action to its paint in Chromium, beside a bare Streamlit page."""

import argparse
import csv
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import engine
from tests.browser.driver import Visitor, launch, serving
from tests.ui.runner import STAGE_PAGES

from .prompts import fresh_prompt
from .timing import Row, print_table

FRAME = 0.033
SCREEN = {"width": 1366, "height": 768}
ALL_PAINTED = (
    "performance.now() > since + 30 && document.body.dataset.waiting == 'false'"
    " && document.querySelector('.stApp').dataset.testScriptState == 'notRunning'"
    " && !document.querySelector('.gf-host:empty, [data-figure]:not([data-painted])')"
)
HEROES = {
    "Embeddings": "embedding-map",
    "Positions": "places",
    "Attention": "attention",
    "Feed-forward": "neurons",
    "Layer norm": "statistics",
    "Block": "wiring",
    "Next token": "probabilities",
    "Overview": "overview",
}
# Resolves with the milliseconds from the next key or click until `ready` holds and is painted.
STOPWATCH = """ready => {
  const check = new Function('since', `return ${ready}`);
  window.lap = new Promise(done => {
    const start = ({ timeStamp: since }) => {
      for (const kind of ['keydown', 'click']) removeEventListener(kind, start, true);
      const poll = () => requestAnimationFrame(() =>
        check(since) ? setTimeout(() => done(performance.now() - since)) : poll());
      poll();
    };
    for (const kind of ['keydown', 'click']) addEventListener(kind, start, true);
  });
}"""
# Moves a slider or the pointer once per frame, and gives the median time between frames.
SWEEP = """async ([selector, isSlider]) => {
  const parts = [...document.querySelectorAll(selector)], times = [];
  for (let n = 0; n < 30; n++) {
    const began = await new Promise(requestAnimationFrame), part = parts[n % parts.length];
    if (isSlider) {
      part.value = +part.min + (n % 8) * part.step;
      part.dispatchEvent(new Event('input', { bubbles: true }));
    } else {
      const { x, y, width, height } = part.getBoundingClientRect();
      const at = { clientX: x + width / 30, clientY: y + (height * (n % 10 + 0.5)) / 10 };
      for (const kind of ['pointerover', 'mousemove'])
        part.dispatchEvent(new MouseEvent(kind, { bubbles: true, ...at }));
    }
    await new Promise(done => setTimeout(done));
    times.push(performance.now() - began);
    if (!isSlider) await new Promise(done => setTimeout(done, 60));  // Plotly throttles hovering
  }
  return times.sort((a, b) => a - b)[15];
}"""


def painted(key: str) -> str:
    return f"document.querySelector('[data-figure={key}]')?.dataset.painted > since"


def lap(page: Any, ready: str, action: Callable[[], object], pause: int = 400) -> float:
    page.wait_for_timeout(pause)
    page.evaluate(STOPWATCH, ready)
    action()
    return float(page.evaluate("window.lap")) / 1000


@contextmanager
def bare_page(browser: Any) -> Iterator[Callable[[], float]]:
    """Gives a function that moves the bare page's slider once, and returns the seconds taken."""
    script = Path(__file__).with_name("bare_page.py")
    command = (sys.executable, "-m", "streamlit", "run", str(script))
    quiet = ("--browser.gatherUsageStats", "false")
    with (
        tempfile.TemporaryDirectory() as away,
        serving(*quiet, command=command, cwd=away) as server,
    ):
        page, values = browser.new_page(), itertools.count(2)
        page.goto(server.url)
        page.locator(".js-plotly-plot .point").first.wait_for(state="attached")
        page.get_by_role("slider").focus()
        shows = "document.querySelector('.js-plotly-plot')?._fullData?.[0].name == {}"
        yield lambda: lap(
            page, shows.format(next(values)), lambda: page.keyboard.press("ArrowRight")
        )
        page.close()


def dragging(user: Visitor, slider: str) -> Row:
    taken = user.page.evaluate(SWEEP, [f'input[aria-label="{slider}"]', True]) / 1000
    return Row(f"A frame while dragging “{slider}” (baseline: 33 ms)", taken, FRAME, 1)


def live_frames(user: Visitor, model: engine.Model) -> Iterator[Row]:
    for stage, view, sliders in (
        ("next_token", {}, ["Temperature"]),
        (
            "positions",
            {"tab": "fingerprint", "waves": 1},
            ["Numbers", "Places", "Slowness", "Place"],
        ),
        ("attention", {"tab": "scaling"}, ["Numbers in a key (d_k)"]),
        ("positions", {"tab": "rotation", "model": "smollm2"}, ["Move both tokens later by"]),
    ):
        user.open(stage, **{"model": "gpt2", "text": fresh_prompt(model, 8), **view})
        yield from (dragging(user, slider) for slider in sliders)
    for stage, what, selector in (
        ("overview", "the overview", "g[data-lane] > .gf-target:last-child"),
        ("attention", "a heatmap", "[data-figure=attention] .nsewdrag"),
    ):
        user.open(stage, model="gpt2", text=fresh_prompt(model, 12))
        taken = user.page.evaluate(SWEEP, [selector, False]) / 1000
        yield Row(f"A frame while hovering on {what} (baseline: 33 ms)", taken, FRAME, 1)


def actions(
    user: Visitor, model: engine.Model, bare: Callable[[], float], repeats: int
) -> Iterator[Row]:
    page = user.page

    def row(work: str, attempt: Callable[[int], float], most: float) -> Row:
        """Both pages take turns, so that noise falls on both. The first turn isn't counted."""
        turns = [(attempt(n), bare()) for n in range(repeats + 1)][1:]
        ours, baseline = map(statistics.median, zip(*turns, strict=True))
        return Row(work, ours, baseline, 1 / most)

    def choosing(what: str, stage: str, key: str, among: Any, **view: int) -> Row:
        user.open(stage, model="gpt2", text=fresh_prompt(model, 32), **view)
        work = f"Choosing {what} on {stage}, 32 tokens"
        return row(work, lambda n: lap(page, painted(key), among.nth(1 + n % 11).click), 0.75)

    layers = page.get_by_role("radiogroup", name="Block").get_by_role("radio")
    heads = user.figure("all-heads").locator(".gf-target")
    yield choosing("a head", "attention", "attention", heads, heads=1)
    yield choosing("a layer", "feed_forward", "neurons", layers)
    yield choosing("a layer", "overview", "overview", layers)
    yield choosing("a layer", "layer_norm", "statistics", layers)
    yield choosing("a token", "block", "wiring", page.locator(".gf-frame button.gf-chip"))

    user.send("attention", tab="steps", step="scores")
    steps = page.get_by_role("radiogroup", name="Step").get_by_role("radio")
    yield row(
        "Choosing a step on attention, 32 tokens",
        lambda n: lap(page, painted("step"), steps.nth(3 + n % 2).click),
        0.75,
    )

    def new_prompt(_: int) -> float:
        box = page.get_by_label("Prompt", exact=True)
        box.focus()
        # Typed as Enter goes down, so that the pause after typing can't start the pass early.
        box.evaluate(
            "(box, text) => addEventListener('keydown', () => { box.value = text; box.oninput(); },"
            " { capture: true, once: true })",
            fresh_prompt(model, 8),
        )
        return lap(page, painted("probabilities"), lambda: page.keyboard.press("Enter"))

    user.open("next_token", model="gpt2")
    yield row("A new 8-token GPT-2 prompt", new_prompt, 1.25)

    def all_heads(size: int, _: int) -> float:
        text = fresh_prompt(model, size)
        user.send("block", text=text).send(
            "attention", text="a", heads=1
        )  # traced, but no head drawn
        return lap(page, painted("all-heads"), lambda: user.emit(text=text))

    for size, most in ((32, 1), (256, 3)):
        yield row(f"All 144 heads, {size} tokens, trace in hand", partial(all_heads, size), most)

    def change_page(number: int) -> float:
        label, key = list(HEROES.items())[number % len(HEROES)]
        return lap(page, painted(key), page.get_by_role("link", name=label, exact=True).click)

    user.send("overview", text=fresh_prompt(model, 8))
    yield row("Changing page", change_page, 2)


def every_tab(user: Visitor, model: engine.Model) -> None:
    """Each tab's first opening, with whatever work it needs, until all of it is painted."""
    print("\n| Tokens | Tabs | Median | Slowest |\n|---|--:|--:|---|")
    for size in (8, 64, 256):
        found, text = [], fresh_prompt(model, size)
        for stage in STAGE_PAGES:
            first, *rest = user.open(stage, model="gpt2", text=text).tabs
            for name in (*rest, first):
                tab = user.page.get_by_role("tab", name=name, exact=True)
                found.append((lap(user.page, ALL_PAINTED, tab.click, pause=0), f"{stage}: {name}"))
        median = statistics.median(taken for taken, _ in found)
        slowest = "; ".join(f"{name} {taken:.1f} s" for taken, name in sorted(found)[:-4:-1])
        print(f"| {size} | {len(found)} | {1000 * median:.0f} ms | {slowest} |", flush=True)


def watching_training(user: Visitor) -> Iterator[Row]:
    def seconds_on_steps() -> float:
        user.page.get_by_text("Finished.").wait_for()
        with user.page.expect_download() as download:
            user.settle().send(tab="files").click("Download the metrics (CSV)")
        rows = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
        return float(list(rows)[-1]["seconds"])

    user.open("training")
    beaten = (
        "(([, held, , pairs]) => pairs && held.y.at(-1) < pairs.y[0])"
        "(document.querySelector('[data-figure=loss] .gf-canvas')._fullData)"
    )
    taken = lap(user.page, beaten, user.page.get_by_role("button", name="Train", exact=True).click)
    yield Row("Train, until the bigram baseline is beaten (baseline: 5 s)", taken, 5, 1)
    watched = seconds_on_steps()
    yield dragging(user.send(tab="time_machine"), "Step")
    user.send(tab="data")
    user.click("Train a new model").page.goto("about:blank")
    time.sleep(watched + 2)
    user.open("training")
    yield Row("The default run, watched (baseline: unwatched)", watched, seconds_on_steps(), 0.85)


def first_visit(browser: Any, address: str) -> tuple[float, float]:
    """Seconds until a typed prompt is drawn, and the megabytes that had to arrive."""
    user, sizes = Visitor(browser.new_context(), address), []
    network = user.context.new_cdp_session(user.page)
    network.send("Network.enable")
    network.on("Network.loadingFinished", lambda done: sizes.append(done["encodedDataLength"]))
    network.on(
        "Network.webSocketFrameReceived", lambda f: sizes.append(len(f["response"]["payloadData"]))
    )
    began = time.perf_counter()
    user.page.goto(f"{address}/next_token", wait_until="commit")
    user.page.get_by_label("Prompt", exact=True).fill(f"My own words, number {began:.0f}")
    user.page.keyboard.press("Enter")
    user.page.get_by_role("button", name="·words", exact=True).wait_for()
    user.page.locator("[data-figure=probabilities][data-painted]").wait_for()
    user.settle()
    taken = time.perf_counter() - began
    user.context.close()
    return taken, sum(sizes) / 1e6


def measure(browser: Any, repeats: int) -> Iterator[Row]:
    model = engine.load("gpt2")
    engine.load("smollm2")  # downloads it if need be
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import torch, streamlit"], check=True)
    imports = time.perf_counter() - began
    context = browser.new_context(viewport=SCREEN)
    began = time.perf_counter()
    with serving() as server:
        user = Visitor(context, server.url).open()
        started = time.perf_counter() - began
        yield Row("Start to first figure (baseline: imports + 4 s)", started, imports + 4, 1)
        seconds, megabytes = sorted(first_visit(browser, server.url) for _ in range(3))[1]
        yield Row(f"First visit, {megabytes:.1f} MB of 7 (baseline: 4 s)", seconds, 4, 1)
        yield from live_frames(user, model)
        with bare_page(browser) as bare:
            yield from actions(user, model, bare, repeats)
        yield from watching_training(user)
        context.close()


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args(argv).repeats
    print("In the browser. The baseline is the bare page, unless another is named.\n")
    with sync_playwright() as playwright:
        browser = launch(playwright)
        print_table(measure(browser, repeats))
        with serving() as server:
            every_tab(
                Visitor(browser.new_context(viewport=SCREEN), server.url), engine.load("gpt2")
            )


if __name__ == "__main__":
    main()
