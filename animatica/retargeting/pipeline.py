"""Chooses how a clip is retargeted, and runs the stages in order.

Onto the same skeleton, joints are only reordered. Between humanoids, the pose is transferred as a
first guess, and the whole-body solver fits that to the target's shape and the source's contacts.
Limbs of one or two bones get virtual joints for that, which are dropped afterwards. A robot has
stages of its own, in `robots/`.
Any other pair of skeletons must have the same topology.
"""

from functools import lru_cache, partial

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.position_fit import clip_from_positions, has_unreliable_twist
from ..body.humanoid.roles import SIDES
from ..body.humanoid.virtual_joints import completed, on_skeleton
from ..body.robots.recognition import find_robot
from ..body.shape.volume import BodyVolume
from ..body.standard import matching_joint_order
from ..body.standard.smplx import shape_floor
from ..body.standard.tables import with_joint_order
from ..errors import AnimaticaError
from ..formats.source import refuse_missing
from ..motion import Clip, Skeleton, loops, quat, rigid
from ..motion.arrays import Y, length
from ..motion.blending import body_size
from ..notes import info, warning
from ..progress import Progress
from ..solve.footsteps import footsteps
from ..solve.root_motion import centred, is_straight_cycle, steady_path
from .body_fit import BodyFit
from .floor_notes import floor_notes
from .footing import Footing
from .options import FIRMNESS_OPTIONS, POSE_OPTIONS, FitOptions
from .pose_transfer import transfer_pose
from .robots.notes import no_robot_notes
from .robots.stages import can_hold, onto_robot
from .same_topology import copy_joint_for_joint
from .stiff_limbs import as_source, carried_on_stiff_legs, stiff_limb_notes, with_stiff_limbs
from .styling import resting_fingers, styled, with_relaxed_fingers
from .targets import Target, resolve_target

_REMEMBERED_TARGETS = 8
_CENTRED = 0.05  # body sizes from the origin: no more than the sway of a walk


def retarget(
    clip: Clip,
    skeleton: Target,
    *,
    arm_spacing: float = 0.0,
    stance_width: float = 0.0,
    posture: float = 0.0,
    contacts: float = 1.0,
    collisions: float = 1.0,
    relax_fingers: bool = True,
    max_hinge_speed: float | None = None,
    progress: Progress | None = None,
) -> Clip:
    """The clip's motion on another skeleton's own bones, touching what the source touches.

    `skeleton` may be "soma30", "soma77", "smplx", "g1" or "g1_23dof", the path of a robot's MJCF
    or URDF, or a clip on the skeleton. A clip shows how the body stands, which matters where its
    rest pose is no human pose. A robot gets motion that it can hold.

    arm_spacing    degrees by which hanging arms are spread from the body
    stance_width   metres that are added between the feet
    posture        degrees by which the back is bent forward
    contacts       from 0 (off) to 1: how firmly what touches in the source touches and stays still
    collisions     from 0 (off) to 1: how firmly the body stays out of itself and of the floor
    relax_fingers  whether fingers that the source lacks are curled a little, or left at rest
    max_hinge_speed  radians a second that no hinge of a robot is to exceed
    progress       can cancel the work
    """
    options = FitOptions(
        arm_spacing, stance_width, posture, contacts, collisions, relax_fingers, max_hinge_speed
    )
    return retarget_with(clip, skeleton, options, progress)


def retarget_resting_fingers(clip: Clip, target: Target, progress: Progress | None = None) -> Clip:
    """`retarget`, with the fingers that the source lacks left at rest, so that a rig keeps its own.

    No user chose that, so there is no note if the target has no such fingers.
    """
    moved = retarget_with(clip, target, FitOptions(relax_fingers=False), progress, refit=False)
    return moved.replace(notes=[note for note in moved.notes if note.options != ("relax_fingers",)])


def retarget_with(
    clip: Clip,
    target: Target,
    options: FitOptions,
    progress: Progress | None = None,
    refit: bool = True,
) -> Clip:
    """`retarget`, with its options as one value.

    Without `refit`, motion that is on a robot's skeleton already stays as it is, feasible or not.
    """
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"retarget takes one Clip, not a {type(clip).__name__}")
    refuse_missing(clip)
    body, progress = resolve_target(target), progress or Progress()
    skeleton = body if isinstance(body, Skeleton) else body.skeleton
    order = matching_joint_order(clip.skeleton, skeleton)
    if order and clip.skeleton.roles == skeleton.roles and not options.changes_pose:
        same = with_joint_order(clip, skeleton, order)
        if not (refit and skeleton.robot) or can_hold(skeleton.robot, same, options):
            unused = options.unused_notes(
                (*FIRMNESS_OPTIONS, "relax_fingers"), "the motion is already on this skeleton"
            )
            return _raised(same, shape_floor(skeleton) - shape_floor(clip.skeleton)).noting(*unused)
    try:
        source = BodyVolume.of(_humanoid(clip, "source"))
        volume = (
            _target_volume(body) if body is skeleton else BodyVolume.of(_humanoid(body, "target"))
        )
    except NotHumanoid as reason:
        if skeleton.robot:  # joints that are copied would not keep to its hinges
            raise
        moved = _joint_for_joint(clip, skeleton, str(reason), options, progress)
    else:
        clip = _with_reliable_twist(as_source(clip, source.person), source.person)
        if rig := find_robot(skeleton):
            moved = onto_robot(clip, source, rig, volume.person, options, progress)
        else:
            moved = _between_humanoids(clip, source, volume, options, progress)
        if volume.person.virtual:
            moved = on_skeleton(moved, skeleton).noting(*stiff_limb_notes(volume.person, "target"))
    if not find_robot(skeleton):
        moved = moved.noting(*no_robot_notes(skeleton, options))
    return _raised(_still_centred(moved, clip), shape_floor(skeleton)).replace(
        skeleton=skeleton,
        rotations=quat.continuous(moved.rotations),
        name=clip.name,
        loop=clip.loop,
        duration_frames=clip.duration_frames,
        notes=rigid.without_translations(clip).notes + moved.notes,
    )


