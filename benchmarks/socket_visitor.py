"""A visitor without a browser: Streamlit's own messages, over a real websocket."""

import json
import secrets
import time
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class SocketVisitor:
    def __init__(self, socket: Any) -> None:
        self.socket, self.name, self.sent = socket, secrets.token_hex(16), 0
        self.frame: dict[str, Any] = {}
        self.faults: list[str] = []
        self.seen = b""  # everything in the last answer
        self._frame_id, self._page, self._query = "", "", ""

    async def open(self, page: str, query: str = "") -> float:
        message = BackMsg()
        message.rerun_script.page_name = page
        self._query = query
        return await self._ask(message) + await self._send(hello={"visitor": self.name})

    async def act(self, **event: object) -> float:
        """Send what a click would, and return the seconds until the page has been sent in full."""
        self.sent += 1
        return await self._send(events=[{"number": self.sent, **event}])

    async def _send(self, **inbox: object) -> float:
        message = BackMsg()
        message.rerun_script.widget_states.widgets.add(
            id=self._frame_id, json_value=json.dumps({"inbox": inbox})
        )
        return await self._ask(message)

    async def _ask(self, message: BackMsg) -> float:
        message.rerun_script.page_script_hash = self._page
        message.rerun_script.query_string = self._query
        began, parts = time.perf_counter(), []
        await self.socket.send(message.SerializeToString())
        while True:
            parts.append(await self.socket.recv())
            answer = ForwardMsg.FromString(parts[-1])
            self._read(answer)
            ended = answer.HasField("script_finished")
            if ended and answer.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                self.seen = b"".join(parts)
                return time.perf_counter() - began

    def _read(self, answer: ForwardMsg) -> None:
        if answer.HasField("navigation"):
            self._page = answer.navigation.page_script_hash
        if answer.HasField("page_info_changed"):
            self._query = answer.page_info_changed.query_string
        element = answer.delta.new_element
        if element.HasField("exception"):
            self.faults.append(element.exception.message)
        elif element.HasField("html") and "server is busy" in element.html.body:
            self.faults.append("busy")
        elif element.bidi_component.id.endswith("-frame"):
            self._frame_id, self.frame = (
                element.bidi_component.id,
                json.loads(element.bidi_component.bytes),
            )
