"""A character and a take on which every retargeting control shows, and a measure for each."""

import numpy as np

from animatica.body.humanoid import Humanoid
from animatica.body.humanoid.roles import ARM, LEG
from animatica.motion import quat
from animatica.synthesis import example_walk

from . import characters

# For each control: a value in degrees or metres, and the least and most by which its measure grows.
CHANGES = {
    "arm_spacing": (20, 12, 24),
    "stance_width": (0.2, 0.17, 0.23),
    "posture": (20, 7, 22),
    "contacts": (0, 0.01, 0.1),
    "collisions": (0, -30, -5),
    "relax_fingers": (False, 0.003, 0.05),
}


def character():
    """A skinned person with a solid trunk, and fingers."""
    rows = characters.bone_rows()
    for side, x in (("L", 1), ("R", -1)):
        for finger, y in (("Index", -0.03), ("Middle", 0), ("Ring", 0.03)):
            names = [f"{finger}{n}.{side}" for n in (1, 2, 3)]
            points = [((0.8 + 0.035 * n) * x, y, 1.42) for n in range(4)]
            rows += zip(names, [f"Hand.{side}", *names], points, points[1:], strict=False)
    armature = characters.character(rows)
    for vertex in armature.children[0].data.vertices[:24]:  # those of the hips, spine and chest
        vertex.co.x, vertex.co.y = 7 * vertex.co.x, 5 * vertex.co.y
    return armature


def take():
    """A second of a walk whose feet slip sideways."""
    walk = example_walk(seconds=1)
    sway = 0.02 * np.sin(np.arange(len(walk)) / 4)
    return walk.replace(root_positions=walk.root_positions + np.outer(sway, [1, 0, 0]))


def take_for(control):
    """The `take`. For collisions its left arm also hangs into the body."""
    clip = take()
    if control != "collisions":
        return clip
    rotations, arm = clip.rotations.copy(), clip.skeleton.index("LeftUpperArm")
    rotations[:, arm] = quat.mul(quat.about([0, 0, 1], np.radians(-25)), rotations[:, arm])
    return clip.replace(rotations=rotations)


def measure(control, clip):
    """What a control changes in a walk along +Z, from the joints' positions alone."""
    person, at = Humanoid.of(clip), clip.positions()
    arms, legs = at[:, person.limbs(ARM)], at[:, person.limbs(LEG)]
    if control in ("arm_spacing", "collisions"):  # degrees from hanging, of the left upper arm
        out, up, _ = (arms[:, 0, 1] - arms[:, 0, 0]).T
        return np.degrees(np.arctan2(out, -up)).mean()
    if control == "stance_width":  # metres between the ankles
        return (legs[:, 0, 2, 0] - legs[:, 1, 2, 0]).mean()
    if control == "posture":  # degrees by which the trunk leans
        _, up, forward = (arms[:, :, 0] - legs[:, :, 0]).mean(axis=1).T
        return np.degrees(np.arctan2(forward, up)).mean()
    if control == "contacts":  # metres that the slower ankle slips sideways in all
        return np.abs(np.diff(legs[:, :, 2, 0], axis=0)).min(axis=1).sum()
    wrist, tip = (at[:, person.roles[role]] for role in ("leftHand", "leftMiddleDistal"))
    return np.linalg.norm(tip - wrist, axis=1).mean()  # metres, which a curl shortens


def assert_takes_effect(control, usual, changed):
    """Check two results, without and with the control's value in `CHANGES`."""
    _, least, most = CHANGES[control]
    assert least < measure(control, changed) - measure(control, usual) < most
