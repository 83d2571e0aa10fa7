"""The page's main figure and its experiments."""

from bisect import bisect

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis import tokenizing
from engine.figures import charts
from engine.figures.base import Plot, axis, label_axis
from engine.figures.markup import (
    action,
    button,
    card,
    cards,
    chip,
    chips,
    counted,
    event,
    fill,
    joined,
    quiet,
    row,
    table,
    tag,
    verbatim,
)
from engine.tokenizers import Tokenizer, display
from engine.tokenizers.base import ListedTokenizer
from engine.tokenizers.bpe_trainer import learn_merges
from engine.tokenizers.openai_encodings import ENCODINGS
from ui import assets
from ui.server import downloads
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout, offers
from ui.widgets.arithmetic import show_worked
from ui.widgets.quiz import quiz
from ui.widgets.text import aside, html, lesson, myth, notice, question, takeaway

from . import bench, settings
from .settings import CORPUS, FIRST, KIND, MERGES, PIECE, SECOND, START, STEP, WORD

TOKENS_AT_ONCE = 150


def returned_text(trip: tokenizing.RoundTrip) -> Markup:
    spans = (
        typed
        if typed == back
        else joined([tag("del", typed) if typed else None, tag("ins", back) if back else None])
        for typed, back in trip.changes
    )
    return verbatim(joined(spans))


def round_trip_card(
    kind: str, entry: bench.Entry, trip: tokenizing.RoundTrip, start: int, chosen: int | None
) -> Markup:
    ids = trip.ids[start : start + TOKENS_AT_ONCE]
    events = [event({KIND: kind, PIECE: start + at}) for at in range(len(ids))]
    part = f", showing {start:,} to {start + len(ids) - 1:,}" if len(ids) < len(trip.ids) else ""
    verdict = (
        "Back again, exactly:" if trip.exact else f"Back again. Lost: {', '.join(trip.losses)}."
    )
    return card(
        fill(
            "{} <small>({}; knows {:,})</small>",
            kind[0].upper() + kind[1:],
            entry.origin,
            entry.tokenizer.vocab_size,
        ),
        quiet(f"{counted(len(trip.ids), 'token')}{part}, each above its id:"),
        tag(
            "div",
            chips(
                entry.tokenizer, ids, events, -1 if chosen is None else chosen - start, under=ids
            ),
            class_="gf-scroll gf-short",
        ),
        quiet(verdict),
        returned_text(trip),
    )


def one_token(tokenizer: Tokenizer, id_: int) -> None:
    piece = tokenizer.piece(id_)
    read_as = "a special token" if id_ in tokenizer.special_ids else "text"
    read_as = "unknown" if id_ == tokenizer.roles.get("unk") else read_as
    show_worked(
        fill("The token {}", chip(display.label(tokenizer, id_))),
        [
            ("Id", f"its place in a list of {tokenizer.vocab_size:,}", id_),
            ("Bytes", piece.hex(" ").upper(), len(piece)),
            ("Read as", "", read_as),
        ],
    )


def hero(page: Page) -> None:
    lesson(
        "Tokenizer",
        "A model reads only numbers, so a tokenizer cuts your text into pieces, called tokens, "
        "and looks up each one's id.",
    )
    entries, trips, kind = bench.by_kind(page), bench.round_trips(page), KIND(page)
    wide, narrow = layout.beside(4.2)
    with narrow:
        piece = PIECE(page)
        if trips[kind].ids:
            one_token(entries[kind].tokenizer, trips[kind].ids[piece])
        longest = max(len(trip.ids) for trip in trips.values())
        if longest > TOKENS_AT_ONCE:
            controls.slider(page, START)
        share = START(page)
        aside(
            "Click a token. A dot (·) is a space. BPE, byte-pair encoding, builds its pieces from "
            "bytes, so it can spell any text."
        )
        if added := page.model.tokenizer.framed([]):
            names = " and ".join(display.labels(page.model.tokenizer, added))
            aside("This model also puts {} round every text.", names)
        if "WordPiece" in entries:
            aside("In WordPiece, ## marks a piece that continues a word.")
    with wide:
        starts = {
            k: round(max(0, len(trip.ids) - TOKENS_AT_ONCE) * share / 100)
            for k, trip in trips.items()
        }
        html(
            cards(
                *(
                    round_trip_card(
                        k, entries[k], trips[k], starts[k], piece if k == kind else None
                    )
                    for k in entries
                )
            )
        )
        myth(
            "Tokenizing is a reversible lookup.",
            "byte-level BPE is. A word tokenizer loses case and every word it has not seen: "
            "the model sees UNK, but not what it replaced.",
        )


