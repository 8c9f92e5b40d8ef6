"""Every format out and in again, and every parser on damaged files."""

import io
import os
import random
import re
import tracemalloc
import zipfile

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, read, retarget, write
from animatica.body.standard import G1, SMPLX22, SMPLX52, SOMA30, SOMA77
from animatica.motion import quat
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance, random_clip, random_g1_motion, random_motion_on


def assert_same(again, clip, within=1e-5):
    assert (len(again), again.fps) == (len(clip), pytest.approx(clip.fps, rel=1e-6))
    assert max_joint_distance(clip, again) < within
    columns = [again.skeleton.index(name) for name in clip.skeleton.names]
    assert (
        quat.angle(quat.mul(again.world()[1][:, columns], quat.inv(clip.world()[1]))).max()
        < 10 * within
    )


def varied_clip(seed):
    """A random clip at one of six rates. For odd seeds, a large skeleton's last joint slides."""
    clip = random_clip(seed, fps=[30, 24, 120, 30000 / 1001, 12.5, 7][seed % 6])
    if seed % 2 and len(clip.skeleton) > 5:
        offsets = clip.local_offsets()
        offsets[:, -1] += np.linspace(0, 0.1, len(clip))[:, None]
        clip = clip.replace(translations=offsets)
    return clip


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("name", ["a.bvh", "a.gltf", "a.glb"])
def test_any_skeleton_round_trips(tmp_path, name, seed):
    clip = varied_clip(seed)
    write(clip, tmp_path / name)
    assert_same(read(tmp_path / name, **{"units": "cm"} if name == "a.bvh" else {}), clip)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("a.fbx", 4),
        *(pytest.param(*case, marks=pytest.mark.extras) for case in (("a.usd", 1), ("a.usdz", 2))),
        ("a.blend", 9),
    ],
)
def test_any_skeleton_round_trips_through_blender(tmp_path, name, seed):
    clip = varied_clip(seed)
    write(clip, tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    again = read(tmp_path / name)
    if bpy.app.version < (4, 3) and ".usd" in name:  # that wheel has no `pxr`
        assert "cannot tell a USD's rate" in again.notes[-1]
        again = again.replace(fps=clip.fps)
    assert_same(again, clip, within=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "skeleton", "options"),
    [
        ("a.npz", SMPLX22, {}),
        ("a.npz", SMPLX52, {"up": "y"}),
        *(("a.npz", skeleton, {"format": "kimodo"}) for skeleton in (SOMA30, SOMA77, SMPLX22, G1)),
        ("a.bvh", SOMA77, {"format": "soma-bvh"}),
        ("a.bvh", SOMA77, {"format": "soma-bvh", "standard_tpose": True, "units": "m"}),
    ],
)
def test_fixed_skeletons_round_trip(tmp_path, name, skeleton, options, seed):
    clip = random_motion_on(skeleton, seed)
    write(clip, tmp_path / name, **options)
    again = read(tmp_path / name)
    assert_same(again, clip)
    assert again.skeleton.matches(skeleton)


@pytest.mark.parametrize("rest_zero", [False, True])
@pytest.mark.parametrize("order", ["wxyz", "xyzw"])
def test_g1_motion_round_trips(tmp_path, order, rest_zero):
    clip = random_g1_motion(1)
    notes = write(clip, tmp_path / "a.csv", quat_order=order, rest_zero=rest_zero)
    # Random poses are on the hinges and within their limits, but no robot could hold them.
    unholdable = {"hinge_speed_exceeded", "robot_self_collision", "under_floor"}
    assert {note.code for note in notes} <= unholdable
    assert_same(read(tmp_path / "a.csv", rest_zero=rest_zero), clip)


