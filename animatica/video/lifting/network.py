"""The lifting network, which turns BlazePose's landmarks into 3D pose, contacts and velocity.

It is a stack of residual dilated convolutions over time, after VideoPose3D (Pavllo et al., 2019),
and sees about 1.6 s to each side. One step of it covers three frames, which makes it three times
as quick to train. The project's `training` folder makes its weights.

The weights were learned from motion of the CMU Graphics Lab (mocap.cs.cmu.edu, created with
funding from NSF EIA-0196217), and of the Open Motion Project by ACCAD, The Ohio State University
(CC BY 3.0).
"""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from ...body.standard.figure import FIGURE, LIMB_JOINTS
from ...motion.arrays import Floats

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
FPS = 30.0
STEP = 3  # frames
DILATIONS = (1, 2, 4, 8, 1)  # in steps, for each block
GAIN = 0.3  # of the outputs, most of which are some tenths of a metre

# What it gives for a frame, in view space, for a person whose legs are `HUMAN_LEG` long.
OUTPUTS = {
    "positions": (len(FIGURE), 3),  # metres from between the hip joints
    "axes": (len(FIGURE), 2, 3),  # each joint's x and y axis
    "hips": (2,),  # metres from where the landmarks have them, as in `Sighting.projections`
    "log_distance": (),  # of the true distance over the `Sighting`'s
    "velocity": (3,),  # of the hips, in m/s
    "up": (3,),
    "contacts": (2, 2),  # logits that each foot's heel and ball are planted
    "swaps": (2,),  # logits that BlazePose has the whole body back to front, or the legs swapped
    "log_misses": (
        len(LIMB_JOINTS),
    ),  # of how many metres each limb landmark is off in the picture
}
OUTPUT_SIZE = sum(math.prod(shape) for shape in OUTPUTS.values())

_BLOCK_FRAMES = 3000  # at once, which bounds the memory
_CONTEXT = STEP * (sum(DILATIONS) + 1)  # frames


def run(features: Floats, places: int = STEP) -> dict[str, Floats]:
    """The `OUTPUTS`, each (T, ...), for `Sighting.features` (T, F) at `FPS`.

    A frame's result depends a little on its place in a step, so it is averaged over `places`.
    """
    rows = []
    for start in range(0, len(features), _BLOCK_FRAMES):
        first = max(start - _CONTEXT, 0)
        block = features[first : start + _BLOCK_FRAMES + _CONTEXT]
        outputs = np.mean([_forward(_weights(), block, lead) for lead in range(places)], axis=0)
        rows.append(outputs[start - first :][:_BLOCK_FRAMES])
    return split_outputs(np.concatenate(rows).astype(float))


def split_outputs(rows: Floats) -> dict[str, Floats]:
    """Rows (..., `OUTPUT_SIZE`) as the `OUTPUTS`. They may be torch's tensors."""
    outputs, start = {}, 0
    for name, shape in OUTPUTS.items():
        stop = start + math.prod(shape)
        outputs[name], start = rows[..., start:stop].reshape(*rows.shape[:-1], *shape), stop
    return outputs


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS_FILE) as archive:
        return {name: values.astype(np.float32) for name, values in archive.items()}


def _forward(weights: Mapping[str, Floats], features: Floats, lead: int) -> Floats:
    """The outputs (T, `OUTPUT_SIZE`), with the first frame repeated `lead` times before it."""

    def layer(name: str, values: Floats) -> Floats:
        return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    frames = len(features)
    padded = np.pad(features.astype(np.float32), ((lead, -(lead + frames) % STEP), (0, 0)), "edge")
    hidden = layer("encode", padded.reshape(len(padded) // STEP, -1))
    for block, dilation in enumerate(DILATIONS):
        wide = np.pad(_normalised(hidden), ((dilation, dilation), (0, 0)))
        neighbours = np.hstack([wide[n * dilation :][: len(hidden)] for n in range(3)])
        hidden = hidden + layer(f"mix.{block}", _silu(layer(f"convolve.{block}", neighbours)))
    outputs = layer("decode", hidden).reshape(len(padded), -1) + layer("skip", padded)
    return GAIN * outputs[lead : lead + frames]


def _normalised(values: Floats) -> Floats:
    """Each row scaled to a root mean square of 1."""
    return values / np.sqrt(np.mean(values**2, axis=1, keepdims=True) + 1e-6)


def _silu(values: Floats) -> Floats:
    return values * (1 + np.tanh(values / 2)) / 2  # x times its sigmoid, which cannot overflow
