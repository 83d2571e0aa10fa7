"""Teach it yourself: train a LoRA on a few prompts and replies."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis.prediction import chance_of
from engine.figures import tuning as figures
from engine.figures.markup import (
    action,
    button,
    card,
    cards,
    chip,
    chips,
    counted,
    fill,
    percent,
    quiet,
    row,
    tag,
    verbatim,
)
from engine.training.text_files import decode
from engine.tuning import course, example_files
from engine.tuning.course import Progress, Task
from ui.host.uploads import files_in
from ui.server import passes
from ui.server.adapters_line import Follower
from ui.server.limits import MB, prompt_tokens
from ui.view.lesson import Action, Experiment
from ui.view.page import Page
from ui.widgets import chart, controls, first_screen
from ui.widgets.text import aside, html, notice, question, takeaway

from . import models, teach_shelf
from . import teach_runs as runs
from . import teach_settings as settings
from .teach_settings import (
    ASK,
    BLOCKS,
    EXAMPLES,
    ON_SCREEN,
    OPTIONS,
    RANK,
    REPLACED,
    SHELF,
    SHOWN,
    STEPS,
    UPLOADED,
)

TAB = "teach"
NOTICEABLE = 0.02  # a change of loss
LEAST_DROP = 0.01  # of a chance


def _train(page: Page, _: str = "") -> None:
    prompts = [settings.examples(page)[0].prompt, runs.ready_made(page)["new"]]
    runs.start(page, TAB, settings.task(page), prompts, EXAMPLES.raw(page) is not None)


def opening(page: Page) -> Callable[[], None] | None:
    return None if runs.run_of(page, TAB) else lambda: _train(page)


def _replace(page: Page, text: str | None) -> None:
    """What was typed can be had back. An unedited upload never takes its place: that is on disk."""
    if (old := EXAMPLES.raw(page)) != text:
        is_worth_keeping = old and not (UPLOADED(page) and REPLACED(page))
        keeps = is_worth_keeping or text == REPLACED(page)
        page.set({EXAMPLES: text} | ({REPLACED: old} if keeps else {}))


def _upload(page: Page, sent: str) -> None:
    file = files_in(sent, MB)[0]
    decoded = decode(file.data, file.name, MB)
    listed, note = example_files.parse(decoded.text, file.name)
    text = example_files.as_lines(settings.within_limit(listed, file.name))
    if len(text) > settings.MOST_CHARACTERS:
        raise InputError(
            f"The examples in {file.name} come to {len(text):,} characters, and this page takes "
            f"{settings.MOST_CHARACTERS:,}."
        )
    _replace(page, text)
    found = counted(len(listed), "example")
    page.set({UPLOADED: f"{file.name[:80]}, read as {decoded.encoding}, has {found}. {note}"})


def _examples(page: Page) -> None:
    with st.container(key="examples"):
        controls.paragraph(page, EXAMPLES)
    if page.presenting:
        return
    controls.upload(page, "Or upload a CSV or JSONL file", "upload_examples", MB)
    if UPLOADED(page):
        html(tag("p", UPLOADED(page), role="status"))
    usual = button("Use the ready-made examples", action("usual_examples"))
    back = button("Bring back what I had", action("earlier_examples"))
    if EXAMPLES.raw(page) is not None or REPLACED(page):
        html(row(None if EXAMPLES.raw(page) is None else usual, back if REPLACED(page) else None))


def _counted_tokens(page: Page, task: Task, progress: Progress | None) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        html(tag("h3", "Which tokens count?"))
        first_screen.stepper(page, SHOWN, 140)
    at, tokenizer = SHOWN(page) - 1, page.untaught.tokenizer
    ids, start = task.texts[at]
    now = progress.latest[at].tolist() if progress else [0.5] * (len(ids) - start)
    under = None
    if progress:
        first = progress.first[at].tolist()
        under = [f"{percent(old)} → {percent(new)}" for old, new in zip(first, now, strict=True)]
    html(
        quiet(
            "The prompt is only read",
            ", inside its chat template:" if page.untaught.chat_template else ":",
        ),
        tag("div", chips(tokenizer, ids[:start]), class_="gf-only-read"),
        quiet(
            "The reply counts. Each step makes its tokens likelier",
            ", and the last one means “stop”" if ids[-1] in tokenizer.end_ids else "",
            ". Their chances, before and now:" if progress else ":",
        ),
        chips(tokenizer, ids[start:], under=under, shares=now),
    )


def _buttons(page: Page, run: Follower | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="content"):
            teaches = button(f"Teach {runs.title(page)}", action("teach"), primary=True)
            html(tag("div", row(teaches, runs.stop_button(run, TAB)), class_="gf-large"))
        if not page.presenting:
            first_screen.opener(page, OPTIONS)
            first_screen.opener(page, SHELF)
        elif run:  # one thing at a time fits a projector
            first_screen.pills(page, ON_SCREEN)


def _newest(run: Follower, progress: Progress, is_going: bool) -> Markup:
    """To the last prompt that is watched, which isn't among the examples if there is one such."""
    step, replies, _ = progress.looks[-1]
    asked = fill(
        "{}, it answers “<bdi>{}</bdi>” with:",
        f"After {counted(step, 'step')}" if step else "Before teaching",
        run.prompts[len(replies) - 1],
    )
    more = None if is_going else quiet("All that changed is shown under the examples.")
    reply = tag("p", tag("b", replies[-1] or "(nothing)", class_="gf-tuned"), dir="auto")
    return tag("div", quiet(asked), reply, more)


