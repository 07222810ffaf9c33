"""A line to PostgreSQL that is as long as a workload likes, and counts the round trips on it."""

import asyncio
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit


class Relay:
    def __init__(self, url, seconds):
        """A round trip takes `seconds`. One begins whenever a client speaks after an answer."""
        self._target, self._delay = urlsplit(url), seconds / 2
        self.url, self.trips = None, 0

    async def serve(self, listening, done):
        async with await asyncio.start_server(self._link, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            self.url = self._target.geturl().replace(f":{self._target.port}/", f":{port}/")
            listening.set()
            await asyncio.to_thread(done.wait)

    async def _link(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target.port)
        answered = True

        def asked(data):
            nonlocal answered
            self.trips += answered
            answered = False
            later(self._delay, to_server.write, data)

        def answer(data):
            nonlocal answered
            answered = True
            to_client.write(data)

        later = asyncio.get_running_loop().call_later
        await asyncio.gather(
            self._pump(from_client, asked, to_server),
            self._pump(from_server, lambda data: later(self._delay, answer, data), to_client),
        )

    async def _pump(self, source, carry, other_end):
        try:
            while data := await source.read(2**20):
                carry(data)
        except (OSError, asyncio.CancelledError):
            pass
        asyncio.get_running_loop().call_later(self._delay, other_end.close)


@contextmanager
def relayed(url, seconds):
    relay, listening, done = Relay(url, seconds), threading.Event(), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[relay.serve(listening, done)])
    thread.start()
    try:
        listening.wait()
        yield relay
    finally:
        done.set()
        thread.join()
