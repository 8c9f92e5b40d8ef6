"""Finding the take and the models that Blender read a clip from, and checking that they agree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...errors import AnimaticaError
from ...limits import check_size
from ...motion import Clip, matrices, quat
from ...motion.arrays import Floats, Ints, Y, length
from ...motion.resample import bracket
from ..options import ReadOptions
from ..preserving.edits import TakeEdit
from ..preserving.node_motion import NodeMotion, file_to_clip
from ..source import units_and_up, unknown_action
from .document import Document
from .models import Armature, Transform, blender_name, read_armatures
from .takes import FbxTake, transform_channels

ON_A_FRAME = 1e-3  # frames: a key this near a frame is on it, but for the rounding of its time
# How far Blender's playback may be from ours. Its single precision stays well within these, and
# what is within them does no harm, since an edit is applied relative to the clip.
_MAX_DISTANCE, _MAX_ANGLE = 1e-3, np.radians(0.5)
_SLIDE = 1e-4  # metres: a bone that is farther from its joint may be one that Blender holds
_NUMBERING = re.compile(r"\.\d{3}(?=\||$)")  # what Blender adds to tell namesakes apart


@dataclass(frozen=True, eq=False)
class MatchedTake:
    """A take's motion on an armature's N models, on the T frames of the clip that was read.

    times   (T,) the frames' times, in ticks
    slides  (T, N, 3) the translations that Blender ignores, and that `motion` leaves out too
    """

    take: FbxTake
    armature: Armature
    transforms: list[Transform]
    times: Ints
    motion: NodeMotion
    slides: Floats


def match_take(
    document: Document, takes: list[FbxTake], options: ReadOptions, edit: TakeEdit
) -> MatchedTake:
    """The take that plays as the edit's original clip does, or an error that says how it fails."""
    clip, action = edit.original, edit.action or edit.original.name
    faults = []
    for armature, take in _named(read_armatures(document), takes, action):
        joints = armature.joints(set(clip.skeleton.names))
        if armature.holder is not None:  # the object itself may be the pelvis
            joints.setdefault(clip.skeleton.names[0], armature.holder)
        if unknown := [name for name in clip.skeleton.names if name not in joints]:
            faults.append(f"it has no node for the joint {unknown[0]!r}")
            continue
        matched = _sampled(take, armature, joints, options, clip)
        if (fault := _disagreement(matched.motion, clip)) is None:
            return matched
        faults.append(fault)
    if not faults:
        raise unknown_action(action, [take.name for take in takes])
    raise AnimaticaError(
        f"Blender does not play {action!r} as the file has it: {faults[0]}; leave out --preserve"
    )


def _named(
    armatures: list[Armature], takes: list[FbxTake], action: str
) -> list[tuple[Armature, FbxTake]]:
    """The armatures and takes whose action Blender may have given this name, the likeliest first.

    It cuts long names and numbers equal ones, so there can be several.
    """

    def candidates() -> Iterator[tuple[int, Armature, FbxTake]]:
        for armature in armatures:
            for take in takes:
                parts = dict.fromkeys(blender_name(x.name) for x in (take.stack, take.layer))
                name = "|".join([armature.name, *parts])
                if _NUMBERING.sub("", name).startswith(_NUMBERING.sub("", action)):
                    yield (0 if name == action else len(name)), armature, take

    return [found[1:] for found in sorted(candidates(), key=lambda found: found[0])]


def _sampled(
    take: FbxTake, armature: Armature, joints: dict[str, int], options: ReadOptions, clip: Clip
) -> MatchedTake:
    """The take on the clip's frames."""
    document = take.document
    check_size(len(clip), len(armature.models))
    times = _frame_times(take, armature, options, len(clip))
    transforms = [Transform(document, model) for model in armature.models]
    samples = [each.sample(take, times, n in armature.bones) for n, each in enumerate(transforms)]
    to_clip = file_to_clip(*units_and_up(options, up="z")) @ document.to_z_up_metres()
    parts = (np.stack(part, axis=1) for part in zip(*samples, strict=True))
    motion = NodeMotion(armature.parents, frozenset(armature.bones), joints, to_clip, *parts)
    return MatchedTake(take, armature, transforms, times, motion, _hold_connected(motion, clip))


def _frame_times(take: FbxTake, armature: Armature, options: ReadOptions, count: int) -> Ints:
    """The times (T,) of the frames that were read. One that has keys gets exactly their time."""
    step = take.document.ticks_per_second / take.document.fps
    in_action = armature.models[armature.bones[0] if armature.holder is None else armature.holder :]
    keys = take.key_times([each for model in in_action for each in transform_channels(model)])
    keys = keys if len(keys) else np.zeros(1, np.int64)
    start = keys[0] if options.frames is None else (options.frames[0] - 1) * step
    times = start + np.arange(count) * step
    before, after, fraction = bracket(keys.astype(float), times)
    nearest = keys[np.where(fraction < 0.5, before, after)]
    is_keyed = np.abs(nearest - times) < ON_A_FRAME * step
    return np.where(is_keyed, nearest, np.rint(times).astype(np.int64))


def _hold_connected(motion: NodeMotion, clip: Clip) -> Floats:
    """Take out of `motion` the sliding that the clip lacks, and return it (T, N, 3).

    The importer connects a bone that rests on its parent's Y axis, and it then cannot slide.
    """
    slides, positions = np.zeros_like(motion.translations), clip.positions()
    joint_of = {node: clip.skeleton.index(name) for name, node in motion.joints.items()}
    world: list[Floats] = []
    for node, parent in enumerate(motion.parents):
        above = world[parent] if parent >= 0 else motion.to_clip
        if node in joint_of and parent in motion.bones:
            wanted = positions[:, joint_of[node]]
            held = matrices.apply(matrices.invert(above), wanted).mean(axis=0) * Y
            held_error, own_error = (
                length(matrices.apply(above, each) - wanted).max()
                for each in (held, motion.translations[:, node])
            )
            if held_error < _SLIDE < own_error:
                slides[:, node] = motion.translations[:, node] - held
                motion.translations[:, node] = held
        world.append(above @ motion.local_matrices(node))
    return slides


def _disagreement(motion: NodeMotion, clip: Clip) -> str | None:
    """In words, the first joint that is not where its node is, or does not turn with it."""
    world, (positions, rotations) = motion.world_matrices(), clip.world()
    for joint, name in enumerate(clip.skeleton.names):
        node = world[motion.joints[name]]
        distance = length(node[:, :3, 3] - positions[:, joint]).max()
        if not distance < _MAX_DISTANCE:
            return f"{name!r} is {distance * 1000:.1f} mm off"
        if not np.linalg.det(node).all():
            return f"the scale of {name!r} reaches 0"
        on_joint = quat.mul(quat.inv(rotations[:, joint]), matrices.orientation(node))
        angle = quat.angle(quat.mul(on_joint, quat.inv(on_joint[0]))).max()
        if not angle < _MAX_ANGLE:
            return f"{name!r} is {np.degrees(angle):.1f}° off"
    return None
