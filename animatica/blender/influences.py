"""What besides its own keys can move a rig, and which of those things are broken."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import Any

import bpy
from bpy.types import ID, Object

from ..words import count, listed
from .rig import subtarget

_SIMULATIONS = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID", "NODES"}


def has_frame_handlers() -> bool:
    """A script that runs on each frame change may move anything."""
    return bool(bpy.app.handlers.frame_change_pre or bpy.app.handlers.frame_change_post)


def dependencies(armature: Object) -> list[ID]:
    """The armature and every data-block it refers to, however indirectly, but not via a scene."""
    uses = defaultdict(list)
    for used, users in bpy.data.user_map().items():
        for user in users:
            uses[user].append(used)
    found: list[ID] = [armature]
    seen = set(found)
    for block in found:
        if not isinstance(block, bpy.types.Scene | bpy.types.Library):
            fresh = [used for used in uses[block] if used not in seen]
            seen.update(fresh)
            found += fresh
    return found


def needs_its_scene(armature: Object) -> bool:
    """Whether the rig could move differently in a scene of its own."""
    if has_frame_handlers():
        return True
    for block in dependencies(armature):
        if isinstance(block, bpy.types.Scene):
            return True
        if isinstance(block, Object) and (
            block.rigid_body or any(modifier.type in _SIMULATIONS for modifier in block.modifiers)
        ):
            return True
        for driver in (curve.driver for curve in _driver_curves(block)):
            reads_context = any(v.type == "CONTEXT_PROP" for v in driver.variables)
            if reads_context or (_is_python(driver) and driver.is_valid):
                return True
    return False


def dependency_cycle(armature: Object) -> list[str]:
    """Bones that depend on each other in a circle, through parents and constraints; or none.

    Blender tolerates a cycle by giving one of them the pose from the evaluation before.
    """
    graph: TopologicalSorter[str] = TopologicalSorter()
    for bone in armature.pose.bones:
        if bone.parent:
            graph.add(bone.name, bone.parent.name)
        for constraint in bone.constraints:
            targets = [subtarget(constraint, armature)] if constraint.enabled else []
            moved = [bone]
            if constraint.type == "IK" and constraint.enabled:
                if constraint.pole_target == armature:
                    targets.append(constraint.pole_subtarget)
                moved = [bone, *bone.parent_recursive][: constraint.chain_count or None]
            for each in moved:
                graph.add(each.name, *(name for name in targets if name not in ("", each.name)))
    try:
        graph.prepare()
    except CycleError as error:
        return error.args[1][1:]
    return []


def warnings(armature: Object, keys_only: bool) -> list[str]:
    """Notes on whatever keeps the rig from moving as its author saw it."""
    notes = []
    if missing := [library.filepath for library in bpy.data.libraries if library.is_missing]:
        notes.append(f"Linked libraries are missing, so the pose may be wrong: {listed(missing)}")
    if keys_only:
        return notes
    if cycle := dependency_cycle(armature):
        notes.append(
            f"The bones {listed(cycle)} depend on each other in a cycle, so Blender plays them a "
            "frame late; they are read without that delay"
        )
    curves = [curve for block in dependencies(armature) for curve in _driver_curves(block)]
    failed = [curve for curve in curves if _is_python(curve.driver) and not curve.driver.is_valid]
    cure = "if you trust the file, allow its scripts (--trust-scripts)"
    if not bpy.app.autoexec_fail:
        failed, cure = (
            [c for c in failed if not c.data_path.endswith("hide")],
            "see the Drivers editor",
        )
    if failed:
        examples = listed(dict.fromkeys(curve.driver.expression for curve in failed), most=2)
        notes.append(
            f"{count(len(failed), 'Python driver')} could not run ({examples}), "
            f"so the pose may be wrong; {cure}"
        )
    return notes


def _driver_curves(block: ID) -> list[Any]:
    animation = getattr(block, "animation_data", None)
    return [curve for curve in animation.drivers if not curve.mute] if animation else []


def _is_python(driver: Any) -> bool:
    return driver.type == "SCRIPTED" and not driver.is_simple_expression
