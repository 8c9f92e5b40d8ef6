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
    """`stop` is the frame after the last. A finding may name any of the `joints`."""

    clip: Clip
    kind: str
    joints: list[int]
    start: int
    stop: int

    def found_in(self, defects):
        """By kind and joint, with the right frames: a pop's or a jump's to one frame, and any
        other's over at least half of them, with at most a second too many."""
        names = {self.clip.skeleton.names[joint] for joint in self.joints}
        own = [d for d in defects if d.kind == self.kind and names & set(d.joints)]
        if self.kind in ("pop", "root_jump"):
            return any(abs(d.start - self.start) + abs(d.end + 1 - self.stop) <= 1 for d in own)
        frames = np.zeros(len(self.clip), bool)
        for defect in own:
            if defect.start < self.stop and defect.end >= self.start:
                frames[defect.start : defect.end + 1] = True
        inside = frames[self.start : self.stop]
        return bool(inside.mean() >= 0.5 and frames.sum() - inside.sum() <= self.clip.fps)


def errors(clip, truth):
    """Each joint's distance from where it should be (T, J)."""
    return length(clip.positions() - truth.positions())


def skating(clip, factor):
    """The clip with its travel over the ground scaled, so that every step slides."""
    travel = (clip.root_positions - clip.root_positions[0]) * (1, 0, 1)
    return clip.replace(root_positions=clip.root_positions + (factor - 1) * travel)


def supporting_toes(clip):
    """Labels as `people.planted`, for a walk whose feet are never still.

    They are the slower toe, while it is under 0.6 m/s and within 5 cm of its lowest level.
    """
    feet = people.foot_joints(clip, Humanoid.of(clip).roles)
    speeds, heights = people.speeds(feet, clip.fps)[..., 1], feet[1:, :, 1, 1]
    slower = (speeds == speeds.min(axis=1, keepdims=True)) & (speeds < 0.6)
    toes = slower & (heights < np.quantile(heights, 0.05) + 0.05)
    return np.stack([0 * toes > 0, toes], axis=2)


