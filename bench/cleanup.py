"""Planted defects found and repaired, findings in untouched takes, planted feet, and speed."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import animatica
from animatica import Clip
from animatica.body.humanoid import Humanoid
from animatica.cleanup import repair
from animatica.motion import quat
from animatica.motion.resample import at_frames, resample
from tests.support import flaws, people

from .measure import ms, seconds, table, times

# Thresholds were set by planted defects in the first half and in CMU clips of neither half.
TUNED_ON = (
    "cmu_12_01_walk", "cmu_01_01_jumps", "cmu_jumping_jacks_hipknee",
    "bandai_kick", "mixamo_walk_in_circle", "xia_run_angry",
)  # fmt: skip
HELD_OUT = (
    "bandai_walk", "boxing_frame_count_mismatch", "cmu_05_03_dance",
    "cmu_85_02_flip_daz", "lafan1_fall_and_get_up", "zup_dab",
)  # fmt: skip
_UNTOUCHED = (TUNED_ON[0], *HELD_OUT[2:4], HELD_OUT[1], TUNED_ON[3])
_RATES, _SEEDS, _SECONDS = (30, 120), 2, 8
Row = tuple[object, ...]


def _read(data: Path, name: str) -> Clip:
    return animatica.read(data / f"bvh/{name}.bvh")


def base_clip(data: Path, name: str, fps: float, lock_feet: bool) -> Clip:
    """A clip to plant flaws in: some seconds of a file, with their own defects repaired."""
    clip = _read(data, name)
    frames = round(_SECONDS * clip.fps)
    first = max(len(clip) - frames, 0) // 4
    return animatica.clean(resample(clip[first : first + frames], fps), lock_feet=lock_feet)


def _outcomes(bases: list[Clip], method: str) -> np.ndarray:
    """A row for each visible flaw: is it found, its error before and after `repair`, and does a
    second repair change nothing."""
    sizes, visible = flaws.SIZES[method]
    rows = []
    for (number, base), size, seed in product(enumerate(bases), sizes, range(_SEEDS)):
        flaw = getattr(flaws.Planter(base, [number, round(100 * size), seed]), method)(size)
        if flaw is None or (planted := flaws.joint_errors(flaw.clip, base)).max() < visible:
            continue
        done = repair(flaw.clip)
        left, stable = flaws.joint_errors(done.clip, base).sum(), not repair(done.clip).plan.steps
        rows.append((flaw.found_in(done.before), planted.sum(), left, stable))
    return np.array(rows)


def _cells(outcomes: np.ndarray) -> list[str]:
    """How many flaws were found, and the share of error removed: in total, and the median."""
    found, planted, left, _ = outcomes.T
    removed = f"{1 - left.sum() / planted.sum():.0%} ({np.median(1 - left / planted):.0%})"
    return [f"{found.sum():.0f} of {len(found)}", removed]


def _planted_defects(data: Path, names: tuple[str, ...]) -> Iterator[Row]:
    # A lock also removes a foot's natural creep, which is no error. So slides are planted in clips
    # whose feet are locked already.
    bases = {
        lock: [[base_clip(data, name, fps, lock) for name in names] for fps in _RATES]
        for lock in (False, True)
    }
    all_outcomes = []
    for method in flaws.SIZES:
        with get_context("fork").Pool(len(_RATES)) as pool:
            outcomes = pool.map(partial(_outcomes, method=method), bases[method == "foot_slide"])
        all_outcomes += outcomes
        yield method.replace("_", " "), *(cell for each in outcomes for cell in _cells(each))
    found, _, _, stable = np.concatenate(all_outcomes).T
    yield "All, found", f"{found.sum():.0f} of {len(found)}: {found.mean():.1%}", "", "", ""
    yield "A second clean changes nothing", f"{stable.sum():.0f} of {len(stable)}", "", "", ""


def _untouched(data: Path) -> Iterator[Row]:
    for name in _UNTOUCHED:
        clip = _read(data, name)
        for each in (clip, resample(clip, 30 if clip.fps > 31 else 120)):
            yield name, f"{each.fps:.0f}", "; ".join(map(str, animatica.check(each))) or "None"


def _strikes(data: Path) -> Iterator[Row]:
    """How much `clean` changes a punch's or kick's peak speed, as captured and with jitter."""
    for name, fps in product((HELD_OUT[1], TUNED_ON[3]), _RATES):
        clip = resample(_read(data, name), fps)[: 20 * fps]
        roles = Humanoid.of(clip).roles
        parts = ("Hand", "UpperArm") if "boxing" in name else ("Foot", "UpperLeg")
        ends = [roles[side + parts[0]] for side in ("left", "right")]

        def speeds(clip: Clip, ends: list[int] = ends) -> np.ndarray:
            return people.speeds(clip.positions(ends), clip.fps)

        original = speeds(clip)
        frame, side = np.unravel_index(original.argmax(), original.shape)
        near = slice(frame - fps // 6, frame + fps // 6)
        joint = roles[("left", "right")[side] + parts[1]]
        change = np.abs(speeds(animatica.clean(clip)).max(axis=0) / original.max(axis=0) - 1).max()
        noisy = []
        for seed in range(8):
            rotations, span = clip.rotations.copy(), slice(frame - fps, frame + fps)
            noise = np.random.default_rng(seed).normal(0, np.radians(1), (2 * fps, 3))
            rotations[span, joint] = quat.mul(rotations[span, joint], quat.from_rotvec(noise))
            cleaned = animatica.clean(clip.replace(rotations=rotations))
            noisy.append(abs(speeds(cleaned)[near, side].max() / original.max() - 1))
        yield name, fps, f"{original.max():.1f} m/s", f"{change:.1%}", f"{np.mean(noisy):.1%}"


def _planted_feet(data: Path) -> Iterator[Row]:
    """The mean speed in cm/s of feet that are labelled as planted, before and after `clean`."""

    def row(label: str, before: Clip, after: Clip, labels: np.ndarray) -> Row:
        roles = Humanoid.of(before).roles
        speeds = (
            people.speeds(people.foot_joints(c, roles), c.fps)[labels] for c in (before, after)
        )
        return label, labels.sum(), *(f"{100 * each.mean():.2f}" for each in speeds)

    for name in HELD_OUT:
        clip = _read(data, name)
        labels = people.planted(people.foot_joints(clip, Humanoid.of(clip).roles), clip.fps)
        yield row(f"{name}, --lock-feet", clip, animatica.clean(clip, lock_feet=True), labels)
    for name, fps in product((HELD_OUT[0], TUNED_ON[0]), _RATES):
        clip = resample(_read(data, name), fps)
        labels = people.planted(people.foot_joints(clip, Humanoid.of(clip).roles), fps)
        skating = flaws.skating(clip, 1.25)
        yield row(
            f"{name} at {fps} fps, travelling 25% too far",
            skating,
            animatica.clean(skating),
            labels,
        )
    clip = _read(data, "neural_raw_output")
    labels = flaws.supporting_toes(clip)
    yield row("neural_raw_output", clip, animatica.clean(clip), labels)


def _check_times(data: Path) -> Iterator[Row]:
    """The time that `check` takes, and its time per frame relative to the first row's."""
    walk, first = _read(data, "mixamo_walk_in_circle"), None
    for fps, duration in ((30, 100), (30, 400), (120, 100)):
        # There and back again, so that the take has no seam.
        passes = np.arange(fps * duration) * walk.fps / fps / (len(walk) - 1)
        clip = at_frames(walk, (len(walk) - 1) * np.abs((passes + 1) % 2 - 1), fps)
        took = seconds(partial(animatica.check, clip), 3)
        first = first or took / len(clip)
        yield f"{duration} s at {fps} fps", ms(took), times(took / len(clip) / first)


def run(data: Path, _folder: Path) -> None:
    header = [
        "Defect",
        *(f"{what} at {fps} fps" for fps in _RATES for what in ("Found", "Removed")),
    ]
    table("Checking 65 joints", ["Take", "Time", "Per frame"], _check_times(data))
    table("Findings in untouched takes", ["Take", "fps", "Findings"], _untouched(data))
    table(
        "Peak speed of strikes",
        ["Take", "fps", "Peak", "Change", "With 1° of jitter on it"],
        _strikes(data),
    )
    table("Planted feet, cm/s", ["Take", "Labels", "Before", "After"], _planted_feet(data))
    table("Planted defects, held-out clips", header, _planted_defects(data, HELD_OUT))
