"""One HTTP exchange that can be cancelled, and that ends on time however slowly the peer talks."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

import requests

from ...connections import cancellable_session
from ...errors import AnimaticaError
from ...files import size_text
from ...limits import MAX_REPLY_BYTES
from ...progress import Progress
from ..urls import url_origin

_CONNECT_SECONDS = 5.0


class TimedOut(AnimaticaError):
    """The server did not answer within the time allowed."""


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    body: bytes


def exchange(
    method: str,
    url: str,
    body: bytes | None,
    headers: Mapping[str, str],
    timeout: float,
    progress: Progress,
) -> HttpResponse:
    """Send once and read the whole reply within `timeout` seconds. Follows no redirect."""
    failure: Exception | None = None
    with cancellable_session(url, progress) as (session, adapter):
        deadline = threading.Timer(timeout, adapter.abort)
        deadline.daemon = True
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
