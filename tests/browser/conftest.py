import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import CHROMIUM, PATIENCE_SECONDS, Visitor, launch, serving
from ui.view import lesson


@pytest.fixture(scope="package")
def browser(skip_or_fail):
    if not CHROMIUM:
        skip_or_fail("Chromium is not on PATH")
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="package")
def server(browser, load_model):
    load_model("gpt2")
    with serving() as running:
        yield running
        assert "Traceback" not in running.log


@pytest.fixture
def visit(browser):
    """`visit(server)` is a new person, with a browser profile of their own."""
    visitors = []

    def new(where, **options):
        context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}, **options})
        visitors.append(Visitor(context, getattr(where, "url", where)))
        return visitors[-1]

    yield new
    for visitor in visitors:
        visitor.context.close()
    assert not [fault for visitor in visitors for fault in visitor.faults]


@pytest.fixture
def user(visit, server):
    return visit(server)


@pytest.fixture(scope="package")
def regular(browser, server):
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    yield Visitor(context, server.url).open(model="tiny")
    context.close()


@pytest.fixture
def at(regular):
    """`at(stage, **view)` moves one long-lived tab there, which is quicker than a new visit."""

    def go(stage, **view):
        regular.faults.clear()
        return regular.send(stage, **dict.fromkeys(lesson.named(stage).declared) | view)

    return go
