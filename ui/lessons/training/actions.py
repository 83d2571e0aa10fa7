"""What the training page's buttons do."""

from collections.abc import Callable
from dataclasses import replace

from engine import InputError, Model
from engine.checkpoints import native
from engine.figures.export import csv_text
from engine.training.ablations import ABLATIONS
from engine.training.job import Job, Wish
from engine.training.recipes import FAST
from engine.training.text_files import decode
from ui.host.uploads import files_in
from ui.server import turns, visitors
from ui.server.crowd import training_line
from ui.server.limits import MB, largest_checkpoint, limits
from ui.server.visitors import OwnText
from ui.view import state
from ui.view.lesson import Action
from ui.view.page import Page
from ui.view.shared import HEAD, LAYER, MODEL, OFF, OWN, OWN_MODEL, TAB, TEXT

from . import launch, plan
from .settings import ABLATION, DATA, KEPT, SNAPSHOT, my_run, shown_job


def _job(page: Page, slot: str = "run") -> Job | None:
    """The job in this slot, if it has not ended."""
    job = shown_job(page) if slot == "run" else page.visitor.jobs.get(slot)
    return job if job and job.state != "ended" else None


def _ask(job: Job, wish: Wish, patience: float = 0.5) -> None:
    with turns.stepping_aside():  # so that a class's clicks gather, and share one copy
        training_line.ask(job, wish, patience)


def _launch(page: Page, order: launch.Order, paused: bool = False) -> None:
    launch.start(page.visitor, "run", order, paused)
    page.set({SNAPSHOT: None, KEPT: None})


def _launch_new(page: Page, start: Model | None = None, paused: bool = False) -> None:
    _launch(page, launch.new({"run": plan.read_plan(page, start, wait=True)}), paused)
    page.visitor.run_is_private = DATA(page) == "own"


def _is_busy(page: Page) -> bool:
    """A run that the crowd has paused is over, unless its owner says otherwise."""
    job = _job(page)
    return job is not None and not job.on_a_break


def train(page: Page, paused: bool = False) -> None:
    if not _is_busy(page):  # else this is the second half of a double click
        _launch_new(page, paused=paused)


def train_more(page: Page, paused: bool = False) -> None:
    if not _job(page):
        _launch(page, launch.continued(my_run(page)[0]), paused)


def train_kept(page: Page, key: str) -> None:
    """The result joins the shelf, beside the model that it began from."""
    if _is_busy(page):
        raise InputError("A run is under way. Stop it first, or let it finish.")
    _launch_new(page, page.visitor.shelf.open(key))


def single_step(page: Page, _: str) -> None:
    job = shown_job(page)
    if job and job.runs[0].snapshots:
        train_more(page, paused=True)
    else:
        train(page, paused=True)
    _ask(page.visitor.jobs["run"], "step", patience=5)
    page.set({TAB: "one_step"})


def train_pair(page: Page, name: str) -> None:
    page.set({ABLATION: name})
    launch.start(page.visitor, "pair", launch.paired(page, ABLATIONS[ABLATION(page)]))


def _asking(wish: Wish) -> Action:
    def ask(page: Page, slot: str) -> None:
        if job := _job(page, slot):
            _ask(job, wish)

    return ask


def choose_own(page: Page, key: str) -> None:
    page.visitor.shelf.open(key)
    page.set({MODEL: OWN_MODEL, OWN: key, TEXT: None, OFF: None, LAYER: None, HEAD: None})


def open_kept(page: Page, key: str) -> None:
    choose_own(page, key)
    state.view().page = "overview"


def chosen_snapshot(page: Page) -> Model:
    step = SNAPSHOT(page)
    return min(my_run(page)[1].snapshots, key=lambda model: abs(model.steps - step))


def open_snapshot(page: Page, which: str) -> None:
    model = my_run(page)[1].snapshots[-1] if which == "last" else chosen_snapshot(page)
    if which != "last":  # the last is on the shelf already
        visitors.require_disk(4 * model.n_parameters)
    open_kept(page, page.visitor.shelf.add(model))


def download_kept(page: Page, key: str) -> None:
    model = page.visitor.shelf.open(key)
    state.send_file(f"model-step-{model.steps}.safetensors", native.to_bytes(model))


def download_metrics(page: Page, _: str) -> None:
    state.send_file("metrics.csv", csv_text([*my_run(page)[1].metrics()]).encode())


def paste(page: Page, text: str) -> None:
    if text:
        plan.keep_text(page, OwnText("your pasted text", text))


def upload_text(page: Page, sent: str) -> None:
    files = files_in(sent, limits().upload_mb * MB)
    read = [decode(file.data, file.name, limits().upload_mb * MB) for file in files]
    text = "\n".join(each.text for each in read)
    encodings = ", ".join(dict.fromkeys(each.encoding for each in read))
    plan.keep_text(page, OwnText(", ".join(file.name for file in files), text, encodings))


def upload_model(page: Page, sent: str) -> None:
    file = files_in(sent, largest_checkpoint())[0]
    model = native.from_bytes(file.data, file.name)
    plan.check_allowed(model.config, FAST.batch_tokens)
    visitors.require_room(4 * model.n_parameters)
    visitors.require_disk(4 * model.n_parameters)
    choose_own(page, page.visitor.shelf.add(replace(model, name="your model")))
    page.set({KEPT: None})


def stop_cutting(page: Page, _: str) -> None:
    plan.stop_cutting(page.visitor)
    page.set({DATA: None})


def opening(page: Page) -> Callable[[], None] | None:
    if TAB.raw(page) == "without":
        return None if "pair" in page.visitor.jobs else lambda: train_pair(page, ABLATION(page))
    job = shown_job(page)
    if TAB.raw(page) == "one_step":
        return None if job and job.opened else lambda: single_step(page, "")
    return None if job else lambda: train(page)


ACTIONS: dict[str, Action] = {
    "train": lambda page, _: train(page),
    "train_more": lambda page, _: train_more(page),
    "train_kept": train_kept,
    "train_pair": train_pair,
    "single_step": single_step,
    "pause": _asking("pause"),
    "resume": _asking("run"),
    "stop": _asking("stop"),
    "open_kept": open_kept,
    "open_snapshot": open_snapshot,
    "download_kept": download_kept,
    "download_metrics": download_metrics,
    "delete_kept": lambda page, key: page.visitor.shelf.delete(key),
    "paste": paste,
    "upload_text": upload_text,
    "upload_model": upload_model,
    "stop_cutting": stop_cutting,
}