class Planter:
    """Each method takes a size, and gives a flaw, or None where the clip has no room for one."""

    def __init__(self, clip, seed):
        self.clip, self.rng, self.person = clip, np.random.default_rng(seed), Humanoid.of(clip)
        self.legs = human_legs(self.person)

    def _span(self, seconds, least=1):
        frames, edge = max(round(seconds * self.clip.fps), least), round(0.3 * self.clip.fps)
        start = int(self.rng.integers(edge, max(len(self.clip) - frames - edge, edge + 1)))
        return start, min(start + frames, len(self.clip) - edge)

    def _joint(self):
        limbs = [side + part for side in ("left", "right") for part in people.PARTS]
        roles = [role for role in (*limbs, "hips", "spine", "head") if role in self.person.roles]
        return self.person.roles[roles[self.rng.integers(len(roles))]]

    def _direction(self, mask=(1, 1, 1)):
        return unit(self.rng.normal(size=3) * mask)

    def _turned(self, joint, start, stop, turns):
        rotations = self.clip.rotations.copy()
        own = rotations[start:stop, joint]
        rotations[start:stop, joint] = quat.mul(own, quat.from_rotvec(turns))
        return self.clip.replace(rotations=rotations)

    def _moved(self, shares, shift):
        return self.clip.replace(root_positions=self.clip.root_positions + shares[:, None] * shift)

    def _plateau(self, start, stop, seconds=0.3):
        frames, fade = np.arange(len(self.clip)), seconds * self.clip.fps
        return smoothstep(np.minimum(frames - start, stop - frames) / fade + 0.5)

    def _down(self):
        """(T - 1, 2 feet), by Kimodo's rule."""
        feet = people.foot_joints(self.clip, self.person.roles)
        return people.planted(feet, self.clip.fps).any(axis=2)

    def _on_foot(self, seconds):
        """A span in which the body is mostly on its feet."""
        spans = (self._span(seconds) for _ in range(20))
        down = self._down().any(axis=1)
        return next((span for span in spans if down[slice(*span)].mean() > 0.7), None)

    def pop(self, degrees):
        joint, (start, stop) = self._joint(), self._span(0, int(self.rng.integers(1, 3)))
        clip = self._turned(joint, start, stop, self._direction() * np.radians(degrees))
        return Flaw(clip, "pop", [joint], start, stop)

    def jitter(self, degrees):
        joint, (start, stop) = self._joint(), self._span(self.rng.uniform(1, 2))
        noise = self.rng.normal(0, np.radians(degrees), (stop - start, 3))
        return Flaw(self._turned(joint, start, stop, noise), "jitter", [joint], start, stop)

    def dropout(self, seconds):
        """A joint and all below it, frozen or at zero."""
        joints, (start, stop) = self.clip.skeleton.below(self._joint()), self._span(seconds, 3)
        rotations = self.clip.rotations.copy()
        frozen = joints[0] == 0 or self.rng.random() < 0.7
        rotations[start:stop, joints] = rotations[start - 1, joints] if frozen else quat.IDENTITY
        return Flaw(self.clip.replace(rotations=rotations), "dropout", joints, start, stop)

    def root_jump(self, metres):
        start, stop = self._span(0)
        frames, stays = np.arange(len(self.clip)), self.rng.random() < 0.6
        shares = (frames >= start) & (stays | (frames < stop))
        clip = self._moved(shares, self._direction((1, 0.3, 1)) * metres)
        return Flaw(clip, "root_jump", [0], start, stop)

    def root_drift(self, speed):
        if (span := self._on_foot(4)) is None:
            return None
        seconds = np.clip(np.arange(len(self.clip)) - span[0], 0, span[1] - span[0]) / self.clip.fps
        clip = self._moved(seconds, self._direction((1, 0, 1)) * speed)
        return Flaw(clip, "root_drift", [0], *span)

    def floor_gap(self, metres):
        whole = self.rng.random() < 0.3
        if (span := (0, len(self.clip)) if whole else self._on_foot(1.5)) is None:
            return None
        shares = np.ones(len(self.clip)) if whole else self._plateau(*span)
        kind = "floor_gap" if metres > 0 else "floor_penetration"
        feet = self.legs.joints[:, 2].tolist()
        return Flaw(self._moved(shares, np.array([0, metres, 0])), kind, feet, *span)

    def floor_penetration(self, metres):
        return self.floor_gap(-metres)

    def foot_slide(self, metres):
        """One foot slides through a plant, and makes up for it in the swing that follows."""
        fps, down = self.clip.fps, self._down()
        plants = [
            (leg, start, stop)
            for leg in (0, 1)
            for start, stop in runs(down[:, leg])
            if 0.3 * fps < stop - start < 1.5 * fps
            and 0.3 * fps < start < len(down) - stop + start - 0.4 * fps
            and not down[stop : stop + round(0.25 * fps), leg].any()
        ]
        if not plants:
            return None
        leg, start, stop = plants[self.rng.integers(len(plants))]
        frames = np.arange(len(self.clip))
        shares = np.clip((frames - start) / (stop - start), 0, 1)
        shares *= 1 - smoothstep((frames - stop) / (0.3 * fps))
        limb, rotations = self.legs.joints[leg], self.clip.rotations.copy()
        places, turns = self.clip.world(limb)
        # Towards the hip, so that the leg reaches.
        inwards = unit((places[stop, 0] - places[stop, 2]) * (1, 0, 1))
        way = unit(inwards + 0.5 * self._direction((1, 0, 1)))
        goals = places[:, 2] + shares[:, None] * way * metres
        solved = ik.two_bone_ik(rotations[:, limb], places, turns, goals, self.legs.hinges[leg])
        rotations[:, limb] = np.where(shares[:, None, None] > 0, solved, rotations[:, limb])
        return Flaw(self.clip.replace(rotations=rotations), "foot_slide", [limb[2]], start, stop)

    def backward_limb(self, degrees):
        """A knee or an elbow is bent backwards by this much, or by as much as it was forwards."""
        parts = people.PARTS[:3] if self.rng.random() < 0.5 else people.PARTS[3:]
        side, (start, stop) = self.rng.integers(2), self._span(self.rng.uniform(0.2, 0.5))
        limb, rotations = self.person.limbs(parts)[side], self.clip.rotations.copy()
        places, turns = self.clip[start:stop].world(limb)
        upper, lower = unit(np.diff(places, axis=1)).swapaxes(0, 1)
        bend = np.arccos((upper * lower).sum(axis=1).clip(-1, 1))
        if not np.radians(15) < bend.min() < bend.max() < np.radians(120):
            return None
        mirrored = bend.min() > np.radians(degrees)
        back = 2 * bend if mirrored else np.full(len(bend), bend.max() + np.radians(degrees))
        change = quat.about(unit(np.cross(upper, lower)), -back)
        rotations[start:stop, limb[1]] = ik.rotated_in_world(
            rotations[start:stop, limb[1]], turns[:, 1], change
        )
        return Flaw(
            self.clip.replace(rotations=rotations), "impossible_pose", [limb[1]], start, stop
        )

    def stretched_bone(self, factor):
        joint = self.person.limbs(people.PARTS).reshape(4, 3)[
            self.rng.integers(4), self.rng.integers(1, 3)
        ]
        (start, stop), offsets = (
            self._span(self.rng.uniform(0, 0.5)),
            self.clip.local_offsets().copy(),
        )
        offsets[start:stop, joint] *= factor
        return Flaw(
            self.clip.replace(translations=offsets), "impossible_pose", [joint], start, stop
        )


# Each method's sizes, and the least distance that a joint must be moved for a flaw to be visible.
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
