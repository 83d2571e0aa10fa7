"""Changing the prompt other than by typing: examples, and accepting what the model predicts."""

import zlib
from collections import ChainMap
from collections.abc import Sequence

from engine import InputError, Model
from engine.checkpoints.catalogue import NAMES
from engine.figures.markup import Event, action
from engine.training import translation, world

from .. import assets
from . import state, url
from .page import Page
from .privacy import Private
from .shared import IDS, OWN, TEXT, TOKEN, WRITTEN

# What the training page's own data gives a model as its example. Any other is somebody's text.
_GENERATED_EXAMPLES = ("the cat chased the mouse and the", "the cat chased the white mouse")
_MOST_MARK = 10**8


def examples(page: Page) -> list[str]:
    listed = assets.table("examples.toml")
    if (name := page.base.name) in NAMES and name in listed:
        return list(listed[name])
    if page.model.example:
        return [page.model.example]
    return [_with_own_mask(page, text) for text in listed[page.model.objective]]


def _with_own_mask(page: Page, text: str) -> str:
    """Our texts spell the blank and the separator as BERT does."""
    named = page.model.tokenizer.named_tokens
    for spelled, role in (("[MASK]", "mask_token"), ("[SEP]", "sep_token")):
        text = text.replace(spelled, named.get(role, spelled))
    return text


def learned_from(page: Page) -> str:
    """Which kind of text the model knows: "world", "translation" or "usual"."""
    made_up = {world.ABOUT: "world", translation.ABOUT: "translation"}
    return made_up.get(page.model.about, "usual")


def experiment_text(page: Page, name: str) -> str:
    """What an experiment's box starts with, suited to what the model can do."""
    tables = assets.table("experiment_texts.toml")
    own = tables.get(f"about_{learned_from(page)}", {})
    suited = (tables.get(ability, {}) for ability, has in vars(page.can).items() if has)
    return _with_own_mask(page, ChainMap(own, *suited, tables["usual"])[name])


def _is_private(page: Page, example: str) -> bool:
    """A trained model's example is the start of its training text."""
    is_from_training = page.base.name not in NAMES and example == page.model.example
    return is_from_training and not example.startswith(_GENERATED_EXAMPLES)


def use_example(page: Page, text: str) -> None:
    page.set({TEXT: text, TOKEN: None})
    state.view().private = Private(text, text) if _is_private(page, text) else None


def start_with_example(page: Page) -> None:
    """It is no change by the visitor, so the token that their link chose stays chosen."""
    text = TEXT.store(page.lesson.name)[TEXT.name] = examples(page)[0]
    state.view().private = Private(text, text) if _is_private(page, text) else None


def showing(
    model: Model, ids: Sequence[int], text: str = "", text_ids: Sequence[int] = ()
) -> dict[object, object]:
    """A view of exactly these ids. Where `text` spells their beginning, it is kept as typed."""
    tokenizer = model.tokenizer
    whole = tokenizer.decode(ids)
    typed = text.rstrip(" ") if tokenizer.kind == "word" else text
    kept = typed + whole[len(tokenizer.decode(text_ids)) :]
    if tokenizer.framed(tokenizer.encode(kept)) == list(ids):
        return {TEXT: kept, IDS: None, TOKEN: None}
    # Typed afresh, this text would be cut into other tokens.
    return {TEXT: whole, IDS: url.write_ids(ids), TOKEN: None}


def _mark(page: Page) -> int:
    return zlib.crc32(f"{page.choice} {OWN(page)}".encode()) % _MOST_MARK


def _predicted(page: Page, written: str) -> list[int]:
    """An id means another token to another model, which may have been chosen since."""
    numbers = url.read_ids(written, _MOST_MARK) or []
    if numbers[:1] != [_mark(page)]:
        raise InputError("That token was predicted by the model before this one. Choose again.")
    return numbers[1:]


def accepting(page: Page, ids: Sequence[int]) -> Event:
    """The event that takes these predicted tokens into the prompt."""
    if page.can.fill_blanks:
        return action(
            "fill", url.write_ids([_mark(page), page.position, page.ids[page.position], *ids])
        )
    return action("add", url.write_ids([_mark(page), *ids]))


def add(page: Page, written_ids: str) -> None:
    """After the token that predicts. With no ids, it takes the best guess."""
    if not page.can.write or page.has_ended:
        return
    added = _predicted(page, written_ids) if written_ids else [page.guesses(1)[0].id]
    before = page.shown_ids[: page.position + 1]
    if page.can.read_source:
        page.set({WRITTEN: url.write_ids([*before[1:], *added]), TOKEN: None})
        return
    page.encode([*before, *added])  # refuses what no longer fits, and the prompt stays
    own = before[page.n_added :]
    text = page.text if own else ""
    if len(before) < len(page.ids) and (span := _span(page, page.position)):
        text = text[: span[1]]
    page.set(showing(page.model, [*own, *added], text, own))


def take_back(page: Page, _: str) -> None:
    if page.written:
        page.set({WRITTEN: url.write_ids(page.written[:-1]) or None})


def _span(page: Page, position: int) -> tuple[int, int] | None:
    """Where a token is in the text as typed. None for one that the model adds, such as [CLS]."""
    tokenizer, at = page.model.tokenizer, position - page.n_added
    own, spans = tokenizer.own_places(len(page.own_ids)), tokenizer.spans(page.text)
    return spans[own.index(at)] if at in own and len(own) == len(spans) else None


def can_fill(page: Page) -> bool:
    return _span(page, page.position) is not None


def fill(page: Page, written_ids: str) -> None:
    """Only the one token changes, and only if it is still the one that was predicted."""
    match _predicted(page, written_ids):
        case [at, old, new] if page.ids[at : at + 1] == [old] and new < page.config.vocab_size:
            if not (span := _span(page, at)):
                return
            tokenizer = page.model.tokenizer
            before, token, after = page.text[: span[0]], tokenizer.token(new), page.text[span[1] :]
            if tokenizer.kind == "WordPiece" and token.startswith("##"):  # it continues a word
                before, token = before.rstrip(" "), token.removeprefix("##")
            page.set({TEXT: before + token + after, TOKEN: None})
