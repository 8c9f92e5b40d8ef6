"""Finds the controls that pose a take's joints, and remembers them while the rig is unchanged."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import bpy
import numpy as np
from bpy.types import Object

from ....motion import Skeleton
from ....motion.arrays import Floats, dot, length, unit
from ....progress import Steps
from ... import access
from ...rest_pose import rest_bones
from ...rig import ArmatureRig
from ...scene.channels import bone_name_in, bone_path, read_values
from ...scene.slicing import SlicedRig
from ..keys.keyframes import ChannelKeys
from .classifier import ControlClassifier
from .ik_chains import IKChain, find_switches, ik_chains, possible_switches
from .model import Control, Controls, Limb
from .probe import FreeAxes, Probe, keyable_bones

_REMEMBERED_RIGS = 8
# Spans to try on a stretching limb, as multiples of its span at rest. Its bend changes fastest at 1.
_TRIED_SPANS = np.concatenate([np.linspace(1.12, 0.94, 19), np.linspace(0.91, 0.1, 10)])
_DRIVABLE_SETTINGS = {"influence", "mute", "enabled"}  # of a constraint
_PASSING_SETTINGS = {"active", "error_location", "error_rotation", "is_valid", "show_expanded"}

_remembered: dict[int, Controls] = {}  # by the hash of all that they were found from


def find_controls(
    sliced: SlicedRig, rig: ArmatureRig, skeleton: Skeleton, joint_of: dict[int, int], settle: bool
) -> Steps[Controls]:
    """The controls of the bones in `joint_of`, which maps them to their joints, the root's first.

    A rig with constraints is probed. `settle` is as for `rig_evaluator`.
    """
    armature = sliced.armature()
    chains = ik_chains(armature, rig)
    lineage = rig.lineage(joint_of)
    driven = {rig.index.get(bone_name_in(c.data_path)) for c in access.driver_curves(armature)}
    in_chains = {bone for chain in chains for bone in chain.bones}
    if not rig.constrained[lineage].any() and (driven | in_chains).isdisjoint(lineage):
        return _direct_controls(rig, joint_of)

    free = keyable_bones(armature, rig)
    yield
    for_take = (*joint_of.items(), skeleton.parents)
    key = hash((*for_take, *_rig_settings(sliced.armature(), rig, free, chains)))
    yield
    if key not in _remembered:
        sliced.progress.report(0.0, "Finding the rig's controls")
        switches = yield from find_switches(sliced, rig, chains)
        probe = Probe(sliced, rig, free, chains, switches, settle)
        rest = rest_bones(sliced.armature(), rig, np.eye(4))
        classifier = ControlClassifier(rig, rest, skeleton, joint_of, chains, switches)
        controls = yield from classifier.classify(free, probe)
        limbs = yield from _with_stretch(controls, rig, probe)
        if len(_remembered) == _REMEMBERED_RIGS:
            del _remembered[next(iter(_remembered))]
        _remembered[key] = replace(controls, limbs=limbs)
    return _remembered[key]


def forget_controls() -> None:
    """Have every rig probed anew."""
    _remembered.clear()


def _direct_controls(rig: ArmatureRig, joint_of: dict[int, int]) -> Controls:
    """The controls of a rig on which each joint's own bone is keyed."""
    by_bone = {}
    for bone, joint in joint_of.items():
        free = FreeAxes(np.full(3, not rig.connected[bone]), np.ones(3, bool))
        by_bone[bone] = Control(joint, free, positioned=True)
    is_below = np.eye(len(rig.names), dtype=bool)
    for bone in reversed(rig.lineage(joint_of)):
        if rig.parents[bone] >= 0:
            is_below[rig.parents[bone]] |= is_below[bone]
    pelvis = next(iter(joint_of))
    roots = rig.lineage([pelvis])[:-1]
    carries = {bone: is_below[bone] for bone in (*roots, *by_bone)}
    return Controls(by_bone, pelvis, roots, carries=carries, moves=carries, direct=True)


