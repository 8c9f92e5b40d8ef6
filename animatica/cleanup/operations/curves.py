"""Operations on the animation curves of single joints."""

from collections.abc import Callable

import numpy as np

from ...motion import Clip, quat
from ...motion.arrays import TINY, Floats, Y, dot, length, unit
from ...motion.filters import derivative, fill_gaps, wiener_filter
from ...motion.gaussian_process import MAX_FRAMES, denoise_guided, fill_guided
from ..steps import StepWindow
from .offsets import realigned_positions, realigned_rotations
from .still_feet import given_still_feet

# From the curves (T, N, D) of N joints, and those joints, to new curves.
_Edit = Callable[[Floats, list[int]], Floats]

_MAX_SHORT_GAP = 3  # frames: the neighbouring frames alone tell what belongs in a gap this short
_NEIGHBOURS = 5  # frames on either side, at least, from which such a gap is filled
_MAX_OVERSHOOT = 0.1  # of the known frames' range: the most by which a longer gap's fill leaves it
_MAX_GUIDED_JOINTS = 8  # to smooth more is slow, and leaves few joints to guide them
_MAX_BURST_TIME = 4.0  # s: longer noise has more frames than there are good ones around it
_SAME_DIRECTION = 0.999  # cosine: a bone this near its proper direction is only rescaled


def interpolate(window: StepWindow, part: str = "both", space: str = "local") -> Clip:
    """Replace the step's frames by a curve that continues those before and after.

    In all but the shortest gaps, it also follows the other joints as it does around the gap, and
    keeps planted feet still.
    """
    start, stop, fps = window.start, window.stop, window.clip.fps
    known = np.ones(len(window.clip), bool)
    known[start:stop] = False
    if not known.any():
        return window.clip
    is_guided = _MAX_SHORT_GAP < stop - start <= MAX_FRAMES and not window.is_rough

    def fill(values: Floats, joints: list[int], moves_feet: bool = False) -> Floats:
        if is_guided:
            levers = window.body.lever_arms[joints] / window.body.size
            estimate = fill_guided(values, known, _guides(window, part), fps, levers)
            values = given_still_feet(window, joints, estimate) if moves_feet else estimate.mean
        else:
            values = _filled_from_neighbours(values, start, stop)
        if stop - start > _MAX_SHORT_GAP:
            others = values[known]
            slack = _MAX_OVERSHOOT * np.ptp(others, axis=0) + TINY
            within = np.clip(values[start:stop], others.min(axis=0), others.max(axis=0))
            values[start:stop] = within + slack * np.tanh((values[start:stop] - within) / slack)
        return values

    def fill_rotations(rotations: Floats, joints: list[int]) -> Floats:
        rotations[known] = quat.continuous(rotations[known])
        return fill(rotations, joints, moves_feet=space == "local")

    return _edit_curves(window, part, space, fill_rotations, fill)


def _filled_from_neighbours(values: Floats, start: int, stop: int) -> Floats:
    """Curves (T, N, D) with the frames from `start` to before `stop` told from those nearby."""
    margin = min(max(2 * (stop - start), _NEIGHBOURS), 48)
    around = np.arange(max(start - margin, 0), min(stop + margin, len(values)))
    filled = values.copy()
    filled[around] = fill_gaps(values[around], (around < start) | (around >= stop))
    return filled


