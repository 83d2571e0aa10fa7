"""The page's main figure and its experiments."""

import streamlit as st

from engine import Edit, InputError
from engine.analysis import parameters
from engine.analysis.prediction import Guess
from engine.checkpoints.assembly import count_parameters
from engine.checkpoints.catalogue import NAMES
from engine.figures import charts, wording
from engine.figures.base import axis
from engine.figures.markup import (
    card,
    cards,
    chip,
    fill,
    percent,
    table,
    tag,
)
from engine.model import Transformer
from ui.server import library, passes
from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.widgets import chart, controls, layout
from ui.widgets.arithmetic import show_worked
from ui.widgets.quiz import quiz
from ui.widgets.switches import chance_without, compared, guesses_with, part_name
from ui.widgets.text import aside, html, myth, question, takeaway

from . import settings
from .settings import OTHER
from .watch import hero, save_story


def names(page: Page) -> None:
    question("LLM, Transformer, GPT, ChatGPT: which is which?")
    meanings = {
        "LLM: the category": "A large language model is any big model trained on a lot of text.",
        "Transformer: the design": "It dates from 2017. This model is a variant, like most LLMs.",
        "GPT: one family": "OpenAI's Transformers. They have only a decoder, the writing half.",
        "ChatGPT: a product": "An app built round such a model. Gemini is a different family.",
    }
    html(cards(*(card(title, tag("p", meaning)) for title, meaning in meanings.items())))
    myth(
        "Every chatbot is a GPT.",
        "GPT is one family among many. The model on screen, {}, is {} Transformer.",
        page.model.name,
        {"decoder only": "a decoder-only", "encoder only": "an encoder-only"}.get(
            wording.shape(page.config), "an encoder-decoder"
        ),
    )


def follow(page: Page) -> None:
    question(
        "What happens to one token?",
        "Click any token above. This is {}, stage by stage.",
        page.chip,
    )
    trace, token, layer = page.whole, page.token, page.layer
    left, right = st.columns(2)
    verb = "gives" if page.is_off("residual") else "adds"
    first = {
        "Its row of the embedding table": "embedding.rows",
        "Entering the first block": "embedding.output",
        **{
            f"{wording.SUBLAYERS[name]} {verb}, in layer {layer}": f"{layer}.{name}.output"
            for name in trace.sublayers
        },
        "Final vector": "final",
    }
    with left:
        how = {"embedding.output": wording.input_steps(trace)}
        how |= {
            f"{layer}.{name}.output": "switched off"
            for name in trace.sublayers
            if page.is_off(name)
        }
        lines = [
            (what, how.get(name), float(trace[name][token, 0])) for what, name in first.items()
        ]
        title = f"Id {trace.ids[token]}: the first of its {page.config.d_model} numbers"
        show_worked(title, lines)
    with right:
        beside: dict[str, list[Guess] | None] = {"Your prompt predicts": page.guesses()}
        if other := controls.traced(page, OTHER):
            beside["The second predicts"] = page.guesses_of(other)
        html(compared(page, beside))


def sizes(page: Page) -> None:
    question("Where are the parameters?", "A parameter is one number that training has set.")
    parts = parameters.by_part(page.model.network)
    bars = charts.sideways([count for _, count in parts], "@main", texttemplate="%{x:,}")
    labels = [name for name, _ in parts]
    across = axis("parameters", showticklabels=False, range=[0, 1.45 * parts[0][1]])
    chart.show(
        "parameters", charts.ranking("Parameters by part", labels, [bars], across, height=260)
    )
    total, (name, count) = page.model.n_parameters, parts[0]
    takeaway(
        "Of {:,} parameters, the largest share is in {}: {}.",
        total,
        name.lower(),
        percent(count / total),
    )


def family(page: Page) -> None:
    question(
        "How do the models differ?", "One piece of code runs them all. Only these settings change."
    )
    found = {name: library.config_of(name) for name in NAMES} | {page.model.name: page.config}
    rows = [
        (
            tag("b", name) if name == page.model.name else name,
            f"{passes.compute(count_parameters, config):,}",
            *wording.architecture(config).values(),
        )
        for name, config in found.items()
        if config
    ]
    html(table(["Model", "Parameters", *wording.architecture(page.config)], rows))
    if missing := [name for name, config in found.items() if not config]:
        aside("Not downloaded yet, so not listed: {}.", ", ".join(missing))
    myth(
        "Stacked encoder blocks predict the next token.",
        "that takes a decoder, whose causal mask hides later tokens; without one, training would "
        "see the answer. An encoder such as BERT fills in blanks instead. The 2017 model joined "
        "an encoder to a decoder with cross-attention, as tiny-translator does.",
    )


def break_it(page: Page) -> None:
    question("Which part can it least do without?", "What you switch off stays off on every page.")


def big_parts(page: Page) -> list[Edit]:
    parts = map(Edit, ("positions", "attention", "cross_attention", "feed_forward"))
    return [edit for edit in parts if edit.fits(page.config)]


def what_is_left(page: Page) -> None:
    edits, best = big_parts(page), page.guesses(1)[0]
    left = {part_name(page, edit): chance_without(page, edit, best.id) for edit in edits}
    takeaway(
        "{} has {} now, and {}.",
        chip(page.label(best.id)),
        percent(best.probability),
        ", ".join(f"{percent(chance)} with no {name}" for name, chance in left.items()),
    )


def predict(page: Page) -> None:
    edits = page.edits | {Edit("attention"), *[Edit("cross_attention")] * page.can.read_source}
    now, without = page.guesses(2), guesses_with(page, edits)
    if without is None:
        raise InputError("With attention off as well, the numbers overflow.")
    options = sorted({guess.id for guess in (*now, *without[:3])})  # ids give nothing away

    def reveal() -> tuple[int, object]:
        best = without[0]
        why = fill(
            "Cut off from the other tokens, it gives {} {}.",
            chip(page.label(best.id)),
            percent(best.probability),
        )
        return options.index(best.id), why

    asked = fill(
        "The best guess is {}. What will it be with {} off in every layer?",
        chip(page.label(now[0].id)),
        "self-attention and cross-attention both" if page.can.read_source else "attention",
    )
    quiz(page, asked, [page.label(id_) for id_ in options], reveal)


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
        Experiment("sizes", "Parameters", sizes),
        Experiment("family", "Compare models", family),
        Experiment("break_it", "Break it", break_it, big_parts, what_is_left),
        Experiment("predict", "Predict", predict),
        Experiment("maths", "The maths and the code", maths),
    ],
    settings,
    needs="steps",
    actions={"save_story": save_story},
)
