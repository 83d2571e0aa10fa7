"""The page's main figure and its experiments."""

from bisect import bisect
from collections.abc import Iterator

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis.prediction import chance_of
from engine.checkpoints.assembly import count_parameters
from engine.figures import charts
from engine.figures import training as figures
from engine.figures.base import axis
from engine.figures.glossary import explained
from engine.figures.markup import (
    Event,
    action,
    button,
    cards,
    chips,
    counted,
    figure,
    percent,
    quiet,
    row,
    tag,
)
from engine.tokenizers import display
from engine.training.ablations import ABLATIONS
from engine.training.balance import unevenness
from engine.training.estimate import estimate_seconds
from engine.training.job import Job
from engine.training.loop import Trainer
from engine.training.optimisers import Optimiser
from ui.server import passes
from ui.server.limits import limits
from ui.view import state
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout
from ui.widgets.arithmetic import show_worked
from ui.widgets.quiz import quiz
from ui.widgets.text import aside, headline, html, notice, question, takeaway

from . import actions, forms, launch, live_run, settings
from .plan import Plan, StillCuttingError, prepared, read_plan
from .settings import (
    ABLATION,
    BATCH_ROW,
    COLUMN,
    DATA,
    RECIPE,
    ROW,
    RUN_HEAD,
    RUN_LAYER,
    my_run,
    opened_step,
    shown_job,
)

TOKENS_SHOWN = 20


def large(label: str, does: Event, primary: bool = False, disabled: bool = False) -> Markup:
    return tag("span", button(label, does, primary, disabled=disabled), class_="gf-large")


def buttons(job: Job | None, ready: bool) -> Iterator[Markup]:
    if job and job.state == "paused":
        yield large("Resume", action("resume", "run"), primary=True)
    elif job and job.state != "ended":
        yield large("Pause", action("pause", "run"), primary=True)
    else:
        yield large("Train a new model" if job else "Train", action("train"), True, not ready)
    if job and job.state == "paused" and job.on_a_break:
        yield large("Train a new model", action("train"), disabled=not ready)
    elif job and job.state != "ended":
        yield large("Stop", action("stop", "run"))
    elif job and job.runs[0].snapshots:
        yield large("Train it more", action("train_more"))
    yield large("One step", action("single_step"), disabled=not ready and not job)


def cost_of(plan: Plan, job: Job | None) -> str:
    said = f"{passes.compute(count_parameters, plan.config):,} weights to learn."
    if not job or not job.is_working:  # or there would be two estimates on screen
        said += " " + live_run.forecast(launch.outlook(plan), plan)
    most = limits().training_seconds
    if passes.compute(estimate_seconds, plan.config, plan.recipe, plan.device) > most:
        said += f" This server stops a run after {most} s of work."
    return said


def hero(page: Page) -> None:
    headline(
        page,
        "How does a model learn?",
        "A new model's [[weights]] are random, so it guesses blindly. Each step of [[training]] "
        "measures how wrong its guesses are, the [[loss]], and nudges every weight to lower it.",
    )
    job, plan = shown_job(page), None
    if job:
        live_run.watch(job)  # first, so that a run that ends meanwhile is still shown to end
    with st.container(key="controls_first"):
        wide, narrow = layout.beside(2.6)
    with narrow:
        controls.menu(page, DATA)
        controls.choose(page, RECIPE)
        try:
            plan = read_plan(page)
        except StillCuttingError as error:
            state.again_in(0.3)
            notice(str(error), button("Cancel", action("stop_cutting")))
        except InputError as error:
            notice(str(error))
        else:
            html(quiet(cost_of(plan, job)))
        html(row(*buttons(job, plan is not None)))
    with wide:
        if job:
            trainer = job.runs[0].trainer
            chart.show("loss", figures.losses(job.runs, trainer.data, trainer.recipe.steps))
            live_run.status(job)
            html(live_run.sample_card("It writes", job.runs[0]))
        elif plan:
            plot = figures.losses([], plan.data, plan.recipe.steps, 400)
            plot.caption = (
                "Press “Train”, and watch the model's loss fall below these two simple methods."
            )
            chart.show("loss", plot)
    with narrow:
        if job and job.state in ("paused", "ended") and job.runs[0].snapshots:
            html(large("Open it on the other pages", action("open_snapshot", "last")))
        if problem := page.visitor.shelf.problem:
            notice(problem)
        aside(
            "The loss that counts is the one on [[held-out]] text. Blind guessing gives every "
            "[[token]] the same chance."
        )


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


