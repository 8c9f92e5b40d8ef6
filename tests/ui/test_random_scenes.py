"""Whatever the scene's state, it is as it was after each operator, failure and cancel.

A case is a function of a `Run`. It calls `run.start()` once it has set the panel up, and returns
the parts of the snapshot that it is meant to change, if any.
"""

import itertools
import random
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import bpy
import pytest

from animatica import AnimaticaError, Progress, write
from animatica.blender import bake, sample
from animatica.blender.baking.stages import BakeStages
from animatica.blender.scene.zero_scale import at_full_size
from animatica.formats.gltf import writer
from animatica.synthesis import example_walk
from animatica.ui import jobs, preferences, rig_handle

from ..support import rigs, scenes
from ..support.servers import Scripted, dead_url
from ..support.snapshots import assert_unchanged, snapshot

ops = bpy.ops.animatica_ref
SETTINGS = ".animatica_ref."
CASES = {}


@dataclass
class Run:
    """One case in one random scene: its two rigs, and the snapshot to compare with at the end."""

    rng: random.Random
    rig: bpy.types.Object
    source: bpy.types.Object
    settings: bpy.types.PropertyGroup
    folder: Path
    monkeypatch: pytest.MonkeyPatch
    request: pytest.FixtureRequest
    before: dict | None = None

    def start(self):
        """Take the snapshot. What the case changes before this does not count."""
        self.before = snapshot()

    def bakes(self, operator, **options):
        """Run an operator that bakes onto the rig. Returns False if refused, as a linked rig is."""
        if self.rig.library:
            with pytest.raises(RuntimeError, match="linked from another file"):
                operator(**options)
        else:
            assert operator(**options) == {"FINISHED"}
        return not self.rig.library

    def new_motion(self):
        """The snapshot's paths that a bake may change: the rig's animation and pose, actions."""
        rig = f"objects[{self.rig.name_full}]"
        animation = [f"{rig}{part}" for part in (".animation_data", ".pose", " as shown", "['ik']")]
        transform = [f"{rig}.{part}" for part in ("location", "rotation_", "matrix_basis")]
        new = [
            f"actions[{action.name_full}]"
            for action in bpy.data.actions
            if f"actions[{action.name_full}].name" not in self.before
        ]
        counts = [
            f"actions[{action.name_full}].{part}"
            for action in bpy.data.actions
            for part in ("users", "use_fake_user")
        ]
        return [*animation, *transform, *new, *counts]

    def new_armature(self):
        """The snapshot's paths that change when a new armature is added and made active."""
        added = ("[Example", "actions[Walk]", ".objects", "_objects", ".selected[", ".active")
        return [*added, "mode", "edit_bones", " as shown"]


def case(function):
    """Decorator that adds a function to `CASES`."""
    CASES[function.__name__] = function
    return function


@case
def sampling(run):
    actions = [a for a in bpy.data.actions if a.name.startswith("RigAction")]
    action = None if run.rig.library else run.rng.choice([None, *actions])
    run.start()
    assert len(sample(run.rig, (1, 20), action=action)) == 20


@case
def sampling_cancelled(run):
    def cancel(*_):
        progress.cancel()
        progress.check()

    progress = Progress(cancel)
    run.start()
    with pytest.raises(AnimaticaError, match="ancelled"):
        sample(run.rig, (1, 20), progress=progress)


@case
def baking_fails(run):
    """The hips are held by a constraint, which the bake finds out only by trying keys."""
    take = sample(run.source)
    rigs.constrain(run.rig.pose.bones["Hips"], "COPY_LOCATION", rigs.add_object("Anchor"))
    run.start()
    with pytest.raises(AnimaticaError, match=r"cannot drive|linked from another file"):
        bake(take, run.rig, travel=run.rng.choice(["hips", "object"]))


@case
def baking_is_interrupted(run):
    """At the last moment, when the finished action is checked."""

    def interrupt(*_):
        raise KeyboardInterrupt

    take = sample(run.source)
    run.monkeypatch.setattr(BakeStages, "confirm", interrupt)
    run.start()
    with pytest.raises(AnimaticaError if run.rig.library else KeyboardInterrupt):
        bake(take, run.rig, travel=run.rng.choice(["hips", "object"]))


@case
def send_and_discard(run):
    run.settings.all_selected = not run.rig.library and run.rng.random() < 0.5
    if not run.rig.library and run.rng.random() < 0.3:
        run.settings.action = bpy.data.actions.get("RigAction")
    run.start()
    if run.bakes(ops.send_reference):
        ops.discard_take()


