"""The bake solver: finds the controls' values on each frame, and checks them in Blender.

A rig whose joints are keyed directly is solved in one step. A control rig takes three stages, each
of which is evaluated and corrected until no frame misses:

1. The main controls, with every limb in FK.
2. The tweak controls, where a joint is still too far off.
3. The IK controls, snapped to that FK pose, with the poles as they are and then the other way.
"""

from collections.abc import Container

import numpy as np

from ....bake_options import BakeOptions
from ....motion import Clip, matrices
from ....motion.arrays import Floats, unit
from ....progress import Steps
from ...rig import ArmatureRig
from ...scene.channels import read_values
from ...scene.slicing import SlicedRig
from ..controls.ik_chains import Switch
from ..controls.model import Controls, Limb
from ..foot_contacts import foot_contacts
from ..keys.channel_keys import ChannelKeys
from ..scratch import ScratchAction
from .accuracy import Accuracy
from .control_solver import Goal
from .goals import ControlGoals
from .iteration import ControlIteration, Feedback
from .limbs import LimbPose
from .poses import BonePoses, EvaluatedPoses, JointTargets, metres_per_unit
from .rig_motion import RigMotion, read_motion
from .root_motion import RootMotionWriter
from .swivels import Swivel

# Distances in metres.
_CHANNEL_TOLERANCE = 2e-4  # a control that is off by less stays as it is
_TWEAK_SLACK = 9e-3  # a joint that is off by less gets no tweak, which leaves it within 1 cm
_DETAIL_SLACK = 2e-3  # the same in the fingers and the face, against the hand or the head
_POLE_CHECK_STEP = 5  # frames between two checks of poles that the user has switched off


