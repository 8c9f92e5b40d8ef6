"""Unit quaternions as x, y, z, w, over any leading axes. Angles are radians."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import TINY, Floats, across, cross, dot, length, unit

IDENTITY: Floats = np.array([0.0, 0.0, 0.0, 1.0])


def identity(*shape: int) -> Floats:
    return np.tile(IDENTITY, (*shape, 1))


def inv(q: Floats) -> Floats:
    inverse = np.negative(q, dtype=float)
    inverse[..., 3] = q[..., 3]
    return inverse


def mul(a: Floats, b: Floats) -> Floats:
    """The rotation that applies `b` first and then `a`."""
    if a.ndim == 1:  # a fixed rotation is a linear map, and a matrix product is far quicker
        x, y, z, w = a.tolist()
        return b @ np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]])
    if b.ndim == 1:
        x, y, z, w = b.tolist()
        return a @ np.array([[w, -z, y, -x], [z, w, -x, -y], [-y, x, w, -z], [x, y, z, w]])
    ax, ay, az, aw = a[..., 0], a[..., 1], a[..., 2], a[..., 3]
    bx, by, bz, bw = b[..., 0], b[..., 1], b[..., 2], b[..., 3]
    out = np.empty(np.broadcast_shapes(a.shape, b.shape))
    out[..., 0] = aw * bx + ax * bw + ay * bz - az * by
    out[..., 1] = aw * by - ax * bz + ay * bw + az * bx
    out[..., 2] = aw * bz + ax * by - ay * bx + az * bw
    out[..., 3] = aw * bw - ax * bx - ay * by - az * bz
    return out


def rotate(q: Floats, v: Floats) -> Floats:
    """Vectors `v` (..., 3) rotated by `q`."""
    x, y, z, w = q[..., 0], q[..., 1], q[..., 2], q[..., 3]
    vx, vy, vz = v[..., 0], v[..., 1], v[..., 2]
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    out = np.empty((*np.shape(tx), 3))
    out[..., 0] = vx + w * tx + y * tz - z * ty
    out[..., 1] = vy + w * ty + z * tx - x * tz
    out[..., 2] = vz + w * tz + x * ty - y * tx
    return out


def angle(q: Floats) -> Floats:
    """The angle (...) of each rotation, 0 to pi."""
    return 2 * np.arctan2(length(q[..., :3]), np.abs(q[..., 3]))


def about(axis: ArrayLike, angles: ArrayLike) -> Floats:
    """Rotations by `angles` (...) about a unit `axis` (3,) or (..., 3)."""
    half = np.asarray(angles, dtype=float)[..., None] / 2
    vector = np.asarray(axis, dtype=float) * np.sin(half)
    return np.concatenate([vector, np.broadcast_to(np.cos(half), vector[..., :1].shape)], axis=-1)


def twist(q: Floats, axis: ArrayLike) -> Floats:
    """The signed angle of the part of `q` that rotates about a unit `axis`, -pi to pi."""
    along = dot(q[..., :3], np.asarray(axis, dtype=float))
    return 2 * np.arctan2(np.where(q[..., 3] < 0, -along, along), np.abs(q[..., 3]))


def between(a: Floats, b: Floats) -> Floats:
    """The shortest rotation from direction `a` to direction `b`; the identity if either is zero."""
    a, b = np.broadcast_arrays(unit(a), unit(b))
    q = np.concatenate([cross(a, b), 1 + dot(a, b)[..., None]], axis=-1)
    opposite = q[..., 3] < TINY
    if opposite.any():  # any axis across `a` will do
        axis = cross(a, np.eye(3)[np.abs(a).argmin(axis=-1)])
        q = np.where(opposite[..., None], np.concatenate([axis, 0 * q[..., 3:]], axis=-1), q)
    return unit(q)


def from_rotvec(v: Floats) -> Floats:
    """Quaternions of rotation vectors (..., 3), which are axis times angle."""
    size = length(v)[..., None]
    return np.concatenate([v * (np.sinc(size / (2 * np.pi)) / 2), np.cos(size / 2)], axis=-1)


def to_rotvec(q: Floats) -> Floats:
    """Rotation vectors (..., 3): axis times angle, with an angle of at most pi."""
    scale = angle(q) / np.maximum(length(q[..., :3]), TINY)
    return q[..., :3] * np.where(q[..., 3] < 0, -scale, scale)[..., None]


def slerp(a: Floats, b: Floats, t: ArrayLike) -> Floats:
    """Spherical interpolation along the shorter arc, from `a` at t = 0 to `b` at t = 1."""
    t = np.asarray(t, dtype=float)
    cosine = dot(a, b)
    arc = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1.0)), 1e-8)
    weight_a, weight_b = np.sin((1 - t) * arc), np.sin(t * arc)
    return unit(a * weight_a[..., None] + b * np.where(cosine < 0, -weight_b, weight_b)[..., None])


def mean(q: Floats) -> Floats:
    """The average over the first axis of rotations that are within a quarter turn of the first."""
    return unit((q * np.where(dot(q, q[0]) < 0, -1.0, 1.0)[..., None]).sum(axis=0))


def looking(up: Floats, left: Floats) -> Floats:
    """A look-at rotation: it takes +Y to `up`, and +X as near to `left` as that allows."""
    y = unit(up)
    x = unit(across(left, y))
    return from_matrix(np.stack(np.broadcast_arrays(x, y, cross(x, y)), axis=-1))


def continuous(q: Floats) -> Floats:
    """The same rotations (T, ..., 4) with no sign flip along time, starting from w >= 0."""
    flips = np.concatenate([q[:1, ..., 3] < 0, dot(q[1:], q[:-1]) < 0])
    if not flips.any():
        return q
    q = q.copy()
    q[np.logical_xor.accumulate(flips, axis=0)] *= -1
    return q


def to_matrix(q: Floats) -> Floats:
    """Rotation matrices (..., 3, 3) for column vectors."""
    x, y, z, w = q[..., 0], q[..., 1], q[..., 2], q[..., 3]
    x2, y2, z2 = x + x, y + y, z + z
    xx, yy, zz, xy, xz, yz = x * x2, y * y2, z * z2, x * y2, x * z2, y * z2
    wx, wy, wz = w * x2, w * y2, w * z2
    m = np.empty((*q.shape[:-1], 3, 3))
    m[..., 0, 0], m[..., 0, 1], m[..., 0, 2] = 1 - yy - zz, xy - wz, xz + wy
    m[..., 1, 0], m[..., 1, 1], m[..., 1, 2] = xy + wz, 1 - xx - zz, yz - wx
    m[..., 2, 0], m[..., 2, 1], m[..., 2, 2] = xz - wy, yz + wx, 1 - xx - yy
    return m


def from_matrix(m: Floats) -> Floats:
    """Quaternions of rotation matrices (..., 3, 3)."""
    xx, yy, zz = m[..., 0, 0], m[..., 1, 1], m[..., 2, 2]
    xy, xz, yz = (m[..., i, j] + m[..., j, i] for i, j in ((0, 1), (0, 2), (1, 2)))
    wx, wy, wz = (m[..., i, j] - m[..., j, i] for i, j in ((2, 1), (0, 2), (1, 0)))
    q = np.stack([wx, wy, wz, 1 + xx + yy + zz], axis=-1).reshape(-1, 4)
    # That is the quaternion times 4w, which vanishes towards a half turn. There, take the
    # multiple of whichever other component is largest.
    near_half_turn = np.flatnonzero(q[:, 3] < 0.5)
    if len(near_half_turn):
        xx, yy, zz, xy, xz, yz, wx, wy, wz = (
            part.take(near_half_turn) for part in (xx, yy, zz, xy, xz, yz, wx, wy, wz)
        )
        multiples = np.array(
            [
                [1 + xx - yy - zz, xy, xz, wx],
                [xy, 1 - xx + yy - zz, yz, wy],
                [xz, yz, 1 - xx - yy + zz, wz],
            ]
        )
        q[near_half_turn] = multiples[np.argmax([xx, yy, zz], axis=0), :, np.arange(len(xx))]
    return unit(q).reshape(*m.shape[:-2], 4)
