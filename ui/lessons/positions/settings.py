"""What a visitor can choose on this page."""

from ui.view.settings import Number, Text, Whole
from ui.view.shared import ANY_MODEL, ANY_TOKENS
from ui.widgets.first_screen import Panel

SWAP = ("the cat chased the mouse", "the mouse chased the cat")
DIMENSIONS_SHOWN = 96
PLACES_SHOWN = 64
PAPER_BASE = 10_000

WIDTH = Whole("width", "Width (d_model)", low=8, below=129, default=64)
LENGTH = Whole("length", "Length", low=8, below=129, default=48)
BASE = Number("base", "Base", low=10, high=100_000, default=PAPER_BASE, step=10)
COLUMN = Whole("column", "Position", below=LENGTH, default=lambda page: page.token)
WAVE = Whole("wave", "Dimension", below=lambda page: WIDTH(page) // 2 * 2, default=2)
WAVES = Panel(
    "waves", "Show another way to make patterns", reset_by=[WIDTH, LENGTH, BASE, COLUMN, WAVE]
)
DIMENSION = Whole(
    "dimension",
    "Dimension",
    below=lambda page: min(DIMENSIONS_SHOWN, page.config.d_model),
    reset_by=ANY_MODEL,
)
PLACE = Whole(
    "place",
    "Position",
    below=lambda page: min(PLACES_SHOWN, page.config.context),
    default=lambda page: page.token,
)
KEY = Whole(
    "key",
    "Place looked at",
    below=lambda page: len(page.shown_ids),
    default=lambda page: page.token - 2,
    reset_by=ANY_TOKENS,
)
PAIR = Whole(
    "pair",
    "Which pair (0 turns fastest)",
    below=lambda page: page.config.turned_width // 2,
    default=2,
)
SHIFT = Whole("shift", "Move both tokens later by", below=41)
FIRST = Text("first", "A sentence", default=SWAP[0])
SECOND = Text("second", "The same words, reordered", default=SWAP[1])
