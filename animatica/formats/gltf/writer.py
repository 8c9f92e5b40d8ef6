"""Clips as glTF: a node for each joint, a skin that makes them an armature, an animation each."""

from collections.abc import Sequence

import numpy as np

from ...motion import Clip, matrices, quat
from ...solve.footsteps import Footstep, footsteps
from .. import json_fields as js
from .buffers import BufferBuilder, pack_glb
from .document import data_uri


def encode(clips: Sequence[Clip], binary: bool, extensions: js.Json | None = None) -> bytes:
    """One file for clips that share a skeleton: GLB, or JSON with its data inline."""
    skeleton = clips[0].skeleton
    buffer = BufferBuilder()
    nodes: list[js.Json] = []
    for joint, name in enumerate(skeleton.names):
        nodes.append({"name": name, "translation": skeleton.offsets[joint].tolist()})
        if children := skeleton.children[joint]:
            nodes[-1]["children"] = list(children)
    inverse_binds = matrices.compose(-skeleton.rest_positions, quat.identity(len(skeleton)))
    document: js.Json = {
        "asset": {"version": "2.0", "generator": "Animatica Reference"},
        "scene": 0,
        "scenes": [{"nodes": [len(nodes)]}],
        "nodes": [*nodes, {"name": "Armature", "children": [0]}],
        "skins": [
            {
                "name": "Armature",
                "joints": list(range(len(nodes))),
                "inverseBindMatrices": buffer.add(inverse_binds.swapaxes(1, 2).reshape(-1, 16)),
            }
        ],
        "animations": [_animation(clip, buffer) for clip in clips],
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{"byteLength": len(buffer.data)}],
    }
    if extensions:
        document |= {"extensions": extensions, "extensionsUsed": list(extensions)}
    if binary:
        return pack_glb(document, bytes(buffer.data))
    document["buffers"][0]["uri"] = data_uri(bytes(buffer.data))
    return js.compact(document)


def take_extras(steps: Sequence[Footstep], fps: float, start: float = 0.0) -> js.Json:
    """The `extras` of an animation that starts at `start` seconds: its rate and its footsteps."""
    times = [{"time": round(start + step.frame / fps, 6), "foot": step.foot} for step in steps]
    return {"fps": fps, "footsteps": times}


def _animation(clip: Clip, buffer: BufferBuilder) -> js.Json:
    """A clip as a glTF animation with a key on every frame. The keys are added to `buffer`."""
    rotations = quat.continuous(clip.rotations)
    tracks = [(0, "translation", clip.root_positions)]
    for joint, name in enumerate(clip.skeleton.names):
        if joint == 0 or name not in clip.resting:
            tracks.append((joint, "rotation", rotations[:, joint]))
        if joint and clip.translations is not None:
            offsets = clip.translations[:, joint]
            if np.abs(offsets - clip.skeleton.offsets[joint]).max() > 1e-6:
                tracks.append((joint, "translation", offsets))
    times = buffer.add(np.arange(len(clip))[:, None] / clip.fps)
    return {
        "name": clip.name or "Take",
        "extras": take_extras(footsteps(clip), clip.fps),
        "samplers": [{"input": times, "output": buffer.add(values)} for _, _, values in tracks],
        "channels": [
            {"sampler": sampler, "target": {"node": joint, "path": path}}
            for sampler, (joint, path, _) in enumerate(tracks)
        ],
    }
