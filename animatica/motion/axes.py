"""The protocol's axes (right-handed, Y up, Z forward), and the way to them from Z up."""

import numpy as np

from .arrays import Floats

X, Y, Z = np.eye(3)
GROUND: Floats = np.array([1.0, 0.0, 1.0])  # multiply by this to drop a vector's height

GRAVITY = 9.81  # m/s², along -Y

# With this as S, Blender's point (x, y, z) is our (x, z, -y), and its rotation R is our S R S^T.
FROM_Z_UP: Floats = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
