"""Blender's own evaluation of a rig, frame by frame, and what that evaluation depends on.

Changing frame deforms every mesh in the scene, which costs many times what the rig does. So the
rig is evaluated in isolation, in a temporary scene that holds nothing else, unless it needs its
real one. Either way the user's scene is left as it was.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from graphlib import CycleError, TopologicalSorter

import bpy
import numpy as np
from bpy.types import ID, Driver, FCurve, Object, Scene

from ...motion.arrays import Floats
from ...notes import OPTIONS, Note, warning
from ...words import count, listed
from .. import access
from ..access import driver_of, pose_bones
from .state import restoring_frame
from .timeline import current_frame, scene_of

_TEMPORARY_NAME = ".Animatica evaluation"
_SETTLING_EVALUATIONS = 3  # one for the pose, and one for each of two cycles in a row
_SIMULATIONS = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID", "NODES"}
# How far float32 rounding may move a matrix.
_AXIS_ROUNDING = 2e-4  # of its longest axis
_POSITION_ROUNDING = 5e-5  # of the farthest bone's distance from the origin


class RigEvaluator:
    """Steps a scene through frames and reads one armature. `rig_evaluator` makes one."""

    def __init__(self, armature: Object, scene: Scene, evaluations: int) -> None:
        self._armature, self._scene, self._evaluations = armature, scene, evaluations
        self._bone_count = len(pose_bones(armature))  # Blender counts them one by one

    def at_frame(self, frame: float) -> Object:
        """Go to a scene frame, and return the evaluated armature."""
        whole = math.floor(frame + 1e-6)
        for _ in range(self._evaluations):
            self._scene.frame_set(whole, subframe=max(frame - whole, 0.0))
        in_view = self._scene == bpy.context.scene
        layer = access.view_layer() if in_view else self._scene.view_layers[0]
        assert layer.depsgraph  # changing frame has built it
        return self._armature.evaluated_get(layer.depsgraph)

    def read(self, frames: Floats, kinds: tuple[str, ...] = ("matrix",)) -> tuple[Floats, ...]:
        """The object's world matrices (T, 4, 4) on scene frames, then the bones' (T, B, 4, 4).

        `kinds` are the pose bones' matrix properties to read. "matrix" is in the armature's space.
        """
        world_matrices = np.empty((len(frames), 4, 4))
        flat = np.empty((len(kinds), len(frames), self._bone_count * 16), np.float32)
        for row, frame in enumerate(frames.tolist()):
            evaluated = self.at_frame(frame)
            # numpy converts tuples several times quicker than it does a `Matrix`.
            world_matrices[row] = [vector[:] for vector in evaluated.matrix_world[:]]
            for kind, buffer in zip(kinds, flat, strict=True):
                pose_bones(evaluated).foreach_get(kind, buffer[row])
        columns_first = flat.reshape(len(kinds), len(frames), self._bone_count, 4, 4)
        return world_matrices, *columns_first.swapaxes(3, 4)

    def matches_viewport(self, in_viewport: Floats) -> bool:
        """Whether this evaluator gives the `viewport_pose` on the user's current frame."""
        frame = current_frame()
        pose = self._world_pose(frame)
        if _same_matrices(pose, in_viewport):
            return True
        # Unkeyed changes may be to blame, so compare with a fresh evaluation of the user's scene.
        with rig_evaluator(self._armature, isolated=False) as in_scene:
            return _same_matrices(pose, in_scene._world_pose(frame))

    def _world_pose(self, frame: float) -> Floats:
        """The bones' world matrices (B, 4, 4) on a scene frame."""
        world_matrices, poses = self.read(np.array([frame]))
        return world_matrices[0] @ poses[0]


@contextmanager
def rig_evaluator(armature: Object, isolated: bool, settle: bool = False) -> Iterator[RigEvaluator]:
    """An evaluator for the rig: in a temporary scene if `isolated`, else in the rig's own.

    `settle` evaluates each frame several times, which removes the lag of a `dependency_cycle`.
    """
    real = scene_of(armature)
    with ExitStack() as undo:
        if isolated:
            scene = bpy.data.scenes.new(_TEMPORARY_NAME)
            undo.callback(bpy.data.scenes.remove, scene)
            for setting in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
                setattr(scene.render, setting, getattr(real.render, setting))
        else:
            scene = real
            undo.enter_context(restoring_frame(scene))
        # A hidden or excluded rig is not evaluated, unless something in view depends on it.
        # Depending on one bone has the whole pose evaluated.
        dependant = bpy.data.objects.new(_TEMPORARY_NAME, None)
        undo.callback(bpy.data.objects.remove, dependant)
        dependant.parent, dependant.parent_type = armature, "BONE"
        dependant.parent_bone = pose_bones(armature)[0].name
        scene.collection.objects.link(dependant)
        yield RigEvaluator(armature, scene, _SETTLING_EVALUATIONS if settle else 1)