@case
def decisions_and_discard(run):
    run.settings.samples = 2
    run.start()
    if not run.bakes(ops.send_reference):
        return []
    for _ in range(4):
        run.rng.choice(
            [ops.flip_take, ops.next_take, _show_before, _show_before, ops.compare_take]
        )()
    ops.discard_take()
    return [f"{SETTINGS}seed"]


def _show_before():
    ops.compare_take(before=True)


@case
def compare_shows_the_scene_as_it_was(run):
    run.start()
    if not run.bakes(ops.send_reference):
        return []
    take = run.rig.animation_data.action
    _show_before()
    return [f"{SETTINGS}takes", f"actions[{take.name}]", ".users", ".use_fake_user"]


@case
def compare_and_back(run):
    sent = run.bakes(ops.send_reference)
    run.start()
    if sent:
        _show_before()
        ops.compare_take(before=False)
    return [f"{SETTINGS}takes[0].playback"]


@case
def redo_and_discard(run):
    for _ in range(2):
        ops.add_segment()
    run.start()
    if run.bakes(ops.send_reference):
        ops.redo_segment()
        ops.discard_take()
    return [f"{SETTINGS}seed"]


@case
def constraints_and_discard(run):
    target = rigs.add_object("Target")
    rigs.key(target, "location", {1: (-0.5, -0.2, 1.3), 20: (-0.5, -0.3, 1.3)})
    ops.add_pin()
    pin = run.settings.shot.pins[0]
    pin.target, pin.frame_start, pin.frame_end = target, 13, 15
    run.settings.shot.match_ends = True
    run.start()
    if run.bakes(ops.send_reference):
        ops.discard_take()


@case
def direct_and_discard(run):
    cup = rigs.add_object("Cup")
    cup.location = (-0.4, -0.4, 1.1)
    ops.add_segment()
    ops.use_clip_length()
    for _ in range(2):
        ops.add_mark()
        ops.add_look()
    ops.remove_mark(index=1)
    ops.remove_look(index=1)
    ops.add_pin(grip=True)
    shot = run.settings.shot
    for held in (shot.pins[0], shot.looks[0]):
        held.target = cup
        held.frame_start = held.frame_end = shot.frame_start + 2
    shot.pins[0].carry = True
    ops.fit_lengths()
    run.start()
    ops.refresh_plan()
    if run.bakes(ops.send_reference):
        ops.discard_take()


@case
def pose_and_discard(run):
    with at_full_size(run.rig):  # the reply must have the skeleton that was sent
        pose = writer.encode([sample(run.rig, (1, 2))[:1]], True)
    with Scripted({"supported_segments": ["pose"]}, lambda h, _: h.reply(200, pose)) as server:
        run.settings.server, run.settings.url = "URL", server.url
        run.settings.shot.pose_prompt = "standing"
        run.start()
        ops.connect()
        if run.bakes(ops.pose_from_text):
            ops.discard_take()
    return [f"{SETTINGS}offered", f"{SETTINGS}options"]


@case
def check_repair_and_discard(run):
    run.settings.check.lock_feet = True
    run.start()
    ops.check()
    if not run.rig.library:
        ops.repair()
    if ops.discard_take.poll():
        ops.discard_take()
    armature = f"objects[{run.rig.name_full}].users"  # the list of defects points to it
    return [f"{SETTINGS}check", armature]


@case
def keeping(run):
    run.start()
    if not run.bakes(ops.send_reference):
        return []
    run.rng.choice([ops.keep_take, ops.keep_as_strip, ops.splice_take])()
    assert not ops.discard_take.poll()
    ops.reset_channels()
    return run.new_motion()


@case
def sparse_keys_and_discard(run):
    run.settings.use_tolerance, run.settings.legs = run.rng.random() < 0.5, "IK"
    run.start()
    if run.bakes(ops.send_reference):
        if not run.settings.use_tolerance:
            ops.reduce_keys()
        ops.discard_take()


@case
def adjusting(run):
    run.start()
    if not run.bakes(ops.send_reference):
        return []
    ops.keep_as_layer()
    for _ in range(2):
        assert ops.lock_feet() == {"FINISHED"}
    return run.new_motion()


@case
def retargeting(run):
    run.settings.retarget.armature = run.source
    run.start()
    return run.new_motion() if run.bakes(ops.retarget) else []


@case
def looping(run):
    run.start()
    return run.new_motion() if run.bakes(ops.make_loop) else []


@case
def mirroring(run):
    run.start()
    return run.new_motion() if run.bakes(ops.mirror) else []


