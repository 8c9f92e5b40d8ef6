"""Which bones each bone could possibly move, going by parents, constraints and drivers.

The probe nudges several controls at once where they cannot move the same bone.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from bpy.types import ID, Constraint, Object

from ... import access
from ...rig import ArmatureRig
from ...scene.channels import bone_name_in
from .ik_chains import IKChain

_NO_BONE = -1  # stands for the properties of the object and of its data
_ELSEWHERE = -2  # stands for other objects, which may in turn depend on any bone
_OBJECT_AND_BONE = (
    ("target", "subtarget"),
    ("pole_target", "pole_subtarget"),
    ("space_object", "space_subtarget"),
)


def bones_downstream(
    armature: Object, rig: ArmatureRig, chains: list[IKChain], controls: Iterable[int]
) -> dict[int, set[int]]:
    """For each control, the bones that it could move, itself included."""
    readers = defaultdict(set)
    by_constraints = _constraint_dependencies(armature, rig, chains)
    for reader, source in (*by_constraints, *_driver_dependencies(armature, rig)):
        readers[source].add(reader)
    downstream = {}
    for control in controls:
        found, frontier = set(), {control, _ELSEWHERE}
        while frontier:
            found |= frontier
            frontier = {reader for bone in frontier for reader in readers[bone]} - found
        downstream[control] = found - {_NO_BONE, _ELSEWHERE}
    return downstream


def independent_groups(downstream: dict[int, set[int]]) -> list[list[int]]:
    """The controls in few groups, within each of which no two can move the same bone."""
    groups: list[tuple[list[int], set[int]]] = []
    for control in sorted(downstream, key=lambda control: -len(downstream[control])):
        group = next((g for g in groups if g[1].isdisjoint(downstream[control])), None)
        if group is None:
            groups.append(group := ([], set()))
        group[0].append(control)
        group[1].update(downstream[control])
    return [controls for controls, _ in groups]


def _constraint_dependencies(
    armature: Object, rig: ArmatureRig, chains: list[IKChain]
) -> Iterator[tuple[int, int]]:
    """Pairs of a bone and a bone that it depends on directly, as its parent or by a constraint."""
    for bone, pose_bone in enumerate(access.pose_bones(armature)):
        if rig.parents[bone] >= 0:
            yield bone, rig.parents[bone]
        for constraint in pose_bone.constraints:
            yield from (
                (bone, _source(armature, rig, *each)) for each in constraint_targets(constraint)
            )
            if constraint.type == "SPLINE_IK":
                yield from ((above, bone) for above in rig.lineage([bone]))
        for handle in (pose_bone.bbone_custom_handle_start, pose_bone.bbone_custom_handle_end):
            if handle:  # other bones can follow the curve of a B-Bone
                yield bone, rig.index[handle.name]
    for chain in chains:
        yield chain.bones[0], chain.constrained


def _driver_dependencies(armature: Object, rig: ArmatureRig) -> Iterator[tuple[int, int]]:
    """Pairs of a bone with a driven property, and a bone that the driver reads."""
    for curve in access.driver_curves(armature):
        driven = rig.index.get(bone_name_in(curve.data_path), _NO_BONE)
        if access.driver_of(curve).use_self:
            yield driven, _ELSEWHERE
        for variable in access.driver_of(curve).variables:
            for target in variable.targets:
                for name in (target.bone_target, bone_name_in(target.data_path)):
                    yield driven, _source(armature, rig, target.id, name)


def _source(armature: Object, rig: ArmatureRig, block: ID | None, bone_name: str) -> int:
    """What a reference to a data-block, and perhaps to one of its bones, depends on."""
    is_ours = block in (None, armature, armature.data)
    return rig.index.get(bone_name, _NO_BONE) if is_ours else _ELSEWHERE


def constraint_targets(constraint: Constraint) -> Iterator[tuple[ID, str]]:
    """Each object that a constraint reads, with the name of its bone, or ""."""
    for holder in (constraint, *getattr(constraint, "targets", ())):
        for object_field, bone_field in _OBJECT_AND_BONE:
            if target := getattr(holder, object_field, None):
                yield target, getattr(holder, bone_field, "")
