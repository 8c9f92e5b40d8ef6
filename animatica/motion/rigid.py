"""Clips from measured world poses, and what bones of fixed length make of them."""

from dataclasses import replace

import numpy as np

from ..notes import Note, warning
from . import kinematics, quat
from .arrays import Floats, dot, length
from .clip import Clip
from .skeleton import Skeleton

_NOISE = 2e-5  # metres, or the share of a larger scene's size, that float32 poses wobble by
_WORTH_A_NOTE = 5e-4


def from_world(rest: Skeleton, positions: Floats, turns: Floats, fps: float) -> Clip:
    """The clip that puts `rest`'s joints at world positions (T, J, 3) and turns (T, J, 4)."""
    rotations = kinematics.local_rotations(rest.parents, turns)
    offsets = kinematics.local_offsets(rest.parents, positions, turns)
    return from_local(rest, rotations, offsets, fps)


def from_local(rest: Skeleton, rotations: Floats, offsets: Floats, fps: float) -> Clip:
    """The clip with these parent-relative rotations (T, J, 4) and offsets (T, J, 3).

    Where offsets stray from the rest pose, the skeleton takes the fixed ones that miss least. If
    they also vary, the clip keeps them as translations and notes what fixed lengths would lose.
    """
    rotations, root = quat.continuous(rotations), offsets[:, 0]
    noise = _NOISE * max(1.0, float(np.abs(root).max()) / 10, float(rest.reach[0]) / 2)
    if np.abs(offsets[:, 1:] - rest.offsets[1:]).max(initial=0.0) < noise:
        return Clip(rest, rotations, root, fps)
    positions, turns = kinematics.forward(rest.parents, rotations, offsets)
    fixed, misses = _fit_offsets(rest, positions, turns, noise)
    skeleton = replace(rest, offsets=fixed)
    if misses.max() < 5 * noise:
        return Clip(skeleton, rotations, root, fps)
    return Clip(skeleton, rotations, root, fps, offsets, notes=_loss(skeleton, misses))


def without_translations(clip: Clip) -> Clip:
    """The clip on its skeleton's fixed bone lengths, with a note of what that loses."""
    if clip.translations is None:
        return clip
    stiff = clip.replace(translations=None)
    return stiff.noting(*_loss(clip.skeleton, length(stiff.positions() - clip.positions()).max(0)))


def _loss(skeleton: Skeleton, misses: Floats) -> tuple[Note, ...]:
    if misses.max() < _WORTH_A_NOTE:
        return ()
    # Of joints that miss alike, the one nearest the root is where the trouble starts.
    worst = int(np.argmax(misses >= misses.max() - 1e-5))
    name, distance = skeleton.names[worst], misses.max()
    text = (
        "Bones stretch or slide: with fixed bone lengths, as in a reference, joint "
        f"{name!r} is off by up to {distance * 1000:.1f} mm"
    )
    return (warning("bones_stretch", text, joints=[name], figures={"distance_m": distance}),)


def _fit_offsets(
    rest: Skeleton, positions: Floats, turns: Floats, noise: float
) -> tuple[Floats, Floats]:
    """Fixed offsets (J, 3), and each joint's worst miss with them (J,).

    Each joint is fitted from where its parent will really be, so misses do not pile up.
    """
    offsets, misses = rest.offsets.copy(), np.zeros(len(rest))
    placed = positions.copy()
    for joints, above in kinematics.generations(rest.parents):
        wanted = quat.rotate(quat.inv(turns[:, above]), positions[:, joints] - placed[:, above])
        strays = length(wanted - offsets[joints]).max(axis=0) > noise
        if strays.any():
            offsets[joints[strays]] = _centres(wanted[:, strays], noise)
        misses[joints] = length(wanted - offsets[joints]).max(axis=0)
        placed[:, joints] = placed[:, above] + quat.rotate(turns[:, above], offsets[joints])
    return offsets, misses


def _centres(points: Floats, noise: float) -> Floats:
    """For each column of `points` (T, N, 3), the point whose farthest one is nearest.

    Badoiu and Clarkson's walk: step ever less far towards whichever point is farthest.
    """
    columns = np.arange(points.shape[1])
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    points = np.ascontiguousarray((points - middle).swapaxes(0, 1))
    squares = dot(points, points)
    centre, best, radius = np.zeros_like(middle), np.zeros_like(middle), squares.max(axis=1)
    for step in range(4, 44 if radius.max() > (5 * noise) ** 2 else 4):
        gaps = squares - 2 * (points @ centre[..., None])[..., 0]
        farthest = gaps.argmax(axis=1)
        reach = gaps[columns, farthest] + dot(centre, centre)
        better = reach < radius
        best[better], radius[better] = centre[better], reach[better]
        centre = centre + (points[columns, farthest] - centre) / (2 * step)
    return middle + best
