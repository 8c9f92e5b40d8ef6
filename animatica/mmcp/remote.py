"""An MMCP server over HTTP."""

import os

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..progress import Progress
from .refusals import refusal
from .transport import exchange
from .urls import base_url

_CAPABILITIES_SECONDS = 20.0


class Remote:
    def __init__(self, url: str, timeout: float) -> None:
        self.name = base_url(url)
        self._timeout, self._token = timeout, os.environ.get("ANIMATICA_TOKEN", "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise AnimaticaError("ANIMATICA_TOKEN has characters that no token has; copy it again")

    def capabilities(self, progress: Progress) -> object:
        timeout = min(self._timeout, _CAPABILITIES_SECONDS)
        body = self._call("GET", "/capabilities", None, timeout, progress)
        try:
            return js.parse(body)
        except AnimaticaError:
            raise AnimaticaError(
                f"{self.name} is not an MMCP server: /capabilities is not JSON; check the URL"
            ) from None

    def generate(self, body: bytes, progress: Progress) -> bytes:
        return self._call("POST", "/generate", body, self._timeout, progress)

    def _call(
        self, method: str, path: str, body: bytes | None, timeout: float, progress: Progress
    ) -> bytes:
        headers = {"Content-Type": "application/json; charset=utf-8"} if body else {}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        response = exchange(method, self.name + path, body, headers, timeout, progress)
        if response.status == 202:
            raise AnimaticaError(
                f"{self.name} answers with background jobs, which this version cannot collect; "
                "use a model that answers directly"
            )
        if response.status != 200:
            raise refusal(response, self.name)
        return response.body
