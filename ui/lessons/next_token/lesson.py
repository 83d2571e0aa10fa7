"""The page's main figure and its experiments."""

from dataclasses import replace

import streamlit as st

from engine import InputError
from engine.analysis import prediction
from engine.figures import charts, wording
from engine.figures import next_token as figures
from engine.figures.base import axis
from engine.figures.markup import (
    action,
    button,
    chip,
    counted,
    event,
    exact_percent,
    figure,
    fill,
    joined,
    percent,
    placed_chip,
    row,
    tag,
    verbatim,
)
from engine.model import Transformer
from engine.run import generation, sampling
from engine.run.generation import Step
from engine.run.sampling import Sampling
from ui.server import passes
from ui.server.limits import prompt_tokens
from ui.view import prompt
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import (
    SEED,
    TEMPERATURE,
    TOP_K,
    TOP_P,
    WRITTEN,
)
from ui.widgets import chart, continuation, controls, layout, offers
from ui.widgets.arithmetic import products, show_worked
from ui.widgets.quiz import quiz
from ui.widgets.switches import compared
from ui.widgets.text import aside, html, lesson, myth, question, takeaway

from . import settings
from .settings import BRANCH, COUNT, HIGH_HEAT, LOW_HEAT, MIDDLE_HEAT, OTHER, RANK, SHOWN

DRAWS = 1000


def sampling_chosen(page: Page) -> Sampling:
    return Sampling(TEMPERATURE(page), TOP_K(page), TOP_P(page))


def odds_at(page: Page, *temperatures: float) -> tuple[list[int], list[prediction.Odds]]:
    chosen = sampling_chosen(page)
    return passes.compute(
        prediction.odds_by_temperature,
        page.whole,
        page.position,
        temperatures,
        chosen.top_k,
        chosen.top_p,
        SHOWN,
    )


def arithmetic(page: Page, id_: int) -> None:
    chosen = sampling_chosen(page)
    steps = prediction.softmax_steps(page.whole, page.position, id_, chosen.temperature)
    lines: list[tuple[object, object, object]] = [
        (
            "Logit (score)",
            f"final vector · its row: {products(steps.score)}" if steps.score else "",
            steps.logit,
        )
    ]
    if chosen.temperature:
        power = (
            f"e^({figure(steps.below_top)} ÷ {chosen.temperature:g}): the logit less the highest"
        )
        lines.append(("Exponential", power, steps.exponential))
    share = (
        f"÷ {figure(steps.total)}, the total of all"
        if chosen.temperature
        else "at 0 the top score takes all"
    )
    show_worked(
        fill("The token {}", chip(page.label(id_))),
        [*lines, ("Probability", share, percent(steps.probability))],
    )


def hero(page: Page) -> None:
    where = fill("The final vector of {}", placed_chip(page.labels, page.position))
    if page.can.fill_blanks:
        where = "This model fills in blanks instead. " + where
    lesson(
        "Next token",
        "{} gives every token a score, and softmax turns the scores into probabilities for {}.",
        where,
        "that place" if page.can.fill_blanks else wording.predicted(page.model),
    )
    chosen = sampling_chosen(page)
    ids, frames = odds_at(page, *figures.TEMPERATURES)
    _, (now,) = odds_at(page, chosen.temperature)
    rank = RANK(page)
    wide, narrow = layout.beside(2.7)
    with wide:
        filters = bool(chosen.top_k) or chosen.top_p < 1
        labels = [page.label(id_) for id_ in ids]
        chart.show(
            "probabilities",
            figures.probabilities(
                labels, frames, now, chosen.temperature, filters, page.config.vocab_size, rank
            ),
        )
    with narrow:
        controls.side_by_side(page, TOP_K, TOP_P)
        arithmetic(page, ids[rank])
        candidates(page, ids)


def candidates(page: Page, ids: list[int]) -> None:
    if page.has_ended:
        html(button("Translate again", event({WRITTEN: None}), primary=True))
    elif not page.can.fill_blanks or prompt.can_fill(page):
        title = "Click to add it"
        if page.can.fill_blanks:
            title = "Click to fill it in"
        elif page.position < len(page.shown_ids) - 1:
            title = "Click to go on from here instead"
        adds = [button(tag("bdi", page.label(id_)), prompt.accepting(page, [id_])) for id_ in ids]
        html(tag("h3", title), row(*adds))
    if page.written:
        html(button("← Take the last word back", action("take_back")))


