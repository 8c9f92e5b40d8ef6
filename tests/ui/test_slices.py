"""Long jobs run in slices. Between two, the scene is the user's, and a cancel leaves no trace."""

import itertools
import math
from functools import partial

import bpy
import pytest

from animatica import write
from animatica.blender.baking.controls.finder import forget_controls
from animatica.synthesis import example_walk
from animatica.ui import jobs, rig_handle

from ..support import baked, characters, rigs, slow
from ..support.baked import farthest, heads
from ..support.snapshots import assert_unchanged, snapshot

ops = bpy.ops.animatica_ref


@pytest.fixture
def between_slices(addon, monkeypatch):
    """Makes every chance to pause a pause. Returns a setter for what the user does in each."""
    monkeypatch.setattr(rig_handle, "_SECONDS_PER_STEP", 0)
    step = jobs._step

    def set_user(act):
        def step_and_act(job):
            step(job)
            if jobs.current:
                act(job.progress.label)

        monkeypatch.setattr(jobs, "_step", step_and_act)

    return set_user


def on_pause(number, action, label=""):
    """A user who does something once, on that pause among those with this label."""
    pauses = itertools.count()
    return lambda shown: shown.startswith(label) and next(pauses) == number and action()


@pytest.mark.slow
def test_a_sliced_bake_gives_the_same_take_while_the_user_scrubs(rigify, between_slices):
    rig, labels = rigs.pose_rigify(rigify("basic_human"), frames=(1, 4, 8)), set()
    scene, names = bpy.context.scene, rig.pose.bones.keys()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rig_handle, "_SECONDS_PER_STEP", math.inf)
        ops.send_reference()
    undisturbed = heads(rig, range(1, 9), names)
    ops.discard_take()
    action, frames = rig.animation_data.action, itertools.count()
    object_count = len(bpy.data.objects)

    def scrub(label):
        labels.add(label)
        assert rig.animation_data.action == action
        assert (len(bpy.data.objects), len(bpy.data.scenes)) == (object_count, 1)
        scene.frame_current = next(frames) % 9

    forget_controls()
    between_slices(scrub)
    ops.send_reference()
    assert labels >= {"Finding the rig's controls", "Posing the rig's controls", "Writing the keys"}
    assert farthest(heads(rig, range(1, 9), names), undisturbed) < 0.01


def _sending(settings, _folder):
    settings.use_tolerance, settings.samples = True, 2
    return ops.send_reference


def _reducing(_settings, _folder):
    ops.send_reference()
    return ops.reduce_keys


def _locking_feet(_settings, _folder):
    ops.send_reference()
    ops.keep_as_layer()
    ops.lock_feet()
    return ops.lock_feet


def _importing(target, _settings, folder):
    for name in ("a.bvh", "b.bvh"):
        write(example_walk(60, 0.3), folder / name)
    files = [{"name": "a.bvh"}, {"name": "b.bvh"}]
    options = {"directory": str(folder), "files": files, "target": target, "use_file_rate": True}
    return partial(ops.import_motion, **options)


JOBS = {
    "send": _sending,
    "reduce": _reducing,
    "lock feet": _locking_feet,
    "import onto the rig": partial(_importing, "SELECTED"),
    "import onto a new rig": partial(_importing, "NEW"),
}


@pytest.mark.parametrize(
    "name", [name if name.startswith("import") else slow(name) for name in JOBS]
)
@pytest.mark.parametrize("cancels", [4, slow(25)])
def test_a_cancel_at_any_point_leaves_the_scene_as_it_was(
    addon, between_slices, tmp_path, name, cancels
):
    rigs.animate(characters.character(), frames=(1, 5, 10), size=0.1)
    operator, labels = JOBS[name](addon, tmp_path), []
    path = rigs.save(tmp_path / "before.blend")
    between_slices(labels.append)
    operator()
    rigs.open_file(path)
    # How often a job pauses for a thread varies, so only the other pauses are counted.
    sliced = ("Posing", "Writing", "Reducing", "Reading the take")
    count, before = sum(label.startswith(sliced) for label in labels), snapshot()
    assert count > 50
    for number in range(1, cancels + 1):
        between_slices(on_pause(int(count * 0.95 * number / cancels), ops.cancel, sliced))
        operator()
        assert jobs.last_report.headline == "Cancelled"
        assert_unchanged(before)


@pytest.mark.slow
def test_the_dense_take_is_shown_while_its_keys_are_reduced(addon, between_slices):
    rig, shown = rigs.animate(characters.character(), size=0.1), []
    addon.use_tolerance = True

    def look():
        action = rig.animation_data.action
        shown.append((action.name, baked.key_count(action)))

    between_slices(on_pause(3, look, "Reducing"))
    ops.send_reference()
    look()
    assert [name for name, _ in shown] == ["RigAction take 1"] * 2
    assert shown[0][1] > shown[1][1]


@pytest.mark.slow
def test_the_first_sample_is_shown_while_the_next_is_baked(addon, between_slices):
    rig, addon.samples, shown = rigs.animate(characters.character(), size=0.1), 2, []

    def look(label):
        if label.startswith("Posing"):
            shown.append(rig.animation_data.action.name)

    between_slices(look)
    ops.send_reference()
    assert list(dict.fromkeys(shown)) == ["RigAction", "RigAction take 1-1"]


def _assign_another_action(rig):
    rig.animation_data.action = bpy.data.actions.new("Other")


def _rename_a_bone(rig):
    rig.data.bones["Head"].name = "Skull"


def _delete_the_rig(rig):
    bpy.data.objects.remove(rig)


def _delete_the_actions(_rig):
    bpy.data.batch_remove(list(bpy.data.actions))


@pytest.mark.parametrize("label", ["Posing", "Writing", "Reducing"])
@pytest.mark.parametrize(
    "edit", [_assign_another_action, _rename_a_bone, _delete_the_rig, _delete_the_actions]
)
def test_an_edit_that_a_bake_cannot_survive_cancels_it(addon, between_slices, edit, label):
    rig = rigs.animate(characters.character(), size=0.1)
    addon.use_tolerance = True
    between_slices(on_pause(3, partial(edit, rig), label))
    ops.send_reference()
    assert jobs.last_report.headline.startswith("Cancelled: ")
    assert set(bpy.data.actions.keys()) <= {"RigAction", "Other"}
    assert not addon.takes


def test_purging_a_finished_sample_cancels_the_job(addon, between_slices):
    rig, addon.samples = rigs.animate(characters.character(), size=0.1), 3

    def purge(label):
        if label.startswith("Posing") and (second := bpy.data.actions.get("RigAction take 1-2")):
            bpy.data.actions.remove(second)

    between_slices(purge)
    ops.send_reference()
    assert jobs.last_report.headline == "Cancelled: an action that was in use was deleted"
    assert bpy.data.actions.keys() == [rig.animation_data.action.name] == ["RigAction"]
