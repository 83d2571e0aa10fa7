"""One call to a chat model, opened up."""

import json
from bisect import bisect

import streamlit as st

from engine import InputError, Model, chat, generation
from engine.sampling import Sampling
from engine.tokenizers import display
from ui import library, model_choice, remote_chat, state, visitors
from ui.components import continuation, controls, layout
from ui.components.quiz import quiz
from ui.components.switches import odds
from ui.components.text import aside, html, lesson, notice, question, takeaway
from ui.conversation import Conversation, Turn
from ui.frame import open_page
from ui.markup import (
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
from ui.page import Page, showing
from ui.settings import limits
from ui.stages import STAGES

CHAT_MODEL = "smollm2"
OPENERS = ("Hello, how are you?", "What is the capital of Italy?", "Write a story about me")
WHY_IT_STOPPED = {
    "end": "it drew its end token. An API reports <code>stop</code>",
    "length": "it reached <code>max_tokens</code>. An API reports <code>length</code>",
    None: "it was interrupted",
}


def conversation(page: Page) -> Conversation:
    visitor = visitors.current()
    assert visitor  # the frame waits for them
    return visitor.conversations.setdefault(page.model.name, Conversation())


def next_turn(page: Page, said: str) -> Turn:
    sampling = Sampling(state.number("heat", 0, 2, 0.3))
    most, seed = state.integer("max_tokens", 1, 256, 64), state.seed()
    return conversation(page).prepare(page.model, state.text("system"), said, sampling, most, seed)


def shown_turn(page: Page) -> Turn:
    """The chosen call, or an example of one before anything is said."""
    turns = conversation(page).turns
    return (
        turns[state.integer("turn", 0, len(turns) - 1, len(turns) - 1)]
        if turns
        else next_turn(page, OPENERS[0])
    )


def send(page: Page, said: str) -> bool:
    try:
        conversation(page).turns.append(next_turn(page, said))
    except InputError as error:
        state.notify(str(error))
        st.session_state["message"] = said  # so that it stays in the box
        return False
    state.act({"turn": None, "step": None})
    return True


def transcript(page: Page, writing: bool) -> None:
    turns = conversation(page).turns
    for number, turn in enumerate(turns):
        html(tag("div", verbatim(turn.messages[-1]["content"], "gf-said"), class_="gf-from-user"))
        if writing and turn is turns[-1] and not turn.stop:
            with st.container():
                continuation.streamed(page.model, turn.remaining(page.model), turn.steps)
        chosen = chosen_step(turn) if turn is shown_turn(page) else -1
        clicks = [event({"turn": number, "step": at}) for at in range(len(turn.steps))]
        tokens = continuation.coloured(page.model, turn.steps, clicks, chosen)
        html(verbatim(turn.reply, "gf-said"), tokens)
    if not turns:
        html(
            row(
                "Try:",
                *(button(text, event(action=f"say:{at}")) for at, text in enumerate(OPENERS)),
            )
        )


def chosen_step(turn: Turn) -> int:
    return state.integer("step", 0, max(0, len(turn.steps) - 1), 0)


def moment(page: Page, turn: Turn) -> None:
    at = chosen_step(turn)
    step, before = turn.steps[at], [*turn.ids, *(each.id for each in turn.steps[:at])]
    view = showing(page.model, before) | {"model": turn.model_name, "off": None}
    links = row(
        "Open this moment in",
        *(button(stage.label, event(view, page=stage.name)) for stage in list(STAGES.values())[:9]),
    )
    if len(before) > limits().prompt_tokens:
        links = quiet(
            f"This moment is {len(before):,} tokens in, and the stage pages take "
            f"{limits().prompt_tokens}."
        )
    title = fill(
        "Token {}: {} (id {}) had {}, before temperature",
        at,
        chip(page.label(step.id)),
        step.id,
        percent(step.probability),
    )
    html(card(title, odds(page, step.rivals), links))


def hero(page: Page) -> None:
    lesson(
        "Chat",
        "A chat model, here {}, only continues a text. Your messages are joined into one, and the "
        "reply is drawn a token at a time. Click a token to see what else it might have been.",
        model_choice.title(page.model.name),
    )
    left, right = st.columns([3, 2], gap="medium")
    sent = [send(page, text) for at, text in enumerate(OPENERS) if state.take_action(f"say:{at}")]
    writing = any(sent) or state.take_action("continue")
    with left:
        history = st.container(height=390, autoscroll=True, key="transcript")

        def submitted() -> None:
            if send(page, st.session_state["message"]):
                state.view().actions.append("continue")

        st.chat_input("Say something", key="message", on_submit=submitted)
    with history:
        transcript(page, writing)
    turn = shown_turn(page)
    with right:
        if not turn.steps:
            html(
                card(
                    "What a program would send",
                    verbatim(json.dumps(turn.request(), indent=2, ensure_ascii=False), "gf-code"),
                )
            )
        else:
            moment(page, turn)
            read, wrote = len(turn.ids), len(turn.steps)
            takeaway(
                f"It stopped because {WHY_IT_STOPPED[turn.stop]}. Tokens: {{}} in + {{}} out = "
                f"{{}}.",
                read,
                wrote,
                read + wrote,
            )
        if turns := conversation(page).turns:
            resume = (
                None
                if turns[-1].stop
                else button("Finish the reply", event(action="continue"), primary=True)
            )
            html(
                row(
                    resume,
                    button("New conversation", event({"turn": None, "step": None}, action="clear")),
                )
            )


def request(page: Page) -> None:
    turn = shown_turn(page)
    question(
        "From request to ids",
        "The whole conversation is sent again on every call. The model remembers nothing in "
        "between.",
    )
    ids = tag(
        "div", chips(page.model.tokenizer, turn.ids, under=turn.ids), class_="gf-scroll", tabindex=0
    )
    html(
        cards(
            card(
                "1. The request",
                verbatim(json.dumps(turn.request(), indent=2, ensure_ascii=False), "gf-code"),
            ),
            card("2. After the chat template", verbatim(turn.text, "gf-code")),
            card(f"3. Its {len(turn.ids):,} tokens and ids", ids),
        )
    )
    specials = sum(id_ in page.model.tokenizer.special_ids for id_ in turn.ids)
    takeaway("{} of them are special tokens (dashed), which mark who is speaking.", specials)


def settings(page: Page) -> None:
    question("The request's settings", "They apply to your next message.")
    controls.line("System message (empty for the template's own)", "system")
    columns = st.columns(3)
    with columns[0]:
        controls.slider("Temperature", "heat", 0.0, 2.0, 0.3, 0.1)
    with columns[1]:
        controls.whole_number("Most tokens in a reply", "max_tokens", 1, 256, 64)
    with columns[2]:
        controls.seed()


def service(page: Page) -> None:
    question("Ask a hosted model too")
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
    reply = turn.remote
    if st.button("Send these messages"):
        with st.spinner("Waiting for the service…"):
            reply = turn.remote = remote_chat.ask(
                remote, turn.messages, turn.sampling.temperature, turn.most_tokens
            )
    if not reply:
        return
    html(
        cards(
            card(turn.model_name, verbatim(turn.reply)),
            card(f"{remote.model} (stopped: {reply.stop})", verbatim(reply.text)),
        )
    )
    if not reply.tokens:
        notice(
            "The service sent no log-probabilities with its reply, so only the text can be shown."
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
    html(table(["Token", "Probability", "Rivals"], rows))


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
        [r"\text{reply}_n \sim p(\cdot \mid \text{template},\ \text{reply}_{<n})"],
        [chat.render, generation.steps],
        {"ids": [len(shown_turn(page).ids)]},
    )


def chat_model(current: Model) -> Model | None:
    if current.chat_template:
        return current
    library.check_fits(CHAT_MODEL)
    if state.take_action("get_chat_model"):
        library.start_download(CHAT_MODEL)
    if library.is_ready(CHAT_MODEL):
        return model_choice.open_with_spinner(CHAT_MODEL)
    lesson("Chat", "This page opens up one call to a chat model, so it needs one: SmolLM2.")
    model_choice.download_panel(CHAT_MODEL, event(action="get_chat_model"), "")
    return None


with open_page("chat", "visitor") as opened:
    if model := chat_model(opened.model):
        opened.model = model
        if state.take_action("clear"):
            conversation(opened).turns.clear()
        layout.sections(
            opened,
            hero,
            {
                "The request": request,
                "Settings": settings,
                "A hosted model": service,
                "Predict": predict,
                "The maths and the code": maths,
            },
        )
