import json
import re
import tarfile

import bpy
import numpy as np
import pytest

from animatica import AnimaticaError, Skeleton, read, write
from animatica.formats.options import UNITS
from animatica.motion import quat, space
from animatica.synthesis import example_walk

from ..support import viewport
from ..support.clips import max_joint_distance

WALK = example_walk(seconds=1)
THREE_JOINTS = """HIERARCHY
ROOT Hips
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation
  JOINT Spine
  {
    OFFSET 0 0.5 0.1
    CHANNELS 3 Zrotation Xrotation Yrotation
    JOINT Head
    {
      OFFSET 0.2 0.4 0
      CHANNELS 3 Zrotation Xrotation Yrotation
      End Site
      {
        OFFSET 0 0.2 0
      }
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.0333333
1.5 2 3 30 40 50 30 40 50 30 40 50
1.5 2 4 30 40 55 30 45 50 35 40 50
"""


@pytest.fixture
def bvh(tmp_path):
    """A function that reads text or bytes as a BVH file."""

    def read_content(content, **options):
        (tmp_path / "a.bvh").write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / "a.bvh", **options)

    return read_content


def bvh_text(clip, tmp_path, **options):
    write(clip, tmp_path / "written.bvh", **options)
    return (tmp_path / "written.bvh").read_text(encoding="utf-8")


def blenders_positions(path, names, frames):
    """World positions (T, J, 3) of the named joints, as Blender's importer reads the file."""
    bpy.ops.import_anim.bvh(filepath=str(path))
    return viewport.bone_matrices(bpy.context.object, [frame + 1 for frame in frames], names)[
        ..., :3, 3
    ]


def test_per_joint_channel_orders_are_read_as_blender_reads_them(scene, bvh, tmp_path):
    clip = bvh(THREE_JOINTS, units="m")
    assert np.allclose(
        clip.positions(),
        blenders_positions(tmp_path / "a.bvh", clip.skeleton.names, [0, 1]),
        atol=1e-5,
    )


