"""A small library of the starter set's clips, which is quick to index."""

import csv

import animatica
from animatica.library.starter import starter_clips

_ACCAD = (
    "A1_Stand A7_Crouch A8_CrouchToLie A10_LieToCrouch B1_StandToWalk B2_WalkToStand B3_Walk "
    "B9_WalkToTurnLeft90 B15_WalkTurnAround B22_SideStepLeft C01_StandToRun C02_RunToStand C03_Run "
    "C04_RunToWalk C05_WalkToRun"
)
_ACTIONS = "Sitting_Enter Sitting_Exit Sitting_Idle_Loop Punch_Jab Dance_Loop Bow Greeting"
SMALL = {*(f"Male1_{name}" for name in _ACCAD.split()), *_ACTIONS.split()}


def build_small(starter_files, folder):
    """Index the clips named in `SMALL`, each from a BVH of its own, with the starter's labels."""
    clips, rows = folder.with_name("clips"), [("file", "description", "credit")]
    for clip in starter_clips():
        source = starter_files / clip.path
        if (name := clip.action or source.stem) in SMALL:
            animatica.write(
                animatica.read(source, action=clip.action or None), clips / f"{name}.bvh"
            )
            rows.append((name, clip.label, clip.credit))
    with (table := folder.with_name("labels.csv")).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    assert animatica.Library(folder).add(clips, labels=table)["clips"] == len(SMALL)
    return folder
