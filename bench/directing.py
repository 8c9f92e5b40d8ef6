"""Directed shots: marks, footwork by `tools/footwork.py`, and the speed of replanning."""

import json
import os
import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

import animatica
from animatica import Clip, Shot
from animatica.body.humanoid import Humanoid
from animatica.motion.resample import resample
from animatica.shots.shot import staged
from tests.support import previs, takes

from .library.building import unpack
from .measure import ms, seconds, table

_FIRST_SEED, _WALK_SHOTS, _RUN_SHOTS = 1000, 12, 8  # the engine was tuned on seeds below 100
_QUATERNIUS = "characters/quaternius/animation_library.gltf"
_XBOT_RUN = ("characters/mixamo_xbot_3_actions.glb", "Armature|Armature|run_Armature")
_FILES = {  # for each kind of reference: files with their actions, or names of ACCAD clips
    "idle": [(_QUATERNIUS, "Idle_Loop"), (_QUATERNIUS, "Idle_Talking_Loop"), "A1_Stand"],
    "walk": [
        ("bvh/cmu_12_01_walk.bvh", None),
        (_QUATERNIUS, "Walk_Loop"),
        ("bvh/bandai_walk.bvh", None),
        "B3_Walk",
    ],
    "run": [(_QUATERNIUS, "Jog_Fwd_Loop"), _XBOT_RUN, ("bvh/xia_run_angry.bvh", None), "C03_Run"],
}
_FEET = ("leftFoot", "leftToes", "rightFoot", "rightToes")
Figures = dict[str, float]


@dataclass(frozen=True)
class Case:
    """A shot, and each of its marks: the position (3,), and the heading if it has one."""

    shot: Shot
    marks: list[tuple[np.ndarray, float | None]]


def references(data: Path, starter: Path, rig: Clip) -> dict[str, list[Clip]]:
    """The idles, walks and runs, on the rig."""

    def read(source: str | tuple[str, str | None]) -> Clip:
        if isinstance(source, str):
            clip = animatica.read(next(starter.rglob(f"Male1_{source}.bvh")))
            return clip[: round(3 * clip.fps)] if "Stand" in source else clip  # it then walks off
        return animatica.read(data / source[0], action=source[1])

    return {
        kind: [animatica.retarget(read(source), rig) for source in sources]
        for kind, sources in _FILES.items()
    }


def seeded_case(seed: int, clips: dict[str, list[Clip]], rig: Clip, runs: bool) -> Case:
    """Three gaits with stops between them. Each has a corner, a reversal or a turn on the spot.

    In two shots of three an idle follows each gait, and turns round or steps aside. The lengths are
    fitted, and in every other shot the marks then get the frames on which they were reached.
    """
    rng = np.random.default_rng(seed)
    chosen = {kind: own[rng.integers(len(own))] for kind, own in clips.items()}
    place, heading = np.zeros(3), rng.uniform(-np.pi, np.pi)
    shot, marks, number = Shot(rig, 30).start(place, heading), [], 0

    def towards(angle: float, distance: float) -> np.ndarray:
        return place + distance * np.array([np.sin(angle), 0, np.cos(angle)])

    for leg in range(3):
        gait = "run" if runs and leg != seed % 4 else "walk"
        shot = shot.reference(chosen[gait], 60)
        for last in (False, True)[rng.integers(2) :]:
            heading += rng.choice([-1, 1]) * rng.choice(
                [rng.uniform(0, 1.6), rng.uniform(2.6, np.pi)]
            )
            place = towards(heading, rng.uniform(2, 4) * (2.5 if gait == "run" else 1))
            heading += rng.uniform(-np.pi, np.pi) * last
            marks.append((place, heading if last else None, number))
        number += 1
        if seed % 3:
            shot = shot.reference(chosen["idle"], 30)
            if rng.random() < 0.5:
                heading += rng.choice([-1, 1]) * rng.uniform(0.8, np.pi)
            else:
                place = towards(heading + rng.choice([-1, 1]) * np.pi / 2, rng.uniform(0.3, 0.75))
            marks.append((place, heading, number))
            number += 1

    untimed = shot
    for place, facing, segment in marks:
        untimed = untimed.mark(place, facing, segment=segment)
    fitted = untimed.fit_lengths()
    if seed % 2:
        timed = Shot(rig, 30).start(np.zeros(3), fitted.blocking().headings[0])
        for number, segment in enumerate(staged(shot).segments):
            timed = timed.reference(segment.reference, len(fitted.frames_of(number)))
        for (place, facing, _), frame in zip(marks, fitted.blocking().arrivals, strict=True):
            timed = timed.mark(place, facing, frame)
        fitted = timed
    return Case(fitted, [(place, facing) for place, facing, _ in marks])


def mark_errors(case: Case, take: Clip) -> tuple[float, float]:
    """The most metres and degrees by which the hips miss a mark, on the frame of its arrival."""
    roles, distances, angles = Humanoid.of(take).roles, [], [0.0]
    left, right = (take.positions(roles[f"{side}UpperLeg"]) for side in ("left", "right"))
    headings = np.arctan2(-(left - right)[:, 2], (left - right)[:, 0])
    for (place, heading), frame in zip(case.marks, case.shot.blocking().arrivals, strict=True):
        if frame is None:
            return np.inf, np.inf
        # A run covers 20 cm in a frame, so a mark that is passed may lie between two.
        near = np.clip(frame + np.linspace(-0.5, 0.5, 41) * (heading is None), 0, len(take) - 1)
        x, z = (np.interp(near, np.arange(len(take)), take.root_positions[:, n]) for n in (0, 2))
        distances.append(np.hypot(x - place[0], z - place[2]).min())
        if heading is not None:
            angles.append(abs(np.angle(np.exp(1j * (headings[frame] - heading)), deg=True)))
    return max(distances), max(angles)


