"""Any `tokenizer.json` from the hub, for the vocabularies that tiktoken can't express."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import tokenizers

from .base import Tokenizer, well_formed
from .bpe import spelled_bytes


class HubTokenizer(Tokenizer):
    def __init__(self, path: Path, roles: Mapping[str, str], end_ids: Iterable[int] = ()) -> None:
        self._inner = inner = tokenizers.Tokenizer.from_file(str(path))
        inner.no_truncation()
        inner.no_padding()
        self.kind = type(inner.model).__name__
        self.vocab_size = inner.get_vocab_size()
        self._added = inner.get_added_tokens_decoder()
        self._byte_level = isinstance(inner.decoder, tokenizers.decoders.ByteLevel)
        self.special_ids = frozenset(id_ for id_, token in self._added.items() if token.special)
        found = {role: inner.token_to_id(name) for role, name in roles.items()}
        self.roles = {role: id_ for role, id_ in found.items() if id_ is not None}
        if self._byte_level:  # every byte has a token, so nothing is ever unknown
            self.roles.pop("unk", None)
        self.end_ids = self.end_ids | frozenset(end_ids)
        sample = inner.encode("a")
        own = [at for at, added in enumerate(sample.special_tokens_mask) if not added]
        self._before, self._after = sample.ids[: own[0]], sample.ids[own[-1] + 1 :]

    def _encoded(self, text: str) -> tokenizers.Encoding:
        return self._inner.encode(well_formed(text), add_special_tokens=False)

    def encode(self, text: str) -> list[int]:
        return list(self._encoded(text).ids)

    def framed(self, ids: list[int]) -> list[int]:
        return [*self._before, *ids, *self._after]

    def piece(self, id_: int) -> bytes:
        spelling: str = self._inner.id_to_token(id_) or f"<unused {id_}>"
        if self._byte_level and id_ not in self._added and id_ < self.vocab_size:
            return spelled_bytes(spelling)
        if len(spelling) == 6 and spelling.startswith("<0x"):  # SentencePiece's lone bytes
            return bytes.fromhex(spelling[3:5])
        return spelling.replace("▁", " ").encode()

    def decode(self, ids: Sequence[int]) -> str:
        if self._byte_level:
            return super().decode(ids)
        return str(self._inner.decode(list(ids), skip_special_tokens=False)).replace("\ufffd", "")

    def unknown_text(self, text: str) -> list[str]:
        encoded, unknown = self._encoded(text), self.roles.get("unk")
        spans = zip(encoded.ids, encoded.offsets, strict=True)
        return [text[start:end] for id_, (start, end) in spans if id_ == unknown]
