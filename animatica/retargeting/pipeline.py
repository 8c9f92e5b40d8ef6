"""Chooses how a clip is retargeted, and runs the stages in order.

Onto the same skeleton, joints are only reordered. Between humanoids, the pose is transferred as a
first guess, and the whole-body solver fits that to the target's shape and the source's contacts.
Limbs of one or two bones get virtual joints for that, which are dropped afterwards.
Any other pair of skeletons must have the same topology.
"""

from functools import lru_cache, partial

from ..body.humanoid import Humanoid, NotHumanoid
from ..body.humanoid.position_fit import clip_from_positions, has_unreliable_twist
from ..body.humanoid.roles import SIDES
from ..body.humanoid.virtual_joints import completed, on_skeleton
from ..body.shape.volume import BodyVolume
from ..body.standard import G1, STANDARD_SKELETONS, matching_joint_order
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
from ..words import listed
from .body_fit import BodyFit
from .floor_notes import floor_notes
from .footing import Footing
from .options import FIRMNESS_OPTIONS, POSE_OPTIONS, FitOptions
from .pose_transfer import transfer_pose
from .robot import fit_to_hinges, note_limb_misses
from .same_topology import copy_joint_for_joint
from .stiff_limbs import as_source, carried_on_stiff_legs, stiff_limb_notes, with_stiff_limbs
from .styling import resting_fingers, styled, with_relaxed_fingers

_REMEMBERED_TARGETS = 8
_CENTRED = 0.05  # body sizes from the origin: no more than the sway of a walk


def retarget(
    clip: Clip,
    skeleton: Skeleton | Clip | str,
    *,
    arm_spacing: float = 0.0,
    stance_width: float = 0.0,
    posture: float = 0.0,
    contacts: float = 1.0,
    collisions: float = 1.0,
    relax_fingers: bool = True,
    progress: Progress | None = None,
) -> Clip:
    """The clip's motion on another skeleton's own bones, touching what the source touches.

    `skeleton` may be "soma30", "soma77", "smplx" or "g1", or a clip on the skeleton. A clip shows
    how the body stands, which matters where its rest pose is no human pose.

    arm_spacing    degrees by which hanging arms are spread from the body
    stance_width   metres that are added between the feet
    posture        degrees by which the back is bent forward
    contacts       from 0 (off) to 1: how firmly what touches in the source touches and stays still
    collisions     from 0 (off) to 1: how firmly the body stays out of itself and of the floor
    relax_fingers  whether fingers that the source lacks are curled a little, or left at rest
    progress       can cancel the work
    """
    options = FitOptions(arm_spacing, stance_width, posture, contacts, collisions, relax_fingers)
    return retarget_with(clip, skeleton, options, progress)


def retarget_resting_fingers(
    clip: Clip, target: Skeleton | Clip | str, progress: Progress | None = None
) -> Clip:
    """`retarget`, with the fingers that the source lacks left at rest, so that a rig keeps its own.

    No user chose that, so there is no note if the target has no such fingers.
    """
    moved = retarget_with(clip, target, FitOptions(relax_fingers=False), progress)
    return moved.replace(notes=[note for note in moved.notes if note.options != ("relax_fingers",)])


def retarget_with(
    clip: Clip, target: Skeleton | Clip | str, options: FitOptions, progress: Progress | None = None
) -> Clip:
    """`retarget`, with its options as one value."""
    if not isinstance(clip, Clip):
        raise AnimaticaError(f"retarget takes one Clip, not a {type(clip).__name__}")
    refuse_missing(clip)
    body, progress = resolve_target(target), progress or Progress()
    skeleton = body if isinstance(body, Skeleton) else body.skeleton
    order = matching_joint_order(clip.skeleton, skeleton)
    if order and clip.skeleton.roles == skeleton.roles and not options.changes_pose:
        floor_change = shape_floor(skeleton) - shape_floor(clip.skeleton)
        unused = options.unused_notes(
            (*FIRMNESS_OPTIONS, "relax_fingers"), "the motion is already on this skeleton"
        )
        return _raised(with_joint_order(clip, skeleton, order), floor_change).noting(*unused)
    try:
        source = BodyVolume.of(_humanoid(clip, "source"))
        volume = (
            _target_volume(body) if body is skeleton else BodyVolume.of(_humanoid(body, "target"))
        )
    except NotHumanoid as reason:
        moved = _joint_for_joint(clip, skeleton, str(reason), options, progress)
    else:
        clip = _with_reliable_twist(as_source(clip, source.person), source.person)
        moved = _between_humanoids(clip, source, volume, options, progress)
        if volume.person.virtual:
            moved = on_skeleton(moved, skeleton).noting(*stiff_limb_notes(volume.person, "target"))
    return _raised(_still_centred(moved, clip), shape_floor(skeleton)).replace(
        skeleton=skeleton,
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
    order = matching_joint_order(person.skeleton, G1)
    body = _target_volume(G1) if order else target
    fit = partial(_fitted, source=source, target=body, options=options, progress=progress)
    moved = loops.as_cycle(clip, fit)
    if options.collisions:
        moved = moved.noting(*floor_notes(moved, body))
    if person.skeleton.shape and not target.is_fitted:
        text = "The target's mesh does not follow most of its bones, so its shape is estimated"
        moved = moved.noting(info("shape_estimated", text))
    if order:
        moved = with_joint_order(
            moved, person.skeleton, [order.index(j) for j in range(len(order))]
        )
        return note_limb_misses(moved, person, clip, source.person)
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
    if person.skeleton.matches(G1):
        return fit_to_hinges(guess, person, fit, progress)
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
