"""An MMCP server as an `Engine`. A request is posted again only if it is known not to have run."""

import hashlib
import json
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote, urlsplit

from ...errors import AnimaticaError, Cancelled
from ...failures import try_each
from ...files import prefix_errors
from ...formats import json_fields as js
from ...motion import Clip
from ...progress import Progress
from ...shots.capabilities import Model
from ...shots.engine import Outcome, Request
from ...words import count
from ..capabilities import parse_models
from ..reply import ErrorReply, parse_takes
from ..request import encode_request
from ..urls import base_url
from .transport import HttpResponse, TimedOut, exchange

_CAPABILITIES_SECONDS = 20.0
_CANCEL_SECONDS = 2.0
_ATTEMPTS = 4
_BACKOFF_SECONDS = 1.0  # before the second attempt; it doubles
_POLL_SECONDS = 2.0  # between polls, unless the server says
_MIN_WAIT_SECONDS = 0.5
_BATCH = b'{"protocol_version":"1.4","requests":[%b]}'

# The paths of jobs that could not be collected, by server and hash of the request, so that the
# same request goes back to its job and is not paid for twice.
_uncollected_jobs: dict[tuple[str, bytes], str] = {}


class _Deadline:
    """The time that a whole call to a server may take, over all its exchanges."""

    def __init__(self, server: str, seconds: float, progress: Progress) -> None:
        self.progress, self._end = progress, time.monotonic() + seconds
        self.message = (
            f"timed out: no answer from {server} within {seconds:g} s; "
            "ask for a shorter take or allow a longer timeout"
        )

    @property
    def seconds_left(self) -> float:
        return max(self._end - time.monotonic(), 1e-3)

    def sleep(self, seconds: float) -> None:
        """Sleep, but raise at a cancel or at the deadline."""
        self.progress.wait(min(seconds, self.seconds_left))
        if time.monotonic() >= self._end:
            raise TimedOut(self.message)


