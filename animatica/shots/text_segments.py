"""Text segments in the built-in engine: the library performs them, as references for synthesis."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ..errors import AnimaticaError
from ..library.catalog import open_catalog
from ..library.store import Store
from ..motion import Clip
from ..motion.arrays import Y, length
from ..progress import Progress
from ..retargeting import retarget
from ..synthesis.from_text.planner import perform
from ..synthesis.from_text.stages import TextSegment
from ..synthesis.options import SynthesisSegment
from ..synthesis.trajectory import Trajectory
from .shape import standing_height
from .shot import ShotSpec

_MIN_PATH_SPEED = 0.2  # m/s for a person: a slower stretch of a path is a stop


def with_text_performed(
    shot: ShotSpec,
    parts: Sequence[SynthesisSegment],
    variation: float,
    loop: bool,
    progress: Progress,
) -> list[SynthesisSegment]:
    """The shot's `parts`, each with one seed, with a reference from the library for its text.

    Text segments that follow one another, and the gaps beside them, are performed as one, so that
    recorded transitions join them.
    """
    if shot.actor.person is None:
        raise AnimaticaError("the library's motion is for humanoids, and this rig is none")
    catalog, performed, first = open_catalog(Store()), [], 0
    pairs = zip(shot.segments, parts, strict=True)
    for _, group in groupby(pairs, key=lambda pair: pair[1].reference is None):
        segments, own_parts = zip(*group, strict=True)
        start, texts = first, []
        for segment in segments:
            speed = _path_speed(shot, first, first + segment.frames)
            texts.append(
                TextSegment(
                    segment.prompt if segment.kind == "text" else "",
                    segment.frames / shot.fps,
                    speed,
                    shot.actor.size,
                )
            )
            first += segment.frames
        if all(segment.kind != "text" for segment in segments):
            performed += own_parts
            continue
        seed = sum(part.seeds[0] for part in own_parts)
        performance = perform(catalog, texts, shot.fps, seed, variation, progress)
        notes = [note.shifted(start) for note in performance.clip.notes]
        clip = _on_the_rig(performance.clip.replace(notes=notes), shot, progress)
        # One steady gait can be cut up like any reference, which meets a loop or a path best.
        is_recombined = performance.is_steady and (loop or shot.constraints.last_frame > 0)
        performed.append(SynthesisSegment(clip, first - start, [seed], not is_recombined))
    return performed


def _on_the_rig(clip: Clip, shot: ShotSpec, progress: Progress) -> Clip:
    """A performance on the shot's rig, and on the floor that its references stand on."""
    references, legs = shot.references, shot.actor.legs
    moved = retarget(clip, shot.rig, relax_fingers=not references, progress=progress)
    floor = standing_height(references[0], legs) if references and legs else 0.0
    return moved.replace(root_positions=moved.root_positions + floor * Y)


def _path_speed(shot: ShotSpec, start: int, stop: int) -> float | None:
    """The usual speed in m/s at which the shot's constraints move the body on these frames."""
    trajectory = Trajectory.of(shot.constraints.within(start, stop), shot.actor, shot.fps)
    if not trajectory.leads:
        return None
    speeds = length(np.diff(trajectory.curve(), axis=0)) * shot.fps
    moving = speeds[speeds > _MIN_PATH_SPEED * shot.actor.size]
    return float(np.median(moving)) if len(moving) else None
