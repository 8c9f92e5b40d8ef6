"""What the whole-body solver may change to meet key poses and pins, and how far."""

import numpy as np

from ..body.actor import Actor
from ..motion import Clip, quat
from ..motion.arrays import Floats, length
from ..solve.whole_body.freedoms import Freedom, ball_joint, limb_hinge
from .pose_goals import PoseGoals

MET = 1e-6  # radians or metres: the protocol's rounding, within which a key counts as met

# Stiffnesses per radian. By their ratios a limb does nearly all that it can before the spine helps.
_LIMB, _HINGE = 0.12, 0.1
_HINGE_SIDEWAYS = 0.3  # for a key that turns a knee or an elbow out of its plane
_ROOT = np.array([5.0, 3.0, 5.0])  # per metre on a person: it crouches sooner than it sways
# A stiffness, and how far about each axis a pin may pull the joint from its own motion.
_SPINE_BEND, _COLLAR_BEND = (1.3, np.radians(30)), (0.8, np.radians(15))
_CHAIN_BEND = 1.3, np.radians(75)  # an animal's neck or tail, or a prop, is more supple
# With the body kept in place, this gives a straight arm a few centimetres more.
_SLIGHT_BEND = np.radians(3)
_MAX_SPINE_JOINTS = 4  # that bend, counted from the pin's limb or joint towards the root
# In metres for a person, the least and the most: it crouches, but cannot float.
_ROOT_SHIFT = np.array([[-0.15, -0.65, -0.15], [0.15, 0.02, 0.15]])


