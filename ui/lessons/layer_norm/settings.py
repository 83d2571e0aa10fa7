"""What a visitor can choose on this page."""

from ui.view.page import Page
from ui.view.settings import Choice, Whole
from ui.widgets import controls
from ui.widgets.first_screen import arithmetic_panel


def _steps(page: Page) -> dict[str, str]:
    if page.is_off("norm"):
        return {"all": "", "before_norm": "Arrive", "after_norm": "Leave"}
    if page.config.norm == "rms":
        return {"all": "", "before_norm": "Arrive", "normalised": "Level", "after_norm": "Stretch"}
    middle = {"centred": "Centre", "normalised": "Level", "stretched": "Stretch"}
    return {"all": "", "before_norm": "Arrive", **middle, "after_norm": "Shift"}


STEP = Choice("step", "Steps", options=_steps)
SUBLAYER = controls.SUBLAYER
DIMENSION = controls.DIMENSION
DETAIL = arithmetic_panel(DIMENSION)
THROUGH = controls.THROUGH
OTHER = controls.second_prompt("The dog sat")
PADDING = Whole("padding", "Filler tokens (all zeros)", below=33)