class HttpEngine:
    """The server at `url`. Each call to it may take `timeout` seconds, with its retries."""

    def __init__(self, url: str, timeout: float, token: str) -> None:
        self._url, self._timeout, self._token = base_url(url), timeout, token.strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise AnimaticaError("the token has characters that no token has; copy it again")

    def models(self, progress: Progress) -> list[Model]:
        deadline = _Deadline(self._url, min(self._timeout, _CAPABILITIES_SECONDS), progress)
        body = self._checked_body(self._send_with_retries("GET", "/capabilities", deadline))
        try:
            document = js.parse(body)
        except AnimaticaError:
            raise AnimaticaError(
                f"{self._url} is not an MMCP server: /capabilities is not JSON; check the URL"
            ) from None
        with prefix_errors(f"{self._url} is not a usable MMCP server"):
            return parse_models(document)

    def prepare(self, request: Request) -> Request:
        return encode_request(request)

    def generate(self, requests: Sequence[Request], progress: Progress) -> Iterator[Outcome]:
        batches = _batches(requests)
        replies = try_each(lambda batch: self._generate_batch(batch, progress), batches)
        for batch, reply in zip(batches, replies, strict=True):
            yield from [reply] * len(batch) if isinstance(reply, AnimaticaError) else reply

    def _generate_batch(self, batch: list[Request], progress: Progress) -> list[Outcome]:
        """Post the requests as one, and return each one's takes or error."""
        if len(batch) == 1:
            return [parse_takes(self._post(batch[0].body, progress), batch[0])]
        body = self._post(_BATCH % b",".join(request.body for request in batch), progress)
        with prefix_errors("the server's reply is not a usable batch"):
            results = js.as_objects(js.as_object(js.parse(body), "it").get("results"), "results")
            if len(results) != len(batch):
                raise AnimaticaError(f"it has {count(len(results), 'result')}, not {len(batch)}")

        def parse_result(result: js.Json, request: Request) -> list[Clip]:
            if "gltf" not in result:
                raise self._error(ErrorReply.parse(json.dumps(result).encode()))
            return parse_takes(json.dumps(result["gltf"]).encode(), request)

        return list(try_each(parse_result, results, batch))

    def _post(self, body: bytes, progress: Progress) -> bytes:
        """Post to `/generate`, wait for the job if the server starts one, and return the reply."""
        deadline = _Deadline(self._url, self._timeout, progress)
        key = self._url, hashlib.sha256(body).digest()
        if key in _uncollected_jobs:
            response = self._poll_job(key, deadline, None)
            if response.status != 404:  # unless it has expired
                return self._checked_body(response)
        response = self._send_with_retries("POST", "/generate", deadline, body)
        if response.status == 202:
            _uncollected_jobs[key] = self._job_path(response)
            response = self._poll_job(key, deadline, response)
        return self._checked_body(response)

    def _poll_job(
        self, key: tuple[str, bytes], deadline: _Deadline, response: HttpResponse | None
    ) -> HttpResponse:
        """Poll an uncollected job until its answer is not a 202. Giving up deletes the job."""
        path, failures = _uncollected_jobs[key], 0
        try:
            while response is None or response.status == 202:
                if response:
                    deadline.sleep(_retry_after(response, _POLL_SECONDS))
                try:
                    response, failures = self._send_with_retries("GET", path, deadline), 0
                except (Cancelled, TimedOut):
                    raise
                except AnimaticaError:  # the connection failed, which the job knows nothing of
                    failures += 1
                    if failures == _ATTEMPTS:
                        raise
                    deadline.sleep(_MIN_WAIT_SECONDS)
        except (Cancelled, TimedOut, KeyboardInterrupt):
            _uncollected_jobs.pop(key, None)
            with suppress(AnimaticaError):
                self._send("DELETE", path, _Deadline(self._url, _CANCEL_SECONDS, Progress()))
            raise
        status = response.status
        is_from_gateway = status >= 502 and not ErrorReply.parse(response.body).has_own_code
        if status not in (401, 429) and not is_from_gateway:  # else the job is still there
            _uncollected_jobs.pop(key, None)
        return response

    def _job_path(self, response: HttpResponse) -> str:
        """The path to poll after a 202. `Location`'s host is ignored, so the token stays here."""
        with suppress(ValueError):
            parts = urlsplit(response.headers.get("Location", ""))
            if parts.path:
                path = "/" + parts.path.removeprefix(urlsplit(self._url).path + "/").lstrip("/")
                return f"{path}?{parts.query}" if parts.query else path
        with suppress(AnimaticaError):
            job = js.as_text(js.as_object(js.parse(response.body), "job").get("job_id"), "job_id")
            return f"/generate/jobs/{quote(job, safe='')}"
        raise AnimaticaError(f"{self._url} started a job but did not say where; see its log")

    def _send_with_retries(
        self, method: str, path: str, deadline: _Deadline, body: bytes | None = None
    ) -> HttpResponse:
        """Send up to `_ATTEMPTS` times while the server is busy, and return the last response."""
        progress, idempotency_key = deadline.progress, str(uuid.uuid4())
        for attempt in range(_ATTEMPTS):
            response = self._send(method, path, deadline, body, idempotency_key)
            pause = _retry_after(response, _BACKOFF_SECONDS * 2**attempt)
            is_last = attempt == _ATTEMPTS - 1 or pause > deadline.seconds_left
            if is_last or not _may_retry(method, response):
                break
            label = progress.label
            progress.report(progress.fraction, "The server is busy; waiting to try again")
            deadline.sleep(pause)
            progress.report(progress.fraction, label)
        return response

    def _send(
        self, method: str, path: str, deadline: _Deadline, body: bytes | None = None, key: str = ""
    ) -> HttpResponse:
        """One exchange, with the token. `key` is the idempotency key of a `body`."""
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        if body:
            headers |= {"Content-Type": "application/json; charset=utf-8", "Idempotency-Key": key}
        url = self._url + path
        try:
            return exchange(method, url, body, headers, deadline.seconds_left, deadline.progress)
        except TimedOut:
            raise TimedOut(deadline.message) from None

    def _checked_body(self, response: HttpResponse) -> bytes:
        """The body of a 200 response. Any other raises, with the server's words and a cure."""
        if response.status == 200:
            return response.body
        reply, cure = ErrorReply.parse(response.body, response.status), ""
        if 300 <= response.status < 400:
            location = response.headers.get("Location", "")[:200]
            cure = f"it has moved to {location!r}, so use that URL"
        elif reply.is_retryable and "Retry-After" in response.headers:
            cure = f"try again in {_retry_after(response, _POLL_SECONDS):.0f} s"
        raise self._error(reply, cure)

    def _error(self, reply: ErrorReply, cure: str = "") -> AnimaticaError:
        """The error to raise for a refusal, with the token hidden if the server quoted it."""
        message = reply.describe(self._url, cure)
        return AnimaticaError(message.replace(self._token, "***") if self._token else message)


def _batches(requests: Sequence[Request]) -> list[list[Request]]:
    """The requests in order, in as few batches as their model's limits on count and bytes allow."""
    batches: list[list[Request]] = []
    for request in requests:
        model = request.model
        if batches and "batch" in model.features and len(batches[-1]) < model.max_batch_size:
            size = len(_BATCH) + sum(each.size + 1 for each in (*batches[-1], request))
            if size <= model.max_request_bytes:
                batches[-1].append(request)
                continue
        batches.append([request])
    return batches


def _may_retry(method: str, response: HttpResponse) -> bool:
    """Whether the response is a passing failure, and sending again cannot run the work twice."""
    if response.status < 400:
        return False
    reply = ErrorReply.parse(response.body, response.status)
    if method != "POST" or not reply.is_retryable:
        return reply.is_retryable
    # After a time-out or a gateway's error the work may be running, and be billed a second time.
    if reply.code == "timeout":
        return reply.has_own_code and response.headers.get("Idempotency-Status") != "declined"
    is_invited = response.status == 503 and "Retry-After" in response.headers
    return reply.has_own_code or response.status == 429 or is_invited


def _retry_after(response: HttpResponse, default: float) -> float:
    """Seconds to wait, from either form of `Retry-After`. A date counts by the server's clock."""
    given = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(_MIN_WAIT_SECONDS, float(given))
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(given):
            sent = parsedate_tz(response.headers.get("Date", ""))
            now = mktime_tz(sent) if sent else time.time()
            return max(_MIN_WAIT_SECONDS, mktime_tz(then) - now)
    return default
