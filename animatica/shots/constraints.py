"""Constraints to and from their JSON form, which shot files and MMCP requests share."""

from typing import Any

import numpy as np

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..motion import Skeleton, quat
from ..motion.arrays import Floats, Ints, checked, length, unit
from ..synthesis.constraints import Constraints, KeyPose, Pin, RootPath
from ..words import listed

_KEYS = {
    "root_path": ("frames", "positions_xz", "heading_radians"),
    "pose_keyframe": ("frame", "joint_rotations", "root_position", "fill_mode"),
    "effector_target": ("joint", "frames", "positions", "rotations"),
    "ground_height": ("points",),
}
CONSTRAINT_KINDS = tuple(_KEYS)
_SWAP_Y_Z = [0, 2, 1]  # in JSON, a ground point is x, z, height


def constraint_kinds(constraints: Constraints) -> list[str]:
    """Those of `CONSTRAINT_KINDS` that are in use."""
    used = constraints.paths, constraints.poses, constraints.pins, constraints.ground is not None
    return [kind for kind, is_used in zip(CONSTRAINT_KINDS, used, strict=True) if is_used]


def parse_constraints(document: object, skeleton: Skeleton, total_frames: int) -> Constraints:
    """The constraints in a JSON list, checked against a shot's skeleton and length."""
    paths, poses, pins, ground = [], [], [], []
    entries = js.as_objects(document or [], "constraints")
    for number, entry in enumerate(entries):
        kind = str(entry.get("type"))[:40]
        if kind not in _KEYS:
            kinds = listed(CONSTRAINT_KINDS)
            raise AnimaticaError(f"a constraint's type is one of {kinds}, not {kind!r}")
        js.refuse_unknown_keys(entry, ("type", *_KEYS[kind]))
        where = f"constraints[{number}]" if len(entries) > 1 else kind
        if kind == "root_path":
            paths.append(_parse_path(entry, where, total_frames))
        elif kind == "pose_keyframe":
            poses.append(_parse_pose(entry, where, skeleton, total_frames))
        elif kind == "effector_target":
            pins.append(_parse_pin(entry, where, skeleton, total_frames))
        else:
            ground.append(checked(entry.get("points", ()), f"{where}.points", (None, 3)))
    points = np.concatenate(ground)[:, _SWAP_Y_Z] if ground else None
    return Constraints(tuple(paths), tuple(poses), tuple(pins), points)


def _parse_frames(entry: js.Json, where: str, total_frames: int) -> Ints:
    frames = js.as_list(entry.get("frames"), "frames")
    return np.array([js.as_whole(frame, f"{where}.frames", total_frames) for frame in frames], int)


def _parse_rotations(values: Any, where: str, count: int) -> Floats:
    """Unit quaternions (count, 4) from JSON lists. `where` names them in an error."""
    rotations = checked(values, where, (count, 4))
    if length(rotations).min() < 1e-6:
        raise AnimaticaError(f"{where} has one that is all zeros, which is no rotation")
    return unit(rotations)


def _parse_path(entry: js.Json, where: str, total_frames: int) -> RootPath:
    frames, headings = _parse_frames(entry, where, total_frames), entry.get("heading_radians")
    xz = checked(entry.get("positions_xz", ()), f"{where}.positions_xz", (len(frames), 2))
    if not len(frames) or (np.diff(frames) <= 0).any():
        raise AnimaticaError(f"{where}.frames must rise")
    if headings is not None:
        headings = checked(headings, f"{where}.heading_radians", (len(frames),))
    return RootPath(frames, np.insert(xz, 1, 0.0, axis=1), headings)


def _parse_pose(entry: js.Json, where: str, skeleton: Skeleton, total_frames: int) -> KeyPose:
    given = js.as_object(entry.get("joint_rotations"), f"{where}.joint_rotations")
    if entry.get("fill_mode") == "rest":
        given = dict.fromkeys(skeleton.names, quat.IDENTITY) | given
    if not given:
        raise AnimaticaError(f"{where}.joint_rotations is empty")
    names, root = sorted(given, key=skeleton.index), entry.get("root_position")
    return KeyPose(
        js.as_whole(entry.get("frame"), f"{where}.frame", total_frames),
        np.array([skeleton.index(name) for name in names]),
        _parse_rotations([given[name] for name in names], f"{where}.joint_rotations", len(names)),
        None if root is None else checked(root, f"{where}.root_position", (3,)),
    )


def _parse_pin(entry: js.Json, where: str, skeleton: Skeleton, total_frames: int) -> Pin:
    given, rotations = _parse_frames(entry, where, total_frames), entry.get("rotations")
    if not len(given):
        raise AnimaticaError(f"{where}.frames is empty")
    frames, rows = np.unique(given, return_index=True)
    joint = skeleton.index(js.as_text(entry.get("joint"), f"{where}.joint"))
    positions = checked(entry.get("positions", ()), f"{where}.positions", (len(given), 3))
    if rotations is not None:
        rotations = _parse_rotations(rotations, f"{where}.rotations", len(given))[rows]
    return Pin(joint, frames, positions[rows], rotations)


def encode_constraints(constraints: Constraints, skeleton: Skeleton) -> list[js.Json]:
    """The constraints as a JSON list, to 6 decimals. Ground points are to the millimetre."""

    def numbers(values: Floats, decimals: int = 6) -> Any:
        return (np.round(values, decimals) + 0.0).tolist()  # adding 0.0 turns -0.0 into 0.0

    entries: list[js.Json] = []
    for path in constraints.paths:
        entry = {"frames": path.frames.tolist(), "positions_xz": numbers(path.positions[:, ::2])}
        if path.headings is not None:
            entry["heading_radians"] = numbers(path.headings)
        entries.append({"type": "root_path"} | entry)
    for pose in constraints.poses:
        names = [skeleton.names[joint] for joint in pose.joints]
        entry = {
            "frame": pose.frame,
            "joint_rotations": dict(zip(names, numbers(pose.rotations), strict=True)),
            # With every joint named both modes mean the same, but Kimodo holds only this one whole.
            "fill_mode": "rest" if len(names) == len(skeleton) else "generate",
        }
        if pose.root is not None:
            entry["root_position"] = numbers(pose.root)
        entries.append({"type": "pose_keyframe"} | entry)
    for pin in constraints.pins:
        entry = {"frames": pin.frames.tolist(), "positions": numbers(pin.positions)}
        if pin.rotations is not None:
            entry["rotations"] = numbers(pin.rotations)
        entries.append({"type": "effector_target", "joint": skeleton.names[pin.joint]} | entry)
    if constraints.ground is not None:
        points = numbers(constraints.ground[:, _SWAP_Y_Z], decimals=3)
        entries.append({"type": "ground_height", "points": points})
    return entries
