"""One HTTP exchange that can be cancelled, and that ends on time however slowly the peer talks."""

import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from ...errors import AnimaticaError
from ...files import size_text
from ...limits import MAX_REPLY_BYTES
from ...progress import Progress
from ..urls import is_loopback, url_origin

_CONNECT_SECONDS = 5.0


class TimedOut(AnimaticaError):
    """The server did not answer within the time allowed."""


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    body: bytes


class _AbortableAdapter(HTTPAdapter):
    """Keeps hold of its sockets: shutting one is the only way to wake a thread blocked on it."""

    def __init__(self) -> None:
        super().__init__()
        self.is_aborted = False
        self._sockets: list[socket.socket] = []

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        # The one hook that is handed the connection pool in every version of requests.
        super().cert_verify(conn, url, verify, cert)
        adapter, base = self, conn.ConnectionCls

        def connect(connection: Any) -> None:
            base.connect(connection)
            adapter._sockets.append(connection.sock)
            if adapter.is_aborted:
                adapter.abort()

        conn.ConnectionCls = type(base.__name__, (base,), {"connect": connect})

    def abort(self) -> None:
        """Shut every connection, now and as soon as it is made. Any thread may call it."""
        self.is_aborted = True
        for open_socket in self._sockets:
            with suppress(OSError, AttributeError):
                open_socket.shutdown(socket.SHUT_RDWR)


def exchange(
    method: str,
    url: str,
    body: bytes | None,
    headers: Mapping[str, str],
    timeout: float,
    progress: Progress,
) -> HttpResponse:
    """Send once and read the whole reply within `timeout` seconds. Follows no redirect."""
    adapter = _AbortableAdapter()
    deadline = threading.Timer(timeout, adapter.abort)
    deadline.daemon = True
    failure: Exception | None = None
    with requests.Session() as session, progress.interruptible(adapter.abort):
        session.trust_env = not is_loopback(url)  # a proxy cannot reach this machine's own ports
        # With no auth of its own, a session takes ~/.netrc's and overwrites our Authorization.
        session.auth = lambda request: request
        session.mount("http://", adapter)
        session.mount("https://", adapter)
        deadline.start()
        try:
            reply = session.request(
                method,
                url,
                data=body,
                headers=dict(headers),
                timeout=(min(_CONNECT_SECONDS, timeout), None),
                allow_redirects=False,
                stream=True,
            )
            response = HttpResponse(reply.status_code, reply.headers, _read_body(reply))
        except requests.RequestException as error:
            failure = error
        finally:
            deadline.cancel()
    progress.check()
    if adapter.is_aborted:
        raise TimedOut(f"timed out: no answer from {url_origin(url)}")
    if failure:
        raise AnimaticaError(_failure_message(failure, url_origin(url))) from failure
    return response


def _read_body(reply: requests.Response) -> bytes:
    """The whole body. Raises if it is over the limit, or shorter than its header declares."""
    declared = reply.headers.get("Content-Length", "")
    expected = int(declared) if declared.isdecimal() else 0
    body = bytearray()
    for chunk in reply.iter_content(1 << 16):
        body += chunk
        if max(len(body), expected) > MAX_REPLY_BYTES:
            raise AnimaticaError(f"the server's reply is over {size_text(MAX_REPLY_BYTES)}")
    if reply.raw.tell() < expected:  # older versions of urllib3 do not notice
        raise requests.exceptions.ChunkedEncodingError
    return bytes(body)


def _failure_message(error: Exception, server: str) -> str:
    """One line with the cause and the cure of an error from requests."""
    if isinstance(error, requests.exceptions.SSLError):
        return f"no secure connection to {server}; check its certificate, and http:// or https://"
    if isinstance(error, requests.exceptions.ProxyError):
        return f"cannot reach {server} through the proxy; check the proxy settings"
    reason = error.args[0] if error.args else None
    if isinstance(error, requests.ConnectionError) and hasattr(reason, "reason"):
        return f"cannot reach the server at {server}; check that it is running and the URL is right"
    return f"the connection to {server} broke before the reply was complete; try again"
