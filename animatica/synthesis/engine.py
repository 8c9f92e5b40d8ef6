"""New motion from references: play each, join them, steer, and finish."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..body.actor import Actor
from ..errors import InvalidMotion
from ..limits import check_size
from ..motion import Clip
from ..progress import Progress
from . import loops
from .brief import Brief, Part
from .course import Course
from .example import Example
from .features import Freedom
from .feet import Feet
from .finishing import finished
from .keying import standing
from .playing import Played, Wants, play
from .splice import splice
from .standpoints import standpoints
from .steering import Steered, steer


def synthesize(parts: Sequence[Part], brief: Brief, progress: Progress) -> list[Clip]:
    """One take for each seed. All references are on one skeleton."""
    references = [part.reference for part in parts if part.reference is not None]
    if not references or min(part.frames for part in parts) < 1:
        raise InvalidMotion("synthesis needs a reference, and a length above 0")
    actor = Actor.of(references[0])
    check_size(sum(part.frames for part in parts), len(actor.skeleton))
    resting = frozenset.intersection(*(clip.resting for clip in references))
    notes = ["The reference is under half a second long, so the take can only repeat it"]
    notes *= any(len(clip) < 0.4 * clip.fps for clip in references)

    if not brief.variation and len(parts[0].seeds) > 1:
        notes.append("With a variation of 0, all samples are the same")
    # Among walks that travel, one on the spot must too.
    mixed = len(references) > 1 and any(Freedom.of(clip).travels for clip in references)

    @cache
    def examples(travelling: bool) -> list[Example]:
        return [Example.of(clip, actor, travelling or mixed, progress) for clip in references]

    def along(course: Course, seeds: Sequence[int]) -> tuple[Played, Steered]:
        played = _played(examples(course.leads), parts, course, brief, seeds, progress)
        played = replace(played, clip=played.clip.replace(resting=resting))
        return played, _steered(played, examples(course.leads), course, brief)

    takes, asked = [], Course.of(brief.directions, actor, brief.fps)
    for seeds in zip(*(part.seeds for part in parts if part.reference is not None), strict=True):
        progress.check()
        course, (played, steered) = asked, along(asked, seeds)
        for _ in range(2):  # where to stand for a pin shows only once there is a body to reach
            if places := standpoints(steered.clip, asked, brief.directions.pins, actor):
                course = replace(course, places=course.places | places)
                played, steered = along(course, seeds)
        takes.append(
            finished(played, steered, examples(course.leads), course, brief).noting(*notes)
        )
    return takes


def _played(
    examples: list[Example],
    parts: Sequence[Part],
    course: Course,
    brief: Brief,
    seeds: Sequence[int],
    progress: Progress,
) -> Played:
    lengths, blends = _shares(parts, brief.transition)
    wants = _wants(examples, lengths, course, brief)
    # One frame more than is played: the next part's first frame stands in for it.
    pieces = [
        play(
            example,
            frames + (want.arrival is not None),
            brief.fps,
            brief.variation,
            want,
            seed,
            progress,
        )
        for example, frames, want, seed in zip(examples, lengths, wants, seeds, strict=True)
    ]
    return _joined(pieces, lengths, blends)


def _shares(parts: Sequence[Part], transition: int) -> tuple[list[int], list[int]]:
    """The frames that each reference plays, with its share of bridges, and the blends between."""
    lengths, blends, bridge = list[int](), list[int](), 0
    for part in parts:
        if part.reference is None:
            bridge += part.frames
            continue
        if lengths:
            lengths[-1] += bridge // 2
            blends.append(max(bridge, transition))
        lengths.append(part.frames + bridge - bridge // 2 * bool(lengths))
        bridge = 0
    lengths[-1] += bridge
    return lengths, blends


def _wants(
    examples: list[Example], lengths: list[int], course: Course, brief: Brief
) -> list[Wants]:
    wants, start, stands = [], 0, standing(brief.directions, examples[0].actor, sum(lengths))
    for example, following, frames in zip(examples, [*examples[1:], None], lengths, strict=True):
        gait, stop = None, start + frames + (following is not None)
        if course.leads and example.stride is not None:
            velocities, turning = (
                each[start:stop] for each in course.gait(sum(lengths), example.stride)
            )
            gait = None if np.isnan(turning).all() or stop - start < 3 else (velocities, turning)
        poses = [
            replace(p, frame=p.frame - start)
            for p in brief.directions.poses
            if start <= p.frame < stop
        ]
        own = stands[start:stop] if stands[start:stop].any() else None
        wants.append(Wants(gait, poses, own, following, brief.loop))
        start += frames
    return wants


def _joined(parts: list[Played], lengths: list[int], blends: list[int]) -> Played:
    if len(parts) == 1:
        return parts[0]
    clip = splice(
        [(p.clip, 0, n) for p, n in zip(parts, lengths, strict=True)],
        Freedom(True, True),
        blends=blends,
    )
    feet = [p.feet[:n] for p, n in zip(parts, lengths, strict=True) if p.feet]
    return Played(clip, Feet.joined(feet) if feet else None, 1)


def _steered(played: Played, examples: list[Example], course: Course, brief: Brief) -> Steered:
    clip = played.clip
    if brief.loop and not course.leads and examples[0].freedom.turns:
        clip = loops.straightened(clip)
    down = played.feet.held.any(axis=2) if played.feet else None
    stride = next((example.stride for example in examples if example.stride is not None), None)
    return steer(clip, course, examples[0].actor, down, stride)
