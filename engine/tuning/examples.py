"""A prompt with the reply to learn, and the tokens that a model reads for them."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import chat
from ..errors import EmptyPromptError, InputError
from ..language_model import Model
from ..run.branching import Scored


class Example(NamedTuple):
    prompt: str
    reply: str
    earlier: tuple[tuple[str, str], ...] = ()  # (role, content) of any messages before the prompt


def text_before_reply(model: Model, example: Example) -> str:
    """A chat model reads its template. Any other simply continues the prompt."""
    if not (example.prompt.strip() or example.earlier):  # a template would hide that
        raise EmptyPromptError
    turns = [*example.earlier, ("user", example.prompt)]
    if model.chat_template is None:
        return "\n".join(content for _, content in turns)
    return chat.render(model, [{"role": role, "content": content} for role, content in turns])


def _require_known(model: Model, text: str) -> None:
    if unknown := [*dict.fromkeys(model.tokenizer.unknown_text(text))]:
        words = ", ".join(f"“{word[:30]}”" for word in unknown[:6])
        raise UnknownWordsError(f"{model.name} has no token for {words}.")


class UnknownWordsError(InputError):
    """The model would be taught to write UNK."""


def prompt_ids(model: Model, prompt: str, limit: int | None = None) -> list[int]:
    _require_known(model, prompt)
    return model.encode(text_before_reply(model, Example(prompt, "")), limit)


def scored(model: Model, example: Example, limit: int | None = None) -> Scored:
    """The reply counts, and so does the token that ends it. The prompt is only read."""
    text = text_before_reply(model, example)
    _require_known(model, f"{text} {example.reply}")
    ids, own = model.encode(text, limit), model.own_tokens(text)
    reply = example.reply if model.chat_template or text[-1].isspace() else f" {example.reply}"
    # Some tokenizers put a space before a text, so the reply is cut where it stands if it can be.
    whole = model.own_tokens(text + reply)
    written = whole[len(own) :] if whole[: len(own)] == own else model.own_tokens(reply)
    if not example.reply.strip() or not written:
        raise InputError("The reply is empty.")
    # A model trained here on running text has never met its end token, and can't pick it out.
    knows_end = model.family and "eos" in model.tokenizer.roles
    end = [model.tokenizer.roles["eos"]] if knows_end else []
    return Scored(tuple(model.encode([*ids, *written, *end], limit)), len(ids))


def all_scored(model: Model, examples: Sequence[Example], limit: int | None = None) -> list[Scored]:
    if not examples:
        raise InputError("There are no examples. Give at least one prompt and its reply.")
    texts = []
    for number, example in enumerate(examples, 1):
        try:
            texts.append(scored(model, example, limit))
        except InputError as error:
            error.args = (f"Example {number}: {error}",)
            raise
    return texts
