"""`reference.json`: one MMCP `motion_reference` segment with its own skeleton."""

from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from ..errors import AnimaticaError
from ..limits import check_size
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import checked, dot
from ..words import listed
from . import digits
from . import json_fields as js

DECIMALS = 4
_LONGEST_NAME = 128


def decimals_for(skeleton: Skeleton) -> int:
    """Four, unless the rig is so large or deep that rounding could cost 1 mm or 0.1 degrees."""
    # Each ancestor's rounding error swings a joint by its distance; the errors add as squares.
    places = skeleton.rest_positions - skeleton.rest_positions[0]
    sums = np.column_stack([np.ones(len(places)), places, dot(places, places)])
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        sums[joint] += sums[parent]
    levers = sums[:, 0] * dot(places, places) - 2 * dot(places, sums[:, 1:4]) + sums[:, 4]
    worst_mm = 0.25 * np.sqrt(max(float(levers.max()), 1e-9))
    worst_tenths_of_a_degree = 0.21 * np.sqrt(sums[:, 0].max())
    return DECIMALS + int(np.clip(np.ceil(np.log10(max(worst_mm, worst_tenths_of_a_degree))), 0, 4))


def estimated_size(frames: int, joints: int) -> int:
    """About how many bytes a reference takes, before it has been sampled."""
    return frames * (28 * joints + 24) + 130 * joints


def skeleton_json(skeleton: Skeleton) -> js.Json:
    if long := [name for name in skeleton.names if len(name) > _LONGEST_NAME]:
        raise AnimaticaError(
            f"joint {long[0][:40]!r}... has a name of over {_LONGEST_NAME} characters, "
            "which MMCP does not allow; shorten it"
        )
    offsets = (np.round(skeleton.offsets, _length_decimals(skeleton, DECIMALS)) + 0.0).tolist()
    return {
        "joints": [
            {
                "name": name,
                "parent": skeleton.names[parent] if parent >= 0 else None,
                "rest_translation": offset,
                "rest_rotation": [0.0, 0.0, 0.0, 1.0],
            }
            for name, parent, offset in zip(skeleton.names, skeleton.parents, offsets, strict=True)
        ]
    }


def _length_decimals(skeleton: Skeleton, decimals: int) -> int:
    """More for a rig so small that a tenth of a millimetre would bend its bones."""
    size = float(skeleton.reach[0]) or 1.0
    return decimals + int(np.clip(np.ceil(np.log10(0.1 / size)), 0, 4))


def encode(clip: Clip, duration_frames: int, decimals: int, with_skeleton: bool = True) -> bytes:
    """The segment as compact JSON. Joints that rest are left out of `joint_names`."""
    if len(clip) < 2:
        raise AnimaticaError("a reference needs at least 2 frames, and this has 1; widen the range")
    skeleton = clip.skeleton
    sent = [j for j, name in enumerate(skeleton.names) if j == 0 or name not in clip.resting]
    fields: js.Json = {
        "type": "motion_reference",
        "duration_frames": duration_frames,
        "fps": clip.fps,
        "joint_names": [skeleton.names[joint] for joint in sent],
    }
    if with_skeleton:
        fields["skeleton"] = skeleton_json(skeleton)
    rotations = clip.rotations if len(sent) == len(skeleton) else clip.rotations[:, sent]
    return b'%b,"root_positions":%b,"rotations":%b}' % (
        js.compact(fields)[:-1],
        digits.json_array(clip.root_positions, _length_decimals(skeleton, decimals)),
        digits.json_array(quat.continuous(rotations), decimals),
    )


def decode(data: bytes) -> Clip:
    """The clip in a segment, or in a whole request's first reference."""
    if kind := js.own_kind(data):
        raise AnimaticaError(f"it is a {kind} file, which holds no motion of its own")
    document = js.record(js.parse(data), "the file")
    if "segments" not in document:
        return parse_segment(document, None)
    segments = js.records(document["segments"], "segments")
    references = [segment for segment in segments if segment.get("type") == "motion_reference"]
    if not references:
        raise AnimaticaError("this request has no motion_reference segment")
    own = references[0].get("skeleton") or document.get("skeleton")
    clip = parse_segment(references[0], parse_skeleton(own))
    if len(segments) > 1:
        return clip.noting(f"Read the first reference of the request's {len(segments)} segments")
    return clip


