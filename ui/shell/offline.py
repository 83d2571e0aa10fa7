"""A talk as one HTML file. Each scene is drawn by its own lesson, as it is for a projector."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from markupsafe import Markup

from engine import InputError
from engine.checkpoints import catalogue
from engine.checkpoints.catalogue import NAMES
from engine.figures import fixed
from engine.figures.markup import tag
from engine.memory import readable_size

from ..host import recorder
from ..host.talk_file import TalkFile
from ..server import passes, stock
from ..server.crowd import training_line
from ..server.limits import MB, limits
from ..server.own_talk import OwnTalk
from ..server.passes import BusyError
from ..server.shelf import Shelf
from ..server.talks import Scene, Talk
from ..server.visitors import Visitor
from ..view import changes, lesson, state, url
from ..view.page import Page
from ..view.settings import written
from ..view.shared import GUESS, MODEL, OWN, OWN_MODEL, PRESENT, TAB, TALK
from ..widgets import layout
from ..widgets.text import html, notice
from . import frame_parts, model_choice, presenting
from .offline_pieces import Spec, guesses_in, saved_piece
from .prompt_check import check_prompt

PAUSE_SECONDS = 0.1
NOT_DOWNLOADED = "which had not been downloaded"
MOST_REDRAWS, MOST_RETRIES = 50, 20
# Within these, a scene is drawn for each place of a slider, so that its words follow the figure.
MOST_STOPS, SLIDER_SECONDS = 64, 10


@dataclass
class Saved:
    data: bytes
    gaps: list[str]  # a sentence on each scene that holds only a message


@dataclass
class _Drawn:
    page: Page
    layout: Markup
    pieces: list[Spec]
    is_whole: bool


def _guest() -> Visitor:
    """It does a scene's training or chatting, so that the visitor's own stay as they are."""
    return Visitor(Shelf("guest", None), OwnTalk("guest", None))


@dataclass
class _Maker:
    file: TalkFile
    share: float = 0  # of the present scene that is done
    guest: Visitor = field(default_factory=_guest)
    guest_came_for: object = None

    def open(self, name: str, values: Mapping[str, str]) -> Page:
        """With the scene's own model, or not at all."""
        view = state.view()
        changes.open_link(name, values)
        changes.apply(name, {PRESENT: 1, TALK: "saved"})
        view.notices, view.again = {}, None
        wanted = lesson.named(name).model_for(values.get(MODEL.name) or stock.default_name())
        page = model_choice.open_page(name)
        if page.missing in NAMES:
            raise InputError(f"It needs {catalogue.title(wanted)}, {NOT_DOWNLOADED}.")
        if page.choice != wanted:
            own = wanted == OWN_MODEL
            title = "a model that was trained here" if own else url.quoted(Path(wanted).name)
            raise InputError(f"It needs {title}, which could not be opened.")
        if wanted == OWN_MODEL and values.get(OWN.name, OWN(page)) != OWN(page):
            raise InputError("It needs a model that was trained here, and has been deleted.")
        if page.lesson.needs != "nothing" and changes.prompt_is_private():
            raise InputError("Its prompt would be private text. Give the scene another prompt.")
        check_prompt(page)
        return replace(page, visitor=self.guest)

    def dismiss_guest(self) -> None:
        for job in self.guest.jobs.values():
            training_line.ask(job, "stop", patience=0)
        self.guest = _guest()

    def start(self, page: Page) -> None:
        """What the clicker would start on this scene is done to its end."""
        if begin := page.lesson.opening and page.lesson.opening(page):
            begin()
        for job in self.guest.jobs.values():
            while job.is_working:
                training_line.heartbeat(job)
                self.share = job.done * 0.99
                _pause()

    def draw(self, name: str, values: Mapping[str, str]) -> _Drawn:
        """Again and again, for as long as the page itself asks for that."""
        for _ in range(MOST_REDRAWS):
            with recorder.recording() as drawn:
                page = self.open(name, values)
                self.start(page)
                is_whole = layout.sections(page)
                for message in state.view().notices:
                    notice(message)
                if is_whole and page.lesson.has_trace:
                    html(*frame_parts.hints(page))
                for work in page.afterwards:
                    work()
            if not page.afterwards and not state.view().again:
                break
            _pause()
        else:
            raise InputError("It takes too long to work out. Give it a shorter prompt.")
        boxes, pieces = drawn.laid_out()
        return _Drawn(page, boxes, [saved_piece(it, drawn, self.file) for it in pieces], is_whole)

    def stops(self, drawn: _Drawn, values: Mapping[str, str], slider: Spec) -> list[Spec] | None:
        """For each of the slider's places, the other pieces that are different there."""
        name, deadline = drawn.page.lesson.name, time.monotonic() + SLIDER_SECONDS
        if len(slider["values"]) > MOST_STOPS:
            return None
        changed = []
        for value in slider["values"]:
            there = self.draw(name, {**values, slider["name"]: written(value)})
            if there.layout != drawn.layout or time.monotonic() > deadline:
                return None
            changed.append({at: it for at, it in enumerate(there.pieces) if not it.get("sliders")})
        return [{str(at): self.file.number(it) for at, it in each.items()} for each in changed]

    def filed(self, drawn: _Drawn) -> Spec:
        return {"layout": drawn.layout, "pieces": [*map(self.file.number, drawn.pieces)]}

    def content(self, name: str, values: Mapping[str, str]) -> tuple[Spec, bool]:
        # Another tab of the same experiment looks at the same run.
        if (subject := (name, {**values, TAB.name: ""})) != self.guest_came_for:
            self.dismiss_guest()
            self.guest_came_for = subject
        drawn = self.draw(name, values)
        page, has_prompt = drawn.page, drawn.page.lesson.needs != "nothing"
        shown = {
            "prompt": page.text if has_prompt else None,
            "model": page.model_title if has_prompt else None,
            "edits": fixed.markup(frame_parts.edits(page) or "") if has_prompt else "",
            **self.filed(drawn),
        }
        sliders = [slider for piece in drawn.pieces for slider in piece.get("sliders", ())]
        stops = {slider["name"]: self.stops(drawn, values, slider) for slider in sliders}
        choices = {
            guess: self.filed(self.draw(name, {**values, GUESS.name: guess}))
            for guess in guesses_in(drawn.pieces)
        }
        return shown | {"stops": stops, "choices": choices}, drawn.is_whole

    def patiently(self, name: str, values: Mapping[str, str]) -> tuple[Spec, bool]:
        for _ in range(MOST_RETRIES):
            with suppress(BusyError):
                return self.content(name, values)
            _pause(1)
        raise InputError("There was no room for it in the queue or in memory.")

    def add(self, scene: Scene, values: Mapping[str, str]) -> str | None:
        """Says what is missing from the scene, if anything."""
        state.view().values.clear()  # or an earlier scene's private settings would stay
        try:
            content, is_whole = self.patiently(scene.page, values)
            gap = None if is_whole else "It shows a message in place of its figure."
        except InputError as error:
            gap = str(error)
            said = tag("p", tag("b", "This scene could not be saved. "), gap, class_="gf-notice")
            content = {"layout": tag("div", said, class_="gf")}
        self.file.scenes.append({"title": scene.title, "notes": scene.notes, **content})
        return gap


