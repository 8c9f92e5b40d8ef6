"""Clips and skeletons: what they refuse, and what slicing, resampling and transforms keep."""

import numpy as np
import pytest

from animatica import AnimaticaError, Clip, Skeleton, read, write
from animatica.body.hierarchy import rebuild_hierarchy
from animatica.motion import quat, rigid, space
from animatica.motion.filters import gaussian_filter
from animatica.motion.resample import resample
from animatica.synthesis import example_walk

from ..support.clips import random_clip

ONE_JOINT = Skeleton(["a"], [-1], [[0, 0, 0]])


@pytest.mark.parametrize(
    ("names", "parents", "message"),
    [
        ("ab", [-1, -1], "one root"),
        ("ab", [1, -1], "before its parent"),
        ("aa", [-1, 0], "'a' occurs twice"),
        (["a", ""], [-1, 0], "needs a name"),
        ("", [], "at least one joint"),
        ([str(n) for n in range(5000)], range(-1, 4999), "over the limit"),
    ],
)
def test_invalid_skeletons_are_refused(names, parents, message):
    with pytest.raises(AnimaticaError, match=message):
        Skeleton(names, parents, np.zeros((len(names), 3)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rotations": np.zeros((2, 1, 4))}, r"rotations\[0\]\[0\] is all zeros"),
        ({"rotations": np.ones((2, 2, 4))}, "must be N x 1 x 4 numbers, not 2 x 2 x 4"),
        ({"root_positions": [[0, 0, 0], [0, np.nan, 0]]}, r"root_positions\[1\]\[1\] is nan"),
        ({"root_positions": [[0, 0, 0]]}, "must be 2 x 3"),
        ({"fps": 0}, "frame rate"),
        ({"fps": float("nan")}, "frame rate"),
    ],
)
def test_invalid_clips_are_refused(changes, message):
    with pytest.raises(AnimaticaError, match=message):
        Clip(ONE_JOINT, quat.identity(2, 1), np.zeros((2, 3)), 30).replace(**changes)


def test_a_clip_cannot_be_changed_from_inside_or_outside():
    root = np.zeros((2, 3))
    clip = Clip(ONE_JOINT, 2 * quat.identity(2, 1), root, 30)
    root[0] = 1
    assert not clip.root_positions.any()
    assert (clip.rotations == quat.IDENTITY).all()
    for array in (clip.rotations, clip.root_positions, clip.skeleton.offsets):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_slicing_thins_and_divides_the_rate():
    clip = random_clip(1, frames=30)
    assert (len(clip[5::3]), clip[5::3].fps) == (9, 10)
    assert np.array_equal(clip[5::3].rotations, clip.rotations[5::3])


@pytest.mark.parametrize(("fps", "frames"), [(60, 61), (24, 25), (30000 / 1001, 30), (10, 11)])
def test_resampling_keeps_the_timing(fps, frames):
    time = np.arange(31) / 30
    clip = Clip(ONE_JOINT, quat.about([0, 1, 0], 6 * time[:, None]), np.outer(time, [2, 0, 0]), 30)
    again, time = resample(clip, fps), np.arange(frames) / fps
    assert np.allclose(again.root_positions[:, 0], 2 * time)
    assert np.allclose(again.rotations[:, 0, 1], np.sin(3 * time))


def test_sign_continuity():
    turning = quat.about([0, 0, 1], np.linspace(0, 12, 40))
    signs = np.random.default_rng(0).choice([-1, 1], (40, 1))
    assert np.array_equal(quat.continuous(turning * signs), turning)


def test_smoothing_keeps_a_line_and_removes_a_tremble():
    line = np.linspace(0, 5, 50)
    assert np.allclose(gaussian_filter(line, 3), line)
    assert np.abs(gaussian_filter(line + (-1.0) ** np.arange(50), 3) - line)[10:-10].max() < 0.01


def test_a_skeleton_keeps_its_roles_when_it_is_turned_or_refitted():
    clip, roles = random_clip(0, joints=4), {"hips": "joint1"}
    clip = clip.replace(skeleton=clip.skeleton.with_roles(roles))
    assert space.transformed(clip, space.upright_rotation("z"), 2.0).skeleton.roles == roles
    longer = rigid.from_local(clip.skeleton, clip.rotations, 2 * clip.local_offsets(), 30)
    assert not longer.skeleton.matches(clip.skeleton)
    assert longer.skeleton.roles == roles


@pytest.mark.parametrize("use", [lambda c: c[3], lambda c: c[[1, 2]], list, np.asarray])
def test_a_clip_is_no_sequence_of_frames(use):
    with pytest.raises(TypeError, match=r"a slice of frames.*clip\[n:n \+ 1\]") as caught:
        use(random_clip(0, frames=9))
    assert isinstance(caught.value, AnimaticaError)


def test_a_new_root_keeps_the_clips_other_fields(tmp_path):
    write(example_walk(seconds=1), tmp_path / "a.json", duration_frames=77)
    clip = read(tmp_path / "a.json", root="Spine")
    assert (clip.skeleton.names[0], clip.duration_frames) == ("Spine", 77)
    roles = {"head": "Head", "neck": "", "spine": "Spine"}
    upper = rebuild_hierarchy(
        clip.replace(skeleton=clip.skeleton.with_roles(roles)), "Neck", ["Neck", "Head"]
    )
    assert upper.skeleton.roles == {"head": "Head", "neck": ""}
