"""Fits a transferred pose to the target's body, by stating the source's contacts to the solver."""

import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..body.shape.convex import Convex
from ..body.shape.volume import BodyVolume
from ..motion import Clip
from ..motion.arrays import Floats
from ..motion.filters import gaussian_filter
from ..progress import Progress
from ..solve.body_contacts import BodyContacts
from ..solve.surfaces import BodySurface, Surface
from ..solve.whole_body.collisions import PAIRS, CollisionModel, CollisionTask, Pair, a_pose
from ..solve.whole_body.contact_tasks import FloorTask, HeightTask, HoldTask
from ..solve.whole_body.freedoms import Freedom
from ..solve.whole_body.humanoid_freedoms import (
    all_freedoms,
    arm_freedoms,
    leg_freedoms,
    root_freedoms,
    toe_freedoms,
    unlocked,
)
from ..solve.whole_body.levels import Level
from ..solve.whole_body.poses import Poses, Task
from ..solve.whole_body.solver import solve
from ..solve.whole_body.tasks import TouchTask
from .footing import Footing
from .options import FitOptions
from .touches import Touches

_BODY_LEVEL = Level(*eval(os.environ.get("LV", "(.133,10,.1,.067)")))
# What that leaves of a contact's error is quick and small, and the limbs alone take it up.
_CONTACT_LEVEL = Level(1 / 30, 1, 0.0, sample_time=1 / 60)
_CONTACT_EASE = float(os.environ.get("CE", 0.06))  # s

# Weights per metre on a person. What cannot all be met gives way in this order, from the last.
_FOOT_CONTACT, _FLOOR = 20.0, 20.0
_ARM_COLLISION, _PART_CONTACT, _TOUCH, _LEG_COLLISION = 8.0, 6.0, 4.0, 3.0
# In metres for a person.
_MARGIN = 0.01  # around the floor and the body, in which a surface is watched
_GIVE = 0.02  # a contact that is missed by more than this is held ever less firmly
_SOFT_TISSUE = 0.005  # by which flesh gives way
_ESTIMATE_ERROR = 0.015  # by which a limb may seem to be inside a body that has no mesh


def firm(weight: float, firmness: float) -> float:
    """A task's weight, lowered so that it closes about a `firmness` share of its gap.

    That takes a weight near 1, since the freedoms resist with about that much.
    """
    return float(weight * np.sqrt(firmness / (firmness + (1 - firmness) * weight**2)))


