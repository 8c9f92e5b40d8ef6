"""What stands between the network and the SDK's application: a token, and a bounded queue.

The SDK parses and encodes on its event loop, which would hold up everyone for a large request. So
each `/generate` runs through the whole application on a thread of its own, one at a time.
"""

import asyncio
import contextvars
import hmac
import json
import traceback
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ..progress import Progress

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

PROGRESS: contextvars.ContextVar[Progress] = contextvars.ContextVar("progress")  # of a request

_PATIENCE = 120.0  # seconds for a body to arrive, and for a reply to be taken
_HELD = 4  # the largest requests that may wait at once
_CHUNK = 1 << 18


class Gate:
    """At most `places` requests are taken at a time; any more are told to come back."""

    def __init__(
        self, application: Application, token: str | None, places: int, most_bytes: int
    ) -> None:
        self._application, self._token = application, token
        self._places, self._most_bytes = places, most_bytes
        self._taken = self._held = 0
        self._worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="engine")
        self._turn = asyncio.Semaphore(2)  # replies in memory: one being made, one being sent
        self._running: set[Progress] = set()

    def stop(self) -> None:
        for progress in tuple(self._running):
            progress.cancel()
        self._worker.shutdown(cancel_futures=True)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._application(scope, receive, send)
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
        self._taken, self._held = self._taken + 1, self._held + size
        try:
            return await self._serve(scope, receive, send)
        except TimeoutError:
            return None
        finally:
            self._taken, self._held = self._taken - 1, self._held - size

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
        hint = (b"retry-after", b"1") if status == 503 else (b"www-authenticate", b"Bearer")
        await send(
            {
                "type": "http.response.start",
                "status": status,
                "headers": [(b"content-type", b"application/json"), hint],
            }
        )
        body = json.dumps({"error": {"code": code, "message": why, "details": {}}})
        await send({"type": "http.response.body", "body": body.encode()})

    async def _serve(self, scope: Message, receive: Receive, send: Send) -> None:
        if (body := await self._body(receive, keep=True)) is None:
            return
        progress = Progress()
        self._running.add(progress)
        leaving = asyncio.ensure_future(_until_gone(receive, progress))
        try:
            async with self._turn:
                loop = asyncio.get_running_loop()
                replies = await loop.run_in_executor(
                    self._worker, self._answer, scope, body, progress
                )
                async with asyncio.timeout(_PATIENCE):
                    for message in replies:
                        await _in_chunks(message, send)
        finally:
            leaving.cancel()
            self._running.discard(progress)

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


async def _in_chunks(message: Message, send: Send) -> None:
    """So that a slow client holds up its own reply, and no copy of it piles up in a buffer."""
    body = message.get("body", b"")
    for start in range(0, len(body) - _CHUNK, _CHUNK):
        await send({**message, "body": body[start : start + _CHUNK], "more_body": True})
    await send({**message, "body": body[(len(body) - 1) // _CHUNK * _CHUNK :]} if body else message)
