"""The tokenizers that the tokenizer page compares."""

import string
from dataclasses import dataclass

from engine.tokenizers import BytePairTokenizer, CharacterTokenizer, Tokenizer, WordTokenizer
from engine.tokenizers.bpe_trainer import Merge, learn_merges, tokenizer_from
from engine.tokenizers.openai_encodings import load_encoding

from . import assets, library, passes, state
from .page import Page
from .settings import limits

MOST_MERGES = 300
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


def usual_training_text() -> str:
    return assets.text("training_text.txt").strip()


def training_text() -> str:
    text = state.text("corpus", usual_training_text())
    return text if len(text) <= limits().tokenizer_characters else usual_training_text()


def _train(text: str) -> Trained:
    merges = learn_merges(text, MOST_MERGES)
    characters = CharacterTokenizer.train(text + string.printable)
    return Trained(WordTokenizer.train(text), characters, merges, tokenizer_from(merges))


def trained() -> Trained:
    return passes.compute(_train, training_text())


def gpt2() -> BytePairTokenizer | None:
    tokenizer = library.tokenizer_of("gpt2") or library.tokenizer_of("distilgpt2")
    return tokenizer if isinstance(tokenizer, BytePairTokenizer) else None


def by_kind(page: Page) -> dict[str, Entry]:
    """One of each kind, the model's own first."""
    made, own, real = trained(), page.model.tokenizer, gpt2()
    entries = {
        "word": Entry(made.word, "from the training text"),
        "character": Entry(made.character, "ASCII and the training text"),
        "BPE": Entry(real, "GPT-2's") if real else Entry(made.bpe, "from the training text"),
    }
    entries.pop(own.kind, None)
    return {own.kind: Entry(own, f"used by {page.model.name}"), **entries}


def start_openai_download(name: str) -> None:
    library.in_background(name, lambda _: openai_tokenizers.update({name: load_encoding(name)}))
