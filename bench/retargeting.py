"""Roles, every pair of humanoids, speed against Blender's constraints, and the G1 in MuJoCo."""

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
from animatica.body.standard import order_in
from tests.support import people
from tests.support.robot import Robot

from .measure import seconds, side_by_side, table, times
from .rigs import mixamo, rigify, without_meshes

_SECONDS = 6  # of each source, for the pairs
Body = tuple[Clip, dict[str, int]]


def _bodies(data: Path, folder: Path) -> dict[str, Body]:
    clips = {
        Path(name).stem: (people.real(data, name), labels)
        for name, labels in people.HUMANOIDS.items()
    }
    clips["rigify"] = sample(rigify(folder)), people.RIGIFY
    return {
        name: (clip, people.right_roles(labels, clip.skeleton))
        for name, (clip, labels) in clips.items()
    }


def _roles(bodies: dict[str, Body]) -> Iterator[tuple[object, ...]]:
    def right(clip: Clip, roles: dict[str, int]) -> bool:
        found = Humanoid.find(clip)
        return found is not None and roles.items() <= found.roles.items()

    for label, change in (("As named", lambda clip: clip), ("Names scrambled", people.scrambled)):
        wrong = [name for name, (clip, roles) in bodies.items() if not right(change(clip), roles)]
        yield label, f"{len(bodies) - len(wrong)} of {len(bodies)}", ", ".join(wrong)


def _judged(source: Body, target: Body, skeleton: Any) -> tuple[float, float, float]:
    """Limb error in degrees, planted speed over the source's in cm/s, and sole height in cm."""
    clip = source[0][: round(_SECONDS * source[0].fps)]
    moved = animatica.retarget(clip, skeleton)
    limbs = people.limb_error(clip, source[1], moved, target[1]).mean()
    before, after = people.foot_joints(clip, source[1]), people.foot_joints(moved, target[1])
    down = people.planted(before, clip.fps)
    if not down.any():
        return limbs, np.nan, np.nan
    faster = (
        people.speeds(after, clip.fps)[down].mean() - people.speeds(before, clip.fps)[down].mean()
    )
    soles = human_legs(Humanoid.of(skeleton)).soles(moved)[1:, ..., 1].min(axis=2)
    return limbs, 100 * faster, 100 * np.median(np.abs(soles[down.any(axis=2)]))


def _summary(label: str, values: dict[str, float], bar: float, unit: str) -> tuple[str, ...]:
    known = {pair: value for pair, value in values.items() if not np.isnan(value)}
    if not known:
        return label, "nothing measured", "", f"0 of {len(values)} measured"
    worst, over = max(known, key=known.__getitem__), sum(value > bar for value in known.values())
    mean = np.mean(list(known.values()))
    unmeasured = f"; {len(values) - len(known)} not measured" if len(known) < len(values) else ""
    return (
        label,
        f"{mean:.1f}{unit}",
        f"{known[worst]:.1f}{unit}, {worst}",
        f"{over} of {len(known)} over {bar:g}{unit}{unmeasured}",
    )


def _pairs(bodies: dict[str, Body]) -> Iterator[tuple[str, ...]]:
    humans = [name for name in bodies if name != "g1_stumble"]
    found = {
        f"{a} onto {b}": _judged(bodies[a], bodies[b], bodies[b][0])
        for a, b in permutations(bodies, 2)
        if b in humans and not order_in(bodies[a][0].skeleton, bodies[b][0].skeleton)
    }
    measures = (
        ("Limb direction", 5, "°"),
        ("Planted foot speed, less the source's", 1, " cm/s"),
        ("Planted sole to floor", 1, " cm"),
    )
    for n, (label, bar, unit) in enumerate(measures):
        yield _summary(label, {pair: row[n] for pair, row in found.items()}, bar, unit)
    for factor in (0.7, 1.3):
        speeds = {}
        for name in humans:
            clip, roles = bodies[name]
            below = [
                j
                for side in ("left", "right")
                for j in clip.skeleton.lineage(roles[side + "Foot"])
                if j > roles[side + "UpperLeg"]
            ]
            skeleton = people.resized(
                clip.skeleton, {clip.skeleton.names[j]: factor for j in below}
            )
            other = Clip(skeleton, clip.rotations, clip.root_positions, clip.fps)
            speeds[name] = _judged(bodies[name], bodies[name], other)[1]
        yield _summary(f"The same, onto its own legs times {factor}", speeds, 1, " cm/s")
    changes = {
        name: 1000
        * np.abs(animatica.retarget(clip, clip.skeleton).positions() - clip.positions()).max()
        for name, (clip, _) in bodies.items()
    }
    yield _summary("Change onto the same skeleton", changes, 0, " mm")


