"""Chooses how a clip gets onto another skeleton, and runs the steps in order."""

from functools import partial

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.pointing import has_unreliable_twist, pointed
from ..body.humanoid.roles import ARM, LEG
from ..body.legs import human_legs
from ..body.standard import G1, NAMED, order_in
from ..body.standard.smplx import shape_floor
from ..body.standard.tables import reordered
from ..errors import AnimaticaError
from ..formats.bvh.missing import refuse_missing
from ..motion import Clip, Skeleton, loops, quat, rigid
from ..motion.axes import Y
from ..words import listed
from . import kindred
from .hands import place_hands
from .leaning import level_hips
from .placing import Placing
from .posing import pose
from .robot import onto_hinges, with_misses


def retarget(clip: Clip, skeleton: Skeleton | Clip | str) -> Clip:
    """The clip's motion on another skeleton's own bones, with its feet planted on the floor.

    `skeleton` may be "soma30", "soma77", "smplx" or "g1", or a clip on the skeleton. A clip shows
    how the body stands, which matters where its rest pose is no human pose.
    """
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"retarget takes one Clip, not a {type(clip).__name__}")
    refuse_missing(clip)
    body = body_of(skeleton)
    target = body if isinstance(body, Skeleton) else body.skeleton
    if clip.skeleton.roles == target.roles and (order := order_in(clip.skeleton, target)):
        return _raised(
            reordered(clip, target, order), shape_floor(target) - shape_floor(clip.skeleton)
        )
    try:
        source = _person(clip, "source")
        goal = _person(body, "target")
    except NotHumanoid as reason:
        moved = loops.as_cycle(clip, partial(kindred.transfer, target=target, reason=str(reason)))
    else:
        clip = _unwrung(clip, source)
        moved = loops.as_cycle(clip, partial(_between_people, source=source, target=goal))
        moved = with_misses(moved, goal, clip, source) if order_in(target, G1) else moved
        moved = _with_sinking(moved, goal)
    return _raised(moved, shape_floor(target)).replace(
        rotations=quat.continuous(moved.rotations),
        name=clip.name,
        duration_frames=clip.duration_frames,
        notes=rigid.without_translations(clip).notes + moved.notes,
    )


def _raised(clip: Clip, height: float) -> Clip:
    return clip.replace(root_positions=clip.root_positions + height * Y) if height else clip


def body_of(given: Skeleton | Clip | str) -> Skeleton | Clip:
    if isinstance(given, Skeleton | Clip):
        return given
    if not isinstance(given, str) or given.lower() not in NAMED:
        raise AnimaticaError(f"the target is a Skeleton, a Clip or {listed(NAMED)}, not {given!r}")
    return NAMED[given.lower()]


def _person(body: Clip | Skeleton, which: str) -> Humanoid:
    try:
        return Humanoid.of(body)
    except NotHumanoid as reason:
        raise NotHumanoid(f"the {which} is no humanoid: {reason}") from None


def _unwrung(clip: Clip, body: Humanoid) -> Clip:
    if not has_unreliable_twist(clip, body):
        return clip
    rotations = pointed(body, clip.positions(), clip.fps).rotations
    return clip.replace(rotations=rotations).noting(
        "The source's bones are twisted as no person's are, so only its joint positions are used"
    )


def _with_sinking(moved: Clip, body: Humanoid) -> Clip:
    joints = [*body.limbs(LEG)[:, 1], *body.limbs(ARM)[:, 1]]
    depths = -moved[:: max(int(moved.fps / 10), 1)].positions(joints)[..., 1].min(axis=0)
    if depths.max() < 0.05 * body.leg_length:
        return moved
    name = moved.skeleton.names[joints[depths.argmax()]]
    return moved.noting(f"{name!r} goes about {100 * depths.max():.0f} cm under the floor")


def _between_people(clip: Clip, source: Humanoid, target: Humanoid) -> Clip:
    if order := order_in(target.skeleton, G1):
        robot = Humanoid.of(G1)
        placing = Placing(clip, human_legs(source), human_legs(robot))
        moved = onto_hinges(_posed(clip, source, robot, placing), robot, placing)
        return reordered(moved, target.skeleton, [order.index(j) for j in range(len(order))])
    placing = Placing(clip, human_legs(source), human_legs(target))
    return _posed(clip, source, target, placing)


def _posed(clip: Clip, source: Humanoid, target: Humanoid, placing: Placing) -> Clip:
    moved = placing.carry(pose(clip, source, target))
    moved = placing.carry(level_hips(moved, target, placing.legs, placing.heights))
    moved = placing.plant(placing.keep_above_floor(moved, source, target))
    moved = place_hands(clip, moved, source, target, placing.footing.floor)
    moved = placing.lift_toes(moved, target)
    if not target.stands and target.poses is None:
        return moved.noting(
            "The target's rest pose is no human pose, so the twist of its bones is a guess; "
            "give a clip of that rig to show how it stands"
        )
    return moved