def steps(page: Page) -> None:
    question(
        "From scores to a draw",
        "<b>Top-k</b> keeps the k likeliest tokens. <b>Top-p</b> keeps the fewest whose "
        "probabilities reach p. What is kept is scaled back up to 100%.",
    )
    chosen = sampling_chosen(page)
    ids, (now,) = odds_at(page, chosen.temperature)
    with st.container(width=260):
        controls.number(page, RANK)
    columns = prediction.logit_columns(page.whole, page.position, ids, chosen.temperature)
    titles = ["Logit", f"÷ temperature {chosen.temperature:g}"]
    shown = dict(zip(titles, columns, strict=False)) | {
        "Softmax": now.chances[:-1],
        "After top-k, top-p": now.after_filters[:-1],
    }
    chart.show("pipeline", figures.pipeline([page.label(id_) for id_ in ids], shown))
    _, drawn = prediction.tally(page.whole, page.position, ids, chosen, SEED(page), 1)
    takeaway(
        "{:,} tokens can be drawn. With seed {}, the draw is {}.",
        now.kept,
        SEED(page),
        chip(page.label(drawn)),
    )
    myth(
        "Temperature adds randomness.",
        "it divides the logits and never changes their order. Chance comes in only at the draw, "
        "and zero means “take the top one”.",
    )
    myth(
        "The scores come straight from attention.",
        "they come from the last block's vector, {}.",
        wording.scoring(page.config),
    )


def sample(page: Page) -> None:
    question(f"Draw {DRAWS:,} times", "Each draw is a roll of a loaded die.")
    chosen = sampling_chosen(page)
    ids, (now,) = odds_at(page, chosen.temperature)
    counts, _ = prediction.tally(page.whole, page.position, ids, chosen, SEED(page), DRAWS)
    chart.show("draws", figures.draws([page.label(id_) for id_ in ids], counts, now.after_filters))
    takeaway(
        "{} came up <b>{}</b> times, where {:.0f} were expected.",
        chip(page.label(ids[0])),
        counts[0],
        float(now.after_filters[0]) * DRAWS,
    )
    html(button("Draw again", action("next_seed")))


def cannot_write(page: Page) -> bool:
    if masked := page.can.fill_blanks:
        offers.not_here(page, "This model fills in blanks, and can't continue a text.", "tiny")
    return masked


def continued(page: Page, name: str, chosen: Sampling, count: int) -> list[Step]:
    room = min(page.config.context, prompt_tokens(page.model)) - len(
        page.whole.ids[: page.position + 1]
    )
    if room < 1 or page.has_ended:
        raise InputError(
            "There is no room for more: the text has ended or fills the model's context."
        )
    if room < count and not page.can.read_source:
        aside("Only {} more tokens fit.", room)
    source = page.ids if page.can.read_source else page.ids[: page.position + 1]
    begun = (page.written or [])[: page.position]
    arguments = source, min(count, room), chosen, page.edits, SEED(page), begun
    key = passes.identity((page.model, *arguments))
    return layout.remembered(
        name,
        key,
        lambda: continuation.streamed(page.model, generation.steps(page.model, *arguments)),
    )


