"""The page's main figure and its experiments."""

from bisect import bisect
from collections.abc import Iterator

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.checkpoints.assembly import count_parameters
from engine.figures import training as figures
from engine.figures.glossary import explained
from engine.figures.markup import action, button, cards, counted, quiet, row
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
from ui.widgets.quiz import quiz
from ui.widgets.text import aside, headline, html, notice, question, takeaway

from . import actions, forms, launch, live_run, settings
from .insides import inside, one_step, time_machine
from .live_run import large
from .plan import Plan, StillCuttingError, read_plan, shared_data
from .settings import ABLATION, DATA, RECIPE, shown_job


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
        plot = figures.losses([], shared_data(ablation.data), ablation.intact.steps, 320)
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
