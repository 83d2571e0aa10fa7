"""The head and the cell that the attention page is looking at."""

from dataclasses import dataclass

from engine.analysis import attention
from engine.tokenizers import display

from .. import passes, state
from ..markup import figure, fill, percent, placed_chip
from ..page import Page
from .arithmetic import products, show_worked


@dataclass(frozen=True)
class Focus:
    """The chosen head and cell."""

    cross: bool
    head: attention.Head
    keys: list[str]
    key: int


def focus(page: Page) -> Focus:
    source = page.trace.encoder
    cross = source is not None and state.choice("kind", ("cross", "self")) == "cross"
    head = passes.compute(attention.head_steps, page.trace, page.layer, page.head, cross)
    keys = display.labels(page.model.tokenizer, source.ids) if source and cross else page.labels
    key = state.integer("key", 0, len(keys) - 1, attention.favourite_key(head.weights, page.token))
    return Focus(cross, head, keys, key)


def cell_arithmetic(page: Page, at: Focus) -> None:
    cell = attention.cell(at.head, page.token, at.key)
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
