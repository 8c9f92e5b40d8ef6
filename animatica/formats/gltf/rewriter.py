"""A copy of a glTF with edited takes in it. Only the channels that changed are written anew."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...motion import matrices, quat
from ...motion.arrays import Floats
from ...notes import Note, warning
from ...solve.footsteps import footsteps
from ...words import count
from .. import json_fields as js
from ..options import ReadOptions
from ..preserving.edits import TakeEdit
from ..preserving.losses import held_node_notes
from ..preserving.node_motion import NodeMotion, apply_edit, file_to_clip
from ..source import Encoded, units_and_up
from .channels import Channels, node_targets, read_channels, without_zero_scales
from .document_copy import DocumentCopy
from .nodes import TRS_DEFAULTS, NodeTree
from .reader import GltfRig, open_document
from .writer import take_extras

_Curves = dict[tuple[int, str], Floats]  # values (T, N) on every frame, by node index and path


def rewrite(path: Path, options: ReadOptions, edits: Sequence[TakeEdit], binary: bool) -> Encoded:
    """The file with these takes replaced, as a GLB if `binary`, and else as JSON."""
    document = open_document(path)
    rig, copy = GltfRig(document, options.armature), DocumentCopy(document, path.parent)
    # The takes are all read from the document as it was, so they are replaced only afterwards.
    results = [(edit, *_edited_animation(rig, options, edit, copy)) for edit in edits]
    for edit, animation, _ in results:
        rig.actions[rig.action_name(edit.action)].update(animation)
    notes = [note for _, _, found in results for note in found]
    encoded = copy.as_glb() if binary else copy.as_json()
    return replace(encoded, notes=(*notes, *encoded.notes))


def _edited_animation(
    rig: GltfRig, options: ReadOptions, edit: TakeEdit, copy: DocumentCopy
) -> tuple[js.Json, list[Note]]:
    """One of the document's animations after an edit, with its new keys in `copy`; and notes."""
    name = rig.action_name(edit.action)
    animation, tree = deepcopy(rig.actions[name]), rig.tree
    stored = read_channels(tree.document, animation)
    all_times, _, _ = rig.sampler.frame_times(rig.sampler.channels(animation), animation)
    times = all_times[int(options.frames[0] if options.frames else 0) :][: len(edit.original)]
    lineage = tree.with_ancestors([*rig.armature.joints, *(node for node, _ in stored)])
    nodes = _node_motion(rig, lineage, stored, times, options, edit)
    posed = apply_edit(nodes, edit)

    curves: _Curves = {}
    keeps_times = edit.keeps_frames and len(times) == len(all_times) and not options.source_fps
    notes = held_node_notes(nodes, posed.motion, edit, list(map(tree.name, lineage)))
    if not keeps_times:
        source_times = np.interp(edit.source_frames, np.arange(len(times)), times)
        curves = {key: channel.at(source_times) for key, channel in stored.items()}
        notes += _retiming_notes(name, len(animation["channels"]) - len(stored))
        animation["channels"], animation["samplers"] = [], []
        times = all_times[0] + np.arange(len(edit.edited)) / edit.edited.fps
    for index, node in enumerate(lineage):
        if posed.moved[:, index].any():
            curves[node, "translation"] = posed.motion.translations[:, index]
        if posed.turned[:, index].any():
            curves[node, "rotation"] = quat.continuous(posed.motion.rotations[:, index])
    if curves:
        _set_channels(tree, animation, times, curves, copy)
        if isinstance(extras := animation.get("extras"), dict):  # only those that it has
            updated = take_extras(footsteps(edit.edited), edit.edited.fps, float(times[0]))
            extras.update({key: updated[key] for key in updated.keys() & extras.keys()})
    return animation, notes


def _retiming_notes(action: str, dropped_channels: int) -> list[Note]:
    """A warning if a take on other frames has lost channels that move no node."""
    if not dropped_channels:
        return []
    text = (
        f"{action!r} has other frames now, so it lost "
        f"{count(dropped_channels, 'channel')} of morph targets or materials"
    )
    return [warning("channels_dropped", text, figures={"channels": dropped_channels})]


def _node_motion(
    rig: GltfRig,
    lineage: list[int],
    channels: Channels,
    times: Floats,
    options: ReadOptions,
    edit: TakeEdit,
) -> NodeMotion:
    """The motion at `times` of the nodes in `lineage`, which has the armature's joints."""
    channels, _ = without_zero_scales(channels)  # as it was read
    index_of = {node: index for index, node in enumerate(lineage)}
    node_of = dict(zip(rig.sampler.bones.names, rig.armature.joints, strict=True))

    def curve(node: int, path: str) -> Floats:
        if (node, path) in channels:
            return channels[node, path].at(times)
        return np.tile(_stored_transform(rig.tree, node)[path], (len(times), 1))

    translations, rotations, scales = (
        np.stack([curve(node, path) for node in lineage], axis=1) for path in TRS_DEFAULTS
    )
    return NodeMotion(
        parents=[index_of.get(rig.tree.parents[node], -1) for node in lineage],
        bones=frozenset(index_of[node] for node in rig.armature.joints),
        joints={name: index_of[node_of[name]] for name in edit.original.skeleton.names},
        to_clip=file_to_clip(*units_and_up(options)),
        translations=translations,
        rotations=rotations,
        scales=scales,
    )


def _stored_transform(tree: NodeTree, node: int) -> dict[str, Floats]:
    """A node's own translation, rotation and scale, even if it stores them as a matrix."""
    if "matrix" not in tree.nodes[node]:
        return {path: tree.trs_value(node, path) for path in TRS_DEFAULTS}
    return dict(zip(TRS_DEFAULTS, matrices.decompose(tree.local_matrix(node)), strict=True))


def _set_channels(
    tree: NodeTree, animation: js.Json, times: Floats, curves: _Curves, copy: DocumentCopy
) -> None:
    """Key these curves in an animation, in place of any channels that it has for them."""
    entries = {(node, path): entry for entry, node, path in node_targets(tree.document, animation)}
    samplers, key_times = animation["samplers"], copy.buffer.add(times[:, None])
    for (node, path), values in curves.items():
        if "matrix" in tree.nodes[node]:  # which an animated node may not have
            parts = _stored_transform(tree, node)
            del tree.nodes[node]["matrix"]
            tree.nodes[node].update({name: part.tolist() for name, part in parts.items()})
        sampler = {"input": key_times, "output": copy.buffer.add(values), "interpolation": "LINEAR"}
        if (entry := entries.get((node, path))) is None:
            entry = {"sampler": None, "target": {"node": node, "path": path}}
            animation["channels"].append(entry)
        users = sum(other.get("sampler") == entry["sampler"] for other in animation["channels"])
        if entry["sampler"] is None or users > 1:
            entry["sampler"] = len(samplers)
            samplers.append(sampler)
        else:
            samplers[entry["sampler"]] |= sampler
