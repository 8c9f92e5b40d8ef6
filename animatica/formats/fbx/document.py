"""What an FBX's records mean: objects, their properties and connections, axes and time."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...motion import quat, space
from ...motion.arrays import Floats
from ...motion.resample import same_rate
from .records import Record, RecordTree, damaged

_TICKS_PER_SECOND, _NEWER_TICKS_PER_SECOND = 46_186_158_000, 141_120_000
_OLD_TIMECODE = 127  # the value of TCDefinition with which a newer file keeps the older tick
_RATE_OF_TIME_MODE = {
    1: 120.0, 2: 100.0, 3: 60.0, 4: 50.0, 5: 48.0, 6: 30.0, 7: 30.0, 9: 30 / 1.001, 8: 30 / 1.001,
    10: 25.0, 11: 24.0, 13: 24 / 1.001, 15: 96.0, 16: 72.0, 17: 60 / 1.001, 18: 120 / 1.001,
}  # fmt: skip
_CUSTOM_TIME_MODE = 14
_UNSTATED_FPS = 25.0  # what Blender's importer takes
_CLASS_SEPARATOR = b"\0\x01"  # between an object's name and its class
# The type and the label that a property states, by the letter of its value.
_PROPERTY_TYPES = {"I": (b"enum", b""), "D": (b"double", b"Number"), "L": (b"KTime", b"Time")}


@dataclass(frozen=True, eq=False)
class FbxObject:
    """A record of the Objects section. `kind` is its subclass, such as b"LimbNode"."""

    record: Record
    id: int
    name: bytes
    kind: bytes


def properties(record: Record) -> dict[bytes, list[Any]]:
    """The values of each of a record's own properties, by name."""
    rows = (row.values for row in record.first(b"Properties70").all(b"P"))
    return {row[0]: row[4:] for row in rows if len(row) > 4 and isinstance(row[0], bytes)}


def numbers(found: dict[bytes, list[Any]], name: bytes, *default: float) -> Floats:
    """A property's numbers, as many as the `default` has, which stands in for a missing one."""
    values = found.get(name, default)
    are_numbers = all(isinstance(value, int | float) for value in values)
    if len(values) != len(default) or not are_numbers or not np.isfinite(values).all():
        raise damaged(f"the property {name.decode()!r}")
    return np.array(values, float)


def property_row(record: Record, name: bytes) -> Record | None:
    """The record that holds one of a record's own properties, if it has that."""
    rows = record.first(b"Properties70").all(b"P")
    return next((row for row in rows if row.values[:1] == [name]), None)


def set_property(record: Record, name: bytes, letter: str, value: float) -> None:
    """Set or add a property of one number: an enum ("I"), a double ("D") or a time ("L")."""
    table = next(record.all(b"Properties70"), None) or record.add(Record(b"Properties70"))
    row = property_row(record, name) or table.add(Record(b"P"))
    row.set(f"SSSS{letter}", name, *_PROPERTY_TYPES[letter], b"", value)


def first_value(record: Record, child: bytes, default: Any) -> Any:
    """The first value of a record's child, if that has the type of the `default`, else that."""
    return next((v for v in record.first(child).values[:1] if type(v) is type(default)), default)


