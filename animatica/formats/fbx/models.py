"""An FBX's models: their transforms, and the armatures that Blender's importer makes of them."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...limits import check_size
from ...motion import euler, quat
from ...motion.arrays import Floats, Ints, unit
from ...motion.resample import values_at
from ..source import unique_names
from .document import Document, FbxObject, numbers, properties
from .records import damaged
from .takes import TRANSFORMS, FbxTake, transform_channels

# By the value of RotationOrder. FBX names the axis that is applied first, so these are its names
# reversed. The last is "spheric XYZ", which the importer takes as XYZ.
_ORDERS = ("ZYX", "YZX", "XZY", "ZXY", "YXZ", "XYZ", "ZYX")
_BONE_KINDS = (b"LimbNode", b"Limb")
_ARMATURE_KINDS = (b"Null", b"Root")
_MAX_NAME_BYTES = 63  # in Blender
_HASH_DIGITS = 7  # of a longer name's SHA-1, with which the importer ends what is left of it


class Transform:
    """How a model's 9 channel values, with angles in degrees, make its local transform."""

    def __init__(self, document: Document, model: FbxObject) -> None:
        found = document.template(b"Model") | properties(model.record)
        self.channels = transform_channels(model)
        defaults = zip(TRANSFORMS, (0, 0, 1), strict=True)
        self.static = np.concatenate([numbers(found, name, *[x] * 3) for name, x in defaults])
        self._rotation_offset, self._rotation_pivot, self._scale_offset, self._scale_pivot = (
            numbers(found, name, 0, 0, 0)
            for name in (b"RotationOffset", b"RotationPivot", b"ScalingOffset", b"ScalingPivot")
        )
        if not numbers(found, b"RotationActive", 0)[0]:
            found = {}
        self._order = _ORDERS[int(numbers(found, b"RotationOrder", 0)[0]) % len(_ORDERS)]
        self._axes = ["XYZ".index(axis) for axis in self._order]
        self._pre, self._post = (
            euler.to_quat(np.radians(numbers(found, name, 0, 0, 0))[::-1], "ZYX")
            for name in (b"PreRotation", b"PostRotation")
        )

    def rotations(self, angles: Floats) -> Floats:
        """The local rotations (T, 4) for the values (T, 3) of the rotation channels."""
        own = euler.to_quat(np.radians(angles[:, self._axes]), self._order)
        return quat.mul(quat.mul(self._pre, own), quat.inv(self._post))

    def angles(self, rotations: Floats, near: Floats) -> Floats:
        """The inverse of `rotations`: the values (T, 3) nearest to `near` (T, 3).

        Given just one row (3,), they start near that and go on with no jump.
        """
        own = quat.mul(quat.mul(quat.inv(self._pre), rotations), self._post)
        solve = euler.nearest if near.ndim == 2 else euler.curves_from
        angles = solve(own, self._order, np.radians(near[..., self._axes]))
        return np.degrees(angles)[:, np.argsort(self._axes)]

    def pivot_shift(self, rotations: Floats, scales: Floats) -> Floats:
        """What the pivots add (T, 3) to the translation channels, given the rest of the pose."""
        scaled = self._scale_offset + self._scale_pivot * (1 - scales) - self._rotation_pivot
        return self._rotation_offset + self._rotation_pivot + quat.rotate(rotations, scaled)

    def values(self, take: FbxTake, times: Ints) -> Floats:
        """The channels' values (T, 9) at these times, on straight lines between the keys."""
        key_times = take.key_times(self.channels)
        values = np.tile(self.static, (len(times), 1))
        for column, channel in enumerate(self.channels):
            if keys := take.keys.get(channel):
                at_keys = keys.at(key_times, before=self.static[column])
                values[:, column] = np.interp(times, key_times, at_keys)
        return values

    def sample(self, take: FbxTake, times: Ints, is_bone: bool) -> tuple[Floats, Floats, Floats]:
        """Local translations (T, 3), rotations (T, 4) and scales (T, 3), as Blender plays them.

        Its importer makes a key wherever any channel has one. Between those, it blends a bone's
        quaternions and an object's angles linearly.
        """
        key_times = take.key_times(self.channels)
        if not is_bone or not len(key_times):
            key_times = times
        values = self.values(take, key_times)
        rotations, scales = quat.continuous(self.rotations(values[:, 3:6])), values[:, 6:]
        translations = values[:, :3] + self.pivot_shift(rotations, scales)
        keys, at = key_times.astype(float), times.astype(float)
        return (
            values_at(keys, translations, at),
            unit(values_at(keys, rotations, at)),
            values_at(keys, scales, at),
        )


