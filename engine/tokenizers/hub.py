"""Any tokenizer from the hub, for the vocabularies that tiktoken can't express."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import tokenizers

from ..lazy import cached_property
from .base import Tokenizer, well_formed
from .bpe import spelled_bytes

_ROLES = {role: f"{role}_token" for role in ("pad", "unk", "bos", "eos", "mask")}
_ROLES["separator"] = "sep_token"


class HubTokenizer(Tokenizer):
    def __init__(
        self, inner: tokenizers.Tokenizer, named: Mapping[str, str], end_ids: Iterable[int] = ()
    ) -> None:
        self.named_tokens = dict(named)
        self._inner = inner
        inner.no_truncation()
        inner.no_padding()
        self.kind = type(inner.model).__name__
        self.vocab_size = inner.get_vocab_size()
        self._added = inner.get_added_tokens_decoder()
        self._byte_level = isinstance(inner.decoder, tokenizers.decoders.ByteLevel)
        self.special_ids = frozenset(id_ for id_, token in self._added.items() if token.special)
        found = {
            role: inner.token_to_id(named[key]) for role, key in _ROLES.items() if key in named
        }
        self.roles = {role: id_ for role, id_ in found.items() if id_ is not None}
        spelled = {inner.token_to_id(f"<0x{byte:02X}>"): byte for byte in range(256)}
        self._lone_bytes = {id_: byte for id_, byte in spelled.items() if id_ is not None}
        self._byte_ids = {byte: id_ for id_, byte in self._lone_bytes.items()}
        self._lacking: set[int] = set()
        if self._byte_level:  # it has no unknown token: a byte that it lacks is skipped
            self.roles.pop("unk", None)
            alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
            self._lacking = {spelled_bytes(c)[0] for c in alphabet if inner.token_to_id(c) is None}
        self.end_ids = self.end_ids | frozenset(end_ids)
        sample = inner.encode("a")
        own = [at for at, added in enumerate(sample.special_tokens_mask) if not added]
        self._before, self._after = sample.ids[: own[0]], sample.ids[own[-1] + 1 :]
        self.bos_id = None if self._before else self.roles.get("bos")

    def _encoded(self, text: str) -> tokenizers.Encoding:
        return self._inner.encode(well_formed(text), add_special_tokens=False)

    def encode(self, text: str) -> list[int]:
        return list(self._encoded(text).ids)

    def spans(self, text: str) -> list[tuple[int, int]]:
        return list(self._encoded(text).offsets)

    def framed(self, ids: list[int]) -> list[int]:
        return [*self._before, *ids, *self._after]

    def own_places(self, count: int) -> range:
        return range(len(self._before), count - len(self._after))

    def piece(self, id_: int) -> bytes:
        if id_ not in self._pieces:  # a growing text is decoded again for every token
            self._pieces[id_] = self._spelled(id_)
        return self._pieces[id_]

    @cached_property
    def _pieces(self) -> dict[int, bytes]:
        return {}

    def _spelled(self, id_: int) -> bytes:
        spelling: str | None = self._inner.id_to_token(id_)
        if id_ in self._lone_bytes:  # SentencePiece spells what it lacks with these
            return bytes([self._lone_bytes[id_]])
        if spelling is None or id_ in self._added:  # a model may have more rows than tokens
            return (spelling or f"<unused {id_}>").encode()
        if self._byte_level:
            return spelled_bytes(spelling)
        return spelling.replace("▁", " ").encode()

    def decode(self, ids: Sequence[int]) -> str:
        if self._byte_level:
            return super().decode(ids)
        text = str(self._inner.decode(self._whole_characters(ids), skip_special_tokens=False))
        return text if self._lone_bytes else text.replace("\ufffd", "")

    def _whole_characters(self, ids: Sequence[int]) -> list[int]:
        """For one loose byte, the library gives up on every byte token in the same row."""
        kept: list[int] = []
        for are_bytes, row in groupby(ids, self._lone_bytes.__contains__):
            if are_bytes:
                whole = bytes(self._lone_bytes[id_] for id_ in row).decode(errors="ignore")
                kept += [self._byte_ids[byte] for byte in whole.encode()]
            else:
                kept += row
        return kept

    @cached_property
    def log_chances(self) -> dict[str, float]:
        """A Unigram tokenizer's score for each piece of text. Other kinds have none."""
        if self.kind != "Unigram":
            return {}
        listed = enumerate(json.loads(self._inner.to_str())["model"]["vocab"])
        return {self.token(id_): score for id_, (_, score) in listed if id_ not in self._added}

    def skipped(self, text: str) -> list[str]:
        characters = dict.fromkeys(well_formed(text))
        return [c for c in characters if not self._lacking.isdisjoint(c.encode())]

    def unknown_text(self, text: str) -> list[str]:
        text = well_formed(text)
        encoded, unknown = self._encoded(text), self.roles.get("unk")
        spans = zip(encoded.ids, encoded.offsets, strict=True)
        return [text[start:end] for id_, (start, end) in spans if id_ == unknown]