def viewport_pose(armature: Object) -> Floats | None:
    """The bones' world matrices (B, 4, 4) in the viewport, or None if it does not show the rig.

    Read them before making a `rig_evaluator`, after which Blender has to evaluate the scene anew.
    """
    if scene_of(armature) != bpy.context.scene or not armature.visible_get():
        return None
    real = access.evaluated(armature)
    return access.world_matrix(real) @ access.read_matrices(pose_bones(real), "matrix")


def spot_check_frames(frame_count: int) -> list[int]:
    """The indices of three frames to check a result on. The middle one avoids round numbers."""
    return [0, frame_count * 5 // 13, frame_count - 1]


def _same_matrices(a: Floats, b: Floats) -> bool:
    """Whether two sets of matrices (B, 4, 4) are equal but for float32 rounding."""
    longest_axes = np.abs(b[..., :3, :3]).max(axis=(-1, -2), keepdims=True)
    extent = np.abs(b[..., :3, 3]).max() + longest_axes.min()
    return bool(
        (np.abs(a[..., :3, :3] - b[..., :3, :3]) <= _AXIS_ROUNDING * longest_axes).all()
        and np.abs(a[..., :3, 3] - b[..., :3, 3]).max() <= _POSITION_ROUNDING * extent
    )


def has_frame_handlers() -> bool:
    """Whether a script runs on each change of frame. Such a script may move anything."""
    return bool(bpy.app.handlers.frame_change_pre or bpy.app.handlers.frame_change_post)


def needs_its_scene(armature: Object) -> bool:
    """Whether the rig could move differently if it were evaluated in isolation."""
    if has_frame_handlers():
        return True
    for block in _dependencies(armature):
        if isinstance(block, Scene):
            return True
        if isinstance(block, Object) and (
            block.rigid_body or any(modifier.type in _SIMULATIONS for modifier in block.modifiers)
        ):
            return True
        for driver in map(driver_of, _unmuted_driver_curves(block)):
            reads_context = any(variable.type == "CONTEXT_PROP" for variable in driver.variables)
            if reads_context or (_needs_python(driver) and driver.is_valid):
                return True
    return False


def dependency_cycle(armature: Object) -> list[str]:
    """The names of bones that depend on each other in a cycle, by parents and constraints; or [].

    Blender tolerates a cycle by giving one of them the pose from the evaluation before.
    """
    graph: TopologicalSorter[str] = TopologicalSorter()
    for bone in pose_bones(armature):
        if bone.parent:
            graph.add(bone.name, bone.parent.name)
        for constraint in bone.constraints:
            targets = [access.subtarget(constraint, armature)] if constraint.enabled else []
            moved = [bone]
            if isinstance(constraint, bpy.types.KinematicConstraint) and constraint.enabled:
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


def dependency_warnings(armature: Object, keys_only: bool, cycle: list[str]) -> list[Note]:
    """Notes on missing libraries and, unless only keys move the rig, on its `cycle` and drivers."""
    notes = []
    if missing := [library.filepath for library in bpy.data.libraries if library.is_missing]:
        text = f"Linked libraries are missing, so the pose may be wrong: {listed(missing)}"
        notes.append(warning("missing_libraries", text))
    if keys_only:
        return notes
    if cycle:
        text = (
            f"The bones {listed(cycle)} depend on each other in a cycle, so Blender plays them a "
            "frame late; they are read without that delay"
        )
        notes.append(warning("dependency_cycle", text, joints=cycle))
    return notes + _failed_driver_notes(armature)


def _failed_driver_notes(armature: Object) -> list[Note]:
    """A note if the rig depends on Python drivers that failed, or were not allowed to run."""
    failed = [
        curve
        for block in _dependencies(armature)
        for curve in _unmuted_driver_curves(block)
        if _needs_python(driver_of(curve)) and not driver_of(curve).is_valid
    ]
    if bpy.app.autoexec_fail:
        cure, options = f"if you trust the file, allow its scripts ({OPTIONS})", ["trust_scripts"]
    else:
        cure, options = "see the Drivers editor", []
        failed = [curve for curve in failed if not curve.data_path.endswith("hide")]
    if not failed:
        return []
    examples = listed(dict.fromkeys(driver_of(curve).expression for curve in failed), most=2)
    text = (
        f"{count(len(failed), 'Python driver')} could not run ({examples}), "
        f"so the pose may be wrong; {cure}"
    )
    return [warning("failed_drivers", text, figures={"drivers": len(failed)}, options=options)]


def _dependencies(armature: Object) -> list[ID]:
    """The armature and every data-block it refers to, however indirectly, but not via a scene."""
    uses = defaultdict(list)
    for used, users in bpy.data.user_map().items():
        for user in users:
            uses[user].append(used)
    blocks: list[ID] = [armature]
    seen = set(blocks)
    for block in blocks:
        if not isinstance(block, Scene | bpy.types.Library):
            unseen = [used for used in uses[block] if used not in seen]
            seen.update(unseen)
            blocks += unseen
    return blocks


def _unmuted_driver_curves(block: ID) -> list[FCurve]:
    return [curve for curve in access.driver_curves(block) if not curve.mute]


def _needs_python(driver: Driver) -> bool:
    """Whether the driver's expression is beyond what Blender evaluates without Python."""
    return driver.type == "SCRIPTED" and not driver.is_simple_expression
