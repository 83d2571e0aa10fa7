"""The same messages, sent to an OpenAI-compatible service that the operator has set up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, cast

from engine import InputError
from engine.chat import Message

from .host.access import setting
from .server.limits import limits

PATIENCE_SECONDS = 30
RIVALS = 5


@dataclass(frozen=True)
class Service:
    model: str
    address: str | None  # None is OpenAI's own
    key: str = field(repr=False)


@dataclass(frozen=True)
class RemoteReply:
    text: str
    stop: str
    tokens: list[tuple[str, float, list[tuple[str, float]]]]  # empty without log-probabilities


def configured() -> Service | None:
    """Only from the operator's secrets or environment: never from a visitor or a URL."""
    key, model = setting("OPENAI_API_KEY"), setting("GLASSFORMER_REMOTE_MODEL")
    if not (limits().remote_chat and key and model):
        return None
    return Service(model, setting("OPENAI_BASE_URL"), key)


def ask(
    service: Service,
    messages: Sequence[Message],
    temperature: float,
    most_tokens: int,
    patience: float = PATIENCE_SECONDS,
) -> RemoteReply:
    """A service's own error text can quote the key, so none of it is passed on."""
    if not find_spec("openai"):
        raise InputError("This needs the openai package: install Glassformer's “openai” extra.")
    import openai

    try:
        with openai.OpenAI(
            api_key=service.key, base_url=service.address, timeout=patience, max_retries=0
        ) as client:
            choice = client.chat.completions.create(
                model=service.model,
                messages=cast(Any, messages),
                temperature=temperature,
                max_tokens=most_tokens,
                logprobs=True,
                top_logprobs=RIVALS,
            ).choices[0]
        scored = (choice.logprobs and choice.logprobs.content) or []
        tokens = [
            (
                t.token,
                math.exp(t.logprob),
                [(r.token, math.exp(r.logprob)) for r in t.top_logprobs or []],
            )
            for t in scored
        ]
        return RemoteReply(choice.message.content or "", choice.finish_reason, tokens)
    except (openai.AuthenticationError, openai.PermissionDeniedError):
        cause = "The service refused this server's key."
    except openai.RateLimitError:
        cause = "The service's rate limit or quota was reached. Try again later."
    except openai.APITimeoutError:
        cause = f"The service did not answer within {patience:g} seconds."
    except openai.APIConnectionError:
        cause = "The service could not be reached."
    except openai.APIStatusError as error:
        cause = f"The service rejected the request (HTTP {error.status_code})."
    except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError, OverflowError):
        cause = "The service's answer was not a chat completion."
    raise InputError(cause)
