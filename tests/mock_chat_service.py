"""An OpenAI-compatible service on loopback."""

import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "a-key-for-tests-only"


def _error(status, message, param=None, code=None):
    return status, {"message": message, "param": param, "code": code}


def _unsupported(name, advice=""):
    message = f"Unsupported parameter: '{name}' is not supported with this model.{advice}"
    return _error(400, message, name, "unsupported_parameter")


def _refusal(behaviour, request):
    """The status and error that such a service answers this request with, if any."""
    if isinstance(behaviour, tuple):
        return _error(behaviour[0], "Refused.", code=behaviour[1])
    if behaviour == "reasoning":
        if "max_tokens" in request:
            return _unsupported("max_tokens", " Use 'max_completion_tokens' instead.")
        if request.get("temperature", 1) != 1:
            message = "Unsupported value: 'temperature'. Only the default (1) value is supported."
            return _error(400, message, "temperature", "unsupported_value")
        if "logprobs" in request:
            return _unsupported("logprobs")
    if behaviour == "forbids logprobs" and "logprobs" in request:
        return _error(403, "You are not allowed to request logprobs from this model")
    if behaviour in ("older", "no limit") and "max_completion_tokens" in request:
        return _error(400, "Unrecognized request argument supplied: max_completion_tokens")
    if behaviour == "no limit":
        return _unsupported("max_tokens")
    return None


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        service = self.server
        service.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if service.behaviour == "silent":
            service.closing.wait()
            return
        token = {"token": "Rome", "logprob": math.log(0.5)}
        request = service.requests[-1]
        scores = request.get("logprobs") and service.behaviour != "no logprobs"
        scored = {"content": [token | {"top_logprobs": [token]}]} if scores else None
        message = {"role": "assistant", "content": "Rome"}
        body = {
            "choices": [
                {"index": 0, "message": message, "finish_reason": "stop", "logprobs": scored}
            ]
        }
        status = service.behaviour if isinstance(service.behaviour, int) else 200
        if status != 200 or service.behaviour == "nonsense":
            body = {"error": {"message": f"Bad key: {self.headers['Authorization']}"}}
        if refusal := _refusal(service.behaviour, request):
            status, body = refusal[0], {"error": refusal[1]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def mock_chat_service(behaviour=None):
    """`behaviour` is an HTTP status, a status and an error code, "silent", "nonsense",
    "no logprobs", or one that refuses some settings, as in `_refusal`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as service:
        service.url = f"http://127.0.0.1:{service.server_port}/v1"
        service.behaviour, service.requests, service.closing = behaviour, [], threading.Event()
        threading.Thread(target=service.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield service
        finally:
            service.closing.set()
            service.shutdown()