def footwork_judge(data: Path, folder: Path) -> Callable[[Clip], Figures]:
    """The figures of `tools/footwork.py`, beside the data's folder, for a humanoid's clip."""
    tools = data.parent / "tools"
    sys.path.append(str(tools))
    measure = runpy.run_path(str(tools / "footwork.py"))["measure"]

    def figures(clip: Clip) -> Figures:
        names = Humanoid.of(clip).role_names
        animatica.write(clip, folder / "judged.json")
        document = json.loads((folder / "judged.json").read_text(encoding="utf-8"))
        return measure(document, [names[role] for role in _FEET])

    return figures


def _worst(results: list[Figures]) -> tuple[str, str]:
    return (
        f"{max(each['longest_glide_s'] for each in results):.2f} s",
        f"{max(each['turntable_degrees'] for each in results):.1f}°",
    )


def _shot_rows(data: Path, folder: Path, rig: Clip) -> Iterator[tuple[object, ...]]:
    judge, clips = footwork_judge(data, folder), references(data, folder / "starter", rig)
    for gait, pattern in (("walks", "B*[Tt]urn*"), ("runs", "C*Turn*")):
        files = [
            f for f in (folder / "starter").rglob(f"Male1_{pattern}.bvh") if "Back" not in f.name
        ]
        recorded = [judge(resample(animatica.read(file), 30)) for file in files]
        yield f"{len(files)} ACCAD turns, {gait}", "", "", *_worst(recorded), ""
    seeds = iter(range(_FIRST_SEED, _FIRST_SEED + _WALK_SHOTS + _RUN_SHOTS))
    for gait, count in (("walks", _WALK_SHOTS), ("runs", _RUN_SHOTS)):
        cases = [seeded_case(next(seeds), clips, rig, gait == "runs") for _ in range(count)]
        for library in ("none", "starter set"):
            os.environ["ANIMATICA_LIBRARY"] = str(folder / f"library-{library}")
            made = [animatica.generate(case.shot, seed=1)[0] for case in cases]
            distance, angle = np.max(list(map(mark_errors, cases, made)), axis=0)
            recorded_steps = sum(n.code == "source_clip" for take in made for n in take.notes)
            yield (
                f"{count} shots with {gait}, library: {library}",
                f"{100 * distance:.1f} cm",
                f"{angle:.1f}°",
                *_worst([judge(take) for take in made]),
                recorded_steps,
            )


def _slide_rows(data: Path) -> Iterator[tuple[object, ...]]:
    """Runs on the spot, each on its own rig, along an arc at an even pace near their own."""
    for (file, action), speed in (((_QUATERNIUS, "Jog_Fwd_Loop"), 5.0), (_XBOT_RUN, 4.0)):
        clip = animatica.read(data / file, action=action)
        angles = np.arange(round(5 * clip.fps)) / clip.fps * speed / 12
        arc = 12 * np.column_stack([1 - np.cos(angles), 0 * angles, np.sin(angles)])
        shot = Shot().reference(clip, len(arc)).path(range(len(arc)), arc)
        slides = [takes.foot_slide(take) for take in animatica.generate(shot, seed=1, samples=4)]
        yield action.split("|")[-1], f"{speed:g} m/s", f"{100 * max(slides):.1f} cm/s"


def _replanning_row(data: Path) -> tuple[object, ...]:
    """The previs shot, made 10 s long, in the panel: a mark is moved, or the shot is sent."""
    from animatica.ui.shot import rehearsal

    animatica.register()
    try:
        previs.build_scene(data)
        list(previs.direct(data, previs.run))
        shot, scene = bpy.context.scene.animatica_ref.shot, bpy.context.scene
        shot.segments[-1].length += 300 - sum(segment.length for segment in shot.segments)

        def drag() -> None:
            shot.marks[0].target.location.x += 0.01
            scene.view_layers[0].update()
            rehearsal.replan()

        def send() -> None:
            bpy.ops.animatica_ref.send_reference()
            bpy.ops.animatica_ref.discard_take()

        replanning, sending = seconds(drag, 10), seconds(send, 3)
        return ms(replanning), ms(sending), f"{replanning / sending:.3f}"
    finally:
        animatica.unregister()


def run(data: Path, folder: Path) -> None:
    unpack(data, folder)
    animatica.Library(folder / "library-starter set").get("starter", source=folder / "starter")
    rig, own_library = animatica.read(data / "characters/mixamo_skinned.fbx"), dict(os.environ)
    header = ["Takes", "Mark", "Heading", "Longest glide", "Turn in a glide", "Recorded moves"]
    try:
        table("Directed shots, at worst", header, _shot_rows(data, folder, rig))
        table("A run on the spot along a path", ["Run", "Pace", "Slide"], _slide_rows(data))
        table("Replanning", ["A drag", "Generation and bake", "Ratio"], [_replanning_row(data)])
    finally:
        os.environ.pop("ANIMATICA_LIBRARY")
        os.environ.update(own_library)
