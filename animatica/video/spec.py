"""The capture spec: a JSON file of beats, which the user edits to correct a capture."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import AnimaticaError
from ..files import prefix_errors, read_bytes
from ..formats import json_fields as js
from ..formats.own_files import FileKind, object_of
from ..outputs import write_bytes
from .beats import Beats
from .landmarks import PoseEstimate
from .performance import MAIN, PEOPLE

_FILE = FileKind(
    "animatica-capture",
    version=1,
    fields={
        "source": js.as_object,
        "frames": js.as_whole,
        "landmarks": js.as_text,
        "people": object_of(dict.fromkeys((MAIN, *PEOPLE[:2]), js.as_object)),
    },
    required=["source", "frames", "people"],
)
# One phase as `json.dumps` indents it, over several lines.
_INDENTED_PHASE = re.compile(r'\{\s+"frames": \[\s+(\d+),\s+(\d+)\s+\],\s+(.*)\s+\}')


@dataclass(frozen=True)
class CaptureSpec:
    """Each person's beats, for footage of so many `frames`.

    `source` identifies the footage and how it was read. With the `estimate` of its landmarks, a
    capture can be repeated without running the pose model again.
    """

    source: js.Json
    frames: int
    people: dict[str, Beats]
    estimate: PoseEstimate | None = None

    @classmethod
    def load(cls, path: Path) -> "CaptureSpec":
        """The spec in a file, with the estimate from the landmarks file that it names."""
        fields = _FILE.load(path)
        frames, people, estimate = fields["frames"], {}, None
        with prefix_errors(path):
            for name, entry in fields["people"].items():
                with prefix_errors(name):
                    people[name] = Beats.parse(entry, frames)
            if "landmarks" in fields:
                file = path.parent / fields["landmarks"]
                with prefix_errors(file):
                    estimate = PoseEstimate.decode(read_bytes(file))
                if len(estimate) != frames:
                    raise AnimaticaError(f"{file.name} has {len(estimate)} frames, not {frames}")
        return cls(fields["source"], frames, people, estimate)

    def save(self, path: Path) -> None:
        """Write the spec as JSON with one phase on each line, and the estimate beside it."""
        document = _FILE.header | {"source": self.source, "frames": self.frames}
        if self.estimate:
            write_bytes(landmarks_file(path), self.estimate.encode(), update=True)
            document["landmarks"] = landmarks_file(path).name
        document["people"] = {name: beats.encode() for name, beats in self.people.items()}
        text = _INDENTED_PHASE.sub(r'{"frames": [\1, \2], \3}', json.dumps(document, indent=2))
        write_bytes(path, text.encode() + b"\n", update=True)


def landmarks_file(spec: Path) -> Path:
    """The path of the landmarks that are saved beside a spec file."""
    return spec.with_suffix(".landmarks.npz")
