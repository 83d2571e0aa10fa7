"""The tabs that look inside a run: what forms, one step, and its earlier snapshots."""

import streamlit as st

from engine.analysis.prediction import chance_of
from engine.figures import charts
from engine.figures import training as figures
from engine.figures.base import axis
from engine.figures.glossary import explained
from engine.figures.markup import (
    action,
    chips,
    figure,
    percent,
    quiet,
)
from engine.tokenizers import display
from ui.view.page import Page
from ui.widgets import chart, controls
from ui.widgets.arithmetic import show_worked
from ui.widgets.text import aside, html, question, takeaway

from . import actions, live_run
from .live_run import large
from .settings import (
    BATCH_ROW,
    COLUMN,
    ROW,
    RUN_HEAD,
    RUN_LAYER,
    my_run,
    opened_step,
)

TOKENS_SHOWN = 20


def chosen_head(page: Page) -> tuple[int, int]:
    with st.container(width=320):
        controls.side_by_side(page, RUN_LAYER, RUN_HEAD)
    return RUN_LAYER(page), RUN_HEAD(page)


def inside(page: Page) -> None:
    question(
        "What changes as it learns?",
        "Watch a [[head]] learn where to look, and tokens that are used alike drift together. "
        "Below, the [[learning rate]] sets the size of each nudge, and the [[gradient]] says how "
        "hard the loss pulls on each [[block]].",
    )
    _, run = my_run(page)
    layer, head = chosen_head(page)
    chart.show("forming", live_run.forming(run, run.snapshots[-1:], layer, head, 0))
    reports = run.reports[1:]
    blocks = {
        f"block {n}": [report.gradients[n] for report in reports]
        for n in range(len(run.reports[0].gradients))
    }
    panels = {
        "rate": (
            {"rate": [report.rate for report in reports]},
            axis("size of a nudge", rangemode="tozero"),
        ),
        "gradient": (blocks, axis("pull (log scale)", type="log")),
    }
    if run.trainer.data.exact_answers:
        right = [report.score.accuracy or 0.0 for report in reports]
        panels["accuracy"] = (
            {"right": right},
            axis("right answers", tickformat=".0%", range=[0, 1.05]),
        )
    for column, (name, (series, down)) in zip(st.columns(len(panels)), panels.items(), strict=True):
        with column:
            chart.show(name, figures.by_report(f"The {name} by step", run, series, down))


def one_step(page: Page) -> None:
    question(
        "What happens in one step?",
        "The model guesses the hidden tokens of a [[batch]] of texts. Then the [[gradient]] says, "
        "for each [[weight]], which way would have made those guesses better.",
    )
    step, job = opened_step(page), page.visitor.jobs["run"]
    tokenizer, rows = job.runs[0].trainer.data.tokenizer, len(step.batch.inputs)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        controls.number(page, BATCH_ROW, label=f"Which of the {rows} texts")
        number = BATCH_ROW(page)
        inputs, targets, losses = step.row(number, TOKENS_SHOWN)
        wanted = ["–" if id_ is None else display.label(tokenizer, id_) for id_ in targets]
        if step.batch.source is not None:
            html(
                quiet("The sentence to translate:"),
                chips(tokenizer, step.batch.source[number].tolist()),
            )
        html(
            quiet("The first tokens that it reads, each above the one that it has to guess:"),
            chips(tokenizer, inputs, under=wanted),
        )
        chart.show(
            "step-losses",
            charts.token_bars(
                "Cross-entropy of each target",
                wanted,
                {"loss": losses},
                axis("how wrong it was"),
                False,
                height=230,
            ),
        )
        takeaway(
            "The average over all the texts is the [[loss]] of step {:,}: <b>{}</b>. That is like "
            "giving each right answer a chance of {}.",
            job.runs[0].trainer.earlier_steps + step.progress.step,
            figure(step.progress.loss),
            percent(chance_of(step.progress.loss)),
        )
    with right:
        at = ROW(page), COLUMN(page)
        chart.show("step-gradient", figures.gradient(step.gradient, step.name, (at[1], at[0])))
        before, gradient, after = (
            float(values[at]) for values in (step.before, step.gradient, step.after)
        )
        recipe = job.runs[0].trainer.recipe
        how = explained(
            "−rate × gradient"
            if recipe.optimiser == "sgd"
            else "the [[optimiser]] follows recent gradients, not this one alone"
        )
        if recipe.weight_decay:
            how += ", with a slight pull towards 0"
        share = f"{recipe.adam_share:.0%} of the run's, as this table has an optimiser of its own"
        effect = "lowers" if gradient < 0 else "raises" if gradient > 0 else "doesn't change"
        lines = [
            ("Before", "", before),
            ("Gradient", f"raising this weight {effect} the loss", gradient),
            ("Learning rate", share if recipe.optimiser == "muon" else "", step.rate),
            ("Change", how, after - before),
            ("After", "", after),
        ]
        show_worked("One weight's nudge", lines)


def time_machine(page: Page) -> None:
    question(
        "What was the model like earlier on?",
        "Copies were kept as it learned. Drag back through them, and open any on the other pages.",
    )
    _, run = my_run(page)
    made = len(run.reports)  # first, as the run may be adding to both
    snapshots, step = run.snapshots, actions.chosen_snapshot(page).steps
    chosen = min(range(len(snapshots)), key=lambda at: abs(snapshots[at].steps - step))
    chart.show("time-machine", live_run.forming(run, snapshots, *chosen_head(page), chosen))
    if len(snapshots) < made:
        aside("To save memory, {} of its {} copies are kept.", len(snapshots), made)
    html(large("Open this snapshot on the other pages", action("open_snapshot"), primary=True))
