"""The benchmark's footage: clips rendered by Blender on skinned characters, from known cameras."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import animatica
from animatica.motion import quat, space
from animatica.motion.arrays import Y, Z
from animatica.motion.resample import resample
from tests.support import video_files

from ..library.building import unpack

_FRAMES = 75  # at 30 fps


@dataclass(frozen=True)
class Scene:
    """A video, and its true limb joints (T, 12, 3) with Y up and the camera looking along -Z."""

    view: str
    move: str
    video: Path
    truth: np.ndarray


def rendered(cases: str, data: Path, folder: Path) -> list[Scene]:
    """The scenes of "tuning" or "held_out". Those that are not in the folder yet are rendered."""
    with (Path(__file__).parent / f"cases/{cases}.tsv").open(encoding="utf-8") as file:
        return [_scene(row, data, folder) for row in csv.DictReader(file, delimiter="\t")]


def _scene(row: dict[str, str], data: Path, folder: Path) -> Scene:
    video = folder / f"{row['view']} {row['move']}.mp4"
    character, truth = data / "characters" / row["character"], video.with_suffix(".npy")
    azimuth, pitch, lens = (float(row[key]) for key in ("azimuth", "pitch", "lens"))
    if not truth.exists():
        clip = _clip(row["motion"], int(row["first_frame"]), data, folder)
        np.save(truth, video_files.render_video(character, clip, video, azimuth, pitch, lens))
    turned = quat.rotate(quat.about(Y, -np.radians(azimuth)), np.load(truth))
    return Scene(row["view"], row["move"], video, turned)


def balance(data: Path) -> Scene:
    """A real man on a beam, against a markerless capture from four cameras."""
    known = json.loads((data / "video/balance_reference.json").read_text())
    x, y, _ = np.array(known["cameras"]["balance_front.mp4"]["R"])[2]  # where it looks, Z up
    turned = quat.rotate(quat.about(Y, np.arctan2(x, y)), video_files.balance_truth(data))
    return Scene("real", "balance_front.mp4", data / "video/balance_front.mp4", turned)


def tennis(data: Path) -> Scene:
    """A real serve. GVHMR's estimate stands in for the truth, so only its facing is relied on."""
    result = data / "video/tennis_gvhmr.npz"
    in_world, in_camera = (
        quat.from_rotvec(np.load(result)[f"smpl_params_{frame}.global_orient"].astype(float))
        for frame in ("global", "incam")
    )
    to_world = quat.mean(quat.mul(in_world, quat.inv(in_camera)))
    x, _, z = quat.rotate(to_world, Z)
    limbs = video_files.limb_positions(animatica.read(result))
    turned = quat.rotate(quat.about(Y, np.arctan2(x, -z)), limbs)
    return Scene("real", "tennis.mp4", data / "video/tennis.mp4", turned)


def _clip(motion: str, first_frame: int, data: Path, folder: Path) -> animatica.Clip:
    """A stretch of motion, turned so that it starts facing +Z."""
    unpack(data, folder)
    path = next(((folder / "cmu") if motion.startswith("cmu/") else data).glob(f"{motion}.*"))
    clip = resample(animatica.read(path), 30)[first_frame:][:_FRAMES]
    left, right = video_files.limb_positions(clip)[0, 6:8]
    x, _, z = left - right
    return space.turned(clip, quat.about(Y, np.arctan2(z, x)))
