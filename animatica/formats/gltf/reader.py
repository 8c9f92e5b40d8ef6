"""A glTF, GLB, VRM or VRMA file's animations as clips, at the rate of their keys."""

from pathlib import Path
from urllib.parse import unquote

from ...body.hierarchy import body_skeleton, rebuild_hierarchy
from ...body.humanoid import Humanoid
from ...body.humanoid.roles import with_role_map
from ...errors import AnimaticaError, NoMotion
from ...files import read_bytes, record_inputs
from ...motion import Clip, Skeleton
from ...words import listed
from ..options import ReadOptions
from ..source import (
    Source,
    override_units_and_up,
    select_frames,
    unique_names,
    units_and_up,
    unknown_action,
    with_armature_note,
    with_declared_roles,
    with_first_action_note,
)
from .channels import node_targets
from .document import Document
from .nodes import Armature, NodeTree, vrm_role_nodes
from .sampler import ArmatureSampler


class GltfRig:
    """The armature of a glTF that the user chose, or the likeliest, and the takes that move it.

    `actions` are those animations, by name.
    """

    def __init__(self, document: Document, armature_name: str | None) -> None:
        self.tree, animations = NodeTree(document), document.all("animations")
        targets = [{node for _, node, _ in node_targets(document, each)} for each in animations]
        animated, role_nodes = set().union(*targets), vrm_role_nodes(document)
        self.armatures = self.tree.armatures(animated, set(role_nodes.values()))
        self.armature = _choose_armature(self.armatures, animated, armature_name)
        lineage = set(self.tree.with_ancestors(self.armature.joints))
        names = unique_names(str(a.get("name") or f"Anim_{n}") for n, a in enumerate(animations))
        self.actions = {
            name: animation
            for name, animation, moved in zip(names, animations, targets, strict=True)
            if moved & lineage
        }
        self.sampler = ArmatureSampler(self.tree, self.armature, role_nodes)

    def action_name(self, action: str | None) -> str:
        """The name if the file has that action, or for None the first one's."""
        if not self.actions:
            raise NoMotion(f"armature {self.armature.name!r} has no animation")
        name = next(iter(self.actions)) if action is None else action
        if name not in self.actions:
            raise unknown_action(name, list(self.actions))
        return name


def read(path: Path, options: ReadOptions) -> Source:
    """Open a glTF. Each animation that moves the chosen armature is an action."""
    rig = GltfRig(open_document(path), options.armature)
    actions, sampler = rig.actions, rig.sampler

    def read_action(action: str | None) -> Clip:
        name = rig.action_name(action)
        clip = sampler.sample(actions[name], options).named(name)
        if len(rig.armatures) > 1 and options.armature is None:
            clip = with_armature_note(clip, rig.armature.name)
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
    armature_names = [each.name for each in rig.armatures]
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
