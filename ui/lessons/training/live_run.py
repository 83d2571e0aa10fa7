"""A training job on screen, redrawn while it runs."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from engine import Model, abilities
from engine.analysis.prediction import chance_of
from engine.figures import glosses
from engine.figures import training as figures
from engine.figures.base import Plot
from engine.figures.markup import (
    Event,
    button,
    card,
    counted,
    fill,
    joined,
    percent,
    quiet,
    tag,
    verbatim,
)
from engine.tokenizers import display
from engine.training import inspection
from engine.training.job import Job
from engine.training.pace import Outlook
from engine.training.run import Run
from ui.server import passes
from ui.server.crowd import training_line
from ui.view import state
from ui.widgets.text import html, notice

from .plan import Plan

REDRAW_SECONDS = 0.8
SECONDS_PER_WATCHER = 0.1  # a few times what a redraw costs, so most of the time goes to training
FIRST_REDRAW_SECONDS = 3  # at most
WORDS_ON_MAP = 40


def large(label: str, does: Event, primary: bool = False, disabled: bool = False) -> Markup:
    return tag("span", button(label, does, primary, disabled=disabled), class_="gf-large")


def watch(job: Job) -> None:
    """Have the page drawn again for as long as the job works, less often in a crowd."""
    if not job.is_working:
        return
    gap = training_line.crowd[1] * SECONDS_PER_WATCHER
    if job.wish != "run":  # a click is being carried out
        gap = 0
    elif job.work.is_new:
        gap = min(gap, FIRST_REDRAW_SECONDS)
    elif gap > REDRAW_SECONDS:
        gap = min(gap, max(gap / 3, training_line.outlook(job).seconds + 1))
    state.again_in(max(gap, REDRAW_SECONDS))


def _about(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds < 300 else f"{seconds / 60:,.0f} minutes"


def _roughly(step: int) -> int:
    return step if step < 20 else round(step, -1)


def forecast(outlook: Outlook, plan: Plan) -> str:
    if outlook.break_at is None:
        return f"About {_about(outlook.seconds)} on {plan.device.type}."
    return (
        f"Others are training too, so in {_about(outlook.seconds)} a new run does about "
        f"{_roughly(outlook.break_at):,} of its {plan.recipe.steps:,} steps, then takes a break."
    )


def _company(job: Job, outlook: Outlook | None) -> Iterator[str]:
    """What other visitors mean for this run."""
    earlier = job.runs[0].trainer.earlier_steps
    if job.on_a_break:
        yield "The server is crowded, so your run stops here for now. “Resume” does the rest."
    elif outlook and outlook.break_at is not None:
        yield (
            f"Others are training too, so it will take a break at about step "
            f"{_roughly(earlier + outlook.break_at):,}. Then try your model, or let it go on."
        )
    if outlook and len(job.work.jobs) > 1:
        yield (
            f"{counted(len(job.work.jobs) - 1, 'other visitor')} chose the very same run, so it is "
            "worked out once for all of you."
        )
    if job.joined_at:
        yield f"Somebody had already taken the same run to step {earlier + job.joined_at:,}."


def _state(job: Job, outlook: Outlook | None) -> str:
    if outlook:
        doing = "Training" if job.state == "running" else "Starting"
        return f"{doing}, about {_about(outlook.seconds)} left."
    if job.state == "ended":
        return "Finished." if job.done == 1 else "Stopped."
    return "Ready to try." if job.on_a_break else "Paused."


def status(job: Job) -> None:
    run = job.runs[0]
    outlook = training_line.outlook(job) if job.state in ("queued", "running") else None
    scores = "".join(
        f" Held-out loss {score.loss:.3f}, which is like giving each right answer a chance of "
        f"{percent(chance_of(score.loss))}."
        + ("" if score.accuracy is None else f" Right answers: {score.accuracy:.0%}.")
        for score in [report.score for report in run.reports[-1:] if len(job.runs) == 1]
    )
    earlier, device = run.trainer.earlier_steps, run.trainer.device
    done, total = earlier + run.trainer.steps, earlier + run.trainer.recipe.steps
    text = f"{_state(job, outlook)} Step {done:,} of {total:,} on {device.type}.{scores}"
    if earlier and job.state != "ended":
        text += " The nudges grow again, so the loss can rise before it falls."
    html(
        tag("progress", value=done, max=total, aria_label="Training progress"),
        tag("p", text, class_="gf-status"),
        quiet(company) if (company := " ".join(_company(job, outlook))) else None,
    )
    for problem in (job.ending, *(run.failure for run in job.runs)):
        if problem:
            notice(problem)


def sample_text(model: Model, run: Run) -> list[tuple[str, str, str | None]]:
    return passes.compute(inspection.samples, model, run.trainer.data)


def sample_card(title: str, run: Run) -> Markup | None:
    if not run.snapshots:
        return None
    model = run.snapshots[-1]
    lines = [
        fill(
            "{}<b>{}</b>{}",
            prompt,
            written,
            ""
            if right is None
            else " ✓"
            if written.strip() == right
            else f" ✗ (should be {right})",
        )
        for prompt, written, right in sample_text(model, run)
    ]
    return card(f"{title}, at step {model.steps:,}", verbatim(joined(lines, "\n")))


def forming(run: Run, snapshots: Sequence[Model], layer: int, head: int, chosen: int) -> Plot:
    last = snapshots[-1]
    seen = [
        passes.compute(
            inspection.example_attention,
            model,
            layer,
            head,
            last if abilities.of(last).read_source else model,
        )
        for model in snapshots
    ]
    ids = passes.compute(inspection.common_tokens, run.trainer.data, WORDS_ON_MAP)
    labels = (
        glosses.labels(last, seen[-1][1]),
        glosses.labels(last, seen[-1][2]),
    )
    captions = [
        f"At step {model.steps:,} it writes: "
        + " | ".join(prompt + written for prompt, written, _ in sample_text(model, run))
        for model in snapshots
    ]
    words = [display.label(last.tokenizer, id_) for id_ in ids]
    maps = inspection.embedding_maps(snapshots, ids)
    return figures.forming(
        [m.steps for m in snapshots],
        [each[0] for each in seen],
        labels,
        maps,
        words,
        captions,
        chosen,
    )
