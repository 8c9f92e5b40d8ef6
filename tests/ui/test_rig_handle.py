"""Sampling in the panel's short steps gives the motion that the viewport shows."""

import bpy
import numpy as np
import pytest

from animatica import Progress
from animatica.blender import mesh_outline, sample
from animatica.errors import Cancelled
from animatica.ui import rig_handle
from animatica.ui.rig_handle import RigHandle

from ..support import rigs, viewport

LOOSE_BONES = [
    ("Bag", None, (0, 0.1, 1.0), (0, 0.2, 1.0)),
    ("Marker", None, (0, -0.1, 1.0), (0, -0.2, 1.0)),
]


@pytest.fixture
def rig(addon, monkeypatch):
    """A skinned body with two loose bones beside its still hips. Only "Bag" has weights."""
    monkeypatch.setattr(rig_handle, "_SECONDS_PER_STEP", 0)
    armature = rigs.build([*rigs.BODY, *LOOSE_BONES])
    rigs.key_rotations(armature.pose.bones["Spine"], {1: (0, 0, 0), 50: (0.5, 0.2, 0)})
    body = rigs.skin(armature, [*rigs.BODY_NAMES, "Bag"], vertices=10_000)
    body.vertex_groups.new(name="Marker")
    return armature


@pytest.mark.parametrize("route", ["curves", "isolated", "in_scene"])
def test_the_steps_give_the_viewports_motion_on_the_skinned_bones(rig, route):
    if route == "isolated":
        rigs.constrain(rig.pose.bones["Head"], "LIMIT_ROTATION", use_limit_x=True)
    if route == "in_scene":
        bpy.app.handlers.frame_change_post.append(lambda *_: None)
    results = []

    def job():
        results.extend((yield from RigHandle.of(bpy.context, rig).sample(Progress())))

    for _ in job():
        bpy.context.scene.frame_set(7)  # as a user may, between two steps
    clip, frames = results
    assert frames == (1, 50)
    assert set(clip.skeleton.names) == {*rigs.BODY_NAMES, "Bag"}
    viewport.assert_exact(rig, clip)


def test_deleting_the_rig_while_its_skin_is_read_cancels(rig, monkeypatch):
    readers = []

    class WatchedReader(rig_handle.SkinReader):
        def advance(self, seconds):
            readers.append(self)
            return super().advance(seconds)

    monkeypatch.setattr(rig_handle, "SkinReader", WatchedReader)
    steps = RigHandle.of(bpy.context, rig).sample(Progress())
    while not readers:
        next(steps)
    bpy.data.objects.remove(rig)
    with pytest.raises(Cancelled, match="deleted"):
        list(steps)


@pytest.fixture
def dense_rig(rig, monkeypatch):
    """The rig with its outline not yet read, and a list of how many vertices each read takes."""
    reads, read = [], mesh_outline.heaviest_bones

    def counted(mesh, armature_rig, vertices):
        reads.append(len(vertices))
        return read(mesh, armature_rig, vertices)

    monkeypatch.setattr(mesh_outline, "_outlines", {})
    monkeypatch.setattr(mesh_outline, "heaviest_bones", counted)
    return RigHandle.of(bpy.context, rig), reads


@pytest.mark.parametrize("wanted", ["sample", "target"])
def test_the_meshs_shape_is_read_a_part_at_a_time(rig, dense_rig, wanted):
    (handle, reads), results, most = dense_rig, [], 0

    def job():
        if wanted == "sample":
            results.append((yield from handle.sample(Progress()))[0].skeleton)
        else:
            results.append((yield from handle.target()).body)
        yield

    for _ in job():
        most = max(most, sum(reads))
        reads.clear()
    assert 0 < most < 2500
    shape, whole = results[0].shape, sample(rig).skeleton.shape
    assert shape.skin.keys() == whole.skin.keys()
    assert all(np.allclose(shape.skin[name], whole.skin[name]) for name in whole.skin)
