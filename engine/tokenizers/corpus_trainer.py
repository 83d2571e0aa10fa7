"""The merge loop of `bpe_trainer`, compiled and free of Python's lock, for a whole corpus."""

import tokenizers

from .bpe import BytePairTokenizer
from .bpe_trainer import chunks_of

# The commonest pairs are plain from this much text, and time and memory grow with every byte.
SAMPLE_BYTES = 2**20
SAMPLE_PLACES = 512


def _sample(text: str) -> list[str]:
    """All of a short text, or stretches from all over a long one."""
    size = len(text.encode(errors="replace"))
    if size <= SAMPLE_BYTES:
        return [text]
    stride = len(text) // SAMPLE_PLACES + 1
    length = stride * SAMPLE_BYTES // size
    return [text[start : start + length] for start in range(0, len(text), stride)]


def train_on_corpus(text: str, most_merges: int, mask: bool = False) -> BytePairTokenizer:
    # The library works on characters, so each byte is passed as the character of that number.
    words = [chunk.decode("latin-1") for part in _sample(text) for chunk in chunks_of(part)]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=256 + most_merges,
        min_frequency=2,
        initial_alphabet=[chr(byte) for byte in range(256)],
        show_progress=False,
    )
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.train_from_iterator([words], trainer)
    ids = learner.get_vocab()
    merged = sorted(ids, key=ids.__getitem__)[256:]
    return BytePairTokenizer.from_merged((piece.encode("latin-1") for piece in merged), mask)
