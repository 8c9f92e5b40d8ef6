"""A shot as a JSON file. The files that it names are found from its own folder."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..body.standard import NAMED
from ..errors import AnimaticaError
from ..files import PathLike, blaming, read_bytes
from ..formats import json_fields as js
from ..formats.options import ReadOptions
from ..mmcp.shot import Shot
from ..motion import Clip
from ..progress import Progress
from ..words import listed
from .delivering import Rig
from .reading import read_clip, run_on
from .worker import Worker

FORMAT, VERSION = "animatica-shot", 1

_READING = ("file", "armature", "action", "frames", "root", "units", "up", "source_fps")
_KEYS = {
    "reference": (*_READING, "duration_frames", "prompt"),
    "text": ("prompt", "duration_frames"),
    "unconditioned": ("duration_frames",),
    "video": ("file", "url", "duration_frames", "start_s", "end_s", "fps"),
    "pose": ("prompt",),
}


def read_shot(path: PathLike) -> Shot:
    """The shot in a file, with the clips that it names."""
    file = ShotFile.load(Path(path))
    with Worker() as worker:
        return file.shot(file.rig(), worker, Progress())


def is_shot(path: Path | None) -> bool:
    """A whole MMCP request has segments too, but also a skeleton."""
    if path is None or path.suffix.lower() != ".json":
        return False
    with suppress(AnimaticaError):
        document = js.record(js.parse(read_bytes(path)), "the file")
        unnamed = "segments" in document and not {"skeleton", "protocol_version"} & set(document)
        return unnamed or document.get("format") == FORMAT
    return False


@dataclass(frozen=True)
class ShotFile:
    path: Path
    document: js.Json
    trust_scripts: bool

    @classmethod
    def load(cls, path: Path, trust_scripts: bool = False) -> "ShotFile":
        with blaming(path):
            document = js.versioned(js.parse(read_bytes(path)), FORMAT, VERSION)
            js.only(document, ("rig", "fps", "start", "segments", "constraints", "redo"))
            js.records(document.get("segments"), "segments")
            js.records(document.get("constraints", []), "constraints")
        return cls(path, document, trust_scripts)

    @property
    def files(self) -> list[Path]:
        """All that it names, which no output may replace."""
        entries = [*self.document["segments"], *self.document.get("constraints", [])]
        entries += [self.document.get("redo"), {"file": self.document.get("rig")}]
        names = [entry.get("file") for entry in entries if isinstance(entry, dict)]
        return [self.path.parent / name for name in names if isinstance(name, str)]

    def rig(self) -> Rig | None:
        """The one that it names, else its first reference's if that is a character."""
        with blaming(self.path):
            if "rig" in self.document:
                name = js.text(self.document["rig"], "rig")
                name = name if name.lower() in NAMED else str(self.path.parent / name)
                return Rig.named(name, ReadOptions(trust_scripts=self.trust_scripts))
            for entry in self.document["segments"]:
                if entry.get("type") == "reference":
                    own = Rig(self._file(entry), self._options(entry, ("armature",)))
                    return own if own.is_character else None
        return None

    def shot(self, rig: Rig | None, worker: Worker, progress: Progress) -> Shot:
        def clip(entry: js.Json) -> Clip:
            options = self._options(entry, _READING[1:])
            return run_on(self._file(entry), read_clip, worker, progress, options=options)

        with blaming(self.path):
            shot = Shot(rig.body(worker, progress) if rig else None, self.document.get("fps"))
            for number, entry in enumerate(self.document["segments"]):
                with blaming(f"segments[{number}]"):
                    if (kind := entry.get("type")) not in tuple(_KEYS):
                        raise AnimaticaError(f"its type is one of {listed(_KEYS)}, not {kind!r}")
                    js.only(entry, ("type", *_KEYS[kind]))
                    shot = self._then(shot, entry, clip(entry) if kind == "reference" else None)
            for number, entry in enumerate(self.document.get("constraints", [])):
                with blaming(f"constraints[{number}]"):
                    if entry.get("type") != "pose_keyframe" or "file" not in entry:
                        shot = shot.constraint(entry)
                        continue
                    js.only(entry, ("type", "frame", "placed", *_READING))
                    frame = js.whole(entry.get("frame"), "frame")
                    shot = shot.key_pose(frame, clip(entry), entry.get("placed") is not False)
            start = js.record(self.document.get("start", {}), "start")
            js.only(start, ("position", "heading_radians"))
            shot = shot.start(start.get("position", (0, 0, 0)), start.get("heading_radians", 0))
            if "redo" in self.document:
                redo = js.record(self.document["redo"], "redo")
                js.only(redo, ("segment", *_READING))
                shot = shot.redo(clip(redo), js.whole(redo.get("segment"), "redo.segment"))
        return shot

    def _then(self, shot: Shot, entry: js.Json, reference: Clip | None) -> Shot:
        if entry["type"] == "pose":
            return shot.pose(entry.get("prompt", ""))
        if reference:
            return shot.reference(reference, entry.get("duration_frames"), entry.get("prompt", ""))
        frames = js.whole(entry.get("duration_frames"), "duration_frames")
        if entry["type"] == "text":
            return shot.text(entry.get("prompt", ""), frames)
        if entry["type"] == "unconditioned":
            return shot.unconditioned(frames)
        if "url" in entry and ("file" in entry or "://" not in js.text(entry["url"], "url")):
            raise AnimaticaError("a video has either a file or an https url")
        trim = (entry.get(key) for key in ("start_s", "end_s", "fps"))
        return shot.video(entry.get("url") or self._file(entry), frames, *trim)

    def _file(self, entry: js.Json) -> Path:
        return self.path.parent / js.text(entry.get("file"), "file").replace("\\", "/")

    def _options(self, entry: js.Json, keys: Collection[str]) -> ReadOptions:
        for key in {"armature", "action", "root", "up"} & set(entry):
            js.text(entry[key], key)
        given = {key: entry[key] for key in keys if key in entry}
        return ReadOptions(**given, trust_scripts=self.trust_scripts)
