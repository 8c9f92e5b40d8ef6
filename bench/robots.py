"""Every humanoid clip onto three robots, judged in MuJoCo, and timed against mink."""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mink
import mujoco
import numpy as np

import animatica
from animatica import Clip
from animatica.body.humanoid import Humanoid
from tests.support.robot import ROBOTS, MujocoRobot, limb_links, rated_speeds
from tests.support.robot_models import mujoco_spec

from .measure import table, times

# Its lowest planted foot is on the first stair, which the rule for contacts takes for the floor.
_ON_STAIRS = "g1_stairs"
_MINK_STEPS, _MINK_GAIN, _MINK_DAMPING = 11, 1e-3, 0.5  # as in one of GMR's two passes
_MINK_RANGE = 0.05  # m within which it keeps shapes apart

Row, Form = tuple[str, str, str], Callable[[float], str]


@dataclass
class Outcome:
    """One clip on one robot. `judged` is what `robot_check` reports, and times are in seconds."""

    frames: int
    judged: dict[str, float]
    too_fast: int
    on_floor: np.ndarray
    still: np.ndarray
    limb_errors: np.ndarray
    free_errors: np.ndarray
    own_time: float
    mink_times: list[float]


def _clips(data: Path) -> dict[str, Clip]:
    paths = [*sorted(data.glob("bvh/*.bvh")), *sorted(data.glob("kimodo/*.npz"))]
    clips = {path.stem: animatica.read(path) for path in paths}
    return {name: clip for name, clip in clips.items() if Humanoid.find(clip)}


def _as_mjcf(path: Path, folder: Path) -> Path:
    """The model as `robot_check` loads it, which for a URDF takes a free joint."""
    if path.suffix != ".urdf":
        return path
    spec = mujoco_spec(path)
    spec.compile()
    spec.meshdir = str(path.parent)
    (copy := folder / "robot.xml").write_text(spec.to_xml())
    return copy


def _mink_seconds(judge: MujocoRobot, links: list[str], goal: np.ndarray, apart: bool) -> float:
    """How long mink takes to reach the `links`' poses in each row of `goal`, one after another.

    It keeps the hinges' limits, and if asked keeps the shapes `apart` and off the floor.
    """
    model, targets = judge.model, []
    state = mujoco.MjData(model)
    for state.qpos in goal:
        mujoco.mj_kinematics(model, state)
        targets.append([np.append(state.body(n).xquat, state.body(n).xpos) for n in links])
    tasks = [mink.FrameTask(name, "body", 10, 5, lm_damping=1) for name in links]
    limits = [mink.ConfigurationLimit(model)]
    if apart:
        geoms = np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist()
        limits.append(mink.CollisionAvoidanceLimit(model, [(geoms, geoms)], 0.85, 0.0, _MINK_RANGE))
    pose = mink.Configuration(model, goal[0])

    def error() -> float:
        return float(np.linalg.norm([task.compute_error(pose) for task in tasks]))

    start = time.perf_counter()
    for row in targets:
        for task, target in zip(tasks, row, strict=True):
            task.set_target(mink.SE3(target))
        before = error()
        with suppress(mink.NoSolutionFound):
            for _ in range(_MINK_STEPS):
                velocity = mink.solve_ik(pose, tasks, 1.0, "daqp", _MINK_DAMPING, limits=limits)
                pose.integrate_inplace(velocity, 1.0)
                if before - (before := error()) < _MINK_GAIN:
                    break
    return time.perf_counter() - start


