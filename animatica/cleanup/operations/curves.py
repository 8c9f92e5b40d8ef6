"""Operations on the animation curves of single joints."""

from collections.abc import Callable

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import TINY, Floats, dot, length, smoothstep, unit
from ...motion.filters import fill_gaps, wiener_filter
from ..steps import StepWindow

_Edit = Callable[[Floats], Floats]  # from the curves (T, N, D) of N joints to new ones

_MAX_FREE_GAP = 3  # frames: a longer gap's fill is held near the range of the known frames,
_MAX_OVERSHOOT = 0.1  # and leaves it by at most this share of that range
_SAME_DIRECTION = 0.999  # cosine: a bone this near its proper direction is only rescaled


def interpolate(window: StepWindow, part: str = "both", space: str = "local") -> Clip:
    """Replace the step's frames by a curve that continues those before and after."""
    start, stop = window.start, window.stop
    margin = min(max(2 * (stop - start), 5), 48)
    around = np.arange(max(start - margin, 0), min(stop + margin, len(window.clip)))
    known = (around < start) | (around >= stop)
    if not known.any():
        return window.clip
    outside = np.r_[:start, stop : len(window.clip)]

    def fill(values: Floats) -> Floats:
        others = values[outside]
        values[around] = fill_gaps(values[around], known)
        if stop - start > _MAX_FREE_GAP:
            slack = _MAX_OVERSHOOT * np.ptp(others, axis=0) + TINY
            within = np.clip(values[start:stop], others.min(axis=0), others.max(axis=0))
            values[start:stop] = within + slack * np.tanh((values[start:stop] - within) / slack)
        return values

    def fill_rotations(rotations: Floats) -> Floats:
        rotations[outside] = quat.continuous(rotations[outside])
        return fill(rotations)

    return _edit_curves(window, part, space, fill_rotations, fill)


def smooth(
    window: StepWindow, part: str = "both", space: str = "local", strength: float = 1, fade: int = 3
) -> Clip:
    """Remove noise with a Wiener filter, which keeps motion that is stronger than the noise."""
    weights, fps = window.weights(fade)[:, None, None], window.clip.fps
    margin = min(2 * fade, (window.stop - window.start) // 4)
    noisy = slice(window.start + margin, window.stop - margin)

    def denoise(values: Floats) -> Floats:
        return values + (wiener_filter(values, fps, strength, noisy) - values) * weights

    return _edit_curves(window, part, space, lambda q: denoise(quat.continuous(q)), denoise)


def realign(window: StepWindow, part: str = "both", space: str = "local") -> Clip:
    """Offset the step's frames to join those before and after, keeping their own motion."""
    start, stop = window.start, window.stop
    cuts = [frame for frame in (start, stop) if 0 < frame < len(window.clip)]
    if not cuts:
        return window.clip
    blend = smoothstep((np.arange(len(window.clip)) - start) / (stop - start))[:, None]

    def offset_positions(positions: Floats) -> Floats:
        deltas, offsets = np.diff(positions, axis=0), []
        for cut in cuts:
            offset = _expected_delta(deltas, cut) - deltas[cut - 1]
            offsets.append(offset if cut == start else -offset)
        return positions + offsets[0] + (offsets[-1] - offsets[0]) * blend[..., None]

    def offset_rotations(rotations: Floats) -> Floats:
        deltas, offsets = quat.to_rotvec(quat.mul(rotations[1:], quat.inv(rotations[:-1]))), []
        for cut in cuts:
            expected = quat.mul(quat.from_rotvec(_expected_delta(deltas, cut)), rotations[cut - 1])
            offset = quat.mul(quat.inv(rotations[cut]), expected)
            offsets.append(offset if cut == start else quat.inv(offset))
        return quat.mul(rotations, quat.slerp(offsets[0][None], offsets[-1][None], blend))

    return _edit_curves(window, part, space, offset_rotations, offset_positions)


def _expected_delta(deltas: Floats, frame: int) -> Floats:
    """What the change into a frame should be: the mean of the changes just before and after it."""
    neighbours = [n for n in (frame - 2, frame) if 0 <= n < len(deltas)]
    return deltas[neighbours].mean(axis=0) if neighbours else np.zeros_like(deltas[0])


def restore_bones(window: StepWindow) -> Clip:
    """Give bones the length that they have around the step's frames, or else at rest."""
    clip, start, stop = window.clip, window.start, window.stop
    if clip.translations is None:
        return clip
    joints = [joint for joint in window.joints if joint not in window.body.root_chain]
    offsets = clip.translations.copy()
    neighbours = [frame for frame in (start - 1, stop) if 0 <= frame < len(clip)]
    ends = offsets[neighbours][:, joints] if neighbours else clip.skeleton.offsets[None, joints]
    bones = ends[0] + (ends[-1] - ends[0]) * np.linspace(0, 1, stop - start + 2)[1:-1, None, None]
    directions = unit(offsets[start:stop, joints])
    aligned = (dot(directions, unit(bones)) > _SAME_DIRECTION).all(axis=0)[:, None]
    offsets[start:stop, joints] = np.where(aligned, directions * length(bones)[..., None], bones)
    return clip.replace(translations=offsets)


def _edit_curves(window: StepWindow, part: str, space: str, rotate: _Edit, move: _Edit) -> Clip:
    """The window's clip with its joints' rotations, local positions or both (`part`) edited.

    With `space` "world", world rotations are edited. That leaves a joint where it is if it
    compensates for its parent's defect.
    """
    clip, joints = window.clip, sorted(window.joints)
    rotations, offsets = clip.rotations.copy(), clip.local_offsets().copy()
    if part != "position" and space == "world":
        edited = unit(rotate(clip.world(joints)[1].copy()))
        for joint, world in zip(joints, edited.swapaxes(0, 1), strict=True):
            parent = quat.IDENTITY
            if joint:
                parent = clip.replace(rotations=rotations).world(clip.skeleton.parents[joint])[1]
            rotations[:, joint] = quat.mul(quat.inv(parent), world)
    elif part != "position" and (rotating := _animated(rotations, joints)):
        rotations[:, rotating] = unit(rotate(rotations[:, rotating]))
    if part != "rotation" and (moving := _animated(offsets, joints)):
        offsets[:, moving] = move(offsets[:, moving])
    translations = None if clip.translations is None else offsets
    return clip.replace(
        rotations=rotations, root_positions=offsets[:, 0], translations=translations
    )


def _animated(values: Floats, joints: list[int]) -> list[int]:
    """Those of the joints whose values (T, J, D) are not constant."""
    return [joint for joint in joints if (values[:, joint] != values[0, joint]).any()]
