import html
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.ui.runner import show
from ui.stages import STAGES
from ui.view.privacy import Private

ITALY = {"model": "tiny", "text": "We flew to Italy and ate"}
SHARE = {"action": "dialog", "argument": "share"}


def full_view(shown):
    address = urlsplit(html.unescape(re.search(r'href="([^"]+)" target', shown.markup)[1]))
    return address.path, dict(parse_qsl(address.query))


def iframe(shown):
    copied = html.unescape(re.findall(r'data-copy="([^"]+)"', shown.frame["parts"]["dialog"])[1])
    assert re.fullmatch(r'<iframe( \w+="[^"<>]*")+></iframe>', copied)
    return {name: html.unescape(value) for name, value in re.findall(r'(\w+)="(.*?)"', copied)}


@pytest.mark.parametrize("stage", [stage for stage in STAGES if stage != "chat"])
def test_any_page_can_stand_alone(stage):
    shown = show(stage, only=1, talk="tour", present=1, **ITALY)
    assert not any(shown.frame["parts"].values()) and shown.frame["text"] is None
    assert "tablist" not in shown.markup and "gf-way-on" not in shown.markup
    path, view = full_view(shown)
    assert path == STAGES[stage].path[1:] and view.items() >= ITALY.items()
    assert not view.keys() & {"only", "talk", "present"}


def test_a_tab_stands_without_the_main_figure_unless_that_starts_its_work():
    shown = show("attention", only=1, tab="arcs", off="mask", **ITALY)
    assert {key for key in shown.specs if key.startswith("figure-")} == {"figure-arcs"}
    assert "causal mask" in shown.around and "Show the main figure" not in shown.text
    assert show("training", visitor="e" * 32, only=1, tab="inside").control("Train")
    assert "figure-loss" not in show("training", visitor="e" * 32, only=1, tab="without").specs


def test_an_embed_can_start_again():
    shown = show("next_token", only=1, temperature=2, **ITALY)
    first = shown.view
    assert "Start again" not in shown.text
    assert "and ate pizza" in shown.press("pizza").set("block", layer=3).text
    assert shown.press("Start again").view == first and shown.state.page == "next_token"
    assert "Start again" not in shown.text


def test_share_offers_the_iframe():
    text = '"><script>&amp; é'
    shown = show("attention", model="tiny", text=text, tab="arcs", talk="tour").send(SHARE)
    shown.state.root = "https://school.example/tools/glass/"
    given = iframe(shown.run())
    address = urlsplit(given["src"])
    assert given["title"] == "Glassformer: Attention: Who looks at whom"
    assert address.path == "/tools/glass/attention"
    wanted = {"model": "tiny", "text": text, "only": "1", "embed": "true"}
    assert dict(parse_qsl(address.query)) == wanted | {"tab": "arcs"}
    shown.state.root = "https://glass.streamlit.app/~/+/"
    address = urlsplit(iframe(shown.press("Show the open experiment, not the main figure"))["src"])
    assert (address.path, dict(parse_qsl(address.query))) == ("/attention", wanted)


def test_private_text_goes_into_an_iframe_only_when_its_owner_says_so():
    shown = show("block", model="tiny", text="my secret diary")
    shown.state.private = Private("my secret diary", "my secret diary")
    assert "secret" not in iframe(shown.send(SHARE))["src"]
    assert "secret" in iframe(shown.press("Put it in the link"))["src"]
