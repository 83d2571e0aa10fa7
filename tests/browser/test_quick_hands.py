"""A person who doesn't wait, on a slow connection."""

import random
from urllib.parse import urlsplit

import pytest

from tests.browser.slow_link import slowed
from tests.exhaustive import only_when_exhaustive
from ui.stages import STAGES

# For each page: a tab, and the boxes on it, by label and by name in the link.
BOXES = {
    "tokenizer": ("Build a vocabulary", {"A sentence": "first", "Training text": "corpus"}),
    "positions": ("Cat and mouse", {"A sentence": "first", "The same words, reordered": "second"}),
    "embeddings": ("Neighbours", {"Words to compare": "compare"}),
    "attention": ("Another sentence", {"Second prompt": "other"}),
    "block": ("Switchboard", {}),
}
SWITCHES = {
    "positions": "positions",
    "causal mask": "mask",
    "scaling of embeddings": "embedding_scale",
}
WORDS = ["the", "cat", "dog", "ate", "pizza", "mouse", "chased"]


@pytest.fixture
def slow_user(visit, server):
    with slowed(server.url, seconds=0.12) as address:
        yield (user := visit(address))
        user.page.goto("about:blank")


def stage_of(user):
    return urlsplit(user.page.url).path.strip("/") or "overview"


class Hurried:
    """Does random things without waiting for any answer, and notes what should come of them."""

    def __init__(self, user, seed):
        self.user, self.page, self.rng = user, user.page, random.Random(seed)
        self.trail, self.prompt, self.off, self.typed = [stage_of(user)], user.prompt, set(), {}

    def go(self, stage=None):
        stage = stage or self.rng.choice([*BOXES, "overview", "next_token"])
        here, there = STAGES[self.trail[-1]], STAGES[stage]
        if there.section != here.section:
            self.page.get_by_role("link", name=there.section, exact=True).click()
            self.trail.append(stage_of(self.user))
        if stage != self.trail[-1]:
            self.page.get_by_role("link", name=there.label, exact=True).click()
            self.trail.append(stage)

    def back(self):
        if len(self.trail) > 1:
            self.trail.pop()
            self.page.go_back()

    def type_on(self):
        word = f" {self.rng.choice(WORDS)}"
        self.user.box("Prompt").focus()
        self.page.keyboard.press("End")
        self.page.keyboard.type(word)
        self.prompt += word

    def reach_experiment(self, stage):
        """Waits only until there is something to click."""
        self.go(stage)
        self.page.get_by_role("heading", name=STAGES[stage].label, level=1).wait_for()
        self.page.get_by_role("tab", name=BOXES[stage][0], exact=True).click()

    def fill_boxes(self):
        stage = self.rng.choice([stage for stage, (_, boxes) in BOXES.items() if boxes])
        self.reach_experiment(stage)
        for label, name in BOXES[stage][1].items():
            self.typed[stage, label, name] = text = " ".join(self.rng.sample(WORDS, 3))
            self.user.box(label).click()
            self.page.keyboard.press("Control+a")
            self.page.keyboard.type(text)  # and no Enter

    def flip(self):
        self.reach_experiment("block")
        for label in self.rng.sample(sorted(SWITCHES), 2):
            self.page.get_by_role("switch", name=f"Switch off {label}").click()
            self.off ^= {SWITCHES[label]}


@pytest.mark.parametrize("seed", [only_when_exhaustive(0), 1])
def test_a_hurried_person_loses_nothing(slow_user, seed):
    user = slow_user.open("block", model="tiny", text="the")
    person = Hurried(user, seed)
    moves = [person.go, person.back, person.type_on, person.type_on, person.fill_boxes, person.flip]
    for move in person.rng.sample(moves * 4, len(moves) * 4):
        move()
        user.page.wait_for_timeout(person.rng.choice([0, 0, 40, 150]))
    user.page.keyboard.press("Tab")
    user.settle()
    assert stage_of(user) == person.trail[-1]
    current = user.page.locator("nav [aria-current]").last
    assert current.inner_text() == STAGES[person.trail[-1]].label
    assert user.prompt == user.view["text"] == person.prompt
    assert set(filter(None, user.view.get("off", "").split(","))) == person.off
    for (stage, label, name), text in person.typed.items():
        assert user.send(stage).view[name] == text == user.box(label).input_value()


