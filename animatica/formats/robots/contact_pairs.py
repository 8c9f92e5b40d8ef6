"""Which of a robot's collision shapes may not overlap, by MuJoCo's rules for filtering contacts."""

from collections.abc import Sequence

import numpy as np

from ...errors import AnimaticaError
from ...motion.arrays import Bools, Ints
from .description import Body, Description

_MAX_SHAPES = 4096  # every two of them are compared


def colliding_pairs(description: Description) -> Ints:
    """The pairs (P, 2) of geoms that MuJoCo tests for contact, the lower index first."""
    geoms = [geom for body in description.bodies for geom in body.geoms]
    if len(geoms) > _MAX_SHAPES:
        raise AnimaticaError(
            f"{len(geoms):,} collision shapes is over the limit of {_MAX_SHAPES:,}"
        )
    owners = _owners(description.bodies)
    contypes = np.array([geom.contype for geom in geoms], np.uint32)
    conaffinities = np.array([geom.conaffinity for geom in geoms], np.uint32)
    collides = (contypes[:, None] & conaffinities) != 0
    collides &= ~_passes_through(description)[owners][:, owners]
    indices = {geom.name: index for index, geom in enumerate(geoms)}
    for first, second in description.pairs:
        if first in indices and second in indices:
            collides[indices[first], indices[second]] = True
    return np.argwhere(np.triu(collides | collides.T, 1))


def _owners(bodies: Sequence[Body]) -> list[int]:
    """For each geom, its body. That of a fused body passes to the body that it is fused into."""
    hosts: list[int] = []
    for index, body in enumerate(bodies):
        hosts.append(hosts[body.parent] if body.is_fused else index)
    return [host for host, body in zip(hosts, bodies, strict=True) for _ in body.geoms]


def _passes_through(description: Description) -> Bools:
    """Which bodies (B, B) do not collide: those welded together, parent and child, or excluded."""
    bodies = description.bodies
    welds = np.arange(len(bodies))  # for each body, the topmost that it is rigidly joined to
    weld_parents = np.full(len(bodies), -1)
    for index, body in enumerate(bodies[1:], start=1):
        if body.joints:
            weld_parents[index] = welds[body.parent]
        else:
            welds[index], weld_parents[index] = welds[body.parent], weld_parents[body.parent]
    passes = welds[:, None] == welds
    if description.filters_parents:
        passes |= weld_parents[:, None] == welds
    indices = {body.name: index for index, body in enumerate(bodies)}
    for first, second in description.excludes:
        if first in indices and second in indices:
            passes[indices[first], indices[second]] = True
    return passes | passes.T
