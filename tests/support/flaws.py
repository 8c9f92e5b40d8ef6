"""Seeded defects to plant in a clip, and measures of how they are found and repaired."""

from dataclasses import dataclass

import numpy as np

from animatica import Clip
from animatica.body.humanoid import Humanoid
from animatica.body.legs import human_legs
from animatica.motion import quat
from animatica.motion.arrays import length, smoothstep, unit
from animatica.motion.filters import runs
from animatica.solve import ik

from . import people


@dataclass(frozen=True)
class Flaw:
    """A `clip` with one planted defect, in the `joints` from frame `start` to before `stop`."""

    clip: Clip
    kind: str
    joints: list[int]
    start: int
    stop: int

    def found_in(self, defects):
        """Whether the defects report this flaw: its kind, one of its joints, and its frames.

        A pop or a root jump may be one frame off. Any other kind must cover at least half of the
        flaw's frames, and at most a second of others.
        """
        names = {self.clip.skeleton.names[joint] for joint in self.joints}
        matches = [d for d in defects if d.kind == self.kind and names & set(d.joints)]
        if self.kind in ("pop", "root_jump"):
            return any(abs(d.start - self.start) + abs(d.end + 1 - self.stop) <= 1 for d in matches)
        frames = np.zeros(len(self.clip), bool)
        for defect in matches:
            if defect.start < self.stop and defect.end >= self.start:
                frames[defect.start : defect.end + 1] = True
        inside = frames[self.start : self.stop]
        return bool(inside.mean() >= 0.5 and frames.sum() - inside.sum() <= self.clip.fps)


def joint_errors(clip, truth):
    """Each joint's distance in metres (T, J) from where it is in `truth`."""
    return length(clip.positions() - truth.positions())


def skating(clip, factor):
    """The clip with its travel over the ground scaled, so that every step slides."""
    travel = (clip.root_positions - clip.root_positions[0]) * (1, 0, 1)
    return clip.replace(root_positions=clip.root_positions + (factor - 1) * travel)


def supporting_toes(clip):
    """Contact labels like those of `people.planted`, for a walk whose feet are never still.

    The slower toe is planted while it is under 0.6 m/s and within 5 cm of its lowest level.
    """
    feet = people.foot_joints(clip, Humanoid.of(clip).roles)
    speeds, heights = people.speeds(feet, clip.fps)[..., 1], feet[1:, :, 1, 1]
    slower = (speeds == speeds.min(axis=1, keepdims=True)) & (speeds < 0.6)
    toes = slower & (heights < np.quantile(heights, 0.05) + 0.05)
    return np.stack([np.zeros_like(toes), toes], axis=2)