REAL_FILES = {  # units, up, joints, frames, fps
    "100style_skeleton_locomotion": ("cm", "y", 23, 2540, 30),
    "bandai_kick": ("cm", "y", 21, 358, 30),
    "bandai_walk": ("cm", "y", 21, 195, 30),
    "boxing_frame_count_mismatch": ("cm", "y", 21, 3070, 100),
    "brekel_kinect": ("cm", "y", 49, 120, 30),
    "cmu_01_01_jumps": ("cmu", "y", 31, 2751, 120),
    "cmu_05_03_dance": ("cmu", "y", 31, 434, 120),
    "cmu_12_01_walk": ("cmu", "y", 31, 523, 120),
    "cmu_85_02_flip_daz": ("cm", "y", 43, 810, 120),
    "cmu_jumping_jacks_hipknee": ("cmu", "y", 31, 125, 30),
    "elephant_quadruped": ("m", "y", 40, 201, 30),
    "inches_jump_roll": ("in", "y", 25, 429, 120),
    "lafan1_fall_and_get_up": ("cm", "y", 22, 3066, 30),
    "makehuman_walk_zup": ("dm", "z", 75, 14, 24),
    "metres_spin_tabs": ("m", "y", 15, 214, 30),
    "mixamo_walk_in_circle": ("cm", "y", 65, 753, 60),
    "mocopi": ("cm", "y", 27, 538, 50),
    "neural_raw_output": ("cmu", "y", 31, 48, 30),
    "xia_run_angry": ("cmu", "y", 31, 140, 120),
    "xsens_names_short": ("cm", "y", 23, 61, 120),
    "zup_dab": (None, "z", 27, 339, 30),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_agree_with_blenders_importer_and_stand_at_human_size(
    scene, data, tmp_path, name
):
    units, up, *facts = REAL_FILES[name]
    clip = read(path := data / f"bvh/{name}.bvh")
    assert [len(clip.skeleton), len(clip), clip.fps] == facts
    assert any(
        note.startswith(f"Inferred units of {units or '0.037'}") and f"{up.upper()} up" in note
        for note in clip.notes
    )
    assert 1.2 < np.quantile(np.ptp(clip.positions()[..., 1], axis=1), 0.8) < 2

    head, rows = re.split(r"(?<=Frame Time:)", path.read_text().strip())
    step, _, rows = rows.partition("\n")
    head, rows = head + step, rows.strip()
    frames = np.linspace(0, len(rows.splitlines()) - 1, 6).astype(int)
    (tmp_path / "some.bvh").write_text(
        "\n".join([head, *(rows.splitlines()[frame] for frame in frames)])
    )
    metres = UNITS.get(units, 0.037)
    ours = read(path, units=metres, up="y", keep_first_frame=True)
    theirs = blenders_positions(tmp_path / "some.bvh", ours.skeleton.names, range(6)) * metres
    assert np.abs(ours.positions()[frames] - theirs).max() < 1e-4


@pytest.mark.extras
@pytest.mark.parametrize(
    "name", ["cmu_05_03_dance", "lafan1_fall_and_get_up", "mixamo_walk_in_circle"]
)
@pytest.mark.filterwarnings("ignore")
def test_pybvh_reads_our_input_and_our_output_alike(data, tmp_path, name):
    import pybvh

    clip = read(data / f"bvh/{name}.bvh", keep_first_frame=True)
    write(clip, tmp_path / "a.bvh", units=REAL_FILES[name][0])
    for path in (data / f"bvh/{name}.bvh", tmp_path / "a.bvh"):
        theirs = pybvh.read_bvh_file(path).joint_positions() * UNITS[REAL_FILES[name][0]]
        assert np.abs(theirs - clip.positions()).max() < 1e-4


@pytest.mark.parametrize("units", ["m", "dm", "cm", "mm", "in", "cmu"])
@pytest.mark.parametrize("up", ["y", "z"])
def test_units_and_up_are_inferred(bvh, tmp_path, units, up):
    lying = space.transformed(WALK, quat.inv(space.upright_rotation(up)))
    assert max_joint_distance(WALK, bvh(bvh_text(lying, tmp_path, units=units))) < 1e-5


def test_a_z_up_motion_on_a_y_up_rest_pose_keeps_it_standing(bvh, tmp_path):
    clip = bvh(bvh_text(space.turned(WALK, quat.inv(space.upright_rotation("z"))), tmp_path))
    assert max_joint_distance(WALK, clip) < 1e-5
    assert np.allclose(clip.skeleton.offsets[clip.skeleton.index("Neck")], WALK.skeleton.offsets[3])


@pytest.mark.parametrize("way", [-1, 1])
def test_lying_on_the_floor_is_not_another_up_axis(bvh, tmp_path, way):
    still = WALK.replace(root_positions=np.tile([0, 0, -0.25 * way], (30, 1)))
    lying = space.turned(still, quat.about([1, 0, 0], way * np.pi / 2))
    assert max_joint_distance(lying, bvh(bvh_text(lying, tmp_path))) < 1e-5


def test_a_take_that_only_lies_is_y_up_whichever_way_it_points(data, bvh, tmp_path):
    with tarfile.open(data / "library/starter.tar.xz") as archive:
        member = next(m for m in archive if m.name.endswith("Male1_A9_LieDown.bvh"))
        content = archive.extractfile(member).read()
    lying = bvh(content, up="y")
    assert lying.positions()[..., 1].max() < 0.3
    assert max_joint_distance(lying, bvh(content)) == 0
    for quarters in range(1, 4):
        turned = space.turned(lying[::20], quat.about([0, 1, 0], quarters * np.pi / 2))
        assert max_joint_distance(turned, bvh(bvh_text(turned, tmp_path))) < 1e-5


def test_an_inserted_first_frame_is_dropped_unless_kept(bvh, tmp_path):
    text = bvh_text(
        WALK.replace(rotations=np.concatenate([quat.identity(1, 21), WALK.rotations[1:]])), tmp_path
    )
    assert max_joint_distance(WALK[1:], bvh(text)) < 1e-5
    note = bvh(text).notes[-1]
    assert (note.code, note.options) == ("first_frame_dropped", ("keep_first_frame",))
    assert "Dropped frame 0" in note
    assert len(bvh(text, keep_first_frame=True)) == 30


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_wrapper_root_and_unused_position_channels_are_dropped(bvh, tmp_path, everywhere):
    skeleton = Skeleton(
        ("Root", *WALK.skeleton.names),
        [-1, *(p + 1 for p in WALK.skeleton.parents)],
        np.vstack([(0, 0, 0), WALK.skeleton.offsets]),
    )
    offsets = np.concatenate([np.zeros((30, 1, 3)), WALK.local_offsets()], axis=1)
    offsets[:, 2 :: 1 if everywhere else 3] += 1.1e-6
    rotations = np.concatenate([quat.identity(30, 1), WALK.rotations], axis=1)
    text = bvh_text(
        WALK.replace(
            skeleton=skeleton,
            rotations=rotations,
            root_positions=offsets[:, 0],
            translations=offsets,
        ),
        tmp_path,
    )
    assert ("CHANNELS 3" in text) != everywhere
    clip = bvh(text)
    assert (clip.skeleton.names[0], clip.translations) == ("Hips", None)
    assert max_joint_distance(WALK, clip) < 1e-4


SAVED_FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 bare": lambda text: text.encode("utf-16-le"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: re.sub(" +", "\t", text),
    "lower case": lambda text: re.sub(
        r"\b(?!Hips|Spine|Head)\w+", lambda word: word[0].lower(), text
    ),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "no last line end": str.strip,
    "count too low": lambda text: text.replace("Frames: 2", "Frames: 1"),
    "count too high": lambda text: text.replace("Frames: 2", "Frames: 999999999999"),
    "no end site": lambda text: re.sub(r"End Site[^}]*}", "", text),
    "braces inline": lambda text: re.sub(r"\s*\{", " {", text),
    "decimal commas": lambda text: text.replace(".", ","),
    "exponents": lambda text: text.replace("30 ", "3.0E+01 "),
    "comments": lambda text: "# made by hand\n" + text + "# the end\n",
    "wrapped rows": lambda text: text.replace(" 30 45", "\n30 45").replace(
        "3 30 40 50 ", "3 30 40 50\n"
    ),
}