def _constrain_and_bake(source: Any, frames: int) -> None:
    target = source.copy()
    target.animation_data_clear()
    bpy.context.scene.collection.objects.link(target)
    for bone in target.pose.bones:
        for kind in ("COPY_ROTATION", "COPY_LOCATION")[: 1 if bone.parent else 2]:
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


def _speed(data: Path) -> Iterator[tuple[str, ...]]:
    target = people.real(data, "characters/mixamo_xbot_3_actions.glb").skeleton
    for frames in (300, 3000):
        armature = without_meshes(mixamo(data, frames))
        works = [
            partial(animatica.retarget, sample(armature), target),
            partial(_constrain_and_bake, armature, frames),
        ]
        own, theirs = side_by_side(works, rounds=2, repeats=3)
        yield f"{frames:,}", f"{frames / own:,.0f}", times(theirs / own)


def _robot(data: Path, bodies: dict[str, Body], path: Path) -> Iterator[tuple[str, ...]]:
    robot, rows = Robot(data), {}
    for name, (clip, roles) in bodies.items():
        took = seconds(partial(animatica.write, clip, path, clamp=True), 1)
        down = people.planted(people.foot_joints(clip, roles), clip.fps).any(axis=2)
        soles = robot.play(path)[1]
        near = np.abs(soles[1:, ..., 1].min(axis=(2, 3))[down]) < 0.01
        still = people.speeds(soles[..., [0, 2]], clip.fps).min(axis=(2, 3))[down] < 0.1
        rows[name] = robot.beyond_limits(path), near, still, len(clip), took
    yield "Angles beyond their limits", str(sum(row[0] for row in rows.values())), ""
    for n, label in (
        (1, "Contact frames within 1 cm of the floor"),
        (2, "Contact frames under 10 cm/s"),
    ):
        shares = {name: row[n].mean() for name, row in rows.items() if len(row[n])}
        if not shares:
            yield label, "nothing measured", ""
            continue
        worst = min(shares, key=shares.__getitem__)
        yield (
            label,
            f"{np.concatenate([row[n] for row in rows.values()]).mean():.1%}",
            f"{shares[worst]:.0%}, {worst}",
        )
    frames, took = (sum(row[n] for row in rows.values()) for n in (3, 4))
    worst = min(rows, key=lambda name: rows[name][3] / rows[name][4])
    yield (
        "Frames a second, to CSV",
        f"{frames / took:,.0f}",
        f"{rows[worst][3] / rows[worst][4]:.0f}, {worst} ({rows[worst][3]} frames)",
    )


def run(data: Path, folder: Path) -> None:
    bodies = _bodies(data, folder)
    table("Main roles", ("Humanoids", "Right", "Wrong"), _roles(bodies))
    table("Retargeting, all pairs", ("Measure", "Mean", "Worst", "Pairs"), _pairs(bodies))
    table(
        "Retargeting 65 joints", ("Frames", "Frames a second", "Constraints and bake"), _speed(data)
    )
    table(
        "Onto the G1, in MuJoCo",
        ("Measure", "All humanoids", "Worst"),
        _robot(data, bodies, folder / "a.csv"),
    )