def training_text_box(page: Page) -> None:
    controls.paragraph(page, CORPUS)
    try:
        CORPUS(page)
    except InputError as error:
        notice(f"{error} Until it is shorter, the usual text is used.")


def vocabulary(page: Page) -> None:
    question(
        "Build a word vocabulary",
        "Every different word of the training text gets an id, in sorted order, after four "
        "reserved ones.",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        training_text_box(page)
        words = bench.trained(page).word
        shown = list(range(min(words.vocab_size, TOKENS_AT_ONCE)))
        html(
            quiet(
                f"{words.vocab_size:,} entries"
                + f", of which the first {len(shown)}" * (len(shown) < words.vocab_size)
                + ":"
            ),
            tag("div", chips(words, shown, under=shown), class_="gf-scroll gf-short", tabindex=0),
        )
    with right:
        controls.line(page, FIRST)
        controls.line(page, SECOND)
        texts = [FIRST(page), SECOND(page)]
        encoded = [words.encode(text) for text in texts]
        html(*(chips(words, ids, under=ids) for ids in encoded))
        if encoded[0] != encoded[1]:
            takeaway("These have different ids, so a model can tell them apart.")
        else:
            takeaway(
                "Both become {}. To a model they are <b>one input</b>.",
                ", ".join(map(str, encoded[0])) or "nothing",
            )
        aside(
            "In a batch, every row must be equally long. BOS marks the beginning, EOS the end, "
            "and PAD fills the rest:"
        )
        batch = tokenizing.padded_batch(words, [texts[0], "the cat chased the mouse"])
        html(*(chips(words, ids, under=ids) for ids in batch))


def train_bpe(page: Page) -> None:
    question(
        "Train BPE yourself",
        "It starts with single bytes. Each merge glues the commonest neighbouring pair into a new "
        "token.",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        training_text_box(page)
        merges, text = bench.trained(page).merges, bench.training_text(page)
        controls.slider(page, MERGES)
        done = MERGES(page)
        steps = [
            (
                at + 1,
                row(chip(display.piece_label(m.left)), "+", chip(display.piece_label(m.right))),
                f"{m.count:,}",
            )
            for at, m in enumerate(merges[:done])
        ]
        html(table(["Merge", "Pair", "Times seen"], reversed(steps[-6:])))
    with right:
        tokenizer, ids = tokenizing.after_merges(merges[:done], text)
        newest = [
            float(done > 0 and id_ == tokenizer.vocab_size - 1) for id_ in ids[:TOKENS_AT_ONCE]
        ]
        html(
            quiet("The start of the training text, with the newest token coloured:"),
            chips(tokenizer, ids[:TOKENS_AT_ONCE], shares=newest),
        )
        takeaway(
            "After {} merges the text takes <b>{:,} tokens</b> instead of {:,} bytes.",
            done,
            len(ids),
            len(text.encode()),
        )


def real_merges(page: Page) -> None:
    question(
        "How does GPT-2 cut one word?",
        "It replays the merges that it learned, earliest first, until none applies.",
    )
    if not (tokenizer := bench.gpt2()):
        offers.not_here(page, "This needs GPT-2's vocabulary.", "gpt2")
        return
    controls.line(page, WORD)
    typed = WORD(page)
    chunk = tokenizing.first_chunk(typed)
    steps = tokenizer.merge_steps(chunk)
    if chunk != typed:
        aside(
            "Merges never cross from one word to the next, so this is only {}.",
            chip(display.visible(chunk)),
        )
    controls.slider(page, STEP)
    done = STEP(page)
    rows = [
        (
            at,
            "bytes" if made is None else f"{made - 255:,}",
            row(*(chip(shown.hex or shown.label) for shown in display.show_pieces(pieces))),
        )
        for at, (pieces, made) in enumerate(steps[: done + 1])
    ]
    html(table(["Step", "Merge number", "Pieces"], rows))
    takeaway(
        "{} became {}: {}.",
        counted(len(chunk.encode()), "byte"),
        counted(len(steps[-1][0]), "token"),
        ", ".join(map(str, tokenizer.encode(chunk))),
    )


def languages(page: Page) -> None:
    question(
        "Does every language cost the same?",
        "The same sentence in several languages, and your own text if it is short.",
    )
    entries = bench.by_kind(page)
    tokenizers = {
        f"{k} ({e.origin})": e.tokenizer for k, e in entries.items() if k in ("BPE", "WordPiece")
    }
    tokenizers |= bench.openai_tokenizers
    texts = assets.table("languages.toml") | ({"Yours": page.text} if len(page.text) <= 200 else {})
    counts = {
        name: [len(each.encode(text)) for text in texts.values()]
        for name, each in tokenizers.items()
    }
    stars = {
        name: ["*" * bool(each.unknown_text(text)) for text in texts.values()]
        for name, each in tokenizers.items()
    }
    wide, narrow = layout.beside(2)
    with wide:
        data = [
            charts.bar(
                n, colour, name, text=[f"{c}{star}" for c, star in zip(n, stars[name], strict=True)]
            )
            for (name, n), colour in zip(counts.items(), charts.SERIES, strict=False)
        ]
        lossy = any(map(any, stars.values()))
        chart.show(
            "languages",
            Plot(
                "Tokens by language",
                data,
                {"xaxis": label_axis(list(texts)), "yaxis": axis("tokens"), "showlegend": True},
                300,
                "* Some of the text is lost, as UNK." * lossy,
            ),
        )
        name, first = next(iter(counts.items()))
        most, language = max(zip(first, assets.table("languages.toml"), strict=False))
        takeaway(
            "With {}, {} takes <b>{} tokens</b> where English takes {}.",
            name,
            language,
            most,
            first[0],
        )
    with narrow:
        html(
            table(
                ["", "Sentence"],
                [(name, tag("bdi", text)) for name, text in list(texts.items())[:9]],
            )
        )
    aside("OpenAI's newer vocabularies are larger, and kinder to other languages:")
    html(
        row(*(vocabulary_offer(page, it) for it in ENCODINGS if it not in bench.openai_tokenizers))
    )


def vocabulary_offer(page: Page, encoding: str) -> Markup:
    adding = action("add_vocabulary", encoding)
    if downloads.failure(encoding):
        return offers.still_to_get(encoding, adding)
    if encoding in downloads.wanted_by(page.visitor):
        return offers.progress(encoding)
    return button(f"Add {encoding}", adding)


def predict(page: Page) -> None:
    tokenizer, word = page.model.tokenizer, "Unbelievably"

    def reveal() -> tuple[int, object]:
        ids = tokenizer.encode(word)
        answer = 0 if tokenizer.unknown_text(word) else bisect((1, 2, 6), len(ids))
        return answer, fill(
            "It becomes {}", joined((chip(label) for label in display.labels(tokenizer, ids)), " ")
        )

    options = ["Unknown", "One token", "Two to five pieces", "Six or more pieces"]
    quiz(
        page, fill("What does {}'s tokenizer make of “{}”?", page.model.name, word), options, reveal
    )


def maths(page: Page) -> None:
    tokenizer = page.model.tokenizer
    splits = [type(tokenizer).split_plain] if isinstance(tokenizer, ListedTokenizer) else []
    layout.maths_and_code(
        page,
        [
            r"\text{ids} = \mathrm{lookup}(\mathrm{split}(\text{text}))",
            r"\text{next merge} = \arg\max_{(a,\,b)} \mathrm{count}(a\,b)",
        ],
        [*splits, type(tokenizer).encode, learn_merges],
        {
            "characters": [len(page.text)],
            "ids": [len(tokenizer.encode(page.text))],
            "vocabulary": [tokenizer.vocab_size],
        },
    )


LESSON = Lesson(
    "tokenizer",
    hero,
    [
        Experiment("vocabulary", "Build a vocabulary", vocabulary),
        Experiment("train_bpe", "Train BPE", train_bpe),
        Experiment("real_merges", "GPT-2's merges", real_merges),
        Experiment("languages", "Languages", languages),
        *closing(predict, maths),
    ],
    settings,
    needs="text",
    actions={"add_vocabulary": bench.start_openai_download},
)
