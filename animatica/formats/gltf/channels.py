"""An animation's channels, and their values at any time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...errors import AnimaticaError
from ...motion import resample
from ...motion.arrays import Floats, length, unit
from ...motion.rigid import full_size
from .. import json_fields as js
from .document import Document

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}
_POINTER = "KHR_animation_pointer"
_NODE_POINTER = re.compile(r"/nodes/(\d{1,9})/(\w+)")
_KEY_TOLERANCE = 1e-3  # of the gap between keys: float32 times miss their frame by less


@dataclass(frozen=True)
class Channel:
    """An animation curve with `values` (K, N) at `times` (K,), in seconds.

    A cubic channel's `values` are (K, 3, N): the in-tangent, the value and the out-tangent.
    """

    times: Floats
    values: Floats
    interpolation: str

    @property
    def keys(self) -> Floats:
        """The values (K, N) at the key times, without any tangents."""
        return self.values[:, 1] if self.interpolation == "CUBICSPLINE" else self.values

    def at(self, times: Floats) -> Floats:
        """The interpolated values (T, N) at `times` (T,) in seconds. Rotations have length 1."""
        before, after, fraction = resample.bracket(self.times, times)
        gaps = self.times[after] - self.times[before]
        tolerance = np.maximum(_KEY_TOLERANCE * np.minimum(gaps, 0.05), 2e-7 * np.abs(times))
        before = np.where((1 - fraction) * gaps < tolerance, after, before)
        between = (before < after) & (fraction * gaps >= tolerance)
        is_rotation = self.keys.shape[-1] == 4
        values = self.keys[before]
        if self.interpolation == "CUBICSPLINE":  # a cubic Hermite spline from key a to key b
            s = fraction[between, None]
            a, b = self.values[before[between]], self.values[after[between]]
            tangents = gaps[between, None] * s * (1 - s) * ((1 - s) * a[:, 2] - s * b[:, 0])
            values[between] = a[:, 1] + (b[:, 1] - a[:, 1]) * s * s * (3 - 2 * s) + tangents
        elif self.interpolation == "LINEAR" and between.any():
            if is_rotation:
                values[between] = resample.rotations_at(self.times, unit(self.keys), times[between])
            else:
                values[between] = resample.values_at(self.times, self.keys, times[between])
        return unit(values) if is_rotation else values


Channels = dict[tuple[int, str], Channel]  # by node index and path


def without_zero_scales(channels: Channels) -> tuple[Channels, list[int]]:
    """The channels with each scale that reaches 0 held at its full size, and the nodes of those.

    A node that is scaled to nothing has no rotation, and the bones below it have no length.
    """
    held = {}
    for (node, path), channel in channels.items():
        if path == "scale" and (size := full_size(channel.times, channel.keys)) is not None:
            held[node, path] = Channel(channel.times[:1], size[None], "STEP")
    return channels | held, [node for node, _ in held]


def read_channels(document: Document, animation: js.Json) -> Channels:
    """The channels that move nodes, by node index and path."""
    samplers = js.as_objects(animation.get("samplers"), "an animation's samplers")
    channels = {}
    for entry, node, path in node_targets(document, animation):
        sampler = samplers[js.as_whole(entry.get("sampler"), "a sampler", below=len(samplers))]
        where = f"the {path} channel of nodes[{node}]"
        channels[node, path] = _read_channel(document, sampler, _WIDTHS[path], where)
    return channels


def node_targets(document: Document, animation: js.Json) -> Iterator[tuple[js.Json, int, str]]:
    """Each channel that moves a node, with the node and the path. Some name them by a pointer."""
    for entry in js.as_objects(animation.get("channels"), "an animation's channels"):
        target = js.as_object(entry.get("target"), "a channel's target")
        node, path = target.get("node"), js.as_text(target.get("path"), "a channel's path")
        if path == "pointer":
            extension = js.as_object(target.get("extensions"), "extensions").get(_POINTER)
            pointer = js.as_object(extension, _POINTER).get("pointer")
            if found := _NODE_POINTER.fullmatch(str(pointer)):
                node, path = int(found[1]), found[2]
        if path in _WIDTHS and node is not None:
            yield entry, document.index("nodes", node), path


def _read_channel(document: Document, sampler: js.Json, width: int, where: str) -> Channel:
    """The channel in a sampler, checked to have `width` numbers a key and times in order."""
    times = document.accessor(sampler.get("input"), 1)[:, 0]
    values = document.accessor(sampler.get("output"), width)
    interpolation = sampler.get("interpolation", "LINEAR")
    if interpolation not in ("LINEAR", "STEP", "CUBICSPLINE"):
        raise AnimaticaError(f"{where} has the unknown interpolation {interpolation!r}")
    cubic = interpolation == "CUBICSPLINE"
    if not len(times) or len(values) != len(times) * (3 if cubic else 1):
        raise AnimaticaError(f"{where} has {len(values)} values for {len(times)} key times")
    if (np.diff(times) < 0).any():
        raise AnimaticaError(f"{where} has key times that run backwards")
    if width == 4 and length(values[1::3] if cubic else values).min() < 1e-6:
        raise AnimaticaError(f"{where} has a key of all zeros, which is no rotation")
    return Channel(times, values.reshape(-1, 3, width) if cubic else values, interpolation)
