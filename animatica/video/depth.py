"""A person's landmarks in the camera's space, on bones of fixed length.

Pixels tell well where a bone points across the picture, and the model tells poorly how far it
points along the line of sight. A bone that looks shorter than it is must point along that line, so
each tilt is the mean over all tilts, weighted by how well they explain both.
"""

from dataclasses import dataclass

import numpy as np

from ..body.legs import HUMAN_LEG
from ..motion import quat
from ..motion.arrays import TINY, Floats, length, unit
from ..motion.axes import Z
from ..motion.denoise import smooth_where_still, wiener_filter
from ..motion.filters import derivative, gaussian_filter_fitted_ends
from . import landmarks as lm
from .camera import Camera
from .estimate import Person

# Spreads, as shares of a bone's length.
_ACROSS, _ALONG = 0.15, 0.35
_TRUST = 0.8  # a tilt that is as noisy as the model's is best taken at less than its size
_FLICKER = 0.05  # metres of depth
_TILTS = np.linspace(-np.pi / 2, np.pi / 2, 37)
_BASES = np.concatenate([lm.SHOULDERS, lm.ELBOWS, lm.HIPS, lm.KNEES])
_TIPS = np.concatenate([lm.ELBOWS, lm.WRISTS, lm.KNEES, lm.ANKLES])
# A grown person's hips, shoulders, trunk, upper arms, forearms, thighs and shins.
_USUAL = np.array([0.19, 0.34, 0.5, *np.repeat([0.29, 0.26, 0.425, 0.425], 2)])
_FOLLOWERS = {
    wrist: [own[side] for own in (lm.PINKIES, lm.INDEXES, lm.THUMBS)]
    for side, wrist in enumerate(lm.WRISTS)
} | {ankle: [lm.HEELS[side], lm.TOES[side]] for side, ankle in enumerate(lm.ANKLES)}


@dataclass(frozen=True, eq=False)
class Body:
    """Each is (T, 33, ...) in metres.

    places  in the camera's space
    seen    the same, from the pixels and the model's depth alone
    speeds  across the picture, where they are measured well
    """

    places: Floats
    seen: Floats
    speeds: Floats
    visible: Floats


def solve(person: Person, camera: Camera, fps: float) -> Body:
    """Everybody is given legs of the usual length: one camera cannot tell size from distance."""
    rays = camera.rays(person.pixels)
    sight = quat.between(-Z, rays[:, lm.HIPS].mean(axis=1))[:, None]
    rays = quat.rotate(quat.inv(sight), rays)
    rays = rays[..., :2] / np.maximum(-rays[..., 2:], 0.05)
    points = person.points * (1, -1, -1)

    distance = gaussian_filter_fitted_ends(_distance(rays, points), 0.2 * fps)[:, None, None]
    across = rays * (distance - points[..., 2:])
    along = _TRUST * smooth_where_still(
        gaussian_filter_fitted_ends(points[..., 2:], 0.04 * fps), _FLICKER, fps
    )
    seen = np.concatenate(
        [smooth_where_still(wiener_filter(across, fps, 1.5), 0.015, fps), along], axis=-1
    )
    sizes = _sizes(_bones(seen), _bones(points))
    bones = wiener_filter(_tilted(_bones(seen), sizes), fps)
    places = _built(unit(bones) * sizes[:, None], seen)

    distance = gaussian_filter_fitted_ends(_distance(rays, places), 0.25 * fps)[:, None, None]
    scale, away = HUMAN_LEG / (sizes[7:].sum() / 2), -distance * Z
    sight = wiener_filter(quat.rotate(sight, -Z), fps, 1.5)
    turn = quat.between(-Z, sight)
    places, seen = (scale * quat.rotate(turn, each + away) for each in (places, seen))
    moves = derivative(gaussian_filter_fitted_ends(person.pixels, 0.035 * fps), fps) / camera.focal
    return Body(places, seen, length(moves) * -places[..., 2], person.visible)


def _distance(rays: Floats, points: Floats) -> Floats:
    """At which the points (T, 33, 3) best fit the rays (T, 33, 2)."""
    wanted = (points[..., :2] + rays * points[..., 2:])[:, lm.LIMBS]
    rays, wanted = (a - a.mean(axis=1, keepdims=True) for a in (rays[:, lm.LIMBS], wanted))
    fit = (wanted * wanted).sum(axis=(1, 2)) / np.maximum((rays * wanted).sum(axis=(1, 2)), TINY)
    return np.clip(fit, 1.0, 200.0)


def _bones(places: Floats) -> Floats:
    """(T, 11, 3) in the order of `_USUAL`."""
    hips, shoulders = places[:, lm.HIPS], places[:, lm.SHOULDERS]
    widths = [pair[:, 0] - pair[:, 1] for pair in (hips, shoulders)]
    trunk = np.stack([*widths, (shoulders - hips).mean(axis=1)], axis=1)
    return np.concatenate([trunk, places[:, _TIPS] - places[:, _BASES]], axis=1)


def _sizes(seen: Floats, modelled: Floats) -> Floats:
    """Halfway between the usual proportions and these, and no shorter than bones often look."""
    looks = np.quantile(length(seen[..., :2]), 0.8, axis=0)
    own = np.maximum(np.median(length(modelled), axis=0), looks)
    own[3:] = np.repeat(own[3:].reshape(-1, 2).mean(axis=1), 2)
    return np.maximum((own + _USUAL * own.sum() / _USUAL.sum()) / 2, 0.01)


def _tilted(bones: Floats, sizes: Floats) -> Floats:
    shares = bones / sizes[:, None]
    costs = ((np.cos(_TILTS) - length(shares[..., :2])[..., None]) / _ACROSS) ** 2
    costs += ((np.sin(_TILTS) - shares[..., 2:]) / _ALONG) ** 2
    weights = np.exp((costs.min(axis=-1, keepdims=True) - costs) / 2)
    tilts = (weights @ _TILTS / weights.sum(axis=-1))[..., None]
    # A bone that is seen end on has no direction across the picture.
    across = shares[..., :2] / np.maximum(length(shares[..., :2]), 0.3)[..., None]
    return np.concatenate([across * np.cos(tilts), np.sin(tilts)], axis=-1)


def _built(bones: Floats, seen: Floats) -> Floats:
    places, halves = seen.copy(), np.array([[0.5], [-0.5]])
    places[:, lm.HIPS] = halves * bones[:, :1]
    places[:, lm.SHOULDERS] = bones[:, 2:3] + halves * bones[:, 1:2]
    for bone, (base, tip) in enumerate(zip(_BASES, _TIPS, strict=True), 3):
        places[:, tip] = places[:, base] + bones[:, bone]
    for joint, followers in _FOLLOWERS.items():
        places[:, followers] += (places - seen)[:, joint, None]
    places[:, lm.FACE] += (places - seen)[:, lm.SHOULDERS].mean(axis=1, keepdims=True)
    return places
