"""How a list of messages becomes the one text that a chat model continues."""

import atexit
import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from .errors import InputError
from .language_model import Model, Rendered

MOST_SECONDS = 3.0


class Message(TypedDict):
    role: str
    content: str


class _Worker:
    """The process that runs templates. It starts when first needed, and again if it has ended."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def ask(self, request: str) -> dict[str, str]:
        with self._lock:
            answer = b""
            try:
                answer = self._exchange(request)
            except OSError as error:
                return {"error": f"its process could not run ({error.strerror})"}
            finally:
                if not answer:  # also after Ctrl-C: a late answer would go to the next request
                    self.stop()
        late = {"error": f"it did not finish within {MOST_SECONDS:g} seconds"}
        return json.loads(answer) if answer else late

    def _exchange(self, request: str) -> bytes:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            command = [sys.executable, "-P", str(Path(__file__).with_name("chat_worker.py"))]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(f"{request}\n".encode())
        self._process.stdin.flush()
        return self._process.stdout.readline()

    def stop(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
            self._process = None


_worker = _Worker()
atexit.register(_worker.stop)


def render(model: Model, messages: Sequence[Message]) -> str:
    """Apply the model's chat template. It comes from the hub, so it runs in a sandbox."""
    if model.chat_template is None:
        raise InputError(f"{model.name} has no chat template: it was not trained to converse.")
    for number, message in enumerate(messages, 1):
        fields = message if isinstance(message, dict) else {}
        if not all(isinstance(fields.get(key), str) for key in ("role", "content")):
            raise InputError(f"Message {number} needs a role and a content, both text.")
    variables = {
        **model.tokenizer.named_tokens,
        "messages": list(messages),
        "add_generation_prompt": True,
        "tools": None,
        "documents": None,
    }
    request = {"template": model.chat_template, "variables": variables, "seconds": MOST_SECONDS}
    answer = _worker.ask(json.dumps(request, default=str))
    if "error" in answer:
        raise InputError(f"{model.name}'s chat template failed: {answer['error']}")
    return Rendered(answer["text"])
