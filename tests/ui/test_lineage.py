"""“Compare models”, as the server sees it."""

from engine.figures import lineage
from tests.ui.runner import show, tab_names
from ui.server import library, stock


def test_every_change_links_to_a_tab_that_exists():
    for sight in (step.change.sight for step in lineage.STEPS):
        assert sight.tab in (None, *tab_names(sight.page))
        assert sight.page != "overview"  # which would stay scrolled down to this tab


def test_a_link_opens_its_page_with_the_models_own_example():
    shown = show("overview", model="tiny-encoder", text="a [MASK]", tab="family", change="experts")
    shown.press("See it in tiny-experts →")
    assert (shown.state.page, shown.view["model"]) == ("feed_forward", "tiny-experts")
    assert "MASK" not in shown.view["text"]


def test_it_offers_what_is_missing_and_opens_no_other_model(monkeypatch):
    opened, open_model = set(), library.open_model
    monkeypatch.setattr(stock, "is_ready", lambda name: name.startswith("tiny"))
    monkeypatch.setattr(library, "open_model", lambda name: opened.add(name) or open_model(name))
    shown = show("overview", model="tiny", tab="family", change="learned")
    assert shown.control("Get GPT-2 (548 MB) to see it →")["action"] == "download"
    assert "124,439,808" not in shown.text
    sizes = shown.set(sizes=1).text
    assert "124,439,808" in sizes and "243,136" in sizes and opened == {"tiny"}
