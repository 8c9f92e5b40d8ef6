"""Turns references into key poses and a root path, for a model that takes no references.

Synthesis plays each reference to its segment's length and along its constraints. The poses and the
path are sampled from that guide clip.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from ..motion import Clip, rigid
from ..motion.arrays import GROUND
from ..notes import info, warning
from ..progress import Progress
from ..synthesis.constraints import Constraints, KeyPose, RootPath
from ..synthesis.engine import synthesize
from ..synthesis.options import SynthesisOptions, SynthesisSegment
from ..synthesis.trajectory import StartPlacement
from ..words import count
from .capabilities import Model
from .kimodo import MAX_CONSTRAINED_FRAMES
from .shot import Segment, ShotSpec

_POSE_INTERVAL = 0.6  # seconds
_PATH_INTERVAL = 0.2  # seconds


def references_to_poses(shot: ShotSpec, model: Model, seed: int, progress: Progress) -> ShotSpec:
    """The shot with key poses and a path in place of each reference that the model cannot take."""
    if any(s.reference and s.prompt for s in shot.segments) and not model.reads_reference_prompts:
        reason = (
            model.lacks("text") or f"{model.id!r} takes either a reference or text for a segment"
        )
        text = f"The prompt is not used: {reason}"
        shot = shot.noting(warning("prompt_unused", text))
    replaced = [segment for segment in shot.segments if _needs_poses(segment, model)]
    if not replaced:
        return shot
    step = _pose_step(shot, replaced, model)
    segments, sampled, kept = [], Constraints(), Constraints(ground=shot.constraints.ground)
    first, start = 0, _first_start(shot.constraints)
    for segment in shot.segments:
        local = shot.constraints.within(first, first + segment.frames)
        if segment.reference and _needs_poses(segment, model):
            # The guide meets the segment's constraints, so its samples stand in for them.
            clip = start.put(rigid.without_translations(segment.reference), shot.actor)
            if local and not any(path.frames[0] == 0 for path in local.paths):
                local = Constraints(paths=(start.path,)) + local
            part = SynthesisSegment(clip, segment.frames, [seed])
            options = SynthesisOptions(shot.fps, local, variation=0.0)
            (guide,) = synthesize([part], options, progress)
            sampled += _sample_guide(guide, local, step, model).later(first)
            start = StartPlacement.of(guide[-1:], shot.actor)
            segment = _without_reference(segment, model)
        else:
            kept += Constraints(local.paths, local.poses, local.pins).later(first)
            if local.paths:
                start = StartPlacement(local.paths[-1].positions[-1] * GROUND, start.heading)
        segments.append(segment)
        first += segment.frames
    text = f"The reference was sent as {count(len(sampled.poses), 'key pose')}"
    if sampled.paths:
        text += " and a path"
    if "motion_reference" not in model.features:
        text = f"{model.id!r} takes no references. {text}"
    note = info("reference_sent_as_poses", text, figures={"poses": len(sampled.poses)})
    return replace(shot, segments=tuple(segments), constraints=kept + sampled).noting(note)


def _needs_poses(segment: Segment, model: Model) -> bool:
    """Whether a segment's reference must go as key poses. No request has it beside a prompt."""
    if not segment.reference or not model.takes_reference_poses:
        return False
    sends_prompt = bool(segment.prompt) and model.reads_reference_prompts
    return sends_prompt or "motion_reference" not in model.features


def _pose_step(shot: ShotSpec, replaced: list[Segment], model: Model) -> int:
    """Frames between sampled poses: `_POSE_INTERVAL`, or more to keep within the model's limit."""
    given = shot.constraints
    free = model.max_constraints_per_request - len(given.paths + given.pins) - 2
    # Kimodo's limit suits other models too: with more poses they have nothing left to make.
    budget = min(MAX_CONSTRAINED_FRAMES, free) - len(given.poses) - len(replaced)
    frames = sum(segment.frames for segment in replaced)
    return max(round(_POSE_INTERVAL * shot.fps), ceil(frames / max(budget, 1)))


def _without_reference(segment: Segment, model: Model) -> Segment:
    """A text or unconditioned segment of the same length, whichever the model takes."""
    prompt = segment.prompt if "text" in model.features else ""
    if not prompt and "unconditioned" not in model.features:
        prompt = "a person moves"
    return Segment("text" if prompt else "unconditioned", segment.frames, prompt=prompt)


def _first_start(constraints: Constraints) -> StartPlacement:
    """The position and heading that a path gives frame 0, else the origin."""
    for path in constraints.paths:
        if path.frames[0] == 0 and path.headings is not None:
            return StartPlacement(path.positions[0] * GROUND, float(path.headings[0]))
    return StartPlacement(np.zeros(3), 0.0)


def _sample_guide(guide: Clip, constraints: Constraints, step: int, model: Model) -> Constraints:
    """The guide's poses every `step` frames and on constrained frames, and its root path."""

    def every(frames: int) -> list[int]:
        return sorted({*range(0, len(guide) - frames // 2, frames), 0, len(guide) - 1})

    fixed = {int(frame) for pin in constraints.pins for frame in pin.frames[[0, -1]]}
    fixed |= {pose.frame for pose in constraints.poses}
    free = [frame for frame in every(step) if all(abs(frame - other) > step / 2 for other in fixed)]
    joints = np.arange(len(guide.skeleton))
    poses = tuple(
        KeyPose(frame, joints, guide.rotations[frame], guide.root_positions[frame])
        for frame in sorted({*free, *fixed})
    )
    if "root_path" not in model.features:
        return Constraints(poses=poses)
    frames = np.array(every(max(round(_PATH_INTERVAL * guide.fps), 1)))
    return Constraints((RootPath(frames, guide.root_positions[frames] * GROUND),), poses)
