"""Footage with a known truth: clips rendered on a skinned character, and plain video files."""

import json
from fractions import Fraction

import av
import bpy
import numpy as np
from mathutils import Vector
from PIL import Image

from animatica.blender import bake
from animatica.blender.targets import TargetRig
from animatica.body.humanoid import Humanoid

from . import rigs, viewport

LIMB_ROLES = [
    side + part
    for part in ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")
    for side in ("left", "right")
]


def read_pictures(path):
    """Each frame of a video, as a PIL image."""
    with av.open(str(path)) as container:
        yield from (frame.to_image() for frame in container.decode(video=0))


def write_video(path, frames, fps=30, times=None, rotation=0):
    """Encode PIL images as H.264. `times` are each frame's seconds, for a variable rate."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "ultrafast"})
        stream.codec_context.time_base = Fraction(1, 6000)
        for number, picture in enumerate(frames):
            if not number:
                stream.width, stream.height = picture.size
                stream.set_display_rotation(rotation)
            frame = av.VideoFrame.from_image(picture)
            frame.pts = round(6000 * (number / fps if times is None else times[number]))
            frame.time_base = Fraction(1, 6000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def render_video(character, clip, path, azimuth, pitch, lens):
    """Render the clip on a character to `path`, from a camera at those angles in degrees.

    Returns the limb joints (T, 12, 3) as Blender shows them, with Y up.
    """
    bpy.ops.wm.read_homefile(use_empty=True)
    rig, scene = rigs.open_file(character), bpy.context.scene
    scene.render.fps, scene.render.fps_base = round(clip.fps), 1
    moved = TargetRig.of(rig, {}).receive(clip)
    bake(moved, rig, start=1)
    frames, names = range(1, len(clip) + 1), Humanoid.of(moved).role_names
    truth = viewport.bone_matrices(rig, frames, [names[role] for role in LIMB_ROLES])[..., :3, 3]
    _set_up_scene(scene, truth.reshape(-1, 3)[:, [0, 2, 1]] * (1, -1, 1), azimuth, pitch, lens)
    scene.frame_start, scene.frame_end = 1, len(clip)
    scene.render.filepath = str(path.with_suffix("")) + "-"
    bpy.ops.render.render(animation=True)
    stills = sorted(path.parent.glob(f"{path.stem}-*.png"))
    write_video(path, (Image.open(still).convert("RGB") for still in stills), round(clip.fps))
    for still in stills:
        still.unlink()
    return truth


def _set_up_scene(scene, positions, azimuth, pitch, lens):
    """Add a floor, and a camera that has all the positions (N, 3), Z up, in view."""
    camera = scene.camera = rigs.add_object("Camera", bpy.data.cameras.new("Camera"))
    camera.data.lens, camera.rotation_euler = lens, np.radians([90 - pitch, 0, azimuth])
    middle = (positions.min(axis=0) + positions.max(axis=0)) / 2 + (0, 0, 0.1)
    right, up, back = np.array(camera.rotation_euler.to_matrix()).T
    half_size = np.abs((positions - middle) @ np.array([right, up]).T).max(axis=1) + 0.4
    camera.location = Vector(
        middle + back * (half_size * lens / 18 + (positions - middle) @ back).max()
    )
    bpy.ops.mesh.primitive_plane_add(size=60)
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.25, 0.28, 0.3)
    scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "FXAA"
    scene.display.shading.color_type, scene.view_settings.exposure = "TEXTURE", 1.0
    scene.render.image_settings.compression = 0
    scene.render.resolution_x = scene.render.resolution_y = 512
    scene.view_settings.view_transform = "Standard"


def limb_positions(clip):
    """The world positions (T, 12, 3) of a humanoid's joints in `LIMB_ROLES`."""
    roles = Humanoid.of(clip).roles
    return clip.positions([roles[role] for role in LIMB_ROLES])


def balance_truth(data):
    """The true limb joints (T, 12, 3) for balance_front.mp4, with Y up."""
    known = json.loads((data / "video/balance_reference.json").read_text())
    parts = ("Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")
    joints = [known["joint_names"].index(side + part) for part in parts for side in "LR"]
    return np.array(known["positions"])[:, joints][..., [0, 2, 1]] * (1, 1, -1)


def pa_mpjpe(found, truth):
    """The mean joint error in millimetres, after Procrustes alignment of each frame (T, J, 3)."""
    a, b = (points - points.mean(axis=1, keepdims=True) for points in (found, truth))
    left, singular_values, right = np.linalg.svd(a.swapaxes(1, 2) @ b)
    flip = np.sign(np.linalg.det(left @ right))
    left[:, :, 2] *= flip[:, None]
    singular_values[:, 2] *= flip
    scales = singular_values.sum(axis=1) / (a * a).sum(axis=(1, 2))
    return 1000 * np.linalg.norm(scales[:, None, None] * a @ left @ right - b, axis=-1).mean()
