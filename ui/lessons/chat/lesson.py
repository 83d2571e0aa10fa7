"""The page's main figure and its experiments."""

import json
from bisect import bisect
from functools import partial

import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from engine import InputError, chat
from engine.checkpoints import catalogue
from engine.figures.glossary import explained
from engine.figures.markup import (
    action,
    button,
    card,
    cards,
    chip,
    chips,
    event,
    fill,
    percent,
    quiet,
    row,
    table,
    tag,
    verbatim,
)
from engine.run.generation import Writing
from engine.tokenizers import display
from ui.server import remote_chat, streams
from ui.server.conversation import Conversation, Turn
from ui.server.limits import prompt_tokens
from ui.stages import STAGES
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import SEED
from ui.widgets import continuation, controls, layout
from ui.widgets.quiz import quiz
from ui.widgets.switches import odds
from ui.widgets.text import aside, headline, html, notice, question, takeaway

from . import actions, settings
from .actions import shown_turn
from .settings import HEAT, MAX_TOKENS, MESSAGE, STEP, SYSTEM, TURN, conversation

ASKED = "What happens when you talk to a chatbot?"
WHY_IT_STOPPED = {
    "end": "it drew the token that means “the end”: the dashed one",
    "length": "it reached the limit on a reply, which Settings can raise",
}


def said(text: str) -> Markup:
    return tag("div", verbatim(text, "gf-said"), class_="gf-from-user")


def reply(page: Page, number: int, turn: Turn) -> None:
    chosen = STEP(page) if number == TURN(page) and turn.steps else -1
    clicks = [event({TURN: number, STEP: at}) for at in range(len(turn.steps))]
    html(
        verbatim(turn.reply, "gf-said"),
        continuation.coloured(page.model, turn.steps, clicks, chosen),
    )


def finish(page: Page, number: int, turn: Turn, place: DeltaGenerator) -> None:
    """A click interrupts this, and the page that follows takes it up again."""
    try:
        at, rest = turn.remaining(page.model)
        for burst in streams.in_bursts(rest):
            turn.steps[at : at + len(burst)] = burst  # another tab may be writing the same reply
            at += len(burst)
            with place:
                reply(page, number, turn)
    except InputError as error:
        with place:
            notice(str(error), button("Try again", event()))
        return
    st.rerun()


def transcript(page: Page) -> None:
    talk = conversation(page)
    for number, turn in enumerate(talk.turns):
        html(said(turn.messages[-1]["content"]))
        with (place := st.empty()):
            reply(page, number, turn)
        if not turn.stop:
            page.afterwards.append(partial(finish, page, number, turn, place))
    if talk.waiting:
        html(*(said(request.said) for request in talk.waiting))
    if not talk.turns:
        html(row("Try:", *(button(text, action("say", text)) for text in actions.OPENERS)))


def moment(page: Page, turn: Turn) -> None:
    at, most = STEP(page), prompt_tokens(page.model)
    step, length = turn.steps[at], len(actions.ids_before(turn, at))
    stages = (stage for stage in STAGES.values() if stage.section != "Labs")
    links = row(
        "Open this moment in",
        *(button(stage.label, action("open_moment", stage.name)) for stage in stages),
    )
    if length > most:
        links = quiet(
            f"This moment is {length:,} tokens in, and with this server's memory the stage pages "
            f"take {most:,}."
        )
    title = fill(
        "It drew {}, which it had given a chance of {}",
        chip(page.label(step.id)),
        percent(step.probability),
    )
    rivals = explained(
        "Its best guesses for token {} of the reply, before the [[temperature]] is applied:", at
    )
    html(card(title, quiet(rivals), odds(page, step.rivals), links))


def as_json(turn: Turn) -> Markup:
    return verbatim(json.dumps(turn.request(), indent=2, ensure_ascii=False), "gf-code")


def what_will_happen(turn: Turn) -> Markup:
    steps = (
        explained(
            "Your message, such as “{}”, is joined to all that was said before.",
            turn.messages[-1]["content"],
        ),
        explained(
            "With marks for who is speaking, that makes one text: here {} [[tokens]].",
            len(turn.ids),
        ),
        "The model guesses a token that could come next. That is added, and it guesses again.",
        "When it draws the token that means “the end”, the reply is done.",
    )
    return card("What happens when you press Send", tag("ol", *(tag("li", it) for it in steps)))


def hero(page: Page) -> None:
    if not page.model.chat_template:
        headline(page, ASKED, "To show that, this page needs a model that can chat: SmolLM2.")
        return
    headline(
        page,
        ASKED,
        "A chatbot, here {}, only continues a text. Your messages are joined into one, and the "
        "reply is drawn a [[token]] at a time. {}",
        catalogue.title(page.model.name),
        "Click one to see what else it might have been."
        if conversation(page).turns
        else "Say something, and watch.",
    )
    actions.begin_next_reply(page)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        with st.container(height=390, autoscroll=True, key="transcript"):
            transcript(page)
        controls.field(page, MESSAGE, "message", MESSAGE(page), hint="Say something", action="say")
    turn = shown_turn(page)
    with right:
        if not turn.steps:
            html(what_will_happen(turn))
        else:
            moment(page, turn)
        if turn.stop:
            read, wrote = len(turn.ids), len(turn.steps)
            takeaway(
                "It stopped because {}. Tokens: {} in + {} out = {}.",
                WHY_IT_STOPPED[turn.stop],
                read,
                wrote,
                read + wrote,
            )
        if conversation(page).turns:
            html(button("New conversation", action("clear")))


