"""What a teacher can choose on this page."""

from engine import exercises
from ui.view import state, url
from ui.view.page import Page
from ui.view.progress import SET
from ui.view.settings import Flag, Text, Whole

MOST_COPIES = 60

STAGES = Text("stages", "Stages", default="attention", most=None)
COPIES = Whole(
    "copies",
    "Different copies",
    low=1,
    below=lambda page: min(MOST_COPIES, exercises.MOST_SEED + 1 - SET(page)) + 1,
    default=1,
)
COPY = Whole("copy", "Copy to look at", low=1, below=lambda page: COPIES(page) + 1, default=1)
BRIEF = Flag("brief", "Answers only, with no worked steps")


def stages(page: Page) -> list[str]:
    """In the order that a token meets them."""
    listed = [name.strip() for name in STAGES(page).split(",") if name.strip()]
    known = [name for name in exercises.STAGES if name in listed]
    if unknown := [name for name in listed if name not in known]:
        state.notify(f"There is no stage {url.quoted(unknown[0])} with exercises.")
        page.set({STAGES: ",".join(known)})
    return known


def seeds(page: Page) -> range:
    return range(SET(page), SET(page) + COPIES(page))
