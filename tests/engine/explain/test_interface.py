"""What `engine.explain` makes of the words that people give it, and what it gives back."""

import html
import re
import subprocess
import sys

import pytest
import torch
from pytest import approx

from engine import InputError, explain
from engine.analysis.why import suggestion, words
from engine.analysis.why.question import Question
from engine.figures.why import sentences
from engine.figures.why.subject import Subject
from tests.films import beats_of

ATE, OTHER = "We flew to Italy and ate", "We flew to Japan and ate"
NAMES = "When Mary and John went to the store, John gave a drink to"
PROMPTS = {
    "tiny": (ATE, OTHER, "pizza"),
    "tiny-encoder": (
        "We flew to [MASK] and ate pizza .",
        "We flew to [MASK] and ate sushi .",
        "italy",
    ),
    "tiny-translator": ("The dog chased the cat", "The dog chased the mouse", "neko"),
}


def test_importing_the_engine_draws_nothing():
    code = "import engine, sys; sys.exit('engine.figures' in sys.modules or not engine.explain)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_word_gets_the_space_that_the_model_would_give_it(load_model):
    model = load_model("gpt2")
    after_a_word, after_a_quote = model.trace(NAMES), model.trace('He called out, "')
    assert explain.direct(after_a_word, "Mary", "John").target == " Mary"
    assert explain.direct(after_a_quote, "Mary").target == "Mary"
    assert explain.direct(after_a_quote, " Mary").target == " Mary"
    with pytest.raises(InputError, match=r"3 tokens, “·E” “iff” “el”.* the first: ' E'"):
        explain.direct(after_a_word, "Eiffel")
    with pytest.raises(InputError, match=r"first has 14 .* has 16.*“·John”, the other has “·E” "):
        explain.patch(model, NAMES, NAMES.replace("John gave", "Eiffel gave"), "Mary")


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda trace: explain.words(trace, "quark"), "doesn't know “quark”"),
        (lambda trace: explain.direct(trace, "pizza", " Pizza"), "both 'pizza'"),
        (lambda trace: explain.direct(trace, "hot pizza"), "is 2 tokens"),
        (lambda trace: explain.direct(trace, " "), "Give a word"),
        (lambda trace: explain.direct(trace, ["pizza"]), "not a list"),
        (lambda trace: explain.direct(trace, 10**6), "ids must be from 0"),
        (lambda trace: explain.direct(ATE, "pizza"), "takes a trace"),
        (lambda trace: explain.direct(trace, "pizza", position=6), "no position 6"),
        (lambda trace: explain.words(trace, "pizza", steps=0), "from 1 to"),
        (lambda trace: explain.words(trace.model.trace("<BOS>"), "we"), "special tokens alone"),
        (lambda trace: explain.patch(trace, ATE, OTHER, "pizza"), "takes a model"),
        (lambda trace: explain.patch(trace.model, ATE, OTHER, "pizza", site="mlp"), "They are"),
        (lambda trace: explain.patch(trace.model, ATE, ATE.lower(), "pizza"), "are the same"),
        (lambda trace: explain.patch(trace.model, ATE, f"{ATE} a", "pizza"), "has nothing, the"),
        (lambda trace: explain.patch(trace.model, ATE, OTHER, "to", position=1), "comes after"),
        (
            lambda trace: explain.patch(trace.model, ATE, OTHER, "pizza", edits="attention"),
            "makes no difference",
        ),
    ],
)
def test_a_mistake_is_named(load_model, call, says):
    with pytest.raises(InputError, match=says):
        call(load_model("tiny").trace(ATE))


def test_an_encoder_needs_its_blank_in_one_place(load_model):
    model = load_model("tiny-encoder")
    with pytest.raises(InputError, match=r"Put \[MASK\] in the text"):
        explain.direct(model.trace(ATE), "pizza")
    with pytest.raises(InputError, match="blank must be in the same place"):
        explain.patch(model, "we ate [MASK]", "[MASK] ate pizza", "pizza")


@pytest.mark.parametrize("name", PROMPTS)
def test_each_result_is_a_picture_and_a_table(load_model, name, tmp_path):
    model, (text, other, target) = load_model(name), PROMPTS[name]
    trace = model.trace(text)
    tested, summed = explain.words(trace, target), explain.direct(trace, target)
    assert model.encode(target)[0] in trace.logits[tested.position].topk(2).indices
    clue = next(
        old
        for old, new in zip(text.lower().split(), other.lower().split(), strict=True)
        if old != new
    )
    table = tested.to_pandas().set_index("token")
    assert table["gradients"][clue] == tested.gradients[tested.tokens.index(clue)] > 1
    assert table["replaced"][clue] == tested.replaced[tested.tokens.index(clue)] > 1
    drawn = beats_of(summed.picture.reel)[0].values("grid")
    assert drawn == approx(summed.table.flatten().tolist(), rel=6e-3)
    patched = [explain.patch(model, text, other, target, site=site) for site in ("stream", "heads")]
    first = patched[0].to_pandas().query(f"layer == 0 and token == '{clue}'")
    assert first["restored"].tolist() == approx([1], abs=1e-3)
    for result in (tested, summed, *patched):
        result.save(tmp_path / "why.html")
        page = (tmp_path / "why.html").read_text(encoding="utf-8")
        assert page == html.unescape(re.search('srcdoc="(.*?)"', result._repr_html_(), re.S)[1])
        assert f"“{target}" in page


@pytest.mark.parametrize(
    ("text", "target", "rival", "expected"),
    [
        (NAMES, " Mary", " John", NAMES.replace("John gave", "Mary gave")),
        (
            "She lives in Spain and speaks",
            " Spanish",
            None,
            "She lives in (?!Spain)\\w+ and speaks",
        ),
    ],
)
def test_a_suggestion_changes_the_word_that_matters(load_model, text, target, rival, expected):
    model = load_model("gpt2")
    trace = model.trace(text)
    question = Question(len(trace) - 1, *model.encode(target + (rival or "")))
    found = suggestion.best(trace, question, suggestion.swaps(trace, question, text)).whole()
    assert re.fullmatch(expected, found) and len(model.encode(found)) == len(trace)


@pytest.mark.parametrize(
    ("erased", "faded", "says"),
    [
        ([0, 3, 1], [1, 2, 0], "agree that “cat” helps “[a-z]+” most.$"),
        ([0, 3, 1], [2, 0, 0], "erasing picks “cat”, and fading in picks the first “the”.$"),
        ([2, 3, 0], [-2, 3, 0], "On the first “the” they disagree"),
        ([0, -1, 0], [0, -1, 0], "agree that no token helps"),
    ],
)
def test_it_says_when_the_two_tests_disagree(load_model, erased, faded, says):
    subject = Subject(load_model("tiny").trace("the cat the"), Question(2, 7))
    one, other = (torch.tensor(it, dtype=torch.float32) for it in (erased, faded))
    said = sentences.agreement(subject, words.Replaced(0, one), words.Integrated(other, 0))
    assert re.search(says, said.striptags())


def test_too_few_steps_are_reported(load_model):
    trace = load_model("tiny").trace(ATE)
    rough, fine = (explain.words(trace, "pizza", steps=steps) for steps in (2, 256))
    assert "too far off" in beats_of(rough.picture.reel)[0].text
    assert "That is close" in beats_of(fine.picture.reel)[0].text
    assert fine.gradients.sum() == approx(fine.change, rel=1e-3)
