"""Finds the controls that pose a take's joints, and remembers them while the rig is unchanged."""

from collections.abc import Iterator
from functools import cache

import bpy
import numpy as np
from bpy.types import Object

from ....motion import Skeleton
from ....progress import Steps
from ... import access
from ...rest_pose import rest_bones
from ...rig import ArmatureRig
from ...scene.channels import bone_name_in, bone_path, read_values
from ...scene.slicing import SlicedRig
from .classifier import ControlClassifier
from .dependencies import constraint_targets
from .ik_chains import IKChain, find_switches, ik_chains, possible_switches
from .limb_trials import with_foot_rolls, with_stretch
from .model import Control, Controls
from .probe import FreeAxes, Probe, keyable_bones

_REMEMBERED_RIGS = 8
_SWITCHED_SETTINGS = {"influence", "mute", "enabled"}  # of a constraint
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
        yield
        probe = Probe(sliced, rig, free, chains, switches, settle)
        yield
        rest = rest_bones(sliced.armature(), rig, np.eye(4))
        classifier = ControlClassifier(rig, rest, skeleton, joint_of, chains, switches)
        controls = yield from classifier.classify(free, probe)
        controls = yield from with_stretch(controls, rig, probe)
        controls = yield from with_foot_rolls(controls, rig, probe)
        if len(_remembered) == _REMEMBERED_RIGS:
            del _remembered[next(iter(_remembered))]
        _remembered[key] = controls
    return _remembered[key]


def forget_controls() -> None:
    """Have every rig probed anew, so that a first bake can be measured."""
    _remembered.clear()


def _direct_controls(rig: ArmatureRig, joint_of: dict[int, int]) -> Controls:
    """The controls of a rig on which each joint's own bone is keyed."""
    by_bone = {}
    for bone, joint in joint_of.items():
        free = FreeAxes(np.full(3, not rig.connected[bone]), np.ones(3, bool))
        by_bone[bone] = Control(joint, free, positioned=True)
    is_below = np.eye(len(rig.names), dtype=bool)
    for bone in reversed(rig.lineage(range(len(rig.names)))):
        if rig.parents[bone] >= 0:
            is_below[rig.parents[bone]] |= is_below[bone]
    pelvis = next(iter(joint_of))
    roots = rig.lineage([pelvis])[:-1]
    carries = {bone: is_below[bone] for bone in (*roots, *by_bone)}
    return Controls(by_bone, pelvis, roots, carries=carries, moves=carries, direct=True)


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
    driven = {curve.data_path for curve in drivers}
    for bone in access.pose_bones(armature):
        if bone.is_in_ik_chain:
            yield from (getattr(bone, name) for name in _ik_setting_names())
        prefix = bone_path(bone.name, "constraints")
        for constraint in bone.constraints:
            path = f'{prefix}["{bpy.utils.escape_identifier(constraint.name)}"]'
            is_switched = any(f"{path}.{setting}" in driven for setting in _SWITCHED_SETTINGS)
            names = _setting_names(type(constraint).__name__, is_switched)
            yield bone.name, *(getattr(constraint, name) for name in names)
            yield from ((block.name_full, name) for block, name in constraint_targets(constraint))


@cache
def _ik_setting_names() -> list[str]:
    """The names of a pose bone's settings for IK: its locks, limits, stiffness and stretch."""
    names = bpy.types.PoseBone.bl_rna.properties.keys()
    return [name for name in names if name.startswith(("ik_", "lock_ik_", "use_ik_"))]


@cache
def _setting_names(type_name: str, is_switched: bool) -> list[str]:
    """The names of a kind of constraint's single settings, less those that a switch sets."""
    left_out = _PASSING_SETTINGS | (_SWITCHED_SETTINGS if is_switched else set())
    return [
        setting.identifier
        for setting in getattr(bpy.types, type_name).bl_rna.properties
        if setting.type not in ("POINTER", "COLLECTION") and setting.identifier not in left_out
        if not getattr(setting, "is_array", False) and not getattr(setting, "is_enum_flag", False)
    ]
