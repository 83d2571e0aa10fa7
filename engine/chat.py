"""How a list of messages becomes the one text that a chat model continues."""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import partial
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
    for number, message in enumerate(messages, 1):
        fields = message if isinstance(message, dict) else {}
        if not all(isinstance(fields.get(key), str) for key in ("role", "content")):
            raise InputError(f"Message {number} needs a role and a content, both text.")
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    # What templates on the hub expect. Jinja's own tojson would escape < and >.
    sandbox.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    sandbox.globals.update(raise_exception=_refuse, strftime_now=datetime.now().strftime)
    tokenizer = model.tokenizer
    named = {f"{role}_token": tokenizer.token(id_) for role, id_ in tokenizer.roles.items()}
    try:
        return sandbox.from_string(model.chat_template).render(
            messages=messages, add_generation_prompt=True, **named
        )
    except Exception as error:  # a template is a program, and can fail in any way
        raise InputError(f"{model.name}'s chat template failed: {error}") from error
