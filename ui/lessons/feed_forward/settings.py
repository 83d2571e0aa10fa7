"""What a visitor can choose on this page."""

from engine.analysis import experts, feed_forward
from ui.view.page import Page
from ui.view.settings import PRIVATE, Choice, Text, Whole
from ui.view.shared import ANY_MODEL, BOS, LAYER, OFF, STACK
from ui.widgets import controls, stopping
from ui.widgets.first_screen import arithmetic_panel

MOST_CHARACTERS = 20_000  # of the visitor's own text


def _first_expert(page: Page) -> int:
    """The token's favourite, which stays so when it is switched off."""
    if not page.config.n_experts or page.overflow:
        return 0
    return experts.routing(page.trace, page.layer, page.token).favourite


NEURON = Whole(
    "neuron",
    "Neuron",
    below=lambda page: page.config.d_ff,
    default=lambda page: feed_forward.strongest_neuron(page.trace, page.layer, page.token),
    sticks=True,
    reset_by=ANY_MODEL,
)
EXPERT = Whole(
    "expert",
    "Expert",
    below=lambda page: page.config.n_experts or 1,
    default=_first_expert,
    reset_by=[*ANY_MODEL, LAYER],
)
SHOW = Choice(
    "show",
    "Neurons shown",
    options={"active": "The most active", "near": "Those numbered next to it"},
    default=lambda page: "active" if len(page.shown_ids) > 2 else "near",
)
STEP = Choice(
    "step",
    "Steps",
    options=lambda page: (
        {"all": "", "route": "1 Choose", "test": "2 Test", "filter": "3 Filter", "add": "4 Add"}
        if page.config.n_experts
        else {"all": "", "test": "1 Test", "filter": "2 Filter", "add": "3 Add"}
    ),
)
DETAIL = arithmetic_panel(SHOW)
OTHER = controls.second_prompt()
READ = Choice(
    "read",
    "Let it read",
    options={"sample": "A sample text", "own": "Your own text"},
    scope=PRIVATE,
)
OWN_TEXT = Text("passages", "Your text for the neuron", scope=PRIVATE, most=MOST_CHARACTERS)
OWN_FILE = Text(
    "passages_file",
    "Where that text came from",
    scope=PRIVATE,
    is_passing=True,
    reset_by=[OWN_TEXT],
)
STOPPED = stopping.flag([*ANY_MODEL, STACK, LAYER, OFF, BOS, READ, OWN_TEXT])