def smooth(
    window: StepWindow, part: str = "both", space: str = "local", strength: float = 1, fade: int = 3
) -> Clip:
    """Remove noise, and keep motion that is stronger than the noise.

    A burst in a few joints' local curves is told from motion by the other joints, by the good
    frames around it and by planted feet. Any other noise is removed by a Wiener filter.
    """
    weights, fps = window.weights(fade)[:, None, None], window.clip.fps
    frames = window.stop - window.start
    margin = min(2 * fade, frames // 4)
    is_burst = frames < len(window.clip) and frames <= min(_MAX_BURST_TIME * fps, MAX_FRAMES)
    is_guided = is_burst and space == "local" and not window.is_rough

    def denoise(values: Floats, joints: list[int], moves_feet: bool = False) -> Floats:
        if is_guided and len(joints) <= _MAX_GUIDED_JOINTS:
            # A step reaches beyond its noise at both ends, and those frames are taken to be good.
            noisy, guides = window.weights(3 * fade) ** 2, _guides(window, part)
            estimate = denoise_guided(values, noisy, guides, fps, strength)
            denoised = given_still_feet(window, joints, estimate) if moves_feet else estimate.mean
        else:
            middle = slice(window.start + margin, window.stop - margin)
            denoised = wiener_filter(values, fps, strength, middle)
        return values + (denoised - values) * weights

    def denoise_rotations(rotations: Floats, joints: list[int]) -> Floats:
        return denoise(quat.continuous(rotations), joints, moves_feet=True)

    return _edit_curves(window, part, space, denoise_rotations, denoise)


def _guides(window: StepWindow, part: str) -> Floats:
    """What the body does apart from the step's joints, as curves (T, G) of comparable sizes.

    They do not depend on where the body is or which way it faces, unless the root is in the step.
    """
    clip, body = window.clip, window.body
    others = _animated(clip.rotations, sorted(set(range(1, len(clip.skeleton))) - {*window.joints}))
    importance = np.sqrt(body.lever_arms[others, None] / body.size)
    guides = [(quat.continuous(clip.rotations[:, others]) * importance).reshape(len(clip), -1)]
    # Height, travel and tilt are scaled to vary about as much as a thigh's quaternion does.
    path = clip.root_positions / body.size
    travel = 0.1 * derivative(path, clip.fps)
    if 0 not in window.joints:
        to_root = quat.inv(clip.rotations[:, 0])
        guides += [2 * path[:, 1:2], quat.rotate(to_root, travel), quat.rotate(to_root, Y) / 2]
    elif part == "rotation":
        guides += [2 * path[:, 1:2], travel]
    return np.hstack(guides)


def realign(window: StepWindow, part: str = "both", space: str = "local", fade: int = 0) -> Clip:
    """Offset the step's frames to join those before and after, keeping their own motion.

    The first and last `fade` frames are on their way to the offset, and are interpolated.
    """
    total, fade = len(window.clip), min(fade, (window.stop - window.start - 1) // 2)
    if window.stop - window.start == total:
        return window.clip
    start = window.start + fade if window.start else 0
    stop = window.stop - fade if window.stop < total else total
    known = np.ones(total, bool)
    known[window.start : start] = known[stop : window.stop] = False
    near = slice(max(window.start - _NEIGHBOURS, 0), window.stop + _NEIGHBOURS)

    def move(positions: Floats, _joints: list[int]) -> Floats:
        positions[start:stop] = realigned_positions(positions, start, stop, fade)
        if fade:
            positions[near] = fill_gaps(positions[near], known[near])
        return positions

    def rotate(rotations: Floats, _joints: list[int]) -> Floats:
        rotations[start:stop] = realigned_rotations(rotations, start, stop, fade)
        if fade:
            rotations[known] = quat.continuous(rotations[known])
            rotations[near] = fill_gaps(rotations[near], known[near])
        return rotations

    return _edit_curves(window, part, space, rotate, move)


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
        edited = unit(rotate(clip.world(joints)[1].copy(), joints))
        for joint, world in zip(joints, edited.swapaxes(0, 1), strict=True):
            parent = quat.IDENTITY
            if joint:
                parent = clip.replace(rotations=rotations).world(clip.skeleton.parents[joint])[1]
            rotations[:, joint] = quat.mul(quat.inv(parent), world)
    elif part != "position" and (rotating := _animated(rotations, joints)):
        rotations[:, rotating] = unit(rotate(rotations[:, rotating], rotating))
    if part != "rotation" and (moving := _animated(offsets, joints)):
        offsets[:, moving] = move(offsets[:, moving], moving)
    translations = None if clip.translations is None else offsets
    return clip.replace(
        rotations=rotations, root_positions=offsets[:, 0], translations=translations
    )


def _animated(values: Floats, joints: list[int]) -> list[int]:
    """Those of the joints whose values (T, J, D) are not constant."""
    return [joint for joint in joints if (values[:, joint] != values[0, joint]).any()]
