"""References for directed shots, made from the example walk, and judges that use no labels."""

import itertools

import numpy as np

from animatica import Shot, generate
from animatica.body.humanoid import Humanoid
from animatica.motion import quat
from animatica.synthesis import example_walk

WALK = example_walk()
QUICK_WALK = WALK.replace(fps=45)


def _idle():
    """The example figure standing with its arms down, and nodding a little."""
    rotations, index = quat.identity(60, len(WALK.skeleton)), WALK.skeleton.index
    for side, sign in (("Left", -1), ("Right", 1)):
        rotations[:, index(f"{side}UpperArm")] = quat.about([0, 0, 1], 1.35 * sign)
    rotations[:, index("Head")] = quat.about([1, 0, 0], 0.05 * np.sin(np.arange(60) * np.pi / 30))
    root = np.tile(WALK.skeleton.offsets[0], (60, 1))
    return WALK.replace(rotations=rotations, root_positions=root, name="Idle")


IDLE = _idle()


def shot_of(*segments):
    """A shot from the origin, facing +Z, of (clip, frames) pairs."""
    shot = Shot(WALK, 30).start((0, 0, 0))
    for clip, frames in segments:
        shot = shot.reference(clip, frames)
    return shot


def take_of(shot, **options):
    return generate(shot, **{"seed": 1} | options)[0]


def misses(noted):
    """The codes of a take's or a blocking's misses."""
    return [note.code for note in noted.notes if note.level == "miss"]


def box(low, high):
    """The eight corners of a box."""
    return np.array(list(itertools.product(*zip(low, high, strict=True))))


def joint(clip, role):
    """The world positions (T, 3) of a humanoid's joint."""
    return clip.positions(Humanoid.of(clip).roles[role])


def facing(clip):
    """The unwrapped heading (T,) of the line between the hips."""
    across = joint(clip, "leftUpperLeg") - joint(clip, "rightUpperLeg")
    return np.unwrap(np.arctan2(-across[:, 2], across[:, 0]))


def held_feet(clip):
    """Whether each foot (T - 1, 2) has its ankle or toes within 4 cm of the floor, and still."""
    roles = [[side + part for part in ("Foot", "Toes")] for side in ("left", "right")]
    points = np.array([[joint(clip, role) for role in foot] for foot in roles])
    low = points[..., 1] < np.percentile(points[..., 1], 5, axis=2, keepdims=True) + 0.04
    speeds = np.linalg.norm(np.diff(points[..., ::2], axis=2), axis=-1) * clip.fps
    return (low[..., 1:] & (speeds < 0.15)).any(axis=1).T


def longest_glide(clip):
    """The most seconds in a row for which neither foot is held."""
    runs = itertools.groupby(held_feet(clip).any(axis=1))
    return max((len(list(run)) for held, run in runs if not held), default=0) / clip.fps
