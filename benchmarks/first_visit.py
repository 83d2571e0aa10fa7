"""A phone's first visit on a slow link: when it has something to read, and when the figure."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from tests.browser.driver import launch, serving

# Lighthouse's "slow 4G": 1.6 Mbit/s down, 750 kbit/s up, and 150 ms for a round trip.
LINK = {"latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 93_750}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
STREAMLIT = (sys.executable, "-m", "streamlit", "run")
OURS = (  # more than a loading message, then the page's own title, then its figure
    "document.body?.innerText.split(/\\s+/).length > 40",
    "document.querySelector('.gf-frame') && document.querySelector('h1')",
    "document.querySelector('.st-key-hero :is(.gf-film, .gf-canvas) svg text')",
)
SLIDER = "document.querySelector('[role=slider], input[type=range]')"
BARE = (SLIDER, SLIDER, "document.querySelector('.js-plotly-plot .point')")
WATCH = """window.reached = [];
const checks = [%s], watch = setInterval(() => {
  checks.forEach((check, at) => check() && (reached[at] ??= performance.now()));
  if (reached.filter(Boolean).length === checks.length) clearInterval(watch), (window.done = true);
}, 25);"""
REQUESTS = """performance.getEntriesByType('resource')
  .map(it => [it.startTime, it.responseEnd, it.transferSize, it.name.split('/').pop()])"""


def visit(browser: Any, url: str, checks: Sequence[str], lists_requests: bool) -> list[float]:
    """With an empty cache. The seconds until each check holds, and the megabytes fetched."""
    with browser.new_context(**PHONE) as context:
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        devtools.send("Network.enable")
        devtools.send("Network.emulateNetworkConditions", {"offline": False, **LINK})
        page.add_init_script(WATCH % ", ".join(f"() => {check}" for check in checks))
        page.goto(url, wait_until="commit")
        page.wait_for_function("window.done", timeout=120_000, polling=200)
        requests = page.evaluate(REQUESTS)
        for began, ended, size, name in requests if lists_requests else ():
            print(f"{began:7,.0f} to {ended:6,.0f} ms {size:10,} bytes  {name}")
        megabytes = sum(request[2] for request in requests) / 1e6
        return [*(ms / 1000 for ms in page.evaluate("reached")), megabytes]


def main(argv: Sequence[str] | None = None) -> None:
    ways = ("bare", "streamlit", "launcher")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ways, default=ways)
    parser.add_argument("--requests", action="store_true", help="list when each file came")
    args = parser.parse_args(argv)
    print("A first visit at 1.6 Mbit/s and 150 ms. The target is something to read in 3 s.\n")
    print("| Server | Something to read | The page | Its figure | Files |\n|---|--:|--:|--:|--:|")

    def row(name: str, url: str, checks: Sequence[str] = OURS, repeats: int = args.repeats) -> None:
        visits = [visit(browser, url, checks, args.requests) for _ in range(repeats)]
        *times, size = map(statistics.median, zip(*visits, strict=True))
        print(
            f"| {name} | {' | '.join(f'{it:.1f} s' for it in times)} | {size:.1f} MB |", flush=True
        )

    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as away:
        browser = launch(playwright)
        if "bare" in args.only:
            script = str(Path(__file__).with_name("bare_page.py"))
            quiet = ("--browser.gatherUsageStats", "false")
            with serving(*quiet, command=(*STREAMLIT, script), cwd=away) as server:
                browser.new_page().goto(server.url)  # so that it has imported torch
                row("The bare page", server.url, BARE)
        if "streamlit" in args.only:
            with serving(command=(*STREAMLIT, "app.py")) as server:
                row("`streamlit run`, the visit that wakes it", server.url, repeats=1)
                row("`streamlit run`", server.url)
                row("`streamlit run`, a page with a plot", f"{server.url}/attention")
        if "launcher" in args.only:
            with serving() as server:
                row("`glassformer`, its first visit", server.url, repeats=1)
                row("`glassformer`", server.url)


if __name__ == "__main__":
    main()
