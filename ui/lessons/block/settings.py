"""What a visitor can choose on this page."""

from ui.view.settings import Choice
from ui.widgets import controls

SUBLAYER = controls.SUBLAYER
DIMENSION = controls.DIMENSION
THROUGH = controls.THROUGH
OTHER = controls.second_prompt()
SCOPE = Choice(
    "scope",
    "Switch off in",
    options=lambda page: {"layer": f"Layer {page.layer}", "all": "Every layer"},
)
