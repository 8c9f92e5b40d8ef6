"""A glTF, GLB, VRM or VRMA file's animations as clips, at the rate of their keys."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ...body.bones import Bones
from ...body.humanoid import Humanoid
from ...body.humanoid.roles import merged
from ...body.tree import at_rest, body_clip, rebuilt
from ...errors import AnimaticaError, NoMotion
from ...files import read_bytes, record_inputs
from ...limits import check_size
from ...motion import Clip, Skeleton, matrices, quat, space
from ...motion.arrays import Floats
from ...motion.clip import checked_rate
from ...motion.scaling import full_size_note
from ...solve.rest_pose import with_true_rest_pose
from ...words import listed
from .. import json_fields as js
from ..options import ReadOptions
from ..rates import COMMON, rate_for
from ..source import (
    Source,
    first_of,
    overruled,
    ranged,
    stated,
    unknown_action,
    with_declared_roles,
    with_others,
    with_roles,
)
from ..text import unique_names
from .channels import Channels, node_targets, read_channels, without_zero_scales
from .document import Document
from .nodes import Armature, Nodes
from .vrm import declared_nodes

_SPARSE = 8.0  # keys a second: any fewer are an animator's, and tell no frame rate


def read(path: Path, options: ReadOptions) -> Source:
    document = open_document(path)
    nodes, animations = Nodes(document), document.all("animations")
    targets = [{node for _, node, _ in node_targets(document, each)} for each in animations]
    animated, declared = set().union(*targets), declared_nodes(document)
    armatures = nodes.armatures(animated, set(declared.values()))
    armature = _choose(armatures, animated, options.armature)
    lineage = set(nodes.lineage(armature.joints))
    names = unique_names(str(a.get("name") or f"Anim_{n}") for n, a in enumerate(animations))
    actions = {
        name: a
        for name, a, moved in zip(names, animations, targets, strict=True)
        if moved & lineage
    }
    body = _Body(nodes, armature, declared)

    def clip(action: str | None) -> Clip:
        if not actions:
            raise NoMotion(f"armature {armature.name!r} has no animation")
        name = next(iter(actions)) if action is None else action
        if name not in actions:
            raise unknown_action(name, list(actions))
        found = body.clip(actions[name], options).named(name)
        if len(armatures) > 1 and options.armature is None:
            found = with_others(found, armature.name)
        if action is None and len(actions) > 1:
            found = first_of(found, len(actions))
        return ranged(found, options)

    def target() -> Clip | Skeleton:
        if actions and not body.has_bind_pose:  # only the motion tells its true rest pose
            stored = clip(None).skeleton
            return rebuilt(Clip.at_rest(stored), from_pelvis=True).skeleton.with_roles(stored.roles)
        resting = with_declared_roles(Clip.at_rest(at_rest(body.bones)), body.roles)
        skeleton = overruled(resting, options, 1.0, "y").skeleton
        person = Humanoid.find(skeleton.with_roles(merged(skeleton.roles, options.role_map)))
        return clip(None) if actions and person and not person.stands else skeleton

    names = [each.name for each in armatures]
    return Source(clip, list(actions), *stated(options, 1.0, "y"), names, body=target)


def open_document(path: Path) -> Document:
    """Parse a file, and record the buffers and textures that it links as inputs of the job."""
    document = Document(read_bytes(path), path.parent)
    uris = (entry.get("uri") for kind in ("buffers", "images") for entry in document.all(kind))
    names = (unquote(uri) for uri in uris if isinstance(uri, str) and not uri.startswith("data:"))
    record_inputs(path.parent / name.replace("\\", "/") for name in names if "\0" not in name)
    return document


def declared_roles(document: Document) -> dict[str, str]:
    """The node's name for each humanoid role that a VRM file declares."""
    nodes = Nodes(document)
    return {role: nodes.name(node) for role, node in declared_nodes(document).items()}


def _choose(armatures: list[Armature], animated: set[int], wanted: str | None) -> Armature:
    if not armatures:
        raise AnimaticaError("there is no armature or animation in it")
    named = [armature for armature in armatures if wanted in (None, armature.name)]
    if not named:
        raise AnimaticaError(
            f"there is no armature {wanted!r}; it has {listed(a.name for a in armatures)}"
        )
    return max(named, key=lambda armature: len(animated.intersection(armature.joints)))


