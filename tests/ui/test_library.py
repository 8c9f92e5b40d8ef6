"""The Library panel's operators, and what it shows, on a small library."""

import threading
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import bpy
import numpy as np
import pytest

import animatica
from animatica.library.downloads import STARTER
from animatica.synthesis import example_walk
from animatica.ui import jobs, models
from animatica.ui.library import clips, indexing, queries
from animatica.ui.library.clips import clip_arguments, label_text
from animatica.ui.library.settings import browser

from ..support import viewport
from ..support.servers import Scripted
from ..support.snapshots import assert_unchanged, snapshot

ops = bpy.ops.animatica_ref


@pytest.fixture
def empty_library(addon, tmp_path, monkeypatch):
    monkeypatch.setenv("ANIMATICA_LIBRARY", str(tmp_path / "library"))
    return animatica.Library()


@pytest.fixture
def rig(addon, small_library):
    """The walking example, 4 m along X."""
    ops.add_example()
    bpy.context.object.location.x = 4
    return bpy.context.object


def found(text=None):
    """The names of the results that the panel lists, for a text or for what is sought already."""
    if text is not None:
        browser().query = text
    return [match.name for match in queries.search_results().result.matches]


def hips(rig, *frames):
    """Where the hips are (T, 3), with Y up."""
    return viewport.bone_matrices(rig, frames, ["Hips"])[:, 0, :3, 3]


def action_names():
    return sorted(bpy.data.actions.keys())


