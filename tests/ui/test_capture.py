"""The Capture panel, and the camera that it adds."""

from dataclasses import replace
from itertools import islice

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from animatica import capture
from animatica.blender.footage_camera import add_camera, show_footage
from animatica.blender.targets import GroundPlacement
from animatica.motion import quat
from animatica.motion.arrays import X, Y
from animatica.ui import jobs
from animatica.video.performance import Camera
from animatica.video.plate import Plate
from animatica.video.spec import CaptureSpec
from animatica.video.tracking import model_files

from ..support import rigs

ops = bpy.ops.animatica_ref


def plate_of(video, size, **changes):
    camera = replace(
        Camera.with_lens(np.array(size, float), 30),
        rotation=quat.about(X, -0.2),
        position=np.array([0.3, 1.8, 5.0]),
    )
    return replace(Plate(video, camera, np.zeros((31, 2)), 30, 0.0, 30, False), **changes)


def in_picture(scene, point, size):
    """The pixel of a picture, fitted into the camera's frame, at which Blender shows a point."""
    frame = np.array([scene.render.resolution_x, scene.render.resolution_y])
    x, y, _ = world_to_camera_view(scene, scene.camera, Vector(point))
    return np.array([x - 0.5, 0.5 - y]) * frame * (size / frame).max() + np.divide(size, 2)


@pytest.mark.parametrize("size", [(1280, 720), (720, 1280), (2000, 500)])
@pytest.mark.parametrize("unit", [1.0, 0.01])
def test_the_camera_shows_points_where_the_video_has_them(scene, tmp_path, size, unit):
    scene.unit_settings.scale_length = unit
    plate = plate_of(tmp_path / "a.mp4", size, pan=np.outer(np.arange(31), (-3.0, 1.0)))
    placement = GroundPlacement(np.array([2.0, 0.5, -1.0]), quat.about(Y, 0.7))
    scene.camera = add_camera(plate, placement, scene, 10)
    point = np.array([0.4, 1.2, -0.3])
    x, y, z = (quat.rotate(placement.rotation, point) + placement.position) / unit
    for frame in (0, 13, 30):
        scene.frame_set(10 + frame)
        wanted = plate.camera.project(point) + plate.pan[frame]
        assert in_picture(scene, (x, -z, y), size) == pytest.approx(wanted, abs=0.05)


def test_the_footage_keeps_step_in_a_scene_of_another_rate(scene, data):
    scene.render.fps = 24
    plate = plate_of(data / "video/tennis.mp4", (812, 720), start_s=2.0)
    scene.camera = add_camera(plate, GroundPlacement(np.zeros(3), quat.IDENTITY), scene, 10)
    show_footage(scene.camera, plate, scene, 10)
    user = scene.camera.data.background_images[0].image_user
    for frame, in_video in ((10, 60), (22, 75), (34, 90)):
        scene.frame_set(frame)
        assert frame - user.frame_start + user.frame_offset == in_video
    assert user.frame_duration == 25


@pytest.mark.extras
def test_a_video_of_a_variable_rate_is_counted_as_blender_counts_it(scene, data):
    from animatica.video.tracking.footage import Footage

    video = data / "video/tennis.mp4"
    footage, in_blender = Footage(video), bpy.data.movieclips.load(str(video)).fps
    assert footage.blender_rate() == in_blender > 1.9 * footage.file_rate()
    assert Footage(video, fps=2 * footage.file_rate()).blender_rate() == 2 * in_blender


def test_without_the_pose_model_the_button_says_what_to_install(addon, monkeypatch, tmp_path):
    monkeypatch.delenv(model_files.VARIABLE, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    rigs.build(rigs.ON_A_ROOT)
    with pytest.raises(RuntimeError, match="needs the capture edition"):
        ops.capture_video("INVOKE_DEFAULT")
    assert not bpy.data.actions


@pytest.mark.extras
def test_a_file_that_is_no_video_changes_nothing(addon, tmp_path, pose_model):
    rigs.build(rigs.ON_A_ROOT)
    (tmp_path / "a.mp4").write_text("text")
    with pytest.raises(RuntimeError, match=r"Error: a\.mp4: "):
        ops.capture_video(filepath=str(tmp_path / "a.mp4"))
    assert not [*bpy.data.actions, *bpy.data.cameras]


@pytest.mark.extras
@pytest.mark.slow
def test_a_video_lands_on_the_rig_in_front_of_its_footage(addon, data, tmp_path, pose_model):
    from ..support import video_files

    pictures = islice(video_files.read_pictures(data / "video/tennis.mp4"), 31)
    video = video_files.write_video(tmp_path / "serve.mp4", pictures)
    rig, scene = rigs.open_file(data / "characters/mixamo_skinned.fbx"), bpy.context.scene
    scene.render.fps, scene.frame_start, scene.frame_end = 24, 5, 10
    rig.location.x, rig.rotation_euler.z = 3, 1
    bpy.context.view_layer.objects.active = rig
    assert ops.capture_video(filepath=str(video)) == {"FINISHED"}
    assert jobs.last_report.headline == "Captured 25 frames of serve.mp4"
    action = rig.animation_data.action
    assert (action.name, tuple(action.frame_range), scene.frame_end) == ("serve", (5, 29), 29)
    assert scene.camera.data.background_images[0].image.filepath == str(video)

    capture(video, spec=tmp_path / "spec.json")
    estimate = CaptureSpec.load(tmp_path / "spec.json").estimate
    scene.frame_set(17)
    bones = {"LeftArm": 11, "RightArm": 12, "LeftLeg": 25, "RightLeg": 26, "LeftFoot": 27}
    for name, landmark in bones.items():
        head = rig.matrix_world @ rig.pose.bones[f"mixamorig:{name}"].head
        seen = estimate.people[0].pixels[15, landmark]
        assert in_picture(scene, head, estimate.size) == pytest.approx(seen, abs=30), name
