"""Sending a message, and opening a moment of the reply on a stage page."""

from collections.abc import Callable
from contextlib import suppress

from engine import InputError
from engine.checkpoints import catalogue
from engine.checkpoints.catalogue import NAMES
from engine.run.sampling import Sampling
from ui.server import library, stock
from ui.server.conversation import Request, Turn
from ui.stages import STAGES
from ui.view import prompt, state
from ui.view.lesson import Action
from ui.view.page import Page
from ui.view.privacy import Private
from ui.view.shared import BOS, MODEL, OFF, OWN_MODEL, SEED, TEXT

from .settings import HEAT, MAX_TOKENS, MESSAGE, STEP, SYSTEM, TURN, conversation

CHAT_MODEL = "smollm2"
OPENERS = ("Hello, how are you?", "What is the capital of Italy?", "Write a story about me")
MOST_WAITING = 10


def chat_model(chosen: str) -> str:
    """The visitor's own choice, if that can converse."""
    if chosen in catalogue.PURPOSES["Chat"] or chosen not in (*NAMES, OWN_MODEL):
        with suppress(InputError):
            stock.check_allowed(chosen)
            stock.check_fits(chosen)
            if stock.is_ready(chosen) and library.open_model(chosen).chat_template:
                return chosen
    return CHAT_MODEL


def _request(page: Page, said: str) -> Request:
    if not page.model.chat_template:
        raise InputError(f"This needs a chat model: {catalogue.title(CHAT_MODEL)}.")
    return Request(said, SYSTEM(page), Sampling(HEAT(page)), MAX_TOKENS(page), SEED(page))


def shown_turn(page: Page) -> Turn:
    """The chosen call, or an example of one before anything is said."""
    talk = conversation(page)
    return (
        talk.turns[TURN(page)]
        if talk.turns
        else talk.prepare(page.model, _request(page, OPENERS[0]))
    )


def say(page: Page, said: str) -> None:
    """A refused message stays in its box. One sent during a reply waits for that to end."""
    talk, request = conversation(page), _request(page, said)
    turn = talk.prepare(page.model, request)
    if len(talk.waiting) >= MOST_WAITING:
        raise InputError(f"{MOST_WAITING} messages are waiting already. Let it answer those first.")
    if talk.unfinished or talk.waiting:
        talk.waiting.append(request)
    else:
        talk.turns.append(turn)
    page.set({TURN: None, STEP: None} | ({MESSAGE: None} if MESSAGE(page) == said else {}))


def begin_next_reply(page: Page) -> None:
    talk = conversation(page)
    if talk.waiting and not talk.unfinished:
        request = talk.waiting.pop(0)
        try:
            talk.turns.append(talk.prepare(page.model, request))
        except InputError as error:
            unsent = [request.said, *(each.said for each in talk.waiting), MESSAGE(page)]
            page.set({MESSAGE: "\n".join(filter(None, unsent))})
            talk.waiting.clear()
            state.notify(str(error))


def clear(page: Page, _: str) -> None:
    conversation(page).turns.clear()
    conversation(page).waiting.clear()
    page.set({TURN: None, STEP: None})


def ids_before(turn: Turn, step: int) -> list[int]:
    return [*turn.ids, *(each.id for each in turn.steps[:step])]


def open_moment(page: Page, stage: str) -> None:
    if stage in STAGES and conversation(page).turns:
        shown = prompt.showing(page.model, ids_before(shown_turn(page), STEP(page)))
        page.set(shown | {MODEL: page.choice, OFF: None, BOS: None})
        turn = shown_turn(page)
        words = "\n".join([*(message["content"] for message in turn.messages), turn.reply])
        state.view().page, state.view().private = stage, Private(words, TEXT(page))


def ask_service(page: Page, _: str) -> None:
    """The page itself makes the call, so that other clicks needn't wait for the answer."""
    conversation(page).wants_remote = True


def opening(page: Page) -> Callable[[], None] | None:
    can_start = page.model.chat_template and not conversation(page).turns
    return (lambda: say(page, OPENERS[1])) if can_start else None


ACTIONS: dict[str, Action] = {
    "say": say,
    "clear": clear,
    "open_moment": open_moment,
    "ask_service": ask_service,
}
