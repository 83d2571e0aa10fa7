"""What a visitor can choose on this page."""

from engine.analysis import tokenizing
from ui.view.page import Page
from ui.view.settings import Choice, Text, Whole
from ui.view.shared import ANY_MODEL, ANY_TEXT
from ui.widgets.first_screen import Panel

from . import bench

LONGEST_WORD = 40  # bytes

CORPUS = bench.CORPUS
KIND = Choice(
    "kind",
    "Tokenizer",
    options=lambda page: {kind: kind for kind in bench.by_kind(page)},
    reset_by=ANY_MODEL,
)
PIECE = Whole(
    "piece",
    "Token",
    below=lambda page: len(bench.round_trips(page)[KIND(page)].ids),
    reset_by=ANY_TEXT,
)
START = Whole("start", "Start at (% of the text)", below=101)
DETAIL = Panel("detail", "Look inside a token", reset_by=[PIECE])
KINDS = Panel("kinds", "Compare other ways to cut it", reset_by=[KIND])
FIRST = Text("first", "A sentence", default="the dog sat", most=300)
SECOND = Text("second", "Another", default="the fox sat", most=300)
MERGES = Whole(
    "merges",
    "Pairs glued so far",
    below=lambda page: len(bench.trained(page).merges) + 1,
    default=8,
)
WORD = Text(
    "word",
    "Word (a space before it counts)",
    default=lambda page: tokenizing.longest_word(page.text, LONGEST_WORD),
    most=LONGEST_WORD,
    tells_prompt=True,
)


def _merge_steps(page: Page) -> int:
    tokenizer = bench.gpt2()
    return len(tokenizer.merge_steps(tokenizing.first_chunk(WORD(page)))) if tokenizer else 1


STEP = Whole(
    "step", "Step", below=_merge_steps, default=lambda page: _merge_steps(page) - 1, reset_by=[WORD]
)
