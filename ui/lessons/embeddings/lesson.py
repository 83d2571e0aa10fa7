"""The page's main figure and its experiments."""

import streamlit as st

from engine import Edit, InputError
from engine.analysis import arithmetic, embeddings
from engine.analysis.embeddings import Word
from engine.figures import charts, wording
from engine.figures import embeddings as figures
from engine.figures.base import axis
from engine.figures.glossary import explained
from engine.figures.markup import button, chip, event, figure, fill, joined, row
from engine.model.embedding import Embedding
from engine.training import world
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout, offers
from ui.widgets.arithmetic import products, show_worked
from ui.widgets.text import html, myth, notice, question, takeaway

from . import settings, word_lists
from .exercises import EXERCISES
from .settings import (
    ANALOGIES,
    ANALOGY,
    COLUMN,
    COMPARE,
    DIMENSION,
    FOLLOW,
    NEAR,
    ROW,
    SENTENCE_1,
    SENTENCE_2,
    SENTENCE_3,
)
from .word_map import hero


def lookup(page: Page) -> None:
    id_ = page.shown_ids[page.token]
    question(
        "Where do a token's numbers come from?",
        "Nothing is calculated: {} has [[id]] {}, so it gets row {} of a table. A list of numbers "
        "like this row is called a [[vector]]. Red is above zero, and blue below.",
        page.chip,
        id_,
        id_,
    )
    ids, rows = embeddings.rows_around(page.model, id_, 9)
    dimension = DIMENSION(page)
    labels = [f"{each}: {page.label(each)}" for each in ids]
    spare = page.config.vocab_size - page.model.tokenizer.vocab_size
    chart.show("lookup", figures.lookup(rows, labels, (dimension, ids.index(id_))))
    takeaway(
        "Row {}, column {} holds <b>{}</b>. One number means little by itself: the meaning is in "
        "the pattern. The table has {:,} rows of {} numbers, all set by [[training]].{}",
        id_,
        dimension,
        figure(float(rows[ids.index(id_), dimension])),
        page.config.vocab_size,
        page.config.d_model,
        f" No token uses the last {spare:,}." if spare > 0 else "",
    )


