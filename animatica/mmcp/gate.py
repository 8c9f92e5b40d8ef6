"""What stands between the network and the SDK's application: a token, and a bounded queue.

The SDK parses and encodes on its event loop, which would hold up everyone for a large request. So
each `/generate` runs through the whole application on a thread of its own, one at a time.
Its reply waits in a temporary file, so a client that stops reading holds up nobody else.
"""

import asyncio
import contextvars
import hmac
import json
import tempfile
import threading
import traceback
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, TypeVar

from ..progress import Progress

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]
T = TypeVar("T")

PROGRESS: contextvars.ContextVar[Progress] = contextvars.ContextVar("progress")  # of a request

_PATIENCE = 120.0  # seconds for a body to arrive, and for a reply to be taken
_HELD = 4  # the largest requests that may wait at once
_CHUNK = 1 << 18  # bytes of a reply that are sent at a time, and the most that wait in memory
_UNWIND = 0.3  # seconds that cancelled work gets to remove its files before the process ends


class Gate:
    """At most `places` requests are taken at a time; any more are told to come back."""

    def __init__(
        self, application: Application, token: str | None, places: int, most_bytes: int
    ) -> None:
        self._application, self._token = application, token
        self._places, self._most_bytes = places, most_bytes
        self._taken = self._held = 0
        self._turn = asyncio.Lock()
        self._worker: threading.Thread | None = None

    def stop(self) -> None:
        """Wait briefly for work that has been cancelled. What goes on ends with the process."""
        if self._worker:
            self._worker.join(_UNWIND)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._application(scope, receive, send)
        # The client took too long, or the server is stopping. Neither is a fault to log.
        with suppress(TimeoutError, asyncio.CancelledError):
            await self._handle(scope, receive, send)
        return None

    async def _handle(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if not self._admits(headers.get(b"authorization", b"")):
            return await self._refuse(
                receive, send, 401, "unauthorized", "this server needs its token"
            )
        if scope["method"] != "POST":
            return await self._application(scope, receive, send)
        stated = headers.get(b"content-length", b"")
        size = min(int(stated), self._most_bytes) if stated.isdigit() else self._most_bytes
        if self._taken >= self._places or self._held + size > _HELD * self._most_bytes:
            return await self._refuse(receive, send, 503, "resource_exhausted", "the queue is full")
        with tempfile.SpooledTemporaryFile(_CHUNK) as reply:
            self._taken, self._held = self._taken + 1, self._held + size
            try:
                head = await self._work(scope, receive, reply)
            except TimeoutError:  # it is an OSError too
                return None
            except OSError as error:
                why = f"the server cannot store the reply: {error.strerror}"
                return await _send_error(send, 503, "resource_exhausted", why)
            finally:
                self._taken, self._held = self._taken - 1, self._held - size
            if head:
                await _send_reply(head, reply, send)
        return None

    def _admits(self, authorization: bytes) -> bool:
        scheme, _, given = authorization.partition(b" ")
        return not self._token or (
            scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self._token.encode())
        )

    async def _body(self, receive: Receive, keep: bool) -> bytes | None:
        """None if the client has gone. Of one that is too large, just enough to tell."""
        chunks, size, more = [], 0, True
        async with asyncio.timeout(_PATIENCE):
            while more and size <= 2 * self._most_bytes:
                message = await receive()
                if message["type"] == "http.disconnect":
                    return None
                chunks += [message.get("body", b"")] * (keep and size <= self._most_bytes)
                size, more = size + len(message.get("body", b"")), message.get("more_body", False)
        return b"".join(chunks)

    async def _refuse(self, receive: Receive, send: Send, status: int, code: str, why: str) -> None:
        with suppress(TimeoutError):  # a client that is still sending would not see the answer
            await self._body(receive, keep=False)
        await _send_error(send, status, code, why)

    async def _work(self, scope: Message, receive: Receive, reply: IO[bytes]) -> Message | None:
        """Write the answer's body to `reply`, and return its head. None if the client has gone."""
        if (body := await self._body(receive, keep=True)) is None:
            return None
        progress = Progress()
        leaving = asyncio.ensure_future(_until_gone(receive, progress))
        try:
            async with self._turn:
                head, *parts = await self._in_thread(lambda: self._answer(scope, body, progress))
                for part in parts:
                    await asyncio.to_thread(reply.write, part.get("body", b""))
                return head
        finally:
            leaving.cancel()
            progress.cancel()

    def _in_thread(self, work: Callable[[], T]) -> Awaitable[T]:
        """Run on a daemon thread. Python would wait at exit for the thread of an executor."""
        result: Future[T] = Future()
        result.set_running_or_notify_cancel()
        self._worker = threading.Thread(
            target=lambda: result.set_result(work()), name="engine", daemon=True
        )
        self._worker.start()
        return asyncio.wrap_future(result)

    def _answer(self, scope: Message, body: bytes, progress: Progress) -> list[Message]:
        replies: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": body, "more_body": False}

        async def send(message: Message) -> None:
            replies.append(message)

        async def run() -> None:
            PROGRESS.set(progress)
            await self._application(dict(scope), receive, send)

        try:
            asyncio.run(run())
        except Exception:  # the application has answered 500, and wants this in the log
            traceback.print_exc()
        return replies


async def _until_gone(receive: Receive, progress: Progress) -> None:
    """Work for a client that has gone is stopped."""
    while (await receive())["type"] != "http.disconnect":
        pass
    progress.cancel()


async def _send_error(send: Send, status: int, code: str, why: str) -> None:
    hint = (b"retry-after", b"1") if status == 503 else (b"www-authenticate", b"Bearer")
    headers = [(b"content-type", b"application/json"), hint]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    body = json.dumps({"error": {"code": code, "message": why, "details": {}}})
    await send({"type": "http.response.body", "body": body.encode()})


async def _send_reply(head: Message, body: IO[bytes], send: Send) -> None:
    """Send in chunks, so that no copy of the body piles up in a slow client's buffer."""
    body.seek(0)
    async with asyncio.timeout(_PATIENCE):
        await send(head)
        while chunk := body.read(_CHUNK):
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b""})
