"""Text segments in the built-in engine: the library performs them, as references for synthesis."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from ..errors import AnimaticaError
from ..failures import attempt
from ..library.analysis.measures import Measures
from ..library.analysis.preparation import prepare
from ..library.body import library_actor
from ..library.catalog import open_catalog
from ..library.states import State
from ..library.store import Store
from ..motion import Clip
from ..motion.arrays import Y, length
from ..motion.filters import runs
from ..progress import Progress
from ..retargeting import retarget
from ..retargeting.pipeline import retarget_resting_fingers
from ..synthesis.from_text.planner import perform
from ..synthesis.from_text.stages import Context, TextSegment
from ..synthesis.options import SynthesisSegment
from ..synthesis.trajectory import Trajectory, arc_lengths
from .shape import standing_height
from .shot import ShotSpec

_MIN_PATH_SPEED = 0.2  # m/s for a person: a slower path is no travel
_HALTING_SPEED = 0.35  # m/s for a person, on the last frame of a stop
_SAMPLE_SECONDS = 4.0  # of a reference, by which its gait or posture is judged


def with_text_performed(
    shot: ShotSpec,
    parts: Sequence[SynthesisSegment],
    variation: float,
    loop: bool,
    progress: Progress,
) -> list[SynthesisSegment]:
    """The shot's `parts`, each with one seed, with a reference from the library for its text.

    Text segments that follow one another, and the gaps beside them, are performed as one, so that
    recorded transitions join them. Where a path halts, the body's footwork stops and starts it
    instead, since a recorded transition would carry it on past that place.
    """
    if shot.actor.person is None:
        raise AnimaticaError("the library's motion is for humanoids, and this rig is none")
    catalog, performed = open_catalog(Store()), list(parts)
    firsts = list(accumulate((part.frames for part in parts), initial=0))
    halts = _halts(shot, firsts)
    for start, stop in reversed(_performed_together(parts, halts)):
        if all(segment.kind != "text" for segment in shot.segments[start:stop]):
            continue
        texts = [_text_segment(shot, number, firsts[number]) for number in range(start, stop)]
        before = parts[start - 1].reference if start and start not in halts else None
        after = parts[stop].reference if stop < len(parts) and stop not in halts else None
        has_path = any(text.speed for text in texts)
        scale = shot.actor.size / library_actor().size
        context = Context(_usual_state(before), _usual_state(after), scale, loop, has_path)
        seed = sum(part.seeds[0] for part in parts[start:stop])
        performance = perform(catalog, texts, context, shot.fps, seed, variation, progress)
        notes = [note.shifted(firsts[start]) for note in performance.clip.notes]
        clip = _on_the_rig(performance.clip.replace(notes=notes), shot, progress)
        # One steady gait can be cut up like any reference, which meets a loop or a path best.
        is_recombined = performance.is_steady and (loop or shot.constraints.last_frame > 0)
        frames = firsts[stop] - firsts[start]
        performed[start:stop] = [SynthesisSegment(clip, frames, [seed], not is_recombined)]
    return performed


def _halts(shot: ShotSpec, firsts: Sequence[int]) -> set[int]:
    """The numbers of the segments that begin where a path with a key on every frame is at rest."""
    trajectory = Trajectory.of(shot.constraints, shot.actor, shot.fps)
    keys, halts = trajectory.position_keys[0], set[int]()
    if trajectory.sparse_keys.all():
        return halts
    speeds = length(np.diff(trajectory.curve(), axis=0)) * shot.fps
    for number, first in enumerate(firsts[1:-1], 1):
        step = min(first - 1, keys[-1] - 1) - keys[0]
        if step >= 0 and speeds[step] < _HALTING_SPEED * shot.actor.size:
            halts.add(number)
    return halts


def _performed_together(
    parts: Sequence[SynthesisSegment], halts: set[int]
) -> list[tuple[int, int]]:
    """The (start, stop) of each run of parts that have no reference, cut at the `halts`."""
    groups: list[tuple[int, int]] = []
    for start, stop in runs(np.array([part.reference is None for part in parts])):
        groups += pairwise([start, *sorted(halts & set(range(start + 1, stop))), stop])
    return groups


def _text_segment(shot: ShotSpec, number: int, first: int) -> TextSegment:
    """A segment that begins on frame `first`, with the length of any path that it has."""
    segment = shot.segments[number]
    constraints = shot.constraints.within(first, first + segment.frames)
    trajectory = Trajectory.of(constraints, shot.actor, shot.fps)
    prompt, seconds = segment.prompt if segment.kind == "text" else "", segment.frames / shot.fps
    if not trajectory.leads:
        return TextSegment(prompt, seconds)
    curve = trajectory.curve()
    speed = float(arc_lengths(curve)[-1]) * shot.fps / (len(curve) - 1)
    return TextSegment(
        prompt, seconds, speed if speed > _MIN_PATH_SPEED * shot.actor.size else None
    )


def _usual_state(reference: Clip | None) -> State | None:
    """The gait or posture that a reference is mostly in, for text beside it to lead from or to."""
    if reference is None:
        return None
    sample = reference[: max(round(_SAMPLE_SECONDS * reference.fps), 2)]
    clip = attempt(partial(prepare, sample, Progress(), repair=False))
    return (
        None if isinstance(clip, AnimaticaError) else Measures(clip.clip).state(0, len(clip.clip))
    )


def _on_the_rig(clip: Clip, shot: ShotSpec, progress: Progress) -> Clip:
    """A performance on the shot's rig, and on the floor that its references stand on."""
    references, legs = shot.references, shot.actor.legs
    if not (references and legs):
        return retarget(clip, shot.rig, progress=progress)
    moved = retarget_resting_fingers(clip, shot.rig, progress)
    floor = standing_height(references[0], legs)
    return moved.replace(root_positions=moved.root_positions + floor * Y)
