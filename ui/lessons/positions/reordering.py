"""The same words in two orders."""

from engine import Trace
from engine.analysis import positions
from ui.server import passes
from ui.view.page import Page

SAME = 1e-4  # a relative change that is only rounding


def reordered(page: Page, texts: tuple[str, str]) -> tuple[list[Trace], list[positions.Reordering]]:
    wholes = [page.trace_of(text) for text in texts]
    first, second = (whole.encoder or whole for whole in wholes)
    order = positions.matching(first, second)
    return wholes, passes.compute(positions.reorderings, first, second, order) if order else []
