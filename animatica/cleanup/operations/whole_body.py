"""Operations that state tasks to the whole-body solver: off the floor, and limbs out of the body.

The solver may change only the joints that the step names. What touches the floor stays on it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps

import numpy as np

from ...body.shape.volume import BodyVolume
from ...motion import Clip
from ...motion.arrays import Floats, Y
from ...motion.blending import blend
from ...motion.filters import gaussian_filter, median_filter
from ...motion.loops import as_cycle
from ...retargeting.options import FitOptions
from ...retargeting.styling import styled
from ...solve.body_contacts import BodyContacts
from ...solve.contacts import FootContacts
from ...solve.surfaces import BodySurface, Surface, paw_surfaces
from ...solve.whole_body.collisions import CollisionTask
from ...solve.whole_body.contact_tasks import FloorTask, HeightTask, HoldTask
from ...solve.whole_body.freedoms import Freedom
from ...solve.whole_body.humanoid_freedoms import all_freedoms, leg_freedoms, root_freedoms
from ...solve.whole_body.levels import Level
from ...solve.whole_body.poses import Poses, Task
from ...solve.whole_body.solver import solve
from ...solve.whole_body.tasks import OrientationTask
from ...solve.whole_body.weights import FREE_ROTATION, PLANTED_ROTATION, Weights
from ..body_analysis import UNKNOWN_GIRTH, BodyAnalysis
from ..steps import StepWindow

_LEVEL = Level(0.07, iterations=10, tolerance=0.02, sample_time=1 / 30)
_ALLOWED_DEPTH = 0.012  # m for a person: good capture dips this far into the floor
_SAME_LEVEL = 0.03  # m for a person
_SPREAD = 30.0  # degrees


def _keeping_loops(operation: Callable[..., Clip]) -> Callable[..., Clip]:
    """The operation, made to treat a loop as a cycle when its step covers all of it."""

    @wraps(operation)
    def run(window: StepWindow, **options: object) -> Clip:
        if window.start or window.stop < len(window.clip):
            return operation(window, **options)
        return as_cycle(
            window.clip, lambda c: operation(replace(window, clip=c, stop=len(c)), **options)
        )

    return run


@_keeping_loops
def ground_body(window: StepWindow, floor: float | None = None, fade: int = 3) -> Clip:
    """Raise or lower the body until it stands on the floor, and keep all of it above that."""
    feet, fps = window.feet(floor), window.clip.fps
    frames, supported = np.arange(len(window.clip)), np.flatnonzero(feet.supported)
    lift = np.zeros(len(frames))
    if len(supported):
        heights = median_filter(feet.lowest_clearance[supported], 0.1 * fps)
        lift = -gaussian_filter(np.interp(frames, supported, heights), 0.04 * fps)
        lift *= gaussian_filter(feet.standing.any(axis=1).astype(float), 0.1 * fps)
    lift *= feet.legs.size
    if volume := window.body.volume:
        is_off_its_feet = feet.seated | ~feet.standing.any(axis=1)
        shortfall = (_depth_as_a_whole(feet, volume) - lift).clip(min=0.0) * is_off_its_feet
        lift += gaussian_filter(shortfall, 0.1 * fps)
    raised = window.with_root_moved(lift[:, None] * Y)
    return _solved(window, feet.in_clip(raised), fade, _ALLOWED_DEPTH, [])


def _depth_as_a_whole(feet: FootContacts, volume: BodyVolume) -> Floats:
    """How many metres (T,) a body is too low, where it rests on a level under the floor.

    It does if more of its parts are at its lowest level than at the floor's. Otherwise the depth
    is 0: only a part has sunk, and raising the body would lift the others off the floor.
    """
    surface = BodySurface(volume, feet.clip)
    depths = surface.depths(Poses(feet.clip, surface.joints), feet.floor, _SAME_LEVEL * volume.size)
    deepest = depths.max(axis=1).clip(min=0.0)
    at_bottom, at_floor = (
        (np.abs(depths - level) < _SAME_LEVEL * volume.size).sum(axis=1)
        for level in (deepest[:, None], 0.0)
    )
    return np.where(median_filter(at_bottom - at_floor, 0.3 * feet.clip.fps) > 0, deepest, 0.0)


@_keeping_loops
def lift_limbs(window: StepWindow, floor: float | None = None, fade: int = 3) -> Clip:
    """Bend legs and arms to keep them above the floor."""
    window.chosen_limbs(window.body.limbs[0])
    return _solved(window, window.feet(floor), fade, 0.0, [])


@_keeping_loops
def separate_limbs(window: StepWindow, floor: float | None = None, fade: int = 9) -> Clip:
    """Swing arms and legs out of the body and of each other."""
    model, limbs = window.body.collision_model, window.body.limbs[0]
    chosen = {int(limbs[n, 0]) for n in window.chosen_limbs(limbs)}
    weights = Weights(model.volume.size)
    pairs = {
        pair: weights.overlap(pair[0])
        for pair in window.body.collision_pairs
        if model.base_joint(pair[0]) in chosen
    }
    # An arm that is deep in the trunk is nearer to its front or back, but belongs at its side.
    spread = styled(window.clip, model.volume.person, FitOptions(arm_spacing=_SPREAD))
    example = model, Poses(spread, model.joints)
    task = CollisionTask(model, example, window.body.allowed_overlap, pairs, weights.margin)
    return _solved(window, window.feet(floor), fade, _ALLOWED_DEPTH, [task])


def _solved(
    window: StepWindow, feet: FootContacts, fade: int, depth: float, tasks: list[Task]
) -> Clip:
    """The clip of the `feet`, solved for these tasks and the floor, and faded into the window's.

    It may stay `depth` metres, for a person, under the floor.
    """
    clip, body = feet.clip, window.body
    freedoms = [each for each in _freedoms(clip, body) if each.joint in window.joints]
    tasks = [*tasks, *_floor_tasks(feet, body, depth)]
    return blend(window.clip, solve(clip, freedoms, tasks, _LEVEL), window.weights(fade))


def _freedoms(clip: Clip, body: BodyAnalysis) -> list[Freedom]:
    """Everything that may move on a humanoid, or an animal's root and legs."""
    assert body.legs is not None
    if body.person:
        return all_freedoms(clip, body.person, body.legs)
    return root_freedoms(body.legs.size) + leg_freedoms(clip, body.legs)


