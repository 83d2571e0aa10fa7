"""The page's main figure and its experiments."""

import re

import streamlit as st

from engine import Edit, InputError
from engine.analysis import arithmetic, embeddings
from engine.analysis.embeddings import Projection, Word
from engine.figures import charts
from engine.figures import embeddings as figures
from engine.figures.base import axis
from engine.figures.markup import (
    button,
    chip,
    event,
    figure,
    fill,
    joined,
    quiet,
    row,
)
from engine.model.embedding import Embedding
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import (
    TOKEN,
)
from ui.widgets import chart, controls, layout, offers
from ui.widgets.arithmetic import products, show_worked
from ui.widgets.quiz import quiz
from ui.widgets.text import html, lesson, myth, notice, question, takeaway

from . import settings, word_lists
from .settings import (
    ANALOGIES,
    ANALOGY,
    COLUMN,
    COMPARE,
    DIMENSION,
    FOLLOW,
    MAP,
    NEAR,
    POINT,
    ROW,
    SENTENCE_1,
    SENTENCE_2,
    SENTENCE_3,
    TYPED,
    WORDS,
)


def coordinates(page: Page, word: Word, flat: Projection) -> None:
    if flat.axes is None or flat.centre is None:
        return
    centred = embeddings.from_centre(page.model, word, flat.centre)
    sums = [arithmetic.dot(centred, direction) for direction in flat.axes]
    lines = [(f"Direction {n + 1}", products(each), each.total) for n, each in enumerate(sums)]
    show_worked(fill("{}: (vector − average) · direction", chip(word.text)), lines)


def hero(page: Page) -> None:
    lesson(
        "Embeddings",
        "Each id picks one row of a table: a vector, which is a list of {} numbers. Training "
        "tends to move the vectors of tokens that are used alike close together.",
        page.config.d_model,
    )
    wide, narrow = layout.beside()
    with narrow:
        view, company = controls.choose(page, MAP), controls.choose(page, WORDS)
        others = word_lists.themed(page) if company == "themes" else {}
        if company == "typed":
            controls.line(page, TYPED)
            others = dict.fromkeys(word_lists.typed(page, TYPED(page)), "your words")
    own = word_lists.of_prompt(page)
    others = {
        word: group for word, group in others.items() if word.ids not in {each.ids for each in own}
    }
    words = [*own, *others]
    events = [event({TOKEN: at, POINT: None}) for at in own.values()]
    events += [event({POINT: word.text}) for word in others]
    matches = (at for at, word in enumerate(words) if word in others and word.text == POINT(page))
    chosen = next(matches, [word.ids for word in words].index((page.shown_ids[page.token],)))
    flat = passes.compute(embeddings.project, page.model, words, int(view[-1]), view[:-1])
    with wide:
        source = "the translation" if page.trace.encoder else "your prompt"
        groups = [source] * len(own) + list(others.values())
        chart.show(
            "embedding-map",
            figures.word_map(flat, [word.text for word in words], groups, events, chosen),
        )
    with narrow:
        coordinates(page, words[chosen], flat)
        if len(words) > 2:
            true, drawn = embeddings.nearest_of(page.model, words, flat, chosen)
            but = fill(", though the map puts {} closer", chip(words[drawn].text))
            said = "Of these, the nearest to {} is {}{}."
            html(
                quiet(
                    fill(
                        said,
                        chip(words[chosen].text),
                        chip(words[true].text),
                        "" if true == drawn else but,
                    )
                )
            )


def lookup(page: Page) -> None:
    id_ = page.shown_ids[page.token]
    question(
        "Where does a vector come from?",
        "Nothing is calculated: {} has id {}, so it gets row {} of the table.",
        page.chip,
        id_,
        id_,
    )
    ids, rows = embeddings.rows_around(page.model, id_, 9)
    dimension = DIMENSION(page)
    labels = [f"{each}: {page.label(each)}" for each in ids]
    chart.show("lookup", figures.lookup(rows, labels, (dimension, ids.index(id_))))
    takeaway(
        "Row {}, column {} holds <b>{}</b>. The table has {:,} rows of {}, all set by training. "
        "Neighbouring ids need have nothing in common.",
        id_,
        dimension,
        figure(float(rows[ids.index(id_), dimension])),
        page.config.vocab_size,
        page.config.d_model,
    )


def neighbours(page: Page) -> None:
    question(
        "Which tokens are nearest?",
        "The cosine says how alike two vectors' directions are: 1 for the same, 0 for a right "
        "angle. Unrelated tokens can score well above 0, so compare scores with each other.",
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
            "Of all {:,} tokens, the nearest to {} is {}, at {:.2f}.{} Two tokens picked at random "
            "average {:.2f}.",
            page.config.vocab_size,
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
                    ("Dot product", products(dot), dot.total),
                    (
                        "Cosine",
                        f"÷ their lengths, {figure(lengths[0])} and {figure(lengths[1])}",
                        float(cosines[line, column]),
                    ),
                ],
            )


