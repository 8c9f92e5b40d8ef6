"""A capture's spec: its beats as a file, and which footage they are for."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import AnimaticaError
from ..files import blaming, read_bytes
from ..formats import json_fields as js
from ..outputs import write_bytes
from .beats import Beats
from .estimate import Estimate
from .performance import MAIN, PEOPLE

FORMAT, VERSION = "animatica-capture", 1


@dataclass(frozen=True)
class Spec:
    """`source` tells the footage and how it was read. The estimate is kept in a file beside it."""

    source: js.Json
    frames: int
    people: dict[str, Beats]
    estimate: Estimate | None = None

    @classmethod
    def load(cls, path: Path) -> "Spec":
        with blaming(path):
            document = js.versioned(js.parse(read_bytes(path)), FORMAT, VERSION)
            js.only(document, ("source", "frames", "landmarks", "people"))
            frames, people = js.whole(document.get("frames"), "frames"), {}
            js.only(entries := js.record(document.get("people"), "people"), (MAIN, *PEOPLE[:2]))
            for name, entry in entries.items():
                with blaming(name):
                    people[name] = Beats.parse(js.record(entry, name), frames)
            source, estimate = js.record(document.get("source"), "source"), None
            if "landmarks" in document:
                with blaming(file := path.parent / js.text(document["landmarks"], "landmarks")):
                    estimate = Estimate.decode(read_bytes(file))
                if len(estimate) != frames:
                    raise AnimaticaError(f"{file.name} has {len(estimate)} frames, not {frames}")
        return cls(source, frames, people, estimate)

    def save(self, path: Path) -> None:
        document = {"format": FORMAT, "version": VERSION, "source": self.source}
        document["frames"] = self.frames
        if self.estimate:
            write_bytes(landmarks_file(path), self.estimate.encode(), update=True)
            document["landmarks"] = landmarks_file(path).name
        document["people"] = {name: beats.encode() for name, beats in self.people.items()}
        text = json.dumps(document, indent=2)
        phases = re.compile(r'\{\s+"frames": \[\s+(\d+),\s+(\d+)\s+\],\s+(.*)\s+\}')
        text = phases.sub(r'{"frames": [\1, \2], \3}', text) + "\n"
        write_bytes(path, text.encode(), update=True)


def landmarks_file(spec: Path) -> Path:
    return spec.with_suffix(".landmarks.npz")


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