def test_a_fixed_skeleton_survives_a_format_that_reorders_it(tmp_path):
    write(clip := random_motion_on(SOMA30, 0), tmp_path / "a.glb")
    write(read(tmp_path / "a.glb"), tmp_path / "a.npz", format="kimodo")
    assert_same(read(tmp_path / "a.npz"), clip)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.npz", {}, "holds only humanoids"),
        ("a.csv", {}, "holds only humanoids"),
        ("a.bvh", {"format": "glb"}, "needs the extension .glb"),
        ("a.bvh", {"format": "mdl"}, "no format 'mdl'"),
        ("a.glb", {"units": "mm"}, "units is for the format 'bvh'"),
    ],
)
def test_what_cannot_be_written_says_why(tmp_path, name, options, message):
    with pytest.raises(AnimaticaError, match=message):
        write(random_clip(0), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_sliding_that_blenders_fbx_importer_ignores_is_noted(tmp_path):
    write(clip := varied_clip(3), tmp_path / "a.fbx")
    again = read(tmp_path / "a.fbx")
    assert again.fps == pytest.approx(clip.fps, rel=1e-6)
    assert again.notes == (
        f"Blender's FBX importer ignores the sliding of {clip.skeleton.names[-1]!r}",
    )
    assert max_joint_distance(clip.replace(translations=None), again) < 1e-4


def test_several_clips_become_numbered_files(tmp_path):
    write([random_motion_on(SMPLX22, 0, 5), random_motion_on(SMPLX22, 1, 7)], tmp_path / "take.npz")
    assert [len(read(tmp_path / f"take_0{number}.npz")) for number in range(2)] == [5, 7]


ODD_VALUES = [
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"9" * 18,
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"true",
    b"0.5",
    b"\xff\x00",
    b"",
]


def mutated(data, rng):
    """The bytes with one random fault: cut short, a byte or a span changed, or an odd value."""
    start = rng.randrange(len(data))
    kind = rng.randrange(5)
    if kind == 0:
        return data[:start]
    if kind == 1:
        return data[:start] + bytes([rng.randrange(256)]) + data[start + 1 :]
    if kind == 2:
        return data[:start] + data[rng.randrange(len(data)) :]
    value = rng.choice(list(re.finditer(rb'-?\d[\d.]*|"\w+"|\[[^][]*\]|[A-Z]{4,}', data)))
    return data[: value.start()] + rng.choice(ODD_VALUES) + data[value.end() :]


def with_one_member_mutated(data, rng):
    """The zip with one file in it mutated. Its checksum would catch damage to the zip itself."""
    source, buffer = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    victim = rng.choice(source.namelist())
    with zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, mutated(source.read(name), rng) if name == victim else source.read(name)
            )
    return buffer.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "clip", "options"),
    [
        *((f"a.{kind}", varied_clip(3)[:4], {}) for kind in ("json", "bvh", "gltf", "glb")),
        ("a.bvh", example_walk(seconds=0.2), {}),
        ("a.npz", random_motion_on(SMPLX52, 0, 3), {}),
        ("a.npz", random_motion_on(SOMA30, 0, 3), {"format": "kimodo"}),
        ("a.csv", random_g1_motion(0, 3), {}),
    ],
)
def test_a_damaged_file_gives_a_clip_or_our_own_error(tmp_path, name, clip, options):
    write(clip, path := tmp_path / name, **options)
    data, rng, refused = path.read_bytes(), random.Random(0), 0
    tracemalloc.start()
    for number in range(int(os.environ.get("ANIMATICA_MUTATIONS", 120))):
        path.write_bytes(
            (with_one_member_mutated if name == "a.npz" and number % 4 else mutated)(data, rng)
        )
        try:
            assert np.isfinite(read(path).positions()).all()
        except AnimaticaError:
            refused += 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refused > 10
    assert peak < 100 << 20


@pytest.mark.parametrize("suffix", ["bvh", "npz"])
@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("kaykit_knight.glb", "Sit_Chair_Idle"),
        ("kaykit_knight.glb", "Lie_Idle"),
        ("quaternius/animation_library.gltf", "Swim_Fwd_Loop"),
    ],
)
def test_sitting_lying_and_swimming_come_back_the_same_way_up(data, tmp_path, name, action, suffix):
    clip = retarget(read(data / "characters" / name, action=action), "smplx")
    assert clip.positions()[..., 1].min() > -0.05
    write(clip, tmp_path / f"a.{suffix}")
    assert max_joint_distance(read(tmp_path / f"a.{suffix}"), clip) < 1e-4