def request(page: Page) -> None:
    turn = shown_turn(page)
    question(
        "What does the model really read?",
        "It remembers nothing, so the whole conversation is sent again each time. A "
        "[[chat template]] joins the messages into one text, which is cut into [[tokens]].",
    )
    ids = tag(
        "div", chips(page.model.tokenizer, turn.ids, under=turn.ids), class_="gf-scroll", tabindex=0
    )
    html(
        cards(
            card("1. What the app sends", as_json(turn)),
            card("2. Joined into one text", verbatim(turn.text, "gf-code")),
            card(f"3. Its {len(turn.ids):,} tokens and ids", ids),
        )
    )
    specials = sum(id_ in page.model.tokenizer.special_ids for id_ in turn.ids)
    takeaway("{} of them are [[special tokens]] (dashed), which mark who is speaking.", specials)
    if turn.stop:
        told = "stop" if turn.stop == "end" else turn.stop
        aside("With the reply, the app is told why it ended: here, <code>{}</code>.", told)


def options(page: Page) -> None:
    question(
        "What can a chat app adjust?",
        "A system message is a hidden instruction that comes before yours. The [[temperature]] "
        "sets how adventurous the reply is, and the [[seed]] sets the dice. They apply to your "
        "next message.",
    )
    controls.line(page, SYSTEM)
    columns = st.columns(3)
    with columns[0]:
        controls.slider(page, HEAT)
    with columns[1]:
        controls.number(page, MAX_TOKENS)
    with columns[2]:
        controls.number(page, SEED)
    SYSTEM(page)  # refuses one that is too long, beside its box


def service(page: Page) -> None:
    question("What would a bigger model say?")
    remote, turn = remote_chat.configured(), shown_turn(page)
    if not remote:
        notice(
            "No service is set up on this server. Its operator can add one: see docs/hosting.md."
        )
        return
    aside(
        "This sends the messages of the chosen call to {}, and only when you press the button.",
        remote.model,
    )
    html(button("Send these messages", action("ask_service")))
    talk = conversation(page)
    if talk.wants_remote:
        with st.spinner("Waiting for the service…"):
            talk.wants_remote = False
            talk.remote[turn.text] = remote_chat.ask(
                remote, turn.messages, turn.sampling.temperature, turn.most_tokens
            )
    if not (reply := talk.remote.get(turn.text)):
        return
    html(
        cards(
            card(turn.model_name, verbatim(turn.reply)),
            card(f"{remote.model} (stopped: {reply.stop})", verbatim(reply.text)),
        )
    )
    if "temperature" in reply.left_out:
        aside("That model takes no temperature, so it was asked without one.")
    if not reply.tokens:
        notice(
            "The service sent no chances (log-probabilities) with its reply, so only the text can "
            "be shown."
        )
        return
    rows = [
        (
            chip(display.visible(token)),
            percent(chance),
            row(*(chip(display.visible(name), tag("small", percent(p))) for name, p in rivals)),
        )
        for token, chance, rivals in reply.tokens
    ]
    html(table(["Token", "Its chance", "Rivals"], rows))


def predict(page: Page) -> None:
    def reveal() -> tuple[int, object]:
        text = chat.render(page.model, [{"role": "user", "content": "Hi"}])
        count = len(page.model.tokenizer.encode(text))
        return bisect(
            (3, 16), count
        ), f"It reads {count}: the template adds its own text, such as marks for who is speaking."

    quiz(
        page,
        fill("You say only “Hi”. How many tokens does the model read?"),
        ["One or two", "Up to 15", "More than 15"],
        reveal,
    )


def maths(page: Page) -> None:
    layout.maths_and_code(
        page,
        [r"\text{reply}_n \sim p(\cdot \mid \text{template},\ \text{reply}_{<n})"],
        [Conversation.prepare, Writing.read, Writing.choose],
        {"ids": [len(shown_turn(page).ids)]},
        "Token number n of the reply is drawn (∼) from the model's chances, p, given the joined "
        "conversation and the reply so far.",
    )


LESSON = Lesson(
    "chat",
    hero,
    [
        Experiment("request", "The request", request),
        Experiment("settings", "Settings", options),
        Experiment("service", "A hosted model", service),
        *closing(predict, maths),
    ],
    settings,
    needs="nothing",
    actions=actions.ACTIONS,
    model_for=actions.chat_model,
    opening=actions.opening,
)
