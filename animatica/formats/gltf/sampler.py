"""One armature of a glTF: its rest pose, and its animations sampled at the rate of their keys."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from ...body.bones import Bones
from ...body.hierarchy import body_clip
from ...body.shape.fitting import RigOutline
from ...errors import AnimaticaError
from ...limits import MAX_MAGNITUDE, check_size
from ...motion import Clip, Skeleton, matrices, quat, space
from ...motion.arrays import Floats
from ...motion.clip import checked_rate
from ...motion.rigid import full_size_note
from ...notes import Note, warning
from ...solve.rest_pose import with_true_rest_pose
from .. import json_fields as js
from ..options import ReadOptions
from ..rates import COMMON_RATES, rate_from_step
from ..source import (
    SINGLE_POSE_NOTE,
    override_units_and_up,
    unique_names,
    with_declared_roles,
    with_roles,
)
from .channels import Channels, read_channels, without_zero_scales
from .meshes import rest_meshes
from .nodes import TRS_DEFAULTS, Armature, NodeTree

_MIN_BAKED_RATE = 8.0  # keys a second: any fewer are an animator's, and tell no frame rate
_FRAME_TOLERANCE = 0.02  # frames: a key this near to a frame is on it


class ArmatureSampler:
    """One armature's rest pose, and its animations as clips."""

    def __init__(self, tree: NodeTree, armature: Armature, role_nodes: dict[str, int]) -> None:
        self._tree, self._armature, self._joints = tree, armature, armature.joints
        self._lineage = tree.with_ancestors(armature.joints)
        self._rest = rest = tree.rest_matrices(armature)
        self._inverse_rest = quat.inv(matrices.orientation(rest))
        joint_of = {node: joint for joint, node in enumerate(armature.joints)}
        self.bones = Bones.bare(
            unique_names(map(tree.name, armature.joints)),
            [joint_of.get(tree.parents[node], -1) for node in armature.joints],
            rest[:, :3, 3],
            lambda: tree.deforming_joints(armature),
        )
        names = self.bones.names
        self.roles = {role: names[joint_of[n]] for role, n in role_nodes.items() if n in joint_of}
        # The nodes of a VRM file stand in a T-pose by definition.
        self.has_bind_pose = tree.has_bind_pose(armature) or bool(role_nodes)

    def with_shape(self, skeleton: Skeleton) -> Skeleton:
        """A skeleton of some of the armature's joints, with the shape of its meshes."""
        return self._outline.put_on(skeleton, np.eye(3))

    @cached_property
    def _outline(self) -> RigOutline:
        try:
            meshes = list(rest_meshes(self._tree, self._armature, self._rest))
        except AnimaticaError:  # compressed, say; the motion can be read without them
            meshes = []
        return RigOutline.of(self.bones.names, self.bones.parents, self.bones.heads, meshes)

    def frame_times(
        self, channels: Channels, animation: js.Json
    ) -> tuple[Floats, float, list[Note]]:
        """The frames' times (T,) in seconds, their rate, and notes, for an animation's channels."""
        key_times = np.unique(np.concatenate([c.times for c in channels.values()]))
        fps, notes = _infer_rate(key_times, animation.get("extras"), self._file_rate)
        frames = round((key_times[-1] - key_times[0]) * fps) + 1
        check_size(frames, len(self._lineage))
        if frames == 1:
            frames, notes = 2, [SINGLE_POSE_NOTE]
        return key_times[0] + np.arange(frames) / fps, fps, notes

    def channels(self, animation: js.Json) -> Channels:
        """Those of an animation's channels that move the armature. An error if it has none."""
        every_channel, lineage = read_channels(self._tree.document, animation), set(self._lineage)
        channels = {key: channel for key, channel in every_channel.items() if key[0] in lineage}
        if not channels:
            raise AnimaticaError("the animation moves no joint")
        return channels

    def sample(self, animation: js.Json, options: ReadOptions) -> Clip:
        """An animation as a clip, from its first key to its last, at the rate of its keys."""
        channels = self.channels(animation)
        times, fps, notes = self.frame_times(channels, animation)
        channels, hidden = without_zero_scales(channels)
        if hidden:
            notes.append(full_size_note(map(self._tree.name, hidden)))
        members = self.bones.select(options.bones, options.root)
        poses = self._world_matrices([self._joints[m] for m in members], channels, times)
        rotations = quat.mul(matrices.orientation(poses), self._inverse_rest[members])
        positions = poses[..., :3, 3]
        clip = body_clip(
            self.bones, members, positions, rotations, fps, options.root, bool(options.bones)
        )
        clip = clip.replace(skeleton=self.with_shape(clip.skeleton))
        clip = override_units_and_up(with_declared_roles(clip, self.roles), options)
        if not self.has_bind_pose:
            joints = [self.bones.index(name) for name in clip.skeleton.names]
            to_file_axes = quat.inv(space.upright_rotation(options.up or "y"))
            zero_pose = quat.mul(self._inverse_rest[joints], to_file_axes)
            clip = with_true_rest_pose(with_roles(clip, options), zero_pose)
        return clip.noting(*notes)

    def _file_rate(self) -> float:
        """The frame rate of the channel with the most keys in any of the file's animations."""
        document = self._tree.document
        key_times = (
            document.accessor(sampler.get("input"), 1)[:, 0]
            for animation in document.all("animations")
            for sampler in js.as_objects(animation.get("samplers"), "samplers")
        )
        return _infer_rate(np.unique(max(key_times, key=len)), None)[0]

    def _world_matrices(self, nodes: list[int], channels: Channels, times: Floats) -> Floats:
        """The world matrices (T, N, 4, 4) of some of the armature's nodes at `times` (T,)."""
        world: dict[int, Floats] = {}
        for node in self._lineage:
            local, parent = self._local_matrices(node, channels, times), self._tree.parents[node]
            world[node] = world[parent] @ local if parent >= 0 else local
        poses = np.stack([np.broadcast_to(world[n], (len(times), 4, 4)) for n in nodes], axis=1)
        if not (np.abs(poses) < MAX_MAGNITUDE).all():
            raise AnimaticaError("its transforms are too large to mean anything")
        return poses

    def _local_matrices(self, node: int, channels: Channels, times: Floats) -> Floats:
        """A node's local matrices (T, 4, 4) at `times`, or one (4, 4) if it is not animated."""
        if not any((node, path) in channels for path in TRS_DEFAULTS):
            return self._tree.local_matrix(node)
        parts = [
            channels[node, path].at(times)
            if (node, path) in channels
            else np.tile(self._tree.trs_value(node, path), (len(times), 1))
            for path in TRS_DEFAULTS
        ]
        return matrices.compose(*parts)