@pytest.mark.parametrize("how", SAVED_FORMS)
def test_other_encodings_and_layouts_give_the_same_clip(bvh, how):
    clip, clean = bvh(SAVED_FORMS[how](THREE_JOINTS)), bvh(THREE_JOINTS)
    assert (len(clip), clip.fps, max_joint_distance(clean, clip)) == (2, 30, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["左腕", "脊柱 左", "Спина", "척추", "ÄÖÜ", "rig:Spine 1", "ظهر"])
def test_unicode_names_are_read_exactly(bvh, name, encoding):
    clip = bvh(THREE_JOINTS.replace("Spine", name).encode(encoding))
    assert clip.skeleton.names[1] == name
    assert "legacy_encoding" not in {note.code for note in clip.notes}


def test_windows_1252_names_are_read_exactly(bvh):
    assert bvh(THREE_JOINTS.replace("Spine", "épine").encode("cp1252")).skeleton.names[1] == "épine"


@pytest.mark.parametrize("brace", ["\n  {", " {"])
@pytest.mark.parametrize(
    ("first", "second", "encoding"),
    [
        ("左腕", "右腕", "cp932"),
        ("ボーン 1", "マント", "cp932"),  # their second bytes are braces
        ("脊柱 左", "脊柱 右", "gbk"),
        ("Спина", "Шея", "cp1251"),
        ("척추", "머리", "cp949"),
    ],
)
def test_other_code_pages_open_with_distinct_names_and_a_note(bvh, first, second, encoding, brace):
    text = THREE_JOINTS.replace("Spine\n  {", first + brace).replace("Head", second)
    clip = bvh(text.encode(encoding))
    assert np.array_equal(clip.positions(), bvh(THREE_JOINTS).positions())
    assert clip.notes[0].code == "legacy_encoding"
    assert clip.notes[0].joints == clip.skeleton.names[1:]