class Planter:
    """Plants defects in a clip. Each public method returns a `Flaw`, or None if none fits."""

    def __init__(self, clip, seed):
        self.clip, self.rng, self.person = clip, np.random.default_rng(seed), Humanoid.of(clip)
        self.legs = human_legs(self.person)

    def _random_span(self, seconds, min_frames=1):
        """A random start and stop, at least 0.3 s from the clip's ends."""
        frames, edge = max(round(seconds * self.clip.fps), min_frames), round(0.3 * self.clip.fps)
        start = int(self.rng.integers(edge, max(len(self.clip) - frames - edge, edge + 1)))
        return start, min(start + frames, len(self.clip) - edge)

    def _random_joint(self):
        limbs = [side + part for side in ("left", "right") for part in people.PARTS]
        roles = [role for role in (*limbs, "hips", "spine", "head") if role in self.person.roles]
        return self.person.roles[roles[self.rng.integers(len(roles))]]

    def _random_direction(self, mask=(1, 1, 1)):
        return unit(self.rng.normal(size=3) * mask)

    def _rotated(self, joint, start, stop, rotation_vectors):
        rotations = self.clip.rotations.copy()
        change = quat.from_rotvec(rotation_vectors)
        rotations[start:stop, joint] = quat.mul(rotations[start:stop, joint], change)
        return self.clip.replace(rotations=rotations)

    def _moved(self, weights, shift):
        return self.clip.replace(root_positions=self.clip.root_positions + weights[:, None] * shift)

    def _plateau(self, start, stop, seconds=0.3):
        """Weights (T,) that are 1 within the span, and fade over `seconds` around its ends."""
        frames, fade = np.arange(len(self.clip)), seconds * self.clip.fps
        return smoothstep(np.minimum(frames - start, stop - frames) / fade + 0.5)

    def _feet_down(self):
        """Whether each foot (T - 1, 2) is planted, by Kimodo's rule."""
        feet = people.foot_joints(self.clip, self.person.roles)
        return people.planted(feet, self.clip.fps).any(axis=2)

    def _standing_span(self, seconds):
        """A random span in which the body is mostly on its feet, or None."""
        spans = (self._random_span(seconds) for _ in range(20))
        down = self._feet_down().any(axis=1)
        return next((span for span in spans if down[slice(*span)].mean() > 0.7), None)

    def pop(self, degrees):
        joint = self._random_joint()
        start, stop = self._random_span(0, int(self.rng.integers(1, 3)))
        clip = self._rotated(joint, start, stop, self._random_direction() * np.radians(degrees))
        return Flaw(clip, "pop", [joint], start, stop)

    def jitter(self, degrees):
        joint, (start, stop) = self._random_joint(), self._random_span(self.rng.uniform(1, 2))
        noise = self.rng.normal(0, np.radians(degrees), (stop - start, 3))
        return Flaw(self._rotated(joint, start, stop, noise), "jitter", [joint], start, stop)

    def dropout(self, seconds):
        """A joint and all below it, frozen or at zero."""
        joints = self.clip.skeleton.below(self._random_joint())
        start, stop = self._random_span(seconds, 3)
        rotations = self.clip.rotations.copy()
        frozen = joints[0] == 0 or self.rng.random() < 0.7
        rotations[start:stop, joints] = rotations[start - 1, joints] if frozen else quat.IDENTITY
        return Flaw(self.clip.replace(rotations=rotations), "dropout", joints, start, stop)

    def root_jump(self, metres):
        start, stop = self._random_span(0)
        frames, stays = np.arange(len(self.clip)), self.rng.random() < 0.6
        weights = (frames >= start) & (stays | (frames < stop))
        clip = self._moved(weights, self._random_direction((1, 0.3, 1)) * metres)
        return Flaw(clip, "root_jump", [0], start, stop)

    def root_drift(self, speed):
        if (span := self._standing_span(4)) is None:
            return None
        seconds = np.clip(np.arange(len(self.clip)) - span[0], 0, span[1] - span[0]) / self.clip.fps
        clip = self._moved(seconds, self._random_direction((1, 0, 1)) * speed)
        return Flaw(clip, "root_drift", [0], *span)

    def floor_gap(self, metres):
        whole = self.rng.random() < 0.3
        if (span := (0, len(self.clip)) if whole else self._standing_span(1.5)) is None:
            return None
        weights = np.ones(len(self.clip)) if whole else self._plateau(*span)
        kind = "floor_gap" if metres > 0 else "floor_penetration"
        feet = self.legs.joints[:, 2].tolist()
        return Flaw(self._moved(weights, np.array([0, metres, 0])), kind, feet, *span)

    def floor_penetration(self, metres):
        return self.floor_gap(-metres)

    def foot_slide(self, metres):
        """One foot slides through a stance, and makes up for it in the swing that follows."""
        fps, down = self.clip.fps, self._feet_down()
        stances = [
            (leg, start, stop)
            for leg in (0, 1)
            for start, stop in runs(down[:, leg])
            if 0.3 * fps < stop - start < 1.5 * fps
            and 0.3 * fps < start < len(down) - stop + start - 0.4 * fps
            and not down[stop : stop + round(0.25 * fps), leg].any()
        ]
        if not stances:
            return None
        leg, start, stop = stances[self.rng.integers(len(stances))]
        frames = np.arange(len(self.clip))
        weights = np.clip((frames - start) / (stop - start), 0, 1)
        weights *= 1 - smoothstep((frames - stop) / (0.3 * fps))
        limb, rotations = self.legs.joints[leg], self.clip.rotations.copy()
        positions, world = self.clip.world(limb)
        # Towards the hip, so that the leg reaches.
        inwards = unit((positions[stop, 0] - positions[stop, 2]) * (1, 0, 1))
        direction = unit(inwards + 0.5 * self._random_direction((1, 0, 1)))
        goals = positions[:, 2] + weights[:, None] * direction * metres
        solved = ik.two_bone_ik(rotations[:, limb], positions, world, goals, self.legs.hinges[leg])
        rotations[:, limb] = np.where(weights[:, None, None] > 0, solved, rotations[:, limb])
        return Flaw(self.clip.replace(rotations=rotations), "foot_slide", [limb[2]], start, stop)

    def backward_limb(self, degrees):
        """A knee or an elbow is bent backwards by this much, or by as much as it was forwards."""
        parts = people.PARTS[:3] if self.rng.random() < 0.5 else people.PARTS[3:]
        side, (start, stop) = self.rng.integers(2), self._random_span(self.rng.uniform(0.2, 0.5))
        limb, rotations = self.person.limbs(parts)[side], self.clip.rotations.copy()
        positions, world = self.clip[start:stop].world(limb)
        upper, lower = unit(np.diff(positions, axis=1)).swapaxes(0, 1)
        bend = np.arccos((upper * lower).sum(axis=1).clip(-1, 1))
        if not np.radians(15) < bend.min() < bend.max() < np.radians(120):
            return None
        mirrored = bend.min() > np.radians(degrees)
        back = 2 * bend if mirrored else np.full(len(bend), bend.max() + np.radians(degrees))
        change = quat.about(unit(np.cross(upper, lower)), -back)
        rotations[start:stop, limb[1]] = ik.rotated_in_world(
            rotations[start:stop, limb[1]], world[:, 1], change
        )
        return Flaw(
            self.clip.replace(rotations=rotations), "impossible_pose", [limb[1]], start, stop
        )

    def stretched_bone(self, factor):
        limbs = self.person.limbs(people.PARTS).reshape(4, 3)
        joint = limbs[self.rng.integers(4), self.rng.integers(1, 3)]
        start, stop = self._random_span(self.rng.uniform(0, 0.5))
        offsets = self.clip.local_offsets().copy()
        offsets[start:stop, joint] *= factor
        return Flaw(
            self.clip.replace(translations=offsets), "impossible_pose", [joint], start, stop
        )


# For each method of `Planter`: the sizes to plant, and the metres that a flaw must move some joint
# to count as visible.
SIZES = {
    "pop": ((10, 30, 90, 180), 0.04),
    "jitter": ((1, 2, 5), 0.025),
    "dropout": ((0.1, 0.2, 0.4), 0.04),
    "root_jump": ((0.05, 0.2, 1.0), 0.04),
    "root_drift": ((0.08, 0.15, 0.3), 0.04),
    "floor_gap": ((0.05, 0.1, 0.2), 0.04),
    "floor_penetration": ((0.05, 0.1, 0.2), 0.04),
    "foot_slide": ((0.08, 0.12, 0.2), 0.04),
    "backward_limb": ((35, 60), 0.04),
    "stretched_bone": ((0.5, 1.5, 10), 0.04),
}