def save_and_open(folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"))


def test_a_folder_is_added_with_its_labels_indexed_again_and_removed(
    empty_library, addon, tmp_path
):
    folder, table = tmp_path / "clips", tmp_path / "labels.csv"
    animatica.write(example_walk(30, 2), folder / "take_01.bvh")
    (folder / "broken.bvh").write_text("HIERARCHY")
    table.write_text("file,description\ntake_01,a stroll\n")
    assert queries.contents.ask(None).result.clips == 0
    assert "Library panel" in models.why_unavailable(addon, "text")
    assert not ops.make_take.poll()

    ops.add_library_folder(directory=str(folder), labels=str(table))
    assert ["broken.bvh" in note for note in indexing.last_report().notes] == [True]
    assert queries.contents.ask(None).result.folders == {folder.resolve(): 1}
    assert found("stroll") == ["take_01"]
    assert not models.why_unavailable(addon, "text")
    assert not models.reads_reference_prompts(addon)
    ops.add_library_folder(directory=str(folder))
    assert "1 unchanged" in indexing.last_report().headline

    ops.remove_library_folder(directory=str(folder))
    assert (empty_library.clips(), len(list(folder.iterdir()))) == ([], 2)
    assert models.why_unavailable(addon, "text")


def test_folders_of_one_name_are_told_apart(empty_library, tmp_path):
    names = [Path("day1/bvh"), Path("day2/bvh"), Path("other")]
    for name in names:
        animatica.write(example_walk(30, 1), tmp_path / "clips" / name / "take.bvh")
    ops.add_library_folder(directory=str(tmp_path / "clips"))
    contents = queries.contents.ask(None).result
    assert [Path(contents.short_name(folder)) for folder in contents.folders] == names
    for name in ("add_library_folder", "remove_library_folder"):
        properties = bpy.context.window_manager.operator_properties_last(f"animatica_ref.{name}")
        properties.directory = str(tmp_path)
        operator = getattr(indexing, f"ANIMATICA_REF_OT_{name}")
        assert str(tmp_path) in operator.description(bpy.context, properties)


def test_a_download_needs_online_access(empty_library):
    assert not bpy.app.online_access
    with pytest.raises(RuntimeError, match="online access is off"):
        ops.get_starter_set()
    assert not empty_library.folder.exists()


def test_a_download_from_a_mirror_is_checked(empty_library):
    mirror = Scripted(script=lambda handler, _: handler.reply(200, b"other"))
    with mirror as server, pytest.raises(RuntimeError, match="cut off"):
        ops.get_text_model(source=server.url)
    assert not queries.contents.ask(None).result.has_model


@pytest.mark.parametrize("ending", ["cancel", "unregister"])
def test_a_download_runs_beside_other_work_until_it_is_ended(rig, starter_files, ending):
    stalled = threading.Event()

    def serve_one_file(handler, _):
        content = (starter_files / unquote(handler.path)[1:]).read_bytes()
        if len(handler.server.requests) == 1:
            return handler.reply(200, content)
        handler.reply(200, content[:100], Content_Length=len(content))
        stalled.set()
        return handler.server.closing.wait(30)

    with Scripted(script=serve_one_file) as server:
        call = indexing.start(partial(indexing.get_pack, STARTER, server.url))
        assert stalled.wait(30)
        assert found("bow")[0] == "Bow"
        assert ops.send_reference.poll()
        assert not ops.get_text_model.poll()
        if ending == "cancel":
            ops.cancel_indexing()
            call.wait(10)
            assert indexing.last_report().headline.startswith("Cancelled")
        else:
            animatica.unregister()
            animatica.register()
        assert call.is_done


def test_results_are_kept_until_the_text_or_the_library_changes(addon, small_library):
    assert queries.search_results() is None
    assert found("bow")[0] == "Bow"
    assert queries.search_results() is queries.search_results()
    assert "Bow" not in found("kowtow")
    (note,) = queries.search_results().result.notes
    assert note.code == "words_unmatched"
    ops.label_clip(clip="Bow", label="a kowtow")
    assert found() == ["Bow"]
    browser().show_all = True
    assert len(found("")) == len(small_library.clips())
    found("side step right")
    assert label_text(queries.search.result.matches[0]).endswith("(mirrored)")


def test_a_search_by_example_uses_what_the_rig_plays_until_the_user_types(rig):
    ops.search_by_example()
    assert "Walk" in found()[0]
    assert found("bow")[0] == "Bow"


def test_a_preview_plays_where_the_rig_stands_and_its_end_restores_everything(rig, scene):
    ops.send_reference()
    scene.frame_set(7)
    rig.pose.bones["Head"].location.x = 0.1  # not keyed
    before = snapshot()
    ops.preview_clip(clip="Bow")
    ops.preview_clip(clip="Sitting_Idle_Loop")
    assert len(bpy.data.actions) == 3
    assert ops.keep_take.poll()  # the take still waits
    seated = hips(rig, 1, 200)
    assert np.allclose(seated[:, 0], 4, atol=0.3)
    assert (seated[:, 1] < 0.7).all()
    scene.frame_set(30)
    ops.end_preview()
    assert_unchanged(before)


def test_a_saved_file_has_no_preview_and_no_search(rig, tmp_path):
    found("bow")
    ops.preview_clip(clip="Bow")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert (action_names(), rig.animation_data.action.name) == (["Walk"], "Walk")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert (action_names(), bpy.data.actions["Walk"].use_fake_user) == (["Walk"], False)
    assert queries.search_results() is None


def test_no_undo_or_redo_lands_in_a_preview(rig):
    bpy.ops.ed.undo_push(message="Before")
    ops.preview_clip("EXEC_DEFAULT", True, clip="Bow")
    bpy.ops.object.empty_add("EXEC_DEFAULT", True)
    bpy.ops.object.empty_add("EXEC_DEFAULT", True)
    for step in (bpy.ops.ed.undo, bpy.ops.ed.undo, bpy.ops.ed.redo, bpy.ops.ed.redo):
        step()
        assert action_names() == ["Walk"]
        assert bpy.data.objects["Example"].animation_data.action.name == "Walk"


def test_a_preview_and_its_end_are_no_undo_steps(rig):
    bpy.ops.ed.undo_push(message="Before")
    bpy.ops.object.empty_add("EXEC_DEFAULT", True)
    bpy.context.view_layer.objects.active = rig
    ops.preview_clip("EXEC_DEFAULT", True, clip="Bow")
    ops.end_preview("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert "Empty" not in bpy.data.objects
    assert action_names() == ["Walk"]


@pytest.mark.parametrize("chosen", [None, "Other"])
def test_changing_the_action_during_a_preview_loses_nothing(rig, tmp_path, chosen):
    animation = rig.animation_data
    animation.action_blend_type, animation.action_influence = "COMBINE", 0.5
    animation.action.copy().name = "Other"
    ops.preview_clip(clip="Bow")
    animation.action = chosen and bpy.data.actions[chosen]
    save_and_open(tmp_path)
    animation = bpy.data.objects["Example"].animation_data
    assert animation.action.name == (chosen or "Walk")
    assert bpy.data.actions["Walk"].use_fake_user == bool(chosen)
    assert animation.use_nla
    assert (animation.action_blend_type, animation.action_influence) == ("COMBINE", 0.5)


@pytest.mark.parametrize("change", ["copy", "rename", "key"])
def test_a_preview_that_the_user_has_worked_on_is_kept(rig, tmp_path, change):
    ops.preview_clip(clip="Bow")
    if change == "copy":
        rig.animation_data.action = rig.animation_data.action.copy()
    if change == "key":
        rig.pose.bones["Hips"].location.x += 1
        rig.pose.bones["Hips"].keyframe_insert("location", frame=3)
    else:
        rig.animation_data.action.name = "Mine"
    kept = rig.animation_data.action.name
    save_and_open(tmp_path)
    assert action_names() == [kept, "Walk"]
    assert "animatica_preview" not in bpy.data.actions[kept]
    played = bpy.data.objects["Example"].animation_data.action
    assert played.name == ("Walk" if change == "key" else "Mine")


def test_a_preview_gives_other_objects_their_unkeyed_changes_back(rig, scene):
    prop = bpy.data.objects.new("Prop", None)
    scene.collection.objects.link(prop)
    prop.keyframe_insert("location", frame=1)
    prop.keyframe_insert("scale", frame=1)
    scene.frame_set(7)
    prop.location.x = 5
    ops.preview_clip(clip="Bow")
    scene.frame_set(20)
    prop.scale.x = 2
    prop.keyframe_insert("scale", frame=1)
    ops.end_preview()
    assert (prop.location.x, prop.scale.x) == (5, 2)


@pytest.mark.parametrize("has_range", [False, True])
def test_a_preview_extends_a_short_scene_and_warns_of_a_preview_range(rig, scene, has_range):
    scene.frame_end = 10
    if has_range:
        scene.use_preview_range = True
        scene.frame_preview_start, scene.frame_preview_end = 500, 600
    before = snapshot()
    ops.preview_clip(clip="Bow")
    assert scene.frame_end == rig.animation_data.action.frame_range[1]
    assert any("preview range" in note for note in jobs.last_report.notes) == has_range
    ops.end_preview()
    assert_unchanged(before)


@pytest.mark.parametrize("take_waits", [False, True])
def test_a_search_by_example_during_a_preview_uses_the_previewed_motion(rig, take_waits):
    if take_waits:
        ops.send_reference()
    ops.preview_clip(clip="Bow")
    ops.search_by_example()
    assert found()[0] == "Bow"


@pytest.mark.slow
def test_discard_after_two_takes_gives_the_scene_its_first_end(rig, addon, scene):
    scene.frame_end = 10
    for sentence in ("walk 1 metre", "walk 2 metres"):
        addon.sentence = sentence
        ops.make_take()
    ops.discard_take()
    assert scene.frame_end == 10


def test_make_take_warns_of_a_preview_range_that_hides_part_of_it(rig, addon, scene):
    scene.frame_end, scene.use_preview_range, addon.sentence = 10, True, "bow"
    ops.make_take()
    assert any("preview range" in note for note in jobs.last_report.notes)
    assert not any("whole take" in note for note in jobs.last_report.notes)


def test_a_job_ends_a_preview_and_works_on_the_rigs_own_motion(rig):
    ops.preview_clip(clip="Bow")
    ops.send_reference()
    assert action_names() == ["Walk", "Walk take 1"]
    assert not ops.copy_credit.poll()


def test_a_take_from_a_clip_as_reference_has_its_credit(rig, addon):
    addon.source, addon.use_range = rig, True
    ops.use_as_reference(clip="Male1_C03_Run")
    assert (addon.source, addon.use_range) == (None, False)
    assert rig.animation_data.action.name == "Walk"
    assert "Male1_C03_Run" in addon.action["animatica_sources"]
    ops.send_reference()
    assert "ACCAD" in rig.animation_data.action["animatica_credit"]
    assert ops.copy_credit() == {"FINISHED"}
    ops.discard_take()
    ops.make_loop()
    assert "ACCAD" in rig.animation_data.action["animatica_credit"]
    with pytest.raises(RuntimeError, match="has no clip 'Nothing'"):
        ops.use_as_reference(clip="Nothing")


def test_a_call_names_its_frames_and_side_whatever_is_searched_for(rig, addon, small_library):
    found("side step right")
    match = queries.search.result.matches[0]
    ops.use_as_reference(clip=match.name)
    assert addon.action.name == match.name
    assert "mirrored" not in addon.action["animatica_sources"]
    found("bow")
    ops.use_as_reference(**clip_arguments(match))
    assert addon.action.name == f"{match.name} mirrored"
    assert "from {} to {}, mirrored".format(*match.frames) in addon.action["animatica_sources"]
    with pytest.raises(RuntimeError, match="has no frames 5 up to 9000"):
        ops.use_as_reference(clip="Bow", frames=(5, 9000))


def test_loading_a_file_forgets_the_previewed_clip_and_the_example(rig, tmp_path):
    ops.preview_clip(clip="Bow")
    ops.search_by_example()
    save_and_open(tmp_path)
    assert clips.previewed is None
    assert queries.search_results() is None


def test_an_unchanged_label_does_not_become_the_users_own(addon, small_library):
    before = small_library.clips()
    match = next(each for each in before if each.label)
    ops.label_clip(clip=match.name, label=match.label)
    assert small_library.clips() == before


def test_a_segment_has_the_frames_that_were_found_and_passes_its_credit_on(rig, addon):
    found("turn left")
    match = queries.search.result.matches[0]
    ops.add_as_segment(**clip_arguments(match))
    (segment,) = addon.shot.segments
    assert segment.length == pytest.approx(match.seconds * 30 + 1)
    ops.send_reference()
    ops.splice_take()
    assert rig.animation_data.action["animatica_credit"] == match.credit


def test_the_example_sentence_gives_a_whole_take_with_its_sources(rig, addon, scene, tmp_path):
    scene.frame_end, addon.server = 50, "URL"  # a sentence never goes to a server
    before = snapshot()
    ops.make_take()
    frames = animatica.Library().frames_for(addon.sentence)
    assert scene.frame_end == frames
    start, end, after = hips(rig, 1, frames, frames + 20)
    assert start[::2] == pytest.approx([4, 0], abs=0.1)
    assert end[2] > 2
    assert end[1] < 0.7
    assert after == pytest.approx(end)
    scene.frame_set(1)
    ops.next_take()
    assert action_names() == ["Walk", f"{addon.sentence} take 2"]
    ops.discard_take()
    assert_unchanged(before, apart_from=["seed"])

    ops.make_take()
    ops.keep_take()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    take = bpy.data.objects["Example"].animation_data.action
    assert "Sitting_Enter" in take["animatica_sources"]
    assert "CC BY" in take["animatica_credit"]


def test_a_sentence_has_samples_and_constraints_and_is_one_undo_step(rig, addon, scene):
    addon.sentence, addon.samples = "walk", 2
    goal = bpy.data.objects.new("Goal", None)
    addon.shot.waypoints = bpy.data.collections.new("Waypoints")
    addon.shot.waypoints.objects.link(goal)
    scene.collection.children.link(addon.shot.waypoints)
    goal.location = 5, -2, 0
    bpy.ops.ed.undo_push(message="Before")
    ops.make_take("EXEC_DEFAULT", True)
    assert len(addon.takes[0].samples) == 2
    (end,) = hips(rig, round(rig.animation_data.action.frame_range[1]))
    assert end[::2] == pytest.approx([5, 2], abs=0.2)
    bpy.ops.ed.undo()
    assert action_names() == ["Walk"]


def test_a_lacking_clause_is_shown_and_a_pick_mends_it(rig, addon):
    addon.sentence = "bow, then open a door"
    assert [each.lacks for each in queries.sentence_clauses.ask(addon.sentence).result] == [0, 1]
    ops.make_take()
    assert "clause_lacking" in {note.code for note in jobs.last_report.notes}
    ops.pick_clip(clause=1, clip="Greeting")
    assert addon.sentence == "bow, then open a door [Greeting]"
    picked = queries.sentence_clauses.ask(addon.sentence).result[1]
    assert (picked.lacks, picked.clips[0].name) == (False, "Greeting")
    ops.pick_clip(clause=1, clip="")
    with pytest.raises(RuntimeError, match="has no clip 'nope'"):
        ops.pick_clip(clause=1, clip="nope")
    assert addon.sentence == "bow, then open a door"


@pytest.mark.slow
def test_a_text_segment_is_picked_for_and_fitted_to_its_sentence(rig, addon, small_library):
    ops.add_segment(kind="TEXT")
    segment = addon.shot.segments[0]
    segment.prompt = "wave, then sit down"
    ops.pick_clip(clause=0, clip="Bow", in_segment=True)
    ops.fit_segment()
    assert segment.length == small_library.frames_for("wave [Bow], then sit down")
    ops.send_reference()
    assert "'Bow'" in rig.animation_data.action["animatica_sources"]
