"""Any tokenizer from the hub, for the vocabularies that tiktoken can't express."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tokenizers

from .base import Tokenizer, well_formed
from .bpe import spelled_bytes

# Each role's key in tokenizer_config.json, and the token it has when that file is silent.
_ROLES = {
    "pad": ("pad_token", "[PAD]"),
    "unk": ("unk_token", "[UNK]"),
    "bos": ("bos_token", None),
    "eos": ("eos_token", "<|endoftext|>"),
    "mask": ("mask_token", "[MASK]"),
    "separator": ("sep_token", "[SEP]"),
}


def _from_plain_vocabulary(files: Sequence[Path], settings: Mapping[str, Any]) -> Any:
    """Older models ship only a word list, or a BPE vocabulary and its merges."""
    if len(files) == 2:
        prefix = bool(settings.get("add_prefix_space"))
        return tokenizers.ByteLevelBPETokenizer(*map(str, files), add_prefix_space=prefix)
    return tokenizers.BertWordPieceTokenizer(
        str(files[0]),
        lowercase=settings.get("do_lower_case", True),
        strip_accents=settings.get("strip_accents"),
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
    )


class HubTokenizer(Tokenizer):
    @classmethod
    def from_files(
        cls,
        files: Sequence[Path],
        settings: Mapping[str, Any],
        added: Mapping[str, int],
        end_ids: Iterable[int],
    ) -> "HubTokenizer":
        named = {role: settings.get(key, default) for role, (key, default) in _ROLES.items()}
        roles = {role: t["content"] if isinstance(t, dict) else t for role, t in named.items() if t}
        if files[0].name == "tokenizer.json":
            return cls(tokenizers.Tokenizer.from_file(str(files[0])), roles, end_ids)
        inner = tokenizers.Tokenizer.from_str(_from_plain_vocabulary(files, settings).to_str())
        inner.add_tokens(sorted(added, key=added.__getitem__))
        inner.add_special_tokens([t for t in roles.values() if inner.token_to_id(t) is not None])
        return cls(inner, roles, end_ids)

    def __init__(
        self, inner: tokenizers.Tokenizer, roles: Mapping[str, str], end_ids: Iterable[int] = ()
    ) -> None:
        self._inner = inner
        inner.no_truncation()
        inner.no_padding()
        self.kind = type(inner.model).__name__
        self.vocab_size = inner.get_vocab_size()
        self._added = inner.get_added_tokens_decoder()
        self._byte_level = isinstance(inner.decoder, tokenizers.decoders.ByteLevel)
        self.special_ids = frozenset(id_ for id_, token in self._added.items() if token.special)
        found = {role: inner.token_to_id(name) for role, name in roles.items()}
        self.roles = {role: id_ for role, id_ in found.items() if id_ is not None}
        self._lacking: set[int] = set()
        if self._byte_level:  # it has no unknown token: a byte that it lacks is skipped
            self.roles.pop("unk", None)
            alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
            self._lacking = {spelled_bytes(c)[0] for c in alphabet if inner.token_to_id(c) is None}
        self.end_ids = self.end_ids | frozenset(end_ids)
        sample = inner.encode("a")
        own = [at for at, added in enumerate(sample.special_tokens_mask) if not added]
        self._before, self._after = sample.ids[: own[0]], sample.ids[own[-1] + 1 :]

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
        spelling: str | None = self._inner.id_to_token(id_)
        if spelling is None or id_ in self._added:  # a model may have more rows than tokens
            return (spelling or f"<unused {id_}>").encode()
        if self._byte_level:
            return spelled_bytes(spelling)
        if len(spelling) == 6 and spelling.startswith("<0x"):  # SentencePiece's lone bytes
            return bytes.fromhex(spelling[3:5])
        return spelling.replace("▁", " ").encode()

    def decode(self, ids: Sequence[int]) -> str:
        if self._byte_level:
            return super().decode(ids)
        return str(self._inner.decode(list(ids), skip_special_tokens=False)).replace("\ufffd", "")

    def skipped(self, text: str) -> list[str]:
        characters = dict.fromkeys(well_formed(text))
        return [c for c in characters if not self._lacking.isdisjoint(c.encode())]

    def unknown_text(self, text: str) -> list[str]:
        text = well_formed(text)
        encoded, unknown = self._encoded(text), self.roles.get("unk")
        spans = zip(encoded.ids, encoded.offsets, strict=True)
        return [text[start:end] for id_, (start, end) in spans if id_ == unknown]
