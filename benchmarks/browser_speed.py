"""From an action to its paint in Chromium, against a budget or beside a bare Streamlit page."""

import argparse
import csv
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import engine
from engine.lazy import cached_property
from tests.browser.driver import IDLE, Visitor, launch, serving
from tests.ui.runner import STAGE_PAGES
from ui.stages import STAGES

from .prompts import fresh_prompt
from .timing import Budgeted, Row, print_table

FRAME = 0.033
SCREEN = {"width": 1366, "height": 768}
# Methods of `Bench`. Those with budgets come first, so that there are only two tables.
GROUPS = ("start", "frames", "training", "choosing", "prompt", "heads", "pages")
SLIDERS: list[tuple[str, dict[str, object], list[str]]] = [
    ("next_token", {}, ["Temperature"]),
    ("positions", {"tab": "fingerprint", "waves": 1}, ["Numbers", "Places", "Slowness", "Place"]),
    ("attention", {"tab": "scaling"}, ["Numbers in a key (d_k)"]),
    ("positions", {"tab": "rotation", "model": "smollm2"}, ["Move both tokens later by"]),
]
HOVERS = [
    ("overview", "the overview", "[data-film=overview] [data-lane]"),
    ("attention", "a heatmap", "[data-figure=attention] .nsewdrag"),
]
ALL_PAINTED = (
    f"performance.now() > since + 30 && {IDLE}"
    " && !document.querySelector('.gf-host:not([data-painted])')"
)
MAIN_PAINTED = "document.querySelector('[data-figure], [data-film]')?.dataset.painted > since"
# Resolves with the milliseconds from the next key or click until `ready` holds and is painted.
STOPWATCH = """ready => {
  const check = new Function('since', `return ${ready}`);
  window.lap = new Promise((done, fail) => {
    setTimeout(fail, 60000, `Never true: ${ready}`);
    const start = ({ timeStamp: since }) => {
      for (const kind of ['keydown', 'click']) removeEventListener(kind, start, true);
      const poll = () => requestAnimationFrame(() =>
        check(since) ? setTimeout(() => done(performance.now() - since)) : poll());
      poll();
    };
    for (const kind of ['keydown', 'click']) addEventListener(kind, start, true);
  });
}"""
# Typed as Enter goes down, so that the pause after typing can't start the pass early.
TYPE_WITH_ENTER = """(box, text) => addEventListener(
  'keydown', () => { box.value = text; box.oninput(); }, { capture: true, once: true })"""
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
      for (const kind of ['pointerover', 'pointermove', 'mousemove'])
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


def dragging(user: Visitor, slider: str) -> Budgeted:
    taken = user.page.evaluate(SWEEP, [f'input[aria-label="{slider}"]', True]) / 1000
    return Budgeted(f"A frame while dragging “{slider}”", taken, FRAME)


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
    user.box("Prompt").fill(f"My own words, number {began:.0f}")
    user.page.keyboard.press("Enter")
    user.page.get_by_role("button", name="·words", exact=True).wait_for()
    user.page.locator("[data-figure=probabilities][data-painted]").wait_for()
    user.settle()
    taken = time.perf_counter() - began
    user.context.close()
    return taken, sum(sizes) / 1e6


