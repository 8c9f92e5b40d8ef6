"""Frames on which a BVH channel is NaN or infinite, as where a capture system lost a marker."""

import numpy as np

from ...errors import AnimaticaError
from ...motion import Clip
from ...motion.arrays import Bools, Floats
from ...motion.filters import runs
from ...words import listed, stretches
from .parsing import Joint


def with_placeholders(values: Floats, joints: list[Joint]) -> tuple[Floats, dict[int, Bools]]:
    """Channels (T, C) with each gap interpolated linearly, and by joint the frames (T,) of gaps."""
    finite = np.isfinite(values)
    if finite.all():
        return values, {}
    values, frames = np.where(finite, values, 0.0), np.arange(len(values))
    missing: dict[int, Bools] = {}
    for number, joint in enumerate(joints):
        for channel, column in joint.channels.items():
            gaps = ~finite[:, column]
            if gaps.all():
                raise AnimaticaError(
                    f"joint {joint.name!r} has NaN or infinity for {channel} on every frame"
                )
            if not gaps.any():
                continue
            known = frames[~gaps]
            if len(known) > 1 and known[0] == 0 and gaps[1]:
                known = known[1:]  # frame 0 may be an inserted pose
            curve = values[known, column]
            if channel.endswith("ROTATION"):
                curve = np.unwrap(curve, period=360)
            values[gaps, column] = np.interp(frames[gaps], known, curve)
            missing[number] = missing.get(number, False) | gaps
    return values, missing


def refuse_missing(clip: Clip, first_frame: int = 0) -> None:
    """Raise an error if a joint has no data on some frame. Frames count from `first_frame`."""
    if joints := [joint for joint, flags in clip.missing.items() if flags.any()]:
        spans = runs(np.any([clip.missing[joint] for joint in joints], axis=0))
        frames = stretches((start + first_frame, stop + first_frame) for start, stop in spans)
        raise AnimaticaError(
            f"it has a dropout: NaN or infinity in {listed(joints, 3)} at frame {frames}; fill it "
            "with `animatica clean` (in Python, read with allow_missing=True and clean), "
            "or leave it out with --frames"
        )