def analogies(page: Page) -> None:
    question(
        "Can you do sums with words?",
        "Take the step from a country to its dish, and take the same step from another country.",
    )
    if page.can.read_source and ANALOGY.raw(page) is None:
        offers.not_here(page, "This model knows no countries.", "tiny")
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
    elif page.choice == "tiny":
        verdict += " Dishes work unusually well, as tiny's made-up world has one for each country."
    takeaway(
        "{} − {} + {} lands nearest to {} (cosine {:.2f}), leaving out those three tokens. {}",
        *(chip(each.text) for each in words),
        chip(labels[0]),
        found.answers[0][1],
        verdict,
    )


def scaling(page: Page) -> None:
    question(
        "Why multiply by √d_model?",
        "The 2017 paper adds position waves next, and scales the embeddings up so that the waves "
        "don't drown them.",
    )
    sizes = embeddings.input_sizes(page.trace)
    names = {
        "row": "embedding",
        "scaled": "embedding × √d_model",
        "position": "position vector",
    }
    if not page.config.scale_embeddings:
        names["scaled"] += " (not used here)"
    for name, part in (("scaled", "embedding_scale"), ("position", "positions")):
        if page.is_off(part):
            names[name] += " (switched off)"
    series = {names[name]: values for name, values in sizes.items()}
    chart.show(
        "scaling",
        charts.token_bars("Vector lengths", page.labels, series, axis("vector length"), height=280),
    )
    lengths = {name: figure(float(values[page.token])) for name, values in sizes.items()}
    against = (
        fill(", against {} for its position", lengths["position"]) if "position" in lengths else ""
    )
    takeaway(
        "{} has length {} as stored and {} if scaled{}.",
        page.chip,
        lengths["row"],
        lengths["scaled"],
        against,
    )
    myth(
        "Embeddings are scaled by √d_model.",
        "the 2017 paper does so. GPT-2, BERT and SmolLM2 don't.",
    )
    if not page.config.scale_embeddings:
        offers.not_here(
            page,
            "This model doesn't scale its embeddings, so there is nothing to switch off.",
            "tiny",
        )


def context(page: Page) -> None:
    question(
        "One word, two roles" if page.can.read_source else "One word, two meanings",
        "A word's row is the same in every sentence. Before the first block, at most its position "
        "differs. The blocks then mix in its surroundings.",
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
            f"sentence {number} against 1": values for number, values in enumerate(cosines, 2)
        }
        chart.show(
            "senses",
            charts.curves(
                "Similarity by depth",
                series,
                charts.numbered_axis("blocks passed"),
                axis("cosine"),
                height=320,
            ),
        )
    with right:
        chart.show("paths", figures.paths(flat, texts))
    takeaway(
        "Against sentence 1, the cosine of “{}” gets as low as <b>{:.2f}</b> in sentence 2 and "
        "<b>{:.2f}</b> in sentence 3. They end at {:.2f} and {:.2f}.",
        word,
        *(float(values.min()) for values in cosines),
        *(float(values[-1]) for values in cosines),
    )
    myth(
        "Attention tells ‘Cricket match’ from ‘Match the colors’.",
        "{} Under a causal mask “Match” comes first, and can't see “the colors”.",
        "only if it can look ahead, as this model can."
        if not places[0][0].causal
        else "only if it can look ahead, as tiny-encoder and BERT can, so here the telling words "
        "come first.",
    )


def predict(page: Page) -> None:
    word = Word(page.labels[page.token], (page.shown_ids[page.token],), True)
    nearest, *others = passes.compute(embeddings.neighbours, page.model, word, 200)
    others = [each for each in others if re.fullmatch("·?[A-Za-z]+", page.label(each[0]))] or others
    options = sorted({nearest, *(others[at * (len(others) - 1) // 9] for at in (1, 4, 9))})

    def reveal() -> tuple[int, object]:
        each = (fill("{} {:.2f}", chip(page.label(id_)), cosine) for id_, cosine in options)
        return options.index(nearest), joined(each, ", ")

    quiz(
        page,
        fill("Whose vector is nearest to that of {}?", page.chip),
        [page.label(id_) for id_, _ in options],
        reveal,
    )


def maths(page: Page) -> None:
    scale = r"\sqrt{d_{\text{model}}}\;" * page.config.scale_embeddings
    layout.maths_and_code(
        page,
        [
            rf"x_i = {scale}E[\text{{id}}_i]",
            r"\cos(a, b) = \frac{a \cdot b}{\lVert a\rVert\,\lVert b\rVert}",
        ],
        [Embedding.forward],
        {
            "ids": [len(page.trace)],
            "E": page.model.network.embedding.table.shape,
            "x": page.trace["embedding.rows"].shape,
        },
    )


LESSON = Lesson(
    "embeddings",
    hero,
    [
        Experiment("lookup", "The lookup", lookup),
        Experiment("neighbours", "Neighbours", neighbours),
        Experiment("analogies", "Analogies", analogies),
        Experiment("scaling", "√d_model", scaling, lambda page: [Edit("embedding_scale")]),
        Experiment("context", "Two meanings", context),
        *closing(predict, maths),
    ],
    settings,
    hero_reads="no layer",
    needs="words",
)