class _Body:
    def __init__(self, nodes: Nodes, armature: Armature, declared: dict[str, int]) -> None:
        self._nodes, self._joints = nodes, armature.joints
        self._lineage = nodes.lineage(armature.joints)
        rest = nodes.rest(armature)
        self._unturn = quat.inv(matrices.orientation(rest))
        place = {node: joint for joint, node in enumerate(armature.joints)}
        self.bones = Bones.bare(
            unique_names(map(nodes.name, armature.joints)),
            [place.get(nodes.parents[node], -1) for node in armature.joints],
            rest[:, :3, 3],
            lambda: nodes.skinned(armature),
        )
        names = self.bones.names
        self.roles = {role: names[place[node]] for role, node in declared.items() if node in place}
        # The nodes of a VRM file stand in a T-pose by definition.
        self.has_bind_pose = nodes.has_bind_pose(armature) or bool(declared)

    def clip(self, animation: js.Json, options: ReadOptions) -> Clip:
        found, own = read_channels(self._nodes.document, animation), set(self._lineage)
        channels = {key: channel for key, channel in found.items() if key[0] in own}
        if not channels:
            raise AnimaticaError("the animation moves no joint")
        keys = np.unique(np.concatenate([channel.times for channel in channels.values()]))
        fps, notes = _key_rate(keys, animation.get("extras"), self._usual_rate)
        frames = round((keys[-1] - keys[0]) * fps) + 1
        check_size(frames, len(self._lineage))
        if frames == 1:
            frames, notes = 2, ["The action is a single pose, so it is held for 2 frames"]
        times = keys[0] + np.arange(frames) / fps

        channels, hidden = without_zero_scales(channels)
        if hidden:
            notes.append(full_size_note(map(self._nodes.name, hidden)))
        world: dict[int, Floats] = {}
        for node in self._lineage:
            local, parent = self._local(node, channels, times), self._nodes.parents[node]
            world[node] = world[parent] @ local if parent >= 0 else local
        members = self.bones.select(options.bones, options.root)
        poses = np.stack(
            [np.broadcast_to(world[self._joints[m]], (frames, 4, 4)) for m in members], axis=1
        )
        if not (np.abs(poses) < 1e11).all():
            raise AnimaticaError("its transforms are too large to mean anything")
        turns = quat.mul(matrices.orientation(poses), self._unturn[members])
        clip = body_clip(
            self.bones, members, poses[..., :3, 3], turns, fps, options.root, bool(options.bones)
        )
        clip = overruled(with_declared_roles(clip, self.roles), options, 1.0, "y")
        if not self.has_bind_pose:
            joints = [self.bones.index(name) for name in clip.skeleton.names]
            turned_back = quat.inv(space.upright_turn(options.up or "y"))
            zero_pose = quat.mul(self._unturn[joints], turned_back)
            clip = with_true_rest_pose(with_roles(clip, options), zero_pose)
        return clip.noting(*notes)

    def _usual_rate(self) -> float:
        """That of the file's most densely keyed channel, for an animation with too few keys."""
        document = self._nodes.document
        samplers = (
            s for a in document.all("animations") for s in js.records(a.get("samplers"), "samplers")
        )
        keys = max(
            (document.accessor(sampler.get("input"), 1)[:, 0] for sampler in samplers), key=len
        )
        return _key_rate(np.unique(keys), None)[0]

    def _local(self, node: int, channels: Channels, times: Floats) -> Floats:
        paths = ("translation", "rotation", "scale")
        if not any((node, path) in channels for path in paths):
            return self._nodes.local(node)
        parts = [
            channels[node, path].at(times)
            if (node, path) in channels
            else np.tile(self._nodes.part(node, path), (len(times), 1))
            for path in paths
        ]
        return matrices.compose(*parts)


def _key_rate(
    keys: Floats, extras: object, usual: Callable[[], float] | None = None
) -> tuple[float, list[str]]:
    """The lowest rate that puts every key on a frame."""
    since = keys - keys[0]
    noise = max(3e-7 * float(np.abs(keys).max()), 1e-6)
    gaps = np.diff(since)[np.diff(since) > max(10 * noise, 1e-3)]
    candidates = list(COMMON)
    if len(gaps) and gaps.min() < 1 / _SPARSE:
        steps = max(int(np.rint(gaps / gaps.min()).sum()), 1)
        candidates.insert(0, rate_for(since[-1] / steps, noise / steps))
    elif usual:
        candidates.insert(0, usual())
    with suppress(AnimaticaError):  # our own files say it
        candidates.insert(0, checked_rate(js.record(extras, "extras").get("fps")))
    for rate in candidates:
        if np.abs(since * rate - np.rint(since * rate)).max() < max(0.02, 2 * noise * rate):
            return rate, []
    rate = 60.0 if len(gaps) and np.median(gaps) < 1 / 40 else 30.0
    return rate, [f"The keys are unevenly spaced; sampled them at {rate:g} fps"]
