"""The hosted chat call, against a service on loopback that refuses what real ones do."""

import pytest

from engine import InputError
from tests.mock_chat_service import KEY, mock_chat_service
from ui.server import remote_chat

MESSAGES = [{"role": "user", "content": "Hi"}]
SCORED = [("Rome", pytest.approx(0.5), [("Rome", pytest.approx(0.5))])]


def asked(mock, temperature=0.7):
    return remote_chat.ask(remote_chat.Service("m", mock.url, KEY), MESSAGES, temperature, 5)


def test_a_service_that_takes_every_setting_is_asked_once():
    with mock_chat_service() as mock:
        reply = asked(mock)
    assert (reply.text, reply.tokens, reply.left_out) == ("Rome", SCORED, ())
    settings = {"temperature": 0.7, "max_tokens": 5, "logprobs": True, "top_logprobs": 5}
    assert mock.requests == [{"model": "m", "messages": MESSAGES, **settings}]


@pytest.mark.parametrize(
    ("behaviour", "temperature", "left_out", "kept"),
    [
        ("reasoning", 0.7, ("temperature", "logprobs"), {"max_completion_tokens": 5}),
        ("reasoning", 1, ("logprobs",), {"max_completion_tokens": 5, "temperature": 1}),
        ("forbids logprobs", 0.7, ("logprobs",), {"max_tokens": 5, "temperature": 0.7}),
    ],
)
def test_only_what_a_model_refuses_is_left_out(behaviour, temperature, left_out, kept):
    with mock_chat_service(behaviour) as mock:
        reply = asked(mock, temperature)
    assert (reply.text, reply.tokens, reply.left_out) == ("Rome", [], left_out)
    assert mock.requests[-1] == {"model": "m", "messages": MESSAGES, **kept}


@pytest.mark.parametrize(
    ("behaviour", "limits"),
    [(None, ["max_completion_tokens"]), ("older", ["max_completion_tokens", "max_tokens"])],
)
def test_the_clients_own_address_is_sent_the_newer_limit_first(behaviour, limits, monkeypatch):
    with mock_chat_service(behaviour) as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        reply = remote_chat.ask(remote_chat.Service("m", None, KEY), MESSAGES, 1, 5)
    assert reply.tokens == SCORED
    assert [name for request in mock.requests for name in request if "max" in name] == limits


def test_the_limit_on_a_reply_is_never_dropped():
    with mock_chat_service("no limit") as mock, pytest.raises(InputError, match="HTTP 400"):
        asked(mock)
    assert len(mock.requests) == 2


@pytest.mark.parametrize(
    ("behaviour", "says"),
    [
        (401, "refused this server's key"),
        (403, "does not allow this server to use that model"),
        ((403, "unsupported_country_region_territory"), "not offered in this server's country"),
        ((403, "model_not_found"), "no model of that name"),
        (404, "no model of that name"),
        ((429, "insufficient_quota"), "run out of credit"),
        ((429, "rate_limit_exceeded"), "Try again later"),
        ((400, "context_length_exceeded"), "too long"),
    ],
)
def test_each_refusal_has_its_own_cause_and_never_the_key(behaviour, says):
    with mock_chat_service(behaviour) as mock, pytest.raises(InputError, match=says) as raised:
        asked(mock)
    assert len(mock.requests) == 1
    assert KEY not in repr(raised.value) and not raised.value.__context__
