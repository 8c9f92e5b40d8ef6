"""Retargeting onto skinned characters, judged on the mesh that Blender shows after the bake."""

import importlib
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import animatica
from animatica import Clip
from animatica.blender.builder import add_action, add_clip
from animatica.blender.targets import TargetRig
from animatica.body.humanoid import Humanoid
from animatica.motion.resample import resample
from tests.support import people, rigs
from tests.support.mannequin import Skin, add_mannequin

from .measure import table

_FPS, _EVERY = 30, 6  # the mesh is judged on every sixth frame
# The file, and its first and last second. The solver's weights were set on the first of each half.
CLIPS = {
    "tuned": {
        "walk": ("cmu_12_01_walk.bvh", 0, 10),
        "boxing": ("boxing_frame_count_mismatch.bvh", 3, 13),
        "fall": ("lafan1_fall_and_get_up.bvh", 5, 15),
        "crawl": ("Male1_A11_CrawlForward.bvh", 0, 10),
        "lying down": ("Male1_A8_CrouchToLie.bvh", 0, 10),
        "sit": ("14_30.bvh", 0, 10),
    },
    "held out": {
        "walk": ("Male1_B10_WalkTurnLeft45.bvh", 0, 10),
        "boxing": ("14_02.bvh", 0, 10),
        "dance": ("05_02.bvh", 0, 10),
        "fall": ("lafan1_fall_and_get_up.bvh", 40, 50),
        "crawl": ("Male1_A12_CrawlBackward.bvh", 0, 10),
        "sit": ("14_32.bvh", 0, 10),
    },
}
CHARACTERS = {
    "Knight": "kaykit_knight.glb",
    "X Bot": "mixamo_xbot_3_actions.glb",
    "Mixamo": "mixamo_skinned.fbx",
    "Quaternius": "quaternius/animation_library.gltf",
    "Character Creator": "character_creator_idle.glb",  # it has no mesh, so it gets a mannequin's
}
# A source's joint is in contact while it is slow and under this height, in metres for a person.
# The surface that should then touch is that of these roles' bones.
_CONTACTS = {
    "LowerLeg": (0.08, ("UpperLeg", "LowerLeg")),
    "LowerArm": (0.07, ("UpperArm", "LowerArm")),
    "Hand": (0.06, ("Hand",)),
}


@dataclass(frozen=True)
class _Result:
    """One clip on one character. Lengths are in cm."""

    inside: float  # percent of the forearms' and hands' vertices
    lowest: float
    contact_height: float  # the mean distance from the floor of the part that is worst off
    contact_speed: float  # cm/s more than the source's
    acceleration: float  # the peak, over the source's


def read_clip(data: Path, folder: Path, file: str, first: int, last: int) -> Clip:
    """Some seconds of a file in `data/bvh`, or in one of the library's archives."""
    path = data / "bvh" / file
    for name in () if path.exists() else ("cmu", "starter"):
        with tarfile.open(data / f"library/{name}.tar.xz") as archive:
            for member in archive:
                if Path(member.name).name == file and (content := archive.extractfile(member)):
                    (path := folder / file).write_bytes(content.read())
                    break
        if path.exists():
            break
    return resample(animatica.read(path), _FPS)[first * _FPS : last * _FPS]


def open_character(data: Path, name: str) -> Any:
    """A character's armature, in a scene of its own."""
    armature = rigs.open_file(data / "characters" / CHARACTERS[name])
    bpy.context.scene.render.fps = _FPS
    if not Skin(armature).meshes:
        add_mannequin(armature)
    return armature


def _penetration(judge: Any, armature: Any, person: Humanoid) -> dict[str, float]:
    names = [person.role_names[side + "UpperArm"] for side in ("left", "right")]
    return judge.measure(armature, names, _EVERY)


