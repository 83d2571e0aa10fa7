"""What a visitor can choose on this page."""

from ui.view.settings import Whole
from ui.widgets import controls
from ui.widgets.first_screen import arithmetic_panel

SUBLAYER = controls.SUBLAYER
DIMENSION = controls.DIMENSION
DETAIL = arithmetic_panel(DIMENSION)
THROUGH = controls.THROUGH
OTHER = controls.second_prompt("The dog sat")
PADDING = Whole("padding", "Filler tokens (all zeros)", below=33)
