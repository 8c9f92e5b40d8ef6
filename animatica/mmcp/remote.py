"""An MMCP server over HTTP. A request is posted again only when it is known not to have run."""

import hashlib
import time
import uuid
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote, urlsplit

from ..errors import AnimaticaError, Cancelled
from ..formats import json_fields as js
from ..progress import Progress
from .refusals import Refusal
from .transport import Response, TimedOut, exchange
from .urls import base_url

_CAPABILITIES_SECONDS = 20.0
_CANCEL_SECONDS = 2.0
_ATTEMPTS = 4
_BACKOFF = 1.0  # seconds before the second attempt; it doubles
_POLL = 2.0  # seconds between polls, unless the server says
_LEAST_WAIT = 0.5

# Jobs that could not be collected, by server and request. The same request goes back to its job.
_left_running: dict[tuple[str, bytes], str] = {}


class Remote:
    def __init__(self, url: str, timeout: float, token: str) -> None:
        self.name = base_url(url)
        self._timeout, self._token = timeout, token.strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise AnimaticaError("the token has characters that no token has; copy it again")

    def capabilities(self, progress: Progress) -> object:
        wait = _Wait(min(self._timeout, _CAPABILITIES_SECONDS), progress)
        body = self._accepted(self._patiently("GET", "/capabilities", wait))
        try:
            return js.parse(body)
        except AnimaticaError:
            raise AnimaticaError(
                f"{self.name} is not an MMCP server: /capabilities is not JSON; check the URL"
            ) from None

    def generate(self, body: bytes, progress: Progress) -> bytes:
        wait, key = _Wait(self._timeout, progress), (self.name, hashlib.sha256(body).digest())
        if key in _left_running:
            response = self._collect(key, wait, None)
            if response.status != 404:  # unless it has expired
                return self._accepted(response)
        response = self._patiently("POST", "/generate", wait, body)
        if response.status == 202:
            _left_running[key] = self._job_path(response)
            response = self._collect(key, wait, response)
        return self._accepted(response)

    def _collect(self, key: tuple[str, bytes], wait: "_Wait", last: Response | None) -> Response:
        path, failures = _left_running[key], 0
        try:
            while last is None or last.status == 202:
                if last:
                    wait.sleep(_retry_after(last, _POLL), self.name)
                try:
                    last, failures = self._patiently("GET", path, wait), 0
                except (Cancelled, TimedOut):
                    raise
                except AnimaticaError:  # the connection failed, which the job knows nothing of
                    if (failures := failures + 1) == _ATTEMPTS:
                        raise
                    wait.sleep(_LEAST_WAIT, self.name)
        except (Cancelled, TimedOut, KeyboardInterrupt):
            _left_running.pop(key, None)
            with suppress(AnimaticaError):
                self._once("DELETE", path, _Wait(_CANCEL_SECONDS, Progress()))
            raise
        refusal = None if last.status == 200 else Refusal.of(last.status, last.body)
        if not refusal or not (last.status in (401, 429) or refusal.is_the_gateways):
            _left_running.pop(key, None)
        return last

    def _job_path(self, response: Response) -> str:
        """Only the path of `Location` counts, so that the token stays with this server."""
        with suppress(ValueError):
            parts = urlsplit(response.headers.get("Location", ""))
            if parts.path:
                path = "/" + parts.path.removeprefix(urlsplit(self.name).path + "/").lstrip("/")
                return path + f"?{parts.query}" * bool(parts.query)
        with suppress(AnimaticaError):
            job = js.text(js.record(js.parse(response.body), "job").get("job_id"), "job_id")
            return f"/generate/jobs/{quote(job, safe='')}"
        raise AnimaticaError(f"{self.name} started a job but did not say where; see its log")

    def _patiently(
        self, method: str, path: str, wait: "_Wait", body: bytes | None = None
    ) -> Response:
        headers = {
            "Content-Type": "application/json; charset=utf-8",
            "Idempotency-Key": str(uuid.uuid4()),
        }
        for attempt in range(_ATTEMPTS):
            response = self._once(method, path, wait, body, headers if body else {})
            pause = _retry_after(response, _BACKOFF * 2**attempt)
            if attempt == _ATTEMPTS - 1 or not _may_repeat(method, response) or pause > wait.left:
                break
            label = wait.progress.label
            wait.progress.report(wait.progress.fraction, "The server is busy; waiting to try again")
            wait.sleep(pause, self.name)
            wait.progress.report(wait.progress.fraction, label)
        return response

    def _once(
        self,
        method: str,
        path: str,
        wait: "_Wait",
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
    ) -> Response:
        token = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        try:
            return exchange(
                method, self.name + path, body, token | (headers or {}), wait.left, wait.progress
            )
        except TimedOut:
            raise wait.timed_out(self.name) from None

    def _accepted(self, response: Response) -> bytes:
        if response.status == 200:
            return response.body
        refusal, cure = Refusal.of(response.status, response.body), ""
        if 300 <= response.status < 400:
            place = response.headers.get("Location", "")[:200]
            cure = f"it has moved to {place!r}, so use that URL"
        elif refusal.may_pass and "Retry-After" in response.headers:
            cure = f"try again in {_retry_after(response, _POLL):.0f} s"
        message = str(refusal.error(self.name, cure))
        raise AnimaticaError(message.replace(self._token, "***") if self._token else message)


class _Wait:
    """The time that a whole call may take, over all its exchanges."""

    def __init__(self, seconds: float, progress: Progress) -> None:
        self.progress, self._seconds, self._end = progress, seconds, time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 1e-3)

    def sleep(self, seconds: float, server: str) -> None:
        self.progress.wait(min(seconds, self.left))
        if time.monotonic() >= self._end:
            raise self.timed_out(server)

    def timed_out(self, server: str) -> TimedOut:
        return TimedOut(
            f"timed out: no answer from {server} within {self._seconds:g} s; "
            "ask for a shorter take or allow a longer timeout"
        )


def _may_repeat(method: str, response: Response) -> bool:
    if response.status < 400:
        return False
    refusal = Refusal.of(response.status, response.body)
    if method != "POST" or not refusal.may_pass:
        return refusal.may_pass
    # After a time-out or a gateway's error the work may be running, and be billed a second time.
    if refusal.code == "timeout":
        return refusal.is_stated and response.headers.get("Idempotency-Status") != "declined"
    invited = response.status == 503 and "Retry-After" in response.headers
    return refusal.is_stated or response.status == 429 or invited


def _retry_after(response: Response, default: float) -> float:
    """Seconds, from either form of the header. A date counts by the server's own clock."""
    given = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(_LEAST_WAIT, float(given))
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(given):
            now = parsedate_tz(response.headers.get("Date", ""))
            return max(_LEAST_WAIT, mktime_tz(then) - (mktime_tz(now) if now else time.time()))
    return default
