"""How near a bake brings the joints to the take: the measurement, its notes, and the refusal."""

from itertools import compress

import numpy as np

from ....bake_options import BakeOptions
from ....errors import AnimaticaError
from ....motion import Clip
from ....motion.arrays import Bools, Floats, Ints, dot, length
from ....notes import OPTIONS, Note, info, miss, warning
from ....progress import Steps
from ....words import listed
from ..controls.model import Controls, Limb, Role
from .poses import Basis, BonePoses, JointTargets

# Distances in metres.
_EXACT = 1e-3  # a joint that is off by less counts as exact
_NEAR = 2e-3  # a joint that is off by more gets a warning, unless tweaks are left at rest for it
_VISIBLE = 0.01  # a joint that is off by more gets a warning in any case
_OTHER_BONE_LENGTH = 0.01  # a bone that is moved this far on every frame gets a note
_ANGLE_TOLERANCE = np.radians(3.0)  # a joint that is rotated farther from the take gets a note
_MAX_ERROR = 0.05  # of the body's height: a joint that is off by more fails the bake
_HEIGHT_PER_REACH = 1.7  # a body's height, roughly, over the longest chain from its root joint


class Accuracy:
    """Measures the J bones in `joint_of` against a take, and collects `notes`."""

    def __init__(
        self,
        take: Clip,
        targets: JointTargets,
        joint_of: dict[int, int],
        controls: Controls,
        metres_per_unit: float,
    ) -> None:
        self.notes: list[Note] = []
        self.metres_per_unit = metres_per_unit
        self._take, self._targets, self._joint_of = take, targets, joint_of
        self._rig, self._controls = targets.rig, controls
        self._distances, self._angles, self._switching = np.zeros((3, len(joint_of)))

    def measure(self, poses: BonePoses, slack: float = 0.0) -> Steps[None]:
        """Measure the final poses, and note the result. Fails if a joint is far from the take.

        If tweaks were left at rest, `slack` is how far even the finest joints were allowed off.
        """
        self._distances, self._angles = yield from self._errors(poses, np.arange(len(self._take)))
        height = _HEIGHT_PER_REACH * float(self._take.skeleton.reach[0]) or 1.0
        far, rotated = self._distances > _MAX_ERROR * height, self._angles > _ANGLE_TOLERANCE
        if far.any() or (rotated.any() and not self._controls.by_bone):
            raise AnimaticaError(
                f"cannot drive {listed(self._names(far | rotated))} (up to "
                f"{self._distances.max() * 100:.0f} cm and {np.degrees(self._angles.max()):.0f}° "
                "from the take): free them of constraints, drivers or locks, "
                "scale the object evenly, or retarget if the take is for another rig"
            )
        has_tweak = self._has_tweak() & (slack > 0)
        self._note_distances(has_tweak)
        # A short bone, such as a lip's, turns by degrees if each of its ends is off by the slack.
        swings = self._angles * self._rig.lengths[list(self._joint_of)] * self.metres_per_unit
        self._note_angles(rotated & ~has_tweak & (swings > 2 * slack))

    def measure_switching(self, in_fk: Floats, in_ik: Floats, bones: list[int]) -> None:
        """Record how far these bones move between their matrices (t, B, 4, 4) in FK and in IK."""
        heads = (in_ik[..., :3, 3] - in_fk[..., :3, 3])[:, list(self._joint_of)]
        moves = length(heads).max(axis=0) * np.isin(list(self._joint_of), bones)
        self._switching = np.maximum(self._switching, moves * self.metres_per_unit)

    def confirm(self, poses: BonePoses, frames: Ints) -> Steps[None]:
        """Fail unless the finished action's poses on some of the take's frames are as measured."""
        distances, angles = yield from self._errors(poses, frames)
        tolerance = _EXACT * max(float(self._take.skeleton.reach[0]), 1.0)
        off = distances > self._distances + self._switching + tolerance
        off |= angles > self._angles + _ANGLE_TOLERANCE
        if names := self._names(off):
            raise AnimaticaError(
                f"cannot drive {listed(names)}: something besides their keys moves them"
            )

    def note_cycle_lag(self, played: BonePoses, cycle: list[str]) -> Steps[None]:
        """Note how far a dependency `cycle` puts joints off in the poses of normal playback."""
        lag, _ = yield from self._errors(played, np.arange(len(self._take)))
        if names := self._names(lag > self._distances + _NEAR):
            text = (
                f"Blender plays {listed(names)} a frame late, up to {lag.max() * 100:.0f} cm off; "
                f"remove the dependency cycle between {listed(cycle)}"
            )
            figures = {"distance_m": lag.max()}
            self.notes.append(warning("dependency_cycle_lag", text, joints=names, figures=figures))

    def note_limbs(self, in_ik: list[Limb], options: BakeOptions) -> None:
        """Note which controls play the limbs, and how far the pose moves if they are switched."""
        switched = [limb for limb in self._controls.limbs if limb.switch]
        if options.limbs != "fk" and not in_ik and len(switched) == len(self._controls.limbs):
            text = "The rig has no IK controls for those limbs, so they are keyed in FK"
            self.notes.append(warning("no_ik_controls", text))
        if not self._controls.switches:
            return
        code, mode = "keyed_in_fk", "Limbs are keyed in FK"
        if in_ik:
            code, mode = "keyed_in_ik", "Limbs are keyed in IK"
            if len(in_ik) < len(switched):
                mode = f"{len(in_ik)} of {len(switched)} limbs are keyed in IK"
        worst = float(self._switching.max())
        names = self._names(self._switching >= worst)
        text = f"{mode}; switching IK and FK moves joints by up to {max(worst * 1000, 0.1):.1f} mm"
        make = warning if worst > _VISIBLE else info
        self.notes.append(make(code, text, joints=names, figures={"distance_m": worst}))

    def note_bone_lengths(self, bases: dict[int, Basis], old: dict[int, Basis]) -> None:
        """Note if directly keyed bones are translated because the take's have other lengths."""
        if self._take.translations is not None:
            return
        names = []
        for bone, basis in bases.items():
            parent_joint = self._take.skeleton.parents[self._joint_of[bone]]
            same_parent = self._rig.parents[bone] == self._targets.bones[parent_joint]
            if bone != self._controls.pelvis and same_parent:
                shift = length(basis.location - old[bone].location).min() * self.metres_per_unit
                if shift > _OTHER_BONE_LENGTH:
                    names.append(self._rig.names[bone])
        if names:
            text = f"The take has other bone lengths, so {listed(names)} are shifted"
            self.notes.append(warning("other_bone_lengths", text, joints=names))

    def _errors(self, poses: BonePoses, frames: Ints) -> Steps[tuple[Floats, Floats]]:
        """Each joint's worst error (J,) against these frames of the take: metres, and radians."""
        distances, cosines = np.empty((2, len(self._joint_of)))
        for row, (bone, joint) in enumerate(self._joint_of.items()):
            pose, target = poses[bone], self._targets.poses[joint].on(frames)
            distances[row] = length(pose.position - target.position).max()
            cosines[row] = np.abs(dot(pose.rotation, target.rotation)).min()
            yield
        return distances * self.metres_per_unit, 2 * np.arccos(np.minimum(cosines, 1.0))

    def _has_tweak(self) -> Bools:
        """Which joints (J,) have a tweak, or are moved by one and turned by no main control."""
        controls, bones = self._controls, list(self._joint_of)
        tweaks, joints = controls.with_role(Role.TWEAK), list(self._joint_of.values())
        own, turned = (
            np.isin(joints, [controls.by_bone[bone].joint for bone in each])
            for each in (tweaks, controls.with_role(Role.ROTATES, Role.IK_BONE))
        )
        moved = np.array([controls.moves[tweak][bones] for tweak in tweaks], bool).any(axis=0)
        return own | (moved & ~turned)

    def _names(self, chosen: Bools) -> list[str]:
        """The names of the joints that a mask (J,) picks."""
        return [self._rig.names[bone] for bone in compress(self._joint_of, chosen)]

    def _note_distances(self, has_tweak: Bools) -> None:
        """Note how near the joints land, and what the tweaks that are left at rest would mend."""
        worst = float(self._distances.max())
        text = f"Joints land within {max(worst * 1000, 0.1):.1f} mm of the take"
        if worst > _EXACT:
            names = self._names(self._distances >= worst)
            text += f"; farthest is {listed(names)}"
            make = warning if worst > (_VISIBLE if has_tweak.any() else _NEAR) else info
            figures = {"distance_m": worst}
            self.notes.append(make("bake_accuracy", text, joints=names, figures=figures))
        elif not self._controls.direct:
            self.notes.append(info("bake_accuracy", text, figures={"distance_m": worst}))
        left = has_tweak & ((self._distances > _NEAR) | (self._angles > _ANGLE_TOLERANCE))
        if left.any():
            distance, degrees = self._distances[left].max(), np.degrees(self._angles[left].max())
            text = (
                f"Tweak controls rest wherever they can, which leaves up to {distance * 1000:.0f} "
                f"mm and {degrees:.0f}° of twist; to key them exactly, use {OPTIONS}"
            )
            figures = {"distance_m": distance, "angle_deg": degrees}
            note = info(
                "tweaks_at_rest",
                text,
                joints=self._names(left),
                figures=figures,
                options=["exact_tweaks"],
            )
            self.notes.append(note)

    def _note_angles(self, rotated: Bools) -> None:
        """Note the joints that no control can turn as the take does."""
        if names := self._names(rotated):
            degrees = np.degrees(self._angles[rotated].max())
            text = (
                f"The rig's controls cannot turn {listed(names)} as the take does "
                f"(up to {degrees:.0f}° off)"
            )
            figures = {"angle_deg": degrees}
            self.notes.append(miss("rotation_not_reached", text, joints=names, figures=figures))