def _outcomes(data: Path, name: str, folder: Path) -> Iterator[tuple[str, Outcome]]:
    sys.path.append(str(data.parent / "tools"))
    robot_check, path = importlib.import_module("robot_check"), data / name
    judge, mjcf = MujocoRobot(path, ROBOTS[name]), _as_mjcf(path, folder)
    links = [judge.model.body(1).name, *np.ravel(limb_links(ROBOTS[name])).tolist()]
    speeds, rig = rated_speeds(path, judge.model), None
    for label, clip in _clips(data).items():
        # The model is read once, as for a folder in one process, and as mink's is.
        rig = rig or animatica.retarget(clip[:2], path).skeleton
        start = time.perf_counter()
        moved = animatica.retarget(clip, rig)
        own_time = time.perf_counter() - start
        animatica.write(moved, folder / "a.csv")
        qpos, roles = np.loadtxt(folder / "a.csv", delimiter=","), Humanoid.of(clip).roles
        played = judge.play(qpos)
        (heights, slides), errors = played.contacts(clip, roles), played.limb_errors(clip, roles)
        # mink's targets have our poses and footholds, but their shapes are not yet apart.
        animatica.write(animatica.retarget(clip, rig, collisions=0), folder / "goal.csv")
        goal = np.loadtxt(folder / "goal.csv", delimiter=",")
        yield (
            label,
            Outcome(
                len(clip),
                robot_check.measure(mjcf, qpos, clip.fps),
                int((np.abs(np.diff(qpos[:, 7:], axis=0)) * clip.fps > speeds).sum()),
                np.abs(heights) < 0.01,
                slides < 0.1,
                errors,
                errors[~played.blocked],
                own_time,
                [_mink_seconds(judge, links, goal, apart) for apart in (True, False)],
            ),
        )


def _row(
    label: str, overall: float, by_clip: dict[str, float], form: Form, worst: Callable = max
) -> Row:
    """A measure's label, its figure over all clips, and the `worst` clip's if they differ."""
    name, differ = worst(by_clip, key=by_clip.get), len(set(by_clip.values())) > 1
    return label, form(overall), f"{form(by_clip[name])}, {name}" if differ else ""


def _mean_row(label: str, values: dict[str, np.ndarray], form: Form, worst: Callable = max) -> Row:
    """A row with the mean of all clips' values, and that of the worst clip's."""
    by_clip = {name: float(each.mean()) for name, each in values.items() if each.size}
    overall = np.concatenate([each.ravel() for each in values.values()]).mean()
    return _row(label, overall, by_clip, form, worst)


def _rows(outcomes: dict[str, Outcome]) -> Iterator[Row]:
    def each(measure: Callable[[Outcome], Any]) -> dict[str, Any]:
        return {name: measure(outcome) for name, outcome in outcomes.items()}

    percent, degrees, centimetres = "{:.1%}".format, "{:.1f}°".format, "{:.1f} cm".format
    colliding = each(lambda o: np.full(o.frames, o.judged["self_collision_percent"] / 100))
    yield _mean_row("Frames with over 1 cm of self-collision", colliding, percent)
    for label, depths in (
        ("Deepest overlap", each(lambda o: o.judged["self_collision_cm"])),
        ("Deepest under the floor", each(lambda o: o.judged["under_floor_cm"])),
    ):
        yield _row(label, max(depths.values()), depths, centimetres)
    broken = each(lambda o: o.judged["beyond_limits"] + o.too_fast)
    yield _row("Hinge and speed limits broken", sum(broken.values()), broken, str)
    on_floor = each(lambda o: o.on_floor)
    yield _mean_row("Contact frames within 1 cm of the floor", on_floor, percent, min)
    del on_floor[_ON_STAIRS]
    yield _mean_row("The same, without the stairs", on_floor, percent, min)
    yield _mean_row("Contact frames under 10 cm/s", each(lambda o: o.still), percent, min)
    yield _mean_row("Mean direction error, all limbs", each(lambda o: o.limb_errors), degrees)
    yield _mean_row("Mean direction error, free limbs", each(lambda o: o.free_errors), degrees)
    yield _mean_row("Free bones within 10°", each(lambda o: o.free_errors < 10), percent, min)
    own, frames = sum(each(lambda o: o.own_time).values()), sum(each(lambda o: o.frames).values())
    rates = each(lambda o: o.frames / o.own_time)
    yield _row("Frames a second", frames / own, rates, "{:,.0f}".format, min)
    for label, theirs in (
        ("Against mink", each(lambda o: o.mink_times[0])),
        ("Against mink with no collision avoidance", each(lambda o: o.mink_times[1])),
    ):
        ratios = {name: theirs[name] / outcome.own_time for name, outcome in outcomes.items()}
        yield _row(label, sum(theirs.values()) / own, ratios, times, min)


def run(data: Path, folder: Path) -> None:
    for name in ROBOTS:
        outcomes = dict(_outcomes(data, name, folder))
        header = ("Measure", f"All {len(outcomes)} clips", "Worst clip")
        table(f"Onto {Path(name).stem}, in MuJoCo", header, _rows(outcomes))
