"""What a visitor can choose on this page."""

from ui.view.settings import Choice
from ui.widgets import controls
from ui.widgets.first_screen import Panel, arithmetic_panel

SUBLAYER = controls.SUBLAYER
DIMENSION = controls.DIMENSION
THROUGH = controls.THROUGH
DETAIL = arithmetic_panel(SUBLAYER, DIMENSION)
REWIRED = Panel("rewired", "Try the norms' other place")
OTHER = controls.second_prompt()
SCOPE = Choice(
    "scope",
    "Switch off in",
    options=lambda page: {"layer": f"Block {page.layer}", "all": "Every block"},
)
