"""Where does the clue travel? Patching the prompt's pass into a changed one."""

from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from engine import InputError, Trace
from engine.analysis.head_ranking import strongest
from engine.analysis.why import patching, suggestion
from engine.analysis.why.question import chance, one_token
from engine.figures.film.words import spoken
from engine.figures.markup import Event, button, event, fill, row
from engine.figures.why import grids, sentences
from engine.figures.why.subject import GROUPS, Subject, share
from ui import assets
from ui.server import passes, stock, traces
from ui.view import prompt
from ui.view.page import Page
from ui.view.shared import LAYER, STACK, TEXT, TOKEN
from ui.widgets import chart, controls, offers
from ui.widgets.text import aside, html, notice, question, takeaway

from . import asking, parts, sweeping
from .settings import ANSWER, OTHER, RIVAL, SITE

SMALL_GAP = 0.5  # points of lead
LENDERS = {"fill_blanks": "bert", "classify": "sentiment", "read_source": "flan-t5"}
COPIED = {
    "stream": "one token's numbers are copied as that block begins",
    "heads": "that head's output is copied, for every token",
    "feed_forward": "what that block's feed-forward network adds to one token is copied",
}


@dataclass(frozen=True)
class Example:
    name: str
    model: str
    text: str
    other: str
    answer: str
    rival: str
    shows: str
    token: int | None = None


def examples() -> list[Example]:
    return [Example(**each) for each in assets.table("why_examples.toml")["example"]]


def _suited(page: Page) -> list[Example]:
    """Another model borrows those of its kind, if it can spell them."""
    blanks, tokenizer = page.can.fill_blanks, page.model.tokenizer
    like = {
        "world": "tiny-encoder" if blanks else "tiny",
        "translation": "tiny-translator",
        "usual": next((it for can, it in LENDERS.items() if getattr(page.can, can)), "gpt2"),
    }[prompt.learned_from(page)]

    def fits(it: Example) -> bool:
        with suppress(InputError):
            for word in (it.answer, it.rival):
                one_token(page.model.answers, word)
            patching.require_lined_up(tokenizer, page.encode(it.text), page.encode(it.other))
            has_blank = tokenizer.roles.get("mask") in page.encode(it.text)
            return has_blank == blanks and not tokenizer.unknown_text(f"{it.text} {it.other}")
        return False

    return [it for it in examples() if it.model == like and fits(it)]


def _offer_examples(page: Page) -> None:
    def opening(it: Example) -> Event:
        asked = {OTHER: it.other, ANSWER: it.answer, RIVAL: it.rival}
        return event({TEXT: it.text, STACK: None, TOKEN: it.token, **asked})

    buttons = [button(it.name, opening(it)) for it in _suited(page)]
    if page.choice == "tiny" and not page.missing and stock.fits("gpt2"):
        buttons += [fill("For more:"), offers.offer(page, "gpt2")]
    if buttons:
        html(row("Examples:", *buttons))


def _suggested(page: Page, subject: Subject) -> str | None:
    """None while it is still being looked for."""
    trace, guess = subject.trace, subject.question
    tried = passes.compute(suggestion.swaps, trace, guess, page.text)
    text, done = sweeping.advance(page, "suggestion", suggestion.best(trace, guess, tried))
    if done < 1:
        sweeping.progress(page, "Looking for a word to change", done)
    return text if done == 1 else None


def _changed(page: Page, text: str) -> Trace:
    """A translator is given the same output, so that only the source differs."""
    ids, whole, tokenizer = page.encode(text), page.whole, page.model.tokenizer
    patching.require_lined_up(tokenizer, page.ids, ids)
    if unknown := set(tokenizer.unknown_text(text)) - set(tokenizer.unknown_text(page.text)):
        notice(f"This model doesn't know “{min(unknown)[:30]}”, and reads UNK (unknown) instead.")
    if not whole.encoder:
        return page.trace_of(text)
    return traces.trace(page.model, ids, page.edits, whole.ids[1:], is_second=True)


