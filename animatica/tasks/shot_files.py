"""A shot as a JSON file. The files that it names are found from its own folder."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import AnimaticaError
from ..files import PathLike, prefix_errors, read_bytes
from ..formats import json_fields as js
from ..formats.options import ReadOptions
from ..formats.own_files import Fields, FileKind, Parser, list_of, object_of, one_of, unchecked
from ..motion import Clip
from ..progress import Progress
from ..retargeting.targets import NAMED_TARGETS
from ..shots.shot import Shot
from .delivery import RigSource
from .reader import read_file
from .worker import Worker

# The fields that name a clip. `ReadOptions` and `Shot` check the values that are unchecked here.
_READ_OPTION_FIELDS: Fields = {
    **dict.fromkeys(("armature", "action", "root", "up"), js.as_text),
    **dict.fromkeys(("frames", "units", "source_fps"), unchecked),
}
_CLIP_FIELDS: Fields = {"file": js.as_text, **_READ_OPTION_FIELDS}
_TRIM_KEYS = ("start_s", "end_s", "fps")
_DURATION = {"duration_frames": js.as_whole}
_SEGMENTS: dict[str, tuple[Fields, Collection[str]]] = {  # each type's fields and required keys
    "reference": ({**_CLIP_FIELDS, "duration_frames": unchecked, "prompt": unchecked}, ["file"]),
    "text": ({"prompt": unchecked, **_DURATION}, _DURATION),
    "unconditioned": (_DURATION, _DURATION),
    "video": ({**dict.fromkeys(("file", "url", *_TRIM_KEYS), unchecked), **_DURATION}, _DURATION),
    "pose": ({"prompt": unchecked}, []),
}
_KEY_POSE: Fields = {"type": unchecked, "frame": js.as_whole, "placed": unchecked, **_CLIP_FIELDS}


def _parse_segment(value: object, where: str) -> js.Json:
    """A segment's JSON object, checked against the fields of its type."""
    kind = one_of(*_SEGMENTS)(js.as_object(value, where).get("type"), f"{where}: its type")
    fields, required = _SEGMENTS[kind]
    return object_of({"type": unchecked, "path": unchecked, **fields}, required)(value, where)


def _parse_constraint(value: object, where: str) -> js.Json:
    """A constraint's JSON object. Only a key pose from a file is checked; the rest are MMCP's."""
    entry = js.as_object(value, where)
    return object_of(_KEY_POSE, ["frame"])(entry, where) if _is_key_pose_file(entry) else entry


def _is_key_pose_file(constraint: js.Json) -> bool:
    """Whether a constraint is a key pose that is read from a motion file."""
    return constraint.get("type") == "pose_keyframe" and "file" in constraint


def _as_flag(value: object, where: str) -> bool:
    if not isinstance(value, bool):
        raise AnimaticaError(f"{where} must be true or false")
    return value


def _entries(required: list[str], *optional: str, **parsed: Parser) -> Parser:
    """A parser of a list of objects. `Shot` checks their values, except those `parsed` here."""
    return list_of(object_of(dict.fromkeys((*required, *optional), unchecked) | parsed, required))


# For each list of directions: the method of `Shot`, and its parameters where the keys differ.
_DIRECTIONS: dict[str, tuple[Callable[..., Shot], dict[str, str]]] = {
    "marks": (Shot.mark, {"position": "place", "heading_radians": "heading"}),
    "obstacles": (Shot.obstacle, {}),
    "grips": (Shot.grip, {"positions": "places"}),
    "look_at": (Shot.look_at, {"positions": "places"}),
}

_FILE = FileKind(
    "animatica-shot",
    version=2,
    fields={
        "rig": js.as_text,
        "fps": unchecked,
        "start": object_of({"position": unchecked, "heading_radians": unchecked}),
        "segments": list_of(_parse_segment),
        "constraints": list_of(_parse_constraint),
        "marks": _entries(["position"], "heading_radians", "frame", "segment", name=js.as_text),
        "path": unchecked,
        "obstacles": _entries(["points"], name=js.as_text),
        "grips": _entries(["hand", "frames", "positions"], "rotations", "radius", carry=_as_flag),
        "look_at": _entries(["frames", "positions"]),
        "fit_lengths": _as_flag,
        "redo": object_of({"segment": js.as_whole, **_CLIP_FIELDS}, ["segment", "file"]),
    },
    required=["segments"],
)


def read_shot(path: PathLike) -> Shot:
    """The shot in a file, with the clips that it names."""
    file = ShotFile.load(Path(path))
    with Worker() as worker:
        return file.shot(file.rig(), worker, Progress())


def is_shot(path: Path) -> bool:
    """Whether a file is a shot. A whole MMCP request has segments too, but also a skeleton."""
    if path.suffix.lower() != ".json":
        return False
    with suppress(AnimaticaError):
        document = js.as_object(js.parse(read_bytes(path)), "the file")
        unnamed = "segments" in document and not {"skeleton", "protocol_version"} & set(document)
        return unnamed or document.get("format") == _FILE.format
    return False


