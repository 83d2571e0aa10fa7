"""The same messages, sent to an OpenAI-compatible service that the operator has set up."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from engine import InputError
from engine.chat import Message

from ..host.access import setting
from .limits import limits

PATIENCE_SECONDS = 30
RIVALS = 5
# OpenAI has replaced the first with the second, which some other services silently ignore.
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"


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
    left_out: tuple[str, ...] = ()  # settings that the model refused: "temperature", "logprobs"


def configured() -> Service | None:
    """Only from the operator's secrets or environment: never from a visitor or a URL."""
    key, model = setting("OPENAI_API_KEY"), setting("GLASSFORMER_REMOTE_MODEL")
    if not (limits().remote_chat and key and model):
        return None
    return Service(model, setting("OPENAI_BASE_URL"), key)


def _complete(client: Any, request: dict[str, Any]) -> Any:
    """Reasoning models refuse some settings by name. `request` is changed until none is left."""
    import openai

    renamed = False
    while True:
        try:
            return client.chat.completions.create(**request).choices[0]
        except openai.APIStatusError as error:
            if error.status_code not in (400, 403, 422):
                raise
            named = set(re.findall(r"\w+", error.param or error.message)) & request.keys()
            if named & {"logprobs", "top_logprobs"}:
                del request["logprobs"], request["top_logprobs"]
            elif "temperature" in named:
                del request["temperature"]
            elif named & {OLD_LIMIT, NEW_LIMIT} and not renamed:  # never left out: it caps the cost
                old, new = (OLD_LIMIT, NEW_LIMIT) if OLD_LIMIT in named else (NEW_LIMIT, OLD_LIMIT)
                request[new], renamed = request.pop(old), True
            else:
                raise


def _refusal(status: int, code: str | None) -> str:
    if status == 401:
        return "The service refused this server's key."
    if code == "unsupported_country_region_territory":
        return "The service is not offered in this server's country."
    if code == "model_not_found" or status == 404:
        return "The service has no model of that name for this server's key, at that address."
    if status == 403:
        return "The service does not allow this server to use that model (HTTP 403)."
    if code == "insufficient_quota":
        return "This server's account with the service has run out of credit."
    if status == 429:
        return "The service's rate limit was reached. Try again later."
    if code == "context_length_exceeded":
        return "The conversation is too long for that model."
    return f"The service rejected the request (HTTP {status})."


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

    request = {
        "model": service.model,
        "messages": messages,
        "temperature": temperature,
        OLD_LIMIT if service.address else NEW_LIMIT: most_tokens,
        "logprobs": True,
        "top_logprobs": RIVALS,
    }
    try:
        with openai.OpenAI(
            api_key=service.key, base_url=service.address, timeout=patience, max_retries=0
        ) as client:
            choice = _complete(client, request)
        scored = (choice.logprobs and choice.logprobs.content) or []
        tokens = [
            (
                t.token,
                math.exp(t.logprob),
                [(r.token, math.exp(r.logprob)) for r in t.top_logprobs or []],
            )
            for t in scored
        ]
        text = choice.message.content or choice.message.refusal or ""
        left_out = tuple(name for name in ("temperature", "logprobs") if name not in request)
        return RemoteReply(text, choice.finish_reason, tokens, left_out)
    except openai.APITimeoutError:
        cause = f"The service did not answer within {patience:g} seconds."
    except openai.APIConnectionError:
        cause = "The service could not be reached."
    except openai.APIStatusError as error:
        cause = _refusal(error.status_code, error.code)
    except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError, OverflowError):
        cause = "The service's answer was not a chat completion."
    raise InputError(cause)
