"""The recorded motion that the lift learns from, and the random variations that are made of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

import animatica
from animatica import AnimaticaError, Progress
from animatica.body.humanoid import Humanoid
from animatica.body.legs import human_legs
from animatica.body.standard.figure import FIGURE, FOREARMS, HANDS, HEAD, MIRRORED, UPPER_ARMS
from animatica.library.analysis.preparation import prepare
from animatica.motion import quat
from animatica.motion.arrays import Floats, Y, length, unit
from animatica.motion.filters import gaussian_filter
from animatica.motion.resample import resample, values_at
from animatica.solve.contacts import detect_contacts
from animatica.video.lifting.network import FPS

# CMU's subjects that the network never sees: the benchmark tunes on one and reports on the others.
TUNING_SUBJECTS, HELD_OUT_SUBJECTS = ("06",), ("02", "09")

_ARMS = [joint for arm in UPPER_ARMS for joint in FIGURE.below(FIGURE.parents[arm])]
_OTHER_ARMS = 0.3  # the share of variations whose arms come from another recording
_HELD_POSE = 0.04  # the share that hardly move
_T_POSE = 0.02  # the share whose arms are stretched out, as at the start of many a take
# How far each joint is turned off its recorded course: a standard deviation in radians.
_POSTURE_SPREAD = np.full(len(FIGURE), 0.03)
_POSTURE_SPREAD[[*UPPER_ARMS, *FOREARMS, HEAD]] = 0.2
_POSTURE_SPREAD[HANDS] = 0.45  # which hardly move in the recordings
_POSTURE_SPREAD[[0, *(j for j, name in enumerate(FIGURE.names) if "Leg" in name)]] = 0.0


@dataclass(frozen=True, eq=False)
class Recording:
    """Motion on the example figure at `FPS`.

    rotations  (T, J, 4) local
    root       (T, 3) in metres, over a floor at 0
    contacts   (T, 2, 2) from 0 to 1: whether each foot's heel and ball are planted
    """

    rotations: Floats
    root: Floats
    contacts: Floats

    def __len__(self) -> int:
        return len(self.root)

    def mirrored(self) -> "Recording":
        rotations = self.rotations[:, MIRRORED] * _MIRROR
        return Recording(rotations, self.root * (-1, 1, 1), self.contacts[:, ::-1])

    def at(self, frames: Floats) -> "Recording":
        """The motion at these fractional frames. Beyond either end, it plays back and forth."""
        frames = back_and_forth(frames, len(self) - 1)
        rotations, root, contacts = (
            values_at(np.arange(len(self), dtype=float), values, frames)
            for values in (self.rotations, self.root, self.contacts)
        )
        return Recording(unit(rotations), root, contacts)


# A mirror across x keeps a quaternion's x and w.
_MIRROR = np.array([1.0, -1.0, -1.0, 1.0])


def read_recordings(folder: Path) -> Iterator[Recording]:
    """Every BVH under a folder, cleaned and retargeted, but for those of the subjects set aside."""
    legs = human_legs(Humanoid.of(FIGURE))
    for path in sorted(folder.rglob("*.bvh")):
        if path.stem.partition("_")[0] in TUNING_SUBJECTS + HELD_OUT_SUBJECTS:
            continue
        try:
            clip = animatica.retarget(
                resample(prepare(animatica.read(path), Progress()).clip, FPS), FIGURE
            )
        except AnimaticaError as error:
            print(f"{path.name} is left out: {error}")
            continue
        planted = detect_contacts(clip, legs).planted.astype(float)
        yield Recording(quat.continuous(clip.rotations), clip.root_positions, planted)


class Variations:
    """Draws stretches of the recordings: mirrored, retimed, turned, and with other arm moves."""

    def __init__(self, recordings: list[Recording]) -> None:
        self._recordings = [*recordings, *(each.mirrored() for each in recordings)]
        # A long recording repeats itself, and a lively one has more to teach.
        weights = np.array([len(each) ** 0.8 * _liveliness(each) for each in self._recordings])
        self._shares = weights / weights.sum()

    def draw(self, rng: Generator, frames: int, fps: float = FPS) -> Recording:
        motion = self._stretch(rng, frames, fps)
        rotations = motion.rotations
        if rng.random() < _OTHER_ARMS:
            rotations[:, _ARMS] = self._stretch(rng, frames, fps).rotations[:, _ARMS]
        if rng.random() < _T_POSE:
            rotations[:, _ARMS] = quat.IDENTITY
        offsets = rng.normal(size=(len(FIGURE), 3)) + smooth_noise(
            rng, (frames, len(FIGURE), 3), fps
        )
        offsets *= rng.random() * _POSTURE_SPREAD[:, None]
        offsets[:, FOREARMS] *= Y  # an elbow is a hinge
        rotations = quat.mul(quat.from_rotvec(offsets), rotations)
        heading = quat.about(Y, rng.uniform(-np.pi, np.pi))
        rotations[:, 0] = quat.mul(heading, rotations[:, 0])
        return Recording(rotations, quat.rotate(heading, motion.root), motion.contacts)

    def _stretch(self, rng: Generator, frames: int, fps: float) -> Recording:
        recording = self._recordings[rng.choice(len(self._shares), p=self._shares)]
        speed = 0.03 if rng.random() < _HELD_POSE else np.exp(rng.normal(-0.03, 0.22))
        steps = np.arange(frames) * speed * FPS / fps
        spare = len(recording) - 1 - steps[-1]
        if spare < 0:  # a short recording is slowed a little, and then plays back and forth
            steps *= max(1 + spare / steps[-1], 0.75)
            spare = len(recording) - 1 - steps[-1]
        return recording.at(steps + rng.random() * spare)


def back_and_forth(frames: Floats, last: int) -> Floats:
    """Frames folded into the range from 0 to `last`, as if playback turned round at each end."""
    return last - np.abs(frames % (2 * last) - last)


def smooth_noise(rng: Generator, shape: tuple[int, ...], period: float) -> Floats:
    """Noise with a standard deviation of about 1, which changes over `period` frames (axis 0)."""
    knots = rng.normal(size=(int(shape[0] / period) + 3, *shape[1:]))
    frames = np.arange(shape[0]) / period + rng.random()
    linear = values_at(np.arange(len(knots), dtype=float), knots, frames)
    return 1.25 * gaussian_filter(linear, period / 6)


def _liveliness(recording: Recording) -> float:
    """From 1 for standing still to 3, by how widely the joints' rotations range."""
    return float(np.clip(1 + 12 * length(recording.rotations[:, 1:].std(axis=0)).mean(), 1, 3))