def _pause(seconds: float = PAUSE_SECONDS) -> None:
    time.sleep(seconds)
    passes.stop_if_superseded()


def _views(talk: Talk, now: Mapping[str, str]) -> Iterator[tuple[Scene, dict[str, str]]]:
    for scene in talk.scenes:
        now = presenting.values_of(scene, now)
        yield scene, now


def scenes_done(talk: Talk, share: float) -> int:
    """From the share that `save` reports, which rounding can leave just short of a whole scene."""
    return int(share * len(talk.scenes) + 1e-9)


def save(
    talk: Talk,
    visitor: str,
    now: Mapping[str, str],
    report: Callable[[float], None],
    forwarded: bool = False,
) -> Saved:
    """`now` has the model and the prompt, for scenes that keep the visitor's.

    `report` hears the share that is done, and raises an `InputError` to end the work.
    """
    maker = _Maker(TalkFile(talk.title))

    def check() -> None:
        report((len(maker.file.scenes) + maker.share) / len(talk.scenes))

    def work() -> Saved:
        with state.taking_over() as view:
            view.visitor, view.is_saving = visitor, True
        gaps, most = [], limits().visitor_memory_mb * MB // 4
        for number, (scene, values) in enumerate(_views(talk, now), 1):
            if gap := maker.add(scene, values):
                gaps.append(f"Scene {number}, {url.quoted(scene.title)}: {gap}")
            maker.share = 0
            check()  # inside a scene, its refusal has only become that scene's message
            if maker.file.nbytes > most:
                raise InputError(
                    f"At scene {number} the file passed this server's limit of "
                    f"{readable_size(most)}. Save the talk in parts."
                )
        return Saved(maker.file.html().encode(), gaps)

    try:
        return recorder.in_a_session(work, check, forwarded)
    finally:
        maker.dismiss_guest()
