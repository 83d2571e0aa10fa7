"""A training job on screen, redrawn while it runs."""

from collections.abc import Sequence

from markupsafe import Markup

from engine import Model, abilities
from engine.analysis.prediction import chance_of
from engine.figures import glosses
from engine.figures import training as figures
from engine.figures.base import Plot
from engine.figures.markup import card, counted, fill, joined, percent, tag, verbatim
from engine.tokenizers import display
from engine.training import inspection
from engine.training.job import Job, Run
from ui.server import passes
from ui.view import state
from ui.widgets.text import html, notice

REDRAW_SECONDS = 0.8
WORDS_ON_MAP = 40


def watch(job: Job) -> None:
    """Have the page drawn again for as long as the job works."""
    if job.state in ("queued", "running"):
        state.again_in(REDRAW_SECONDS)


def status(job: Job) -> None:
    run = job.runs[0]
    left = job.seconds_left
    said = {
        "queued": f"Waiting for {counted(job.ahead, 'other run')} to finish."
        if job.ahead
        else "Starting.",
        "running": "Training." if left is None else f"Training, about {left:,.0f} s left.",
        "paused": "Paused.",
        "ended": "Finished." if job.done == 1 else "Stopped.",
    }[job.state]
    scores = "".join(
        f" Held-out loss {score.loss:.3f}, which is like giving each right answer a chance of "
        f"{percent(chance_of(score.loss))}."
        + ("" if score.accuracy is None else f" Right answers: {score.accuracy:.0%}.")
        for score in [report.score for report in run.reports[-1:] if len(job.runs) == 1]
    )
    earlier, device = run.trainer.earlier_steps, run.trainer.device
    done, total = earlier + run.trainer.steps, earlier + run.trainer.recipe.steps
    text = f"{said} Step {done:,} of {total:,} on {device.type}.{scores}"
    if earlier and job.state != "ended":
        text += " The nudges grow again, so the loss can rise before it falls."
    html(
        tag("progress", value=done, max=total, aria_label="Training progress"),
        tag("p", text, class_="gf-status"),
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
