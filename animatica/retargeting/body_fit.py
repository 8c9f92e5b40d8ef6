"""Fits a transferred pose to the target's body, by stating the source's contacts to the solver."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..body.shape.volume import BodyVolume
from ..motion import Clip
from ..motion.arrays import Floats
from ..motion.filters import gaussian_filter
from ..progress import Progress
from ..solve.body_contacts import BodyContacts
from ..solve.foot_lock import with_foot_rotations
from ..solve.surfaces import BodySurface, paw_surfaces
from ..solve.whole_body import weights
from ..solve.whole_body.collisions import PAIRS, CollisionModel, CollisionTask, Pair
from ..solve.whole_body.contact_tasks import FloorTask, HeightTask, HoldTask
from ..solve.whole_body.freedoms import Freedom
from ..solve.whole_body.humanoid_freedoms import (
    all_freedoms,
    leg_freedoms,
    limb_freedoms,
    root_freedoms,
)
from ..solve.whole_body.levels import Level
from ..solve.whole_body.poses import Task
from ..solve.whole_body.solver import solve
from ..solve.whole_body.tasks import SmallErrorsOf
from ..solve.whole_body.weights import softened
from .footing import Footing
from .options import FitOptions
from .touches import Touches

_SETTLING_LEVEL = Level(knot_time=0.2, iterations=4, tolerance=0.1, sample_time=1 / 10)
_BODY_LEVEL = Level(knot_time=0.133, iterations=10, tolerance=0.15, sample_time=1 / 15)
# What that leaves of a contact's error is quick and small, and the limbs alone take it up.
_DRAGGED = 0.95  # the closeness from which a moving part follows the path of the source's
_DETAIL_KNEE = 3.0  # times its usual stiffness, since a nearly straight knee pops
_DETAIL_STEPS, _DETAIL_STEP = 3, 0.1  # the most steps, and the radians of the first
_LARGEST_DETAIL = 0.015  # m for a person
_DETAIL_EASE = 1.0  # frames

# In metres for a person.
_SOFT_TISSUE = 0.002  # by which flesh gives way
_ESTIMATE_ERROR = 0.015  # by which a limb may seem to be inside a body that has no mesh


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
        feet = guess.world(legs.ankles)[1]
        if self._options.contacts and not person.virtual:
            feet = self.footing.steadied(feet)
            guess = with_foot_rotations(guess, legs, feet)
        tasks = list(self.tasks(guess, feet))
        if self._contacts.parts.keys() - {"seat"}:
            # A part is held wherever it is. So a body on the floor first settles onto it, or its
            # held knees, feet and hands would keep each other from coming down.
            unheld = [task for task in tasks if not isinstance(task, HoldTask)]
            freedoms = all_freedoms(guess, person, legs)
            guess = solve(guess, freedoms, unheld, [_SETTLING_LEVEL], progress)
        clip = solve(guess, all_freedoms(guess, person, legs), tasks, [_BODY_LEVEL], progress)
        limbs = limb_freedoms(clip, person, legs, _DETAIL_KNEE)
        return with_exact_contacts(clip, limbs, tasks, self._target.size)

    def tasks(self, guess: Clip, foot_rotations: Floats) -> Iterator[Task]:
        """The tasks for a first guess, whose feet are to have these world rotations (T, 2, 4)."""
        surface, size = BodySurface(self._target, guess), self._target.size
        if firmness := self._options.contacts:
            weight = softened(weights.FOOT_CONTACT, firmness) / size
            yield from self.footing.tasks(
                surface.feet_and_toes, foot_rotations, weight, weights.GIVE * size
            )
            yield from self._part_contacts(surface, softened(weights.PART_CONTACT, firmness) / size)
            touches = Touches(self._source, self._contacts.poses, guess.fps, self._target)
            yield from touches.tasks(firmness)
        if firmness := self._options.collisions:
            yield FloorTask(
                surface.all, 0.0, softened(weights.FLOOR, firmness) / size, weights.MARGIN * size
            )
            yield self._collisions(guess, firmness)

    def _part_contacts(self, surface: BodySurface, weight: float) -> Iterator[Task]:
        """Tasks that lay knees, hands, elbows, seat and back on the floor, and hold them there."""
        size = self.footing.scale * self._source.size  # a seat is as high as the legs are long
        for name, contact in self._contacts.parts.items():
            if site := surface.sites.get(name):
                yield HeightTask(
                    site.surfaces,
                    contact.gaps * size,
                    weight * contact.closeness**3,
                    weights.GIVE * size,
                )
                held = contact.resting | (contact.closeness > _DRAGGED)
                if held.any() and len(contact.path) > 1:
                    moves = np.diff(contact.path, axis=0) * size
                    slides = self.footing.meant_slides(moves, contact.resting)
                    yield HoldTask(
                        site.joint, site.pivot, held, slides, weight, weights.GIVE * size
                    )

    def _collisions(self, guess: Clip, firmness: float) -> CollisionTask:
        target, size, source_poses = self._target, self._target.size, self._contacts.poses
        model = CollisionModel(target, guess)
        source_model = CollisionModel(self._source, self.footing.source.clip)

        def allowed(pair: Pair) -> Floats:
            if target.is_fitted:
                return model.built_in_depths(pair) + _SOFT_TISSUE * size
            # With no mesh to go by, a limb is only kept from going deeper than the source's does.
            in_source = source_model.depths(source_poses, pair) / self._source.size
            return (in_source + _ESTIMATE_ERROR) * size

        by_pair = {pair: softened(weights.collision(pair), firmness) / size for pair in PAIRS}
        return CollisionTask(
            model, (source_model, source_poses), allowed, by_pair, weights.MARGIN * size
        )


def plant_paws(guess: Clip, footing: Footing, options: FitOptions) -> Clip:
    """An animal's first guess, with its paws planted as the source's are."""
    legs, size = footing.legs, footing.legs.size
    paws = paw_surfaces(legs)
    weight, rotations = (
        softened(weights.FOOT_CONTACT, options.contacts) / size,
        guess.world(legs.ankles)[1],
    )
    tasks = list(footing.tasks([[paw] for paw in paws], rotations, weight, weights.GIVE * size))
    tasks.append(
        FloorTask(
            paws, 0.0, softened(weights.FLOOR, options.collisions) / size, weights.MARGIN * size
        )
    )

    def limbs(clip: Clip) -> list[Freedom]:
        return [each for leg in range(len(legs)) for each in leg_freedoms(clip, legs, leg)]

    clip = solve(guess, root_freedoms(size) + limbs(guess), tasks, [_BODY_LEVEL])
    return with_exact_contacts(clip, limbs(clip), tasks, size)


def with_exact_contacts(
    clip: Clip, limbs: list[Freedom], tasks: list[Task], size: float, tolerance: float = 0.09
) -> Clip:
    """The finest level of a fit: the `limbs` alone meet the contacts and the floor.

    What a smooth correction leaves of a contact's error is quick and small. `size` is the body's,
    and `tolerance` that of the `Level`.
    """
    quick = [replace(each, ease_time=_DETAIL_EASE / clip.fps) for each in limbs]
    contacts = [task for task in tasks if not isinstance(task, FloorTask | CollisionTask)]
    details: list[Task] = [SmallErrorsOf(task, _LARGEST_DETAIL * size) for task in contacts]
    details += [task for task in tasks if isinstance(task, FloorTask)]
    level = Level(1 / clip.fps, _DETAIL_STEPS, tolerance, first_step=_DETAIL_STEP)
    return solve(clip, quick, details, [level])
