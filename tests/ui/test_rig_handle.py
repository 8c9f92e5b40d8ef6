"""Sampling in the panel's short steps gives the motion that the viewport shows."""

import bpy
import pytest

from animatica import Progress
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