@dataclass(frozen=True, eq=False)
class Armature:
    """The models that place an armature's bones, parents first: those above them, then the bones.

    name     its object's name in Blender, but for a number that tells namesakes apart
    parents  each model's parent among them, or -1
    holder   the model that becomes the object. None if the importer adds one
    bones    the models that become bones
    """

    name: str
    models: list[FbxObject]
    parents: list[int]
    holder: int | None
    bones: range

    def joints(self, names: Collection[str]) -> dict[str, int]:
        """The model of each of these joint names that Blender gives to one of the bones."""
        whole = (self.models[bone].name for bone in self.bones)
        given = unique_names(blender_name(name) for name in whole)
        return {name: bone for name, bone in zip(given, self.bones, strict=True) if name in names}


def blender_name(name: bytes) -> str:
    """The name that Blender's importer gives to something of this name."""
    if len(name) <= _MAX_NAME_BYTES:
        return name.decode(errors="replace")
    ending = "_" + hashlib.sha1(name, usedforsecurity=False).hexdigest()[:_HASH_DIGITS]
    cuts = (name[:size].decode(errors="replace") + ending for size in range(_MAX_NAME_BYTES, 0, -1))
    return next(cut for cut in cuts if len(cut.encode()) <= _MAX_NAME_BYTES)


def read_armatures(document: Document) -> list[Armature]:
    """An armature for each model, or the scene itself, that has bones but is no bone."""
    parents = _model_parents(document)
    skeletal: set[int] = set()  # the bones, and whatever has bones below it
    for number in reversed(parents):
        if number in skeletal or document.objects[number].kind in _BONE_KINDS:
            skeletal |= {number, parents[number]}
    holder_of: dict[int, int] = {}
    for number, parent in parents.items():
        if parent in holder_of and number in skeletal:
            holder_of[number] = holder_of[parent]
        elif document.objects[number].kind in _BONE_KINDS:
            holder_of[number] = parent

    armatures = []
    for holder in dict.fromkeys(holder_of.values()):
        members = [number for number, its_holder in holder_of.items() if its_holder == holder]
        above = []
        while holder:
            above.append(holder)
            holder = parents[holder]
        check_size(1, len(above) + len(members))
        index = {number: at for at, number in enumerate([*reversed(above), *members])}
        models = [document.objects[number] for number in index]
        top = len(above) - 1
        is_object = bool(above) and models[top].kind in _ARMATURE_KINDS
        name = blender_name(models[top].name) if is_object else "Armature"
        tree = [index.get(parents[number], -1) for number in index]
        bones = range(len(above), len(index))
        armatures.append(Armature(name, models, tree, top if is_object else None, bones))
    return armatures


def _model_parents(document: Document) -> dict[int, int]:
    """The number of each model's parent, or 0 for the scene. They are in depth-first order."""
    parents: dict[int, int] = {}
    waiting = [(0, 0)]
    while waiting:
        number, parent = waiting.pop()
        if number in parents:
            raise damaged("its hierarchy")
        parents[number] = parent
        children = [each for each, name in document.sources(number, b"Model") if not name]
        waiting += [(child.id, number) for child in reversed(children)]
    del parents[0]
    return parents
