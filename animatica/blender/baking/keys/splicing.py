"""Cuts a take's keyframes into an F-curve, which goes on playing as it did before and after."""

import math
from dataclasses import dataclass

import numpy as np
from bpy.types import FCurve

from ....motion.arrays import Floats
from ...scene import fcurves
from .keyframes import Keyframes, blank_keyframes, read_keyframes


@dataclass(frozen=True)
class Splice:
    """Where a take goes in an action. All frames are the action's own, and `step` apart.

    take   its first and last frame
    old    the range of the action's old keys
    scene  the scene's range, over which a curve counts that goes on moving beyond its keys
    """

    take: tuple[float, float]
    old: tuple[float, float]
    scene: tuple[float, float]
    step: float

    def keyframes(self, curve: FCurve, new: Keyframes, unkeyed: float) -> Keyframes:
        """The `new` keyframes, between ones that play as the curve did.

        `unkeyed` is the property's value if the curve is empty or muted.
        """
        (first, last), plays = self.old, fcurves.plays(curve)
        only_keys = plays and not curve.modifiers and curve.extrapolation == "CONSTANT"
        if plays and not only_keys:
            first, last = min(first, self.scene[0]), max(last, self.scene[1])
        before, after = self.take[0] - self.step / 2, self.take[1] + self.step / 2
        if first > before and last < after:
            return new
        old = read_keyframes(curve) if only_keys else blank_keyframes(0)
        head = {name: array[old["co"][:, 0] < before] for name, array in old.items()}
        tail = {name: array[old["co"][:, 0] > after] for name, array in old.items()}
        lead_in = self._sample_outwards(curve, unkeyed, head, first, direction=-1)[::-1]
        lead_out = self._sample_outwards(curve, unkeyed, tail, last, direction=1)
        middle = self._with_leads(lead_in, new, lead_out)
        # The take is cut in. Between frames, nothing may swing across from the old pose.
        if len(lead_in):
            head["interpolation"][-1:] = fcurves.LINEAR
            middle["interpolation"][len(lead_in) - 1] = fcurves.CONSTANT
        else:
            head["interpolation"][-1:] = fcurves.CONSTANT
        middle["interpolation"][-len(lead_out) - 1] = fcurves.CONSTANT
        return {name: np.concatenate([head[name], middle[name], tail[name]]) for name in old}

    def _sample_outwards(
        self, curve: FCurve, unkeyed: float, kept: Keyframes, limit: float, direction: int
    ) -> Floats:
        """The curve's old (frame, value) pairs (N, 2), one a frame, going out from the take.

        `direction` is -1 before the take and 1 after it. They stop short of the nearest of the
        keyframes that are `kept` on that side, or without any they end at frame `limit`.
        """
        edge, has_keys = self.take[direction > 0], len(kept["co"]) > 0
        if has_keys:
            nearest = kept["co"][0 if direction > 0 else -1, 0]
            steps = math.ceil((nearest - edge) * direction / self.step - 1e-3) - 1
            if nearest == curve.range()[direction < 0]:
                steps = min(steps, 1)  # beyond its keys a curve holds still
        else:
            steps = math.ceil((limit - edge) * direction / self.step - 0.5)
        times = edge + direction * self.step * np.arange(1, steps + 1)
        values = np.full(len(times), unkeyed)
        if fcurves.plays(curve):
            values[:] = list(map(curve.evaluate, times.tolist()))
        if not has_keys and len(values) and (values == values[0]).all():
            times, values = times[:1], values[:1]
        return np.column_stack([times, values]).astype(np.float32)

    def _with_leads(self, lead_in: Floats, new: Keyframes, lead_out: Floats) -> Keyframes:
        """The `new` keyframes between linear ones on these (frame, value) pairs (N, 2)."""
        points = np.concatenate([lead_in, new["co"], lead_out])
        joined = blank_keyframes(len(points))
        is_stepped = new["interpolation"][0] == fcurves.CONSTANT
        joined["interpolation"][:] = fcurves.CONSTANT if is_stepped else fcurves.LINEAR
        if len(points) > 1:
            handles = np.gradient(points, axis=0) / 3
        else:
            handles = np.array([self.step, 0], np.float32)
        joined |= {"co": points, "handle_left": points - handles, "handle_right": points + handles}
        for name, array in new.items():
            joined[name][len(lead_in) : len(lead_in) + len(array)] = array
        return joined
