"""`reference.json`: one MMCP `motion_reference` segment with its own skeleton."""

from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from ..errors import AnimaticaError
from ..limits import check_size
from ..motion import Clip, Skeleton, quat
from ..motion.arrays import checked, dot
from ..notes import info
from ..words import listed
from . import json_fields as js
from .own_files import stated_kind
from .text import format_json_array

DECIMALS = 4
_MAX_NAME_LENGTH = 128  # the protocol's limit
_MAX_REST_ANGLE = 1e-3  # radians: a rest rotation below this counts as none


def decimals_for(skeleton: Skeleton) -> int:
    """The decimals to write: 4, or more if rounding could cost this rig 1 mm or 0.1 degrees."""
    # Each ancestor's rounding error swings a joint by its distance; the errors add as squares.
    positions = skeleton.rest_positions - skeleton.rest_positions[0]
    squares = dot(positions, positions)
    sums = np.column_stack([np.ones(len(positions)), positions, squares])
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        sums[joint] += sums[parent]
    depths, position_sums, square_sums = sums[:, 0], sums[:, 1:4], sums[:, 4]
    squared_distances = depths * squares - 2 * dot(positions, position_sums) + square_sums
    worst_mm = 0.25 * np.sqrt(max(float(squared_distances.max()), 1e-9))
    worst_tenths_of_a_degree = 0.21 * np.sqrt(depths.max())
    return DECIMALS + int(np.clip(np.ceil(np.log10(max(worst_mm, worst_tenths_of_a_degree))), 0, 4))


def estimated_size(frames: int, joints: int) -> int:
    """About how many bytes a reference takes, before it has been sampled."""
    return frames * (28 * joints + 24) + 130 * joints


def skeleton_json(skeleton: Skeleton) -> js.Json:
    """A skeleton in the protocol's form: each joint's name, parent and offset in metres."""
    if long := [name for name in skeleton.names if len(name) > _MAX_NAME_LENGTH]:
        raise AnimaticaError(
            f"joint {long[0][:40]!r}... has a name of over {_MAX_NAME_LENGTH} characters, "
            "which MMCP does not allow; shorten it"
        )
    offsets = (np.round(skeleton.offsets, length_decimals(skeleton, DECIMALS)) + 0.0).tolist()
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


def length_decimals(skeleton: Skeleton, decimals: int) -> int:
    """The decimals for lengths: `decimals`, or more if the rig is smaller than 0.1 m."""
    size = float(skeleton.reach[0]) or 1.0
    return decimals + int(np.clip(np.ceil(np.log10(0.1 / size)), 0, 4))


def encode(clip: Clip, duration_frames: int, decimals: int, with_skeleton: bool = True) -> bytes:
    """A clip as a `motion_reference` segment in compact JSON, without the joints that rest."""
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
        format_json_array(clip.root_positions, length_decimals(skeleton, decimals)),
        format_json_array(quat.continuous(rotations), decimals),
    )


def decode(data: bytes) -> Clip:
    """The clip in a JSON file: one reference segment, or a whole request's first reference."""
    if kind := stated_kind(data):
        raise AnimaticaError(f"it is a {kind} file, which holds no motion of its own")
    document = js.as_object(js.parse(data), "the file")
    if "segments" not in document:
        return parse_segment(document, None)
    segments = js.as_objects(document["segments"], "segments")
    references = [segment for segment in segments if segment.get("type") == "motion_reference"]
    if not references:
        raise AnimaticaError("this request has no motion_reference segment")
    skeleton = references[0].get("skeleton") or document.get("skeleton")
    clip = parse_segment(references[0], parse_skeleton(skeleton))
    if len(segments) > 1:
        text = f"Read the first reference of the request's {len(segments)} segments"
        return clip.noting(info("first_reference_read", text))
    return clip


def parse_skeleton(value: object) -> Skeleton:
    """The skeleton in the protocol's JSON object. Its rest rotations must be the identity."""
    joints = js.as_objects(js.as_object(value, "skeleton").get("joints"), "skeleton.joints")
    check_size(1, len(joints))
    names = [js.as_text(j.get("name"), f"skeleton.joints[{i}].name") for i, j in enumerate(joints)]
    index = {name: i for i, name in enumerate(names)}
    parents, offsets = [], []
    for name, joint in zip(names, joints, strict=True):
        parent = joint.get("parent")
        if parent is not None and js.as_text(parent, f"the parent of {name!r}") not in index:
            raise AnimaticaError(f"the parent of {name!r}, {parent!r}, is not in the skeleton")
        parents.append(-1 if parent is None else index[parent])
        offset = js.as_list(joint.get("rest_translation"), f"rest_translation of {name!r}")
        offsets.append(checked(offset, f"rest_translation of {name!r}", (3,)))
        rest = checked(
            joint.get("rest_rotation", quat.IDENTITY), f"rest_rotation of {name!r}", (4,)
        )
        if quat.angle(rest) > _MAX_REST_ANGLE:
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
    listing = js.as_list(segment.get("joint_names"), "joint_names")
    names = [js.as_text(name, f"joint_names[{i}]") for i, name in enumerate(listing)]
    if len(set(names)) < len(names):
        twice = {name for name in names if names.count(name) > 1}
        raise AnimaticaError(f"joint_names lists {listed(sorted(twice))} twice")
    columns = [skeleton.index(name) for name in names]
    if 0 not in columns:
        raise AnimaticaError(f"joint_names lacks the root joint {skeleton.names[0]!r}")

    frames = js.as_list(segment.get("rotations"), "rotations")
    check_size(len(frames), len(skeleton))
    for number, frame in enumerate(frames):
        if len(js.as_list(frame, f"rotations[{number}]")) != len(names):
            raise AnimaticaError(
                f"rotations[{number}] has {len(frame)} quaternions for {len(names)} joint_names"
            )
    rotations = quat.identity(len(frames), len(skeleton))
    rotations[:, columns] = checked(_stack_quaternions(frames), "rotations", (None, len(names), 4))
    root = js.as_list(segment.get("root_positions"), "root_positions")
    duration = js.as_whole(segment.get("duration_frames", 0), "duration_frames")
    return Clip(
        skeleton,
        rotations,
        checked(root, "root_positions", (len(frames), 3)),
        js.as_number(segment.get("fps"), "fps"),
        resting=frozenset(skeleton.names) - set(names),
        duration_frames=None if duration in (0, len(frames)) else duration,
    )


def _stack_quaternions(frames: list[Any]) -> Any:
    """Nested lists as an array (T, J, 4), at twice numpy's speed. Faulty ones are unchanged."""
    with suppress(TypeError, ValueError, OverflowError):
        quaternions = list(chain.from_iterable(frames))
        if set(map(type, quaternions)) == {list} and set(map(len, quaternions)) == {4}:
            return np.fromiter(chain.from_iterable(quaternions), float).reshape(len(frames), -1, 4)
    return frames
