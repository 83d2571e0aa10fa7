"""What a reply costs, in a browser."""

from playwright.sync_api import expect

from tests.films import FLAWS


def test_the_film_and_a_tabs_own_film_keep_their_places(at):
    user = at("inference", model="tiny", text="We flew to Italy and ate", tab="bits")
    assert user.page.evaluate(FLAWS, 12.9) == []
    user.page.get_by_role("slider", name="Steps", exact=True).press("ArrowRight")
    user.settle()
    expect(user.page.locator(".st-key-hero .gf-words")).to_contain_text("works through 6 tokens")
    user.page.get_by_role("heading", name="2 bits: 202 kB").click()
    user.settle()
    expect(user.page.locator(".st-key-experiment .gf-words")).to_contain_text("name 4 levels")
    expect(user.page.locator(".gf-takeaway")).to_contain_text("In 2 bits")
    expect(user.page.locator(".st-key-hero .gf-words")).to_contain_text("works through 6 tokens")