def neighbours(page: Page) -> None:
    question(
        "Which tokens are most alike?",
        "To compare two tokens, see how well their numbers rise and fall together. The result, "
        "the [[cosine]], is 1 for the very same pattern and 0 for no likeness at all.",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        controls.line(page, NEAR)
    with right:
        controls.line(page, COMPARE)
    with left:
        asked = word_lists.typed(page, NEAR(page).replace(",", " ") + ",")  # one word or phrase
        word = (
            asked[0]
            if asked
            else Word(page.labels[page.token], (page.shown_ids[page.token],), True)
        )
        found = passes.compute(embeddings.neighbours, page.model, word, 10)
        respelt = " That is another spelling, which to the model is another token."
        chart.show(
            "neighbours",
            figures.closest([page.label(id_) for id_, _ in found], [c for _, c in found]),
        )
        takeaway(
            "Of all {:,} tokens, the nearest to {} is {}, with a likeness of {:.2f}.{} Two tokens "
            "picked at random average {:.2f}.",
            page.model.tokenizer.vocab_size,
            joined((chip(page.label(id_)) for id_ in word.ids), " "),
            chip(page.label(found[0][0])),
            found[0][1],
            respelt if embeddings.respells(page.model, found[0][0], [word]) else "",
            passes.compute(embeddings.mean_cosine, page.model),
        )
    with right:
        if words := word_lists.typed(page, COMPARE(page)):
            column, line = COLUMN(page), ROW(page)
            cosines = embeddings.cosine_matrix(page.model, words)
            chart.show(
                "cosines", figures.cosines(cosines, [each.text for each in words], (column, line))
            )
            pair = embeddings.vectors(page.model, [words[line], words[column]])
            dot, lengths = arithmetic.dot(*pair), arithmetic.length(pair).tolist()
            show_worked(
                fill("{} and {}", chip(words[line].text), chip(words[column].text)),
                [
                    ("Match", explained("their [[dot product]]: {}", products(dot)), dot.total),
                    (
                        "Cosine",
                        explained("÷ their [[lengths]], {} and {}", *map(figure, lengths)),
                        float(cosines[line, column]),
                    ),
                ],
            )


def analogies(page: Page) -> None:
    question(
        "Can you do sums with words?",
        "Words are points, so there is a step from a country to its dish. Take the same step from "
        "another country, and see where you land.",
    )
    knows_example = all(each.known for each in word_lists.listed(page, ANALOGIES[0]))
    if ANALOGY.raw(page) is None and not knows_example:
        offers.not_here(page, "This model doesn't know the words of this example.", "tiny")
        return
    controls.line(page, ANALOGY)
    html(
        row(
            *(
                button("{} − {} + {}".format(*each.split()), event({ANALOGY: each}))
                for each in ANALOGIES
            )
        )
    )
    words = word_lists.typed(page, word_lists.analogy_terms(ANALOGY(page)))
    if len(words) != 3:
        raise InputError("An analogy takes three different words that this model knows.")
    a, b, c = words
    found = passes.compute(embeddings.analogy, page.model, a, b, c, 8)
    labels = [page.label(id_) for id_, _ in found.answers]
    left, right = st.columns([3, 2], gap="medium")
    with left:
        chart.show("analogy", figures.analogy(found, [a.text, b.text, c.text, labels[0]]))
    with right:
        chart.show(
            "analogy-answers", figures.closest(labels, [cosine for _, cosine in found.answers])
        )
    verdict = "Such sums work for some words and fail for others."
    if embeddings.respells(page.model, found.answers[0][0], words):
        verdict = "That is only another spelling of one of them, so this sum failed."
    elif page.model.about == world.ABOUT:
        verdict += " Dishes work unusually well: this model's made-up world has one to a country."
    takeaway(
        "{} − {} + {} lands nearest to {} (a likeness of {:.2f}, where 1 is the most), leaving "
        "out those three tokens. {}",
        *(chip(each.text) for each in words),
        chip(labels[0]),
        found.answers[0][1],
        verdict,
    )


def scaling(page: Page) -> None:
    question(
        "Why do some models turn their embeddings up?",
        "The [[2017 paper]] adds a pattern for the token's place next. So that this doesn't drown "
        "the word, it first multiplies the [[embedding]] by √d_model: the square root of how "
        "many numbers it has.",
    )
    sizes = embeddings.input_sizes(page.trace)
    names = {
        "row": "embedding",
        "scaled": f"embedding × {wording.embedding_scale(page.config)}",
        "position": "the pattern for its place",
    }
    if not page.config.scale_embeddings:
        names["scaled"] += " (not used here)"
    for name, part in (("scaled", "embedding_scale"), ("position", "positions")):
        if page.is_off(part):
            names[name] += " (switched off)"
    series = {names[name]: values for name, values in sizes.items()}
    chart.show(
        "scaling",
        charts.token_bars(
            "Vector lengths", page.labels, series, axis("length (overall size)"), height=280
        ),
    )
    lengths = {name: figure(float(values[page.token])) for name, values in sizes.items()}
    against = (
        fill(", against {} for the pattern of its place", lengths["position"])
        if "position" in lengths
        else ""
    )
    takeaway(
        "{} has a [[length]] of {} as stored, and {} if turned up{}.",
        page.chip,
        lengths["row"],
        lengths["scaled"],
        against,
    )
    myth(
        "Embeddings are always multiplied by √d_model.",
        "the 2017 paper does so. GPT-2, BERT and SmolLM2 don't.{}",
        f" This model's makers chose {wording.embedding_scale(page.config)} instead."
        if page.config.embedding_factor
        else "",
    )
    if not page.config.scale_embeddings:
        offers.not_here(
            page,
            "This model doesn't scale its embeddings, so there is nothing to switch off.",
            "tiny",
        )


def context(page: Page) -> None:
    question(
        "What if a word has two meanings?",
        "A word starts with the same [[embedding]] in every sentence. Then each [[block]] mixes in "
        "the words around it, so its numbers can drift apart as its meanings do.",
    )
    sentences = SENTENCE_1, SENTENCE_2, SENTENCE_3
    for column, box in zip(st.columns([1, 2, 2, 2]), (FOLLOW, *sentences), strict=True):
        with column:
            controls.line(page, box)
    word, texts, places = FOLLOW(page), [each(page) for each in sentences], []
    for number, text in enumerate(texts, 1):
        whole = page.trace_of(text)
        trace = whole.encoder or whole
        at = embeddings.find(trace, word)
        if at is None:
            notice(f"This model's tokens for sentence {number} don't spell “{word}”.")
            return
        places.append((trace, at))
    cosines, flat = embeddings.journeys(places)
    left, right = st.columns(2, gap="medium")
    with left:
        series = {
            f"sentence {number} against sentence 1": values
            for number, values in enumerate(cosines, 2)
        }
        chart.show(
            "senses",
            charts.curves(
                "Similarity by depth",
                series,
                charts.numbered_axis("blocks passed"),
                axis("likeness (1 is the same)"),
                height=320,
            ),
        )
    with right:
        chart.show("paths", figures.paths(flat, texts))
    takeaway(
        "The [[likeness|cosine]] of “{}” to itself in sentence 1 gets as low as <b>{:.2f}</b> in "
        "sentence 2 and <b>{:.2f}</b> in sentence 3. They end at {:.2f} and {:.2f}.",
        word,
        *(float(values.min()) for values in cosines),
        *(float(values[-1]) for values in cosines),
    )
    myth(
        "Attention tells ‘Cricket match’ from ‘Match the colors’.",
        "{} With a [[causal mask]], “Match” comes first and can't see “the colors”.",
        "only if it can look ahead, as tiny-encoder and BERT can and this model can't."
        if places[0][0].causal
        else "only if it can look ahead, as this model can.",
    )


def maths(page: Page) -> None:
    config = page.config
    factor = (
        wording.embedding_scale(config) if config.embedding_factor else r"\sqrt{d_{\text{model}}}"
    )
    scale = rf"{factor}\;" if config.scale_embeddings else ""
    layout.maths_and_code(
        page,
        [
            rf"x_i = {scale}E[\text{{id}}_i]",
            r"\cos(a, b) = \frac{a \cdot b}{\lVert a\rVert\,\lVert b\rVert}",
        ],
        [Embedding.forward],
        {
            "ids": [len(page.trace)],
            "E, the table": page.model.network.embedding.table.shape,
            "x, the tokens' vectors": page.trace["embedding.rows"].shape,
        },
        "E is the table, and a token's [[vector]] x is the row for its [[id]]. The [[cosine]] of "
        "two vectors, a and b, is their [[dot product]] divided by both of their [[lengths]].",
    )


LESSON = Lesson(
    "embeddings",
    hero,
    [
        Experiment("lookup", "The lookup", lookup),
        Experiment("neighbours", "Neighbours", neighbours),
        Experiment("analogies", "Sums with words", analogies),
        Experiment("scaling", "Turning it up", scaling, lambda page: [Edit("embedding_scale")]),
        Experiment("context", "Two meanings", context),
        *closing(EXERCISES, maths),
    ],
    settings,
    hero_reads="no layer",
    needs="words",
)
