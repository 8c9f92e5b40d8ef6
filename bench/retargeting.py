"""Roles, every pair of humanoids, and speed against Blender's constraints."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import animatica
from animatica import Clip
from animatica.blender import sample
from animatica.body.humanoid import Humanoid
from animatica.body.legs import human_legs
from animatica.body.standard import matching_joint_order
from animatica.motion.resample import resample
from tests.support import people

from .measure import side_by_side, table, times
from .rigs import mixamo, rigify, without_meshes

_SECONDS = 6  # of each source, for the pairs
Body = tuple[Clip, dict[str, int]]  # a clip, and the labelled joint of each main role


def _labelled_bodies(data: Path, folder: Path) -> dict[str, Body]:
    """Every real humanoid and a Rigify rig, by name, with its labelled roles."""
    clips = {
        Path(name).stem: (people.read_humanoid(data, name), labels)
        for name, labels in people.HUMANOIDS.items()
    }
    clips["rigify"] = sample(rigify(folder)), people.RIGIFY
    return {
        name: (clip, people.labelled_roles(labels, clip.skeleton))
        for name, (clip, labels) in clips.items()
    }


def _role_rows(bodies: dict[str, Body]) -> Iterator[tuple[object, ...]]:
    """Rows that count the bodies whose roles are detected, with and without joint names."""

    def has_roles(clip: Clip, roles: dict[str, int]) -> bool:
        person = Humanoid.find(clip)
        return person is not None and roles.items() <= person.roles.items()

    for label, change in (("As named", lambda clip: clip), ("Names scrambled", people.scrambled)):
        wrong = [
            name for name, (clip, roles) in bodies.items() if not has_roles(change(clip), roles)
        ]
        yield label, f"{len(bodies) - len(wrong)} of {len(bodies)}", ", ".join(wrong)


def _measure_pair(source: Body, target: Body, onto: Clip) -> tuple[float, float, float]:
    """Limb error in degrees, planted speed over the source's in cm/s, and sole height in cm.

    The source is retargeted `onto` a clip that has the target's joints, perhaps resized.
    The last two figures are NaN if no foot of the source is ever planted.
    """
    clip = source[0][: round(_SECONDS * source[0].fps)]
    moved = animatica.retarget(clip, onto)
    limbs = people.limb_error(clip, source[1], moved, target[1]).mean()
    before, after = people.foot_joints(clip, source[1]), people.foot_joints(moved, target[1])
    planted = people.planted(before, clip.fps)
    if not planted.any():
        return limbs, np.nan, np.nan
    old_speed, new_speed = (
        people.speeds(feet, clip.fps)[planted].mean() for feet in (before, after)
    )
    soles = human_legs(Humanoid.of(onto)).soles(moved)[1:, ..., 1].min(axis=2)
    sole_height = np.median(np.abs(soles[planted.any(axis=2)]))
    return limbs, 100 * (new_speed - old_speed), 100 * sole_height


def _summary_row(label: str, values: dict[str, float], limit: float, unit: str) -> tuple[str, ...]:
    """A row with the mean, the worst and the count over `limit`, of the values that are not NaN."""
    known = {pair: value for pair, value in values.items() if not np.isnan(value)}
    if not known:
        return label, "nothing measured", "", f"0 of {len(values)} measured"
    worst, over = max(known, key=known.__getitem__), sum(value > limit for value in known.values())
    mean = np.mean(list(known.values()))
    unmeasured = f"; {len(values) - len(known)} not measured" if len(known) < len(values) else ""
    return (
        label,
        f"{mean:.1f}{unit}",
        f"{known[worst]:.1f}{unit}, {worst}",
        f"{over} of {len(known)} over {limit:g}{unit}{unmeasured}",
    )


def _pair_rows(bodies: dict[str, Body]) -> Iterator[tuple[str, ...]]:
    """Rows on the quality of retargeting each body onto each other one."""
    humans = [name for name in bodies if name != "g1_stumble"]
    results = {
        f"{a} onto {b}": _measure_pair(bodies[a], bodies[b], bodies[b][0])
        for a, b in permutations(bodies, 2)
        if b in humans and not matching_joint_order(bodies[a][0].skeleton, bodies[b][0].skeleton)
    }
    measures = (
        ("Limb direction", 5, "°"),
        ("Planted foot speed, less the source's", 1, " cm/s"),
        ("Planted sole to floor", 1, " cm"),
    )
    for n, (label, limit, unit) in enumerate(measures):
        yield _summary_row(label, {pair: row[n] for pair, row in results.items()}, limit, unit)
    for factor in (0.7, 1.3):
        speeds = {}
        for name in humans:
            clip, roles = bodies[name]
            leg_joints = [
                j
                for side in ("left", "right")
                for j in clip.skeleton.lineage(roles[side + "Foot"])
                if j > roles[side + "UpperLeg"]
            ]
            skeleton = people.resized(
                clip.skeleton, {clip.skeleton.names[j]: factor for j in leg_joints}
            )
            resized = Clip(skeleton, clip.rotations, clip.root_positions, clip.fps)
            speeds[name] = _measure_pair(bodies[name], bodies[name], resized)[1]
        yield _summary_row(f"The same, onto its own legs times {factor}", speeds, 1, " cm/s")
    changes = {}
    for name, (clip, _) in bodies.items():
        retargeted = animatica.retarget(clip, clip.skeleton)
        changes[name] = 1000 * np.abs(retargeted.positions() - clip.positions()).max()
    yield _summary_row("Change onto the same skeleton", changes, 0, " mm")


def _constrain_and_bake(source: Any, frames: int) -> None:
    """Retarget onto a copy of an armature as one does by hand: with constraints and a bake."""
    target = source.copy()
    target.animation_data_clear()
    bpy.context.scene.collection.objects.link(target)
    for bone in target.pose.bones:
        kinds = ["COPY_ROTATION"] if bone.parent else ["COPY_ROTATION", "COPY_LOCATION"]
        for kind in kinds:
            constraint = bone.constraints.new(kind)
            constraint.target, constraint.subtarget = source, bone.name
    source.select_set(False)
    target.select_set(True)
    bpy.context.view_layer.objects.active = target
    bpy.ops.nla.bake(
        frame_start=1,
        frame_end=frames,
        only_selected=False,
        visual_keying=True,
        clear_constraints=True,
    )
    bpy.data.objects.remove(target)


def _speed_rows(data: Path) -> Iterator[tuple[str, ...]]:
    """Rows on the speed of retargeting, and its gain over Blender's constraints."""
    x_bot, knight = (
        people.read_humanoid(data, f"characters/{name}.glb").skeleton
        for name in ("mixamo_xbot_3_actions", "kaykit_knight")
    )
    fall = animatica.read(data / "bvh/lafan1_fall_and_get_up.bvh")
    walk = resample(animatica.read(data / "bvh/mixamo_walk_in_circle.bvh"), 30)
    for frames in (300, 3000):
        armature = without_meshes(mixamo(data, frames))
        cases = {
            "A walk onto X Bot": (walk[:frames], x_bot),
            "A walk onto the knight": (walk[:frames], knight),
            "Falling and getting up, onto X Bot": (fall[:frames], x_bot),
            "The Mixamo character's own take, onto X Bot": (sample(armature), x_bot),
        }
        cases = {label: case for label, case in cases.items() if len(case[0]) == frames}
        works = [partial(animatica.retarget, *case) for case in cases.values()]
        baking, *others = side_by_side([partial(_constrain_and_bake, armature, frames), *works], 3)
        for label, took in zip(cases, others, strict=True):
            yield label, f"{frames:,}", f"{frames / took:,.0f}", times(baking / took)


def run(data: Path, folder: Path) -> None:
    bodies = _labelled_bodies(data, folder)
    table("Main roles", ("Humanoids", "Right", "Wrong"), _role_rows(bodies))
    table("Retargeting, all pairs", ("Measure", "Mean", "Worst", "Pairs"), _pair_rows(bodies))
    table(
        "Retargeting 65 joints",
        ("Case", "Frames", "Frames a second", "Constraints and bake"),
        _speed_rows(data),
    )
