"""What a visitor can choose on this page."""

from engine.analysis import attention
from ui.server import passes
from ui.view.page import Page
from ui.view.settings import Choice, Flag, Whole
from ui.view.shared import ANY_MODEL, ANY_TOKENS
from ui.widgets import controls

WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
BEHAVIOURS = {
    "previous": ("Previous token", "the weight that a token gives to the one just before it"),
    "induction": ("Induction", "the weight on the token that followed this one last time"),
    "duplicate": ("Duplicate", "the weight on earlier copies of the same token"),
    "first": (
        "First token",
        "the weight on the first token, where heads park when they have nothing to do",
    ),
    "entropy": ("Entropy", "how widely the weights are spread, in bits"),
}

KIND = Choice(
    "kind",
    "The decoder's attention to",
    options={"cross": "The source", "self": "Itself"},
    reset_by=ANY_MODEL,
)


def is_cross(page: Page) -> bool:
    return page.can.read_source and not page.in_encoder and KIND(page) == "cross"


def chosen_head(page: Page) -> attention.Head:
    return passes.compute(attention.head_steps, page.trace, page.layer, page.head, is_cross(page))


def _side_by_side(page: Page) -> int:
    return page.config.n_heads * page.config.d_k


KEY = Whole(
    "key",
    "Key token's place",
    below=lambda page: len(page.ids if is_cross(page) else page.shown_ids),
    default=lambda page: attention.favourite_key(chosen_head(page).weights, page.token),
    reset_by=ANY_TOKENS,
)
WHOLE = Flag("whole", "Show the whole grid")
STEP = Choice(
    "step",
    "Step",
    options={
        "qkv": "1 Q, K, V",
        "dot_products": "2 Dot products",
        "scores": "3 Scale",
        "masked": "4 Mask",
        "weights": "5 Softmax",
        "output": "6 Weighted sum",
        "concatenate": "7 Join heads",
        "project": "8 Project",
    },
)
# One of the head's own numbers. A link may count on through the heads, as step 7 does.
DIMENSION = Whole(
    "dimension",
    "Dimension",
    below=lambda page: max(page.config.d_model, _side_by_side(page)),
    reset_by=ANY_MODEL,
)
COLUMN = Whole("column", "Dimension", below=_side_by_side)
OUTPUT = Whole(
    "output",
    "Dimension",
    below=lambda page: page.config.d_model,
    default=DIMENSION,
    reset_by=ANY_MODEL,
)
D_K = Whole("d_k", "d_k", low=WIDTHS[0], below=WIDTHS[-1] + 1, default=lambda page: page.config.d_k)
HABIT = Choice("habit", "Habit", options={name: label for name, (label, _) in BEHAVIOURS.items()})
ON = Choice(
    "on",
    "Measured on",
    options=lambda page: (
        ({} if page.can.read_source else {"repeated": "Random tokens, twice"})
        | {"prompt": "Your prompt"}
    ),
    reset_by=ANY_MODEL,
)
RANK = Flag("rank", "Rank every head by its effect")
OTHER = controls.second_prompt("The mouse chased the cat")
