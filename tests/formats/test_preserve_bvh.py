"""BVH files that are written with `preserve`, judged by their text and by Blender's importer."""

import re

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, cleanup, generate, read, write
from animatica.motion import euler, quat
from animatica.synthesis import example_walk

from ..support import people, viewport
from ..support.clips import max_joint_distance

WALK = example_walk(seconds=2)


def sections(path):
    """A file's text up to its frames, the joint and channel of each column, and the numbers."""
    head, frames = re.split(r"(?<=Frame Time:)", path.read_text("latin-1"))
    step, *rows = frames.strip().splitlines()
    found = re.findall(r"(?:ROOT|JOINT)\s+(\S+)[^}]*?CHANNELS\s+\d([^\n]*)", head)
    columns = [(joint, channel) for joint, channels in found for channel in channels.split()]
    return head + step, columns, np.loadtxt(rows, ndmin=2)


def studio_file(path, wrapper_travels=False):
    """The walk as a studio might have it: Z up, inches, a wrapper, XZY, spun angles, a T-pose."""
    to_z_up, skeleton = quat.about((1, 0, 0), np.pi / 2), WALK.skeleton

    def block(joint):
        offset = " ".join(
            f"{v:.4f}" for v in quat.rotate(to_z_up, skeleton.offsets[joint]) / 0.0254
        )
        position = "6 Xposition Yposition Zposition" if joint == 0 else "3"
        inner = (
            "".join(map(block, skeleton.children[joint]))
            or "End Site\r\n{\r\nOFFSET 0 0 2\r\n}\r\n"
        )
        return (
            f"JOINT {skeleton.names[joint]}\r\n{{\r\nOFFSET {offset}\r\n"
            f"CHANNELS {position} Xrotation Zrotation Yrotation\r\n{inner}}}\r\n"
        )

    def depth_first(joint):
        return [joint, *(j for child in skeleton.children[joint] for j in depth_first(child))]

    rotations = quat.mul(quat.mul(to_z_up, WALK.rotations), quat.inv(to_z_up))[:, depth_first(0)]
    angles = np.degrees(euler.curves(rotations, "XZY")) * [1, -1, 1] + [540, 180, -180]
    hips = quat.rotate(to_z_up, WALK.root_positions) / 0.0254
    wrapper = np.zeros((len(WALK), 6))
    if wrapper_travels:
        wrapper[:, 1] = np.linspace(hips[0, 1], hips[-1, 1], len(WALK))
    rows = np.hstack([wrapper, hips - wrapper[:, :3], angles.reshape(len(WALK), -1)])
    calibration = np.hstack([rows[0, :9], np.zeros(rows.shape[1] - 9)])
    lines = ["\t".join(f"{v:.4f}" for v in row) for row in (calibration, *rows)]
    path.write_bytes(
        (
            "HIERARCHY\r\nROOT Reference\r\n{\r\nOFFSET 0 0 0\r\n"
            "CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\r\n"
            f"{block(0)}}}\r\nMOTION\r\nFrames: {len(lines)}\r\nFrame Time: .0333333\r\n"
            + "\r\n".join(lines)
        ).encode()
    )
    return path


def with_bent_arm(clip, frames=slice(10, 20)):
    rotations, arm = clip.rotations.copy(), clip.skeleton.index("LeftLowerArm")
    rotations[frames, arm] = quat.mul(quat.about((0, 1, 0), 0.3), rotations[frames, arm])
    return clip.replace(rotations=rotations)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_unchanged_file_comes_back_byte_for_byte(tmp_path, encoding):
    source = studio_file(tmp_path / "in.bvh")
    source.write_bytes(source.read_bytes().decode().encode(encoding))
    write(read(source), tmp_path / "out.bvh", preserve=True)
    assert (tmp_path / "out.bvh").read_bytes() == source.read_bytes()


def test_only_edited_values_change_and_they_stay_on_their_branch(tmp_path):
    source, output = studio_file(tmp_path / "in.bvh"), tmp_path / "out.bvh"
    edited = with_bent_arm(read(source))
    notes = write(edited, output, preserve=True)
    (head, columns, old), (new_head, _, new) = sections(source), sections(output)
    rows, changed = np.nonzero(old != new)
    assert head == new_head
    assert set(rows) == set(range(11, 21))  # after the calibration frame
    assert {columns[column][0] for column in changed} == {"LeftLowerArm"}
    assert np.abs(old - new).max() < 40
    assert max_joint_distance(edited, read(output)) < 1e-5
    assert not {"first_frame_dropped", "root_chosen"} & {note.code for note in notes}


