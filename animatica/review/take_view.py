"""What the review page shows of one take: clips to play, with their defects, figures and steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cleanup import Defect, Plan
from ..cleanup.body_analysis import BodyAnalysis
from ..cleanup.defects import centimetres
from ..cleanup.figures import Figures, figures, table
from ..cleanup.inspection import Inspection
from ..cleanup.steps import Step
from ..formats.json_fields import Json
from ..motion import Clip
from ..motion.arrays import Ints
from .packing import packed, robot_shapes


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


def take_view(
    clips: Sequence[PageClip], plan: Plan | None = None, withdrawn: Sequence[Step] = ()
) -> Json:
    """The JSON that player.js shows. With a `plan`, the first clip is the one that it repairs.

    The plan's steps are there as they apply to that clip, so that the page can save them for it.
    """
    view: Json = {
        "clips": [_clip_json(each) for each in clips],
        "figures": table([each.figures for each in clips]),
    }
    if plan is None:
        return view
    clip, undone = clips[0].clip, {(step.op, step.joints, step.frames) for step in withdrawn}
    steps, _ = plan.fitted(clip, with_disabled=True)
    return view | {
        "plan": {"fps": clip.fps, "frames": len(clip), "steps": Plan(tuple(steps)).records()},
        "withdrawn": [(step.op, step.joints, step.frames) in undone for step in steps],
    }


def joint_sides(body: BodyAnalysis) -> Ints:
    """For each joint (J,): 1 if it is on a humanoid's left, -1 if on its right, and else 0."""
    sides = np.zeros(len(body.skeleton), int)
    for role, joint in body.person.roles.items() if body.person else ():
        side = 1 if role.startswith("left") else -1 if role.startswith("right") else 0
        sides[body.skeleton.below(joint)] = side
    return sides


def _clip_json(page_clip: PageClip) -> dict[str, Any]:
    """The clip as the JSON that `Clip` in view.js reads.

    `roots` are float32 world positions, and `joints` are int16 offsets from the root in steps of
    `unit` metres, both in base64.
    """
    clip, body = page_clip.clip, BodyAnalysis.of(page_clip.clip)
    offsets = clip.positions() - clip.root_positions[:, None]
    unit = max(float(np.abs(offsets).max()), 1e-6) / 32767
    return {
        "label": page_clip.label,
        "fps": clip.fps,
        "frames": len(clip),
        "parents": clip.skeleton.parents,
        "sides": joint_sides(body).tolist(),
        "size": body.size,
        "unit": unit,
        "roots": packed(clip.root_positions, "<f4"),
        "joints": packed(np.rint(offsets / unit), "<i2"),
        **robot_shapes(clip),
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
