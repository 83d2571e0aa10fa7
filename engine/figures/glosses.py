"""English for the translator's words, so that a reader needs no Japanese."""

from collections.abc import Sequence

from .. import abilities
from ..language_model import Model
from ..tokenizers import display
from ..training import translation as words

_NOUNS = words.BEINGS + words.FOODS + words.THINGS + words.PLACES
_VERBS = words.GIVING + words.ALONE + [pair for verbs, _ in words.VERBS for pair in verbs]
_MARKERS = {"ga": "subject", "o": "object", "ni": "to", "de": "in"}  # each follows its noun
_ENGLISH = _MARKERS | {
    japanese: english
    for english, japanese in _NOUNS + _VERBS + words.LOOKS + words.TIMES
    if japanese != english
}


def gloss(model: Model, id_: int) -> str:
    """What a token means in English. Empty if it needs no gloss."""
    if not abilities.of(model).read_source or model.tokenizer.kind != "word":
        return ""
    return _ENGLISH.get(model.tokenizer.token(id_), "")


def glossed(model: Model, id_: int, label: str) -> str:
    return f"{label} ({meaning})" if (meaning := gloss(model, id_)) else label


def answer(model: Model, id_: int) -> str:
    """What a logit is the score of, as a reader sees it: a token, or a classifier's label."""
    return glossed(model, id_, display.labels(model.answers, [id_])[0])


def labels(model: Model, ids: Sequence[int]) -> list[str]:
    """Tokens as a reader sees them: "·cat", or "neko (cat)"."""
    shown = zip(display.labels(model.tokenizer, ids), ids, strict=True)
    return [glossed(model, id_, label) for label, id_ in shown]
