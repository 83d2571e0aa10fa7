"""A visitor without a browser: Streamlit's own messages, over a real websocket."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from tests.browser.driver import Server

WIDTHS = (390, 1366)  # a phone's window, and a laptop's


class SocketVisitor:
    def __init__(self, socket: Any) -> None:
        self.socket, self.name, self.sent = socket, secrets.token_hex(16), 0
        self.width = secrets.choice(WIDTHS)
        self.frame: dict[str, Any] = {}
        self.faults: list[str] = []
        self.parts: list[tuple[float, bytes]] = []  # of the last answer, each with when it came
        self._frame_id, self._page, self._query = "", "", ""
        self._pending: list[dict[str, Any]] = []
        self._asked_at, self._is_answered = 0.0, True

    @property
    def seen(self) -> bytes:
        return b"".join(part for _, part in self.parts)

    async def open(self, page: str, query: str = "") -> float:
        message = BackMsg()
        message.rerun_script.page_name = page
        self._query = query
        await self._ask(message)
        taken = await self.answer()
        await self._send(hello={"visitor": self.name})
        return taken + await self.answer()

    async def tell(self, **event: object) -> None:
        """Send what a click would, with whatever hasn't been acknowledged, and don't wait."""
        self.sent += 1
        self._pending.append({"number": self.sent, **event})
        await self._send(events=self._pending)

    async def act(self, **event: object) -> float:
        await self.tell(**event)
        return await self.answer()

    async def answer(self) -> float:
        """Read until the page has been sent in full. The seconds since it was asked for."""
        while not self._is_answered:
            self._read(await self.socket.recv())
        return self.parts[-1][0] - self._asked_at

    async def act_until_served(self, **event: object) -> float:
        """A page that is told to wait for memory asks again by itself."""
        began = time.monotonic()
        await self.act(**event)
        while "busy" in self.faults:
            self.faults = [fault for fault in self.faults if fault != "busy"]
            await asyncio.sleep(self.frame["again"])
            await self.act()
        return time.monotonic() - began

    async def stay(self, seconds: float) -> None:
        """Do nothing but ask again whenever the page says to, as the browser does."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while await self.answer() and self.frame.get("again"):
                    await asyncio.sleep(self.frame["again"])
                    await self._send(events=self._pending)
                await asyncio.Future()

    async def _send(self, **inbox: object) -> None:
        message = BackMsg()
        message.rerun_script.widget_states.widgets.add(
            id=self._frame_id, json_value=json.dumps({"inbox": inbox | {"width": self.width}})
        )
        await self._ask(message)

    async def _ask(self, message: BackMsg) -> None:
        message.rerun_script.page_script_hash = self._page
        message.rerun_script.query_string = self._query
        self._asked_at, self._is_answered, self.parts = time.monotonic(), False, []
        await self.socket.send(message.SerializeToString())

    def _read(self, data: bytes) -> None:
        self.parts.append((time.monotonic(), data))
        answer = ForwardMsg.FromString(data)
        if answer.HasField("navigation"):
            self._page = answer.navigation.page_script_hash
        if answer.HasField("page_info_changed"):
            self._query = answer.page_info_changed.query_string
        if answer.HasField("script_finished"):
            is_whole = answer.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY
            self._is_answered = is_whole and not self._pending
        element = answer.delta.new_element
        if element.HasField("exception"):
            self.faults.append(element.exception.message)
        elif element.HasField("html") and "server is busy" in element.html.body:
            self.faults.append("busy")
        elif element.bidi_component.id.endswith("-end"):
            self.frame |= json.loads(element.bidi_component.bytes.rpartition(b"\n")[2])
        elif element.bidi_component.id.endswith("-frame"):
            self._frame_id = element.bidi_component.id
            self.frame = json.loads(element.bidi_component.bytes)
            handled = self.frame.get("handled", 0)
            self._pending = [event for event in self._pending if event["number"] > handled]


@asynccontextmanager
async def visiting(server: Server, page: str, query: str) -> AsyncIterator[SocketVisitor]:
    address = server.url.replace("http", "ws") + "/_stcore/stream"
    async with connect(address, max_size=None, proxy=None, open_timeout=60) as socket:
        visitor = SocketVisitor(socket)
        await visitor.open(page, query)
        yield visitor
