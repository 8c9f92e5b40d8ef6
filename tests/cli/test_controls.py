"""The flags that steer retargeting."""

import json

import pytest

from animatica import Clip, read, write
from animatica.motion import quat

from ..support import characters, controls
from ..support.clips import random_clip


@pytest.fixture
def hero(scene, command):
    controls.character()
    characters.save_glb(command.folder / "hero.glb")
    return "hero.glb"


def flag_for(control):
    if control == "relax_fingers":
        return ["--rest-fingers"]
    return ["--" + control.replace("_", "-"), controls.CHANGES[control][0]]


def unused_options(done):
    notes = json.loads(done.out)["note_details"]
    return [name for note in notes if note["code"] == "options_unused" for name in note["options"]]


@pytest.mark.parametrize("suffix", ["json", "blend"], ids=["bare skeleton", "character"])
@pytest.mark.parametrize("control", controls.CHANGES)
def test_each_flag_reaches_the_result(command, hero, control, suffix):
    write(controls.take_for(control), "take.json")
    words = ("retarget", "take.json", "--to", hero, "--json", "-o")
    command(*words, f"usual.{suffix}")
    assert not unused_options(command(*words, f"changed.{suffix}", *flag_for(control)))
    controls.assert_takes_effect(control, read(f"usual.{suffix}"), read(f"changed.{suffix}"))


@pytest.mark.parametrize("words", [("clean", "walk.json"), ("send", "walk.json", "--seed", 1)])
def test_other_verbs_take_them_with_to(command, words):
    command(*words, "--to", "soma30", "-o", "usual.json")
    command(*words, "--to", "soma30", "-o", "changed.json", *flag_for("arm_spacing"))
    controls.assert_takes_effect("arm_spacing", read("usual.json"), read("changed.json"))


@pytest.mark.parametrize("verb", ["send", "clean", "capture"])
@pytest.mark.parametrize("flag", [["--posture", 0], ["--contacts", 1], ["--rest-fingers"]])
def test_without_to_they_are_refused(command, verb, flag):
    done = command(verb, "walk.json", "-o", "out.json", *flag)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert f"{flag[0]} is for retargeting, so it needs --to" in done.err


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--arm-spacing", "-5e1", "arm spacing must be from -45 to 90"),
        ("--stance-width", 20, "stance width must be from -0.5 to 1"),
        ("--collisions", "nan", "collisions must be from 0 to 1"),
    ],
)
def test_a_value_out_of_range_is_refused(command, flag, value, message):
    done = command("retarget", "walk.json", "--to", "soma30", "-o", "out.json", flag, value)
    assert (done.code, done.err.count("\n"), message in done.err) == (2, 1, True)


def test_a_flag_that_can_do_nothing_for_this_pair_gets_a_note(command):
    thing = random_clip(1)
    write(Clip(thing.skeleton, quat.identity(2, len(thing.skeleton)), [[0] * 3] * 2, 30), "a.json")
    flags = ("-o", "out.json", "--json", "--contacts", 0.5, "--rest-fingers")

    done = command("retarget", "a.json", "--to", "a.json", *flags, "--posture", 5)
    assert unused_options(done) == ["posture", "relax_fingers", "contacts"]
    done = command("retarget", "walk.json", "--to", "walk.json", *flags)
    assert unused_options(done) == ["contacts", "relax_fingers"]
    for fingerless in ("smplx", "g1"):
        done = command("retarget", "walk.json", "--to", fingerless, *flags)
        assert unused_options(done) == ["relax_fingers"]
