"""A server's reply as takes, notes or an error. None of it is trusted: servers do not check it."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..errors import AnimaticaError
from ..files import prefix_errors
from ..formats import json_fields as js
from ..formats.gltf.channels import Channel, read_channels
from ..formats.gltf.document import Document
from ..formats.own_files import list_of, vector_of
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import Bools, checked, length
from ..motion.clip import checked_rate
from ..notes import FRAMES, LEVELS, OPTIONS, Level, Note
from ..shots.engine import Request
from ..shots.shot import ShotSpec
from ..words import count, listed

_RETRYABLE = ("rate_limited", "resource_exhausted", "model_unavailable", "timeout")
_CURES = dict.fromkeys(_RETRYABLE, "try again in a while") | {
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
    "timeout": "ask for a shorter take",
    "internal_error": "see the server's log",
}
_CODE_OF_STATUS = {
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
class ErrorReply:
    """A server's refusal. If it gave no code, `code` is the usual one for the HTTP status."""

    status: int  # 0 for one result of a batch
    code: str
    message: str
    has_own_code: bool

    @classmethod
    def parse(cls, body: bytes, status: int = 0) -> "ErrorReply":
        code, message = "", ""
        with suppress(AnimaticaError):  # not every failure comes in the protocol's envelope
            error = js.as_object(js.as_object(js.parse(body), "reply").get("error"), "error")
            code, message = str(error.get("code") or "")[:40], str(error.get("message") or "")
            details = js.as_object(error.get("details"), "details")
            for fault in js.as_objects(details.get("errors"), "errors")[:1]:
                where = ".".join(map(str, js.as_list(fault.get("loc"), "loc")))
                message += f" ({where}: {fault.get('msg')})"
        return cls(status, code or _CODE_OF_STATUS.get(status, ""), message[:300], bool(code))

    @property
    def is_retryable(self) -> bool:
        return self.code in _RETRYABLE

    def describe(self, server: str, cure: str = "") -> str:
        """One line with what the server said, and `cure` or else the usual one for the code."""
        status_and_code = f"{self.status or ''} {self.code}".strip()
        line = f"{server} answered {status_and_code or 'with no take'}"
        if self.message:
            line += f": {self.message}"
            if self.code == "invalid_request":  # it has too many causes to guess a cure
                return line
        cure = cure or _CURES.get(self.code, "check that the URL is that of an MMCP server")
        return f"{line}; {cure}"


def encode_notes(takes: list[Clip]) -> list[js.Json]:
    """The takes' notes in the protocol's form, plus our fields and the samples that each is on."""
    entries: list[js.Json] = []
    samples: list[list[int]] = []
    for number, take in enumerate(takes):
        for note in dict.fromkeys(take.notes):
            # Notes with the same text may differ in their figures, so whole entries are compared.
            entry = note.as_json() | {
                "severity": "info" if note.level == "info" else "warning",
                "template": note.template,
                "figures": {name: x for name, x in note.figures.items() if math.isfinite(x)},
            }
            if entry not in entries:
                entries.append(entry)
                samples.append([])
            samples[entries.index(entry)].append(number)
    return [entry | {"samples": on} for entry, on in zip(entries, samples, strict=True)]


def _parse_notes(entries: list[js.Json], sample: int) -> tuple[Note, ...]:
    """The notes on one sample. A note that names no samples is on all of them."""
    return tuple(
        _parse_note(entry)
        for entry in entries
        if entry.get("message")
        and (not isinstance(entry.get("samples"), list) or sample in entry["samples"])
    )


def _parse_note(entry: js.Json) -> Note:
    """A note with all its fields if they are valid and spell its message, else with its code."""
    message = _one_line(str(entry["message"]).replace(FRAMES, "").replace(OPTIONS, ""))
    code = _one_line(entry["code"])[:64] if isinstance(entry.get("code"), str) else ""
    with suppress(AnimaticaError, ValueError):
        figures = js.as_object(entry.get("figures"), "figures")
        note = Note(
            _one_line(js.as_text(entry.get("template"), "template")),
            code or "other",
            LEVELS[LEVELS.index(entry.get("level"))],
            joints=list_of(js.as_text)(entry.get("joints"), "joints"),
            frames=list_of(vector_of(2, js.as_whole))(entry.get("frames"), "frames"),
            figures={name: js.as_number(value, name) for name, value in figures.items()},
            options=list_of(js.as_text)(entry.get("options"), "options"),
        )
        if note == message:
            return note
    level: Level = "info" if entry.get("severity") == "info" else "warning"
    return Note(message, code or "other", level)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def parse_takes(data: bytes, request: Request) -> list[Clip]:
    """One clip for each sample of a glTF or GLB reply, on the request's skeleton and rate."""
    with prefix_errors("the server's reply is not a usable take"):
        return _read_takes(Document(data), request.shot, request.options.samples)


