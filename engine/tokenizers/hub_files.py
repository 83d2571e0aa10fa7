"""Building a tokenizer from a model's files, as `AutoTokenizer` would."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers import AddedToken, processors

from ..errors import InputError
from .hub import HubTokenizer

Settings = Mapping[str, Any]
GPT2, BERT = "GPT2Tokenizer", "BertTokenizer"
ROBERTA, T5, NEOX = "RobertaTokenizer", "T5Tokenizer", "GPTNeoXTokenizer"
_USUAL_CLASSES = {"gpt2": GPT2, "bert": BERT, "distilbert": BERT, "roberta": ROBERTA, "t5": T5}
_USUAL_CLASSES |= {"llama": "LlamaTokenizer", "gpt_neox": NEOX, "granitemoe": GPT2}
_USUAL_CLASSES |= dict.fromkeys(["qwen2", "qwen3"], "Qwen2Tokenizer")
_SAME_RULES = {"DistilBertTokenizer": BERT, "ElectraTokenizer": BERT}
_VOCABULARIES = {GPT2: ["vocab.json", "merges.txt"], BERT: ["vocab.txt"]}
_USUAL_TOKENS = {
    GPT2: {f"{role}_token": "<|endoftext|>" for role in ("bos", "eos", "unk")},
    BERT: {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")},
    ROBERTA: {f"{role}_token": f"<{role}>" for role in ("unk", "pad", "mask")}
    | {"bos_token": "<s>", "cls_token": "<s>", "eos_token": "</s>", "sep_token": "</s>"},
    T5: {"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"},
}
_TOKEN_KEYS = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
_MATCHING_RULES = ("single_word", "lstrip", "rstrip", "normalized", "special")


def _token(stated: str | Settings, **changes: bool) -> AddedToken:
    """A token is stated as its text alone, or with the rules for finding it in a text."""
    fields = {"content": stated} if isinstance(stated, str) else stated
    rules = {rule: fields[rule] for rule in _MATCHING_RULES if rule in fields}
    return AddedToken(fields["content"], **rules | changes)


def _named_tokens(settings: Settings) -> dict[str, AddedToken]:
    """By key, as in `bos_token`. A model may have keys of its own."""
    extra = settings.get("extra_special_tokens")
    stated = {
        **dict.fromkeys(_TOKEN_KEYS),
        **settings,
        **(extra if isinstance(extra, dict) else {}),
    }
    return {
        key: _token(value, special=True)
        for key, value in stated.items()
        if key.endswith("_token") and value and isinstance(value, str | dict)
    }


def _unnamed_tokens(settings: Settings) -> list[AddedToken]:
    stated = settings.get("extra_special_tokens") or settings.get("additional_special_tokens")
    return [_token(value, special=True) for value in stated] if isinstance(stated, list) else []


def _bare(kind: str, folder: Path, settings: Settings, unknown: str) -> tokenizers.Tokenizer:
    files = [str(folder / name) for name in _VOCABULARIES[kind]]
    if kind == GPT2:
        inner = tokenizers.Tokenizer(tokenizers.models.BPE.from_file(*files))
        prefix = bool(settings.get("add_prefix_space"))
        inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=prefix)
        inner.decoder = tokenizers.decoders.ByteLevel()
        return inner
    inner = tokenizers.Tokenizer(tokenizers.models.WordPiece.from_file(files[0], unk_token=unknown))
    inner.normalizer = tokenizers.normalizers.BertNormalizer(
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
        strip_accents=settings.get("strip_accents"),
        lowercase=settings.get("do_lower_case", True),
    )
    inner.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    inner.decoder = tokenizers.decoders.WordPiece()
    return inner


def _added_tokens(
    settings: Settings, added: Mapping[str, int], specials: Sequence[AddedToken]
) -> list[AddedToken]:
    """Those with a stated id in order, then any special token that is not among them."""
    if "added_tokens_decoder" in settings:
        stated = settings["added_tokens_decoder"]
        tokens = [_token(stated[id_]) for id_ in sorted(stated, key=int)]
    else:
        special = {token.content for token in specials}
        tokens = [_token(t, special=t in special) for t in sorted(added, key=added.__getitem__)]
    listed = {token.content for token in tokens}
    return tokens + [token for token in specials if token.content not in listed]


def _from_vocabulary(
    kind: str, folder: Path, settings: Settings, added: Mapping[str, int]
) -> tokenizers.Tokenizer:
    """Older models ship only a word list, or a BPE vocabulary and its merges."""
    named = _named_tokens(settings)
    inner = _bare(kind, folder, settings, str(named.get("unk_token")))
    inner.add_tokens(_added_tokens(settings, added, [*named.values(), *_unnamed_tokens(settings)]))
    if kind == BERT:
        before, after = named.get("cls_token"), named.get("sep_token")
    else:
        before = named.get("bos_token") if settings.get("add_bos_token") else None
        after = named.get("eos_token") if settings.get("add_eos_token") else None
    frame = {"before": before, "after": after}
    inner.post_processor = processors.TemplateProcessing(
        single=[place for place in ("before", "$A", "after") if frame.get(place, True)],
        special_tokens=[
            {"id": place, "ids": [inner.token_to_id(token.content)], "tokens": [token.content]}
            for place, token in frame.items()
            if token
        ],
    )
    return inner


def _follow_class(kind: str, inner: tokenizers.Tokenizer, settings: Settings) -> None:
    """What these classes do whatever their tokenizer.json says, as older files leave it out."""
    cuts = tokenizers.pre_tokenizers
    if kind == T5:  # SentencePiece drops spare spaces
        inner.pre_tokenizer = cuts.Sequence([cuts.WhitespaceSplit(), cuts.Metaspace()])
    if kind in (ROBERTA, NEOX):
        inner.pre_tokenizer = cuts.ByteLevel(
            add_prefix_space=bool(settings.get("add_prefix_space"))
        )
    named = _named_tokens(settings)
    if kind == ROBERTA and {"sep_token", "cls_token"} <= named.keys():
        ends = (named[key].content for key in ("sep_token", "cls_token"))
        after, before = ((text, inner.token_to_id(text) or 0) for text in ends)
        inner.post_processor = processors.RobertaProcessing(after, before, trim_offsets=False)


def build(
    folder: Path,
    config: Settings,
    settings: Settings,
    special_map: Settings,
    added: Mapping[str, int],
    end_ids: Iterable[int],
) -> HubTokenizer:
    """From config.json, tokenizer_config.json, special_tokens_map.json and added_tokens.json."""
    stated = settings.get("tokenizer_class") or config.get("tokenizer_class")
    kind = str(stated or _USUAL_CLASSES.get(config.get("model_type", ""))).removesuffix("Fast")
    kind = _SAME_RULES.get(kind, kind)
    if "added_tokens_decoder" not in settings:  # which took the place of the older files
        settings = {**settings, **special_map}
    if (folder / "tokenizer.json").exists():
        inner = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        usual = _USUAL_TOKENS.get(kind) or _USUAL_TOKENS[GPT2] | _USUAL_TOKENS[BERT]
        present = {key: text for key, text in usual.items() if inner.token_to_id(text) is not None}
        settings = {**present, **settings}
        _follow_class(kind, inner, settings)
    else:
        _require_plain(kind, folder, settings)
        settings = {**_USUAL_TOKENS[kind], **settings}
        inner = _from_vocabulary(kind, folder, settings, added)
    inner.encode_special_tokens = bool(settings.get("split_special_tokens"))
    named = {key: token.content for key, token in _named_tokens(settings).items()}
    return HubTokenizer(inner, named, end_ids)


def _require_plain(kind: str, folder: Path, settings: Settings) -> None:
    """Other classes keep their rules in Python code, so the files alone would give wrong ids."""
    advice = "Save the tokenizer again with `transformers`, so that it has a tokenizer.json."
    if settings.get("auto_map") or kind not in _VOCABULARIES:
        which = "remote code" if settings.get("auto_map") else f"a {kind[:60]}"
        raise InputError(f"This model's tokenizer is {which}, with no tokenizer.json. {advice}")
    for name in _VOCABULARIES[kind]:
        if not (folder / name).exists():
            raise InputError(f"This model's tokenizer is a {kind}, but it has no {name}.")
