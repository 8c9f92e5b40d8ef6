"""What is known of a rig's controls: plain data, from which a take can be solved without Blender.

A *joint* is an index into the take's skeleton, in which 0 is the root, and a *bone* is an index
into the rig. Every control is tied to one joint and moves rigidly with it, away from the rest pose.
That one rule places FK bones, IK handles, tweaks and the torso alike. Only poles and swivels need
others.
"""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from enum import Enum

from ....motion.arrays import Bools, Floats
from ..keys.channel_keys import ChannelKeys
from .ik_chains import IKChain, Switch
from .probe import FreeAxes


class Role(Enum):
    """What a control is for."""

    ROTATES = "an FK bone or a handle, which turns its joint"
    TWEAK = "it shifts or twists its joint but cannot swing it, and rests unless it is needed"
    SPARE = "another control under it does the same, so it rests"
    IK_BONE = "a bone of an IK chain, whose pose is where Blender's solver starts"
    POLE = "the target that a limb's knee or elbow points at"
    SWIVEL = "it turns a limb that has no pole about the line from its base to its tip"


@dataclass(frozen=True)
class Control:
    """A bone to key: the joint that it moves with, and how it is posed.

    positioned         its location is part of the pose, as an IK handle's is
    corrects_position  its location may make up for what rotations alone miss
    uses_limb_twist    it takes its joint's swing, and the twist from further down
    ik_only            it moves nothing while the limbs are in FK
    """

    joint: int
    free: FreeAxes
    role: Role = Role.ROTATES
    positioned: bool = False
    corrects_position: bool = False
    uses_limb_twist: bool = False
    ik_only: bool = False


@dataclass(frozen=True)
class FootRoll:
    """A control under an IK `handle` tips the foot about an `axis` (3,), onto its heel or its ball.

    `pivots` (2, 3) are on that axis for a negative and for a positive angle. All is as at rest.
    """

    handle: int
    axis: Floats
    pivots: Floats


@dataclass(frozen=True)
class Limb:
    """An IK chain that lies along joints of the take.

    chain      its bones, with the pole if any constraint on them has one
    joints     the joint that each of those bones lies on
    tip        the joint at the chain's end, or None
    is_hinge   it has two bones, and IK alone decides how the lower one bends
    swivel     the control that turns it when no pole does, or None
    fk         the FK control of each of its `joints`, if all have one
    stretch    for a hinge that stretches: its bend in radians (N,), rising, and the span at which
               IK gives that bend (N,), as a multiple of its span at rest
    """

    chain: IKChain
    joints: tuple[int, ...]
    tip: int | None
    is_hinge: bool
    swivel: int | None
    fk: tuple[int, ...]
    switch: Switch | None
    pole_switch: Switch | None
    stretch: tuple[Floats, Floats] | None = None
    roll: FootRoll | None = None


@dataclass(frozen=True)
class Controls:
    """All that is keyed on a rig to play a take.

    pelvis        the control that positions the body
    roots         bones that move the whole body from outside it, outermost first
    twist_from    for a joint with no twist of its own, the joint below it that has the twist
    switches      the IK/FK switches
    rotates_with  for a constrained bone, its share of the rotation of each control that turns it.
                  A neck may take half of the chest's, and a thigh's socket none of the hips'
    carries       for each control and root, which of the rig's bones (B,) move rigidly with it
    moves         the same for the bones that it moves in any way
    direct        nothing constrains or drives the joints' own bones, so they are the controls
    only_joints   if these are only some joints' controls, those joints. The rest play as they do
    """

    by_bone: dict[int, Control]
    pelvis: int | None
    roots: list[int]
    limbs: list[Limb] = field(default_factory=list)
    twist_from: dict[int, int] = field(default_factory=dict)
    switches: list[Switch] = field(default_factory=list)
    rotates_with: dict[int, dict[int, float]] = field(default_factory=dict)
    carries: dict[int, Bools] = field(default_factory=dict)
    moves: dict[int, Bools] = field(default_factory=dict)
    direct: bool = False
    only_joints: frozenset[int] | None = None

    def of_joints(self, joints: set[int]) -> "Controls":
        """Only the controls of some joints, such as the legs'."""
        limbs = [limb for limb in self.limbs if limb.joints[0] in joints]
        return replace(
            self,
            by_bone={bone: each for bone, each in self.by_bone.items() if each.joint in joints},
            pelvis=None,
            limbs=limbs,
            switches=[limb.switch for limb in limbs if limb.switch],
            only_joints=frozenset(joints),
        )

    def switch_keys(self, in_ik: Container[Switch | None], frame_count: int) -> list[ChannelKeys]:
        """Keys that hold these IK/FK switches in IK, and all others in FK."""
        return [switch.keys(switch in in_ik, frame_count) for switch in self.switches]

    def with_role(self, *roles: Role) -> list[int]:
        """The bones of the controls that have one of these roles."""
        return [bone for bone, control in self.by_bone.items() if control.role in roles]
