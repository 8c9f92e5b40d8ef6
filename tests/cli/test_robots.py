"""Robots on the command line: as a target, in folders, and under `check`."""

import json
import shutil

import numpy as np
import pytest

from animatica import read, retarget

from ..support.clips import max_joint_distance
from ..support.humanoid_robots import Build, write_robot
from ..support.robot import limb_links

ROBOT_KINDS = {"hinge_limit", "hinge_speed", "self_collision", "floor_penetration"}


@pytest.fixture
def links(command):
    """The limbs' links of the robot in robot.xml, whose walk is in walk.csv."""
    labels = write_robot(command.folder / "robot.xml", Build(wrist="z"))
    command.result("retarget", "walk.json", "--to", "robot.xml", "-o", "walk.csv")
    return limb_links(labels)


def codes(result):
    return [note["code"] for note in result["note_details"]]


def kinds(command, *arguments):
    done = command("check", *arguments, "--robot", "robot.xml", "--json")
    return {defect["kind"] for defect in json.loads(done.out)["defects"]} & ROBOT_KINDS


@pytest.mark.parametrize("name", ["a.csv", "a.npz", "a.bvh", "a.glb"])
def test_the_extension_chooses_the_robots_format(command, links, name):
    result = command.result("retarget", "walk.json", "--to", "robot.xml", "-o", name)
    assert "hinge_speed_assumed" in codes(result)
    expected = retarget(read("walk.json"), "robot.xml")
    assert max_joint_distance(read(name, robot="robot.xml"), expected) < 1e-4


def test_a_folder_becomes_csv_files_and_is_redone_when_the_model_changes(command, links):
    (command.folder / "in").mkdir()
    for name in ("a.json", "b.json"):
        shutil.copy("walk.json", f"in/{name}")
    (command.folder / "in/old.pkl").write_bytes(b"not looked at")

    def statuses():
        result = command.result("retarget", "in", "--to", "robot.xml", "-o", "out", "--jobs", 1)
        return [each["status"] for each in result["results"]]

    assert statuses() == ["written"] * 2
    assert (command.folder / "out/b.csv").read_bytes() == (command.folder / "walk.csv").read_bytes()
    assert statuses() == ["skipped"] * 2
    write_robot(command.folder / "robot.xml", Build())
    assert statuses() == ["written"] * 2


def test_check_judges_a_robots_file_by_its_model(command, links):
    assert kinds(command, "walk.csv") == set()
    assert kinds(command, "walk.csv", "--max-hinge-speed", 1) == {"hinge_speed"}
    rows = np.loadtxt("walk.csv", delimiter=",")
    waist_yaw, right_shoulder_roll = 7, 11
    for kind, column, value in (
        ("hinge_limit", waist_yaw, 0.75),
        ("self_collision", right_shoulder_roll, 0.4),
        ("floor_penetration", 2, rows[:, 2] - 0.02),
    ):
        changed = rows.copy()
        changed[:, column] = value
        np.savetxt("bad.csv", changed, delimiter=",")
        assert kind in kinds(command, "bad.csv")
        command.result(
            "retarget", "bad.csv", "--robot", "robot.xml", "--to", "robot.xml", "-o", "b.csv"
        )
        assert kinds(command, "b.csv") == set()


def test_info_shows_the_roles_that_were_found_in_a_model(command, links):
    assert command.result("info", "robot.xml")["humanoid"]["rightLowerLeg"] == links[3][1]


def test_a_role_map_corrects_a_robot_by_link_or_by_hinge(command, links):
    parts = ("UpperArm", "LowerArm", "Hand")
    swapped = {
        side + part: prefix + link
        for side, arm, prefix in (("right", links[0], ""), ("left", links[2], "j"))
        for part, link in zip(parts, arm, strict=True)
    }
    document = {"format": "animatica-roles", "version": 1, "roles": swapped}
    (command.folder / "roles.json").write_text(json.dumps(document))
    flags = "--to", "robot.xml", "--to-roles", "roles.json", "--collisions", 0
    command.result("retarget", "walk.json", *flags, "-o", "a.csv")
    plain, changed = (read(name, robot="robot.xml") for name in ("walk.csv", "a.csv"))

    def swing(clip, arm):
        hand = clip.positions(clip.skeleton.index(links[arm][2]))
        return (hand - clip.root_positions)[:, 2]

    assert np.corrcoef(swing(plain, 0), swing(changed, 2))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("retarget", "walk.json", "--to", "none.urdf", "-o", "a.csv"), "none.urdf: no such file"),
        (("export", "walk.json", "-o", "a.urdf"), "URDF is read but not written"),
        (("check", "walk.csv", "--robot", "h1"), "a robot is an .xml or .urdf file"),
        (("check", "walk.csv", "--robot", "g1"), "those of g1 have 36"),
        (("export", "walk.npz", "--robot", "robot.xml", "--preserve", "-o", "b.npz"), "--preserve"),
    ],
)
def test_bad_input_gets_one_line(command, links, arguments, message):
    command.result("retarget", "walk.json", "--to", "robot.xml", "-o", "walk.npz")
    done = command(*arguments)
    assert done.code
    assert done.err.count("\n") == 1
    assert message in done.err


def test_a_g1_in_another_format_is_judged_as_one_when_asked(command):
    command.result("retarget", "walk.json", "--to", "g1", "-o", "a.bvh")
    flags = "a.bvh", "--max-hinge-speed", 1, "--json"
    plain, asked = (
        json.loads(command("check", *flags, *more).out) for more in ((), ("--robot", "g1"))
    )
    assert "robot_not_checked" in codes(plain)
    assert "hinge_speed" in [defect["kind"] for defect in asked["defects"]]


def test_naming_a_robot_for_a_persons_file_is_pointed_out(command, links):
    done = command("export", "walk.json", "--robot", "robot.xml", "-o", "a.csv")
    assert "give the robot as --to" in done.err
