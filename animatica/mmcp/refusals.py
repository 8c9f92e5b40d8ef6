"""A server's error reply as one line: what it said, and what to do about it."""

from contextlib import suppress
from dataclasses import dataclass

from ..errors import AnimaticaError
from ..formats import json_fields as js

_LATER = "try again in a while"
_CURES = {
    "unknown_model": "choose one of the server's models",
    "unsupported_segment": "use a model that lists that kind of segment",
    "unsupported_constraint": "use a model that lists that kind of constraint",
    "retargeting_unsupported": "use the built-in engine, or a model that supports retargeting",
    "unknown_joint": "the model cannot use that joint; leave it out, or use another model",
    "invalid_skeleton": "choose a root bone and bones that form one body",
    "invalid_request": "check the root bone and the bones being sent",
    "invalid_options": "send a shorter range, or ask for a shorter take",
    "payload_too_large": "send a shorter range or fewer bones",
    "schema_validation": "the server may speak an older MMCP; update it",
    "version_unsupported": "use a server that speaks MMCP 1.2 or a later 1.x",
    "unauthorized": "give this server's token in ANIMATICA_TOKEN or in the add-on's preferences",
    "forbidden": "this account may not use that model",
    "quota_exceeded": "the account's quota is used up",
    "rate_limited": _LATER,
    "resource_exhausted": _LATER,
    "model_unavailable": _LATER,
    "timeout": "ask for a shorter take",
    "internal_error": "see the server's log",
}
_RETRYABLE = ("rate_limited", "resource_exhausted", "model_unavailable", "timeout")
_CODES = {
    401: "unauthorized",
    403: "forbidden",
    413: "payload_too_large",
    429: "rate_limited",
    500: "internal_error",
    502: "model_unavailable",
    503: "model_unavailable",
    504: "timeout",
}


@dataclass(frozen=True)
class Refusal:
    """`is_stated` if the server gave the code itself. A gateway's status says less."""

    status: int
    code: str
    said: str
    is_stated: bool

    @classmethod
    def of(cls, status: int, body: bytes) -> "Refusal":
        try:
            return cls.within(js.parse(body), status)
        except AnimaticaError:
            return cls.within(None, status)

    @classmethod
    def within(cls, reply: object, status: int = 0) -> "Refusal":
        code, said = "", ""
        with suppress(AnimaticaError):  # not every failure comes in the protocol's envelope
            envelope = js.record(js.record(reply, "reply").get("error"), "error")
            code, said = str(envelope.get("code") or "")[:40], str(envelope.get("message") or "")
            details = js.record(envelope.get("details"), "details")
            for fault in js.records(details.get("errors"), "errors")[:1]:
                where = ".".join(map(str, js.items(fault.get("loc"), "loc")))
                said += f" ({where}: {fault.get('msg')})"
        return cls(status, code or _CODES.get(status, ""), said[:300], bool(code))

    @property
    def may_pass(self) -> bool:
        return self.code in _RETRYABLE

    @property
    def is_the_gateways(self) -> bool:
        return self.status >= 502 and not self.is_stated

    def error(self, server: str, cure: str = "") -> AnimaticaError:
        cure = cure or _CURES.get(self.code, "check that the URL is that of an MMCP server")
        status = f"{self.status or ''} {self.code}".strip() or "with no take"
        said = f": {self.said}" if self.said else ""
        explained = self.code == "invalid_request" and self.said  # it has too many causes to guess
        return AnimaticaError(f"{server} answered {status}{said}" + f"; {cure}" * (not explained))