@case
def importing(run):
    write(example_walk(30, 0.5), run.folder / "walk.bvh")
    run.start()
    if run.bakes(ops.import_motion, filepath=str(run.folder / "walk.bvh"), target="SELECTED"):
        return run.new_motion()
    return []


@case
def adding_an_armature(run):
    write(example_walk(30, 0.5), run.folder / "Example.bvh")
    run.start()
    if run.rng.random() < 0.5:
        ops.add_example()
    else:
        ops.import_motion(filepath=str(run.folder / "Example.bvh"))
    return run.new_armature()


@case
def exporting(run):
    _maybe_send(run)
    every = bool(run.rig.animation_data and run.rig.animation_data.nla_tracks)
    run.start()
    ops.export_reference(filepath=str(run.folder / "reference.json"))
    ops.export_motion(filepath=str(run.folder / "motion.bvh"), all_actions=every)


@case
def editing_the_shot_and_the_roles(run):
    run.settings.options.add().name = "mood"
    run.start()
    for _ in range(2):
        ops.add_segment(kind="UNCONDITIONED")
    ops.move_segment(step=-1)
    ops.time_by_markers()
    for _ in range(2):
        ops.remove_segment()
    ops.add_key_pose()
    ops.add_pin()
    for pin in (False, True):
        ops.remove_constraint(pin=pin)
    ops.set_option(option="mood", value="calm")
    ops.edit_roles()
    ops.save_roles(filepath=str(run.folder / "roles.json"))
    ops.load_roles(filepath=str(run.folder / "roles.json"))
    ops.reset_roles()
    return [f"{SETTINGS}shot", f"{SETTINGS}options"]


@case
def previewing_clips(run):
    run.request.getfixturevalue("small_library")
    _maybe_send(run)
    run.start()
    if run.bakes(ops.preview_clip, clip="Punch_Jab"):
        if run.rng.choice([False, True]):
            ops.search_by_example()
        ops.end_preview()


@case
def using_a_clip(run):
    run.request.getfixturevalue("small_library")
    run.start()
    run.bakes(run.rng.choice([ops.use_as_reference, ops.add_as_segment]), clip="Punch_Jab")
    return [SETTINGS, "actions[Punch_Jab]", ".timeline_markers", f"[{run.rig.name_full}].users"]


@case
def a_sentence_is_discarded(run):
    run.request.getfixturevalue("small_library")
    run.settings.sentence, bpy.context.scene.frame_end = "punch", 10
    run.start()
    ops.pick_clip(clip="Punch_Jab")
    if run.bakes(ops.make_take):
        ops.copy_credit()
        ops.discard_take()
    return [f"{SETTINGS}sentence"]


@case
def keeping_the_library(run):
    run.request.getfixturevalue("small_library")
    write(example_walk(30, 1), run.folder / "clips" / "walk.bvh")
    ops.add_segment(kind="TEXT")
    run.settings.shot.segments[0].prompt = "bow"
    run.start()
    ops.add_library_folder(directory=str(run.folder / "clips"))
    ops.label_clip(clip="walk", label="a stroll")
    ops.remove_library_folder(directory=str(run.folder / "clips"))
    ops.show_page(page=2)
    ops.clear_example()
    ops.fit_segment()
    for attempt in (
        lambda: ops.get_starter_set(source=str(run.folder)),
        lambda: ops.get_text_model(source=str(run.folder)),
        lambda: ops.get_from_folder(directory=str(run.folder)),
    ):
        with pytest.raises(RuntimeError, match="is missing"):
            attempt()
    assert not ops.cancel_indexing.poll()
    return [f"{SETTINGS}shot", ".timeline_markers"]


@case
def editing_tokens(run):
    installed = bpy.context.preferences.addons.new()
    installed.module = preferences.ADDON
    run.start()
    try:
        ops.add_token()
        ops.remove_token()
    finally:
        bpy.context.preferences.addons.remove(installed)


def _maybe_send(run):
    """At random, leave no take waiting, or one that plays, or one that is being compared."""
    if not run.rig.library and run.rng.random() < 0.6:
        ops.send_reference()
        ops.compare_take(before=run.rng.random() < 0.5)


def _random_send_operator(run):
    """Send Reference or Try Another, at random among those that are available."""
    return run.rng.choice([op for op in (ops.send_reference, ops.next_take) if op.poll()])


@case
def the_server_fails(run):
    _maybe_send(run)
    run.settings.server, run.settings.url = "URL", dead_url()
    run.start()
    for operator in (_random_send_operator(run), ops.connect):
        with pytest.raises(RuntimeError, match="Cannot reach"):
            operator()


