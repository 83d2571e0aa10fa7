"""The page's main figure and its experiments."""

from collections.abc import Iterator

import streamlit as st

from engine import InputError
from engine.analysis import prediction, softmax
from engine.figures import charts, wording
from engine.figures import next_token as figures
from engine.figures.base import axis
from engine.figures.glossary import explained
from engine.figures.markup import (
    action,
    button,
    chip,
    counted,
    event,
    figure,
    fill,
    joined,
    percent,
    row,
    tag,
)
from engine.model import Transformer
from engine.run import sampling
from ui.view import prompt
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import SEED, TEMPERATURE, TOP_K, TOP_P, WRITTEN
from ui.widgets import chart, controls, first_screen, layout, offers
from ui.widgets.arithmetic import Line, products, show_worked, softmax_lines
from ui.widgets.switches import compared, predicted_place
from ui.widgets.text import answer, aside, headline, html, myth, question, takeaway

from . import settings
from .exercises import EXERCISES
from .odds import odds_at, odds_by, sampling_chosen, scored
from .settings import DETAIL, OTHER, RANK
from .writing import temperatures, write

DRAWS = 1000


def arithmetic(page: Page, id_: int) -> None:
    heat = TEMPERATURE(page)
    steps = prediction.softmax_steps(page.whole, page.position, id_, heat)
    how = explained("also called its [[logit]]")
    if steps.score:
        how = fill("the last numbers × this token's own: {}", products(steps.score))
    lines: list[Line] = [("Score", how, steps.logit)]
    if steps.score and (factor := page.config.logit_factor) != 1:
        scaled = f"× {figure(factor)}, as this model scales every score"
        lines = [("Match", how, steps.logit / factor), ("Score", scaled, steps.logit)]
    if heat:
        share = softmax.plainly(steps.logit, steps.below_top, steps.total, heat)
        lines += softmax_lines(share, "Chance", steps.probability)
        if heat != 1:
            lines.insert(-2, ("With the temperature", f"÷ {heat:g}", share.power))
    else:
        lines.append(("Chance", "at 0 the best score takes all", percent(steps.probability)))
    show_worked(fill("The {} {}", scored(page), chip(page.answer(id_))), lines)


def say_best(page: Page, id_: int, now: prediction.Odds) -> None:
    if page.has_ended:
        answer("Its text has ended, so these guesses will not be used.")
        return
    heat = TEMPERATURE(page)
    use = "To write, it rolls a die loaded with these chances, adds the token, and starts again."
    if not page.can.write:
        does = "only gives labels" if page.can.classify else "fills in blanks"
        use = f"This model {does}, and doesn't write onwards."
    answer(
        "Its best guess for {} is {}, with a chance of <b>{}</b>{}.",
        predicted_place(page),
        chip(page.answer(id_)),
        percent(float(now.chances[0])),
        "" if heat == 1 else f" at temperature {heat:g}",
        then=explained(
            "{} Drag the [[temperature]] to make it more careful or more adventurous.",
            use,
        ),
    )


def hero(page: Page) -> None:
    asked = "Which word belongs here?" if page.can.fill_blanks else "Which word comes next?"
    scores = "The [[model]] gives a score to each of the {:,} [[tokens]] that it knows."
    if page.can.classify:
        asked = "Which label fits this text?"
        scores = "This [[model]] guesses no word. From its first [[token]], it scores {:,} labels."
    headline(
        page,
        asked,
        scores + " A step called [[softmax]] turns the scores into chances that add up to 100%.",
        page.config.n_scores,
    )
    chosen = sampling_chosen(page)
    ids, frames = odds_by(page, *figures.TEMPERATURES)
    _, now = odds_at(page, chosen.temperature)
    main, detail = first_screen.columns(page, {DETAIL: 1.2}, 900)
    with main:
        labels = [page.answer(id_) for id_ in ids]
        shown = chosen.temperature, chosen.filters, RANK(page), len(ids) < page.config.n_scores
        plot = figures.probabilities(labels, frames, now, *shown)
        chart.show("probabilities", plot)
    if detail:
        with detail:
            arithmetic(page, ids[RANK(page)])
            controls.number(page, RANK)
    say_best(page, ids[0], now)
    with first_screen.pickers():
        with st.container(width="content"):
            html(row(*candidates(page, ids)))
        first_screen.opener(page, DETAIL)


def candidates(page: Page, ids: list[int]) -> Iterator[object]:
    if page.has_ended:
        yield button("Write it again", event({WRITTEN: None}), primary=True)
    elif page.can.write or (page.can.fill_blanks and prompt.can_fill(page)):
        goes_back = page.position < len(page.shown_ids) - 1
        adding = "Go on from here with" if goes_back else "Add one:"
        yield adding if page.can.write else "Fill it in:"
        for id_ in ids:
            yield button(tag("bdi", page.answer(id_)), prompt.accepting(page, [id_]))
    if page.written:
        yield button("← Take the last word back", action("take_back"))