def _on_own_figure(judge: Any, clip: Clip) -> float:
    """The percentage of the arms inside a mannequin on the source's own skeleton."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = _FPS
    armature = add_clip(clip, "Source", 1)
    add_mannequin(armature, clip)
    return _penetration(judge, armature, Humanoid.of(clip))["inside_percent"]


def _contacts(clip: Clip, person: Humanoid) -> Iterator[tuple[str, list[str], Any]]:
    """A role, the roles of its surface, and the frames (T - 1,) on which the source rests on it."""
    feet, size = people.foot_joints(clip, person.roles), person.leg_length / 0.85
    planted, floor = people.planted(feet, _FPS), np.quantile(feet[..., 1].min(axis=(1, 2)), 0.1)
    for n, side in enumerate(("left", "right")):
        yield side + "Foot", [side + "Foot"], planted[:, n, 0]
        yield side + "Toes", [side + "Foot"], planted[:, n, 1]
        for part, (height, surface) in _CONTACTS.items():
            path = clip.positions(person.roles[side + part])
            rests = (people.speeds(path, _FPS) < 0.15) & (path[1:, 1] < floor + height * size)
            yield side + part, [side + each for each in surface], rests


def _contact_errors(clip: Clip, moved: Clip, skin: Skin, target: Humanoid) -> tuple[float, float]:
    """The worst part's mean distance in cm from the floor, and all parts' added speed in cm/s."""
    source, skeleton = Humanoid.of(clip), target.skeleton
    frames = np.arange(0, len(clip) - 1, _EVERY)
    vertex_heights = np.array([skin.at(frame + 2)[:, 1] for frame in frames])
    heights, added = [0.0], []
    for role, surface, rests in _contacts(clip, source):
        if role not in source.roles or role not in target.roles:
            continue
        before, after = clip.positions(source.roles[role]), moved.positions(target.roles[role])
        added += list((people.speeds(after, _FPS) - people.speeds(before, _FPS))[rests])
        joints = [target.roles[each] for each in surface]
        joints = skeleton.below(joints[0]) if len(joints) == 1 else joints
        joints += [
            c for j in joints for c in skeleton.children[j] if c not in target.roles.values()
        ]
        owned = np.isin(skin.owners, [skeleton.names[joint] for joint in joints])
        if rests[frames].sum() >= 3:
            heights.append(np.abs(vertex_heights[rests[frames]][:, owned].min(axis=1)).mean())
    return 100 * max(heights), 100 * float(np.mean(added or 0.0))


def _acceleration_ratio(clip: Clip, moved: Clip, target: Humanoid) -> float:
    """The peak acceleration of the main joints over the source's.

    The source's are scaled to the target: hips and legs by the legs' length, and the upper body by
    the distance from the hips to an outstretched hand, since the trunk swings it.
    """
    source = Humanoid.of(clip)
    roles = ["hips", "head", *(side + part for side in ("left", "right") for part in people.PARTS)]
    before, after = (
        np.linalg.norm(np.diff(c.positions([b.roles[r] for r in roles]), 2, axis=0), axis=-1)
        for c, b in ((clip, source), (moved, target))
    )

    def size(body: Humanoid, role: str) -> float:
        if role == "hips" or role.endswith(people.PARTS[3:]):
            return body.leg_length
        hip, shoulder = body.t_pose_positions[[body.roles["leftUpper" + p] for p in ("Leg", "Arm")]]
        return float(np.linalg.norm(shoulder - hip)) + body.arm_length

    return float(after.max() / (before * [size(target, r) / size(source, r) for r in roles]).max())


def _measure(judge: Any, armature: Any, clip: Clip) -> _Result:
    target = TargetRig.of(armature, {})
    moved, person = target.receive(clip), Humanoid.of(target.body)
    add_action(moved, armature, 1)
    found = _penetration(judge, armature, person)
    contacts = _contact_errors(clip, moved, Skin(armature), person)
    acceleration = _acceleration_ratio(clip, moved, person)
    return _Result(found["inside_percent"], found["lowest_cm"], *contacts, acceleration)


def _rows(data: Path, judge: Any, clips: dict[str, Clip]) -> Iterator[tuple[str, ...]]:
    """For each character, the worst clip by each measure."""
    own = {name: _on_own_figure(judge, clip) for name, clip in clips.items()}
    for character in CHARACTERS:
        armature = open_character(data, character)
        results = {name: _measure(judge, armature, clip) for name, clip in clips.items()}

        def worst(field: str, pick: Any, text: str, results: dict[str, _Result] = results) -> str:
            values = {name: getattr(result, field) for name, result in results.items()}
            name = pick(values, key=values.get)
            return f"{text.format(values[name])}, {name}"

        above = [
            f"{name} {result.inside:.1f}% to {own[name]:.1f}%"
            for name, result in results.items()
            if round(result.inside, 1) > round(own[name], 1)
        ]
        yield (
            character,
            worst("inside", max, "{:.1f}%"),
            "" if character == "Knight" else "; ".join(above) or "None",
            worst("lowest", min, "{:.1f}"),
            worst("contact_height", max, "{:.1f}"),
            worst("contact_speed", max, "{:+.1f}"),
            worst("acceleration", max, "{:.2f}x"),
        )


def load_judge(data: Path) -> Any:
    """The module `penetration` from the folder `tools` beside the data. It shares no code."""
    sys.path.append(str(data.parent / "tools"))
    return importlib.import_module("penetration")


def run(data: Path, folder: Path) -> None:
    header = (
        "Character", "Arms inside", "More than on the source's figure", "Lowest point, cm",
        "Contact height, cm", "Contact speed added, cm/s", "Peak acceleration",
    )  # fmt: skip
    for half, files in CLIPS.items():
        clips = {name: read_clip(data, folder, *file) for name, file in files.items()}
        table(f"Skinned characters, {half} clips", header, _rows(data, load_judge(data), clips))
