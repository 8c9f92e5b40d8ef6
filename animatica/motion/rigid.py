"""Sampled poses made rigid: bones of fixed length, at full size.

A rig may stretch or slide its bones, and animators hide a bone or a character by scaling it to 0.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..notes import Note, warning
from ..words import listed
from . import kinematics, quat
from .arrays import Floats, dot, length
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
    return from_local(rest, kinematics.local_rotations(rest.parents, rotations), offsets, fps)


def from_local(rest: Skeleton, rotations: Floats, offsets: Floats, fps: float) -> Clip:
    """The clip with these parent-relative rotations (T, J, 4) and offsets (T, J, 3).

    Where the offsets differ from the rest pose's, the skeleton gets the fixed ones that fit best.
    If they also vary, the clip keeps them as translations, and notes what fixed lengths would lose.
    """
    rotations, root = quat.continuous(rotations), offsets[:, 0]
    noise = _FLOAT32_NOISE * max(1.0, float(np.abs(root).max()) / 10, float(rest.reach[0]) / 2)
    if np.abs(offsets[:, 1:] - rest.offsets[1:]).max(initial=0.0) < noise:
        return Clip(rest, rotations, root, fps)
    fixed, errors = _fit_offsets(rest, *kinematics.forward(rest.parents, rotations, offsets), noise)
    skeleton = replace(rest, offsets=fixed)
    if errors.max() < _RIGID_ERROR * noise:
        return Clip(skeleton, rotations, root, fps)
    return Clip(skeleton, rotations, root, fps, offsets, notes=_stretch_notes(skeleton, errors))


def without_translations(clip: Clip) -> Clip:
    """The clip on its skeleton's fixed bone lengths, with a note of what that loses."""
    if clip.translations is None:
        return clip
    fixed = clip.replace(translations=None)
    errors = length(fixed.positions() - clip.positions()).max(axis=0)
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
    fitted = positions.copy()
    for joints, parents in kinematics.generations(rest.parents):
        bones = positions[:, joints] - fitted[:, parents]
        wanted = quat.rotate(quat.inv(rotations[:, parents]), bones)
        differs = length(wanted - offsets[joints]).max(axis=0) > noise
        if differs.any():
            offsets[joints[differs]] = _bounding_sphere_centres(wanted[:, differs], noise)
        errors[joints] = length(wanted - offsets[joints]).max(axis=0)
        fitted[:, joints] = fitted[:, parents] + quat.rotate(rotations[:, parents], offsets[joints])
    return offsets, errors


def _bounding_sphere_centres(points: Floats, noise: float) -> Floats:
    """For each column of `points` (T, N, 3), about the centre (N, 3) of its least bounding sphere.

    After Badoiu and Clarkson: take ever shorter steps towards whichever point is farthest.
    """
    columns = np.arange(points.shape[1])
    box_centre = (points.min(axis=0) + points.max(axis=0)) / 2
    points = np.ascontiguousarray((points - box_centre).swapaxes(0, 1))
    squares = dot(points, points)
    best_radius_squared = squares.max(axis=1)
    if best_radius_squared.max() <= (_RIGID_ERROR * noise) ** 2:
        return box_centre
    centre, best = np.zeros_like(box_centre), np.zeros_like(box_centre)
    for step in range(4, 44):
        # Each point's squared distance from the centre, less a term that all of them share.
        distances = squares - 2 * (points @ centre[..., None])[..., 0]
        farthest = distances.argmax(axis=1)
        radius_squared = distances[columns, farthest] + dot(centre, centre)
        better = radius_squared < best_radius_squared
        best[better], best_radius_squared[better] = centre[better], radius_squared[better]
        centre = centre + (points[columns, farthest] - centre) / (2 * step)
    return box_centre + best