class Document:
    """An opened binary FBX. Changes to its records show in `tree.encode()`."""

    def __init__(self, data: bytes) -> None:
        self.tree = RecordTree(data)
        self.root = self.tree.root
        self.settings = self.root.first(b"GlobalSettings")
        self.objects: dict[int, FbxObject] = {}
        for record in self.root.first(b"Objects").children or ():
            match record.values:
                case [int(number), bytes(name), bytes(kind)]:
                    name = name.partition(_CLASS_SEPARATOR)[0]
                    self.objects[number] = FbxObject(record, number, name, kind)
        self._sources: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
        self._targets: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
        for record in self.root.first(b"Connections").all(b"C"):
            match record.values:
                case [b"OO", int(source), int(target)]:
                    self._link(source, target, b"")
                case [b"OP", int(source), int(target), bytes(name)]:
                    self._link(source, target, name)
        self._last_id = 1_000_000  # low numbers have meanings of their own, such as 0 for the scene
        self.ticks_per_second = self._ticks_per_second()
        self.fps = self._frame_rate()  # as it was read, whatever `set_rate` has done since

    def _link(self, source: int, target: int, name: bytes) -> None:
        self._sources[target].append((source, name))
        self._targets[source].append((target, name))

    def of_class(self, name: bytes) -> list[FbxObject]:
        """The objects whose records have this name, such as b"Model"."""
        return [each for each in self.objects.values() if each.record.name == name]

    def sources(self, target: int, of_class: bytes) -> list[tuple[FbxObject, bytes]]:
        """The objects of a class that are connected to this one, each with the property it drives.

        The property is b"" for a plain child. The scene's own number is 0.
        """
        links = ((self.objects.get(source), name) for source, name in self._sources[target])
        return [(each, name) for each, name in links if each and each.record.name == of_class]

    def targets(self, source: int) -> list[tuple[FbxObject, bytes]]:
        """The objects that this one is connected to, each with the property that it drives."""
        links = self._targets[source]
        return [(self.objects[target], name) for target, name in links if target in self.objects]

    def template(self, of_class: bytes) -> dict[bytes, list[Any]]:
        """The properties that objects of a class have unless they state their own."""
        return properties(self._definition(of_class).first(b"PropertyTemplate"))

    def _definition(self, of_class: bytes) -> Record:
        types = self.root.first(b"Definitions").all(b"ObjectType")
        return next((each for each in types if each.values == [of_class]), Record(b""))

    def add(self, of_class: bytes, name: bytes, label: bytes, children: list[Record]) -> FbxObject:
        """Add an object, and count it in the definitions. `label` is its class within its name."""
        self._last_id += 1
        while self._last_id in self.objects:
            self._last_id += 1
        number = self._last_id
        record = Record.of(of_class, "LSS", number, name + _CLASS_SEPARATOR + label, b"")
        self.root.first(b"Objects").add(record).children = children
        definitions, definition = self.root.first(b"Definitions"), self._definition(of_class)
        if not definition.name:
            definition = Record.of(b"ObjectType", "S", of_class, children=[Record(b"Count")])
            definitions.add(definition)
        for counted in (definitions, definition):
            counted.first(b"Count").set("I", first_value(counted, b"Count", 0) + 1)
        self.objects[number] = FbxObject(record, number, name, b"")
        return self.objects[number]

    def connect(self, source: FbxObject, target: FbxObject, name: bytes = b"") -> None:
        """Connect an object to another as its child, or to its property of that name."""
        if name:
            record = Record.of(b"C", "SLLS", b"OP", source.id, target.id, name)
        else:
            record = Record.of(b"C", "SLL", b"OO", source.id, target.id)
        self.root.first(b"Connections").add(record)
        self._link(source.id, target.id, name)

    def to_z_up_metres(self) -> Floats:
        """The matrix (4, 4) from the file's world to Blender's."""
        found = properties(self.settings)
        to_y_up = np.zeros((3, 3))
        for row, (name, usual) in enumerate({b"Coord": 0, b"Up": 2, b"Front": 1}.items()):
            axis = int(numbers(found, name + b"Axis", usual)[0]) % 3
            to_y_up[row, axis] = np.sign(numbers(found, name + b"AxisSign", 1)[0])
        matrix = np.eye(4)
        if np.linalg.det(to_y_up) > 0:  # the importer leaves left-handed axes as they are
            matrix[:3, :3] = quat.to_matrix(space.upright_rotation("z")).T @ to_y_up
        matrix[:3] *= numbers(found, b"UnitScaleFactor", 1)[0] / 100  # it is in centimetres
        return matrix

    def _ticks_per_second(self) -> int:
        header = self.root.first(b"FBXHeaderExtension")
        usual = _OLD_TIMECODE if self.tree.version < 8000 else 0
        timecode = first_value(header.first(b"OtherFlags"), b"TCDefinition", usual)
        if first_value(header, b"FBXHeaderVersion", 0) < 1004:
            timecode = usual
        return _TICKS_PER_SECOND if timecode == _OLD_TIMECODE else _NEWER_TICKS_PER_SECOND

    def _frame_rate(self) -> float:
        found = properties(self.settings)
        custom = float(numbers(found, b"CustomFrameRate", _UNSTATED_FPS)[0])
        fps = _RATE_OF_TIME_MODE.get(int(numbers(found, b"TimeMode", 0)[0]), custom)
        return fps if fps > 0 else _UNSTATED_FPS

    def set_rate(self, fps: float) -> None:
        """State another frame rate. Keys are timed in seconds, so none of them moves."""
        modes = (mode for mode, rate in _RATE_OF_TIME_MODE.items() if same_rate(rate, fps))
        set_property(self.settings, b"TimeMode", "I", next(modes, _CUSTOM_TIME_MODE))
        set_property(self.settings, b"CustomFrameRate", "D", fps)
