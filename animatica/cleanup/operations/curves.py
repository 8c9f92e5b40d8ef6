"""Operations on the curves of single joints."""

from collections.abc import Callable

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import TINY, Floats, dot, length, smoothstep, unit
from ...motion.filters import fill_gaps, wiener_filter
from .job import Job

Change = Callable[[Floats], Floats]


def interpolate(job: Job, part: str = "both", space: str = "local") -> Clip:
    """Replace the frames by a curve that carries on from those before and after."""
    reach = min(max(2 * (job.stop - job.start), 5), 48)
    around = np.arange(max(job.start - reach, 0), min(job.stop + reach, len(job.clip)))
    known = (around < job.start) | (around >= job.stop)
    if not known.any():
        return job.clip

    def fill(values: Floats) -> Floats:
        others = np.delete(values, np.s_[job.start : job.stop], axis=0)
        values[around] = fill_gaps(values[around], known)
        if job.stop - job.start > 3:  # a long guess goes hardly farther than the joint is seen to
            own, slack = values[job.start : job.stop], 0.1 * np.ptp(others, axis=0) + TINY
            within = np.clip(own, others.min(axis=0), others.max(axis=0))
            own[:] = within + slack * np.tanh((own - within) / slack)
        return values

    def fill_turns(turns: Floats) -> Floats:
        others = np.delete(np.arange(len(turns)), np.s_[job.start : job.stop])
        turns[others] = quat.continuous(turns[others])
        return fill(turns)

    return _edited(job, part, space, fill_turns, fill)


def smooth(
    job: Job, part: str = "both", space: str = "local", strength: float = 1.0, fade: int = 3
) -> Clip:
    """Take out the noise, and leave what is stronger than it."""
    weights = job.fading(fade)[:, None, None]
    edge = min(2 * fade, (job.stop - job.start) // 4)
    noisy = slice(job.start + edge, job.stop - edge)

    def change(values: Floats) -> Floats:
        return values + (wiener_filter(values, job.clip.fps, strength, noisy) - values) * weights

    return _edited(job, part, space, lambda turns: change(quat.continuous(turns)), change)


def realign(job: Job, part: str = "both", space: str = "local") -> Clip:
    """Shift the frames so that they join those before and after, and keep their own motion."""
    edges = [frame for frame in (job.start, job.stop) if 0 < frame < len(job.clip)]
    if not edges:
        return job.clip
    share = smoothstep((np.arange(len(job.clip)) - job.start) / (job.stop - job.start))[:, None]

    def move(places: Floats) -> Floats:
        steps = np.diff(places, axis=0)
        offs = [(_usual(steps, e) - steps[e - 1]) * (1 if e == job.start else -1) for e in edges]
        return places + offs[0] + (offs[-1] - offs[0]) * share[..., None]

    def turn(turns: Floats) -> Floats:
        steps = quat.to_rotvec(quat.mul(turns[1:], quat.inv(turns[:-1])))
        due = [quat.mul(quat.from_rotvec(_usual(steps, e)), turns[e - 1]) for e in edges]
        offs = [quat.mul(quat.inv(turns[e]), q) for e, q in zip(edges, due, strict=True)]
        offs = [q if e == job.start else quat.inv(q) for e, q in zip(edges, offs, strict=True)]
        return quat.mul(turns, quat.slerp(offs[0][None], offs[-1][None], share))

    return _edited(job, part, space, turn, move)


def _usual(steps: Floats, frame: int) -> Floats:
    """The step to a frame, going by the steps on either side."""
    near = [n for n in (frame - 2, frame) if 0 <= n < len(steps)]
    return steps[near].mean(axis=0) if near else 0 * steps[0]


def restore_bones(job: Job) -> Clip:
    """Give bones the length that they have at rest, or around these frames."""
    clip = job.clip
    if clip.translations is None:
        return clip
    joints = [joint for joint in job.joints if joint not in job.subject.carriers]
    offsets = clip.translations.copy()
    edges = [n for n in (job.start - 1, job.stop) if 0 <= n < len(clip)]
    ends = offsets[edges][:, joints] if edges else clip.skeleton.offsets[None, joints]
    share = np.linspace(0, 1, job.stop - job.start + 2)[1:-1, None, None]
    line = ends[0] + (ends[-1] - ends[0]) * share
    own = unit(offsets[job.start : job.stop, joints])
    aligned = (dot(own, unit(line)) > 0.999).all(axis=0)[:, None]
    offsets[job.start : job.stop, joints] = np.where(aligned, own * length(line)[..., None], line)
    return clip.replace(translations=offsets)


def _edited(job: Job, part: str, space: str, turn: Change, move: Change) -> Clip:
    """In "world" space a joint that made up for its parent's fault has none of its own."""
    clip, joints = job.clip, sorted(job.joints)
    rotations, offsets = clip.rotations.copy(), clip.local_offsets().copy()
    if part != "position" and space == "world":
        turns = unit(turn(clip.world(joints)[1].copy()))
        for joint, own in zip(joints, turns.swapaxes(0, 1), strict=True):
            above = (
                clip.replace(rotations=rotations).world(clip.skeleton.parents[joint])[1]
                if joint
                else quat.IDENTITY
            )
            rotations[:, joint] = quat.mul(quat.inv(above), own)
    elif part != "position" and (turning := _changing(rotations, joints)):
        rotations[:, turning] = unit(turn(rotations[:, turning]))
    if part != "rotation" and (moving := _changing(offsets, joints)):
        offsets[:, moving] = move(offsets[:, moving])
    translations = None if clip.translations is None else offsets
    return clip.replace(
        rotations=rotations, root_positions=offsets[:, 0], translations=translations
    )


def _changing(values: Floats, joints: list[int]) -> list[int]:
    return [joint for joint in joints if (values[:, joint] != values[0, joint]).any()]