@dataclass(frozen=True)
class ShotFile:
    """A parsed shot file. The motion files that it names are not read until `shot` is called."""

    path: Path
    document: js.Json
    trust_scripts: bool

    @classmethod
    def load(cls, path: Path, trust_scripts: bool = False) -> "ShotFile":
        """Parse a shot file. `trust_scripts` applies to the .blend files that it names."""
        return cls(path, _FILE.load(path), trust_scripts)

    @property
    def files(self) -> list[Path]:
        """The paths of all files that the shot names. No output may replace them."""
        entries = [*self.document["segments"], *self.document.get("constraints", [])]
        entries.append(self.document.get("redo", {}))
        names = [*(entry.get("file") for entry in entries), self.document.get("rig")]
        return [self.path.parent / name for name in names if isinstance(name, str)]

    def rig(self) -> RigSource | None:
        """The rig that the shot names, else its first reference's if that is a character."""
        with prefix_errors(self.path):
            if "rig" in self.document:
                name = self.document["rig"]
                name = name if name.lower() in NAMED_TARGETS else str(self.path.parent / name)
                return RigSource.named(name, ReadOptions(trust_scripts=self.trust_scripts))
            for entry in self.document["segments"]:
                if entry["type"] == "reference":
                    rig = RigSource(self._file_of(entry), self._read_options(entry, ["armature"]))
                    return rig if rig.is_character else None
        return None

    def shot(self, rig: RigSource | None, worker: Worker, progress: Progress) -> Shot:
        """The `Shot` for this rig, with every clip that the file names read in."""

        def clip_of(entry: js.Json) -> Clip:
            options = self._read_options(entry, _READ_OPTION_FIELDS)
            return read_file(self._file_of(entry), options, worker, progress)

        with prefix_errors(self.path):
            shot = Shot(rig.body(worker, progress) if rig else None, self.document.get("fps"))
            for number, entry in enumerate(self.document["segments"]):
                with prefix_errors(f"segments[{number}]"):
                    shot = self._append_segment(shot, entry, clip_of)
                    shot = shot.follow(entry["path"], number) if "path" in entry else shot
            for number, entry in enumerate(self.document.get("constraints", [])):
                with prefix_errors(f"constraints[{number}]"):
                    if _is_key_pose_file(entry):
                        is_placed = entry.get("placed") is not False
                        shot = shot.key_pose(entry["frame"], clip_of(entry), is_placed)
                    else:
                        shot = shot.constraint(entry)
            start = self.document.get("start", {})
            shot = shot.start(start.get("position", (0, 0, 0)), start.get("heading_radians", 0))
            shot = self._directed(shot)
            if redo := self.document.get("redo"):
                shot = shot.redo(clip_of(redo), redo["segment"])
        return shot

    def _directed(self, shot: Shot) -> Shot:
        """The shot with the file's path, marks, obstacles, grips and looks, and fitted if asked."""
        if "path" in self.document:
            shot = shot.follow(self.document["path"])
        for key, (add, parameters) in _DIRECTIONS.items():
            for number, entry in enumerate(self.document.get(key, [])):
                with prefix_errors(f"{key}[{number}]"):
                    arguments = {parameters.get(name, name): given for name, given in entry.items()}
                    shot = add(shot, **arguments)
        return shot.fit_lengths() if self.document.get("fit_lengths") else shot

    def _append_segment(
        self, shot: Shot, entry: js.Json, clip_of: Callable[[js.Json], Clip]
    ) -> Shot:
        """The shot with one more segment, made from its parsed JSON object."""
        kind, prompt = entry["type"], entry.get("prompt", "")
        if kind == "pose":
            return shot.pose(prompt)
        if kind == "reference":
            return shot.reference(clip_of(entry), entry.get("duration_frames"), prompt)
        frames = entry["duration_frames"]
        if kind == "text":
            return shot.text(prompt, frames)
        if kind == "unconditioned":
            return shot.unconditioned(frames)
        if "url" in entry and ("file" in entry or "://" not in js.as_text(entry["url"], "url")):
            raise AnimaticaError("a video has either a file or an https url")
        trim = (entry.get(key) for key in _TRIM_KEYS)
        return shot.video(entry.get("url") or self._file_of(entry), frames, *trim)

    def _file_of(self, entry: js.Json) -> Path:
        """The path of an entry's "file", which is relative to the shot file's folder."""
        return self.path.parent / js.as_text(entry.get("file"), "file").replace("\\", "/")

    def _read_options(self, entry: js.Json, keys: Collection[str]) -> ReadOptions:
        """The options for reading an entry's file, from those of these keys that it has."""
        given = {key: entry[key] for key in keys if key in entry}
        return ReadOptions(**given, trust_scripts=self.trust_scripts)