class BakeSolver:
    """Finds the keys that make a rig play a take, on the frames of a `scratch` action.

    `joint_of` maps the bones that the take animates to their joints.
    """

    def __init__(
        self,
        sliced: SlicedRig,
        rig: ArmatureRig,
        controls: Controls,
        take: Clip,
        joint_of: dict[int, int],
        options: BakeOptions,
        scratch: ScratchAction,
    ) -> None:
        self._sliced, self._rig, self._controls, self._scratch = sliced, rig, controls, scratch
        self._take, self._joint_of, self._options = take, joint_of, options
        self._root_may_move = True  # until `_key_root_motion` has held it still

    def solve(self) -> Steps[tuple[list[ChannelKeys], Accuracy]]:
        """The keys, and how near they bring the joints to the take. Fails if that is too far."""
        rig, controls, take = self._rig, self._controls, self._take
        self._report(0.1)
        start, motion = yield from self._key_root_motion()
        targets = JointTargets.of(take, rig, start, motion.placements)
        yield
        self._metres_per_unit = metres_per_unit(start)
        self._goals = ControlGoals(controls, take.skeleton, targets)
        self._accuracy = Accuracy(take, targets, self._joint_of, controls, self._metres_per_unit)
        tolerance = _CHANNEL_TOLERANCE / self._metres_per_unit
        self._iteration = ControlIteration(rig, controls, self._scratch, motion.bases, tolerance)
        yield from self._iteration.start()
        if controls.direct:
            yield from self._solve_direct_rig(motion)
        else:
            yield from self._solve_control_rig(up=unit(matrices.invert(start)[:3, 1]))
        return list(self._scratch.keys.values()), self._accuracy

    def _key_root_motion(self) -> Steps[tuple[Floats, RigMotion]]:
        """Replace the object's and the root bones' motion by the take's.

        Returns the object's matrix (4, 4) on the first frame before that, and the motion after it.
        """
        controls, scratch = self._controls, self._scratch
        bones = [*controls.by_bone, *controls.roots]
        motion = yield from read_motion(self._sliced, self._rig, scratch, bones, controls.direct)
        start = motion.placements[0]
        if controls.only_joints or self._options.keeps_root_keys:
            return start, motion
        writer = RootMotionWriter(self._sliced, self._rig, self._take, scratch)
        travel, roots = self._options.travel, controls.roots
        if travel == "auto":
            travel, roots = writer.present_carrier(motion, roots)
        self._root_may_move = travel == "root"
        yield from writer.hold_object(motion.placements)
        for bone in controls.roots:
            writer.hold_bone(bone, motion.bases[bone])
        yield from writer.key_travel(travel, roots)
        if scratch.keys:
            motion = yield from read_motion(
                self._sliced, self._rig, scratch, bones, controls.direct
            )
        return start, motion

    def _solve_direct_rig(self, motion: RigMotion) -> Steps[None]:
        """Key each joint's rotation, the hips' location, and other locations that must change."""
        iteration, goals = self._iteration, self._goals.main()
        poses = yield from iteration.first_step(goals, motion.poses)
        if self._controls.pelvis is not None:
            iteration.play(self._controls.pelvis, "location")
        if not motion.rigid:
            poses = EvaluatedPoses(self._rig, (yield from iteration.converge(goals)))
        yield from self._accuracy.measure(poses)
        self._accuracy.note_bone_lengths(iteration.bases, motion.bases)
        self._accuracy.note_limbs([], self._options)

    def _solve_control_rig(self, up: Floats) -> Steps[None]:
        """Go through the three stages, and measure the result. `up` is in the armature's space."""
        limbs_in_ik = self._choose_limbs_in_ik(up)
        yield
        played = in_fk = yield from self._pose_main_controls()
        in_limbs = self._bones_in([limb for limb in self._controls.limbs if limb.switch])
        postponed = yield from self._pose_tweaks(in_fk, in_limbs)
        if self._controls.switches:
            yield from self._iteration.correct_once(postponed, in_fk)
            played = yield from self._match_ik(in_fk, in_limbs, postponed)
            self._set_switches([limb.switch for limb in limbs_in_ik])
            in_fk_limbs = sorted(set(in_limbs) - set(self._bones_in(limbs_in_ik)))
            played[:, in_fk_limbs] = in_fk[:, in_fk_limbs]
        poses = EvaluatedPoses(self._rig, played)
        yield from poses.decompose(list(self._joint_of))
        slack = 0.0 if self._options.exact_tweaks else _DETAIL_SLACK
        yield from self._accuracy.measure(poses, slack)
        self._accuracy.note_limbs(limbs_in_ik, self._options)
        yield from self._iteration.drop_needless_keys()

    def _pose_main_controls(self) -> Steps[Floats]:
        """Stage 1: pose the rig with its limbs in FK. Returns the bones' matrices (T, B, 4, 4)."""
        iteration, goals = self._iteration, self._goals.main()
        self._set_switches(in_ik=[])
        expected = yield from iteration.first_step(goals, (yield from self._read_rest_pose()))
        yield from self._estimate_swivels(expected)
        self._report(0.25)
        always_in_ik = [each for each in self._goals.limbs if not each.limb.switch]
        without_pole = [each for each in always_in_ik if each.limb.chain.pole < 0]
        goals = {b: goal for b, goal in goals.items() if not self._controls.by_bone[b].ik_only}
        return (yield from iteration.converge(goals, self._feedback(without_pole, always_in_ik)))

    def _pose_tweaks(self, in_fk: Floats, in_limbs: list[int]) -> Steps[dict[int, Goal]]:
        """Stage 2: pose the tweaks, and update the matrices (T, B, 4, 4) `in_fk` with the result.

        Tweaks that move no bone `in_limbs`, as the face's, can share the evaluations of stage 3.
        Their goals are returned.
        """
        self._report(0.45)
        exact, moves = self._options.exact_tweaks, self._controls.moves
        per_metre = 0.0 if exact else 1 / self._metres_per_unit
        twisted = set(self._joint_of.values())
        if not exact:
            twisted = self._goals.flipping_joints(EvaluatedPoses(self._rig, in_fk))
            yield
        goals = self._goals.tweaks(_TWEAK_SLACK * per_metre, _DETAIL_SLACK * per_metre, twisted)
        now = {b: goal for b, goal in goals.items() if not in_limbs or moves[b][in_limbs].any()}
        yield from self._iteration.converge(now, evaluated=in_fk)
        return {bone: goal for bone, goal in goals.items() if bone not in now}

    def _match_ik(
        self, in_fk: Floats, in_limbs: list[int], other_goals: dict[int, Goal]
    ) -> Steps[Floats]:
        """Stage 3: snap the IK controls to the matrices (T, B, 4, 4) `in_fk`. Returns those in IK.

        `in_limbs` are the take's bones that the switches act on. The user's pole switches are tried
        both ways, but are not keyed.
        """
        scratch, iteration = self._scratch, self._iteration
        fk_poses = EvaluatedPoses(self._rig, in_fk)
        snapped = [each.snapped_to_fk(fk_poses) for each in self._goals.limbs]
        goals, limbs = self._goals.ik_controls(snapped), [s for s in snapped if s.limb.switch]
        self._set_switches(self._controls.switches)
        pole_switches = [each.limb.pole_switch for each in limbs if each.limb.pole_switch]
        values = read_values(self._sliced.armature(), [switch.path for switch in pole_switches])
        poles_on = {switch for switch in pole_switches if round(values[switch.path]) == switch.on}

        self._report(0.6)
        feedback = self._feedback(self._set_poles(limbs, poles_on), scaled=limbs)
        in_ik = yield from iteration.converge(goals | other_goals, feedback)
        self._accuracy.measure_switching(in_fk, in_ik, in_limbs)
        if pole_switches:
            self._report(0.8)
            # One scale has to serve both ways, so it stays as it is right for the user's poles.
            twisted = self._set_poles(limbs, set(pole_switches) - poles_on)
            if feedback := self._feedback(twisted, scaled=[]):
                frames, flipped = slice(None), (yield from iteration.converge({}, feedback))
            else:  # a pole's position is exact, so there is nothing to correct
                frames = slice(None, None, _POLE_CHECK_STEP)
                _, flipped = yield from scratch.read(scratch.frames[frames])
            self._accuracy.measure_switching(in_fk[frames], flipped, in_limbs)
        for path in values:
            del scratch.keys[path]
        return in_ik

    def _set_poles(self, limbs: list[LimbPose], on: set[Switch]) -> list[LimbPose]:
        """Switch these poles `on` and the others off. Returns the limbs that then have no pole."""
        without_pole = []
        for each in limbs:
            if switch := each.limb.pole_switch:
                self._scratch.play(switch.keys(switch in on, len(self._take)))
            if each.limb.chain.pole < 0 or (switch and switch not in on):
                without_pole.append(each)
        return without_pole

    def _bones_in(self, limbs: list[Limb]) -> list[int]:
        """The take's bones in these limbs, down to the fingers and toes."""
        joints = {joint for limb in limbs for joint in self._take.skeleton.below(limb.joints[0])}
        return [bone for bone, joint in self._joint_of.items() if joint in joints]

    def _read_rest_pose(self) -> Steps[BonePoses]:
        """The poses with the controls at rest. One frame serves, unless other bones move."""
        count = len(self._take) if self._root_may_move else 1
        _, poses = yield from self._scratch.read(self._scratch.frames[:count])
        return EvaluatedPoses(
            self._rig, np.broadcast_to(poses, (len(self._take), *poses.shape[1:]))
        )

    def _swivels(self, limbs: list[LimbPose]) -> list[Swivel]:
        """The swivel controls of those limbs that have one."""
        return [
            Swivel(bone, self._iteration.bases[bone], each)
            for each in limbs
            if (bone := each.limb.swivel) is not None
        ]

    def _estimate_swivels(self, expected: BonePoses) -> Steps[None]:
        """Give each swivel control its first twist and scale."""
        for swivel in self._swivels(self._goals.limbs):
            estimates = [swivel.first_twist(expected)]
            if self._controls.by_bone[swivel.bone].free.scale:
                estimates.append(swivel.first_scale(expected))
            for estimate in estimates:
                if estimate.misses.max() > 1:
                    self._iteration.apply_everywhere(estimate)
            yield

    def _feedback(self, twisted: list[LimbPose], scaled: list[LimbPose]) -> list[Feedback]:
        """What corrects the twist of some limbs' swivel controls, and the scale of others'."""
        twists = [swivel.twist_correction for swivel in self._swivels(twisted)]
        stretching = [each for each in scaled if each.limb.stretch]
        return [*twists, *(swivel.scale_correction for swivel in self._swivels(stretching))]

    def _choose_limbs_in_ik(self, up: Floats) -> list[Limb]:
        """The switched limbs that the options want in IK. Their feet are set to roll."""
        switched = [limb for limb in self._controls.limbs if limb.switch]
        if not switched or self._options.limbs == "fk":
            return []
        contacts, chosen = foot_contacts(self._take), []
        for limb in switched:
            ankles = [j for j in self._take.skeleton.below(limb.joints[0]) if j in contacts]
            if self._options.wants_ik(is_leg=bool(ankles)):
                chosen.append(limb)
                if limb.roll and ankles:
                    self._goals.roll_foot(limb.roll, up, contacts[ankles[0]], self._take)
        return chosen

    def _set_switches(self, in_ik: Container[Switch | None]) -> None:
        """Play these switches in IK, and all others in FK."""
        for keys in self._controls.switch_keys(in_ik, len(self._take)):
            self._scratch.play(keys)

    def _report(self, fraction: float) -> None:
        self._sliced.progress.report(fraction, "Posing the rig's controls")
