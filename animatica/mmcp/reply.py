"""A server's glTF reply as takes. Nothing in it is trusted: servers do not check what they send."""

import json

import numpy as np

from ..body.details import detail_joints
from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..formats.gltf.channels import Channel, read_channels
from ..formats.gltf.document import Document
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import Bools, Floats, checked, length
from ..motion.clip import checked_rate
from ..words import count, listed
from .refusals import Refusal
from .request import Request


def parse_takes(data: bytes, request: Request) -> list[Clip]:
    """One clip for each sample, on the request's skeleton, at the rate that was asked for."""
    try:
        return _takes(Document(data), request)
    except AnimaticaError as error:
        raise AnimaticaError(f"the server's reply is not a usable take: {error}") from error


def parse_batch(
    data: bytes, requests: list[Request], server: str
) -> list[list[Clip] | AnimaticaError]:
    """The requests of a batch fail singly."""
    try:
        results = js.records(js.record(js.parse(data), "it").get("results"), "results")
        if len(results) != len(requests):
            raise AnimaticaError(f"it has {count(len(results), 'result')}, not {len(requests)}")
    except AnimaticaError as error:
        raise AnimaticaError(f"the server's reply is not a usable batch: {error}") from error
    parsed: list[list[Clip] | AnimaticaError] = []
    for result, request in zip(results, requests, strict=True):
        try:
            if "gltf" not in result:
                raise Refusal.within(result).error(server)
            parsed.append(parse_takes(json.dumps(result["gltf"]).encode(), request))
        except AnimaticaError as error:
            parsed.append(error)
    return parsed


def _takes(document: Document, request: Request) -> list[Clip]:
    animations = document.all("animations")
    if len(animations) != request.samples:
        raise AnimaticaError(f"it has {count(len(animations), 'animation')}, not {request.samples}")
    names = request.skeleton.names
    nodes: dict[str, int] = {}
    for index, node in enumerate(document.all("nodes")):
        nodes.setdefault(str(node.get("name")), index)
    if missing := [name for name in names if name not in nodes]:
        raise AnimaticaError(f"it lacks the joints {listed(missing)}")
    _check_joints(document.all("nodes"), [nodes[name] for name in names], request.skeleton)

    motion = document.extension("MMCP_motion")
    fps = checked_rate(motion.get("fps", request.fps))
    samples = js.records(motion.get("samples", []), "samples")
    notes = [
        " ".join(str(note["message"]).split())
        for note in js.records(motion.get("notes") or [], "notes")
        if note.get("message")
    ]
    takes = []
    for number, animation in enumerate(animations):
        channels = read_channels(document, animation)
        sample = samples[number] if number < len(samples) else {}
        _check_length(list(channels.values()), sample.get("num_frames"), fps, request)
        take = _take(channels, [nodes[name] for name in names], request)
        takes.append(take.replace(contacts=_contacts(sample, take)).noting(*notes))
    return takes


def _check_joints(nodes: list[js.Json], own: list[int], skeleton: Skeleton) -> None:
    """Rotations that were made for other bones, under the same names, would be wrong on ours."""
    slack = 0.01 * skeleton.reach[0] + 1e-3
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        name, offset = skeleton.names[joint], nodes[own[joint]].get("translation")
        children = nodes[own[parent]].get("children")
        if isinstance(children, list) and own[joint] not in children:
            raise AnimaticaError(f"its joint {name!r} hangs from another than the rig's")
        rest = skeleton.offsets[joint]
        if offset is not None and length(checked(offset, "translation", (3,)) - rest) > slack:
            raise AnimaticaError(f"its joint {name!r} rests elsewhere than the rig's")


def _contacts(sample: js.Json, take: Clip) -> dict[str, Bools]:
    """They are a courtesy: any that do not fit the take are left out."""
    given = sample.get("foot_contacts")
    return {
        name: np.array([flag is True or flag == 1 for flag in flags])
        for name, flags in (given.items() if isinstance(given, dict) else ())
        if name in take.skeleton.names and isinstance(flags, list) and len(flags) == len(take)
    }


def _check_length(channels: list[Channel], stated: object, fps: float, request: Request) -> None:
    if not channels:
        raise AnimaticaError("its animation moves nothing")
    keyed = round(max(float(channel.times[-1]) for channel in channels) * fps) + 1
    # Thinned channels may stop early, but a channel with a key on every frame shows the length.
    dense = any(len(channel.times) == keyed > 2 for channel in channels)
    asked = (request.frames - 1) * fps / request.fps + 1
    lengths = [] if stated is None else [js.whole(stated, "num_frames")]
    if keyed > asked or (dense and stated is None):
        lengths.append(keyed)
    for frames in lengths:
        if abs(frames - asked) > 1:
            raise AnimaticaError(f"it has {frames} frames, not the {asked:.0f} asked for")


def _take(channels: dict[tuple[int, str], Channel], nodes: list[int], request: Request) -> Clip:
    skeleton = request.skeleton
    if (nodes[0], "translation") not in channels:
        raise AnimaticaError(f"it has no positions for the root joint {skeleton.names[0]!r}")
    times = np.arange(request.frames) / request.fps
    rotations = quat.identity(request.frames, len(skeleton))
    for joint, node in enumerate(nodes):
        if channel := channels.get((node, "rotation")):
            rotations[:, joint] = channel.at(times)
    translations = None
    if any((node, "translation") in channels for node in nodes[1:]):
        translations = np.repeat(skeleton.offsets[None], request.frames, axis=0)
        for joint, node in enumerate(nodes):
            if channel := channels.get((node, "translation")):
                translations[:, joint] = channel.at(times)

    # Fingers that were posed and come back at rest were ignored, and must not overwrite the rig's.
    details = frozenset(detail_joints(skeleton))
    unsaid = [
        sent.resting | (details - _at_rest(skeleton, sent.rotations, 1e-3))
        for sent in request.references
    ]
    ignored = frozenset().union(*unsaid) if unsaid else details
    return Clip(
        skeleton,
        quat.continuous(rotations),
        channels[nodes[0], "translation"].at(times),
        request.fps,
        translations,
        resting=ignored & _at_rest(skeleton, rotations, 1e-5),
        notes=request.notes,
    )


def _at_rest(skeleton: Skeleton, rotations: Floats, within: float) -> frozenset[str]:
    unmoved = np.abs(rotations[..., :3]).max(axis=(0, 2)) < within
    return frozenset(name for name, still in zip(skeleton.names, unmoved, strict=True) if still)
