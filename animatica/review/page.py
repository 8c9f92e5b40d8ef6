"""Clips as one HTML file that needs nothing else."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..cleanup import Defect
from ..cleanup.checking import Examination
from ..cleanup.defects import centimetres
from ..cleanup.figures import Figures, figures, table
from ..cleanup.subject import Subject
from ..errors import AnimaticaError
from ..files import PathLike
from ..motion import Clip
from ..outputs import write_bytes
from ..words import several

_HERE = Path(__file__).parent
_MOST_POINTS = 10_000_000  # joints times frames: an 80 MB page
MOST_CLIPS = 12


@dataclass(frozen=True)
class Exhibit:
    """A clip on the page, with its evidence."""

    label: str
    clip: Clip
    defects: Sequence[Defect]
    figures: Figures

    @classmethod
    def of(cls, label: str, clip: Clip, floor: float | None = None) -> "Exhibit":
        defects = Examination.of(clip, floor).defects()
        return cls(label, clip, defects, figures(clip, defects))


def preview(clips: Clip | Sequence[Clip], path: PathLike) -> None:
    """Write a review page of a clip, or of several to compare, each under its name."""
    clips = [clips] if isinstance(clips, Clip) else list(clips)
    exhibits = [
        Exhibit.of(getattr(c, "name", "") or f"Clip {n + 1}", c) for n, c in enumerate(clips)
    ]
    write_page(exhibits, Path(path))


def write_page(
    exhibits: Sequence[Exhibit], path: Path, title: str = "", steps: Sequence[str] = ()
) -> None:
    if not 1 <= len(exhibits) <= MOST_CLIPS:
        raise AnimaticaError(f"a page shows 1 to {MOST_CLIPS} clips, not {len(exhibits)}")
    if sum(len(each.clip) * len(each.clip.skeleton) for each in exhibits) > _MOST_POINTS:
        raise AnimaticaError(
            "that is too much motion for one page; choose a part of it with --frames"
        )
    data = {
        "title": title or several([each.label for each in exhibits]),
        "clips": [_packed(each) for each in exhibits],
        "figures": table([each.figures for each in exhibits]),
        "steps": list(steps),
    }
    page = (_HERE / "page.html").read_text(encoding="utf-8")
    for name in ("page.css", "view.js", "page.js"):
        page = page.replace(f"/* {name} */", (_HERE / name).read_text(encoding="utf-8"))
    # The users' names go in last, and with no "<" they cannot end the element that they are in.
    page = page.replace('"data"', json.dumps(data).replace("<", "\\u003c"), 1)
    write_bytes(path, page.encode("utf-8"))


def _packed(exhibit: Exhibit) -> dict[str, Any]:
    """Joints are 16-bit steps of `unit` metres from the root."""
    clip, subject = exhibit.clip, Subject.of(exhibit.clip)
    offsets = clip.positions() - clip.root_positions[:, None]
    unit = max(float(np.abs(offsets).max()), 1e-6) / 32767
    roles = subject.person.roles.items() if subject.person else ()
    sides = np.zeros(len(clip.skeleton), int)
    for role, joint in roles:
        sides[clip.skeleton.below(joint)] = role.startswith("left") - role.startswith("right")
    return {
        "label": exhibit.label,
        "fps": clip.fps,
        "frames": len(clip),
        "parents": clip.skeleton.parents,
        "sides": sides.tolist(),
        "size": subject.size,
        "unit": unit,
        "roots": base64.b64encode(clip.root_positions.astype("<f4").tobytes()).decode(),
        "joints": base64.b64encode(np.rint(offsets / unit).astype("<i2").tobytes()).decode(),
        "notes": clip.notes,
        "defects": [
            {
                "kind": defect.label,
                "names": defect.joints,
                "joints": [clip.skeleton.index(name) for name in defect.joints],
                "start": defect.start,
                "end": defect.end,
                "size": centimetres(defect.size),
                "severity": defect.severity,
                "detail": defect.detail,
            }
            for defect in exhibit.defects
        ],
    }
