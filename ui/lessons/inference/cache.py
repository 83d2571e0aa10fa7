"""The KV cache: the page's film, and what the cache saves as the text grows."""

from engine import InputError
from engine.analysis.inference import caching
from engine.figures.inference import plots
from engine.figures.inference.amounts import duration, speed
from engine.figures.inference.cache import CacheFilm
from engine.figures.markup import counted, fill
from engine.run.reading import Start
from ui.view.page import Page
from ui.widgets import chart, continuation, film
from ui.widgets.quiz import quiz
from ui.widgets.text import aside, headline, myth, question, takeaway

from .running import can_write, followed, is_small, progress, start
from .settings import STEP

PASSES, PASSES_IF_LONG, LONG = 5, 3, 64  # each pass without the cache reads the whole prompt


def _require_a_cache(here: Start) -> None:
    if not here.is_causal:
        raise InputError(
            "Without the causal mask, a new token changes all the earlier ones. So nothing can be "
            "kept, and there is no cache."
        )


def measured(page: Page) -> list[caching.Pass]:
    _require_a_cache(here := start(page))
    count = min(PASSES_IF_LONG if len(here.ids) > LONG else PASSES, continuation.room(page) + 1)
    return followed(
        page,
        "both_ways",
        lambda done: progress("Writing with and without a cache", len(done) / count),
        caching.both_ways,
        here,
        count,
    )


def hero(page: Page) -> None:
    headline(
        page,
        "Must it reread everything for each new word?",
        "A chatbot writes one [[token]] at a time, and each depends on all those before it. "
        "Keeping some of its earlier work makes a reply much cheaper.",
    )
    if can_write(page):
        passes = measured(page)
        shown = CacheFilm(page.model, start(page).ids, passes)
        times = [(each.afresh.seconds, each.cached.seconds) for each in passes]
        film.steps(page, "cache", STEP, shown.beats, times, shown.table, is_stepped=True)


def longer(page: Page) -> None:
    if not can_write(page):
        return
    question(
        "What does the cache save on a longer text?",
        "One more token is timed after texts of several lengths, on the computer that runs this "
        "page. They are filler, because the time hardly depends on what they say.",
    )
    _require_a_cache(Start(page.model, (), page.edits))
    lengths = caching.lengths_up_to(page.config.context)
    timings = followed(
        page,
        "by_length",
        lambda done: progress("Timing", len(done) / len(lengths)),
        caching.by_length,
        page.model,
        lengths,
    )
    chart.show("lengths", plots.by_length(timings))
    small = "In so small a model, starting each step takes much of the time. Try a larger one."
    aside("A millisecond (ms) is a thousandth of a second. {}", small if is_small(page) else "")
    myth(
        "The KV cache is an approximation.",
        "it gives the same numbers. It spends memory to save arithmetic.",
    )
    short, long = timings[0], timings[-1]
    takeaway(
        "After {} tokens, the next takes {} without the cache and {} with it: <b>{}</b>. After "
        "only {}, the cache is {}.",
        long.length,
        duration(long.afresh),
        duration(long.cached),
        speed(long.afresh, long.cached),
        short.length,
        speed(short.afresh, short.cached),
    )


def predict(page: Page) -> None:
    if not can_write(page):
        return
    last = measured(page)[-1]
    many, slow, quick = last.afresh.tokens, last.afresh.seconds, last.cached.seconds

    def reveal() -> tuple[int, object]:
        is_less = slow / quick < many
        why = "Fetching the weights and starting each step take as long for one token as for many."
        took = f"It took {duration(quick)} in place of {duration(slow)}: {speed(slow, quick)}."
        return int(is_less), f"{took} {why if is_less else ''}"

    asked = fill(
        "With the cache, the last pass works out 1 token in place of {}. Does that make it {} "
        "times as fast?",
        counted(many, "token"),
        many,
    )
    quiz(page, asked, ["Yes, or more", "No, less"], reveal)
