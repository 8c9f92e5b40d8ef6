"""Writes the review page: clips with their defects and figures, in one self-contained HTML file."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..cleanup import Defect
from ..cleanup.body_analysis import BodyAnalysis
from ..cleanup.defects import centimetres
from ..cleanup.figures import Figures, figures, table
from ..cleanup.inspection import Inspection
from ..errors import AnimaticaError
from ..files import PathLike
from ..motion import Clip
from ..outputs import write_bytes
from ..words import several

_HERE = Path(__file__).parent
_MAX_POINTS = 10_000_000  # joints times frames: an 80 MB page
MAX_CLIPS = 12


@dataclass(frozen=True)
class PageClip:
    """A clip as the review page shows it: under a label, with its defects and quality figures."""

    label: str
    clip: Clip
    defects: Sequence[Defect]
    figures: Figures

    @classmethod
    def of(cls, label: str, clip: Clip, floor: float | None = None) -> "PageClip":
        """Check the clip and measure it. `floor` is a height in metres; by default it is found."""
        defects = Inspection.of(clip, floor).defects()
        return cls(label, clip, defects, figures(clip, defects))


def preview(clips: Clip | Sequence[Clip], path: PathLike) -> None:
    """Write a review page of a clip, or of several to compare, each under its name."""
    clips = [clips] if isinstance(clips, Clip) else list(clips)
    labels = [getattr(clip, "name", "") or f"Clip {n + 1}" for n, clip in enumerate(clips)]
    write_page(list(map(PageClip.of, labels, clips)), Path(path))


def write_page(
    page_clips: Sequence[PageClip], path: Path, title: str = "", steps: Sequence[str] = ()
) -> None:
    """Write the HTML file. `steps` are lines that say what was done to the clips."""
    if not 1 <= len(page_clips) <= MAX_CLIPS:
        raise AnimaticaError(f"a page shows 1 to {MAX_CLIPS} clips, not {len(page_clips)}")
    if sum(len(each.clip) * len(each.clip.skeleton) for each in page_clips) > _MAX_POINTS:
        raise AnimaticaError(
            "that is too much motion for one page; choose a part of it with --frames"
        )
    data = {
        "title": title or several([each.label for each in page_clips]),
        "clips": [_clip_json(each) for each in page_clips],
        "figures": table([each.figures for each in page_clips]),
        "steps": list(steps),
    }
    page = (_HERE / "page.html").read_text(encoding="utf-8")
    for name in ("page.css", "view.js", "page.js"):
        page = page.replace(f"/* {name} */", (_HERE / name).read_text(encoding="utf-8"))
    # The users' names go in last, and with no "<" they cannot end the element that they are in.
    page = page.replace('"data"', json.dumps(data).replace("<", "\\u003c"), 1)
    write_bytes(path, page.encode("utf-8"))


def _clip_json(page_clip: PageClip) -> dict[str, Any]:
    """The clip as the JSON that `Clip` in view.js reads.

    `roots` are float32 world positions, and `joints` are int16 offsets from the root in steps of
    `unit` metres, both in base64. `sides` is 1 for a left joint, -1 for a right one, and else 0.
    """
    clip, body = page_clip.clip, BodyAnalysis.of(page_clip.clip)
    offsets = clip.positions() - clip.root_positions[:, None]
    unit = max(float(np.abs(offsets).max()), 1e-6) / 32767
    roles = body.person.roles.items() if body.person else ()
    sides = np.zeros(len(clip.skeleton), int)
    for role, joint in roles:
        side = 1 if role.startswith("left") else -1 if role.startswith("right") else 0
        sides[clip.skeleton.below(joint)] = side
    return {
        "label": page_clip.label,
        "fps": clip.fps,
        "frames": len(clip),
        "parents": clip.skeleton.parents,
        "sides": sides.tolist(),
        "size": body.size,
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
            for defect in page_clip.defects
        ],
    }
