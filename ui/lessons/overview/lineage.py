"""“Compare models”: the film of what has changed since 2017, and the table of sizes."""

from functools import cache

from engine.checkpoints import catalogue
from engine.checkpoints.assembly import count_parameters
from engine.checkpoints.catalogue import DOWNLOADED, NAMES
from engine.figures import lineage, wording
from engine.figures.lineage import designs
from engine.figures.lineage.changes import Change
from engine.figures.markup import Event, event, table, tag
from ui.server import passes, stock
from ui.view.page import Page
from ui.view.shared import MODEL, OWN, TAB, TEXT
from ui.widgets import film
from ui.widgets.first_screen import opener
from ui.widgets.text import aside, html, myth, question

from .settings import CHANGE, SIZES


@cache
def _reel(missing: frozenset[str]) -> str:
    def link(change: Change) -> tuple[str, Event]:
        sight, title = change.sight, catalogue.title(change.sight.model)
        label = f"See it in {title} →"
        if sight.model in missing:
            label = f"Get {title} ({DOWNLOADED[sight.model].megabytes} MB) to see it →"
        # With the model's own example, since the visitor's text may mean nothing to it.
        view = {MODEL: sight.model, OWN: None, TEXT: None, TAB: sight.tab}
        return label, event(view, page=sight.page, action="download", argument=sight.model)

    return lineage.told(link).decode()


def _sizes(page: Page) -> None:
    known = {name: designs.BY_NAME.get(name) or stock.config_of(name) for name in NAMES}
    found = {name: config for name, config in known.items() if config}
    found[page.model.name] = page.config
    columns = [*wording.architecture(designs.PAPER)]  # those that every model has
    rows = [
        (
            tag("b", name) if name == page.model.name else name,
            f"{passes.compute(count_parameters, config):,}",
            *(wording.architecture(config)[column] for column in columns),
        )
        for name, config in found.items()
    ]
    html(table(["Model", "Weights", *columns], rows))
    if missing := [name for name in NAMES if name not in found]:
        aside("Not downloaded yet, so not listed: {}.", ", ".join(missing))


def family(page: Page) -> None:
    question(
        "What has changed from 2017 to today?",
        "Less than you might think. Step from the [[2017 paper]] to today's [[models|model]], "
        "one change at a time.",
    )
    film.show(
        "lineage",
        CHANGE.label,
        lineage.OUTLINE,
        CHANGE,
        [None, *lineage.NAMES],
        lineage.NAMES.index(CHANGE(page)) + 1,
        lineage.table,
        reel=_reel(frozenset(name for name in DOWNLOADED if not stock.is_ready(name))),
    )
    opener(page, SIZES)
    if SIZES(page):
        _sizes(page)
    myth(
        "Stacked encoder blocks predict the next token.",
        "that takes a decoder, whose [[causal mask]] hides later tokens. Without it, training "
        "would see the answer. An encoder such as BERT fills in blanks instead. The paper "
        "joined the two with [[cross-attention]], as tiny-translator does.",
    )
