"""The tokenizers that the tokenizer page compares."""

import string
from dataclasses import dataclass

from engine import InputError
from engine.analysis import tokenizing
from engine.tokenizers import BytePairTokenizer, CharacterTokenizer, Tokenizer, WordTokenizer
from engine.tokenizers.bpe_trainer import Merge, learn_merges, tokenizer_from
from engine.tokenizers.openai_encodings import ENCODINGS, load_encoding
from ui import assets
from ui.server import downloads, library, passes
from ui.server.limits import limits
from ui.view.page import Page
from ui.view.settings import Text

MOST_MERGES = 300
USUAL_TEXT = assets.text("training_text.txt").strip()
CORPUS = Text(
    "corpus", "Training text", default=USUAL_TEXT, most=lambda page: limits().tokenizer_characters
)
openai_tokenizers: dict[str, BytePairTokenizer] = {}


@dataclass(frozen=True)
class Entry:
    tokenizer: Tokenizer
    origin: str


@dataclass(frozen=True)
class Trained:
    """What the visitor's training text teaches each kind of tokenizer."""

    word: WordTokenizer
    character: CharacterTokenizer
    merges: list[Merge]
    bpe: BytePairTokenizer

    @property
    def nbytes(self) -> int:
        return 200 * (self.word.vocab_size + self.character.vocab_size + self.bpe.vocab_size)


def training_text(page: Page) -> str:
    """One that is too long is refused beside its box, and the other cards go on without it."""
    try:
        return CORPUS(page)
    except InputError:
        return USUAL_TEXT


def _train(text: str) -> Trained:
    merges = learn_merges(text, MOST_MERGES)
    characters = CharacterTokenizer.train(text + string.printable)
    return Trained(WordTokenizer.train(text), characters, merges, tokenizer_from(merges))


def trained(page: Page) -> Trained:
    return passes.compute(_train, training_text(page))


def gpt2() -> BytePairTokenizer | None:
    tokenizer = library.tokenizer_of("gpt2") or library.tokenizer_of("distilgpt2")
    return tokenizer if isinstance(tokenizer, BytePairTokenizer) else None


def by_kind(page: Page) -> dict[str, Entry]:
    """One of each kind, the model's own first."""
    made, own, real = trained(page), page.model.tokenizer, gpt2()
    entries = {
        "word": Entry(made.word, "made from the training text below"),
        "character": Entry(made.character, "made from a keyboard and the training text"),
        "BPE": Entry(real, "GPT-2's")
        if real
        else Entry(made.bpe, "made from the training text below"),
    }
    entries.pop(own.kind, None)
    return {own.kind: Entry(own, f"used by {page.model.name}"), **entries}


def round_trips(page: Page) -> dict[str, tokenizing.RoundTrip]:
    return {
        kind: passes.compute(tokenizing.round_trip, entry.tokenizer, page.text)
        for kind, entry in by_kind(page).items()
    }


def start_openai_download(page: Page, name: str) -> None:
    def fetch(_: object) -> None:
        openai_tokenizers[name] = load_encoding(name)

    if name in ENCODINGS:
        downloads.start(name, fetch, page.visitor)