def parse_skeleton(value: object) -> Skeleton:
    joints = js.records(js.record(value, "skeleton").get("joints"), "skeleton.joints")
    check_size(1, len(joints))
    names = [js.text(j.get("name"), f"skeleton.joints[{i}].name") for i, j in enumerate(joints)]
    index = {name: i for i, name in enumerate(names)}
    parents, offsets = [], []
    for name, joint in zip(names, joints, strict=True):
        parent = joint.get("parent")
        if parent is not None and js.text(parent, f"the parent of {name!r}") not in index:
            raise AnimaticaError(f"the parent of {name!r}, {parent!r}, is not in the skeleton")
        parents.append(-1 if parent is None else index[parent])
        place = js.items(joint.get("rest_translation"), f"rest_translation of {name!r}")
        offsets.append(checked(place, f"rest_translation of {name!r}", (3,)))
        rest = checked(
            joint.get("rest_rotation", quat.IDENTITY), f"rest_rotation of {name!r}", (4,)
        )
        if quat.angle(rest) > 1e-3:
            raise AnimaticaError(
                f"joint {name!r} has a rest_rotation other than [0, 0, 0, 1], which servers read "
                "in different ways; fold it into the rotations"
            )
    return Skeleton(names, parents, offsets)


def parse_segment(segment: js.Json, skeleton: Skeleton | None) -> Clip:
    """A segment's clip, on its own skeleton if it has one, else on the given one."""
    if segment.get("type") != "motion_reference":
        raise AnimaticaError('not a reference: its "type" must be "motion_reference"')
    if skeleton is None or segment.get("skeleton") is not None:
        skeleton = parse_skeleton(segment.get("skeleton"))
    listing = js.items(segment.get("joint_names"), "joint_names")
    names = [js.text(name, f"joint_names[{i}]") for i, name in enumerate(listing)]
    if len(set(names)) < len(names):
        twice = {name for name in names if names.count(name) > 1}
        raise AnimaticaError(f"joint_names lists {listed(sorted(twice))} twice")
    columns = [skeleton.index(name) for name in names]
    if 0 not in columns:
        raise AnimaticaError(f"joint_names lacks the root joint {skeleton.names[0]!r}")

    frames = js.items(segment.get("rotations"), "rotations")
    check_size(len(frames), len(skeleton))
    for number, frame in enumerate(frames):
        if len(js.items(frame, f"rotations[{number}]")) != len(names):
            raise AnimaticaError(
                f"rotations[{number}] has {len(frame)} quaternions for {len(names)} joint_names"
            )
    rotations = quat.identity(len(frames), len(skeleton))
    rotations[:, columns] = checked(_stacked(frames), "rotations", (None, len(names), 4))
    root = js.items(segment.get("root_positions"), "root_positions")
    duration = js.whole(segment.get("duration_frames", 0), "duration_frames")
    return Clip(
        skeleton,
        rotations,
        checked(root, "root_positions", (len(frames), 3)),
        js.number(segment.get("fps"), "fps"),
        resting=frozenset(skeleton.names) - set(names),
        duration_frames=None if duration in (0, len(frames)) else duration,
    )


def _stacked(frames: list[Any]) -> Any:
    """Frames of quaternions as an array, at twice numpy's pace; if they are faulty, as they are."""
    with suppress(TypeError, ValueError, OverflowError):
        every = list(chain.from_iterable(frames))
        if set(map(type, every)) == {list} and set(map(len, every)) == {4}:
            return np.fromiter(chain.from_iterable(every), float).reshape(len(frames), -1, 4)
    return frames
