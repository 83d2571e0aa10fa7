"""The head and the cell that the attention page is looking at."""

from dataclasses import dataclass

from markupsafe import Markup

from engine.analysis import attention, softmax
from engine.figures import wording
from engine.figures.glossary import explained
from engine.figures.markup import fill, percent, placed_chip
from ui.view.page import Page
from ui.widgets.arithmetic import Line, products, show_worked, signed, softmax_lines

from .settings import DIMENSION, KEY, chosen_head, is_cross, scales


@dataclass(frozen=True)
class Focus:
    """The chosen head and cell."""

    cross: bool
    head: attention.Head
    keys: list[str]
    key: int


def focus(page: Page) -> Focus:
    cross = is_cross(page)
    keys = page.labels_of(page.ids) if cross else page.labels
    return Focus(cross, chosen_head(page), keys, KEY(page))


def parts(page: Page) -> tuple[str, str]:
    """The names under which this attention, and its heads, are switched off."""
    return ("cross_attention", "cross_head") if is_cross(page) else ("attention", "head")


def own_dimension(page: Page) -> int:
    return DIMENSION(page) % page.config.d_k


def reads_most(labels: list[str], keys: list[str], head: attention.Head, query: int) -> Markup:
    best = attention.favourite_key(head.weights, query)
    is_itself = labels is keys and best == query % len(labels)
    return fill(
        "{} looks most at {}, which gets <b>{}</b> of its attention",
        placed_chip(labels, query, "gf-query"),
        "itself" if is_itself else placed_chip(keys, best, "gf-key"),
        percent(float(head.weights[query, best])),
    )


def cell_arithmetic(page: Page, at: Focus) -> None:
    cell = attention.cell(at.head, page.token, at.key, own_dimension(page))
    match = explained("[[query]] × [[key]], number by number: {}", products(cell.product))
    lines: list[Line] = [("Match", match, cell.product.total)]
    if scales(page):
        divided = f"÷ {wording.score_divisor(page.config)}, to keep it moderate"
        lines.append(("Score", divided if at.head.scaled else "scaling is off", cell.score))
    if cell.visible:
        if cell.distance_bias is not None:
            where = wording.distance(at.key - page.token)
            added = f"+ {signed(cell.distance_bias)}, which this head has learned for {where}"
            lines.append(("With its distance", added, cell.masked))
        share = softmax.plainly(cell.masked, cell.below_top, cell.total)
        lines += softmax_lines(share, "Share", cell.weight)
    else:
        lines.append(("Share", "it comes later, so it is hidden", percent(cell.weight)))
    looks = placed_chip(page.labels, page.token, "gf-query")
    show_worked(fill("{} looks at {}", looks, placed_chip(at.keys, at.key, "gf-key")), lines)