def write(page: Page) -> None:
    if cannot_write(page):
        return
    question(
        "Let it write",
        "Draw a token, add it, and predict again. Under each is the model's own probability for "
        "it, before temperature. Click a token to go back and branch there.",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        controls.slider(page, COUNT)
    with right:
        controls.number(page, SEED)
    with st.container():
        written = continued(page, "continuation", sampling_chosen(page), COUNT(page))
    ids = [step.id for step in written]
    at = min(BRANCH(page), len(written) - 1)
    html(
        continuation.coloured(
            page.model, written, [event({BRANCH: n}) for n in range(len(ids))], at
        )
    )
    if at >= 0:
        rivals = [
            button(
                tag("bdi", f"{page.label(id_)} {percent(chance)}"),
                prompt.accepting(page, [*ids[:at], id_]),
            )
            for id_, chance in written[at].rivals
        ]
        html(row("Take another road here:", *rivals))
    html(
        row(
            button(
                f"Add it all to the {'translation' if page.can.read_source else 'prompt'}",
                prompt.accepting(page, ids),
            ),
            button(
                "Write another",
                action("next_seed"),
            ),
        )
    )
    takeaway(
        "The least likely token that it drew had {}.",
        percent(min(step.probability for step in written)),
    )


def temperatures(page: Page) -> None:
    if cannot_write(page):
        return
    question(
        "Three temperatures",
        "The same prompt and seed. Under each token is the model's own probability for it, before "
        "temperature.",
    )
    chosen, tops = sampling_chosen(page), []
    heats, columns = (LOW_HEAT, MIDDLE_HEAT, HIGH_HEAT), st.columns(3)
    for column, setting in zip(columns, heats, strict=True):
        with column:
            controls.slider(page, setting)
    for column, setting in zip(columns, heats, strict=True):
        heat = setting(page)
        with column:
            with st.container():
                written = continued(page, setting.name, replace(chosen, temperature=heat), 20)
            html(verbatim(tag("b", "".join(written))), continuation.coloured(page.model, written))
        top = sum(step.id == step.rivals[0][0] for step in written)
        tops.append(f"{top} of {len(written)} times at {heat:g}")
    takeaway("It took its own top guess {}.", ", ".join(tops))


def surprise(page: Page) -> None:
    trace, masked = page.whole, page.can.fill_blanks
    question(
        "How surprising is your text?",
        "Cross-entropy is −ln of the probability that the model gave the real token{}. It is the "
        "loss that training lowers.",
        " when it was masked" * masked,
    )
    groups = prediction.surprise_groups(trace)
    found = layout.in_parts("Scoring each token", groups, prediction.surprises, trace)
    scored = {at: loss for group in found for at, loss in group.items()}
    if not scored:
        raise InputError(
            "Nothing is translated yet. Add a word above, and its surprise appears here."
            if page.can.read_source
            else "There is nothing to score yet. Add a few words."
        )
    losses = [scored.get(at) for at in range(len(trace))]
    chart.show(
        "surprise",
        charts.token_bars(
            "Cross-entropy of each token",
            page.labels,
            {"cross-entropy": losses},
            axis("cross-entropy"),
            height=280,
        ),
    )
    if not masked:
        aside("The first token has no score, as nothing comes before it.")
    elif unscored := [chip(page.labels[at]) for at, loss in enumerate(losses) if loss is None]:
        aside("Not scored: {}", joined(unscored, " "))
    mean, perplexity = prediction.perplexity(list(scored.values()))
    own = (
        fill(
            "{} had {}, so its cross-entropy is {}. ",
            page.chip,
            percent(prediction.chance_of(scored[page.token])),
            figure(scored[page.token]),
        )
        if page.token in scored
        else ""
    )
    takeaway(
        "{}The mean over {} is {}, so the <b>perplexity</b> is e^{} = <b>{}</b>: as if choosing "
        "among that many equally likely tokens.",
        own,
        counted(len(scored), "token"),
        figure(mean),
        figure(mean),
        figure(perplexity),
    )


def compare(page: Page) -> None:
    question("Another prompt, another prediction")
    if other := controls.traced(page, OTHER):
        first, second = page.guesses(8), page.guesses_of(other, 8)
        html(compared(page, {"Your prompt": first, "The second": second}))
        takeaway(
            "The best guess is {} for yours, and {} for the second.",
            chip(page.label(first[0].id)),
            chip(page.label(second[0].id)),
        )


def predict(page: Page) -> None:
    best = page.guesses(1)[0]

    def reveal() -> tuple[int, object]:
        _, (hot,) = odds_at(page, 3.0)
        first, second = hot.chances[:2].tolist()
        return (
            int(first < second),
            f"It has {exact_percent(first)} and the runner-up {exact_percent(second)}: closer, but "
            "in the same order.",
        )

    asked = fill(
        "{} leads with {}. At temperature 3, is it still the likeliest token?",
        chip(page.label(best.id)),
        percent(best.probability),
    )
    quiz(page, asked, ["Yes", "No"], reveal)


def maths(page: Page) -> None:
    layout.maths_and_code(
        page,
        [
            wording.logits_formula(page.config),
            r"p_i = \frac{e^{z_i / T}}{\sum_j e^{z_j / T}}",
            r"\text{cross-entropy} = -\ln p_{\text{real}}",
        ],
        [Transformer.logits, sampling.tempered, sampling.filtered, sampling.draw],
        {
            "final vector": [page.config.d_model],
            "E": page.model.network.output_rows.shape,
            "z and p": [page.config.vocab_size],
        },
    )


LESSON = Lesson(
    "next_token",
    hero,
    [
        Experiment("steps", "Step by step", steps),
        Experiment("sample", "Draw 1,000", sample),
        Experiment("write", "Let it write", write),
        Experiment("temperatures", "Three temperatures", temperatures),
        Experiment("surprise", "Surprise", surprise),
        Experiment("compare", "Compare", compare),
        *closing(predict, maths),
    ],
    settings,
    needs="steps",
    predicts_at_choice=True,
)
