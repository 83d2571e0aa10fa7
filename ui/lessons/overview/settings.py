"""What a visitor can choose on this page."""

from ui.widgets import controls

OTHER = controls.second_prompt()
