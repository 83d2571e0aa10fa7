"""Watch a Transformer learn."""

from bisect import bisect
from collections.abc import Callable
from functools import partial

import streamlit as st

from engine import InputError, Model
from engine.analysis.prediction import chance_of
from engine.checkpoints.assembly import count_parameters
from engine.tokenizers import display
from engine.training.ablations import ABLATIONS
from engine.training.estimate import estimate_seconds
from engine.training.job import Job, Run
from engine.training.loop import Trainer
from engine.training.optimisers import Optimiser
from ui import passes, state, training_plan, visitors
from ui.components import chart, controls, layout, live_run, training_settings
from ui.components.arithmetic import show_worked
from ui.components.quiz import quiz
from ui.components.text import aside, html, lesson, notice, question, takeaway
from ui.figures import charts
from ui.figures import training as figures
from ui.figures.base import axis
from ui.frame import open_page
from ui.markup import button, cards, chips, counted, event, figure, fill, percent, quiet, row
from ui.page import Page
from ui.settings import limits

TOKENS_SHOWN = 20


def me() -> visitors.Visitor:
    visitor = visitors.current()
    assert visitor  # the frame waits for them
    return visitor


def my_run() -> tuple[Job, Run]:
    job = me().jobs.get("run")
    if not job or not job.runs[0].snapshots:
        raise InputError("Press “Train” first.")
    return job, job.runs[0]


def action(
    label: str, work: Callable[[], None], primary: bool = False, disabled: bool = False
) -> None:
    st.button(
        label,
        on_click=training_settings.reporting(work),
        type="primary" if primary else "secondary",
        disabled=disabled,
    )


def start(model: Model | None = None, paused: bool = False) -> None:
    run = training_plan.new_run("run", training_plan.read_plan(me(), model))
    training_plan.launch(me(), "run", [run], paused)
    state.put({"snapshot": None})


def go_on(job: Job, paused: bool = False) -> None:
    training_plan.launch(me(), "run", [job.runs[0].continued()], paused)


def single_step() -> None:
    job = me().jobs.get("run")
    if not job or (job.state == "ended" and not job.runs[0].snapshots):
        start(paused=True)
    elif job.state == "ended":
        go_on(job, paused=True)
    me().jobs["run"].ask("step", patience=5)
    state.put({"tab": "one_step"})


def buttons(job: Job | None, ready: bool) -> None:
    with st.container(horizontal=True):
        if job and job.state != "ended":
            paused = job.state == "paused"
            action(
                "Resume" if paused else "Pause",
                lambda: job.ask("run" if paused else "pause"),
                primary=True,
            )
            action("Stop", lambda: job.ask("stop"))
        else:
            action("Train a new model" if job else "Train", start, primary=True, disabled=not ready)
            if job and job.runs[0].snapshots:
                action("Train it more", lambda: go_on(job))
        action("One step", single_step, disabled=not ready and not job)


def hero(page: Page) -> None:
    lesson(
        "Training",
        "A new model guesses blindly. Each step measures how wrong its guesses are, the "
        "<b>loss</b>, and nudges every weight to lower it.",
    )
    job, plan = me().jobs.get("run"), None
    with st.container(key="controls_first"):
        wide, narrow = layout.beside(2.6)
    with narrow:
        controls.menu("Data", "data", training_plan.SOURCES)
        controls.choose("Recipe", "recipe", {"fast": "Fast", "paper": "The 2017 paper"})
        try:
            plan = training_plan.read_plan(me())
        except InputError as error:
            notice(str(error))
        else:
            seconds = passes.compute(estimate_seconds, plan.config, plan.recipe, plan.device)
            over = f" This server stops a run after {limits().training_seconds} s of work." * (
                seconds > limits().training_seconds
            )
            count = passes.compute(count_parameters, plan.config)
            html(
                quiet(
                    f"{count:,} parameters. About {seconds / limits().training_cpu_share:,.0f} s "
                    f"on {plan.device.type}.{over}"
                )
            )
        buttons(job, plan is not None)

    def curves() -> None:
        if job:
            trainer = job.runs[0].trainer
            chart.show("loss", figures.losses(job.runs, trainer.data, trainer.recipe.steps))
            live_run.status(job)
            html(live_run.sample_card("It writes", job.runs[0]))
        elif plan:
            plot = figures.losses([], plan.data, plan.recipe.steps, 400)
            plot.caption = "The two lines to beat. Press “Train”."
            chart.show("loss", plot)

    with wide:
        live_run.live(job, curves)
    with narrow:
        if job and job.state in ("paused", "ended") and job.runs[0].snapshots:
            action("Open it on the other pages", lambda: open_on_pages(job.runs[0].snapshots[-1]))
        aside(
            "“Held-out” is the loss on data that it never trains on. Blind guessing gives every "
            "token the same chance. The table of token pairs just counts which token follows which."
        )


