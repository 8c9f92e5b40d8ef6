"""Serves the review page on loopback, to whoever has this run's token.

GET  /                 the page, with no data in it. It is all that is sent without the token
GET  /api/page         the table
GET  /api/takes/ROW    a take's view
POST /api/takes/ROW    an entry of a review file. The answer has the changed "rows" and the "view"
"""

import json
import re
import secrets
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Protocol

from ..errors import AnimaticaError, one_line
from ..formats import json_fields as js
from .decisions import TakeReview
from .page import page_html

_HOST = "127.0.0.1"
_MAX_REQUEST_BYTES = 8 << 20


class Session(Protocol):
    """What is behind the served page. The server calls one method at a time."""

    def page(self) -> js.Json: ...

    def view(self, row: int) -> js.Json: ...

    def decide(self, row: int, review: TakeReview) -> js.Json: ...


class ReviewServer(ThreadingHTTPServer):
    """Listens from its creation on, and answers while `serve` runs. Port 0 takes a free one."""

    session: Session

    def __init__(self, port: int) -> None:
        try:
            super().__init__((_HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", None) or error
            raise AnimaticaError(f"cannot listen on port {port}: {cause}") from error
        self.token = secrets.token_urlsafe(24)
        self.session_lock = threading.Lock()

    @property
    def url(self) -> str:
        """The address to open. The token is after the "#", a part that browsers do not send."""
        return f"http://{_HOST}:{self.server_port}/#{self.token}"

    def serve(self, session: Session) -> None:
        self.session = session
        self.serve_forever()


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30  # seconds that a client may stall

    def do_GET(self) -> None:
        if self.path == "/":
            self._send(HTTPStatus.OK, page_html(None), "text/html; charset=utf-8")
        else:
            self._answer()

    def do_POST(self) -> None:
        self._answer()

    def log_message(self, *_: object) -> None:
        """The terminal is for the command's own lines."""

    def _answer(self) -> None:
        given = self.headers.get("Authorization", "").encode()
        status, answer = HTTPStatus.FORBIDDEN, {"error": "open the address that `review` printed"}
        if secrets.compare_digest(given, f"Bearer {self.server.token}".encode()):
            try:
                status, answer = HTTPStatus.OK, self._call_session()
            except Exception as error:  # the page shows it, and the review goes on
                status, answer = HTTPStatus.BAD_REQUEST, {"error": one_line(error)}
        self._send(status, json.dumps(answer).encode(), "application/json")

    def _call_session(self) -> js.Json:
        session, take = self.server.session, re.fullmatch(r"/api/takes/([0-9]{1,9})", self.path)
        review = self._read_review() if take and self.command == "POST" else None
        with self.server.session_lock:
            if take:
                return (
                    session.decide(int(take[1]), review) if review else session.view(int(take[1]))
                )
            if (self.command, self.path) == ("GET", "/api/page"):
                return session.page()
        raise AnimaticaError("there is no such route")

    def _read_review(self) -> TakeReview:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > _MAX_REQUEST_BYTES:
            raise AnimaticaError("the request is too long, or does not state its length")
        return TakeReview.parse(js.parse(self.rfile.read(int(length))), "the take")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        headers = {"Content-Type": kind, "Content-Length": str(len(body))}
        headers |= {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}
        with suppress(ConnectionError):  # the page was closed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
