"""Sampled poses made rigid: bones of fixed length, at full size.

A rig may stretch or slide its bones, and animators hide a bone or a character by scaling it to 0.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..notes import Note, warning
from ..words import listed
from . import kinematics, quat
from .arrays import Floats, length
from .clip import Clip
from .skeleton import Skeleton

ZERO_SCALE = 1e-6  # a scale factor below this is 0, but for the rounding of a float32
HIDDEN_SCALE = 1e-3  # of the full size: a common stand-in for 0, which still hides a part

_FLOAT32_NOISE = 2e-5  # m of rounding error in a sampled pose; more in a large scene
_RIGID_ERROR = 5  # times that noise: a bone whose offset varies less counts as fixed
_NOTED_ERROR = 5e-4  # m: the least error from fixed bone lengths that gets a note


def from_world(rest: Skeleton, positions: Floats, rotations: Floats, fps: float) -> Clip:
    """The clip with `rest`'s joints at these world positions (T, J, 3) and rotations (T, J, 4)."""
    offsets = kinematics.local_offsets(rest.parents, positions, rotations)
    local_rotations = kinematics.local_rotations(rest.parents, rotations)
    return from_local(rest, local_rotations, offsets, fps, (positions, rotations))


def from_local(
    rest: Skeleton,
    rotations: Floats,
    offsets: Floats,
    fps: float,
    world: tuple[Floats, Floats] | None = None,
) -> Clip:
    """The clip with these parent-relative rotations (T, J, 4) and offsets (T, J, 3).

    Where the offsets differ from the rest pose's, the skeleton gets the fixed ones that fit best.
    If they also vary, the clip keeps them as translations, and notes what fixed lengths would lose.
    `world` saves computing the same poses' world positions and rotations, if they are at hand.
    """
    rotations, root = quat.continuous(rotations), offsets[:, 0]
    noise = _FLOAT32_NOISE * max(1.0, float(np.abs(root).max()) / 10, float(rest.reach[0]) / 2)
    if np.abs(offsets[:, 1:] - rest.offsets[1:]).max(initial=0.0) < noise:
        return Clip(rest, rotations, root, fps)
    world = world or kinematics.forward(rest.parents, rotations, offsets)
    fixed, errors = _fit_offsets(rest, *world, noise)
    skeleton = replace(rest, offsets=fixed)
    if errors.max() < _RIGID_ERROR * noise:
        return Clip(skeleton, rotations, root, fps)
    return Clip(skeleton, rotations, root, fps, offsets, notes=_stretch_notes(skeleton, errors))


def without_translations(clip: Clip) -> Clip:
    """The clip on its skeleton's fixed bone lengths, with a note of what that loses."""
    if clip.translations is None:
        return clip
    fixed = clip.replace(translations=None)
    # Positions are linear in the offsets, so the offsets' errors add up to the positions' errors.
    offset_errors = fixed.local_offsets() - clip.translations
    position_errors, _ = kinematics.forward(clip.skeleton.parents, clip.rotations, offset_errors)
    errors = length(position_errors).max(axis=0)
    return fixed.noting(*_stretch_notes(clip.skeleton, errors))


def full_size(times: Floats, scales: Floats) -> Floats | None:
    """The normal scale (N,) of a part that its scale keys (K, N) at `times` sometimes hide.

    That is the key farthest in time from any zero key, or None if no key is zero. The largest key
    would not do, since a scale often overshoots next to the zero.
    """
    sizes = np.abs(scales).min(axis=1)
    is_zero = sizes <= max(ZERO_SCALE, 1.001 * HIDDEN_SCALE * sizes.max(initial=0.0))
    if not is_zero.any():
        return None
    if is_zero.all():
        return np.ones(scales.shape[1])
    zero_times = np.concatenate([[-np.inf], times[is_zero], [np.inf]])
    after = np.searchsorted(zero_times, times)
    distances = np.minimum(zero_times[after] - times, times - zero_times[after - 1])
    return scales[distances.argmax()]


def full_size_note(names: Iterable[str]) -> Note:
    """The note that these bones or objects shrink to nothing, and were sampled at full size."""
    names = list(names)
    text = f"The scale of {listed(names)} reaches 0, so the motion is taken at full size"
    return warning("zero_scale", text, joints=names)


def _stretch_notes(skeleton: Skeleton, errors: Floats) -> tuple[Note, ...]:
    """A warning on the largest of the joints' position errors (J,) in metres, if that matters."""
    if errors.max() < _NOTED_ERROR:
        return ()
    # Of joints with the same error, the one nearest the root is where it starts.
    worst = int(np.argmax(errors >= errors.max() - 1e-5))
    name, distance = skeleton.names[worst], errors.max()
    text = (
        "Bones stretch or slide: with fixed bone lengths, as in a reference, joint "
        f"{name!r} is off by up to {distance * 1000:.1f} mm"
    )
    return (warning("bones_stretch", text, joints=[name], figures={"distance_m": distance}),)


def _fit_offsets(
    rest: Skeleton, positions: Floats, rotations: Floats, noise: float
) -> tuple[Floats, Floats]:
    """Fixed offsets (J, 3) that fit these world poses, and each joint's largest error (J,).

    Each joint is fitted from where its parent will really be, so that errors do not accumulate.
    """
    offsets, errors = rest.offsets.copy(), np.zeros(len(rest))
    # Joints come first, so that each joint's frames lie together in memory.
    positions, rotations = positions.swapaxes(0, 1), rotations.swapaxes(0, 1)
    fitted = positions.copy()
    for joints, parents in kinematics.generations(rest.parents):
        parent_positions, parent_rotations = fitted[parents], rotations[parents]
        wanted = quat.rotate(quat.inv(parent_rotations), positions[joints] - parent_positions)
        errors[joints] = length(wanted - offsets[joints, None]).max(axis=1)
        if (differs := errors[joints] > noise).any():
            moved, points = joints[differs], wanted[differs]
            offsets[moved] = _bounding_sphere_centres(points, noise)
            errors[moved] = length(points - offsets[moved, None]).max(axis=1)
        fitted[joints] = parent_positions + quat.rotate(parent_rotations, offsets[joints, None])
    return offsets, errors


def _bounding_sphere_centres(points: Floats, noise: float) -> Floats:
    """For each row of `points` (N, T, 3), about the centre (N, 3) of its least bounding sphere.

    After Badoiu and Clarkson: take ever shorter steps towards whichever point is farthest.
    """
    rows = np.arange(len(points))
    points = np.ascontiguousarray(points.swapaxes(1, 2))  # numpy is quick along the last axis
    box_centre = (points.min(axis=2) + points.max(axis=2)) / 2
    points = points - box_centre[..., None]
    squares = (points * points).sum(axis=1)
    if squares.max() <= (_RIGID_ERROR * noise) ** 2:
        return box_centre
    centre, tried, radii = np.zeros_like(box_centre), [], []
    for step in range(4, 44):
        # Each point's squared distance from the centre, less a term that all of them share.
        farthest = (squares - (2 * centre[:, None] @ points)[:, 0]).argmax(axis=1)
        to_farthest = points[rows, :, farthest] - centre
        tried.append(centre)
        radii.append(to_farthest)
        centre = centre + to_farthest / (2 * step)
    best = length(np.array(radii)).argmin(axis=0)
    return box_centre + np.array(tried)[best, rows]
