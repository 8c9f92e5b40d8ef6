"""Search by text, with no model and with the real one."""

import pytest

from animatica import AnimaticaError


@pytest.fixture(params=["words", "model"])
def library(request, small_library):
    if request.param == "model":
        folder = small_library.folder / "text-model"
        folder.symlink_to(request.getfixturevalue("text_model"), target_is_directory=True)
    return small_library


def test_order_and_synonyms(library):
    for text, name in {
        "walk to stand": "Male1_B2_WalkToStand",
        "stand to walk": "Male1_B1_StandToWalk",
        "walk after running": "Male1_C04_RunToWalk",
        "walk and then run": "Male1_C05_WalkToRun",
        "stop running": "Male1_C02_RunToStand",
        "start running": "Male1_C01_StandToRun",
        "strafe left": "Male1_B22_SideStepLeft",
        "take a seat": "Sitting_Enter",
        "saying hello": "Greeting",
    }.items():
        assert library.search(text)[0].name == name, text


def test_the_other_side_is_offered_only_as_a_mirror_image(library):
    left, right = (library.search(f"side step {side}", limit=30) for side in ("left", "right"))
    assert (left[0].name, left[0].mirrored) == ("Male1_B22_SideStepLeft", False)
    (mirrored,) = [match for match in right if match.name == left[0].name]
    assert mirrored.mirrored
    assert mirrored.score < left[0].score - 0.4
    travels = (library.motion(match).root_positions[[0, -1], 0] for match in (left[0], mirrored))
    assert sum(end - start for start, end in travels) == pytest.approx(0, abs=0.01)


def test_a_long_clip_gives_the_frames_of_what_was_asked(library):
    match = library.search("turn left")[0]
    assert match.name == "Male1_B9_WalkToTurnLeft90"
    assert 90 < match.frames[0] < 140 < 180 < match.frames[1] < 230


def test_only_the_model_knows_a_paraphrase(library):
    found = [match.name for match in library.search("disco moves at a party", limit=1)]
    assert found == (["Dance_Loop"] if (library.folder / "text-model").exists() else [])


def test_no_words_are_refused(small_library):
    with pytest.raises(AnimaticaError, match="give some words"):
        small_library.search("?!")
