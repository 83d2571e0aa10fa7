"""Running a page without a browser, and keeping what it would have drawn."""

import html
import json
import re
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from streamlit.testing.v1 import AppTest

from ui import bridge, state
from ui.stages import STAGES

ROOT = Path(__file__).resolve().parents[2]
STAGE_PAGES = [name for name in STAGES if name not in ("training", "chat")]


@dataclass
class Shown:
    app: AppTest
    specs: dict

    @property
    def markup(self):
        return "".join(element.proto.body for element in self.app.get("html"))

    @property
    def text(self):
        return html.unescape(re.sub(r"<[^>]+>", "", self.markup))

    @property
    def view(self):
        return self.app.session_state["view"].values

    def run(self):
        def mount(key, spec, on_inbox=None):
            self.specs[key] = json.loads(bridge.encode(spec))

        # Looking through every installed package for components would take most of each run.
        scan = "streamlit.components.v2.manifest_scanner.scan_component_manifests"
        with patch.object(bridge, "mount", mount), patch(scan, list):
            self.app.run()
        faults = [(error.message, error.stack_trace[-3:]) for error in self.app.exception]
        assert not faults, (self.view, faults)
        return self

    def press(self, label):
        next(button for button in self.app.button if button.label == label).click()
        return self.run()


def show(stage, visitor="0" * 32, **view):
    app = AppTest.from_file(str(ROOT / STAGES[stage].script), default_timeout=120)
    app.session_state["view"] = state.View(visitor=visitor)
    app.query_params.update({name: str(value) for name, value in view.items()})
    return Shown(app, {}).run()


def tab_names(stage):
    source = (ROOT / STAGES[stage].script).read_text(encoding="utf-8")
    return re.findall(
        r'^ +"[^"]+": (\w+),$', source[source.rindex("layout.sections(") :], re.MULTILINE
    )
