"""The page's main figure and its experiments."""

import streamlit as st

from engine import Edit, InputError
from engine.analysis import experts, parameters
from engine.analysis.prediction import Guess
from engine.checkpoints import catalogue
from engine.figures import charts, wording
from engine.figures.base import axis
from engine.figures.markup import card, cards, chip, chips, event, fill, percent, tag
from engine.figures.story.cast import Cast
from engine.model import Transformer
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import TOKEN
from ui.widgets import chart, controls, layout
from ui.widgets.arithmetic import show_worked
from ui.widgets.quiz import quiz
from ui.widgets.switches import chance_without, compared, guesses_with, part_name
from ui.widgets.text import aside, html, myth, question, takeaway

from . import settings
from .lineage import family
from .settings import OTHER
from .watch import hero, save_story, step_within


def names(page: Page) -> None:
    question("LLM, Transformer, GPT, ChatGPT: which is which?")
    meanings = {
        "LLM: the category": "A large language model is any big model trained on a lot of text.",
        "Transformer: the design": "What the story shows. Most LLMs use it. It is from 2017.",
        "GPT: one family": "OpenAI's Transformers, which continue a text a token at a time.",
        "ChatGPT: a product": "An app built round such a model. Gemini is a different family.",
    }
    html(cards(*(card(title, tag("p", meaning)) for title, meaning in meanings.items())))
    can = page.can
    jobs = {
        "reads one text and writes another": can.read_source,
        "continues a text": can.write,
        "fills in blanks": can.fill_blanks,
        "gives a text a label": can.classify,
    }
    myth(
        "Every chatbot is a GPT.",
        "GPT is one family among many. The model on screen, {}, is a Transformer that {}.",
        catalogue.title(page.base.name),
        next(job for job, does in jobs.items() if does),
    )


def follow(page: Page) -> None:
    question(
        "What happens to one token?",
        "Choose a [[token]], and see how the first number of its [[vector]] changes on the way.",
    )
    trace, token, layer = page.whole, page.token, page.layer
    choosing = [event({TOKEN: at}) for at in range(len(trace))]
    html(chips(page.model.tokenizer, trace.ids, choosing, token))
    if mark := Cast(trace, token).mark(len(trace.encoder or ()) + token):
        aside("Here {} is the {}.", page.chip, mark)
    controls.layer(page)
    left, right = st.columns(2)
    verb = "gives" if page.is_off("residual") else "adds"
    steps = [
        ("Its row of the table", "", "embedding.rows"),
        ("Entering the first block", wording.input_steps(trace), "embedding.output"),
    ]
    for name in trace.sublayers:
        what = f"{wording.SUBLAYERS[name]} {verb}, in block {layer}"
        steps.append((what, "switched off" if page.is_off(name) else "", f"{layer}.{name}.output"))
    steps.append(("After the last block", "", "final"))
    with left:
        lines = [(what, how, float(trace[name][token, 0])) for what, how, name in steps]
        show_worked(fill("{}: the first of its {} numbers", page.chip, page.config.d_model), lines)
    with right:
        beside: dict[str, list[Guess] | None] = {"Your prompt predicts": page.guesses()}
        if other := controls.traced(page, OTHER):
            beside["The second predicts"] = page.guesses_of(other)
        html(compared(page, beside))


def sizes(page: Page) -> None:
    question(
        "Where does the model keep what it has learned?",
        "In its [[weights]], also called parameters: numbers that [[training]] has set.",
    )
    parts = parameters.by_part(page.model.network)
    bars = charts.sideways([count for _, count in parts], "@main", texttemplate="%{x:,}")
    labels = [name for name, _ in parts]
    across = axis("weights", showticklabels=False, range=[0, 1.45 * parts[0][1]])
    chart.show("parameters", charts.ranking("Weights by part", labels, [bars], across, height=260))
    total, most = page.model.n_parameters, parts[0][1]
    largest = [name.lower() for name, count in parts if count == most]
    takeaway(
        "Of its {:,} weights, the largest share is in {}: {}{}.",
        total,
        " and in ".join(largest),
        percent(most / total),
        " each" if len(largest) > 1 else "",
    )
    if page.config.n_experts:
        used = passes.compute(experts.parameters_used, page.config)
        aside(
            "A token is sent to {} of each block's {} [[experts|expert]], so it uses {} of the "
            "weights: {:,}.",
            page.config.experts_used,
            page.config.n_experts,
            percent(used / total),
            used,
        )


def break_it(page: Page) -> None:
    question(
        "Which part can it least do without?",
        "Switch one off, and watch the guess above. It stays off on every page, and in the story.",
    )


def big_parts(page: Page) -> list[Edit]:
    parts = map(Edit, ("positions", "attention", "cross_attention", "feed_forward"))
    return [edit for edit in parts if edit.fits(page.config)]


def what_is_left(page: Page) -> None:
    edits, best = big_parts(page), page.guesses(1)[0]
    left = {part_name(page, edit): chance_without(page, edit, best.id) for edit in edits}
    takeaway(
        "{} has {} now, and {}.",
        chip(page.answer(best.id)),
        percent(best.probability),
        ", ".join(f"{percent(chance)} with no {name}" for name, chance in left.items()),
    )


def predict(page: Page) -> None:
    edits = page.edits | {Edit(part) for part in page.whole.sublayers if part != "feed_forward"}
    now, without = page.guesses(2), guesses_with(page, edits)
    if without is None:
        raise InputError("With attention off as well, the numbers overflow.")
    options = sorted({guess.id for guess in (*now, *without[:3])})  # ids give nothing away

    def reveal() -> tuple[int, object]:
        best = without[0]
        why = fill(
            "Cut off from the other tokens, it gives {} {}.",
            chip(page.answer(best.id)),
            percent(best.probability),
        )
        return options.index(best.id), why

    asked = fill(
        "The best guess is {}. What will it be if no token can read another, in any block?",
        chip(page.answer(now[0].id)),
    )
    quiz(page, asked, [page.answer(id_) for id_ in options], reveal)


def maths(page: Page) -> None:
    trace = page.whole
    layout.maths_and_code(
        page,
        [
            r"x_0 = \mathrm{Embed}(\text{ids})",
            r"x_{\ell+1} = \mathrm{Block}_\ell(x_\ell)",
            wording.logits_formula(page.config),
            r"p = \mathrm{softmax}(z)",
        ],
        [
            Transformer.forward,
            *([Transformer.encode] if page.can.read_source else []),
            Transformer.logits,
        ],
        {"ids": [len(trace)], "x": trace["final"].shape, "logits": trace.next_logits.shape},
    )


LESSON = Lesson(
    "overview",
    hero,
    [
        Experiment("names", "LLM or GPT?", names),
        Experiment("follow", "Follow a token", follow),
        Experiment("sizes", "Its size", sizes),
        Experiment("family", "Compare models", family),
        Experiment("break_it", "Break it", break_it, big_parts, what_is_left),
        *closing(predict, maths),
    ],
    settings,
    needs="steps",
    step_within=step_within,
    actions={"save_story": save_story},
)
