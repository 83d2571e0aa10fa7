"""The head and the cell that the attention page is looking at."""

from dataclasses import dataclass

from engine.analysis import attention
from engine.figures.markup import (
    figure,
    fill,
    percent,
    placed_chip,
)
from engine.tokenizers import display
from ui.view.page import Page
from ui.widgets.arithmetic import products, show_worked

from .settings import DIMENSION, KEY, chosen_head, is_cross


@dataclass(frozen=True)
class Focus:
    """The chosen head and cell."""

    cross: bool
    head: attention.Head
    keys: list[str]
    key: int


def focus(page: Page) -> Focus:
    cross = is_cross(page)
    keys = display.labels(page.model.tokenizer, page.ids) if cross else page.labels
    return Focus(cross, chosen_head(page), keys, KEY(page))


def parts(page: Page) -> tuple[str, str]:
    """The names under which this attention, and its heads, are switched off."""
    return ("cross_attention", "cross_head") if is_cross(page) else ("attention", "head")


def own_dimension(page: Page) -> int:
    return DIMENSION(page) % page.config.d_k


def cell_arithmetic(page: Page, at: Focus) -> None:
    cell = attention.cell(at.head, page.token, at.key, own_dimension(page))
    lines = [
        ("Query · key", products(cell.product), cell.product.total),
        ("Score", f"÷ √{page.config.d_k}" if at.head.scaled else "scaling is off", cell.score),
    ]
    if cell.visible:
        power = f"e^({figure(cell.below_top)}): the score less its row's highest"
        lines.append(("Exponential", power, cell.exponential))
    share = f"÷ {figure(cell.total)}, the row's total" if cell.visible else "masked: a later token"
    show_worked(
        fill("{} looks at {}", page.chip, placed_chip(at.keys, at.key)),
        [*lines, ("Weight", share, percent(cell.weight))],
    )
