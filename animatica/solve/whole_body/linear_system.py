"""The errors of one Gauss-Newton step, and their normal equations on each frame."""

from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Bools, Floats, Ints
from .poses import Errors

_LIMIT_WEIGHT = 60.0  # per radian past a limit: several times the firmest contact's
_AT_LIMIT = 1e-9


@dataclass(frozen=True, eq=False)
class LinearSystem:
    """N errors in the order of their F frames, and the C freedoms that they depend on.

    signs   (N, C) 1 where a freedom moves an error's joint, -1 its base, 0 neither or both
    twists  (F, 6, C) how a unit of each freedom turns and moves the joints below it
    bounds  (2, F, C) the least and the most that each freedom may change
    levers  (C,) the length in metres of what each freedom swings, or 0 to leave it undamped
    stops   (C,) which freedoms have `has_stops`
    """

    errors: Errors
    signs: Ints
    twists: Floats
    bounds: Floats
    levers: Floats
    stops: Bools

    def normal_equations(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """The matrices (F, C, C) and gradients (F, C) of these frames. Any past the end are 0."""
        rows = slice(*np.searchsorted(self.errors.frames, [start, stop]).tolist())
        errors, twists = self.errors[rows], self.twists[start:stop]
        frames, count, size = errors.frames - start, len(twists), len(self.levers)
        # Each frame gets as many slots as the busiest needs, so that one product serves them all.
        slots = np.arange(len(frames)) - np.searchsorted(frames, frames)
        shape = stop - start, slots.max(initial=0) + 1
        gradients, jacobians = np.zeros((*shape, 6)), np.zeros((*shape, size))
        values = np.zeros((shape[0], 1, shape[1]))
        gradients[frames, slots] = errors.gradients * errors.weights[:, None]
        values[frames, 0, slots] = errors.values * errors.weights
        jacobians[frames, slots] = self.signs[rows]
        # A limb that is pulled towards what it cannot reach resists turning, as a taut rope does.
        # Gauss-Newton leaves that out and would swing it wildly (compare Sugihara, 2011).
        forces = (values * gradients[..., 3:].swapaxes(1, 2)) @ jacobians
        damping = np.linalg.norm(forces[:count], axis=1) * self.levers
        jacobians[:count] *= gradients[:count] @ twists
        matrices = np.ascontiguousarray(jacobians.swapaxes(1, 2)) @ jacobians
        gradient = (values @ jacobians)[:, 0]
        # A stiff spring pulls back any freedom that is past its limit, and holds one that is
        # pressed against a stop.
        low, high = self.bounds[:, start:stop]
        excess = np.clip(0.0, low, high)
        is_pressed = np.where(gradient[:count] > 0, high, -low) < _AT_LIMIT
        springs = np.where((excess != 0) | (is_pressed & self.stops), _LIMIT_WEIGHT**2, 0.0)
        matrices[:count, range(size), range(size)] += springs + damping
        gradient[:count] += springs * excess
        return matrices, gradient