def _infer_rate(
    key_times: Floats, extras: object, file_rate: Callable[[], float] | None = None
) -> tuple[float, list[Note]]:
    """A frame rate that puts every key time (K,) on a frame, or else 30 or 60 with a note.

    Tried in order: the rate in the animation's `extras`; that of the keys' spacing, or the
    `file_rate` if they are too sparse; the common rates.
    """
    elapsed = key_times - key_times[0]
    noise = max(3e-7 * float(np.abs(key_times).max()), 1e-6)  # seconds: float32's rounding
    gaps = np.diff(elapsed)
    gaps = gaps[gaps > max(10 * noise, 1e-3)]
    candidates = list(COMMON_RATES)
    if len(gaps) and gaps.min() < 1 / _MIN_BAKED_RATE:
        steps = max(int(np.rint(gaps / gaps.min()).sum()), 1)
        candidates.insert(0, rate_from_step(elapsed[-1] / steps, noise / steps))
    elif file_rate:
        candidates.insert(0, file_rate())
    with suppress(AnimaticaError):  # our own files state it
        candidates.insert(0, checked_rate(js.as_object(extras, "extras").get("fps")))
    for rate in candidates:
        frames = elapsed * rate
        if np.abs(frames - np.rint(frames)).max() < max(_FRAME_TOLERANCE, 2 * noise * rate):
            return rate, []
    rate = 60.0 if len(gaps) and np.median(gaps) < 1 / 40 else 30.0
    text = f"The keys are unevenly spaced; sampled them at {rate:g} fps"
    return rate, [warning("uneven_keys", text, figures={"rate_fps": rate})]
