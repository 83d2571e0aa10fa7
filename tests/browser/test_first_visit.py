"""While the large files are still on their way."""

from playwright.sync_api import expect


def test_there_is_something_to_read_and_a_chart_says_that_it_is_coming(user):
    page, held, asked = user.page, [], []
    page.on("request", lambda request: asked.append(request.url))
    page.route("**/static/js/index.*.js", lambda route: held.append(route), times=1)
    page.route("**/plotly.min.js", lambda route: held.append(route), times=1)
    page.goto(f"{user.root}/next_token?model=tiny", wait_until="commit")
    welcome = page.locator("#gf-welcome")
    expect(welcome).to_contain_text("Your sentence is cut into pieces")

    def release():
        while not held:
            page.wait_for_timeout(20)
        held.pop().continue_()

    release()
    coming = user.figure("probabilities").locator(".gf-coming")
    expect(coming).to_be_visible()
    expect(welcome).to_have_count(0)
    release()
    user.settle()
    expect(coming).to_have_count(0)

    asked.clear()
    user.open(model="tiny")  # the story needs nothing from Plotly's folder, and fetches nothing
    assert asked and not [url for url in asked if "plotly" in url]
