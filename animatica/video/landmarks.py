"""BlazePose's 33 landmarks. Each pair is the performer's left, then right."""

import numpy as np

COUNT = 33
NOSE = 0
EYES, EARS = np.array([2, 5]), np.array([7, 8])
SHOULDERS, ELBOWS, WRISTS, PINKIES, INDEXES, THUMBS = np.arange(11, 23).reshape(-1, 2)
HIPS, KNEES, ANKLES, HEELS, TOES = np.arange(23, 33).reshape(-1, 2)

FACE = np.arange(11)
LEGS = np.arange(23, 33)
LIMBS = np.concatenate([SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES])
MIRRORED = np.array([0, 4, 5, 6, 1, 2, 3, *(n + 1 if n % 2 else n - 1 for n in range(7, COUNT))])
