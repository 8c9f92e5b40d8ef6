"""A person's landmarks in 3D camera space: outliers are removed, and then depth is recovered.

Pixels tell well where a bone points across the picture, and the model tells poorly how far it
points along the line of sight. A bone that looks shorter than it is must point along that line
(Taylor, 2000), so each tilt is the mean over all tilts, weighted by how well they explain both.
"""

from dataclasses import dataclass

import numpy as np

from ...body.legs import HUMAN_LEG
from ...motion import quat
from ...motion.arrays import TINY, Bools, Floats, Z, length, unit
from ...motion.filters import (
    derivative,
    gaussian_filter_fitted_ends,
    median_filter,
    smooth_where_still,
    wiener_filter,
)
from ...motion.viterbi import viterbi
from .. import landmarks as lm
from ..landmarks import PersonLandmarks, PoseEstimate
from ..performance import Camera

_OUTLIER_DISTANCE = 0.2  # metres from a landmark's median over the neighbouring frames
# Left and right are swapped back only where that saves more motion than these costs.
_SWITCH_COST = 0.02  # metres, for starting or ending a swap
_SWAPPED_COST = 0.4  # metres for each second that it lasts

# Standard deviations of a bone's measured extent, as fractions of its length.
_SIGMA_IN_PICTURE, _SIGMA_IN_DEPTH = 0.15, 0.35
_DEPTH_SHRINKAGE = 0.8  # the model's depth is noisy, so it is scaled towards zero
_NOISE_IN_PICTURE, _NOISE_IN_DEPTH = 0.015, 0.05  # metres: smaller movements are smoothed away
_TILTS = np.linspace(-np.pi / 2, np.pi / 2, 37)  # out of the picture's plane, in steps of 5 degrees

# The 11 bones: hip width, shoulder width, trunk, then pairs of upper arms, forearms, thighs, shins.
_ADULT_LENGTHS = np.array([0.19, 0.34, 0.5, *np.repeat([0.29, 0.26, 0.425, 0.425], 2)])  # metres
_LIMB_BONES, _LEG_BONES = slice(3, None), slice(7, None)
_LIMB_STARTS = np.concatenate([lm.SHOULDERS, lm.ELBOWS, lm.HIPS, lm.KNEES])
_LIMB_ENDS = np.concatenate([lm.ELBOWS, lm.WRISTS, lm.KNEES, lm.ANKLES])


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """A person's landmarks in camera space.

    positions  (T, 33, 3) in metres, on bones of fixed length
    observed   (T, 33, 3) the same, from the pixels and the model's depth alone
    speeds     (T, 33) in m/s across the picture, where they are measured well
    """

    positions: Floats
    observed: Floats
    speeds: Floats


def clean_landmarks(person: PersonLandmarks, estimate: PoseEstimate) -> PersonLandmarks:
    """The landmarks within `person.span`, without the camera's pan, swapped sides and outliers."""
    span, fps = person.span, estimate.fps
    rows = person.rows()[span]
    rows[..., :2] -= estimate.pan[span, None]
    size_in_metres, size_in_pixels = (
        length(values[span, lm.LIMBS, :2].std(axis=1))
        for values in (person.positions, person.pixels)
    )
    metres_per_pixel = np.median(size_in_metres / np.maximum(size_in_pixels, 1e-6))
    # In a distance between rows, the model's positions count half and visibility not at all.
    to_metres = np.array([metres_per_pixel, metres_per_pixel, 0.5, 0.5, 0.5, 0])

    # The model may see the whole body back to front, which also reverses depth, or swap the legs.
    for group, depth_sign in ((np.arange(lm.COUNT), -1), (lm.LEGS, 1)):
        mirrored = rows.copy()
        mirrored[:, group] = rows[:, lm.MIRRORED[group]] * (1, 1, 1, 1, depth_sign, 1)
        limbs = np.intersect1d(group, lm.LIMBS)
        swapped = _swapped_frames(rows[:, limbs] * to_metres, mirrored[:, limbs] * to_metres, fps)
        rows[swapped] = mirrored[swapped]

    medians = median_filter(rows, max(fps / 15, 1))
    outliers = length((rows - medians) * to_metres) > _OUTLIER_DISTANCE
    outliers[[0, -1]] = False
    rows[outliers] = medians[outliers]
    return PersonLandmarks.from_rows(rows, person.detected[span])


def _swapped_frames(landmarks: Floats, mirrored: Floats, fps: float) -> Bools:
    """The frames (T,) on which `mirrored` should replace `landmarks` (T, N, D), to move least."""
    stay = length(landmarks[1:] - landmarks[:-1]).mean(axis=1)
    switch = length(mirrored[1:] - landmarks[:-1]).mean(axis=1) + _SWITCH_COST
    transition_costs = np.array([[stay, switch], [switch, stay]])
    state_costs = np.zeros((len(landmarks), 2))
    state_costs[1:, 1] = _SWAPPED_COST / fps
    return viterbi(state_costs, lambda frame: transition_costs[..., frame - 1]).states() == 1


