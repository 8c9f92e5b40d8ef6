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
from ..solve.surfaces import BodySurface, ContactSite, paw_surfaces
from ..solve.whole_body.collisions import PAIRS, CollisionModel, CollisionTask, Pair
from ..solve.whole_body.contact_tasks import FloorTask, HeightTask, HoldTask
from ..solve.whole_body.freedoms import Freedom
from ..solve.whole_body.humanoid_freedoms import (
    all_freedoms,
    leg_freedoms,
    limb_freedoms,
    root_freedoms,
)
from ..solve.whole_body.levels import EVERY_FRAME, Level
from ..solve.whole_body.poses import Task
from ..solve.whole_body.solver import solve
from ..solve.whole_body.tasks import IgnoreLargeErrors, OrientationTask
from ..solve.whole_body.weights import Weights
from .footing import Footing
from .options import FitOptions
from .touches import Touches

# The levels of a fit. The last takes up what the smooth ones leave of the contacts' errors.
_SETTLING_LEVEL = Level(knot_time=0.2, iterations=4, tolerance=0.1, sample_time=1 / 10)
_BODY_LEVEL = Level(knot_time=0.133, iterations=10, tolerance=0.15, sample_time=1 / 15)
DETAIL_LEVEL = Level(knot_time=EVERY_FRAME, iterations=3, tolerance=0.09, first_step=0.1)
_DETAIL_KNEE = 3.0  # times its usual stiffness, since a nearly straight knee pops
_DETAIL_EASE = 1.0  # frames

_DRAGGED = 0.95  # the closeness from which a moving part follows the path of the source's
_FLATTENING_TIME = 0.08  # s in which fingers straighten as their hand comes down
# In metres for a person:
_LARGEST_DETAIL = 0.015  # a contact that is still missed by more is in conflict with something
_ESTIMATE_ERROR = 0.015  # by which a limb may seem to be inside a body that has no mesh


class BodyFit:
    """The tasks that make a `target` touch what the source does, and pass through nothing."""

    def __init__(
        self, source: BodyVolume, target: BodyVolume, footing: Footing, options: FitOptions
    ) -> None:
        self._source, self._target, self.footing = source, target, footing
        self._weights = Weights(target.size, options.contacts, options.collisions)
        self._contacts = BodyContacts(source, footing.source)

    def pressed(self, side: str) -> Floats:
        """How far (T,), from 0 to 1, a hand is laid on the floor."""
        contact, clip = self._contacts.parts.get(side + "Hand"), self.footing.source.clip
        if contact is None:
            return np.zeros(len(clip))
        return np.clip(gaussian_filter(contact.closeness, _FLATTENING_TIME * clip.fps), 0.0, 1.0)

    def fitted(self, guess: Clip, progress: Progress) -> Clip:
        """The target's first guess, corrected to meet the tasks."""
        person, legs = self._target.person, self._target.legs
        feet = guess.world(legs.ankles)[1]
        if self._weights.contacts and not person.virtual:
            feet = self.footing.steadied(feet)
            guess = with_foot_rotations(guess, legs, feet)
        tasks = list(self.tasks(guess, feet))
        if self._contacts.parts.keys() - {"seat"}:
            # A part is held wherever it is. So a body on the floor first settles onto it, or its
            # held knees, feet and hands would keep each other from coming down.
            unheld = [task for task in tasks if not isinstance(task, HoldTask)]
            freedoms = all_freedoms(guess, person, legs)
            guess = solve(guess, freedoms, unheld, _SETTLING_LEVEL, progress)
        clip = solve(guess, all_freedoms(guess, person, legs), tasks, _BODY_LEVEL, progress)
        limbs = limb_freedoms(clip, person, legs, _DETAIL_KNEE)
        return with_exact_contacts(clip, limbs, tasks, self._target.size, DETAIL_LEVEL, progress)

    def tasks(self, guess: Clip, foot_rotations: Floats) -> Iterator[Task]:
        """The tasks for a first guess, whose feet are to have these world rotations (T, 2, 4)."""
        surface, weights = BodySurface(self._target, guess), self._weights
        if weights.contacts:
            yield from self.footing.tasks(surface.feet_and_toes, foot_rotations, weights)
            yield from part_contact_tasks(self._contacts, surface.sites, self.footing, weights)
            touches = Touches(self._source, self._contacts.poses, guess.fps, self._target)
            yield from touches.tasks(weights)
        if weights.collisions:
            yield FloorTask(surface.all, 0.0, weights.floor, weights.margin)
            yield self._collisions(guess)

    def _collisions(self, guess: Clip) -> CollisionTask:
        """The task that keeps the limbs outside the body, on the side where the source has them."""
        target, weights, source_poses = self._target, self._weights, self._contacts.poses
        model = CollisionModel(target, guess)
        source_model = CollisionModel(self._source, self.footing.source.clip)

        goes_by_mesh = target.is_fitted and not target.has_build_of(self._source)

        def allowed(pair: Pair) -> Floats:
            if goes_by_mesh:
                return model.built_in_depths(pair) + weights.soft_tissue
            # With no mesh to go by, or in motion that was made for this very body, a limb is only
            # kept from going deeper than the source's does.
            in_source = source_model.depths(source_poses, pair) / self._source.size
            return (in_source + _ESTIMATE_ERROR) * target.size

        by_pair = {pair: weights.overlap(pair[0]) for pair in PAIRS}
        return CollisionTask(model, (source_model, source_poses), allowed, by_pair, weights.margin)


