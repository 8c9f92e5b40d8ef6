"""From a steered take to a finished one: terrain, key poses and pins, the loop, foot locking."""

from dataclasses import replace

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, loops, quat
from ..motion.acceleration_limit import joint_accelerations, limit_acceleration
from ..motion.arrays import GROUND, Floats, Ints, Y, length
from ..motion.filters import fade_weights
from ..notes import FRAMES, Note, warning
from .constrained_frames import constrained_feet, fixed_height_weights
from .constraints import Constraints
from .graph.motion_graph import MotionGraph
from .graph.playback import RawTake
from .misses import missed_constraints
from .options import SynthesisOptions
from .pose_constraints import apply_pose_constraints
from .steering import SteeredTake
from .terrain import Terrain
from .trajectory import Trajectory

_LOCK_MARGIN = 2.0  # seconds of a loop that are laid before and after it while its feet are locked
_STRIDE_FADE = 0.6  # seconds, about a step, in which steered strides give way to a keyed foot
_SMOOTHING_MARGIN = 10  # frames, likewise, while its acceleration is limited
_MAX_ACCELERATION_RATIO = 1.1  # of a take's peak to its reference's
_CONSTRAINED_ACCELERATION = 40.0  # m/s² that constraints may ask of however calm a reference
_STEPPING_ACCELERATION = 60.0  # and that starts, stops and turns may: the ACCAD walks reach this
_RELOCKING_MARGIN = 1.5  # times the limit, up to which planting the feet may sharpen them again
_NEGLIGIBLE_ACCELERATION = 0.1  # m/s²: any less is rounding error, not motion
_RAISED_FLOOR = 0.15  # metres: a reference that stands farther from 0 has a floor of its own
_MAX_ROOT_SHIFT = 0.1  # metres that a key pose or a pin may drag the root from its steered path
_KEEP_WEIGHT = 1e4  # in foot locking, of the frames that are the reference's own


def postprocess(
    raw: RawTake,
    steered: SteeredTake,
    graphs: list[MotionGraph],
    trajectory: Trajectory,
    options: SynthesisOptions,
) -> Clip:
    """The finished take, with notes on the constraints that it misses and on its flaws."""
    graph, actor, constraints = graphs[0], graphs[0].actor, options.constraints
    clip, terrain = _on_terrain(steered.clip, constraints, graph)

    # How the end of a loop may differ from its start.
    travel_axes = np.array([0.0, 1.0 if terrain else 0.0, 0.0])
    if graph.freedom.travels or trajectory.leads:
        travel_axes += GROUND
    is_steered = bool(trajectory.leads or trajectory.headings or trajectory.pose_headings)
    turns = (is_steered and not trajectory.returns_to_start(len(clip))) or raw.keeps_turn

    reachable = _reachable(constraints, clip, actor)
    clip = apply_pose_constraints(clip, reachable, actor, move_body=True, loop=options.loop)
    if options.loop:
        clip = loops.close_loop(clip, travel_axes, turns, graph.blend_acceleration)
    peak = max(each.peak_acceleration(clip.fps) for each in graphs)
    limit, acceleration_notes = _MAX_ACCELERATION_RATIO * peak, []
    if constraints or len(graphs) > 1:
        limit = max(limit, _CONSTRAINED_ACCELERATION * actor.size)
    if steered.has_footprints:  # smoothing would slide the feet off them, so it comes first
        limit = max(limit, _STEPPING_ACCELERATION * actor.size)
        clip = limit_acceleration(clip, limit)
    if len(clip) > 2:
        clip = _plant_feet(clip, raw, actor, reachable, steered.foot_offsets, terrain, options.loop)

    if steered.has_footprints:
        acceleration_notes = _acceleration_notes(clip, _RELOCKING_MARGIN * limit, peak)
    elif options.loop and len(clip) > 2:
        padded = _pad_loop(loops.match_loop_ends(clip, travel_axes, turns), _SMOOTHING_MARGIN)
        smoothed = limit_acceleration(padded, limit)[_SMOOTHING_MARGIN:-_SMOOTHING_MARGIN]
        clip = smoothed.replace(contacts=clip.contacts)
        closed = loops.match_loop_ends(clip, travel_axes, turns)
        acceleration_notes = _acceleration_notes(closed, limit, peak)
    elif options.transition or len(graphs) == 1:  # a hard cut that was asked for stays hard
        smoothed = limit_acceleration(clip, limit)
        if smoothed is not clip:
            clip, acceleration_notes = smoothed, _acceleration_notes(smoothed, limit, peak)

    clip = apply_pose_constraints(clip, reachable, actor, move_body=False, loop=options.loop)
    clip = loops.match_loop_ends(clip, travel_axes, turns) if options.loop else clip
    return clip.replace(rotations=quat.continuous(clip.rotations)).noting(
        *missed_constraints(clip, constraints, actor, terrain),
        *acceleration_notes,
        *_reference_notes(clip, steered, graph, trajectory, options.loop),
    )


