"""An OpenAI-compatible service on loopback."""

import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "a-key-for-tests-only"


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
        scored = (
            {"content": [token | {"top_logprobs": [token]}]} if service.behaviour is None else None
        )
        message = {"role": "assistant", "content": "Rome"}
        body = {
            "choices": [
                {"index": 0, "message": message, "finish_reason": "stop", "logprobs": scored}
            ]
        }
        status = service.behaviour if isinstance(service.behaviour, int) else 200
        if status != 200 or service.behaviour == "nonsense":
            body = {"error": {"message": f"Bad key: {self.headers['Authorization']}"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def mock_chat_service(behaviour=None):
    """`behaviour` is an HTTP status, "silent", "nonsense" or "no logprobs"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as service:
        service.url = f"http://127.0.0.1:{service.server_port}/v1"
        service.behaviour, service.requests, service.closing = behaviour, [], threading.Event()
        threading.Thread(target=service.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield service
        finally:
            service.closing.set()
            service.shutdown()