def open_on_pages(model: Model) -> None:
    me().model = model
    state.act(
        {
            "model": visitors.OWN_MODEL,
            "text": None,
            "off": None,
            "layer": None,
            "head": None,
            "token": None,
        },
        "overview",
    )


def data(page: Page) -> None:
    training_settings.data_form(me())


def design(page: Page) -> None:
    training_settings.design_form(me())


def chosen_head(run: Run) -> tuple[int, int]:
    config = run.trainer.network.config
    with st.container(horizontal=True, wrap=False, width=320):
        return controls.whole_number(
            "Layer", "layer", 0, config.n_layers - 1, 0
        ), controls.whole_number("Head", "head", 0, config.n_heads - 1, 0)


def inside(page: Page) -> None:
    question(
        "What changes as it learns?",
        "Watch for attention to pick out tokens, and for tokens that are used alike to drift "
        "together. The learning rate sets each step's size. The gradient says how hard the loss "
        "pulls on each block.",
    )
    job, run = my_run()
    layer, head = chosen_head(run)

    def draw() -> None:
        chart.show("forming", live_run.forming(run, run.snapshots[-1:], layer, head, 0))
        reports = run.reports[1:]
        blocks = {
            f"block {n}": [report.gradients[n] for report in reports]
            for n in range(len(run.reports[0].gradients))
        }
        panels = {
            "rate": (
                {"rate": [report.rate for report in reports]},
                axis("learning rate", rangemode="tozero"),
            ),
            "gradient": (blocks, axis("gradient size", type="log")),
        }
        if run.trainer.data.exact_answers:
            right = [report.score.accuracy or 0.0 for report in reports]
            panels["accuracy"] = (
                {"right": right},
                axis("right answers", tickformat=".0%", range=[0, 1.05]),
            )
        for column, (name, (series, down)) in zip(
            st.columns(len(panels)), panels.items(), strict=True
        ):
            with column:
                chart.show(name, figures.by_report(f"The {name} by step", run, series, down))

    live_run.live(job, draw)


def one_step(page: Page) -> None:
    question("One step, opened up")
    job = me().jobs.get("run")
    if not job or not (step := job.opened):
        raise InputError("Press “One step” above.")
    tokenizer, rows = job.runs[0].trainer.data.tokenizer, len(step.batch.inputs)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        number = controls.whole_number(f"Row of the batch of {rows}", "batch_row", 0, rows - 1, 0)
        inputs, targets, losses = step.row(number, TOKENS_SHOWN)
        wanted = ["–" if id_ is None else display.label(tokenizer, id_) for id_ in targets]
        masked = job.runs[0].trainer.data.objective == "masked"
        if step.batch.source is not None:
            html(
                quiet("The sentence to translate:"),
                chips(tokenizer, step.batch.source[number].tolist()),
            )
        html(
            quiet(
                "The first inputs, each above its target: "
                + ("the token that was hidden." if masked else "the same text, shifted by one.")
            ),
            chips(tokenizer, inputs, under=wanted),
        )
        chart.show(
            "step-losses",
            charts.token_bars(
                "Cross-entropy of each target",
                wanted,
                {"loss": losses},
                axis("cross-entropy"),
                False,
                height=230,
            ),
        )
        takeaway(
            "The mean over the whole batch is the loss of step {:,}: <b>{}</b>, as if each target "
            "had been given {}.",
            job.runs[0].trainer.earlier_steps + step.progress.step,
            figure(step.progress.loss),
            percent(chance_of(step.progress.loss)),
        )
    with right:
        at = (
            state.integer("row", 0, step.before.size(0) - 1, step.steepest[0]),
            state.integer("column", 0, step.before.size(1) - 1, step.steepest[1]),
        )
        chart.show("step-gradient", figures.gradient(step.gradient, step.name, (at[1], at[0])))
        before, gradient, after = (
            float(values[at]) for values in (step.before, step.gradient, step.after)
        )
        recipe = job.runs[0].trainer.recipe
        how = (
            "−rate × gradient, and weight decay"
            if recipe.optimiser == "sgd"
            else "Adam follows recent gradients, not this one alone"
            + "; weight decay pulls towards 0" * bool(recipe.weight_decay)
        )
        share = (
            f"{recipe.adam_share:.0%} of the run's: Muon updates the blocks, and Adam this table"
        )
        effect = "lowers" if gradient < 0 else "raises" if gradient > 0 else "doesn't change"
        lines = [
            ("Before", "", before),
            ("Gradient", f"raising this weight {effect} the loss", gradient),
            ("Learning rate", share * (recipe.optimiser == "muon"), step.rate),
            ("Change", how, after - before),
            ("After", "", after),
        ]
        show_worked("One weight's update", lines)


