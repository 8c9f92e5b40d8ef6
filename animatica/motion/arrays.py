"""Array types, the world's axes, and the few vector operations that numpy makes slow or wordy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InvalidMotion

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# The world is the protocol's: right-handed, Y up, Z forward.
X, Y, Z = np.eye(3)
GROUND: Floats = np.array([1.0, 0.0, 1.0])  # multiply by this to drop a vector's height
GRAVITY = 9.81  # m/s², along -Y
# With this as S, Blender's point (x, y, z) is our (x, z, -y), and its rotation R is our S R S^T.
FROM_Z_UP: Floats = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])

TINY = 1e-12  # keeps a divisor from being zero
_MAX_VALUE = 1e12  # anything larger overflows once it has been squared a few times


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def length(v: Floats) -> Floats:
    return np.sqrt(dot(v, v))


def unit(v: Floats) -> Floats:
    """Vectors scaled to length 1. Zero vectors stay zero."""
    return v / np.maximum(length(v), TINY)[..., None]


def cross(a: Floats, b: Floats) -> Floats:
    ax, ay, az, bx, by, bz = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis=-1)


def path_of(steps: Floats) -> Floats:
    """The path (T + 1, ...) from the origin that makes these steps (T, ...)."""
    return np.concatenate([np.zeros((1, *steps.shape[1:])), np.cumsum(steps, axis=0)])


def across(v: Floats, axis: Floats) -> Floats:
    """The part of `v` at right angles to a unit `axis`."""
    return v - dot(v, axis)[..., None] * axis


def wrap_angle(angles: Floats | float) -> Floats:
    """The same angles in radians, from -pi to pi."""
    return np.add(angles, np.pi) % (2 * np.pi) - np.pi


def smoothstep(x: Floats) -> Floats:
    """Quintic easing: 0 up to x = 0 and 1 from x = 1, with no jump in speed or acceleration."""
    s: Any = np.clip(x, 0.0, 1.0)
    return s * s * s * (s * (6 * s - 15) + 10)


def checked(values: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Floats:
    """A read-only float copy of `values`, which must be finite and have this `shape`.

    None in the shape allows any length. Bad values raise `InvalidMotion`, which calls them `name`.
    """
    wanted = " x ".join("N" if size is None else str(size) for size in shape)
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InvalidMotion(f"{name} must be {wanted} numbers") from None
    if array.ndim != len(shape) or any(
        size not in (None, found) for size, found in zip(shape, array.shape, strict=True)
    ):
        found = " x ".join(map(str, array.shape)) or "one"
        raise InvalidMotion(f"{name} must be {wanted} numbers, not {found}")
    # A NaN fails this comparison too.
    if not -_MAX_VALUE < array.min(initial=0) <= array.max(initial=0) < _MAX_VALUE:
        is_usable = np.abs(array) < _MAX_VALUE
        where = "".join(f"[{i}]" for i in np.argwhere(~is_usable)[0])
        raise InvalidMotion(f"{name}{where} is {array[~is_usable][0]:g}, which is no usable number")
    array.flags.writeable = False
    return array


def squared_distances(a: Floats, b: Floats) -> Floats:
    """The squared distance (A, B) between each of the vectors (A, F) and each of (B, F)."""
    return np.maximum(dot(a, a)[:, None] + dot(b, b) - 2 * a @ b.T, 0)