def _desk(page: Page, run: Follower | None) -> tuple[Progress | None, bool]:
    """The button, with what it does right beside it."""
    if page.presenting:
        _buttons(page, run)
        return runs.watched(run)
    left, right = st.columns(2, gap="medium")
    with left:
        models.buttons(page)
        _buttons(page, run)
    with right:
        progress, is_going = runs.watched(run)
        if run and progress:
            html(_newest(run, progress, is_going))
    return progress, is_going


def _options(page: Page) -> None:
    if OPTIONS(page):
        with st.container(horizontal=True):
            for setting in (STEPS, RANK, BLOCKS):
                first_screen.stepper(page, setting)
        aside("A higher [[rank]] and more [[blocks]] can learn more. More steps often forget more.")
    if SHELF(page):
        teach_shelf.shelf(page)


def _sentence(progress: Progress) -> Markup:
    old, new = (percent(chance_of(progress.losses[at])) for at in (0, -1))
    learned = fill(
        "After {}, the chance of a typical token of your replies has gone from {} to <b>{}</b>",
        counted(progress.step, "step"),
        old,
        new,
    )
    if not len(progress.looks[0].unrelated):
        return learned + "."
    before, after = (progress.looks[at].unrelated_loss for at in (0, -1))
    if after - before < NOTICEABLE:
        return learned + ", and it is no worse at unrelated text."
    cost = fill("<b>{:.0%} less likely</b>", min(0.99, 1 - chance_of(after - before)))
    return learned + fill(". The price: a typical token of unrelated text is now {}.", cost)


def _forgotten(page: Page, task: Task, progress: Progress) -> None:
    if not task.unrelated:
        return
    drop, tokenizer = progress.largest_drop(task.unrelated), page.untaught.tokenizer
    intro = "<b>What it forgets.</b> It was tested on {} that it wasn't taught. "
    count = counted(len(task.unrelated), "ordinary sentence")
    if drop.old - drop.new < LEAST_DROP:
        aside(intro + "No token's chance fell by as much as {:.0%}.", count, LEAST_DROP)
        return
    aside(
        intro + "The largest fall is after “{}”, where the chance of {} went from {} to {}.",
        count,
        tokenizer.decode(drop.before),
        chip(page.label(drop.token)),
        percent(drop.old),
        percent(drop.new),
    )


