"""An FBX's takes and their curves. Times are in the file's ticks.

A take is an animation stack, which has layers. A layer has a curve node for each animated property,
and that has a curve for each of the property's numbers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import AnimaticaError
from ...motion.arrays import Bools, Floats, Ints
from .document import Document, FbxObject, numbers, properties, set_property
from .records import Record, damaged

TRANSFORMS = (b"Lcl Translation", b"Lcl Rotation", b"Lcl Scaling")
_AXES = (b"d|X", b"d|Y", b"d|Z")
Channel = tuple[int, bytes, bytes]  # an object's number, its property, and which number of that

_KEY_VERSION = 4008
# A key's attributes are its flags and 4 tangent numbers, here as their bits. These make it linear,
# with the default weight of 3333 in 9999 on both sides.
_LINEAR_KEY = np.array([0x104, 0, 0, 3333 << 16 | 3333, 0], "<i4")
_KEY_ARRAYS = {
    b"KeyTime": "l",
    b"KeyValueFloat": "f",
    b"KeyAttrFlags": "i",
    b"KeyAttrDataFloat": "f",
    b"KeyAttrRefCount": "i",  # how many keys in a row have each set of attributes
}


def transform_channels(model: FbxObject) -> list[Channel]:
    """A model's 9 channels: X, Y and Z of its translation, its rotation and its scale."""
    return [(model.id, name, axis) for name in TRANSFORMS for axis in _AXES]


@dataclass(frozen=True, eq=False)
class Keys:
    """A curve's keys: rising `times` (K,), `values` (K,) and `attributes` (K, 5)."""

    times: Ints
    values: Floats
    attributes: Ints

    @classmethod
    def linear(cls, times: Ints, values: Floats) -> "Keys":
        return cls(times, values, np.tile(_LINEAR_KEY, (len(times), 1)))

    def at(self, times: Ints | Floats, before: float | None = None) -> Floats:
        """The values on straight lines between the keys, as Blender's importer has them."""
        return np.interp(times, self.times, self.values, left=before)

    def only(self, kept: Bools | Ints) -> "Keys":
        return Keys(self.times[kept], self.values[kept], self.attributes[kept])

    def joined(self, other: "Keys") -> "Keys":
        """These keys, and the other's at times that these do not have."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        both = Keys(*map(np.concatenate, pairs))
        return both.only(np.unique(both.times, return_index=True)[1])


def _read_keys(curve: Record) -> Keys:
    """A curve's keys. They count as linear if their attributes are missing or do not add up."""
    arrays = [np.ravel(curve.first(name).values[:1]) for name in _KEY_ARRAYS]
    times, values, flags, tangents, repeats = arrays
    are_numbers = all(array.dtype.kind in "iuf" for array in arrays)
    if not are_numbers or len(times) != len(values) or not np.isfinite(values).all():
        raise damaged("an animation curve")
    keys = Keys.linear(times.astype(np.int64), values.astype(float))
    repeats = repeats.astype(np.int64)
    is_complete = len(tangents) == 4 * len(flags) == 4 * len(repeats) and tangents.dtype == "<f4"
    if is_complete and repeats.sum() == len(times) and repeats.min(initial=0) >= 0:
        rows = np.column_stack([flags.astype("<i4"), tangents.view("<i4").reshape(-1, 4)])
        keys = Keys(keys.times, keys.values, np.repeat(rows, repeats, axis=0))
    return keys.only(np.unique(keys.times, return_index=True)[1])


def _write_keys(curve: Record, keys: Keys) -> None:
    starts = np.flatnonzero([True, *(keys.attributes[1:] != keys.attributes[:-1]).any(axis=1)])
    rows, repeats = keys.attributes[starts], np.diff([*starts, len(keys.times)])
    tangents = np.ascontiguousarray(rows[:, 1:], "<i4").view("<f4")
    arrays = keys.times, keys.values, rows[:, 0], tangents, repeats
    for (name, letter), array in zip(_KEY_ARRAYS.items(), arrays, strict=True):
        (next(curve.all(name), None) or curve.add(Record(name))).set(letter, array)


