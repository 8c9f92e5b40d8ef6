"""Chooses how a clip is retargeted, and runs the stages in order.

Onto the same skeleton, joints are only reordered. Between humanoids, the pose is transferred, then
placed on the floor and corrected, and for the G1 fitted to its hinges. Any other pair of skeletons
must have the same topology.
"""

from functools import partial

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.position_fit import clip_from_positions, has_unreliable_twist
from ..body.humanoid.roles import ARM, LEG
from ..body.legs import human_legs
from ..body.standard import G1, STANDARD_SKELETONS, matching_joint_order
from ..body.standard.smplx import shape_floor
from ..body.standard.tables import with_joint_order
from ..errors import AnimaticaError
from ..formats.source import refuse_missing
from ..motion import Clip, Skeleton, loops, quat, rigid
from ..motion.arrays import Y
from ..notes import warning
from ..progress import Progress
from ..words import listed
from .corrections import level_hips, place_hands
from .placement import BodyPlacement
from .pose_transfer import transfer_pose
from .robot import fit_to_hinges, note_limb_misses
from .same_topology import copy_joint_for_joint

_NOTED_DEPTH = 0.05  # of the leg's length: a knee or elbow this far under the floor gets a note
_DEPTH_CHECK_FPS = 10


def retarget(
    clip: Clip, skeleton: Skeleton | Clip | str, *, progress: Progress | None = None
) -> Clip:
    """The clip's motion on another skeleton's own bones, with its feet planted on the floor.

    `skeleton` may be "soma30", "soma77", "smplx" or "g1", or a clip on the skeleton. A clip shows
    how the body stands, which matters where its rest pose is no human pose. A `progress` can
    cancel the work between its stages.
    """
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"retarget takes one Clip, not a {type(clip).__name__}")
    refuse_missing(clip)
    body = resolve_target(skeleton)
    skeleton = body if isinstance(body, Skeleton) else body.skeleton
    order = matching_joint_order(clip.skeleton, skeleton)
    if order and clip.skeleton.roles == skeleton.roles:
        floor_change = shape_floor(skeleton) - shape_floor(clip.skeleton)
        return _raised(with_joint_order(clip, skeleton, order), floor_change)
    try:
        source, target = _humanoid(clip, "source"), _humanoid(body, "target")
    except NotHumanoid as reason:
        copy = partial(copy_joint_for_joint, target=skeleton, reason=str(reason))
        moved = loops.as_cycle(clip, copy)
    else:
        clip = _with_reliable_twist(clip, source)
        moved = loops.as_cycle(
            clip,
            partial(
                _between_humanoids, source=source, target=target, progress=progress or Progress()
            ),
        )
        if matching_joint_order(skeleton, G1):
            moved = note_limb_misses(moved, target, clip, source)
        moved = _note_floor_penetration(moved, target)
    return _raised(moved, shape_floor(skeleton)).replace(
        rotations=quat.continuous(moved.rotations),
        name=clip.name,
        loop=clip.loop,
        duration_frames=clip.duration_frames,
        notes=rigid.without_translations(clip).notes + moved.notes,
    )


def resolve_target(given: Skeleton | Clip | str) -> Skeleton | Clip:
    """A skeleton or clip as it is, or the standard skeleton that a name such as "g1" stands for."""
    if isinstance(given, Skeleton | Clip):
        return given
    if not isinstance(given, str) or given.lower() not in STANDARD_SKELETONS:
        names = listed(STANDARD_SKELETONS)
        raise AnimaticaError(f"the target is a Skeleton, a Clip or {names}, not {given!r}")
    return STANDARD_SKELETONS[given.lower()]


def _between_humanoids(clip: Clip, source: Humanoid, target: Humanoid, progress: Progress) -> Clip:
    """The clip retargeted onto a humanoid, and fitted to its hinges if that is the G1 robot."""
    if order := matching_joint_order(target.skeleton, G1):
        robot = Humanoid.of(G1)
        placement = BodyPlacement(clip, human_legs(source), human_legs(robot))
        moved = fit_to_hinges(
            _pose_and_place(clip, source, robot, placement, progress), robot, placement
        )
        return with_joint_order(moved, target.skeleton, [order.index(j) for j in range(len(order))])
    placement = BodyPlacement(clip, human_legs(source), human_legs(target))
    return _pose_and_place(clip, source, target, placement, progress)


def _pose_and_place(
    clip: Clip, source: Humanoid, target: Humanoid, placement: BodyPlacement, progress: Progress
) -> Clip:
    """The clip on the target, with its hips, feet, hands and toes placed on a floor at height 0."""
    moved = placement.place_hips(transfer_pose(clip, source, target))
    progress.check()
    moved = placement.place_hips(level_hips(moved, target, placement.legs, placement.heights))
    progress.check()
    moved = placement.plant_feet(placement.keep_above_floor(moved, source, target))
    progress.check()
    moved = place_hands(clip, moved, source, target, placement.source.floor)
    moved = placement.lift_toes(moved, target)
    if target.stands or target.poses is not None:
        return moved
    text = (
        "The target's rest pose is no human pose, so the twist of its bones is a guess; "
        "give a clip of that rig to show how it stands"
    )
    return moved.noting(warning("target_twist_guessed", text))


def _humanoid(body: Clip | Skeleton, which: str) -> Humanoid:
    """`Humanoid.of(body)`, with an error that says `which` it is: "source" or "target"."""
    try:
        return Humanoid.of(body)
    except NotHumanoid as reason:
        raise NotHumanoid(f"the {which} is no humanoid: {reason}") from None


def _with_reliable_twist(clip: Clip, body: Humanoid) -> Clip:
    """The clip, with its rotations rebuilt from its joint positions if their twist is arbitrary."""
    if not has_unreliable_twist(clip, body):
        return clip
    rotations = clip_from_positions(body, clip.positions(), clip.fps).rotations
    text = "The source's bones are twisted as no person's are, so only its joint positions are used"
    return clip.replace(rotations=rotations).noting(warning("source_twist_ignored", text))


def _note_floor_penetration(clip: Clip, body: Humanoid) -> Clip:
    """The clip, with a warning if a knee or an elbow goes well under the floor at height 0."""
    joints = [*body.limbs(LEG)[:, 1], *body.limbs(ARM)[:, 1]]
    step = max(int(clip.fps / _DEPTH_CHECK_FPS), 1)
    depths = -clip[::step].positions(joints)[..., 1].min(axis=0)
    name, depth = clip.skeleton.names[joints[depths.argmax()]], depths.max()
    if depth < _NOTED_DEPTH * body.leg_length:
        return clip
    text = f"{name!r} goes about {100 * depth:.0f} cm under the floor"
    return clip.noting(warning("under_floor", text, joints=[name], figures={"depth_m": depth}))


def _raised(clip: Clip, height: float) -> Clip:
    """The clip moved up by `height` metres."""
    return clip.replace(root_positions=clip.root_positions + height * Y) if height else clip