def part_contact_tasks(
    contacts: BodyContacts, sites: dict[str, ContactSite], footing: Footing, weights: Weights
) -> Iterator[Task]:
    """Tasks that lay the target's `sites` on the floor as the source's parts lie, and hold them."""
    weight, delta = weights.part, weights.huber_delta
    scale = footing.scale * contacts.volume.size  # a seat is as high as the legs are long
    for name, contact in contacts.parts.items():
        if name not in sites:
            continue
        site, held = sites[name], contact.resting | (contact.closeness > _DRAGGED)
        yield HeightTask(site.surfaces, contact.gaps * scale, weight * contact.grip, delta)
        if held.any() and len(held) > 1:
            moves = np.diff(contact.path, axis=0) * scale
            slides = footing.intended_slides(moves, contact.resting)
            yield HoldTask(site.joint, site.pivot, held, slides, weight, delta)


def plant_paws(guess: Clip, footing: Footing, options: FitOptions, progress: Progress) -> Clip:
    """An animal's first guess, with its paws planted as the source's are."""
    legs, paws = footing.legs, paw_surfaces(footing.legs)
    weights = Weights(legs.size, options.contacts, options.collisions)
    tasks = list(footing.tasks([[paw] for paw in paws], guess.world(legs.ankles)[1], weights))
    tasks.append(FloorTask(paws, 0.0, weights.floor, weights.margin))
    freedoms = root_freedoms(legs.size) + leg_freedoms(guess, legs)
    clip = solve(guess, freedoms, tasks, _BODY_LEVEL, progress)
    limbs = leg_freedoms(clip, legs)
    return with_exact_contacts(clip, limbs, tasks, legs.size, DETAIL_LEVEL, progress)


def with_exact_contacts(
    clip: Clip,
    limbs: list[Freedom],
    tasks: list[Task],
    size: float,
    level: Level,
    progress: Progress,
) -> Clip:
    """The finest level of a fit: the `limbs` alone meet the contacts and the floor.

    What a smooth correction leaves of a contact's error is quick and small. `size` is the body's.
    """
    quick = [replace(each, ease_time=_DETAIL_EASE / clip.fps) for each in limbs]
    details: list[Task] = []
    for task in tasks:
        if isinstance(task, FloorTask):
            details.append(task)
        elif isinstance(task, OrientationTask):
            details.append(IgnoreLargeErrors(task, _LARGEST_DETAIL))  # as radians: about 1°
        elif not isinstance(task, CollisionTask):
            details.append(IgnoreLargeErrors(task, _LARGEST_DETAIL * size))
    return solve(clip, quick, details, level, progress)
