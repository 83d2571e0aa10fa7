"""/inference says what the engine finds, shares its work, and can be stepped through."""

import math
import threading

import pytest

from engine import InputError, inference
from engine.analysis.inference import caching, rounding
from engine.figures.film.frame import TALL, WIDE
from engine.figures.film.reel import reel
from engine.figures.inference import amounts, bits, tree
from engine.figures.inference.cache import CacheFilm
from engine.figures.markup import action, percent
from engine.run import beams
from engine.run.reading import Start
from tests.engine.small_models import small_model
from tests.films import assert_fits, beats_of
from tests.saved_talks import saved, scene
from tests.ui.runner import show
from ui.lessons.inference import running
from ui.server import passes, stock
from ui.widgets.film import UNDER_A_HEADLINE

ITALY = {"model": "tiny", "text": "We flew to Italy and ate"}
FULL = "the cat chased the mouse and the dog " * 8


def test_the_film_counts_the_tokens_and_shows_equal_numbers(load_model):
    shown = show("inference", **ITALY)
    assert f"through {6 + 4} tokens, not {6 + 7 + 8 + 9 + 10}" in shown.text
    same = shown.set(step="same").beat("cache")
    key = load_model("tiny").trace(ITALY["text"])["3.attention.keys"][0, -1, :10].tolist()
    for which in ("first", "last"):
        assert same.values(f"{which} key") == pytest.approx(key, rel=0.01)
    assert "2.0 kB for each token" in shown.set(step="memory").text  # 2 × 4 blocks × 64 × 4 bytes
    assert "through 7 tokens, not 25" in shown.set(step=None, token=2).text


@pytest.mark.parametrize("length", [1, 2, 13, 90])
def test_every_beat_fits_both_screens(length):
    model = small_model("rotary")
    start = Start(model, tuple(4 + at % 20 for at in range(length)))
    *_, done = caching.both_ways(start, 5)
    *_, search = beams.search(start, 5, 1 + length % 4)
    steps = [[*model.generate(start.prompt, 5, heat, seed=1)] for heat in (0, 5)]
    films = {
        UNDER_A_HEADLINE: CacheFilm(model, start.ids, done).beats,
        bits.HEIGHT: bits.beats(rounding.corner(model)),
        tree.HEIGHT: tree.Tree(model, "a", *steps, search).beats,
    }
    for height, beats in films.items():
        screens = [WIDE._replace(height=height), TALL]
        for beat in beats_of(reel([*beats.values()], screens)):
            assert_fits(beat, screens)
    (shares,) = beats_of(reel([films[UNDER_A_HEADLINE]["share"]]))
    assert "this model's heads share, and the cache is 2 times smaller" in shares.text


def test_a_time_is_called_faster_only_if_it_is():
    said = [amounts.speed(1, after) for after in (0.02, 0.5, 0.95, 1.05, 1.5)]
    assert said == [
        "50 times as fast",
        "2.0 times as fast",
        *["about as fast"] * 2,
        "1.5 times as slow",
    ]


def test_each_experiment_ends_in_what_the_engine_finds(load_model):
    model, text = load_model("tiny"), "The cat"
    shown = show("inference", model="tiny", text=text, tab="search", beams=4)
    best = inference.beams(model, text, 5, 4, length_penalty=0)[0]
    assert best.text in shown.text and best.text != "".join(model.generate(text, 5, 0))
    assert "a likelier text than greedy" in shown.text
    chance = math.exp(best.log_chance)
    assert f"1 in {1 / chance:.2g} " in shown.text or f"of {percent(chance)} " in shown.text
    assert "the same text as greedy" in shown.set(beams=1).text

    *_, found = rounding.written(Start(model, tuple(model.encode(text))), 1)
    assert "In 2 bits the model shrinks from 915 kB to 202 kB" in shown.set(tab="bits", bits=2).text
    assert f"to {percent(found.predictions[2].favourite)} and" in shown.text

    rounds = inference.guess_ahead(load_model("tiny-experts"), model, text, 20, 3).rounds
    shown.set(tab="draft", model="tiny-experts", ahead=3)
    assert f"{sum(it.accepted for it in rounds)} of " in shown.text
    assert f"the very same text in {len(rounds)} passes in place of 20" in shown.text

    shown.set(tab="bill", context=100_000)
    assert "After 2,048 tokens, one more from GPT-3 takes 359 billion operations" in shown.text
    assert "at 2,048 tokens (its limit)" in shown.text and "pace here" not in shown.text
    assert "After 100,000 tokens" in shown.set(versus="llama-8b").text


@pytest.mark.parametrize(
    ("view", "says"),
    [
        ({"model": "tiny-encoder"}, "can't continue a text, so it writes no reply.Use tiny"),
        ({"text": FULL}, "There is no room for a reply"),
        ({"off": "mask"}, "there is no cache"),
        ({"off": "mask", "tab": "draft"}, "one pass can't check them"),
    ],
)
def test_what_cannot_be_done_is_said(view, says):
    assert says in show("inference", **ITALY | view).text


def test_gpt2_offers_its_drafter(monkeypatch):
    monkeypatch.setattr(stock, "is_ready", lambda name: name != "distilgpt2")
    shown = show("inference", model="gpt2", text="The", tab="draft", only=1)
    assert shown.control("Download it (353 MB)") == action("download", "distilgpt2")


def test_a_crowd_shares_one_piece_of_work_and_its_failure(monkeypatch):
    monkeypatch.setattr(running, "TURN_SECONDS", 0)
    monkeypatch.setattr(passes, "stop_if_superseded", lambda: None)
    made, heard = [], []

    def work():
        for number in range(200):
            made.append(number)
            yield number
        raise InputError("It ran out.")

    def follow():
        with pytest.raises(InputError) as caught:
            while shared.go_on():
                pass
        heard.append(str(caught.value))

    shared = running._Work(work, size=0)
    crowd = [threading.Thread(target=follow) for _ in range(6)]
    for act in (threading.Thread.start, threading.Thread.join):
        for each in crowd:
            act(each)
    assert made == [*range(200)] and heard == ["It ran out."] * 6


def test_a_clicker_steps_through_a_film_and_then_starts_the_writing():
    shown = show("inference", **ITALY, present=1)
    assert shown.send(*[action("clicker", "on")] * 2).view["step"] == "again"
    assert shown.send(action("clicker", "back")).view["step"] == "read"
    assert "the text" not in shown.set(tab="bits").text.split("In 4 bits")[-1]
    assert "; the text" in shown.press("Let each write on").text
    assert "film-bits" in shown.send(action("clicker", "back")).specs
    assert "write" not in shown.set(write=1).set(text="The cat").view
    talk = saved(scene("inference", **ITALY), scene("inference", tab="bits", **ITALY))
    assert [talk.pieces(at, "film")[0]["stretch"] for at in (0, 1)] == [[0, 7], [1, 5]]
    assert "; the text" in talk.text(1)