class Bench:
    """Each group of rows gets a new server and visitor, so that none inherits what another left."""

    def __init__(self, browser: Any, stack: ExitStack, repeats: int) -> None:
        self.browser, self.stack, self.repeats = browser, stack, repeats
        self.model = engine.load("gpt2")

    @contextmanager
    def visitor(self) -> Iterator[Visitor]:
        with self.browser.new_context(viewport=SCREEN) as context, serving() as server:
            yield Visitor(context, server.url)

    @cached_property
    def bare(self) -> Callable[[], float]:
        return self.stack.enter_context(bare_page(self.browser))

    def beside_bare(self, work: str, attempt: Callable[[int], float], most: float) -> Row:
        """Both pages take turns, so that noise falls on both. The first turn isn't counted."""
        turns = [(attempt(n), self.bare()) for n in range(self.repeats + 1)][1:]
        ours, baseline = map(statistics.median, zip(*turns, strict=True))
        return Row(work, ours, baseline, 1 / most)

    def start(self) -> Iterator[Budgeted]:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import torch, streamlit"], check=True)
        imports, began = time.perf_counter() - began, time.perf_counter()
        with self.visitor() as user:
            user.open()
            work = "Start to first figure (budget: imports + 4 s)"
            yield Budgeted(work, time.perf_counter() - began, imports + 4)
            seconds, megabytes = sorted(first_visit(self.browser, user.root) for _ in range(3))[1]
            yield Budgeted(f"First visit, {megabytes:.1f} MB of 7", seconds, 4)

    def frames(self, user: Visitor) -> Iterator[Budgeted]:
        engine.load("smollm2")  # downloads it if need be
        for stage, view, sliders in SLIDERS:
            user.open(stage, **{"model": "gpt2", "text": fresh_prompt(self.model, 8), **view})
            yield from (dragging(user, slider) for slider in sliders)
        for stage, what, selector in HOVERS:
            user.open(stage, model="gpt2", text=fresh_prompt(self.model, 12))
            taken = user.page.evaluate(SWEEP, [selector, False]) / 1000
            yield Budgeted(f"A frame while hovering on {what}", taken, FRAME)

    def training(self, user: Visitor) -> Iterator[Row | Budgeted]:
        def seconds_on_steps() -> float:
            user.page.get_by_text("Finished.").wait_for(timeout=300_000)
            with user.page.expect_download() as download:
                user.settle().send(tab="files").click("Download the metrics (CSV)")
            rows = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
            return float(list(rows)[-1]["seconds"])

        user.open("training")
        beaten = (
            "(([, held, , pairs]) => pairs && held.y.at(-1) < pairs.y[0])"
            "(document.querySelector('[data-figure=loss] .gf-canvas')._fullData)"
        )
        taken = lap(
            user.page, beaten, user.page.get_by_role("button", name="Train", exact=True).click
        )
        yield Budgeted("Train, until the bigram baseline is beaten", taken, 5)
        watched = seconds_on_steps()
        yield dragging(user.send(tab="time_machine"), "Step")
        user.send(tab="data")
        user.click("Train a new model").page.goto("about:blank")
        time.sleep(watched + 2)
        user.open("training")
        yield Row(
            "The default run, watched (baseline: unwatched)", watched, seconds_on_steps(), 0.85
        )

    def choosing(self, user: Visitor) -> Iterator[Row]:
        page = user.page

        def click(among: Any, turn: int) -> float:
            return lap(page, MAIN_PAINTED, among.nth(1 + turn % 11).click)

        layers = page.get_by_role("radiogroup", name="Block").get_by_role("radio")
        for what, stage, among in (
            ("a head", "attention", user.figure("all-heads").locator(".gf-target")),
            ("a layer", "feed_forward", layers),
            ("a layer", "layer_norm", layers),
            ("a token", "overview", page.locator("[data-film] [data-event*=token]")),
            ("a token", "block", page.locator(".gf-frame button.gf-chip")),
        ):
            user.open(stage, model="gpt2", text=fresh_prompt(self.model, 32), heads=1)
            work = f"Choosing {what} on {stage}, 32 tokens"
            yield self.beside_bare(work, partial(click, among), 0.75)

    def prompt(self, user: Visitor) -> Iterator[Row]:
        def enter(_: int) -> float:
            user.box("Prompt").focus()
            user.box("Prompt").evaluate(TYPE_WITH_ENTER, fresh_prompt(self.model, 8))
            return lap(
                user.page, painted("probabilities"), partial(user.page.keyboard.press, "Enter")
            )

        user.open("next_token", model="gpt2")
        yield self.beside_bare("A new 8-token GPT-2 prompt", enter, 1.25)

    def heads(self, user: Visitor) -> Iterator[Row]:
        def draw(size: int, _: int) -> float:
            text = fresh_prompt(self.model, size)
            user.send("block", text=text)  # traced, but no head drawn
            user.send("attention", text="a", heads=1)
            return lap(user.page, painted("all-heads"), lambda: user.emit(text=text))

        user.open("block", model="gpt2")
        for size, most in ((32, 1), (256, 3)):
            work = f"All 144 heads, {size} tokens, trace in hand"
            yield self.beside_bare(work, partial(draw, size), most)

    def pages(self, user: Visitor) -> Iterator[Row]:
        labels = [stage.label for stage in STAGES.values() if stage.beat][1:]  # all with a figure

        def change(turn: int) -> float:
            link = user.page.get_by_role("link", name=labels[turn % len(labels)], exact=True)
            return lap(user.page, MAIN_PAINTED, link.click)

        user.open("block", model="gpt2")
        for label in labels:  # so that every lesson has been imported
            user.click(label, "link")
        user.send(text=fresh_prompt(self.model, 8))
        yield self.beside_bare("Changing page", change, 2)

    def rows(self, groups: Sequence[str]) -> Iterator[Row | Budgeted]:
        if "start" in groups:
            yield from self.start()
        for group in GROUPS[1:]:
            if group in groups:
                with self.visitor() as user:
                    yield from getattr(self, group)(user)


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


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--only", nargs="+", choices=[*GROUPS, "tabs"], default=[*GROUPS, "tabs"])
    args = parser.parse_args(argv)
    print("In the browser. The baseline is the bare page, unless another is named.\n")
    with sync_playwright() as playwright, ExitStack() as stack:
        bench = Bench(launch(playwright), stack, args.repeats)
        print_table(bench.rows(args.only))
        if "tabs" in args.only:
            with bench.visitor() as user:
                every_tab(user, bench.model)


if __name__ == "__main__":
    main()
