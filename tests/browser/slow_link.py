"""A slow connection to a server on loopback."""

import asyncio
import queue
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


async def _carry(reader, writer, seconds):
    def deliver(data):
        if not writer.is_closing():
            writer.write(data)

    with suppress(ConnectionError):
        while data := await reader.read(2**16):
            asyncio.get_running_loop().call_later(seconds, deliver, data)
    await asyncio.sleep(seconds + 0.05)
    writer.close()


@contextmanager
def slowed(url, seconds):
    """The address of a relay that holds everything up for that long, in each direction."""
    ports, done = queue.Queue(), threading.Event()

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                _carry(reader, requests, seconds), _carry(answers, writer, seconds)
            )
        writer.close()
        requests.close()

    async def serve():
        listener = await asyncio.start_server(relay, "127.0.0.1", 0)
        ports.put(listener.sockets[0].getsockname()[1])
        await asyncio.to_thread(done.wait)
        listener.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield f"http://127.0.0.1:{ports.get(timeout=10)}"
    finally:
        done.set()
        thread.join()
