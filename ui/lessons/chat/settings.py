"""What a visitor can choose on this page."""

from ui.server.conversation import Conversation
from ui.view.page import Page
from ui.view.settings import PRIVATE, Number, Text, Whole
from ui.view.shared import OWN, OWN_MODEL, TALK


def conversation(page: Page) -> Conversation:
    """A talk has one of its own, so that a private chat isn't put before an audience."""
    model = f"{page.choice} {OWN(page)}" if page.choice == OWN_MODEL else page.choice
    name = f"{model} in a talk" if TALK(page) else model
    return page.visitor.conversations.setdefault(name, Conversation())


def _turns(page: Page) -> int:
    return len(conversation(page).turns)


MESSAGE = Text("message", "Message", scope=PRIVATE, most=None, is_passing=True)
SYSTEM = Text("system", "System message (empty for the template's own)", scope=PRIVATE)
HEAT = Number("heat", "Temperature", high=2, default=0.3, step=0.1)
MAX_TOKENS = Whole("max_tokens", "Most tokens in a reply", low=1, below=257, default=64)
TURN = Whole(
    "turn",
    "Reply",
    below=_turns,
    default=lambda page: _turns(page) - 1,
    scope=PRIVATE,
    is_passing=True,
)
STEP = Whole(
    "step",
    "Token",
    below=lambda page: len(conversation(page).turns[TURN(page)].steps),
    scope=PRIVATE,
    is_passing=True,
)
