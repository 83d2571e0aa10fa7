"""What a visitor can choose on this page."""

from engine.analysis.inference.rounding import WIDTHS
from engine.figures.inference.plots import CONTEXTS
from engine.figures.inference.published import PUBLISHED
from ui.view.settings import Choice, Flag, Whole
from ui.view.shared import ANY_TOKENS, OFF, TOKEN, WRITTEN

STEP = Choice(
    "step",
    "Steps",
    options={
        "all": "",
        "read": "One pass",
        "again": "Again",
        "same": "The same",
        "keep": "Keep it",
        "equal": "Equal scores",
        "memory": "Memory",
        "share": "Share it",
    },
)

BITS = Choice("bits", "Bits", options={str(n): f"{n} bits" for n in WIDTHS}, default="4")
WRITE = Flag("write", "Write on with each", reset_by=[*ANY_TOKENS, TOKEN, WRITTEN, OFF])

WAY = Choice(
    "way",
    "Ways to choose",
    options={
        "all": "",
        "greedy": "Greedy",
        "sampling": "Sampling",
        "keep": "Beams",
        "beams": "The best beam",
    },
)
BEAMS = Whole("beams", "Beams", low=1, below=5, default=3)

AHEAD = Whole("ahead", "Tokens to guess ahead", low=1, below=9, default=4)

CONTEXT = Whole("context", "Tokens so far", low=1, below=CONTEXTS[-1] + 1, default=2048)
VERSUS = Choice(
    "versus",
    "Compare with",
    options={name: title for name, (title, _) in PUBLISHED.items()},
    default="gpt3",
)
STORED = Choice(
    "stored", "Bits for each number", options={n: n for n in ("32", "16", "8", "4")}, default="16"
)
