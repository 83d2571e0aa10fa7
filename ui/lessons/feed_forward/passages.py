"""What one neuron is for: the passages on which it fires most."""

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis import passages
from engine.analysis.passages import Found, Ids, Passage, Reading
from engine.figures.markup import (
    button,
    chip,
    chips,
    counted,
    event,
    figure,
    joined,
    percent,
    quiet,
    tag,
)
from engine.training import translation, world
from engine.training.text_files import decode
from ui import assets
from ui.host.uploads import files_in
from ui.server import passes
from ui.server.limits import MB, shared_limits
from ui.server.passes import BusyError
from ui.view import prompt, url
from ui.view.page import Page
from ui.widgets import controls, layout, stopping
from ui.widgets.text import aside, html, notice, takeaway

from .settings import MOST_CHARACTERS, OWN_FILE, OWN_TEXT, READ, STOPPED

SHOWN, SHOWN_IN_A_TALK = 6, 4
IN_ITS_COLOUR = "--gf-main: var(--gf-feed_forward)"
MADE_UP_SENTENCES = 150
MOST_UNKNOWN = 0.01  # of the sample's tokens, before that is worth a warning
ONE_ANSWERED_IN = 4  # of the sample's passages: a large decoder writes for seconds on each few
MOST_PASSAGES, MOST_TOKENS = 1000, 10_000
LARGEST_FILE = 1 * MB  # no encoding takes that much for a text that is short enough


def _bundled(kind: str) -> str:
    """A model of a made-up world gets sentences of that world which it was not trained on."""
    if kind == "world":
        return "\n".join(world.sentences(MADE_UP_SENTENCES, held_out=True))
    if kind == "translation":
        return "\n".join(each for each, _ in translation.pairs(MADE_UP_SENTENCES, held_out=True))
    return assets.text("passages.txt")


def upload(page: Page, sent: str) -> None:
    file = files_in(sent, LARGEST_FILE)[0]
    read = decode(file.data, file.name, LARGEST_FILE)
    if len(read.text) > MOST_CHARACTERS:
        raise InputError(
            f"{url.quoted(file.name)} has {len(read.text):,} characters, and the limit is "
            f"{MOST_CHARACTERS:,}. Choose a part of it, and paste that."
        )
    page.set(
        {OWN_TEXT: read.text, OWN_FILE: f"{url.quoted(file.name)} was read as {read.encoding}."}
    )


def _own_boxes(page: Page) -> None:
    controls.paragraph(page, OWN_TEXT)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width="content"):
            html(button("Read it", event(), primary=True))  # leaving the box is what sends it
        controls.upload(page, "Or a text file", "upload_passages", LARGEST_FILE, states_size=False)
    aside(
        "Up to {:,} characters, which stay out of links. Each line or sentence is read alone, in "
        "pieces if it is over {} tokens. {}",
        MOST_CHARACTERS,
        passages.LONGEST,
        OWN_FILE(page),
    )


def _require_room(page: Page, cut: list[Ids]) -> None:
    """Every neuron's number for every token is kept, in a quarter of the memory for results."""
    fitting = shared_limits().result_memory_mb * MB // 4 // (4 * page.config.d_ff)
    sizes = {
        "tokens": (sum(map(len, cut)), min(MOST_TOKENS, fitting)),
        "different lines and sentences": (len(cut), MOST_PASSAGES),
    }
    for what, (count, most) in sizes.items():
        if count > most:
            raise InputError(
                f"Your text has {count:,} {what}, and this model can read {most:,} here. "
                "Please shorten it."
            )


def block_of(page: Page) -> passages.Block:
    return passages.Block(page.layer, page.in_encoder, page.edits, page.bos)


def say_if_unknown(page: Page, cut: list[Ids], is_own: bool = False) -> None:
    unknown = sum(ids.count(page.model.tokenizer.roles.get("unk", -1)) for ids in cut)
    if unknown > (0 if is_own else MOST_UNKNOWN * sum(map(len, cut))):
        notice(f"This model doesn't know {unknown:,} of the tokens, and reads UNK (unknown) there.")


def _read(page: Page, block: passages.Block, groups: list[tuple[Ids, ...]]) -> list[Reading]:
    """Every group, or once the visitor has said stop, those that were done by then."""
    work = passages.read, page.model, block
    done = [each for each in groups if passes.queue().has(passes.identity((*work, each)))]
    control, is_stopped = st.empty(), STOPPED(page)
    if len(done) < len(groups):
        reached = f"{sum(map(len, done))} of {sum(map(len, groups))} passages"
        with control:
            stopping.control(page, STOPPED, "Reading the passages", reached)
    readings = layout.in_parts("Reading", done if is_stopped else groups, *work)
    if not is_stopped:
        control.empty()
    return readings


def _drawn(page: Page, passage: Passage, strongest: float) -> Markup:
    tokenizer, peak = page.model.tokenizer, passage.peak
    shares = [abs(output) / strongest for output in passage.outputs]
    label = chip(page.labels_of(passage.ids)[peak])
    given = "Translating: " if prompt.learned_from(page) == "translation" else "Given: "
    return tag(
        "div",
        quiet(tag("b", figure(passage.outputs[peak])), " on ", label),
        quiet(given, tokenizer.decode(passage.source)) if passage.source else None,
        chips(tokenizer, passage.ids, shares=shares),
        role="listitem",
    )


def _sum_up(page: Page, neuron: int, found: Found, top: list[Passage]) -> None:
    name = f"Neuron {neuron} of block {page.layer}"
    if not top:
        takeaway(
            "{} <b>never fires</b> on these {}. What it looks for may not be in this text.",
            name,
            counted(found.n_tokens, "token"),
        )
        return
    peaks = dict.fromkeys(page.labels_of(it.ids)[it.peak] for it in top)
    only_first = len(top) > 2 and not any(it.peak for it in top)
    takeaway(
        "{} fires on <b>{}</b> of these {}, and hardest on {}{}",
        name,
        percent(found.n_firing / found.n_tokens),
        counted(found.n_tokens, "token"),
        joined(map(chip, peaks), " "),
        ". Each comes first, so it may be marking the start, not the word." if only_first else "",
    )


def _strongest(page: Page, neuron: int) -> None:
    is_own = READ(page) == "own"
    text = OWN_TEXT(page) if is_own else passes.compute(_bundled, prompt.learned_from(page))
    if not text.strip():
        return
    cut = passes.compute(passages.cut, page.model, text)
    if is_own:
        _require_room(page, cut)
    are_answered = page.can.read_source and not page.in_encoder
    if are_answered and not is_own and prompt.learned_from(page) == "usual":
        cut = cut[::ONE_ANSWERED_IN]
    if not (readings := _read(page, block_of(page), passages.groups(cut, are_answered))):
        return
    found = passages.ranked(readings, neuron)
    top = found.passages[: SHOWN_IN_A_TALK if page.presenting else SHOWN]
    _sum_up(page, neuron, found, top)
    if top:
        drawn = (_drawn(page, passage, top[0].strength) for passage in top)
        html(tag("div", *drawn, class_="gf-stack", role="list", style=IN_ITS_COLOUR))
    say_if_unknown(page, cut, is_own)


def show(page: Page, neuron: int) -> None:
    with st.container():
        if controls.choose(page, READ) == "own":
            _own_boxes(page)
    try:
        _strongest(page, neuron)
    except BusyError:
        raise
    except InputError as error:  # beside the text that caused it
        notice(str(error))