@pytest.mark.parametrize("wrapper_travels", [False, True])
def test_a_new_take_has_its_root_motion_where_the_input_had_it(tmp_path, scene, wrapper_travels):
    source, output = studio_file(tmp_path / "in.bvh", wrapper_travels), tmp_path / "out.bvh"
    (take,) = generate(read(source), duration_frames=100, seed=1)
    write(take, output, preserve=source)
    (head, _, old), (new_head, _, new) = sections(source), sections(output)
    assert new_head == head.replace(f"Frames: {len(old)}", "Frames: 101")
    assert np.array_equal(new[0], old[0])
    assert np.abs(np.diff(new[1:, 9:], axis=0)).max() < 40
    assert np.abs(new[1, 12:] - old[1, 12:]).max() < 90
    travel = np.linalg.norm(take.root_positions[-1] - take.root_positions[0]) / 0.0254
    assert np.ptp(new[1:, 1]) == pytest.approx(travel * wrapper_travels, abs=2)
    bpy.ops.import_anim.bvh(
        filepath=str(output), axis_up="Z", axis_forward="Y", global_scale=0.0254
    )
    shown = viewport.bone_matrices(bpy.context.object, range(2, 102), take.skeleton.names)
    assert np.abs(shown[..., :3, 3] - take.positions()).max() < 1e-3


def test_a_part_and_another_rate_keep_the_calibration_frame(tmp_path):
    source, output = studio_file(tmp_path / "in.bvh"), tmp_path / "out.bvh"
    write(read(source, frames=(5, 24)), output, preserve=True)
    assert np.array_equal(sections(output)[2], sections(source)[2][[0, *range(6, 26)]])
    write(read(source), output, preserve=True, fps=60)
    assert np.array_equal(sections(output)[2][1::2], sections(source)[2][1:])
    write(read(source), tmp_path / "plain.bvh", fps=60)
    assert max_joint_distance(read(tmp_path / "plain.bvh"), read(output)) < 1e-4


def test_a_filled_dropout_replaces_only_its_frames(tmp_path):
    source, output = studio_file(tmp_path / "in.bvh"), tmp_path / "out.bvh"
    lines = source.read_bytes().split(b"\r\n")
    fields = lines[-20].split(b"\t")
    lines[-20] = b"\t".join([*fields[:-1], b"-1.#IND00"])
    source.write_bytes(b"\r\n".join(lines))
    write(cleanup.clean(read(source, allow_missing=True)), output, preserve=True)
    assert np.isfinite(sections(output)[2]).all()
    assert output.read_bytes().split(b"\r\n")[:-30] == lines[:-30]


def test_motion_that_a_joint_has_no_channel_for_is_named(tmp_path):
    source = tmp_path / "hinge.bvh"
    source.write_text(
        "HIERARCHY\nROOT A\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n"
        "JOINT B\n{\nOFFSET 0 1 0\nCHANNELS 1 Xrotation\n"
        "JOINT C\n{\nOFFSET 0 1 0\nCHANNELS 0\n}\n}\n}\n"
        "MOTION\nFrames: 2\nFrame Time: 0.1\n0 0 0 10\n0 0 0 20\n"
    )
    clip = read(source, units="m", up="y")
    rotations = clip.rotations.copy()
    rotations[:, 1] = quat.about((0, 0, 1), 0.1)
    notes = write(clip.replace(rotations=rotations), tmp_path / "out.bvh", preserve=True)
    assert [(n.code, n.joints) for n in notes] == [("channels_missing", ("C",))]
    assert notes[0].figures["distance_m"] == pytest.approx(0.1, abs=1e-3)


def test_what_cannot_be_preserved_is_refused(tmp_path):
    source = studio_file(tmp_path / "in.bvh")
    for clip, name, options, cause in [
        (WALK, "out.bvh", {}, "not read from a file"),
        (read(source), "out.glb", {}, "name the output .bvh"),
        (read(source), "out.bvh", {"units": "cm"}, "leave out the option units"),
        (read(source), "out.bvh", {"format": "soma-bvh"}, "leave out --format"),
        (read(source), "in.bvh", {}, "this is an input"),
        (
            people.scrambled(read(source, bones="*Leg")),
            "out.bvh",
            {"preserve": source},
            "another skeleton",
        ),
    ]:
        with pytest.raises(AnimaticaError, match=cause):
            write(clip, tmp_path / name, **{"preserve": True} | options)
    assert [path.name for path in tmp_path.iterdir()] == ["in.bvh"]


@pytest.mark.slow
def test_every_real_file_comes_back_byte_for_byte(data, tmp_path):
    files = [*data.glob("bvh/*.bvh"), *data.glob("kimodo/golden/*.bvh")]
    assert len(files) > 20
    for source in files:
        write(read(source), tmp_path / "out.bvh", preserve=True)
        assert (tmp_path / "out.bvh").read_bytes() == source.read_bytes(), source.name


@pytest.mark.slow
def test_every_real_file_differs_after_a_repair_only_where_the_clip_does(data, tmp_path):
    repaired = 0
    for source in sorted(data.glob("bvh/*.bvh")):
        clip, output = read(source), tmp_path / "out.bvh"
        cleaned = cleanup.clean(clip)
        write(cleaned, output, preserve=True)
        (head, columns, old), (new_head, _, new) = sections(source), sections(output)
        assert head == new_head
        touched = (cleaned.rotations != clip.rotations).any(axis=2)
        touched |= (cleaned.local_offsets() != clip.local_offsets()).any(axis=2)
        for row, column in zip(*np.nonzero(old != new), strict=True):
            joint = clip.skeleton.index(columns[column][0])
            assert touched[row - (len(old) - len(clip)), joint], (source.name, columns[column])
        assert max_joint_distance(cleaned, read(output)) < 2e-4, source.name
        repaired += touched.any()
    assert repaired > 5
