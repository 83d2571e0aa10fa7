"""The glossary and the translator's glosses."""

import ast

import pytest

from engine.figures import glossary, glosses
from engine.training import translation
from tests.ui.runner import ROOT


def marked_terms():
    folders = "ui/lessons", "ui/widgets", "ui/shell", "engine/figures"
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    nodes = (
        node
        for file in files
        if file.name != "glossary.py"
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
    )
    texts = (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
    marks = (mark for text in texts for mark in glossary.MARK.finditer(text))
    return {glossary.term_for(mark[2] or mark[1]) for mark in marks}


def test_every_marked_term_is_defined_and_every_term_is_used():
    assert marked_terms() == set(glossary.definitions())


def test_a_term_is_marked_in_the_template_and_never_in_a_value():
    shown = glossary.explained("[[Vectors]] of {} give [[shares|softmax]].", "<i>[[token]]")
    assert shown.count("<button") == 2 and "&lt;i&gt;[[token]]" in shown
    assert (
        ">Vectors</button>" in shown and "<strong>softmax</strong> The way to turn scores" in shown
    )
    with pytest.raises(KeyError):
        glossary.explained("[[no such term]]")


def test_every_japanese_word_has_its_english(load_model):
    model = load_model("tiny-translator")
    for english, japanese in translation.pairs(500):
        assert not any(glosses.gloss(model, id_) for id_ in model.tokenizer.encode(english))
        ids = model.tokenizer.encode(japanese)
        meanings = {glosses.gloss(model, id_) or model.tokenizer.token(id_) for id_ in ids}
        assert meanings - {"subject", "object"} == set(english.split()) - {"the"}
    ids = model.tokenizer.encode("cat neko")
    assert glosses.labels(model, ids) == ["cat", "neko (cat)"]