def steps(page: Page) -> None:
    question(
        "How does a score become a choice?",
        "Scores become chances, and then the unlikely tokens can be dropped, so that no wild one "
        "is drawn. <b>Top-k</b> keeps only the k likeliest. <b>Top-p</b> keeps the fewest whose "
        "chances add up to p. What is kept is scaled back up to 100%.",
    )
    with st.container(width=420):
        controls.side_by_side(page, TOP_K, TOP_P)
    chosen = sampling_chosen(page)
    ids, now = odds_at(page, chosen.temperature)
    columns = prediction.logit_columns(page.whole, page.position, ids, chosen.temperature)
    titles = ["Score (logit)", f"÷ temperature {chosen.temperature:g}"]
    shown = dict(zip(titles, columns, strict=False)) | {
        "Chance (softmax)": now.chances[:-1],
        "After top-k and top-p": now.after_filters[:-1],
    }
    chart.show("pipeline", figures.pipeline([page.answer(id_) for id_ in ids], shown))
    _, drawn = prediction.tally(page.whole, page.position, ids, chosen, SEED(page), 1)
    takeaway(
        "{} can be drawn. With [[seed]] {}, the die lands on {}. Before any were dropped, the "
        "[[entropy]] was {:.2f} bits, where 0 is certain.",
        counted(now.kept, scored(page)),
        SEED(page),
        chip(page.answer(drawn)),
        now.entropy,
    )
    myth(
        "Temperature adds randomness.",
        "it divides the [[scores|logit]] and never changes their order. Luck comes in only at the "
        "draw, and zero means “take the top one”.",
    )
    myth(
        "The scores come straight from attention.",
        "they come from the [[vector]] that leaves the last [[block]], {}.",
        wording.scoring(page.config),
    )


def sample(page: Page) -> None:
    question(
        "Why does a chatbot answer differently each time?",
        "A chatbot rolls a loaded die for each token. Here it is rolled {:,} times, for one {}.",
        DRAWS,
        scored(page),
    )
    chosen = sampling_chosen(page)
    ids, now = odds_at(page, chosen.temperature)
    counts, _ = prediction.tally(page.whole, page.position, ids, chosen, SEED(page), DRAWS)
    chart.show("draws", figures.draws([page.answer(id_) for id_ in ids], counts, now.after_filters))
    takeaway(
        "{} came up <b>{}</b> times, where its chance leads you to expect {:.0f}.",
        chip(page.answer(ids[0])),
        counts[0],
        float(now.after_filters[0]) * DRAWS,
    )
    html(button("Draw again", action("next_seed")))


def surprise(page: Page) -> None:
    if page.can.classify:
        offers.not_here(page, "This model guesses no tokens, so none can surprise it.", "tiny")
        return
    trace, masked = page.whole, page.can.fill_blanks
    question(
        "How surprising is your text?",
        "The model is asked to guess each of your tokens{}. The smaller the chance that it gave "
        "yours, the taller the bar. This surprise, the [[cross-entropy]], is what [[training]] "
        "lowers.",
        ", with that one hidden" if masked else " from those before it",
    )
    groups = prediction.surprise_groups(trace)
    found = layout.in_parts("Scoring each token", groups, prediction.surprises, trace)
    by_place = {at: loss for group in found for at, loss in group.items()}
    if not by_place:
        raise InputError(
            "Nothing is written yet. Add a word above, and its surprise appears here."
            if page.can.read_source
            else "There is nothing to score yet. Add a few words."
        )
    losses = [by_place.get(at) for at in range(len(trace))]
    chart.show(
        "surprise",
        charts.token_bars(
            "Cross-entropy of each token",
            page.labels,
            {"cross-entropy": losses},
            axis("surprise"),
            height=280,
        ),
    )
    if not masked:
        aside("The first token has no score, as nothing comes before it.")
    elif unscored := [chip(page.labels[at]) for at, loss in enumerate(losses) if loss is None]:
        aside("Not scored: {}", joined(unscored, " "))
    mean, perplexity = prediction.perplexity(list(by_place.values()))
    own = (
        fill(
            "{} was given a chance of {}, which is a surprise of {}. ",
            page.chip,
            percent(prediction.chance_of(by_place[page.token])),
            figure(by_place[page.token]),
        )
        if page.token in by_place
        else ""
    )
    takeaway(
        "{}The average over {} is {}. That is like choosing among e<sup>{}</sup> = <b>{}</b> "
        "equally likely tokens each time, a number called the [[perplexity]].",
        own,
        counted(len(by_place), "token"),
        figure(mean),
        figure(mean),
        figure(perplexity),
    )


def compare(page: Page) -> None:
    question("What would it guess after other words?", "Change a word, and see what moves.")
    if other := controls.traced(page, OTHER):
        first, second = page.guesses(8), page.guesses_of(other, 8)
        html(compared(page, {"Your prompt": first, "The second": second}))
        takeaway(
            "The best guess is {} for yours, and {} for the second.",
            chip(page.answer(first[0].id)),
            chip(page.answer(second[0].id)),
        )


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
            f"E, a row for each {scored(page)}": page.model.network.output_rows.shape,
            "z and p, scores and chances": [page.config.n_scores],
        },
        f"The final [[vector]] is matched with every {scored(page)}'s row of the table E, giving "
        "the "
        "[[scores|logit]] z. Dividing by the [[temperature]] T and applying [[softmax]] gives the "
        "chances p.",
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
        Experiment("compare", "Another prompt", compare),
        *closing(EXERCISES, maths),
    ],
    settings,
    needs="steps",
    predicts_at_choice=True,
)
