"""4 x 4 transforms over any leading axes, as scenes and files hold them."""

import numpy as np

from . import quat
from .arrays import TINY, Bools, Floats, cross, dot, length, unit


def compose(positions: Floats, turns: Floats, scales: Floats | None = None) -> Floats:
    """Matrices that scale (..., 3), then turn (..., 4), then move (..., 3)."""
    out = np.zeros((*turns.shape[:-1], 4, 4))
    linear = quat.to_matrix(turns)
    out[..., :3, :3] = linear if scales is None else linear * scales[..., None, :]
    out[..., :3, 3] = positions
    out[..., 3, 3] = 1.0
    return out


def invert(matrices: Floats) -> Floats:
    """Inverses; for a matrix scaled to nothing, the nearest thing to one."""
    x, y, z = (matrices[..., :3, column] for column in range(3))
    rows = np.stack([cross(y, z), cross(z, x), cross(x, y)], axis=-2)
    volume = dot(rows[..., 0, :], x)
    if (np.abs(volume) < 1e-30).any():
        return np.linalg.pinv(matrices)
    out = np.zeros(matrices.shape)
    out[..., :3, :3] = rows / volume[..., None, None]
    out[..., :3, 3] = -dot(out[..., :3, :3], matrices[..., None, :3, 3])
    out[..., 3, 3] = 1.0
    return out


def is_rigid(matrices: Floats) -> bool:
    """Whether they all only turn and move."""
    axes = matrices[..., :3, :3]
    return bool(
        np.abs(axes @ axes.swapaxes(-1, -2) - np.eye(3)).max() < 2e-5
        and not mirrored(matrices).any()
    )


def apply(matrices: Floats, points: Floats) -> Floats:
    return (matrices[..., :3, :3] @ points[..., None])[..., 0] + matrices[..., :3, 3]


def mirrored(matrices: Floats) -> Bools:
    return dot(cross(matrices[..., :3, 0], matrices[..., :3, 1]), matrices[..., :3, 2]) < 0


def orientation(matrices: Floats) -> Floats:
    """The rotation (..., 4) left once scale and shear are taken out (the polar decomposition).

    A mirrored matrix counts as a rotation with a negative scale, so the turn between two mirrored
    matrices is the one that can be seen.
    """
    # With one array per matrix entry, each step below is a plain pass over memory.
    m = np.array(np.moveaxis(matrices[..., :3, :3], (-1, -2), (0, 1)), dtype=float, order="C")
    shape = m.shape[2:]
    m = m.reshape(3, 3, -1)
    sizes = np.sqrt(np.einsum("cri,cri->ci", m, m))
    x, y, z = axes = m / np.maximum(sizes, TINY)[:, None]
    volume = np.sum([z[r] * (x[r - 2] * y[r - 1] - x[r - 1] * y[r - 2]) for r in range(3)], axis=0)
    skewed = np.abs(volume) < 1 - 1e-10
    skewed &= (sizes.max(axis=0) > sizes.min(axis=0) * (1 + 1e-4)) | (np.abs(volume) < 1 - 1e-8)
    if skewed.any():
        left, _, right = np.linalg.svd(m[..., skewed].T)
        nearest = left @ right
        axes[..., skewed] = nearest.T
        volume[skewed] = np.linalg.det(nearest)
    if (volume < 0).any():
        axes *= np.where(volume < 0, -1.0, 1.0)
    return quat.from_matrix(axes.T).reshape(*shape, 4)


def scales(matrices: Floats) -> Floats:
    """The lengths of the three axes (..., 3), all negative for a mirrored matrix."""
    sizes = length(matrices[..., :3, :3].swapaxes(-1, -2))
    return np.where(mirrored(matrices)[..., None], -sizes, sizes)


def best_turn(source: Floats, target: Floats) -> Floats:
    """The rotation (..., 4) that brings vectors (..., N, 3) nearest to others (Kabsch's method)."""
    left, _, right = np.linalg.svd(target.swapaxes(-1, -2) @ source)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return unit(quat.from_matrix(left @ right))