def _on_terrain(
    clip: Clip, constraints: Constraints, graph: MotionGraph
) -> tuple[Clip, Terrain | None]:
    """The clip with its body raised onto the constraints' ground, and that ground, if any."""
    if constraints.ground is None:
        return clip, None
    actor = graph.actor
    floor = graph.floor if abs(graph.floor) > _RAISED_FLOOR * actor.size else 0.0
    terrain = Terrain(constraints.ground - floor * Y, actor.size)
    feet = clip.positions(actor.legs.joints[:, 2] if actor.legs else [0])
    rises = terrain.under_body(feet, clip.fps)
    return clip.replace(root_positions=clip.root_positions + rises[:, None] * Y), terrain


def _reachable(constraints: Constraints, clip: Clip, actor: Actor) -> Constraints:
    """The constraints, with root positions that the clip did not get to moved to where it is.

    Otherwise the body would skate there.
    """

    def in_reach(positions: Floats, frames: Ints | int) -> Floats:
        gaps = (positions - clip.root_positions[frames]) * GROUND
        too_far = length(gaps)[..., None] > _MAX_ROOT_SHIFT * actor.size
        return np.where(too_far, positions - gaps, positions)

    poses = tuple(
        pose if pose.root is None else replace(pose, root=in_reach(pose.root, pose.frame))
        for pose in constraints.poses
    )
    pins = tuple(
        replace(pin, positions=in_reach(pin.positions, pin.frames)) if pin.joint == 0 else pin
        for pin in constraints.pins
    )
    return replace(constraints, poses=poses, pins=pins)


def _pad_loop(clip: Clip, margin: int) -> Clip:
    """A closed loop with `margin` more frames of itself before and after it."""
    return loops.repeated(clip, len(clip) - 1, -margin, len(clip) + margin, accumulate=True)


def _plant_feet(
    clip: Clip,
    raw: RawTake,
    actor: Actor,
    constraints: Constraints,
    foot_offsets: Floats | None,
    terrain: Terrain | None,
    loop: bool,
) -> Clip:
    """The clip with planted feet that move only as the reference's did, if it has legs."""
    if not (raw.feet and actor.legs):
        return clip
    count = len(clip)
    fixed = constrained_feet(constraints, actor, count)
    if terrain:  # or the hips would climb a step at a time
        keep_height: Floats = np.ones(count)
    else:
        keep_height = fixed_height_weights(constraints, actor, count, clip.fps)
    if foot_offsets is None and (constraints or raw.feet.treadmill.any()):
        foot_offsets = np.zeros((count, len(actor.legs), 3))  # the body must stay where it is put
    if foot_offsets is not None and fixed.any():  # steering must not move a foot off its key
        near_keys = [fade_weights(keyed, _STRIDE_FADE * clip.fps) for keyed in fixed.T]
        foot_offsets = foot_offsets * (1 - np.transpose(near_keys))[..., None]
    anchors, frames, margin = np.ones(fixed.shape), np.arange(count), 0
    if loop:
        margin = round(_LOCK_MARGIN * clip.fps)
        clip, frames = _pad_loop(clip, margin), np.arange(-margin, count + margin) % (count - 1)
    else:
        anchors[: raw.original_frames] = _KEEP_WEIGHT
    offsets = None if foot_offsets is None else foot_offsets[frames]
    locked = raw.feet[frames].lock(
        clip,
        actor.legs,
        anchors[frames],
        fixed[frames],
        offsets,
        terrain,
        keep_height[frames],
        keep_first_pose=raw.original_frames > 0 and not loop,
    )
    return locked[margin : margin + count]


def _acceleration_notes(clip: Clip, limit: float, reference_peak: float) -> list[Note]:
    """A note with the size of the clip's peak acceleration, if that is over `limit` m/s²."""
    accelerations = joint_accelerations(clip)
    peak = accelerations.max(initial=0)
    if peak <= max(limit, _NEGLIGIBLE_ACCELERATION):
        return []
    row, joint = divmod(int(accelerations.argmax()), len(clip.skeleton))
    name, size, figures = clip.skeleton.names[joint], f"{peak:.1f} m/s²", {"peak_m_s2": peak}
    if reference_peak > _NEGLIGIBLE_ACCELERATION:
        size += f", {peak / reference_peak:.2f} times the reference's"
        figures["reference_peak_m_s2"] = reference_peak
    text = (
        f"The peak acceleration is {size}, at {name!r} on {FRAMES}; "
        "try another seed or a longer reference"
    )
    return [warning("peak_acceleration", text, joints=[name], frames=[row + 1], figures=figures)]


def _reference_notes(
    clip: Clip, steered: SteeredTake, graph: MotionGraph, trajectory: Trajectory, loop: bool
) -> list[Note]:
    """Warnings of flaws in a finished take that come from a reference ill suited to the request."""
    notes = []
    if steered.steps_in_place:
        text = "The reference never stands still, so the take steps in place where it must stay"
        notes.append(warning("steps_in_place", text))
    if loop and len(clip) < 0.8 * (cycle := graph.shortest_cycle * clip.fps):
        text = f"The loop is too short for this motion, which repeats in about {cycle:.0f} frames"
        notes.append(warning("loop_too_short", text, figures={"cycle_frames": cycle}))
    if graph.actor.legs and trajectory.leads and not any(map(np.any, clip.contacts.values())):
        text = "No foot is ever planted in the reference, so feet may slide along the path"
        notes.append(warning("no_planted_feet", text))
    return notes
