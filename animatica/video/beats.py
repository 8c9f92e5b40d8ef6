"""What happens when: which foot bears the body, strikes, rests and fists. The user may edit it."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..errors import AnimaticaError
from ..files import blaming
from ..formats import json_fields as js
from ..motion.arrays import Bools
from ..words import listed

# "none" is in the air. "loose" is on the ground, with no foot held.
FEET = ("both", "left", "right", "none", "loose")
LIMBS = ("leftHand", "rightHand", "leftFoot", "rightFoot")
_KINDS = {
    "support": ("feet", FEET),
    "strikes": ("limb", LIMBS),
    "rests": ("pose", ("own", "rest")),
    "fists": ("hands", ("both", "left", "right")),
}

Phase = tuple[int, int, str]  # start, stop, and what holds on those frames


@dataclass(frozen=True)
class Beats:
    support: tuple[Phase, ...] = ()
    strikes: tuple[Phase, ...] = ()
    rests: tuple[Phase, ...] = ()
    fists: tuple[Phase, ...] = ()

    def later(self, frames: int) -> "Beats":
        return Beats(
            *(tuple((a + frames, b + frames, c) for a, b, c in own) for own in vars(self).values())
        )

    def encode(self) -> js.Json:
        return {
            kind: [{"frames": [a, b - 1], key: value} for a, b, value in getattr(self, kind)]
            for kind, (key, _) in _KINDS.items()
        }

    @classmethod
    def parse(cls, entry: js.Json, frames: int) -> "Beats":
        js.only(entry, _KINDS)
        return cls(
            *(
                tuple(
                    _phase(phase, f"{kind}[{number}]", *_KINDS[kind], frames)
                    for number, phase in enumerate(js.records(entry.get(kind, []), kind))
                )
                for kind in _KINDS
            )
        )


def during(phases: tuple[Phase, ...], frames: int, *values: str) -> Bools:
    """The frames that have one of these values. A later phase overrules an earlier one."""
    flags = np.zeros(frames, bool)
    for start, stop, value in phases:
        flags[max(start, 0) : max(stop, 0)] = value in values
    return flags


def sides(phases: tuple[Phase, ...], frames: int) -> Bools:
    return np.column_stack([during(phases, frames, "both", side) for side in ("left", "right")])


def phases_of(values: list[str]) -> tuple[Phase, ...]:
    phases, start = [], 0
    for value, same in groupby(values):
        phases.append((start, start := start + len(list(same)), value))
    return tuple(phases)


def _phase(entry: js.Json, where: str, key: str, values: tuple[str, ...], frames: int) -> Phase:
    with blaming(where):
        js.only(entry, ("frames", key))
    ends = js.items(entry.get("frames"), f"{where}.frames")
    ends = [js.whole(end, f"{where}.frames", frames) for end in ends]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise AnimaticaError(f"{where}.frames must be the first frame and the last")
    if entry.get(key) not in values:
        raise AnimaticaError(f"{where}.{key} must be one of {listed(values, 5)}")
    return ends[0], ends[1] + 1, entry[key]