def _with_stretch(controls: Controls, rig: ArmatureRig, probe: Probe) -> Steps[list[Limb]]:
    """The limbs, with the `stretch` measured of each hinge whose swivel control can be scaled.

    Blender's IK stretches and squashes such a limb well within its reach, by up to 4% on Rigify.
    Scaling it while its handle stays put tries out the whole range of spans.
    """
    scaled = {
        limb.swivel: ChannelKeys(
            bone_path(rig.names[limb.swivel], "scale"), np.outer(1 / _TRIED_SPANS, np.ones(3))
        )
        for limb in controls.limbs
        if limb.is_hinge and limb.chain.stretches
        if limb.swivel is not None and controls.by_bone[limb.swivel].free.scale
    }
    if not scaled:
        return controls.limbs
    poses = yield from probe.play(list(scaled.values()), in_ik=True)
    return [
        replace(limb, stretch=_bends_and_spans(rig, limb, poses)) if limb.swivel in scaled else limb
        for limb in controls.limbs
    ]


def _bends_and_spans(rig: ArmatureRig, limb: Limb, poses: Floats) -> tuple[Floats, Floats]:
    """A limb's `stretch`, from the matrices (N, B, 4, 4) with it scaled for the `_TRIED_SPANS`."""

    def spans(upper: Floats, lower: Floats) -> Floats:
        tip = lower[..., :3, 3] + lower[..., :3, 1] * rig.lengths[limb.chain.bones[1]]
        return length(tip - upper[..., :3, 3])

    upper, lower = (poses[:, bone].astype(float) for bone in limb.chain.bones)
    cosines = dot(unit(upper[:, :3, 1]), unit(lower[:, :3, 1]))
    bends = np.maximum.accumulate(np.arccos(np.clip(cosines, -1, 1)))
    # On a paw, the tip does not quite stay put.
    return bends, _TRIED_SPANS * spans(upper, lower) / spans(*rig.rest[list(limb.chain.bones)])


def _rig_settings(
    armature: Object, rig: ArmatureRig, free: dict[int, FreeAxes], chains: list[IKChain]
) -> Iterator[object]:
    """All that decides how a rig responds to its controls, as hashable values.

    What IK/FK switches change is left out, since the probe sets those itself.
    """
    yield from (rig.names, rig.parents, rig.rotation_modes, rig.rest.tobytes(), *chains)
    yield from (flags.tobytes() for flags in (rig.lengths, rig.connected, rig.inherits_all))
    yield from ((bone, *axes.location, *axes.rotation, axes.scale) for bone, axes in free.items())
    drivers = access.driver_curves(armature)
    inputs = set()
    for curve in drivers:
        driver = access.driver_of(curve)
        targets = [target for variable in driver.variables for target in variable.targets]
        yield curve.data_path, curve.array_index, curve.mute, driver.type, driver.expression
        yield from ((each.data_path, each.bone_target, each.transform_type) for each in targets)
        inputs |= {each.data_path for each in targets if each.data_path.endswith('"]')}
    inputs -= possible_switches(armature, rig, chains).keys()
    yield repr(read_values(armature, sorted(inputs)))
    driven_bones = {bone_name_in(curve.data_path) for curve in drivers}
    for bone in access.pose_bones(armature):
        if bone.is_in_ik_chain:
            yield bone.ik_stretch, bone.lock_ik_x, bone.lock_ik_y, bone.lock_ik_z
        for constraint in bone.constraints:
            names = _setting_names(type(constraint).__name__, bone.name in driven_bones)
            yield bone.name, *(getattr(constraint, name) for name in names)
            yield from (target.subtarget for target in getattr(constraint, "targets", ()))


@cache
def _setting_names(type_name: str, is_driven: bool) -> list[str]:
    """The names of a kind of constraint's single settings, less those that drivers may set."""
    left_out = _PASSING_SETTINGS | (_DRIVABLE_SETTINGS if is_driven else set())
    return [
        setting.identifier
        for setting in getattr(bpy.types, type_name).bl_rna.properties
        if setting.type not in ("POINTER", "COLLECTION") and setting.identifier not in left_out
        if not getattr(setting, "is_array", False) and not getattr(setting, "is_enum_flag", False)
    ]
