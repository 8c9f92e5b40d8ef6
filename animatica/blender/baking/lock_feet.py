"""Lock Feet for a take under an additive layer: a strip between the two that plants the feet again.

The animator's layer stays as it is, so the feet can be locked again after further edits.
"""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
from bpy.types import Action, Object

from ...bake_options import BakeOptions
from ...body.humanoid import Humanoid
from ...body.legs import Legs, legs_of
from ...errors import AnimaticaError
from ...motion import Clip, kinematics, matrices, quat
from ...motion.arrays import Floats
from ...notes import Note
from ...progress import Steps
from ...solve.replanting import replanted
from ..access import copy_of
from ..rig import ArmatureRig, scene_to_clip
from ..sampling.sampler import Sampler
from ..scene import channels, fcurves, layers, timeline
from ..scene.channels import TRANSFORM_AT_REST, bone_name_in
from ..scene.playback import Playback, delete_action, object_curves
from ..scene.slicing import SlicedRig
from ..scene.state import showing_pose, temporary_playback
from ..scene.strips import temporary_top_strip
from ..skin import bones_moving_a_mesh
from .baker import NOTES_PROPERTY
from .controls.model import Controls
from .keys.channel_keys import ChannelKeys
from .scratch import scratch_action
from .stages import BakeStages

_SAMPLING_SECONDS = 0.04  # between two chances to pause


def foot_lock_layer(sliced: SlicedRig) -> Steps[tuple[Playback, list[Note]]]:
    """A new action for `layers.set_foot_lock`, and notes. The rig must have an additive layer."""
    with ExitStack() as undo:
        undo.enter_context(sliced.temporary_change(showing_pose))
        rig, layer = ArmatureRig.of(sliced.armature()), Playback.of(sliced.armature())
        name, frames = _name_and_frames(sliced.armature())
        times = frames * timeline.time_scale(timeline.scene_of(sliced.armature()))
        # This comes first, so that it is undone last: it puts the unkeyed values back.
        undo.enter_context(sliced.temporary_change(partial(temporary_playback, playback=layer)))
        undo.enter_context(sliced.temporary_change(layers.without_foot_lock))

        edited = yield from _sample(sliced, frames)
        if (legs := legs_of(edited, Humanoid.find(edited.skeleton))) is None:
            raise AnimaticaError(f"{sliced.armature().name!r} has no legs that could be found")
        stages_for = partial(
            BakeStages, sliced, rig, frames=frames, base=Playback(None), full_size=False
        )
        leg_joints = {
            joint for hip in legs.joints[:, 0] for joint in edited.skeleton.below(int(hip))
        }
        controls = (yield from stages_for(edited).controls()).of_joints(leg_joints)
        locked = yield from _replanted(sliced, rig, edited, legs, frames, layer, controls)

        stages = stages_for(locked)
        # The solver's own keys are the active action, so the layer is a strip meanwhile.
        with sliced.temporary_change(partial(temporary_top_strip, played=layer)):
            keys, accuracy = yield from stages.solve(BakeOptions(), controls)
        switches = {switch.path for switch in controls.switches}
        keys = [_under_layer(each, layer, times) for each in keys if each.path not in switches]
        lock = yield from stages.write(keys, name)
    missed = [note for note in accuracy.notes if note.level != "info"]
    notes = [*(note.shifted(int(frames[0])) for note in locked.notes), *missed]
    assert lock.action
    lock.action[NOTES_PROPERTY] = "\n".join(notes)
    return lock, notes


def _name_and_frames(armature: Object) -> tuple[str, Floats]:
    """A name for the new action, and the scene frames of all the strips under the layer."""
    strips, scale = layers.take_strips(armature), timeline.time_scale(timeline.scene_of(armature))
    first = min(strip.frame_start for strip in strips) / scale
    last = max(strip.frame_end for strip in strips) / scale
    return f"{strips[-1].name} feet", np.arange(round(first), round(last) + 1.0)