def time_machine(page: Page) -> None:
    question(
        "Time machine",
        "Drag through the run's snapshots, and open any of them on every stage's page.",
    )
    _, run = my_run()
    snapshots = run.snapshots

    def chosen() -> int:
        step = state.integer("snapshot", 0, snapshots[-1].steps, snapshots[-1].steps)
        return min(range(len(snapshots)), key=lambda at: abs(snapshots[at].steps - step))

    chart.show("time-machine", live_run.forming(run, snapshots, *chosen_head(run), chosen()))
    action(
        "Open this snapshot on the other pages",
        lambda: open_on_pages(snapshots[chosen()]),
        primary=True,
    )


def without(page: Page) -> None:
    question(
        "Trained without",
        "Two models with the same seed and the same batches. One lacks a part from the start, and "
        "may learn to cope.",
    )
    job = me().jobs.get("pair")

    def run_pair(name: str) -> None:
        training_plan.launch(me(), "pair", training_plan.paired(ABLATIONS[name]))

    with st.container(horizontal=True):
        for name, ablation in ABLATIONS.items():
            action(ablation.title.replace("_", r"\_"), partial(run_pair, name))
        if job and job.state != "ended":
            action("Stop the pair", lambda: job.ask("stop"))
    if not job:
        return

    def draw() -> None:
        trainer = job.runs[0].trainer
        plot = figures.losses(job.runs, trainer.data, trainer.recipe.steps, 320)
        plot.caption = (
            f"Pale lines are the training loss. This pair has its own data and "
            f"{counted(trainer.recipe.n_layers, 'block')}, whatever is set above. "
            f"{trainer.data.about}"
        )
        chart.show("pair", plot)
        live_run.status(job)
        html(cards(*(live_run.sample_card(run.name.capitalize(), run) for run in job.runs)))
        if all(run.reports for run in job.runs):
            takeaway(
                "Held-out loss: <b>{:.3f}</b> intact, <b>{:.3f}</b> with {}.",
                *(run.reports[-1].score.loss for run in job.runs),
                job.runs[1].name,
            )

    live_run.live(job, draw)
    aside(
        "{}",
        next(each.expect for each in ABLATIONS.values() if each.title.lower() == job.runs[1].name),
    )


def files(page: Page) -> None:
    training_settings.files_form(me())
    if model := me().model:
        takeaway(
            "Your open model has {:,} parameters and {:,} steps behind it.",
            model.n_parameters,
            model.steps,
        )
        html(
            row(
                button(
                    "See it on the overview",
                    event({"model": visitors.OWN_MODEL, "text": None}, page="overview"),
                )
            )
        )
        action("Go on training it, on the data chosen above", lambda: start(model))


def predict(page: Page) -> None:
    plan = training_plan.read_plan(me())

    def reveal() -> tuple[int, object]:
        loss, uniform = (
            Trainer(plan.data, plan.recipe, plan.seed).score().loss,
            plan.data.uniform_loss,
        )
        answer = bisect((uniform / 2, uniform * 2), loss)
        return (
            answer,
            f"It is {loss:.2f}. Equal chances for {plan.config.vocab_size:,} tokens give ln "
            f"{plan.config.vocab_size:,} = {uniform:.2f}.",
        )

    asked = fill(
        "What is this model's loss before its first step, with {:,} tokens to choose from?",
        plan.config.vocab_size,
    )
    quiz(
        page,
        asked,
        ["Close to zero", "About the logarithm of that number", "Many times more"],
        reveal,
    )


def maths(page: Page) -> None:
    plan = training_plan.read_plan(me())
    rows, context = plan.recipe.rows(plan.data), plan.data.context
    layout.maths_and_code(
        [
            r"\text{loss} = \mathrm{mean}\big(-\ln p_{\text{target}}\big)",
            r"w \leftarrow w - \text{rate} \times \mathrm{optimiser}(\nabla_w\,\text{loss})",
        ],
        [Trainer.learn, Optimiser.step],
        {
            "a batch, at most": [rows, context],
            "its logits": [rows, context, plan.config.vocab_size],
        },
    )


with open_page("training", "visitor") as opened:
    layout.sections(
        opened,
        hero,
        {
            "Data": data,
            "Design": design,
            "Inside the run": inside,
            "One step": one_step,
            "Time machine": time_machine,
            "Trained without": without,
            "Save and load": files,
            "Predict": predict,
            "The maths and the code": maths,
        },
    )