def test_keys_typed_during_a_change_of_page_arrive_and_back_keeps_them(slow_user):
    user = slow_user.open("tokenizer", model="tiny", text="the")
    user.box("Training text").fill("my own words")
    user.page.get_by_role("link", name="Embeddings", exact=True).click()
    user.box("Prompt").click()
    user.page.keyboard.type(" cat chased the mouse", delay=40)
    assert user.settle().back().prompt == "the cat chased the mouse"
    assert user.box("Training text").input_value() == "my own words"
    user.page.go_forward()
    assert stage_of(user.settle()) == "embeddings"


def test_five_quick_presses_move_five_scenes(slow_user):
    user = slow_user.open(model="tiny", talk="lecture", scene=13)
    for _ in range(5):
        user.page.keyboard.press("ArrowRight")
        user.page.wait_for_timeout(300)
    assert user.settle().view["scene"] == "18"


def test_a_reply_goes_on_through_clicks_and_a_second_message(user, load_model):
    load_model("smollm2")

    def replies(impatient):
        for said in ("Write a story about me", "Go on"):
            user.box("Message").fill(said)
            user.page.keyboard.press("Enter")
            user.page.locator(".gf-shaded").nth(2).wait_for()
            if impatient:
                user.page.get_by_role(
                    "tab", name="Settings" if said == "Go on" else "Predict"
                ).click()
            else:
                user.settle()
        return user.settle().page.locator(".gf-said").all_inner_texts()

    user.open("chat", heat=1, max_tokens=30)
    patient = replies(impatient=False)
    user.click("New conversation")
    assert len(patient) == 4 and replies(impatient=True) == patient


def test_a_live_chart_gives_its_csv_every_time_and_can_be_left_at_any_moment(slow_user):
    user = slow_user.open("training", steps=100_000).click("Train")
    for pause in (0, 250, 500, 750):
        user.page.wait_for_timeout(pause)
        with user.page.expect_download():
            user.figure("loss").get_by_role("button", name="Download as CSV").click()
    for pause in (500, 750):
        user.page.wait_for_timeout(pause)
        assert user.go("Stages", "Block").figure("wiring").count()
        user.go("Labs", "Training")
    user.click("Stop")


def test_a_reload_on_the_way_to_a_page_keeps_its_settings(slow_user):
    user = slow_user.open("tokenizer", model="tiny", corpus="my own words").click("Block", "link")
    user.page.get_by_role("link", name="Tokenizer").click()
    user.page.reload()
    assert user.settle().box("Training text").input_value() == "my own words"


def test_a_figure_that_the_browser_holds_is_not_sent_again_and_a_lost_one_is(user):
    arrived = []
    user.page.on("websocket", lambda socket: socket.on("framereceived", arrived.append))

    def is_sent_on(action):
        arrived.clear()
        action()
        return any(b'"key":"all-heads"' in message for message in arrived)

    user.open("attention", model="gpt2", layer=1, heads=1)
    first = user.figure("all-heads").inner_html()
    assert is_sent_on(lambda: user.send(layer=2))
    assert not is_sent_on(lambda: user.send(layer=1))
    assert user.figure("all-heads").inner_html() == first

    second = user.send(layer=2).figure("all-heads").inner_html()
    user.send(layer=1).page.evaluate(
        """async () => {
          const loaded = performance.getEntriesByType('resource').map(it => it.name);
          const { held } = await import(loaded.find(name => name.endsWith('/held.js')));
          addEventListener('click', () => held.clear(), { once: true });  // once it has been told
        }"""
    )
    assert is_sent_on(lambda: user.send(layer=2))
    assert user.figure("all-heads").inner_html() == second != first
