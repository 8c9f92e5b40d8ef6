"""ASGI middleware in front of the SDK's application: a token check, and a bounded queue.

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

from ...progress import Progress

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]
T = TypeVar("T")

PROGRESS: contextvars.ContextVar[Progress] = contextvars.ContextVar("progress")  # of a request

_TRANSFER_SECONDS = 120.0  # for a body to arrive, and for a reply to be taken
_MAX_LARGEST_REQUESTS = 4  # the bodies in the queue total at most so many of the largest size
_CHUNK_BYTES = 1 << 18  # of a reply, sent at a time; also the most that wait in memory
_CLEANUP_SECONDS = 0.3  # for cancelled work to remove its files before the process ends


class QueueMiddleware:
    """Checks the token, and queues up to `queue_size` POSTs. Any more get a 503."""

    def __init__(
        self, application: Application, token: str | None, queue_size: int, max_bytes: int
    ) -> None:
        self._application, self._token = application, token
        self._queue_size, self._max_bytes = queue_size, max_bytes
        self._queued_sizes: list[int] = []
        self._engine_lock = asyncio.Lock()
        self._worker: threading.Thread | None = None

    def stop(self) -> None:
        """Wait briefly for work that has been cancelled. What goes on ends with the process."""
        if self._worker:
            self._worker.join(_CLEANUP_SECONDS)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._application(scope, receive, send)
        # The client took too long, or the server is stopping. Neither is a fault to log.
        with suppress(TimeoutError, asyncio.CancelledError):
            await self._handle(scope, receive, send)
        return None

    async def _handle(self, scope: Message, receive: Receive, send: Send) -> None:
        """Refuse one HTTP request, pass it on, or queue it if it is a POST."""
        headers = dict(scope["headers"])
        if not self._is_authorized(headers.get(b"authorization", b"")):
            return await self._refuse(
                receive, send, 401, "unauthorized", "this server needs its token"
            )
        if scope["method"] != "POST":
            return await self._application(scope, receive, send)
        stated = headers.get(b"content-length", b"")
        size = min(int(stated), self._max_bytes) if stated.isdigit() else self._max_bytes
        too_many_bytes = sum(self._queued_sizes) + size > _MAX_LARGEST_REQUESTS * self._max_bytes
        if len(self._queued_sizes) >= self._queue_size or too_many_bytes:
            return await self._refuse(receive, send, 503, "resource_exhausted", "the queue is full")
        with tempfile.SpooledTemporaryFile(_CHUNK_BYTES) as reply:
            self._queued_sizes.append(size)
            try:
                head = await self._process(scope, receive, reply)
            except TimeoutError:  # it is an OSError too
                return None
            except OSError as error:
                why = f"the server cannot store the reply: {error.strerror}"
                return await _send_error(send, 503, "resource_exhausted", why)
            finally:
                self._queued_sizes.remove(size)
            if head:
                await _send_reply(head, reply, send)
        return None

    def _is_authorized(self, authorization: bytes) -> bool:
        scheme, _, given = authorization.partition(b" ")
        return not self._token or (
            scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self._token.encode())
        )

    async def _read_body(self, receive: Receive, keep: bool) -> bytes | None:
        """The body, cut off soon after the size limit, or None if the client has gone.

        Without `keep` it is read and dropped.
        """
        chunks, size, more = [], 0, True
        async with asyncio.timeout(_TRANSFER_SECONDS):
            while more and size <= 2 * self._max_bytes:
                message = await receive()
                if message["type"] == "http.disconnect":
                    return None
                chunk, more = message.get("body", b""), message.get("more_body", False)
                if keep and size <= self._max_bytes:
                    chunks.append(chunk)
                size += len(chunk)
        return b"".join(chunks)

    async def _refuse(self, receive: Receive, send: Send, status: int, code: str, why: str) -> None:
        """Drain the request, then answer with an MMCP error."""
        with suppress(TimeoutError):  # a client that is still sending would not see the answer
            await self._read_body(receive, keep=False)
        await _send_error(send, status, code, why)

    async def _process(self, scope: Message, receive: Receive, reply: IO[bytes]) -> Message | None:
        """Run a request in its turn, write the response's body to `reply`, and return its head.

        Returns None if the client has gone.
        """
        if (body := await self._read_body(receive, keep=True)) is None:
            return None
        progress = Progress()
        disconnect = asyncio.ensure_future(_cancel_on_disconnect(receive, progress))
        try:
            async with self._engine_lock:
                head, *parts = await self._in_thread(lambda: self._run_app(scope, body, progress))
                for part in parts:
                    await asyncio.to_thread(reply.write, part.get("body", b""))
                return head
        finally:
            disconnect.cancel()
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

    def _run_app(self, scope: Message, body: bytes, progress: Progress) -> list[Message]:
        """Run the application on one request, in a new event loop, and return what it sends."""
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


async def _cancel_on_disconnect(receive: Receive, progress: Progress) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    progress.cancel()


async def _send_error(send: Send, status: int, code: str, why: str) -> None:
    """Answer 503 or 401 in the protocol's error envelope."""
    hint = (b"retry-after", b"1") if status == 503 else (b"www-authenticate", b"Bearer")
    headers = [(b"content-type", b"application/json"), hint]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    body = json.dumps({"error": {"code": code, "message": why, "details": {}}})
    await send({"type": "http.response.body", "body": body.encode()})


async def _send_reply(head: Message, body: IO[bytes], send: Send) -> None:
    """Send in chunks, so that no copy of the body piles up in a slow client's buffer."""
    body.seek(0)
    async with asyncio.timeout(_TRANSFER_SECONDS):
        await send(head)
        while chunk := body.read(_CHUNK_BYTES):
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b""})
