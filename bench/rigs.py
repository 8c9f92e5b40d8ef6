"""Sampling against the straightforward ways of doing it."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

import animatica
from animatica.blender import bake, sample
from tests.support import processes, rigs

from .measure import ms, peak_bytes, seconds, side_by_side, table, times

FRAMES = 300
_TO_Y_UP = Matrix(((1, 0, 0), (0, 0, 1), (0, -1, 0)))


def plain_loop(armature: Any, path: Path) -> None:
    """One `frame_set` a frame and `mathutils` for each deform bone, then `json.dump`."""
    bones = [bone for bone in armature.pose.bones if bone.bone.use_deform]
    rotations: list[list[list[float]]] = []
    roots = []
    for frame in range(1, FRAMES + 1):
        bpy.context.scene.frame_set(frame)
        axes = _TO_Y_UP @ armature.matrix_world.to_quaternion().to_matrix()
        row = []
        for number, bone in enumerate(bones):
            local = bone.matrix @ bone.bone.matrix_local.inverted()
            if bone.parent:
                local = bone.parent.bone.matrix_local @ bone.parent.matrix.inverted() @ local
            w, *vector = (axes @ local.to_3x3() @ axes.transposed()).to_quaternion()
            xyzw = [*vector, w]
            previous = rotations[-1][number] if rotations else None
            if previous and sum(a * b for a, b in zip(xyzw, previous, strict=True)) < 0:
                xyzw = [-part for part in xyzw]
            row.append([round(part, 4) for part in xyzw])
        rotations.append(row)
        roots.append(
            [round(part, 4) for part in _TO_Y_UP @ (armature.matrix_world @ bones[0].head)]
        )
    with path.open("w") as file:
        json.dump({"rotations": rotations, "root_positions": roots}, file)


def sample_and_write(armature: Any, path: Path, frames: int = FRAMES) -> None:
    """Sample the armature and write it as a reference.json."""
    animatica.write(sample(armature, (1, frames)), path)


def bare_frame_set() -> None:
    """Only step the scene through the frames: the least that any plain loop costs."""
    for frame in range(1, FRAMES + 1):
        bpy.context.scene.frame_set(frame)


def mixamo(data: Path, frames: int = FRAMES) -> Any:
    """A skinned Mixamo rig, its 148 frames repeated, with a key on every frame of every curve."""
    armature = rigs.open_file(data / "characters/mixamo_skinned.fbx")
    for curve in rigs.curves(armature.animation_data.action):
        values = [point.co.y for point in curve.keyframe_points]
        curve.keyframe_points.clear()
        curve.keyframe_points.add(frames)
        keys = [part for f in range(frames) for part in (f + 1, values[f % len(values)])]
        curve.keyframe_points.foreach_set("co", keys)
        curve.keyframe_points.foreach_set("interpolation", [1] * frames)
        curve.update()
    return armature


def without_meshes(armature: Any) -> Any:
    """Delete the scene's meshes, and return the armature."""
    bpy.data.batch_remove([item for item in bpy.context.scene.objects if item.type == "MESH"])
    return armature


def stock_rigify(folder: Path) -> Any:
    """A Rigify human as it is generated, in a scene at 30 fps."""
    path = folder / "human.blend"
    armature = rigs.open_file(path if path.exists() else processes.generate_rigify("human", path))
    bpy.context.scene.render.fps = 30
    return armature


def rigify(folder: Path, vertices: int = 0) -> Any:
    """A Rigify human that is keyed on its IK controls, with a skin if `vertices` is not 0."""
    armature = rigs.pose_rigify(stock_rigify(folder), (1, FRAMES // 2, FRAMES))
    if vertices:
        skin_with_faces(armature, vertices)
    bpy.context.scene.frame_set(1)
    return armature


def skin_with_faces(armature: Any, vertices: int) -> None:
    """Add a sheet of quads, each vertex weighted to four deform bones as on a real character."""
    side = round(vertices**0.5)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side - 1, y_subdivisions=side - 1)
    body = bpy.context.object
    names = [bone.name for bone in armature.data.bones if bone.use_deform]
    vertices_per_bone = len(body.data.vertices) / len(names)
    for number, name in enumerate(names):
        members = range(round(number * vertices_per_bone), round((number + 4) * vertices_per_bone))
        body.vertex_groups.new(name=name).add([m % side**2 for m in members], 0.25, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = armature


def _sampling_rows(data: Path, folder: Path) -> Iterator[tuple[str, ...]]:
    """For each rig: our time to write a reference, and how many times that the others take."""
    path, bvh, glb = folder / "reference.json", str(folder / "b.bvh"), str(folder / "b.glb")
    cases = {
        "Mixamo, 65 bones, skinned": lambda: mixamo(data),
        "the same, no mesh": lambda: without_meshes(mixamo(data)),
        "Rigify, no mesh": lambda: rigify(folder),
        "Rigify, 50,000 vertices": lambda: rigify(folder, 50_000),
    }
    for name, build in cases.items():
        armature = build()
        scene = bpy.context.scene
        scene.frame_start, scene.frame_end = 1, FRAMES
        bpy.context.view_layer.objects.active = armature
        works = [
            partial(sample_and_write, armature, path),
            partial(plain_loop, armature, path),
            bare_frame_set,
        ]
        our_time, loop_time, bare_time = side_by_side(works, rounds=5, repeats=3)
        exporters = (
            partial(bpy.ops.export_anim.bvh, filepath=bvh, frame_start=1, frame_end=FRAMES),
            partial(bpy.ops.export_scene.gltf, filepath=glb, export_def_bones=True),
        )
        other_times = (loop_time, *(seconds(export, 1) for export in exporters))
        ratios = (times(other / our_time) for other in other_times)
        yield name, ms(our_time), f"{our_time / bare_time:.2f}", *ratios


def _growth_rows(data: Path, folder: Path) -> Iterator[tuple[str, ...]]:
    """How much more time and memory sampling and baking take for ten times the frames."""
    costs = []
    for frames in (FRAMES, 10 * FRAMES):
        armature = mixamo(data, frames)
        clip = sample(armature)
        works = (
            partial(sample_and_write, armature, folder / "reference.json", frames),
            partial(bake, clip, armature),
        )
        costs.append([(seconds(work, 3), peak_bytes(work)) for work in works])
    for name, short, long in zip(("Sample and write", "Bake"), *costs, strict=True):
        yield name, times(long[0] / short[0]), times(long[1] / short[1])


def run(data: Path, folder: Path) -> None:
    """Print the tables for sampling, and for how sampling and baking grow with length."""
    header = ("Rig", "Ours", "In bare passes", "Plain loop", "BVH exporter", "glTF exporter")
    table("Armature to reference.json, 300 frames", header, _sampling_rows(data, folder))
    table("Ten times the frames", ("Job", "Time", "Memory"), _growth_rows(data, folder))
