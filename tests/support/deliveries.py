"""A small delivery of walks with known flaws, and a reviewer's file on it."""

import json
from pathlib import Path

import numpy as np

from animatica import write
from animatica.motion import quat
from animatica.synthesis import example_walk

GOOD = example_walk(seconds=3)


def rotated(clip, name, frames, rotation_vectors):
    rotations, joint = clip.rotations.copy(), clip.skeleton.index(name)
    rotations[frames, joint] = quat.mul(
        rotations[frames, joint], quat.from_rotvec(rotation_vectors)
    )
    return clip.replace(rotations=rotations)


def popped(frame=50, name="LeftUpperArm", degrees=40, clip=GOOD):
    return rotated(clip, name, frame, np.array([0, 0, np.radians(degrees)]))


def jittery(first=30, name="LeftLowerArm", seed=0, clip=GOOD):
    """The walk with 40 frames of noise in one joint."""
    noise = np.random.default_rng(seed).normal(0, np.radians(4), (40, 3))
    return rotated(clip, name, slice(first, first + 40), noise)


def write_delivery(folder="in"):
    """Three takes, a corrupt file and a text file. Two of the takes have the same stem."""
    write(GOOD, f"{folder}/day1/walk.json")
    write(popped(), f"{folder}/day2/walk.json")
    write(jittery(), f"{folder}/shaky.json")
    Path(folder, "broken.bvh").write_text("HIERARCHY")
    Path(folder, "call sheet.txt").write_text("no motion")


def write_review(*takes, path="review.json"):
    Path(path).write_text(json.dumps({"format": "animatica-review", "takes": takes}))


def files_under(folder):
    """Each file's bytes by its relative path, without the batch's own ledger and lock."""
    files = (p for p in Path(folder).rglob("*") if p.is_file() and ".animatica-" not in str(p))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
