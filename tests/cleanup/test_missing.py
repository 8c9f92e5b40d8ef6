"""BVH files with NaN or infinity on some frames."""

import json

import pytest

from animatica import AnimaticaError, check, clean, read, retarget, write
from animatica.cleanup import repair
from animatica.cli import main
from animatica.synthesis import example_walk

from ..support.clips import max_joint_distance

WALK = example_walk(seconds=2)
SPELLINGS = "nan -NaN inf -Infinity -1.#IND00 1.#QNAN0 1.#INF -1.#IND00e+000 -nan(ind) nan(snan)"


def damage(source, path, frames, columns=slice(None), word="nan"):
    """Copy a BVH file to `path`, with `word` in place of these frames' and columns' numbers."""
    head, step, rest = source.read_text().partition("Frame Time:")
    time, *rows = [line.split() for line in rest.strip().splitlines()]
    for row in rows[frames]:
        row[columns] = [word] * len(row[columns])
    path.write_text(head + step + "\n".join(map(" ".join, [time, *rows])) + "\n")
    return path


@pytest.fixture
def damaged(tmp_path):
    write(WALK, tmp_path / "sound.bvh")
    return lambda *where, **how: damage(tmp_path / "sound.bvh", tmp_path / "a.bvh", *where, **how)


@pytest.mark.parametrize("word", SPELLINGS.split())
def test_it_is_refused_with_the_cure_unless_it_is_outside_the_frames(damaged, word):
    path = damaged(slice(20, 23), slice(-1, None), word=word)  # last, where "#" starts a comment
    with pytest.raises(AnimaticaError, match=r"'RightToes' at frame 20 to 22.*`animatica clean`"):
        read(path, frames=(10, 40))
    assert max_joint_distance(WALK[23:], read(path, frames=(23, 59))) < 1e-5
    path.write_text(path.read_text().replace(".", ","))
    assert max_joint_distance(WALK[:20], read(path, frames=(0, 19))) < 1e-5


@pytest.mark.parametrize("frames", [slice(26, 27), slice(25, 29), slice(0, 1), slice(59, 60)])
def test_check_reports_a_dropout_and_clean_fills_it(damaged, frames):
    clip = read(damaged(frames), allow_missing=True)
    (found,) = check(clip)
    assert (found.kind, found.start, found.end + 1) == ("dropout", frames.start, frames.stop)
    cleaned = clean(clip)
    # At an end the gap is extrapolated, and a foot moves 15 cm a frame.
    assert max_joint_distance(WALK, cleaned) < 0.05
    assert (cleaned.missing, check(cleaned)) == ({}, [])


def test_it_is_filled_once_whatever_else_is_asked_for(damaged):
    clip = read(damaged(slice(20, 24)), allow_missing=True)
    done = repair(clip)
    for other in (repair(clip, []), repair(clip, only=[]), repair(clip, done.plan.records())):
        assert (other.plan.steps, max_joint_distance(done.clip, other.clip)) == (done.plan.steps, 0)


def test_the_verbs(damaged, tmp_path, capsys):
    path, out = str(damaged(slice(26, 29), word="-1.#IND00")), str(tmp_path / "out.bvh")
    for verb in (["export"], ["send"], ["retarget", "--to", "soma30"]):
        assert main([*verb, path, "-o", out]) == 1
        assert "`animatica clean`" in capsys.readouterr().err
    assert main(["check", path, "--json", "--severity", "high"]) == 3
    assert [d["kind"] for d in json.loads(capsys.readouterr().out)["defects"]] == ["dropout"]
    assert main(["clean", path, "-o", out]) == 0
    assert max_joint_distance(WALK, read(out)) < 0.02


def test_a_channel_with_no_data_at_all_cannot_be_filled(damaged):
    with pytest.raises(AnimaticaError, match=r"'Hips' has NaN .* XPOSITION on every frame"):
        read(damaged(slice(None), slice(0, 1)), allow_missing=True)


def test_a_real_walk_is_filled_better_than_by_a_straight_line(data, tmp_path):
    truth = read(data / "bvh/bandai_walk.bvh")
    path = damage(data / "bvh/bandai_walk.bvh", tmp_path / "a.bvh", slice(50, 54))
    clip = read(path, allow_missing=True)
    assert max_joint_distance(truth, clean(clip)) < max_joint_distance(truth, clip) / 2


def test_a_gap_in_a_wrapper_root_passes_to_the_pelvis(data, tmp_path):
    path = damage(data / "bvh/bandai_walk.bvh", tmp_path / "a.bvh", slice(50, 53), slice(0, 3))
    (found,) = check(read(path, allow_missing=True))
    assert (found.joints, found.start, found.end) == (("Hips",), 50, 52)


def test_placeholders_are_not_written_or_retargeted_as_if_they_were_data(damaged, tmp_path):
    clip = read(damaged(slice(20, 23)), allow_missing=True)
    with pytest.raises(AnimaticaError, match="dropout"):
        write(clip, tmp_path / "out.json")
    with pytest.raises(AnimaticaError, match="dropout"):
        retarget(clip, "soma30")
