"""Fits a humanoid skeleton to the positions of its joints, with the whole-body solver.

Points seldom keep their distances exactly. Pointing each bone at the next point would add up the
errors down a limb, so the solver spreads them over the whole body instead.
"""

from collections.abc import Sequence

import numpy as np

from ..body.humanoid import Humanoid
from ..body.humanoid.position_fit import clip_from_positions
from ..body.humanoid.roles import ARM, LEG, MAIN_ROLES
from ..motion import Clip, Skeleton, kinematics, matrices, quat
from ..motion.arrays import Floats, length, unit
from ..progress import Progress
from .whole_body.freedoms import Freedom, ball_joint, limb_hinge, root_shift
from .whole_body.levels import Level
from .whole_body.poses import Task
from .whole_body.solver import solve
from .whole_body.tasks import PositionTask

POINT_WEIGHT = 10.0  # per metre that a joint is from its point
# Per radian of change to the first guess: as much as 4 cm at one joint. The trunk's points are
# close together, and would otherwise twist it far to gain a millimetre.
_STIFFNESS = 0.4
_ROOT_STIFFNESS = 0.1  # per metre
_EASE_TIME = 0.03  # seconds
_EACH_FRAME = Level(knot_time=None, iterations=3, tolerance=0.01)


def clip_from_points(template: Skeleton, positions: Floats, fps: float) -> Clip:
    """The motion of a template's joints at world positions (T, J, 3), on bones that fit them."""
    return fit_to_points(first_guess(template, positions, fps), positions)


def fit_to_points(
    guess: Clip,
    positions: Floats,
    other_tasks: Sequence[Task] = (),
    level: Level = _EACH_FRAME,
    progress: Progress | None = None,
    stiffness: float = _STIFFNESS,
) -> Clip:
    """The humanoid's clip, with its trunk's and limbs' joints drawn to `positions` (T, J, 3).

    `stiffness` is the cost of a radian of change to the guess, beside `POINT_WEIGHT` for a metre.
    """
    person = Humanoid.of(guess.skeleton)
    ends = [person.roles[role] for role in MAIN_ROLES if role in person.roles]
    joints = sorted({joint for end in ends for joint in guess.skeleton.lineage(end)})
    weights = np.full(len(guess), POINT_WEIGHT)
    tasks = [PositionTask(joint, positions[:, joint], weights) for joint in joints]
    freedoms = _freedoms(guess, person, joints, stiffness)
    return solve(guess, freedoms, [*tasks, *other_tasks], level, progress)


def first_guess(template: Skeleton, positions: Floats, fps: float) -> Clip:
    """A clip whose bones point as they do between the positions (T, J, 3), in any unit.

    Its skeleton is the template with measured bones. A joint with several children, such as the
    pelvis or a hand, is a rigid body: they show its whole rotation, and its shape.
    """
    parents, offsets = template.parents, template.offsets.copy()
    bones = positions - positions[:, parents]
    offsets[1:] = unit(offsets[1:]) * np.median(length(bones[:, 1:]), axis=0)[:, None]
    rigid_bodies = {}
    for joint, children in enumerate(map(list, template.children)):
        if len(children) > 1:
            rigid_bodies[joint] = matrices.best_rotation(offsets[children], bones[:, children])
            unturned = quat.rotate(quat.inv(rigid_bodies[joint])[:, None], bones[:, children])
            offsets[children] = np.median(unturned, axis=0)
    skeleton = Skeleton(template.names, parents, offsets).on_the_floor()

    world = clip_from_positions(Humanoid.of(skeleton), positions, fps).world()[1].copy()
    for joint, rotations in rigid_bodies.items():
        world[:, joint] = rotations
    local = kinematics.local_rotations(parents, world)
    tips = [joint for joint, children in enumerate(template.children) if not children]
    local[:, tips] = quat.IDENTITY
    return Clip(skeleton, quat.continuous(local), positions[:, 0], fps)


def _freedoms(clip: Clip, person: Humanoid, joints: list[int], stiffness: float) -> list[Freedom]:
    """The root's position, and the rotation of each of the joints that moves another of them."""
    freedoms, hinged = root_shift(_ROOT_STIFFNESS, _ROOT_STIFFNESS, _EASE_TIME), []
    for parts in (ARM, LEG):
        for limb, hinge in zip(person.limbs(parts).tolist(), person.hinges(parts), strict=True):
            freedoms.append(limb_hinge(clip, limb, hinge, stiffness, _EASE_TIME))
            hinged.append(limb[1])
    for joint in sorted({clip.skeleton.parents[joint] for joint in joints[1:]} - set(hinged)):
        freedoms += ball_joint(joint, stiffness, _EASE_TIME)
    return freedoms