def _sample(sliced: SlicedRig, frames: Floats) -> Steps[Clip]:
    """What the rig plays on these scene frames, without the notes on that."""
    sampler = Sampler(sliced.armature(), (frames[0], frames[-1]))
    while not sampler.advance(sliced.armature(), _SAMPLING_SECONDS, sliced.progress):
        yield
    motion = sampler.motion(sliced.armature(), may_be_still=True)
    yield
    clip = motion.clip(lambda: bones_moving_a_mesh(sliced.armature(), motion.rig))
    return clip.replace(notes=())


def _replanted(
    sliced: SlicedRig,
    rig: ArmatureRig,
    edited: Clip,
    legs: Legs,
    frames: Floats,
    layer: Playback,
    controls: Controls,
) -> Steps[Clip]:
    """The edited clip with its feet planted. Edits to legs, roots and object still count."""
    object_row = len(rig.names)  # in `with_pelvis_object`
    bones = [rig.index.get(name, object_row) for name in edited.skeleton.names]

    def read(played: Playback, on: Floats) -> Steps[tuple[Floats, Floats]]:
        """The joints' world positions (t, J, 3) and their bones' orientations (t, J, 4)."""
        with scratch_action(sliced, played, frames, settle=False) as scratch:
            objects, poses = yield from scratch.read(on)
        placements = scene_to_clip(timeline.scene_of(sliced.armature())) @ objects
        world = placements[:, None] @ rig.with_pelvis_object(poses)[:, bones]
        return world[..., :3, 3], matrices.orientation(world)

    sliced.progress.report(0.3, "Reading the take under the layer")
    _, orientations = yield from read(layer, frames[:1])
    to_rotation = quat.mul(quat.inv(orientations), edited.world()[1][:1])

    def clip_of(played: Playback) -> Steps[Clip]:
        positions, orientations = yield from read(played, frames)
        parents, rotations = edited.skeleton.parents, quat.mul(orientations, to_rotation)
        return edited.replace(
            rotations=quat.continuous(kinematics.local_rotations(parents, rotations)),
            root_positions=positions[:, 0],
            translations=kinematics.local_offsets(parents, positions, rotations),
        )

    original = yield from clip_of(Playback(None))
    assert layer.action
    kept = {"", *(rig.names[bone] for bone in (*controls.roots, *controls.by_bone))}
    if rig.object_is_pelvis:
        kept.remove("")
    on_feet = _with_only(layer.action, kept)
    try:
        foot_targets = yield from clip_of(replace(layer, action=on_feet))
    finally:
        delete_action(on_feet)
    yield
    return replanted(edited, original, foot_targets, legs)


def _with_only(action: Action, bone_names: set[str]) -> Action:
    """A copy of an action that plays only these bones. The name "" stands for the object."""
    copy = copy_of(action)
    for curve in object_curves(copy):
        curve.mute |= bone_name_in(curve.data_path) not in bone_names
    return copy


def _under_layer(keys: ChannelKeys, layer: Playback, times: Floats) -> ChannelKeys:
    """The keys that give these values on action frames `times`, once the layer combines with them.

    Blender's Combine multiplies quaternions and scales, and adds all else.
    """
    assert layer.action
    channel = keys.path.rpartition(".")[2]
    at_rest = np.array(TRANSFORM_AT_REST[channel])
    edits = np.tile(at_rest, (len(times), 1))
    for curve in filter(fcurves.plays, object_curves(layer.action)):
        if curve.data_path == keys.path:
            edits[:, curve.array_index] = fcurves.evaluate([curve], times)[0]
    if channel == "rotation_quaternion":
        wanted, edit = (channels.to_quat(each, "QUATERNION") for each in (keys.values, edits))
        undone = quat.from_rotvec(-layer.influence * quat.to_rotvec(edit))
        return replace(keys, values=channels.from_quat(quat.mul(wanted, undone), "QUATERNION"))
    if channel == "scale":
        return replace(keys, values=keys.values / np.abs(edits) ** layer.influence)
    return replace(keys, values=keys.values - (edits - at_rest) * layer.influence)