@lru_cache(maxsize=_REMEMBERED_TARGETS)
def _target_volume(skeleton: Skeleton) -> BodyVolume:
    """A target's roles and parts. They are remembered, so that its next clip is quicker."""
    return BodyVolume.of(_humanoid(skeleton, "target"))


def _joint_for_joint(
    clip: Clip, target: Skeleton, reason: str, options: FitOptions, progress: Progress
) -> Clip:
    """The clip on a body with the same joint tree. `reason` says why it is no humanoid."""
    copy = partial(
        copy_joint_for_joint, target=target, reason=reason, options=options, progress=progress
    )
    moved = loops.as_cycle(clip, copy)
    notes = options.unused_notes((*POSE_OPTIONS, "relax_fingers"), reason)
    if not moved.contacts:
        notes += options.unused_notes(FIRMNESS_OPTIONS, "no legs were found to plant")
    return moved.noting(*notes)


def _between_humanoids(
    clip: Clip, source: BodyVolume, target: BodyVolume, options: FitOptions, progress: Progress
) -> Clip:
    """The clip on a humanoid whose floor is at height 0, with notes on what could not be kept."""
    person = target.person
    fit = partial(_fitted, source=source, target=target, options=options, progress=progress)
    moved = loops.as_cycle(clip, fit)
    if options.collisions:
        moved = moved.noting(*floor_notes(moved, target))
    if person.skeleton.shape and not target.is_fitted:
        text = "The target's mesh does not follow most of its bones, so its shape is estimated"
        moved = moved.noting(info("shape_estimated", text))
    if person.stands or person.poses is not None:
        return moved
    text = (
        "The target's rest pose is no human pose, so the twist of its bones is a guess; "
        "give a clip of that rig to show how it stands"
    )
    return moved.noting(warning("target_twist_guessed", text))


def _fitted(
    clip: Clip, source: BodyVolume, target: BodyVolume, options: FitOptions, progress: Progress
) -> Clip:
    """The clip's poses on the target as a first guess, and then fitted to its body."""
    person, footing = target.person, Footing(clip, source.legs, target.legs)
    fit = BodyFit(source, target, footing, options)
    pose = with_stiff_limbs(transfer_pose(clip, source.person, person), person, clip, source.person)
    guess = carried_on_stiff_legs(
        footing.place_hips(styled(pose, person, options)), target, footing
    )
    if options.relax_fingers:
        guess = with_relaxed_fingers(guess, person, {side: fit.pressed(side) for side in SIDES})
    elif not resting_fingers(guess, person):
        reason = "the target has no finger that the source lacks"
        guess = guess.noting(*options.unused_notes(["relax_fingers"], reason))
    progress.check()
    return fit.fitted(guess, progress)


def _humanoid(body: Clip | Skeleton, which: str) -> Humanoid:
    """`completed(body)`, with an error that says `which` it is: "source" or "target"."""
    try:
        return completed(body)
    except NotHumanoid as reason:
        raise NotHumanoid(f"the {which} is no humanoid: {reason}") from None


def _with_reliable_twist(clip: Clip, body: Humanoid) -> Clip:
    """The clip, with its rotations rebuilt from its joint positions if their twist is arbitrary."""
    if not has_unreliable_twist(clip, body):
        return clip
    rotations = clip_from_positions(body, clip.positions(), clip.fps).rotations
    text = "The source's bones are twisted as no person's are, so only its joint positions are used"
    return clip.replace(rotations=rotations).noting(warning("source_twist_ignored", text))


def _still_centred(moved: Clip, source: Clip) -> Clip:
    """The retargeted clip, centred on the origin if the source is a straight cycle that is.

    Bodies have their roots at different places in the pelvis, which would move it off the origin. A
    closed clip with no steps and no `loop` flag is not moved, so that it stands where the other
    clips of its set do.
    """
    if not is_straight_cycle(source):
        return moved
    is_centred = length(steady_path(source)[0]) < _CENTRED * body_size(source)
    return centred(moved) if is_centred and (source.loop or footsteps(source)) else moved


def _raised(clip: Clip, height: float) -> Clip:
    """The clip moved up by `height` metres."""
    return clip.replace(root_positions=clip.root_positions + height * Y) if height else clip
