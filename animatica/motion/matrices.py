"""4 x 4 transforms over any leading axes, as scenes and files hold them."""

import numpy as np

from . import quat
from .arrays import TINY, Bools, Floats, cross, dot, length, unit

_SINGULAR_DETERMINANT = 1e-30  # below this, a matrix is scaled to nothing
_RIGID_TOLERANCE = 2e-5  # how far the dot products of a rigid matrix's axes may be from 0 or 1
_FEW_MATRICES = 60  # below this, numpy's cost for each call makes iterating slower than an SVD
_MIN_VOLUME = 1e-4  # of a cube on the longest axis: a flatter matrix is too inexact to invert
_CONVERGED = 1e-8  # Newton's method squares the error, so a step this small leaves only rounding


def compose(positions: Floats, rotations: Floats, scales: Floats | None = None) -> Floats:
    """Matrices that scale (..., 3), then rotate (..., 4), then translate (..., 3)."""
    out = np.zeros((*rotations.shape[:-1], 4, 4))
    linear = quat.to_matrix(rotations)
    out[..., :3, :3] = linear if scales is None else linear * scales[..., None, :]
    out[..., :3, 3] = positions
    out[..., 3, 3] = 1.0
    return out


def decompose(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """The positions, rotations and scales that `compose` makes these matrices from."""
    return matrices[..., :3, 3], orientation(matrices), scales(matrices)


def invert(matrices: Floats) -> Floats:
    """The inverses of affine matrices, or their pseudo-inverses if any is scaled to nothing."""
    x, y, z = (matrices[..., :3, column] for column in range(3))
    rows = np.stack([cross(y, z), cross(z, x), cross(x, y)], axis=-2)
    determinant = dot(rows[..., 0, :], x)
    if (np.abs(determinant) < _SINGULAR_DETERMINANT).any():
        return np.linalg.pinv(matrices)
    out = np.zeros(matrices.shape)
    out[..., :3, :3] = rows / determinant[..., None, None]
    out[..., :3, 3] = -dot(out[..., :3, :3], matrices[..., None, :3, 3])
    out[..., 3, 3] = 1.0
    return out


def is_rigid(matrices: Floats) -> bool:
    """Whether all the matrices only rotate and translate, with no scale, shear or mirroring."""
    axes = matrices[..., :3, :3]
    return bool(
        np.abs(axes @ axes.swapaxes(-1, -2) - np.eye(3)).max() < _RIGID_TOLERANCE
        and not mirrored(matrices).any()
    )


def apply(matrices: Floats, points: Floats) -> Floats:
    """Points (..., 3) transformed by the matrices."""
    return (matrices[..., :3, :3] @ points[..., None])[..., 0] + matrices[..., :3, 3]


def mirrored(matrices: Floats) -> Bools:
    """Whether each matrix (...) flips handedness."""
    return dot(cross(matrices[..., :3, 0], matrices[..., :3, 1]), matrices[..., :3, 2]) < 0


def orientation(matrices: Floats) -> Floats:
    """The rotation (..., 4) left once scale and shear are taken out (the polar decomposition).

    A mirrored matrix counts as a rotation with a negative scale, so the rotation between two
    mirrored matrices is the one that can be seen.
    """
    # With one array per matrix entry, each step below is a plain pass over memory.
    m = np.array(np.moveaxis(matrices[..., :3, :3], (-1, -2), (0, 1)), dtype=float, order="C")
    shape = m.shape[2:]
    m = m.reshape(3, 3, -1)
    lengths = np.sqrt(np.einsum("cri,cri->ci", m, m))
    axes = m / np.maximum(lengths, TINY)[:, None]
    determinant = _determinants(axes)
    # Unit axes at right angles have a determinant of ±1. Only the others need decomposing.
    is_non_uniform = lengths.max(axis=0) > lengths.min(axis=0) * (1 + 1e-4)
    sheared = np.abs(determinant) < 1 - np.where(is_non_uniform, 1e-10, 1e-8)
    if sheared.any():
        axes[..., sheared] = nearest = _nearest_orthogonal(m.compress(sheared, axis=2))
        determinant[sheared] = _determinants(nearest)
    if (determinant < 0).any():
        axes *= np.where(determinant < 0, -1.0, 1.0)
    return quat.from_matrix(axes.T).reshape(*shape, 4)


def _nearest_orthogonal(m: Floats) -> Floats:
    """The orthogonal factors (3, 3, N) of the polar decompositions of matrices (3, 3, N)."""
    if m.shape[2] < _FEW_MATRICES:
        return _orthogonal_by_svd(m)
    m = m / np.maximum(np.sqrt(np.einsum("cri,cri->ci", m, m).max(axis=0)), TINY)
    is_flat = np.abs(_determinants(m)) < _MIN_VOLUME
    if is_flat.any():
        m[..., is_flat] = _orthogonal_by_svd(m[..., is_flat])
    # Newton's iteration, after Higham: average each matrix with its inverse transpose. Scaling it
    # to a determinant of ±1 first saves most of the steps.
    while True:
        x, y, z = m
        cofactors = np.array([_cross_rows(y, z), _cross_rows(z, x), _cross_rows(x, y)])
        determinant = np.einsum("ri,ri->i", x, cofactors[0])
        scale = np.cbrt(np.abs(determinant))
        m = m / scale
        step = (cofactors * (scale / determinant) - m) / 2
        m += step
        if not (np.abs(step) > _CONVERGED).any():
            return m


def _orthogonal_by_svd(m: Floats) -> Floats:
    """`_nearest_orthogonal` for any matrices, even those scaled to nothing, but slowly."""
    left, _, right = np.linalg.svd(m.T)
    return (left @ right).T


def _determinants(m: Floats) -> Floats:
    """The determinants (N,) of matrices (3, 3, N)."""
    x, y, z = m
    terms = [a * b for a, b in zip(z, _cross_rows(x, y), strict=True)]
    return terms[0] + terms[1] + terms[2]


def _cross_rows(a: Floats, b: Floats) -> list[Floats]:
    """The three components (N,) of the cross products of vectors (3, N)."""
    return [a[r - 2] * b[r - 1] - a[r - 1] * b[r - 2] for r in range(3)]


def scales(matrices: Floats) -> Floats:
    """The lengths of the three axes (..., 3), all negative for a mirrored matrix."""
    lengths = length(matrices[..., :3, :3].swapaxes(-1, -2))
    return np.where(mirrored(matrices)[..., None], -lengths, lengths)


def best_rotation(source: Floats, target: Floats) -> Floats:
    """The rotation (..., 4) that best aligns vectors `source` with `target` (..., N, 3).

    This is Kabsch's method.
    """
    left, _, right = np.linalg.svd(target.swapaxes(-1, -2) @ source)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return unit(quat.from_matrix(left @ right))
