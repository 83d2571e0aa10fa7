"""The main figure: the whole model at a glance, and the story that Play tells about it."""

from collections.abc import Iterator

from markupsafe import Markup

from engine import Trace, show
from engine.analysis import flow
from engine.analysis.prediction import Guess, top_guesses
from engine.analysis.story import Facts
from engine.figures import story
from engine.figures.film.frame import Screen
from engine.figures.film.reel import reel
from engine.figures.markup import Event, action, button, event, row
from engine.figures.story.cast import Cast
from engine.figures.story.poster import Poster
from ui.host import bridge
from ui.server import passes
from ui.view import prompt, state
from ui.view.page import GUESSES, Page
from ui.view.shared import LAYER, SEED, TALK, WRITTEN
from ui.widgets import film, layout
from ui.widgets.text import html

from .settings import BEAT, followed_head, stretch


def _told(
    trace: Trace,
    position: int,
    head: tuple[int, int] | None,
    seed: int,
    is_live: bool,
    screens: tuple[Screen, ...],
) -> bytes:
    return story.told(Facts(trace, position, head, seed), is_live, screens)


def _saved(trace: Trace, position: int, head: tuple[int, int] | None, seed: int) -> bytes:
    return show.story(trace, position, *head or (None, None), seed=seed).html().encode()


def _subject(page: Page) -> tuple[Trace, int, tuple[int, int] | None, int]:
    position = page.position - 1 if page.has_ended else page.position  # how it chose to end
    return page.whole, position, followed_head(page), SEED(page)


def _story(page: Page) -> bytes | None:
    subject = *_subject(page), not state.view().is_saving, film.screens_in_use()
    key = passes.identity((_told, *subject))
    if BEAT(page) or passes.queue().has(key) or film.has_paused(key):
        return passes.compute(_told, *subject)
    return None


def _next_move(page: Page, choices: list[Event]) -> tuple[str, Event] | None:
    if page.can.classify:
        return "Which words decided it? →", event({"tab": None}, page="why")
    if page.has_ended:
        return "Write it again", event({WRITTEN: None})
    if page.can.fill_blanks:
        return ("Fill it in →", choices[0]) if prompt.can_fill(page) else None
    return "Add the next token →", action("add")


def _at_a_glance(trace: Trace, position: int, lanes: list[int]) -> tuple[flow.Flow, list[Guess]]:
    """One job: in a crowd, each waits for a whole batch of other people's prompts."""
    return flow.flow(trace, lanes), top_guesses(trace, position, GUESSES)


def _poster(page: Page) -> Poster:
    trace = page.whole
    lit = len(trace.encoder or ()) + page.token
    cast = Cast(trace, page.position, [lit])
    numbers, guesses = passes.compute(_at_a_glance, trace, page.position, cast.lanes)
    tokens = [] if page.can.classify else guesses  # a label can't join the text
    choices = [prompt.accepting(page, [guess.id]) for guess in tokens]
    marked = None if LAYER.raw(page) is None else page.layer
    return Poster(
        cast, numbers, guesses, lit, marked, choices, _next_move(page, choices), is_live=True
    )


def _with_opening(page: Page, poster: Poster) -> str:
    """Remembered, as every beat that is played runs the page again."""
    subject, screens = _subject(page), film.screens_in_use()
    own = poster.lit, poster.marked, repr(poster.choices), repr(poster.link)
    return layout.remembered(
        "poster",
        passes.identity((*subject, *own, screens)),
        lambda: reel([poster, story.opening(Facts(*subject))], screens).decode(),
    )


def _more_moves(page: Page) -> Iterator[Markup]:
    if BEAT(page):
        yield button("Show the whole model", event({BEAT: 0 if stretch(page) else None}))
    if page.written:
        yield button("← Take the last word back", action("take_back"))
    if followed_head(page):
        yield button("Follow the head that helps most", event({"follow": None}))
    if not page.presenting:
        yield button("Save the story", action("save_story"))


def step_within(page: Page, by: int) -> bool:
    beats, wanted = stretch(page), BEAT(page) + by
    if not (beats and beats[0] <= wanted <= beats[1]):
        return False
    page.set({BEAT: wanted})
    return True


def save_story(page: Page, _: str) -> None:
    state.send_file("story.html", passes.compute(_saved, *_subject(page)))


def hero(page: Page) -> None:
    poster, told, beats = _poster(page), _story(page), stretch(page)
    film.show(
        "overview",
        "Story",
        story.OUTLINE,
        BEAT,
        ["0" if beats else None, *map(str, range(1, len(story.BEATS) + 1))],
        BEAT(page),
        poster.table,
        poster=_with_opening(page, poster),
        address=told and bridge.serve_for_a_while("story.json", told),
        stretch=beats,
        plays=bool(beats and TALK(page)) and not page.presenting,
    )
    if not (page.presenting and TALK(page)):
        html(row(*_more_moves(page)))
