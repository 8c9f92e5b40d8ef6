"""A robot's limbs from its structure alone, and a robot recognised in a rig."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from animatica import AnimaticaError, Clip, Skeleton, retarget
from animatica.body.humanoid import Humanoid
from animatica.body.robots.g1 import G1_23, G1_29
from animatica.body.robots.recognition import find_robot
from animatica.body.standard import G1, SOMA77
from animatica.formats.robots.named import named_robot
from animatica.synthesis import example_walk

from ..support import people
from ..support.humanoid_robots import BUILDS, Build, write_robot
from ..support.robot import ROBOTS, limb_links

LIMB_ROLES = [side + part for side in ("left", "right") for part in people.PARTS]


@pytest.mark.parametrize("name", ROBOTS)
def test_the_real_robots_limbs_are_the_labelled_ones(data, name):
    roles = Humanoid.of(named_robot(data / name).rig).role_names
    assert [roles[role] for role in LIMB_ROLES] == np.ravel(limb_links(ROBOTS[name])).tolist()


@pytest.mark.parametrize("name", BUILDS)
def test_limbs_waist_and_head_are_found_with_no_names(tmp_path, name):
    build = BUILDS[name]
    links = np.ravel(limb_links(write_robot(tmp_path / "a.xml", build)))
    person = Humanoid.of(rig := named_robot(tmp_path / "a.xml").rig)
    found = rig.rest_positions[[person.roles[role] for role in LIMB_ROLES]]
    assert np.allclose(found, rig.rest_positions[[rig.index(link) for link in links]])
    assert ("head" in person.roles) == bool(build.neck)
    assert ("spine" in person.roles) == bool(build.waist and not build.chest_root)


def test_a_robot_with_no_arms_is_refused_with_the_reason(tmp_path):
    write_robot(tmp_path / "a.xml", Build(shoulder="y", wrist=""))
    with pytest.raises(AnimaticaError, match="no humanoid: it has no two arms of 3 or more hinges"):
        retarget(example_walk(seconds=1), tmp_path / "a.xml")


def test_an_arm_with_nothing_below_its_elbow_is_refused(tmp_path):
    links = limb_links(write_robot(path := tmp_path / "a.xml", Build(wrist="")))
    model = ElementTree.parse(path)
    for _, elbow, _ in links[::2]:
        body = model.find(f".//body[@name='{elbow}']")
        body[:] = [child for child in body if child.tag in ("joint", "inertial")]
    model.write(path)
    with pytest.raises(AnimaticaError, match="shows where that limb ends; add a link"):
        retarget(example_walk(seconds=1), path)


def test_a_role_map_that_takes_a_robots_hand_away_is_refused():
    rig = G1_29.rig_with_roles({"leftHand": "", "rightHand": ""})
    with pytest.raises(AnimaticaError, match="the robot has no joint for leftHand"):
        retarget(example_walk(seconds=1), rig)


def test_a_hinge_of_more_than_one_turn_keeps_its_angles():
    wide = replace(G1_29.hinges[12], low=-4.7, high=4.7)
    robot = replace(G1_29, hinges=(*G1_29.hinges[:12], wide, *G1_29.hinges[13:]))
    angles = np.zeros((40, 29))
    angles[:, 12] = np.linspace(4, -4, 40)
    assert np.allclose(robot.angles(robot.rotations(angles)), angles)


@pytest.mark.parametrize("robot", [G1_29, G1_23], ids=lambda robot: robot.name)
def test_the_built_in_hinges_are_the_models(data, robot):
    model = named_robot(data / "robots/g1_29dof.xml")
    hinges = {hinge.name: hinge for hinge in model.hinges}
    assert [hinge.name for hinge in robot.hinges] == [
        name for name in hinges if any(name == hinge.name for hinge in robot.hinges)
    ]
    for own in robot.hinges:
        other = hinges[own.name]
        assert (own.low, own.high, own.max_speed) == (other.low, other.high, other.max_speed)


def test_only_a_g1_gets_the_g1s_speeds(data, tmp_path):
    text = (data / "robots/g1_29dof.xml").read_text()
    (tmp_path / "tall.xml").write_text(text.replace("-0.30001", "-0.4"))
    assert np.isinf(named_robot(tmp_path / "tall.xml").max_speeds).all()


def with_joint_above(skeleton, name, offset):
    """The skeleton with one more joint, between the named one and its parent."""
    at = skeleton.index(name)
    parents = [parent + (parent >= at) for parent in skeleton.parents]
    parents[at : at + 1] = [parents[at], at]
    offsets = np.insert(skeleton.offsets, at, offset, axis=0)
    offsets[at + 1] -= offset
    return Skeleton([*skeleton.names[:at], "extra", *skeleton.names[at:]], parents, offsets)


RIGS = {
    "a head": people.with_extra_joints(Clip.at_rest(G1), [("a", "waist_pitch_skel", (0, 0.4, 0))]),
    "a sensor": people.with_extra_joints(Clip.at_rest(G1), [("imu", "pelvis_skel", (0, 0, 0))]),
    "a root": Clip.at_rest(with_joint_above(G1, "pelvis_skel", np.zeros(3))),
    "a twist bone": Clip.at_rest(with_joint_above(G1, "left_knee_skel", np.array([0, -0.1, 0]))),
}


@pytest.mark.parametrize("extra", RIGS)
def test_a_g1_with_one_extra_joint_keeps_its_hinges(extra):
    rig, walk = people.scrambled(RIGS[extra]).skeleton, example_walk(seconds=1)
    own = [RIGS[extra].skeleton.index(name) for name in G1.names]
    assert find_robot(rig).joints == own
    moved, plain = retarget(walk, rig), retarget(walk, "g1")
    assert np.abs(moved.positions(own) - plain.positions()).max() < 1e-6


def test_a_rig_that_only_has_the_g1s_names_is_said_to_have_no_hinges():
    taller = Skeleton(G1.names, G1.parents, 1.2 * G1.offsets)
    assert find_robot(taller) is find_robot(SOMA77) is None
    assert "hinges_unknown" in [
        note.code for note in retarget(example_walk(seconds=1), taller).notes
    ]