def _matrices(page: Page, progress: Progress) -> None:
    adapter, model = progress.adapter, page.untaught
    html(tag("h3", "Where did the lesson go?"))
    aside(
        "Full fine-tuning changes all {:,} [[weights]]. This shortcut, [[LoRA]], leaves them "
        "frozen and trains an add-on, the [[adapter]]. Each of {} [[matrices|matrix]] gets two "
        "thin ones, whose product is added to it. They hold {:,} numbers, {} as many.",
        model.n_parameters,
        len(adapter.thin),
        adapter.n_parameters,
        percent(adapter.n_parameters / model.n_parameters),
    )
    chart.show("thin_matrices", figures.thin_matrices(figures.matrices_of(model, adapter)))


def _ask(page: Page, progress: Progress) -> None:
    controls.line(page, ASK)
    both = {"Without the adapter": page.untaught, "With it": progress.adapter.on(page.untaught)}
    try:
        asked, limit = ASK(page).strip(), prompt_tokens(page.untaught)
        said = [passes.compute(course.reply_to, it, asked, limit) for it in both.values()]
    except passes.BusyError:
        raise
    except InputError as error:
        notice(str(error))
        return
    html(
        cards(
            *(card(name, verbatim(it or "(nothing)")) for name, it in zip(both, said, strict=True))
        )
    )


def _results(page: Page, run: Follower, progress: Progress, is_going: bool) -> None:
    if not is_going:
        takeaway("{}", _sentence(progress))
    if page.presenting and ON_SCREEN(page) != "replies":
        if ON_SCREEN(page) == "matrices":
            _matrices(page, progress)
        return
    left, right = st.columns([3, 2], gap="medium")
    with left:
        kinds = zip(
            ("Taught", "Not in the examples"), run.prompts[: len(run.task.watched)], strict=False
        )
        headings = [fill("<small>{}</small>{}", kind, tag("bdi", text)) for kind, text in kinds]
        html(runs.replies_table(progress, headings))
    with right:
        chart.show("teaching", figures.losses(progress, run.task.recipe.steps or 0))
    if page.presenting:
        return
    if not is_going:
        _forgotten(page, run.task, progress)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _matrices(page, progress)
    if not is_going:
        with right:
            _ask(page, progress)
            runs.ways_on(page, TAB)


def teach(page: Page) -> None:
    is_usual = EXAMPLES.raw(page) is None
    question(
        "Can a few examples change how it answers?",
        "A chatbot is made by showing a text predictor prompts with good replies, and nudging it "
        "until it would write them itself. Do that here, in small. {}",
        f"{runs.ready_made(page)['about']} Or type your own." if is_usual else "",
    )
    if not runs.can_be_taught(page):
        return
    run = runs.run_of(page, TAB)
    progress, is_going = _desk(page, run)
    with st.container():
        _options(page)
    with st.container():
        task = None
        if not (page.presenting and progress) or ON_SCREEN(page) == "examples":
            left, right = st.columns(2, gap="medium")
            with left:
                _examples(page)
            with right:
                if task := runs.checked(page, settings.task):
                    is_current = run and run.task.texts == task.texts
                    _counted_tokens(page, task, progress if is_current else None)
    if run and progress:
        if task and task != run.task:
            aside("You have changed something since this run. Press Teach to start afresh.")
        _results(page, run, progress, is_going)


ACTIONS: dict[str, Action] = {
    "teach": _train,
    "upload_examples": _upload,
    "usual_examples": lambda page, _: _replace(page, None),
    "earlier_examples": lambda page, _: _replace(page, REPLACED(page) or None),
    **runs.ACTIONS,
    **teach_shelf.ACTIONS,
}
TEACH = Experiment(TAB, "Teach it yourself", teach, settings=settings.SETTINGS, actions=ACTIONS)