@case
def the_bake_of_a_take_fails(run):
    _maybe_send(run)
    rigs.constrain(run.rig.pose.bones["Hips"], "COPY_LOCATION", rigs.add_object("Anchor"))
    run.settings.source = run.settings.retarget.armature = run.source
    run.start()
    for operator in (_random_send_operator(run), ops.retarget):
        with pytest.raises(RuntimeError, match=r"annot drive|no root bone|linked from another"):
            operator()


@case
def bad_input(run):
    _maybe_send(run)
    missing = str(run.folder / "missing.json")
    attempts = [
        lambda: ops.import_motion(filepath=missing),
        lambda: ops.load_roles(filepath=missing),
        lambda: ops.capture_video(filepath=missing),
        lambda: ops.splice_take(frame_start=900, frame_end=901),
        lambda: ops.repair(all=False),
        ops.retarget,
    ]
    run.start()
    for attempt in attempts:
        with pytest.raises(RuntimeError):
            attempt()


def _random_job_operator(run):
    """Set the scene up, and return one of the available operators that start a job."""
    _maybe_send(run)
    run.settings.retarget.armature, run.settings.samples = run.source, 2
    run.settings.use_tolerance = run.rng.random() < 0.5
    if ops.keep_as_layer.poll() and run.rng.random() < 0.3:
        ops.keep_as_layer()
        return ops.lock_feet
    starters = (ops.send_reference, ops.next_take, ops.splice_take, ops.retarget, ops.repair)
    starters += (ops.reduce_keys, ops.make_loop, ops.mirror)
    return run.rng.choice([each for each in starters if each.poll()])


def _cancel_at_each_point(run, operator, points):
    """Run and cancel a job at each point in turn, until it ends first. Nothing may change."""
    for run.cancel_at in points:
        run.count, run.cancelled = itertools.count(), False
        run.start()
        with suppress(RuntimeError):  # a cancel during the bake is reported as its failure
            operator()
        if not run.cancelled:
            run.start()
            return
        assert_unchanged(run.before)


@case
def cancelled_between_steps(run):
    """As the Cancel button does. Sampling yields after every block of frames."""
    operator, step = _random_job_operator(run), jobs._step

    def step_or_cancel(job):
        if next(run.count) == run.cancel_at:
            run.cancelled = ops.cancel() == {"FINISHED"}
        else:
            step(job)

    run.monkeypatch.setattr(rig_handle, "_SECONDS_PER_STEP", 0)
    run.monkeypatch.setattr(jobs, "_step", step_or_cancel)
    _cancel_at_each_point(run, operator, [1, run.rng.randint(2, 6), run.rng.randint(7, 12)])


@case
def cancelled_within_a_step(run):
    """At a report of progress, which comes while frames are sampled and while keys are tried."""
    operator = _random_job_operator(run)

    def listen(_fraction, label):
        if label.startswith(("Sampling", "Finding", "Posing")) and next(run.count) == run.cancel_at:
            run.cancelled = True
            jobs.current.progress.cancel()
            jobs.current.progress.check()

    run.monkeypatch.setattr(jobs, "Progress", lambda: Progress(listen))
    _cancel_at_each_point(run, operator, [0, run.rng.randint(1, 3), run.rng.randint(4, 7)])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))]
)
def test_the_scene_is_left_as_found(addon, tmp_path, monkeypatch, request, name, seed):
    rng = random.Random(f"{name} {seed}")
    rig, source = scenes.random_scene(rng, tmp_path)
    addon.armature, addon.travel = rig, rng.choice(["hips", "root", "object"])
    run = Run(rng, rig, source, addon, tmp_path, monkeypatch, request)
    intended = CASES[name](run) or ()
    assert_unchanged(run.before, apart_from=intended)


@pytest.mark.slow
@pytest.mark.extras
@pytest.mark.parametrize("seed", range(4))
def test_a_capture_changes_only_its_rig(addon, data, pose_model, tmp_path, request, seed):
    rng = random.Random(f"capturing {seed}")
    rig, source = scenes.random_scene(rng, tmp_path)
    addon.armature = rig
    run = Run(rng, rig, source, addon, tmp_path, None, request)
    run.start()
    video = str(data / "video/tennis.mp4")
    captured = run.bakes(ops.capture_video, filepath=video, end_s=0.2, add_camera=False)
    assert_unchanged(run.before, apart_from=run.new_motion() if captured else [])


def test_every_operator_is_in_a_case(addon):
    source = Path(__file__).read_text(encoding="utf-8")
    assert [name for name in dir(ops) if f"ops.{name}" not in source] == []
