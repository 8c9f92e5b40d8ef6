"""How the judge does on recorded clips, for which the publishers' descriptions give the answer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import animatica
from animatica.motion.resample import resample

from . import judge
from .body import Body
from .detectors import DETECTORS, detect
from .scores import Score, share
from .tables import is_among, recorded

# Loops that are also judged when played three times over, unedited, as "<name> x3".
_REPEATED = "Jumping Jacks"
# Checks, and the clips that must pass them.
_SHOWN = {
    "stand, walk": "*_B1_*",
    "walk, stand": "*_B2_*|16_3[34]",
    "walk, run": "*_C05_*|127_04",
    "run, walk": "*_C04_*",
    "run, stand": "*_C02_*|16_08|16_57",
    "walk speed=slow": "16_3[34]|49_01",
    "walk speed=fast": "02_02|16_2[12]",
    "run speed=fast": "*_C03_*|127_0[678]",
    "walk seconds=6 metres=7": "*_B3_*",
    "backward": "*_B[456]_*|*_C0[678]_*",
    "side_step side=left": "*_B22_*|*_C24_*",
    "side_step side=right": "*_B23_*|*_C25_*",
    "walk, turn side=left, walk": "*_B9_*|*_B1[01]_*|16_1[78]",
    "walk, turn side=right, walk": "*_B1[234]_*|16_19|16_20",
    "run, turn side=left": "*_C1[123]_*|16_5[12]",
    "run, turn side=right": "*_C1[456]_*|16_44",
    "turn side=around": "*_B15_*|*_C17_*",
    "sit": "Sitting_Enter|Sitting_*_Loop|14_30",
    "sit, rise": "14_2[789]|14_3[12]",
    "walk, crouch": "*_B24_*",
    "crouch, rise": "*_A7_*|*_B25_*|*_C27_*",
    "crawl": "*_A1[12]_*|Crawl RM",
    "crouch, lie": "*_A8_*",
    "lie": "*_A10_*|Sleeping|Death01",
    "jump count=1": "16_0[1-79]|16_10|02_04",
    "run, jump": "*_C20_*|127_2[5-8]|49_04",
    "kick": "135_0[47]|135_11|10_0[13]",
    "punch": "02_05|14_02|17_10|135_09",
    "punch count=1 side=left": "Punch_Jab|Fighting Left Jab",
    "punch count=1 side=right": "Punch_Cross|Fighting Right Jab",
    "wave": "Greeting|14_2[456]",
    "pick_up": "*_A5_*|*_B19_*|*_C21_*|02_06",
    "bow count=1": "Bow",
    "cartwheel": "49_0[678]",
    "roll": "Roll|Roll_RM|127_2[34]",
    "jumping_jack count=3": "14_06|14_14|14_20|Jumping Jacks x3",
    "jumping_jack": "Jumping Jacks",
}
# Checks that these clips must fail: the wrong order, side, amount or action.
_NOT_SHOWN = {
    "walk, stand": "*_B1_*|*_B3_*",
    "stand, walk": "*_B2_*",
    "run, walk": "*_C05_*|*_C02_*",
    "walk, run": "*_C04_*|*_C01_*",
    "turn side=right": "*_B9_*|*_C11_*",
    "turn side=left": "*_B12_*|*_C14_*",
    "turn side=around": "*_B9_*|*_B12_*",
    "side_step side=right": "*_B22_*",
    "lie, crouch": "*_A8_*",
    "walk seconds=3": "*_B3_*",
    "walk metres=4": "*_B3_*",
    "walk speed=slow": "16_2[12]",
    "run speed=fast": "16_3[56]",
    "jump count=2": "16_0[1-4]",
    "jump": "Jumping Jacks|Jumping Jacks x3|14_06",
    "jumping_jack count=4": "Jumping Jacks x3",
    "jumping_jack": "05_06|14_0[78]|14_17|14_26",
    "walk": "16_09|Walk_Loop",
    "sit": "*_A7_*|*_B24_*|Crouch_Idle_Loop",
    "crouch": "Sitting_*|16_0[1-7]",
    "crawl": "*_A8_*|Pushup",
    "bow": "*_A[57]_*",
    "pick_up": "Bow|*_A7_*|49_0[67]|127_2[34]",
    "cartwheel": "Roll*|127_2[34]|Backflip",
    "roll": "49_0[678]|Backflip",
    "wave": "Punch_*|Fighting *|02_05|*_A3_*",
    "punch": "Greeting",
}
# Plain clips, and the only detectors that may fire on them.
_PLAIN = {
    "*_B3_*|02_0[12]|05_01|06_01|10_04|16_1[56]|16_2[12]|16_3[1-4]|16_47|16_58": {"walk", "stand"},
    "*_C0[123]_*|02_03|09_0?|09_1[01]|16_08|16_[34][56]|16_5[567]|127_0[3678]": {"run", "stand"},
    "*_A[124]_*|Idle_Loop|Idle_Talking_Loop|Idle Listening": {"stand"},
}


def scores(data: Path, unpacked: Path) -> Iterator[Score]:
    """Rows: clips that rightly pass, clips that rightly fail, and plain clips with nothing more."""
    patterns = "|".join([*_SHOWN.values(), *_NOT_SHOWN.values(), *_PLAIN])
    bodies = {}
    for name, clip in recorded(data).items():
        if is_among(name, patterns):
            source = animatica.read(unpacked / clip.file, action=clip.action or None)
            take = resample(animatica.retarget(source, "soma30"), 30)
            bodies[name] = Body(take.positions(), take.skeleton.names, take.fps)
            if is_among(name, _REPEATED):
                positions = np.concatenate([take.positions()] * 3)
                bodies[f"{name} x3"] = Body(positions, take.skeleton.names, take.fps)

    for title, expected, should_pass in (("pass", _SHOWN, True), ("fail", _NOT_SHOWN, False)):
        verdicts = [
            (f"{name}: {checks}", judge.failure(body, judge.parse(checks)))
            for checks, clips in expected.items()
            for name, body in bodies.items()
            if is_among(name, clips)
        ]
        are_right = [(not reason) == should_pass for _, reason in verdicts]
        misses = [each for each, is_right in zip(verdicts, are_right, strict=True) if not is_right]
        yield Score(f"Clips that should {title}, and do", share(are_right), "", misses)

    extras = [
        (name, ", ".join(each for each in sorted(DETECTORS.keys() - allowed) if detect(body, each)))
        for clips, allowed in _PLAIN.items()
        for name, body in bodies.items()
        if is_among(name, clips)
    ]
    result = share([not extra for _, extra in extras])
    misses = [(name, extra) for name, extra in extras if extra]
    yield Score("Plain walks, runs and idles with no other action", result, "", misses)
