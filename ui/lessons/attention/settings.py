"""What a visitor can choose on this page."""

from engine import Edit
from engine.analysis import attention
from ui.server import passes
from ui.view.page import Page
from ui.view.settings import Choice, Flag, Whole
from ui.view.shared import ANY_MODEL, ANY_TOKENS
from ui.widgets import controls
from ui.widgets.first_screen import Panel, arithmetic_panel

WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
# Each habit's name, and what its score measures.
BEHAVIOURS = {
    "previous": ("Looks one back", "the share that a token gives to the one just before it"),
    "induction": (
        "Continues a pattern",
        "the share for whatever followed this same token last time. This is called induction",
    ),
    "duplicate": ("Spots repeats", "the share for earlier copies of the same token"),
    "first": (
        "Rests on the first",
        "the share for the first token, where heads often put attention that they have no use for",
    ),
    "entropy": ("Looks everywhere", "how widely the shares are spread: their [[entropy]], in bits"),
}

KIND = Choice(
    "kind",
    "It looks at",
    options={"cross": "Your prompt", "self": "Its own words"},
    reset_by=ANY_MODEL,
)


def is_cross(page: Page) -> bool:
    return page.shows_whole_output and not page.in_encoder and KIND(page) == "cross"


def chosen_head(page: Page) -> attention.Head:
    return passes.compute(attention.head_steps, page.trace, page.layer, page.head, is_cross(page))


def scales(page: Page) -> bool:
    """Was it built to divide its matches? That can still be switched off."""
    return Edit("score_scale").fits(page.config)


def adds_distances(page: Page) -> bool:
    is_relative = page.config.positions == "relative"
    return is_relative and not is_cross(page) and not page.is_off("positions")


def _steps(page: Page) -> dict[str, str]:
    unscaled = "3 Distances" if adds_distances(page) else "3 No scaling"
    return {
        "qkv": "1 Ask, offer",
        "dot_products": "2 Match",
        "scores": "3 Scale down" if scales(page) else unscaled,
        "masked": "4 Add, hide" if adds_distances(page) else "4 Hide",
        "weights": "5 Share out",
        "output": "6 Gather",
        "concatenate": "7 Join heads",
        "project": "8 Blend",
    }


def _side_by_side(page: Page) -> int:
    return page.config.n_heads * page.config.d_k


KEY = Whole(
    "key",
    "Place looked at",
    below=lambda page: len(page.ids if is_cross(page) else page.shown_ids),
    default=lambda page: attention.favourite_key(chosen_head(page).weights, page.token),
    reset_by=ANY_TOKENS,
)
DETAIL = arithmetic_panel(KEY)
ALL_HEADS = Panel("heads", "Show every head")
WHOLE = Flag("whole", "Show the whole grid")
STEP = Choice("step", "Steps", options=_steps)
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
_OWN, _REPEATED = {"prompt": "Your prompt"}, {"repeated": "Random tokens, said twice"}
ON = Choice(
    "on",
    "Measured on",
    options=lambda page: _OWN if page.can.read_source else _REPEATED | _OWN,
    reset_by=ANY_MODEL,
)
RANK = Flag("rank", "Try every head in turn")
OTHER = controls.second_prompt("The mouse chased the cat")