class FbxTake:
    """One layer of an animation stack, which Blender imports as an action for each object."""

    def __init__(self, document: Document, stack: FbxObject, layer: FbxObject) -> None:
        self.document, self.stack, self.layer = document, stack, layer
        self.name = stack.name.decode(errors="replace")
        self._curve_nodes: dict[tuple[int, bytes], FbxObject] = {}
        self._curves: dict[Channel, FbxObject] = {}
        for node, _ in document.sources(layer.id, b"AnimationCurveNode"):
            for target, name in document.targets(node.id):
                if name:
                    self._curve_nodes.setdefault((target.id, name), node)
                    for curve, axis in document.sources(node.id, b"AnimationCurve"):
                        self._curves.setdefault((target.id, name, axis), curve)

    @property
    def is_empty(self) -> bool:
        return not self._curves

    @cached_property
    def keys(self) -> dict[Channel, Keys]:
        """The keys of every channel that has some, as they were before any `set_keys`."""
        found = {channel: _read_keys(curve.record) for channel, curve in self._curves.items()}
        return {channel: keys for channel, keys in found.items() if len(keys.times)}

    def key_times(self, channels: list[Channel]) -> Ints:
        """The times, in order, at which any of these channels has a key."""
        times = [self.keys[channel].times for channel in channels if channel in self.keys]
        return np.unique(np.concatenate([np.zeros(0, np.int64), *times]))

    def set_keys(self, channel: Channel, keys: Keys) -> None:
        """Replace a channel's keys. A model's transform is given a curve if it has none."""
        curve = self._curves.get(channel) or self._add_curve(channel, keys.values[0])
        node = self._curve_nodes[channel[:2]]
        if len(self.document.targets(curve.id)) > 1 or len(self.document.targets(node.id)) > 2:
            raise AnimaticaError(
                f"the take {self.name!r} shares curves between objects or takes, which --preserve "
                "cannot edit; bake it first"
            )
        _write_keys(curve.record, keys)

    def _add_curve(self, channel: Channel, default: float) -> FbxObject:
        document, (number, name, axis) = self.document, channel
        if (number, name) not in self._curve_nodes:
            self._add_curve_node(document.objects[number], name)
        children = [Record.of(b"Default", "D", default), Record.of(b"KeyVer", "I", _KEY_VERSION)]
        curve = self._curves[channel] = document.add(b"AnimationCurve", b"", b"AnimCurve", children)
        document.connect(curve, self._curve_nodes[number, name], axis)
        return curve

    def _add_curve_node(self, model: FbxObject, name: bytes) -> None:
        """Add the curve node of a model's translation or rotation, with no curves yet."""
        values = numbers(self.document.template(b"Model") | properties(model.record), name, 0, 0, 0)
        rows = [
            Record.of(b"P", "SSSSD", axis, b"Number", b"", b"A", value)
            for axis, value in zip(_AXES, values, strict=True)
        ]
        table = Record(b"Properties70", children=rows)
        initial = name.removeprefix(b"Lcl ")[:1]
        node = self.document.add(b"AnimationCurveNode", initial, b"AnimCurveNode", [table])
        self.document.connect(node, self.layer)
        self.document.connect(node, model, name)
        self._curve_nodes[model.id, name] = node
        # As in files from the Autodesk SDK, the model itself lists whatever is animated.
        if name not in properties(model.record):
            row = Record.of(b"P", "SSSSDDD", name, name, b"", b"A+", *values)
            model.record.first(b"Properties70").add(row)

    def set_span(self, start: int, stop: int) -> None:
        """State when the take starts and stops. So does the scene, if it stopped with the take."""
        stack, settings = self.stack.record, self.document.settings
        if properties(settings).get(b"TimeSpanStop") == properties(stack).get(b"LocalStop", [0]):
            set_property(settings, b"TimeSpanStart", "L", start)
            set_property(settings, b"TimeSpanStop", "L", stop)
        for span in (b"Local", b"Reference"):
            set_property(stack, span + b"Start", "L", start)
            set_property(stack, span + b"Stop", "L", stop)
            for summary in self.document.root.first(b"Takes").all(b"Take"):
                if summary.values == [self.stack.name]:
                    summary.first(span + b"Time").set("LL", start, stop)


def read_fbx_takes(document: Document) -> list[FbxTake]:
    """Every layer of every stack that has curves."""
    takes = (
        FbxTake(document, stack, layer)
        for stack in document.of_class(b"AnimationStack")
        for layer, _ in document.sources(stack.id, b"AnimationLayer")
    )
    return [take for take in takes if not take.is_empty]
