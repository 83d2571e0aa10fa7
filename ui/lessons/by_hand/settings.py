from engine.by_hand import edits
from engine.figures.by_hand.steps import steps_of
from ui.server import passes
from ui.view.page import Page
from ui.view.settings import PRIVATE, Choice, Text

EVERY_STEP = "all"


class Edits(Text):
    """A link with an edit that makes no sense opens with those that came before it."""

    def read(self, raw: str | None, page: Page) -> tuple[str, str | None]:
        usable, problem = passes.compute(edits.usable, raw or "")
        return usable, problem and f"{problem} The edits before it are shown."


def _steps(page: Page) -> dict[str, str]:
    steps = steps_of(passes.compute(edits.worked, EDITS(page)))
    return {EVERY_STEP: "All"} | {it.name: f"{at}. {it.label}" for at, it in enumerate(steps, 1)}


EDITS = Edits("edits", "Your edits")
BEFORE_RESET = Text("before_reset", "Edits before Reset", most=None, scope=PRIVATE, is_passing=True)
STEP = Choice(
    "step", "Show", options=_steps, default=lambda page: "vectors" if page.presenting else None
)
RATE = Choice(
    "rate", "Learning rate", options={it: it for it in ("0.01", "0.1", "1")}, default="0.1"
)
