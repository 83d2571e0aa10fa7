"""What the two training tabs share: starting a run, watching it, and keeping its adapter."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

from engine import InputError
from engine.checkpoints import catalogue
from engine.figures.markup import action, button, counted, row, table, tag
from engine.memory import require_memory
from engine.tuning import course, sites
from engine.tuning.adapter import Adapter
from engine.tuning.course import Progress, Task
from engine.tuning.examples import UnknownWordsError
from ui import assets
from ui.server import adapters_line, passes, visitors
from ui.server.adapters import Base
from ui.server.adapters_line import Follower
from ui.server.limits import limits
from ui.view import prompt, state
from ui.view.lesson import Action
from ui.view.page import Page
from ui.view.privacy import Private
from ui.view.shared import BOS, MODEL, OFF, OWN, OWN_MODEL, TALK, TEXT
from ui.widgets import offers
from ui.widgets.text import html, notice

from . import models

REDRAW_SECONDS, FOR_EACH_WATCHER = 0.6, 0.12  # a class that redraws often leaves no time to train


def ready_made(page: Page) -> dict[str, Any]:
    kind = "world" if prompt.learned_from(page) == "world" else "usual"
    made: dict[str, Any] = assets.table("teaching.toml")[kind]
    return made


def title(page: Page) -> str:
    return catalogue.title(page.untaught.name)


def can_be_taught(page: Page) -> bool:
    if problem := sites.why_not(page.untaught):
        offers.not_here(page, problem, "tiny")
    return not problem


def checked(page: Page, plan: Callable[[Page], Task]) -> Task | None:
    """What would be trained now. If that is nothing, this says why, and the tab goes on."""
    try:
        return plan(page)
    except passes.BusyError:
        raise
    except UnknownWordsError as error:
        notice(f"{error} A real model can read any text.", *models.larger(page))
    except InputError as error:
        notice(str(error))
    return None


def _slot(page: Page, tab: str) -> tuple[str, Base, bool]:
    """A talk has its own, so that private examples aren't put before an audience."""
    return tab, page.base, bool(TALK(page))


def run_of(page: Page, tab: str) -> Follower | None:
    return page.visitor.adapters.runs.get(_slot(page, tab))


def require_size(parameters: int) -> None:
    if parameters > (most := limits().training_parameters):
        raise InputError(
            f"That adapter has {parameters:,} numbers, and this server takes up to {most:,}. "
            "Choose a lower rank, or fewer blocks."
        )
    visitors.require_room(4 * adapters_line.WORKING_COPIES * parameters)


def start(page: Page, tab: str, task: Task, prompts: Sequence[str], is_private: bool) -> None:
    """The last run stays until the new one is sure to start."""
    old, allowed, visitor = run_of(page, tab), limits(), page.visitor
    if old and old.is_going and old.task == task and not old.is_stopping:
        return  # the second half of a double click
    needs = course.needs(page.untaught, task)
    require_size(needs.parameters)
    memory = adapters_line.memory_for(allowed)
    require_memory(needs.memory, "Training on the longest of these texts", memory)
    patience = math.inf if state.view().is_saving else allowed.abandoned_seconds
    new = Follower(task, prompts, is_private, lambda: time.monotonic() - visitor.seen < patience)
    adapters_line.follow(new, page.untaught, needs.work, allowed)
    visitor.adapters.runs[_slot(page, tab)] = new
    if old:
        old.leave()
    while state.view().is_saving and new.is_going:
        new.wait(0.1)
        passes.stop_if_superseded()


def _stop(page: Page, tab: str) -> None:
    if run := run_of(page, tab):
        run.stop()


def stop_button(run: Follower | None, tab: str) -> Markup | None:
    if not (run and run.is_going):
        return None
    return button("Stop", action("stop_adapter", tab), disabled=run.is_stopping)


def watched(run: Follower | None) -> tuple[Progress | None, bool]:
    """Draws how far it has come. Gives that, and whether it will go further."""
    if not run:
        return None, False
    is_going, progress, steps = run.is_going, run.progress, run.task.recipe.steps  # in this order
    if is_going:
        state.again_in(max(REDRAW_SECONDS, FOR_EACH_WATCHER * adapters_line.watchers()))
        step = progress.step if progress else 0
        said = f"Step {step} of {steps}. You can leave this page, and it goes on."
        if ahead := run.ahead:
            said = f"Waiting for {counted(ahead, 'other run')}: short ones go first. {said}"
        bar = tag("progress", value=step, max=steps, aria_label="Training progress")
        html(bar, tag("p", said, class_="gf-quiet"))
    elif run.ending:
        notice(run.ending)
    return progress, is_going


def replies_table(progress: Progress, headings: Sequence[object]) -> Markup:
    rows = [
        [f"Step {step}" if step else "Before", *(tag("bdi", it or "(nothing)") for it in replies)]
        for step, replies, _ in progress.looks
    ]
    return tag("div", table(["", *headings], rows), class_="gf-replies")


def keep(page: Page, adapter: Adapter) -> str:
    visitors.require_disk(adapter.nbytes)
    key = page.visitor.adapters.keep(adapter, page.base, title(page), limits().public)
    if not page.visitor.adapters.is_saved(key):
        state.notify("Your adapter will be gone when the app stops. Download it to keep it.")
    return key


def _finished(page: Page, tab: str) -> tuple[Follower, Adapter]:
    run = run_of(page, tab)
    if not (run and not run.is_going and (progress := run.progress)):
        raise InputError("There is no finished adapter here yet.")
    return run, progress.adapter


def _open(page: Page, argument: str) -> None:
    tab, _, where = argument.partition(" ")
    run, adapter = _finished(page, tab)
    page.set({MODEL: OWN_MODEL, OWN: keep(page, adapter)})
    if where == "chat":
        state.view().page = "chat"
        return
    ids, start = run.task.texts[0]
    page.set(prompt.showing(page.untaught, ids[:start]) | {OFF: None, BOS: None})
    state.view().page = "overview"
    state.view().private = Private(TEXT(page), TEXT(page)) if run.is_private else None


def _download(page: Page, tab: str) -> None:
    state.send_file("adapter.zip", _finished(page, tab)[1].to_zip())


def ways_on(page: Page, tab: str) -> None:
    can_chat = page.untaught.chat_template
    html(
        row(
            button("Open it on every page →", action("open_adapter", tab), primary=True),
            button("Chat with it →", action("open_adapter", f"{tab} chat")) if can_chat else None,
            button("Download the adapter", action("download_adapter", tab)),
        )
    )


ACTIONS: dict[str, Action] = {
    "stop_adapter": _stop,
    "open_adapter": _open,
    "download_adapter": _download,
}