def reconstruct(person: PersonLandmarks, camera: Camera, fps: float) -> Reconstruction:
    """Place a person's landmarks in camera space, on bones of fixed length.

    Everybody is given legs of the usual length: one camera cannot tell size from distance.
    """
    # The model's positions are as seen by a camera that aims at the hips, so work in that view.
    rays = camera.unproject(person.pixels)
    aim = quat.between(-Z, rays[:, lm.HIPS].mean(axis=1))[:, None]
    rays = quat.rotate(quat.inv(aim), rays)
    rays = rays[..., :2] / np.maximum(-rays[..., 2:], 0.05)
    modelled = person.positions * (1, -1, -1)

    distance = gaussian_filter_fitted_ends(_camera_distance(rays, modelled), 0.2 * fps)
    xy = rays * (distance[:, None, None] - modelled[..., 2:])
    xy = smooth_where_still(wiener_filter(xy, fps, 1.5), _NOISE_IN_PICTURE, fps)
    z = gaussian_filter_fitted_ends(modelled[..., 2:], 0.04 * fps)
    z = _DEPTH_SHRINKAGE * smooth_where_still(z, _NOISE_IN_DEPTH, fps)
    observed = np.concatenate([xy, z], axis=-1)

    bones = _bone_vectors(observed)
    lengths = _bone_lengths(bones, _bone_vectors(modelled))
    directions = unit(wiener_filter(_bone_directions(bones, lengths), fps))
    positions = _landmarks_on_bones(directions * lengths[:, None], observed)

    distance = gaussian_filter_fitted_ends(_camera_distance(rays, positions), 0.25 * fps)
    hips = -distance[:, None, None] * Z
    scale = HUMAN_LEG / (lengths[_LEG_BONES].sum() / 2)
    aim = quat.between(-Z, wiener_filter(quat.rotate(aim, -Z), fps, 1.5))
    positions, observed = (scale * quat.rotate(aim, each + hips) for each in (positions, observed))
    pixel_velocities = derivative(gaussian_filter_fitted_ends(person.pixels, 0.035 * fps), fps)
    speeds = length(pixel_velocities / camera.focal) * -positions[..., 2]
    return Reconstruction(positions, observed, speeds)


def _camera_distance(rays: Floats, positions: Floats) -> Floats:
    """The distance in metres (T,) at which hip-centred positions (T, 33, 3) best fit their rays.

    `rays` (T, 33, 2) are x and y at a depth of 1.
    """
    targets = (positions[..., :2] + rays * positions[..., 2:])[:, lm.LIMBS]
    rays, targets = (a - a.mean(axis=1, keepdims=True) for a in (rays[:, lm.LIMBS], targets))
    overlap = np.maximum((rays * targets).sum(axis=(1, 2)), TINY)
    return np.clip((targets * targets).sum(axis=(1, 2)) / overlap, 1.0, 200.0)


def _bone_vectors(positions: Floats) -> Floats:
    """The bones (T, 11, 3) between landmarks (T, 33, 3), in the order of `_ADULT_LENGTHS`."""
    hips, shoulders = positions[:, lm.HIPS], positions[:, lm.SHOULDERS]
    widths = [pair[:, 0] - pair[:, 1] for pair in (hips, shoulders)]
    trunk = np.stack([*widths, (shoulders - hips).mean(axis=1)], axis=1)
    return np.concatenate([trunk, positions[:, _LIMB_ENDS] - positions[:, _LIMB_STARTS]], axis=1)


def _bone_lengths(observed: Floats, modelled: Floats) -> Floats:
    """One length in metres for each bone (11,): halfway from the measured to adult proportions.

    A bone measures as long as the model has it, or as it often looks in the picture if that is
    longer. Left and right are made equal.
    """
    apparent = np.quantile(length(observed[..., :2]), 0.8, axis=0)
    measured = np.maximum(np.median(length(modelled), axis=0), apparent)
    measured[_LIMB_BONES] = np.repeat(measured[_LIMB_BONES].reshape(-1, 2).mean(axis=1), 2)
    adult = _ADULT_LENGTHS * measured.sum() / _ADULT_LENGTHS.sum()
    return np.maximum((measured + adult) / 2, 0.01)


def _bone_directions(bones: Floats, lengths: Floats) -> Floats:
    """Each bone's direction (T, 11, 3), tilted in depth to agree with how short it looks."""
    relative = bones / lengths[:, None]
    apparent = length(relative[..., :2])[..., None]
    costs = ((np.cos(_TILTS) - apparent) / _SIGMA_IN_PICTURE) ** 2
    costs += ((np.sin(_TILTS) - relative[..., 2:]) / _SIGMA_IN_DEPTH) ** 2
    weights = np.exp((costs.min(axis=-1, keepdims=True) - costs) / 2)
    tilts = (weights @ _TILTS / weights.sum(axis=-1))[..., None]
    # A bone that is seen end on has no direction across the picture.
    xy = relative[..., :2] / np.maximum(apparent, 0.3)
    return np.concatenate([xy * np.cos(tilts), np.sin(tilts)], axis=-1)


def _landmarks_on_bones(bones: Floats, observed: Floats) -> Floats:
    """Landmarks (T, 33, 3) built out from the hips along `bones` (T, 11, 3).

    Those of the hands, feet and face keep their `observed` offsets from the joint that bears them.
    """
    positions, halves = observed.copy(), np.array([[0.5], [-0.5]])
    positions[:, lm.HIPS] = halves * bones[:, :1]
    positions[:, lm.SHOULDERS] = bones[:, 2:3] + halves * bones[:, 1:2]
    for bone, (start, end) in enumerate(zip(_LIMB_STARTS, _LIMB_ENDS, strict=True)):
        positions[:, end] = positions[:, start] + bones[:, _LIMB_BONES][:, bone]
    shifts = positions - observed
    positions[:, [lm.PINKIES, lm.INDEXES, lm.THUMBS]] += shifts[:, None, lm.WRISTS]
    positions[:, [lm.HEELS, lm.TOES]] += shifts[:, None, lm.ANKLES]
    positions[:, lm.FACE] += shifts[:, lm.SHOULDERS].mean(axis=1, keepdims=True)
    return positions
