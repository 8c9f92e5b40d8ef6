"""The protocol's constraints as `Directions`."""

from typing import Any

import numpy as np

from ..errors import AnimaticaError
from ..formats import json_fields as js
from ..motion import Skeleton, quat
from ..motion.arrays import Floats, Ints, checked, length, unit
from ..synthesis.directions import Directions, KeyPose, Pin, RootPath

KINDS = ("root_path", "pose_keyframe", "effector_target", "ground_height")


def parse(constraints: object, skeleton: Skeleton, frames: int) -> Directions:
    paths, poses, pins, ground = [], [], [], []
    for number, entry in enumerate(js.records(constraints or [], "constraints")):
        where = f"constraints[{number}]"
        if entry.get("type") == "root_path":
            paths.append(_path(entry, where, frames))
        elif entry.get("type") == "pose_keyframe":
            poses.append(_pose(entry, where, skeleton, frames))
        elif entry.get("type") == "effector_target":
            pins.append(_pin(entry, where, skeleton, frames))
        elif entry.get("type") == "ground_height":
            ground.append(checked(entry["points"], f"{where}.points", (None, 3))[:, [0, 2, 1]])
        else:
            raise AnimaticaError(f"{where} is of no known type")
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
        checked(entry["positions_xz"], f"{where}.positions_xz", (len(frames), 2)), 1, 0.0, axis=1
    )
    return RootPath(
        frames,
        places,
        None if headings is None else checked(headings, f"{where}.heading_radians", (len(frames),)),
    )


def _pose(entry: js.Json, where: str, skeleton: Skeleton, total: int) -> KeyPose:
    given = js.record(entry.get("joint_rotations"), f"{where}.joint_rotations")
    if entry.get("fill_mode") == "rest":
        given = dict.fromkeys(skeleton.names, quat.IDENTITY) | given
    names, root = sorted(given, key=skeleton.index), entry.get("root_position")
    return KeyPose(
        js.whole(entry.get("frame"), f"{where}.frame", total),
        np.array([skeleton.index(name) for name in names]),
        _rotations([given[name] for name in names], f"{where}.joint_rotations", len(names)),
        None if root is None else checked(root, f"{where}.root_position", (3,)),
    )


def _pin(entry: js.Json, where: str, skeleton: Skeleton, total: int) -> Pin:
    given, rotations = _frames(entry, where, total), entry.get("rotations")
    frames, rows = np.unique(given, return_index=True)
    return Pin(
        skeleton.index(js.text(entry.get("joint"), f"{where}.joint")),
        frames,
        checked(entry["positions"], f"{where}.positions", (len(given), 3))[rows],
        None
        if rotations is None
        else _rotations(rotations, f"{where}.rotations", len(given))[rows],
    )