def _read_takes(document: Document, shot: ShotSpec, sample_count: int) -> list[Clip]:
    animations = document.all("animations")
    if len(animations) != sample_count:
        raise AnimaticaError(f"it has {count(len(animations), 'animation')}, not {sample_count}")
    nodes = _joint_nodes(document.all("nodes"), shot.skeleton)
    motion = document.extension("MMCP_motion")
    fps = checked_rate(motion.get("fps", shot.fps))
    samples = js.as_objects(motion.get("samples", []), "samples")
    notes = js.as_objects(motion.get("notes") or [], "notes")
    takes = []
    for number, animation in enumerate(animations):
        channels = read_channels(document, animation)
        sample = samples[number] if number < len(samples) else {}
        _check_length(list(channels.values()), sample.get("num_frames"), fps, shot)
        take = _sample_channels(channels, nodes, shot)
        contacts = _parse_contacts(sample, take)
        takes.append(take.replace(contacts=contacts, notes=_parse_notes(notes, number)))
    return takes


def _joint_nodes(nodes: list[js.Json], skeleton: Skeleton) -> list[int]:
    """The index of each joint's glTF node. Raises if a node has another parent or rest offset.

    Rotations that were made for other bones, under the same names, would be wrong on ours.
    """
    by_name: dict[str, int] = {}
    for index, node in enumerate(nodes):
        by_name.setdefault(str(node.get("name")), index)
    if missing := [name for name in skeleton.names if name not in by_name]:
        raise AnimaticaError(f"it lacks the joints {listed(missing)}")
    indices = [by_name[name] for name in skeleton.names]
    tolerance = 0.01 * skeleton.reach[0] + 1e-3  # metres: 1% of the rig's size, and a millimetre
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        name, offset = skeleton.names[joint], nodes[indices[joint]].get("translation")
        children = nodes[indices[parent]].get("children")
        if isinstance(children, list) and indices[joint] not in children:
            raise AnimaticaError(f"its joint {name!r} hangs from another than the rig's")
        rest = skeleton.offsets[joint]
        if offset is not None and length(checked(offset, "translation", (3,)) - rest) > tolerance:
            raise AnimaticaError(f"its joint {name!r} rests elsewhere than the rig's")
    return indices


def _parse_contacts(sample: js.Json, take: Clip) -> dict[str, Bools]:
    """A sample's foot contacts (T,) by joint name. Any that do not fit the take are left out."""
    given = sample.get("foot_contacts")
    if not isinstance(given, dict):
        return {}
    return {
        name: np.array([flag == 1 for flag in flags])
        for name, flags in given.items()
        if name in take.skeleton.names and isinstance(flags, list) and len(flags) == len(take)
    }


def _check_length(channels: list[Channel], stated: object, fps: float, shot: ShotSpec) -> None:
    """Refuse an animation whose keys or `stated` frame count at `fps` miss the shot's length."""
    if not channels:
        raise AnimaticaError("its animation moves nothing")
    keyed = round(max(float(channel.times[-1]) for channel in channels) * fps) + 1
    # Thinned channels may stop early, but a channel with a key on every frame shows the length.
    is_dense = any(len(channel.times) == keyed > 2 for channel in channels)
    asked = (shot.frames - 1) * fps / shot.fps + 1
    lengths = [] if stated is None else [js.as_whole(stated, "num_frames")]
    if keyed > asked or (is_dense and stated is None):
        lengths.append(keyed)
    for frames in lengths:
        if abs(frames - asked) > 1:
            raise AnimaticaError(f"it has {frames} frames, not the {asked:.0f} asked for")


def _sample_channels(
    channels: dict[tuple[int, str], Channel], nodes: list[int], shot: ShotSpec
) -> Clip:
    """The clip that glTF channels give on the shot's frames. `nodes` has each joint's node."""
    skeleton, times = shot.skeleton, np.arange(shot.frames) / shot.fps
    if (nodes[0], "translation") not in channels:
        raise AnimaticaError(f"it has no positions for the root joint {skeleton.names[0]!r}")
    rotations, translations = quat.identity(len(times), len(skeleton)), None
    if any((node, "translation") in channels for node in nodes[1:]):
        translations = np.repeat(skeleton.offsets[None], len(times), axis=0)
    for joint, node in enumerate(nodes):
        if channel := channels.get((node, "rotation")):
            rotations[:, joint] = channel.at(times)
        if translations is not None and (channel := channels.get((node, "translation"))):
            translations[:, joint] = channel.at(times)
    root_positions = channels[nodes[0], "translation"].at(times)
    return Clip(skeleton, rotations, root_positions, shot.fps, translations)
