"""Running a page without a browser, and keeping what it would have drawn."""

import html
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qsl

import msgspec
from streamlit.testing.v1 import AppTest

from engine.figures.markup import button, event, tag
from tests.films import beats_of
from ui.host import bridge
from ui.stages import STAGES
from ui.view import lesson

ROOT = Path(__file__).resolve().parents[2]
STAGE_PAGES = [name for name in STAGES if lesson.named(name).needs != "nothing"]  # with a prompt
WITHOUT_JOBS = [name for name in STAGES if name not in ("training", "chat")]


@dataclass
class Shown:
    app: AppTest
    hello: bridge.Hello
    specs: dict = field(default_factory=dict)
    served: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    @property
    def markup(self):
        """Without the glossary's definitions, which stay closed until they are asked for."""
        drawn = "".join(element.proto.body for element in self.app.get("html"))
        for beat in (self.beat(key[5:]) for key in self.specs if key.startswith("film-")):
            drawn += str(tag("p", beat.text, beat.link and button(*beat.link)))
        return re.sub(r"<span popover.*?</span>", "", drawn)

    def beat(self, key="overview"):
        """The one that the player shows."""
        spec = self.specs[f"film-{key}"]
        if not spec["beat"]:
            return beats_of(spec["poster"])[0]
        return beats_of(spec.get("reel") or self.served[spec["address"]])[spec["beat"] - 1]

    @property
    def text(self):
        return html.unescape(re.sub(r"<[^>]+>", "", self.markup))

    @property
    def frame(self):
        return self.specs["frame"]

    @property
    def around(self):
        """The text of the header, the picker and any dialog."""
        return html.unescape(
            re.sub(r"<[^>]+>", "", "".join(filter(None, self.frame["parts"].values())))
        )

    @property
    def state(self):
        return self.app.session_state["tab"].view

    @property
    def mirrored(self):
        return self.specs.get("end", self.frame)

    @property
    def view(self):
        """What the address bar holds."""
        return dict(parse_qsl(self.mirrored["query"], keep_blank_values=True))

    def figure(self, key):
        return self.specs[f"figure-{key}"]

    def run(self):
        def mount(key, spec):
            if key == "frame":
                self.specs.clear()
            self.specs[key] = json.loads(bridge.encode(spec))

        def serve_file(name, data):
            self.served[name] = data
            return name

        # Looking through every installed package for components would take most of each run.
        scan = "streamlit.components.v2.manifest_scanner.scan_component_manifests"
        with (
            patch.object(bridge, "mount", mount),
            patch.object(bridge, "inbox", lambda: bridge.Inbox(self.events, self.hello)),
            patch.object(bridge, "serve_file", serve_file),
            patch(scan, list),
            patch("streamlit.runtime.context._get_client_context", lambda: None),  # a slow mock
        ):
            self.app.run()
        faults = [(error.message, error.stack_trace[-3:]) for error in self.app.exception]
        assert not faults, (self.state.values, faults)
        return self

    def send(self, *events):
        """All in one message, as when a person is quicker than the server."""
        for each in events:
            sent = {"on": self.state.page, **each, "number": len(self.events) + 1}
            self.events.append(msgspec.convert(sent, bridge.Event))
        return self.run()

    def set(self, page=None, **view):
        return self.send({**event(view), "page": page})

    def control(self, label):
        """The event of the first button, switch or menu entry with this text."""
        markup = self.markup + "".join(filter(None, self.frame["parts"].values()))
        for found in re.finditer(
            r'<(button|option|a) [^>]*?(?:data-event|value)="({[^"]+)"[^>]*>(.*?)</\1>', markup
        ):
            if html.unescape(re.sub(r"<[^>]+>", "", found[3])) == label:
                return json.loads(html.unescape(found[2]))
        raise AssertionError(f"no control {label!r}")

    def press(self, *labels):
        return self.send(*map(self.control, labels))


def show(stage, visitor="0" * 32, memory="", talk_file="", **view):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    if stage != "overview":
        app.switch_page(STAGES[stage].script)
    app.query_params.update({name: str(value) for name, value in view.items()})
    return Shown(app, bridge.Hello(visitor, "http://127.0.0.1/", memory, talk=talk_file)).run()


def tab_names(stage):
    return [experiment.name for experiment in lesson.named(stage).experiments]
