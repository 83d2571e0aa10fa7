"""The page's main figure and its experiments."""

import streamlit as st
from markupsafe import Markup

from engine import InputError
from engine.analysis import tokenizing
from engine.figures import charts
from engine.figures.base import Plot, axis, label_axis
from engine.figures.markup import action, button, chip, chips, counted, quiet, row, table, tag
from engine.tokenizers import display
from engine.tokenizers.base import ListedTokenizer
from engine.tokenizers.bpe_trainer import learn_merges
from engine.tokenizers.openai_encodings import ENCODINGS
from ui import assets
from ui.server import downloads
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout, offers
from ui.widgets.text import aside, html, notice, question, takeaway

from . import bench, settings
from .cutting import TOKENS_AT_ONCE, WHOLE_UNITS, hero
from .exercises import EXERCISES
from .settings import CORPUS, FIRST, MERGES, SECOND, STEP, WORD
from .unigram import likeliest_cut


def training_text_box(page: Page) -> None:
    controls.paragraph(page, CORPUS)
    try:
        CORPUS(page)
    except InputError as error:
        notice(f"{error} Until it is shorter, the usual text is used.")


def vocabulary(page: Page) -> None:
    question(
        "Where does the list of tokens come from?",
        "It is made from a sample of text. The simplest [[vocabulary]] gives every different word "
        "an [[id]], after four [[special tokens]]. Change the text, and watch the list change.",
    )
    left, right = st.columns(2, gap="medium")
    with left:
        training_text_box(page)
        words = bench.trained(page).word
        shown = list(range(min(words.vocab_size, TOKENS_AT_ONCE)))
        part = f", of which the first {len(shown)}" if len(shown) < words.vocab_size else ""
        html(
            quiet(f"The list has {words.vocab_size:,} tokens{part}:"),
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
                "Both become the ids {}, so to a model they are <b>one input</b>. UNK stands for "
                "any word that is not on the list.",
                ", ".join(map(str, encoded[0])) or "nothing",
            )
        aside(
            "Texts that are worked on together, in a [[batch]], must be equally long. BOS marks "
            "the beginning, EOS the end, and PAD is [[padding]] that fills the rest:"
        )
        batch = tokenizing.padded_batch(words, [texts[0], "the cat chased the mouse"])
        html(*(chips(words, ids, under=ids) for ids in batch))


def train_bpe(page: Page) -> None:
    question(
        "How are pieces of words chosen?",
        "Start with single [[bytes]], which for English are letters. Find the two that most often "
        "stand side by side, glue them into a new token, and repeat. This is [[BPE]].",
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
        html(table(["Step", "Glued together", "Times seen"], reversed(steps[-6:])))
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
            "With {} glued, the text takes <b>{:,} tokens</b> where it began as {:,}. Fewer tokens "
            "mean less work for the model.",
            counted(done, "pair"),
            len(ids),
            len(text.encode()),
        )


def real_merges(page: Page) -> None:
    question(
        "How does GPT-2 cut one word?",
        "It starts from single [[bytes]], and glues pairs in the order in which it learned them, "
        "until it knows no more.",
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
            "Gluing never crosses from one word to the next, so this is only {}.",
            chip(display.visible(chunk)),
        )
    controls.slider(page, STEP)
    done = STEP(page)
    rows = [
        (
            at,
            "none yet" if made is None else f"number {made - 255:,}",
            row(*(chip(shown.hex or shown.label) for shown in display.show_pieces(pieces))),
        )
        for at, (pieces, made) in enumerate(steps[: done + 1])
    ]
    html(table(["Step", "Learned pair", "Pieces"], rows))
    takeaway(
        "{} became {}. As [[ids]]: {}.",
        counted(len(chunk.encode()), "byte"),
        counted(len(steps[-1][0]), "token"),
        ", ".join(map(str, tokenizer.encode(chunk))),
    )


def languages(page: Page) -> None:
    question(
        "Does every language cost the same?",
        "A chatbot's price and speed go by [[tokens]]. Here is one sentence in several languages, "
        "and your own text if it is short.",
    )
    entries = bench.by_kind(page)
    tokenizers = {
        f"{k} ({e.origin})": e.tokenizer for k, e in entries.items() if k not in WHOLE_UNITS
    }
    tokenizers |= bench.openai_tokenizers
    texts = assets.table("languages.toml") | ({"Yours": page.text} if len(page.text) <= 200 else {})
    counts = {
        name: [len(each.encode(text)) for text in texts.values()]
        for name, each in tokenizers.items()
    }
    stars = {
        name: ["*" if each.unknown_text(text) else "" for text in texts.values()]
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
                {
                    "xaxis": label_axis(list(texts)),
                    "yaxis": axis("tokens needed"),
                    "showlegend": True,
                },
                300,
                "* Some of the text is lost, as “unknown”." if lossy else "",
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
    aside("OpenAI's newer lists of tokens are longer, and kinder to other languages:")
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


def maths(page: Page) -> None:
    tokenizer = page.model.tokenizer
    splits = [type(tokenizer).split_plain] if isinstance(tokenizer, ListedTokenizer) else []
    code = [*splits, type(tokenizer).encode]
    if tokenizer.kind == "Unigram":
        rule = r"\mathrm{split} = \arg\max_{\text{pieces}} \prod \mathrm{chance}(\text{piece})"
        said = "[[Unigram]] takes the cut whose pieces' chances, multiplied, come to most."
    else:
        rule = r"\text{next merge} = \arg\max_{(a,\,b)} \mathrm{count}(a\,b)"
        said = "To build a [[BPE]] list, keep gluing the pair, a and b, that is counted most often."
    layout.maths_and_code(
        page,
        [r"\text{ids} = \mathrm{lookup}(\mathrm{split}(\text{text}))", rule],
        code if tokenizer.kind == "Unigram" else [*code, learn_merges],
        {
            "characters": [len(page.text)],
            "ids": [len(tokenizer.encode(page.text))],
            "vocabulary": [tokenizer.vocab_size],
        },
        f"Cut the text, and look up each piece's [[id]]. {said}",
    )


LESSON = Lesson(
    "tokenizer",
    hero,
    [
        Experiment("vocabulary", "Build a vocabulary", vocabulary),
        Experiment("train_bpe", "Glue pieces together", train_bpe),
        Experiment("real_merges", "How GPT-2 cuts a word", real_merges),
        Experiment("unigram", "How T5 cuts a word", likeliest_cut),
        Experiment("languages", "Languages", languages),
        *closing(EXERCISES, maths),
    ],
    settings,
    needs="text",
    actions={"add_vocabulary": bench.start_openai_download},
)