class BodyFit:
    """The tasks that make a `target` touch what the source does, and pass through nothing."""

    def __init__(
        self, source: BodyVolume, target: BodyVolume, footing: Footing, options: FitOptions
    ) -> None:
        self._source, self._target, self.footing = source, target, footing
        self._options, self._contacts = options, BodyContacts(source, footing.source)

    def pressed(self, side: str) -> Floats:
        """How far (T,), from 0 to 1, a hand is laid on the floor."""
        contact, clip = self._contacts.parts.get(side + "Hand"), self.footing.source.clip
        if contact is None:
            return np.zeros(len(clip))
        return np.clip(gaussian_filter(contact.closeness, 0.08 * clip.fps), 0.0, 1.0)

    def fitted(self, guess: Clip, progress: Progress) -> Clip:
        """The target's first guess, corrected to meet the tasks."""
        person, legs = self._target.person, self._target.legs
        tasks = list(self.tasks(guess, guess.world(legs.ankles)[1]))
        freedoms = unlocked(all_freedoms(guess, person, legs), person)
        clip = solve(guess, freedoms, tasks, [_BODY_LEVEL], progress)
        limbs = [leg_freedoms(clip, legs, n) + arm_freedoms(clip, person, n) for n in (0, 1)]
        freedoms = unlocked(limbs[0] + limbs[1] + toe_freedoms(person), person)
        return _with_exact_contacts(clip, freedoms, tasks)

    def tasks(self, guess: Clip, foot_rotations: Floats) -> Iterator[Task]:
        """The tasks for a first guess, whose feet are to have these world rotations (T, 2, 4)."""
        surface, size = BodySurface(self._target, guess), self._target.size
        if firmness := self._options.contacts:
            weight = firm(_FOOT_CONTACT, firmness) / size
            yield from self.footing.tasks(surface.feet, foot_rotations, weight, _GIVE * size)
            yield from self._part_contacts(surface, firm(_PART_CONTACT, firmness) / size)
            touches = Touches(self._source, self._contacts.poses, guess.fps, self._target)
            yield from touches.tasks(firm(_TOUCH, firmness) / size, _GIVE * size)
        if firmness := self._options.collisions:
            yield FloorTask(surface.all, 0.0, firm(_FLOOR, firmness) / size, _MARGIN * size)
            yield self._collisions(guess, firmness)

    def _part_contacts(self, surface: BodySurface, weight: float) -> Iterator[Task]:
        """Tasks that lay knees, hands, elbows, seat and back on the floor, and hold them there."""
        size = self.footing.scale * self._source.size  # a seat is as high as the legs are long
        for name, contact in self._contacts.parts.items():
            if site := surface.sites.get(name):
                yield HeightTask(
                    site.surfaces, contact.gaps * size, weight * contact.closeness**3, _GIVE * size
                )
                if contact.resting.any() and len(contact.path) > 1:
                    moves = np.diff(contact.path, axis=0) * size
                    slides = self.footing.meant_slides(moves, contact.resting)
                    yield HoldTask(
                        site.joint, site.pivot, contact.resting, slides, weight, _GIVE * size
                    )

    def _collisions(self, guess: Clip, firmness: float) -> CollisionTask:
        target, size, source_poses = self._target, self._target.size, self._contacts.poses
        model = CollisionModel(target, guess)
        source_model = CollisionModel(self._source, self.footing.source.clip)
        at_rest = Poses(a_pose(target.person), model.joints)

        def allowed(pair: Pair) -> Floats:
            if target.is_fitted:  # what overlaps as the character was modelled is meant to
                built_in = model.depths(at_rest, pair)
                return np.add(built_in, _SOFT_TISSUE * size)
            # With no mesh to go by, a limb is only kept from going deeper than the source's does.
            in_source = source_model.depths(source_poses, pair) / self._source.size
            return (in_source + _ESTIMATE_ERROR) * size

        weights = {
            pair: firm(_ARM_COLLISION if pair[0].endswith("Arm") else _LEG_COLLISION, firmness)
            / size
            for pair in PAIRS
        }
        return CollisionTask(model, (source_model, source_poses), allowed, weights, _MARGIN * size)


def plant_paws(guess: Clip, footing: Footing, options: FitOptions) -> Clip:
    """An animal's first guess, with its paws planted as the source's are."""
    legs, size = footing.legs, footing.legs.size
    paws = [
        Surface(ankle, Convex(sole, heights))
        for ankle, sole, heights in zip(legs.ankles.tolist(), legs.sole, legs.heights, strict=True)
    ]
    weight, rotations = firm(_FOOT_CONTACT, options.contacts) / size, guess.world(legs.ankles)[1]
    tasks = list(footing.tasks(paws, rotations, weight, _GIVE * size))
    tasks.append(FloorTask(paws, 0.0, firm(_FLOOR, options.collisions) / size, _MARGIN * size))

    def limbs(clip: Clip) -> list[Freedom]:
        return [each for leg in range(len(legs)) for each in leg_freedoms(clip, legs, leg)]

    clip = solve(guess, root_freedoms(size) + limbs(guess), tasks, [_BODY_LEVEL])
    return _with_exact_contacts(clip, limbs(clip), tasks)


def _with_exact_contacts(clip: Clip, limbs: list[Freedom], tasks: list[Task]) -> Clip:
    """The finest level of a fit: the `limbs` alone meet those tasks that concern the floor."""
    quick = [replace(freedom, ease_time=_CONTACT_EASE) for freedom in limbs]
    on_floor = [task for task in tasks if not isinstance(task, CollisionTask | TouchTask)]
    return solve(clip, quick, on_floor, [_CONTACT_LEVEL])
