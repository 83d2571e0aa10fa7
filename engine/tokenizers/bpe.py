"""Byte-pair encoding, run by tiktoken. Any text has tokens, because every byte has one."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import regex
import tiktoken

from .base import MASK, Tokenizer, well_formed

# Text is first cut into contractions, words, numbers, signs and spaces. No merge crosses a cut.
GPT2_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
# GPT-2 cuts a Hindi or Thai word at every vowel mark. Ours keeps marks and joiners in the word.
CHUNK_PATTERN = GPT2_PATTERN.replace(r" ?\p{L}+", r" ?\p{L}[\p{L}\p{M}\u200c\u200d]*")
_LONG_BLANK = regex.compile(r"(?<!\s)(\s{100000,})")  # would overflow tiktoken's regex stack
_END_OF_TEXT = "<|endoftext|>"

# Vocabulary files spell bytes as printable characters: themselves where printable, else 256 up.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
_UNSPELL = {256 + index: byte for index, byte in enumerate(_OTHERS)}


def spelled_bytes(spelling: str) -> bytes:
    return spelling.translate(_UNSPELL).encode("latin-1")


class BytePairTokenizer(Tokenizer):
    kind = "BPE"

    def __init__(self, encoding: tiktoken.Encoding) -> None:
        self.encoding = encoding
        self.pattern = encoding._pat_str
        self.vocab_size = encoding.n_vocab
        specials = {
            name: encoding.encode_single_token(name) for name in encoding.special_tokens_set
        }
        named = {"eos": _END_OF_TEXT, "mask": MASK}
        self.roles = {role: specials[name] for role, name in named.items() if name in specials}
        self.special_ids = frozenset(specials.values())
        self.bos_id = self.roles.get("eos")  # GPT-2 puts one token between texts

    @classmethod
    def from_pieces(
        cls, pieces: Sequence[bytes], specials: Iterable[str], pattern: str
    ) -> "BytePairTokenizer":
        """`pieces` in the order they were learned, which is also their ids."""
        return cls(
            tiktoken.Encoding(
                "bpe",
                pat_str=pattern,
                mergeable_ranks={piece: id_ for id_, piece in enumerate(pieces)},
                special_tokens={name: id_ for id_, name in enumerate(specials, len(pieces))},
            )
        )

    @classmethod
    def from_merged(
        cls, merged: Iterable[bytes], mask: bool = False, pattern: str = CHUNK_PATTERN
    ) -> "BytePairTokenizer":
        """The 256 bytes, then what training merged."""
        pieces = [*(bytes([byte]) for byte in range(256)), *merged]
        return cls.from_pieces(pieces, [MASK] if mask else [], pattern)

    @classmethod
    def from_gpt2_file(cls, vocab_json: Path) -> "BytePairTokenizer":
        """GPT-2's ids are in merge order, so the vocabulary alone gives tiktoken its ranks."""
        ids = json.loads(vocab_json.read_bytes())
        del ids[_END_OF_TEXT]
        pieces = [spelled_bytes(spelling) for spelling in sorted(ids, key=ids.get)]
        return cls.from_pieces(pieces, [_END_OF_TEXT], GPT2_PATTERN)

    def encode(self, text: str) -> list[int]:
        ids: list[int] = []
        for index, part in enumerate(_LONG_BLANK.split(well_formed(text))):
            step = 50_000 if index % 2 else max(len(part), 1)
            for start in range(0, len(part), step):
                ids += self.encoding.encode(part[start : start + step], allowed_special="all")
        return ids

    def piece(self, id_: int) -> bytes:
        try:
            return self.encoding.decode_single_token_bytes(id_)
        except KeyError:  # OpenAI's later vocabularies leave gaps before their special tokens
            return f"<unused {id_}>".encode()

    def merge_steps(self, chunk: str) -> list[tuple[list[bytes], int | None]]:
        """The pieces of one word after each merge, with the id that the merge made."""
        pieces = [bytes([byte]) for byte in well_formed(chunk).encode()]
        steps: list[tuple[list[bytes], int | None]] = [(pieces, None)]
        ranks = self.encoding._mergeable_ranks
        while known := [
            (ranks[a + b], at) for at, (a, b) in enumerate(pairwise(pieces)) if a + b in ranks
        ]:
            id_, at = min(known)  # the merge learned earliest goes first
            pieces = [*pieces[:at], pieces[at] + pieces[at + 1], *pieces[at + 2 :]]
            steps.append((pieces, id_))
        return steps
