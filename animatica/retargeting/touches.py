"""Hands that touch each other, the head, the hips or the knees in the source, as tasks."""

from collections.abc import Iterator

import numpy as np

from ..body.humanoid.roles import ARM, SIDES
from ..body.shape.volume import BodyVolume
from ..motion.arrays import Floats, length, smoothstep, unit
from ..motion.filters import derivative, gaussian_filter
from ..solve.whole_body.poses import Poses, turned
from ..solve.whole_body.tasks import TouchTask
from ..solve.whole_body.weights import Weights

# In metres for a person: the gap up to which a palm touches, and that at which it is free.
_ON_BODY, _OFF_BODY = 0.04, 0.1
_HANDS_MEET, _HANDS_APART = 0.1, 0.25  # between the middles of the palms, or between the wrists
_PALM_THICKNESS = 0.02
_CLAP_DELTA = 0.05  # the error beyond which hands that are to meet pull no harder
_RESTING_SPEED, _PASSING_SPEED = 0.25, 0.6  # m/s over the part: a faster hand only swings by
_HANGING = 0.85  # of the arm's length below the shoulder: such a hand is beside the thigh by chance
_CLEAR_TOUCH = 0.5  # a hand whose closeness never reaches this does not touch
_SMOOTHING = 0.06  # s
_TOUCHED = ("head", "hips", *(side + part for side in SIDES for part in ("UpperLeg", "LowerLeg")))


class Touches:
    """Finds touches in the `poses` of a source at `fps`, and states them for a target."""

    def __init__(self, source: BodyVolume, poses: Poses, fps: float, target: BodyVolume) -> None:
        self._source, self._poses, self._fps, self._target = source, poses, fps, target
        self._palms = {
            side: poses.point(source.person.roles[side + "Hand"], source.palm(side))
            for side in SIDES
        }

    def tasks(self, weights: Weights) -> Iterator[TouchTask]:
        """A task for each touch that there is."""
        if (closeness := self._hands_together()).any():
            yield from self._meeting_hands(weights.clap * closeness**3)
        for side in SIDES:
            yield from self._hand_on_body(side, weights)

    def _hand_on_body(self, side: str, weights: Weights) -> Iterator[TouchTask]:
        """A task for each part that a hand rests on. Between two, as on a knee, they share it."""
        target = self._target
        hand, palm, chest = _joint(target, side + "Hand"), target.palm(side), target.person.chest
        found = {role: touch for role in _TOUCHED if (touch := self._on_part(side, role))}
        total = np.maximum(sum(closeness for closeness, _ in found.values()), 1.0)
        for role, (closeness, local) in found.items():
            part, places = _joint(target, role), self._on_target(side, role, local)
            firmness, no_gaps = weights.part * closeness**3 / np.sqrt(total), np.zeros(places.shape)
            yield TouchTask(hand, palm, part, places, no_gaps, firmness, chest, weights.huber_delta)

    def _hands_together(self) -> Floats:
        """How nearly (T,), from 0 to 1, the source's hands meet."""
        left, right = map(self._poses.position, self._source.person.limbs(ARM)[:, 2])
        gaps = np.minimum(length(self._palms["left"] - self._palms["right"]), length(left - right))
        return smoothstep((_HANDS_APART - gaps / self._source.size) / (_HANDS_APART - _HANDS_MEET))

    def _meeting_hands(self, weights: Floats) -> Iterator[TouchTask]:
        """Tasks that keep the gap between the palms, and that between the wrists."""
        source, target = self._source, self._target
        left, right = target.person.limbs(ARM)[:, 2].tolist()
        scale = target.size / source.size
        wrists = [self._poses.position(joint) for joint in source.person.limbs(ARM)[:, 2]]
        for share, (first, second) in ((1.0, self._palms.values()), (0.0, wrists)):
            point, other = share * target.palm("left"), share * target.palm("right")
            others, gaps = np.tile(other, (len(weights), 1)), scale * (first - second)
            yield TouchTask(
                left, point, right, others, gaps, weights, right, _CLAP_DELTA * target.size
            )

    def _on_part(self, side: str, role: str) -> tuple[Floats, Floats] | None:
        """How nearly (T,) a source's palm rests on a part, and where (T, 3) in its frame."""
        source, poses, fps = self._source, self._poses, self._fps
        if role not in source.person.roles or role not in self._target.person.roles:
            return None
        joint, size = _joint(source, role), source.size
        solid = source.parts[joint].solid
        local = turned(poses.axes(joint).swapaxes(1, 2), self._palms[side] - poses.position(joint))
        middle, half_size = solid.bounds
        reach = half_size + (_OFF_BODY + _PALM_THICKNESS) * size
        if not (np.abs(local - middle) < reach).all(axis=1).any():
            return None
        shoulder, _, wrist = map(poses.position, source.person.limbs(ARM)[SIDES.index(side)])
        drop = (shoulder - wrist)[:, 1] / source.person.arm_length
        is_upright = (poses.axes(joint) @ source.t_pose_axes(joint)[1])[:, 1] > 0.8
        closeness = np.where(is_upright, smoothstep(np.subtract(_HANGING, drop) / 0.1), 1.0)
        if closeness.max() <= _CLEAR_TOUCH:
            return None
        gaps = solid.gaps(local) / size - _PALM_THICKNESS
        speeds = length(derivative(gaussian_filter(local, _SMOOTHING * fps), fps)) / size
        closeness *= smoothstep((_OFF_BODY - gaps) / (_OFF_BODY - _ON_BODY))
        closeness *= smoothstep((_PASSING_SPEED - speeds) / (_PASSING_SPEED - _RESTING_SPEED))
        closeness = np.clip(gaussian_filter(closeness, _SMOOTHING * fps), 0.0, 1.0)
        return (closeness, local) if closeness.max() > _CLEAR_TOUCH else None

    def _on_target(self, side: str, role: str, local: Floats) -> Floats:
        """The places (T, 3) on a target's part that match these on the source's, each local."""
        source, target = self._source, self._target
        joint, target_joint = _joint(source, role), _joint(target, role)
        solid, target_solid = source.parts[joint].solid, target.parts[target_joint].solid
        axes, target_axes = source.t_pose_axes(joint), target.t_pose_axes(target_joint)
        middle, half_size = solid.box(axes)
        target_middle, target_half_size = target_solid.box(target_axes)
        rays = unit(((local - middle) @ axes.T / half_size * target_half_size) @ target_axes)
        gaps = solid.gaps(local) / source.size - _PALM_THICKNESS
        gaps *= smoothstep((gaps - _ON_BODY / 2) / _OFF_BODY)
        hand = target.part(side + "Hand")
        _, half_thickness, _ = hand.surface.box(target.t_pose_axes(hand.joint))[1]
        reaches = target_solid.exits(target_middle, rays) + half_thickness + gaps * target.size
        return target_middle + rays * reaches[:, None]


def _joint(body: BodyVolume, role: str) -> int:
    """The joint that carries a role's part."""
    return body.person.pelvis if role == "hips" else body.person.roles[role]
