"""A real server and a real browser, for tests, benchmarks and the manual's pictures."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

PATIENCE_SECONDS = 40  # for anything that a test waits for
ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
    # The address bar's pop-ups cost each new profile most of a second. This list replaces
    # Playwright's, so it also names what that turns off for steady navigation and a quiet network.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,MediaRouter,PaintHolding,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,OptimizationHints,"
    "NetworkTimeServiceQuerying",
]

IDLE = (
    "document.querySelector('.stApp')?.dataset.testScriptState === 'notRunning'"
    " && document.body.dataset.waiting !== 'true'"
)
# True once no script is running and every figure has been drawn.
SETTLED = f"""() => {{
  const quiet = {IDLE} && document.querySelector('.gf-frame') && document.querySelector('.gf')
    && [...document.querySelectorAll('.gf-host')].every(h => h.dataset.painted)
    && !document.querySelector('[data-testid=stSkeleton]');
  window.quietSince = quiet ? (window.quietSince ?? performance.now()) : undefined;
  // On a busy machine the time can pass while the page gets no turn, so frames are counted too.
  window.quietFrames = quiet ? (window.quietFrames ?? 0) + 1 : 0;
  return window.quietFrames > 3 && performance.now() - window.quietSince > 60;
}}"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, process, url, log):
        self.process, self.url, self._log = process, url, log

    @property
    def log(self):
        return Path(self._log.name).read_text()


@contextmanager
def serving(*flags, env=None, command=(sys.executable, "launch.py"), port=None, cwd=ROOT):
    port = port or free_port()
    options = [
        "--server.port",
        str(port),
        "--server.address",
        "127.0.0.1",
        "--server.headless",
        "true",
    ]
    with tempfile.NamedTemporaryFile("w") as log, tempfile.TemporaryDirectory() as data:
        process = subprocess.Popen(
            [*command, *options, *flags],
            cwd=cwd,
            env=os.environ | {"GLASSFORMER_DATA_FOLDER": data} | (env or {}),
            stdout=log,
            stderr=log,
        )
        server = Server(process, f"http://127.0.0.1:{port}", log)
        try:
            wait_for_port(port, process)
            yield server
        finally:
            process.kill()
            process.wait()


def wait_for_port(port, process):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.03)
    raise AssertionError(f"{process.args} did not start")


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


class Visitor:
    """One browser tab. `faults` collects what no page may ever do."""

    def __init__(self, context, root):
        self.context, self.root, self.faults = context, root, []
        self.page = page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        page.on("console", self._on_console)
        page.on("request", self._on_request)

    def _on_console(self, message):
        # Streamlit finds its root by also trying its health check under a deep link's path.
        if message.type == "error" and "_stcore/" not in message.location.get("url", ""):
            self.faults.append(f"console: {message.text} {message.location.get('url', '')}")

    def _on_request(self, request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob") and address.hostname != "127.0.0.1":
            self.faults.append(f"left loopback: {request.url}")

    def open(self, stage="", **view):
        path = "" if stage == "overview" else stage
        self.page.goto(f"{self.root}/{path}?{urlencode(view, quote_via=quote)}")
        return self.settle()

    def settle(self):
        self.page.evaluate("window.quietSince = window.quietFrames = undefined")
        self.page.wait_for_function(
            f"() => document.querySelector('[data-testid=stException]') || ({SETTLED})()"
        )
        self.faults += self.page.get_by_test_id("stException").all_inner_texts()
        assert not self.faults, self.faults
        return self

    def sees(self, text, **options):
        """Wait for these words. A chart, or the last run's leftovers, may hold them too."""
        self.page.get_by_text(text).filter(visible=True).first.wait_for(**options)
        return self

    def until(self, read):
        """Its first true value, for what the browser draws in its own time."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := read()):
            assert time.monotonic() < deadline, "it never came true"
            self.page.wait_for_timeout(30)
        return value

    def back(self):
        self.page.go_back()
        return self.settle()

    def send(self, stage=None, **view):
        self.emit(stage, **view)
        return self.settle()

    def emit(self, stage=None, **view):
        """Change the view as a click would, which is quicker than loading the page again."""
        event = {
            "set": {name: None if v is None else str(v) for name, v in view.items()},
            "page": stage,
        }
        self.page.evaluate(
            """event => {
              const button = document.body.appendChild(document.createElement('button'));
              button.dataset.event = JSON.stringify(event);
              button.click();
              button.remove();
            }""",
            event,
        )

    def click(self, name, role="button", exact=True):
        self.page.get_by_role(role, name=name, exact=exact).first.click()
        self.page.wait_for_timeout(100)
        return self.settle()

    def go(self, section, stage=None):
        """By the header, to a page of another section."""
        self.click(section, "link")
        return self.click(stage, "link") if stage else self

    def tab(self, name):
        return self.click(name, "tab")

    def type(self, text, into="Prompt"):
        box = self.page.get_by_label(into, exact=True)
        box.fill(text)
        box.press(
            "Control+Enter"
            if into not in ("Prompt", "Message") and box.evaluate("e => e.tagName") == "TEXTAREA"
            else "Enter"
        )
        self.page.wait_for_timeout(100)
        return self.settle()

    @property
    def view(self):
        return dict(parse_qsl(urlsplit(self.page.url).query, keep_blank_values=True))

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text()

    @property
    def prompt(self):
        return self.box("Prompt").input_value()

    def box(self, label):
        return self.page.get_by_label(label, exact=True)

    @property
    def tabs(self):
        return self.page.get_by_role("tab").all_inner_texts()

    def figure(self, key):
        return self.page.locator(f'[data-figure="{key}"], [data-film="{key}"]')

    def drawn(self, key, field, trace=0):
        """The numbers that Plotly really drew."""
        return (
            self.figure(key)
            .locator(".gf-canvas")
            .evaluate(
                """(chart, [field, trace]) => {
              const plain = v => v?.length === undefined || typeof v === 'string'
                ? v : Array.from(v, plain);
              return plain(chart._fullData[trace][field]);
            }""",
                [field, trace],
            )
        )

    def click_point(self, key, x, y, x_axis="xaxis", y_axis="yaxis"):
        chart = self.figure(key).locator(".gf-canvas")
        chart.scroll_into_view_if_needed()
        left, top = chart.evaluate(
            """(chart, [x, y, across, down]) => {
              const box = chart.getBoundingClientRect();
              const {[across]: h, [down]: v} = chart._fullLayout;
              return [box.left + h._offset + h.l2p(x), box.top + v._offset + v.l2p(y)];
            }""",
            [x, y, x_axis, y_axis],
        )
        self.page.mouse.move(left, top)
        self.page.wait_for_timeout(120)
        self.page.mouse.click(left, top)
        self.page.wait_for_timeout(50)
        return self.settle()
