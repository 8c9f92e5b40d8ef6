"""Clips as glTF: a node for each joint, a skin that makes them an armature, an animation each."""

import struct
from collections.abc import Sequence

import numpy as np

from ...motion import Clip, matrices, quat
from ...motion.arrays import Floats
from .. import json_fields as js
from .document import BINARY_CHUNK, FLOAT, JSON_CHUNK, MAGIC, WIDTHS, data_uri


def encode(clips: Sequence[Clip], binary: bool, extensions: js.Json | None = None) -> bytes:
    """One file for clips that share a skeleton: GLB, or JSON with its data inline."""
    skeleton = clips[0].skeleton
    buffer = _BufferBuilder()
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
    if not binary:
        return _with_inline_buffer(document, bytes(buffer.data))
    text = js.compact(document)
    text += b" " * (-len(text) % 4)
    head = struct.pack("<4I", 2, 28 + len(text) + len(buffer.data), len(text), JSON_CHUNK)
    return MAGIC + head + text + struct.pack("<II", len(buffer.data), BINARY_CHUNK) + buffer.data


def glb_to_gltf(binary: bytes) -> bytes:
    """A well-formed GLB as JSON with its data inline."""
    end = 20 + struct.unpack_from("<I", binary, 12)[0]
    document = js.as_object(js.parse(binary[20:end]), "the file")
    return _with_inline_buffer(document, binary[end + 8 :])


def _with_inline_buffer(document: js.Json, data: bytes) -> bytes:
    """The glTF as JSON, with `data` as the base64 URI of its one buffer."""
    buffer = document["buffers"][0]
    buffer["uri"] = data_uri(data[: buffer["byteLength"]])
    return js.compact(document)


class _BufferBuilder:
    """A glTF's binary data, with a view and an accessor for each array that is added."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.views: list[js.Json] = []
        self.accessors: list[js.Json] = []

    def add(self, values: Floats) -> int:
        """Store rows (N, width) and return their accessor's index."""
        stored = values.astype("<f4")
        self.views.append({"buffer": 0, "byteOffset": len(self.data), "byteLength": stored.nbytes})
        self.data += stored.tobytes()
        accessor = {
            "bufferView": len(self.views) - 1,
            "componentType": FLOAT,
            "count": len(stored),
            "type": next(kind for kind, width in WIDTHS.items() if width == stored.shape[1]),
        }
        if stored.shape[1] == 1:  # key times must state their range
            accessor |= {"min": [float(stored.min())], "max": [float(stored.max())]}
        self.accessors.append(accessor)
        return len(self.accessors) - 1


def _animation(clip: Clip, buffer: _BufferBuilder) -> js.Json:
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
        "extras": {"fps": clip.fps},
        "samplers": [{"input": times, "output": buffer.add(values)} for _, _, values in tracks],
        "channels": [
            {"sampler": sampler, "target": {"node": joint, "path": path}}
            for sampler, (joint, path, _) in enumerate(tracks)
        ],
    }
