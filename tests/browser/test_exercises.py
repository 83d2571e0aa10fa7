"""A student and a teacher, in a real browser."""

import re
import shutil
import subprocess
from pathlib import Path

from engine.exercises import STAGES, for_stage, worksheet
from engine.figures.glossary import as_text
from tests.browser.driver import Visitor

ATTENTION = for_stage("attention", 7)
LINK = {"model": "tiny", "tab": "predict", "set": 7}


def test_a_student_works_quickly_in_two_tabs_and_comes_back(at):
    share, goal = ATTENTION["share"], ATTENTION["aim"]
    other_tab = at("attention", **LINK, exercise="change")
    user = Visitor(other_tab.context, other_tab.root).open("attention", **LINK, exercise="share")
    box = user.box("Your answer, to the nearest 1%")
    user.page.wait_for_function(
        "e => e.getBoundingClientRect().bottom < 768", arg=box.element_handle()
    )
    forgot = next(value for value, hint in share.mistakes if "√d_k" in hint)
    box.fill(f"{forgot:.2f}".replace(".", ","))
    box.press("Enter")
    box.fill("78")  # before the hint has come, which must not take it away
    assert "You forgot to divide by √d_k" in user.settle().text and box.input_value() == "78"
    box.press("Enter")
    user.page.get_by_role("button", name="Next exercise →").press("Enter")
    user.page.locator("h2:focus", has_text="3. Mix the values").wait_for()
    user.click("5. Make", "radio", exact=False)

    user.box("1st number").fill("-")
    user.sees("1st number: That can't be read")
    for label, value in zip(goal.boxes, goal.solution, strict=True):
        user.box(label).fill(value)
    user.sees("You reached the goal.")  # with no Enter
    assert "One share ✓" in user.settle().text
    user.box("4th number").press("ArrowUp")
    moved = goal.outcome([*goal.solution[:3], "1"])
    user.sees(moved.said)
    assert (
        user.settle().figure("goal").locator("svg").get_attribute("aria-label") == moved.picture.alt
    )

    assert "Right." in other_tab.click(ATTENTION["change"].right).text
    user.open("attention", model="tiny", tab="predict", exercise="aim")  # no set in this link
    assert "In set 7, you have done 3 of 5" in user.text
    assert user.box("4th number").input_value() == "1"
    user.page.close()
    other_tab.click("Clear my progress").click("Clear every set? Press again")
    assert other_tab.page.evaluate("localStorage['glassformer-progress']") == "{}"


def test_a_button_to_another_pages_tab_lands_on_it(at):
    user = at("attention", model="tiny", tab="predict", exercise="aim")
    user.click("Show the worked steps").click("Next: Feed-forward exercises →")
    title = user.page.locator("h2:focus", has_text="Which ones fire?")
    user.until(lambda: 0 < title.bounding_box()["y"] < 300)
    user.click("Clear my progress").click("Clear every set? Press again")


def test_a_teacher_saves_what_the_app_then_asks(at):
    user = at("worksheets", set=11, copies=2, stages="next_token")
    with user.page.expect_download() as saving:
        user.click("Save the worksheet")
    second_copy = as_text(Path(saving.value.path()).read_text("utf-8").split("<article")[2])
    at("next_token", model="tiny", tab="predict", exercise="heat").type("12", "Set")
    asked = user.page.locator(".gf-asked").inner_text()
    scores = user.page.locator(".gf-given").first.text_content()
    assert "Set 12" in second_copy and asked in second_copy and scores in second_copy


def test_any_one_stage_fills_one_sheet_and_no_exercise_is_split(browser, skip_or_fail):
    """Two pages a copy, so that printing on both sides never joins two students' work."""
    if not shutil.which("pdftotext"):
        skip_or_fail("pdftotext, of poppler-utils, is not on PATH")
    page = browser.new_page()
    first, *rest = (worksheet([stage], [7], "https://school.example/") for stage in STAGES)
    others = "".join(re.findall("<article.*</article>", "\n".join(rest)))
    page.set_content(first.replace("</main>", f"{others}</main>"))
    for size in ("A4", "Letter"):
        text = subprocess.check_output(
            ["pdftotext", "-layout", "-", "-"], input=page.pdf(format=size)
        )
        *pages, _ = text.decode().split("\f")
        assert len(pages) == 2 * len(STAGES)
        assert all(front.lstrip().startswith("Inside a Transformer") for front in pages[::2])
        assert all(re.match(r"\s*[-\w ]+ \d\. .* Set 7\n", back) for back in pages[1::2])
    page.close()
