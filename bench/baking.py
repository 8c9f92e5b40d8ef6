"""Baking: its speed, the window's stalls, the match of IK and FK, and sparse keys."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import animatica
from animatica.blender import bake, sample
from animatica.blender.baking.controls.finder import forget_controls
from animatica.blender.builder import add_armature
from animatica.motion.resample import resample
from tests.support import baked, processes, rigs

from .measure import ms, seconds, side_by_side, table, times
from .rigs import bare_frame_set, mixamo, rigify, stock_rigify

TOLERANCE = 0.005  # metres
CLIPS = {"walk": "cmu_12_01_walk", "dance": "cmu_05_03_dance", "fall": "lafan1_fall_and_get_up"}


def insert_keys(armature: Any, values: list[list[Any]]) -> None:
    """Key rotations (frames, bones, 4) the plain way, with one `keyframe_insert` each."""
    armature.animation_data.action = None
    for frame, row in enumerate(values, start=1):
        for bone, rotation in zip(armature.pose.bones, row, strict=True):
            bone.rotation_quaternion = rotation
            bone.keyframe_insert("rotation_quaternion", frame=frame)
        armature.pose.bones[0].keyframe_insert("location", frame=frame)


def _speed_rows(data: Path, folder: Path) -> Iterator[tuple[str, ...]]:
    """Our time to bake a take, also in bare passes over the frames that it has baked."""
    armature = mixamo(data)
    take = animatica.generate(sample(armature), seed=1)[0]
    our_time = seconds(partial(bake, take, armature))
    insert_time = seconds(partial(insert_keys, armature, take.rotations.tolist()), 3)
    yield "Mixamo, 65 bones", ms(our_time), "", times(insert_time / our_time)

    armature = rigify(folder)
    take = animatica.generate(sample(armature), seed=1)[0]
    reference = armature.animation_data.action

    def bake_over_the_reference(is_first: bool = False, **options: Any) -> None:
        if is_first:
            forget_controls()
        armature.animation_data.action = reference
        bake(take, armature, **options)

    for name, work in {
        "Rigify human, first bake": partial(bake_over_the_reference, is_first=True),
        "the same, later bakes": bake_over_the_reference,
        "the same, with limbs in IK": partial(bake_over_the_reference, limbs="ik"),
    }.items():
        our_time, bare_time = side_by_side([work, bare_frame_set], rounds=3)
        yield name, ms(our_time), f"{our_time / bare_time:.1f}", ""
    our_time = seconds(partial(bake_over_the_reference, tolerance=TOLERANCE), 1)
    yield "the same, with sparse keys", ms(our_time), f"{our_time / bare_time:.1f}", ""


def _stall_rows(folder: Path) -> Iterator[tuple[str, ...]]:
    """Send Reference in a real window: how long it takes, and the longest wait for a timer."""
    script, findings = Path(__file__).with_name("stall_script.py"), folder / "stalls.json"
    for name, vertices in (("Rigify human", 0), ("the same, 50,000 vertices", 50_000)):
        rigify(folder, vertices).select_set(True)
        path = rigs.save(folder / "stall.blend")
        window = ("xvfb-run", "-a", os.environ.get("BLENDER", "blender"), "--factory-startup", path)
        processes.run(*window, "--python", script, "--", findings, check=True, timeout=600)
        for keys, (duration, *stalls) in json.loads(findings.read_text()).items():
            yield name, keys, f"{duration:.1f} s", *map(ms, stalls)


def _mocap(data: Path, name: str) -> animatica.Clip:
    return resample(animatica.read(data / "bvh" / f"{CLIPS[name]}.bvh"), 30)[:300]


def _switching_rows(data: Path, folder: Path) -> Iterator[tuple[str, ...]]:
    """How far any joint of a Rigify human moves when its limbs are switched, by Blender."""
    for name in CLIPS:
        row = [name]
        for limbs in ("fk", "ik"):
            armature = stock_rigify(folder)
            take = baked.fitted_to(armature, _mocap(data, name))
            action = bake(take, armature, start=1, limbs=limbs)
            joints = partial(baked.heads, armature, range(1, len(take) + 1), take.skeleton.names)
            as_baked = joints()
            baked.flip_switches(action)
            row.append(f"{baked.farthest(joints(), as_baked):.1f} mm")
            baked.set_poles(armature, True)
            if limbs == "ik":
                baked.flip_switches(action)  # poles act only in IK
            row.append(f"{baked.farthest(joints(), as_baked):.1f} mm")
        yield tuple(row)


def _sparse_rows(data: Path, folder: Path) -> Iterator[tuple[str, ...]]:
    """The share of keys that is left, and how far joints are off, at every tenth of a frame."""

    def own_skeleton(clip: animatica.Clip) -> Any:
        bpy.ops.wm.read_homefile(use_empty=True)
        return add_armature(clip.skeleton, "Rig")[0]

    characters = data / "characters"
    for rig_name, build in {
        "The clip's own skeleton": own_skeleton,
        "Mixamo": lambda _: rigs.open_file(characters / "mixamo_skinned.fbx"),
        "Rigify human": lambda _: stock_rigify(folder),
        "Hand-made IK rig": lambda _: rigs.open_file(characters / "control_rig/rig-human-v2.blend"),
    }.items():
        for name in ("walk", "dance"):
            armature = build(clip := _mocap(data, name))
            bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1
            take, counts, joints = baked.fitted_to(armature, clip), [], []
            for tolerance in (None, TOLERANCE):
                armature.animation_data_create().action = None
                counts.append(baked.key_count(bake(take, armature, start=1, tolerance=tolerance)))
                frames = np.arange(1, len(take), 0.1)
                joints.append(baked.heads(armature, frames, take.skeleton.names))
            share, error = counts[1] / counts[0], baked.farthest(*joints)
            yield rig_name, name, f"{counts[0]:,}", f"{share:.2f}", f"{error:.1f} mm"


def run(data: Path, folder: Path) -> None:
    """Print the tables for baking."""
    header = ("Rig", "Ours", "In bare passes", "keyframe_insert")
    table("Baking 300 frames", header, _speed_rows(data, folder))
    columns = ("Rig", "Keys", "Click to take", "Longest step", "With the redraw", "A redraw alone")
    table("Send Reference in a window, 300 frames", columns, _stall_rows(folder))
    columns = ("Clip", "FK to IK", "FK to IK with poles", "IK to FK", "IK, poles switched on")
    table("Switching IK and FK", columns, _switching_rows(data, folder))
    columns = ("Rig", "Clip", "Dense keys", "Share left", "Farthest joint")
    table("Sparse keys at 5 mm", columns, _sparse_rows(data, folder))
