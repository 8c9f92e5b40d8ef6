"""`InPlaceMotion`: motion relative to the body's own path, with what its feet did on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate

import numpy as np

from ...body.actor import Actor
from ...library.analysis.measures import RUN_SPEED
from ...motion import Clip, quat
from ...motion.arrays import GROUND, Bools, Floats, Y, length, smoothstep
from ...motion.blending import PlacedRange, join_ranges
from ...motion.filters import close_gaps, derivative, gaussian_filter_fitted_ends, runs
from ...solve.contacts import FootContacts
from ...solve.footsteps import stance_phases
from ..trajectory import StartPlacement
from .feet import Feet
from .sources import is_upright

_SWAY_TIME = 0.25  # seconds: shorter than a trajectory's, so that a start keeps its shape
_SHORTEST_SWING = 0.15  # seconds: a shorter break in a stance is noise
_SHORTEST_FLIGHT = 0.12  # seconds: in a walk, a shorter time with no foot down is noise
_LOWEST_STEP = 0.02  # metres for a person: a standing body's foot that is lower counts as down


@dataclass(frozen=True, eq=False)
class InPlaceMotion:
    """T frames of a body that stays over the origin and faces +Z, but for its sway.

    The arrays are those of the recordings, so they jump where the clip blends from one to the next.

    down      (T, 2) the frames on which each foot is in a stance
    places    (T, 2, 3) as `FootPoses` has them, relative to the body
    yaws      (T, 2) likewise
    lifts     (T, 2) how high each foot is over the floor
    moves     (T, 2, 3) how far each place went over the ground since the frame before
    spins     (T, 2) and how far each foot pivoted on its ball
    floors    (T,) the height that the soles stand at
    standing  (T,) the frames on which the body only stands, so that steps may be put under it
    is_cut    (T,) the frames on which another recording takes over
    """

    clip: Clip
    down: Bools
    places: Floats
    yaws: Floats
    lifts: Floats
    moves: Floats
    spins: Floats
    floors: Floats
    standing: Bools
    is_cut: Bools

    def __getitem__(self, frames: slice) -> "InPlaceMotion":
        return InPlaceMotion(*(getattr(self, field.name)[frames] for field in fields(self)))

    def softened(self, shares: Floats) -> "InPlaceMotion":
        """The motion with only these shares (T,) of its swing and bounce about its mean pose."""
        rotations, root = self.clip.rotations, self.clip.root_positions
        rotations = quat.slerp(quat.mean(rotations), rotations, shares[:, None])
        root = root.mean(axis=0) + shares[:, None] * (root - root.mean(axis=0))
        return replace(self, clip=self.clip.replace(rotations=rotations, root_positions=root))

    @classmethod
    def of_travel(cls, clip: Clip, actor: Actor, floor: float) -> "InPlaceMotion":
        """A clip of steps, with its smoothed travel and turning taken out."""
        sigma = _SWAY_TIME * clip.fps
        path = gaussian_filter_fitted_ends(clip.root_positions * GROUND, sigma)
        headings = gaussian_filter_fitted_ends(
            np.unwrap(actor.headings(clip.rotations[:, 0])), sigma
        )
        return cls._relative_to(path, headings, clip, actor, floor, may_stand=False)

    @classmethod
    def of_stay(cls, clip: Clip, actor: Actor, floor: float, returns: bool) -> "InPlaceMotion":
        """A clip that stays about where it starts. If it `returns`, it is made to end there too."""
        start = StartPlacement.of(clip, actor)
        headings = np.unwrap(actor.headings(clip.rotations[:, 0]))
        weights = smoothstep(np.linspace(0, 1, len(clip))) * returns
        path = start.position + np.outer(weights, clip.root_positions[-1] * GROUND - start.position)
        headings = start.heading + weights * (headings[-1] - start.heading)
        return cls._relative_to(path, headings, clip, actor, floor, may_stand=True)

    @classmethod
    def _relative_to(
        cls, path: Floats, headings: Floats, clip: Clip, actor: Actor, floor: float, may_stand: bool
    ) -> "InPlaceMotion":
        feet, back = Feet(actor), quat.about(Y, -headings)
        poses, contacts = feet.poses(clip), FootContacts(clip, feet.legs, floor, np.zeros(3))
        is_walk = length(derivative(path, clip.fps)).mean() < RUN_SPEED * actor.size
        down = _stances(contacts, is_walk) if len(clip) > 2 else np.ones((len(clip), 2), bool)
        if may_stand:  # a blend between two stances slides the feet, and that is no step
            down = down | (contacts.upright & (contacts.heights < _LOWEST_STEP))
        rotations = clip.rotations.copy()
        rotations[:, 0] = quat.mul(back, rotations[:, 0])
        root = quat.rotate(back, clip.root_positions - path)
        carrying = down & contacts.upright
        floor = float(np.median(poses.lifts[carrying])) if carrying.any() else floor
        return cls(
            Clip(clip.skeleton, rotations, root, clip.fps),
            down,
            quat.rotate(back[:, None], poses.places - path[:, None]),
            poses.yaws - headings[:, None],
            poses.lifts - floor,
            quat.rotate(back[:, None], np.diff(poses.places, axis=0, prepend=poses.places[:1])),
            np.diff(poses.yaws, axis=0, prepend=poses.yaws[:1]) * feet.is_on_ball(clip),
            np.full(len(clip), floor),
            down.all(axis=1) & (len(clip) < 3 or is_upright(contacts)) & may_stand,
            np.zeros(len(clip), bool),
        )

    @classmethod
    def joined(cls, parts: Sequence["InPlaceMotion"], blends: Sequence[int]) -> "InPlaceMotion":
        """The parts in turn, inertialized over at least so many frames at each cut.

        Each has one frame more than is played, from which the next takes over.
        """
        ranges: list[PlacedRange] = []
        for part in parts:
            previous = ranges[-1] if ranges else None
            ranges.append(PlacedRange(part.clip, 0, len(part.clip) - 1, previous=previous))
        arrays = {
            field.name: np.concatenate([getattr(part, field.name)[:-1] for part in parts])
            for field in fields(cls)[1:]
        }
        arrays["is_cut"][list(accumulate(len(part.clip) - 1 for part in parts[:-1]))] = True
        return cls(join_ranges(ranges, min_blends=blends), **arrays)


def _stances(contacts: FootContacts, is_walk: bool) -> Bools:
    """When each foot is down (T, 2). In a walk, one stays down until the other has landed."""
    fps = contacts.clip.fps
    down = close_gaps(stance_phases(contacts), _SHORTEST_SWING * fps)
    supported = down[1:] & down[:-1]
    if not is_walk:
        return down
    for start, stop in runs(~supported.any(axis=1)):
        if start and stop < len(supported) and stop - start <= _SHORTEST_FLIGHT * fps + 1:
            down[start : stop + 1] |= supported[start - 1]
    return down
