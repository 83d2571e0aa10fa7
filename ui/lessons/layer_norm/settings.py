"""What a visitor can choose on this page."""

from ui.view.settings import Whole
from ui.widgets import controls

SUBLAYER = controls.SUBLAYER
DIMENSION = controls.DIMENSION
THROUGH = controls.THROUGH
OTHER = controls.second_prompt("The dog sat")
PADDING = Whole("padding", "Rows of padding (zeros)", below=33)
