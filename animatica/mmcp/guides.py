"""References as key poses and a path, for a model that takes none.

The built-in engine plays each reference to its segment's length and along its constraints. That is
the guide which the poses and the path are read from.
"""

from dataclasses import replace

import numpy as np

from ..motion import Clip, rigid
from ..motion.axes import GROUND
from ..progress import Progress
from ..synthesis.brief import Brief, Part
from ..synthesis.directions import Directions, KeyPose, RootPath
from ..synthesis.engine import synthesize
from ..synthesis.starting import Start
from ..words import count
from .capabilities import Model
from .kimodo import MOST_KEYS
from .shot import Script, Segment

_POSE_EVERY = 0.6  # seconds
_PATH_EVERY = 0.2  # seconds


def guided(script: Script, model: Model, seed: int, progress: Progress) -> Script:
    replaced = [_needs_a_guide(segment, model) for segment in script.segments]
    if any(s.reference and s.prompt for s in script.segments) and "text" not in model.features:
        script = script.noting(f"The prompt is not used: {model.lacks('text')}")
    if not any(replaced):
        return script
    asked, actor = script.directions, script.actor
    # Kimodo's limit suits other models too: with more poses they have nothing left to make.
    room = min(MOST_KEYS, model.max_constraints - len(asked.paths + asked.pins) - 2)
    room -= len(asked.poses) + sum(replaced)
    frames = sum(s.frames for s, gone in zip(script.segments, replaced, strict=True) if gone)
    step = max(round(_POSE_EVERY * script.fps), -(-frames // max(room, 1)))
    segments, guides, kept = [], Directions(), Directions(ground=asked.ground)
    begin, start = 0, _first_start(script)
    for segment, gone in zip(script.segments, replaced, strict=True):
        own = asked.within(begin, begin + segment.frames)
        if gone:
            guide = _guide(segment, own, start, script, seed, progress)
            guides += _read_off(guide, own, step, model).later(begin)
            start = Start.of(guide[-1:], actor)
            prompt = segment.prompt if "text" in model.features else ""
            if not prompt and "unconditioned" not in model.features:
                prompt = "a person moves"
            segment = Segment("text" if prompt else "unconditioned", segment.frames, prompt=prompt)
        else:  # within a guide, its own path and poses already meet these
            kept += Directions(own.paths, own.poses, own.pins).later(begin)
            start = Start(own.paths[-1].places[-1] * GROUND, start.heading) if own.paths else start
        segments.append(segment)
        begin += segment.frames
    cause = "" if "motion_reference" in model.features else f"{model.id!r} takes no references. "
    way = " and a path" if guides.paths else ""
    return replace(script, segments=tuple(segments), directions=kept + guides).noting(
        f"{cause}The reference was sent as {count(len(guides.poses), 'key pose')}{way}"
    )


def _needs_a_guide(segment: Segment, model: Model) -> bool:
    """No segment holds both a reference and a prompt, so one that has both needs it too."""
    if not segment.reference or not model.follows_guides:
        return False
    with_text = bool(segment.prompt) and "text" in model.features
    return with_text or "motion_reference" not in model.features


def _first_start(script: Script) -> Start:
    for path in script.directions.paths:
        if path.frames[0] == 0 and path.headings is not None:
            return Start(path.places[0] * GROUND, float(path.headings[0]))
    return Start(np.zeros(3), 0.0)


def _guide(
    segment: Segment, own: Directions, start: Start, script: Script, seed: int, progress: Progress
) -> Clip:
    assert segment.reference
    reference = start.put(rigid.without_translations(segment.reference), script.actor)
    if own and not any(path.frames[0] == 0 for path in own.paths):
        own = Directions(paths=(start.path,)) + own
    part = Part(reference, segment.frames, [seed])
    return synthesize([part], Brief(script.fps, own, variation=0.0), progress)[0]


def _read_off(guide: Clip, own: Directions, step: int, model: Model) -> Directions:
    def every(frames: int) -> list[int]:
        return sorted({*range(0, len(guide) - frames // 2, frames), 0, len(guide) - 1})

    given = {int(frame) for pin in own.pins for frame in pin.frames[[0, -1]]}
    given |= {pose.frame for pose in own.poses}
    free = [frame for frame in every(step) if all(abs(frame - other) > step / 2 for other in given)]
    joints = np.arange(len(guide.skeleton))
    poses = tuple(
        KeyPose(frame, joints, guide.rotations[frame], guide.root_positions[frame])
        for frame in sorted({*free, *given})
    )
    frames = np.array(every(max(round(_PATH_EVERY * guide.fps), 1)))
    path = RootPath(frames, guide.root_positions[frames] * GROUND)
    return Directions((path,) * ("root_path" in model.features), poses)