def _floor_tasks(feet: FootContacts, body: BodyAnalysis, depth: float) -> Iterator[Task]:
    """Tasks that keep the body above the floor, and leave whatever touches it where it is."""
    clip, size, volume = feet.clip, body.size, body.volume
    weights = Weights(size)
    contacts = BodyContacts(volume, feet) if volume else None
    soles = (
        contacts.surface.feet
        if contacts and volume and volume.is_fitted
        else paw_surfaces(feet.legs)
    )
    poses = contacts.poses if contacts else Poses(clip, feet.legs.ankles.tolist())

    def above(surfaces: list[Surface], lowest: float) -> FloorTask:
        return FloorTask(surfaces, lowest, weights.floor, weights.margin)

    def kept(surfaces: list[Surface], lowest: float, firmness: Floats) -> Iterator[Task]:
        """The surfaces keep their height, unless it is too low, and their joint keeps its path."""
        every, joint = np.arange(len(clip)), surfaces[-1].joint
        heights = np.min([surface.lowest(poses, every)[:, 1] for surface in surfaces], axis=0)
        yield HeightTask(surfaces, np.maximum(heights, lowest), firmness, weights.huber_delta)
        if len(clip) > 1 and firmness.any():
            moves, held = np.diff(poses.position(joint), axis=0), firmness > firmness.max() / 2
            yield HoldTask(joint, np.zeros(3), held, moves, firmness.max(), weights.huber_delta)

    lowest = feet.floor - depth * size
    yield above(soles, lowest)
    for sole, down in zip(soles, (feet.down | (feet.clearance < 0)).T, strict=True):
        yield from kept([sole], lowest, down * weights.foot)
        rotation = np.where(down, PLANTED_ROTATION, FREE_ROTATION)
        yield OrientationTask(sole.joint, poses.rotation(sole.joint), rotation)
    if not (contacts and volume):
        return
    others = contacts.surface.all
    if not volume.is_fitted:
        lowest -= UNKNOWN_GIRTH * size
        others = [each for each in others if each.joint not in (*feet.legs.ankles, *feet.legs.toes)]
    yield above(others, lowest)
    for name, contact in contacts.parts.items():
        firmness = contact.grip * weights.part
        yield from kept(contacts.surface.sites[name].surfaces, lowest, firmness)
