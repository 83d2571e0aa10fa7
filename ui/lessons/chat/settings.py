"""What a visitor can choose on this page."""

from ui.server.conversation import Conversation
from ui.view.page import Page
from ui.view.settings import PRIVATE, Number, Text, Whole


def conversation(page: Page) -> Conversation:
    return page.visitor.conversations.setdefault(page.choice, Conversation())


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
