"""The protocol's constraints as `Directions`, and back."""

from typing import Any

import numpy as np

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..motion import Skeleton, quat
from ..motion.arrays import Floats, Ints, checked, length, unit
from ..synthesis.directions import Directions, KeyPose, Pin, RootPath
from ..words import listed

_KEYS = {
    "root_path": ("frames", "positions_xz", "heading_radians"),
    "pose_keyframe": ("frame", "joint_rotations", "root_position", "fill_mode"),
    "effector_target": ("joint", "frames", "positions", "rotations"),
    "ground_height": ("points",),
}
KINDS = tuple(_KEYS)


def parse(constraints: object, skeleton: Skeleton, frames: int) -> Directions:
    paths, poses, pins, ground = [], [], [], []
    entries = js.records(constraints or [], "constraints")
    for number, entry in enumerate(entries):
        kind = str(entry.get("type"))[:40]
        where = f"constraints[{number}]" if len(entries) > 1 else kind
        js.only(entry, ("type", *_KEYS.get(kind, entry)))
        if entry.get("type") == "root_path":
            paths.append(_path(entry, where, frames))
        elif entry.get("type") == "pose_keyframe":
            poses.append(_pose(entry, where, skeleton, frames))
        elif entry.get("type") == "effector_target":
            pins.append(_pin(entry, where, skeleton, frames))
        elif entry.get("type") == "ground_height":
            ground.append(
                checked(entry.get("points", ()), f"{where}.points", (None, 3))[:, [0, 2, 1]]
            )
        else:
            raise AnimaticaError(f"a constraint's type is one of {listed(KINDS)}, not {kind!r}")
    return Directions(
        tuple(paths), tuple(poses), tuple(pins), np.concatenate(ground) if ground else None
    )


def _frames(entry: js.Json, where: str, total: int) -> Ints:
    return np.array(
        [js.whole(n, f"{where}.frames", total) for n in js.items(entry.get("frames"), "frames")],
        int,
    )


def _rotations(values: Any, where: str, count: int) -> Floats:
    rotations = checked(values, where, (count, 4))
    if length(rotations).min() < 1e-6:
        raise AnimaticaError(f"{where} has one that is all zeros, which is no rotation")
    return unit(rotations)


def _path(entry: js.Json, where: str, total: int) -> RootPath:
    frames, headings = _frames(entry, where, total), entry.get("heading_radians")
    places = np.insert(
        checked(entry.get("positions_xz", ()), f"{where}.positions_xz", (len(frames), 2)),
        1,
        0.0,
        axis=1,
    )
    if not len(frames) or (np.diff(frames) <= 0).any():
        raise AnimaticaError(f"{where}.frames must rise")
    return RootPath(
        frames,
        places,
        None if headings is None else checked(headings, f"{where}.heading_radians", (len(frames),)),
    )


def _pose(entry: js.Json, where: str, skeleton: Skeleton, total: int) -> KeyPose:
    given = js.record(entry.get("joint_rotations"), f"{where}.joint_rotations")
    if entry.get("fill_mode") == "rest":
        given = dict.fromkeys(skeleton.names, quat.IDENTITY) | given
    if not given:
        raise AnimaticaError(f"{where}.joint_rotations is empty")
    names, root = sorted(given, key=skeleton.index), entry.get("root_position")
    return KeyPose(
        js.whole(entry.get("frame"), f"{where}.frame", total),
        np.array([skeleton.index(name) for name in names]),
        _rotations([given[name] for name in names], f"{where}.joint_rotations", len(names)),
        None if root is None else checked(root, f"{where}.root_position", (3,)),
    )


def _pin(entry: js.Json, where: str, skeleton: Skeleton, total: int) -> Pin:
    given, rotations = _frames(entry, where, total), entry.get("rotations")
    if not len(given):
        raise AnimaticaError(f"{where}.frames is empty")
    frames, rows = np.unique(given, return_index=True)
    return Pin(
        skeleton.index(js.text(entry.get("joint"), f"{where}.joint")),
        frames,
        checked(entry.get("positions", ()), f"{where}.positions", (len(given), 3))[rows],
        None
        if rotations is None
        else _rotations(rotations, f"{where}.rotations", len(given))[rows],
    )


def encode(directions: Directions, skeleton: Skeleton) -> list[js.Json]:
    def numbers(values: Floats) -> Any:
        return (np.round(values, 6) + 0.0).tolist()

    entries: list[js.Json] = []
    for path in directions.paths:
        entry = {"frames": path.frames.tolist(), "positions_xz": numbers(path.places[:, ::2])}
        if path.headings is not None:
            entry["heading_radians"] = numbers(path.headings)
        entries.append({"type": "root_path"} | entry)
    for pose in directions.poses:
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
    for pin in directions.pins:
        entry = {"frames": pin.frames.tolist(), "positions": numbers(pin.places)}
        if pin.rotations is not None:
            entry["rotations"] = numbers(pin.rotations)
        entries.append({"type": "effector_target", "joint": skeleton.names[pin.joint]} | entry)
    if directions.ground is not None:
        points = np.round(directions.ground[:, [0, 2, 1]], 3)
        entries.append({"type": "ground_height", "points": numbers(points)})
    return entries


def kinds_in(directions: Directions) -> list[str]:
    used = directions.paths, directions.poses, directions.pins, directions.ground is not None
    return [kind for kind, given in zip(KINDS, used, strict=True) if given]
