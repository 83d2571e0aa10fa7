"""Which words the embedding page shows."""

import re

from engine import InputError
from engine.analysis.embeddings import Word, word
from engine.figures.markup import chip, joined
from engine.tokenizers.display import visible
from ui import assets
from ui.view.page import Page
from ui.widgets.text import aside, notice

MOST_WORDS = 60


def of_prompt(page: Page) -> dict[Word, int]:
    """Each different token, with its last place. A special one, far from every word, would
    squeeze them together, so it is shown only when chosen."""
    left_out = page.model.tokenizer.special_ids - {page.shown_ids[page.token]}
    places = ((at, id_) for at, id_ in enumerate(page.shown_ids) if id_ not in left_out)
    return {Word(page.label(id_), (id_,), True): at for at, id_ in places}


def themed(page: Page) -> dict[Word, str]:
    groups = assets.table("word_groups.toml")
    found = {word(page.model, text): group for group, texts in groups.items() for text in texts}
    return {each: group for each, group in found.items() if each.known and len(each.ids) == 1}


def listed(page: Page, text: str) -> list[Word]:
    """Where there are commas, they alone part the words, so "New York" can be one."""
    parts = text.split(",") if "," in text else text.split()
    texts = list(dict.fromkeys(filter(None, map(str.strip, parts))))
    if len(texts) > MOST_WORDS:
        raise InputError(f"That is {len(texts)} words, and the limit is {MOST_WORDS}.")
    return [word(page.model, each) for each in texts]


def analogy_terms(text: str) -> str:
    """ "king - man + woman" or "king + woman - man", as the list "king, man, woman"."""
    signed = re.findall(r"([-−–+]?)\s*([^-−–+=]+)", text.partition("=")[0])
    added = [term for sign, term in signed if sign in ("", "+")]
    taken = [term for sign, term in signed if sign not in ("", "+")]
    if "+" not in text or (len(added), len(taken)) != (2, 1):
        return text
    return ",".join([added[0], taken[0], added[1]])


def typed(page: Page, text: str) -> list[Word]:
    """The known words in `text`. It says which are unknown, and which take several tokens."""
    words = listed(page, text)
    if unknown := [chip(visible(each.text)) for each in words if not each.known]:
        notice(joined(["This model doesn't know these, so they are left out:", *unknown], " "))
    for each in [each for each in words if each.known and len(each.ids) > 1][:3]:
        pieces = joined((chip(page.label(id_)) for id_ in each.ids), " ")
        aside("“{}” is several tokens, {}, so their average stands in for it.", each.text, pieces)
    return [each for each in words if each.known]
