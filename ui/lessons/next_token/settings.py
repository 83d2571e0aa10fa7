"""What a visitor can choose on this page."""

from ui.view.prompt import experiment_text
from ui.view.settings import Number, Whole
from ui.view.shared import ANY_TOKENS, SEED, TEXT, TOKEN, WRITTEN
from ui.widgets import controls
from ui.widgets.first_screen import arithmetic_panel

SHOWN = 10
MOST_WRITTEN = 100

RANK = Whole(
    "rank",
    "Arithmetic for guess (0 is the best)",
    below=lambda page: min(SHOWN, page.config.n_scores),
    reset_by=[TEXT],
)
DETAIL = arithmetic_panel(RANK)
COUNT = Whole("count", "Tokens to write", low=1, below=MOST_WRITTEN + 1, default=24)
BRANCH = Whole(
    "branch",
    "Branch at",
    low=-1,
    below=COUNT,
    default=-1,
    reset_by=[*ANY_TOKENS, WRITTEN, TOKEN, SEED],
)
LOW_HEAT = Number("heat0", "First temperature", high=5, default=0, step=0.1)
MIDDLE_HEAT = Number("heat1", "Second temperature", high=5, default=1, step=0.1)
HIGH_HEAT = Number("heat2", "Third temperature", high=5, default=2, step=0.1)
OTHER = controls.second_prompt(lambda page: experiment_text(page, "second_prompt"))
