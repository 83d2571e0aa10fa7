"""The main figure: the visitor's text, cut into tokens."""

from markupsafe import Markup

from engine.analysis import tokenizing
from engine.figures.glossary import explained
from engine.figures.markup import (
    card,
    cards,
    chip,
    chips,
    counted,
    event,
    fill,
    joined,
    quiet,
    tag,
    verbatim,
)
from engine.tokenizers import Tokenizer, display
from ui.view.page import Page
from ui.widgets import controls, first_screen
from ui.widgets.arithmetic import show_worked
from ui.widgets.text import answer, headline, html, myth

from . import bench
from .settings import DETAIL, KIND, KINDS, PIECE, START

TOKENS_AT_ONCE = 150
MOST_LARGE = 24  # tokens that fit the screen in large letters
WHOLE_UNITS = {"word": "Whole words", "character": "Single characters"}
HOW_IT_CUTS = {
    "word": "Each is a whole word or a sign.",
    "character": "Each is a single character.",
    "BPE": "Common words are one token, and rare ones are spelt from pieces. This is [[BPE]].",
    "WordPiece": "Rare words are spelt from pieces, and ## marks one that continues a word.",
    "Unigram": "Of all the ways to spell a word from them, it takes the likeliest. This is "
    "[[Unigram]].",
}


def in_view(page: Page, ids: list[int]) -> range:
    start = round(max(0, len(ids) - TOKENS_AT_ONCE) * START(page) / 100)
    return range(start, min(len(ids), start + TOKENS_AT_ONCE))


def how_many(ids: list[int], shown: range) -> str:
    part = f" (showing {shown.start:,} to {shown.stop - 1:,})" if len(shown) < len(ids) else ""
    return counted(len(ids), "token") + part


def pieces(page: Page, kind: str, ids: list[int]) -> Markup:
    shown, tokenizer = in_view(page, ids), bench.by_kind(page)[kind].tokenizer
    events = [event({KIND: kind if KINDS(page) else None, PIECE: at}) for at in shown]
    chosen = PIECE(page) - shown.start if DETAIL(page) and kind == KIND(page) else -1
    ids = ids[shown.start : shown.stop]
    return tag("div", chips(tokenizer, ids, events, chosen, ids), class_="gf-scroll gf-short")


def text_to_ids(page: Page, ids: list[int]) -> Markup:
    shown = in_view(page, ids)
    drawn = display.show(page.model.tokenizer, ids[shown.start : shown.stop])
    is_led_by_space = bool(drawn) and drawn[0].label[:1] == "·" and page.text[:1] not in "· "
    signs = {
        " A dot (·) is a space.": any("·" in token.label for token in drawn),
        " This tokenizer also puts one in front.": is_led_by_space and shown.start == 0,
        " A code such as F0 is part of a character.": any(token.hex for token in drawn),
    }
    legend = "".join(sign for sign, is_drawn in signs.items() if is_drawn)
    cut = "It is cut into {}, and each gets its number, or [[id]].{}"
    return tag(
        "div",
        quiet("Your text"),
        verbatim(page.text),
        quiet(explained(cut, how_many(ids, shown), legend)),
        pieces(page, page.model.tokenizer.kind, ids),
        quiet("This is all that the model gets of it"),
        verbatim(", ".join(map(str, ids[shown.start : shown.stop]))),
        class_="gf-cutting gf-long" if len(ids) > MOST_LARGE else "gf-cutting",
    )


def returned_text(trip: tokenizing.RoundTrip) -> Markup:
    spans = (
        typed
        if typed == back
        else joined([tag("del", typed) if typed else None, tag("ins", back) if back else None])
        for typed, back in trip.changes
    )
    return verbatim(joined(spans))


def round_trip_card(page: Page, kind: str, trip: tokenizing.RoundTrip) -> Markup:
    entry = bench.by_kind(page)[kind]
    lost = "nothing is lost" if trip.exact else f"this is lost: {', '.join(trip.losses)}"
    return card(
        WHOLE_UNITS.get(kind, f"Pieces of words ({kind})"),
        quiet(f"A list of {entry.tokenizer.vocab_size:,}, {entry.origin}."),
        quiet(f"{how_many(trip.ids, in_view(page, trip.ids))}, each above its id:"),
        pieces(page, kind, trip.ids),
        quiet(f"Turned back into text, {lost}."),
        returned_text(trip),
    )


def one_token(tokenizer: Tokenizer, id_: int) -> None:
    piece = tokenizer.piece(id_)
    read_as = "a signal" if id_ in tokenizer.special_ids else "text"
    read_as = "“unknown”" if id_ == tokenizer.roles.get("unk") else read_as
    stored = explained("its [[bytes]] are {}", ", ".join(map(str, piece)))
    show_worked(
        fill("The token {}", chip(display.label(tokenizer, id_))),
        [
            ("Id", f"its place in a list of {tokenizer.vocab_size:,}", id_),
            ("Stored as", stored, counted(len(piece), "byte")),
            ("Read as", "", read_as),
        ],
    )


def about_the_list(page: Page) -> Markup:
    tokenizer = page.model.tokenizer
    said = explained("Its list, the [[vocabulary]], has {:,} tokens. ", tokenizer.vocab_size)
    said += explained(HOW_IT_CUTS.get(tokenizer.kind, ""))
    if unknown := tokenizer.unknown_text(page.text):
        first = chip(display.visible(unknown[0][:30]))
        stand_in = display.label(tokenizer, tokenizer.roles["unk"])
        said += fill(" {} is not among them, so it is read as {}: unknown.", first, stand_in)
    if added := tokenizer.framed([]):
        names = " and ".join(display.labels(tokenizer, added))
        signals = "[[signals|special token]]" if len(added) > 1 else "[[signal|special token]]"
        said += explained(f" This model also adds the {signals} {{}}.", names)
    if page.can.classify and added:
        said += " It reads its label from the first."
    if page.can.read_source and (start := tokenizer.roles.get("bos")) is not None:
        said += fill(" What it writes begins with {}.", display.label(tokenizer, start))
    if page.bos:
        said += explained(" On the other pages, a [[start mark]] goes in front.")
    return said


def hero(page: Page) -> None:
    headline(
        page,
        "How does a model read your text?",
        "A [[model]] works only with numbers. So a [[tokenizer]] cuts your text into pieces, or "
        "[[tokens]], and looks each one up in a fixed list.",
    )
    trips = bench.round_trips(page)
    own = trips[page.model.tokenizer.kind].ids
    main, detail = first_screen.columns(page, {DETAIL: 0.8}, 1400)
    with main:
        if KINDS(page):
            html(cards(*(round_trip_card(page, kind, trip) for kind, trip in trips.items())))
            myth(
                "Tokens can always be turned back into the text.",
                "that is true of [[BPE]], whose smallest pieces can spell anything. A list of "
                "whole words loses capitals, and every word that is not on it.",
            )
        else:
            html(text_to_ids(page, own))
    if detail and (ids := trips[KIND(page)].ids):
        with detail:
            one_token(bench.by_kind(page)[KIND(page)].tokenizer, ids[PIECE(page)])
    answer(
        "This model reads your {} as <b>{}</b>.",
        counted(len(page.text), "character"),
        counted(len(own), "token"),
        then=about_the_list(page),
    )
    with first_screen.pickers():
        first_screen.opener(page, KINDS)
        first_screen.opener(page, DETAIL)
    drawn = [trip.ids for trip in trips.values()] if KINDS(page) else [own]
    if max(map(len, drawn)) > TOKENS_AT_ONCE:
        controls.slider(page, START)