def without(page: Page) -> None:
    question(
        "Can a model learn without one of its parts?",
        "Twin models start alike and study the same texts. One lacks a part from the start, and "
        "may learn to cope.",
    )
    job = page.visitor.jobs.get("pair")
    if job:
        live_run.watch(job)
    running = job.runs[1].name if job else None
    starts = [
        button(
            title, action("train_pair", name), aria_pressed=str(title.lower() == running).lower()
        )
        for name, title in ABLATION.offered(page).items()
    ]
    is_going = job is not None and job.state != "ended"
    if job and job.state == "paused":
        starts.append(button("Resume", action("resume", "pair"), primary=True))
    html(row(*starts, button("Stop the pair", action("stop", "pair")) if is_going else None))
    if not job:
        ablation = ABLATIONS[ABLATION(page)]
        plot = figures.losses(
            [], passes.compute(prepared, ablation.data), ablation.intact.steps, 320
        )
        plot.caption = (
            f"Two simple methods to beat. Choose a part to leave out, such as “{ablation.title}”."
        )
        chart.show("pair", plot)
        return
    trainer = job.runs[0].trainer
    plot = figures.losses(job.runs, trainer.data, trainer.recipe.steps, 320)
    plot.caption = (
        f"Pale lines are the loss on the text it studies. This pair has its own data and "
        f"{counted(trainer.recipe.n_layers, 'block')}, whatever is set above. "
        f"{trainer.data.about}"
    )
    chart.show("pair", plot)
    live_run.status(job)
    html(cards(*(live_run.sample_card(run.name.capitalize(), run) for run in job.runs)))
    if all(run.reports for run in job.runs):
        takeaway(
            "[[Held-out]] loss: <b>{:.3f}</b> intact, <b>{:.3f}</b> with {}. Lower is better.",
            *(run.reports[-1].score.loss for run in job.runs),
            job.runs[1].name,
        )
    aside(
        "{}",
        next(each.expect for each in ABLATIONS.values() if each.title.lower() == job.runs[1].name),
    )


def predict(page: Page) -> None:
    plan = read_plan(page)

    def reveal() -> tuple[int, object]:
        loss, uniform = (
            Trainer(plan.data, plan.recipe, plan.seed).score().loss,
            plan.data.uniform_loss,
        )
        answer = bisect((uniform / 2, uniform * 2), loss)
        return (
            answer,
            f"It is {loss:.2f}. Blind guessing among {plan.config.vocab_size:,} tokens gives ln "
            f"{plan.config.vocab_size:,} = {uniform:.2f}.",
        )

    asked = explained(
        "What is this model's [[loss]] before its first step, with {:,} tokens to choose from?",
        plan.config.vocab_size,
    )
    quiz(
        page,
        asked,
        ["Close to zero", "About the logarithm of that number", "Many times more"],
        reveal,
    )


def maths(page: Page) -> None:
    plan = read_plan(page)
    rows, context = plan.recipe.rows(plan.data), plan.data.context
    is_mixture = plan.config.n_experts > 0
    aim = rf"(\text{{loss}} + {plan.recipe.balancing:g}\,u)" if is_mixture else r"\text{loss}"
    layout.maths_and_code(
        page,
        [
            r"\text{loss} = \mathrm{mean}\big(-\ln p_{\text{target}}\big)",
            rf"w \leftarrow w - \text{{rate}} \times \mathrm{{optimiser}}(\nabla_w\,{aim})",
        ],
        [Trainer.learn, *([unevenness] if is_mixture else []), Optimiser.step],
        {
            "a batch, at most": [rows, context],
            "its scores": [rows, context, plan.config.vocab_size],
        },
        "The [[loss]] is the average surprise at the right answers, where p is the chance that "
        "each was given. Every [[weight]], w, then moves against its [[gradient]], ∇."
        + (" And u is how unevenly the [[experts]] are used." if is_mixture else ""),
    )


LESSON = Lesson(
    "training",
    hero,
    [
        Experiment("data", "Data", forms.data),
        Experiment("design", "Design", forms.design),
        Experiment("inside", "Inside the run", inside),
        Experiment("one_step", "One step", one_step),
        Experiment("time_machine", "Time machine", time_machine),
        Experiment("without", "Trained without", without),
        Experiment("files", "Save and load", forms.files),
        *closing(predict, maths),
    ],
    settings,
    needs="nothing",
    actions=actions.ACTIONS,
    model_for=lambda chosen: "tiny",
    opening=actions.opening,
)