@pytest.mark.parametrize("encoding", ["cp932", "gbk"])
def test_full_width_spaces_and_named_end_sites_open_in_other_code_pages(bvh, encoding):
    text = THREE_JOINTS.replace("End Site", "End Site ボーン")
    text = text.replace("  ", "\N{IDEOGRAPHIC SPACE}")
    assert np.array_equal(bvh(text.encode(encoding)).positions(), bvh(THREE_JOINTS).positions())


def test_repeated_and_unwritable_names_are_changed_with_a_note(bvh, tmp_path):
    assert bvh(THREE_JOINTS.replace("Head", "Spine")).skeleton.names == (
        "Hips",
        "Spine",
        "Spine.001",
    )
    assert (
        "'my spine' changed"
        in write(bvh(THREE_JOINTS.replace("Spine", "my spine")), tmp_path / "b.bvh")[-1]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (THREE_JOINTS[:-9], "line 25 has 9 values, not 12; is the file cut short"),
        (THREE_JOINTS[:200], "line 10.*cut short"),
        (THREE_JOINTS.replace("Frames: 2", "Frames: 90")[:-2], "cut short at line 25"),
        (THREE_JOINTS.replace("55", "5x5"), "line 25: '5x5' is not a usable number"),
        (THREE_JOINTS.replace("55", "nan"), "NaN or infinity in 'Hips' at frame 1; fill it"),
        (THREE_JOINTS.replace("0.4", "wide"), "line 12: 'WIDE'|line 12: 'wide'"),
        (THREE_JOINTS.replace("CHANNELS 6", "CHANNELS 5"), "line 5: joint 'Hips' does not list 5"),
        (THREE_JOINTS.replace("0.0333333", "0"), "Frame Time.*--source-fps"),
        (THREE_JOINTS[: THREE_JOINTS.index("1.5 2 3")], "no frames"),
        ("ROOT a {" + "JOINT b {" * 9000, "over the limit"),
        ("<html>", "not a BVH file"),
    ],
    ids=range(11),
)
def test_a_malformed_file_gives_the_line_and_the_cause(bvh, text, message):
    with pytest.raises(AnimaticaError, match=message):
        bvh(text)


@pytest.mark.parametrize(
    ("step", "fps"),
    [
        (".0083333", 120),
        ("0.033", 30),
        ("0.033367", 30 / 1.001),
        ("0.008", 125),
        ("0.0417", 24),
        ("0.08", 12.5),
    ],
)
def test_a_rounded_frame_time_gives_the_intended_rate(bvh, step, fps):
    assert bvh(THREE_JOINTS.replace("0.0333333", step)).fps == pytest.approx(fps, rel=1e-12)


def test_written_euler_curves_are_continuous(tmp_path):
    spin = WALK.rotations.copy()
    spin[:, 0] = quat.about([0, 1, 0], np.linspace(0, 4 * np.pi, 30))
    rows = bvh_text(WALK.replace(rotations=spin), tmp_path).splitlines()[-30:]
    assert np.abs(np.diff(np.loadtxt(rows), axis=0)).max() < 45


@pytest.mark.parametrize("word", ["1.2.3", "-", ".", "1-2", "12345.6789.1", "1_0", "4/2", "1:"])
def test_a_value_that_only_resembles_a_number_is_refused(bvh, word):
    with pytest.raises(AnimaticaError, match=f"line 25: '{word}' is not a usable number"):
        bvh(THREE_JOINTS.replace("55", word))


def test_soma_rests_in_a_t_pose_once_read(data, tmp_path):
    write(read(data / "kimodo/golden/soma_output.bvh"), tmp_path / "r.json")
    rest = read(tmp_path / "r.json").skeleton.rest_positions
    published = json.loads((data / "kimodo/skeletons/somaskel77.json").read_text())[
        "rest_positions"
    ]
    assert np.abs(rest - rest[0] - published).max() < 3e-4
