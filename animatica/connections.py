"""HTTP connections that a cancel breaks off at once, and that send no stored credentials."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from .hosts import is_loopback
from .progress import Progress


class AbortableAdapter(HTTPAdapter):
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


@contextmanager
def cancellable_session(
    url: str, progress: Progress
) -> Iterator[tuple[requests.Session, AbortableAdapter]]:
    """A session for one request to a URL, and the adapter that a cancel aborts."""
    adapter = AbortableAdapter()
    with requests.Session() as session, progress.interruptible(adapter.abort):
        session.trust_env = not is_loopback(url)  # a proxy cannot reach this machine's own ports
        # With no auth of its own, a session takes ~/.netrc's and overwrites our Authorization.
        session.auth = lambda request: request
        session.mount("http://", adapter)
        session.mount("https://", adapter)
        yield session, adapter
