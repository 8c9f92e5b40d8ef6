"""A server's error reply as one line: what it said, and what to do about it."""

from contextlib import suppress

from ..errors import AnimaticaError
from ..formats import json_fields as js
from .transport import Response

_LATER = "try again in a while"
_CURES = {
    "unknown_model": "choose one of the server's models",
    "unsupported_segment": "use the built-in engine, or a model that lists motion_reference",
    "retargeting_unsupported": "use the built-in engine, or a model that supports retargeting",
    "unknown_joint": "the model does not know this rig; use one that supports retargeting",
    "invalid_skeleton": "choose a root bone and bones that form one body",
    "invalid_request": "check the root bone and the bones being sent",
    "invalid_options": "send a shorter range, or ask for a shorter take",
    "payload_too_large": "send a shorter range or fewer bones",
    "schema_validation": "the server may speak an older MMCP; update it",
    "version_unsupported": "use a server that speaks MMCP 1.2 or a later 1.x",
    "unauthorized": "set ANIMATICA_TOKEN to a valid token",
    "forbidden": "this account may not use that model",
    "quota_exceeded": "the account's quota is used up",
    "rate_limited": _LATER,
    "resource_exhausted": _LATER,
    "model_unavailable": _LATER,
    "timeout": "ask for a shorter take",
    "internal_error": "see the server's log",
}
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


def refusal(response: Response, server: str) -> AnimaticaError:
    code, said = _CODES.get(response.status, ""), ""
    with suppress(AnimaticaError):  # not every failure comes in the protocol's envelope
        envelope = js.record(js.record(js.parse(response.body), "reply").get("error"), "error")
        code = str(envelope.get("code", code))[:40]
        said = str(envelope.get("message") or "")
        details = js.record(envelope.get("details"), "details")
        for fault in js.records(details.get("errors"), "errors")[:1]:
            where = ".".join(map(str, js.items(fault.get("loc"), "loc")))
            said += f" ({where}: {fault.get('msg')})"
    if 300 <= response.status < 400:
        cure = f"it has moved to {response.headers.get('Location', '')[:200]!r}, so use that URL"
    else:
        cure = _CURES.get(code, "check that the URL is that of an MMCP server")
    status = f"{response.status} {code}".strip()
    return AnimaticaError(f"{server} answered {status}{': ' if said else ''}{said[:300]}; {cure}")
