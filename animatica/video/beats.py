"""A capture's beats: labelled frame ranges that steer how its clip is grounded and smoothed.

All but fists are detected from the motion, and the user may edit any of them in the capture spec.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..formats import json_fields as js
from ..formats.own_files import frame_span, list_of, object_of, one_of, parse_fields
from ..motion.arrays import Bools, Floats
from ..motion.filters import fade_weights

FEET = ("both", "left", "right", "none", "loose")
LIMBS = ("leftHand", "rightHand", "leftFoot", "rightFoot")
_STRIKE_FADE = 0.15  # seconds
_KINDS = {  # for each field of `Beats`, the key of a phase's label in JSON, and its choices
    "support": ("feet", FEET),
    "strikes": ("limb", LIMBS),
    "rests": ("pose", ("own", "rest")),
    "fists": ("hands", ("both", "left", "right")),
}

Phase = tuple[int, int, str]  # the first frame, the frame after the last, and a label


@dataclass(frozen=True)
class Beats:
    """One person's phases of each kind.

    support  which feet are locked. "none" is in the air; "loose" is on the ground with none locked
    strikes  which limb punches or kicks, and so is not smoothed
    rests    a held pose: "own" keeps it, and "rest" blends to the rest pose
    fists    which hands are closed
    """

    support: tuple[Phase, ...] = ()
    strikes: tuple[Phase, ...] = ()
    rests: tuple[Phase, ...] = ()
    fists: tuple[Phase, ...] = ()

    def later(self, frames: int) -> "Beats":
        """The same beats, that many frames later."""
        shifted = {
            kind: tuple((start + frames, stop + frames, label) for start, stop, label in phases)
            for kind, phases in vars(self).items()
        }
        return Beats(**shifted)

    def encode(self) -> js.Json:
        """The beats as JSON, in which a phase has its first and its last frame."""
        return {
            kind: [{"frames": [a, b - 1], key: label} for a, b, label in getattr(self, kind)]
            for kind, (key, _) in _KINDS.items()
        }

    @classmethod
    def parse(cls, entry: js.Json, frames: int) -> "Beats":
        """Read the JSON that `encode` gives. Every phase must lie within that many `frames`."""
        fields = {}
        for kind, (key, labels) in _KINDS.items():
            phase_fields = {"frames": frame_span(frames), key: one_of(*labels)}
            fields[kind] = list_of(object_of(phase_fields, required=phase_fields))
        phases = {}
        for kind, entries in parse_fields(entry, fields).items():
            key = _KINDS[kind][0]
            phases[kind] = tuple((e["frames"][0], e["frames"][1] + 1, e[key]) for e in entries)
        return cls(**phases)


def phase_mask(phases: tuple[Phase, ...], frames: int, *labels: str) -> Bools:
    """Which frames (T,) have one of these labels. A later phase overrules an earlier one."""
    mask = np.zeros(frames, bool)
    for start, stop, label in phases:
        mask[max(start, 0) : max(stop, 0)] = label in labels
    return mask


def strike_weights(strikes: tuple[Phase, ...], frames: int, fps: float) -> Floats:
    """How far (T, 4) each of the `LIMBS` is in a strike, from 0 to 1, with a fade round each."""
    masks = (phase_mask(tuple(p for p in strikes if p[2] == limb), frames, limb) for limb in LIMBS)
    return np.column_stack([fade_weights(mask, _STRIKE_FADE * fps) for mask in masks])


def side_masks(phases: tuple[Phase, ...], frames: int) -> Bools:
    """Which frames (T, 2) are labelled "left" and which "right". "both" counts for each."""
    return np.column_stack([phase_mask(phases, frames, "both", side) for side in ("left", "right")])


def phases_from_labels(labels: list[str]) -> tuple[Phase, ...]:
    """One phase for each run of frames that have the same label."""
    phases, start = [], 0
    for label, run in groupby(labels):
        stop = start + len(list(run))
        phases.append((start, stop, label))
        start = stop
    return tuple(phases)
