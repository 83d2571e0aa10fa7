"""How a list of messages becomes the one text that a chat model continues."""

from collections.abc import Sequence
from typing import NoReturn, TypedDict

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from .errors import InputError
from .language_model import Model


class Message(TypedDict):
    role: str
    content: str


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def render(model: Model, messages: Sequence[Message]) -> str:
    """Apply the model's chat template. It comes from the hub, so it runs in a sandbox."""
    if model.chat_template is None:
        raise InputError(f"{model.name} has no chat template: it was not trained to converse.")
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    tokenizer = model.tokenizer
    named = {f"{role}_token": tokenizer.token(id_) for role, id_ in tokenizer.roles.items()}
    try:
        return sandbox.from_string(model.chat_template).render(
            messages=messages, add_generation_prompt=True, raise_exception=_refuse, **named
        )
    except TemplateError as error:
        raise InputError(f"{model.name}'s chat template failed: {error}") from error