def _best_heads(page: Page, subject: Subject, found: patching.Restored) -> None:
    buttons, first = [], page.config.n_encoder_layers
    for at, column, value in strongest(found.values, 4):
        opens = parts.on_attention(page, at - first, column)
        if at < first:
            opens = event({STACK: "encoder", LAYER: at, "head": column}, page="attention")
        label = f"{subject.block(at)}, {subject.columns[column]}: {share(value)}"
        buttons.append(button(label, opens))
    html(row("Open on the Attention page:", *buttons))


def _sweep(page: Page, subject: Subject, text: str) -> None:
    site, other = SITE(page), Subject(_changed(page, text), subject.question)
    sweep = patching.sweep(subject.trace, other.trace, subject.question, site)
    found, done = sweeping.advance(page, f"patching {site}", sweep)
    chances = (spoken(chance(lead)) for lead in (found.clean_lead, found.corrupted_lead))
    change = fill(
        "The change takes the chance of {} from <b>{}</b> to <b>{}</b>.", subject.contest, *chances
    )
    aside(
        "{} Each cell shows how much of the lost [[lead]] comes back when {}.", change, COPIED[site]
    )
    if abs(found.clean_lead - found.corrupted_lead) < SMALL_GAP:
        notice("That change hardly matters to this answer, so these are shares of very little.")
    if found.corrupted_lead > found.clean_lead:
        notice(
            "That change helps this answer. So here, 100% means that "
            "the lead falls back to what it is for your prompt."
        )
    grid = grids.of_patches(subject, other, found, 8 if page.presenting else grids.MOST_ROWS)
    plot = grids.plot("How much of the lead each copy brings back", grid)
    plot.caption = "Red brings the lead back, and blue pushes it further away."
    if site != "heads" and len(grid.rows) < len(subject.labels):
        plot.caption += f" {GROUPS}"
    with st.container(width="stretch" if page.presenting else 420 + 56 * len(grid.columns)):
        chart.show("patches", plot)
    if done < 1:
        sweeping.progress(page, "Copying each piece in turn", done)
        return
    changed = patching.changed_lanes(subject.trace, other.trace, page.position)
    # A projector leaves the explanations out.
    takeaway("{} {}", change if page.presenting else "", sentences.travel(subject, found, changed))
    if site == "heads" and not page.presenting:
        _best_heads(page, subject, found)


def travel(page: Page) -> None:
    subject = asking.subject(page)
    question(
        "Where does the clue travel?",
        "Change a word, so that the model gives another answer. Then copy one small piece of its "
        "work on your prompt into its work on the changed one. If the first answer comes back, "
        "the clue was in that piece. This is called [[patching]].",
    )
    asking.if_alone(page)
    if not page.presenting:
        _offer_examples(page)
    typed = OTHER.typed(page)
    text = typed or _suggested(page, subject)
    if text is None:
        return
    # A box of one line would drop the prompt's line breaks.
    box, key = ("paragraph", "Ctrl+Enter") if "\n" in page.text else ("line", "Enter")
    label = OTHER.label if typed else f"{OTHER.label} (a suggestion: edit it, then press {key})"
    left, right = st.columns(2, gap="medium")
    with left:
        controls.field(page, OTHER, box, text, label=label)
    with right:
        controls.choose(page, SITE)
    if not text:
        notice("No similar word was found to swap in. Type your prompt here with one word changed.")
        return
    try:
        _sweep(page, subject, OTHER(page) or text)
    except passes.BusyError:
        raise
    except InputError as error:
        notice(str(error), *([button("Suggest one", event({OTHER: None}))] if typed else []))
        return
    shown = (page.choice, page.text, typed, ANSWER(page), RIVAL(page))
    for it in examples():
        if shown == (it.model, it.text, it.other, it.answer, it.rival) and not page.edits:
            aside("<b>{}.</b> {}", it.name, it.shows)
    aside(
        "<b>What this can't show.</b> It follows only what differs between the two prompts: what "
        "both need stays unseen. The shares needn't add up to 100%, as pieces can overlap or "
        "cancel. And it says where the clue is, not what form it takes."
    )
