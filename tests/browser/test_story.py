"""The story and the player, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

import engine
from engine.figures import story
from tests.exhaustive import EXHAUSTIVE
from tests.films import FLAWS, GO_TO

LAST = len(story.BEATS)
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
# From inside the page, as the story would go on while a click was on its way.
PAUSE_AT_BEAT_2 = """() => {
  const pause = document.querySelector('.gf-film[data-beat="2"] [aria-label=Pause]');
  pause?.click();
  return pause !== null;
}"""


def caption(user):
    return user.page.get_by_role("status", name="Caption")


def slider(user):
    return user.page.get_by_role("slider", name="Story")


def shape(user, name, kind="*"):
    return user.page.locator(f'.gf-screen {kind}[data-name="{name}"]').first


def at_beat(user, number):
    expect(user.page.locator(".gf-film")).to_have_attribute("data-beat", str(number))
    expect(user.page).to_have_url(re.compile(rf"\bbeat={number}\b"))
    return user.settle()


def test_play_starts_from_the_whole_model_and_goes_on_by_itself(user):
    user.open(model="tiny")
    expect(caption(user)).to_contain_text("tiny expects “pizza”")
    user.page.get_by_role("button", name="Play", exact=True).click()
    user.page.wait_for_function(PAUSE_AT_BEAT_2)
    at_beat(user, 2).page.reload()
    expect(caption(user)).to_contain_text("cut into pieces")
    user.settle().page.get_by_text("Transcript").click()
    assert user.page.locator(".gf-film li").count() == LAST
    assert "beat" not in user.click("Show the whole model").view
    expect(caption(user)).to_contain_text("tiny expects")


def test_quick_keys_lose_no_step_and_need_no_server(visit, server):
    user = visit(server).open(model="tiny", beat=3)
    slider(user).focus()
    for key in ["ArrowRight"] * 9 + ["ArrowLeft"] * 2:
        user.page.keyboard.press(key)
    at_beat(user, 10).page.locator("h1").click()
    user.page.evaluate("WebSocket.prototype.send = () => {}")
    for key in ("PageDown", "ArrowRight", "PageDown", "PageUp"):
        user.page.keyboard.press(key)
    expect(caption(user)).to_contain_text("the higher its score")


def test_a_token_moves_to_its_next_place_under_the_thumb(user):
    user.open(model="tiny", beat=6)
    chip, track = shape(user, "token 3", "rect").element_handle(), slider(user).bounding_box()
    places = [chip.bounding_box()["x"]]
    user.page.mouse.move(track["x"] + track["width"] * 6.02 / LAST, track["y"] + 10)
    user.page.mouse.down()
    for beat in (6.15, 6.9):
        user.page.mouse.move(track["x"] + track["width"] * beat / LAST, track["y"] + 10)
        places.append(chip.bounding_box()["x"])
    user.page.mouse.up()
    assert places[0] > places[1] + 20 > places[2] + 40
    at_beat(user, 7)


def test_it_can_be_questioned(visit, server):
    user = visit(server, reduced_motion="reduce").open(model="gpt2", beat=story.number_of("query"))
    before = shape(user, "sum").text_content()
    shape(user, "weights").click(position={"x": 8, "y": 8})
    expect(shape(user, "sum")).not_to_have_text(before)
    expect(user.page.locator(".gf-tip")).to_contain_text("row 0, column 0")

    user.send(beat=story.number_of("temperature"))
    user.page.get_by_role("slider", name="Temperature").press("End")
    expect(shape(user, "chance 0 is")).to_have_text("0.1%")

    user.send(beat=story.number_of("other_heads"))
    grid = shape(user, "heads").bounding_box()
    user.page.mouse.click(
        grid["x"] + grid["width"] * 4.5 / 12, grid["y"] + grid["height"] * 11.5 / 12
    )
    expect(shape(user, "followed")).to_have_text("We followed block 4, head 11.")
    view = user.settle().click("Explore the heads →").view
    assert "/attention" in user.page.url and (view["layer"], view["head"]) == ("4", "11")
    user.click("Watch this stage")
    expect(caption(user)).to_contain_text("works out what to look for")


def test_a_new_prompt_is_told_at_the_same_beat(user):
    user.open(model="tiny", beat=story.number_of("chances")).type("We flew to Japan and ate")
    expect(caption(user)).to_contain_text("“sushi” gets")


def test_the_whole_model_is_redrawn_when_a_phone_is_turned(visit, server):
    user = visit(server, **PHONE).open("", model="tiny")
    for width, screen in ((390, "tall"), (1000, "wide"), (390, "tall"), (800, "wide")):
        user.page.set_viewport_size({"width": width, "height": 800})
        expect(user.page.locator(".gf-film")).to_have_attribute("data-screen", screen)
        user.type(f"the dog {width}")


def test_a_beat_is_redrawn_when_a_phone_is_turned(visit, server):
    user = visit(server, **PHONE).open("", model="tiny", beat=12)
    said = caption(user).inner_text()
    user.page.set_viewport_size({"width": 1000, "height": 390})
    expect(user.page.locator(".gf-film")).to_have_attribute("data-screen", "wide")
    assert caption(at_beat(user, 12)).inner_text() == said


def test_the_tour_plays_on_the_visitors_own_model_and_words(user):
    user.open("attention", model="gpt2", text="He was born in Tokyo, the capital of")
    user.click("Start here")
    expect(user.page.get_by_role("button", name="Pause")).to_be_visible()
    expect(caption(user)).to_contain_text("“Japan”")
    view = user.click("Next →").click("Next →").view
    assert (view["model"], view["off"]) == ("gpt2", "attention") and "Tokyo" in view["text"]


def test_a_clicker_goes_through_a_scenes_beats_and_then_on(visit, server):
    user = visit(server, **LAPTOP)
    user.open(model="gpt2", talk="lecture", scene=3, beats="1-3", present=1)
    assert user.page.evaluate(FLAWS, 18) == []
    assert slider(user).bounding_box()["y"] < 700
    for _ in range(2):
        user.page.keyboard.press("PageDown")
    assert at_beat(user, 3).view["scene"] == "3"
    user.page.keyboard.press("PageDown")
    expect(user.page).to_have_url(re.compile("tokenizer.*scene=4"))


def test_start_here_plays_even_from_the_first_beat(user):
    user.open(model="tiny", beat=1).click("Start here")
    expect(caption(user)).to_contain_text("cut into pieces")


def test_a_story_that_fails_to_arrive_is_asked_for_again(user):
    user.page.route("**/media/*", lambda route: route.fulfill(body="{"), times=1)
    user.open(model="tiny", beat=2)
    expect(caption(user)).to_contain_text("cut into pieces")


def test_the_saved_story_plays_offline(user, browser, tmp_path):
    user.open(model="tiny", text="We flew to Japan and ate </script>")
    with user.page.expect_download() as download:
        user.click("Save the story")
    download.value.save_as(tmp_path / "story.html")
    context = browser.new_context(offline=True)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("requestfailed", faults.append)
    page.goto((tmp_path / "story.html").as_uri())
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("status", name="Caption")).to_contain_text("cut into pieces")
    page.get_by_role("slider", name="Story").press("End")
    expect(page.get_by_role("status", name="Caption")).to_contain_text("Nobody wrote these")
    assert not faults and not page.locator("[data-event]").count()
    context.close()


def test_a_notebooks_frame_takes_its_pictures_height(browser, load_model):
    trace = load_model("tiny").trace("We flew to Italy and ate")
    page = browser.new_page(viewport={"width": 950, "height": 700})
    for name in ("attention", "next_token", "lens", "story"):
        page.set_content(getattr(engine.show, name)(trace)._repr_html_())
        frame = page.frames[1]
        expect(frame.locator(".gf-screen text").first).to_be_visible()
        frame.wait_for_function("Math.abs(document.documentElement.offsetHeight - innerHeight) < 2")
        assert frame.evaluate(FLAWS, 13) == []
    page.close()


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_nothing_overlaps_or_is_clipped(visit, server, load_model, screen):
    user = visit(server, reduced_motion="reduce", **screen).open(model="tiny")
    long = "When Mary and John went to the store, John gave an extraordinarily 東京 drink to"
    views = [{"model": name} for name in ("tiny", "gpt2", "bert", "smollm2", "tiny-translator")]
    views.append({"model": "gpt2", "text": long})
    for view in views if EXHAUSTIVE else views[screen is LAPTOP :: 2]:
        load_model(view["model"])
        user.send(**{"text": None, "beat": 1} | view)
        for beat in range(LAST, -1, -1):
            user.page.evaluate(GO_TO, beat)
            assert user.page.evaluate(FLAWS, 13) == [], (view, beat)
        assert user.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for stage, tab in (("feed_forward", None), ("layer_norm", None), ("attention", "steps")):
        user.send(stage, tab=tab)
        for beat in range(1 if tab else 0, 9):
            user.page.evaluate(GO_TO, beat)
            assert user.page.evaluate(FLAWS, 13) == [], (stage, beat)
