"""Search by example, and the tags that are suggested for unnamed clips."""

import shutil
import tarfile

import pytest

import animatica
from animatica import AnimaticaError, Clip, Library, Progress
from animatica.errors import Cancelled
from animatica.library.search import by_example
from animatica.library.text.clauses import read_clauses
from animatica.retargeting.mirroring import mirror
from animatica.synthesis import example_walk

# CMU's trials, whose file names say nothing.
MEASURED = {
    "16_15": "walk",
    "16_17": "walk, turn left",
    "16_33": "walk to stand",
    "16_35": "run",
    "16_01": "jump",
    "16_07": "jump",
}
CARTWHEEL, DANCE = "49_06", "05_02"


@pytest.fixture(scope="module")
def clips(data, tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("clips"), {*MEASURED, CARTWHEEL, DANCE}
    with tarfile.open(data / "library/cmu.tar.xz") as archive:
        for member in archive:
            if (name := member.name.rpartition("/")[2]).removesuffix(".bvh") in names:
                (folder / name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture(scope="module")
def library(clips, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("library"))
    assert not library.add(clips, jobs=1)["errors"]
    return library


@pytest.fixture(scope="module")
def walk_library(tmp_path_factory):
    """A library of one clip, which needs no test data."""
    folder = tmp_path_factory.mktemp("walk")
    animatica.write(example_walk(), folder / "take_017.bvh")
    library = Library(folder / "library")
    library.add(folder / "take_017.bvh", jobs=1)
    return library


def labels(library):
    return {match.name: (match.label, match.origin) for match in library.clips()}


def test_a_library_of_one_clip_finds_and_tags_it(walk_library):
    (match,) = walk_library.search(like=example_walk())
    assert (match.name, match.origin, match.mirrored) == ("take_017", "suggested", False)
    assert match.label.startswith("walk")
    pose = example_walk()[:1]
    held = Clip(pose.skeleton, pose.rotations[[0] * 30], pose.root_positions[[0] * 30], pose.fps)
    (still,) = walk_library.search(like=held)
    assert 0 <= still.score < 0.7 < match.score <= 1


def test_an_empty_library_and_a_pose_are_refused(walk_library, tmp_path):
    with pytest.raises(AnimaticaError, match="library is empty"):
        Library(tmp_path).search(like=example_walk())
    with pytest.raises(AnimaticaError, match="pose"):
        walk_library.search(like=example_walk()[:1])


def test_an_example_may_be_shorter_than_a_window(walk_library):
    assert walk_library.search(like=example_walk()[:5])


def test_only_a_minute_of_a_long_example_is_read(walk_library, monkeypatch):
    seconds, prepare = [], by_example.prepare

    def counted(clip, *args, **options):
        seconds.append(len(clip) / clip.fps)
        return prepare(clip, *args, **options)

    monkeypatch.setattr(by_example, "prepare", counted)
    assert walk_library.search(like=example_walk(fps=10, seconds=300))
    assert sum(seconds) == pytest.approx(60)


def test_a_search_can_be_cancelled(walk_library):
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        walk_library.search(like=example_walk(), progress=progress)


def test_each_clip_finds_itself_first_and_whole(library):
    for clip in library.clips():
        found = library.search(like=animatica.read(clip.file), limit=100)
        assert (found[0].name, found[0].frames, found[0].mirrored) == (
            clip.name,
            clip.frames,
            False,
        )
        assert sorted(match.name for match in found) == sorted(labels(library))
        assert [match.score for match in found] == sorted((m.score for m in found), reverse=True)


def test_a_turn_to_the_other_side_matches_mirrored(library, clips):
    (match,) = library.search(like=mirror(animatica.read(clips / "16_17.bvh")), limit=1)
    assert (match.name, match.mirrored) == ("16_17", True)


def test_a_part_of_a_long_clip_finds_its_frames(library, clips):
    (match,) = library.search(like=animatica.read(clips / f"{DANCE}.bvh")[150:210], limit=1)
    assert match.name == DANCE
    assert match.frames == pytest.approx((150, 209), abs=8)


@pytest.mark.parametrize(
    ("file", "word"),
    [
        ("bandai_walk.bvh", "walk"),
        ("xia_run_angry.bvh", "run"),
        ("cmu_01_01_jumps.bvh", "jump"),
    ],
)
def test_another_performer_finds_the_same_move(library, data, file, word):
    (match,) = library.search(like=animatica.read(data / "bvh" / file), limit=1)
    assert MEASURED[match.name].startswith(word)


def test_what_is_measured_is_tagged_and_the_rest_is_not(library):
    expected = {name: (label, "suggested") for name, label in MEASURED.items()}
    assert labels(library) == expected | dict.fromkeys((CARTWHEEL, DANCE), ("", ""))
    assert not [clause for tag in MEASURED.values() for clause in read_clauses(tag) if clause.words]


def test_a_tag_is_borrowed_until_its_source_loses_its_label(library, clips, tmp_path):
    take = tmp_path / "take_017.bvh"
    animatica.write(mirror(animatica.read(clips / f"{CARTWHEEL}.bvh")), take)
    library = Library(shutil.copytree(library.folder, tmp_path / "library"))

    library.label(CARTWHEEL, "stand, then a cartwheel to the left")
    library.add(take, jobs=1)
    assert labels(library)["take_017"] == ("cartwheel", "suggested")
    assert labels(library)[DANCE] == ("", "")

    library.label(CARTWHEEL, "")
    library.add(take, jobs=1)
    assert labels(library)["take_017"] == labels(library)[CARTWHEEL] == ("", "")
