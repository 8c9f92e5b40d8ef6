"""A glTF, GLB, VRM or VRMA file's animations as clips, at the rate of their keys."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ...body.bones import Bones
from ...body.hierarchy import body_clip, body_skeleton, rebuild_hierarchy
from ...body.humanoid import Humanoid
from ...body.humanoid.roles import with_role_map
from ...body.shape.fitting import RigOutline
from ...errors import AnimaticaError, NoMotion
from ...files import read_bytes, record_inputs
from ...limits import MAX_MAGNITUDE, check_size
from ...motion import Clip, Skeleton, matrices, quat, space
from ...motion.arrays import Floats
from ...motion.clip import checked_rate
from ...motion.rigid import full_size_note
from ...notes import Note, warning
from ...solve.rest_pose import with_true_rest_pose
from ...words import listed
from .. import json_fields as js
from ..options import ReadOptions
from ..rates import COMMON_RATES, rate_from_step
from ..source import (
    SINGLE_POSE_NOTE,
    Source,
    override_units_and_up,
    select_frames,
    unique_names,
    units_and_up,
    unknown_action,
    with_armature_note,
    with_declared_roles,
    with_first_action_note,
    with_roles,
)
from .channels import Channels, node_targets, read_channels, without_zero_scales
from .document import Document
from .meshes import rest_meshes
from .nodes import TRS_DEFAULTS, Armature, NodeTree, vrm_role_nodes

_MIN_BAKED_RATE = 8.0  # keys a second: any fewer are an animator's, and tell no frame rate
_FRAME_TOLERANCE = 0.02  # frames: a key this near to a frame is on it


def read(path: Path, options: ReadOptions) -> Source:
    """Open a glTF. Each animation that moves the chosen armature is an action."""
    document = open_document(path)
    tree, animations = NodeTree(document), document.all("animations")
    targets = [{node for _, node, _ in node_targets(document, each)} for each in animations]
    animated, role_nodes = set().union(*targets), vrm_role_nodes(document)
    armatures = tree.armatures(animated, set(role_nodes.values()))
    armature = _choose_armature(armatures, animated, options.armature)
    lineage = set(tree.with_ancestors(armature.joints))
    names = unique_names(str(a.get("name") or f"Anim_{n}") for n, a in enumerate(animations))
    actions = {
        name: animation
        for name, animation, moved in zip(names, animations, targets, strict=True)
        if moved & lineage
    }
    sampler = _ArmatureSampler(tree, armature, role_nodes)

    def read_action(action: str | None) -> Clip:
        if not actions:
            raise NoMotion(f"armature {armature.name!r} has no animation")
        name = next(iter(actions)) if action is None else action
        if name not in actions:
            raise unknown_action(name, list(actions))
        clip = sampler.sample(actions[name], options).named(name)
        if len(armatures) > 1 and options.armature is None:
            clip = with_armature_note(clip, armature.name)
        if action is None and len(actions) > 1:
            clip = with_first_action_note(clip, len(actions))
        return select_frames(clip, options)

    def read_body() -> Clip | Skeleton:
        """The rig as a retargeting target: its skeleton, or a clip if its rest pose is no use."""
        if actions and not sampler.has_bind_pose:  # only the motion tells its true rest pose
            stored = read_action(None).skeleton
            body = rebuild_hierarchy(Clip.at_rest(stored), from_pelvis=True)
            return body.skeleton.with_roles(stored.roles)
        resting = Clip.at_rest(sampler.with_shape(body_skeleton(sampler.bones)))
        resting = with_declared_roles(resting, sampler.roles)
        skeleton = override_units_and_up(resting, options).skeleton
        person = Humanoid.find(with_role_map(skeleton, options.role_map))
        return read_action(None) if actions and person and not person.stands else skeleton

    units, up = units_and_up(options)
    armature_names = [each.name for each in armatures]
    return Source(read_action, list(actions), units, up, armature_names, body=read_body)


def open_document(path: Path) -> Document:
    """Parse a file, and record the buffers and textures that it links as inputs of the job."""
    document = Document(read_bytes(path), path.parent)
    uris = (entry.get("uri") for kind in ("buffers", "images") for entry in document.all(kind))
    names = (unquote(uri) for uri in uris if isinstance(uri, str) and not uri.startswith("data:"))
    record_inputs(path.parent / name.replace("\\", "/") for name in names if "\0" not in name)
    return document


def declared_roles(document: Document) -> dict[str, str]:
    """The node's name for each humanoid role that a VRM file declares."""
    tree = NodeTree(document)
    return {role: tree.name(node) for role, node in vrm_role_nodes(document).items()}


def _choose_armature(armatures: list[Armature], animated: set[int], wanted: str | None) -> Armature:
    """The armature of the `wanted` name, or without one, that with the most animated joints."""
    if not armatures:
        raise AnimaticaError("there is no armature or animation in it")
    named = [armature for armature in armatures if wanted in (None, armature.name)]
    if not named:
        raise AnimaticaError(
            f"there is no armature {wanted!r}; it has {listed(a.name for a in armatures)}"
        )
    return max(named, key=lambda armature: len(animated.intersection(armature.joints)))


class _ArmatureSampler:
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

    def sample(self, animation: js.Json, options: ReadOptions) -> Clip:
        """An animation as a clip, from its first key to its last, at the rate of its keys."""
        every_channel, lineage = read_channels(self._tree.document, animation), set(self._lineage)
        channels = {key: channel for key, channel in every_channel.items() if key[0] in lineage}
        if not channels:
            raise AnimaticaError("the animation moves no joint")
        key_times = np.unique(np.concatenate([channel.times for channel in channels.values()]))
        fps, notes = _infer_rate(key_times, animation.get("extras"), self._file_rate)
        frames = round((key_times[-1] - key_times[0]) * fps) + 1
        check_size(frames, len(self._lineage))
        if frames == 1:
            frames, notes = 2, [SINGLE_POSE_NOTE]
        times = key_times[0] + np.arange(frames) / fps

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