class PoseFreedoms:
    """The freedoms with which a clip meets its goals. Limits count from that `original` clip.

    A pinned hand or foot is moved by its limb. With `move_body`, the spine and the root help it.
    The other limbs are then free too: legs to keep standing, and arms to stay out of the way.

    standing  the legs whose feet are to stay where they are
    """

    def __init__(self, original: Clip, goals: PoseGoals, actor: Actor, move_body: bool) -> None:
        self._original, self._goals, self._actor = original, goals, actor
        self._balls: dict[int, tuple[float, float]] = {}  # each joint's stiffness and limit
        self._hinges: dict[int, int] = {}  # each knee's or elbow's row in `Actor.limbs`
        self._moves_root = False
        for joint in goals.pins:
            self._add_chain(joint, move_body or actor.limb_of(joint) is None)
        self.standing: list[int] = []
        if self._moves_root:
            legs = len(actor.legs or ())
            self.standing = [leg for leg in range(legs) if not self._is_set(leg)]
            for limb in (*self.standing, *range(legs, len(actor.limbs[0]))):
                self._add_limb(limb)

    @property
    def limbs(self) -> list[int]:
        """The rows of `Actor.limbs` that are free."""
        bases = self._actor.limbs[0][:, 0].tolist()
        return [limb for limb, base in enumerate(bases) if base in self._balls]

    def stiffness(self, joint: int) -> float:
        """How reluctantly a joint turns, per radian."""
        return self._balls[joint][0] if joint in self._balls else _LIMB

    @property
    def root_stiffness(self) -> float:
        """How reluctantly the root moves over the ground, per metre."""
        return float(_ROOT[0] / self._actor.size)

    def of(self, clip: Clip, ease_time: float) -> list[Freedom]:
        """The freedoms of the original, or of a clip that is partly solved."""
        goals, (limbs, hinges) = self._goals, self._actor.limbs
        unmet = np.flatnonzero(length(goals.turns(clip)).max(axis=0) > MET).tolist()
        freedoms = [
            limb_hinge(clip, limbs[limb].tolist(), hinges[limb], _HINGE, ease_time)
            for limb in self._hinges.values()
        ]
        for joint in unmet:
            if joint not in self._balls:
                stiffness = _HINGE_SIDEWAYS if joint in self._hinges else _LIMB
                freedoms += ball_joint(joint, stiffness, ease_time)
        keyed_turns = goals.turns(self._original)
        for joint, (stiffness, limit) in self._balls.items():
            turned = quat.mul(
                clip.rotations[:, joint], quat.inv(self._original.rotations[:, joint])
            )
            room = _room(-limit, limit, keyed_turns[:, joint], quat.to_rotvec(turned))
            for axis, low, high in zip(np.eye(3), *room, strict=True):
                freedoms.append(Freedom(joint, axis, stiffness, ease_time, low, high))
        if self._moves_root or length(goals.shifts(clip)).max() > MET:
            freedoms += self._root(clip, ease_time)
        return freedoms

    def _root(self, clip: Clip, ease_time: float) -> list[Freedom]:
        """The root's position. Only a body with legs is kept near its path and on the ground."""
        size, shifted = self._actor.size, clip.root_positions - self._original.root_positions
        limits = _ROOT_SHIFT * size if self._moves_root and self._actor.legs else (-np.inf, np.inf)
        room = _room(limits[0], limits[1], self._goals.shifts(self._original), shifted)
        return [
            Freedom(0, axis, stiffness, ease_time, low, high, slides=True)
            for axis, stiffness, low, high in zip(np.eye(3), _ROOT / size, *room, strict=True)
        ]

    def _add_chain(self, pinned: int, move_body: bool) -> None:
        """Free the joints that carry a pinned joint: its limb, the spine and perhaps the root."""
        actor, skeleton = self._actor, self._actor.skeleton
        chain, legs = skeleton.lineage(pinned)[1:-1], len(actor.legs or ())
        for limb, (base, middle, end) in enumerate(actor.limbs[0].tolist()):
            if base not in chain:
                continue
            self._balls[base] = _LIMB, np.inf
            if middle in chain:
                self._hinges[middle] = limb
            if actor.limb_of(pinned) == limb:  # to keep a foot level, or a hand out of the body
                self._balls[end] = _LIMB, np.inf
            chain = chain[: chain.index(base)]
        self._moves_root |= move_body
        # A joint that carries a leg would lift that leg off the ground.
        above_legs = {j for hip in actor.limbs[0][:legs, 0].tolist() for j in skeleton.lineage(hip)}
        roles = actor.person.roles if actor.person else {}
        collars = {roles.get("leftShoulder"), roles.get("rightShoulder")}
        bend = _SPINE_BEND if actor.person or actor.limb_of(pinned) is not None else _CHAIN_BEND
        for joint in [joint for joint in chain if joint not in above_legs][-_MAX_SPINE_JOINTS:]:
            stiffness, limit = _COLLAR_BEND if joint in collars else bend
            self._balls.setdefault(joint, (stiffness, limit if move_body else _SLIGHT_BEND))

    def _add_limb(self, limb: int) -> None:
        base, middle, end = self._actor.limbs[0][limb].tolist()
        self._balls[base] = self._balls[end] = _LIMB, np.inf
        self._hinges[middle] = limb

    def _is_set(self, leg: int) -> bool:
        """Whether a key or a pin says where a leg's foot is, on any frame."""
        goals, skeleton = self._goals, self._actor.skeleton
        _, knee, ankle = self._actor.limbs[0][leg].tolist()
        is_keyed = goals.keyed[:, skeleton.lineage(ankle)].any()
        return bool(is_keyed or goals.pinned[:, skeleton.below(knee)].any())


def _room(
    low: Floats | float, high: Floats | float, keyed: Floats, used: Floats
) -> tuple[Floats, Floats]:
    """The least and the most (3, T) that three freedoms may still change.

    The limits `low` and `high` are widened by the `keyed` changes (T, 3), since a key must be met.
    `used` (T, 3) is how far the freedoms have changed already.
    """
    least, most = low + keyed.min(axis=0, initial=0), high + keyed.max(axis=0, initial=0)
    return np.minimum(least - used, 0.0).T, np.maximum(most - used, 0.0).T
